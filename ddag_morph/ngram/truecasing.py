"""Removing and restoring sentence-initial capitals, as the training translation has them."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import regex

from ddag_morph.ngram.detokenization import JOINER, find_lemma_offset
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.languages import capitalize_word, lowercase_text
from morphdata.numeric.arrays import Array, TokenPositions

_SENTENCE_END = re.compile(r"[.?!]")
_SIGNED_NUMBER = regex.compile(r"[\p{Sc}#+−-]+\.?\d")
# Excludes URLs, and names such as `iPhone`.
_LOWERCASE_WORD = regex.compile(rf"\p{{Ll}}[\p{{Ll}}\p{{Lm}}\p{{M}}'·:-]*{JOINER}?")


def _capitalize_token(word: str, language: str | None) -> str:
    """A placeholder's letter case is that of its lemma."""
    offset = find_lemma_offset(word.rstrip(JOINER))
    return word[:offset] + capitalize_word(word[offset:], language)


def _decapitalize_token(word: str, language: str | None) -> str:
    """Lowercase `word` only if `_capitalize_token` would restore it."""
    offset = find_lemma_offset(word.rstrip(JOINER))
    lowercase = word[:offset] + lowercase_text(word[offset:], language)
    return lowercase if _capitalize_token(lowercase, language) == word else word


def _can_start_sentence(word: str) -> bool:
    return word[0].isalnum() or bool(_SIGNED_NUMBER.match(word))


def _ends_sentence(word: str) -> bool:
    return bool(_SENTENCE_END.fullmatch(word))


def _find_sentence_starts(text: TokenizedCorpus) -> Array:
    positions = TokenPositions(text)
    is_word = np.array([*map(_can_start_sentence, text.types), False])[positions.ids]
    is_end = np.array([*map(_ends_sentence, text.types), False])[positions.ids]
    return (is_word & (positions.find_previous(is_word) <= positions.find_previous(is_end)))[:-1]


def truecase_text(text: TokenizedCorpus, language: str | None) -> tuple[TokenizedCorpus, bool]:
    """Return `text` without sentence-initial capitals, and whether most sentences had one."""
    is_start = _find_sentence_starts(text)
    inner_counts = TokenizedCorpus(text.types, text.ids[~is_start], text.lengths).count_words()
    decapitalized = [_decapitalize_token(word, language) for word in text.types]
    truecased = [
        word if inner_counts.get(word, 0) > inner_counts.get(lowercase, 0) else lowercase
        for word, lowercase in zip(text.types, decapitalized, strict=True)
    ]
    is_lowercase = np.array(
        [_capitalize_token(word, language) != word for word in text.types], bool
    )
    has_capitals = is_lowercase[text.ids[is_start]].sum() < is_start.sum() / 2
    ids = np.where(is_start, text.ids + len(truecased), text.ids)
    return TokenizedCorpus([*text.types, *truecased], ids, text.lengths), bool(has_capitals)


def _is_lowercase_word(word: str, format_version: int) -> bool:
    if format_version == 1:
        return word.rstrip(JOINER + "'").replace("-", "").isalpha() and word.islower()
    return bool(_LOWERCASE_WORD.fullmatch(word))


def capitalize_sentences(
    words: Iterable[str], language: str | None, format_version: int
) -> Iterator[str]:
    is_start = True
    for word in words:
        bare_word = word.lstrip(JOINER)
        is_word = _can_start_sentence(bare_word) if format_version > 1 else bare_word[0].isalnum()
        if is_start and (_is_lowercase_word(word, format_version) or find_lemma_offset(word) > 0):
            yield _capitalize_token(word, language)
        else:
            yield word
        is_start = _ends_sentence(word.strip(JOINER)) or (is_start and not is_word)
