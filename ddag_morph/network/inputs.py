"""A block as network input: a few hashed feature keys for each word and each candidate form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.candidates import InflectionCandidate
from ddag_morph.placeholders.scheme import PlaceholderScheme, WordFeatures
from morphdata.alignment.links import Alignment, Links
from morphdata.corpus.blocks import Block
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.lexicon.feature_bundles import summarize_bundles
from morphdata.numeric.arrays import Array, TokenPositions, hash_text

FOLD_COUNT = 2
# The fold of a line that no network was trained on.
UNSEEN = -1
IDENTITY_KEY_COUNT = 2  # A word's first keys identify it. The others encode its shape and class.
MASKED_SCORE = -1e4  # The logit of a padding form.
_MIN_KEY_COUNT = 3


def _hash_features(namespace: str, *features: str) -> list[int]:
    """Stored embeddings are indexed by these hashes, so the hashed strings must never change."""
    return [hash_text(f"{namespace}{index} {feature}") for index, feature in enumerate(features)]


@lru_cache(2**18)
def _hash_source_word(word: str) -> list[int]:
    lowercase = word.lower()
    shape = f"{lowercase[-1]} {word[0].isupper()}"
    return _hash_features("source", lowercase, lowercase[:4], lowercase[-3:], shape)


@lru_cache(2**18)
def _hash_target_word(word: str, description: WordFeatures) -> list[int]:
    shape = f"{description.normalized[-2:]} {word.rpartition('[')[2][:1].isupper()}"
    return _hash_features(
        "target", word.lower(), description.normalized, description.category, shape
    )


def _hash_candidate(candidate: InflectionCandidate) -> list[int]:
    inflection = f"{candidate.task} {candidate.inflection}"
    bundles = f"{candidate.task} {sorted(candidate.bundles)}"
    return _hash_features("form", inflection, bundles, *summarize_bundles(candidate.bundles))


@dataclass(frozen=True)
class NetworkInputs:
    source: TokenizedCorpus
    target: TokenizedCorpus
    placeholders: PlaceholderBatch
    aligned_offsets: Array  # (target tokens,): the aligned source token's index in its line, or -1.
    alignment_confidence: Array  # (target tokens,), from 0 to 3.
    keys: tuple[Array, Array, Array]  # A row for each source type, target type and candidate.

    @classmethod
    def from_block(
        cls, block: Block, placeholders: PlaceholderBatch, links: Links, scheme: PlaceholderScheme
    ) -> NetworkInputs:
        source, target = TokenPositions(block.source), TokenPositions(block.target)
        alignment = Alignment(links, source, target, block.source.starts)
        anchors = alignment.anchor[:-1]
        offsets = np.where(anchors >= 0, anchors - source.start[anchors], -1).astype(np.int16)
        target_keys = (
            _hash_target_word(word, scheme.get_word_features(word)) for word in block.target.types
        )
        keys = (
            _stack_keys(map(_hash_source_word, block.source.types), 4),
            _stack_keys(target_keys, 4),
            _stack_keys(map(_hash_candidate, placeholders.candidates), 6),
        )
        confidence = alignment.confidence[:-1].astype(np.int8)
        return cls(block.source, block.target, placeholders, offsets, confidence, keys)

    def encode_keys(self, vocabulary: Array) -> list[Array]:
        """Return each table of `keys` as indices into `vocabulary`, with 0 for an unknown key.

        Each has an extra last row, for padding and for a side without words.
        """
        tables = []
        for keys in self.keys:
            indices = np.searchsorted(vocabulary, keys, side="right") - 1
            tables.append(np.pad(indices * (vocabulary[indices] == keys), ((0, 1), (0, 0))))
        return tables


class TrainingBlock(NamedTuple):
    inputs: NetworkInputs
    gold_mask: Array  # (placeholders, forms)
    folds: Array  # (lines,). No network is trained on UNSEEN.


def _stack_keys(rows: Iterable[list[int]], column_count: int) -> Array:
    return np.array(list(rows), np.int64).reshape(-1, column_count)


def build_key_vocabulary(blocks: Sequence[NetworkInputs]) -> Array:
    """Return the frequent keys, sorted. The first entry is -1, and represents all rare keys."""
    keys, counts = [np.array([-1])], [np.array([_MIN_KEY_COUNT])]
    for inputs in blocks:
        for table, text in zip(inputs.keys, (inputs.source, inputs.target, None), strict=True):
            row_counts = np.bincount(text.ids, minlength=len(table)) if text else _MIN_KEY_COUNT
            keys.append(table.ravel())
            counts.append(np.broadcast_to(row_counts, len(table)).repeat(table.shape[1]))
    unique_keys, indices = np.unique(np.concatenate(keys), return_inverse=True)
    return unique_keys[np.bincount(indices, np.concatenate(counts)) >= _MIN_KEY_COUNT]
