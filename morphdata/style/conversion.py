"""`convert_style`: apply a language's rules to each sentence, as a whole or not at all."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from morphdata.analysis.analyzer import Analyzer
from morphdata.errors import InputError
from morphdata.languages.discovery import import_language_module
from morphdata.languages.editing import ConversionError, EditableSentence
from morphdata.languages.predicates import PredicateRules
from morphdata.languages.sources import DEFAULT_SOURCE_LANGUAGE
from morphdata.style.constraints import StyleConstraints
from morphdata.style.rendering import StyleEdit, apply_edits, create_edits
from morphdata.style.sentences import MAX_SENTENCE_LENGTH, SentenceBuilder
from morphdata.tokenization.offsets import Span
from morphdata.tokenization.spans import SpanTokenizer

_SPLIT_ELISION = re.compile(r"\w' \w")  # As tokenized text may have it.


class SkippedSentence(NamedTuple):
    """A sentence, `line[start:end]` of the input, that is unchanged because of `reason`."""

    start: int
    end: int
    reason: str


class StyleResult(NamedTuple):
    text: str
    edits: list[StyleEdit]
    skipped: list[SkippedSentence]


def convert_style(
    analyzer: Analyzer,
    lines: Sequence[str],
    styles: StyleConstraints | Sequence[StyleConstraints],
    *,
    sources: Sequence[str] | None = None,
    source_language: str | None = DEFAULT_SOURCE_LANGUAGE,
    protected_spans: Sequence[Sequence[Span]] | None = None,
) -> list[StyleResult]:
    """Convert the form of address, and the gender and number of the speaker and the addressee.

    Args:
        analyzer: A trained analyzer of the language of `lines`.
        lines: Raw or tokenized text, without line breaks.
        styles: The constraints of all lines, or of each.
        sources: The source of each line, which distinguishes the addressee from third persons.
        source_language: The code of the language of `sources`. They are ignored if that language
            has no rules to find its pronouns.
        protected_spans: For each line, the character spans that must not change.

    Returns:
        For each line, the new text, the edits, and the sentences that could not be converted.

    Raises:
        InputError: if the language has no rules for a constraint, or the lengths differ.
    """
    styles = [styles] * len(lines) if isinstance(styles, StyleConstraints) else styles
    arguments = {"styles": styles, "sources": sources, "protected_spans": protected_spans}
    for name, values in arguments.items():
        if values is not None and len(values) != len(lines):
            raise InputError(f"{name} has {len(values)} items; expected {len(lines)}, as lines has")
    for style in dict.fromkeys(styles):
        style.validate_language(analyzer.code)
    results = [StyleResult(line, [], []) for line in lines]
    indices = [index for index, style in enumerate(styles) if not style.is_empty]
    if not indices:
        return results
    source_rules = import_language_module(source_language or "", "mentions")
    builder = SentenceBuilder(analyzer, source_rules.find_mentions if source_rules else None)
    source_texts = [sources[index] if sources else "" for index in indices]
    source_words = SpanTokenizer(source_language or "")(source_texts).words.iter_word_lists()
    has_split_elisions = any(map(_SPLIT_ELISION.search, lines))
    analyzed_lines = analyzer.analyze([lines[index] for index in indices])
    for index, line, words in zip(indices, analyzed_lines, source_words, strict=True):
        _, edits, skipped = results[index]
        is_formal = is_plural = False
        for sentence in builder.build_sentences(line, words):
            sentence.follows_formal_address = is_formal
            sentence.is_plural = is_plural and not styles[index].addressee_number
            try:
                _convert_sentence(sentence, styles[index])
                new_edits = list(
                    create_edits(
                        line.text,
                        sentence.words,
                        joins_elisions=line.is_raw or not has_split_elisions,
                    )
                )
                _validate_edits(new_edits, protected_spans[index] if protected_spans else ())
                edits += new_edits
            except ConversionError as error:
                span = sentence.words[0].start, sentence.words[-1].end
                skipped.append(SkippedSentence(*span, str(error)))
            is_plural |= sentence.is_plural
            is_formal |= any(
                word.register.is_formal and not word.is_ambiguous for word in sentence.words
            )
        results[index] = StyleResult(apply_edits(line.text, edits), edits, skipped)
    return results


def _convert_sentence(sentence: EditableSentence, style: StyleConstraints) -> None:
    if len(sentence.words) > MAX_SENTENCE_LENGTH:
        raise ConversionError(f"it has more than {MAX_SENTENCE_LENGTH} tokens")
    code, target = sentence.language.code, style.addressee_target
    module = import_language_module(code, "predicates")
    predicates: PredicateRules = (module.Predicates if module else PredicateRules)(sentence)
    rules = import_language_module(code, "address") if style.concerns_addressee else None
    if rules:
        rules.mark_addressee(sentence)
        if sentence.is_plural and target.number == "Sing":
            raise ConversionError("it explicitly addresses several people")
    if style.speaker:
        predicates.convert_speaker(style.speaker_target)
    if rules:
        predicates.convert_addressee(target)
        rules.convert_address(sentence, target)
    for word in sentence.words:
        if word.is_ambiguous and word.output is not None:
            raise ConversionError(f"'{word.text}' may refer to a third person")
        if rules and word.role == "possessive" and word.output and word.next.lower in rules.TITLES:
            raise ConversionError(f"'{word.text} {word.next.text}' is a title")
    predicates.adjust_spelling()


def _validate_edits(edits: Sequence[StyleEdit], protected_spans: Sequence[Span]) -> None:
    for edit in edits:
        if any(start < edit.end and edit.start < end for start, end in protected_spans):
            raise ConversionError(f"'{edit.before.strip()}' is protected")
