"""transformers' greedy `generate` on the engine's inputs: the baseline and the tests' oracle."""

import torch

from nougat_ray.models import granite, nougat
from nougat_ray.models.pixels import Normalizer


def generate(reference, pages, max_tokens, prompts=None, **options):
    """Each page's tokens, less the end token. `prompts` are granite-docling's, by grid."""
    family = granite if prompts else nougat
    normalize = Normalizer(family.MEAN, family.STD, like=next(reference.parameters()))
    if prompts:
        end_token = reference.config.eos_token_id
        rows = [torch.tensor(prompts[page.rows, page.columns]) for page in pages]
        ids = _padded(rows, end_token, "left").to(reference.device)
        mask = _padded([torch.ones_like(row) for row in rows], 0, "left").to(reference.device)
        pixels = _padded([normalize(page.pixels) for page in pages], 0, "right")
        inputs = {"input_ids": ids, "attention_mask": mask, "pixel_values": pixels}
        start = ids.shape[1]
    else:
        end_token, start = nougat.END_TOKEN, 1
        inputs = {
            "pixel_values": normalize([page.pixels[0] for page in pages]).contiguous(),
            "bad_words_ids": [[nougat.UNKNOWN_TOKEN]],
            "decoder_start_token_id": nougat.START_TOKEN,
            "forced_eos_token_id": None,
        }
    with torch.inference_mode():
        output = reference.generate(
            **inputs,
            **options,
            max_new_tokens=max_tokens,
            do_sample=False,
            use_cache=True,  # granite-docling's generation config turns it off.
            eos_token_id=end_token,
            pad_token_id=end_token,
        )
    return [row[: [*row, end_token].index(end_token)] for row in output[:, start:].tolist()]


def _padded(rows, value, side):
    return torch.nn.utils.rnn.pad_sequence(rows, True, value, side)
