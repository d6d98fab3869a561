"""A linear layer for inference, prepacked for oneDNN on the CPU."""

from collections.abc import Sequence
from typing import Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

Gelu = Literal["none", "tanh"]  # Which approximation, as `torch.nn.functional.gelu` names it.

# oneDNN picks a layout for a number of rows. This one serves single rows and whole images well.
PACKED_FOR_ROWS = 32


class Linear:
    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.is_packed = weight.is_cpu and _onednn_supports(weight.dtype)
        if self.is_packed:
            weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), PACKED_FOR_ROWS)
        self.weight, self.bias = weight, bias

    @classmethod
    def of(cls, *layers: nn.Linear, scales: Sequence[float] = ()) -> Self:
        """One layer that gives the outputs of several side by side, the first ones scaled."""
        scaled = list(zip(layers, [*scales, *[1.0] * len(layers)], strict=False))
        weight = torch.cat([layer.weight * scale for layer, scale in scaled])
        if layers[0].bias is None:
            return cls(weight)
        return cls(weight, torch.cat([layer.bias * scale for layer, scale in scaled]))

    def __call__(self, x: Tensor) -> Tensor:
        if self.is_packed:
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return functional.linear(x, self.weight, self.bias)

    def gelu(self, x: Tensor, approximate: Gelu = "none") -> Tensor:
        if self.is_packed:
            return torch.ops.mkldnn._linear_pointwise(
                x, self.weight, self.bias, "gelu", [], approximate
            )
        return functional.gelu(self(x), approximate=approximate)


def _onednn_supports(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or (
        dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
