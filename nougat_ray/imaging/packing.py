"""Tiles as bytes. Pages are mostly paper, so they shrink tenfold in a few milliseconds."""

import pickle

import cv2
import numpy as np
import pyarrow as pa
from PIL import Image

from nougat_ray.imaging.resample import Raster
from nougat_ray.records import Tiles


def pack(tiles: Tiles) -> bytes:
    data = pa.compress(tiles.pixels.reshape(-1).data, "lz4", asbytes=True)
    return pickle.dumps((data, tiles.pixels.shape, tiles.rows, tiles.columns))


def unpack(packed: bytes) -> Tiles:
    """Gray pages travel in one channel, and get the models' three here."""
    data, shape, rows, columns = pickle.loads(packed)
    pixels: Raster = np.frombuffer(pa.decompress(data, int(np.prod(shape)), "lz4"), np.uint8)
    if shape[-1] == 1:
        pixels = cv2.cvtColor(pixels.reshape(-1, shape[-2]), cv2.COLOR_GRAY2RGB)
    return Tiles(pixels.reshape(*shape[:-1], 3), rows, columns)


def pack_image(image: Image.Image | Raster) -> bytes:
    return pack(Tiles(np.atleast_3d(np.ascontiguousarray(image))[None]))


def unpack_image(packed: bytes) -> Image.Image:
    return Image.fromarray(unpack(packed).pixels[0])
