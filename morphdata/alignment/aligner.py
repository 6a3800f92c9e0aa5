"""Word alignment by two hidden Markov models that are trained to agree (Liang et al., 2006).

The tables are estimated on simplified text and then frozen, so a sentence's links are the same in
training and in restoration, and do not depend on the other sentences.
"""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
from scipy.sparse import csr_array

from morphdata.alignment import hmm
from morphdata.alignment.links import Links
from morphdata.console import track_progress
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array, hash_text
from morphdata.numeric.hash_table import build_hash_table
from morphdata.numeric.parallel import map_in_threads

_STEM_LETTERS, _COGNATE_LETTERS = 5, 4
_ITERATIONS, _MAX_TRAINING_WORDS = 3, 100
_PROBABILITY_FLOOR, _MIN_DICE, _MIN_COUNT = 1e-6, 0.002, 0.01
_MIN_ENTRY_FRACTION = 0.4
_PARTITION_COUNT = 4  # Fixed, so that floating-point sums do not depend on the number of cores.


@lru_cache(2**18)
def _get_word_keys(word: str) -> tuple[str, int]:
    """Return the word's stem, and a hash that it shares with its cognates, or 0 if it is short."""
    word = word.lower()
    ascii_word = unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode()
    is_distinctive = len(ascii_word) >= _COGNATE_LETTERS or not word.isalpha()
    cognate_key = hash_text(ascii_word[:_COGNATE_LETTERS] or word) >> 33 if is_distinctive else 0
    return word[:_STEM_LETTERS], cognate_key


