"""The decoder's recurrence, one step at a time, on any backend's operations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from .interface import Backend, DecoderContext, DecoderOutput, DecoderParameters, Linear
from .precision import promote_to_float32


class AttentionMemory:
    """The keys and values. Each sentence is stored once, for `copies` consecutive rows."""

    def __init__(self, backend: Backend, keys: Tensor, values: Tensor, mask: Tensor, copies: int):
        self._backend, self.copies = backend, copies
        self._keys, self._values, self._mask = keys, values, mask
        self._score = backend.prepare_linear(keys, None, keys.dtype)
        self._mix = backend.prepare_linear(values.transpose(1, 2), None, values.dtype)

    def __len__(self) -> int:
        return len(self._keys)

    def attend(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Map queries (rows, size) to contexts (rows, size) and weights (rows, source_length)."""
        queries = queries.view(-1, self.copies, queries.size(1))
        weights = (self._score(queries) + self._mask[: len(queries)]).softmax(2)
        return self._mix(weights).flatten(0, 1), weights.flatten(0, 1)

    def select_sentences(self, indices: Tensor | slice, copies: int) -> "AttentionMemory":
        keys, values, mask = self._keys[indices], self._values[indices], self._mask[indices]
        return AttentionMemory(self._backend, keys, values, mask, copies)


@dataclass
class DecoderState:
    memory: AttentionMemory
    hidden: list[Tensor]  # For each layer, (rows, size).
    cell: list[Tensor]
    feed: Tensor  # The previous step's features.
    row_keys: Tensor | None = None  # After a reordering: rows with equal keys are equal.

    def copy(self) -> "DecoderState":
        """Return a state that shares the tensors. A step replaces tensors and never edits them."""
        return replace(self, hidden=list(self.hidden), cell=list(self.cell))

    def get_tensors(self) -> list[Tensor]:
        return [*self.hidden, *self.cell, self.feed]

    def select_rows(self, rows: Tensor | slice) -> None:
        """Select rows of everything but `memory`."""

        def select(values: Tensor) -> Tensor:
            return values[rows] if isinstance(rows, slice) else values.index_select(0, rows)

        self.hidden, self.cell = list(map(select, self.hidden)), list(map(select, self.cell))
        self.feed = select(self.feed)


class StepwiseDecoder:
    """Stacked LSTM cells with Luong's general attention and input feeding."""

    def __init__(
        self,
        backend: Backend,
        parameters: DecoderParameters,
        prepare_linear: Callable[[Tensor, Tensor | None], Linear],
    ):
        self.backend = backend
        self._cells = list(map(prepare_linear, parameters.cell_weights, parameters.cell_biases))
        self._project_state = prepare_linear(parameters.attention_weight, None)

    def create_state(self, context: DecoderContext, copies: int = 1) -> DecoderState:
        """Return the state before the first token, with `copies` rows for each sentence."""
        keys, values = promote_to_float32(context.keys), promote_to_float32(context.values)
        padding = context.padding[:, None]
        mask = keys.new_zeros(padding.shape).masked_fill(padding, -torch.inf)
        memory = AttentionMemory(self.backend, keys, values, mask, copies)
        hidden, cell = (
            [layer.repeat_interleave(copies, dim=0) for layer in states.unbind(1)]
            for states in (context.hidden, promote_to_float32(context.cell))
        )
        return DecoderState(memory, hidden, cell, torch.zeros_like(hidden[0]))

    def run_steps(
        self,
        state: DecoderState,
        token_gates: Tensor,
        step_sizes: Sequence[int],
        dropout_masks: Tensor | None,
        return_hidden: bool,
    ) -> DecoderOutput:
        """Advance `state`. The arguments are those of `Backend.run_decoder`."""
        step_masks: Sequence[Tensor | None] = [None] * len(step_sizes)
        if dropout_masks is not None:
            step_masks = dropout_masks.split(list(step_sizes), dim=1)
        features, attention, hidden = [], [], []
        for gates, masks in zip(token_gates.split(list(step_sizes)), step_masks, strict=True):
            if len(gates) < len(state.feed):
                state.select_rows(slice(len(gates)))
            attention.append(self.run_step(state, gates, masks))
            features.append(state.feed)
            if return_hidden:
                hidden.append(torch.stack(state.hidden))
        all_hidden = torch.cat(hidden, dim=1) if return_hidden else None
        return DecoderOutput(torch.cat(features), torch.cat(attention), all_hidden)

    def run_step(self, state: DecoderState, token_gates: Tensor, masks: Tensor | None) -> Tensor:
        """Advance `state`, whose `feed` becomes the features, and return the attention weights."""
        inputs, dtype = state.feed, state.feed.dtype
        for layer, linear in enumerate(self._cells):
            inputs = torch.cat([inputs, state.hidden[layer]], dim=1)
            # The first layer adds its token later, so hypotheses with one parent share its product.
            gates, state.row_keys = apply_to_unique_rows(linear, inputs, state.row_keys), None
            hidden, state.cell[layer] = self.backend.apply_lstm_cell(
                gates if layer else gates + token_gates, state.cell[layer]
            )
            inputs = state.hidden[layer] = hidden.to(dtype)
            if layer == len(self._cells) - 1:
                context, attention = state.memory.attend(hidden)
                inputs = self.backend.apply_tanh(context + self._project_state(inputs)).to(dtype)
            if masks is not None:
                inputs = inputs * masks[layer]
        state.feed = inputs
        return attention


def apply_to_unique_rows(linear: Linear, inputs: Tensor, row_keys: Tensor | None) -> Tensor:
    """Return `linear(inputs)`, where rows with equal `row_keys` are known to be equal."""
    if row_keys is None:
        return linear(inputs)
    unique_keys, inverse = row_keys.unique(return_inverse=True)
    unique_rows = torch.empty_like(unique_keys).scatter_(0, inverse, torch.arange(len(inverse)))
    return linear(inputs.index_select(0, unique_rows)).index_select(0, inverse)
