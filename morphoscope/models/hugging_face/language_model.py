"""Forced decoding and search with a decoder-only model, whose source is its prompt."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from morphdata.errors import InputError
from morphdata.sequences import count_common_prefix
from morphoscope.models.batching import batch_by_length
from morphoscope.models.hook_points import HookPoint, Interventions, Replacement
from morphoscope.models.hugging_face.causal_runner import CausalRunner
from morphoscope.models.hugging_face.causal_steps import Caching, CausalSteps, select_caching
from morphoscope.models.hugging_face.output_layer import OutputLayer
from morphoscope.models.hugging_face.packing import (
    InputSequence,
    Layout,
    group_sequences,
)
from morphoscope.models.hugging_face.token_selection import TokenSelection
from morphoscope.models.hugging_face.tokenization import ReplyTokenizer
from morphoscope.models.inputs import Ids, ModelComponent, get_source_span
from morphoscope.models.seq2seq import EncodedSources, RecordedStates, Seq2Seq, TargetFeatures

# The cached prefix's keys are copied for each row, so they count in part towards a batch's size.
_PREFIX_TOKEN_WEIGHT = 0.1


@dataclass(frozen=True)
class EncodedPrompts(EncodedSources):
    """Prompts, and the interventions to apply when they are run. `states` has the size 0."""

    prompts: Sequence[Ids] = field(default_factory=list)  # All that `interventions` apply to.
    rows: Sequence[int] = field(default_factory=list)  # The index in `prompts` of each row.
    interventions: Interventions = field(default_factory=dict)
    is_source_only: bool = False
    target_interventions: Interventions = field(default_factory=dict)

    def select_rows(self, rows: Tensor | list[int]) -> EncodedPrompts:
        selected = vars(super().select_rows(rows))
        return replace(self, **selected, rows=[self.rows[row] for row in rows])

    def build_sequence(self, row: int, target: Ids = (), target_index: int = 0) -> InputSequence:
        index = self.rows[row]
        owner = index if self.interventions or self.target_interventions else -1
        return InputSequence((*self.prompts[index], *target[:-1]), owner, target_index)


class LanguageModel(Seq2Seq):
    """A target includes its end token, and `target.prefix` stands for the prompt's last token."""

    is_decoder_only = True

    def __init__(
        self,
        output_layer: OutputLayer,
        source: ModelComponent,
        target: ModelComponent,
        tokenizer: ReplyTokenizer,
        hook_points: dict[str, HookPoint],
        top_layer: str,
    ):
        self.source, self.target, self.ending, self.hook_points = source, target, [], hook_points
        layers = {name: point for name, point in hook_points.items() if name != "embedding"}
        self.target_hook_points = layers | output_layer.get_hook_points(top_layer)
        self._runner, self._end_ids = CausalRunner(output_layer, self.device), tokenizer.end_ids
        self._is_line_end, self._top_layer = cache(tokenizer.is_line_end), top_layer
        self.banned_ids = [i for i in output_layer.get_banned_ids() if i not in self._end_ids]

    def compute_logits(self, features: Tensor) -> Tensor:
        return self._runner.output_layer.compute_logits(features)

    def validate_layer(self, name: str) -> str:
        if name == self._top_layer:
            raise InputError(
                f"{name} is the top layer, and the translation does not depend on its states at "
                f"the source; expected one of: {', '.join(self.hook_points)}"
            )
        return super().validate_layer(name)

    def encode_sources(
        self,
        sources: Sequence[Ids],
        interventions: Interventions | None = None,
        is_source_only: bool = False,
    ) -> EncodedPrompts:
        """Store `interventions`, which run in the same pass as the translation."""
        for name in interventions or ():
            self.get_hook_point(name)
        layout = Layout.from_rows([InputSequence(tuple(ids)) for ids in sources])
        padding = self._runner.upload(layout.build_padding_mask() == 0)
        return EncodedPrompts(
            padding.new_empty(*padding.shape, 0),
            padding,
            prompts=sources,
            rows=range(len(sources)),
            interventions=interventions or {},
            is_source_only=is_source_only,
        )

    @torch.no_grad()
    def record_states(
        self,
        sources: Sequence[Ids],
        source_indices: Sequence[int],
        targets: Sequence[Ids],
        source_names: Collection[str],
        target_names: Collection[str],
    ) -> RecordedStates:
        encoded = self.encode_sources(sources)
        pairs = list(zip(source_indices, targets, strict=True))
        pairs += [(index, ()) for index in sorted({*range(len(sources))} - {*source_indices})]
        layout = Layout.from_rows([encoded.build_sequence(*pair) for pair in pairs])
        source_states, target_states = dict[str, Tensor](), dict[str, Tensor]()
        with (
            self.apply_interventions(self.create_recorders(source_names, source_states)),
            self.apply_interventions(self.create_recorders(target_names, target_states), True),
        ):
            self._runner.run_network(self._runner.upload(layout.tokens), use_cache=False)
        source_rows = {index: row for row, (index, _) in enumerate(pairs)}
        rows = self._runner.upload(np.array([source_rows[index] for index in range(len(sources))]))
        starts = np.array([len(sources[index]) - 1 for index in source_indices], np.int64)
        positions = starts[:, None] + np.arange(max(map(len, targets), default=0))
        steps = (
            self._runner.upload(np.arange(len(targets))[:, None]),
            self._runner.upload(positions.clip(max=layout.tokens.shape[1] - 1)),
        )
        return RecordedStates(
            encoded,
            {name: value[rows, : encoded.padding.size(1)] for name, value in source_states.items()},
            {name: value[steps] for name, value in target_states.items()},
        )

    def _intervene(
        self, encoded: EncodedPrompts, target_shape: tuple[int, int] | None, layout: Layout
    ) -> ExitStack:
        """Apply the interventions of `encoded` to the tokens of their side in `layout`.

        Only a `Replacement` changes the constant text before the source.
        """
        if not (encoded.interventions or encoded.target_interventions):
            return ExitStack()
        bounds = np.array([(*get_source_span(ids), len(ids)) for ids in encoded.prompts])
        starts, ends, lengths = bounds[layout.owners].transpose(2, 0, 1)
        positions, is_real = layout.positions, layout.owners >= 0
        is_prompt = is_real & (positions < lengths)
        is_changed = is_prompt & (starts <= positions)
        if encoded.is_source_only:
            is_changed &= positions < ends
        prompt_shape = len(bounds), int(bounds[:, 2].max())
        prompt, source = (
            TokenSelection(mask, layout.owners, positions, prompt_shape, self.device)
            for mask in (is_prompt, is_changed)
        )
        steps = positions - (lengths - 1)
        is_step = is_real & (steps >= 0)
        if target_shape is None:  # Each row of a search's step has one token.
            steps = steps - steps.min(where=is_step, initial=steps.max())
            target_shape = int(layout.target_indices.max()) + 1, int(steps[is_step].max()) + 1
        target = TokenSelection(is_step, layout.target_indices, steps, target_shape, self.device)
        with ExitStack() as context:
            for name, intervention in encoded.target_interventions.items():
                if isinstance(intervention, Replacement) and intervention.skips_lower_layers:
                    context.enter_context(self.skip_lower_layers(name, True))
            # The prompt's last token is on both sides. The source side is applied to it last.
            for name, intervention in encoded.target_interventions.items():
                transform = partial(target.apply, intervention)
                context.enter_context(self.get_hook_point(name, True).register(transform))
            for name, intervention in encoded.interventions.items() if is_prompt.any() else ():
                selection = prompt if isinstance(intervention, Replacement) else source
                transform = partial(selection.apply, intervention)
                context.enter_context(self.get_hook_point(name).register(transform))
            return context.pop_all()

    def compute_target_features(
        self,
        encoded: Any,
        source_indices: Sequence[int],
        targets: Sequence[Ids],
        interventions: Interventions | None = None,
    ) -> TargetFeatures:
        encoded = self._add_target_interventions(encoded, interventions)
        prompts = [encoded.prompts[encoded.rows[row]] for row in source_indices]
        sequences = [
            encoded.build_sequence(row, target, index)
            for index, (row, target) in enumerate(zip(source_indices, targets, strict=True))
        ]
        intervention = partial(self._intervene, encoded, (len(targets), max(map(len, targets))))
        values, indices = self._runner.compute_features(
            sequences, _measure_constant_prefix(prompts), intervention
        )
        lengths = np.array(list(map(len, targets)))
        is_real = np.arange(lengths.max()) < lengths[:, None]
        labels, origins = np.zeros((2, *is_real.shape), np.int64)
        labels[is_real] = np.concatenate([np.array(target, np.int64) for target in targets])
        scored = [rows[len(rows) - length :] for rows, length in zip(indices, lengths, strict=True)]
        distinct_rows, origins[is_real] = np.unique(np.concatenate(scored), return_inverse=True)
        features = values[self._runner.upload(distinct_rows)]
        return TargetFeatures(features, *map(torch.from_numpy, (origins, labels, is_real)))

    def plan_batches(
        self, targets: Mapping[Ids, Collection[Ids]], max_tokens: int
    ) -> Iterator[list[list[tuple[Ids, Ids]]]]:
        """Batch prefix trees of similar size, so that little is padding."""
        pairs = sorted((source, target) for source in targets for target in targets[source])
        start = _measure_constant_prefix(list(targets))
        sequences = [InputSequence((*source, *target[:-1])) for source, target in pairs]
        groups, widths = zip(*group_sequences(sequences, start), strict=True)
        if not self._runner.allows_trees(max(len(sequence.ids) for sequence in sequences)):
            widths = tuple(sum(len(sequences[index].ids) for index in group) for group in groups)
        costs = [width + int(_PREFIX_TOKEN_WEIGHT * start) for width in widths]
        for batch in batch_by_length(costs, max_tokens, max_tokens // 5):
            yield [[pairs[index] for group_index in batch for index in groups[group_index]]]

    def get_length_limit(self, source_length: int) -> int:
        limit = 2 * source_length + 10
        return min(limit, (self.target.max_tokens or limit + source_length) - source_length)

    def find_end(self, ids: list[int], start: int) -> int | None:
        """A token with a line break is kept, because it can also hold the last characters."""
        for index in range(start, len(ids)):
            if ids[index] in self._end_ids or self._is_line_end(ids[index]):
                return index + (ids[index] not in self._end_ids)
        return None

    @cached_property
    def _caching(self) -> Caching:
        return select_caching(self._runner, lambda _: ExitStack())

    def create_decoder(self, encoded: Any) -> CausalSteps:
        prompts = [encoded.build_sequence(row, (), row) for row in range(len(encoded.rows))]
        intervention = partial(self._intervene, encoded, None)
        return CausalSteps(
            self._runner, prompts, intervention, self._caching, self.target.max_tokens
        )

    def _add_target_interventions(
        self, encoded: EncodedPrompts, interventions: Interventions | None
    ) -> EncodedPrompts:
        for name in interventions or ():  # A trial would hide the error.
            self.get_hook_point(name, True)
        return replace(encoded, target_interventions=interventions or {})

    def search_greedily(
        self,
        encoded: Any,
        max_length: int | None = None,
        interventions: Interventions | None = None,
    ) -> list[Ids]:
        encoded = self._add_target_interventions(encoded, interventions)
        if self._caching is not Caching.EQUAL_LENGTHS:
            return super().search_greedily(encoded, max_length)
        rows_by_length, translations = defaultdict(list), dict[int, Ids]()
        for row, index in enumerate(encoded.rows):
            rows_by_length[len(encoded.prompts[index])].append(row)
        for rows in rows_by_length.values():
            outputs = super().search_greedily(encoded.select_rows(rows), max_length)
            translations.update(zip(rows, outputs, strict=True))
        return [translations[row] for row in range(len(translations))]


def _measure_constant_prefix(prompts: Sequence[Ids]) -> int:
    """Return how many ids before the source are the same in all `prompts`."""
    limit = min(min(get_source_span(ids)[0], len(ids) - 1) for ids in prompts)
    starts = {tuple(ids[:limit]) for ids in prompts}
    return count_common_prefix(min(starts), max(starts))
