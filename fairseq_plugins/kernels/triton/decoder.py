"""The decoder's time loop with teacher forcing. `decoder_kernels` lists the tensors' shapes."""

from collections.abc import Sequence
from typing import Any

import torch
import triton
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import decoder_kernels as kernels
from .cell import CELL_BLOCK
from .graphs import acquire_device
from .time_loop import TimeLoop, Workspace, get_workspace

# A block of keys and one of values must fit in a program's registers together.
_MAX_SOURCE_BLOCK, _MAX_BLOCK_ELEMENTS, _ATTENTION_WARPS = 32, 16_384, 8


class _DecoderWorkspace(Workspace):
    def create_loops(self) -> None:
        self._attention_weight = self.allocate_buffer(self.size)
        self._cell_weights = self.allocate_buffer(self.depth, 4 * self.size, multiple=2).unbind(0)
        self.inputs = self.allocate_buffer(self.row_capacity, self.depth, multiple=2)
        self._gates = self.allocate_buffer(self.row_capacity, multiple=4)
        self._contexts = self.allocate_buffer(self.row_capacity)
        self._queries = self.allocate_buffer(self.row_capacity)
        forward_kernels = kernels.cell_forward_kernel, kernels.attention_forward_kernel
        backward_kernels = kernels.cell_backward_kernel, kernels.attention_backward_kernel
        self.forward = TimeLoop(self._step_forward, forward_kernels, self.device)
        self.backward = TimeLoop(self._step_backward, backward_kernels, self.device)

    def load_weights(self, weights: Sequence[Tensor]) -> None:
        buffers = self._attention_weight, *self._cell_weights
        for buffer, weight in zip(buffers, weights, strict=True):
            buffer.copy_(weight)

    def _step_forward(self, loop: TimeLoop, row_count: int, step_offset: int) -> None:
        inputs, gates = self.inputs[:row_count], self._gates[:row_count]
        for layer, weight in enumerate(self._cell_weights):
            torch.mm(inputs[:, layer], weight.T, out=gates)
            self._launch_cell(loop, kernels.cell_forward_kernel, row_count, step_offset, layer)
        queries = inputs[:, -1, self.size :]
        torch.mm(queries, self._attention_weight.T, out=self._contexts[:row_count])
        self._launch_attention(loop, kernels.attention_forward_kernel, row_count, step_offset)

    def _step_backward(self, loop: TimeLoop, row_count: int, step_offset: int) -> None:
        inputs, gates = self.inputs[:row_count], self._gates[:row_count]
        queries = self._queries[:row_count]
        kernel = kernels.attention_backward_kernel
        self._launch_attention(loop, kernel, row_count, step_offset, query_buffer=queries)
        queries.addmm_(self._contexts[:row_count], self._attention_weight)
        kernel = kernels.cell_backward_kernel
        for layer in reversed(range(self.depth)):
            self._launch_cell(loop, kernel, row_count, step_offset, layer, query_buffer=queries)
            torch.mm(gates, self._cell_weights[layer], out=inputs[:, layer])

    def _launch_cell(
        self,
        loop: TimeLoop,
        kernel: Any,
        row_count: int,
        step_offset: int,
        layer: int,
        **buffers: Tensor,
    ) -> None:
        loop.launch(
            kernel,
            (row_count, triton.cdiv(self.size, CELL_BLOCK)),
            gate_buffer=self._gates,
            input_buffer=self.inputs,
            step_offset=step_offset,
            layer=layer,
            BLOCK=CELL_BLOCK,
            **buffers,
            **self.constants,
        )

    def _launch_attention(
        self, loop: TimeLoop, kernel: Any, row_count: int, step_offset: int, **buffers: Tensor
    ) -> None:
        block = triton.next_power_of_2(self.size)
        loop.launch(
            kernel,
            (row_count,),
            input_buffer=self.inputs,
            context_buffer=self._contexts,
            step_offset=step_offset,
            BLOCK=block,
            SOURCE_BLOCK=max(1, min(_MAX_SOURCE_BLOCK, _MAX_BLOCK_ELEMENTS // block)),
            num_warps=_ATTENTION_WARPS,
            **buffers,
            **self.constants,
        )


class DecoderLoop(torch.autograd.Function):
    """`weights` are the attention matrix and then each layer's matrix."""

    @staticmethod
    def forward(
        ctx: Any,
        needs_gradient: bool,
        return_hidden: bool,
        masks: Tensor | None,
        token_gates: Tensor,
        keys: Tensor,
        values: Tensor,
        padding: Tensor,
        initial_hidden: Tensor,
        initial_cell: Tensor,
        biases: Tensor,
        *weights: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        (row_count, depth, size), source_length = initial_hidden.shape, keys.size(1)
        token_count = len(token_gates)
        step_count = token_count // row_count
        features, outputs = keys.new_empty(token_count, size), keys.new_empty(token_count, size)
        scores = keys.new_empty(token_count, source_length, dtype=torch.float32)
        activations = keys.new_empty(depth, token_count, 4 * size) if needs_gradient else None
        cells = keys.new_empty(depth, row_count + token_count, size, dtype=torch.float32)
        cells[:, :row_count] = initial_cell.transpose(0, 1)
        with acquire_device(keys.device):
            workspace = get_workspace(_DecoderWorkspace, keys, size, depth, row_count)
            workspace.load_weights(weights)
            first_inputs = workspace.inputs[:row_count]
            first_inputs[..., :size], first_inputs[..., size:] = 0, initial_hidden
            inputs = keys.new_empty(depth, row_count + token_count, 2 * workspace.stride)
            inputs[:, :row_count, : 2 * size] = first_inputs.transpose(0, 1)
            tensors = {
                "token_gates": token_gates,
                "biases": biases,
                "masks": masks,
                "inputs": inputs,
                "cells": cells,
                "activations": activations,
                "keys": keys,
                "values": values,
                "padding": padding,
                "scores": scores,
                "outputs": outputs,
                "features": features,
            }
            workspace.forward.run(tensors, row_count, step_count, source_length)
        attention = scores.softmax(1)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(
            masks, inputs, cells, activations, keys, values, attention, outputs, *weights
        )
        hidden = inputs[:, row_count:, size : 2 * size].clone() if return_hidden else None
        return features, attention, hidden

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any,
        grad_features: Tensor | None,
        grad_attention: Tensor | None,
        grad_hidden: Tensor | None,
    ) -> tuple[Tensor | None, ...]:
        masks, inputs, cells, activations, keys, values, attention, outputs, *weights = (
            ctx.saved_tensors
        )
        (row_count, source_length, size), (depth, token_count, _) = keys.shape, activations.shape
        step_count = token_count // row_count
        grad_gates, grad_contexts = torch.empty_like(activations), torch.empty_like(outputs)
        grad_weights = torch.empty_like(attention)
        grad_cell = cells.new_zeros(depth, row_count, size)
        tensors = {
            "masks": masks,
            "cells": cells,
            "activations": activations,
            "keys": keys,
            "values": values,
            "attention": attention,
            "outputs": outputs,
            "grad_features": grad_features,
            "grad_attention": grad_attention,
            "grad_hidden": grad_hidden,
            "grad_cell": grad_cell,
            "grad_gates": grad_gates,
            "grad_weights": grad_weights,
            "grad_contexts": grad_contexts,
        }
        with acquire_device(keys.device):
            workspace = get_workspace(_DecoderWorkspace, keys, size, depth, row_count)
            workspace.load_weights(weights)
            workspace.backward.run(tensors, row_count, step_count, source_length)
            grad_initial_hidden = workspace.inputs[:row_count, :, size:].clone()

        def sum_over_steps(coefficients: Tensor, vectors: Tensor) -> Tensor:
            """Map (tokens, source_length) and (tokens, size) to (rows, source_length, size)."""
            left = coefficients.to(keys.dtype).view(step_count, row_count, -1).permute(1, 2, 0)
            return torch.bmm(left, vectors.unflatten(0, (step_count, row_count)).transpose(0, 1))

        queries = inputs[-1, row_count:, size : 2 * size]
        grad_scores = torch.ops.aten._softmax_backward_data(
            grad_weights, attention, 1, torch.float32
        )
        grad_parameters: list[Tensor | None] = [None] * (1 + len(weights))
        if any(ctx.needs_input_grad[-len(grad_parameters) :]):
            grad_cell_weights = torch.bmm(grad_gates.mT, inputs[:, :token_count, : 2 * size])
            grad_parameters = [
                grad_gates.sum(1, dtype=torch.float32),
                grad_contexts.T @ queries,
                *grad_cell_weights.to(weights[-1].dtype).unbind(0),
            ]
        return (
            *(None, None, None),
            grad_gates[0],
            sum_over_steps(grad_scores, queries),
            sum_over_steps(attention, grad_contexts),
            None,
            grad_initial_hidden,
            grad_cell.transpose(0, 1),
            *grad_parameters,
        )
