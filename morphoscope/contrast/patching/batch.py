"""The cached states of a batch of edits, from which each patched run starts."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from morphdata.devices import copy_to_device
from morphoscope.contrast.patching.cases import ResponsiveCase
from morphoscope.contrast.patching.shortlist import LinearOutput, ShortlistScorer, assign_owners
from morphoscope.models.batching import batch_by_length
from morphoscope.models.hook_points import Interventions, Replacement
from morphoscope.models.inputs import Ids
from morphoscope.models.seq2seq import (
    EncodedSources,
    ForcedDecodingOutput,
    RecordedStates,
    Seq2Seq,
    TargetFeatures,
)
from morphoscope.models.trials import is_close, passes_trial

_RUNS_PER_EDIT = 8  # About as many as patch one layer.
_LINEAR_OUTPUTS = WeakKeyDictionary[Seq2Seq, LinearOutput | None]()
_SUPPORTS_SKIPPING = WeakKeyDictionary[Seq2Seq, bool]()


def group_items(
    seq2seq: Seq2Seq, items: Sequence[ResponsiveCase], max_tokens: int
) -> list[list[ResponsiveCase]]:
    """Group the edits by length, so that a group's runs fill batches of `max_tokens`."""
    lengths = [len(item.case.original) for item in items]
    max_tokens = max_tokens * seq2seq.target_batch_factor // _RUNS_PER_EDIT
    max_tokens = max_tokens if seq2seq.is_batch_invariant else 1
    groups = ([items[index] for index in group] for group in batch_by_length(lengths, max_tokens))
    return [sorted(group, key=_count_tokens) for group in groups]


def _count_tokens(item: ResponsiveCase) -> int:
    """Return the number of tokens in one run."""
    return len(item.case.original) + sum(map(len, item.targets))


