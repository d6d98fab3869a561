import io
import json
import math
import random

import pymupdf
import pytest
from PIL import Image

from nougat_ray.corpus.ocr import paragraphs_of, parse_ocr
from nougat_ray.errors import UnreadableError
from nougat_ray.markup import mmd
from tests.corpus.job.inputs import (
    HEIGHT,
    WIDTH,
    box_of,
    column,
    pdf_of,
    prose,
    save,
    scanned,
    textract_of,
    webdataset_of,
)
from tests.sources.inputs import tarred


def tiff_of(pdf, turn=0):
    first, *rest = (
        page.get_pixmap(dpi=40).pil_image().convert("L").rotate(turn, expand=True)
        for page in pymupdf.open(stream=pdf)
    )
    encoded = io.BytesIO()
    first.save(encoded, "TIFF", save_all=True, append_images=rest)
    return encoded.getvalue()


def turned_ocr(lines, turns, degrees=0.0):
    """Of a page that lies this many quarter turns to the right, and askew."""
    polygons, slope = [], math.tan(math.radians(degrees))
    for x, y, width, height in (box_of(*line) for line in lines):
        corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
        corners = [
            (x - slope * y * HEIGHT / WIDTH, y + slope * x * WIDTH / HEIGHT) for x, y in corners
        ]
        for _ in range(turns):
            corners = [(1 - y, x) for x, y in corners]
        polygons.append([{"X": x, "Y": y} for x, y in corners])
    return json.dumps({"pages": [webdataset_of([lines])["pages"][0] | {"poly": polygons}]}).encode()


@pytest.mark.parametrize("seed", range(20))
def test_columns_are_read_in_order_however_the_lines_come_and_the_page_lies(seed):
    rng = random.Random(seed)
    count = rng.choice([1, 2, 3])
    texts = [prose(f"{seed}-{n}", rng.randint(40, 90)) for n in range(count)]
    title = "Minutes of the meeting of the harbour board, held at the office by the outer light"
    lines = [(title, 100, 100), ("12", 300, 760)]
    for n, text in enumerate(texts):
        lines += column(text, left=60 + n * 500 // count, letters=90 // count)
    rng.shuffle(lines)
    pages, _ = parse_ocr(turned_ocr(lines, rng.randrange(4), rng.uniform(-2, 2)))
    assert " ".join(paragraphs_of(pages[1], WIDTH, HEIGHT)) == " ".join([title, *texts])


@pytest.mark.parametrize("seed", range(100))
def test_damaged_json_is_read_or_refused(seed):
    rng = random.Random(seed)
    content = rng.choice([textract_of, webdataset_of])([column(prose(seed))])
    node = content
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not isinstance(node[key], dict | list) or rng.random() < 0.2:
            node[key] = rng.choice([None, "x", "", -1, 0, 1e308, math.nan, [], {}, [[]]])
            break
        node = node[key]
    try:
        pages, _ = parse_ocr(json.dumps(content).encode())
    except UnreadableError:
        return
    assert all(all(paragraphs_of(page, WIDTH, HEIGHT)) for page in pages.values())


def test_each_page_of_an_ocr_idl_file_is_accepted_or_has_a_reason(build, tmp_path):
    signs = "# 3 is _not_ a heading, **nor** is \\(x\\) math, at $5 & 10% of snake_case"
    pages = [column(signs), column(prose(1)), [], column(prose(2)), column(prose(3))]
    reply = textract_of(pages, [99, 60, 99, 99, 99])
    blocks = reply["Blocks"][:-1]
    replies = ["k/l/p/b/klpb0135.pdf", reply | {"Blocks": blocks[:-5]}, {"Blocks": blocks[-5:]}]
    files = {
        "artifacts/k/l/p/b/klpb0135/klpb0135.pdf": pdf_of(pages),
        "ocr/klpb0135.json": json.dumps(replies),
    }
    built = build("idl", save(tmp_path / "in", files))
    assert built.column("page") == [1, 4] and built.column("doc_id") == ["klpb0135"] * 2
    assert built.reasons == ["incomplete OCR", "low confidence", "no text"]
    [paragraph] = mmd.parse(built.pairs[0]["markup"])
    shown = "".join(span.text for span in paragraph.content)
    assert shown == signs.replace("\\", "\\backslash")
    assert not any(span.is_bold or span.is_italic for span in paragraph.content)


def test_shards_tiffs_and_documents_that_do_not_fit_their_ocr(build, location):
    sideways = column(prose(5))
    shard = scanned("ffbb0001", prose(1), prose(2), ocr_of=webdataset_of)
    shard |= {"ffbb0001.tif": tiff_of(shard["ffbb0001.pdf"]), "ffbb0001.ocr": b"old"}
    shard |= {"ffbb0002.tif": tiff_of(pdf_of([sideways]), -90)}
    shard |= {"ffbb0002.json": turned_ocr(sideways, 1)}
    shard |= scanned("ffbb0003", prose(3)) | {"ffbb0003.pdf": shard["ffbb0001.pdf"]}
    shard |= {"ffbb0004.json": b"{}", "ffbb0005.pdf": b""}
    built = build("idl", save(f"{location}/in", {"idl-train-00000.tar": tarred(shard)}))
    assert built.column("markup") == [prose(1), prose(2), prose(5)]
    assert built.pairs[0]["source"] == f"{location}/in/idl-train-00000.tar#ffbb0001.pdf"
    assert built.reasons == ["no OCR", "no scan", "page counts differ"]
    upright = Image.open(io.BytesIO(built.pairs[2]["image"])).convert("L")
    assert upright.point(lambda level: level < 200).getbbox()[3] < upright.height / 2


def test_files_of_one_name_in_two_boxes_are_two_documents(build, tmp_path):
    files = scanned("a/memo0001", prose(1)) | scanned("b/memo0001", prose(2))
    files |= scanned("a/scan", prose(3)) | {"c.tar.gz": tarred(scanned("scan", prose(4)), "gz")}
    built = build("idl", save(tmp_path / "in", files))
    assert sorted(built.column("markup")) == sorted(map(prose, range(1, 5)))
    assert f"{tmp_path}/in/c.tar.gz#scan.pdf" in built.column("source")


def test_a_name_like_an_id_takes_no_other_folders_scan_or_rows(build, tmp_path):
    build("idl", save(tmp_path / "a", scanned("memo0001", prose(1))))
    stray = {"c/memo0001.json": scanned("x", prose(3))["x.json"]}
    built = build("idl", save(tmp_path / "b", scanned("memo0001", prose(2)) | stray))
    assert sorted(built.column("markup")) == sorted([prose(1), prose(2)])
    assert built.reasons == ["no scan"]


def test_a_compressed_shard_may_be_larger_than_a_papers_source(build, tmp_path, monkeypatch):
    monkeypatch.setattr("nougat_ray.corpus.unpacking.MOST_FILES", 1)
    monkeypatch.setattr("nougat_ray.corpus.unpacking.MOST_BYTES", 10)
    shard = {"shard.tar.gz": tarred(scanned("klpb0001", prose(1)), "gz")}
    assert build("idl", save(tmp_path / "in", shard)).column("markup") == [prose(1)]
