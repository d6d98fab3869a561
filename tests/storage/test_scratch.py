import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from nougat_ray import storage
from nougat_ray.errors import RunError

KILLED_AT_WORK = """
import os, pathlib, signal
from nougat_ray import storage
with storage.scratch_folder() as folder:
    pathlib.Path(folder, "book").write_text("abandoned")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_only_what_a_dead_process_left_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with storage.scratch_folder() as folder:
        Path(folder, "book").write_text("in use")
        for _ in range(2):
            environment = os.environ | {"TMPDIR": str(tmp_path)}
            subprocess.run([sys.executable, "-c", KILLED_AT_WORK], env=environment)
        books = sorted(path.read_text() for path in tmp_path.rglob("book"))
    assert books == ["abandoned", "in use"]
    assert not Path(folder).parent.exists()


def test_a_temporary_folder_that_cannot_be_used_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(RunError, match="set TMPDIR"), storage.scratch_folder():
        pass
