"""A page's second chance with the same reader."""

import asyncio
from collections.abc import Iterator

from PIL import Image

from nougat_ray.imaging.packing import unpack_image
from nougat_ray.imaging.parts import split_in_parts
from nougat_ray.readers.reader import ImageReader, Transcript
from nougat_ray.records import Page


async def read_in_parts(reader: ImageReader, page: Page, witness: str) -> Transcript | None:
    """None if the page cannot be cut: greedy decoding would only say the same again."""
    parts = await asyncio.to_thread(lambda: list(_parts(page)))
    if len(parts) == len(page.views):
        return None
    readings = (reader.read_image(image, side, witness) for image, side in parts)
    return Transcript.join(await asyncio.gather(*readings))


def _parts(page: Page) -> Iterator[tuple[Image.Image, float]]:
    for view in page.views:
        image = unpack_image(view.image)
        for box in split_in_parts(image):
            yield image.crop(box), view.longest_side  # At the page's scale, so never reduced more.
