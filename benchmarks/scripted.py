"""Make a model write given tokens, so that drafts can be measured without trained weights."""

import torch

from nougat_ray.engine.hardware import upload
from nougat_ray.engine.model import Start
from nougat_ray.records import Tiles


class Scripted:
    """The model does all its work, and then the script's token wins."""

    def __init__(self, model):
        self.model, self.scripts, self.page_steps, self.rows = model, {}, 0, 0

    def __getattr__(self, name):
        return getattr(self.model, name)

    def page(self, tiles, tokens):
        """A copy of the page, for which the model writes these tokens."""
        page = Tiles(tiles.pixels, tiles.rows, tiles.columns)
        self.scripts[id(page)] = page, torch.tensor(tokens)
        return page

    def allocate(self, num_slots, length):
        self.model.allocate(num_slots, length)
        self.table = torch.zeros(num_slots, length, dtype=torch.long, device=self.device)

    def prefill(self, slots, pages):
        starts = self.model.prefill(slots, pages)
        rows = torch.full((len(pages), self.table.shape[1]), self.end_token)
        for row, page, start in zip(rows, pages, starts, strict=True):
            _, script = self.scripts[id(page)]
            row[start.position : start.position + len(script)] = script
        self.table[slots] = upload(rows, self.device)
        return starts

    def decode(self, slots, tokens, positions):
        if slots.is_cpu:
            self.page_steps += len(slots.unique())
            self.rows += tokens.numel()
        logits = self.model.decode(slots, tokens, positions)
        return logits.scatter_(1, self.table[slots[:, None], positions].view(-1, 1), 1000.0)


class Hollow:
    """A model that does no work, for counting steps."""

    device, end_token, guard = torch.device("cpu"), 2, None
    num_positions, longest_prompt = 4096, 1

    def __init__(self, vocabulary):
        self.vocabulary = vocabulary

    def slot_bytes(self, length):
        return 1

    def allocate(self, num_slots, length):
        pass

    def prefill(self, slots, pages):
        return [Start(0, 0)] * len(pages)

    def decode(self, slots, tokens, positions):
        return torch.zeros(tokens.numel(), self.vocabulary)
