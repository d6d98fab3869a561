import csv
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nougat_ray import storage
from nougat_ray.errors import UsageError
from nougat_ray.sources.listing import list_sources
from tests.sources.inputs import gray, write

FILES = {"a.pdf": b"%PDF", "é, b.pdf": b"%PDF", "vol/1.png": gray(1), "vol/2.png": gray(2)}


def listed(location, text, name="m.csv"):
    write(location, FILES | {name: text if isinstance(text, bytes) else text.encode()})
    return list_sources([f"{location}/{name}"])


def test_columns_travel_with_the_document(location):
    text = "id,Source,File Path,shelf,languages\n007,Bodleian,a.pdf,0012,deu+fra\n,Gift,./vol/,,\n"
    first, second = listed(location, text)
    assert (first.doc_id, first.uri, first.name) == ("007", f"{location}/a.pdf", "a.pdf")
    assert first.languages == ("deu", "fra")
    assert json.loads(first.metadata) == {
        "Source": "Bodleian",
        "shelf": "0012",
        "languages": "deu+fra",
    }
    [folder] = list_sources([f"{location}/vol"])
    assert (second.doc_id, second.name, second.members) == (folder.doc_id, "vol", folder.members)


def test_lines(location):
    text = f'# Batch 1\r\nvol\r\n\r\n"é, b.pdf"\r\n {location}/a.pdf \r\nvol\\..\\gone.pdf'
    sources = listed(location, text, "m.TXT")
    assert [source.name for source in sources] == ["vol", "é, b.pdf", "a.pdf", "gone.pdf"]
    assert [bool(source.error) for source in sources] == [False, False, False, True]


def test_many_rows_in_one_s3_folder_share_a_listing(s3_bucket, monkeypatch):
    names = [f"scans/{number}.pdf" for number in range(20)]
    for name in [*names, "scans/unlisted.pdf"]:
        storage.write_file(f"{s3_bucket}/{name}", name.encode())
    one_by_one = listed(s3_bucket, "\n".join(names[:3]), "few.txt")
    look_up, asked = storage.look_up, []
    monkeypatch.setattr(storage, "look_up", lambda uri: asked.append(uri) or look_up(uri))
    *found, missing = listed(s3_bucket, "\n".join([*names, "scans/gone.pdf"]), "many.txt")
    assert found[:3] == one_by_one and [source.name for source in found] == names
    assert [uri for uri in asked if uri.endswith(".pdf")] == [missing.uri] and missing.error


def test_parquet(tmp_path):
    buffer = io.BytesIO()
    columns = {"doc_id": [7], "uri": ["a.pdf"], "year": [1901.0], "lang": [["deu", "lat"]]}
    pq.write_table(pa.table(columns), buffer)
    [source] = listed(tmp_path, buffer.getvalue(), "m.parquet")
    assert (source.doc_id, source.languages) == ("7", ("deu", "lat"))
    assert json.loads(source.metadata) == {"year": "1901", "lang": ["deu", "lat"]}


def test_a_row_for_a_folder_of_documents_describes_each(tmp_path):
    write(tmp_path, {"box/x.pdf": b"", "box/y.pdf": b""})
    sources = listed(tmp_path, "id,path,fonds\nB,box,9")
    assert [(s.doc_id, s.name) for s in sources] == [
        ("B/x.pdf", "box/x.pdf"),
        ("B/y.pdf", "box/y.pdf"),
    ]
    assert {source.metadata for source in sources} == {'{"fonds": "9"}'}


def test_a_manifest_wins_over_a_folder(tmp_path):
    listed(tmp_path, "id,path\nA,a.pdf")
    sources = list_sources([str(tmp_path), f"{tmp_path}/m.csv"])
    assert [source.doc_id for source in sources if source.name == "a.pdf"] == ["A"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.csv", "id,path\n1,a.pdf\n1,vol", "The id 1 names both"),
        ("m.csv", "id,path\n1,a.pdf\n2,", "line 3 does not name one source"),
        ("m.csv", "path,title\na.pdf,War, and Peace", "line 2 has more cells"),
        ("m.csv", 'path,title\na.pdf,"War\nvol,Peace', "line 2 has a stray or unclosed quote"),
        ("m.csv", "path,x,x\na.pdf,1,2", "two columns are named x"),
        ("m.csv", "a.pdf,1\nvol,2", "no header"),
        ("m.csv", "path\n", "no sources"),
        ("m.csv", b"path\n\xe9.pdf", "line 2 is not UTF-8"),
        ("m.txt", "a.pdf\nhttps://example.org/b.pdf", "line 2: https:// is not supported"),
        ("m.txt", "Books to convert\na.pdf", "a title must start with #"),
        ("m.xlsx", "PK", "save it as CSV"),
        ("m.parquet", "junk", "not a Parquet"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, text, cause):
    with pytest.raises(UsageError, match=cause):
        listed(tmp_path, text, name)


def test_any_way_of_saving_reads_the_same(tmp_path):
    rng = random.Random(0)
    for _ in range(60):
        note = "x" + "".join(rng.choices('a0,;|"\n é', k=6)) + "y"
        rows = [["path", "note", "id"], ["é, b.pdf", note, "01"], ["vol", "1,50", "02"]]
        order, padding = rng.sample(range(3), 3), [""] * rng.randrange(2)
        rows = [padding + [row[index] for index in order] + padding for row in rows]
        rows.insert(rng.randrange(4), rng.choice([[], ["", "", ""]]))
        title = rng.choice([[], [["Scans, 1901; by file"], []], [["Source", "", ""]], [["sep=;"]]])
        buffer = io.StringIO()
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        csv.writer(buffer, delimiter=rng.choice(",;\t|"), quoting=quoting).writerows(title + rows)
        content = buffer.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
        assert [(s.doc_id, s.name, json.loads(s.metadata)) for s in listed(tmp_path, content)] == [
            ("01", "é, b.pdf", {"note": note}),
            ("02", "vol", {"note": "1,50"}),
        ]
