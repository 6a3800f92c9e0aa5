"""The rows of a report's tables, from which its figures are also drawn."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from morphdata.numeric.arrays import Array
from morphdata.report.signature import escape_signature_value
from morphdata.report.table import PValue, Table
from morphdata.statistics.bootstrap import Estimate, GroupCounts, run_paired_test
from probing.classes import format_small_classes
from probing.records import Run, StudyRecords
from probing.statistics.findings import Finding
from probing.statistics.metrics import compute_confusion_matrix, compute_macro_accuracy
from probing.statistics.systems import System, list_features, pool_seeds

type Record = dict[str, Any]
type FigureType = Literal[
    "layers", "by-system", "averages", "frequency", "controls", "units", "training"
]
_FREQUENCY_BIN_EDGES = (0, 100, 500, 1_000, 2_000, 3_000, 5_000, 10_000, np.inf)


def _iterate_layers(
    systems: Sequence[System], top_only: bool = False
) -> Iterator[tuple[System, str, str, Record]]:
    """Yield each system, feature and layer, with the columns that identify its row."""
    for feature in list_features(systems):
        for system in (system for system in systems if feature in system.predictions):
            for layer in [system.top_layer] if top_only else system.layers:
                key_columns = {"feature": feature, "system": system.name, "layer": layer}
                yield system, feature, layer, key_columns


def _get_interval_columns(name: str, estimate: Estimate) -> Record:
    return {name: estimate.value, "95% from": estimate.low, "to": estimate.high}


def create_summary_table(study: StudyRecords) -> Table:
    """Create the table that `morph-probe run` prints."""
    systems, records = pool_seeds({"": study}), []
    tables = tabulate_scores(systems), tabulate_accuracy(systems), tabulate_controls(systems)
    for score_row, accuracy_row, control_row in zip(*tables, strict=True):
        probe, chance_level = (
            systems[0].count_by_type(score_row["feature"], layer)
            for layer in (score_row["layer"], None)
        )
        record = score_row | {"p": PValue(run_paired_test(probe, chance_level)[1]), "system": None}
        record |= {name: accuracy_row[name] for name in ("accuracy", "majority", "words", "types")}
        records.append(record | control_row | record)  # The controls only append columns.
    return Table.from_records(records)


def create_word_count_table(run: Run) -> Table:
    """Create a table of the classes and the exclusions in the training dump."""
    return Table.from_records(
        {"feature": feature, "classes, with their word types": _format_class_sizes(run, feature)}
        | counts["train"]
        for feature, counts in run.word_counts.items()
    )


def _format_class_sizes(run: Run, feature: str) -> str | None:
    sizes = run.class_sizes.get(feature, {}).items()
    return ", ".join(f"{name} {size:,}" if size else f"{name} none" for name, size in sizes) or None


def tabulate_scores(systems: Sequence[System]) -> Iterator[Record]:
    for system, feature, layer, key_columns in _iterate_layers(systems):
        counts = system.count_by_type(feature, layer)
        yield {
            **key_columns,
            **_get_interval_columns("score", counts.estimate()),
            "spread of seeds": counts.seed_std,
            "chance": system.count_by_type(feature, None).mean_accuracy,
        }


def tabulate_systems(systems: Sequence[System]) -> Iterator[Record]:
    for system in systems:
        bleu_scores = [seed.run.bleu for seed in system.seeds if seed.run.bleu is not None]
        prompt = system.run.origin.get("prompt")
        yield {
            "system": system.name,
            "training seeds": len(system.seeds),
            "BLEU": system.bleu,
            "its spread": float(np.std(bleu_scores, ddof=1)) if bleu_scores[1:] else None,
            "top layer": system.top_layer,
            "prompt": prompt and escape_signature_value(prompt),
            "model dtype": system.run.origin.get("model_dtype"),
            "signature": system.run.signature,
        }


def tabulate_top_scores(systems: Sequence[System]) -> Iterator[Record]:
    for system in systems:
        record: Record = {"system": system.name, "BLEU": system.bleu}
        for feature in system.predictions:
            score = system.count_by_type(feature, system.top_layer).estimate()
            record[feature] = f"{score.value:.3f} ({score.low:.2f}–{score.high:.2f})"
        yield record


def tabulate_accuracy(systems: Sequence[System]) -> Iterator[Record]:
    for system, feature, layer, key_columns in _iterate_layers(systems):
        counts, seeds = system.count_by_token(feature, layer), system.predictions[feature]
        macro_accuracies = [
            [
                compute_macro_accuracy((predicted == seed.gold_labels)[mask], group_ids[mask])
                for group_ids in (seed.gold_labels, seed.type_ids)
            ]
            for seed in seeds
            for predicted, mask in zip(seed.get_layer(layer), seed.is_tested, strict=True)
        ]
        balanced_accuracy, type_accuracy = np.mean(macro_accuracies, axis=0).tolist()
        yield {
            **key_columns,
            **_get_interval_columns("accuracy", counts.estimate()),
            "spread of seeds": counts.seed_std,
            "majority": system.count_by_token(feature, None).mean_accuracy,
            "balanced": balanced_accuracy,
            "per type": type_accuracy,
            "words": len(seeds[0].gold_labels),
            "types": len(np.unique(seeds[0].type_ids)),
        }


def tabulate_averages(systems: Sequence[System]) -> Iterator[Record]:
    """Average over the trained systems that can be paired with the first."""
    trained = [system for system in systems if not system.run.is_untrained] or list(systems)
    for feature in list_features(trained):
        first = next(system for system in trained if feature in system.predictions)
        paired = [item for item in systems if feature in item.predictions and item.can_pair(first)]
        peers = [system for system in paired if system in trained]
        series: dict[str, list[tuple[System, str | None]]] = {
            "majority class": [(peer, None) for peer in peers],
            "word embedding": [(peer, "embedding") for peer in peers if "embedding" in peer.layers],
            "untrained top layer": [(item, item.top_layer) for item in paired if item not in peers],
            "top layer": [
                (peer, peer.top_layer) for peer in peers if peer.top_layer != "embedding"
            ],
        }
        for name, members in series.items():
            if counts := [system.count_by_token(feature, layer) for system, layer in members]:
                yield {
                    "feature": feature,
                    "vectors": name,
                    **_get_interval_columns("accuracy", GroupCounts.average(counts).estimate()),
                    "averaged over": ", ".join(system.name for system, _ in members),
                }


def tabulate_tests(findings: Iterable[Finding]) -> Iterator[Record]:
    for finding in findings:
        for test in finding.comparisons:
            yield {
                "feature": finding.feature,
                "system": finding.system,
                "layer": finding.layer,
                "against": test.other,
                **_get_interval_columns("difference", test.difference),
                "p": PValue(test.p_value),
                "corrected p": PValue(test.corrected_p_value),
                "paper's t-test": None
                if test.t_test_p_value is None
                else PValue(test.t_test_p_value),
            }


def tabulate_controls(systems: Sequence[System]) -> Iterator[Record]:
    for system, feature, layer, key_columns in _iterate_layers(systems):
        score, shuffled = (
            system.average_fits("balanced_type_accuracy", feature, layer, control)
            for control in ("none", "shuffled")
        )
        code_bits = system.average_fits("code_bits", feature, layer)
        yield {
            **key_columns,
            "score": score,
            "shuffled": shuffled,
            "selectivity": None if score is None or shuffled is None else score - shuffled,
            "accuracy": system.average_fits("accuracy", feature, layer),
            "dummy": system.average_fits("accuracy", feature, layer, "dummy"),
            "with overlap": system.average_fits("accuracy", feature, layer, "overlap"),
            "dummy with overlap": system.average_fits("accuracy", feature, layer, "dummy-overlap"),
            "code (kbit)": None if code_bits is None else code_bits / 1000,
            "compression": system.average_fits("compression", feature, layer),
        }


def tabulate_frequency_bins(systems: Sequence[System]) -> Iterator[Record]:
    for system, feature, layer, key_columns in _iterate_layers(systems):
        if layer not in ("embedding", system.top_layer):
            continue
        samples = system.predictions[feature][0]
        for low, high in pairwise(_FREQUENCY_BIN_EDGES):
            if (mask := (samples.frequencies >= low) & (samples.frequencies < high)).any():
                probe, majority = (
                    system.count_by_token(feature, name, mask).pool_splits()
                    for name in (layer, None)
                )
                yield {
                    **key_columns,
                    "times seen": f"{low:,}+" if high == np.inf else f"{low:,}–{high - 1:,}",
                    "seen at least": int(low),
                    **_get_interval_columns("accuracy", probe.estimate()),
                    "majority": majority.mean_accuracy,
                    "types": len(np.unique(samples.type_ids[mask])),
                }


def tabulate_units(systems: Sequence[System]) -> Iterator[Record]:
    for system, feature, layer, key_columns in _iterate_layers(systems):
        names = {fit.control for fit in system.seeds[0].fits if fit.control.startswith("top-")}
        for count in sorted(int(name.removeprefix("top-")) for name in names):
            yield {
                **key_columns,
                "k": count,
                "top k": system.average_fits("accuracy", feature, layer, f"top-{count}"),
                "k at random": system.average_fits("accuracy", feature, layer, f"random-{count}"),
                "all units": system.average_fits("accuracy", feature, layer),
            }


def tabulate_updates(systems: Sequence[System]) -> Iterator[Record]:
    for system, feature, layer, key_columns in _iterate_layers(systems):
        accuracies, losses = defaultdict(list), defaultdict(list)
        for seed in (seed for seed in system.seeds if seed.fits[0].update != seed.fits[-1].update):
            for fit in seed.fits:
                if (fit.feature, fit.layer, fit.control) == (feature, layer, "none"):
                    accuracies[fit.update or 0].append(fit.accuracy)
            for update, loss in seed.run.validation_losses:
                losses[update].append(loss)
        for update in sorted(accuracies):
            yield {
                **key_columns,
                "update": update,
                "accuracy": float(np.mean(accuracies[update])),
                "validation loss": float(np.mean(losses[update])) if losses[update] else None,
            }


def _sum_confusion_matrices(system: System, feature: str) -> tuple[list[str], Array]:
    """Return the class names, and the top layer's matrix summed over splits and seeds."""
    seeds = system.predictions[feature]
    names = sorted({name for seed in seeds for name in seed.classes.tolist()})
    matrix = np.zeros((len(names), len(names)), int)
    for seed in seeds:
        indices, mask = np.searchsorted(names, seed.classes), seed.is_tested
        gold = np.broadcast_to(seed.gold_labels, mask.shape)[mask]
        predicted = seed.get_layer(system.top_layer)[mask]
        matrix += compute_confusion_matrix(indices[gold], indices[predicted], len(names))
    return names, matrix


