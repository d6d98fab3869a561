"""Small inputs. Each page image is one shade of gray, which tells which file was read."""

import io
import tarfile
import zipfile
from contextlib import closing, contextmanager

import pymupdf
from PIL import Image

from nougat_ray import storage
from nougat_ray.sources.listing import list_sources
from nougat_ray.sources.opening import fetch, open_book


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def gray(shade, format="PNG"):
    return encoded(Image.new("L", (24, 32), shade), format)


def tiff(*shades):
    first, *rest = (Image.new("L", (24, 32), shade) for shade in shades)
    return encoded(first, "TIFF", save_all=True, append_images=rest)


def pdf(*texts, **options):
    document = pymupdf.open()
    for text in texts:
        document.new_page().insert_text((100, 300), text)
    return document.tobytes(**options)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, compression=""):
    """A member given as text is a link to that name."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def write(location, files):
    for name, content in files.items():
        storage.write_file(f"{location}/{name}", content)
    return str(location)


@contextmanager
def opened(location, passwords=()):
    [source] = list_sources([str(location)])
    with fetch(source) as fetched, closing(open_book(fetched, passwords)) as book:
        yield book


def leaves(book):
    return [book.leaf(number) for number in range(1, book.page_count + 1)]


def shades(book):
    return [leaf.render(8).getpixel((2, 2))[0] for leaf in leaves(book)]
