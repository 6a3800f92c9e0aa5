"""Patch the residual stream of each layer, at the positions of each role."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from morphdata.sequences import count_common_prefix
from morphoscope.contrast.patching.alignment import Segment
from morphoscope.contrast.patching.batch import PatchBatch
from morphoscope.contrast.patching.effects import EffectMeter, PatchEffect
from morphoscope.contrast.patching.results import (
    CEILING,
    CHANGED_FORM,
    POSITIONS,
    STATES,
    UNPATCHED,
)
from morphoscope.models.hook_points import Replacement
from morphoscope.models.inputs import Ids, PromptIds
from morphoscope.models.seq2seq import EncodedSources, build_padding_mask


class Measurement(NamedTuple):
    item_index: int
    condition: dict[str, Any]  # Fields of an `Outcome`.
    is_random: bool
    effect: PatchEffect


class SourceRun(NamedTuple):
    """A run in which the edited source's states replace the original's in `segments`.

    A segment takes its length from the source that supplies its states.
    """

    item_index: int
    segments: frozenset[Segment]
    patches_special_tokens: bool  # The tags and the end token.
    is_random: bool = False  # If True, the states change by as much, in a random direction.
    patches_bypass: bool = False  # Whether the decoder's other inputs from the source change too.


class _Splice(NamedTuple):
    """Where each token of a run's source takes its state from."""

    ids: Ids  # The original's, repeated or dropped to fit.
    is_edited: list[int]
    positions: list[int]  # In the source that `is_edited` selects.
    original_positions: list[int]


