import struct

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
    assert_shows(leaf, marked((200, 2000)))
    first = leaf._decoded
    assert_shows(leaf, marked((100, 1000)))
    assert leaf._decoded is first and len(first) == decoded
    assert_shows(leaf, marked((420, 4200)))
    assert len(leaf._decoded) == 4200


def pyramid(path, frames):
    with AppendingTiffWriter(path, new=True) as file:
        for image, kind in frames:
            image.save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    return ImageBook(path)


@pytest.mark.parametrize(("pixels", "level"), [(160, 0), (81, 0), (80, 1), (41, 1), (30, 2)])
def test_a_pyramid_is_read_at_the_least_level_that_will_do(tmp_path, pixels, level):
    frames = [
        (Image.new("L", (120 >> level, 160 >> level), 10 * page + level), int(level > 0))
        for page in (1, 2)
        for level in range(3)
    ]
    mask = Image.new("L", (23, 31), 99), 4
    book = pyramid(tmp_path / "a.tif", [*frames, mask])
    assert [book.leaf(page).raster(pixels)[0, 0] for page in (1, 2)] == [10 + level, 20 + level]


def test_colour_is_kept_only_if_there_is_some_and_it_is_wanted(book_of):
    leaf = book_of(encoded(Image.new("RGB", (60, 80), (200, 30, 30)), "JPEG")).leaf(1)
    assert [leaf.raster(40, wanted).ndim for wanted in (False, True, False)] == [2, 3, 2]
    assert book_of(encoded(marked().convert("RGB"))).leaf(1).raster(40).shape == (40, 30)


def test_too_many_pixels_are_refused_from_the_header(book_of):
    with pytest.raises(UnreadableError, match="more than 600,000,000 pixels"):
        book_of(b"P5 30000 20001 255 ")


def test_a_tiffs_later_page_with_too_many_pixels_fails_alone(book_of):
    content = encoded(
        marked(), "TIFF", save_all=True, append_images=[marked((77, 99))], compression="tiff_lzw"
    )
    for tag, side in ((256, 77), (257, 99), (278, 99)):
        content = content.replace(*(struct.pack("<HHII", tag, 3, 1, n) for n in (side, 60_000)))
    book = book_of(content)
    with pytest.raises(UnreadableError, match="more than 600,000,000 pixels"):
        book.leaf(2).raster(100)
    assert_shows(book.leaf(1), marked())


def test_reduced_copies_are_not_pages(tmp_path):
    page, other = marked((120, 160)), ImageOps.flip(marked())
    frames = [(page.reduce(4), 1), (page, 0), (page.reduce(2), 0), (other, 0), (other.reduce(2), 1)]
    book = pyramid(tmp_path / "a.tif", frames)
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
