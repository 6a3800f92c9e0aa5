"""Read a text, with its source and word alignments if any, in tokenized blocks of lines."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from morphdata.alignment.links import Links
from morphdata.console import track_line_progress
from morphdata.corpus.parallel import read_parallel
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.files.alignment import parse_links
from morphdata.files.text import Text, validate_word_count
from morphdata.numeric.arrays import Array
from morphdata.tokenization.placeholders import DEFAULT_SYNTAX, PlaceholderSyntax
from morphdata.tokenization.spans import SpanTokenizer
from morphdata.tokenization.tokens import Tokens, is_raw_text

MAX_WORDS_PER_LINE = 1_000
_BLOCK_CHARACTER_COUNT, _LINE_OVERHEAD_CHARACTERS = 1_000_000, 20
_SAMPLE_LINE_COUNT = 1_000


@dataclass(frozen=True)
class Block:
    """Consecutive lines of a target text and of its source."""

    tokens: Tokens  # The target, with character offsets.
    target: TokenizedCorpus  # Initially `tokens.words`. Simplification replaces it.
    source: TokenizedCorpus
    links: Links | None  # From an alignment file.
    first_line: int  # Zero-based.
    is_raw: bool  # Whether the target text is untokenized.
    source_tokens: Tokens

    def replace_target(self, target: TokenizedCorpus) -> Block:
        return replace(self, target=target)


def read_blocks(
    text: Text,
    source: Text | None,
    description: str,
    *,
    alignment: Path | None = None,
    language: str = "",
    syntax: PlaceholderSyntax = DEFAULT_SYNTAX,
    keep_pretokenized: bool = False,
) -> Iterator[Block]:
    """Yield blocks of about a million characters.

    Args:
        text: The target text. If `source` is None, it is also each block's source.
        source: The line-aligned source text.
        description: The label of the progress bar.
        alignment: A Pharaoh file of word alignments from `source` to `text`.
        language: The language of `text`, whose enclitics are split off.
        syntax: The placeholders of `text`, each of which is one token.
        keep_pretokenized: Split an already tokenized file at spaces only.
    """
    paths = [text] if source is None else [source, text, *filter(None, [alignment])]
    rows = track_line_progress(text, read_parallel(paths), description)
    sample = list(islice(rows, _SAMPLE_LINE_COUNT))
    target_column = 0 if source is None else 1
    is_raw = is_raw_text([row[target_column] for row in sample])
    target_tokenizer = SpanTokenizer(language, syntax, spaces_only=keep_pretokenized and not is_raw)
    source_tokenizer = SpanTokenizer(
        spaces_only=keep_pretokenized and not is_raw_text([row[0] for row in sample])
    )
    first_line = 0
    for columns in _group_rows(chain(sample, rows)):
        tokens = source_tokens = target_tokenizer(columns[target_column])
        validate_line_lengths(tokens, text, first_line)
        links = None
        if source:
            source_tokens = source_tokenizer(columns[0])
            validate_line_lengths(source_tokens, source, first_line)
            if alignment:
                links = _read_links(columns[2], source_tokens, tokens, alignment, first_line)
        source_words = source_tokens.words
        yield Block(tokens, tokens.words, source_words, links, first_line, is_raw, source_tokens)
        first_line += len(tokens.words)


def validate_line_lengths(tokens: Tokens, path: Text, first_line: int) -> None:
    """Reject a line of over MAX_WORDS_PER_LINE tokens. `first_line` is zero-based."""
    lengths = tokens.words.lengths
    for index in np.flatnonzero(lengths > MAX_WORDS_PER_LINE).tolist():
        validate_word_count(lengths[index], MAX_WORDS_PER_LINE, path, first_line + index + 1)


def _group_rows(rows: Iterable[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
    """Yield, for each block, the lines of each file."""
    group, character_count = [], 0
    for row in rows:
        group.append(row)
        character_count += sum(map(len, row)) + _LINE_OVERHEAD_CHARACTERS
        if character_count > _BLOCK_CHARACTER_COUNT:
            yield list(zip(*group, strict=True))
            group, character_count = [], 0
    if group:
        yield list(zip(*group, strict=True))


def _read_links(
    lines: Sequence[str], source: Tokens, target: Tokens, path: Text, first_line: int
) -> Links:
    """The file indexes space-separated words. A link goes to the longest token of each word."""
    rows = zip(lines, _find_longest_tokens(source), _find_longest_tokens(target), strict=True)
    token_pairs = []
    for line_number, (line, source_indices, target_indices) in enumerate(rows, first_line + 1):
        pairs = parse_links(line, len(source_indices), len(target_indices), path, line_number)
        token_pairs += [(source_indices[left], target_indices[right]) for left, right in pairs]
    links = np.array(token_pairs, int).reshape(-1, 2)
    links = links[(links >= 0).all(1)]
    return Links(links[:, 0], links[:, 1], np.ones(len(links)))


def _find_longest_tokens(tokens: Tokens) -> list[Array]:
    """Return, for each line, a token index for each space-separated word: -1 for pure markup."""
    words = SpanTokenizer(spaces_only=True)(tokens.text.split("\n"))
    word_indices = np.searchsorted(words.starts, tokens.starts, side="right") - 1
    by_length = np.argsort(tokens.ends - tokens.starts, kind="stable")
    token_indices = np.full(len(words.starts), -1)
    token_indices[word_indices[by_length]] = by_length
    return np.split(token_indices, words.words.starts[1:])
