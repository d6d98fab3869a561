"""What the engine's benchmarks run: a model's weights, pages for it, and their token limits."""

import copy
import random

import torch

from benchmarks import shapes
from nougat_ray.engine import hardware
from nougat_ray.engine.engine import Engine
from nougat_ray.models import loading
from nougat_ray.models.granite import Granite
from nougat_ray.models.nougat import Nougat

MIXED_LENGTHS = [300, 700, 1000, 1200, 1400, 1700, 2100, 2800]


class Workload:
    """Random weights of a published shape."""

    def __init__(self, name, device, lengths, count):
        self.device, self.prompts, self.drafts = device, None, None
        chance = random.Random(0)
        self.lengths = [n for _ in range(count) for n in chance.sample(lengths, len(lengths))]
        del self.lengths[count:]
        self.load(name, count)
        self.dtype = hardware.fastest_dtype(device, "granite" if self.prompts else "nougat")

    def load(self, name, count):
        if name == "granite-docling":
            self.weights, self.prompts = shapes.random_granite()
            pages = [shapes.random_tiles(seed, (512, 512), grid=4) for seed in range(8)]
        else:
            self.weights = shapes.random_nougat(name)
            pages = [shapes.random_tiles(seed) for seed in range(8)]
        self.pages = (pages * count)[:count]

    def reference(self, dtype):
        weights = copy.deepcopy(self.weights).to(self.device)
        for parameter in weights.parameters():  # As when loading: rotary buffers stay float32.
            parameter.data = parameter.data.to(dtype)
        return weights

    def model(self, dtype):
        reference = self.reference(dtype)
        return Granite(reference, self.prompts) if self.prompts else Nougat(reference)

    def engine(self, model, slots, **options):
        torch.cuda.empty_cache()
        memory = hardware.default_cache_bytes(self.device)
        return Engine(model, memory=memory, max_slots=slots, stops_loops=False, **options)


class RealWorkload(Workload):
    """granite-docling's published weights, on a sample of a folder's PDFs."""

    def __init__(self, folder, *arguments):
        self.folder = folder
        super().__init__(*arguments)

    def load(self, name, count):
        from nougat_ray.readers.catalog import PUBLISHED
        from nougat_ray.readers.checkpoints import pin_on_hub
        from nougat_ray.sources.pdf import PdfBook

        checkpoint = pin_on_hub(PUBLISHED[name])
        self.checkpoint, recipe = checkpoint.fetch(), checkpoint.recipe
        self.weights = loading.load_reference(self.checkpoint, torch.bfloat16)
        processor = loading.load_granite_processor(self.checkpoint)
        self.prompts = loading.granite_prompts(processor)
        books = [PdfBook(path, ()) for path in sorted(self.folder.rglob("*.pdf"))]
        places = [(book, n + 1) for book in books for n in range(book.page_count)]
        leaves = [book.leaf(number) for book, number in random.Random(0).sample(places, count)]
        self.images = [leaf.render(recipe.render_pixels(leaf.longest_side)) for leaf in leaves]
        self.pages = [recipe.prepare(image) for image in self.images]
        self.drafts = [processor.tokenizer.encode(leaf.text_layer) for leaf in leaves]
