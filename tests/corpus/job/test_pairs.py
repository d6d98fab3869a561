import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from nougat_ray.corpus.splits import split_of
from nougat_ray.records import Document, PageResult, Reading
from nougat_ray.sources import opening
from nougat_ray.sources.listing import list_sources
from nougat_ray.tables import Output, ResultWriter
from nougat_ray.tables.corrections import add_correction
from tests.corpus.job.inputs import column, pdf_of, png_of, prose, save


def lines_of(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_an_archives_own_files_as_people_save_them(build, tmp_path):
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("h.png", png_of("h"))
        archive.writestr("h.txt", "zipped")
    files = {
        **{"a.PNG": png_of("a"), "a.txt": "a bro-\r\nken _word_\r\n\r\nnext".encode("utf-16")},
        **{"images/b.png": png_of("b"), "labels/b.md": "# Title\n\n*Let* $x^2$ cost \\$5"},
        **{"c.png": png_of("c"), "c.gt.txt": "line", "d.png": png_of("d"), "d.png.mmd": "_as is_"},
        **{"e.pdf": pdf_of([column("e"), column("f")]), "e.txt": "one\ftwo\f"},
        **{"other/a.png": png_of("g"), "index.csv": "\ufeffImage;Text\nother/a.png;listed\n"},
        **{"more.zip": zipped.getvalue(), "README.md": "about", "._a.txt": b"\0"},
        **{"alone.png": png_of("x"), "lost.txt": "x", "cut.png": png_of("y")[:60], "cut.txt": "x"},
        **{"empty.png": png_of("z"), "empty.txt": " ", "blank.png": png_of(""), "blank.txt": "x"},
    }
    built = build("pairs", save(tmp_path / "in", files))
    assert set(built.column("markup")) == {
        "a broken \\_word\\_\n\nnext",
        "# Title\n\n_Let_ \\(x^2\\) cost $5",
        *("line", "_as is_", "one", "two", "listed", "zipped"),
    }
    assert png_of("c") in built.column("image"), "a plain image is stored as it is"
    assert len(built.reasons) == 5
    assert {"blank image", "no image", "no text", "no transcription"} < set(built.reasons)


def test_a_changed_image_or_text_replaces_its_row_and_a_copy_adds_none(build, tmp_path):
    inputs = save(tmp_path / "in", {"p.png": png_of("a"), "p.txt": "frist"})
    [before] = build("pairs", inputs).pairs
    [mended] = build("pairs", save(inputs, {"p.txt": "first!"})).pairs
    assert (mended["doc_id"], mended["markup"]) == (before["doc_id"], "first!")
    [rescanned] = build("pairs", save(inputs, {"p.png": png_of("a b c")})).pairs
    assert rescanned["image"] == png_of("a b c")
    copied = build("pairs", save(inputs, {"q.png": png_of("a b c"), "q.txt": "other"}))
    assert len(copied.pairs) == 1 and copied.reasons == ["duplicate"]


def test_transparent_and_large_images_are_made_plain(build, tmp_path):
    image = Image.new("RGBA", (900, 600))
    image.paste("black", (10, 10, 200, 200))
    image.save(tmp_path / "p.png")
    [pair] = build("pairs", save(tmp_path, {"p.txt": "a square"})).pairs
    stored = Image.open(io.BytesIO(pair["image"]))
    assert stored.size == (300, 200) and stored.getpixel((250, 150)) == 255


@pytest.mark.parametrize("named", ["", "train.jsonl"])
def test_upstream_nougats_dataset(build, location, named):
    pages = ["1706.03762/01", "1706.03762/03", "mine/01", "mine/02"]
    files = {f"arxiv/{page}.png": png_of(page) for page in pages}
    files |= {f"arxiv/{page}.mmd": prose(page) for page in pages}
    rows = [{"image": f"{page}.png", "markdown": prose(page), "meta": "[]"} for page in pages]
    outside = {"image": "../secret.png", "markdown": "x"}
    save(location, {"secret.png": png_of("secret")})
    inputs = save(f"{location}/in", files | {"train.jsonl": lines_of(*rows, outside) + "{cut"})
    built = build("pairs", f"{inputs}/{named}")
    found = {row["markup"]: (row["doc_id"], row["page"], row["split"]) for row in built.pairs}
    assert found[prose(pages[1])] == ("1706.03762", 3, split_of("1706.03762"))
    (doc_id, _, split), second = found[prose("mine/01")], found[prose("mine/02")]
    assert second == (doc_id, 2, split) and len(found) == 4
    assert built.reasons == ["bad rows", "no image"]

    if named:
        save(inputs, {"train.jsonl": lines_of(rows[0] | {"markdown": "new"})})
        shrunk = build("pairs", f"{inputs}/{named}")
        assert shrunk.column("markup") == ["new"] and not shrunk.reasons


def test_aceparses_release(build, location):
    labels = [r"Let $x_1$ be \textbf{so}.", r"See \ref{a}.", "Plain."]
    images = [{"bytes": png_of(label), "path": None} for label in labels]
    encoded = io.BytesIO()
    pq.write_table(pa.table({"image": images, "label": labels}), encoded, row_group_size=2)
    files = {"train-00000.parquet": encoded.getvalue(), "cut.parquet": encoded.getvalue()[:99]}
    built = build("pairs", save(f"{location}/in", files))
    assert set(built.column("markup")) == {r"Let \(x_{1}\) be **so**.", "Plain."}
    assert built.reasons == ["unreadable"] * 2


def test_corrected_pages_and_on_request_the_rest_but_never_for_testing(build, tmp_path):
    names = {split_of(name): name for name in (f"PMC{number}" for number in range(200))}
    books = {
        f"{names[s]}.pdf": pdf_of([column(f"{s} 1"), column(f"{s} 2")]) for s in ("train", "test")
    }
    output = Output(tmp_path / "converted")
    output.create()
    writer = ResultWriter(output, "run")
    documents = []
    for source in list_sources([str(save(tmp_path / "books", books))]):
        with opening.fetch(source) as fetched:
            documents.append(Document(source, fetched.sha256, page_count=2))
        for page in (1, 2):
            reading = Reading("model", f"read {page}", "", score=0.5)
            writer.add(PageResult(documents[-1], page, None, "ok", reading))
    writer.commit()
    assert build("pairs", output.location).reasons == ["no corrected page"] * 2
    for document in documents:
        add_correction(output, document.source.doc_id, document.sha256, 2, "So $x$ is **right**")

    def pairs(**settings):
        built = build("pairs", output.location, **settings)
        return {(row["split"], row["page"], row["markup"]) for row in built.pairs}, built

    corrected = {(split, 2, r"So \(x\) is **right**") for split in ("train", "test")}
    assert pairs()[0] == corrected
    assert pairs(uncorrected=True)[0] == corrected | {("train", 1, "read 1")}
    assert pairs()[0] == corrected

    save(tmp_path / "books", {f"{names['train']}.pdf": pdf_of([column("new"), column("pages")])})
    found, built = pairs(to=tmp_path / "later")
    assert len(found) == 1 and "changed since" in str(built.summary)


def test_a_persons_transcription_comes_before_ocr(build, tmp_path):
    files = {"images/a.png": png_of("a"), "ocr/a.md": "wr0ng", "transcriptions/a.txt": "one"}
    files |= {"b.png": png_of("b"), "b.ocr.txt": "wr0ng", "b.txt": "two"}
    assert set(build("pairs", save(tmp_path / "in", files)).column("markup")) == {"one", "two"}


def test_pages_in_a_papers_folder_have_its_split(build, tmp_path):
    paper = next(name for n in range(999) if split_of(name := f"1801.{n:05}") == "test")
    files = {f"{paper}/images/page-{n}.png": png_of(prose(n)) for n in range(3)}
    files |= {f"{paper}/labels/page-{n}.txt": prose(n) for n in range(3)}
    assert build("pairs", save(tmp_path / "in", files)).column("split") == ["test"] * 3


def test_an_index_is_read_whole_or_says_which_rows_are_not(build, tmp_path):
    rows = [
        "Letters",
        "File Name, Label",
        'a.png, "50% at $5 or $6"',
        " , ",
        "b.png,Dear Sir, hello",
    ]
    rows += [f"{tmp_path}/in/images/c.png,absolute", 'd.png,"Well" said he']
    files = {f"images/{name}.png": png_of(name) for name in "abcd"}
    built = build("pairs", save(tmp_path / "in", files | {"index.csv": "\n".join(rows)}))
    assert set(built.column("markup")) == {"50% at $5 or $6", "absolute"}
    assert built.reasons == ["bad index", "bad rows", *["no transcription"] * 2]


def test_a_zip_that_does_not_mark_its_names_as_utf8(build, tmp_path):
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("cafXX.png", png_of("a"))
        archive.writestr("all.jsonl", lines_of({"image": "café.png", "text": "found"}))
    files = {"set.zip": zipped.getvalue().replace(b"cafXX", "café".encode())}
    assert build("pairs", save(tmp_path / "in", files)).column("markup") == ["found"]
