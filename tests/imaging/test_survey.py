import random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from nougat_ray.imaging.parts import split_in_parts
from nougat_ray.imaging.survey import survey
from tests.imaging.sheets import (
    BODY,
    ENGLISH,
    GREEK,
    HEBREW,
    RUSSIAN,
    count_ink,
    on_paper,
    prose,
    table,
    text_page,
    typeset,
)

LANDSCAPE = (842, 595)


def inked_size(image):
    rows, columns = np.nonzero(np.asarray(image.convert("L")) < 128)
    return np.ptp(columns), np.ptp(rows)


def side_by_side(left, right, fold=0.0):
    pixels = np.hstack([np.asarray(left), np.asarray(right)])
    shade = 1 - fold * np.exp(-(((np.arange(pixels.shape[1]) - left.width) / 20) ** 2))
    spread = Image.fromarray((pixels * shade[None, :, None].astype(np.float32)).astype(np.uint8))
    return ImageOps.contain(spread, (1900, 1900))


def test_a_sound_page_is_returned_as_it_is():
    page = text_page()
    found = survey(page)
    assert (found.fixes, found.is_blank, found.is_unsure_of_turn) == ((), False, False)
    assert found.apply(page)[0] is page


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turn_is_undone_at_any_resolution(turn):
    found = survey(text_page().rotate(-turn, expand=True))
    small = text_page(pixels=900)
    assert found.fixes == (f"turned_{turn}",)
    assert found.apply(small.rotate(-turn, expand=True))[0].tobytes() == small.tobytes()


@pytest.mark.parametrize("text", [RUSSIAN, GREEK, HEBREW, ENGLISH.upper(), "12.5 3,400 1987. "])
def test_upright_pages_unlike_latin_prose_are_left_alone(text):
    assert survey(text_page(text)).fixes == ()


def test_a_doubtful_turn_is_left_to_the_caller():
    page = text_page(ENGLISH.upper()).rotate(-93, expand=True, fillcolor="white")
    assert survey(page).is_unsure_of_turn
    assert survey(page).fixes == ()
    assert survey(page, turn=90).fixes == ("turned_90", "deskewed")


@pytest.mark.parametrize("seed", range(6))
def test_a_turned_skewed_bordered_page_is_put_right_with_all_its_ink(seed):
    rng, page = random.Random(seed), text_page()
    turn, skew = rng.choice([0, 90, 180, 270]), rng.choice([-1, 1]) * rng.uniform(1, 12)
    scan = page.rotate(-turn - skew, Image.Resampling.BICUBIC, expand=True)
    scan = ImageOps.expand(scan, tuple(rng.randrange(60) for _ in range(4)))
    found = survey(scan)
    (fixed,) = found.apply(scan)
    assert (found.turn, found.skew) == (turn, pytest.approx(skew, abs=0.2))
    assert fixed.size == pytest.approx(page.size, rel=0.02)
    assert inked_size(fixed) == pytest.approx(inked_size(page), abs=4)


def test_light_text_on_dark_is_no_border():
    assert survey(ImageOps.invert(text_page())).fixes == ()
    banner = typeset(((60, 15, 500, 50), "<h1>Annual report</h1>"), (BODY, prose(70))).copy()
    banner.paste(ImageOps.invert(banner.crop((0, 0, banner.width, 110))))
    assert survey(banner).fixes == ()


@pytest.mark.parametrize("fold", [0, 0.6])
def test_a_spread_gives_its_pages_in_order(fold):
    spread = side_by_side(text_page(), typeset((BODY, prose(40))), fold)
    left, right = survey(spread).apply(spread)
    assert left.width == pytest.approx(right.width, rel=0.05)
    assert count_ink(left) > 1.15 * count_ink(right)


def test_only_the_blank_half_of_a_spread_is_left_out():
    dedication = typeset(((250, 300, 500, 340), "To my mother"))
    assert len(survey(side_by_side(dedication, text_page(), 0.6)).halves) == 2
    ((left, right),) = survey(side_by_side(typeset(), text_page(), 0.6)).halves
    assert (left, right) == pytest.approx((0.5, 1), abs=0.01)


@pytest.mark.parametrize(
    "boxes",
    [
        [((50, 50, 405, 550), prose(40)), ((437, 50, 790, 550), prose(41))],
        [((50, 50, 380, 550), table(22, 4)), ((470, 50, 800, 550), table(22, 4))],
        [((50, 150, 370, 500), prose(5)), ((470, 150, 790, 500), prose(6))],
    ],
    ids=["columns", "table", "slide"],
)
def test_a_landscape_page_is_no_spread(boxes):
    assert survey(typeset(*boxes, size=LANDSCAPE)).fixes == ()


def test_faded_print_is_turned_too():
    assert survey(on_paper(text_page().rotate(180), strength=0.3, grain=1)).turn == 180


@pytest.mark.parametrize("seed", range(25))
def test_any_image_is_surveyed_and_cut(seed):
    rng = random.Random(seed)
    size = rng.choice([1, 3, 40, 400, 900]), rng.choice([1, 2, 50, 500, 700])
    image = Image.new("RGB", size, rng.choice(["white", "black", "gray"]))
    for _ in range(rng.choice([0, 3, 300])):
        x, y, reach = rng.randrange(size[0]), rng.randrange(size[1]), rng.choice([3, 12, 300])
        box = x, y, x + rng.randrange(reach), y + rng.randrange(reach)
        ImageDraw.Draw(image).rectangle(box, rng.choice(["white", "black"]))
    assert all(min(page.size) > 0 for page in survey(image).apply(image))
    areas = [(right - left) * (bottom - top) for left, top, right, bottom in split_in_parts(image)]
    assert sum(areas) == size[0] * size[1]
