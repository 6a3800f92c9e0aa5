"""A log-linear model of how strongly two words must agree, trained without labels.

Each word's form is predicted from its neighbors' forms alone. A form that disagrees with a neighbor
loses that pair's strength, which is a sum of weights of the pair's context features. So an article
is linked to the next noun, and a verb to a preceding noun that no preposition governs.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ddag_morph.adagrad import TABLE_SIZE, apply_adagrad_step, create_weights, get_weight_rows
from ddag_morph.agreement.pairs import AgreementPairs
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array, hash_text
from morphdata.numeric.jit import jit_kernel
from morphdata.numeric.reductions import find_max_index

_EPOCH_COUNT, _SHARDS_PER_BATCH = 2, 20


class _TrainingBatch(NamedTuple):
    """One block. Slot n has the constraints from `bounds[n]` to `bounds[n + 1]`."""

    gold_mask: Array  # (slots, forms)
    bias_rows: Array  # (slots, forms): the row of the form's bias weight, or -1 for padding.
    bounds: Array
    pair_indices: Array  # (constraints,)
    violations: Array  # (constraints, forms)
    feature_rows: Array  # (pairs, templates): the rows of the pairs' weights.

    @classmethod
    def from_pairs(cls, pairs: AgreementPairs, gold_mask: Array) -> _TrainingBatch:
        pair_indices, slots, violations = pairs.build_constraints(
            np.arange(len(pairs.first)), pairs.compute_states(gold_mask)
        )
        # A constraint is informative if it excludes some forms, but not all.
        kept = np.flatnonzero(
            violations.any(1) & (violations != pairs.slots.form_mask[slots]).any(1)
        )
        kept = kept[np.argsort(slots[kept], kind="stable")]
        bias_rows = [
            hash_text(f"{option.task} {sorted(option.bundles)}") % TABLE_SIZE
            for option in pairs.slots.candidates
        ]
        used_pairs, compact_indices = np.unique(pair_indices[kept], return_inverse=True)
        return cls(
            np.ascontiguousarray(gold_mask),
            np.array([*bias_rows, -1], np.int32)[pairs.slots.candidate_indices],
            np.searchsorted(slots[kept], np.arange(len(gold_mask) + 1)),
            compact_indices,
            violations[kept],
            get_weight_rows(pairs.hash_features())[used_pairs],
        )


@stored_keys("weights")
@dataclass(frozen=True)
class AgreementModel:
    weights: Array  # Indexed by the hashes of the pairs' features.

    @classmethod
    def fit(cls, blocks: Iterable[tuple[AgreementPairs, Array]], seed: int) -> AgreementModel:
        """Train on each block's pairs and (slots, forms) gold mask."""
        batches = [_TrainingBatch.from_pairs(*block) for block in blocks]
        rng, (weights, squared_gradients) = np.random.default_rng(seed), create_weights()
        # Interleave the blocks, since a corpus may be a concatenation of different texts.
        for _ in range(_EPOCH_COUNT):
            shards = [
                np.array_split(rng.permutation(len(batch.gold_mask)), _SHARDS_PER_BATCH)
                for batch in batches
            ]
            for shard_by_batch in zip(*shards, strict=True):
                for batch, slots in zip(batches, shard_by_batch, strict=True):
                    scores, gradients = np.empty((2, batch.gold_mask.shape[1]))
                    _update_weights(batch, slots, weights, squared_gradients, scores, gradients)
        return cls(weights.astype(np.float16))

    def compute_strengths(self, pairs: AgreementPairs) -> Array:
        """Return the (pairs,) cost of a violation, in log odds."""
        return self.weights[get_weight_rows(pairs.hash_features())].sum(1, dtype=np.float32)


def compute_violation_costs(
    pairs: AgreementPairs, strengths: Array, form_mask: Array
) -> tuple[Array, Array]:
    """Return the (slots, forms) maximum and sum of the strengths that each form would violate.

    The other slots keep the forms of `form_mask`.
    """
    max_costs, total_costs = np.zeros((2, *form_mask.shape), np.float32)
    linked = np.flatnonzero(strengths > 0)
    pair_indices, slots, violations = pairs.build_constraints(
        linked, pairs.compute_states(form_mask)
    )
    costs = violations * strengths[pair_indices, None]
    np.maximum.at(max_costs, slots, costs)
    np.add.at(total_costs, slots, costs)
    return max_costs, total_costs


@jit_kernel
def _update_weights(
    batch: _TrainingBatch,
    slots: Array,
    weights: Array,
    squared_gradients: Array,
    scores: Array,
    gradients: Array,
) -> None:
    """Take one AdaGrad step for each of `slots`, on the softmax over its forms.

    `scores` and `gradients` are (forms,) buffers.
    """
    gold_mask, bias_rows, bounds, pair_indices, violations, feature_rows = batch
    for slot in slots:
        form_count = 0
        for row in bias_rows[slot]:
            form_count += row >= 0
        for form in range(form_count):
            scores[form] = weights[bias_rows[slot, form]]
        for constraint in range(bounds[slot], bounds[slot + 1]):
            strength = 0.0
            for row in feature_rows[pair_indices[constraint]]:
                strength += weights[row]
            for form in range(form_count):
                scores[form] -= strength * violations[constraint, form]
        max_score, total, gold_total = scores[find_max_index(scores[:form_count])], 0.0, 0.0
        for form in range(form_count):
            scores[form] = np.exp(scores[form] - max_score) + 1e-30
            total += scores[form]
            gold_total += scores[form] * gold_mask[slot, form]
        for form in range(form_count):
            gold_probability = scores[form] * gold_mask[slot, form] / gold_total
            gradients[form] = gold_probability - scores[form] / total
            apply_adagrad_step(weights, squared_gradients, bias_rows[slot, form], gradients[form])
        for constraint in range(bounds[slot], bounds[slot + 1]):
            gradient = 0.0
            for form in range(form_count):
                gradient -= gradients[form] * violations[constraint, form]
            for row in feature_rows[pair_indices[constraint]]:
                apply_adagrad_step(weights, squared_gradients, row, gradient)
