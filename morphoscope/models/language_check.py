"""Apply the rules of `morphdata.validation.language` to a model's vocabulary and prompt."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from morphdata.corpus.parallel import LanguageFile
from morphdata.errors import InputError
from morphdata.files.text import Text
from morphdata.languages.codes import get_language_name, normalize_language_code
from morphdata.languages.conventions import guess_language
from morphdata.validation.language import build_word_lines, create_text_error, validate_coverage
from morphdata.validation.language_identification import detect_other_language, identify_language
from morphoscope.models.inputs import EncodedLine, ModelComponent, SubwordEncoder, SubwordIds
from morphoscope.models.protocol import ModelAdapter

type _Counts = dict[int, tuple[str, int]]  # By id, a symbol and its training count.

_SAMPLE_LINES, _COMMON_WORD_COUNT, _MIN_DICTIONARY_SIZE = 2_000, 40, 500
_MIN_WORDS_PER_LINE = 4  # Below this, a text is a word list, whose words may be of any rarity.
_MIN_KNOWN_FRACTION, _FAMILIAR_KNOWN_FRACTION = 0.15, 0.8
# Text with this fraction of training's rate of common words needs no language identifier.
_FAMILIAR_RATE_RATIO = 0.6
# Without training counts, the identifier is the only evidence, so it needs this many word types.
_MIN_IDENTIFIED_WORDS = 60
_DICTIONARY_SAMPLE_SIZE, _DICTIONARY_LINE_WORDS = 400, 20
_PROMPTED_SOURCE = re.compile(r"(?i)\btranslate (?:from )?(\w{4,}) (?:in)?to \w")
_PROMPTED_TARGET = re.compile(r"(?i)\btranslate\b[^:\n]*?\b(?:in)?to (\w{4,})")


def resolve_text_language(side: ModelComponent, text: Text, sample: list[str]) -> str:
    """Return the language whose tokenization conventions apply to `text`."""
    if side.language:
        return side.language
    with suppress(InputError):
        return LanguageFile.parse(text.name).language
    return guess_language(" ".join(sample))


def get_instruction(model: ModelAdapter) -> str:
    """Return the model's prompt template or prefix, or "" if it has neither."""
    return model.metadata.get("prompt") or model.metadata.get("prefix") or ""


def find_prompted_language(model: ModelAdapter, is_target: bool) -> str | None:
    """Return the language that a prompt such as `translate English to German:` names for a side."""
    pattern = _PROMPTED_TARGET if is_target else _PROMPTED_SOURCE
    match = pattern.search(get_instruction(model))
    return normalize_language_code(match[1]) if match else None


def apply_prompted_language(model: ModelAdapter, side: ModelComponent) -> ModelComponent:
    return replace(side, language=side.language or find_prompted_language(model, side.is_target))


def validate_text_language(
    lines: Iterable[EncodedLine], side: ModelComponent, encoder: SubwordEncoder, text: Text
) -> None:
    """Raise on positive evidence that `lines` are not in the language of `side`.

    A lack of common words is no such evidence: headlines and software messages lack them too.
    """
    sample = {" ".join(line.words): line for line in islice(lines, _SAMPLE_LINES) if line.words}
    words = [
        (word, ids)
        for line in sample.values()
        for word, ids in zip(line.words, line.word_ids, strict=True)
        if word[0].isalpha()
    ]
    if len(words) < _MIN_WORDS_PER_LINE * len(sample):
        return
    hint = f"it does not look like the model's {side.language or 'language'}"
    # Names are unknown in any language, and a title may capitalize every word.
    lowercase_words = [(word, ids) for word, ids in words if not word[0].isupper()]
    known_count = sum(side.unknown_id not in ids for _, ids in lowercase_words)
    known_fraction = known_count / max(1, len(lowercase_words))
    # A repeated word, such as a command's name, is one observation, unless no word is known.
    sample_size = len(set(lowercase_words) if known_count else lowercase_words)
    message = f"the model knows only {{coverage}} of its words: {hint}"
    validate_coverage(known_fraction * sample_size, sample_size, _MIN_KNOWN_FRACTION, message, text)
    if counts := _get_training_counts(encoder):
        is_suspect = _lacks_common_words([ids for _, ids in words], counts)
    else:
        is_in_vocabulary = encoder.vocabulary and known_fraction > _FAMILIAR_KNOWN_FRACTION
        has_evidence = len({word for word, _ in words}) >= _MIN_IDENTIFIED_WORDS
        is_suspect = bool(side.language) and has_evidence and not is_in_vocabulary
    if is_suspect and (language := _detect_foreign_language(list(sample), side, counts)):
        raise create_text_error(f"is in {get_language_name(language)}: {hint}", text)


def _get_training_counts(encoder: SubwordEncoder) -> _Counts:
    """Return the entries with letters of a monolingual dictionary, if its counts are real."""
    entries = (encoder.subword_counts or {}).items()
    alphabetic = {index: entry for index, entry in entries if any(map(str.isalpha, entry[0]))}
    distinct_counts = {count for _, count in alphabetic.values()}
    return (
        alphabetic if len(alphabetic) >= _MIN_DICTIONARY_SIZE and len(distinct_counts) >= 10 else {}
    )


def _find_common_words(counts: _Counts, word_count: int) -> dict[int, int]:
    """Single letters and word-internal subwords are left out: every language has them."""
    has_start_markers = any(symbol.startswith("▁") for symbol, _ in counts.values())
    pattern = re.compile(r"▁\w\w+" if has_start_markers else r"\w[\w']+")
    words = {index: count for index, (symbol, count) in counts.items() if pattern.fullmatch(symbol)}
    return dict(Counter(words).most_common(word_count))


def _lacks_common_words(words: list[SubwordIds], counts: _Counts) -> bool:
    common = _find_common_words(counts, _COMMON_WORD_COUNT)
    training_rate = sum(common.values()) / sum(count for _, count in counts.values())
    subwords = [subword for ids in words for subword in ids]
    common_count = sum(subword in common for subword in subwords)
    return common_count < _FAMILIAR_RATE_RATIO * training_rate * len(subwords)


def _detect_foreign_language(lines: list[str], side: ModelComponent, counts: _Counts) -> str | None:
    """The dictionary's words override the language's name, which may be arbitrary, as `src` is."""
    common = _find_common_words(counts, _DICTIONARY_SAMPLE_SIZE)
    symbols = (counts[index][0].removeprefix("▁") for index in common)
    expected = identify_language(build_word_lines(symbols, _DICTIONARY_LINE_WORDS)) or side.language
    language = detect_other_language(lines, expected) if expected else None
    return (
        None if side.language and language == normalize_language_code(side.language) else language
    )
