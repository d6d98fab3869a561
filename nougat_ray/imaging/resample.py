"""Pillow's resampling, to within a gray level or two, as products of small matrices.

The models were trained on Pillow's filters, which OpenCV lacks and Pillow computes without SIMD.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Raster = np.ndarray  # uint8

_BLOCK = 16  # Results that share one window of a row, and so one matrix of weights.
_CHUNK = 1 << 18  # Pixels at a time: they stay in the cache, and BLAS starts no threads for them.


class Filter(NamedTuple):
    reach: int
    weight: Callable[[np.ndarray], np.ndarray]  # Of distances from 0 to the reach.


BILINEAR = Filter(1, lambda x: 1 - x)
BICUBIC = Filter(
    2, lambda x: np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)
)
LANCZOS = Filter(3, lambda x: np.sinc(x) * np.sinc(x / 3))


def resample(plane: Raster, width: int, height: int, kind: Filter) -> Raster:
    """Resize one channel. Like Pillow, it goes across and then down, and rounds in between."""
    return _resample_rows(_resample_rows(plane, width, kind).T, height, kind).T


def _resample_rows(plane: Raster, length: int, kind: Filter) -> Raster:
    if length == plane.shape[1]:
        return plane
    starts, weights = _block_weights(plane.shape[1], length, kind)
    windows = sliding_window_view(plane, weights.shape[1], axis=1)
    # These keep the plane's layout in memory, so that nothing is ever really transposed.
    result = np.full_like(plane, 255, shape=(len(plane), len(starts) * _BLOCK))
    inked = np.flatnonzero(plane.min(axis=1) < 255)
    first, end = (inked[0], inked[-1] + 1) if len(inked) else (0, 0)
    chunk = max(1, _CHUNK // max(length, plane.shape[1]))
    for top in range(first, end, chunk):
        rows = slice(top, min(top + chunk, end))
        values = windows[rows, starts].swapaxes(0, 1).astype(np.float32)
        values += 0.5  # The weights add up to 1, so cutting off the fraction will round.
        sums = np.empty_like(result[rows], np.float32)
        np.matmul(values, weights, out=sums.reshape(len(sums), -1, _BLOCK).swapaxes(0, 1))
        result[rows] = sums.clip(0, 255, out=sums)
    return result[:, :length]


@lru_cache(16)
def _block_weights(old: int, new: int, kind: Filter) -> tuple[np.ndarray, np.ndarray]:
    """Where each block's window starts, and its weights: [blocks, window, _BLOCK]."""
    places = np.arange(-(-new // _BLOCK) * _BLOCK).clip(max=new - 1).reshape(-1, _BLOCK)
    stretch = max(1, old / new)
    reach = kind.reach * stretch
    centres = (places + 0.5) * (old / new) - 0.5
    window = np.arange(min(old, int((places.shape[1] - 1) * old / new + 2 * reach) + 1))
    starts = np.ceil(centres[:, 0] - reach).astype(int).clip(0, old - len(window))
    offsets = (centres - starts[:, None]).astype(np.float32)[:, None]
    distances = abs(window.astype(np.float32)[:, None] - offsets) / stretch
    weights = kind.weight(distances) * (distances < kind.reach)
    return starts, weights / weights.sum(axis=1, keepdims=True)
