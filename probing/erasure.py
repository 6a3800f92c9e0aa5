"""LEACE erasers (Belrose et al., 2023) for a feature and two controls, each with an evaluation."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from morphdata.annotation.labels import LabelSource
from morphdata.console import track_progress
from morphdata.dump import Dump
from morphdata.dump.layers import LayerStates, find_top_layer
from morphdata.errors import InputError
from morphdata.extras import import_extra
from morphdata.files.output import create_directory_atomically
from morphdata.files.records import stored_keys, to_stored
from morphdata.numeric.arrays import Array
from morphdata.report.table import Table
from probing.classes import format_small_classes
from probing.probes.linear import LinearProbeTrainer, predict_labels
from probing.probes.mlp import fit_mlp
from probing.probes.solver import Solver
from probing.probes.vectors import ChunkedVectors, UniqueSamples, read_chunks
from probing.samples import FeatureSamples, LabelledDump, collect_samples
from probing.settings import Settings
from probing.splits import TEST, TRAIN, ProbeTask, Split
from probing.statistics.metrics import compute_balanced_type_accuracy

_CHECK_FILE = "check.csv"


@stored_keys("weight", "bias", "layer", "checkpoint_hash", "side")
@dataclass(frozen=True)
class Eraser:
    """The affine map `weight @ state + bias`, for one layer of one checkpoint."""

    weight: Array  # (hidden_size, hidden_size)
    bias: Array  # (hidden_size,)
    layer: str
    checkpoint_hash: str
    side: str  # The dump's: `source`, `target`, or empty if it is not recorded.

    def __call__(self, vectors: Array) -> Array:
        return vectors @ self.weight.T + self.bias


def fit_erasers(
    dump: str | Path,
    labels: LabelSource,
    feature: str,
    output_directory: str | Path,
    *,
    layer: str | None = None,
    word_classes: Sequence[str] = (),
    classes: Sequence[str] = (),
    merge_classes: Sequence[str] = (),
    seed: int = Settings.seed,
    overwrite: bool = False,
) -> Table:
    """Write `feature.npz`, `dummy.npz` and `random.npz`, fitted on one half of the vocabulary.

    Return the scores of new probes on the erased states, trained and tested in the other half.
    """
    settings = Settings(
        word_classes=word_classes, classes=classes, merge_classes=merge_classes, splits=1, seed=seed
    )
    markers, inputs = [_CHECK_FILE, "feature.npz"], [Path(dump), *labels.input_paths]
    with create_directory_atomically(
        Path(output_directory), markers=markers, overwrite=overwrite, inputs=inputs
    ) as directory:
        source = LabelledDump(Dump(dump), labels)
        layer = layer or _select_default_layer(source.dump)
        states, feature = source.dump.open_layer(layer), feature.lower()
        selection = settings.class_selection
        samples = collect_samples(source, source, feature, "form", settings.word_classes, selection)
        selection.validate_names({feature: samples.label_classes})
        outer_split, inner_split = (Split.from_samples(samples, seed, index) for index in (0, 1))
        type_ids, gold = samples.train.type_ids, samples.train.labels
        is_held_out = outer_split.sides[type_ids] == TEST
        train_mask = is_held_out & (inner_split.sides[type_ids] == TRAIN)
        test_mask = is_held_out & ~train_mask
        if min(len(np.unique(gold[mask])) for mask in (~is_held_out, train_mask, test_mask)) < 2:
            message = f"has too few words of each {feature} to erase it and check"
            raise InputError(f"{message}: each of three vocabulary subsets needs two classes", dump)
        task = ProbeTask(samples, "none", inner_split, train_mask, gold, test_mask, gold)
        projections, mean, covariance = _fit_projections(states, samples, outer_split, ~is_held_out)
        origin = [source.dump.manifest.get(key) or "" for key in ("checkpoint_hash", "side")]
        erasers = {}
        for name, projection in projections.items():
            weight, bias = np.eye(len(mean)) - projection, projection @ mean
            erasers[name] = Eraser(weight.astype("f4"), bias.astype("f4"), layer, *origin)
            np.savez(directory / f"{name}.npz", allow_pickle=False, **to_stored(erasers[name]))
        sizes = {name: _measure_change(projections[name], covariance) for name in erasers}
        small_classes = format_small_classes(samples.small_classes) or None
        records: list[dict[str, Any]] = [
            {"eraser": name, "size of change": sizes.get(name, 0.0)}
            | _evaluate_eraser(states, task, erasers.get(name), directory)
            | {"left out, with too few word types": small_classes}
            for name in track_progress(("none", *erasers), "Checking", 1 + len(erasers))
        ]
        table = Table.from_records(records)
        table.export(directory / _CHECK_FILE, settings.create_signature(labels.name))
    return table


def _select_default_layer(dump: Dump) -> str:
    """In a decoder-only model, no target position reads the top layer at a source position."""
    if dump.manifest.get("is_decoder_only") and dump.manifest.get("side") == "source":
        block_outputs = [name for name in dump.layer_names if re.fullmatch(r"\w+\.\d+", name)]
        if block_outputs:
            return block_outputs[(len(block_outputs) - 1) // 2]
    return find_top_layer(dump.layer_names)


def _fit_projections(
    states: LayerStates, samples: FeatureSamples, split: Split, mask: Array
) -> tuple[dict[str, Array], Array, Array]:
    """Return the matrix that each eraser subtracts, and the states' mean and covariance."""
    torch = import_extra("torch", "erasure")
    # concept-erasure 0.2.4 decorates two functions with `torch.jit.script`, which torch 2.16 lacks.
    vars(torch.jit).setdefault("script", lambda function: function)
    leace = import_extra("concept_erasure", "erasure")
    targets = {
        "feature": np.eye(len(samples.classes))[samples.train.labels[mask]],
        "dummy": np.eye(2)[split.dummy_labels[samples.train.type_ids[mask]]],
    }
    # The library's defaults trade completeness of erasure for stability; these erase completely.
    options = {"dtype": torch.float64, "constrain_cov_trace": False, "svd_tol": 1e-6}
    fitters = {
        name: leace.LeaceFitter(states.width, one_hot.shape[1], **options)
        for name, one_hot in targets.items()
    }
    start = 0
    for chunk in read_chunks(states, states.get_row_indices(samples.train.token_indices[mask])):
        for name, fitter in fitters.items():
            one_hot = targets[name][start : start + len(chunk)]
            fitter.update(torch.from_numpy(chunk), torch.from_numpy(one_hot))
        start += len(chunk)
    projections = {
        name: (fitter.eraser.proj_left @ fitter.eraser.proj_right).numpy()
        for name, fitter in fitters.items()
    }
    mean, covariance = fitters["feature"].mean_x.numpy(), fitters["feature"].sigma_xx.numpy()
    # Like LEACE, the random baseline removes directions of the whitened states.
    variances, axes = np.linalg.eigh(covariance)
    scales = np.sqrt(np.maximum(variances, variances[-1] * 1e-9))
    shape = states.width, len(samples.classes) - 1
    directions = np.linalg.qr(np.random.default_rng(split.entropy).standard_normal(shape))[0]
    baseline = (axes * scales) @ directions @ directions.T @ (axes / scales).T
    target_size = _measure_change(projections["feature"], covariance)
    projections["random"] = baseline * target_size / _measure_change(baseline, covariance)
    return projections, mean, covariance


