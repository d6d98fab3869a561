"""The reader that takes the page's own text."""

from nougat_ray.markup import markdown, plain
from nougat_ray.readers.catalog import TEXT_LAYER
from nougat_ray.records import Page, Reading


class TextLayerReader:
    async def read(self, page: Page) -> Reading:
        text = page.text_layer
        return Reading(TEXT_LAYER, markdown.serialize(plain.parse(text)), text)
