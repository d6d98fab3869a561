"""Temporary folders, which do not pile up when their processes are killed."""

import fcntl
import platform
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from nougat_ray.errors import RunError
from nougat_ray.storage.file import cause

# Machines that share a temporary folder may not see each other's locks.
_PREFIX = f"nougat-ray-scratch-{zlib.crc32(platform.node().encode()):x}-"


@contextmanager
def scratch_folder() -> Iterator[str]:
    with ExitStack() as stack:
        try:
            _remove_abandoned(tempfile.gettempdir())
            holder = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
            folder = Path(stack.enter_context(holder))
            lock = stack.enter_context((folder / "lock").open("w"))
            with suppress(OSError):  # Where there are no locks, nothing is found abandoned.
                fcntl.flock(lock, fcntl.LOCK_EX)
            (folder / "files").mkdir()
        except OSError as error:
            raise scratch_error(error, "the temporary folder") from error
        yield str(folder / "files")


def scratch_error(error: OSError, folder: object) -> RunError:
    """A full disk is no fault of the document."""
    return RunError(f"Cannot write to {folder}: {cause(error)}. Free some space, or set TMPDIR.")


@cache
def _remove_abandoned(root: str) -> None:
    """Once in each process. `files` is made only under the lock, which dies with its holder."""
    for folder in Path(root).glob(f"{_PREFIX}*"):
        with suppress(OSError), (folder / "lock").open("r+") as lock:
            if (folder / "files").exists():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
