"""Recognize a model's training lines in any tokenization, escaping, letter case or punctuation."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import regex

from ddag_morph.features.samples import hash_lines
from morphdata.corpus.blocks import Block
from morphdata.files.text import casefold_word, normalize_text
from morphdata.numeric.arrays import Array, hash_text
from morphdata.tokenization.spans import SpanTokenizer, remove_markup

# A tokenizer may have split an entity, and a second pass may have escaped its ampersand.
_ENTITY = re.compile(
    r"&(?: ?amp ?;)* ?(# ?[0-9]{1,7}|# ?x[0-9a-f]{1,6}|amp|apos|quot|lt|gt|(?<! )\w{2,8}(?=;)) ?;",
    re.IGNORECASE,
)
_PENN_BRACKETS = dict(zip(("lrb", "rrb", "lsb", "rsb", "lcb", "rcb"), "()[]{}", strict=True))
_PENN_BRACKET = re.compile(f"-({'|'.join(_PENN_BRACKETS)})-", re.IGNORECASE)
_SUBWORD_MARKER = re.compile(r"@@ | ##| ?￭ ?| (?=n't\b)")
_LANGUAGE_TAG = re.compile(r"(?m)^ *(?:<2[\w-]+>|>>[\w-]+<<|__[\w-]+__) *")
_SPLIT_SYMBOL = re.compile(r" @([-/,.])@ ")
_IGNORED_CHARACTERS = regex.compile(r"(?:[^\p{L}\p{M}\p{N}]|[\u0300-\u036f])+")
_QUOTATION_MARK = re.compile("[“”„«»]|``|''")
_CLITIC_APOSTROPHE = re.compile(r"(?<=\w) ?' ?(?=(?:s|t|d|m|re|ve|ll)\b)", re.IGNORECASE)
_INNER_HYPHEN = re.compile(r"(?<=[^\W_])-(?=[^\W_])")


@dataclass(frozen=True)
class TrainingLines:
    """Sorted hashes of the source lines that a model was trained on."""

    token_hashes: Array  # Of each line's lowercase tokens.
    letter_hashes: Array | None  # Of its letters and digits. Older models lack them.

    @classmethod
    def from_blocks(cls, blocks: Sequence[Block]) -> TrainingLines:
        token_hashes = np.concatenate([hash_lines(block.source) for block in blocks])
        letter_hashes = np.concatenate(
            [_hash_letters(block.source_tokens.text) for block in blocks]
        )
        return cls(np.unique(token_hashes), np.unique(letter_hashes))

    def find_matches(self, block: Block) -> Array:
        """Return a mask of the lines of `block` whose source is a training line."""
        is_match = np.isin(hash_lines(block.source), self.token_hashes)
        if self.letter_hashes is not None:
            return is_match | np.isin(
                _hash_letters(block.source_tokens.text), self.letter_hashes
            ).any(1)
        lines = _decode_text(block.source_tokens.text).split("\n")
        respellings = [list(dict.fromkeys(_generate_respellings(line))) for line in lines]
        line_indices = np.repeat(np.arange(len(lines)), list(map(len, respellings)))
        candidates = [candidate for group in respellings for candidate in group]
        for tokenizer in (
            SpanTokenizer(),
            SpanTokenizer(spaces_only=True),
        ):  # Format 1 used either.
            hashes = hash_lines(tokenizer(candidates).words)
            is_match[line_indices[np.isin(hashes, self.token_hashes)]] = True
        return is_match


def _decode_text(text: str) -> str:
    """Undo language tags, and the escapes and subword marks of Moses, HTML, PTB and BPE tools."""

    def decode_entity(match: re.Match[str]) -> str:
        name = match[1].replace(" ", "")
        return html.unescape(f"&{name.lower() if name.isupper() else name};").replace("\n", " ")

    if "▁" in text:
        lines = (line.replace(" ", "") if "▁" in line else line for line in text.split("\n"))
        text = "\n".join(lines).replace("▁", " ")
    text = _ENTITY.sub(decode_entity, text.replace("@@ ", ""))
    text = _LANGUAGE_TAG.sub("", text)
    text = _PENN_BRACKET.sub(lambda match: _PENN_BRACKETS[match[1].lower()], text)
    return _SPLIT_SYMBOL.sub(r"\1", _SUBWORD_MARKER.sub("", normalize_text(text)))


def _hash_letters(text: str) -> Array:
    """Return (lines, 2) hashes of each line's letters and digits, with and without its markup."""

    def hash_line(line: str) -> int:
        letters = _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKD", line))
        return hash_text.__wrapped__(casefold_word(letters))  # Bypasses the word cache.

    variants = (text := _decode_text(text)), remove_markup(text)
    hashes = {variant: list(map(hash_line, variant.split("\n"))) for variant in set(variants)}
    return np.array([hashes[variant] for variant in variants], np.int64).T


def _generate_respellings(line: str) -> Iterator[str]:
    """Yield the spellings that common preprocessing gives to a decoded `line`."""
    tokenizer = _load_moses_tokenizer()
    for quoted in dict.fromkeys([line, _QUOTATION_MARK.sub('"', line)]):
        joined = _CLITIC_APOSTROPHE.sub("'", quoted)
        tokenized = tokenizer.tokenize(joined, escape=False, return_str=True)
        spaced = (_CLITIC_APOSTROPHE.sub(spelling, tokenized) for spelling in ("' ", " ' ", "'"))
        for text, hyphen in product((quoted, joined, tokenized, *spaced), ("-", " @-@ ")):
            yield (text := _INNER_HYPHEN.sub(hyphen, text))
            yield tokenizer.escape_xml(text)


@cache
def _load_moses_tokenizer() -> Any:
    from sacremoses import MosesTokenizer

    return MosesTokenizer()
