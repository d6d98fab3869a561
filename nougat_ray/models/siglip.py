"""granite-docling's SigLIP encoder, on prepacked and fused linear layers."""

from typing import Any

import torch
from torch import Tensor

from nougat_ray.engine.attention import attend
from nougat_ray.engine.linear import Linear


class SiglipLayer:
    def __init__(self, layer: Any) -> None:
        attention = layer.self_attn
        self.heads = attention.num_heads
        self.attention_norm, self.mlp_norm = layer.layer_norm1, layer.layer_norm2
        self.qkv = Linear.of(
            attention.q_proj, attention.k_proj, attention.v_proj, scales=[attention.head_dim**-0.5]
        )
        self.out = Linear.of(attention.out_proj)
        self.up, self.down = Linear.of(layer.mlp.fc1), Linear.of(layer.mlp.fc2)

    def __call__(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        x = x + self.out(attend(*qkv.unbind(2)))
        return x + self.down(self.up.gelu(self.mlp_norm(x), "tanh"))


class SiglipEncoder:
    def __init__(self, reference: Any, connector: Any) -> None:
        if reference.config.hidden_act != "gelu_pytorch_tanh":
            raise ValueError(f"SigLIP's activation is not {reference.config.hidden_act}")
        self.embed = reference.embeddings.patch_embedding
        # Tiles are always whole, so the patches take the positions in order.
        self.position_table = reference.embeddings.position_embedding.weight
        self.layers = [SiglipLayer(layer) for layer in reference.encoder.layers]
        self.final_norm, self.connector = reference.post_layernorm, connector

    def __call__(self, tiles: Tensor) -> Tensor:
        """[tiles, 3, height, width] to [tiles, image tokens, the decoder's width]."""
        # One tile's activations stay in a CPU's cache; a GPU wants them all at once.
        groups = tiles.split(1) if tiles.is_cpu else [tiles]
        return self.connector(torch.cat([self._encode(group) for group in groups]))

    def _encode(self, tiles: Tensor) -> Tensor:
        x = self.embed(tiles).flatten(2).transpose(1, 2).contiguous() + self.position_table
        for layer in self.layers:
            x = layer(x)
        return self.final_norm(x)
