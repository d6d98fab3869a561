from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from nougat_ray.errors import RunError, UsageError
from nougat_ray.tables import Output, log
from nougat_ray.tables.files import Folder
from nougat_ray.tables.table import Table
from tests.tables.books import select

SCHEMA = pa.schema({"id": pa.string(), "n": pa.int32()})


def open_table(location):
    handle = Table(f"{location}/t", SCHEMA, ["id", "n"])
    handle.create()
    return handle


def add(handle, id_, n):
    handle.write([id_], lambda held: {id_: [*held[id_], {"id": id_, "n": n}]})


def test_awkward_locations_and_ids(location):
    handle = open_table(f"{location}/é a%20b #1?")
    ids = ["it's", "' OR ''='", "back\\", "plain"]
    for id_ in ids:
        add(handle, id_, 1)
    handle.write(ids[:3], lambda held: {id_: [] for id_ in held})
    assert select(handle, "id") == [("plain",)]


def test_a_write_that_loses_a_race_looks_again(location):
    ours, theirs = open_table(location), open_table(location)
    seen = []

    def revise(held):
        seen.append(held["a"])
        add(theirs, "a", 1)
        return {"a": [{"id": "a", "n": 1}, {"id": "a", "n": 2}]}

    ours.write(["a"], revise)
    assert seen == [[], [{"id": "a", "n": 1}]]
    assert select(ours, "n") == [(1,), (2,)]


def test_jobs_that_start_together_write_each_row_once(tmp_path):
    def job(_):
        handle = open_table(tmp_path)
        for n in range(6):
            add(handle, "a", n)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(job, range(3)))
    assert select(open_table(tmp_path), "n") == [(n,) for n in range(6)]


def test_a_commit_whose_answer_was_lost_is_not_repeated(tmp_path, monkeypatch):
    commit = log.commit

    def write_and_hang_up(*args, **kwargs):
        commit(*args, **kwargs)
        raise OSError("connection reset")

    handle = open_table(tmp_path)
    monkeypatch.setattr(log, "commit", write_and_hang_up)
    add(handle, "a", 1)
    assert select(handle, "n") == [(1,)]


def test_new_rows_need_no_reading_even_beside_another_job(tmp_path, monkeypatch):
    ours, theirs = open_table(tmp_path), open_table(tmp_path)
    add(ours, "a", 1)
    add(theirs, "b", 1)
    with monkeypatch.context() as patch:
        patch.delattr(Folder, "read")
        add(ours, "c", 1)
        add(theirs, "d", 1)
    assert len(select(ours, "n")) == 4


def test_changes_by_other_programs_are_noticed(tmp_path):
    handle = open_table(tmp_path)
    add(handle, "a", 1)
    handle.load().delete("id = 'a'")
    add(handle, "a", 1)
    assert select(handle, "n") == [(1,)]


def test_a_newer_format_is_refused(output):
    newer = {log.FORMAT_PROPERTY: str(log.FORMAT_VERSION + 1)}
    output.pages.load().alter.set_table_properties(newer, raise_if_not_exists=False)
    with pytest.raises(UsageError, match="Upgrade nougat-ray"):
        output.create()


def test_a_table_of_another_program_is_left_alone(tmp_path):
    write_deltalake(tmp_path / "documents", pa.table({"x": [1]}))
    with pytest.raises(UsageError, match="did not write"):
        Output(tmp_path).create()


@pytest.mark.parametrize("below", ["", "/out"])
def test_an_output_that_is_a_file_is_refused(tmp_path, below):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="file is a file"):
        Output(f"{tmp_path}/file{below}")


@pytest.mark.parametrize("where", ["scans [1902]", "a|b", "s3://bucket/a/../b", "s3://bucket//a"])
def test_locations_that_deltalake_mishandles_are_refused(where):
    with pytest.raises(UsageError, match="cannot hold"):
        Output(where)


def test_a_denied_write_is_one_line(refusing_s3):
    refusing_s3(403, "AccessDenied")
    with pytest.raises(RunError, match=r"^Cannot write s3://bucket/documents: access denied\.$"):
        Output("s3://bucket").create()


def test_adding_skips_the_keys_that_are_there(tmp_path):
    handle = open_table(tmp_path)
    handle.add([{"id": "a", "n": 1}, {"id": "a", "n": 2}])
    open_table(tmp_path).add([{"id": "a", "n": 2}, {"id": "a", "n": 3}])
    assert select(handle, "n") == [(1,), (2,), (3,)]


def test_a_column_that_another_program_added_is_not_written_away(tmp_path):
    handle = open_table(tmp_path)
    theirs = pa.table({"id": ["a"], "n": pa.array([1], pa.int32()), "note": ["Mine."]})
    write_deltalake(handle.location, theirs, mode="append", schema_mode="merge")
    with pytest.raises(UsageError, match="other columns than expected: note"):
        add(handle, "a", 2)
