"""Model inputs: encoded lines, the special tokens of each side, and padded batches."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from morphdata.devices import copy_to_device, select_device
from morphdata.errors import InputError
from morphdata.languages import lowercase_text
from morphdata.tokenization.moses import TOKENIZER_VERSION
from morphdata.tokenization.offsets import Span, find_token_ranges, locate_segments

# The ids of one word's subwords. Empty if the model's tokenizer drops the word.
type SubwordIds = tuple[int, ...]
type Ids = Sequence[int]
type OffsetEncoding = tuple[Ids, Sequence[Span]]  # Ids, and their character spans in a sentence.


class PromptIds(tuple[int, ...]):
    """The ids of a prompt. `source_span` is the index range of the source sentence in it."""

    source_span: Span

    def __new__(cls, ids: Ids, source_span: Span) -> Self:
        instance = super().__new__(cls, ids)
        instance.source_span = source_span
        return instance


def get_source_span(ids: Ids) -> Span:
    return ids.source_span if isinstance(ids, PromptIds) else (0, len(ids))


class EncodedLine(NamedTuple):
    words: list[str]
    word_ids: list[SubwordIds]
    # For raw input, `word_ids` does not partition the tokens, since a token can cover several
    # words. These fields then hold the line's ids, and the index of each word's first token.
    written_ids: Ids | None = None
    word_starts: Sequence[int] | None = None

    @classmethod
    def from_offsets(
        cls, line: str, words: list[str], ids: Ids, spans: Sequence[Span]
    ) -> EncodedLine:
        """`spans` has the character offsets of each of `ids` in `line`."""
        ranges = find_token_ranges(locate_segments(line, words), spans)
        word_ids = [tuple(ids[start:end]) for start, end in ranges]
        return cls(words, word_ids, ids, [start for start, _ in ranges])

    def get_ids(self) -> Ids:
        return tuple(chain(*self.word_ids)) if self.written_ids is None else self.written_ids

    def get_word_starts(self) -> Sequence[int]:
        if self.word_starts is None:
            return list(accumulate(map(len, self.word_ids), initial=0))[:-1]
        return self.word_starts


class SubwordEncoder(ABC):
    """Converts between the lines of one text and a model's token ids."""

    digest: str  # The hash of the model's vocabulary.
    vocabulary: dict[str, int] | None = None  # Training counts, for a word-level model.
    subword_counts: dict[int, tuple[str, int]] | None = None  # For a model of one known language.
    is_input_segmented = False  # Whether the text is already split into the model's subwords.
    is_lowercased = False  # Whether the training text was lowercased.
    reads_raw_text = False  # Whether the training text was untokenized.
    tokenizer_version = TOKENIZER_VERSION  # Of the `MosesTokenizer` of the training text.

    @abstractmethod
    def encode_words(self, line: str) -> EncodedLine: ...

    @abstractmethod
    def decode_text(self, ids: Ids) -> str:
        """Return the text of `ids`, with subwords merged into words."""

    def encode_line(self, line: str) -> Ids:
        return tuple(token_id for word in self.encode_words(line).word_ids for token_id in word)

    def encode_with_offsets(self, lines: Sequence[str]) -> list[OffsetEncoding]:
        """Return each unmodified line's ids and character spans. Requires `reads_raw_text`."""
        raise NotImplementedError

    def lowercase_line(self, line: str, language: str) -> str:
        """Lowercase as in training. Version 1 ignored the language's own case mappings."""
        return lowercase_text(line, None if self.tokenizer_version == 1 else language)


class PairTokenizer(ABC):
    """Tokenizes a source and a target as one text, which a decoder-only model reads."""

    @abstractmethod
    def encode_pairs(
        self, pairs: Sequence[tuple[str, str]]
    ) -> list[tuple[OffsetEncoding, OffsetEncoding]]:
        """Return each prompt, and the target that follows it, up to its first end token."""

    @abstractmethod
    def encode_sentences(self, sentences: Sequence[str]) -> list[tuple[Ids, Ids]]:
        """Return the beginning-of-sequence token and each sentence, without an end token."""


@dataclass(frozen=True, kw_only=True)
class ModelComponent:
    """The source side or the target side of a model, with its special tokens."""

    module: Any
    language: str | None
    prefix: list[int]  # The tags and special tokens around each sentence.
    suffix: list[int]
    pad_id: int
    unknown_id: int
    max_tokens: int | None  # Including `prefix` and `suffix`. A recurrent model has no limit.
    is_target: bool = False
    submodules: Mapping[str, nn.Module] = field(default_factory=dict)

    @property
    def offset(self) -> int:
        """The position of the first word's state. A target word's state precedes its token."""
        return len(self.prefix) - self.is_target

    def build_batch(self, sentences: Sequence[Ids]) -> Batch:
        device = get_module_device(self.module)
        return Batch(
            *(copy_to_device(tensor, device) for tensor in self.build_host_batch(sentences))
        )

    def build_host_batch(self, sentences: Sequence[Ids]) -> Batch:
        max_length = max(map(len, sentences))
        rows = [
            [*self.prefix, *ids, *self.suffix, *[self.pad_id] * (max_length - len(ids))]
            for ids in sentences
        ]
        lengths = [len(self.prefix) + len(ids) + len(self.suffix) for ids in sentences]
        return Batch(torch.from_numpy(np.array(rows)), torch.tensor(lengths))


class Batch(NamedTuple):
    tokens: Tensor  # (sentences, tokens), padded on the right.
    lengths: Tensor


def get_module_device(module: nn.Module) -> torch.device:
    """Return the device for `module`'s inputs. Weights that accelerate offloaded have none."""
    devices = (parameter.device for parameter in module.parameters() if not parameter.is_meta)
    return next(devices, torch.device("cpu"))


def move_to_device(network: nn.Module, device: str | None) -> None:
    """Move `network` to `device`, which defaults to a GPU if one is available."""
    device = select_device(device)
    try:
        network.to(device)
    except RuntimeError as error:  # Such as a network that exceeds the device's memory.
        raise InputError(f"cannot use the device {device}: {error}") from None
