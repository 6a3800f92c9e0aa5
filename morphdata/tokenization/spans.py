"""A tokenizer for text that is edited in place, so that all other characters are preserved."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain

import numpy as np
import regex

from morphdata.files.text import casefold_word, normalize_text
from morphdata.languages.conventions import ABBREVIATION, ANY_CLITIC, ANY_ELIDED, get_conventions
from morphdata.numeric.arrays import Array
from morphdata.tokenization.offsets import Span
from morphdata.tokenization.placeholders import PlaceholderSyntax
from morphdata.tokenization.tokens import BaseTokenizer, Tokens

TYPOGRAPHIC_APOSTROPHE = "\u2019"
# Tags and code are not part of the sentence.
_MARKUP = re.compile(
    r"(?!<unk>)</?[A-Za-z!][^<>\n]{0,2000}>|`[^`\n]{1,200}`|\{\{[^{}\n]{0,200}\}\}"
    r"|\[/\w+\]|\[(?:[biu]|url|code|quote|color|size)(?:=[^\]\n]{0,200})?\]"
)
_LETTER, _APOSTROPHE = r"[\p{L}\p{M}\p{N}\p{Cf}]", "['\u2019\u02bc]"
_TOKEN = regex.compile(
    rf"""(?xi)
    (?:[a-z]{{2,8}}://|www\.)\S*[^\s.,;:!?)"»”]  # A URL.
    | <unk> | @-@ | &\#?\w+; | \{{\w*\}} | %(?:\(\w+\))?[sd]\b
    | (?:[$@\#/\\]|(?<![\w-])--)\w[\w/.\\-]*(?<=\w)  # A variable, a handle, a path or an option.
    | (?:{ANY_ELIDED}){_APOSTROPHE}(?=\w|$|\W*$(?<!{_APOSTROPHE}[.,]))
    | (?<![^\w\]]){_APOSTROPHE}(?:{ANY_CLITIC})\b
    | (?:{ABBREVIATION})\.(?![\w.])
    | {_LETTER}+(?:
        (?:[-\u2010\u2011._/@·]|{_APOSTROPHE}(?!(?:{ANY_CLITIC})\b)|(?<=\d)[,:](?=\d)){_LETTER}+
    )*
    | \.+ | -+ | \S
    """
)


def remove_markup(text: str) -> str:
    """Replace tags and code by as many spaces."""
    return _MARKUP.sub(lambda match: " " * len(match[0]), text)


class SpanTokenizer(BaseTokenizer):
    """Raw text and its tokenized form give the same tokens. Markup gives none.

    Each placeholder of `syntax` is one token. With `spaces_only`, only spaces and tabs split.
    """

    def __init__(
        self, language: str = "", syntax: PlaceholderSyntax | None = None, spaces_only: bool = False
    ):
        self._syntax, self._spaces_only = syntax, spaces_only
        self._enclitic = re.compile(rf"{get_conventions(language).enclitic}(?=-|$)", re.IGNORECASE)
        self._tokenize_cached = lru_cache(2**18)(self._tokenize_chunk)

    def __call__(self, lines: Sequence[str]) -> Tokens:
        text = "\n".join(lines)
        visible_text = text if self._spaces_only else remove_markup(text)
        chunks = visible_text.replace("\n", " ").replace("\t", " ").split(" ")
        distinct_chunks = {chunk: index for index, chunk in enumerate(dict.fromkeys(chunks))}
        chunk_ids = np.fromiter(map(distinct_chunks.__getitem__, chunks), np.int64, len(chunks))
        chunk_tokens = list(map(self._tokenize_cached, distinct_chunks))
        type_ids: dict[str, int] = {}
        token_rows = [
            (start, end, type_ids.setdefault(word, len(type_ids)))
            for start, end, word in chain(*chunk_tokens)
        ]
        table = np.array(token_rows, np.int64).reshape(-1, 3)

        # Repeat the rows of each distinct chunk for each of its occurrences.
        distinct_counts = np.fromiter(map(len, chunk_tokens), np.int64, len(chunk_tokens))
        token_counts = distinct_counts[chunk_ids]
        shifts = np.cumsum(distinct_counts)[chunk_ids] - np.cumsum(token_counts)
        rows = np.repeat(shifts, token_counts) + np.arange(token_counts.sum())
        widths = np.fromiter(map(len, distinct_chunks), np.int64, len(chunk_tokens))[chunk_ids] + 1
        offsets = np.repeat(np.cumsum(widths) - widths, token_counts)
        starts, ends = offsets + table[rows, 0], offsets + table[rows, 1]
        return Tokens.from_offsets(lines, list(type_ids), table[rows, 2], starts, ends)

    def _tokenize_chunk(self, chunk: str) -> list[tuple[int, int, str]]:
        """Return the start, end and normalized form of each token of a chunk between spaces."""
        if self._spaces_only or chunk.isalpha():
            spans = [(0, len(chunk))] if chunk else []
        elif self._syntax and self._syntax.fragment_pattern.search(chunk):
            spans = self._split_at_placeholders(chunk, self._syntax)
        else:
            spans = list(self._find_spans(chunk, 0, len(chunk)))
        return [
            (start, end, normalize_text(chunk[start:end]) or chunk[start:end])
            for start, end in spans
        ]

    def _split_at_placeholders(self, chunk: str, syntax: PlaceholderSyntax) -> list[Span]:
        if syntax.fragment_pattern.search(syntax.complete_pattern.sub(" ", chunk)):
            return [(0, len(chunk))]  # It contains a malformed placeholder.
        spans, offset = [], 0
        for match in syntax.complete_pattern.finditer(chunk):
            spans += [*self._find_spans(chunk, offset, match.start()), match.span()]
            # The apostrophe of an elided form is skipped: as a token it would reveal the form.
            offset = match.end() + chunk.startswith(TYPOGRAPHIC_APOSTROPHE, match.end())
        return [*spans, *self._find_spans(chunk, offset, len(chunk))]

    def _find_spans(self, chunk: str, offset: int, stop: int) -> Iterator[Span]:
        """Yield the token spans of `chunk[offset:stop]`, which has no placeholder."""
        while match := _TOKEN.search(chunk, offset, stop):
            start, offset = match.span()
            if match[0] == "-" and (word := _TOKEN.match(chunk, offset, stop)):
                offset = word.end() if self._enclitic.match(chunk, start, word.end()) else offset
            for enclitic in self._enclitic.finditer(chunk, start, offset):
                if enclitic.start() > start:
                    yield start, enclitic.start()
                start = enclitic.start()
            yield start, offset


def add_markup_tokens(tokens: Tokens) -> Tokens:
    """Return `tokens` with each tag and code span as an additional token."""
    spans = [match.span() for match in _MARKUP.finditer(tokens.text)]
    if not spans:
        return tokens
    words = [tokens.words.types[type_id] for type_id in tokens.words.ids.tolist()]
    words += [tokens.text[start:end] for start, end in spans]
    starts, ends = np.hstack([[tokens.starts, tokens.ends], np.transpose(spans)])
    order = np.argsort(starts)
    return Tokens.from_offsets(tokens.text.split("\n"), words, order, starts[order], ends[order])


def map_word_indices(words: Sequence[str], other_words: Sequence[str]) -> Array | None:
    """Map one tokenization of a line to another, or return None if the texts differ.

    The result has, for each of `words`, the index in `other_words` of the word where it starts.
    """
    types, other_types = list(map(casefold_word, words)), list(map(casefold_word, other_words))
    if "".join(types) != "".join(other_types):
        return None
    starts = list(accumulate(map(len, types), initial=0))[:-1]
    indices = np.searchsorted(list(accumulate(map(len, other_types))), starts, side="right")
    return np.minimum(indices, len(other_words) - 1)
