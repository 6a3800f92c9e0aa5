"""Run a model on batches of lines, and write each side's words and vectors."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import accumulate, islice

import numpy as np
import torch
from torch import Tensor

from morphdata.devices import HostCopy, stream_to_host
from morphdata.dump.arrays import ArrayWriter
from morphdata.dump.reader import ALIGNMENT_FILE
from morphdata.dump.shards import WORDS_FILE
from morphdata.files.alignment import format_links
from morphoscope.dumping.options import DumpConfig
from morphoscope.dumping.pooling import WordPooler, compute_type_vectors, compute_word_links
from morphoscope.dumping.stores import Store
from morphoscope.models.batching import batch_by_length
from morphoscope.models.hooks import Layer
from morphoscope.models.inputs import EncodedLine, ModelComponent, SubwordIds, get_module_device
from morphoscope.models.protocol import ModelAdapter

# Sentences are sorted by length within a window. Only one window's ids are in memory.
_WINDOW_WORDS = 250_000
# The batches whose vectors are being copied and written while the model runs the next one.
_MAX_PENDING_BATCHES = 2
# With this many sentences of one length, a smaller batch is faster than a padded one.
_MIN_UNPADDED_COUNT = 40


class SideWriter(ExitStack):
    """Writes each batch directly to its rows in the arrays, which bounds memory use."""

    def __init__(
        self, store: Store, side: ModelComponent, layers: dict[str, Layer], options: DumpConfig
    ):
        super().__init__()
        self._store, self.side, self._pooling = store, side, options.pooling
        self.line_count = self.word_count = self.unknown_count = 0
        self.contextual_layers = {name: layer for name, layer in layers.items() if layer.contextual}
        self._static_layers = {
            name: layer for name, layer in layers.items() if not layer.contextual
        }
        self._tables = {name: self._create_array(name, options.dtype) for name in layers}
        self._indexes = {
            name: self._create_array(f"{name}.index", "int32") for name in self._static_layers
        }
        self._type_rows: dict[SubwordIds, int] = {}
        self._words_file = self.enter_context(store.create_file(WORDS_FILE))
        self.alignment_file = (
            self.enter_context(store.create_file(ALIGNMENT_FILE)) if side.is_target else None
        )
        self._threads = {
            name: self.enter_context(ThreadPoolExecutor(1)) for name in self.contextual_layers
        }
        self._pending_writes: deque[Future[None]] = deque()

    def _create_array(self, name: str, dtype: str) -> ArrayWriter:
        return self.enter_context(ArrayWriter(self._store.create_file(f"{name}.npy"), dtype))

    def start_window(self, window: Sequence[EncodedLine]) -> None:
        """Write the words of `window`, and the vectors of the layers that are not contextual."""
        self._words_file.writelines(f"{' '.join(line.words)}\n".encode() for line in window)
        self.window, words = window, [word for line in window for word in line.word_ids]
        self._starts = list(
            accumulate((len(line.word_ids) for line in window), initial=self.word_count)
        )
        self.line_count, self.word_count = self.line_count + len(window), self._starts[-1]
        self.unknown_count += sum(self.side.unknown_id in word for word in words)
        type_rows, previous_count = self._type_rows, len(self._type_rows)
        for name, layer in self._static_layers.items():
            rows = [type_rows.setdefault(word, len(type_rows)) for word in words]
            self._indexes[name].append(np.array(rows))
            new_types = list(islice(type_rows, previous_count, None))
            vectors = compute_type_vectors(layer, new_types, self.side.unknown_id, self._pooling)
            self._tables[name].append(vectors)

    def write_batch(self, batch: Sequence[int], states: dict[str, Tensor]) -> None:
        sentences = [self.window[index] for index in batch]
        row_ranges = [(self._starts[index], len(self.window[index].word_ids)) for index in batch]
        device = get_module_device(self.side.module)
        pooler = WordPooler(sentences, self.side.offset, self._pooling, device)

        def write_rows(name: str, vectors: HostCopy) -> None:
            self._tables[name].scatter(vectors.get_result().numpy(), row_ranges)

        self.wait_for_writes((_MAX_PENDING_BATCHES - 1) * len(self.contextual_layers))
        for name, thread in self._threads.items():
            vectors = HostCopy(pooler.pool_states(states[name]))
            self._pending_writes.append(thread.submit(write_rows, name, vectors))
        # On a CPU, a writer thread would stall the model's threads at each barrier.
        if device.type == "cpu":
            self.wait_for_writes()

    def wait_for_writes(self, max_pending_count: int = 0) -> None:
        """Raise the error of any write that failed."""
        while len(self._pending_writes) > max_pending_count:
            self._pending_writes.popleft().result()


def write_states(
    model: ModelAdapter,
    rows: Iterable[Sequence[EncodedLine]],
    writers: Sequence[SideWriter],
    max_tokens: int,
) -> Iterator[None]:
    """Write the states of `rows`, and yield once for each completed line.

    A row has one line for each writer: the source and, for forced decoding, the target.
    """
    offsets = [writer.side.offset for writer in writers]
    for window in _split_windows(rows):
        for writer, lines in zip(writers, zip(*window, strict=True), strict=True):
            writer.start_window(lines)
        alignment_file, alignment_lines = writers[-1].alignment_file, [""] * len(window)
        for batch, attention in stream_to_host(_run_batches(model, writers, max_tokens)):
            for index, weights in zip(batch, attention.numpy(), strict=False):
                source, target = (writer.window[index] for writer in writers)
                links = compute_word_links(weights, source, target, offsets)
                alignment_lines[index] = format_links(links)
            yield from [None] * len(batch)
        if alignment_file:
            alignment_file.writelines(f"{line}\n".encode() for line in alignment_lines)
    for writer in writers:
        writer.wait_for_writes()


def _run_batches(
    model: ModelAdapter, writers: Sequence[SideWriter], max_tokens: int
) -> Iterator[tuple[list[int], Tensor]]:
    """Write the window's states, and yield each batch with its attention, which may be empty."""
    layers = {name: layer for writer in writers for name, layer in writer.contextual_layers.items()}
    sources, *targets = ([line.get_ids() for line in writer.window] for writer in writers)
    combine_lengths = sum if model.pair_tokenizer else max
    lengths = [combine_lengths(map(len, row)) for row in zip(sources, *targets, strict=True)]
    if not model.is_batch_invariant or min(lengths) <= model.length_threshold < max(lengths):
        max_tokens = 1
    line_indices = [index for index, length in enumerate(lengths) if length and layers]
    lengths = [lengths[index] for index in line_indices]
    for indices in batch_by_length(lengths, max_tokens, min_unpadded_count=_MIN_UNPADDED_COUNT):
        batch = [line_indices[index] for index in indices]
        batch.sort(key=lambda index: -len(sources[index]))
        batch_targets = [targets[0][index] for index in batch] if targets else None
        output = model.compute_states([sources[index] for index in batch], batch_targets, layers)
        for writer in writers:
            writer.write_batch(batch, output.states)
        yield batch, torch.empty(0) if output.attention is None else output.attention


def _split_windows(rows: Iterable[Sequence[EncodedLine]]) -> Iterator[list[Sequence[EncodedLine]]]:
    window: list[Sequence[EncodedLine]] = []
    word_count = 0
    for row in rows:
        window.append(row)
        word_count += 1 + sum(len(line.words) for line in row)
        if word_count >= _WINDOW_WORDS:
            yield window
            window, word_count = [], 0
    if window:
        yield window
