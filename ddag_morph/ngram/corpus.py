"""Reading and validating the sentence pairs that a system is trained on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ddag_morph.ngram.detokenization import mark_joiners
from ddag_morph.pipeline.input import read_scheme_blocks
from ddag_morph.pipeline.simplify import label_block
from ddag_morph.pipeline.validation import SchemeTextValidator
from ddag_morph.placeholders.scheme import PlaceholderScheme
from ddag_morph.schemes import create_generic_scheme
from ddag_morph.source import Source
from morphdata.corpus.blocks import Block
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.errors import InputError
from morphdata.files.text import Text
from morphdata.numeric.arrays import Array
from morphdata.tokenization.units import find_continuations, join_tokens, join_words
from morphdata.validation.parallelism import validate_parallel
from morphdata.validation.text_validator import validate_not_blank

MAX_PAIR_LENGTH = 100  # In words. A longer pair is slow to align, and rarely one sentence.


class ParallelCorpus(NamedTuple):
    source: TokenizedCorpus
    target: TokenizedCorpus
    output: TokenizedCorpus  # `target`, token for token, as the system is to generate it.

    def select_lines(self, lines: Array) -> ParallelCorpus:
        return ParallelCorpus(*(text.select_lines(lines) for text in self))


def read_corpus(
    source: Text, target: Text, scheme: PlaceholderScheme | None, *, any_text: bool = False
) -> ParallelCorpus:
    """With a `scheme`, the output is simplified. Blank and overlong pairs are dropped."""
    shards = []
    for block in _read_validated_blocks(source, target, scheme, any_text):
        words = label_block(scheme, block, None).block.target if scheme else block.target
        is_continuation = find_continuations(block.tokens)
        tokens = join_tokens(block.tokens, is_continuation)
        shard = ParallelCorpus(
            join_words(block.source, find_continuations(block.source_tokens)),
            tokens.words,
            mark_joiners(tokens, join_words(words, is_continuation)),
        )
        lengths = np.array([shard.source.lengths, shard.target.lengths])
        is_usable = ((lengths > 0) & (lengths <= MAX_PAIR_LENGTH)).all(0)
        shards.append(shard.select_lines(np.flatnonzero(is_usable)))
    if not sum(len(shard.source) for shard in shards):
        raise InputError(f"has no pair with 1 to {MAX_PAIR_LENGTH} words on both sides", target)
    return ParallelCorpus(*map(TokenizedCorpus.concatenate, zip(*shards, strict=True)))


def _read_validated_blocks(
    source: Text, target: Text, scheme: PlaceholderScheme | None, any_text: bool
) -> Iterator[Block]:
    blocks = read_scheme_blocks(
        scheme or create_generic_scheme(), target, Source(source), "Reading"
    )
    if scheme:
        validator = SchemeTextValidator(scheme, target, "inflected", any_text=any_text)
        yield from validator.validate_blocks(blocks, source)
        return
    for block in blocks:
        if not any_text:
            validate_not_blank(block, source, target)
            validate_parallel([block.source, block.target], source, target, block.first_line)
        yield block
