"""granite-docling: SigLIP tiles in the prompt of a small Llama."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from nougat_ray.engine.attention import attend_causally
from nougat_ray.engine.cache import CacheShape
from nougat_ray.engine.hardware import new_cache, upload
from nougat_ray.engine.linear import Linear
from nougat_ray.engine.model import Start
from nougat_ray.engine.repetition import RepetitionGuard
from nougat_ray.models.pixels import Normalizer
from nougat_ray.models.siglip import SiglipEncoder
from nougat_ray.records import Tiles

MEAN = STD = (0.5, 0.5, 0.5)

Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]  # layer, queries, keys, values


class DecoderLayer:
    def __init__(self, layer: Any, index: int, shape: CacheShape) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self.index, self.shape = index, shape
        self.attention_norm = _rms_norm(layer.input_layernorm)
        self.qkv = Linear.of(
            attention.q_proj, attention.k_proj, attention.v_proj, scales=[shape.head_dim**-0.5]
        )
        self.out = Linear.of(attention.o_proj)
        self.mlp_norm = _rms_norm(layer.post_attention_layernorm)
        self.gate_up, self.down = Linear.of(mlp.gate_proj, mlp.up_proj), Linear.of(mlp.down_proj)

    def __call__(self, x: Tensor, cos: Tensor, sin: Tensor, attention: Attend) -> Tensor:
        _, query_heads, kv_heads, head_dim = self.shape
        qkv = self.qkv(self.attention_norm(x)).view(len(x), -1, head_dim)
        both, values = qkv.split_with_sizes([query_heads + kv_heads, kv_heads], 1)
        both = torch.addcmul(both * cos, both.roll(head_dim // 2, -1), sin)
        queries, keys = both.split_with_sizes([query_heads, kv_heads], 1)
        x = x + self.out(attention(self.index, queries, keys, values))
        gate, up = self.gate_up(self.mlp_norm(x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * up)


class Granite:
    gpu_prefill_batch = 4

    @torch.no_grad()
    def __init__(
        self,
        reference: Any,
        prompts: Mapping[tuple[int, int], list[int]],
        coordinate_prefix: Sequence[int] = (),
    ) -> None:
        """`reference` is a transformers `Idefics3ForConditionalGeneration`, left as it is.

        `prompts` holds the prompt's tokens for each grid of rows and columns.
        """
        text, config = reference.model.text_model, reference.config.text_config
        if config.model_type != "llama" or config.hidden_act != "silu":
            raise ValueError("granite-docling's decoder is a Llama with silu, and this one is not")
        self.device, self.num_positions = reference.device, config.max_position_embeddings
        self.end_token = reference.config.eos_token_id
        self.guard = RepetitionGuard(coordinate_prefix=tuple(coordinate_prefix))
        self.prompts, self.longest_prompt = prompts, max(map(len, prompts.values()))
        self.image_token = reference.config.image_token_id
        self.embed = text.embed_tokens
        self.normalize = Normalizer(MEAN, STD, like=self.embed.weight)
        self.encoder = SiglipEncoder(reference.model.vision_model, reference.model.connector)
        heads = config.num_attention_heads, config.num_key_value_heads, config.head_dim
        self.shape = CacheShape(len(text.layers), *heads)
        self.layers = [DecoderLayer(layer, i, self.shape) for i, layer in enumerate(text.layers)]
        self.final_norm, self.head = _rms_norm(text.norm), Linear.of(reference.lm_head)
        positions = torch.arange(self.num_positions, device=self.device)[None]
        self.cos, self.sin = (t[0, :, None] for t in text.rotary_emb(self.embed.weight, positions))
        self.sin[..., : config.head_dim // 2] *= -1  # So that rotating a half is a plain roll.

    def slot_bytes(self, length: int) -> int:
        return self.shape.slot_bytes(length, self.embed.weight.dtype)

    def allocate(self, num_slots: int, length: int) -> None:
        vars(self).pop("cache", None)
        self.cache = new_cache(self.shape, num_slots, length, self.embed.weight)

    def prefill(self, slots: Tensor, pages: Sequence[Tiles]) -> list[Start]:
        """The last token of each prompt is left for the first decode step."""
        prompts = [self.prompts[page.rows, page.columns] for page in pages]
        # Padding comes after a prompt, where the prompt cannot see it and decoding overwrites it.
        rows = pad_sequence([torch.tensor(prompt[:-1]) for prompt in prompts], batch_first=True)
        tokens = upload(rows.flatten(), self.device)
        x = self.embed(tokens).masked_scatter(
            (tokens == self.image_token)[:, None], self._encode(pages)
        )
        cos, sin = (each[: rows.shape[1]].repeat(len(pages), 1, 1) for each in (self.cos, self.sin))
        for layer in self.layers:
            x = layer(x, cos, sin, partial(self._attend_within_prompts, slots))
        return [Start(prompt[-1], len(prompt) - 1) for prompt in prompts]

    def decode(self, slots: Tensor, tokens: Tensor, positions: Tensor) -> Tensor:
        self.cache.select(slots, positions)
        tokens, positions = tokens.flatten(), positions.flatten()
        x, cos, sin = self.embed(tokens), self.cos[positions], self.sin[positions]
        for layer in self.layers:
            x = layer(x, cos, sin, self._attend_to_cache)
        return self.head(self.final_norm(x))

    def _encode(self, pages: Sequence[Tiles]) -> Tensor:
        """Tiles are encoded apart, so all the white ones have the same features."""
        tiles = [tile for page in pages for tile in page.pixels]
        is_encoded = np.array([tile.min() < 255 for tile in tiles])
        first_white = is_encoded.argmin()
        is_encoded[first_white] = True
        features = self.encoder(self.normalize(list(compress(tiles, is_encoded))))
        places = is_encoded.cumsum() - 1
        places[~is_encoded] = places[first_white]
        return features[upload(torch.from_numpy(places), self.device)]

    def _attend_within_prompts(self, slots: Tensor, layer: int, *parts: Tensor) -> Tensor:
        queries, keys, values = (part.unflatten(0, (len(slots), -1)) for part in parts)
        self.cache.fill(layer, slots, keys, values)
        return attend_causally(queries, keys, values).flatten(0, 1)

    def _attend_to_cache(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        self.cache.append(layer, keys, values)
        return self.cache.attend(layer, queries)


def _rms_norm(norm: Any) -> Callable[[Tensor], Tensor]:
    weight, epsilon = norm.weight, norm.variance_epsilon
    return lambda x: torch.rms_norm(x, weight.shape, weight, epsilon)
