import random
import zlib

import numpy as np
import pymupdf
import pytest
from PIL import Image

from nougat_ray.errors import UnreadableError
from nougat_ray.sources.pdf import PdfBook
from tests.sources.inputs import encoded, gray, pdf

PROSE = "\n".join(f"Line {number} of a page of ordinary prose." for number in range(8))
NOISE = Image.frombytes("L", (200, 200), random.Random(0).randbytes(40_000))
LOCKED = pdf("secret", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="key")


@pytest.fixture
def book_of(tmp_path):
    def make(content, passwords=()):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.pdf"
        path.write_bytes(content if isinstance(content, bytes) else content.tobytes())
        return PdfBook(path, passwords)

    return make


@pytest.fixture
def page():
    document = pymupdf.open()
    yield document.new_page()


def set_stream(document, xref, data, filter):
    document.update_stream(xref, data, compress=False)
    document.xref_set_key(xref, "Filter", filter)


def ink(leaf):
    return np.asarray(leaf.render(400).convert("L")) < 200


@pytest.mark.parametrize(
    ("content", "passwords", "cause"),
    [
        (b"", (), "empty"),
        (b"<html>Not found</html>", (), "not a PDF"),
        (pdf(*[PROSE] * 5)[:-900], (), "truncated"),
        (LOCKED, (), "give passwords"),
        (LOCKED, ["wrong"], "none of the passwords"),
    ],
    ids=range(5),
)
def test_a_file_that_does_not_open(book_of, content, passwords, cause):
    with pytest.raises(UnreadableError, match=cause):
        book_of(content, passwords)


def test_passwords_are_tried_in_turn(book_of):
    assert book_of(LOCKED, ["wrong", "key"]).leaf(1).text_layer == "secret"


def test_a_wrong_index_loses_nothing(book_of):
    content = pdf("whole")
    leaf = book_of(content[: content.rindex(b"startxref")] + b"startxref\n7\n%%EOF").leaf(1)
    assert ink(leaf).any()
    assert (leaf.text_layer, leaf.flags) == ("whole", ())


def test_a_corrupt_content_stream_is_noticed_without_rendering(book_of):
    document = pymupdf.open(stream=pdf(PROSE, PROSE, PROSE))
    for number in (0, 1):
        [xref] = document[number].get_contents()
        packed = zlib.compress(document.xref_stream(xref))
        set_stream(document, xref, b"junk" * 9 if number else packed[:-40], "/FlateDecode")
    book = book_of(document)
    assert [book.leaf(number).flags for number in (1, 2, 3)] == [("damaged",), ("damaged",), ()]
    with pytest.raises(UnreadableError, match="the page is corrupt"):
        book.leaf(2).render(100)


