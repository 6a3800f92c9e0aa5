"""Join the tokens of an amount or of one word, which an N-gram system translates as a unit."""

import re

import numpy as np
import regex

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.languages.punctuation import SUFFIX_COLON, get_word_punctuation
from morphdata.numeric.arrays import Array
from morphdata.tokenization.tokens import Tokens

_INFIXES = (
    get_word_punctuation(None),
    SUFFIX_COLON,
    r"(?<=\d)[,.:'’](?=\d)",
    r"(?<=\b[A-Z]{1,3})\p{Sc}(?=\d)",  # US$5
    r"(?<=\p{Sc})\.(?=\d)",  # $.99
)
_PREFIXES = r"\p{Sc}(?=\d)", r"(?<![^\s(])[-+−](?=\p{Sc}?\d)"
# One character. An infix joins both of its neighbors, and a prefix joins the token after it.
_JOINER = regex.compile(f"(?P<infix>{'|'.join(_INFIXES)})|{'|'.join(_PREFIXES)}")
# Scanning for these first is much faster than scanning with `_JOINER`.
_CANDIDATE = re.compile(r"[^\w\s](?=\S)|׳")


def find_continuations(tokens: Tokens) -> Array:
    """Return for each token whether it belongs to the token before it."""
    offsets: list[int] = []
    for candidate in _CANDIDATE.finditer(tokens.text):
        if joiner := _JOINER.match(tokens.text, candidate.start()):
            offsets += joiner.span() if joiner["infix"] else [joiner.end()]
    touches_previous = np.append(False, tokens.starts[1:] == tokens.ends[:-1])[: len(tokens.starts)]
    return np.isin(tokens.starts, offsets) & touches_previous


def join_words(words: TokenizedCorpus, is_continuation: Array) -> TokenizedCorpus:
    """Append each token for which `is_continuation` is set to the token before it."""
    if not is_continuation.any():
        return words
    indices = np.flatnonzero(is_continuation)
    joined_words: dict[int, str] = {}
    # A group of joined tokens is keyed by its index in the result.
    for removed_count, index in enumerate(indices.tolist(), 1):
        prefix = joined_words.get(index - removed_count, words.types[words.ids[index - 1]])
        joined_words[index - removed_count] = prefix + words.types[words.ids[index]]
    lengths = words.lengths - np.bincount(words.get_line_indices(indices), minlength=len(words))
    # `replace_tokens` requires distinct types, which `concatenate` ensures.
    remaining = TokenizedCorpus.concatenate(
        [TokenizedCorpus(words.types, words.ids[~is_continuation], lengths)]
    )
    return remaining.replace_tokens(joined_words.keys(), joined_words.values())


def join_tokens(tokens: Tokens, is_continuation: Array) -> Tokens:
    """Apply `join_words`, and merge the character spans of the joined tokens."""
    is_last = ~np.roll(is_continuation, -1)
    words = join_words(tokens.words, is_continuation)
    return Tokens(tokens.text, words, tokens.starts[~is_continuation], tokens.ends[is_last])
