"""Reject blocks of text that are not a translation, in the lexicon's language, of their source."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from morphdata.alignment.aligner import Aligner
from morphdata.corpus.blocks import Block
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.files.text import Text
from morphdata.languages.codes import get_language_name
from morphdata.languages.sources import DEFAULT_SOURCE_LANGUAGE, get_source_languages
from morphdata.statistics.proportions import is_significantly_below
from morphdata.tokenization.placeholders import DEFAULT_SYNTAX
from morphdata.validation.language import (
    MIN_FUNCTION_WORD_FRACTION,
    LanguageProfile,
    build_word_lines,
    create_text_error,
    sample_lines,
    validate_coverage,
)
from morphdata.validation.language_identification import (
    MAX_SAMPLE_LINES,
    detect_other_language,
    identify_language,
    is_identifiable,
)
from morphdata.validation.parallelism import (
    INFERENCE_SPAN_LINES,
    TRAINING_SPAN_LINES,
    validate_parallel,
)

if TYPE_CHECKING:
    from morphdata.analysis.analyzer import Analyzer

# Fractions of a text's words.
MIN_PLACEHOLDER_FRACTION, _MIN_SWAPPED_FRACTION = 0.02, 0.15
# Fractions of the long lowercase words that are in the lexicon.
_SUSPECT_COVERAGE, _MIN_TRAINING_COVERAGE, _MIN_INFERENCE_COVERAGE = 0.6, 0.35, 0.15
_LONG_WORD_LETTERS, _MIN_NOUN_COUNT = 5, 2_000
_MIN_NONBLANK_FRACTION = 0.7


def count_tokens(text: TokenizedCorpus, predicate: Callable[[str], object]) -> int:
    return int(np.array([bool(predicate(word)) for word in text.types], bool)[text.ids].sum())


def is_word(token: str) -> bool:
    return token[0].isalpha()


def create_source_profile(code: str | None, text: TokenizedCorpus | None) -> LanguageProfile | None:
    """Return the profile of a source language that has word lists, or else learn it from `text`."""
    if language := get_source_languages().get(code or ""):
        return LanguageProfile.from_function_words(language.code, language.function_words)
    return LanguageProfile.from_text(text) if text else None


def validate_not_blank(block: Block, source: Text, target: Text) -> None:
    has_source = block.source.lengths[block.target.lengths > 0] > 0
    if not has_source.all() and (
        not has_source.any()
        or is_significantly_below(int(has_source.sum()), len(has_source), _MIN_NONBLANK_FRACTION)
    ):
        raise create_text_error(f"is blank where {target} has text", source)


class TextValidator:
    """Validate the language of an inflected text, and its alignment with the source.

    A subclass for simplified text overrides `is_placeholder`, `lemmatize` and `validate_state`.

    Args:
        analyzer: Supplies the expected language and its lexicon.
        target: The text that errors name.
        hint: The end of the error about a text in another language.
        any_text: Skip all checks.
        is_trained: Whether `analyzer` is a trained model's, whose lexicon is known to be valid.
        aligner: The trained model's, whose dictionary is evidence of alignment.
    """

    def __init__(
        self,
        analyzer: Analyzer,
        target: Text,
        hint: str = "",
        *,
        any_text: bool = False,
        is_trained: bool = False,
        aligner: Aligner | None = None,
    ):
        self.target, self.syntax = target, DEFAULT_SYNTAX
        self._analyzer, self._function_words = analyzer, analyzer.language.function_words
        self._any_text, self._is_trained, self._aligner = any_text, is_trained, aligner
        self._name = analyzer.language.name or f"the lexicon's language, {analyzer.code}"
        self._hint = hint or f"it must be {self._name}, which --language sets for `train`"
        self._is_known = lru_cache(2**18)(self._look_up_word)

    def validate_blocks(
        self,
        blocks: Iterable[Block],
        source: Text | None = None,
        profile: LanguageProfile | None = None,
    ) -> Iterator[Block]:
        """Yield each block after validating it. `profile` is that of the source language."""
        for block in blocks:
            if not self._any_text:
                self._validate_block(block, source, profile)
            yield block

    def is_placeholder(self, word: str) -> bool:
        """Whether `word` is a placeholder that can be inflected."""
        return False

    def lemmatize(self, text: TokenizedCorpus) -> TokenizedCorpus:
        """Replace each placeholder by its lemma."""
        return text

    def validate_state(self, text: TokenizedCorpus) -> None:
        """Reject simplified text."""
        max_count = max(1, count_tokens(text, is_word) * MIN_PLACEHOLDER_FRACTION)
        if count_tokens(text, self.syntax.complete_pattern.fullmatch) > max_count:
            raise create_text_error("is already simplified; give the inflected text", self.target)

    def _validate_block(
        self, block: Block, source: Text | None, profile: LanguageProfile | None
    ) -> None:
        if source is not None:
            validate_not_blank(block, source, self.target)
            self._validate_file_order(block, source)
            if profile:
                profile.validate_text(block.source, source)
        lemmatized = self.lemmatize(block.target)
        self._validate_language(block.target, lemmatized)
        self.validate_state(block.target)
        if source is not None:
            validate_parallel(
                [block.source, lemmatized],
                source,
                self.target,
                block.first_line,
                aligner=self._aligner,
                span_lines=INFERENCE_SPAN_LINES if self._is_trained else TRAINING_SPAN_LINES,
            )

    def _look_up_word(self, word: str) -> bool:
        is_function_word = word.lower() in self._function_words
        return is_function_word or self.is_placeholder(word) or self._analyzer.is_known_word(word)

    def _is_typical(self, word: str) -> bool:
        """Whether `word` is evidence of the target language."""
        if self._function_words:
            return word.lower() in self._function_words or self.is_placeholder(word)
        return len(word) >= _LONG_WORD_LETTERS and self._is_known(word)

    def _validate_file_order(self, block: Block, source: Text) -> None:
        # A function word of the usual source language is no evidence of another language.
        source_words = get_source_languages()[DEFAULT_SOURCE_LANGUAGE].function_words
        if self._analyzer.code == DEFAULT_SOURCE_LANGUAGE:
            source_words = frozenset()
        source_count, target_count = (
            count_tokens(
                text, lambda word: word.lower() not in source_words and self._is_typical(word)
            )
            for text in (block.source, block.target)
        )
        min_count = _MIN_SWAPPED_FRACTION * count_tokens(block.source, is_word)
        if source_count > max(3 + 3 * target_count, min_count):
            message = f"looks like {self._name}, and {self.target} does not"
            raise create_text_error(f"{message}; the files look swapped", source)

    def _validate_language(self, text: TokenizedCorpus, lemmatized: TokenizedCorpus) -> None:
        code = self._analyzer.code
        long_words = {
            word
            for word in text.types
            if len(word) >= _LONG_WORD_LETTERS
            and is_word(word)
            and (word.islower() or word.endswith("]"))
        }
        long_count = count_tokens(text, long_words.__contains__)
        known_count = count_tokens(text, lambda word: word in long_words and self._is_known(word))
        has_large_lexicon = self._analyzer.noun_count > _MIN_NOUN_COUNT
        lacks_coverage = known_count < _SUSPECT_COVERAGE * long_count
        lacks_typical_words = count_tokens(text, self._is_typical) < (
            MIN_FUNCTION_WORD_FRACTION * count_tokens(text, is_word)
        )
        if not (lacks_typical_words or (has_large_lexicon and lacks_coverage)):
            return
        lines = sample_lines(lemmatized)
        actual = detect_other_language(lines, code)
        if actual and not self._is_lexicon_misidentified():
            message = f"looks like {get_language_name(actual)}; {self._hint}"
            raise create_text_error(message, self.target)
        min_coverage = _MIN_INFERENCE_COVERAGE if self._is_trained else _MIN_TRAINING_COVERAGE
        if not has_large_lexicon or known_count >= min_coverage * long_count:
            return
        # If the text is running text in the named language, the lexicon is the wrong one.
        # If the identifier has no model of the language, coverage is the only evidence.
        is_wrong_lexicon = not self._is_trained and identify_language(lines) is not None
        if is_wrong_lexicon or actual or not is_identifiable(code):
            message = (
                "the lexicon covers only {coverage} of its longer words; the text and the lexicon "
                f"must both be in {self._analyzer.language.name or code}"
            )
            validate_coverage(known_count, long_count, min_coverage, message, self.target)

    def _is_lexicon_misidentified(self) -> bool:
        """Whether the identifier assigns the lexicon, too, to another language.

        It does for a language in a script that it lacks, such as Belarusian in Latin letters.
        """
        if self._function_words:
            return False
        lines = build_word_lines(self._analyzer.lexicon.sample_forms(MAX_SAMPLE_LINES))
        return detect_other_language(lines, self._analyzer.code) is not None