class ResidualPatcher:
    """Runs that would have the same states are computed once."""

    def __init__(self, batch: PatchBatch, meter: EffectMeter, seed: int):
        self._batch, self._meter, self._seed, self._seq2seq = batch, meter, seed, batch.seq2seq
        self._indices = range(len(batch.items))

    @cached_property
    def _unpatched_effects(self) -> list[list[PatchEffect]]:
        """Of the original sources, and of the edited ones."""
        return [self._meter.measure_unpatched(is_edited) for is_edited in (False, True)]

    def measure_unpatched(self) -> Iterator[Measurement]:
        for method, effects in zip((UNPATCHED, CEILING), self._unpatched_effects, strict=True):
            for index, effect in enumerate(effects):
                yield Measurement(index, {"method": method}, False, effect)

    def patch_source(self, layer: str) -> Iterator[Measurement]:
        """Patch each position of `layer`, and its random baseline."""
        effects: dict[SourceRun, PatchEffect] = {}
        runs: dict[tuple[int, str, bool], SourceRun] = {}
        for index, item in enumerate(self._batch.items):
            unpatched, ceiling = (row[index] for row in self._unpatched_effects)
            empty_run = self.plan_run(index, layer, ())
            effects[empty_run] = effects[empty_run._replace(is_random=True)] = unpatched
            effects[self.plan_run(index, layer, POSITIONS["all"])] = ceiling
            for position, roles in POSITIONS.items():
                if not {"rest", *item.case.edit.roles}.isdisjoint(roles):
                    run = runs[index, position, False] = self.plan_run(index, layer, roles)
                    runs[index, position, True] = run._replace(is_random=True)
        new_runs = [run for run in dict.fromkeys(runs.values()) if run not in effects]
        for patches_bypass in (False, True):
            similar_runs = [run for run in new_runs if run.patches_bypass == patches_bypass]
            for batch_runs in self._batch.split_runs(similar_runs):
                effects.update(zip(batch_runs, self.measure_runs(layer, batch_runs), strict=True))
        for (index, position, is_random), run in runs.items():
            condition = {"method": STATES, "layer": layer, "position": position}
            yield Measurement(index, condition, is_random, effects[run])

    def plan_run(self, index: int, layer: str, roles: Collection[str]) -> SourceRun:
        """Return the run that patches `roles`, without the tokens whose states are unchanged."""
        case, is_embedding = self._batch.items[index].case, layer == "embedding"
        is_causal = self._seq2seq.is_decoder_only
        unchanged_count = count_common_prefix(case.original, case.edited) if is_causal else 0

        def differs(segment: Segment) -> bool:
            start, end, edited_start, edited_end, _ = segment
            if is_embedding:
                return case.original[start:end] != case.edited[edited_start:edited_end]
            return max(end, edited_end) > unchanged_count

        segments = frozenset(item for item in case.segments if item.role in roles and differs(item))
        has_bypass = is_causal or self._batch.has_bypass
        is_whole = {*roles} >= {*POSITIONS["all"]}
        return SourceRun(
            index,
            segments,
            patches_special_tokens="rest" in roles and not (is_embedding or is_causal),
            patches_bypass=is_whole and has_bypass and not is_embedding,
        )

    def measure_runs(self, layer: str, runs: Sequence[SourceRun]) -> list[PatchEffect]:
        """All `runs` have the same value of `patches_bypass`."""
        indices, encoded = [run.item_index for run in runs], self._encode_runs(layer, runs)
        if not runs[0].patches_bypass:
            return self._meter.measure(encoded, indices, self._batch.resume_target(layer, indices))
        if encoded.bypass is not None:
            patched = self._encode_runs(layer, [run._replace(is_random=False) for run in runs])
            is_random = [run.is_random for run in runs]
            encoded = self._patch_bypass(encoded, patched, indices, is_random)
        return self._meter.measure(encoded, indices)

    def _encode_runs(self, layer: str, runs: Sequence[SourceRun]) -> EncodedSources:
        batch, seq2seq = self._batch, self._seq2seq
        indices, splices = [run.item_index for run in runs], list(map(self._splice_tokens, runs))
        sources, rows = [splice.ids for splice in splices], batch.upload(indices)[:, None]
        is_edited, positions, original_positions = map(
            batch.upload_rows, list(zip(*splices, strict=True))[1:]
        )
        is_random = batch.upload([run.is_random for run in runs]).bool()[:, None, None]

        def splice_states(name: str) -> Tensor:
            original = batch.source_states[name][rows, 0, original_positions]
            if name != layer and not runs[0].patches_bypass:
                return original
            patched = batch.source_states[name][rows, is_edited, positions]
            noise = batch.sample_random_delta(patched - original, indices, self._seed)
            return torch.where(is_random, original + noise, patched)

        layers, states = list(seq2seq.hook_points), splice_states(layer)
        if layer == layers[-1] and not (batch.has_bypass or seq2seq.is_decoder_only):
            padding = build_padding_mask(seq2seq.source.build_batch(sources))
            return EncodedSources(states.to(batch.dtype), padding)
        interventions = {layer: batch.replace_states(states)}
        if seq2seq.is_decoder_only:  # The translation attends to the layers below too.
            for name in layers[: layers.index(layer)]:
                interventions[name] = Replacement(partial(splice_states, name))
        encoded = seq2seq.encode_sources(sources, interventions)
        if not seq2seq.has_initial_state:
            return encoded
        return seq2seq.restore_lower_bypass(encoded, batch.select_unpatched(indices), layer)

    def _splice_tokens(self, run: SourceRun) -> _Splice:
        case, source = self._batch.items[run.item_index].case, self._seq2seq.source
        is_edited, positions, original_positions = list[int](), list[int](), list[int]()
        for segment in case.segments:
            if is_patched := segment in run.segments:
                span = range(segment.edited_start, segment.edited_end)
                original_positions += case.reverse_alignment[span.start : span.stop]
            else:
                original_positions += (span := range(segment.start, segment.end))
            positions += span
            is_edited += [is_patched] * len(span)
        ids: Ids = tuple(case.original[position] for position in original_positions)
        if isinstance(case.original, PromptIds):
            start, end = case.original.source_span
            ids = PromptIds(ids, (start, end + len(ids) - len(case.original)))
        add_special_tokens = partial(self._batch.add_special_tokens, run.item_index)
        flag = run.patches_special_tokens
        return _Splice(
            ids,
            [*[flag] * len(source.prefix), *is_edited, *[flag] * len(source.suffix)],
            add_special_tokens(positions, flag),
            add_special_tokens(original_positions, False),
        )

    def _patch_bypass(
        self, encoded: Any, patched: Any, indices: Sequence[int], is_random: Sequence[bool]
    ) -> EncodedSources:
        """Give `encoded` the edited source's bypass, or noise as large as its gap to `patched`."""
        edited: Any = self._batch.select_unpatched(indices, is_edited=True)
        bypass = edited.bypass[:, : patched.bypass.size(1)]
        noise = self._batch.sample_random_delta(bypass - patched.bypass, indices, self._seed)
        mask = self._batch.upload(is_random).bool().view(-1, *[1] * (bypass.dim() - 1))
        return replace(encoded, bypass=torch.where(mask, encoded.bypass + noise, bypass))

    def patch_initial_state(self) -> Iterator[Measurement]:
        original = self._batch.select_unpatched(self._indices)
        condition = {"method": STATES, "position": "initial state"}
        for is_random in (False, True):
            flags = [is_random] * len(self._indices)
            encoded = self._patch_bypass(original, original, self._indices, flags)
            for index, effect in enumerate(self._meter.measure(encoded, self._indices)):
                yield Measurement(index, condition, is_random, effect)

    def patch_differences(
        self, layer: str, delta: Tensor, condition: dict[str, Any]
    ) -> Iterator[Measurement]:
        """Add `delta` (items, tokens, size) to the source's states, and its random baseline."""
        batch, indices = self._batch, self._indices
        for is_random in (False, True):
            change = batch.sample_random_delta(delta, indices, self._seed) if is_random else delta
            encoded = batch.encode_patched(layer, change)
            effects = self._meter.measure(encoded, indices, batch.resume_target(layer, indices))
            for index, effect in enumerate(effects):
                yield Measurement(index, condition, is_random, effect)

    def patch_target(self, layer: str) -> Iterator[Measurement]:
        """Patch the steps that predict the tokens in which the two translations differ."""
        batch, condition = self._batch, {"method": STATES, "layer": layer, "position": CHANGED_FORM}
        for runs in batch.split_runs([(index, flag) for index in self._indices for flag in (0, 1)]):
            indices = [index for index, _ in runs]
            original = batch.get_states(layer, indices, True)
            bounds = [span for index in indices for span in self._find_changed_steps(index)]
            starts, ends = batch.upload_rows(bounds).T[..., None, None]
            steps = torch.arange(original.size(1), device=original.device)[:, None]
            delta = batch.get_edited_states(layer, indices, True) - original
            delta = delta * ((starts <= steps) & (steps < ends))
            row_indices, flags = zip(*(run for run in runs for _ in range(2)), strict=True)
            noise = batch.sample_random_delta(delta, row_indices, self._seed)
            states = original + torch.where(batch.upload(flags).bool()[:, None, None], noise, delta)
            interventions = {layer: batch.replace_states(states)}
            encoded = batch.resume_sources(layer, indices, states[::2, 0])
            effects = self._meter.measure(encoded, indices, interventions, has_flips=False)
            for (index, flag), effect in zip(runs, effects, strict=True):
                yield Measurement(index, condition, bool(flag), effect)

    def _find_changed_steps(self, index: int) -> list[tuple[int, int]]:
        """Return each translation's steps from its first to its last differing token."""
        targets = [(*ids, *self._seq2seq.ending) for ids in self._batch.items[index].targets]
        start, offset = count_common_prefix(*targets), len(self._seq2seq.target.prefix) - 1
        suffix_count = count_common_prefix(*(ids[::-1] for ids in targets))
        return [
            (offset + start, offset + max(start + 1, len(ids) - suffix_count)) for ids in targets
        ]
