"""What a kind has at hand to read one source: a scratch folder, the sandbox and the settings."""

import io
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from nougat_ray import records, storage
from nougat_ray.corpus.config import CorpusConfig
from nougat_ray.corpus.parts import UnreachableError, fetch
from nougat_ray.corpus.records import PageMarkup, Pair, Part, Rejection
from nougat_ray.errors import UnreadableError
from nougat_ray.sources import opening
from nougat_ray.sources.book import Leaf
from nougat_ray.sources.opening import Fetched
from nougat_ray.sources.sandbox import KilledError, Sandbox

PASSING = (UnreachableError, KilledError)  # Faults that are no verdict on the source.
BAD_PAGE = "page not rendered"
BLANK_CONTRAST = 8  # Gray levels between the darkest and lightest pixel.


@dataclass
class Workbench:
    config: CorpusConfig
    sandbox: Sandbox
    items: Sequence[Any] = ()  # What `synth` composes its samples of.
    lifetime: ExitStack = field(default_factory=ExitStack)

    def folder(self) -> Path:
        """A new one, which lasts until `lifetime` is closed."""
        return Path(self.lifetime.enter_context(storage.scratch_folder()))

    def fetch(self, part: Part, name: str = "file") -> Path:
        return fetch(part, self.folder() / name)

    def scan(self, path: Path) -> Fetched:
        """A PDF or an image file on this machine, hashed and told by its content."""
        source = records.Source("", str(path), path.name, storage.look_up(str(path)).fingerprint)
        return self.lifetime.enter_context(opening.fetch(source, self.sandbox))

    def page_count(self, scan: Fetched) -> int:
        return self.sandbox.call(_page_count, scan, self.config.passwords)

    def images(
        self, scan: Fetched, turns: Mapping[int, int]
    ) -> Iterator[tuple[int, bytes | Rejection]]:
        """These pages, each after its quarter turns to the left. A crash costs one page."""
        waiting = deque(turns.items())
        while waiting:
            arguments = scan, self.config.passwords, list(waiting), self.config.pixels
            try:
                for image in self.sandbox.stream(_images, *arguments):
                    yield waiting.popleft()[0], image
            except KilledError:
                raise
            except UnreadableError as error:
                if waiting:
                    page = waiting.popleft()[0]
                    yield page, Rejection(page, BAD_PAGE, str(error))

    def pairs(
        self, scan: Fetched, pages: Iterable[PageMarkup | Rejection]
    ) -> Iterator[Pair | Rejection]:
        accepted = {}
        for each in pages:
            if isinstance(each, Rejection):
                yield each
            else:
                accepted[each.page] = each
        for page, image in self.images(scan, dict.fromkeys(accepted, 0)):
            markup, score = accepted[page].markup, accepted[page].score
            yield image if isinstance(image, Rejection) else Pair(page, image, markup, score)


def _page_count(scan: Fetched, passwords: Sequence[str]) -> int:
    with closing(opening.open_book(scan, passwords)) as book:
        return book.page_count


def _images(
    scan: Fetched, passwords: Sequence[str], pages: Sequence[tuple[int, int]], pixels: int
) -> Iterator[bytes | Rejection]:
    with closing(opening.open_book(scan, passwords)) as book:
        original = None
        if [member.kind for member in scan.members] == ["image"] and scan.members[0].path:
            with Image.open(scan.members[0].path) as file:
                if book.page_count == 1 and max(file.size) <= pixels and _is_plain(file):
                    original = scan.members[0].path.read_bytes()
                pixels = min(pixels, max(file.size))
        for page, turns in pages:
            try:
                leaf = book.leaf(page)
                image = leaf.render(pixels)
            except UnreadableError as error:
                yield Rejection(page, BAD_PAGE, str(error))
                continue
            levels = [level for level, count in enumerate(image.convert("L").histogram()) if count]
            if "damaged" in leaf.flags:
                yield Rejection(page, BAD_PAGE, "some of its content is missing")
            elif levels[-1] - levels[0] <= BLANK_CONTRAST:
                yield Rejection(page, "blank image")
            else:
                yield original if original and not turns else _encoded(leaf, image, turns)


def _is_plain(file: Image.Image) -> bool:
    """Whether every decoder shows it as it is meant to be seen."""
    is_upright = file.getexif().get(ExifTags.Base.Orientation, 1) == 1
    is_opaque = file.mode in ("1", "L", "RGB") and not file.has_transparency_data
    return file.format in ("PNG", "JPEG") and is_upright and is_opaque


def _encoded(leaf: Leaf, image: Image.Image, turns: int) -> bytes:
    if leaf.is_scan or not leaf.text_layer:  # Any other page is rendered upright already.
        image = image.rotate(90 * turns, expand=True)
    red, green, blue = image.split()
    image = red if red == green == blue else image
    encoded = io.BytesIO()
    if leaf.is_scan:
        image.save(encoded, "JPEG", quality=90)  # Paper's grain would make a PNG five times this.
    else:
        image.save(encoded, "PNG", compress_level=3)
    return encoded.getvalue()
