"""Turn the replaced words of a sentence into character edits that preserve all other text."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from morphdata.languages.editing import ConversionError, Word
from morphdata.languages.tokens import BOUNDARY_TAG
from morphdata.tokenization.spans import TYPOGRAPHIC_APOSTROPHE


class StyleEdit(NamedTuple):
    """A replacement of `line[start:end]`. It follows from a rule, so it has no confidence."""

    start: int
    end: int
    before: str
    after: str


def create_edits(line: str, words: Sequence[Word], *, joins_elisions: bool) -> Iterator[StyleEdit]:
    """Yield an edit for each word with an `output`, from left to right.

    Raises:
        ConversionError: if markup separates two words that must be joined.
    """
    previous_end = 0
    for word in words:
        if (text := word.output) is None or text == word.text:
            continue
        start, end = word.start, word.end
        has_next = word.next.tag != BOUNDARY_TAG
        gap = line[end : word.next.start] if has_next else ""
        if not text:
            if line[start - 1 : start] == " " and start > previous_end and not word.is_initial:
                start -= 1
            elif gap.isspace() and not word.text.startswith("-"):
                end += len(gap)
        elif text.endswith("'") and joins_elisions:
            if gap.strip():
                raise ConversionError(f"markup follows '{word.text}', which must be elided")
            end += len(gap)
        elif word.lower.endswith("'") and has_next and not any(map(str.isspace, gap)):
            text += " " * (not text.endswith("'"))
        if "'" in text and TYPOGRAPHIC_APOSTROPHE in line:
            text = text.replace("'", TYPOGRAPHIC_APOSTROPHE)
        if not text.isascii() and not unicodedata.is_normalized("NFC", line):
            text = unicodedata.normalize("NFD", text)
        previous_end = end
        yield StyleEdit(start, end, line[start:end], text)


def apply_edits(line: str, edits: Sequence[StyleEdit]) -> str:
    """`edits` must be sorted and disjoint."""
    pieces, offset = [], 0
    for edit in edits:
        pieces += [line[offset : edit.start], edit.after]
        offset = edit.end
    return "".join([*pieces, line[offset:]])
