"""Forced decoding of a prefix tree of targets, so that each shared prefix is decoded once."""

from typing import Any

import torch
from torch import Tensor

from .decoder import LazyDecoder
from .encoder import EncoderOutput


class _RaggedMemory:
    """Attention memory with a variable number of consecutive rows for each sentence."""

    def __init__(self, memory: Any, sentence_ids: Tensor):
        self._memory, self._sentence_ids = memory, sentence_ids
        self._offsets = torch.arange(len(sentence_ids)) - torch.searchsorted(
            sentence_ids, sentence_ids
        )

    def attend(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        self._memory.copies = copies = int(self._offsets.max()) + 1
        rows = self._sentence_ids * copies + self._offsets
        padded = queries.new_zeros((int(self._sentence_ids[-1]) + 1) * copies, queries.size(1))
        context, weights = self._memory.attend(padded.index_copy_(0, rows, queries))
        return context.index_select(0, rows), weights.index_select(0, rows)


@torch.no_grad()
def decode_prefix_tree(
    decoder: LazyDecoder, encoded: EncoderOutput, tokens: Tensor, steps: Tensor, parents: Tensor
) -> Tensor:
    """Return the output layer's input at each node, (nodes, hidden_size).

    `tokens`, `steps` and `parents` are (nodes,), sorted by sentence. A parent is the index of a
    node or, at step 0, of a sentence.
    """
    weights = decoder.prepare_step_weights()
    state: Any = decoder.create_state(encoded, weights)
    memory, sentence_ids = state.memory, torch.arange(len(encoded.states))
    order, features = steps.argsort(stable=True), []
    rows = torch.empty_like(order)  # Each node's row within its step.
    for step, nodes in enumerate(order.split(steps.bincount().tolist())):
        rows[nodes] = torch.arange(len(nodes))
        parent_rows = rows[parents[nodes]] if step else parents[nodes]
        state.select_rows(parent_rows)
        sentence_ids = sentence_ids[parent_rows]
        state.memory, state.row_keys = _RaggedMemory(memory, sentence_ids), parent_rows
        features.append(decoder.decode_step(tokens[nodes], weights, state)[0])
    return torch.cat(features)[order.argsort()]
