"""The reader that asks a vision server."""

import asyncio

from PIL import Image

from nougat_ray.imaging.packing import unpack_image
from nougat_ray.readers.figures import with_figures
from nougat_ray.readers.reader import ImageReader, Transcript
from nougat_ray.readers.server import CONCURRENT_PAGES, Server, ServerClient, parse_answer
from nougat_ray.records import Page


class ServerReader(ImageReader):
    def __init__(self, server: Server, max_tokens: int | None) -> None:
        self.label, self.client = server.label, ServerClient(server, max_tokens)
        self.room = asyncio.Semaphore(CONCURRENT_PAGES)  # Waiting pages stay packed.

    async def read(self, page: Page, witness: str) -> Transcript:
        async with self.room:
            views = (
                self.read_image(unpack_image(view.image), view.longest_side, witness)
                for view in page.views
            )
            return Transcript.join(await asyncio.gather(*views))

    async def read_image(self, image: Image.Image, longest_side: float, witness: str) -> Transcript:
        answer = await self.client.transcribe(image)
        flags = ("truncated",) if answer.is_truncated else ()
        transcript = Transcript(answer.raw, tuple(parse_answer(answer.raw)), answer.tokens, flags)
        return with_figures(transcript, lambda: image)
