"""The reader that runs a model on the engine."""

import asyncio
from collections.abc import Callable
from functools import partial
from importlib import import_module

from PIL import Image

from nougat_ray.engine.sequence import Decoded, Request
from nougat_ray.errors import RunError, UsageError
from nougat_ray.imaging.packing import unpack, unpack_image
from nougat_ray.imaging.prepare import reduced
from nougat_ray.readers import checks
from nougat_ray.readers.checkpoints import Checkpoint
from nougat_ray.readers.device import Device
from nougat_ray.readers.figures import with_figures
from nougat_ray.readers.reader import ImageReader, Transcript
from nougat_ray.records import Page, Tiles, View

# Imported on demand: docling-core takes seconds and much memory.
PARSERS = {"nougat": "nougat_ray.markup.mmd", "granite": "nougat_ray.markup.doctags"}


class ModelReader(ImageReader):
    """Its weights load when the first page needs them."""

    def __init__(self, label: str, checkpoint: Checkpoint, device: Device, is_first: bool) -> None:
        self.label, self.checkpoint, self.device = label, checkpoint, device
        self.is_first = is_first  # The rasterizers have prepared its pages.
        self.starting: asyncio.Task[None] | None = None

    def can_write(self, witness: str) -> bool:
        return checks.can_write(self.checkpoint.family, witness)

    async def read(self, page: Page, witness: str) -> Transcript:
        views = (self._read_view(view, witness) for view in page.views)
        return Transcript.join(await asyncio.gather(*views))

    async def read_image(self, image: Image.Image, longest_side: float, witness: str) -> Transcript:
        return await self._read(lambda: self._prepare(image, longest_side), lambda: image, witness)

    async def _read_view(self, view: View, witness: str) -> Transcript:
        image = partial(unpack_image, view.image)
        if self.is_first:
            return await self._read(partial(unpack, view.prepared), image, witness)
        return await self._read(lambda: self._prepare(image(), view.longest_side), image, witness)

    async def _read(
        self, tiles: Callable[[], Tiles], image: Callable[[], Image.Image], witness: str
    ) -> Transcript:
        self.starting = self.starting or asyncio.create_task(self._start())
        try:
            await self.starting
            async with self.room:
                request = await asyncio.to_thread(self._request, tiles, witness)
                decoded = await asyncio.wrap_future(self.device.thread.decode(self.engine, request))
        except (UsageError, RunError):
            raise
        except Exception as error:
            raise RunError(f"The reader {self.label} broke: {error}") from error
        return with_figures(self._transcript(decoded), image)

    async def _start(self) -> None:
        family = self.checkpoint.family
        folder = await asyncio.to_thread(self.checkpoint.fetch)
        self.parser = await asyncio.to_thread(import_module, PARSERS[family])
        starting = self.device.thread.call(lambda: self.device.start(family, folder))
        self.engine, self.tokenizer = await asyncio.wrap_future(starting)
        # Enough pages are unpacked to refill slots at once; the rest wait as they came.
        self.room = asyncio.Semaphore(self.engine.num_slots + self.engine.prefill_batch)

    def _prepare(self, image: Image.Image, longest_side: float) -> Tiles:
        recipe = self.checkpoint.recipe
        return recipe.prepare(reduced(image, recipe.render_pixels(longest_side)))

    def _request(self, tiles: Callable[[], Tiles], witness: str) -> Request:
        return Request(
            tiles(),
            draft=self.tokenizer.encode(witness) if self.engine.drafts else [],
            is_on_page=lambda tokens: checks.follows(self.tokenizer.decode(tokens), witness),
        )

    def _transcript(self, decoded: Decoded) -> Transcript:
        kept = self.tokenizer.decode(decoded.tokens[: decoded.num_kept])
        return Transcript(
            raw=self.tokenizer.decode(decoded.tokens),
            blocks=tuple(self.parser.parse(kept)),
            tokens=len(decoded.tokens),
            flags=() if decoded.ending == "finished" else (decoded.ending,),
        )
