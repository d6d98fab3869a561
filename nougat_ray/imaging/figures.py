"""Cut a figure out of its page."""

import hashlib
import io

from PIL import Image

from nougat_ray.records import Figure

SMALLEST_SIDE = 24  # Pixels. Less is an ornament or a bullet.


def cut_figure(page: Image.Image, box: tuple[float, float, float, float]) -> Figure | None:
    """`box` is left, top, right and bottom, as fractions of the page."""
    left, top, right, bottom = (round(x * side) for x, side in zip(box, page.size * 2, strict=True))
    if min(right - left, bottom - top) < SMALLEST_SIDE:
        return None
    encoded = io.BytesIO()
    page.crop((left, top, right, bottom)).save(encoded, "JPEG", quality=88)
    return Figure(f"{hashlib.sha256(encoded.getvalue()).hexdigest()[:20]}.jpg", encoded.getvalue())
