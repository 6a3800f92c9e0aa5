"""The elementwise half of an LSTM step, in few operations: each has a fixed dispatch cost."""

from typing import Any

import torch
from torch import Tensor


def _compute_tanh(values: Tensor) -> Tensor:
    # The sigmoid's CPU kernel is ten times as fast as tanh's.
    return (values + values).sigmoid_().mul_(2).sub_(1)


class Tanh(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        ctx.save_for_backward(result := _compute_tanh(values))
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward.default(gradient, *ctx.saved_tensors)


class LSTMCell(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, previous_cell: Tensor) -> tuple[Tensor, Tensor]:
        activations = gates.to(previous_cell.dtype, copy=True)
        input_gate, forget_gate, candidate, output_gate = activations.chunk(4, dim=1)
        candidate.add_(candidate)
        activations.sigmoid_()
        candidate = torch.add(candidate, candidate).sub_(1)
        cell = (forget_gate * previous_cell).addcmul_(input_gate, candidate)
        cell_tanh = _compute_tanh(cell)
        ctx.save_for_backward(previous_cell, activations, candidate, cell_tanh)
        return output_gate * cell_tanh, cell

    @staticmethod
    def backward(ctx: Any, grad_hidden: Tensor, grad_next_cell: Tensor) -> tuple[Tensor, Tensor]:
        previous_cell, activations, candidate, cell_tanh = ctx.saved_tensors
        input_gate, forget_gate, _, output_gate = activations.chunk(4, dim=1)
        grad_cell = torch.ops.aten.tanh_backward.default(grad_hidden * output_gate, cell_tanh)
        grad_cell.add_(grad_next_cell)
        grad_activations = torch.empty_like(activations)
        grad_input, grad_forget, grad_candidate, grad_output = grad_activations.chunk(4, dim=1)
        torch.mul(grad_cell, candidate, out=grad_input)
        torch.mul(grad_cell, previous_cell, out=grad_forget)
        # The candidate is 2 * sigmoid(2 * gate) - 1.
        torch.mul(grad_cell, input_gate, out=grad_candidate).mul_(4)
        torch.mul(grad_hidden, cell_tanh, out=grad_output)
        grad_gates = torch.ops.aten.sigmoid_backward.default(grad_activations, activations)
        return grad_gates, grad_cell.mul_(forget_gate)
