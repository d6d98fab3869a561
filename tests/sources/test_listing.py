import os
from pathlib import Path

from nougat_ray import storage
from nougat_ray.sources.listing import list_sources


def put(location, *names):
    for name in names:
        storage.write_file(f"{location}/{name}", b"%PDF")


def names(*inputs):
    return [source.name for source in list_sources([str(location) for location in inputs])]


def test_a_folder_gives_its_pdfs_in_order(location):
    put(location, "vol1/z.pdf", "vol1/deep/B.PDF", "vol1/a.pdf", "vol1/notes.txt", "vol10/c.pdf")
    put(location, "vol1/._a.pdf", "vol1/__MACOSX/a.pdf")
    assert names(f"{location}/vol1") == ["a.pdf", "deep/B.PDF", "z.pdf"]


def test_a_named_file_is_taken_whatever_its_extension(location):
    put(location, "vol1/scan.bin")
    assert names(f"{location}/vol1/scan.bin") == ["scan.bin"]


def test_a_document_reached_twice_is_listed_once_under_one_id(location):
    put(location, "vol1/a.pdf")
    [first] = list_sources([location, f"{location}/vol1/", f"{location}/vol1/a.pdf"])
    [second] = list_sources([f"{location}/vol1/a.pdf"])
    assert (first.name, second.name) == ("vol1/a.pdf", "a.pdf")
    assert first.doc_id == second.doc_id


def test_a_missing_input_is_a_source_with_an_error(location):
    put(location, "a.pdf")
    missing, found = list_sources([f"{location}/gone.txt", f"{location}/a.pdf"])
    assert (missing.name, missing.fingerprint) == ("gone.txt", "")
    assert "no such" in missing.error
    assert found.fingerprint and found.error is None


def test_a_denied_prefix_is_a_source_with_an_error(refusing_s3):
    refusing_s3(403, "AccessDenied")
    sources = list_sources(["s3://bucket", "s3://bucket/vol1"])
    assert [source.error for source in sources] == ["access denied"] * 2


def test_a_listing_of_several_pages(s3_bucket, s3_client, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    expected = [f"{number}.pdf" for number in range(5)]
    put(s3_bucket, *expected, "folder.pdf/")
    assert s3_client.list_objects_v2(Bucket=s3_bucket[5:])["IsTruncated"]
    assert names(s3_bucket) == expected


def test_links_are_followed_once(tmp_path):
    put(tmp_path, "in/real/b.pdf", "elsewhere/c.pdf")
    (tmp_path / "in/a.pdf").symlink_to("real/b.pdf")
    (tmp_path / "in/alias").symlink_to("real")
    (tmp_path / "in/real/cycle").symlink_to("..")
    (tmp_path / "in/more").symlink_to("../elsewhere")
    assert names(tmp_path / "in") == ["more/c.pdf", "real/b.pdf"]


def test_what_cannot_be_read_is_reported(tmp_path, monkeypatch):
    put(tmp_path, "good.pdf", "locked.d/hidden.pdf")
    (tmp_path / "broken.pdf").symlink_to("nowhere")
    (tmp_path / "broken.txt").symlink_to("nowhere.txt")
    (tmp_path / "loop.pdf").symlink_to("loop.pdf")
    os.mkfifo(tmp_path / "pipe.pdf")
    iterdir = Path.iterdir

    def guarded(path):  # File modes would not stop root.
        if path.name == "locked.d":
            raise PermissionError(13, "Permission denied")
        return iterdir(path)

    monkeypatch.setattr(Path, "iterdir", guarded)
    assert {source.name: source.error for source in list_sources([str(tmp_path)])} == {
        "broken.pdf": "no such file or directory",
        "good.pdf": None,
        "locked.d": "permission denied",
        "loop.pdf": "too many levels of symbolic links",
        "pipe.pdf": "not a regular file",
    }


def test_names_that_are_not_utf8_can_be_stored_and_opened(tmp_path):
    for name in (b"caf\xe8.pdf", b"caf\xe9.pdf"):
        (tmp_path / os.fsdecode(name)).write_bytes(name)
    first, second = list_sources([str(tmp_path)])
    assert first.doc_id != second.doc_id
    assert second.name == "caf\ufffd.pdf"
    assert second.uri == f"file://{tmp_path}/caf%E9.pdf"
    with storage.local_copy(second.uri) as path:
        assert str(path).isascii()
        assert path.read_bytes() == b"caf\xe9.pdf"