def test_a_corrupt_picture_is_decoded_and_noticed_only_in_rendering(book_of, page):
    content = encoded(NOISE, "JPEG")
    xref = page.insert_image(page.rect, stream=content)
    set_stream(page.parent, xref, content[: len(content) // 2], "/DCTDecode")
    leaf = book_of(page.parent).leaf(1)
    assert (leaf.is_scan, leaf.flags) == (True, ())
    leaf.render(200)
    assert leaf.flags == ("damaged",)


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(
    ("share", "position", "text", "options", "expected"),
    [
        (1, (100, 300), PROSE, {"render_mode": 3}, True),
        (1, (100, 300), PROSE, {"overlay": False}, True),
        (1, (100, 300), "RECEIVED", {}, True),
        (1, (20, 830), "Downloaded from the library under its terms of use. " * 2, {}, True),
        (1, (100, 300), PROSE, {}, False),
        (0.3, (100, 600), "Figure 1", {}, False),
    ],
    ids=["invisible", "under", "stamp", "notice", "background", "figure"],
)
def test_what_is_a_scan(book_of, page, rotation, share, position, text, options, expected):
    page.insert_image((0, 0, 595, 842 * share), stream=gray(200), keep_proportion=False)
    page.insert_text(position, text, **options)
    page.set_rotation(rotation)
    assert book_of(page.parent).leaf(1).is_scan is expected


@pytest.mark.parametrize("rotation", [0, 90, 180])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_turned_text_renders_upright(book_of, page, rotation, degrees):
    page.insert_text((300, 400), "." * 40 + "WWWWW", rotate=degrees)
    page.set_rotation(rotation)
    rows, columns = np.nonzero(ink(book_of(page.parent).leaf(1)))
    assert np.ptp(columns) > 5 * np.ptp(rows)
    assert np.median(columns) > (columns.min() + columns.max()) / 2


def test_a_caption_keeps_the_page_of_a_turned_figure_as_it_is(book_of, page):
    page.insert_text((100, 500), "\n".join([PROSE] * 3), rotate=90)
    page.insert_text((100, 600), PROSE)
    assert book_of(page.parent).leaf(1).render(842).size == (595, 842)


@pytest.mark.parametrize(("colour", "channels"), [((0.5,), ()), ((1, 0, 0), (3,))])
def test_only_a_page_with_colour_has_three_channels(book_of, page, colour, channels):
    page.insert_text((100, 100), PROSE)
    page.insert_text((100, 400), "link", color=colour)
    leaf = book_of(page.parent).leaf(1)
    assert leaf.raster(400, in_colour=False).ndim == 2
    first, again = leaf.raster(400), leaf.raster(400)
    assert first.shape[2:] == channels
    assert np.array_equal(first, again)


@pytest.mark.parametrize("is_mask", [False, True])
def test_a_picture_with_too_many_pixels_is_refused_undecoded(book_of, page, is_mask):
    document = page.parent
    xref = page.insert_image(page.rect, stream=encoded(NOISE.convert("RGB")), mask=encoded(NOISE))
    xref = int(document.xref_get_key(xref, "SMask")[1].split()[0]) if is_mask else xref
    for side in ("Width", "Height"):
        document.xref_set_key(xref, side, "25000")
    with pytest.raises(UnreadableError, match="picture on the page has more than 600,000,000"):
        book_of(document).leaf(1)


def test_a_poster_is_drawn_and_an_absurd_page_refused(book_of):
    document = pymupdf.open()
    for side in (36_000, 1_000_000):
        document.new_page(width=side, height=side / 2)
    book = book_of(document)
    assert book.leaf(1).raster(100).shape == (50, 100)
    with pytest.raises(UnreadableError, match="longer than 100,000 points"):
        book.leaf(2)


def test_an_ocr_layer_in_a_font_without_outlines_is_read(book_of, page):
    document = page.parent
    page.insert_text((100, 100), "x")
    glyph = document.get_new_xref()
    document.update_object(glyph, "<<>>")
    document.update_stream(glyph, b"600 0 d0")
    document.update_object(
        page.get_fonts()[0][0],
        "<</Type/Font/Subtype/Type3/FontBBox[0 0 0 0]/FontMatrix[.001 0 0 .001 0 0]"
        "/FirstChar 97/LastChar 98/Widths[600 600]/Encoding<</Differences[97/a/b]>>"
        f"/CharProcs<</a {glyph} 0 R/b {glyph} 0 R>>>>",
    )
    document.update_stream(page.get_contents()[0], b"BT 3 Tr /helv 11 Tf 99 500 Td (abba) Tj ET")
    assert book_of(document).leaf(1).text_layer == "abba"


def test_label_crop_box_and_form_field(book_of, page):
    widget = pymupdf.Widget()
    widget.field_type, widget.field_name = pymupdf.PDF_WIDGET_TYPE_TEXT, "name"
    widget.rect, widget.field_value = pymupdf.Rect(150, 150, 250, 180), "Filled"
    page.add_widget(widget)
    page.set_cropbox(pymupdf.Rect(100, 100, 300, 500))
    page.parent.set_page_labels([{"startpage": 0, "style": "r", "firstpagenum": 4}])
    leaf = book_of(page.parent).leaf(1)
    assert (leaf.label, leaf.longest_side, ink(leaf).shape) == ("iv", 400, (400, 200))
    assert ink(leaf)[50:80, 50:150].any()
