"""A tagger that is trained on a treebank, for any language.

The tag and each feature have a log-linear classifier over hashed features of a window of words.
The lexicon's analyses of those words are features and not constraints, so unknown words are tagged
from their affixes and their context.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Self
from zlib import crc32

import numpy as np

from morphdata.analysis.predictions import Prediction
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.lexicon.feature_bundles import format_bundle, parse_bundle
from morphdata.numeric.arrays import Array
from morphdata.numeric.jit import jit_compile

# Returns a word's possible tags, genders and numbers, cases, and other feature values.
type WordDescriber = Callable[[str], tuple[str, str, str, str]]

_ROW_COUNT, _EPOCH_COUNT, _LEARNING_RATE = 2**18 - 5, 4, 0.25
_MIN_VALUE_PROBABILITY = 0.8
_MIN_VALUE_COUNT, _MIN_WORD_COUNT = 3, 2
_MAX_ADPOSITION_DISTANCE = 4
# The attributes of a word type. Those from _TAGS to _OTHER_VALUES come from the lexicon.
_WORD, _TAGS, _AGREEMENT, _CASES, _OTHER_VALUES, _SHAPE, _PREFIX = range(7)
_SUFFIX_1, _SUFFIX_2, _SUFFIX_3, _SUFFIX_4, _IS_ADPOSITION = range(7, 12)
_ADPOSITION_OFFSET = 99  # Stands for the offset of the nearest preceding adposition.
# Each template is a conjunction of (offset, attribute) pairs.
_TEMPLATES = [
    [],
    *([(0, attribute)] for attribute in range(_IS_ADPOSITION)),
    *(
        [(offset, attribute)]
        for offset in (-2, -1, 1, 2)
        for attribute in (_WORD, _TAGS, _AGREEMENT, _CASES)
    ),
    *([(offset, attribute)] for offset in (-1, 1) for attribute in (_SUFFIX_2, _SHAPE)),
    *([(offset, _TAGS)] for offset in (-3, 3)),
    *([(offset, _WORD), (0, _AGREEMENT)] for offset in (-2, -1)),
    *([(0, _WORD), (offset, _AGREEMENT)] for offset in (1, 2)),
    *([(0, _TAGS), (offset, _TAGS)] for offset in (-1, 1)),
    [(0, _WORD), (-1, _TAGS)],
    [(-2, _TAGS), (-1, _TAGS), (0, _SHAPE)],
    [(_ADPOSITION_OFFSET, _WORD)],
]
_PADDING = 3  # The largest offset.


class TreebankTagger:
    def __init__(self, describe_word: WordDescriber):
        """Create a tagger without weights, which `fit` or `restore_state` adds."""
        self._describe_word = describe_word
        self._get_attributes = lru_cache(2**17)(self._compute_attributes)

    def fit(self, text: TokenizedCorpus, labels: Sequence[Prediction]) -> Self:
        """Train on the tokens of `text`, each of which has one of `labels`."""
        self._word_counts = Counter(text.map_words(str.lower).count_words())
        targets = self._encode_labels(labels)
        self._weights = np.zeros((_ROW_COUNT, self._bounds[-1]), np.float32)

        # A word that occurs once stands in for an unknown word in half of the epochs.
        attributes = np.array(list(map(self._get_attributes, text.types)))
        masked_attributes = attributes.copy()
        masked_attributes[:, _TAGS:_SHAPE] = crc32(b"")
        attributes = np.vstack([attributes, masked_attributes])
        is_hapax = np.array([self._word_counts[word.lower()] == 1 for word in text.types])[text.ids]
        rng, squared_gradients = np.random.default_rng(0), np.ones(_ROW_COUNT, np.float32)
        for _ in range(_EPOCH_COUNT):
            is_masked = is_hapax & (rng.random(len(is_hapax)) < 0.5)
            rows = _hash_features(attributes[text.ids + is_masked * len(text.types)], text.lengths)
            order = rng.permutation(len(rows))
            _train_epoch(self._weights, squared_gradients, rows, targets, self._bounds, order)
        return self

    def export_state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return JSON and arrays, without the rows of weights that no feature has updated."""
        rows = np.flatnonzero(self._weights.any(axis=1))
        arrays = {"bounds": self._bounds, "rows": rows, "weights": self._weights[rows]}
        return {"word_counts": self._word_counts, "columns": self._columns}, arrays

    def restore_state(self, content: dict[str, Any], arrays: dict[str, Array]) -> Self:
        self._word_counts, self._bounds = Counter(content["word_counts"]), arrays["bounds"]
        self._columns: list[tuple[str, str]] = list(map(tuple, content["columns"]))
        self._weights = np.zeros((_ROW_COUNT, self._bounds[-1]), np.float32)
        self._weights[arrays["rows"]] = arrays["weights"]
        return self

    def _encode_labels(self, labels: Sequence[Prediction]) -> Array:
        """Assign a column to each value, and return the (token_count, classifier_count) columns."""
        label_counts, value_counts = Counter(labels), defaultdict[str, Counter[str]](Counter)
        for label, count in label_counts.items():
            for name, value in parse_bundle(label.bundle).items():
                value_counts[name][value] += count
        # The classifier of the tag has the empty name. The empty value is an absent feature.
        self._columns = [("", tag) for tag in sorted({label.tag for label in label_counts})]
        bounds = [0, len(self._columns)]
        for name, counts in sorted(value_counts.items()):
            values = sorted(value for value in counts if counts[value] >= _MIN_VALUE_COUNT)
            self._columns += [(name, value) for value in ("", *values)]
            bounds.append(len(self._columns))
        self._bounds = np.array(bounds)
        indices = {column: index for index, column in enumerate(self._columns)}
        targets = {}
        for label in label_counts:
            features = {"": label.tag, **parse_bundle(label.bundle)}
            names = (self._columns[start][0] for start in bounds[:-1])
            targets[label] = [
                indices.get((name, features.get(name, "")), start)
                for name, start in zip(names, bounds, strict=False)
            ]
        return np.array([targets[label] for label in labels], np.int32)

    def _compute_attributes(self, word: str) -> list[int]:
        lower, description = word.lower(), self._describe_word(word)
        shape = f"{word[0].isupper()}{word.isupper()}{word[0].isdigit()}{word.isalpha()}"
        identity = lower if self._word_counts[lower] >= _MIN_WORD_COUNT else ""
        suffixes = [lower[-length:] for length in range(1, 5)]
        attributes = [identity, *description, shape, lower[:2], *suffixes]
        hashes = [crc32(attribute.encode(errors="replace")) for attribute in attributes]
        return [*hashes, "ADP" in description[0]]

    def predict(self, text: TokenizedCorpus) -> list[Prediction]:
        if not len(text.ids):
            return []
        attributes = np.array(list(map(self._get_attributes, text.types)))
        rows = _hash_features(attributes[text.ids], text.lengths)
        columns, probabilities = _select_columns(self._weights, rows, self._bounds)
        columns[:, 1:] = np.where(probabilities < _MIN_VALUE_PROBABILITY, -1, columns)[:, 1:]
        keys = list(map(tuple, columns.tolist()))
        labels = {key: self._decode_columns(key) for key in set(keys)}
        return [
            Prediction(*labels[key], confidence)
            for key, confidence in zip(keys, probabilities[:, 0].tolist(), strict=True)
        ]

    def _decode_columns(self, indices: Sequence[int]) -> tuple[str, str]:
        features = dict(self._columns[index] for index in indices if index >= 0)
        tag = features.pop("")
        return tag, format_bundle({name: value for name, value in features.items() if value})


