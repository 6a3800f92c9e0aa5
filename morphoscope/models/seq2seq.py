"""Forced decoding, greedy search and interventions, shared by all model families."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import batched
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from morphdata.devices import copy_to_device
from morphdata.errors import InputError
from morphoscope.models.batching import batch_by_length
from morphoscope.models.fast_linear import DistinctStates, FastLinearMode, accelerate_linear_layers
from morphoscope.models.hook_points import HookPoint, Interventions, Replacement, skip_layers
from morphoscope.models.inputs import Batch, Ids, ModelComponent, get_module_device
from morphoscope.models.sublayers import TRIAL_ROW_COUNT, Sublayers, find_sublayers

# The number of logits in one chunk: enough to amortize reading the weights, or to saturate a GPU.
_CPU_LOGIT_COUNT, _GPU_LOGIT_COUNT = 2**23, 2**26
# Search steps between two checks for finished rows. A check synchronizes with the GPU.
_GPU_CHECK_INTERVAL = 4


@dataclass(frozen=True)
class EncodedSources:
    """The decoder's complete input from a batch of sources."""

    states: Tensor  # (sentences, tokens, hidden_size)
    padding: Tensor  # (sentences, tokens)
    bypass: Tensor | None = None  # (sentences, ...): other inputs, such as an LSTM's final states.

    def select_rows(self, rows: Tensor | list[int]) -> EncodedSources:
        rows = copy_to_device(torch.as_tensor(rows, dtype=torch.int64), self.states.device)
        bypass = None if self.bypass is None else self.bypass[rows]
        return EncodedSources(self.states[rows], self.padding[rows], bypass)


class IncrementalDecoder(Protocol):
    """A decoder that caches the states of earlier tokens."""

    def compute_next_logits(self, tokens: Tensor) -> Tensor:
        """Return (rows, vocabulary_size). `tokens` (rows, length) grows by one at each call."""

    def keep_rows(self, rows: Tensor) -> None: ...


class ForcedDecodingOutput(NamedTuple):
    """Both fields are on the model's device, which may still be computing them."""

    token_logprobs: Tensor  # (targets, tokens), with 0 for padding.
    is_greedy: Tensor  # Whether a greedy search would generate exactly this target.

    @property
    def logprobs(self) -> Tensor:
        """The log-probability of each whole target, on the host."""
        return sum_logprobs(self.token_logprobs)


class TargetFeatures(NamedTuple):
    """The arguments of `score_labels`. All but `features` are (targets, tokens), on the host."""

    features: Tensor
    origins: Tensor
    labels: Tensor
    is_real: Tensor


class RecordedStates(NamedTuple):
    """The states are in float32, padded on the right, and named by hook point."""

    encoded: EncodedSources
    source: dict[str, Tensor]  # (sources, tokens, size)
    target: dict[str, Tensor]  # (targets, steps, size): each step predicts one token.


def sum_logprobs(token_logprobs: Tensor) -> Tensor:
    """Sum each row of (targets, tokens) in float64, on the host: some devices lack that type."""
    return token_logprobs.cpu().double().sum(1)


