"""Training and testing all probes of some features on one layer, as a picklable job."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from morphdata.devices import select_device
from morphdata.dump.layers import LayerStates
from morphdata.numeric.arrays import Array
from probing.probes.linear import LinearProbeTrainer, predict_labels
from probing.probes.solver import Solver
from probing.probes.vectors import ChunkedVectors, UniqueSamples, read_chunks
from probing.records import UNTESTED, Fit
from probing.settings import Settings
from probing.splits import FeatureSplits, ProbeTask, create_tasks
from probing.statistics.metrics import compute_balanced_type_accuracy, compute_macro_accuracy

_MAX_THREADS = 8
type _UnitRow = tuple[int, int, int, float]  # Split, rank, unit and score.


@dataclass
class LayerResult:
    feature: str
    layer: str
    fits: list[Fit] = field(default_factory=list)
    predicted_labels: list[Array] = field(default_factory=list)  # By split, for the real labels.
    unit_rows: list[_UnitRow] = field(default_factory=list)


@dataclass
class TrainedProbe:
    task: ProbeTask
    probe: Any
    columns: dict[str, Any] = field(default_factory=dict)  # Fields of its `Fit`.
    unit_rows: list[_UnitRow] = field(default_factory=list)


def group_overlapping_features(features: Sequence[FeatureSplits]) -> list[list[FeatureSplits]]:
    """Group features that share most tokens, such as gender and number, to read those once."""
    groups: list[list[FeatureSplits]] = []
    for feature in features:
        for group in groups:
            left, right = (item.samples.train.token_indices for item in (feature, group[0]))
            if np.isin(left, right).sum() > max(len(left), len(right)) / 2:
                group.append(feature)
                break
        else:
            groups.append([feature])
    return groups


@dataclass(frozen=True)
class LayerJob:
    layer: str
    train: LayerStates
    test: LayerStates
    features: list[FeatureSplits]
    settings: Settings
    scratch_directory: Path | None
    columns: dict[str, Any]  # The fields that all its fits share.

    def run(self) -> list[LayerResult]:
        # BLAS rounding depends on its thread count, so the solver parallelizes over chunks instead.
        with threadpool_limits(1):
            controls = self.settings.controls
            trained_probes = self.train_probes(
                [task for feature in self.features for task in create_tasks(feature, controls)]
            )
            samples = UniqueSamples(
                self.test, {item.feature: item.test for item, _ in self.features}
            )
            outputs = self.predict_samples(trained_probes, self.test, samples)
        results = {item.feature: LayerResult(item.feature, self.layer) for item, _ in self.features}
        for trained, output in zip(trained_probes, outputs, strict=True):
            task, result = trained.task, results[trained.task.feature]
            predicted = samples.expand(task.feature, output)
            result.fits.append(self._score_probe(trained, predicted[task.test_mask]))
            result.unit_rows += trained.unit_rows
            if task.control == "none":
                result.predicted_labels.append(np.where(task.test_mask, predicted, UNTESTED))
        return list(results.values())

    def predict_samples(
        self, trained_probes: Sequence[TrainedProbe], states: LayerStates, samples: UniqueSamples
    ) -> Array:
        """Return labels of shape (probes, unique samples)."""
        probes = [trained.probe for trained in trained_probes]
        chunks = read_chunks(states, samples.rows)
        if self.settings.probe == "mlp":
            return np.hstack([[mlp.predict(chunk) for mlp in probes] for chunk in chunks])
        return predict_labels(probes, chunks, None)

    def train_probes(self, tasks: Sequence[ProbeTask]) -> list[TrainedProbe]:
        controls, is_mlp = self.settings.controls, self.settings.probe == "mlp"
        samples = UniqueSamples(self.train, {item.feature: item.train for item, _ in self.features})
        chunks, device = read_chunks(self.train, samples.rows), select_device(self.settings.device)
        device = "cpu" if is_mlp else device  # scikit-learn's MLP takes only host arrays.
        with (
            ThreadPoolExecutor(min(cpu_count(), _MAX_THREADS)) as executor,
            ChunkedVectors(
                chunks, len(samples.rows), self.scratch_directory, device=device
            ) as vectors,
        ):
            if is_mlp:
                from probing.probes.mlp import fit_mlp  # It imports scikit-learn.

                mlps = executor.map(partial(fit_mlp, vectors, samples), tasks)
                return list(map(TrainedProbe, tasks, mlps, strict=True))
            trainer = LinearProbeTrainer(Solver(vectors, executor), samples, self.settings.c)
            probes = [
                TrainedProbe(task, fit.probe, {"c": fit.c, "objective": fit.probe.objective})
                for task, fit in zip(tasks, trainer.fit(tasks), strict=True)
            ]
            for trained in [trained for trained in probes if trained.task.control == "none"]:
                if "code" in controls:
                    bits, uniform_bits = trainer.compute_code_lengths(
                        trained.task, trained.columns["c"]
                    )
                    trained.columns |= {"code_bits": bits, "compression": uniform_bits / bits}
                if self.settings.top_units:
                    probes += self._refit_on_units(trainer, trained)
            return probes

    def _refit_on_units(
        self, trainer: LinearProbeTrainer, trained: TrainedProbe
    ) -> Iterator[TrainedProbe]:
        """Also store the ranking in `trained.unit_rows`."""
        task, c = trained.task, trained.columns["c"]
        scores = trainer.score_units(task, trained.probe)
        orders = {
            "top": np.argsort(-scores, kind="stable"),
            "random": np.random.default_rng(task.split.entropy).permutation(len(scores)),
        }
        trained.unit_rows = [
            (task.split.index, rank, unit, float(scores[unit]))
            for rank, unit in enumerate(orders["top"].tolist(), 1)
        ]
        for unit_count in self.settings.top_units:
            for name, order in orders.items():
                probe = trainer.fit_on_units(task, c, order[:unit_count], self.scratch_directory)
                yield TrainedProbe(replace(task, control=f"{name}-{unit_count}"), probe, {"c": c})

    def _score_probe(self, trained: TrainedProbe, predicted: Array) -> Fit:
        task = trained.task
        gold = task.test_labels[task.test_mask]
        is_correct, type_ids = predicted == gold, task.samples.test.type_ids[task.test_mask]
        return Fit(
            layer=self.layer,
            feature=task.feature,
            control=task.control,
            split=task.split.index,
            accuracy=float(is_correct.mean()),
            majority=float((gold == task.majority_label).mean()),
            balanced_accuracy=compute_macro_accuracy(is_correct, gold),
            type_accuracy=compute_macro_accuracy(is_correct, type_ids),
            balanced_type_accuracy=compute_balanced_type_accuracy(is_correct, type_ids, gold),
            n_train=int(task.train_mask.sum()),
            n_test=len(gold),
            **self.columns,
            **trained.columns,
        )
