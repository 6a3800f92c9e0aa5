"""Encoding a sentence together with its translation by a pretrained model, for `morph-ddag`."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, pairwise
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch

from morphdata.console import track_progress
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.devices import copy_to_device, stream_to_host
from morphdata.numeric.arrays import Array
from morphoscope.models.fast_linear import accelerate_linear_layers
from morphoscope.models.hugging_face.encoding import TextEncoder
from morphoscope.models.hugging_face.loading import load_pretrained
from morphoscope.models.inputs import move_to_device

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 1_500, 12_000
_MAX_WINDOW_TOKENS, _MAX_WORD_TOKENS = 500, 20


class _Window(NamedTuple):
    token_ids: list[int]
    positions: list[int]  # In `token_ids`, of the last token of each requested word.
    rows: list[int]  # Of their states in the result.


class PairEncoder:
    def __init__(self, name: str, revision: str | None, device: str | None):
        pretrained = load_pretrained(name, None, revision)
        self.revision, self.weight_hash = pretrained.revision, pretrained.hash_weights()
        network, self._tokenizer = pretrained.base_network.eval(), pretrained.tokenizer
        from morphoscope.models.hugging_face.speed import optimize_modules  # Imports transformers.

        optimize_modules(network)
        is_encoder_decoder = getattr(network.config, "is_encoder_decoder", False)
        self._network = network.get_encoder() if is_encoder_decoder else network
        self._special_ids = TextEncoder(self._tokenizer).added_ids
        self._hidden_size = network.config.hidden_size
        positions = getattr(network.config, "max_position_embeddings", None)
        max_tokens = min(positions - 8, _MAX_WINDOW_TOKENS) if positions else _MAX_WINDOW_TOKENS
        self._max_side_tokens = (max_tokens - 4) // 2
        move_to_device(network, device)
        self._device = network.device
        # bfloat16 takes a third of the time, and its rounding does not affect the SVMs' accuracy.
        has_bf16 = self._device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        self._network.to(torch.bfloat16 if has_bf16 else torch.float32)
        self._encode_word, self._lock = cache(self._tokenize_word), Lock()

    def _tokenize_word(self, word: str) -> list[int]:
        with self._lock:  # The tokenizer is not thread-safe.
            output = self._tokenizer(
                f" {word}", add_special_tokens=False, split_special_tokens=True
            )
        return output["input_ids"][:_MAX_WORD_TOKENS] or [self._tokenizer.unk_token_id or 0]

    def encode_tokens(
        self,
        source: TokenizedCorpus,
        target: TokenizedCorpus,
        is_masked: Array,
        is_requested: Array,
    ) -> Array:
        """Return the last layer's (requested words, hidden_size) states.

        Both masks are (target words,). `is_masked` is ignored if the model has no mask token.
        """
        windows = self._split_windows(source, target, is_masked, is_requested)
        pending, batches = sorted(windows, key=lambda window: -len(window.token_ids)), []
        max_tokens = _CPU_BATCH_TOKENS if self._device.type == "cpu" else _GPU_BATCH_TOKENS
        while pending:
            batch_size = max(1, max_tokens // len(pending[0].token_ids))
            batches.append(pending[:batch_size])
            del pending[:batch_size]
        states = np.zeros((is_requested.sum(), self._hidden_size), np.float32)
        launched = map(self._encode_batch, track_progress(batches, "Encoding", len(batches)))
        for rows, batch_states in stream_to_host(launched):
            states[rows] = batch_states.numpy()
        return states

    @torch.no_grad()
    def _encode_batch(self, batch: list[_Window]) -> tuple[list[int], torch.Tensor]:
        """Return the requested words' rows in the result, and their states on the device."""
        length = len(batch[0].token_ids)
        ids = np.full((len(batch), length), self._tokenizer.pad_token_id or 0)
        mask, positions, rows = np.zeros_like(ids), list[int](), list[int]()
        for index, window in enumerate(batch):
            ids[index, : len(window.token_ids)] = window.token_ids
            mask[index, : len(window.token_ids)] = 1
            positions += [index * length + position for position in window.positions]
            rows += window.rows
        input_ids, attention_mask, selection = (
            copy_to_device(torch.from_numpy(array), self._device)
            for array in (ids, mask, np.array(positions))
        )
        with accelerate_linear_layers(self._device):
            output = self._network(input_ids=input_ids, attention_mask=attention_mask)
        return rows, output.last_hidden_state.flatten(0, 1)[selection].float()

    def _split_windows(
        self,
        source: TokenizedCorpus,
        target: TokenizedCorpus,
        is_masked: Array,
        is_requested: Array,
    ) -> Iterator[_Window]:
        mask_id, rows = self._tokenizer.mask_token_id, np.cumsum(is_requested) - 1
        start_ids, end_ids = self._special_ids
        lines = zip(
            source.iter_word_lists(), target.iter_word_lists(), target.starts.tolist(), strict=True
        )
        for source_words, target_words, line_start in lines:
            source_ids = list(chain.from_iterable(map(self._encode_word, source_words)))
            target_ids, row_by_position = list[int](), {}
            for index, word in enumerate(target_words, line_start):
                use_mask = is_masked[index] and mask_id is not None
                target_ids += [mask_id] if use_mask else self._encode_word(word)
                if is_requested[index]:
                    row_by_position[len(target_ids) - 1] = int(rows[index])
            # An overlong pair is split into windows, each with a proportional span of the source.
            count = -(-max(len(source_ids), len(target_ids)) // self._max_side_tokens)
            for bounds in pairwise(range(count + 1)):
                start, end = (bound * len(target_ids) // count for bound in bounds)
                source_span = slice(*(bound * len(source_ids) // count for bound in bounds))
                prefix = [*start_ids, *source_ids[source_span], *end_ids, *end_ids]
                if positions := [index for index in row_by_position if start <= index < end]:
                    yield _Window(
                        [*prefix, *target_ids[start:end], *end_ids],
                        [position - start + len(prefix) for position in positions],
                        [row_by_position[position] for position in positions],
                    )
