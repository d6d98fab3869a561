import pytest
from PIL import Image, ImageDraw, ImageOps

from nougat_ray.imaging.parts import split_in_parts
from tests.imaging.sheets import count_ink, prose, table, text_page, typeset

SCALE = 1700 / 842
TITLE = (60, 50, 535, 100), prose(4)
LEFT, RIGHT = ((60, 130, 288, 700), prose(30)), ((307, 130, 535, 700), prose(31))
NOTE = (60, 730, 535, 790), prose(5)


def assert_parts_hold(page, *boxes):
    parts = [page.crop(part) for part in split_in_parts(page)]
    expected = [count_ink(typeset(box)) for box in boxes]
    assert [count_ink(part) for part in parts] == pytest.approx(expected, rel=0.001)


def test_title_then_columns_then_what_is_below():
    assert_parts_hold(typeset(TITLE, LEFT, RIGHT, NOTE), TITLE, LEFT, RIGHT, NOTE)


def test_three_columns():
    columns = [((x, 60, x + 160, 780), prose(25 + i)) for i, x in enumerate((40, 218, 396))]
    assert_parts_hold(typeset(*columns), *columns)


def test_a_rule_between_columns_is_no_obstacle():
    page = typeset(LEFT, RIGHT).copy()
    ImageDraw.Draw(page).line((600, 260, 600, 1400), "black", 2)
    first, _ = split_in_parts(page)
    assert first[2:] == (pytest.approx(600, abs=20), page.height)


def test_one_column_is_halved_between_lines():
    page = text_page()
    upper, lower = (page.crop(part) for part in split_in_parts(page))
    assert count_ink(upper) == pytest.approx(count_ink(lower), rel=0.2)
    assert count_ink(lower.crop((0, 0, lower.width, 1))) == 0


def test_a_table_stays_whole():
    text, numbers = ((60, 60, 535, 200), prose(14)), ((60, 210, 535, 780), table(24, 6))
    upper, _ = split_in_parts(typeset(text, numbers))
    assert upper[2] == typeset().width
    assert upper[3] < 215 * SCALE


def test_no_cut_through_a_picture():
    page = ImageOps.expand(Image.new("RGB", (900, 1400), (70, 70, 70)), 150, "white")
    assert split_in_parts(page) == [(0, 0, *page.size)]
