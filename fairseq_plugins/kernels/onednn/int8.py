"""Matrix products in 8-bit integers, for translating on a CPU."""

import math
from typing import Any

import torch
from torch import Tensor

from .matmul import pad_rows

# Without VNNI, a CPU adds pairs of products in 16 bits, which weights up to 127 would overflow.
_WEIGHT_LEVELS, _INPUT_LEVELS, _INPUT_ZERO = 63, 127, 128


class Int8Linear:
    """`inputs @ weight.T + bias`, outside autograd. Each output has its own scale."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None):
        max_magnitudes = torch.maximum(weight.amax(1), -weight.amin(1))
        self._scales = max_magnitudes.clamp(min=torch.finfo().eps) / _WEIGHT_LEVELS
        levels = (weight / self._scales[:, None]).round_().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros, self._bias = torch.zeros(len(weight), dtype=torch.long), bias

    def __call__(self, inputs: Tensor) -> Tensor:
        # An LSTM's states lie between -1 and 1. So they all get one scale, whatever the batch.
        bound = 2 ** math.ceil(math.log2(max(1, inputs.abs().max().item())))
        scale = bound / _INPUT_LEVELS
        levels = (inputs / scale).add_(_INPUT_ZERO + 0.5).to(torch.uint8)
        quantized_inputs = pad_rows(levels), scale, _INPUT_ZERO
        weights = self._weight, self._scales, self._zeros, self._bias
        unscaled: Any = 1.0, 0, torch.float32, "none", [], ""
        product = torch.ops.onednn.qlinear_pointwise.default(*quantized_inputs, *weights, *unscaled)
        return product[: len(inputs)]
