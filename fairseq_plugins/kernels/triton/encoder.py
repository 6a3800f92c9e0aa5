"""The time loop of one encoder layer. Both directions share each product and each kernel.

| Tensor | Shape |
|---|---|
| `input_gates`, `activations`, `grad_gates` | (rows, positions, DEPTH, 4 * SIZE) |
| `states`, `grad_states` | (rows, positions, DEPTH, SIZE) |
| `previous_states` | (rows, positions, DEPTH, STRIDE) |
| `cells` | (steps, rows, DEPTH, SIZE), in float32 |
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from .cell import (
    CELL_BLOCK,
    activate_gates,
    add_gates,
    backpropagate_cell,
    load_float,
    load_gates,
    restrict_mask,
    store_gates,
    update_cell,
)
from .graphs import acquire_device
from .time_loop import TimeLoop, Workspace, get_workspace, is_present, load_pointer, load_sizes


@triton.jit(do_not_specialize=["step_offset"])
def encoder_forward_kernel(
    sizes: tl.tensor, input_gates_slot: tl.tensor, padding_slot: tl.tensor,
    activations_slot: tl.tensor, cells_slot: tl.tensor, states_slot: tl.tensor,
    gate_buffer: tl.tensor, hidden_buffer: tl.tensor, step_offset: tl.tensor, SIZE: tl.constexpr,
    STRIDE: tl.constexpr, DEPTH: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Read the recurrent product from `gate_buffer`, and write the state to `hidden_buffer`."""
    dtype: tl.constexpr = gate_buffer.dtype.element_ty
    step, row_count, step_count, _ = load_sizes(sizes, step_offset)
    row, direction = tl.program_id(0), tl.program_id(1)
    columns = tl.program_id(2) * BLOCK + tl.arange(0, BLOCK)
    mask = restrict_mask(columns < SIZE, row < row_count)
    token = row * step_count + tl.where(direction == 0, step, step_count - 1 - step)
    buffer_row, state_row = row * DEPTH + direction, token * DEPTH + direction
    cells = load_pointer(cells_slot, tl.float32)
    cells += (step * row_count * DEPTH + buffer_row) * SIZE + columns

    gate_offsets = state_row * 4 * SIZE + columns
    gates = add_gates(
        load_gates(load_pointer(input_gates_slot, dtype) + gate_offsets, mask, SIZE),
        load_gates(
            gate_buffer + buffer_row * 4 * STRIDE + columns, restrict_mask(mask, step > 0), SIZE
        ),
    )
    previous_cell = load_float(cells - row_count * DEPTH * SIZE, restrict_mask(mask, step > 0))
    has_padding = is_present(padding_slot) & (row < row_count)
    is_padding = tl.load(load_pointer(padding_slot, tl.int8) + token, has_padding, other=0) != 0
    input_gate, forget_gate, candidate, output_gate = activate_gates(gates)
    # With these gates, the backward pass needs no padding mask.
    activations = (
        tl.where(is_padding, 0.0, input_gate),
        tl.where(is_padding, 1.0, forget_gate),
        tl.where(is_padding, 0.0, candidate),
        tl.where(is_padding, 0.0, output_gate),
    )
    hidden, cell = update_cell(activations, previous_cell)

    tl.store(hidden_buffer + buffer_row * STRIDE + columns, hidden, mask=mask)
    tl.store(load_pointer(states_slot, dtype) + state_row * SIZE + columns, hidden, mask=mask)
    tl.store(cells, cell, mask=mask)
    saved = load_pointer(activations_slot, dtype) + gate_offsets
    store_gates(saved, activations, restrict_mask(mask, is_present(activations_slot)), SIZE)


