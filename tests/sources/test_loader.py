import errno
import os
from dataclasses import replace
from pathlib import Path

import pytest

from nougat_ray.records import Work
from nougat_ray.sources.listing import list_sources
from nougat_ray.sources.loader import HANGS_TO_GIVE_UP, HANGS_TO_MOVE_ON, PageLoader
from nougat_ray.sources.sandbox import HangError, KilledError, Sandbox
from tests.documents import text_pdf
from tests.sources.inputs import gray, write


def fragile(leaf, page):
    return careful(leaf, page) if leaf.text_layer != "crashes once" else os._exit(1)


def careful(leaf, page):
    if leaf.text_layer == "crashes":
        os._exit(1)
    return replace(page, text_layer=leaf.text_layer)


@pytest.fixture
def loader():
    loader = PageLoader([fragile, careful], (), page_seconds=120)
    yield loader
    loader.sandbox.close()


def test_a_page_that_kills_the_renderer_fails_alone(loader, tmp_path):
    (tmp_path / "a.pdf").write_bytes(text_pdf("done", "crashes once", "crashes", "fine"))
    [source] = list_sources([str(tmp_path)])
    pages = list(loader.load(Work(source, done_pages=frozenset({1}))))
    assert [(page.number, page.text_layer, bool(page.error)) for page in pages] == [
        (2, "crashes once", False),
        (3, "", True),
        (4, "fine", False),
    ]


def test_a_file_that_has_gone_is_looked_for_again_next_time(loader, tmp_path):
    (tmp_path / "a.pdf").write_bytes(text_pdf("text"))
    [source] = list_sources([str(tmp_path)])
    (tmp_path / "a.pdf").unlink()
    [document] = loader.load(Work(source))
    assert "no such file" in document.error and document.source.fingerprint == ""


@pytest.mark.parametrize("number", [errno.EIO, errno.EACCES])
def test_a_page_that_the_disk_withholds_is_tried_next_time(loader, tmp_path, monkeypatch, number):
    write(str(tmp_path), {"vol/1.png": gray(1), "vol/2.png": gray(2)})
    [source] = list_sources([str(tmp_path)])
    real = Path.open

    def failing(path, *args, **kwargs):
        if path.name == "2.png":
            raise OSError(number, os.strerror(number))
        return real(path, *args, **kwargs)

    monkeypatch.setattr(Path, "open", failing)
    [document] = loader.load(Work(source))
    assert document.error.startswith("2.png: ") and document.source.fingerprint == ""


class InProcess(Sandbox):
    """Lets a page say that it hung, so that no test waits for a deadline."""

    def __init__(self):
        super().__init__(1)
        self.hangs = 0

    def stream(self, function, *arguments, seconds=None):
        try:
            yield from function(*arguments)
        except TimeoutError:
            self.hangs += 1
            raise HangError("too slow") from None
        except InterruptedError:
            raise KilledError("killed") from None


def hanging_on(*texts):
    def fill(leaf, page):
        if leaf.text_layer in texts:
            raise TimeoutError
        return replace(page, text_layer=" ".join(texts))

    return fill


def load(tmp_path, texts, ways):
    (tmp_path / "a.pdf").write_bytes(text_pdf(*texts))
    loader = PageLoader(ways, (), 1)
    loader.sandbox = InProcess()
    [source] = list_sources([str(tmp_path)])
    pages = sorted(loader.load(Work(source)), key=lambda page: page.number)
    assert [page.number for page in pages] == list(range(1, len(texts) + 1))
    return pages, loader.sandbox.hangs


def test_a_book_whose_every_page_hangs_is_given_up(tmp_path):
    pages, hangs = load(tmp_path, ["bad"] * 40, [hanging_on("bad")] * 2)
    assert hangs == 2 * HANGS_TO_GIVE_UP
    assert sum("not tried" in page.error for page in pages) == 40 - HANGS_TO_GIVE_UP


@pytest.mark.parametrize("stretches", [(0, 12, 9), (7, 30, 1), (2, 8, 9, 8, 2), (1, 2) * 8])
def test_pages_that_hang_do_not_cost_the_rest_of_the_book(tmp_path, stretches):
    texts = [("good", "bad")[n % 2] for n, length in enumerate(stretches) for _ in range(length)]
    pages, _ = load(tmp_path, texts, [hanging_on("bad")] * 2)
    assert [bool(page.error) for page in pages] == [text == "bad" for text in texts]


def test_a_way_that_always_hangs_is_dropped(tmp_path):
    pages, hangs = load(tmp_path, ["scan"] * 20, [hanging_on("scan"), hanging_on()])
    assert hangs == HANGS_TO_MOVE_ON and not any(page.error for page in pages)


def test_a_renderer_that_is_killed_in_mid_book_changes_no_page(tmp_path):
    kills = [2, 4]

    def first(leaf, page):
        if page.number in kills:
            kills.remove(page.number)
            raise InterruptedError
        return replace(page, text_layer="first")

    pages, _ = load(tmp_path, ["text"] * 5, [first, hanging_on()])
    assert not kills and {page.text_layer for page in pages} == {"first"}