def _hash_features(token_attributes: Array, lengths: Array) -> Array:
    """Return the (token_count, template_count) rows of the weight matrix."""
    line_indices = np.repeat(np.arange(len(lengths)), lengths)
    indices = np.arange(len(line_indices)) + _PADDING * (line_indices + 1)
    padded = np.ones((token_attributes.shape[1], indices[-1] + _PADDING + 1), np.int64)
    padded[:, indices] = token_attributes.T  # The padding counts as an adposition.
    all_indices = np.arange(padded.shape[1])
    adpositions = np.maximum.accumulate(all_indices * padded[_IS_ADPOSITION])[indices - 1]
    adpositions[indices - adpositions > _MAX_ADPOSITION_DISTANCE] = 0
    rows = np.empty((len(indices), len(_TEMPLATES)), np.int32)
    for template_index, template in enumerate(_TEMPLATES):
        hashes = np.full(len(indices), template_index + 1)
        for offset, attribute in template:
            sources = adpositions if offset == _ADPOSITION_OFFSET else indices + offset
            hashes = hashes * 1_000_003 + padded[attribute, sources]
        rows[:, template_index] = hashes % _ROW_COUNT
    return rows


@jit_compile
def _compute_probabilities(weights: Array, rows: Array, bounds: Array, output: Array) -> None:
    """Write to `output` one softmax for each range of columns between two `bounds`."""
    output[:] = 0
    for row in rows:
        for column in range(len(output)):
            output[column] += weights[row, column]
    for index in range(len(bounds) - 1):
        maximum, total = -np.inf, 0.0
        for column in range(bounds[index], bounds[index + 1]):
            maximum = max(maximum, output[column])
        for column in range(bounds[index], bounds[index + 1]):
            output[column] = np.exp(output[column] - maximum)
            total += output[column]
        for column in range(bounds[index], bounds[index + 1]):
            output[column] /= total


@jit_compile
def _train_epoch(
    weights: Array,
    squared_gradients: Array,
    rows: Array,
    targets: Array,
    bounds: Array,
    order: Array,
) -> None:
    """Run AdaGrad, with one step size for each row of `weights`."""
    gradient = np.empty(weights.shape[1], np.float32)
    for token in order:
        _compute_probabilities(weights, rows[token], bounds, gradient)
        for column in targets[token]:
            gradient[column] -= 1
        squared_norm = np.square(gradient).sum() / targets.shape[1]
        for row in rows[token]:
            squared_gradients[row] += squared_norm
            step_size = np.float32(_LEARNING_RATE / np.sqrt(squared_gradients[row]))
            for column in range(len(gradient)):
                weights[row, column] -= step_size * gradient[column]


@jit_compile
def _select_columns(weights: Array, rows: Array, bounds: Array) -> tuple[Array, Array]:
    """Return each classifier's best column and its probability: (token_count, classifier_count)."""
    columns = np.empty((len(rows), len(bounds) - 1), np.int64)
    best_probabilities = np.zeros(columns.shape)
    probabilities = np.empty(weights.shape[1], np.float32)
    for token in range(len(rows)):
        _compute_probabilities(weights, rows[token], bounds, probabilities)
        for index in range(len(bounds) - 1):
            for column in range(bounds[index], bounds[index + 1]):
                if probabilities[column] > best_probabilities[token, index]:
                    columns[token, index] = column
                    best_probabilities[token, index] = probabilities[column]
    return columns, best_probabilities
