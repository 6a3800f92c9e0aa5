"""Folds of word types and of sentences that are consistent across languages.

The probe of a pair of folds is tested on the tokens that are in both, in every language, and
trained on those that are in neither. So each token is tested once, by a probe that has seen
neither its word type nor a translation of its sentence.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.files.text import read_lines, remove_accents
from morphdata.numeric.arrays import Array
from probing.samples import FeatureSamples
from probing.splits import TEST, TRAIN, ProbeTask, Split, hash_words

DEFAULT_FOLD_COUNT = 3


class FoldedSamples(NamedTuple):
    """One language's samples of a feature. Its `train` and `test` are the same tokens."""

    samples: FeatureSamples
    group_ids: Array  # (types,): equal for the types that must be in one fold.
    type_folds: Array  # (types,)
    sentence_folds: Array  # (samples,)
    fold_count: int

    @property
    def probe_indices(self) -> Array:
        """For each sample, the index among `create_tasks` of the probe that tests it."""
        type_folds = self.type_folds[self.samples.train.type_ids]
        return type_folds * self.fold_count + self.sentence_folds

    def create_tasks(self, seed: int) -> Iterator[ProbeTask]:
        tokens = self.samples.train
        for index, (type_fold, sentence_fold) in enumerate(
            product(range(self.fold_count), repeat=2)
        ):
            sides = np.where(self.type_folds == type_fold, TEST, TRAIN)
            no_controls = np.zeros(0)
            split = Split(index, sides, no_controls, no_controls, self.group_ids, [seed, index])
            train_mask = (sides[tokens.type_ids] == TRAIN) & (self.sentence_folds != sentence_fold)
            test_mask = self.probe_indices == index
            yield ProbeTask(
                self.samples, "none", split, train_mask, tokens.labels, test_mask, tokens.labels
            )


def assign_folds(
    samples: Mapping[str, FeatureSamples],
    sentence_keys: Mapping[str, Array],
    fold_count: int,
    seed: int,
) -> dict[str, FoldedSamples]:
    """Both mappings are by language. `sentence_keys` is the result of `match_sentences`."""
    folded = {}
    line_count = 1 + max(keys.max() for keys in sentence_keys.values())
    line_folds = np.random.default_rng(seed).integers(fold_count, size=line_count)
    for language, group_names in _group_types(samples).items():
        item = samples[language]
        order_keys = hash_words(group_names, f"order {seed}", 8)
        folded[language] = FoldedSamples(
            item,
            np.unique(order_keys, return_inverse=True)[1],
            hash_words(group_names, f"fold {seed}", 4).astype(np.int64) % fold_count,
            line_folds[sentence_keys[language][item.train.line_indices]],
            fold_count,
        )
    return folded


def _group_types(samples: Mapping[str, FeatureSamples]) -> dict[str, list[str]]:
    """Name each type's group: all types, of any language, that a spelling or a lemma connects.

    Accents are ignored, so that `région` and `región` are one spelling.
    """
    edges = [
        (remove_accents(word), remove_accents(key))
        for item in samples.values()
        for word, keys in zip(item.types, item.split_keys, strict=True)
        for key in keys
    ]
    names = sorted({name for edge in edges for name in edge})
    indices = {name: index for index, name in enumerate(names)}
    coordinates = np.array([[indices[word], indices[key]] for word, key in edges]).T
    # Slow to import, and `morph-probe run` loads this module.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(edges)), tuple(coordinates)), shape=(len(names),) * 2)
    components = connected_components(graph, directed=False)[1]
    first_indices = np.unique(components, return_index=True)[1][components]
    return {
        language: [names[first_indices[indices[remove_accents(word)]]] for word in item.types]
        for language, item in samples.items()
    }


def match_sentences(
    texts: Mapping[str, TokenizedCorpus], treebanks: Mapping[str, Path]
) -> dict[str, Array]:
    """Return a key for each line of each language, which translations of one sentence share.

    The key is the line's index, unless a `parallel_id` or `sent_id` links it to an earlier line.
    """
    keys, keys_by_id = {}, dict[str, int]()
    for language, text in texts.items():
        keys[language] = line_keys = np.arange(len(text))
        if language in treebanks:
            lines = np.flatnonzero(text.lengths).tolist()
            for line, ids in zip(lines, _read_sentence_ids(treebanks[language]), strict=False):
                line_keys[line] = next((keys_by_id[x] for x in ids if x in keys_by_id), line)
                keys_by_id.update(dict.fromkeys(ids, line_keys[line]))
    return keys


def _read_sentence_ids(path: Path) -> Iterator[list[str]]:
    """A `parallel_id` is `CORPUS/SENTENCE`, with a further suffix for a part of a sentence."""
    for _, block in groupby(read_lines(path), lambda line: bool(line.strip())):
        lines = list(filter(str.strip, block))
        fields = [line[1:].partition("=") for line in lines if line.startswith("#")]
        comments = {key.strip(): value.strip() for key, _, value in fields}
        if len(lines) > len(fields):
            parallel_id = "/".join(comments.get("parallel_id", "").split("/")[:2])
            yield [name for name in (parallel_id, comments.get("sent_id")) if name]
