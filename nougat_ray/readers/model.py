"""The reader that runs a model on the engine."""

import asyncio
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import torch

from nougat_ray.config import Config
from nougat_ray.engine import hardware
from nougat_ray.engine.engine import Engine
from nougat_ray.engine.sequence import Request
from nougat_ray.engine.thread import EngineThread
from nougat_ray.errors import RunError, UsageError
from nougat_ray.imaging.packing import unpack, unpack_image
from nougat_ray.markup.markdown import serialize
from nougat_ray.models.loading import LoadedModel, load_model
from nougat_ray.readers.checkpoints import Checkpoint
from nougat_ray.records import Page, Reading, Tiles

# Imported on demand: docling-core takes seconds and much memory.
PARSERS = {"nougat": "nougat_ray.markup.mmd", "granite": "nougat_ray.markup.doctags"}


class Device:
    """What the models of one process share: the hardware, its thread and its cache budget."""

    def __init__(self, config: Config, kind: str, threads: int, slots: int, models: int) -> None:
        hardware.keep_freed_memory()
        torch.set_num_threads(threads)
        self.config, self.slots = config, slots
        self.device = torch.device(kind)
        if kind == "cuda" and not torch.cuda.is_available():
            raise RunError(
                "torch cannot use the GPU: install its CUDA build, or set engine.device=cpu."
            )
        is_auto = config.engine.dtype == "auto"
        self.dtype = (
            hardware.fastest_dtype(self.device) if is_auto else getattr(torch, config.engine.dtype)
        )
        self.share = (config.engine.memory or hardware.default_cache_bytes(self.device)) // models
        self.thread = EngineThread()

    def start(self, family: str, folder: Path) -> "Running":
        loaded = load_model(family, folder, self.device, self.dtype)
        engine = Engine(
            loaded.model,
            memory=self.share,
            max_slots=self.slots,
            max_tokens=self.config.engine.max_tokens,
            stops_loops=self.config.checks.enabled,
        )
        # Enough pages are unpacked to refill slots at once; the rest wait as they came.
        return Running(loaded, engine, asyncio.Semaphore(engine.num_slots + engine.prefill_batch))


@dataclass(frozen=True, slots=True)
class Running:
    loaded: LoadedModel
    engine: Engine
    room: asyncio.Semaphore


class ModelReader:
    """Its weights load when the first page needs them."""

    def __init__(self, label: str, checkpoint: Checkpoint, device: Device, is_first: bool) -> None:
        self.label, self.checkpoint, self.device = label, checkpoint, device
        self.is_first = is_first
        self.starting: asyncio.Task[Running] | None = None

    async def read(self, page: Page) -> Reading:
        self.starting = self.starting or asyncio.create_task(self._start())
        try:
            running = await self.starting
            async with running.room:
                tiles = await asyncio.to_thread(self._tiles, page)
                decoding = self.device.thread.decode(running.engine, Request(tiles))
                del tiles  # The engine lets go of the pixels once they are encoded.
                decoded = await asyncio.wrap_future(decoding)
        except (UsageError, RunError):
            raise
        except Exception as error:
            raise RunError(f"The reader {self.label} broke: {error}") from error
        detokenize = running.loaded.detokenize
        blocks = self.parser.parse(detokenize(decoded.tokens[: decoded.num_kept]))
        flags = () if decoded.ending == "finished" else (decoded.ending,)
        raw = detokenize(decoded.tokens)
        return Reading(self.label, serialize(blocks), raw, len(decoded.tokens), flags)

    def _tiles(self, page: Page) -> Tiles:
        if self.is_first:
            return unpack(page.prepared)
        return self.checkpoint.recipe.prepare(unpack_image(page.image))

    async def _start(self) -> Running:
        family = self.checkpoint.family
        folder = await asyncio.to_thread(self.checkpoint.fetch)
        self.parser = await asyncio.to_thread(import_module, PARSERS[family])
        starting = self.device.thread.call(lambda: self.device.start(family, folder))
        return await asyncio.wrap_future(starting)
