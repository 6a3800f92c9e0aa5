"""Subspaces of a layer that may carry the feature. Each is a matrix with orthonormal columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from morphdata.console import track_progress
from morphdata.numeric.arrays import Array
from morphoscope.contrast.patching.batch import PatchBatch
from morphoscope.contrast.patching.cases import ResponsiveCase
from morphoscope.contrast.patching.results import MIN_TRAINING_EDITS
from morphoscope.models.batching import batch_by_length
from morphoscope.models.seq2seq import Seq2Seq

TRAINED, PROBE, MEANS = "trained subspace", "probe's direction", "difference of means"
_STEP_COUNT, _STEP_TOKENS, _ROTATION_PER_STEP = 100, 500, 0.3
_CONTRAST_WEIGHT, _MARGIN = 2.0, 3.0
_CACHED_BATCH_COUNT = 8  # The states of any other batch are computed again at each use.


@dataclass(frozen=True)
class Directions:
    """Subspaces from two-fold cross-validation, with folds that share no lemma."""

    layer: str
    halves: dict[str, int]  # The fold of each lemma, 0 or 1.
    bases: dict[tuple[str, int], list[Tensor]]  # By method and size: one to test on each half.

    @classmethod
    def fit(
        cls,
        seq2seq: Seq2Seq,
        items: Sequence[ResponsiveCase],
        layer: str,
        dimensions: Sequence[int],
        seed: int,
    ) -> Directions:
        halves, sizes, bases = {}, [0, 0], {}
        for lemma, count in Counter(item.case.edit.lemma for item in items).most_common():
            halves[lemma] = half = sizes.index(min(sizes))
            sizes[half] += count
        if dimensions and min(sizes) >= MIN_TRAINING_EDITS:
            training_sets = (
                [item for item in items if halves[item.case.edit.lemma] != half] for half in (0, 1)
            )
            fits = [
                _fit_subspaces(seq2seq, subset, layer, dimensions, seed) for subset in training_sets
            ]
            for fold_fits in track_progress(
                zip(*fits, strict=True), "Training", 2 + len(dimensions)
            ):
                method, basis = fold_fits[0]
                bases[method, basis.size(1)] = [basis for _, basis in fold_fits]
        return cls(layer, halves, bases)

    def project_differences(self, batch: PatchBatch) -> Iterator[tuple[str, int, Tensor]]:
        """Yield each method and size, with the state differences projected onto its subspace."""
        for (method, size), bases in self.bases.items():
            differences = batch.compute_differences(self.layer)
            test_bases = [bases[self.halves[item.case.edit.lemma]] for item in batch.items]
            projections = map(_project, test_bases, differences, strict=True)
            yield method, size, torch.stack(list(projections))

    def to_arrays(self) -> dict[str, Array]:
        return {
            f"{method} {size}": torch.stack(bases).cpu().numpy()
            for (method, size), bases in self.bases.items()
        }


def _fit_subspaces(
    seq2seq: Seq2Seq,
    items: Sequence[ResponsiveCase],
    layer: str,
    dimensions: Sequence[int],
    seed: int,
) -> Iterator[tuple[str, Tensor]]:
    from sklearn.linear_model import LogisticRegression  # Slow to import.

    lengths = [len(item.case.original) for item in items]
    groups = list(batch_by_length(lengths, _STEP_TOKENS if seq2seq.is_batch_invariant else 1))
    cached_batches: dict[int, PatchBatch] = {}

    def get_batch(index: int) -> PatchBatch:
        batch = cached_batches.get(index)
        batch = batch or PatchBatch(seq2seq, [items[row] for row in groups[index]], [layer])
        if index < _CACHED_BATCH_COUNT:
            cached_batches[index] = batch
        return batch

    order = list(range(len(groups)))
    states, values, delta_scatter = _collect_statistics(map(get_batch, order), layer)
    means = np.array([states[values == value].mean(0) for value in np.unique(values)])
    scales = states.std(0) + 1e-9
    probe = LogisticRegression(max_iter=1_000).fit((states - states.mean(0)) / scales, values)
    for name, rows in ((PROBE, probe.coef_ / scales), (MEANS, means - means.mean(0))):
        yield name, _compute_principal_axes(rows.T @ rows, len(means) - 1).to(seq2seq.device)
    Random(seed).shuffle(order)
    for count in dimensions:
        # Training starts from the directions in which edits move the states most.
        initial_basis = _compute_principal_axes(delta_scatter, count).to(seq2seq.device)
        yield TRAINED, _train_subspace(initial_basis, map(get_batch, cycle(order)), layer)


def _collect_statistics(batches: Iterable[PatchBatch], layer: str) -> tuple[Array, Array, Array]:
    """Return labelled states, their labels, and the scatter matrix of all state differences.

    The states are those of each edited head word's last subword, before and after the edit.
    """
    states, values, scatter = [], [], np.zeros(())
    for batch in batches:
        differences = batch.compute_differences(layer).cpu().double().numpy()
        scatter = scatter + np.tensordot(differences, differences, ([0, 1], [0, 1]))
        original = batch.get_states(layer, range(len(batch.items))).cpu().double().numpy()
        for row, item in enumerate(batch.items):
            indices = [index for index, role in enumerate(item.case.roles) if role == "head"]
            for index in indices[-1:]:
                position = row, len(batch.seq2seq.source.prefix) + index
                states += [original[position].copy(), original[position] + differences[position]]
                values += [item.case.edit.value, item.case.edit.changed_value]
    return np.array(states), np.array(values), scatter


def _compute_principal_axes(scatter: Array, count: int) -> Tensor:
    """Return (hidden_size, count) in float32, on the host: some devices lack float64."""
    return torch.linalg.eigh(torch.from_numpy(scatter)).eigenvectors.flip(1)[:, :count].float()


def _project(basis: Tensor, delta: Tensor) -> Tensor:
    return delta @ basis @ basis.T


@torch.enable_grad()
def _train_subspace(initial_basis: Tensor, batches: Iterable[PatchBatch], layer: str) -> Tensor:
    """Distributed alignment search for a subspace whose patch yields the changed translation."""
    parameters = initial_basis.clone().requires_grad_()
    # Adam moves every coordinate by about the learning rate, so a wider layer needs a lower one.
    optimizer = torch.optim.Adam([parameters], lr=_ROTATION_PER_STEP / len(initial_basis) ** 0.5)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, _STEP_COUNT)
    for batch in islice(batches, _STEP_COUNT):
        delta = _project(torch.linalg.qr(parameters).Q, batch.compute_differences(layer))
        original, changed = batch.force_patched(layer, delta).logprobs.view(-1, 2).T
        # Maximize the changed translation's log-probability, and its margin over the original.
        loss = (
            _CONTRAST_WEIGHT * functional.softplus(original - changed + _MARGIN) - changed
        ).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return torch.linalg.qr(parameters.detach()).Q
