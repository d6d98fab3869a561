"""Work, files and the log stay in proportion to what is written."""

import os
import random
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable

from nougat_ray import storage
from nougat_ray.tables import Output, ResultWriter, Run, compaction, files, plan_work, record_run
from nougat_ray.tables.files import FILE_BYTES, DataFile, Folder
from nougat_ray.tables.table import Table, query
from tests.tables.books import all_pages, book, page, select, write

PICTURES = pa.schema({"name": pa.string(), "image": pa.binary()})


def pictures(location):
    table = Table(location, PICTURES, ["name"])
    table.create()
    return table


def add_pictures(table, numbers):
    for number in numbers:
        table.add([{"name": f"{number:03}", "image": random.Random(number).randbytes(1000)}])


@pytest.mark.parametrize("seed", range(8))
def test_a_long_run_keeps_few_small_files_and_writes_no_byte_often(seed):
    rng = random.Random(seed)
    row_bytes, most_rows = rng.choice([100, 3000, 300_000]), rng.choice([1, 30, 1000])
    live, written, rewritten, largest_merge = {}, 0, 0, 0

    def keep(size, rows):
        path = str(rng.random())
        live[path] = DataFile(path, size, rows, 0, np.empty(0))

    def merge(chosen):
        nonlocal rewritten, largest_merge
        size = sum(live.pop(file.path).size for file in chosen)
        rewritten, largest_merge = rewritten + size, max(largest_merge, size)
        keep(size, sum(file.rows for file in chosen))

    for _ in range(1500):
        rows = rng.randint(1, most_rows)
        size = min(rows * rng.randint(1, 2 * row_bytes), FILE_BYTES)
        written += size
        keep(size, rows)
        if chosen := compaction.due(live.values()):
            merge(chosen)
        assert len(compaction._unsettled(live.values())) < 50
    while chosen := compaction.leftovers(live.values()):
        merge(chosen)
    assert rewritten <= 5 * written and largest_merge <= FILE_BYTES
    assert len(compaction._unsettled(live.values())) <= 4


def test_a_table_compacts_itself_as_it_goes_and_at_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ROW_GROUP_BYTES", 4000)
    table = pictures(str(tmp_path))
    add_pictures(table, range(23))
    assert len(table.load().file_uris()) == 5
    assert list(tmp_path.glob("_delta_log/*.checkpoint.parquet"))
    table.tidy()
    assert len(table.load().file_uris()) == 1
    expected = [{"name": f"{n:03}", "image": random.Random(n).randbytes(1000)} for n in range(23)]
    assert sorted(table.stream(), key=lambda row: row["name"]) == expected
    assert pictures(str(tmp_path)).read(["017"]) == {"017": [expected[17]]}


def test_a_large_commit_is_cut_into_files_and_a_change_rewrites_one(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ROW_GROUP_BYTES", 4000)
    monkeypatch.setattr(files, "FILE_BYTES", 10_000)
    table = pictures(str(tmp_path))
    table.add([{"name": f"{n:03}", "image": random.Random(n).randbytes(1000)} for n in range(40)])
    before = set(table.load().file_uris())
    table.write(["017"], lambda held: {"017": []})
    assert len(before) > 2 and len(before - set(table.load().file_uris())) == 1
    assert select(table, "name") == [(f"{n:03}",) for n in range(40) if n != 17]


def test_dead_files_go_after_their_time_and_no_others(location):
    table = pictures(f"{location}/é a%20b #1?")
    nested = pictures(f"{table.location}/nested")
    add_pictures(table, range(3))
    add_pictures(nested, range(1))
    storage.write_file(f"{table.location}/notes.parquet", b"Someone else's.")
    storage.write_file(f"{table.location}/part-{'0' * 32}.parquet", b"Left by a kill.")

    def data_files():
        return sum(file.name.endswith(".parquet") for file in storage.list_files(table.location))

    table.tidy()
    assert data_files() == 7
    at_once = {"delta.deletedFileRetentionDuration": "interval 0 seconds"}
    table.load().alter.set_table_properties(at_once)
    while data_files() > 3:  # A store's clock may count whole seconds.
        table.tidy()
    assert data_files() == 3
    assert (len(list(table.stream())), len(list(nested.stream()))) == (3, 1)


@pytest.mark.parametrize("days", [3, 100])
def test_a_reader_keeps_its_version_however_old_the_files_that_are_replaced(tmp_path, days):
    table = pictures(str(tmp_path))
    add_pictures(table, range(3))
    pinned = table.load().version()
    then = time.time() - days * 86400
    for path in tmp_path.rglob("*"):
        os.utime(path, (then, then))
    add_pictures(table, range(3, 23))
    table.tidy()
    rows = query("SELECT name FROM t ORDER BY name", t=DeltaTable(tmp_path, version=pinned))
    assert [row["name"] for row in rows] == ["000", "001", "002"]


def test_an_old_log_is_cut_and_an_idle_job_still_catches_up(tmp_path):
    idle, busy = pictures(str(tmp_path)), pictures(str(tmp_path))
    add_pictures(idle, [0])
    add_pictures(busy, range(1, 25))
    for path in Path(tmp_path, "_delta_log").iterdir():
        os.utime(path, (0, 0))
    add_pictures(busy, range(25, 45))
    busy.tidy()
    assert not (tmp_path / "_delta_log" / f"{5:020}.json").exists()
    add_pictures(idle, [3, 45])
    assert select(busy, "name") == [(f"{n:03}",) for n in range(46)]


@pytest.mark.parametrize("kind", ["new", "changed", "read again"])
def test_a_book_costs_the_same_rows_however_many_commits_it_takes(output, monkeypatch, kind):
    long = book("a", 2000)
    if kind != "new":
        write(output, *all_pages(book("a", 2000, "v0" if kind == "changed" else "v1"), "suspect"))
    monkeypatch.setattr(compaction, "_FAN_IN", 1000)
    read, moved = Folder.read, []

    def counting(*args, **kwargs):
        for table in read(*args, **kwargs):
            moved.append(len(table))
            yield table

    monkeypatch.setattr(Folder, "read", counting)
    results = all_pages(long)
    for stop in (1000, 2000):
        writer = ResultWriter(Output(output.location), "run")
        [work] = plan_work(writer.output, [long.source], "run", redo=["suspect"])
        assert work.done_pages == set(range(1, stop - 999))
        moved.clear()
        for result in results[stop - 1000 : stop]:
            writer.add(result)
            if result.number % 50 == 0:
                writer.commit()
        assert sum(moved) <= 8 * 2000  # Reading the book at each commit would make it 20 times.
    assert select(output.documents, "status") == [("ok",)]
    assert select(output.pages, "status") == [("ok",)] * 2000


def test_pages_read_again_are_published_when_their_run_is_interrupted(output):
    write(output, *all_pages(book("a"), "suspect"))
    plan_work(output, [book("a").source], "redo", redo=["suspect"])
    writer = ResultWriter(output, "redo")
    writer.add(page(book("a"), 1))
    writer.commit()
    assert select(output.pages, "status") == [("suspect",), ("suspect",)]
    record_run(output, Run("redo", state="interrupted"))
    assert select(output.pages, "status") == [("ok",), ("suspect",)]
    assert select(output.documents, "error") == [("page 2 suspect: loop",)]
