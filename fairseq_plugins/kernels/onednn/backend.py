"""The operations that have a faster implementation on a CPU."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..chunked_loss import ChunkedLossBackend
from ..interface import Linear
from ..precision import promote_to_float32
from . import matmul
from .cell import LSTMCell, Tanh
from .encoder import find_distinct_inputs, run_stepwise_layer
from .int8 import Int8Linear
from .linear import DeferredGradientLinear


class OneDNNBackend(ChunkedLossBackend):
    name = "onednn"
    loss_chunk_size = 512  # The logits of this many tokens stay in the cache.

    pack_weight = staticmethod(matmul.pack_weight)
    multiply = staticmethod(matmul.multiply)  # type: ignore[assignment]
    sum_outer_products = staticmethod(matmul.sum_outer_products)

    def prepare_linear(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Linear:
        return DeferredGradientLinear(weight, bias, dtype)

    def prepare_int8_linear(self, weight: Tensor, bias: Tensor | None) -> Linear:
        if not matmul.HAS_ONEDNN:
            return super().prepare_int8_linear(weight, bias)
        return Int8Linear(weight, bias)

    def apply_tanh(self, values: Tensor) -> Tensor:
        return Tanh.apply(values)

    def apply_lstm_cell(self, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        return LSTMCell.apply(gates, promote_to_float32(cell))

    def run_encoder_layer(
        self, inputs: Tensor, padding: Tensor | None, weights: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        is_plain_inference = not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
        if is_plain_inference and (distinct := find_distinct_inputs(inputs, weights[1])):
            return run_stepwise_layer(self, distinct, padding, weights)
        return super().run_encoder_layer(inputs, padding, weights)

    def pad_rows(self, inputs: Tensor, packed_weight: Tensor) -> Tensor:
        return matmul.pad_rows(inputs) if packed_weight.is_mkldnn else inputs

    def apply_cross_entropy(self, logits: Tensor, target: Tensor, smoothing: float) -> Tensor:
        vocabulary_size = logits.size(1)
        # Not gather and scatter, which copy a whole bfloat16 matrix to float32.
        target_index = torch.arange(len(target)), target
        floor = smoothing / (vocabulary_size - 1)
        peak = 1 - smoothing - floor
        margin = 0.0
        if smoothing:
            margin = (promote_to_float32(logits[target_index]) - logits.mean(1)).sum().item()
        # float16 is the one dtype whose range is too short for a rare token's probability.
        probabilities = logits.float() if logits.dtype == torch.half else logits
        torch.softmax(probabilities, 1, out=probabilities)
        target_probabilities = promote_to_float32(probabilities[target_index])
        min_probability = torch.finfo(target_probabilities.dtype).tiny
        nll = -target_probabilities.clamp(min=min_probability).log().sum()
        if smoothing:
            probabilities.sub_(floor)
        probabilities[target_index] = (target_probabilities - floor - peak).to(probabilities.dtype)
        logits.copy_(probabilities)
        return torch.stack([peak * nll + floor * vocabulary_size * (nll + margin), nll])