@triton.jit(do_not_specialize=["step_offset"])
def encoder_backward_kernel(
    sizes: tl.tensor, activations_slot: tl.tensor, cells_slot: tl.tensor, states_slot: tl.tensor,
    grad_states_slot: tl.tensor, grad_cell_slot: tl.tensor, grad_gates_slot: tl.tensor,
    previous_states_slot: tl.tensor, gate_buffer: tl.tensor, hidden_buffer: tl.tensor,
    step_offset: tl.tensor, SIZE: tl.constexpr, STRIDE: tl.constexpr, DEPTH: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Read the recurrent gradient from `hidden_buffer`, and write the gates' to `gate_buffer`."""
    dtype: tl.constexpr = gate_buffer.dtype.element_ty
    iteration, row_count, step_count, _ = load_sizes(sizes, step_offset)
    step, row, direction = step_count - 1 - iteration, tl.program_id(0), tl.program_id(1)
    columns = tl.program_id(2) * BLOCK + tl.arange(0, BLOCK)
    mask = restrict_mask(columns < SIZE, row < row_count)
    token = row * step_count + tl.where(direction == 0, step, iteration)
    buffer_row, state_row = row * DEPTH + direction, token * DEPTH + direction
    cells = load_pointer(cells_slot, tl.float32)
    cells += (step * row_count * DEPTH + buffer_row) * SIZE + columns

    gate_offsets = state_row * 4 * SIZE + columns
    grad_states = load_pointer(grad_states_slot, dtype) + state_row * SIZE + columns
    grad_recurrent = hidden_buffer + buffer_row * STRIDE + columns
    previous_row = state_row + (2 * direction - 1) * DEPTH
    states = load_pointer(states_slot, dtype) + previous_row * SIZE + columns
    previous_state = load_float(states, restrict_mask(mask, step > 0))
    grad_gates = backpropagate_cell(
        load_gates(load_pointer(activations_slot, dtype) + gate_offsets, mask, SIZE),
        load_float(cells - row_count * DEPTH * SIZE, restrict_mask(mask, step > 0)),
        load_float(cells, mask),
        load_float(grad_states, mask)
        + load_float(grad_recurrent, restrict_mask(mask, iteration > 0)),
        load_pointer(grad_cell_slot, tl.float32) + buffer_row * SIZE + columns,
        mask,
    )

    store_gates(gate_buffer + buffer_row * 4 * STRIDE + columns, grad_gates, mask, SIZE)
    store_gates(load_pointer(grad_gates_slot, dtype) + gate_offsets, grad_gates, mask, SIZE)
    previous_states = load_pointer(previous_states_slot, dtype) + state_row * STRIDE + columns
    tl.store(previous_states, previous_state, mask=mask)


class _EncoderWorkspace(Workspace):
    def create_loops(self) -> None:
        self._weights = self.allocate_buffer(self.depth, 4 * self.size)
        self._direction_weights = self._weights.unbind(0)
        self._gates = self.allocate_buffer(self.row_capacity, self.depth, multiple=4)
        self._hidden = self.allocate_buffer(self.row_capacity, self.depth)
        self.forward = TimeLoop(self._step_forward, [encoder_forward_kernel], self.device)
        self.backward = TimeLoop(self._step_backward, [encoder_backward_kernel], self.device)

    def load_weights(self, weights: tuple[Tensor, ...]) -> None:
        for buffer, weight in zip(self._direction_weights, weights, strict=True):
            buffer.copy_(weight)

    def _step_forward(self, loop: TimeLoop, row_count: int, step_offset: int) -> None:
        gates, hidden = self._get_operands(row_count)
        torch.bmm(hidden, self._weights.mT, out=gates)
        self._launch_cell(loop, encoder_forward_kernel, row_count, step_offset)

    def _step_backward(self, loop: TimeLoop, row_count: int, step_offset: int) -> None:
        gates, hidden = self._get_operands(row_count)
        self._launch_cell(loop, encoder_backward_kernel, row_count, step_offset)
        torch.bmm(gates, self._weights, out=hidden)

    def _get_operands(self, row_count: int) -> tuple[Tensor, Tensor]:
        return self._gates[:row_count].transpose(0, 1), self._hidden[:row_count].transpose(0, 1)

    def _launch_cell(self, loop: TimeLoop, kernel: Any, row_count: int, step_offset: int) -> None:
        loop.launch(
            kernel,
            (row_count, self.depth, triton.cdiv(self.size, CELL_BLOCK)),
            gate_buffer=self._gates,
            hidden_buffer=self._hidden,
            step_offset=step_offset,
            BLOCK=CELL_BLOCK,
            **self.constants,
        )


class EncoderLoop(torch.autograd.Function):
    """`weights` are the recurrent matrices (4 * size, size), one for each direction."""

    @staticmethod
    def forward(
        ctx: Any, input_gates: Tensor, padding: Tensor | None, needs_grad: bool, *weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        (row_count, step_count, _), size, depth = (
            input_gates.shape,
            weights[0].size(1),
            len(weights),
        )
        activations = input_gates.new_empty(input_gates.shape) if needs_grad else None
        states = input_gates.new_empty(row_count, step_count, depth * size)
        cells = input_gates.new_empty(step_count, row_count, depth * size, dtype=torch.float32)
        tensors = {"input_gates": input_gates, "padding": padding, "activations": activations}
        with acquire_device(states.device):
            workspace = get_workspace(_EncoderWorkspace, states, size, depth, row_count)
            workspace.load_weights(weights)
            workspace.forward.run(
                tensors | {"states": states, "cells": cells}, row_count, step_count
            )
        ctx.save_for_backward(activations, states, cells, *weights)
        return states, cells[-1].to(states.dtype, copy=True)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_states: Tensor, grad_cell: Tensor) -> tuple[Tensor | None, ...]:
        activations, states, cells, *weights = ctx.saved_tensors
        (row_count, step_count, _), size, depth = states.shape, weights[0].size(1), len(weights)
        with acquire_device(states.device):
            workspace = get_workspace(_EncoderWorkspace, states, size, depth, row_count)
            workspace.load_weights(tuple(weights))
            grad_gates = torch.empty_like(activations)
            previous_states = states.new_empty(row_count * step_count, depth, workspace.stride)
            tensors = {
                "activations": activations,
                "cells": cells,
                "states": states,
                "grad_states": grad_states,
                "grad_cell": torch.empty_like(cells[0]).copy_(grad_cell),
                "grad_gates": grad_gates,
                "previous_states": previous_states,
            }
            workspace.backward.run(tensors, row_count, step_count)
        grad_weights: Any = [None] * depth
        if any(ctx.needs_input_grad[3:]):
            # Multiplying the uninitialized extra columns too keeps the result's rows aligned.
            by_direction = grad_gates.view(-1, depth, 4 * size).permute(1, 2, 0)
            products = torch.bmm(by_direction, previous_states.transpose(0, 1))[..., :size]
            grad_weights = products.to(weights[0].dtype).contiguous().unbind(0)
        return grad_gates, None, None, *grad_weights
