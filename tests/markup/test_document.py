import pytest

from nougat_ray.markup.document import assemble


@pytest.mark.parametrize(
    ("pages", "markdown", "offsets"),
    [
        ([], "", []),
        (["", ""], "", [0, 0]),
        (["one", "two"], "one\n\ntwo", [0, 5]),
        (["", "one", "", "two", ""], "one\n\ntwo", [0, 0, 5, 5, 8]),
        (["𝔸é", "b"], "𝔸é\n\nb", [0, 4]),
    ],
)
def test_pages_are_joined_and_located(pages, markdown, offsets):
    assert assemble(pages) == (markdown, offsets)
