"""Which of a TIFF's images are pages, and which are reduced copies or masks of one."""

import struct
import warnings
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

# Pillow has no one exception for a bad file.
IMAGE_ERRORS = (
    *(OSError, SyntaxError, ValueError, TypeError, LookupError, EOFError, ArithmeticError),
    *(struct.error, Image.DecompressionBombError),
)

_NEW_SUBFILE_TYPE, _MASK, _REDUCED_OR_MASK = 254, 0b100, 0b101
_SUBFILE_TYPE, _REDUCED = 255, 2
_ORIENTATION = 274
_LIKENESS = 0.9
_MOST_LEVELS = 32


def is_multi_page(stream: BinaryIO) -> bool:
    """From the headers alone, and so doubting any second image that looks like a reduction."""
    try:
        with warnings.catch_warnings(action="ignore"), TiffImageFile(stream) as tiff:
            return len(list(islice(_frames(tiff, compare=False), 2))) > 1
    except IMAGE_ERRORS:
        return False


def page_frames(tiff: TiffImageFile) -> list[int]:
    """A frame that cannot be read counts as a page, so that it fails in the open."""
    return list(_frames(tiff, compare=True)) or [0]


def seek_smallest_copy(tiff: TiffImageFile, pages: Sequence[int], pixels: int) -> None:
    """Go from a page to the least level of its pyramid that has `pixels` on its longest side."""
    page = best = tiff.tell()
    full = least = tiff.size
    layout = _layout(tiff)
    if max(full) < 2 * pixels:
        return
    following = bisect(pages, page)
    end = pages[following] if following < len(pages) else page + _MOST_LEVELS
    with suppress(*IMAGE_ERRORS):  # The file ends, or a level is broken.
        for frame in range(page + 1, end):
            tiff.seek(frame)
            is_level = _is_smaller_twin(tiff.size, full) and _layout(tiff) == layout
            if is_level and pixels <= max(tiff.size) < max(least):
                best, least = frame, tiff.size
    tiff.seek(best)


def _layout(tiff: TiffImageFile) -> tuple[object, ...]:
    is_mask = tiff.tag_v2.get(_NEW_SUBFILE_TYPE, 0) & _MASK
    return tiff.mode, tiff.tag_v2.get(_ORIENTATION, 1), is_mask


def _frames(tiff: TiffImageFile, compare: bool) -> Iterator[int]:
    page, page_size = 0, (0, 0)
    for frame in count():
        try:
            tiff.seek(frame)
        except EOFError:
            return
        except IMAGE_ERRORS:
            if not _is_marked_as_copy(tiff):
                yield frame
            if tiff.tell() != frame or not tiff.tag_v2:
                return  # The chain of images breaks here.
            continue
        size = tiff.size
        if _is_marked_as_copy(tiff):
            continue
        if not _is_smaller_twin(size, page_size) or (compare and not _are_alike(tiff, frame, page)):
            page, page_size = frame, size
            yield frame


def _is_marked_as_copy(tiff: TiffImageFile) -> bool:
    kind = tiff.tag_v2.get(_NEW_SUBFILE_TYPE, 0)
    return bool(kind & _REDUCED_OR_MASK) or tiff.tag_v2.get(_SUBFILE_TYPE) == _REDUCED


def _is_smaller_twin(size: tuple[int, int], full: tuple[int, int]) -> bool:
    return size[0] < 0.6 * full[0] and abs(size[0] * full[1] - size[1] * full[0]) < 2 * max(full)


def _are_alike(tiff: TiffImageFile, copy: int, page: int) -> bool:
    """Shape alone would take a page scanned at half the resolution for a copy."""
    size = min(tiff.width, 256), min(tiff.height, 256)
    levels = []
    try:
        for frame in (page, copy):
            tiff.seek(frame)
            levels.append(np.asarray(tiff.convert("F").resize(size, Image.Resampling.BICUBIC)))
    except IMAGE_ERRORS:
        return False
    if not all(level.std() for level in levels):
        return np.array_equal(levels[0], levels[1])
    return bool(np.corrcoef(levels[0].ravel(), levels[1].ravel())[0, 1] > _LIKENESS)
