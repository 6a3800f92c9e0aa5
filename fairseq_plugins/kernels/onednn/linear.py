"""Products with a matrix that a recurrent loop uses at every step.

Autograd would form and add up a full-size gradient per step. Here the steps only record their
inputs and output gradients, and one large product follows the loop.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..chunked_loss import is_graph_retained
from .matmul import multiply, pack_weight, pad_rows, round_up_row_count, sum_outer_products

_MAX_SMALL_BATCH_ROWS = 128
# Training packs a weight again for every batch, which a smaller one does not repay.
_MIN_REPACKED_SIZE = 2**20


class _PackedMatrix:
    """A weight (outputs, inputs), converted on first use to the layout that suits the row count."""

    def __init__(self, weight: Tensor, is_training: bool):
        self._weight, self._is_training = weight, is_training

    @cached_property
    def _for_many_rows(self) -> Tensor:
        return pack_weight(self._weight)

    @cached_property
    def _for_few_rows(self) -> Tensor:
        weight = self._for_many_rows
        if weight.is_mkldnn or (self._is_training and weight.numel() < _MIN_REPACKED_SIZE):
            return weight
        return pack_weight(weight, for_few_rows=True)

    def apply(self, rows: Tensor, bias: Tensor | None = None) -> Tensor:
        weight = self._for_few_rows if len(rows) <= _MAX_SMALL_BATCH_ROWS else self._for_many_rows
        padded = pad_rows(rows) if weight.is_mkldnn else rows
        product = multiply(padded, weight, bias)
        return product if padded is rows else product[: len(rows)]


@dataclass
class _Tape:
    """One matrix for all rows: inputs are (rows, inputs), and the weight (outputs, inputs)."""

    weight: Tensor
    bias: Tensor | None
    is_training: bool
    inputs: list[Tensor] = field(default_factory=list)
    gradients: list[Tensor] = field(default_factory=list)
    backward_pass: int | None = None

    def record(self, inputs: Tensor, gradient: Tensor) -> None:
        """A retained graph has several backward passes, and each must sum only its own steps."""
        if self.backward_pass != (current := torch._C._current_graph_task_id()):
            self.inputs, self.gradients, self.backward_pass = [], [], current
        self.inputs.append(inputs)
        self.gradients.append(gradient)

    @cached_property
    def _matrix(self) -> _PackedMatrix:
        return _PackedMatrix(self.weight, self.is_training)

    @cached_property
    def _transpose(self) -> _PackedMatrix:
        return _PackedMatrix(self.weight.t(), self.is_training)

    def forward(self, inputs: Tensor) -> Tensor:
        return self._matrix.apply(inputs, self.bias)

    def backward(self, gradient: Tensor) -> Tensor:
        return self._transpose.apply(gradient)

    def compute_parameter_gradients(self) -> tuple[Tensor, Tensor | None]:
        inputs, gradients = _stack_rows(self.inputs), _stack_rows(self.gradients)
        bias = None if self.bias is None else gradients.sum(0)
        return sum_outer_products(gradients, inputs), bias


def _stack_rows(matrices: list[Tensor]) -> Tensor:
    row_count = sum(matrix.size(0) for matrix in matrices)
    padding = matrices[0].new_zeros(round_up_row_count(row_count) - row_count, matrices[0].size(1))
    return torch.cat([*matrices, padding])


class _SentenceTape(_Tape):
    """A matrix per sentence: inputs are (sentences, queries, inputs), for the first sentences."""

    def forward(self, inputs: Tensor) -> Tensor:
        # The cast undoes autocast, which is no longer on when the gradient comes back.
        return torch.bmm(inputs, self.weight[: len(inputs)].transpose(1, 2)).to(inputs.dtype)

    def backward(self, gradient: Tensor) -> Tensor:
        return torch.bmm(gradient, self.weight[: len(gradient)])

    def compute_parameter_gradients(self) -> tuple[Tensor, None]:
        inputs, gradients = (
            pad_sequence(steps).flatten(1, 2) for steps in (self.inputs, self.gradients)
        )
        return torch.bmm(gradients.transpose(1, 2), inputs), None


class _Collect(torch.autograd.Function):
    """Every step depends on this node's output, so its backward runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, tape: _Tape, weight: Tensor, _bias: Tensor | None) -> Tensor:
        ctx.tape = tape
        return weight.new_empty(0)

    @staticmethod
    def backward(ctx: Any, _gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.tape.compute_parameter_gradients()
        # The graph outlives its backward pass, and would keep the tape's tensors with it.
        if not is_graph_retained():
            vars(vars(ctx).pop("tape")).clear()
        return None, *gradients


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tape: _Tape, inputs: Tensor, _collector: Tensor) -> Tensor:
        ctx.tape = tape
        ctx.save_for_backward(inputs)
        return tape.forward(inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, None]:
        if ctx.needs_input_grad[2]:  # Nothing would ever clear a frozen weight's tape.
            ctx.tape.record(ctx.saved_tensors[0], gradient)
        return None, ctx.tape.backward(gradient), None


class DeferredGradientLinear:
    """`inputs @ weight.T + bias` in `dtype`, for one forward pass.

    A weight of three dimensions holds one matrix per sentence.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype):
        tape_class = _Tape if weight.dim() == 2 else _SentenceTape
        self._dtype = dtype
        detached_bias = None if bias is None else bias.detach().to(dtype)
        self._tape = tape_class(weight.detach().to(dtype), detached_bias, torch.is_grad_enabled())
        self._collector = (
            _Collect.apply(self._tape, weight, bias) if torch.is_grad_enabled() else None
        )

    def __call__(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(self._dtype)
        if self._collector is None:
            return self._tape.forward(inputs)
        return _Step.apply(self._tape, inputs, self._collector)