class PatchBatch:
    """The states of `items` at the named hook points, before and after the edit.

    A run is one forward pass of one edit, which scores its two translations. `indices` has the
    index in `items` of each run.

    Attributes:
        source_states: By name, (items, 2, tokens, size), for the original and the edited source.
        target_states: By name, (items, 2, 2, steps, size), for both sources and both translations.
    """

    def __init__(
        self,
        seq2seq: Seq2Seq,
        items: Sequence[ResponsiveCase],
        source_names: Collection[str],
        target_names: Collection[str] = (),
        max_tokens: int = 2_000,
    ):
        self.seq2seq, self.items, self._max_tokens = seq2seq, items, max_tokens
        self.skips_layers = _supports_skipping(seq2seq)
        self.sources = [ids for item in items for ids in (item.case.original, item.case.edited)]
        if seq2seq.is_decoder_only:  # The translation's states pass through the same layers.
            layers = seq2seq.target_hook_points
            target_names = {*target_names, *(name for name in source_names if name in layers)}
            source_names = {*source_names, *(seq2seq.hook_points.keys() & target_names)}
        names = source_names, target_names
        self._encoded, source_states, target_states = self._record(range(len(self.sources)), *names)
        if not seq2seq.is_batch_invariant:  # Padding would change the shorter source's states.
            for row in range(len(self.sources)):
                alone = self._record([row], *names)
                for name, states in alone.source.items():
                    source_states[name][row, : states.size(1)] = states[0]
                for name, states in alone.target.items():
                    target_states[name][2 * row : 2 * row + 2, : states.size(1)] = states
        self.has_bypass, self.dtype = self._encoded.bypass is not None, self._encoded.states.dtype
        self.source_states = {
            name: states.unflatten(0, (-1, 2)) for name, states in source_states.items()
        }
        self.target_states = {
            name: states.unflatten(0, (-1, 2, 2)) for name, states in target_states.items()
        }

    def _record(
        self, rows: Sequence[int], source_names: Collection[str], target_names: Collection[str]
    ) -> RecordedStates:
        targets = [ids for row in rows for ids in self.items[row // 2].targets if target_names]
        source_indices = [index // 2 for index in range(len(targets))]
        sources = [self.sources[row] for row in rows]
        return self.seq2seq.record_states(
            sources, source_indices, targets, source_names, target_names
        )

    def upload(self, indices: Sequence[int]) -> Tensor:
        return copy_to_device(torch.tensor(indices, dtype=torch.int64), self.seq2seq.device)

    def upload_rows(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """Return (rows, width) on the device, padded with 0."""
        width = max(map(len, rows))
        padded = [index for row in rows for index in (*row, *[0] * (width - len(row)))]
        return self.upload(padded).view(-1, width)

    def split_runs[Run](self, runs: Sequence[Run]) -> Iterator[Sequence[Run]]:
        """Split `runs` evenly into batches of at most `max_tokens` source and target tokens."""
        max_tokens = self._max_tokens * self.seq2seq.target_batch_factor
        size = max(1, max_tokens // max(map(_count_tokens, self.items)))
        batch_count = -(-len(runs) // (size if self.seq2seq.is_batch_invariant else 1))
        for index in range(batch_count):
            yield runs[index * len(runs) // batch_count : (index + 1) * len(runs) // batch_count]

    def select_unpatched(self, indices: Sequence[int], is_edited: bool = False) -> EncodedSources:
        """Return the encoded original or edited source of each run."""
        rows = [2 * index + is_edited for index in indices]
        if self.seq2seq.is_decoder_only or not self.seq2seq.is_batch_invariant:
            return self.seq2seq.encode_sources([self.sources[row] for row in rows])
        return self._encoded.select_rows(rows)

    def add_special_tokens(
        self, index: int, positions: Sequence[int], is_edited: bool
    ) -> list[int]:
        """Convert indices of a source's ids to those of its states, with the prefix and suffix."""
        start, suffix = len(self.seq2seq.source.prefix), self.seq2seq.source.suffix
        end = start + len(self.sources[2 * index + is_edited])
        shifted = (start + position for position in positions)
        return [*range(start), *shifted, *range(end, end + len(suffix))]

    @cached_property
    def _alignments(self) -> Tensor:
        return self.upload_rows(
            [
                self.add_special_tokens(index, item.case.alignment, True)
                for index, item in enumerate(self.items)
            ]
        )

    def get_states(self, name: str, indices: Sequence[int], is_target: bool = False) -> Tensor:
        """Return the unpatched states of the runs: one row each, or two on the target side."""
        if is_target:
            return self.target_states[name][self.upload(indices), 0].flatten(0, 1)
        return self.source_states[name][self.upload(indices), 0, : self._alignments.size(1)]

    def get_edited_states(
        self, name: str, indices: Sequence[int], is_target: bool = False
    ) -> Tensor:
        """Return the states after the edit, aligned with those of `get_states`."""
        rows = self.upload(indices)
        if is_target:
            return self.target_states[name][rows, 1].flatten(0, 1)
        return self.source_states[name][rows[:, None], 1, self._alignments[rows]]

    def compute_differences(self, layer: str) -> Tensor:
        """Return the edit's change (items, tokens, size) of the source's states, 0 for padding."""
        indices = range(len(self.items))
        differences = self.get_edited_states(layer, indices) - self.get_states(layer, indices)
        return differences * ~self._encoded.padding[::2, : differences.size(1), None]

    def sample_random_delta(
        self, delta: Tensor, indices: Sequence[int], seed: int, group_count: int = 1
    ) -> Tensor:
        """Return random vectors with the norms of `delta`, seeded by each row's line number.

        The last axis has `group_count` vectors, such as one for each attention head.
        """
        distinct, inverse = np.unique(indices, return_inverse=True)
        lines = (self.items[index].case.edit.line_number for index in distinct)
        generators = (np.random.default_rng([seed, line]) for line in lines)
        noise = np.stack([rng.standard_normal(delta.shape[1:], np.float32) for rng in generators])
        groups = torch.from_numpy(noise).unflatten(-1, (group_count, -1))
        directions = torch.nn.functional.normalize(groups, dim=-1).to(delta.dtype)
        directions = copy_to_device(directions, delta.device)[self.upload(inverse.tolist())]
        norms = delta.unflatten(-1, (group_count, -1)).norm(dim=-1, keepdim=True)
        return (directions * norms).flatten(-2)

    def replace_states(self, states: Tensor) -> Replacement:
        """Return the intervention that starts a run from `states`."""
        return Replacement(lambda: states, self.skips_layers)

    def resume_target(self, layer: str, indices: Sequence[int]) -> Interventions:
        """Return the target-side intervention that starts from the unpatched `layer`, if any."""
        if layer not in self.seq2seq.target_hook_points:
            return {}
        return {layer: self.replace_states(self.get_states(layer, indices, True))}

    def resume_sources(
        self, layer: str, indices: Sequence[int], first_step_states: Tensor
    ) -> EncodedSources:
        """Return the original sources for runs that start from the target's states at `layer`."""
        if layer not in self.seq2seq.hook_points:
            return self.select_unpatched(indices)
        # A decoder-only model's first step is its prompt's last token.
        sources, states = [self.sources[2 * i] for i in indices], self.get_states(layer, indices)
        ends = self.upload([len(ids) - 1 for ids in sources])
        states[self.upload(range(len(indices))), ends] = first_step_states
        return self.seq2seq.encode_sources(sources, {layer: self.replace_states(states)})

    def force_targets(
        self,
        encoded: EncodedSources,
        indices: Sequence[int],
        interventions: Interventions | None = None,
    ) -> ForcedDecodingOutput:
        """Score the original and then the changed translation, for each row of `encoded`."""
        features = self._compute_features(encoded, indices, interventions)
        if torch.is_grad_enabled() or self._shortlist_scorer is None:
            scores = self.seq2seq.score_labels(*features)
        else:
            scores = self._shortlist_scorer.score_labels(features, assign_owners(features, indices))
        return self.seq2seq.create_forced_output(*scores)

    def force_unpatched(self, is_edited: bool) -> ForcedDecodingOutput:
        """Score each edit's translations, given its original or its edited source."""
        scores = self.seq2seq.score_labels(*self._unpatched_features[is_edited])
        return self.seq2seq.create_forced_output(*scores)

    def _compute_features(
        self, encoded: EncodedSources, indices: Sequence[int], interventions: Interventions | None
    ) -> TargetFeatures:
        targets = [ids for index in indices for ids in self.items[index].targets]
        rows = [row for row in range(len(indices)) for _ in range(2)]
        return self.seq2seq.compute_target_features(encoded, rows, targets, interventions)

    @cached_property
    def _unpatched_features(self) -> list[TargetFeatures]:
        indices = range(len(self.items))
        return [
            self._compute_features(self.select_unpatched(indices, is_edited), indices, None)
            for is_edited in (False, True)
        ]

    @cached_property
    def _shortlist_scorer(self) -> ShortlistScorer | None:
        indices, seq2seq = range(len(self.items)), self.seq2seq
        features = torch.cat([part.features for part in self._unpatched_features])
        output = _LINEAR_OUTPUTS.get(seq2seq)
        if seq2seq not in _LINEAR_OUTPUTS or (output and not output.is_current(seq2seq, features)):
            output = _LINEAR_OUTPUTS[seq2seq] = LinearOutput.measure(seq2seq, features)
        if output is None:
            return None
        owners = torch.cat([assign_owners(part, indices) for part in self._unpatched_features])
        return ShortlistScorer(output, [features[owners == index] for index in indices])

    def force_patched(self, layer: str, delta: Tensor) -> ForcedDecodingOutput:
        """Score each edit's translations with `delta` added to the source's states at `layer`."""
        indices = range(len(self.items))
        encoded = self.encode_patched(layer, delta)
        return self.force_targets(encoded, indices, self.resume_target(layer, indices))

    def encode_patched(self, layer: str, delta: Tensor) -> EncodedSources:
        """Encode the original sources with `delta` (items, tokens, size) added at `layer`."""
        states = self.get_states(layer, range(len(self.items))) + delta
        return self.seq2seq.encode_sources(self.sources[::2], {layer: self.replace_states(states)})


def compute_log_odds(forced: ForcedDecodingOutput) -> Tensor:
    """Return each run's log-odds of the changed over the original translation, on the host."""
    original, changed = forced.logprobs.view(-1, 2).T
    return changed - original


def _supports_skipping(seq2seq: Seq2Seq) -> bool:
    """Test whether a run that starts from a layer's states equals the whole run."""

    def compare_with_whole_run() -> bool:
        sources: list[Ids] = [tuple(range(4, 13)), (9, 5, 7)]
        rows, targets = [0, 1], [(6, 7), (8, 4, 5)]
        # The top layer's states would determine the result, whatever the layers below do.
        target_names = list(seq2seq.target_hook_points)[-2:-1]
        source_names = target_names if seq2seq.is_decoder_only else list(seq2seq.hook_points)[-2:-1]
        recorded = seq2seq.record_states(sources, rows, targets, source_names, target_names)
        expected = seq2seq.force_targets(recorded.encoded, rows, targets).token_logprobs
        source, target = (
            {name: Replacement(value.clone, True) for name, value in states.items()}
            for states in (recorded.source, recorded.target)
        )
        encoded = seq2seq.encode_sources(sources, source)
        actual = seq2seq.force_targets(encoded, rows, targets, target).token_logprobs
        dtype = next(seq2seq.target.module.parameters()).dtype
        is_real = ~encoded.padding[..., None]
        return is_close(actual.to(dtype), expected.to(dtype)) and is_close(
            encoded.states * is_real, recorded.encoded.states * is_real
        )

    if seq2seq not in _SUPPORTS_SKIPPING:
        # An LSTM's lower layers also reach the decoder, as its initial state.
        is_possible = not seq2seq.has_initial_state
        _SUPPORTS_SKIPPING[seq2seq] = is_possible and passes_trial(compare_with_whole_run)
    return _SUPPORTS_SKIPPING[seq2seq]
