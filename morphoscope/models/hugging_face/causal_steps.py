"""Token-by-token decoding with a decoder-only model."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from morphoscope.models.hugging_face.causal_runner import CausalRunner, Intervention
from morphoscope.models.hugging_face.packing import InputSequence, Layout
from morphoscope.models.trials import is_close, passes_trial


class Caching(Enum):
    ANY_LENGTHS = auto()  # Prompts are padded on the left.
    EQUAL_LENGTHS = auto()
    NONE = auto()  # Each step runs the whole sequences again.


class CausalSteps:
    """The first column of `tokens` stands for the prompts, and each call adds one."""

    def __init__(
        self,
        runner: CausalRunner,
        prompts: Sequence[InputSequence],
        intervention: Intervention,
        caching: Caching,
        position_count: int | None,
    ):
        self._runner, self._prompts, self._intervention = runner, list(prompts), intervention
        self._caching, self._max_position = caching, position_count and position_count - 1
        self._cache: Any = None
        self._mask = torch.empty(0)  # (rows, cached tokens), with 0 for padding.

    def compute_next_logits(self, tokens: Tensor) -> Tensor:
        return self._runner.output_layer.compute_logits(self.compute_features(tokens))

    def compute_features(self, tokens: Tensor) -> Tensor:
        """Return the features (rows, feature_size) that predict each row's next token."""
        lengths = [len(prompt.ids) for prompt in self._prompts]
        if min(lengths) <= self._runner.length_threshold < max(lengths) + tokens.size(1) - 1:
            self._caching = Caching.NONE
        if self._caching is Caching.NONE:
            return self._recompute_features(tokens)
        if self._cache is not None:
            self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=1)
            step = tokens.size(1) - 1
            with self._intervention(Layout.from_step(self._prompts, step)):
                return self._run_cached(tokens[:, -1:])
        layout = Layout.from_rows(self._prompts, is_padded_left=True)
        self._mask = self._runner.upload(layout.build_padding_mask())
        with self._intervention(layout):
            return self._run_cached(self._runner.upload(layout.tokens))

    def keep_rows(self, rows: Tensor) -> None:
        self._prompts = [self._prompts[row] for row in rows.tolist()]
        if self._caching is not Caching.NONE:
            self._mask = self._mask[rows]
            self._cache.reorder_cache(rows)

    def _run_cached(self, tokens: Tensor) -> Tensor:
        inputs = {"cache": self._cache, "use_cache": True}
        if self._caching is Caching.ANY_LENGTHS:
            inputs["attention_mask"] = self._mask
            if self._runner.takes_positions:
                # A finished row can run past the last position until the search drops it.
                positions = self._mask.cumsum(1)[:, -tokens.size(1) :] - 1
                inputs["position_ids"] = positions.clamp(0, self._max_position)
        features, output = self._runner.run_network(tokens, **inputs)
        self._cache = output.cache
        return features[:, -1]

    def _recompute_features(self, tokens: Tensor) -> Tensor:
        sequences = [
            prompt._replace(ids=(*prompt.ids, *generated)[: self._max_position])
            for prompt, generated in zip(self._prompts, tokens[:, 1:].tolist(), strict=True)
        ]
        values, indices = self._runner.compute_features(sequences, 0, self._intervention)
        return values[self._runner.upload(np.array([rows[-1] for rows in indices]))]


def select_caching(runner: CausalRunner, no_intervention: Intervention) -> Caching:
    """Return the most general use of the cache that gives the features of single sequences."""

    def compare_with_single_rows(caching: Caching, second_length: int) -> bool:
        prompts = [InputSequence(tuple(range(4, 28))), InputSequence((9, 5, 7) * second_length)]
        steps = CausalSteps(runner, prompts, no_intervention, caching, None)
        tokens = torch.tensor([[0, 6, 7], [0, 8, 4]], device=runner.device)
        actual = [steps.compute_features(tokens[:, :length])[1] for length in (1, 2)]
        steps.keep_rows(torch.tensor([1], device=runner.device))
        actual.append(steps.compute_features(tokens[1:])[0])
        expected = runner.run_single_row(InputSequence((*prompts[1].ids, 8, 4)), no_intervention)
        return is_close(torch.stack(actual), expected[-3:])

    for caching, second_length in ((Caching.ANY_LENGTHS, 1), (Caching.EQUAL_LENGTHS, 8)):
        if passes_trial(partial(compare_with_single_rows, caching, second_length)):
            return caching
    return Caching.NONE