def _measure_change(projection: Array, covariance: Array) -> float:
    """Return the root mean squared change of the states, relative to their standard deviation."""
    return float(np.sqrt(np.sum(projection @ covariance * projection) / np.trace(covariance)))


def _evaluate_eraser(
    states: LayerStates, task: ProbeTask, eraser: Eraser | None, scratch_directory: Path
) -> dict[str, Any]:
    samples = UniqueSamples(states, {task.feature: task.samples.train})
    chunks: Iterator[Array] = read_chunks(states, samples.rows)
    chunks = map(eraser, chunks) if eraser else chunks
    with (
        ThreadPoolExecutor(2) as executor,
        ChunkedVectors(chunks, len(samples.rows), scratch_directory) as vectors,
    ):
        (linear_fit,) = LinearProbeTrainer(Solver(vectors, executor), samples, c=None).fit([task])
        mlp = fit_mlp(vectors, samples, task)
        predictions = {
            "linear probe": predict_labels([linear_fit.probe], vectors, vectors.center)[0],
            "MLP": np.concatenate([mlp.predict(chunk + vectors.center) for chunk in vectors]),
        }
    gold, type_ids = task.test_labels[task.test_mask], task.samples.test.type_ids[task.test_mask]
    record: dict[str, Any] = {}
    for name, predicted in predictions.items():
        is_correct = samples.expand(task.feature, predicted)[task.test_mask] == gold
        record[name] = float(is_correct.mean())
        record[f"{name}, balanced"] = compute_balanced_type_accuracy(is_correct, type_ids, gold)
    return record | {
        "majority": float((gold == task.majority_label).mean()),
        "test words": len(gold),
    }
