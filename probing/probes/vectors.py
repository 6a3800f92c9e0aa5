"""The training vectors of a layer's probes: deduplicated, and in memory if they fit."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from morphdata.dump.layers import LayerStates
from morphdata.numeric.arrays import Array
from probing.probes.devices import move_to_device
from probing.samples import DumpSamples

MAX_MEMORY_BYTES = 1_250_000_000
# The row limit keeps the logits of a narrow chunk in the processor's cache.
_CHUNK_BYTES, _MAX_CHUNK_ROWS = 2**24, 4_096


class UniqueSamples:
    """The distinct samples of some features, each of which has one entry of `rows`.

    Tokens with the same row, types and labels become one weighted sample, with the same loss.
    """

    def __init__(self, states: LayerStates, features: Mapping[str, DumpSamples]):
        all_indices = np.concatenate([item.token_indices for item in features.values()])
        token_indices = np.flatnonzero(np.bincount(all_indices))  # Faster than `np.unique`.
        self.rows = states.get_row_indices(token_indices)
        # By feature: the index in `rows` of each of its tokens.
        self._indices: dict[str, Array] = {
            name: np.searchsorted(token_indices, samples.token_indices)
            for name, samples in features.items()
        }
        self._has_duplicates = self.rows is not token_indices
        if self._has_duplicates:
            unique_ids = self.rows
            for name, samples in features.items():
                keys, labels = np.zeros(len(token_indices), np.int64), samples.labels.astype("i8")
                keys[self._indices[name]] = 1 + labels + samples.type_ids * (labels.max() + 1)
                _, first_indices, unique_ids = np.unique(
                    unique_ids * (keys.max() + 1) + keys, return_index=True, return_inverse=True
                )
            self.rows = self.rows[first_indices]
            self._indices = {name: unique_ids[indices] for name, indices in self._indices.items()}

    def get_labels(self, feature: str, token_labels: Array) -> Array:
        labels = np.zeros(len(self.rows), token_labels.dtype)
        labels[self._indices[feature]] = token_labels
        return labels

    def count_tokens(self, feature: str, mask: Array) -> Array:
        """Return, for each unique sample, the number of its tokens that `mask` selects."""
        counts = np.bincount(self._indices[feature][mask], minlength=len(self.rows))
        return counts.astype(np.float32 if self._has_duplicates else np.uint8)

    def sum_weights(self, feature: str, mask: Array, weights: Array) -> Array:
        """Sum by unique sample. `weights` has one entry for each token that `mask` selects."""
        return np.bincount(self._indices[feature][mask], weights, len(self.rows)).astype(np.float32)

    def expand(self, feature: str, values: Array) -> Array:
        """Map one value per unique sample to one per token of `feature`."""
        return values[self._indices[feature]]


def read_chunks(states: LayerStates, rows: Array) -> Iterator[Array]:
    step = max(1, min(_CHUNK_BYTES // (4 * states.width), _MAX_CHUNK_ROWS))
    return (states.read_rows(rows[start : start + step]) for start in range(0, len(rows), step))


class ChunkedVectors(ExitStack):
    """`row_count` vectors minus `center`, in a temporary file if they exceed `max_bytes`."""

    def __init__(
        self,
        chunks: Iterator[Array],
        row_count: int,
        scratch_directory: Path | None,
        max_bytes: int = MAX_MEMORY_BYTES,
        device: str = "cpu",
    ):
        super().__init__()
        self.row_count, self.device, self._lock = row_count, device, Lock()
        self.spans: list[slice] = []
        self._host_chunks, self._device_chunks = list[Array](), list[Any]()
        start, is_in_memory = 0, True
        for chunk in chunks:
            if not start:
                self.center, self.width = chunk.mean(0), chunk.shape[1]
                if not (is_in_memory := row_count * self.width * 4 <= max_bytes):
                    self._file = self.enter_context(tempfile.TemporaryFile(dir=scratch_directory))  # noqa: SIM115
            chunk -= self.center
            self.spans.append(slice(start, start := start + len(chunk)))
            if is_in_memory:
                self._host_chunks.append(chunk)
                self._device_chunks.append(move_to_device(chunk, device))
            else:
                self._file.write(chunk.data)
                self._file.flush()

    def get_chunk(self, index: int) -> Array:
        if self._host_chunks:
            return self._host_chunks[index]
        span = self.spans[index]
        shape, offset = (span.stop - span.start, self.width), span.start * self.width * 4
        with self._lock:
            return np.asarray(np.memmap(self._file, np.float32, "r", offset, shape))

    def get_device_chunk(self, index: int) -> Any:
        if self._host_chunks:
            return self._device_chunks[index]
        return move_to_device(self.get_chunk(index), self.device)

    def __iter__(self) -> Iterator[Array]:
        return map(self.get_chunk, range(len(self.spans)))

    def compute_std(self, weights: Array) -> Array:
        """Map weights (n, rows) to weighted standard deviations (n, width); 0 for a constant."""
        fractions = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
        mean, mean_square = np.zeros((2, len(weights), self.width))
        for span, chunk in zip(self.spans, self, strict=True):
            mean += fractions[:, span] @ chunk
            mean_square += fractions[:, span] @ np.square(chunk)
        variance = mean_square - mean**2
        return np.sqrt(np.where(variance > 1e-5 * mean_square, variance, 0)).astype(np.float32)

    def take_rows(self, rows: Array) -> Array:
        """`rows` must be sorted."""
        groups = np.split(rows, np.searchsorted(rows, [span.start for span in self.spans[1:]]))
        chunks = zip(self, groups, self.spans, strict=True)
        return np.concatenate([chunk[group - span.start] for chunk, group, span in chunks])


def invert_nonzero(scales: Array) -> Array:
    """Return `1 / scales`, with 0 for a scale of 0, so that a constant unit is ignored."""
    return np.divide(1, scales, np.zeros_like(scales), where=scales > 0)
