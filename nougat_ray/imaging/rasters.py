"""Page images as arrays: [height, width] where there is no colour, else [height, width, 3]."""

import cv2
import numpy as np
from PIL import Image

from nougat_ray.imaging.resample import Raster

cv2.setNumThreads(0)  # Pages are spread over processes, so threads would only contend.


def to_gray(image: Image.Image | Raster) -> Raster:
    if isinstance(image, Image.Image):
        return np.asarray(image.convert("L"))
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def gray_if_colourless(raster: Raster) -> Raster:
    """Every later step then has a third of the work, and gives the same values."""
    if raster.ndim == 2:
        return raster
    red, green, blue = cv2.split(raster)
    return red if np.array_equal(red, green) and np.array_equal(red, blue) else raster


def resize(raster: Raster, width: int, height: int) -> Raster:
    """For scans, where any good filter will do."""
    factors = raster.shape[1] / width, raster.shape[0] / height
    if max(factors) > 1.15:
        # OpenCV's cubic filter does not widen as it reduces, and would drop thin strokes.
        across, down = (0.45 * max(factor**2 - 1, 0.01) ** 0.5 for factor in factors)
        raster = cv2.GaussianBlur(raster, (0, 0), sigmaX=across, sigmaY=down)
    return cv2.resize(raster, (width, height), interpolation=cv2.INTER_CUBIC)


def scaled(raster: Raster, scale: float) -> Raster:
    height, width = (max(1, round(side * scale)) for side in raster.shape[:2])
    return raster if (height, width) == raster.shape[:2] else resize(raster, width, height)
