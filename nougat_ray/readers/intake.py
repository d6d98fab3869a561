"""Turn a leaf into what the readers need: upright, prepared, and with its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from PIL import Image

from nougat_ray.imaging.ink import Ink, measure_ink
from nougat_ray.imaging.packing import pack, pack_image
from nougat_ray.imaging.prepare import GraniteRecipe, Recipe
from nougat_ray.imaging.survey import Survey, survey
from nougat_ray.readers import tesseract
from nougat_ray.readers.checks import is_garbled
from nougat_ray.readers.languages import installed
from nougat_ray.records import Page, View
from nougat_ray.sources.book import Leaf

USUAL = GraniteRecipe()  # Its 144 dpi also suit the survey, the ink and a server.
MEAGRE_LAYER = 0.5  # Of the text in the ink: the layer is a stamp or a caption.


@dataclass(frozen=True, slots=True)
class Intake:
    recipes: Sequence[Recipe] = ()  # Of the ladder's models, in order.
    languages: tuple[str, ...] = ()  # Empty if there is no OCR data.
    has_ocr_reader: bool = False
    has_server_reader: bool = False
    has_ocr_witness: bool = False
    is_checked: bool = True

    def __call__(self, leaf: Leaf, page: Page) -> Page:
        languages = installed(page.document.source.languages or self.languages)
        page = replace(
            page,
            label=leaf.label,
            text_layer=leaf.text_layer,
            is_scan=leaf.is_scan,
            languages=languages,
        )
        sheet = _Sheet(leaf, languages)
        if self.is_checked and sheet.is_blank():
            return replace(page, is_blank=True)
        ink = sum(map(measure_ink, sheet.images()), Ink()) if self.is_checked else None
        layer = leaf.text_layer
        lacks_layer = (
            not layer or (ink and len(layer) < MEAGRE_LAYER * ink.in_lines) or is_garbled(layer)
        )
        ocr_text = None
        if lacks_layer and languages and self.has_ocr_witness:
            ocr_text = tesseract.recognize_all(sheet.images(tesseract.BEST_SIZE), languages)
        views = self._views(sheet, may_need_ocr=bool(lacks_layer) and ocr_text is None)
        return replace(page, views=views, ink=ink, ocr_text=ocr_text, fixes=sheet.survey.fixes)

    def without_ocr(self) -> "Intake":
        return replace(self, has_ocr_witness=False)

    def _views(self, sheet: "_Sheet", may_need_ocr: bool) -> tuple[View, ...]:
        if not (self.recipes or self.has_ocr_reader or self.has_server_reader):
            return ()
        side = sheet.longest_side
        wanted = [recipe.render_pixels(side) for recipe in (*self.recipes, USUAL)]
        images = sheet.images(
            tesseract.BEST_SIZE if may_need_ocr and self.has_ocr_reader else max(wanted)
        )
        prepared = [b""] * len(images)
        if self.recipes:
            prepared = [pack(self.recipes[0].prepare(image)) for image in sheet.images(wanted[0])]
        return tuple(
            View(side, tiles, pack_image(image))
            for tiles, image in zip(prepared, images, strict=True)
        )


class _Sheet:
    """A leaf's printed pages, put right, at any resolution."""

    def __init__(self, leaf: Leaf, languages: tuple[str, ...]) -> None:
        self.leaf, self.survey, self.share = leaf, Survey(), 1.0
        self.languages = languages
        self.rendered: dict[int, list[Image.Image]] = {}
        self.usual_pixels = USUAL.render_pixels(leaf.longest_side)
        if leaf.is_scan or not leaf.text_layer:
            image = leaf.render(self.usual_pixels)
            self.survey = survey(image)
            if self.survey.is_unsure_of_turn and languages:
                self.survey = survey(image, tesseract.best_turn(image, languages))
            images = self.survey.apply(image)
            # What is left after borders are cut and a spread is split, of the leaf's longest side.
            self.share = max(max(each.size) for each in images) / max(image.size)
            self.usual_pixels = round(self.usual_pixels * self.share)
            self.rendered[self.usual_pixels] = images

    @property
    def longest_side(self) -> float:
        return self.leaf.longest_side * self.share

    def is_blank(self) -> bool:
        """A scan's layer may be what OCR made of the specks, so our own OCR has the last word."""
        if not self.survey.is_blank or not _has_words(self.leaf.text_layer):
            return self.survey.is_blank
        return bool(self.languages) and not _has_words(
            tesseract.recognize_all(self.images(), self.languages)
        )

    def images(self, pixels: int | None = None) -> list[Image.Image]:
        pixels = pixels or self.usual_pixels
        if pixels not in self.rendered:
            self.rendered[pixels] = self.survey.apply(self.leaf.render(round(pixels / self.share)))
        return self.rendered[pixels]


def _has_words(text: str) -> bool:
    return sum(len(word) > 2 and word.isalpha() for word in text.split()) >= 3
