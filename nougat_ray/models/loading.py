"""Load a checkpoint's folder through transformers, as a model for the engine and its tokenizer."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import torch
import transformers

from nougat_ray.engine.model import Model
from nougat_ray.models.granite import Granite
from nougat_ray.models.nougat import Nougat

GRANITE_INSTRUCTION = "Convert this page to docling."


@dataclass(frozen=True, slots=True)
class LoadedModel:
    model: Model
    detokenize: Callable[[list[int]], str]


def load_model(family: str, folder: Path, device: torch.device, dtype: torch.dtype) -> LoadedModel:
    reference = load_reference(folder, dtype).to(device)
    model: Model
    if family == "nougat":
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        model = Nougat(reference)
    else:
        processor = load_granite_processor(folder)
        tokenizer = processor.tokenizer
        coordinate_prefix = tokenizer.encode("loc_", add_special_tokens=False)
        model = Granite(reference, granite_prompts(processor), coordinate_prefix)

    def detokenize(tokens: list[int]) -> str:
        # DocTags are special tokens.
        return tokenizer.decode(
            tokens, skip_special_tokens=family == "nougat", clean_up_tokenization_spaces=False
        )

    return LoadedModel(model, detokenize)


def load_reference(folder: Path, dtype: torch.dtype) -> Any:
    reference, report = transformers.AutoModelForImageTextToText.from_pretrained(
        folder, dtype=dtype, output_loading_info=True
    )
    # transformers would fill them with random numbers, and every page would be noise.
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"the checkpoint lacks {len(missing)} weights, such as {missing[0]}")
    return reference.eval()


def load_granite_processor(folder: Path) -> Any:
    return transformers.AutoProcessor.from_pretrained(folder, backend="pil")


def granite_chat(processor: Any) -> str:
    content = [{"type": "image"}, {"type": "text", "text": GRANITE_INSTRUCTION}]
    messages = [{"role": "user", "content": content}]
    return processor.apply_chat_template(messages, add_generation_prompt=True)


def granite_prompts(processor: Any) -> dict[tuple[int, int], list[int]]:
    images, chat = processor.image_processor, granite_chat(processor)
    most = -(-images.size["longest_edge"] // images.max_image_size["longest_edge"])
    prompts = {}
    for rows, columns in product(range(1, most + 1), repeat=2):
        grid = processor.replace_image_token({"rows": [[rows]], "cols": [[columns]]}, 0)
        text = chat.replace(processor.image_token, grid)
        prompts[rows, columns] = processor.tokenizer(text)["input_ids"]
    return prompts
