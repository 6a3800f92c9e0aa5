"""Arrange token sequences in the rows of a batch, so that a common prefix is computed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from morphdata.sequences import count_common_prefix

# A row takes more sequences while it is narrower than this, or while they mostly repeat it.
_MIN_ROW_WIDTH, _MAX_ROW_WIDTH = 48, 256


class InputSequence(NamedTuple):
    ids: tuple[int, ...]
    # The row of the prompt's modified states, or -1. Only sequences of one owner share states.
    owner: int = -1
    target_index: int = 0  # The sequence's row for interventions on the target side.


def _count_shared_tokens(sequences: Sequence[InputSequence], index: int, start: int) -> int:
    """Return how many tokens after `start` a sequence shares with the previous one."""
    if index == 0 or sequences[index].owner != sequences[index - 1].owner:
        return 0
    return count_common_prefix(sequences[index].ids[start:], sequences[index - 1].ids[start:])


def group_sequences(sequences: Sequence[InputSequence], start: int) -> Iterator[tuple[range, int]]:
    """Yield each run of neighbors that forms one prefix tree, and its number of tokens."""
    first = width = 0
    for index, sequence in enumerate(sequences):
        shared_count = _count_shared_tokens(sequences, index, start)
        new_count = len(sequence.ids) - start - shared_count
        max_width = _MIN_ROW_WIDTH
        if 2 * shared_count >= new_count:
            max_width = max(_MAX_ROW_WIDTH, 2 * (shared_count + new_count))
        if index and width + new_count > max_width:
            yield range(first, index), width
            first, width, new_count = index, 0, shared_count + new_count
        width += new_count
    yield range(first, len(sequences)), width


@dataclass(frozen=True)
class Layout:
    """A batch (rows, width) of the sequences' tokens from position `start` on."""

    tokens: NDArray[np.int64]
    positions: NDArray[np.int64]
    owners: NDArray[np.int64]  # -1 for padding too.
    target_indices: NDArray[np.int64]  # For a shared token, that of its last sequence.
    indices: list[NDArray[np.int64]]  # For each sequence, its tokens' indices in the flat batch.
    start: int

    @classmethod
    def from_prefix_trees(cls, sequences: Sequence[InputSequence], start: int) -> Self:
        """Each row holds a prefix tree, which needs `build_tree_mask` and explicit positions."""
        groups = list(group_sequences(sequences, start))
        layout = cls._allocate((len(groups), max(width for _, width in groups)), start)
        for row, (group, _) in enumerate(groups):
            end = row * layout.tokens.shape[1]
            for index in group:
                shared_count = (
                    0 if index == group[0] else _count_shared_tokens(sequences, index, start)
                )
                shared = layout.indices[-1][:shared_count] if shared_count else np.arange(0)
                new_count = len(sequences[index].ids) - start - shared_count
                layout._add(sequences[index], np.append(shared, np.arange(end, end + new_count)))
                end += new_count
        return layout

    @classmethod
    def from_rows(cls, sequences: Sequence[InputSequence], is_padded_left: bool = False) -> Self:
        """Each row holds one whole sequence."""
        width = max(len(sequence.ids) for sequence in sequences)
        layout = cls._allocate((len(sequences), width), 0)
        for row, sequence in enumerate(sequences):
            first = row * width + is_padded_left * (width - len(sequence.ids))
            layout._add(sequence, np.arange(first, first + len(sequence.ids)))
        return layout

    @classmethod
    def from_step(cls, prompts: Sequence[InputSequence], step: int) -> Self:
        """Each row holds the position of the token that a search appended at `step`, from 1."""
        layout = cls._allocate((len(prompts), 1), 0)
        layout.positions[:, 0] = [len(prompt.ids) + step - 1 for prompt in prompts]
        layout.owners[:, 0] = [prompt.owner for prompt in prompts]
        layout.target_indices[:, 0] = [prompt.target_index for prompt in prompts]
        return layout

    @classmethod
    def _allocate(cls, shape: tuple[int, int], start: int) -> Self:
        zeros = np.zeros(shape, np.int64)
        return cls(zeros, zeros.copy(), zeros - 1, zeros.copy(), [], start)

    def _add(self, sequence: InputSequence, indices: NDArray[np.int64]) -> None:
        self.tokens.flat[indices] = sequence.ids[self.start :]
        self.positions.flat[indices] = np.arange(self.start, len(sequence.ids))
        self.owners.flat[indices] = sequence.owner
        self.target_indices.flat[indices] = sequence.target_index
        self.indices.append(indices)

    def build_padding_mask(self) -> NDArray[np.int64]:
        """Return (rows, width), with 0 for padding."""
        mask = np.zeros_like(self.tokens)
        mask.flat[np.concatenate(self.indices)] = 1
        return mask

    def build_tree_mask(self) -> NDArray[np.bool_]:
        """Return (rows, width, start + width): a token attends to its ancestors and itself."""
        row_count, width = self.tokens.shape
        mask = np.tile(np.eye(width, dtype=bool), (row_count, 1, 1))
        for indices in filter(len, self.indices):
            columns = indices % width
            mask[indices[0] // width, columns[:, None], columns] = np.tri(len(columns), dtype=bool)
        return np.pad(mask, ((0, 0), (0, 0), (self.start, 0)), constant_values=True)

    def find_first_occurrences(self, prefix_length: int) -> NDArray[np.bool_]:
        """Return (rows, width) for whole sequences: whether a state differs from the one above.

        No state within the first `prefix_length` positions is modified.
        """
        is_real = self.build_padding_mask() > 0
        differs = (self.tokens != np.roll(self.tokens, 1, 0)) | ~np.roll(is_real, 1, 0)
        differs[:, prefix_length:] |= (self.owners != np.roll(self.owners, 1, 0))[:, prefix_length:]
        differs[0] = True
        return np.maximum.accumulate(differs, 1) & is_real
