"""Read and write text. This module alone defines a line, a word and a word type."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, KeysView, Mapping, Sequence, Set
from itertools import tee
from pathlib import Path
from typing import Any

import regex
from xopen import xopen

from morphdata.errors import InputError
from morphdata.files.streams import resolve_input

BOM = "\ufeff"
MAX_LINE_CHARACTERS = 1_000_000
_MAX_JSON_LINE_CHARACTERS = 1_000_000_000  # A model's whole lexicon is one line.
_INVALID_CHARACTER = re.compile("[\0\udc80-\udcff]")
# Unicode normalization is quadratic in the length of a run of combining marks.
MAX_MARKS = 100
_TOO_MANY_MARKS = regex.compile(rf"[\p{{M}}\p{{Cf}}]{{{MAX_MARKS + 1}}}")
_ALPHANUMERIC_RUN = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_REPLACEMENTS = {"\u2018": "'", "\u2019": "'", "\u02bc": "'", "\u2010": "-", "\u2011": "-"}
# Soft hyphen, zero-width space, word joiner, direction marks, and a BOM left by `cat`.
_REPLACEMENTS |= dict.fromkeys("\u00ad\u200b\u2060\u200e\u200f\ufeff", "")


class Lines:
    """In-memory text, accepted wherever a path is. Errors refer to it by `name`."""

    def __init__(self, lines: Iterable[str], name: str):
        validate_sequence(lines, name)
        self.name, self.lines = name, []
        for line_number, line in enumerate(lines, 1):
            if not isinstance(line, str):
                raise InputError(f"is a {type(line).__name__}, and not a string", name, line_number)
            self.lines.append(line.removesuffix("\n"))
            if "\n" in self.lines[-1]:
                raise InputError("holds a line break; give one sentence an item", name, line_number)

    def __str__(self) -> str:
        return self.name


type Text = Path | Lines
# What the public API accepts: a path, or the lines themselves.
type TextLike = str | os.PathLike[str] | Iterable[str] | Lines


def to_text(text: TextLike, name: str) -> Text:
    if isinstance(text, str) and " " in text and not os.path.exists(text):  # noqa: PTH110
        raise InputError(f"{name}: no file is named {text[:60]!r}; give sentences as a list")
    if isinstance(text, str | os.PathLike):
        return Path(text)
    return text if isinstance(text, Lines) else Lines(text, name)


def validate_sequence(items: object, name: str, item_description: str = "lines") -> None:
    """Reject a container whose iteration does not yield its items in a defined order."""
    if hasattr(type(items), "columns") or hasattr(type(items), "column_names"):
        hint = f"iterating it yields no {item_description}; pass one column, as in table['text']"
    elif isinstance(items, Mapping):
        hint = "iterating it yields its keys; pass a list, such as list(mapping.values())"
    elif isinstance(items, Set) and not isinstance(items, KeysView | Sequence):
        hint = "it has no order; pass a list"
    elif isinstance(items, bytes | bytearray | memoryview):
        hint = "decode it and pass a list"
    elif not isinstance(items, Iterable) or getattr(items, "ndim", 1) != 1:
        hint = "pass a path or a one-dimensional sequence"
    else:
        return
    type_name = type(items).__name__
    raise InputError(f"{name} must be a sequence of {item_description}, not {type_name}: {hint}")


def count_lines(text: Text) -> int | None:
    """Return None for a pipe, which can be read only once."""
    if isinstance(text, Lines):
        return len(text.lines)
    if not resolve_input(text).is_file():
        return None
    return sum(block.count("\n") for block in _decode(text, MAX_LINE_CHARACTERS, "utf-8"))


def read_lines(
    path: Text, max_characters: int = MAX_LINE_CHARACTERS, encoding: str | None = None
) -> Iterator[str]:
    """Yield the lines of a file, which may be compressed, without their endings.

    The default is UTF-8. Pass `encoding` only if the user can set it: errors then name --encoding.
    """
    return _split_blocks(
        _decode(path, max_characters, encoding or "utf-8"), path, max_characters, encoding
    )


def _split_blocks(
    blocks: Iterable[str], path: Text, max_characters: int, encoding: str | None
) -> Iterator[str]:
    line_number = 1
    can_lack_newlines = not isinstance(path, Lines) or len(path.lines) == 1
    for block in blocks:
        if line_number == 1 and not (block := block.removeprefix(BOM)):
            continue
        block = block.replace("\r\n", "\n").removesuffix("\n" if block[-1] == "\n" else "\r")
        if match := _INVALID_CHARACTER.search(block):
            hint = "save the file as UTF-8"
            hint += ", or name its encoding, as in --encoding iso-8859-1" if encoding else ""
            encoding_name = (encoding or "utf-8").upper()
            problem = "a NUL byte" if match[0] == "\0" else f"invalid {encoding_name}"
            line = line_number + block.count("\n", 0, match.start())
            raise InputError(f"{problem}; {hint}", path, line)
        if not block.isascii() and (marks := _TOO_MANY_MARKS.search(block)):
            message = f"has over {MAX_MARKS} combining or invisible characters in a row"
            raise InputError(message, path, line_number + block.count("\n", 0, marks.start()))
        is_single_line = line_number == 1 and can_lack_newlines and "\n" not in block
        if is_single_line and "\r" in block.strip("\r"):
            message = "its lines seem to end in carriage returns alone; save it with LF or CRLF"
            raise InputError(message, path)
        lines = block.replace("\r", " ").split("\n")
        if len(lines[-1]) > max_characters:
            message = f"is over the limit of {max_characters:,} characters a line"
            raise InputError(message, path, line_number + len(lines) - 1)
        yield from lines
        line_number += len(lines)


def read_verbatim_lines(text: Text) -> Iterator[str]:
    """Yield each line of `read_lines` as it is stored: with its ending, its CRs, and any BOM."""
    blocks, blocks_to_validate = tee(_decode(text, MAX_LINE_CHARACTERS, "utf-8"))
    lines = (line for block in blocks for line in re.findall(r"[^\n]*\n|[^\n]+", block))
    validated_lines = _split_blocks(blocks_to_validate, text, MAX_LINE_CHARACTERS, None)
    return (line for _, line in zip(validated_lines, lines, strict=False))


def _decode(path: Text, max_characters: int, encoding: str) -> Iterator[str]:
    """Yield blocks of whole lines. A line over `max_characters` is truncated just past it."""
    if isinstance(path, Lines):
        yield from (f"{line}\n" for line in path.lines)
        return
    resolved = resolve_input(path)
    try:
        # Invalid bytes are escaped, so that the caller can report their line number.
        with xopen(
            resolved, "rt", encoding=encoding, errors="surrogateescape", newline="\n", threads=0
        ) as file:
            while block := file.read(2**16) + file.readline(max_characters + 2):
                yield block
    except Exception as error:  # Each decompressor has its own exception classes.
        raise InputError(
            f"cannot be read: {getattr(error, 'strerror', 0) or error}", path
        ) from None


def read_json(path: Path) -> Any:
    try:
        return json.loads("\n".join(read_lines(path, _MAX_JSON_LINE_CHARACTERS)))
    except json.JSONDecodeError as error:
        raise InputError(f"invalid JSON: {error.msg}", path, error.lineno) from None


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_verbatim(path, (f"{line}\n" for line in lines))


def write_verbatim(path: Path, chunks: Iterable[str]) -> None:
    """Write UTF-8, compressed if the name of `path` says so, and add no line endings."""
    with xopen(path, "wt", encoding="utf-8", newline="\n", threads=0) as file:
        file.writelines(chunks)


def normalize_text(text: str) -> str:
    """Compose accents, map apostrophes and hyphens to ASCII, and drop invisible characters."""
    if text.isascii():
        return text
    for character, replacement in _REPLACEMENTS.items():
        text = text.replace(character, replacement)
    return unicodedata.normalize("NFC", text)


def split_words(line: str) -> list[str]:
    """Return the normalized words of a tokenized line. Only spaces and tabs separate them.

    A word made of invisible characters alone is kept as it is, so that no position shifts.
    """
    words = [word for word in line.replace("\t", " ").split(" ") if word]
    if normalize_text(line) == line:
        return words
    return [normalize_text(word) or word for word in words]


def validate_word_count(word_count: int, max_words: int, path: Text, line_number: int) -> None:
    """Reject a line that is too long for processing whose cost is superlinear in its length."""
    if word_count > max_words:
        message = f"{word_count} words, over the limit of {max_words} a line"
        raise InputError(f"{message}; put one sentence on each line", path, line_number)


def split_bounded_words(line: str, max_words: int, path: Text, line_number: int) -> list[str]:
    """`split_words`, for a line that must have at most `max_words`."""
    words = split_words(line)
    validate_word_count(len(words), max_words, path, line_number)
    return words


def expand_ligatures(word: str) -> str:
    return word.replace("œ", "oe").replace("Œ", "Oe").replace("æ", "ae").replace("Æ", "Ae")


def casefold_word(word: str) -> str:
    """Return the form that a word shares with its variants in letter case and ligatures."""
    if word.isascii():
        return word.lower()
    # Turkish pairs İ with i and I with ı, and others I with i, so all four are one letter.
    return expand_ligatures(
        normalize_text(word.casefold().replace("i\u0307", "i").replace("ı", "i"))
    )


def extract_words(text: str) -> list[str]:
    """Drop case and punctuation, so that raw and tokenized text give the same words."""
    return _ALPHANUMERIC_RUN.findall(casefold_word(text))


def get_lowercase_spellings(word: str) -> set[str]:
    """Return `word` lowercased by the default and by the Turkic case mappings."""
    return {word.lower(), word.replace("İ", "i").replace("I", "ı").lower()}


def remove_accents(word: str) -> str:
    letters = unicodedata.normalize("NFD", word)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
