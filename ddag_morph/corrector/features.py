"""The sparse features of words and edits, and the batches that the network reads."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ddag_morph.corrector.analyzer import Candidate, CorrectorAnalyzer, WordContext
from morphdata.lexicon.feature_bundles import FeatureBundleSet, parse_bundle
from morphdata.numeric.arrays import Array
from morphdata.sequences import count_common_prefix

MASKED_SCORE = -1e4
_MIN_FEATURE_COUNT, _MAX_FEATURES, _MAX_SOURCE_FEATURES = 6, 24_000, 4_000
_MIN_ANALYSIS_PROBABILITY, _CACHE_SIZE = 0.002, 2**19
_BIAS_FEATURE, _KEEP_EDIT = "bias", ("keep",)
_SOURCE_DISTANCE_PENALTY = 6.0  # For the difference of two relative positions.


class Line(NamedTuple):
    """A line, or a part of a long one."""

    words: Sequence[str]
    source_words: Sequence[str] = ()
    expected_words: Sequence[str] = ()  # In training: the correct form of each of `words`.


class Batch(NamedTuple):
    """Lines of equal length. A bag is a set of features, and a slot a word that has candidates.

    The fields are NumPy arrays, or in training torch tensors.
    """

    feature_ids: Any  # (features,): the concatenated bags.
    feature_weights: Any  # (features,)
    bag_offsets: Any  # (bags,)
    word_bags: Any  # (lines, words)
    source_bags: Any  # (lines, source words). It has no columns if there is no source.
    source_biases: Any  # (lines, words, source words): added to the attention scores.
    slot_positions: Any  # (slots,): indices into the flattened words.
    candidate_slots: Any  # (candidates,). A slot's first candidate is the unchanged word.
    candidate_bags: Any  # (candidates, 2): those of the form and of the edit.
    candidate_grid: Any  # (slots, forms): indices of candidates, padded with 0.
    candidate_biases: Any  # (slots, forms): MASKED_SCORE for padding, and otherwise 0.
    labels: Any  # (slots,): columns of `candidate_grid`.


@cache
def find_changed_features(old: FeatureBundleSet, new: FeatureBundleSet) -> tuple[str, ...]:
    """Return the names of the features in which the two most similar bundles differ."""
    differences = (
        tuple(sorted(name for name in left.keys() & right.keys() if left[name] != right[name]))
        for left, right in product(map(parse_bundle, old), map(parse_bundle, new))
    )
    # Forms with a common bundle, as in two declensions, are described by their other bundles.
    return min(differences, key=lambda names: (not names, len(names), names), default=())


@cache
def _describe_analysis(category: str, bundles: FeatureBundleSet, rank: str) -> frozenset[str]:
    tag = category.partition("_")[0]
    values = {value for bundle in bundles for value in bundle.split("|")}
    if rank == "other":
        return frozenset([f"other {category}", *(f"other {tag} {value}" for value in values)])
    summary = f"{tag} {' '.join(sorted(values))}"
    return frozenset([tag, category, summary, *values, *(f"{tag} {value}" for value in values)])


def list_word_features(analyzer: CorrectorAnalyzer, word: str) -> set[str]:
    lower = analyzer.lowercase_word(word)
    shape = "lower" if word == lower else "upper" if word.isupper() else "title"
    features = {f"word {lower}", f"shape {shape} {word[0].isalpha()} {word[0].isdigit()}"}
    features.update(f"suffix {lower[-length:]}" for length in (1, 2, 3) if length < len(lower))
    last_component = word.replace(" ", "-").rpartition("-")[2] or word
    analyses = analyzer.weigh_analyses(word) or analyzer.weigh_analyses(last_component)
    for index, (paradigm, bundles, probability) in enumerate(analyses):
        rank = "main" if index == 0 or probability > 0.3 else "other"
        if probability > _MIN_ANALYSIS_PROBABILITY:
            features |= _describe_analysis(paradigm.inflection_class.category, bundles, rank)
        if rank == "main":
            features.add(f"lemma {paradigm.lemma}")
    return features if analyses else features | {f"unknown {shape}"}


def _list_source_features(word: str) -> list[str]:
    return [f"source {word.lower()}", f"source suffix {word[-1:]}", f"source suffix {word[-2:]}"]


def _list_edit_features(word: str, candidate: Candidate) -> tuple[str, ...]:
    old, new = word.lower(), candidate.text.lower()
    stem_length = count_common_prefix(old, new)
    names = find_changed_features(candidate.old_bundles, candidate.new_bundles)
    return (
        f"edit {old[stem_length:][-4:]}>{new[stem_length:][-4:]}",
        f"edit {candidate.word_class} {' '.join(names)}",
        f"edit paradigm {int(4 * candidate.paradigm_probability**0.5)}",
    )


def count_features(analyzer: CorrectorAnalyzer, lines: Sequence[Line]) -> dict[str, int]:
    """Return the counts of the features that are frequent enough to get an embedding."""
    counts, source_counts = Counter[str](), Counter[str]()
    for word, count in Counter(word for line in lines for word in line.words).items():
        features = list(list_word_features(analyzer, word))
        for candidate in analyzer.list_candidates(WordContext(word, False, False)):
            features += _list_edit_features(word, candidate)
        for feature in features:
            counts[feature] += count
    for word, count in Counter(word for line in lines for word in line.source_words).items():
        source_counts.update(dict.fromkeys(_list_source_features(word), count))

    def select_frequent(counter: Counter[str], limit: int) -> dict[str, int]:
        ranked = sorted(counter.items(), key=lambda item: (-item[1], item[0]))[:limit]
        return {feature: count for feature, count in ranked if count >= _MIN_FEATURE_COUNT}

    return (
        dict.fromkeys([_BIAS_FEATURE, *_KEEP_EDIT], counts.total())
        | select_frequent(counts, _MAX_FEATURES)
        | select_frequent(source_counts, _MAX_SOURCE_FEATURES)
    )


class BatchBuilder:
    """`feature_names` are in the order of their embeddings."""

    def __init__(self, analyzer: CorrectorAnalyzer, feature_names: Iterable[str]):
        self.analyzer = analyzer
        self.feature_ids: Mapping[str, int] = {
            name: index for index, name in enumerate(feature_names)
        }
        self._get_bag = lru_cache(_CACHE_SIZE)(self._create_bag)
        self._get_slot = lru_cache(_CACHE_SIZE)(self._create_slot)

    def _create_bag(self, key: str | tuple[str, ...]) -> Array:
        """`key` is a word, or the names of features."""
        names = list_word_features(self.analyzer, key) if isinstance(key, str) else key
        ids = [self.feature_ids[name] for name in names if name in self.feature_ids]
        return np.array(sorted(ids) or [self.feature_ids[_BIAS_FEATURE]])

    def _create_slot(self, context: WordContext) -> tuple[list[str], list[Hashable]]:
        """Return a word and its candidates, and the keys of the two bags of each."""
        forms, keys = [context.word], list[Hashable]([context.word, _KEEP_EDIT])
        for candidate in self.analyzer.list_candidates(context):
            forms.append(candidate.text)
            keys += candidate.text, _list_edit_features(context.word, candidate)
        return forms, keys

    def build_batch(self, lines: Sequence[Line]) -> Batch:
        """`lines` have equal lengths. Either all of them have a source, or none."""
        length = len(lines[0].words)
        positions, sizes, labels = list[int](), list[int](), list[int]()
        candidate_keys: list[Hashable] = []
        for line_index, line in enumerate(lines):
            for index, context in enumerate(self.analyzer.list_contexts(line.words)):
                forms, keys = self._get_slot(context)
                if len(forms) > 1:
                    positions.append(line_index * length + index)
                    sizes.append(len(forms))
                    candidate_keys += keys
                    expected = line.expected_words[index] if line.expected_words else None
                    labels.append(forms.index(expected) if expected in forms else 0)
        bag_indices: dict[Hashable, int] = {}

        def index_bags(keys: Iterable[Hashable]) -> Array:
            return np.array([bag_indices.setdefault(key, len(bag_indices)) for key in keys], int)

        word_bags = index_bags(word for line in lines for word in line.words).reshape(-1, length)
        candidate_bags = index_bags(candidate_keys).reshape(-1, 2)
        source_bags = np.zeros((len(lines), max(len(line.source_words) for line in lines)), int)
        source_biases = np.full((len(lines), length, source_bags.shape[1]), MASKED_SCORE, "f")
        for index, line in enumerate(lines):
            if count := len(line.source_words):
                source_keys = map(tuple, map(_list_source_features, line.source_words))
                source_bags[index, :count] = index_bags(source_keys)
                distances = np.arange(length)[:, None] / length - np.arange(count) / count
                source_biases[index, :, :count] = -_SOURCE_DISTANCE_PENALTY * abs(distances)
        bags = list(map(self._get_bag, bag_indices))
        bag_sizes = np.array(list(map(len, bags)))
        is_candidate = np.arange(max(sizes, default=1)) < np.array(sizes, int)[:, None]
        return Batch(
            np.concatenate(bags),
            np.repeat(bag_sizes**-0.5, bag_sizes).astype(np.float32),
            np.cumsum(bag_sizes) - bag_sizes,
            word_bags,
            source_bags,
            source_biases,
            np.array(positions, int),
            is_candidate.nonzero()[0].copy(),
            candidate_bags,
            (is_candidate.cumsum().reshape(is_candidate.shape) - 1) * is_candidate,
            np.where(is_candidate, 0, MASKED_SCORE).astype(np.float32),
            np.array(labels, int),
        )


def group_lines(lines: Sequence[Line], max_words: int) -> list[list[int]]:
    """Return the line indices of batches that need no padding. Empty lines are left out."""
    groups: dict[tuple[int, bool], list[int]] = {}
    for index, line in enumerate(lines):
        if line.words:
            groups.setdefault((len(line.words), bool(line.source_words)), []).append(index)
    batches = []
    for (length, _), indices in groups.items():
        # Similar character counts reduce the padding of an encoder's subwords.
        indices.sort(key=lambda i: sum(map(len, [*lines[i].words, *lines[i].source_words])))
        count = min(-(-len(indices) * length // max_words), len(indices))
        batches += [batch.tolist() for batch in np.array_split(indices, count)]
    return batches
