import os
import time
from dataclasses import replace

import pytest

from nougat_ray.records import Work
from nougat_ray.sources.listing import list_sources
from nougat_ray.sources.loader import PageLoader
from tests.documents import text_pdf


def fragile(leaf, page):
    if leaf.text_layer == "hangs":
        time.sleep(60)
    return careful(leaf, page) if leaf.text_layer != "crashes once" else os._exit(1)


def careful(leaf, page):
    if leaf.text_layer in ("crashes", "hangs"):
        os._exit(1)
    return replace(page, text_layer=leaf.text_layer)


@pytest.fixture
def loader():
    loader = PageLoader([fragile, careful], (), page_seconds=3)
    yield loader
    loader.sandbox.close()


def test_a_page_that_kills_the_renderer_fails_alone(loader, tmp_path):
    (tmp_path / "a.pdf").write_bytes(text_pdf("done", "crashes once", "crashes", "hangs", "fine"))
    [source] = list_sources([str(tmp_path)])
    pages = list(loader.load(Work(source, done_pages=frozenset({1}))))
    assert [(page.number, page.text_layer, bool(page.error)) for page in pages] == [
        (2, "crashes once", False),
        (3, "", True),
        (4, "", True),
        (5, "fine", False),
    ]


def test_a_file_that_has_gone_is_looked_for_again_next_time(loader, tmp_path):
    (tmp_path / "a.pdf").write_bytes(text_pdf("text"))
    [source] = list_sources([str(tmp_path)])
    (tmp_path / "a.pdf").unlink()
    [document] = loader.load(Work(source))
    assert "no such file" in document.error and document.source.fingerprint == ""
