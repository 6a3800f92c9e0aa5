"""Moses tokenization, computed once for each distinct chunk of text between spaces."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import regex

from morphdata.console import track_line_progress
from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.treebank import read_sentences
from morphdata.files.output import create_file_atomically
from morphdata.files.text import normalize_text, read_json, write_lines
from morphdata.languages.casing import lowercase_text
from morphdata.languages.codes import normalize_language_code
from morphdata.languages.conventions import Conventions, get_conventions
from morphdata.languages.punctuation import get_word_punctuation
from morphdata.tokenization.offsets import locate_segments
from morphdata.tokenization.placeholders import ANY_PLACEHOLDER
from morphdata.tokenization.tokens import BaseTokenizer, Tokens

# Version 1 split words at word-internal punctuation, and lowercased every language alike.
TOKENIZER_VERSION = 2
PREPARE_REPORT = "prepare.json"

_MASK = "\ufdd0"  # A noncharacter. It replaces word-internal punctuation while Moses runs.
# Moses' character tables count some of it, such as the danda, as letters.
_NON_ASCII_PUNCTUATION = regex.compile(r"[^\P{P}\x00-\x7f]")
_WORD_CHARACTER = regex.compile(rf"[^\P{{L}}\p{{Han}}]|[\p{{M}}\p{{Nd}}\u200c\u200d{_MASK}]")


class MosesTokenizer(BaseTokenizer):
    """Moses-compatible tokens, in two steps so that the slow second one can be cached.

    Moses looks past a space only after a period, at the first character of the next word.
    `split_chunks` appends a character of that class to such a chunk, so that `tokenize_chunk`
    needs no context.

    For a model's input, `version` is that of its training data: see `read_tokenizer_version`.
    """

    def __init__(self, language: str, version: int = TOKENIZER_VERSION):
        import sacremoses  # It takes half a second to import.

        self._moses = sacremoses.MosesTokenizer(normalize_language_code(language))
        # Moses takes most combining marks and some letters for punctuation, and splits there.
        pad = _pad_unless_mark if version == 1 else _pad_unless_word_character
        self._moses.PAD_NOT_ISALNUM = self._moses.PAD_NOT_ISALNUM[0], pad
        self._version = version
        self._word_punctuation = regex.compile(f"{_MASK}|{get_word_punctuation(language)}")
        conventions = get_conventions(language)
        if conventions.moses_language and version == 1:
            conventions = Conventions()
        # The language's own abbreviations are already loaded, and stay in use.
        self._moses.lang = conventions.moses_language or self._moses.lang
        self._clitic_space = re.compile(conventions.clitic_space, re.IGNORECASE)
        self._spurious_space = re.compile(conventions.spurious_space, re.IGNORECASE)
        self._split_elision = re.compile(rf"(?i)(?<!\S)({conventions.elided_word}) '(?!\S)")
        self._format_chunk = lru_cache(2**19)(lambda chunk: " ".join(self.tokenize_chunk(chunk)))

    def split_chunks(self, line: str) -> list[str]:
        chunks = normalize_text(line).split()
        line = " ".join(chunks)
        if "' " in line or " '" in line:
            chunks = self._clitic_space.sub("", line).split()
        if ". " in line:
            for index, chunk in enumerate(chunks[:-1]):
                if chunk[-1] == ".":
                    initial = chunks[index + 1][0]
                    chunks[index] += (
                        " a" if initial.islower() else " 1" if initial.isdigit() else ""
                    )
        return chunks

    def tokenize_chunk(self, chunk: str) -> list[str]:
        if chunk.isalpha() and chunk.isascii():
            return [chunk]
        if "]" in chunk and len(segments := ANY_PLACEHOLDER.split(chunk)) > 1:
            return [
                token
                for index, segment in enumerate(segments)
                for token in ([segment] if index % 2 else self.tokenize_chunk(segment))
            ]
        if self._version == 1:
            return self._apply_moses(chunk).split()[1:-1]
        masked_characters = iter(self._word_punctuation.findall(chunk))
        masked = self._word_punctuation.sub(_MASK, chunk)
        spaced = self._apply_moses(masked, pad_punctuation=not masked.isascii())
        return re.sub(_MASK, lambda _: next(masked_characters), spaced).split()[1:-1]

    def _apply_moses(self, chunk: str, *, pad_punctuation: bool = False) -> str:
        """Return the chunk's tokens, between one token of context on each side."""
        padded = f"A {chunk}" if " " in chunk else f"A {chunk} A"
        if pad_punctuation:
            padded = _NON_ASCII_PUNCTUATION.sub(r" \g<0> ", padded)
        spaced = self._moses.tokenize(padded, escape=False, return_str=True)
        return self._spurious_space.sub("", self._split_elision.sub(r"\1'", spaced))

    def __call__(self, lines: Sequence[str]) -> Tokens:
        type_ids: dict[str, int] = {}
        rows, offset = [], 0
        for line in lines:
            tokens = self.split_line(line)
            for token, (start, end) in zip(tokens, locate_segments(line, tokens), strict=True):
                rows.append(
                    (type_ids.setdefault(token, len(type_ids)), offset + start, offset + end)
                )
            offset += len(line) + 1
        ids, starts, ends = np.array(rows, np.int64).reshape(-1, 3).T
        return Tokens.from_offsets(lines, list(type_ids), ids, starts, ends)

    def split_line(self, line: str) -> list[str]:
        return self.tokenize_line(line).split()

    def tokenize_line(self, line: str) -> str:
        return " ".join(filter(None, map(self._format_chunk, self.split_chunks(line))))


def _pad_unless_mark(match: re.Match[str]) -> str:
    is_in_word = unicodedata.category(match[0]).startswith("M") or match[0] in "\u200c\u200d"
    return match[0] if is_in_word else f" {match[0]} "


def _pad_unless_word_character(match: re.Match[str]) -> str:
    return match[0] if _WORD_CHARACTER.match(match[0]) else f" {match[0]} "


def read_tokenizer_version(data_directory: Path) -> int:
    """Return the version that `prepare` used for a directory, or else the current version."""
    if not (report_path := data_directory / PREPARE_REPORT).is_file():
        return TOKENIZER_VERSION
    return read_json(report_path).get("tokenizer_version", 1)


def tokenize_file(
    file: LanguageFile, output_path: Path, *, lowercase: bool = False, overwrite: bool = False
) -> None:
    """Write the file's lines with spaces between their tokens."""
    tokenizer = MosesTokenizer(file.language)
    with create_file_atomically(
        output_path, overwrite=overwrite, inputs=[file.path]
    ) as temporary_path:
        raw_lines = track_line_progress(file.path, read_sentences(file.path), "Tokenizing")
        lines = map(tokenizer.tokenize_line, raw_lines)
        if lowercase:
            lines = map(partial(lowercase_text, language=file.language), lines)
        write_lines(temporary_path, lines)
