"""Tiles as bytes. Pages are mostly paper, so they shrink tenfold in a few milliseconds."""

import pickle

import numpy as np
import pyarrow as pa
from PIL import Image

from nougat_ray.records import Tiles


def pack(tiles: Tiles) -> bytes:
    data = pa.compress(tiles.pixels.reshape(-1).data, "lz4", asbytes=True)
    return pickle.dumps((data, tiles.pixels.shape, tiles.rows, tiles.columns))


def unpack(packed: bytes) -> Tiles:
    data, shape, rows, columns = pickle.loads(packed)
    pixels = np.frombuffer(pa.decompress(data, int(np.prod(shape)), "lz4"), np.uint8)
    return Tiles(pixels.reshape(shape), rows, columns)


def pack_image(image: Image.Image) -> bytes:
    return pack(Tiles(np.asarray(image)[None]))


def unpack_image(packed: bytes) -> Image.Image:
    return Image.fromarray(unpack(packed).pixels[0])