@stored_keys("source", "target", "pairs", "counts", "source_counts", "target_counts")
@dataclass(frozen=True)
class Aligner:
    """Translation tables over word stems."""

    source_stems: Array  # A stem's id is its index plus 1.
    target_stems: Array
    pair_keys: Array  # Sorted `target_id << 32 | source_id`. Key 0 stands for all others.
    link_counts: Array  # (pairs,) expected link counts.
    source_counts: Array  # By stem id, the number of sentences that contain it.
    target_counts: Array

    @classmethod
    def fit(
        cls, source: TokenizedCorpus, target: TokenizedCorpus, model1_iterations: int = 0
    ) -> Aligner:
        """Run EM. The first `model1_iterations` ignore word order, and find long-distance links."""
        lines = _find_nonempty_lines(source, target)
        lines = lines[np.maximum(source.lengths, target.lengths)[lines] <= _MAX_TRAINING_WORDS]
        model = cls._from_cooccurrence(source.select_lines(lines), target.select_lines(lines))
        table = model._pair_table
        schedule = [False] * model1_iterations + [True] * _ITERATIONS
        for use_hmm in track_progress(schedule, "Aligning", len(schedule)):
            sides = model._encode_texts(source, target)
            count_links = partial(hmm.compute_expected_counts, *sides, table, use_hmm)
            partitions = np.array_split(lines, _PARTITION_COUNT)
            counts = np.zeros_like(model.link_counts)
            for partial_counts in map_in_threads(count_links, partitions):
                counts[1:] += partial_counts[1:]
            model = replace(model, link_counts=counts)
        mask = (model.link_counts > _MIN_COUNT) | (model.pair_keys == 0)
        return replace(model, pair_keys=model.pair_keys[mask], link_counts=model.link_counts[mask])

    @classmethod
    def _from_cooccurrence(cls, source: TokenizedCorpus, target: TokenizedCorpus) -> Aligner:
        source_stems, source_matrix = _build_occurrence_matrix(source)
        target_stems, target_matrix = _build_occurrence_matrix(target)
        joint = (target_matrix.T.tocsr() @ source_matrix).sorted_indices().tocoo()
        source_counts, target_counts = source_matrix.sum(0), target_matrix.sum(0)
        dice = 2 * joint.data / (target_counts[joint.row] + source_counts[joint.col])
        mask = dice > _MIN_DICE
        pairs = np.append(0, joint.row[mask].astype(np.int64) << 32 | joint.col[mask])
        counts = np.pad((joint.data * dice)[mask], (1, 0)).astype(np.float32)
        return cls(source_stems, target_stems, pairs, counts, source_counts, target_counts)

    def align(self, source: TokenizedCorpus, target: TokenizedCorpus) -> Links:
        """Link each word of either language to its most probable counterpart."""
        sides, lines = self._encode_texts(source, target), _find_nonempty_lines(source, target)
        links, posteriors = hmm.find_best_links(*sides, self._pair_table, lines)
        return Links(links[:, 0], links[:, 1], posteriors)

    @cached_property
    def dictionary_lookups(self) -> list[Callable[[str], str | None]]:
        """For the source and the target, a function from a word to the id of its dictionary entry.

        An entry is a pair of stems that are mostly linked to each other.
        """
        sides = self.pair_keys & 0xFFFFFFFF, self.pair_keys >> 32
        totals = [np.bincount(stem_ids, self.link_counts)[stem_ids] for stem_ids in sides]
        is_entry = self.link_counts > np.maximum(_MIN_ENTRY_FRACTION * np.maximum(*totals), 2)
        entries = np.flatnonzero(is_entry)
        # A stem's most frequent entry comes last, and overwrites its others.
        entries = entries[np.argsort(self.link_counts[entries], kind="stable")]

        def create_lookup(stems: Array, stem_ids: Array) -> Callable[[str], str | None]:
            entry_ids = {stems[stem_ids[entry] - 1]: f"entry {entry}" for entry in entries}
            return lambda word: entry_ids.get(_get_word_keys(word)[0])

        return list(map(create_lookup, (self.source_stems, self.target_stems), sides, strict=True))

    @cached_property
    def _pair_table(self) -> Array:
        return build_hash_table(self.pair_keys)

    @cached_property
    def _emission_tables(self) -> list[tuple[dict[str, int], Array, Array]]:
        """For each side: its stem ids, translation probabilities and null probabilities."""
        tables = []
        for stems, other_ids, sentence_counts in (
            (self.source_stems, self.pair_keys >> 32, self.source_counts),
            (self.target_stems, self.pair_keys & 0xFFFFFFFF, self.target_counts),
        ):
            totals = np.bincount(other_ids, self.link_counts)[other_ids] + 1
            translation = self.link_counts / totals + _PROBABILITY_FLOOR
            null = sentence_counts / (sentence_counts.sum() + 1) + 10 * _PROBABILITY_FLOOR
            stem_ids = {stem: stem_id for stem_id, stem in enumerate(stems.tolist(), 1)}
            tables.append((stem_ids, translation.astype("f4"), null.astype("f4")))
        return tables

    def _encode_texts(self, *texts: TokenizedCorpus) -> tuple[hmm.EncodedSide, hmm.EncodedSide]:
        sides = []
        for text, (id_table, *probabilities) in zip(texts, self._emission_tables, strict=True):
            keys = list(map(_get_word_keys, text.types))
            stem_ids = np.array([id_table.get(stem, 0) for stem, _ in keys], np.int32)[text.ids]
            cognate_keys = np.array([key for _, key in keys], np.int32)[text.ids]
            lengths = np.array(text.lengths)
            sides.append(
                hmm.EncodedSide(stem_ids, cognate_keys, text.starts, lengths, *probabilities)
            )
        return sides[0], sides[1]


def _find_nonempty_lines(source: TokenizedCorpus, target: TokenizedCorpus) -> Array:
    return np.flatnonzero((source.lengths > 0) & (target.lengths > 0))


def _build_occurrence_matrix(text: TokenizedCorpus) -> tuple[Array, csr_array]:
    """Return the text's stems, and the binary (lines, stem ids) matrix of their occurrences."""
    type_stems = [_get_word_keys(word)[0] for word in text.types]
    stems, indices = np.unique(type_stems, return_inverse=True)
    ends, ones = np.append(0, np.cumsum(text.lengths)), np.ones(len(text.ids), np.float32)
    matrix = csr_array((ones, indices[text.ids] + 1, ends), shape=(len(text), len(stems) + 1))
    matrix.sum_duplicates()
    return stems, matrix.sign()
