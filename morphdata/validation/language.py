"""Decide whether a text is in a language, with one rule for each type of evidence.

| Evidence | Rule |
|---|---|
| Character n-grams | `detect_other_language`, `detect_language_mismatch`, `find_foreign_lines` |
| Function words | `match_function_words` selects a language; `LanguageProfile` suspects a text |
| Vocabulary coverage | `validate_coverage`, a one-sided binomial test |

A text is rejected on positive evidence only. Headlines, software messages and lists of names have
few function words and many unknown ones, so those two signs mostly decide whether to run the
n-gram identifier, which is slow to load.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import batched

import numpy as np

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.errors import InputError
from morphdata.files.records import stored_keys
from morphdata.files.text import Text
from morphdata.languages.codes import get_language_name, normalize_language_code
from morphdata.statistics.proportions import ANY_TEXT_HINT, is_significantly_below
from morphdata.tokenization.spans import SpanTokenizer
from morphdata.validation.language_identification import (
    MAX_SAMPLE_LINES,
    detect_other_language,
    identify_language,
)

type FunctionWords = Mapping[str, Set[str]]  # By language code.

# Fractions of a text's words that are function words. Running text has about 0.5.
MIN_FUNCTION_WORD_FRACTION, _MIN_MATCH_FRACTION = 0.25, 0.3
# A related language can reach `_MIN_MATCH_FRACTION`, but differs in its most frequent words.
_TOP_WORD_COUNT, _MIN_TOP_WORD_FREQUENCY, _MIN_TOP_WORD_FRACTION = 15, 10, 0.8
_MAX_MATCH_LINES = 1_000
_PROFILE_SIZE, _MIN_PROFILE_TOKENS, _PROFILE_RATE_RATIO = 100, 20_000, 0.4
_LEARNED_PROFILE_NAME = "the language that the model was trained from"
_FREQUENT_WORD_COUNT, _MIN_WORD_FREQUENCY, _MIN_FREQUENT_FRACTION = 10, 5, 0.15
_MIN_GROUP_CHARACTERS, _MIN_GROUP_COUNT = 80, 4


def create_text_error(
    message: str, path: Text | None = None, line: int | None = None
) -> InputError:
    """Return the error of any check that `--any-text` skips."""
    return InputError(f"{message}. {ANY_TEXT_HINT}", path, line)


def sample_lines(text: TokenizedCorpus) -> list[str]:
    """Return as many evenly spaced lines as the identifier reads."""
    return list(text.select_lines(np.arange(0, len(text), 1 + len(text) // MAX_SAMPLE_LINES)))


def build_word_lines(words: Iterable[str], words_per_line: int = 10) -> list[str]:
    """Format the words of a lexicon or a dictionary as input for the identifier."""
    return [" ".join(batch) for batch in batched(words, words_per_line, strict=False)]


def detect_language_mismatch(
    lines: Sequence[str], reference_lines: Sequence[str]
) -> tuple[str, str] | None:
    """Return the English names of the languages of both texts, if each is clearly not the other."""
    expected = identify_language(reference_lines)
    actual = expected and detect_other_language(lines, expected)
    if expected and actual and detect_other_language(reference_lines, actual):
        return get_language_name(actual), get_language_name(expected)
    return None


def find_foreign_lines(lines: Sequence[str], expected: str) -> tuple[str, str] | None:
    """Return another language's code and an example line, if most `lines` are not in `expected`."""
    lines = list(dict.fromkeys(filter(None, lines)))
    if not (language := detect_other_language(lines, expected)):
        # A model without a prompt can choose another language for each line.
        mean_length = max(1, sum(map(len, lines)) // max(1, len(lines)))
        groups = list(batched(lines, -(-_MIN_GROUP_CHARACTERS // mean_length), strict=False))
        languages = (detect_other_language(group, expected) for group in groups)
        foreign = [(code, group) for code, group in zip(languages, groups, strict=True) if code]
        matching_count = sum(identify_language(group) == expected for group in groups)
        if len(foreign) < max(_MIN_GROUP_COUNT, matching_count):
            return None
        language, lines = foreign[0]
    # Prefer a line that is in `language` by itself, and then a long one.
    return language, max(
        lines, key=lambda line: (detect_other_language([line], expected) == language, len(line))
    )


def validate_coverage(
    known_count: float, word_count: int, min_coverage: float, message: str, path: Text
) -> None:
    """Raise if significantly fewer than `min_coverage` of the words are known.

    The measured coverage replaces `{coverage}` in `message`.
    """
    if is_significantly_below(known_count, word_count, min_coverage):
        coverage = f"{known_count / word_count:.0%}"
        raise create_text_error(message.replace("{coverage}", coverage), path)


def match_function_words(text: TokenizedCorpus, candidates: FunctionWords) -> str | None:
    """Return the candidate with the most function words in `text`, if they are frequent enough."""
    counts = _count_words(text)
    totals = {code: sum(counts[word] for word in words) for code, words in candidates.items()}
    best_code = max(totals, key=totals.__getitem__)
    return best_code if totals[best_code] > _MIN_MATCH_FRACTION * counts.total() else None


def resolve_language(
    lines: Sequence[str], language: str | None, candidates: FunctionWords, *, any_text: bool = False
) -> str:
    """Return the code of `language`, or without one that of the matching candidate, or "".

    A name that is no candidate, such as the file suffix `tgt`, is overridden if both the function
    words and the identifier select a candidate, unless `any_text` is set.
    """
    code = normalize_language_code(language or "")
    if code in candidates or (code and any_text):
        return code
    text = SpanTokenizer()(lines[:: 1 + len(lines) // _MAX_MATCH_LINES]).words
    if not (matched_code := match_function_words(text, candidates)):
        return code
    top_words = _count_words(text).most_common(_TOP_WORD_COUNT)
    if len(top_words) < _TOP_WORD_COUNT or top_words[-1][1] < _MIN_TOP_WORD_FREQUENCY:
        return code or matched_code
    listed_count = sum(word in candidates[matched_code] for word, _ in top_words)
    is_confirmed = listed_count >= _MIN_TOP_WORD_FRACTION * _TOP_WORD_COUNT and (
        not code or identify_language(lines) == matched_code
    )
    return matched_code if is_confirmed else code


@stored_keys("name", "words", "least")
@dataclass(frozen=True)
class LanguageProfile:
    """The frequent words of a model's source language."""

    name: str
    words: list[str]
    min_fraction: float  # A text with a lower fraction of `words` is suspect.

    @classmethod
    def from_function_words(cls, code: str, words: Set[str]) -> LanguageProfile:
        return cls(get_language_name(code), sorted(words), MIN_FUNCTION_WORD_FRACTION)

    @classmethod
    def from_text(cls, text: TokenizedCorpus) -> LanguageProfile | None:
        """Return None if `text` is too short for stable frequencies."""
        counts = _count_words(text)
        if counts.total() < _MIN_PROFILE_TOKENS:
            return None
        frequent = dict(counts.most_common(_PROFILE_SIZE))
        min_fraction = round(_PROFILE_RATE_RATIO * sum(frequent.values()) / counts.total(), 3)
        return cls(_LEARNED_PROFILE_NAME, list(frequent), min_fraction)

    def validate_text(self, text: TokenizedCorpus, path: Text) -> None:
        if mismatch := self.describe_mismatch(text):
            raise create_text_error(f"{mismatch}; the source must be {self.name}", path)

    def describe_mismatch(self, text: TokenizedCorpus) -> str | None:
        """Return the evidence that `text` is in another language, or None if there is none."""
        counts = _count_words(text)
        if sum(counts[word] for word in self.words) >= self.min_fraction * counts.total():
            return None
        is_named = self.name != _LEARNED_PROFILE_NAME
        expected = self.name if is_named else identify_language([" ".join(self.words)])
        lines = sample_lines(text)
        if expected and (actual := detect_other_language(lines, expected)):
            return f"looks like {get_language_name(actual)}"
        if is_named or (expected and identify_language(lines) == expected):
            return None
        # The identifier may lack the model's language. Another language has other frequent words.
        words = (word for line in set(lines) for word in line.split())
        counts = Counter(word for word in words if word.islower() and word[0].isalpha())
        frequent = dict(counts.most_common(_FREQUENT_WORD_COUNT))
        is_running_text = (
            len(frequent) == _FREQUENT_WORD_COUNT
            and min(frequent.values()) >= _MIN_WORD_FREQUENCY
            and sum(frequent.values()) > _MIN_FREQUENT_FRACTION * counts.total()
        )
        if is_running_text and frequent.keys().isdisjoint(self.words):
            return f"none of its {len(frequent)} most frequent words was frequent in training"
        return None


def _count_words(text: TokenizedCorpus) -> Counter[str]:
    """Count the lowercased tokens that start with a letter."""
    counts = text.map_words(str.lower).count_words()
    return Counter({word: count for word, count in counts.items() if word[0].isalpha()})
