"""The classification tasks of a model, and the candidate forms of a placeholder."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from morphdata.lexicon.feature_bundles import FeatureBundleSet
from morphdata.lexicon.paradigms import InflectionClass, Paradigm
from morphdata.numeric.arrays import Array


@dataclass(frozen=True)
class Task:
    """The words of one class, which share a DDAG."""

    name: str
    title: str
    inflections: tuple[str, ...]
    # The groups of inflections that the paper's method separates. Each restores its last member.
    paper_classes: tuple[tuple[str, ...], ...] = ()
    is_merged: bool = False  # Whether the DDAG's classes are `paper_classes`.
    default_inflection: str | None = None  # Preferred if the task had no training samples.

    @property
    def is_verbal(self) -> bool:
        return self.title.startswith(("Finite verbs", "Participles"))

    @cached_property
    def _groups(self) -> tuple[tuple[str, ...], ...]:
        return self.paper_classes if self.is_merged else tuple(zip(self.inflections))

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple("".join(group) for group in self._groups)

    @cached_property
    def default_scores(self) -> Array:
        """(class_count,): the scores without a classifier, 0 for the default class and else -1."""
        return np.array([-float(self.default_inflection not in group) for group in self._groups])

    @cached_property
    def class_by_inflection(self) -> Array:
        """(inflection_count,): the class index of each inflection."""
        indices = {name: index for index, group in enumerate(self._groups) for name in group}
        return np.array([indices[name] for name in self.inflections])

    @cached_property
    def is_restored(self) -> Array:
        """(inflection_count,): whether the inflection is the one that its class restores."""
        restored = {group[-1] for group in self._groups}
        return np.array([name in restored for name in self.inflections])


class InflectionCandidate(NamedTuple):
    """An inflection, independent of any lemma."""

    task: int  # An index into the scheme's tasks.
    inflection: int  # An index into that task's inflections.
    bundles: FeatureBundleSet


class CandidateSet(NamedTuple):
    """The candidates of one placeholder. The last four fields have one entry for each form."""

    tag: str  # As `Token.tag`.
    category: str  # The placeholder without its lemma.
    lemma: str
    candidates: tuple[InflectionCandidate, ...]
    forms: tuple[str, ...]  # In the letter case of the placeholder's lemma.
    alternates: tuple[str, ...]  # The spellings before a trigger word, such as `l'` for `le`.
    origins: tuple[str, ...]  # Keys of `pipeline.restore.OUTCOMES`.

    def get_spellings(self, is_triggered: bool) -> tuple[str, ...]:
        return self.alternates if is_triggered else self.forms

    def to_paradigm(self) -> Paradigm:
        """Return the forms and their features, for `Token.inflect`."""
        bundles = tuple(option.bundles for option in self.candidates)
        return Paradigm(
            InflectionClass(self.category, (), bundles), self.lemma.lower(), list(self.forms)
        )