class Seq2Seq(ABC):
    source: ModelComponent
    target: ModelComponent
    ending: list[int]  # The special tokens after a translation. The first one ends a search.
    hook_points: dict[str, HookPoint]  # The source's residual stream, from the bottom up.
    target_hook_points: dict[str, HookPoint]  # The same at the steps that predict the target.
    is_decoder_only = False
    has_initial_state = False  # Whether `EncodedSources.bypass` is the decoder's initial state.
    target_batch_factor = 1  # A batch of targets holds up to this multiple of `max_tokens`.
    banned_ids: Sequence[int] | None = None  # A search never selects these. Default: padding.
    is_batch_invariant = True  # If padding changes the scores, each sentence is run alone.
    _logit_chunk_size = 64  # In states. The first chunk shows the vocabulary's size, and sets it.

    @cached_property
    def device(self) -> torch.device:
        return get_module_device(self.source.module)

    def run_encoder(self, source: Batch) -> EncodedSources:
        raise NotImplementedError

    def compute_features(self, encoded: EncodedSources, tokens: Tensor) -> Tensor:
        """Return the output layer's input (rows, tokens, hidden_size). Each row has one source."""
        raise NotImplementedError

    @abstractmethod
    def compute_logits(self, features: Tensor) -> Tensor:
        """Map (states, hidden_size) to (states, vocabulary_size)."""

    @abstractmethod
    def create_decoder(self, encoded: EncodedSources) -> IncrementalDecoder: ...

    def encode_sources(
        self,
        sources: Sequence[Ids],
        interventions: Interventions | None = None,
        is_source_only: bool = False,
    ) -> EncodedSources:
        """Encode `sources`, with `interventions` on the source side.

        With `is_source_only`, interventions skip the prompt tokens of a decoder-only model.
        """
        # cuDNN's LSTM has no backward pass in evaluation mode.
        uses_cudnn = not torch.is_grad_enabled()
        without_tf32 = torch.backends.cudnn.flags(enabled=uses_cudnn, allow_tf32=False)
        with (
            self.apply_interventions(interventions or {}),
            without_tf32,
            accelerate_linear_layers(self.device),
        ):
            return self.run_encoder(self.source.build_batch(sources))

    def apply_interventions(
        self, interventions: Interventions, is_target: bool = False
    ) -> ExitStack:
        """Register `interventions` at their hook points, until the result is closed."""
        with ExitStack() as context:
            for name, intervention in interventions.items():
                if isinstance(intervention, Replacement) and intervention.skips_lower_layers:
                    context.enter_context(self.skip_lower_layers(name, is_target))
            for name, intervention in interventions.items():
                context.enter_context(self.get_hook_point(name, is_target).register(intervention))
            return context.pop_all()

    def skip_lower_layers(self, name: str, is_target: bool) -> ExitStack:
        """Skip the layers up to `name`. The embedding and the top layer always run."""
        hook_points = self.target_hook_points if is_target else self.hook_points
        names = list(hook_points)
        skipped_names = names[:-1][: names.index(name) + 1]
        skipped = [hook_points[name] for name in skipped_names if name != "embedding"]
        return skip_layers(skipped, keeps_extra_outputs=not self.is_decoder_only)

    def restore_lower_bypass(
        self, patched: EncodedSources, original: EncodedSources, layer: str
    ) -> EncodedSources:
        """Take from `original` the part of an initial state that `layer` does not determine."""
        return patched

    def get_hook_point(self, name: str, is_target: bool = False) -> HookPoint:
        """`name` is a layer of the residual stream, or a sublayer such as `encoder.2.mlp`."""
        hook_points = self.target_hook_points if is_target else self.hook_points
        if name in hook_points:
            return hook_points[name]
        if name.count(".") > 1 and name in self.get_sublayers(is_target).hook_points:
            return self.get_sublayers(is_target).hook_points[name]
        if not is_target:
            self.validate_layer(name)
        expected = ", ".join(hook_points)
        raise InputError(f"the layer {name} has no hook point; expected one of: {expected}")

    def get_sublayers(self, is_target: bool) -> Sublayers:
        """Return the hook points of the attention heads and MLPs of one side."""
        return self._sublayers[is_target]

    @cached_property
    def _sublayers(self) -> list[Sublayers]:
        rows, sentences = range(TRIAL_ROW_COUNT), [(4, 5, 6, 7)] * TRIAL_ROW_COUNT
        run_trial = partial(self.record_states, sentences, rows, sentences, [], [])
        source_role = "decoder" if self.is_decoder_only else "encoder"
        return [
            find_sublayers(side.module, role, run_trial)
            for side, role in ((self.source, source_role), (self.target, "decoder"))
        ]

    def create_recorders(self, names: Collection[str], states: dict[str, Tensor]) -> Interventions:
        """Return interventions that copy each hook point's states into `states`."""

        def record(name: str, hooked_states: Tensor) -> Tensor:
            if name not in states:  # LED embeds its own padding in a second call.
                states[name] = hooked_states.to(self.device, torch.float32, copy=True)
            return hooked_states

        return {name: partial(record, name) for name in names}

    @torch.no_grad()
    def record_states(
        self,
        sources: Sequence[Ids],
        source_indices: Sequence[int],
        targets: Sequence[Ids],
        source_names: Collection[str],
        target_names: Collection[str],
    ) -> RecordedStates:
        """Return the states at the named hook points, as `force_targets` computes them."""
        source_states, target_states = dict[str, Tensor](), dict[str, Tensor]()
        encoded = self.encode_sources(sources, self.create_recorders(source_names, source_states))
        if targets:
            tokens = self.target.build_batch([[*ids, *self.ending] for ids in targets]).tokens
            recorders = self.create_recorders(target_names, target_states)
            with self.apply_interventions(recorders, True), accelerate_linear_layers(self.device):
                self.compute_features(encoded.select_rows(list(source_indices)), tokens[:, :-1])
        width = encoded.padding.size(1)  # LED and BigBird add padding of their own.
        source_states = {name: states[:, :width] for name, states in source_states.items()}
        return RecordedStates(encoded, source_states, target_states)

    def plan_batches(
        self, targets: Mapping[Ids, Collection[Ids]], max_tokens: int
    ) -> Iterator[list[list[tuple[Ids, Ids]]]]:
        """Yield batches of sources, each as the batches of (source, target) to force on it."""
        sources = list(targets)
        for indices in batch_by_length(list(map(len, sources)), max_tokens):
            # Targets of similar length share a batch, and those with common prefixes are adjacent.
            target_lengths = {
                sources[index]: max(map(len, targets[sources[index]])) for index in indices
            }
            pairs = [
                (source, target)
                for source in sorted(target_lengths, key=target_lengths.__getitem__, reverse=True)
                for target in sorted(targets[source], key=tuple)
            ]
            padded_length = max(len(sources[indices[0]]), *target_lengths.values()) + 1
            batch_size = max(1, self.target_batch_factor * max_tokens // padded_length)
            yield list(map(list, batched(pairs, batch_size, strict=False)))

    def validate_layer(self, name: str) -> str:
        if name not in self.hook_points:
            expected = ", ".join(self.hook_points)
            message = f"the layer {name} has no hook point; expected one of: {expected}"
            raise InputError(f"{message}. An eraser's layer is set by `morph-probe erase --layer`")
        return name

    def force_targets(
        self,
        encoded: EncodedSources,
        source_indices: Sequence[int],
        targets: Sequence[Ids],
        interventions: Interventions | None = None,
    ) -> ForcedDecodingOutput:
        """Score each target, given the row of `encoded` that `source_indices` names."""
        features = self.compute_target_features(encoded, source_indices, targets, interventions)
        return self.create_forced_output(*self.score_labels(*features))

    def create_forced_output(self, logprobs: Tensor, is_best: Tensor) -> ForcedDecodingOutput:
        """The arguments are the results of `score_labels`."""
        is_best[:, : len(self.target.prefix) - 1] = True  # A search forces the prefix.
        return ForcedDecodingOutput(logprobs, is_best.all(1))

    def compute_target_features(
        self,
        encoded: EncodedSources,
        source_indices: Sequence[int],
        targets: Sequence[Ids],
        interventions: Interventions | None = None,
    ) -> TargetFeatures:
        """Run `force_targets` up to the output layer.

        A common prefix of adjacent targets of one source is computed once, so the target-side
        `interventions` must treat its copies alike. All indices are computed on the host, so that
        nothing here synchronizes with the device.
        """
        device = encoded.states.device
        batch = self.target.build_host_batch([[*ids, *self.ending] for ids in targets])
        inputs, labels = batch.tokens[:, :-1], batch.tokens[:, 1:]
        is_real = ~build_padding_mask(Batch(inputs, batch.lengths - 1))
        sources = batch.lengths.new_tensor(source_indices)
        differs = (
            (inputs != inputs.roll(1, 0))
            | ~is_real.roll(1, 0)
            | _mark_source_starts(sources)[:, None]
        )
        distinct = DistinctStates.from_mask(differs.cummax(1).values & is_real)
        sources, inputs = copy_to_device(sources, device), copy_to_device(inputs, device)
        with self.apply_interventions(interventions or {}, True):
            features = self.compute_distinct_features(
                encoded, sources, inputs, distinct.copy_to(device)
            )
        return TargetFeatures(features, distinct.origins, labels, is_real)

    def compute_distinct_features(
        self, encoded: EncodedSources, sources: Tensor, tokens: Tensor, distinct: DistinctStates
    ) -> Tensor:
        """Return (distinct states, hidden_size). `sources` has each row's index in `encoded`."""
        encoded = encoded.select_rows(sources)
        with ExitStack() as context:
            if tokens.is_cpu:  # Finding the distinct source states would synchronize a GPU.
                distinct_sources = DistinctStates.from_mask(
                    _mark_source_starts(sources)[:, None] & ~encoded.padding
                )
                context.enter_context(FastLinearMode([distinct, distinct_sources]))
            return self.compute_features(encoded, tokens)[distinct.rows, distinct.tokens]

    def score_labels(
        self, features: Tensor, origins: Tensor, labels: Tensor, is_real: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return each label's log-probability, and whether it has the highest one.

        `origins`, `labels` and `is_real` are (rows, tokens), on the host. `origins` has each
        label's row in `features`. Both results are (rows, tokens), on the device of `features`.
        """
        device = features.device
        # Sorted by origin, the labels that one chunk of logits serves are a slice.
        sorted_origins, order = origins[is_real].sort(stable=True)
        positions = is_real.flatten().nonzero()[order, 0]
        table = torch.stack([positions, sorted_origins, labels.flatten()[positions]])
        table = copy_to_device(table, device)
        logprobs = torch.zeros(labels.numel(), device=device)
        is_best = torch.ones(labels.numel(), dtype=torch.bool, device=device)
        logit_count = _CPU_LOGIT_COUNT if features.is_cpu else _GPU_LOGIT_COUNT
        chunk_start = 0
        while chunk_start < len(features):
            chunk_end = chunk_start + self._logit_chunk_size
            with accelerate_linear_layers(device):
                chunk = self.compute_logits(features[chunk_start:chunk_end]).log_softmax(1)
            start, stop = sorted_origins.numpy().searchsorted([chunk_start, chunk_end])
            chunk_positions, chunk_origins, chunk_labels = table[:, start:stop]
            rows = chunk_origins - chunk_start
            logprobs[chunk_positions] = selected = chunk[rows, chunk_labels]
            is_best[chunk_positions] = selected == chunk.detach().amax(1)[rows]
            chunk_start, self._logit_chunk_size = chunk_end, max(128, logit_count // chunk.size(1))
        return logprobs.view(labels.shape), is_best.view(labels.shape)

    def get_length_limit(self, source_length: int) -> int:
        """Return the maximum translation length for a source of `source_length` ids."""
        limit = 2 * (source_length + len(self.source.prefix) + len(self.source.suffix)) + 10
        if self.target.max_tokens is None:
            return limit
        return min(limit, self.target.max_tokens - len(self.target.prefix) - len(self.ending))

    def find_end(self, ids: list[int], start: int) -> int | None:
        """Return the length of the translation in `ids`, if it ends at `start` or later."""
        return ids.index(self.ending[0], start) if self.ending[0] in ids[start:] else None

    @torch.no_grad()
    def search_greedily(
        self,
        encoded: EncodedSources,
        max_length: int | None = None,
        interventions: Interventions | None = None,
    ) -> list[Ids]:
        """Return greedy translations, cut at `get_length_limit` and at `max_length` tokens.

        The target-side `interventions` must be position-wise, since they see one step at a time.
        """
        prefix, device = self.target.prefix, encoded.states.device
        decoder = self.create_decoder(encoded)
        special_token_count = len(self.source.prefix) + len(self.source.suffix)
        source_lengths = (~encoded.padding).sum(1).cpu() - special_token_count
        limits = np.array(list(map(self.get_length_limit, source_lengths.tolist())))
        limits = limits if max_length is None else limits.clip(max=max_length)
        banned_ids = self.banned_ids
        if banned_ids is None:
            banned_ids = [self.target.pad_id] * (self.target.pad_id != self.ending[0])
        banned = copy_to_device(torch.tensor(banned_ids, dtype=torch.int64), device)
        rows, translations = np.arange(len(limits)), dict[int, Ids]()
        tokens = copy_to_device(torch.tensor([prefix]), device).expand(len(rows), -1)
        check_interval = 1 if tokens.is_cpu else _GPU_CHECK_INTERVAL
        with self.apply_interventions(interventions or {}, True), accelerate_linear_layers(device):
            for length in range(1, len(prefix)):
                decoder.compute_next_logits(tokens[:, :length])
            while len(rows):
                # A finished row runs on until the next check, but never past the highest limit:
                # the model may have no position embedding there.
                checked_length = tokens.size(1) - len(prefix)
                for _ in range(min(check_interval, max(1, limits[rows].max() - checked_length))):
                    logits = decoder.compute_next_logits(tokens).index_fill_(1, banned, -torch.inf)
                    tokens = torch.cat([tokens, logits.argmax(1, keepdim=True)], dim=1)
                for row, ids in zip(rows.tolist(), tokens[:, len(prefix) :].tolist(), strict=True):
                    end = self.find_end(ids, checked_length)
                    if end is not None or len(ids) >= limits[row]:
                        translations[row] = ids[:end][: limits[row]]
                unfinished = np.flatnonzero([row not in translations for row in rows.tolist()])
                if 0 < len(unfinished) < len(rows):
                    kept_rows = copy_to_device(torch.from_numpy(unfinished), device)
                    tokens = tokens[kept_rows]
                    decoder.keep_rows(kept_rows)
                rows = rows[unfinished]
        return [translations[row] for row in range(len(translations))]


def _mark_source_starts(sources: Tensor) -> Tensor:
    """Return whether each row's source differs from that of the previous row."""
    return sources.diff(prepend=sources[:1] - 1) != 0


def build_padding_mask(batch: Batch) -> Tensor:
    positions = torch.arange(batch.tokens.size(1), device=batch.tokens.device)
    return positions >= batch.lengths[:, None]
