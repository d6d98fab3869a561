import numpy as np
import pytest
from PIL import Image

from nougat_ray.imaging import resample
from nougat_ray.imaging.packing import pack_image, unpack_image


@pytest.mark.parametrize("name", ["BILINEAR", "BICUBIC", "LANCZOS"])
def test_any_sizes_give_pillows_pixels(name):
    rng = np.random.default_rng(0)
    for _ in range(150):
        old_height, old_width, width, height = np.exp(rng.uniform(0, 6.8, 4)).astype(int).tolist()
        plane = rng.integers(0, 256, (old_height, old_width), np.uint8)
        plane[: rng.integers(old_height + 1)] = plane[:, rng.integers(old_width + 1) :] = 255
        # Pillow resizes very tall images down first, so each direction is asked for by itself.
        expected = Image.fromarray(plane)
        for size in ((width, old_height), (width, height)):
            expected = expected.resize(size, Image.Resampling[name])
        found = resample.resample(plane, width, height, getattr(resample, name))
        np.testing.assert_allclose(found, np.asarray(expected, int), rtol=0, atol=2)


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3), (1, 1), (3, 1), (1, 3)])
def test_a_packed_image_comes_back_in_rgb(shape):
    raster = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert unpack_image(pack_image(raster)) == Image.fromarray(raster).convert("RGB")
