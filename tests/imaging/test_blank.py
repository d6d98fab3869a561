import random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from nougat_ray.imaging.survey import is_blank
from tests.imaging.sheets import RUSSIAN, on_paper, text_page, typeset


def line(text="To my mother", font=11):
    return typeset(((250, 400, 500, 500), text), font=font)


def specked(image, count):
    image, rng = image.copy(), random.Random(count)
    for _ in range(count):
        x, y = rng.randrange(image.width), rng.randrange(image.height)
        ImageDraw.Draw(image).ellipse((x, y, x + rng.randint(1, 6), y + rng.randint(1, 6)), "black")
    return image


def punched():
    image = typeset().copy()
    for y, fill in ((300, "black"), (800, None), (1300, "black")):
        ImageDraw.Draw(image).ellipse((50, y, 95, y + 45), fill, outline="black", width=3)
    return image


def showing_through(strength, blur):
    return on_paper(ImageOps.mirror(text_page()).filter(ImageFilter.GaussianBlur(blur)), strength)


def over(back, front):
    return Image.fromarray(np.minimum(back, front))


def scribble():
    image, steps = typeset().copy(), np.linspace(0, 30, 300)
    path = np.column_stack([400 + 9 * steps + 18 * np.cos(steps), 700 + 25 * np.sin(steps)])
    ImageDraw.Draw(image).line(path.ravel().tolist(), "navy", 3)
    return image


def soft_picture():
    tones = np.random.default_rng(0).integers(60, 220, (8, 6, 3), np.uint8)
    return Image.fromarray(tones).resize((1200, 1700), Image.Resampling.BICUBIC)


BLANK = {
    "white": typeset,
    "coarse paper": lambda: on_paper(typeset(), grain=12),
    "specks": lambda: on_paper(specked(typeset(), 300)),
    "holes": punched,
    "border": lambda: ImageOps.expand(on_paper(typeset()).rotate(3, expand=True), 40),
    "blurred bleed-through": lambda: showing_through(0.25, blur=1.5),
    "sharp bleed-through": lambda: showing_through(0.18, blur=0),
}
PRINTED = {
    "one line": line,
    "small line": lambda: line(font=5),
    "faint line": lambda: on_paper(line(), strength=0.22),
    "line among specks": lambda: specked(line(), 300),
    "line on bleed-through": lambda: over(showing_through(0.15, 0), on_paper(line(), 0.6)),
    "line inside a border": lambda: ImageOps.expand(line(), 60),
    "light line on black": lambda: ImageOps.invert(line()),
    "one digit": lambda: line("1"),
    "faded Cyrillic": lambda: on_paper(text_page(RUSSIAN).rotate(180), strength=0.25),
    "handwriting": scribble,
    "picture": soft_picture,
}


@pytest.mark.parametrize("name", BLANK)
def test_blank(name):
    assert is_blank(BLANK[name]())


@pytest.mark.parametrize("name", PRINTED)
def test_not_blank(name):
    assert not is_blank(PRINTED[name]())
