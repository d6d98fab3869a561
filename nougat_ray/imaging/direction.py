"""Which way a page's lines run, how far they slant, and which way is up."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from nougat_ray.imaging.marks import Array, Marks, Sheet

_SAMPLE = 1200  # Letters. More cost time and tell nothing new.
_MAX_SKEW = 20


@dataclass(frozen=True, slots=True)
class Direction:
    """Votes are in standard deviations, and positive for text that is the right way up."""

    is_sideways: bool = False  # If so, the rest describes the page turned counterclockwise.
    is_lined: bool = False  # Whether the marks clearly form lines.
    letter_height: float = 0.0
    skew: float = 0.0  # Degrees counterclockwise that level the lines.
    ascenders: float = 0.0  # Latin letters differ at the top more often than at the foot.
    stops: float = 0.0  # Full stops and commas sit low, in most scripts.
    lean: float = 0.0  # Latin letters have their weight on the left.

    def is_upright(self) -> bool:
        is_latin = self.ascenders > 3 and self.stops > -1.5
        return self.is_lined and self.lean > 0 and (is_latin or self.stops > 4)

    def is_upside_down(self) -> bool:
        # Upright Cyrillic and Greek have the ascenders of inverted Latin, so all must agree.
        return self.is_lined and self.ascenders < -4 and self.stops < -1.5 and self.lean < -2

    def turn(self) -> int | None:
        """Degrees counterclockwise that set the page upright, or None if in doubt."""
        if self.is_upside_down():
            return 180 + 90 * self.is_sideways
        if not self.is_sideways:
            return 0 if self.is_upright() else None
        return 90 if self.is_upright() and self.ascenders > 4 and self.stops > 1.5 else None

    def possible_turns(self) -> tuple[int, ...]:
        """Lines that run down the page may be upright too, as in Japanese."""
        if not self.is_lined:
            return 0, 90, 180, 270
        return (0, 90, 270) if self.is_sideways else (0, 180)


def look_closer(direction: Direction, sheet: Sheet) -> Direction:
    """Vote again on the levelled page, since a steep slant blurs the shapes of letters."""
    level = Image.fromarray(sheet.depth).rotate(
        direction.skew, Image.Resampling.BICUBIC, expand=True
    )
    again = find_direction(Marks.of(replace(sheet, depth=np.asarray(level)).ink(sheet.contrast())))
    return replace(again, skew=direction.skew) if again.turn() is not None else direction


def find_direction(marks: Marks) -> Direction:
    letters = marks.letters()
    sample = letters[:: 1 + len(letters) // _SAMPLE]
    if len(sample) < 8:
        return Direction()
    views = marks, marks.turned()
    pairs = [view.pairs(sample) for view in views]
    along = [len(pairs[i][0]) + 2 * _count_words(views[i], sample) for i in (0, 1)]
    is_sideways = along[1] > along[0]
    marks, (first, second) = views[is_sideways], pairs[is_sideways]
    if len(first) < 4:
        return Direction()
    height = float(np.median(marks.height[first]))
    letters = letters[abs(np.log2(marks.height[letters] / height)) < 1]
    skew = _find_skew(marks, letters[:: 1 + len(letters) // (3 * _SAMPLE // 2)], height)
    off_centre = (marks.left + marks.width / 2 - marks.x)[first] / marks.width[first]
    return Direction(
        is_sideways,
        is_lined=max(along) > 2 * min(along) and max(along) > 0.25 * len(sample),
        letter_height=height,
        skew=skew,
        ascenders=_vote_by_ascenders(marks, first, second, skew),
        stops=_vote_by_stops(marks, height),
        lean=_vote(off_centre > 0.04, off_centre < -0.04),
    )


def _count_words(marks: Marks, letters: Array) -> int:
    """Heavy or blurred print runs its letters together."""
    width, height = marks.width[letters], marks.height[letters]
    usual = np.median(np.minimum(width, height))
    return int(np.count_nonzero((width > 2 * height) & (height >= max(usual, 6))))


def _find_skew(marks: Marks, letters: Array, height: float) -> float:
    """The angle at which the letters pile up most sharply into rows, or 0 if none stands out."""
    x = (marks.left + marks.width / 2)[letters].astype(np.float32)
    top, bottom = marks.top[letters], marks.bottom[letters]
    # Each strip is scored alone, since the lines of neighbouring columns need not be level.
    strip = ((x - x.min()) / (25 * height)).astype(np.int32)

    def sharpness(y: Array, angles: Array, step: float) -> Array:
        slopes = np.tan(np.radians(angles, dtype=np.float32))[:, None]
        level = (y.astype(np.float32) - slopes * x) / np.float32(step)
        rows = (level - level.min()).astype(np.int32)
        rows += strip * (rows.max() + 2)
        counts = (np.bincount(row) for row in rows)
        return np.array([count @ count + count[1:] @ count[:-1] for count in counts])

    angles = np.arange(-_MAX_SKEW, _MAX_SKEW + 1.0)
    coarse = sharpness((top + bottom) / 2, angles, height / 3)
    if len(letters) < 30 or coarse.max() < 1.25 * np.median(coarse):
        return 0.0
    angles = np.append(angles[coarse.argmax()] + np.linspace(-1, 1, 21), 0)
    fine = sum(sharpness(edge + 0.5, angles, max(1, height / 12)) for edge in (top, bottom))
    scores = np.asarray(fine)
    return float(angles[scores.argmax()]) if scores.max() > 1.03 * scores[-1] else 0.0


def _vote_by_ascenders(marks: Marks, first: Array, second: Array, skew: float) -> float:
    drop = (marks.x[second] - marks.x[first]) * np.tan(np.radians(skew))
    tops = abs(marks.top[second] - marks.top[first] - drop)
    feet = abs(marks.bottom[second] - marks.bottom[first] - drop)
    clear = np.maximum(1.5, 0.18 * np.minimum(marks.height[first], marks.height[second]))
    return _vote(tops > feet + clear, feet > tops + clear)


def _vote_by_stops(marks: Marks, height: float) -> float:
    turned = marks.turned().turned()
    return _vote(_find_stops(marks, height), _find_stops(turned, height))


def _find_stops(marks: Marks, height: float) -> Array:
    """Dots at the foot of a letter with a space after them, which a broken letter's bits lack."""
    is_small = (marks.height < 0.8 * height) & (marks.width < 0.5 * height)
    is_dot = is_small & (marks.size >= max(2, height / 8)) & (marks.width <= marks.height + 1)
    dots = np.flatnonzero(is_dot)[:_SAMPLE]
    top, reach = marks.top[dots], np.full(len(dots), 0.5 * height)
    body = top - 0.3 * height
    letter = marks.first_met(marks.left[dots] - 1, body, 1.6 * reach, -1, 0)
    is_at_foot = abs(marks.bottom[letter] - top - height / 5) < height / 4
    is_apart = marks.right[letter] <= marks.left[dots] + 1
    crowd = marks.first_met(marks.x[dots], top - 1, reach, 0, -1)
    crowd += marks.first_met(marks.x[dots], marks.bottom[dots], reach, 0, 1)
    for row in (body, top):
        crowd += marks.first_met(marks.right[dots], row, reach, 1, 0)
    return (marks.height[letter] > 0.8 * height) & is_at_foot & is_apart & (crowd == 0)


def _vote(ayes: Array, noes: Array) -> float:
    yes, no = int(ayes.sum()), int(noes.sum())
    return float((yes - no) / np.sqrt(max(1, yes + no)))
