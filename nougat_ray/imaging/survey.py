"""Look at a scan once, and say whether it is blank and what would put it right."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image, ImageDraw

from nougat_ray.imaging.blank import SURELY_INK, is_empty
from nougat_ray.imaging.borders import Outline, find_outline
from nougat_ray.imaging.direction import find_direction, look_closer
from nougat_ray.imaging.marks import Array, Marks, Sheet, shrink
from nougat_ray.imaging.spreads import find_seam, may_be_spread

_SMALLEST_SKEW = 0.5  # Degrees. Less does no reader any harm, and resampling blurs.


@dataclass(frozen=True, slots=True)
class Survey:
    """Angles are in degrees counterclockwise and places are shares, so any render will do."""

    is_blank: bool = False
    is_unsure_of_turn: bool = False
    turn: int = 0
    skew: float = 0.0
    outline: Outline | None = None  # The sheet inside a border.
    halves: tuple[tuple[float, float], ...] = ()  # Left and right of a spread's printed pages.
    paper: tuple[int, ...] = (255, 255, 255)  # The colour for corners and borders.

    @property
    def fixes(self) -> tuple[str, ...]:
        needs = {
            "border_removed": self.outline,
            f"turned_{self.turn}": self.turn,
            "deskewed": self.skew,
            "spread_split": self.halves,
        }
        return tuple(fix for fix, is_needed in needs.items() if is_needed)

    def apply(self, image: Image.Image) -> list[Image.Image]:
        """Put right a gray or RGB render. A spread gives its printed pages, left first."""
        paper = self.paper[1:2] if image.mode == "L" else self.paper
        page = self._straighten(image, paper, cv2.INTER_CUBIC)
        return [_strip(page, *half) for half in self.halves] or [page]

    def _straighten(self, image: Image.Image, fill: tuple[int, ...], quality: int) -> Image.Image:
        corners = np.array(self.outline or ((0, 0), (1, 0), (1, 1), (0, 1))) * image.size
        if self.outline:
            outside = Image.new("1", image.size, 1)
            ImageDraw.Draw(outside).polygon(corners.ravel().tolist(), fill=0)
            image = image.copy()
            image.paste(fill, mask=outside)
        if self.skew:
            image = _level(image, corners, self.skew, fill, quality)
        elif self.outline:
            box = np.clip([corners.min(axis=0), corners.max(axis=0)], 0, image.size)
            image = image.crop((*np.floor(box[0]), *np.ceil(box[1])))
        return image.rotate(self.turn, expand=True) if self.turn else image


def survey(image: Image.Image, turn: int | None = None) -> Survey:
    """Survey a page of 1536 to 2048 pixels. `turn` settles one that was unsure of its turn."""
    sheet = Sheet.of(image)
    contrast = sheet.contrast()
    ink = sheet.ink(contrast)
    marks = Marks.of(ink)
    direction = find_direction(marks)
    if direction.is_lined and direction.turn() is None and abs(direction.skew) > 2:
        direction = look_closer(direction, sheet)
    found = Survey(outline=find_outline(sheet, marks))
    is_plainly_text = contrast > SURELY_INK * 3 // 2 and direction.turn() is not None
    if not is_plainly_text and _is_empty_inside(image, sheet, found):
        return Survey(is_blank=True)
    turn = direction.turn() if turn is None else turn
    is_level = direction.is_sideways == (turn in (90, 270))
    is_askew = is_level and direction.is_lined and abs(direction.skew) >= _SMALLEST_SKEW
    found = replace(
        found,
        is_unsure_of_turn=turn is None and direction.letter_height > 0,
        turn=turn or 0,
        skew=direction.skew if is_askew else 0.0,
    )
    if found.fixes:
        found = replace(found, paper=_paper_colour(image, sheet))
    return replace(found, halves=_find_halves(image, sheet, ink, found)) if is_level else found


def is_blank(image: Image.Image) -> bool:
    """Whether a page has nothing but paper, dirt, holes, borders and what shows through."""
    return survey(image).is_blank


def _is_empty_inside(image: Image.Image, sheet: Sheet, found: Survey) -> bool:
    if found.outline:
        sheet = Sheet.of(replace(found, paper=_paper_colour(image, sheet)).apply(image)[0])
    return is_empty(sheet)


def _find_halves(
    image: Image.Image, sheet: Sheet, ink: Array, found: Survey
) -> tuple[tuple[float, float], ...]:
    def straighten(pixels: Array, fill: int) -> Array:
        return np.asarray(found._straighten(Image.fromarray(pixels), (fill,), cv2.INTER_LINEAR))

    tones = straighten(sheet.small, sheet.paper_level())
    if min(tones.shape) < 48 or not may_be_spread(*tones.shape[::-1]):
        return ()
    ink = straighten(shrink(ink.view(np.uint8) * np.uint8(255), 2), 0) > 80
    seam = find_seam(ink, tones)
    if seam is None:
        return ()

    def is_printed(left: float, right: float) -> bool:
        half = ink[:, round(left * ink.shape[1]) : round(right * ink.shape[1])]
        has_text = sheet.contrast() > SURELY_INK and len(Marks.of(half.copy()).letters()) > 300
        return has_text or not is_blank(_strip(found.apply(image)[0], left, right))

    return tuple(half for half in ((0.0, seam), (seam, 1.0)) if is_printed(*half))


def _strip(image: Image.Image, left: float, right: float) -> Image.Image:
    return image.crop((round(left * image.width), 0, round(right * image.width), image.height))


def _level(
    image: Image.Image, corners: Array, angle: float, fill: tuple[int, ...], quality: int
) -> Image.Image:
    """Rotate onto a canvas that just holds these corners."""
    matrix = cv2.getRotationMatrix2D((0, 0), angle, 1)
    moved = corners @ matrix[:, :2].T
    matrix[:, 2] = -moved.min(axis=0)
    size = np.ceil(np.ptp(moved, axis=0)).astype(int).tolist()
    pixels = cv2.warpAffine(np.asarray(image), matrix, size, flags=quality, borderValue=fill)
    return Image.fromarray(pixels)


def _paper_colour(image: Image.Image, sheet: Sheet) -> tuple[int, ...]:
    sample = image.resize((48, 48), Image.Resampling.NEAREST).convert("RGB")
    gray = np.asarray(sample.convert("L"))
    lightness = ~gray if sheet.is_negative else gray
    is_paper = lightness >= 0.8 * np.percentile(lightness, 97)
    return tuple(int(level) for level in np.median(np.asarray(sample)[is_paper], axis=0))
