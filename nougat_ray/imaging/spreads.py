"""Find where two facing pages meet."""

from itertools import pairwise

import numpy as np

from nougat_ray.imaging.columns import Print, prose_columns
from nougat_ray.imaging.marks import Array, runs

_FEWEST_LINES = 10


def may_be_spread(width: float, height: float) -> bool:
    return 1.1 < width / height < 2


def find_seam(ink: Array, tones: Array) -> float | None:
    """The share of the width at which to cut, given the upright page's ink and its gray tones."""
    page = Print.of(ink)
    height, width = ink.shape
    is_clear = ~page.ink[height // 40 : -height // 40].any(axis=0)
    gaps = [(a, b) for a, b in runs(is_clear) if a < 0.56 * width and b > 0.44 * width]
    if not gaps:
        return None
    fold = _find_fold(tones)
    if fold is not None and any(a - 2 <= fold * width <= b + 2 for a, b in gaps):
        return fold
    # With no fold in sight, it takes two inner margins between two pages of prose.
    start, end = max(gaps, key=lambda gap: gap[1] - gap[0])
    seam = int(np.clip(width / 2, start + (end - start) / 4, end - (end - start) / 4))
    if not 0.44 < seam / width < 0.56:
        seam = int(np.clip(width / 2, start, end))
    halves = [half for half in (page.ink[:, :seam], page.ink[:, seam:]) if half.any()]
    columns = [prose_columns(half, page.letter_height, _FEWEST_LINES) for half in halves]
    if not columns or not all(columns):
        return None
    gutters = [b[0] - a[1] for half in columns for a, b in pairwise(half)]
    narrowest = max(0.025 * width, 2 * min(gutters)) if gutters else 0.07 * width
    return seam / width if end - start > narrowest else None


def _find_fold(tones: Array) -> float | None:
    """A shadow near the middle that runs from the top edge to the bottom, as no rule does."""
    width = tones.shape[1]
    start, reach = int(0.36 * width), int(0.08 * width)
    middle = tones[:, start : width - start].astype(np.float32)
    bands = np.array([np.median(band, axis=0) for band in np.array_split(middle, 24)])
    inner = bands[:, reach : -reach or None]
    sides = np.minimum(bands[:, : 2 * reach].max(axis=1), bands[:, -2 * reach :].max(axis=1))
    is_shaded = inner < 0.9 * sides[:, None]
    is_fold = (
        (is_shaded.mean(axis=0) > 0.9) & is_shaded[:2].any(axis=0) & is_shaded[-2:].any(axis=0)
    )
    if not is_fold.any():
        return None
    darkness = np.where(is_fold, inner.mean(axis=0), np.inf)
    darkest = np.flatnonzero(darkness <= darkness.min() + 2)
    return float(start + reach + darkest[len(darkest) // 2] + 0.5) / width
