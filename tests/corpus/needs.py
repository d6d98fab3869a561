import pytest

from nougat_ray.corpus.programs import require
from nougat_ray.errors import UsageError


def needs(*programs):
    """Skips a test where these programs are missing or cannot be confined."""
    try:
        require(*programs)
    except UsageError as error:
        return pytest.mark.skip(reason=str(error))
    return pytest.mark.skipif(False, reason="")
