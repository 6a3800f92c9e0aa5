"""Vocabulary splits and control labels, from hashes that are equal for every system and text."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

import numpy as np

from morphdata.numeric.arrays import Array
from probing.samples import FeatureSamples
from probing.statistics.metrics import compute_type_weights

TRAIN, TEST, NEITHER = 0, 1, -1
_FOLD_COUNT = 3


@dataclass(frozen=True)
class Split:
    """Each array has shape (types,). A form with lemmas on both sides is on the side NEITHER."""

    index: int
    sides: Array
    dummy_labels: Array  # The paper's dummy feature: 1 for a random half of the vocabulary.
    shuffled_labels: Array  # Random classes, in their proportions among the training types.
    ranks: Array  # A random order of the training side, in which the forms of a lemma are tied.
    entropy: list[int]  # The seed of every other random choice in this split.

    @classmethod
    def from_samples(cls, samples: FeatureSamples, seed: int, index: int) -> Split:
        key_counts, salt = np.array(list(map(len, samples.split_keys))), f"{seed} {index}"
        is_test_key = hash_words(chain(*samples.split_keys), f"split {salt}", 1) >= 128
        test_counts = np.add.reduceat(is_test_key.astype(int), np.cumsum(key_counts) - key_counts)
        sides = np.select([test_counts == 0, test_counts == key_counts], [TRAIN, TEST], NEITHER)
        # Only the training dump's types are ranked, so that the test text affects no fit.
        is_ranked = (sides == TRAIN) & (np.bincount(samples.train.type_ids, None, len(sides)) > 0)
        sort_keys = hash_words((keys[0] for keys in samples.split_keys), f"order {salt}", 8)
        ranks = np.full(len(sides), -1)
        ranks[is_ranked] = np.unique(sort_keys[is_ranked], return_inverse=True)[1]
        dummy_labels = (hash_words(samples.types, f"dummy {salt}", 1) >= 128).astype(np.int8)
        uniform_draws = hash_words(samples.types, f"shuffled {salt}", 4) / 2**32
        shuffled_labels = _draw_labels(samples, sides, uniform_draws)
        return cls(index, sides, dummy_labels, shuffled_labels, ranks, [seed, index])

    def is_training_line(self, line_indices: Array) -> Array:
        """Select a random half of the sentences, for the overlap control."""
        rng = np.random.default_rng(self.entropy)
        return (rng.random(line_indices.max() + 1) < 0.5)[line_indices]


class FeatureSplits(NamedTuple):
    samples: FeatureSamples
    splits: list[Split]


def _draw_labels(samples: FeatureSamples, sides: Array, uniform_draws: Array) -> Array:
    mask = sides[samples.train.type_ids] == TRAIN
    labels = samples.train.labels[mask]
    weights = compute_type_weights(samples.train.type_ids[mask], labels, balance_classes=False)
    totals = np.cumsum(np.bincount(labels, weights, len(samples.classes)))
    return np.searchsorted(totals[:-1], uniform_draws * totals[-1], "right").astype(labels.dtype)


def hash_words(words: Iterable[str], salt: str, byte_count: int) -> Array:
    # Copying a hasher is faster than constructing one.
    salted, digests = blake2b(f"{salt} ".encode(), digest_size=byte_count), bytearray()
    for word in words:
        hasher = salted.copy()
        hasher.update(word.encode())
        digests += hasher.digest()
    return np.frombuffer(digests, dtype=f"<u{byte_count}")


@dataclass(frozen=True, eq=False)
class ProbeTask:
    """One probe's data. Masks and labels cover all the samples of their dump."""

    samples: FeatureSamples
    control: str
    split: Split
    train_mask: Array
    train_labels: Array
    test_mask: Array
    test_labels: Array

    @property
    def feature(self) -> str:
        return self.samples.feature

    @property
    def majority_label(self) -> int:
        return int(np.bincount(self.train_labels[self.train_mask]).argmax())

    def generate_validation_masks(self) -> Iterator[Array]:
        """Yield the samples that each fold holds out: by type or, with overlap, by line."""
        train = self.samples.train
        groups = (
            train.line_indices if "overlap" in self.control else self.split.ranks[train.type_ids]
        )
        return (self.train_mask & (groups % _FOLD_COUNT == fold) for fold in range(_FOLD_COUNT))


def create_tasks(feature: FeatureSplits, controls: Collection[str] = ()) -> Iterator[ProbeTask]:
    """Yield a task for each split, with the real labels and then with each of `controls`."""
    names = ["none", *(name for name in ("shuffled", "dummy", "overlap") if name in controls)]
    if {"dummy", "overlap"} <= set(names):
        names.append("dummy-overlap")
    return (
        _create_task(feature.samples, name, split) for name in names for split in feature.splits
    )


def _create_task(samples: FeatureSamples, control: str, split: Split) -> ProbeTask:
    train, test = samples.train, samples.test
    train_mask, test_mask = split.sides[train.type_ids] == TRAIN, split.sides[test.type_ids] == TEST
    if "overlap" in control:
        train_mask = split.is_training_line(train.line_indices)
        test_mask &= ~train_mask if train is test else True
    train_labels, test_labels = train.labels, test.labels
    if control not in ("none", "overlap"):
        type_labels = split.shuffled_labels if control == "shuffled" else split.dummy_labels
        train_labels, test_labels = type_labels[train.type_ids], type_labels[test.type_ids]
    return ProbeTask(samples, control, split, train_mask, train_labels, test_mask, test_labels)
