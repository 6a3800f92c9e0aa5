"""One network: an LSTM over the source, another over the translation, and attention over both."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ddag_morph.network.weights import (
    CONFIDENCE_COUNT,
    EMBEDDING_SIZE,
    LINEAR_SIZES,
    LSTM_SIZES,
    Weights,
)
from morphdata.devices import copy_to_device

_DROPOUT = 0.15


def round_up_size(size: Any) -> Any:
    """Round up to one of a few sizes, because the CPU LSTM compiles a kernel for each shape."""
    step = 2 ** np.maximum(np.log2(np.maximum(size, 1)).astype(int) - 2, 0)
    return -(-size // step) * step


class Batch(NamedTuple):
    """Lines are padded on the right. Keys are indices into the embedding table."""

    source: Tensor  # (lines, source tokens, keys)
    source_lengths: Tensor
    target: Tensor  # (lines, tokens, keys)
    target_lengths: Tensor
    aligned_offsets: Tensor  # (lines, tokens): source token indices.
    alignment_confidence: Tensor  # (lines, tokens)
    candidates: Tensor  # (candidates, keys)
    observed: Tensor  # (lines, tokens): the candidate that the token currently has, or -1.
    placeholder_offsets: Tensor  # (lines, placeholders): token indices.


class BidirectionalLSTM(nn.Module):
    """Its states do not depend on the padding."""

    def __init__(self, input_size: int, hidden_size: int):
        super().__init__()
        self.forward_lstm = nn.LSTM(input_size, hidden_size, batch_first=True)
        self.backward_lstm = nn.LSTM(input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        positions = torch.arange(inputs.size(1), device=inputs.device)
        reversal = (lengths[:, None] - 1 - positions) % inputs.size(1)
        backward_states = _run_lstm(self.backward_lstm, _gather_tokens(inputs, reversal))
        backward_states = _gather_tokens(backward_states, reversal)
        return torch.cat([_run_lstm(self.forward_lstm, inputs), backward_states], 2)


def _run_lstm(lstm: nn.LSTM, inputs: Tensor) -> Tensor:
    padding = int(round_up_size(len(inputs))) - len(inputs)
    states, _ = lstm(functional.pad(inputs, (0, 0, 0, 0, 0, padding)) if padding else inputs)
    return states[: len(inputs)]


class Network(nn.Module):
    """`packed.py` computes the same function for inference on a CPU."""

    def __init__(self, key_count: int):
        super().__init__()
        self.embeddings = nn.Parameter(torch.empty(key_count, EMBEDDING_SIZE))
        self.confidence_embeddings = nn.Parameter(torch.empty(CONFIDENCE_COUNT, EMBEDDING_SIZE))
        self.source_encoder = BidirectionalLSTM(*LSTM_SIZES["source_encoder"])
        self.source_projection = nn.Linear(*LINEAR_SIZES["source_projection"])
        self.target_encoder = BidirectionalLSTM(*LSTM_SIZES["target_encoder"])
        self.query = nn.Linear(*LINEAR_SIZES["query"])
        self.hidden = nn.Linear(*LINEAR_SIZES["hidden"])
        self.output = nn.Linear(*LINEAR_SIZES["output"])
        self.candidate_projection = nn.Linear(*LINEAR_SIZES["candidate_projection"])

    @classmethod
    def from_weights(cls, weights: Weights) -> Network:
        network = create_network(len(weights["embeddings"]))
        network.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})
        return network

    def to_weights(self) -> Weights:
        return {name: weight.cpu().numpy() for name, weight in self.state_dict().items()}

    @property
    def device(self) -> torch.device:
        return self.embeddings.device

    def forward(self, batch: Batch, generator: torch.Generator | None = None) -> Tensor:
        """Return logits (lines, placeholders, candidates). With a `generator`, apply dropout.

        `generator` is on the host, so a seed gives the same dropout masks on every device.
        """

        def apply_dropout(values: Tensor) -> Tensor:
            if generator is None:
                return values
            mask = torch.rand(values.size(0), 1, values.size(2), generator=generator) > _DROPOUT
            return values * copy_to_device(mask / (1 - _DROPOUT), values.device)

        source, target, candidates = self._embed_keys(batch.source, batch.target, batch.candidates)
        observed = functional.embedding(
            batch.observed + 1, functional.pad(candidates, (0, 0, 1, 0))
        )
        target = apply_dropout(target + observed)
        source = self.source_encoder(apply_dropout(source), batch.source_lengths)
        source = self.source_projection(source)
        aligned = _gather_tokens(source, batch.aligned_offsets)
        aligned = aligned + functional.embedding(
            batch.alignment_confidence, self.confidence_embeddings
        )
        inputs = torch.cat([target, apply_dropout(aligned)], 2)
        states = self.target_encoder(inputs, batch.target_lengths)

        placeholder_states = _gather_tokens(states, batch.placeholder_offsets)
        queries = self.query(placeholder_states).split([states.size(2), EMBEDDING_SIZE], 2)
        context = [
            placeholder_states,
            _gather_tokens(inputs, batch.placeholder_offsets),
            _apply_attention(queries[0], states, batch.target_lengths),
            _apply_attention(queries[1], source, batch.source_lengths),
        ]
        outputs = self.output(self.hidden(apply_dropout(torch.cat(context, 2))).relu())
        candidate_weights = self.candidate_projection(candidates)
        return functional.linear(outputs, candidate_weights[:, 1:], candidate_weights[:, 0])

    def _embed_keys(self, *tables: Tensor) -> list[Tensor]:
        """Sum the embeddings along each last axis, in one lookup: each has a dense gradient."""
        keys = torch.cat([table.flatten() for table in tables])
        bag_counts = [table[..., 0].numel() for table in tables]
        bag_sizes = torch.tensor([table.size(-1) for table in tables])
        bag_sizes = bag_sizes.repeat_interleave(torch.tensor(bag_counts))
        offsets = copy_to_device(bag_sizes.cumsum(0) - bag_sizes, keys.device)
        sums = functional.embedding_bag(keys, self.embeddings, offsets, mode="sum").split(
            bag_counts
        )
        return [bags.view(*table.shape[:-1], -1) for bags, table in zip(sums, tables, strict=True)]


def create_network(key_count: int) -> Network:
    with torch.random.fork_rng([]):  # Leave the caller's random state unchanged.
        return Network(key_count)


def _gather_tokens(values: Tensor, indices: Tensor) -> Tensor:
    """From `values` (lines, tokens, size) and `indices` (lines, n) to (lines, n, size)."""
    rows = indices + torch.arange(len(indices), device=indices.device)[:, None] * values.size(1)
    return values.flatten(0, 1).index_select(0, rows.flatten()).view(*indices.shape, -1)


def _apply_attention(queries: Tensor, states: Tensor, lengths: Tensor) -> Tensor:
    is_padding = torch.arange(states.size(1), device=states.device) >= lengths[:, None, None]
    scores = (queries @ states.transpose(1, 2)).masked_fill(is_padding, -1e4)
    return scores.softmax(2) @ states
