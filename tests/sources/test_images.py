import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.TiffImagePlugin import AppendingTiffWriter

from nougat_ray.errors import UnreadableError
from nougat_ray.sources.images import ImageBook
from tests.sources.inputs import encoded, shades, tiff


@pytest.fixture
def book_of(tmp_path):
    def make(content):
        (tmp_path / "image").write_bytes(content)
        return ImageBook(tmp_path / "image")

    return make


def marked(size=(60, 80)):
    """White, with a black top left corner."""
    image = Image.new("L", size, 255)
    image.paste(0, (0, 0, size[0] // 2, size[1] // 4))
    return image


def assert_shows(leaf, expected, tolerance=4):
    image = leaf.render(max(expected.size))
    assert (image.mode, image.size) == ("RGB", expected.size)
    assert np.abs(np.asarray(image.convert("L"), int) - np.asarray(expected)).mean() < tolerance


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        ("1", "TIFF", {"compression": "group4"}),
        ("CMYK", "TIFF", {}),
        ("CMYK", "JPEG", {}),
        ("P", "PNG", {}),
        ("LA", "PNG", {}),
        ("RGB", "JPEG2000", {}),
        ("RGB", "WEBP", {}),
    ],
)
def test_modes(book_of, mode, format, options):
    assert_shows(book_of(encoded(marked().convert(mode), format, **options)).leaf(1), marked())


@pytest.mark.parametrize("format", ["PNG", "TIFF", "JPEG2000"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_samples_are_scaled(book_of, format, white):
    ramp = Image.linear_gradient("L")
    deep = Image.fromarray((np.asarray(ramp) / 255 * white).astype(np.uint16))
    assert_shows(book_of(encoded(deep, format)).leaf(1), ramp, tolerance=1)


def test_transparency_lies_on_white(book_of):
    ink = Image.new("RGBA", (60, 80))
    ink.putalpha(ImageOps.invert(marked()))
    assert_shows(book_of(encoded(ink)).leaf(1), marked())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize(("orientation", "degrees"), [(3, 180), (6, 90), (8, 270)])
def test_exif_rotation_of_a_fax(book_of, format, orientation, degrees):
    exif = Image.Exif()
    exif[274] = orientation
    stored = marked((120, 80)).rotate(degrees, expand=True)
    dpi = (200, 100) if degrees == 180 else (100, 200)
    assert_shows(book_of(encoded(stored, format, exif=exif, dpi=dpi)).leaf(1), marked())


@pytest.mark.parametrize(("dpi", "points"), [(300, 792), (72, 1650), (1, 1650), (9000, 1650)])
def test_only_a_plausible_resolution_gives_the_size(book_of, dpi, points):
    content = encoded(Image.new("1", (100, 3300)), "TIFF", dpi=(dpi, dpi))
    assert book_of(content).leaf(1).longest_side == pytest.approx(points)


def test_fine_lines_turn_gray_when_reduced(book_of):
    lines = Image.fromarray(np.tile([True, False], (400, 200)))
    assert_shows(book_of(encoded(lines)).leaf(1), Image.new("L", (50, 50), 128))


@pytest.mark.parametrize(
    ("format", "options", "decoded"),
    [("JPEG", {}, 2100), ("JPEG2000", {}, 2100), ("JPEG2000", {"num_resolutions": 1}, 4200)],
)
def test_a_large_scan_is_decoded_small_and_once(book_of, format, options, decoded):
    leaf = book_of(encoded(marked((420, 4200)), format, **options)).leaf(1)
    assert_shows(leaf, marked((40, 400)))
    first = leaf._decoded
    assert_shows(leaf, marked((200, 2000)))
    assert leaf._decoded is first and first.height == decoded
    assert_shows(leaf, marked((420, 4200)))
    assert leaf._decoded.height == 4200


def test_reduced_copies_are_not_pages(tmp_path):
    page, other = marked((120, 160)), ImageOps.flip(marked())
    frames = [(page.reduce(4), 1), (page, 0), (page.reduce(2), 0), (other, 0), (other.reduce(2), 1)]
    with AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for image, kind in frames:
            image.save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    book = ImageBook(tmp_path / "a.tif")
    assert book.page_count == 2
    assert_shows(book.leaf(2), other)
    assert_shows(book.leaf(1), page)


def test_a_cut_tiff_keeps_its_first_pages_and_shows_the_loss(book_of):
    content = tiff(1, 2, 3)
    assert shades(book_of(content)) == [1, 2, 3]
    book = book_of(content[: len(content) * 2 // 3])
    assert book.page_count == 3
    with pytest.raises(UnreadableError, match="corrupt"):
        book.leaf(3).render(8)
    assert book.leaf(2).render(8).getpixel((0, 0)) == (2, 2, 2)
