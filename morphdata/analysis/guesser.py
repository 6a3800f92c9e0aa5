"""Guess the lemma and the features of an unknown word from treebank words with its suffix."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from morphdata.analysis.predictions import Prediction
from morphdata.sequences import count_common_prefix

_OPEN_CLASSES = ("NOUN", "VERB", "ADJ")
_MAX_SUFFIX_LENGTH, _MIN_STEM_LENGTH = 5, 2
_MIN_TYPE_COUNT = 5  # Of the analyzed words with a suffix.
_MIN_FRACTION = 0.05  # Of those words, for an analysis.

type _Rule = tuple[str, str, int, str]  # Tag, bundle, length of the ending, the lemma's ending.


@dataclass(frozen=True)
class SuffixGuesser:
    rules: Mapping[str, Sequence[_Rule]]  # By word class and suffix, the most frequent first.

    @classmethod
    def fit(cls, words: Iterable[tuple[str, str, Prediction]]) -> Self:
        """Learn from `words`: distinct triples of a lowercase form, its lemma and its label."""
        rule_counts = defaultdict[str, Counter[_Rule]](Counter)
        for form, lemma, label in words:
            word_class = label.tag.partition("_")[0]
            stem_length = count_common_prefix(form, lemma)
            if word_class in _OPEN_CLASSES and stem_length >= _MIN_STEM_LENGTH:
                ending_length = len(form) - stem_length
                rule = label.tag, label.bundle, ending_length, lemma[stem_length:]
                for length in range(max(ending_length, 1), min(_MAX_SUFFIX_LENGTH, len(form)) + 1):
                    rule_counts[f"{word_class} {form[-length:]}"][rule] += 1
        rules = {
            key: [rule for rule, count in counts.most_common() if count >= _MIN_FRACTION * total]
            for key, counts in rule_counts.items()
            if (total := counts.total()) >= _MIN_TYPE_COUNT
        }
        return cls(rules)

    def guess_analyses(self, form: str) -> list[tuple[str, str, str]]:
        """Return the tag, lemma and bundle of each plausible analysis, the most frequent first."""
        analyses = []
        for word_class in _OPEN_CLASSES:
            for length in range(min(_MAX_SUFFIX_LENGTH, len(form) - _MIN_STEM_LENGTH), 0, -1):
                if (rules := self.rules.get(f"{word_class} {form[-length:]}")) is not None:
                    analyses += [
                        (tag, form[: len(form) - ending_length] + lemma_ending, bundle)
                        for tag, bundle, ending_length, lemma_ending in rules
                    ]
                    break
        return analyses
