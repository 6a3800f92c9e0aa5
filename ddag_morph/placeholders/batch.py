"""The placeholders of many lines, as arrays with one row a slot and one column a candidate form."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ddag_morph.placeholders.candidates import CandidateSet, InflectionCandidate
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.numeric.arrays import Array


@dataclass(frozen=True)
class PlaceholderBatch:
    """A slot is one occurrence of a placeholder."""

    token_indices: Array  # (slots,): token indices.
    line_indices: Array  # (slots,)
    candidate_sets: list[CandidateSet]
    set_indices: Array  # (slots,): indices into the candidate sets.
    candidates: list[InflectionCandidate]
    candidate_indices: Array  # (slots, forms): indices into the candidates, padded with -1.

    @classmethod
    def from_text(
        cls, text: TokenizedCorpus, get_candidates: Callable[[str], CandidateSet | None]
    ) -> PlaceholderBatch:
        by_type = list(map(get_candidates, text.types))
        candidate_sets = list(filter(None, by_type))
        is_slot = np.array([candidates is not None for candidates in by_type], bool)
        token_indices = np.flatnonzero(is_slot[text.ids])
        set_indices = (np.cumsum(is_slot) - 1)[text.ids[token_indices]]
        layouts: dict[tuple[InflectionCandidate, ...], int] = {}
        layout_indices = [
            layouts.setdefault(item.candidates, len(layouts)) for item in candidate_sets
        ]
        options: dict[InflectionCandidate, int] = {}
        table = np.full((len(layouts), max(map(len, layouts), default=1)), -1, np.int32)
        for row, layout in zip(table, layouts, strict=True):
            row[: len(layout)] = [options.setdefault(option, len(options)) for option in layout]
        table = table[np.array(layout_indices, int)[set_indices]]
        lines = text.get_line_indices(token_indices)
        return cls(token_indices, lines, candidate_sets, set_indices, list(options), table)

    def __len__(self) -> int:
        return len(self.token_indices)

    def select(self, rows: Array) -> PlaceholderBatch:
        return replace(
            self,
            token_indices=self.token_indices[rows],
            line_indices=self.line_indices[rows],
            set_indices=self.set_indices[rows],
            candidate_indices=self.candidate_indices[rows],
        )

    def get_candidate_set(self, slot: int) -> CandidateSet:
        return self.candidate_sets[self.set_indices[slot]]

    @cached_property
    def form_mask(self) -> Array:
        """(slots, forms): False for padding."""
        return self.candidate_indices >= 0

    @cached_property
    def tasks(self) -> Array:
        """(slots,): task indices."""
        return np.array([option.task for option in self.candidates], int)[
            self.candidate_indices[:, 0]
        ]

    @cached_property
    def inflections(self) -> Array:
        """(slots, forms): inflection indices, padded with 0."""
        return np.array([*(option.inflection for option in self.candidates), 0], np.int16)[
            self.candidate_indices
        ]

    def to_mask(self, form_indices: Array) -> Array:
        """Convert (slots,) `form_indices` to a one-hot (slots, forms) mask."""
        return form_indices[:, None] == np.arange(self.candidate_indices.shape[1])
