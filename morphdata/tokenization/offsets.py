"""Character offsets: the spans of words and subwords, and the subwords of each word."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate, pairwise

from morphdata.files.text import normalize_text

type Span = tuple[int, int]  # A start and an exclusive end.


@cache
def _fold_character(character: str) -> str:
    """Remove the differences that a tokenizer's normalization can introduce."""
    decomposed = unicodedata.normalize("NFKD", character)
    return "".join(
        part
        for part in unicodedata.normalize("NFKD", normalize_text(decomposed))
        if not part.isspace() and unicodedata.category(part) not in ("Cc", "Cf")
    )


def fold_text(text: str) -> str:
    """Return `text` in NFKD, without white space and invisible characters."""
    return "".join(map(_fold_character, text))


def locate_segments(line: str, segments: Sequence[str]) -> list[Span]:
    """Return the span in `line` of each of `segments`, which are its words or its subwords.

    The segments may be normalized. One without visible characters gets an empty span.
    """
    spans, end = [], 0
    for segment in segments:
        start = end + line.startswith(" ", end)
        if not line.startswith(segment, start):
            return _locate_normalized_segments(line, segments)
        spans.append((start, end := start + len(segment)))
    return spans


def _locate_normalized_segments(line: str, segments: Sequence[str]) -> list[Span]:
    origins = [index for index, character in enumerate(line) for _ in _fold_character(character)]
    folded_segments = list(map(fold_text, segments))
    if (folded := "".join(folded_segments)) != (folded_line := fold_text(line)):
        origins = [origins[index] for index in _align_characters(folded, folded_line) if origins]
    spans, end = [], 0
    for first, last in pairwise(accumulate(map(len, folded_segments), initial=0)):
        start = end
        if first < last <= len(origins):
            start, end = origins[first], origins[last - 1] + 1
        spans.append((start, end))
    return spans


def _align_characters(text: str, reference: str) -> list[int]:
    """Return, for each character of `text`, the index of its counterpart in `reference`."""
    indices = []
    matcher = SequenceMatcher(None, text, reference, autojunk=False)
    for _, start, end, reference_start, reference_end in matcher.get_opcodes():
        if reference_start == reference_end:  # An insertion belongs to the preceding character.
            reference_start = reference_end = max(reference_start - 1, 0)
        indices += [
            reference_start + index * (reference_end - reference_start) // (end - start)
            for index in range(end - start)
        ]
    return indices


def find_token_ranges(word_spans: Sequence[Span], token_spans: Sequence[Span]) -> list[Span]:
    """Return the range of the tokens that overlap each word. Several words can share a token.

    An empty token span stands for a word-start marker, which belongs to the token after it.
    """
    spans = list(token_spans)
    for index in reversed(range(len(spans) - 1)):
        if spans[index][0] == spans[index][1]:
            spans[index] = spans[index + 1][0], spans[index + 1][0] + 1
    starts = [start for start, _ in spans]
    ends = list(accumulate((end for _, end in spans), max))
    ranges = []
    for start, end in word_spans:
        first = bisect_right(ends, start)
        ranges.append((first, max(first, bisect_left(starts, end)) if start < end else first))
    return ranges
