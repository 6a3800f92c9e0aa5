"""The tokenizer interface: tokens with character offsets, and the test for untokenized text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.numeric.arrays import Array
from morphdata.tokenization.placeholders import ANY_PLACEHOLDER

_NON_ASCII_TERMINAL = r"[^\P{Terminal_Punctuation}\x00-\x7f]"  # Such as the danda.
# Patterns of punctuation that is attached to a word, and of punctuation that is a token. The
# second pair breaks ties: headlines and software messages may have no comma or final period.
# An abbreviation keeps its period when tokenized, and raw French has a space before ?, ! and ;.
_PUNCTUATION_EVIDENCE = [
    (
        rf"[\p{{L}}\p{{M}}](?:[\")»”]?(?:[,;](?= )|[.?!][\"')»”]* *$)|{_NON_ASCII_TERMINAL})",
        rf" (?:[,.]|{_NON_ASCII_TERMINAL})(?= |$)",
    ),
    (
        r'[(\[“]\w|\p{L}[)\]”…?!]|\p{L}:(?= )|(?<!\S)"\w|[\d%][.?!]$|\p{Ll}{5}\. \p{Lu}',
        r'(?<!\S)[()\[\]“”"](?!\S)',
    ),
]


class Edit(NamedTuple):
    """The replacement of the characters from `start` to `end` by `text`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Tokens:
    """Tokenized lines, with the span of each token in the original text."""

    text: str  # The lines, joined by line breaks.
    words: TokenizedCorpus  # The normalized tokens.
    starts: Array  # (tokens,) character offsets in `text`.
    ends: Array

    @classmethod
    def from_offsets(
        cls, lines: Sequence[str], types: Sequence[str], ids: Array, starts: Array, ends: Array
    ) -> Tokens:
        """Assign the tokens `types[ids]`, which are in text order, to `lines`."""
        line_ends = np.cumsum([len(line) + 1 for line in lines])
        lengths = np.diff(np.searchsorted(starts, line_ends), prepend=0)
        return cls(
            "\n".join(lines), TokenizedCorpus(types, ids.astype(np.int32), lengths), starts, ends
        )

    def apply_edits(self, edits: Iterable[Edit]) -> list[str]:
        """Return the lines with `edits` applied. Of two overlapping edits, the first is applied."""
        segments, offset = list[str](), 0
        for start, end, text in sorted(edits):
            if start >= offset:
                segments += self.text[offset:start], text
                offset = end
        return "".join([*segments, self.text[offset:]]).split("\n")

    def create_edits(self, indices: Array, words: Iterable[str]) -> Iterator[Edit]:
        """Yield the edits that replace the tokens at `indices` by `words`."""
        starts, ends = self.starts[indices].tolist(), self.ends[indices].tolist()
        return map(Edit, starts, ends, words, strict=True)

    def get_original_token(self, index: int) -> str:
        """Return a token as it is in the text, without normalization."""
        return self.text[self.starts[index] : self.ends[index]]


class BaseTokenizer(ABC):
    """`SpanTokenizer` serves text that is edited in place, and `MosesTokenizer` a model's input."""

    @abstractmethod
    def __call__(self, lines: Sequence[str]) -> Tokens:
        """Tokenize `lines`, none of which contains a line break."""

    def split_line(self, line: str) -> list[str]:
        return next(self([line]).words.iter_word_lists())

    def tokenize_line(self, line: str) -> str:
        """Return the tokens of `line`, joined by spaces."""
        return " ".join(self.split_line(line))


def is_raw_text(lines: Sequence[str]) -> bool:
    """Whether `lines` are untokenized: punctuation is attached to a word more often than not.

    Replacing words by placeholders does not change the result.
    """
    text = "\n".join(lines)
    if "]" in text:
        text = ANY_PLACEHOLDER.sub(lambda match: match[0].partition("[")[2][:-1], text)
    for patterns in _PUNCTUATION_EVIDENCE:
        attached_count, separate_count = (
            len(regex.findall(pattern, text, regex.MULTILINE)) for pattern in patterns
        )
        if attached_count != separate_count:
            return attached_count > separate_count
    return False
