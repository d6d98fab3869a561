import io
import pickle
import random
import zipfile
from contextlib import suppress

import pytest

from nougat_ray.errors import UnreadableError
from nougat_ray.sources import limits
from nougat_ray.sources.listing import list_sources
from nougat_ray.sources.opening import fetch, open_book
from tests.sources.inputs import gray, leaves, opened, pdf, shades, tarred, tiff, write, zipped

BOOK = {
    "p10.PNG": gray(100),
    "p2.tif": gray(20, "TIFF"),
    "p2.jpg": gray(99, "JPEG"),
    "P1.jp2": gray(10, "JPEG2000"),
    "thumbs/p1.jpg": gray(99, "JPEG"),
    "p10_thumb.png": gray(99),
    "__MACOSX/._p2.tif": b"fork",
    "Thumbs.db": b"",
    "réad me.md": b"",
}
ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Layout><Page>
<TextBlock><TextLine><String CONTENT="A"/><SP/><String CONTENT="bro"/><HYP CONTENT="-"/></TextLine>
<TextLine><String CONTENT="ken"/><String CONTENT="café"/></TextLine></TextBlock>
<TextBlock><TextLine><String CONTENT="Next"/></TextLine></TextBlock>
</Page></Layout></alto>""".encode()


def hocr(*pages):
    line = "<p class='ocr_par'><span class='ocr_line'><span class='ocrx_word'>{}</span></span></p>"
    body = "".join(f"<div class='ocr_page'>{line.format(page)}</div>" for page in pages)
    return f"<html><body>{body}</body></html>".encode()


def mets(*pages):
    """Each page is its ORDER, its label and its files."""
    files = divs = ""
    for order, label, *hrefs in pages:
        files += "".join(f'<file ID="{h}"><FLocat x:href="{h}"/></file>' for h in hrefs)
        pointers = "".join(f'<fptr FILEID="{href}"/>' for href in hrefs)
        divs += f'<div TYPE="page" ORDER="{order}" ORDERLABEL="{label}">{pointers}</div>'
    return (
        '<mets xmlns="http://www.loc.gov/METS/" xmlns:x="http://www.w3.org/1999/xlink">'
        f'<fileSec>{files}</fileSec><structMap TYPE="LOGICAL"/>'
        f'<structMap TYPE="PHYSICAL"><div>{divs}</div></structMap></mets>'
    ).encode()


def scandata(*included):
    page = '<page leafNum="{0}"><addToAccessFormats>{1}</addToAccessFormats>'
    page += "<pageNumber>n{0}</pageNumber></page>"
    pages = "".join(page.format(*item) for item in enumerate(included))
    return f"<book><pageData>{pages}</pageData></book>".encode()


@pytest.mark.parametrize("packing", ["folder", "zip", "tar", "tar.gz", "tar.xz"])
def test_a_book_however_it_is_packed(location, packing):
    if packing == "folder":
        write(f"{location}/book", BOOK)
    else:
        packed = zipped(BOOK) if packing == "zip" else tarred(BOOK, packing[4:])
        write(location, {f"book.{packing.upper()}": packed})
    with opened(location) as book:
        assert shades(book) == [10, 20, 100]
        assert set(book.notes) == {
            "gap in the numbering: no p3.tif to p9.tif",
            "skipped p2.jpg: a copy of p2.tif",
            "skipped thumbs/p1.jpg: a thumbnail",
            "skipped p10_thumb.png: a thumbnail",
            "skipped __MACOSX/._p2.tif: clutter",
            "skipped Thumbs.db: clutter",
            "skipped réad me.md: not a page, nor the text of one",
        }


def test_masters_win_and_derivatives_fill_in(tmp_path):
    files = {f"derivative/{n}.png": gray(n) for n in (1, 2, 3)}
    files |= {"master/1.png": gray(10), "master/3.png": b"", "alto/1.xml": ALTO}
    with opened(write(tmp_path, files)) as book:
        assert shades(book) == [10, 2, 3]
        assert book.leaf(1).text_layer == "A broken café\n\nNext"
        assert "skipped master/3.png: the file is empty, so derivative/3.png is read" in book.notes


def test_alike_names_that_are_different_pages(tmp_path):
    files = {"tom_thumb_1.png": gray(2), "tom_thumb_2.png": gray(3), "tom-thumb-1.png": gray(1)}
    with opened(write(tmp_path, files)) as book:
        assert shades(book) == [1, 2, 3]


def test_a_bad_image_fails_alone(tmp_path):
    packed = zipped({"1.png": gray(1), "2.png": b"junk", "3.png": gray(3), "4.png": gray(4)})
    with opened(write(tmp_path, {"a.zip": packed.replace(gray(3), gray(3)[::-1])})) as book:
        assert [book.leaf(n).render(8).getpixel((0, 0))[0] for n in (1, 4)] == [1, 4]
        with pytest.raises(UnreadableError, match=r"2\.png: the image is corrupt"):
            book.leaf(2)
        with pytest.raises(UnreadableError, match=r"3\.png: cannot be unpacked: Bad CRC"):
            book.leaf(3)


def test_mets_gives_order_labels_and_text(tmp_path):
    listed = mets(
        (10, "ii", "http://old.example/x/a.png", "ocr/words.txt"),
        (9, "i", "C:\\scans\\b%20b.png", "c.jpg"),
        (11, "iii", "gone.png"),
    )
    files = {"v/a.png": gray(1), "v/b b.png": gray(2), "v/c.jpg": gray(3), "v/extra.png": gray(4)}
    files |= {"ocr/words.txt": "\ufeffone\r\ntwo".encode(), "mets.xml": listed}
    with opened(write(tmp_path, files)) as book:
        pages = [book.leaf(number) for number in (1, 2, 4)]
        assert [page.render(8).getpixel((0, 0))[0] for page in pages] == [2, 1, 4]
        assert [(p.label, p.text_layer) for p in pages] == [
            ("i", ""),
            ("ii", "one two"),
            (None, ""),
        ]
        with pytest.raises(UnreadableError, match=r"gone\.png: it is listed in mets\.xml"):
            book.leaf(3)
        assert len(book.notes) == 3


@pytest.mark.parametrize("named", ["", "/id_jp2.zip"])
@pytest.mark.parametrize("words", [("card", "a", "b"), ("a", "b")])
def test_an_internet_archive_item(location, named, words):
    files = {
        "id_jp2.zip": zipped({f"id_jp2/id_000{n}.jp2": gray(n, "JPEG2000") for n in range(3)}),
        "id_scandata.xml": scandata("false", "true", "true"),
        "id_hocr.html": hocr(*words),
        "id.pdf": pdf("a", "b"),
        "__ia_thumb.jpg": gray(9),
    }
    with opened(write(location, files) + named) as book:
        assert shades(book) == [1, 2]
        assert [(p.label, p.text_layer) for p in leaves(book)] == [("n1", "a"), ("n2", "b")]
        assert [note.split(":")[0] for note in book.notes] == [
            "skipped id.pdf",
            "skipped id_jp2/id_0000.jp2",
        ]


def test_a_hathitrust_volume(tmp_path):
    pages = {"x/01.tif": tiff(1), "x/01.txt": b"plain", "x/01.html": hocr("é"), "x/02.tif": tiff(2)}
    listed = mets((2, "2", "01.tif", "01.txt", "01.html"), (1, "1", "02.tif"))
    with opened(write(tmp_path, {"x.zip": zipped(pages), "x.mets.xml": listed})) as book:
        assert shades(book) == [2, 1]
        assert book.leaf(2).text_layer == "é"


def test_unusable_sidecars_are_noted(tmp_path):
    files = {"1.png": gray(1), "1.txt": b"caf\xe9", "2.png": gray(2), "mets.xml": b"<mets><a>"}
    with opened(write(tmp_path, files)) as book:
        assert shades(book) == [1, 2]
        assert book.notes[0] == "skipped 1.txt: it is not UTF-8"
        assert book.notes[1].startswith("skipped mets.xml: it is malformed")


def test_xml_reads_no_other_file(tmp_path):
    (tmp_path / "secret").write_text("SECRET")
    doctype = f'<!DOCTYPE book [<!ENTITY e SYSTEM "{tmp_path}/secret">]>'.encode()
    files = {"0.png": gray(1), "scandata.xml": doctype + scandata("true").replace(b"n0", b"n&e;")}
    with opened(write(tmp_path / "in", files)) as book:
        assert book.leaf(1).label == "n"


def test_an_archive_of_several_documents_loses_none(tmp_path):
    files = {"v10/1.png": gray(3), "v2/1.tif": tiff(1, 2), "a.pdf": pdf("x", "y"), "b.zip": b""}
    with opened(write(tmp_path, {"all.zip": zipped(files)})) as book:
        assert shades(book) == [1, 2, 3, 255, 255]
        assert book.notes[0] == "a.pdf is pages 4 to 5"
        assert book.notes[1].startswith("skipped b.zip")


def test_members_stay_in_their_folder(tmp_path):
    (tmp_path / "outside.png").write_bytes(gray(9))
    escape = str(tmp_path / "escaped.png")
    files = {"1.png": gray(1), "2.png": "1.png", "3.png": str(tmp_path / "outside.png")}
    write(tmp_path, {"a.tar": tarred(files | {escape: gray(4), f"../../..{escape}": gray(5)})})
    with opened(tmp_path / "a.tar") as book:
        outcomes = []
        for number in range(1, book.page_count + 1):
            with suppress(UnreadableError):
                outcomes.append(book.leaf(number).render(8).getpixel((0, 0))[0])
    assert sorted(outcomes) == [1, 1, 4, 5]
    assert not (tmp_path / "escaped.png").exists()


def test_an_archive_that_expands_absurdly_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 1000)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("1.tif", bytes(1 << 20))
    write(tmp_path, {"a.zip": buffer.getvalue(), "a.tgz": tarred({"1.tif": bytes(1 << 20)}, "gz")})
    for name in ("a.zip", "a.tgz"):
        with pytest.raises(UnreadableError, match="expands more than"), opened(tmp_path / name):
            pass


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", b"", "the file is empty"),
        ("a.zip", zipped(BOOK)[:-40], "truncated"),
        ("a.tar", tarred({"1.png": gray(1), "2.png": gray(2)})[:1024], "no end mark"),
        ("a.tgz", tarred(BOOK, "gz")[:-60], "truncated"),
        ("a.zip", zipped({"a.doc": b""}), "no page images or PDFs"),
        ("a.docx", zipped({"[Content_Types].xml": b"", "1.png": gray(1)}), "office documents"),
        ("a.djvu", b"AT&TFORM", "unsupported format"),
        ("a.png", b"junk", "corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fetched_file_that_is_no_book_names_the_cause(tmp_path, name, content, cause):
    [source] = list_sources([f"{write(tmp_path, {name: content})}/{name}"])
    with fetch(source) as fetched, pytest.raises(UnreadableError, match=cause):
        open_book(pickle.loads(pickle.dumps(fetched)), ())


@pytest.mark.parametrize("name", ["a.pdf", "a.png", "a.zip", "a"])
def test_content_decides_the_format(tmp_path, name):
    for content, count in (
        (tiff(1, 2), 2),
        (pdf("a", "b", "c"), 3),
        (zipped({"1.png": gray(1)}), 1),
    ):
        with opened(f"{write(tmp_path, {name: content})}/{name}") as book:
            assert (book.page_count, book.notes) == (count, ())


def test_every_file_is_a_page_or_in_the_notes(tmp_path):
    rng = random.Random(0)
    folders = ["", "master/", "jpg/", "thumbs/", "v1/", "v1/access/", "é /"]
    stems = [
        "p1",
        "P1",
        "p01",
        "p2",
        "p3_thumb",
        "p3",
        "cover",
        "master",
        "7 8",
        "٣",
        "p²",
        "ocr_1",
    ]
    for _ in range(60):
        parts = (folders, stems, [".png", ".tif", ".JPG"])
        names = sorted({"".join(map(rng.choice, parts)) for _ in range(rng.randint(1, 12))})
        write(tmp_path, {"a.zip": zipped({name: gray(n) for n, name in enumerate(names)})})
        with opened(tmp_path) as book:
            read = [names[shade] for shade in shades(book)]
            skipped = [note[8:].split(":")[0] for note in book.notes if note.startswith("skipped")]
        assert sorted(read + skipped) == names


def test_mutated_files_give_pages_or_a_named_error(tmp_path):
    rng = random.Random(1)
    files = {"0.png": gray(1), "0.xml": ALTO, "1.tif": tiff(1, 2), "1.hocr": hocr("a", "b")}
    files |= {"2.jp2": gray(1, "JPEG2000"), "3.jpg": gray(1, "JPEG"), "s.xml": scandata("true")}
    files |= {"mets.xml": mets((1, "i", "0.png"), (2, "ii", "1.tif"))}

    def mutated(content):
        data = bytearray(content)
        data[rng.randrange(len(data))] = rng.randrange(256)
        return bytes(data[: rng.choice([None, rng.randrange(len(data))])])

    rendered = 0
    for _ in range(150):
        packed = rng.choice([zipped, tarred])({k: mutated(v) for k, v in files.items()})
        write(tmp_path, {"a.zip": rng.choice([packed, mutated(packed)])})
        with suppress(UnreadableError), opened(tmp_path) as book:
            for number in range(1, book.page_count + 1):
                with suppress(UnreadableError):
                    rendered += max(book.leaf(number).render(16).size) == 16
    assert rendered > 50
