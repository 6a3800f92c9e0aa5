"""Dumps as features: the state of each placeholder's source word, and the decoder's state at it."""

from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.dump import Dump
from morphdata.dump.shards import WORDS_FILE
from morphdata.errors import InputError
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array
from morphdata.tokenization.spans import map_word_indices


@stored_keys("layers", "widths", "checkpoint_hash")
@dataclass(frozen=True)
class DumpOrigin:
    """Identifies the layers and the checkpoint of a model's training dump."""

    layers: list[str]
    hidden_sizes: list[int]
    checkpoint_hash: str | None

    @classmethod
    def from_dump(cls, dump: Dump, layers: list[str]) -> DumpOrigin:
        hidden_sizes = [dump.open_layer(name).width for name in layers]
        return cls(layers, hidden_sizes, dump.manifest.get("checkpoint_hash"))


class DumpFeatures:
    def __init__(self, directory: Path, origin: DumpOrigin, text_name: str):
        """`text_name` names, in errors, the text whose words the dump must contain."""
        self._dump, self._directory, self._text_name = Dump(directory), directory, text_name
        if DumpOrigin.from_dump(self._dump, origin.layers) != origin:
            message = "comes from another checkpoint than the model's training dump"
            raise InputError(message, directory)
        self._layers = [self._dump.open_layer(name) for name in origin.layers]

    def read(self, block_text: TokenizedCorpus, first_line: int, token_indices: Array) -> Array:
        """Return the (token_indices, hidden_size) states of a block, with zeros for NO_INDEX."""
        dump_text = self._dump.sentences
        end_line = min(first_line + len(block_text), len(dump_text))
        dump_lines = dump_text.select_lines(np.arange(first_line, end_line)).iter_word_lists()
        lines = zip_longest(block_text.iter_word_lists(), dump_lines, fillvalue=list[str]())
        dump_indices, offset = [np.empty(0, int)], dump_text.lengths[:first_line].sum()
        for line_number, (words, dump_words) in enumerate(lines, first_line + 1):
            indices = (
                np.arange(len(words))
                if words == dump_words
                else map_word_indices(words, dump_words)
            )
            if indices is None:
                message = f"differs from {self._text_name}, which has: {' '.join(words)[:200]}"
                raise InputError(message, self._directory / WORDS_FILE, line_number)
            dump_indices.append(offset + indices)
            offset += len(dump_words)
        hidden_size = sum(layer.width for layer in self._layers)
        states = np.zeros((len(token_indices), hidden_size), np.float32)
        if (is_present := token_indices >= 0).any():
            selected = np.concatenate(dump_indices)[token_indices[is_present]]
            states[is_present] = np.hstack(
                [layer.read_rows(layer.get_row_indices(selected)) for layer in self._layers]
            )
        return states

    def validate_end(self, line_count: int) -> None:
        if self._dump.sentences.lengths[line_count:].any():
            raise InputError(f"has more lines than {self._text_name}", self._directory / WORDS_FILE)
