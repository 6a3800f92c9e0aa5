"""Measure a patch's effect: both translations' log-probabilities, and whether the form flips."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from morphoscope.contrast.patching.batch import PatchBatch
from morphoscope.contrast.patching.forms import TranslationChange
from morphoscope.models.hook_points import Interventions
from morphoscope.models.inputs import SubwordEncoder
from morphoscope.models.seq2seq import EncodedSources, ForcedDecodingOutput


@dataclass
class PatchEffect:
    translation_logprob: float
    changed_logprob: float
    flipped: int | None = None  # None if the change is undecided, or until `resolve_flips`.


class EffectMeter:
    """Scores runs at once, and collects those that need a search into large batches."""

    def __init__(self, batch: PatchBatch, encoder: SubwordEncoder, max_tokens: int):
        self._batch, self._encoder, self._max_tokens = batch, encoder, max_tokens
        self._pending_sources: list[EncodedSources] = []
        self._pending_effects: list[tuple[PatchEffect, TranslationChange]] = []

    def measure(
        self,
        encoded: EncodedSources,
        indices: Sequence[int],
        interventions: Interventions | None = None,
        has_flips: bool = True,
    ) -> list[PatchEffect]:
        """Return the effect of each run. `interventions` apply to forced decoding only."""
        forced = self._batch.force_targets(encoded, indices, interventions)
        return self._create_effects(forced, encoded, indices, has_flips)

    def measure_unpatched(self, is_edited: bool) -> list[PatchEffect]:
        batch, indices = self._batch, range(len(self._batch.items))
        encoded = batch.select_unpatched(indices, is_edited)
        return self._create_effects(batch.force_unpatched(is_edited), encoded, indices, True)

    def _create_effects(
        self,
        forced: ForcedDecodingOutput,
        encoded: EncodedSources,
        indices: Sequence[int],
        has_flips: bool,
    ) -> list[PatchEffect]:
        effects = [PatchEffect(*logprobs) for logprobs in forced.logprobs.view(-1, 2).tolist()]
        unresolved_rows = []
        for row, (is_same, is_changed) in enumerate(forced.is_greedy.view(-1, 2).tolist()):
            response = self._batch.items[indices[row]].response
            if not (has_flips and response.is_decided):
                continue
            if is_same or is_changed:  # A search would write one of the two scored translations.
                effects[row].flipped = int(is_changed)
            else:
                unresolved_rows.append(row)
                self._pending_effects.append((effects[row], response))
        if unresolved_rows:
            self._pending_sources.append(encoded.select_rows(unresolved_rows))
            seq2seq = self._batch.seq2seq
            has_plain_bypass = encoded.bypass is None or seq2seq.has_initial_state
            is_mergeable = has_plain_bypass and not seq2seq.is_decoder_only
            is_full = len(self._pending_effects) * encoded.padding.size(1) >= self._max_tokens
            if is_full or not (is_mergeable and seq2seq.is_batch_invariant):
                self.resolve_flips()
        return effects

    def resolve_flips(self) -> None:
        """Translate the pending runs, and set `flipped` in their effects."""
        if not self._pending_effects:
            return
        outputs = self._batch.seq2seq.search_greedily(_merge_sources(self._pending_sources))
        for (effect, response), ids in zip(self._pending_effects, outputs, strict=True):
            effect.flipped = int(response.occurs_in(self._encoder.decode_text(ids)))
        self._pending_sources, self._pending_effects = [], []


def _merge_sources(parts: Sequence[EncodedSources]) -> EncodedSources:
    if len(parts) == 1:
        return parts[0]
    width = max(part.padding.size(1) for part in parts)

    def pad_tokens(values: Tensor, fill_value: int) -> Tensor:
        widths = (0, 0) * (values.dim() - 2) + (0, width - values.size(1))
        return torch.nn.functional.pad(values, widths, value=fill_value)

    bypasses = [part.bypass for part in parts if part.bypass is not None]
    return EncodedSources(
        torch.cat([pad_tokens(part.states, 0) for part in parts]),
        torch.cat([pad_tokens(part.padding, 1) for part in parts]),
        torch.cat(bypasses) if bypasses else None,
    )
