"""Give a reader's picture boxes their pictures."""

from collections.abc import Callable
from dataclasses import replace

from PIL import Image

from nougat_ray.imaging.figures import cut_figure
from nougat_ray.markup.blocks import Picture
from nougat_ray.readers.reader import Transcript


def with_figures(transcript: Transcript, load_image: Callable[[], Image.Image]) -> Transcript:
    if not any(isinstance(block, Picture) for block in transcript.blocks):
        return transcript
    image, blocks, figures = load_image(), [], []
    for block in transcript.blocks:
        if isinstance(block, Picture) and (figure := cut_figure(image, block.box)):
            block = replace(block, link=f"figures/{figure.name}")
            figures.append(figure)
        blocks.append(block)
    return replace(transcript, blocks=tuple(blocks), figures=tuple(figures))
