"""Joiner marks, which record the spacing of the training text on its tokens."""

from collections.abc import Iterable

import numpy as np

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.tokenization.tokens import Tokens

JOINER = "\r"  # On the side where a token touches its neighbor. Input lines never contain it.


def find_lemma_offset(word: str) -> int:
    """Return the offset of a placeholder's lemma, or 0 for any other word."""
    return word.find("[") + 1 if word.endswith("]") and word[0].isalpha() else 0


def mark_joiners(tokens: Tokens, words: TokenizedCorpus) -> TokenizedCorpus:
    """Add joiners to `words`, which are the words of `tokens` or their simplified forms.

    Of two adjacent tokens, the punctuation token gets the joiner.
    """
    touches_previous = np.append(False, tokens.starts[1:] == tokens.ends[:-1])[: len(words.ids)]
    is_word = np.array([word[0].isalnum() for word in words.types], bool)[words.ids]
    # `restore` decides whether a placeholder is elided, so it gets no right joiner.
    is_placeholder = np.array([find_lemma_offset(word) > 0 for word in words.types], bool)
    has_left = touches_previous & ~is_word
    has_right = np.roll(touches_previous & is_word, -1) & ~is_placeholder[words.ids]
    codes, ids = np.unique(words.ids * 4 + has_left * 2 + has_right, return_inverse=True)
    types = [
        JOINER * (code >> 1 & 1) + words.types[code >> 2] + JOINER * (code & 1)
        for code in codes.tolist()
    ]
    return TokenizedCorpus(types, ids.astype(np.int32), words.lengths)


def apply_joiners(words: Iterable[str]) -> str:
    """Join `words` with spaces, except at joiners."""
    line = " ".join(words)
    return line.replace(f"{JOINER} ", JOINER).replace(f" {JOINER}", "").replace(JOINER, "")
