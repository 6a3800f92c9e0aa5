"""Inference on a CPU: the function of `module.Network`, on concatenated lines and without torch.

It has no padding, and projects an embedding onto the gates once for each word type. That halves the
matrix products of torch's LSTM.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ddag_morph.network.inputs import MASKED_SCORE, NetworkInputs
from ddag_morph.network.kernels import apply_attention, run_lstm
from ddag_morph.network.weights import DIRECTIONS, EMBEDDING_SIZE, Weights
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.numeric.arrays import Array

_BATCH_TOKENS = 16_000  # Of both sides.
_GROUP_LINES = 128  # The lines that an LSTM advances together, whose gates fit in the L2 cache.


class _Batch(NamedTuple):
    """Token indices and line indices are relative to the batch."""

    source: TokenizedCorpus
    target: TokenizedCorpus
    aligned_indices: Array  # (target tokens,): source token indices.
    alignment_confidence: Array  # (target tokens,)
    placeholder_indices: Array  # (placeholders,): target token indices.
    placeholder_lines: Array


class _Encoder:
    """A bidirectional LSTM whose input is a type's embedding, followed by any token features."""

    def __init__(self, weights: Weights, name: str, embeddings: Array):
        self._directions = []
        for prefix in (f"{name}.{direction}." for direction in DIRECTIONS):
            matrix = np.hstack([weights[f"{prefix}weight_ih_l0"], weights[f"{prefix}weight_hh_l0"]])
            bias = weights[f"{prefix}bias_ih_l0"] + weights[f"{prefix}bias_hh_l0"]
            scales = np.array([0.5, 0.5, 1, 0.5], np.float32).repeat(len(bias) // 4)
            matrix = np.ascontiguousarray(matrix.T * scales)
            gates_by_type = embeddings @ matrix[:EMBEDDING_SIZE]
            gates_by_type += bias * scales
            self._directions.append((gates_by_type, matrix[EMBEDDING_SIZE:]))

    def encode_text(self, text: TokenizedCorpus, features: Array) -> Array:
        """Map (tokens, size) `features` to (tokens, 2 * hidden_size) states."""
        order = np.argsort(-text.lengths, kind="stable")
        starts, lengths = text.starts[order], text.lengths[order]
        input_size, gate_count = self._directions[0][1].shape
        states = np.empty((len(text.ids), 2, gate_count // 4), np.float32)
        sizes = input_size, gate_count, gate_count // 4
        buffers = tuple(np.empty((_GROUP_LINES, size), np.float32) for size in sizes)
        for direction, weights in enumerate(self._directions):
            run_lstm(*weights, text.ids, features, starts, lengths, direction, buffers, states)
        return states.reshape(len(states), -1)


class _BlockNetwork:
    """One network, with the embeddings of one block's word types and candidates."""

    def __init__(self, weights: Weights, keys: Sequence[Array]):
        self._weights = weights
        source, self._target, candidates = (weights["embeddings"][table.T].sum(0) for table in keys)
        self._source_encoder = _Encoder(weights, "source_encoder", source)
        self._target_encoder = _Encoder(weights, "target_encoder", self._target)
        self._candidate_weights = self._apply_linear("candidate_projection", candidates)

    def compute_logits(self, batch: _Batch) -> Array:
        """Return (placeholders, candidates)."""
        no_features = np.empty((len(batch.source.ids), 0), np.float32)
        source = self._source_encoder.encode_text(batch.source, no_features)
        source = self._apply_linear("source_projection", source)
        aligned = source.take(batch.aligned_indices, 0)
        aligned += self._weights["confidence_embeddings"].take(batch.alignment_confidence, 0)
        states = self._target_encoder.encode_text(batch.target, aligned)

        indices, lines = batch.placeholder_indices, batch.placeholder_lines
        context = [states[indices], self._target[batch.target.ids[indices]], aligned[indices]]
        queries = np.hsplit(self._apply_linear("query", context[0]), [states.shape[1]])
        sides = zip(queries, (states, source), (batch.target, batch.source), strict=True)
        for side_queries, values, text in sides:
            context.append(np.zeros(side_queries.shape, np.float32))
            spans = text.starts[lines], text.lengths[lines]
            scores = np.empty(text.lengths.max(), np.float32)
            apply_attention(side_queries.copy(), values, *spans, scores, context[-1])
        hidden = np.maximum(self._apply_linear("hidden", np.hstack(context)), 0)
        outputs = self._apply_linear("output", hidden)
        return outputs @ self._candidate_weights[:, 1:].T + self._candidate_weights[:, 0]

    def _apply_linear(self, name: str, inputs: Array) -> Array:
        outputs = inputs @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs


def predict_batches(
    weights: Sequence[Weights], inputs: NetworkInputs, vocabulary: Array, lines: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield the placeholder indices of each batch of `lines`, and their log-probabilities."""
    lines = np.intersect1d(lines, inputs.placeholders.line_indices)
    lengths = inputs.source.lengths[lines] + inputs.target.lengths[lines]
    order, keys = np.argsort(lengths, kind="stable"), inputs.encode_keys(vocabulary)
    batch_ids = np.cumsum(lengths[order]) // _BATCH_TOKENS
    networks = [_BlockNetwork(network_weights, keys) for network_weights in weights]
    for batch_id in np.unique(batch_ids):
        rows, batch = _build_batch(inputs, np.sort(lines[order[batch_ids == batch_id]]))
        logits = np.mean([network.compute_logits(batch) for network in networks], 0)
        candidates = inputs.placeholders.candidate_indices[rows]
        logits = np.where(candidates < 0, MASKED_SCORE, np.take_along_axis(logits, candidates, 1))
        yield rows, log_softmax(logits, 1)


def _build_batch(inputs: NetworkInputs, lines: Array) -> tuple[Array, _Batch]:
    """Return the placeholder indices of the sorted `lines`, and their batch."""
    source, target = inputs.source.select_lines(lines), inputs.target.select_lines(lines)
    padded_ids = np.insert(source.ids, source.starts[source.lengths == 0], -1)
    source = TokenizedCorpus(source.types, padded_ids, np.maximum(source.lengths, 1))
    shifts = inputs.target.starts[lines] - target.starts
    tokens = shifts.repeat(target.lengths) + np.arange(len(target.ids))
    aligned = source.starts.repeat(target.lengths) + np.maximum(inputs.aligned_offsets[tokens], 0)
    rows = np.flatnonzero(np.isin(inputs.placeholders.line_indices, lines))
    row_lines = np.searchsorted(lines, inputs.placeholders.line_indices[rows])
    indices = inputs.placeholders.token_indices[rows] - shifts[row_lines]
    confidence = inputs.alignment_confidence[tokens]
    return rows, _Batch(source, target, aligned, confidence, indices, row_lines)
