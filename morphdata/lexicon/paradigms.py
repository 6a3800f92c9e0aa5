"""The compiled view of a lexicon that taggers use and models store: forms grouped by paradigm."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from morphdata.lexicon.feature_bundles import FeatureBundleSet

# Replaces the space in a two-word form. Only a language's class creates such forms.
PHRASE_SEPARATOR = "~"
# For each word class that `--words` accepts, its tags and other accepted names.
WORD_CLASSES = {
    "verbs": ("VERB", "AUX"),
    "nouns": ("NOUN",),
    "adjectives": ("ADJ",),
    "determiners": ("DET", "articles"),
    "pronouns": ("PRON",),
}
# JSON keys of stored models.
_INFLECTION_CLASSES_KEY, _RECORDS_KEY = "shapes", "paradigms"


def parse_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


class InflectionClass(NamedTuple):
    """The structure shared by the paradigms of one category that inflect alike."""

    category: str  # A tag and the features common to all forms, as in `VERB_Ind_Pres`.
    labels: tuple[str, ...]  # The classifier's label for each form.
    bundles: tuple[FeatureBundleSet, ...]  # The feature bundles of each form.

    @property
    def tag(self) -> str:
        return self.category.partition("_")[0]

    @property
    def task(self) -> str | None:
        """The prediction task's name. None for a single form, or a tag without agreement."""
        if len(self.labels) < 2:
            return None
        if self.tag == "VERB" and re.search("_Part(_|$)", self.category):
            return "participles"
        return next((name for name, tags in WORD_CLASSES.items() if self.tag in tags), None)


class Paradigm(NamedTuple):
    """The forms of one lemma that differ only in agreement features, all in lowercase."""

    inflection_class: InflectionClass
    lemma: str
    forms: list[str]


@dataclass(frozen=True)
class ParadigmTable:
    """Paradigms as `compile_paradigms` builds them from the entries of a `LexiconIndex`."""

    inflection_classes: list[InflectionClass]
    records: list[str]  # Tab-separated: an inflection class's index, a lemma and its forms.

    def to_json(self) -> dict[str, Any]:
        inflection_classes = [
            [category, labels, list(map(sorted, bundles))]
            for category, labels, bundles in self.inflection_classes
        ]
        return {_INFLECTION_CLASSES_KEY: inflection_classes, _RECORDS_KEY: self.records}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> ParadigmTable:
        inflection_classes = [
            InflectionClass(category, tuple(labels), tuple(map(frozenset, bundles)))
            for category, labels, bundles in content.get(_INFLECTION_CLASSES_KEY, ())
        ]
        return cls(inflection_classes, content.get(_RECORDS_KEY, []))

    @cached_property
    def _records_by_word(self) -> dict[str, list[str]]:
        """The records that contain each word, as a form or as the lemma."""
        records_by_word = defaultdict(list)
        for record in self.records:
            for word in set(record.split("\t")[1:]):
                records_by_word[word].append(record)
        return dict(records_by_word)

    def _find_paradigms(self, word: str) -> Iterator[Paradigm]:
        for record in self._records_by_word.get(word, ()):
            class_index, lemma, *forms = record.replace(PHRASE_SEPARATOR, " ").split("\t")
            yield Paradigm(self.inflection_classes[int(class_index)], lemma, forms)

    def analyze(self, form: str) -> list[tuple[Paradigm, int]]:
        """Return each paradigm that contains the lowercase `form`, with the form's index in it."""
        return [
            (paradigm, paradigm.forms.index(form))
            for paradigm in self._find_paradigms(form)
            if form in paradigm.forms
        ]

    def get_paradigms(self, lemma: str) -> list[Paradigm]:
        return [paradigm for paradigm in self._find_paradigms(lemma) if paradigm.lemma == lemma]

    def get_paradigm(self, category: str, lemma: str) -> Paradigm | None:
        """Return the inflecting paradigm of a placeholder's parts, ignoring letter case."""
        for paradigm in self.get_paradigms(lemma.lower()):
            if (
                paradigm.inflection_class.task
                and paradigm.inflection_class.category.lower() == category.lower()
            ):
                return paradigm
        return None

    def count_paradigms(self, tag: str) -> int:
        indices = {
            str(index)
            for index, inflection_class in enumerate(self.inflection_classes)
            if inflection_class.tag == tag
        }
        return sum(record.partition("\t")[0] in indices for record in self.records)

    def sample_forms(self, count: int) -> list[str]:
        """Return one form of each of at most `count` evenly spaced paradigms."""
        return [
            record.rpartition("\t")[2] for record in self.records[:: 1 + len(self.records) // count]
        ]
