"""The reference backend: public torch operations and plain autograd, on any device.

It is the oracle for the other backends, their base class and their fallback.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from .interface import (
    Backend,
    Candidates,
    DecoderContext,
    DecoderOutput,
    DecoderParameters,
    Linear,
    Losses,
)
from .precision import promote_to_float32
from .recurrence import StepwiseDecoder

# Saturates a sigmoid exactly, and fits in float16.
_SATURATED = 1e4
PADDING_GATES = -_SATURATED, _SATURATED, 0, -_SATURATED
# One extra input would suffice; eight keep the rows aligned for the matrix products.
_PADDING_INPUTS = 8
CANDIDATE_GROUP_SIZE = 32
# The weights are extended for each batch, so cuDNN must copy them. Its advice does not apply.
warnings.filterwarnings("ignore", "RNN module weights are not part", module=__name__)


class ReferenceBackend(Backend):
    name = "reference"

    def prepare_linear(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Linear:
        weight, bias = weight.to(dtype), None if bias is None else bias.to(dtype)
        if weight.dim() == 3:
            return lambda inputs: (inputs.to(dtype) @ weight[: len(inputs)].mT).to(dtype)
        return lambda inputs: functional.linear(inputs.to(dtype), weight, bias)

    def prepare_int8_linear(self, weight: Tensor, bias: Tensor | None) -> Linear:
        return self.prepare_linear(weight, bias, torch.float32)

    def apply_tanh(self, values: Tensor) -> Tensor:
        return values.tanh()

    def apply_lstm_cell(self, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        input_gate, forget_gate, candidate, output_gate = promote_to_float32(gates).chunk(4, dim=1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
        return output_gate.sigmoid() * cell.tanh(), cell

    def run_encoder_layer(
        self, inputs: Tensor, padding: Tensor | None, weights: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Use torch's fused LSTM kernel, which packed sequences would bypass on a CPU.

        Padding sets an extra input whose fixed weights close the input and output gates and open
        the forget gate.
        """
        size, direction_count = weights[1].size(1), len(weights) // 4
        weights = [weight.to(inputs.dtype) for weight in weights]
        if padding is not None and (not padding.is_cpu or padding.any()):
            flag = functional.pad(padding[..., None].to(inputs.dtype), (0, _PADDING_INPUTS - 1))
            inputs = torch.cat([inputs, flag], dim=2)
            gates = inputs.new_tensor(PADDING_GATES)
            flag_weight = gates.repeat_interleave(size)[:, None].expand(-1, _PADDING_INPUTS)
            weights[::4] = [torch.cat([weight, flag_weight], dim=1) for weight in weights[::4]]
        zeros = inputs.new_zeros(direction_count, len(inputs), size)
        needs_gradient, is_bidirectional = torch.is_grad_enabled(), direction_count == 2
        states, _, cells = torch.lstm(
            inputs, (zeros, zeros), weights, True, 1, 0.0, needs_gradient, is_bidirectional, True
        )
        return states, cells.transpose(0, 1).flatten(1)

    def run_decoder(
        self,
        parameters: DecoderParameters,
        context: DecoderContext,
        token_gates: Tensor,
        step_sizes: Sequence[int],
        dropout_masks: Tensor | None,
        return_hidden: bool,
    ) -> DecoderOutput:
        prepare_linear = partial(self.prepare_linear, dtype=context.keys.dtype)
        decoder = StepwiseDecoder(self, parameters, prepare_linear)
        state = decoder.create_state(context)
        return decoder.run_steps(state, token_gates, step_sizes, dropout_masks, return_hidden)

    def compute_output_loss(
        self,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        target: Tensor,
        smoothing: float,
    ) -> Losses:
        logits = self.prepare_linear(weight, bias, features.dtype)(features)
        log_probabilities = promote_to_float32(logits).log_softmax(1)
        nll = functional.nll_loss(log_probabilities, target, reduction="sum")
        floor = smoothing / (len(weight) - 1)
        uniform_loss = -floor * log_probabilities.sum() if smoothing else 0
        return Losses((1 - smoothing - floor) * nll + uniform_loss, nll.detach())

    def select_candidates(
        self, logits: Tensor, special_count: int, candidate_count: int, temperature: float
    ) -> Candidates:
        logits = logits.float()
        token_ids = select_candidate_ids(logits, special_count, candidate_count)
        candidate_logits = logits.gather(1, token_ids)
        maxima, scale = candidate_logits.amax(1, keepdim=True), math.log2(math.e) / temperature
        # exp2 is faster than exp.
        powers = torch.add(-scale * maxima, logits, alpha=scale, out=logits).exp2_()
        normalizers = powers.sum(1, keepdim=True).log()
        return Candidates((candidate_logits - maxima) / temperature - normalizers, token_ids)

    def capture_graph(
        self, function: Callable[[], None], device: torch.device
    ) -> Callable[[], None]:
        return function


def select_candidate_ids(scores: Tensor, special_count: int, candidate_count: int) -> Tensor:
    """Return `Candidates.token_ids` for `scores` (rows, vocabulary_size)."""
    special_ids = torch.arange(special_count, device=scores.device).expand(len(scores), -1)
    best_ids = _find_top_columns(scores[:, special_count:], candidate_count) + special_count
    return torch.cat([special_ids, best_ids], dim=1)


def _find_top_columns(scores: Tensor, count: int) -> Tensor:
    """A faster `topk`: the best `count` scores lie in the groups with the best `count` maxima."""
    group_count = scores.size(1) // CANDIDATE_GROUP_SIZE
    if group_count < count:
        return scores.topk(count).indices
    columns = torch.arange(scores.size(1), device=scores.device)
    grouped_count = group_count * CANDIDATE_GROUP_SIZE
    maxima = scores[:, :grouped_count].unflatten(1, (-1, group_count)).amax(1)
    members = maxima.topk(count).indices[:, :, None] + columns[:grouped_count:group_count]
    ungrouped = columns[grouped_count:].expand(len(scores), -1)
    candidates = torch.cat([members.flatten(1), ungrouped], dim=1)
    return candidates.gather(1, scores.gather(1, candidates).topk(count).indices)
