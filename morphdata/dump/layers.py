"""A dump's layers: their vectors, and their order by name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphdata.dump.arrays import Matrix
from morphdata.dump.shards import WORDS_FILE
from morphdata.errors import InputError

MAX_WIDTH = 32_768


@dataclass(frozen=True)
class LayerShard:
    """One shard's matrix and, if its words share rows, each word's row index."""

    matrix: Matrix
    word_rows: NDArray[Any] | None

    @classmethod
    def from_matrices(cls, matrix: Matrix, index: Matrix | None, word_count: int) -> LayerShard:
        shape, dtype = matrix.shape, matrix.dtype
        if len(shape) != 2 or dtype.kind != "f" or not 0 < shape[1] <= MAX_WIDTH:
            expected = f"floats of shape (words, width), at most {MAX_WIDTH} wide"
            raise InputError(f"must hold {expected}, not {dtype} of {shape}", matrix.path)
        per_word = index or matrix
        if per_word.shape[:1] != (word_count,):
            row_count = per_word.shape[0] if per_word.shape else 0
            message = f"has {row_count} rows, but {WORDS_FILE} has {word_count} words"
            raise InputError(message, per_word.path)
        if index is None:
            return cls(matrix, None)
        if not _is_valid_index(word_rows := index.load(), matrix.shape[0]):
            raise InputError(f"must hold one row number of {matrix.path} per word", index.path)
        return cls(matrix, word_rows)

    def get_word_rows(self) -> NDArray[np.int64]:
        if self.word_rows is None:
            return np.arange(self.matrix.shape[0])
        return self.word_rows.astype(np.int64)


def _is_valid_index(index: NDArray[Any], row_count: int) -> bool:
    if index.ndim != 1 or index.dtype.kind not in "iu":
        return False
    return not len(index) or (index.min() >= 0 and index.max() < row_count)


class LayerStates:
    """One layer's vectors, over all shards. Several words may share a row."""

    def __init__(self, shards: Sequence[LayerShard]):
        self._matrices = [shard.matrix for shard in shards]
        self.path, self.width = self._matrices[0].path, self._matrices[0].shape[1]
        for matrix in self._matrices:
            if matrix.shape[1] != self.width:
                message = f"is {matrix.shape[1]} wide, but {self.path} is {self.width}"
                raise InputError(message, matrix.path)
        self._starts = np.cumsum([0, *(matrix.shape[0] for matrix in self._matrices)])
        self._index = None
        if any(shard.word_rows is not None for shard in shards):
            offsets = zip(shards, self._starts, strict=False)
            self._index = np.concatenate([shard.get_word_rows() + row for shard, row in offsets])

    def get_row_indices(self, token_indices: NDArray[np.integer]) -> NDArray[np.integer]:
        """Return the row of each token. Without an index, this is `token_indices` itself."""
        return token_indices if self._index is None else self._index[token_indices]

    def read_rows(self, rows: NDArray[np.integer]) -> NDArray[np.float32]:
        """Return the vectors of `rows`, of shape (len(rows), width)."""
        if (np.diff(rows) < 0).any():
            unique_rows, inverse = np.unique(rows, return_inverse=True)
            return self.read_rows(unique_rows)[inverse]
        vectors = np.empty((len(rows), self.width), np.float32)
        bounds = pairwise(np.searchsorted(rows, self._starts))
        for matrix, first_row, (start, end) in zip(
            self._matrices, self._starts, bounds, strict=False
        ):
            matrix.read_rows(rows[start:end] - first_row, vectors[start:end])
        with np.errstate(all="ignore"):
            is_finite = np.isfinite(np.vecdot(vectors, vectors))
        if not is_finite.all():
            raise InputError(f"row {rows[~is_finite][0]} holds NaN or infinity", self.path)
        return vectors


def is_decoder_layer(name: str) -> bool:
    return bool(re.search(r"(?<![a-z])dec(oder)?(?![a-z])", name.lower()))


def get_layer_sort_key(name: str) -> tuple[bool, bool, str]:
    """Sort key: encoder before decoder, embeddings first in each, layer_2 before layer_10."""
    is_embedding = bool(re.search(r"(?<![a-z])emb", name.lower()))
    padded_name = re.sub("[0-9]+", lambda digits: digits[0].zfill(12), name)
    return is_decoder_layer(name), not is_embedding, padded_name


def find_top_layer(names: Iterable[str]) -> str:
    """Return the last whole layer: `encoder.3`, not `encoder.3.cell` or a decoder layer."""

    def get_sort_key(name: str) -> tuple[bool, bool, bool, bool, str]:
        has_standard_name = bool(re.fullmatch(r"\w+\.(\d+|output)", name))
        is_sublayer = any(name.startswith((f"{other}.", f"{other}_")) for other in all_names)
        is_decoder, is_contextual, padded_name = get_layer_sort_key(name)
        return has_standard_name, not is_sublayer, is_contextual, not is_decoder, padded_name

    all_names = list(names)
    return max(all_names, key=get_sort_key)