def create_confusion_table(system: System, feature: str) -> Table:
    names, matrix = _sum_confusion_matrices(system, feature)
    rows = [[name, *counts] for name, counts in zip(names, matrix.tolist(), strict=True)]
    return Table(["true class", *names], rows)


def tabulate_classes(systems: Sequence[System]) -> Iterator[Record]:
    for system, feature, _, key_columns in _iterate_layers(systems, top_only=True):
        names, matrix = _sum_confusion_matrices(system, feature)
        counts = np.array([matrix.diagonal(), matrix.sum(0), matrix.sum(1)]).tolist()
        for name, correct, predicted, support in zip(names, *counts, strict=True):
            yield {
                **key_columns,
                "class": name,
                "share of words": support / int(matrix.sum()),
                "precision": correct / predicted if predicted else None,
                "recall": correct / support if support else None,
                "F1": 2 * correct / (predicted + support) if predicted + support else None,
            }


def tabulate_misclassified_words(system: System) -> Iterator[Record]:
    for feature, words in system.run.misclassified_words.items():
        yield from ({"feature": feature, **word} for word in words)


def tabulate_exclusions(systems: Sequence[System]) -> Iterator[Record]:
    for system, feature, _, _ in _iterate_layers(systems, top_only=True):
        shared_count = len(system.predictions[feature][0].gold_labels)
        small_classes = format_small_classes(system.get_small_classes(feature))
        for side, counts in system.run.word_counts[feature].items():
            yield {
                "feature": feature,
                "system": system.name,
                "dump": side,
                **counts,
                "compared": shared_count if side == "test" else None,
                "classes": _format_class_sizes(system.run, feature) if side == "train" else None,
                "too few word types": small_classes or None,
            }


# For each figure: the name of its table, and the function that yields the rows.
FIGURE_TABLES: dict[FigureType, tuple[str, Callable[[Sequence[System]], Iterator[Record]]]] = {
    "by-system": ("scores", tabulate_scores),
    "layers": ("scores", tabulate_scores),
    "averages": ("averages", tabulate_averages),
    "frequency": ("frequency", tabulate_frequency_bins),
    "controls": ("controls", tabulate_controls),
    "units": ("units", tabulate_units),
    "training": ("training", tabulate_updates),
}
