"""The categorical features of a placeholder in any language: one hash for each template."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.scheme import PlaceholderScheme
from morphdata.alignment.links import Alignment, Links
from morphdata.corpus.blocks import Block
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.numeric.arrays import (
    NO_INDEX,
    Array,
    TokenPositions,
    bucket_distances,
    hash_templates,
    hash_text,
)

type TemplateColumns = Iterator[tuple[Array, ...]]  # Each tuple is hashed into one feature.


@dataclass(frozen=True)
class SparseFeatures:
    """The sparse features of a block's placeholders."""

    keys: Array  # (slots, templates)
    anchors: Array  # (slots,): the aligned source token, or a nearby one.
    # Masks of slots whose accuracy is reported separately, by task name and subset name.
    subsets: dict[str, dict[str, Array]] = field(default_factory=dict)
    learned_inputs: Any = None  # The input of the learned templates.


class TrainingBatch(NamedTuple):
    sparse_features: SparseFeatures
    slots: PlaceholderBatch
    gold_mask: Array  # (slots, forms): the gold forms.
    line_hashes: Array  # (slots,): the hash of each slot's source line.
    is_training: Array  # (slots,): False in held-out lines.


class Templates:
    """The generic templates. A subclass may add templates with trained parameters."""

    def __init__(self, scheme: PlaceholderScheme, sparse: bool = True):
        self._scheme, self._sparse = scheme, sparse

    def extract_features(
        self, block: Block, slots: PlaceholderBatch, links: Links
    ) -> SparseFeatures:
        source_positions, target_positions = (
            TokenPositions(block.source),
            TokenPositions(block.target),
        )
        alignment = Alignment(links, source_positions, target_positions, block.source.starts)
        columns: list[tuple[Array, ...]] = [(np.zeros(len(slots), int),)]
        if self._sparse:
            target = _TargetColumns(block.target, target_positions, self._scheme)
            columns += _generate_target_templates(target, slots.token_indices)
            columns += _generate_source_templates(
                target, slots.token_indices, block.source, source_positions, alignment
            )
        return SparseFeatures(hash_templates(columns), alignment.anchor[slots.token_indices])

    def fit(self, batches: Sequence[TrainingBatch], seed: int) -> None:
        """The generic templates have no parameters."""

    def compute_learned_features(
        self, features: SparseFeatures, line_hashes: Array, is_training: Array
    ) -> tuple[Array, Array]:
        """Return the learned keys and real values, out of fold for the slots of `is_training`."""
        return features.keys[:, :0], np.empty((len(line_hashes), 0), np.float32)

    def to_arrays(self) -> dict[str, Array]:
        return {}

    def load(self, arrays: Mapping[str, Array]) -> None:
        """The generic templates have no parameters."""


def _hash_types(strings: Iterable[str], positions: TokenPositions) -> Array:
    """Map one string for each word type to one hash for each token, plus the sentinel entry."""
    return np.array([*map(hash_text, strings), 0])[positions.ids]


class _TargetColumns:
    def __init__(self, text: TokenizedCorpus, positions: TokenPositions, scheme: PlaceholderScheme):
        descriptions = list(map(scheme.get_word_features, text.types))
        self.positions, self._type_tags = positions, [item.tag for item in descriptions]
        self.word = _hash_types(map(str.lower, text.types), positions)
        self.category = _hash_types((item.category for item in descriptions), positions)
        self.tag = _hash_types(self._type_tags, positions)
        self.suffix = _hash_types((item.normalized[-2:] for item in descriptions), positions)

    def find_nearest(self, tokens: Array, tag: str) -> Iterator[tuple[Array, Array]]:
        """Yield the nearest token with `tag` on the left, then on the right, with distance bins."""
        type_mask = [type_tag.startswith(tag) for type_tag in self._type_tags]
        mask = np.array([*type_mask, False])[self.positions.ids]
        for search in (self.positions.find_previous, self.positions.find_next):
            nearest = search(mask)[tokens]
            distances = np.minimum(bucket_distances(abs(nearest - tokens)), 5)
            yield nearest, np.where(nearest == NO_INDEX, 0, distances)


def _generate_target_templates(target: _TargetColumns, tokens: Array) -> TemplateColumns:
    word, category, tag, positions = target.word, target.category, target.tag, target.positions
    left, right = positions.left[tokens], positions.right[tokens]
    second_left, second_right = positions.left[left], positions.right[right]
    yield (word[tokens],)
    yield (category[tokens], target.suffix[tokens])
    for neighbor in (left, right, second_left, second_right):
        yield (word[neighbor],)
    yield (word[tokens], word[left])
    yield (word[tokens], word[right])
    yield (word[second_left], word[left])
    yield (category[left], category[tokens])
    yield (category[tokens], category[right])
    yield (word[left], category[right], tag[second_right])
    yield (word[second_left], tag[left], category[tokens])
    for noun, distance in target.find_nearest(tokens, "NOUN"):
        yield (category[noun], distance, tag[left])
        yield (word[noun], distance < 3)
    for pronoun, distance in target.find_nearest(tokens, "PRON"):
        yield (word[pronoun], distance, tag[tokens])
    for verb, distance in target.find_nearest(tokens, "VERB"):
        yield (word[verb], np.minimum(distance, 3))
    preposition, distance = next(target.find_nearest(tokens, "ADP"))
    yield (word[preposition], distance, category[right])


def _generate_source_templates(
    target: _TargetColumns,
    tokens: Array,
    source: TokenizedCorpus,
    positions: TokenPositions,
    alignment: Alignment,
) -> TemplateColumns:
    word = _hash_types(map(str.lower, source.types), positions)
    suffix = _hash_types((text[-2:].lower() for text in source.types), positions)
    last_letter = _hash_types((text[-1].lower() for text in source.types), positions)
    anchor, confidence = alignment.anchor[tokens], alignment.confidence[tokens]
    left, right = positions.left[anchor], positions.right[anchor]
    yield (word[anchor], target.word[tokens])
    yield (word[anchor], confidence > 1)
    yield (suffix[anchor], confidence, target.tag[tokens])
    yield (word[left], confidence > 1)
    yield (word[right],)
    yield (word[positions.left[left]], word[left])
    yield (word[left], last_letter[anchor], target.category[tokens])
    for noun, distance in target.find_nearest(tokens, "NOUN"):
        aligned, is_confident = alignment.anchor[noun], alignment.confidence[noun] > 1
        yield (last_letter[aligned], is_confident, target.category[noun], np.minimum(distance, 3))
        yield (word[aligned], target.word[noun], distance < 3)
    for pronoun, distance in target.find_nearest(tokens, "PRON"):
        yield (word[alignment.anchor[pronoun]], target.word[pronoun], np.minimum(distance, 3))
