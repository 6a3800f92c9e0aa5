"""Selecting the tokens of the training and test dumps that a feature's probe may use."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from morphdata.annotation.labels import (
    AMBIGUOUS,
    UNLABELLED,
    LabelSource,
    LabelSpellingValidator,
    MissingFeatureError,
)
from morphdata.dump import Dump
from morphdata.errors import InputError
from morphdata.files.text import casefold_word, remove_accents
from morphdata.lexicon.diacritics import strip_optional_marks
from morphdata.numeric.arrays import Array
from probing.classes import ClassSelection, find_small_classes, format_small_classes
from probing.settings import SplitUnit

MAX_CLASSES = 200


@dataclass(frozen=True)
class LabelledDump:
    dump: Dump
    labels: LabelSource


@dataclass(frozen=True)
class DumpSamples:
    """One dump's samples, in text order. Each array has shape (samples,)."""

    token_indices: Array
    line_indices: Array
    labels: Array  # Indices into `FeatureSamples.classes`.
    type_ids: Array  # Indices into `FeatureSamples.types`.
    status_counts: dict[str, int]  # Of all the dump's tokens.


@dataclass(frozen=True)
class FeatureSamples:
    feature: str
    classes: list[str]
    types: list[str]
    split_keys: list[list[str]]  # What is hashed to assign each type's side: it, or its lemmas.
    train: DumpSamples
    test: DumpSamples
    ambiguous_classes: list[str] = field(default_factory=list)  # They have no unambiguous form.
    small_classes: dict[str, int] = field(default_factory=dict)  # Excluded, with their type counts.
    label_classes: list[str] = field(default_factory=list)  # All, before merging and selection.


def collect_samples(
    train: LabelledDump,
    test: LabelledDump,
    feature: str,
    split_unit: SplitUnit,
    word_classes: Sequence[str] = (),
    selection: ClassSelection | None = None,
) -> FeatureSamples:
    """Exclude tokens that are unlabelled, ambiguous, unknown to the model, or of a small class."""
    dumps = [train] if train == test else [train, test]
    token_sets = [_LabelledTokens(dump, feature, word_classes) for dump in dumps]
    label_classes, spellings = _list_classes(token_sets), LabelSpellingValidator(feature)
    for name in label_classes:
        spellings.validate_label(name, test.labels.path)
    selection = selection or ClassSelection()
    renaming = selection.get_renaming(feature, label_classes)
    for tokens in token_sets:
        tokens.class_names = [renaming.get(name, name) for name in tokens.class_names]
    all_classes = _list_classes(token_sets)
    selected_classes = selection.get_selected(feature, all_classes)
    if (class_count := len(selected_classes or all_classes)) > MAX_CLASSES:
        message = f"{feature} has {class_count} classes, over the limit of {MAX_CLASSES}"
        raise InputError(message, train.labels.path)
    split_keys = _create_split_keys(dumps, token_sets, split_unit)
    type_counts = [tokens.count_types(all_classes, split_keys) for tokens in token_sets]
    small_classes = {} if selected_classes else find_small_classes(type_counts)
    classes = sorted(selected_classes or set(all_classes) - small_classes.keys())
    if small_classes and len(classes) < 2:
        message = (
            f"{feature} has under two classes with enough word types; too few are in "
            f"{format_small_classes(small_classes)}. Give more text, or select them with --classes"
        )
        raise MissingFeatureError(message, test.dump.directory)
    for tokens in token_sets:
        tokens.keep_classes(classes)
    types = sorted({casefold_word(form) for tokens in token_sets for form in tokens.get_forms()})
    dump_samples = [tokens.create_samples(classes, types) for tokens in token_sets]
    ambiguous_classes = {
        name for tokens in token_sets for name in tokens.labels.ambiguous_only_classes
    }
    return FeatureSamples(
        feature,
        classes,
        types,
        [sorted(split_keys[word]) for word in types],
        train=dump_samples[0],
        test=dump_samples[-1],
        ambiguous_classes=sorted(ambiguous_classes - set(label_classes)),
        small_classes=small_classes,
        label_classes=label_classes,
    )


def _list_classes(token_sets: Sequence[_LabelledTokens]) -> list[str]:
    return sorted(
        {tokens.class_names[code] for tokens in token_sets for code in np.unique(tokens.class_ids)}
    )


def _create_split_keys(
    dumps: Sequence[LabelledDump], token_sets: Sequence[_LabelledTokens], split_unit: SplitUnit
) -> dict[str, set[str]]:
    """Return the keys that assign each word type's side. They omit vowel and stress marks."""
    forms = {form for tokens in token_sets for form in tokens.get_forms()}
    types = sorted(set(map(casefold_word, forms)))
    if split_unit == "lemma":
        keys = _collect_lemmas(dumps, types)
    else:
        keys = {word: {strip_optional_marks(word)} for word in types}
    for word, variants in _find_accented_variants(forms).items():
        keys[word] = set().union(*(keys[variant] for variant in variants))
    return keys


