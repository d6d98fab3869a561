import pymupdf
import pytest
from PIL import Image

from nougat_ray.imaging.packing import unpack, unpack_image
from nougat_ray.imaging.prepare import GraniteRecipe, NougatRecipe
from nougat_ray.readers.intake import Intake
from nougat_ray.records import Document, Page, Source
from nougat_ray.sources.pdf import PdfLeaf
from tests.imaging.sheets import prose, text_page
from tests.sources.inputs import encoded

DEFAULT = Intake([NougatRecipe(), GraniteRecipe()], has_ocr_reader=True)


class WatchedLeaf(PdfLeaf):
    drawn = ()

    def raster(self, pixels, in_colour=True):
        self.drawn += (pixels,)
        return super().raster(pixels, in_colour)


def take_in(intake, text="", colour=(0,), picture=None):
    document = pymupdf.open()
    sheet = document.new_page(width=612, height=792)
    sheet.insert_textbox((60, 60, 550, 740), text, color=colour)
    if picture:
        sheet.insert_image(sheet.rect, stream=encoded(picture, "JPEG"))
    leaf = WatchedLeaf(document, 1)
    return leaf, intake(leaf, Page(Document(Source("id", "uri", "name", "")), 1))


@pytest.mark.parametrize("colour", [(0,), (0, 0, 0.8)])
def test_a_born_digital_page_reaches_each_reader_at_its_own_resolution(colour):
    leaf, page = take_in(DEFAULT, prose(40), colour)
    [view] = page.views
    assert leaf.drawn == (1056, 1584)
    assert (unpack(view.prepared).pixels == NougatRecipe().prepare(leaf.render(1056)).pixels).all()
    assert unpack_image(view.image) == leaf.render(1584)


@pytest.mark.parametrize("skew", [0, 3])
def test_a_scan_is_drawn_once_for_the_survey_and_the_models(skew):
    scan = text_page().rotate(skew, Image.Resampling.BICUBIC, fillcolor="white")
    leaf, page = take_in(Intake([NougatRecipe(), GraniteRecipe()]), picture=scan)
    assert leaf.drawn == (1584,)
    assert page.fixes == ("deskewed",) * bool(skew)


def test_a_scan_without_a_layer_travels_at_the_size_for_ocr():
    leaf, page = take_in(DEFAULT, picture=text_page())
    assert leaf.drawn == (2200,)
    assert unpack_image(page.views[0].image).height == 2200


def test_the_text_layer_alone_takes_no_image_along_but_has_the_same_evidence():
    _, page = take_in(Intake(), prose(40))
    assert page.views == ()
    assert page.ink == take_in(DEFAULT, prose(40))[1].ink
    assert page.ink.characters > 1000
    assert take_in(Intake())[1].is_blank
