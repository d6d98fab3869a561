"""Page images for the tests of scans, typeset by MuPDF and spoiled as a scanner would."""

import random
from functools import cache

import numpy as np
import pymupdf
from PIL import Image

ENGLISH = (
    "When the train came in, friends had gathered in the square. Others waited by the road. "
    "The harvest was late that year, and the mill stood idle. Nobody could recall a colder spring. "
)
RUSSIAN = "Когда утром пришёл поезд, друзья уже собрались. Другие ждали у дороги, глядя вдаль. "
GREEK = "Όταν έφτασε το τρένο, οι φίλοι είχαν μαζευτεί στην πλατεία. Άλλοι περίμεναν στον δρόμο. "
HEBREW = "כאשר הגיעה הרכבת בבוקר, החברים כבר התאספו בכיכר. אחרים חיכו בדרך, ודיברו על היבול. "
BODY = (60, 60, 535, 780)
PAPER = (238, 230, 210)


def prose(sentences: int, text: str = ENGLISH) -> str:
    """In a shuffled order, so that no rivers of white run down the page."""
    choices = [sentence + ". " for sentence in text.split(". ") if sentence]
    return "".join(random.Random(sentences).choices(choices, k=sentences))


def table(rows: int, columns: int) -> str:
    rng = random.Random(0)
    cell = "<td style='padding: 3px 22px'>{}</td>".format
    lines = ("".join(cell(rng.randrange(100, 9999)) for _ in range(columns)) for _ in range(rows))
    return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>"


@cache
def typeset(*boxes, size=(595, 842), pixels=1700, font=11) -> Image.Image:
    """Each box is a rectangle in points and its HTML. The result is shared: copy it."""
    page = pymupdf.open().new_page(width=size[0], height=size[1])
    for rectangle, html in boxes:
        page.insert_htmlbox(rectangle, html, css=f"* {{font-family: serif; font-size: {font}px}}")
    scale = pixels / max(size)
    return page.get_pixmap(matrix=pymupdf.Matrix(scale, scale)).pil_image()


def text_page(text: str = ENGLISH, **options) -> Image.Image:
    return typeset((BODY, prose(70, text)), **options)


def on_paper(image: Image.Image, strength: float = 1.0, grain: float = 3.0) -> Image.Image:
    """Print the image on tinted, grainy paper, at a share of its contrast."""
    lightness = 1 - strength * (1 - np.asarray(image.convert("L"), np.float32) / 255)
    noise = np.random.default_rng(0).standard_normal(lightness.shape, np.float32) * grain
    gray = Image.fromarray((lightness * PAPER[0] + noise).clip(0, 255).astype(np.uint8))
    return Image.merge("RGB", [gray.point(lambda v, c=c: v * c // PAPER[0]) for c in PAPER])


def count_ink(image: Image.Image) -> float:
    return float((np.asarray(image.convert("L")) < 150).sum())
