"""Nougat's Swin encoder, with shifting, padding and windowing done as one gather."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nougat_ray.engine.attention import attend
from nougat_ray.engine.linear import Linear


class SwinBlock:
    def __init__(self, block: Any, height: int, width: int) -> None:
        attention = block.attention.self
        self.heads, head_dim = attention.num_attention_heads, attention.attention_head_size
        self.attention_norm, self.mlp_norm = block.layernorm_before, block.layernorm_after
        self.qkv = Linear.of(
            attention.query, attention.key, attention.value, scales=[head_dim**-0.5]
        )
        self.out = Linear.of(block.attention.output.dense)
        self.up, self.down = Linear.of(block.intermediate.dense), Linear.of(block.output.dense)

        table, side = attention.relative_position_bias_table, block.window_size
        shift = int(block.shift_size) if min(height, width) > side else 0
        self.area = side * side
        # Padding takes the index after the last patch, where `__call__` puts a row of zeros.
        patches = torch.arange(height * width, device=table.device).view(height, width)
        grid = functional.pad(patches, (0, -width % side, 0, -height % side), value=height * width)
        windows = grid.roll((-shift, -shift), (0, 1)).unfold(0, side, side).unfold(1, side, side)
        self.is_padded = grid.shape != patches.shape
        self.to_windows = windows.flatten()
        self.from_windows = self.to_windows.argsort()[: height * width]

        bias = table[attention.relative_position_index.flatten()].T.view(-1, self.area, self.area)
        if shift:
            bias = bias + block.get_attn_mask(*grid.shape, table.dtype, table.device)[:, None]
        self.bias = bias.contiguous()  # [heads, area, area], and for each window if shifted.

    def __call__(self, x: Tensor) -> Tensor:
        pages, _, width = x.shape
        normed = self.attention_norm(x)
        if self.is_padded:
            normed = functional.pad(normed, (0, 0, 0, 1))
        qkv = self.qkv(normed.index_select(1, self.to_windows))
        qkv = qkv.view(-1, self.area, 3, self.heads, width // self.heads)
        bias = self.bias.expand(pages, len(qkv) // pages, -1, -1, -1).flatten(0, 1)
        queries, keys, values = qkv.unbind(2)
        mixed = attend(queries, keys, values, bias).view(pages, -1, width)
        x = x + self.out(mixed.index_select(1, self.from_windows))
        return x + self.down(self.up.gelu(self.mlp_norm(x)))


class SwinEncoder:
    def __init__(self, reference: Any) -> None:
        self.embed = reference.embeddings
        height, width = self.embed.patch_grid
        self.stages = []
        for stage in reference.encoder.layers:
            blocks = [SwinBlock(block, height, width) for block in stage.blocks]
            self.stages.append((blocks, stage.downsample, (height, width)))
            if stage.downsample is not None:
                height, width = (height + 1) // 2, (width + 1) // 2
        self.num_outputs = height * width

    def __call__(self, pixels: Tensor) -> Tensor:
        x, _ = self.embed(pixels)
        for blocks, merge, size in self.stages:
            for block in blocks:
                x = block(x)
            if merge is not None:
                x = merge(x, size)
        return x
