import bz2
import io
import os
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nougat_ray.errors import UnreadableError, UsageError
from nougat_ray.records import Work
from nougat_ray.sources import archives, limits
from nougat_ray.sources.listing import list_sources
from nougat_ray.sources.loader import PageLoader
from nougat_ray.sources.opening import fetch
from nougat_ray.sources.sandbox import Sandbox
from tests.sources.inputs import gray, opened, pdf, tarred, tiff, write, zipped

PAGES = {f"p{n}.png": gray(n) for n in range(1, 4)}


def unfilled(leaf, page):
    return page


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ({"a.pdf": limits.FILE_BYTES + 1}, "the file is larger than the limit of 32 GiB"),
        (
            {"p1.png": 1, "p2.png": 1, "mets.xml": 1 << 30},
            "mets.xml is larger than the limit of 512 MiB",
        ),
        ({"a.zip": 1, "a_hocr.html": 1 << 30}, "a_hocr.html is larger than the limit of 512 MiB"),
        ({f"p{n}.png": limits.FILE_BYTES for n in range(5)}, "more than the limit of 128 GiB"),
    ],
)
def test_the_listing_refuses_what_is_too_large_and_nothing_else(tmp_path, sizes, cause):
    write(tmp_path, {f"big/{name}": b"" for name in sizes} | {"small.pdf": b"%PDF"})
    for name, size in sizes.items():
        os.truncate(tmp_path / "big" / name, size)  # Sparse.
    big, small = list_sources([str(tmp_path)])
    assert cause in big.error and big.fingerprint
    assert not small.error


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("BOOK_FILES", 3, "more files than the limit of 3"),
        ("BOOK_BYTES", 100, "come to more than the limit"),
        ("SIDECAR_BYTES", 3, r"p1\.txt is larger than the limit"),
        ("PAGES", 2, "more pages than the limit of 2"),
    ],
)
def test_an_archive_is_held_to_the_limits(tmp_path, monkeypatch, pack, limit, value, cause):
    write(tmp_path, {"a.zip": pack(PAGES | {"p1.txt": b"text"})})
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(UnreadableError, match=cause), opened(tmp_path):
        pass


@pytest.mark.parametrize(
    "files",
    [
        {"a.pdf": pdf("1", "2", "3")},
        {"a.tif": tiff(1, 2, 3)},
        {"a.tar": tarred({"1.pdf": pdf("1"), "2.pdf": "1.pdf", "3.pdf": "1.pdf"})},
    ],
)
def test_pages_are_counted_however_they_are_held(tmp_path, monkeypatch, files):
    monkeypatch.setattr(limits, "PAGES", 3)
    with opened(write(tmp_path, files)) as book:
        assert book.page_count == 3
    monkeypatch.setattr(limits, "PAGES", 2)
    with pytest.raises(UnreadableError, match="more pages than the limit"), opened(tmp_path):
        pass


def test_archives_do_not_nest(tmp_path):
    write(tmp_path, {"a.zip": zipped({"b.zip": zipped(PAGES)})})
    with pytest.raises(UnreadableError, match="one level of archives"), opened(tmp_path):
        pass


def test_a_zip_bomb_is_refused_before_a_byte_is_written(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        for number in range(4):
            archive.writestr(f"p{number}.png", bytes(1 << 20))
    monkeypatch.setattr(limits, "FREE_BYTES", 2 << 20)
    with pytest.raises(UnreadableError, match="limit of 200 times"):
        archives.unpack(tmp_path / "a.zip", tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / "a.zip"]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_no_member_leaves_the_folder(tmp_path, pack):
    names = ["../p1.png", f"{tmp_path}/p2.png", "a/../../../p3.png", "..\\p4.png"]
    files = dict.fromkeys(names, gray(1)) | ({"p5.png": f"{tmp_path}/a"} if pack is tarred else {})
    write(tmp_path, {"a": pack(files)})
    (tmp_path / "scratch").mkdir()
    members = archives.unpack(tmp_path / "a", tmp_path / "scratch")
    assert [member.path.parent for member in members if member.path] == [tmp_path / "scratch"] * 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "scratch"]


def test_a_bomb_in_an_archives_header_costs_one_document(tmp_path):
    header = tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 4 << 30
    bomb = bz2.compress(header.tobuf() + b"a" * 512)
    write(tmp_path, {"a.tbz": bomb, "b.zip": zipped(PAGES)})
    loader = PageLoader([unfilled], (), page_seconds=120)
    loader.sandbox = Sandbox(120, memory=3 * limits.GiB)
    try:
        [refused], pages = (list(loader.load(Work(s))) for s in list_sources([str(tmp_path)]))
    finally:
        loader.sandbox.close()
    assert refused.error == "it needs more memory than the limit of 3 GiB"
    assert [page.error for page in pages] == [None] * 3


def test_a_local_file_that_grew_after_the_listing_is_left_to_the_next_run(tmp_path):
    [source] = list_sources([write(tmp_path, {"a.pdf": b"%PDF-"})])
    write(tmp_path, {"a.pdf": pdf("whole")})
    with pytest.raises(UnreadableError, match="changed after it was listed"), fetch(source):
        pass


@pytest.mark.parametrize(("limit", "value"), [("MANIFEST_ROWS", 99), ("MANIFEST_BYTES", 2000)])
@pytest.mark.parametrize("name", ["list.txt", "list.parquet"])
def test_a_manifest_has_limits(tmp_path, monkeypatch, name, limit, value):
    paths = [f"{'long' * 20}{number}.pdf" for number in range(100)]
    parquet = io.BytesIO()
    pq.write_table(pa.table({"path": paths}), parquet, compression="zstd")
    write(
        tmp_path, {"list.txt": "\n".join([*paths, ""]).encode(), "list.parquet": parquet.getvalue()}
    )
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(UsageError, match=r"larger than the limit of .*; split it"):
        list_sources([str(tmp_path / name)])
