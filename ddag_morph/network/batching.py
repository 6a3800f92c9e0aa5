"""Padded batches of a block's lines."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ddag_morph.network.inputs import IDENTITY_KEY_COUNT, MASKED_SCORE, NetworkInputs
from ddag_morph.network.module import Batch, Network, round_up_size
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.devices import copy_to_device, stream_to_host
from morphdata.numeric.arrays import Array

_INFERENCE_BATCH_TOKENS = 4_000
_WORD_DROPOUT = 0.08  # Trains the network to handle rare words by their shape and context.


class BatchBuilder:
    """Builds the batches of one block, on `device`."""

    def __init__(self, inputs: NetworkInputs, vocabulary: Array, device: torch.device):
        self.inputs, self._device = inputs, device
        self._source_keys, self._target_keys, self._candidate_keys = inputs.encode_keys(vocabulary)
        counts = np.bincount(inputs.placeholders.line_indices, minlength=len(inputs.target))
        self._placeholder_counts, self._placeholder_starts = counts, np.cumsum(counts) - counts
        self._padded_lengths = round_up_size(
            np.maximum(inputs.source.lengths, inputs.target.lengths)
        )

    def group_lines(self, lines: Array, max_tokens: int) -> list[Array]:
        """Split those `lines` that have placeholders into batches of equal padded length."""
        lines = lines[self._placeholder_counts[lines] > 0]
        lengths, batches = self._padded_lengths[lines], []
        for length in np.unique(lengths).tolist():
            bucket, batch_size = lines[lengths == length], max(1, max_tokens // length)
            batches += np.split(bucket, range(batch_size, len(bucket), batch_size))
        return batches

    def find_placeholders(self, lines: Array) -> tuple[Array, Array]:
        """Return the placeholder indices of `lines`, and their (lines, placeholders) mask."""
        counts = self._placeholder_counts[lines]
        mask = np.arange(counts.max()) < counts[:, None]
        return (self._placeholder_starts[lines, None] + np.arange(mask.shape[1]))[mask], mask

    def build_batch(
        self, lines: Array, observed_forms: Array, rng: np.random.Generator | None
    ) -> Batch:
        """`observed_forms` has a form index or -1 for each placeholder. `rng` adds word dropout."""
        inputs, placeholders = self.inputs, self.inputs.placeholders
        (rows, mask), length = self.find_placeholders(lines), self._padded_lengths[lines[0]]
        source, _ = _pad_keys(inputs.source, lines, length, self._source_keys, rng)
        target, token_indices = _pad_keys(inputs.target, lines, length, self._target_keys, rng)
        offsets = np.zeros(mask.shape, np.int64)
        offsets[mask] = (
            placeholders.token_indices[rows] - inputs.target.starts[placeholders.line_indices[rows]]
        )
        observed = np.full(token_indices.shape, -1)
        observed[np.nonzero(mask)[0], offsets[mask]] = np.where(
            observed_forms >= 0, placeholders.candidate_indices[rows, observed_forms], -1
        )
        arrays = [
            source,
            np.maximum(inputs.source.lengths[lines], 1),
            target,
            inputs.target.lengths[lines],
            # Padding indexes the block's first token, whose aligned offset may exceed `length`.
            np.clip(inputs.aligned_offsets[token_indices], 0, length - 1),
            inputs.alignment_confidence[token_indices],
            self._candidate_keys,
            observed,
            offsets,
        ]
        return Batch(*map(self._copy_indices, arrays))

    def normalize_logits(self, logits: torch.Tensor, lines: Array) -> torch.Tensor:
        """From a network's output to (placeholders, forms) log-probabilities."""
        rows, mask = self.find_placeholders(lines)
        candidates = self._copy_indices(self.inputs.placeholders.candidate_indices[rows])
        # Indexing with the boolean mask itself would make the host wait for the device.
        logits = logits.flatten(0, 1).index_select(0, self._copy_indices(np.flatnonzero(mask)))
        form_logits = logits.gather(1, candidates.clamp(min=0))
        return form_logits.masked_fill(candidates < 0, MASKED_SCORE).log_softmax(1)

    def _copy_indices(self, indices: Array) -> torch.Tensor:
        return copy_to_device(torch.from_numpy(np.asarray(indices, np.int64)), self._device)


def predict_batches(
    networks: Sequence[Network], inputs: NetworkInputs, vocabulary: Array, lines: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield the placeholder indices of each batch of `lines`, and their log-probabilities."""
    builder = BatchBuilder(inputs, vocabulary, networks[0].device)

    @torch.no_grad()
    def launch_batch(lines: Array) -> tuple[Array, torch.Tensor]:
        rows, _ = builder.find_placeholders(lines)
        batch = builder.build_batch(lines, np.full(len(rows), -1), None)  # No form is observed.
        logits = torch.stack([network(batch) for network in networks]).mean(0)
        return rows, builder.normalize_logits(logits, lines)

    results = map(launch_batch, builder.group_lines(lines, _INFERENCE_BATCH_TOKENS))
    return ((rows, values.numpy()) for rows, values in stream_to_host(results))


def _pad_keys(
    text: TokenizedCorpus,
    lines: Array,
    length: int,
    keys_by_type: Array,
    rng: np.random.Generator | None,
) -> tuple[Array, Array]:
    """Return keys (lines, length, keys) and token indices (lines, length)."""
    is_token = np.arange(length) < text.lengths[lines, None]
    token_indices = (text.starts[lines, None] + np.arange(length)) * is_token
    ids = np.full(is_token.shape, -1)
    ids[is_token] = text.ids[token_indices[is_token]]
    keys = keys_by_type[ids]
    if rng:
        keys[rng.random(is_token.shape) < _WORD_DROPOUT, :IDENTITY_KEY_COUNT] = 0
    return keys, token_indices
