"""Run a decoder-only model over many sequences, by the fastest method that a trial confirms."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from enum import IntEnum
from functools import cached_property, lru_cache
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from morphdata.devices import copy_to_device
from morphoscope.models.fast_linear import DistinctStates, FastLinearMode, accelerate_linear_layers
from morphoscope.models.hugging_face.output_layer import OutputLayer
from morphoscope.models.hugging_face.packing import InputSequence, Layout
from morphoscope.models.trials import get_length_threshold, is_close, passes_trial

# Returns a context in which the network's states at a layout's tokens are modified.
type Intervention = Callable[[Layout], AbstractContextManager[Any]]


class Method(IntEnum):
    """From the fastest to the plainest."""

    PREFIX_TREES = 0  # With a cache of the prompt's constant start.
    PADDED_ROWS = 1
    SINGLE_ROWS = 2


class Features(NamedTuple):
    values: Tensor  # (states, feature_size)
    indices: list[NDArray[np.int64]]  # For each sequence, the rows of its last tokens in `values`.


class CausalRunner:
    def __init__(self, output_layer: OutputLayer, device: torch.device):
        self.output_layer, self.device, self.method = output_layer, device, Method.PREFIX_TREES
        self.takes_positions = "position_ids" in signature(output_layer.network.forward).parameters
        self.length_threshold = get_length_threshold(output_layer.network)
        self._verified_extents = np.zeros((2, 4), np.int64)  # See `_verify_features`.
        self._get_prefix_cache = lru_cache(2)(self._compute_prefix_cache)

    def upload(self, array: NDArray[Any]) -> Tensor:
        return copy_to_device(torch.from_numpy(array), self.device)

    def run_network(self, tokens: Tensor, **inputs: Any) -> tuple[Tensor, Any]:
        with accelerate_linear_layers(self.device):
            features, output = self.output_layer.compute_features(input_ids=tokens, **inputs)
        return features.to(self.device), output

    def compute_features(
        self, sequences: Sequence[InputSequence], prefix_length: int, intervention: Intervention
    ) -> Features:
        """All `sequences` have the same first `prefix_length` ids, whose features may be left out.

        Neighbors should have common prefixes.
        """
        lengths = [len(sequence.ids) for sequence in sequences]
        is_batched = len(lengths) > 2 and not min(lengths) <= self.length_threshold < max(lengths)
        if max(lengths) > self.length_threshold:
            prefix_length = 0  # Alone, the prefix would be encoded as a short sequence.
        while is_batched and self.method != Method.SINGLE_ROWS:
            is_tree = self.allows_trees(max(lengths))
            if features := self._try_method(is_tree, sequences, prefix_length, intervention):
                return features
            self.method = Method.PADDED_ROWS if is_tree else Method.SINGLE_ROWS
        parts = [self.run_single_row(sequence, intervention) for sequence in sequences]
        ends = np.cumsum(list(map(len, parts)))
        return Features(torch.cat(parts), np.split(np.arange(ends[-1]), ends[:-1]))

    def allows_trees(self, sequence_length: int) -> bool:
        return self.method == Method.PREFIX_TREES and sequence_length <= self._max_tree_length

    def run_single_row(self, sequence: InputSequence, intervention: Intervention) -> Tensor:
        """Return (tokens, feature_size), as transformers computes it for the sequence alone."""
        layout = Layout.from_rows([sequence])
        with intervention(layout):
            return self.run_network(self.upload(layout.tokens), use_cache=False)[0][0]

    def _try_method(
        self,
        is_tree: bool,
        sequences: Sequence[InputSequence],
        prefix_length: int,
        intervention: Intervention,
    ) -> Features | None:
        if is_tree:
            layout = Layout.from_prefix_trees(sequences, prefix_length)
        else:
            layout = Layout.from_rows(sequences)
        results, has_gradients = [], torch.is_grad_enabled()

        def run_and_verify() -> bool:
            with torch.set_grad_enabled(has_gradients):
                run_layout = self._run_prefix_trees if is_tree else self._run_padded_rows
                results.append(run_layout(layout, sequences[0].ids[:prefix_length], intervention))
            return self._verify_features(is_tree, results[0], layout, sequences, intervention)

        return results[0] if passes_trial(run_and_verify) else None

    def _run_prefix_trees(
        self, layout: Layout, prefix: tuple[int, ...], intervention: Intervention
    ) -> Features:
        dtype, is_visible = self.output_layer.network.dtype, self.upload(layout.build_tree_mask())
        mask = torch.zeros(is_visible.shape, dtype=dtype, device=self.device)
        inputs = {"attention_mask": mask.masked_fill_(~is_visible, torch.finfo(dtype).min)[:, None]}
        inputs["position_ids"] = self.upload(layout.positions)
        caching = {"cache": self._get_prefix_cache(prefix)} if prefix else {}
        with intervention(layout):
            tokens = self.upload(layout.tokens)
            features, _ = self.run_network(tokens, use_cache=bool(prefix), **caching, **inputs)
        return Features(features.flatten(0, 1), layout.indices)

    def _run_padded_rows(
        self, layout: Layout, prefix: tuple[int, ...], intervention: Intervention
    ) -> Features:
        """No token attends to the padding after it. Linear layers skip the repeated states."""
        distinct = DistinctStates.from_mask(
            torch.from_numpy(layout.find_first_occurrences(len(prefix)))
        )
        origins, distinct = distinct.origins.numpy().ravel(), distinct.copy_to(self.device)
        with intervention(layout), FastLinearMode([distinct]):
            inputs = {"input_ids": self.upload(layout.tokens), "use_cache": False}
            features = self.output_layer.compute_features(**inputs)[0].to(self.device)
        indices = [origins[indices] for indices in layout.indices]
        return Features(features[distinct.rows, distinct.tokens], indices)

    def _verify_features(
        self,
        is_tree: bool,
        features: Features,
        layout: Layout,
        sequences: Sequence[InputSequence],
        intervention: Intervention,
    ) -> bool:
        """Compare with single rows wherever this batch goes beyond all that were verified.

        An attention window, for example, matters only from some length on. A sequence's extents are
        its length, its last column, its displacement within the row, and the longest one's excess.
        """
        lengths = np.array([len(sequence.ids) for sequence in sequences])
        columns = np.array([indices[-1] for indices in layout.indices]) % layout.tokens.shape[1]
        columns += layout.start + 1
        extents = np.stack([lengths, columns, columns - lengths, lengths.max() - lengths])
        verified_extents = self._verified_extents[int(is_tree)]
        is_new = extents.max(1) > verified_extents
        for index in set(extents.argmax(1)[is_new].tolist()):
            actual = features.values[self.upload(features.indices[index])]
            expected = self.run_single_row(sequences[index], intervention)[-len(actual) :]
            if not is_close(actual, expected):
                return False
        # The last two extents either have an effect or have none, so one trial covers a range.
        verified_extents[is_new] = (extents.max(1) * [1, 1, 4, 4])[is_new]
        return True

    @cached_property
    def _max_tree_length(self) -> float:
        """A tree needs explicit positions, and layers that only attend, within their windows.

        This also rejects the small errors that half precision would hide from a comparison.
        """
        windows = [np.inf]

        def supports_trees() -> bool:
            tokens = torch.arange(4, 8, device=self.device)[None]
            near, output = self.run_network(tokens, position_ids=tokens - 4, use_cache=True)
            far, _ = self.run_network(tokens, position_ids=2 * tokens - 8, use_cache=True)
            layers = output.cache.layers
            windows.extend(getattr(layer, "sliding_window", np.inf) for layer in layers)
            only_attends = set(map(type, layers)) <= {DynamicLayer, DynamicSlidingWindowLayer}
            return only_attends and not torch.equal(near, far)

        return min(windows) if self.takes_positions and passes_trial(supports_trees) else 0

    @torch.no_grad()
    def _compute_prefix_cache(self, prefix: tuple[int, ...]) -> Any:
        cache = self.run_network(self.upload(np.array([prefix])), use_cache=True)[1].cache
        cache.layers = [_PrefixLayer(layer) for layer in cache.layers]
        return cache


class _PrefixLayer(DynamicLayer):
    """A layer of a cache that gives every row the same prefix, and stores nothing more."""

    def __init__(self, layer: DynamicLayer):
        self.__dict__ = dict(vars(layer))

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        shape = len(keys), -1, -1, -1
        keys = torch.cat([self.keys.expand(shape), keys], dim=-2)
        return keys, torch.cat([self.values.expand(shape), values], dim=-2)