def _collect_lemmas(dumps: Sequence[LabelledDump], types: list[str]) -> dict[str, set[str]]:
    lemmas: dict[str, set[str]] = defaultdict(set)
    for labelled_dump in dumps:
        text = labelled_dump.dump.sentences
        for word, word_lemmas in zip(
            text.casefolded_types, labelled_dump.labels.get_lemmas(text), strict=True
        ):
            lemmas[word].update(map(casefold_word, word_lemmas))
    if not any(lemmas[word] for word in types):
        raise InputError(
            "has no lemmas to split by, as --split-by lemma needs", dumps[0].labels.path
        )
    return {word: lemmas[word] or {word} for word in types}


def _find_accented_variants(forms: set[str]) -> dict[str, set[str]]:
    """Capitals are often written without accents, so `Etat` must be on the side of `état`."""
    lowercase_types = {casefold_word(form) for form in forms if form.islower()}
    accented_types = defaultdict(set)
    for word in {casefold_word(form) for form in forms if not form.isascii()}:
        accented_types[remove_accents(word)].add(word)
    variants: dict[str, set[str]] = {}
    for form in sorted(forms):
        if (word := casefold_word(form)) not in lowercase_types:
            capital_count = len(word) if form.isupper() else 1  # Only these may lack an accent.
            for variant in accented_types[remove_accents(word)] - {word}:
                if word == remove_accents(variant[:capital_count]) + variant[capital_count:]:
                    variants.setdefault(word, set()).add(variant)
    return variants


class _LabelledTokens:
    """The tokens of one dump that have one label and are in the model's vocabulary."""

    def __init__(self, source: LabelledDump, feature: str, word_classes: Sequence[str]):
        self.text, vocabulary = source.dump.sentences, source.dump.vocabulary
        self.labels = source.labels.label_tokens(self.text, feature, word_classes)
        is_known = [vocabulary is None or form in vocabulary for form in self.text.types]
        is_labelled = self.labels.codes >= 0
        self._indices = np.flatnonzero(is_labelled & np.array(is_known, bool)[self.text.ids])
        if not len(self._indices):
            subject = "no word that the model knows" if is_labelled.any() else "no word"
            hint = "" if is_labelled.any() else "; check its language and --word-classes"
            message = f"labels {subject} of {source.dump.directory} for {feature}{hint}"
            raise MissingFeatureError(message, source.labels.path)
        self.class_ids, self.class_names = self.labels.codes[self._indices], self.labels.classes
        self._form_ids, self._known_count = self.text.ids[self._indices], len(self._indices)

    def get_forms(self) -> list[str]:
        return [self.text.types[form_id] for form_id in np.unique(self._form_ids).tolist()]

    def count_types(self, classes: list[str], split_keys: dict[str, set[str]]) -> dict[str, int]:
        """Count each class's word types or, in a split by lemma, its lemmas."""
        class_keys: dict[str, set[str]] = {name: set() for name in classes}
        class_count = len(self.class_names)
        pair_ids = np.unique(self._form_ids.astype(np.int64) * class_count + self.class_ids)
        for form_id, class_id in (divmod(pair_id, class_count) for pair_id in pair_ids.tolist()):
            class_keys[self.class_names[class_id]].add(
                min(split_keys[self.text.casefolded_types[form_id]])
            )
        return {name: len(class_keys[name]) for name in classes}

    def keep_classes(self, classes: list[str]) -> None:
        is_kept = _find_indices(self.class_names, classes)[self.class_ids] >= 0
        self._indices = self._indices[is_kept]
        self.class_ids, self._form_ids = self.class_ids[is_kept], self._form_ids[is_kept]

    def create_samples(self, classes: list[str], types: list[str]) -> DumpSamples:
        codes = self.labels.codes
        status_counts = {
            "used": len(self._indices),
            "ambiguous": int((codes == AMBIGUOUS).sum()),
            "unknown to the model": int((codes >= 0).sum()) - self._known_count,
            "no label": int((codes == UNLABELLED).sum()),
        }
        if excluded_count := self._known_count - len(self._indices):
            status_counts["class left out"] = excluded_count
        return DumpSamples(
            token_indices=self._indices,
            line_indices=self.text.get_line_indices(self._indices),
            labels=_find_indices(self.class_names, classes)[self.class_ids],
            type_ids=_find_indices(self.text.casefolded_types, types)[self._form_ids],
            status_counts=status_counts,
        )


def _find_indices(names: list[str], vocabulary: list[str]) -> Array:
    """Return the index of each name in `vocabulary`, or -1, in the smallest integer type."""
    indices = {name: index for index, name in enumerate(vocabulary)}
    dtype = np.min_scalar_type(-len(vocabulary) - 1)
    return np.array([indices.get(name, -1) for name in names], dtype)


def count_type_frequencies(dump: Dump) -> Counter[str]:
    """Return each word type's count in the model's training data or, failing that, in `dump`."""
    vocabulary = dump.vocabulary or {}
    counts: Counter[str] = Counter()
    for word, count in (
        vocabulary if any(vocabulary.values()) else dump.sentences.count_words()
    ).items():
        counts[casefold_word(word)] += count
    return counts
