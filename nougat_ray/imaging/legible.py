"""Make a page easy for classic OCR, and say where its pictures are."""

import cv2
import numpy as np
from PIL import Image

from nougat_ray.imaging.marks import SHRINK, Array, Marks, Sheet, shrink

_CELL = 8  # Pixels. The map of pictures is this coarse.


def even_out(sheet: Sheet) -> Image.Image:
    """Dark print on plain paper. Tesseract has one threshold, and loses what lies in shade."""
    contrast = sheet.contrast()
    under_print = sheet.paper[shrink(sheet.depth, SHRINK) > contrast // 4]
    is_shaded = under_print.size and np.percentile(under_print, 10) < 0.8 * sheet.paper_level()
    return Image.fromarray(~sheet.depth if is_shaded else sheet.gray)


def find_pictures(sheet: Sheet) -> Array:
    """A mask of the page that is true on and near large, dense marks. A table's grid is thin."""
    marks = Marks.of(sheet.depth > sheet.contrast() // 4)
    is_large = np.minimum(marks.width, marks.height) > max(sheet.gray.shape) / 12
    density = cv2.blur(shrink((is_large * np.uint8(255)).take(marks.labels), _CELL), (9, 9))
    is_dark = shrink(sheet.paper, _CELL // SHRINK) < sheet.paper_level() / 2
    found = cv2.dilate(((density > 50) | is_dark).view(np.uint8), np.ones((7, 7), np.uint8))
    return cv2.resize(found, sheet.gray.shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)


def densest_print(sheet: Sheet, marks: Marks) -> Image.Image:
    """A square of the page, about thirty letters wide, where the letters are most numerous."""
    letters = marks.letters()
    if not len(letters):
        return Image.new("L", (32, 32), 255)
    cell = max(40, int(6 * np.median(marks.size[letters])))
    counts = np.zeros([side // cell + 1 for side in sheet.gray.shape], np.float32)
    np.add.at(counts, (marks.top[letters] // cell, marks.left[letters] // cell), 1)
    around = cv2.GaussianBlur(counts, (5, 5), 2, borderType=cv2.BORDER_CONSTANT)
    top, left = (max(0, int(i) - 2) * cell for i in divmod(around.argmax(), counts.shape[1]))
    return Image.fromarray(~sheet.depth[top : top + 5 * cell, left : left + 5 * cell])
