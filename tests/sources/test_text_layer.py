import pymupdf
import pytest

from nougat_ray.sources.text_layer import extract_text

LEFT = ["The tide comes in twice a day and", "covers the flats as far as the old", "sea wall."]
RIGHT = ["Boats wait outside the bar until", "there is water enough to carry", "them over it."]
LEFT_TEXT, RIGHT_TEXT = " ".join(LEFT), " ".join(RIGHT)


@pytest.fixture
def page():
    with pymupdf.open() as document:
        yield document.new_page(width=600, height=800)


def write(page, x, y, lines, size=10, **options):
    for index, line in enumerate(lines):
        page.insert_text((x, y + 1.2 * size * index), line, fontsize=size, **options)


def paragraphs(page):
    return extract_text(page).split("\n\n")


def test_a_page_without_text(page):
    assert extract_text(page) == ""


def test_columns_are_read_in_order_however_they_were_drawn(page):
    write(page, 60, 300, ["A closing line that runs across both of the columns above it, too."])
    write(page, 260, 200, RIGHT)
    write(page, 60, 200, LEFT)
    write(page, 150, 160, ["Notes on the Harbour"], size=18)
    title, left, right, closing = paragraphs(page)
    assert (title, left, right) == ("Notes on the Harbour", LEFT_TEXT, RIGHT_TEXT)
    assert closing.startswith("A closing line")


def test_columns_drawn_row_by_row(page):
    for index, (left, right) in enumerate(zip(LEFT * 2, RIGHT * 2, strict=True)):
        write(page, 60, 200 + 12 * index, [left])
        write(page, 230, 200 + 12 * index, [right])
    assert paragraphs(page) == [LEFT_TEXT, LEFT_TEXT, RIGHT_TEXT, RIGHT_TEXT]


def test_a_table_is_read_by_rows(page):
    rows = [["Port", "Low", "High"], ["Leith", "1.1", "5.6"], ["Oban", "0.7", "4.0"]]
    for index, row in enumerate(rows):
        for column, cell in enumerate(row):
            write(page, 60 + 100 * column, 200 + 12 * index, [cell])
    assert paragraphs(page) == [" ".join(row) for row in rows]


def test_an_indent_starts_a_paragraph(page):
    write(page, 60, 200, [LEFT[0], "covers the flats as far as the wall."])
    write(page, 75, 224, RIGHT[:1])
    write(page, 60, 236, RIGHT[1:])
    assert paragraphs(page)[1] == RIGHT_TEXT


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("text_turn", [0, 90, 180, 270])
def test_turned_pages_read_like_upright_ones(page, rotation, text_turn):
    write(page, 260, 200, RIGHT)
    write(page, 60, 200, LEFT)
    write(page, 300, 770, ["17"])
    with pymupdf.open() as document:
        width, height = (800, 600) if text_turn % 180 else (600, 800)
        turned = document.new_page(width=width, height=height)
        turned.show_pdf_page(turned.rect, page.parent, rotate=text_turn)
        turned.set_rotation(rotation)
        assert paragraphs(turned) == [LEFT_TEXT, RIGHT_TEXT]


@pytest.mark.parametrize("rotation", [0, 90])
def test_the_crop_box_is_the_page(page, rotation):
    write(page, 60, 100, ["Printer's marks"])
    write(page, 60, 300, LEFT)
    write(page, 150, 490, ["17"])
    page.set_cropbox(pymupdf.Rect(40, 200, 300, 500))
    page.set_rotation(rotation)
    assert extract_text(page) == LEFT_TEXT


def test_an_invisible_layer_of_single_words(page):
    for row, line in enumerate(LEFT):
        x = 60
        for word in line.split():
            write(page, x, 200 + 12 * row, [word], render_mode=3)
            x += pymupdf.get_text_length(word, fontsize=10) + 9
    assert extract_text(page) == LEFT_TEXT


def test_text_printed_twice_is_read_once(page):
    write(page, 60, 200, LEFT)
    write(page, 60.2, 200, LEFT)
    assert extract_text(page) == LEFT_TEXT


@pytest.mark.parametrize(
    ("end", "start", "joined"),
    [
        ("har-", "bour", "harbour"),
        ("HAR-", "BOUR", "HARBOUR"),
        ("Anglo-", "Saxon", "Anglo-Saxon"),
        ("12-", "hour", "12-hour"),
        ("out-of-", "date", "out-of-date"),
        ("half-tide or half-", "tide", "half-tide or half-tide"),
        ("pre-", "and post-war", "pre- and post-war"),
        ("rest -", "then", "rest - then"),
    ],
)
def test_line_end_hyphens(page, end, start, joined):
    write(page, 60, 200, [f"This line ends with {end}", f"{start} goes on."])
    assert extract_text(page) == f"This line ends with {joined} goes on."


def test_ligatures_accents_and_control_characters(page):
    writer = pymupdf.TextWriter(page.rect)
    writer.append((60, 200), "\ufb01ne \ufb02ats near the caf´e", font=pymupdf.Font("tiro"))
    writer.write_text(page)
    write(page, 60, 300, ["be\x07ll"])
    text = extract_text(page)
    assert text.startswith("fine flats near the café\n\nbe")
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("pieces", "y", "size", "is_kept"),
    [
        ({300: "17"}, 760, 10, False),
        ({300: "Page 3 of 9"}, 760, 10, False),
        ({300: "xiv"}, 50, 10, False),
        ({60: "18", 300: "THE HARBOUR"}, 60, 10, False),
        ({60: "Journal of Tides"}, 30, 8, False),
        ({300: "17"}, 500, 10, True),
        ({300: "1887"}, 760, 10, True),
        ({300: "3"}, 80, 24, True),
        ({60: "2", 80: "Methods"}, 60, 10, True),
        ({60: "end of a sentence"}, 40, 10, True),
        ({60: "1 See the chart of the estuary"}, 780, 8, True),
        ({60: "Total", 200: "12", 300: "14", 400: "26"}, 760, 10, True),
    ],
)
def test_only_running_heads_and_page_numbers_are_left_out(page, pieces, y, size, is_kept):
    write(page, 60, 200, LEFT)
    for x, text in pieces.items():
        write(page, x, y, [text], size)
    extra = [paragraph for paragraph in paragraphs(page) if paragraph != LEFT_TEXT]
    assert extra == ([" ".join(pieces.values())] if is_kept else [])


def test_a_table_of_contents_keeps_its_first_and_last_entries(page):
    for y, title in [(60, "Ebb"), (90, "Flood"), (740, "Neap"), (770, "Spring")]:
        write(page, 60, y, [title])
        write(page, 500, y, [str(y)])
    assert extract_text(page).split() == [
        "Ebb",
        "60",
        "Flood",
        "90",
        "Neap",
        "740",
        "Spring",
        "770",
    ]


def test_a_lone_short_line_is_kept(page):
    write(page, 300, 770, ["17"])
    assert extract_text(page) == "17"


def test_a_drop_capital_joins_its_word_and_doubled_quotes_become_one():
    page = pymupdf.open().new_page()
    page.insert_text((72, 124), "W", fontsize=36)
    lines = [
        "inter came early to the harbour that year and the",
        "boats stayed in until the ice had gone from the",
    ]
    for row, line in enumerate(lines):
        page.insert_text((108, 110 + 14 * row), line, fontsize=11)
    writer = pymupdf.TextWriter(page.rect)
    writer.append((72, 138), "outer light, or ‘‘the lamp’’ as it was called.", fontsize=11)
    writer.write_text(page)
    assert extract_text(page) == f"W{' '.join(lines)} outer light, or “the lamp” as it was called."
