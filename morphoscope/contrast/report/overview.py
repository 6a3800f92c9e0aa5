"""The overview table: each model's probe score, flip rate and contrastive accuracy, by feature."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from morphdata.report.naming import DIGEST_LENGTH, Label, create_labels
from morphdata.report.signature import escape_signature_value, parse_signature
from morphdata.report.table import Record
from morphoscope.contrast.labels import get_test_set_names, label_runs
from morphoscope.contrast.patching.results import Patches
from morphoscope.contrast.report.patching_cells import describe_behavior, describe_location
from morphoscope.contrast.results import CONDITION_FIELDS, Run
from morphoscope.contrast.scoring.results import Scores
from morphoscope.contrast.types import MONOLINGUAL, PER_TOKEN, SUMMED
from morphoscope.evaluation.records import ACCURACY, ALL
from morphoscope.evaluation.results import Evaluation
from probing.classes import format_small_classes
from probing.statistics.systems import System

_COLUMNS = "encoded", "encoded (target)", "used", "right", "right without source"
_SOURCE_PROBE, _TARGET_PROBE, _PATCHING, _TRANSLATION_SCORE, _MONOLINGUAL_SCORE = _COLUMNS
_LOCATION, _OUTPUT_ACCURACY = "located", "right in output"


@dataclass(frozen=True)
class _Cell:
    feature: str
    column: str
    text: str
    label: Label
    checkpoint_hashes: frozenset[str]  # Several for pooled training seeds; none if not recorded.
    # The eraser and the CONDITION_FIELDS, escaped as in a signature. An absent key matches all.
    conditions: dict[str, str]
    test_set: str | None = None
    location: str | None = None  # Of a patching run's effect.

    def can_join(self, other: _Cell) -> bool:
        shared_keys = self.conditions.keys() & other.conditions.keys()
        return (
            self.feature == other.feature
            and not self.checkpoint_hashes.isdisjoint(other.checkpoint_hashes)
            and all(self.conditions[key] == other.conditions[key] for key in shared_keys)
        )


def join_results(
    systems: Sequence[System], contrasts: Mapping[str, Scores | Patches]
) -> Iterator[Record]:
    """Yield a row for each combination of results with the same checkpoint hash and conditions.

    The keys of `contrasts` label the results that nothing else distinguishes.
    """
    runs = [results.run for results in contrasts.values()]
    cells = [*_create_probe_cells(systems, runs), *_create_contrast_cells(contrasts)]
    rows: list[list[_Cell]] = []
    for column in _COLUMNS:
        rows = _join_column(rows, [cell for cell in cells if cell.column == column])
    rows_by_feature = defaultdict(list)
    for row in rows:
        rows_by_feature[row[0].feature].append(row)
    has_several_test_sets = len({cell.test_set for cell in cells} - {None}) > 1
    for feature, feature_rows in sorted(rows_by_feature.items()):
        for row, label in zip(feature_rows, _label_rows(feature_rows, cells), strict=True):
            test_sets = dict.fromkeys(cell.test_set for cell in row if cell.test_set)
            record: Record = {"feature": feature, "system": label}
            record |= dict.fromkeys([*_COLUMNS[:3], _LOCATION, *_COLUMNS[3:]])
            record |= {cell.column: cell.text for cell in row}
            record[_LOCATION] = next((cell.location for cell in row if cell.location), None)
            record["pairs"] = "; ".join(test_sets) if has_several_test_sets and test_sets else None
            yield record | {"prompt": _merge_conditions(row).get("prompt") or None}


def add_output_column(rows: list[Record], evaluations: Mapping[str, Evaluation]) -> list[Record]:
    """Add the accuracy of output files to the rows of `join_results`, for the features of those.

    An output has no checkpoint hash, so it joins the row whose label is its system's name. The
    keys of `evaluations` qualify a name that several of them have.
    """
    name_counts = Counter(system for item in evaluations.values() for system in item.systems)
    keyed_rows = {(row["feature"], row["system"]): row for row in rows}
    features, new_rows = {row["feature"] for row in rows} - {ALL}, list[Record]()
    for name, evaluation in evaluations.items():
        for item in evaluation.select_measurements(ACCURACY):
            if item.feature not in features or item.value is None:
                continue
            label = str(Label(item.system, (name,) * (name_counts[item.system] > 1)))
            if not (row := keyed_rows.get((item.feature, label))):
                row = {"feature": item.feature, "system": label}
                new_rows.append(row)
            interval = f"{item.value:.1%} ({item.low:.1%}–{item.high:.1%})"
            row[_OUTPUT_ACCURACY] = f"{interval}; coverage {item.coverage:.0%}"
    return sorted([*rows, *new_rows], key=lambda row: str(row["feature"]))


def _join_column(rows: list[list[_Cell]], cells: list[_Cell]) -> list[list[_Cell]]:
    """Compute a full outer join."""
    joined_rows = []
    for row in rows:
        matches = [cell for cell in cells if all(map(cell.can_join, row))]
        joined_rows += [[*row, cell] for cell in matches] or [row]
    joined_ids = set(map(id, chain(*joined_rows)))
    return joined_rows + [[cell] for cell in cells if id(cell) not in joined_ids]


def _merge_conditions(row: list[_Cell]) -> dict[str, str]:
    return {key: value for cell in row for key, value in cell.conditions.items()}


def _label_rows(rows: list[list[_Cell]], cells: list[_Cell]) -> list[str]:
    """Return a distinct label for each of one feature's rows."""
    hashes_by_name = defaultdict(set)
    for cell in cells:
        hashes_by_name[cell.label.name].add(cell.checkpoint_hashes)
    row_counts = Counter(map(id, chain(*rows)))
    names = []
    for row in rows:
        # A cell that is repeated in several rows cannot identify one of them.
        name = min(row, key=lambda cell: row_counts[id(cell)]).label.name
        qualifiers = [qualifier for cell in row for qualifier in cell.label.qualifiers]
        hashes = row[-1].checkpoint_hashes
        if len(hashes) == 1 and any(map(hashes.isdisjoint, hashes_by_name[name])):
            qualifiers.insert(0, f"model {min(hashes)[:DIGEST_LENGTH]}")
        names.append(str(Label(name, tuple(dict.fromkeys(qualifiers)))))
    fallbacks = [" + ".join(str(cell.label) for cell in row) for row in rows]
    return list(map(str, create_labels(names, [list(map(_merge_conditions, rows))], fallbacks)))


def _create_probe_cells(systems: Sequence[System], runs: Sequence[Run]) -> Iterator[_Cell]:
    for system in systems:
        origin, hashes, note = system.run.origin, system.checkpoint_hashes, ""
        if not hashes and (hashes := _infer_checkpoint_hash(system, runs)):
            note = "; checkpoint not recorded, joined by training settings"
        conditions = {
            name: escape_signature_value(origin[key])
            for key, name in CONDITION_FIELDS.items()
            if origin.get(key)
        }
        conditions = {"prompt": ""} | conditions | {"eraser": "", "steer": ""}
        column = _TARGET_PROBE if system.is_target_side else _SOURCE_PROBE
        for feature in system.predictions:
            text = _format_probe_score(system, feature) + note
            yield _Cell(feature, column, text, system.label_within_side, hashes, conditions)


def _infer_checkpoint_hash(system: System, runs: Sequence[Run]) -> frozenset[str]:
    """For probe results without a recorded hash, return that of the only matching model."""
    hashes = frozenset(
        run.checkpoint_hash
        for run in runs
        if run.system == system.run.system
        and run.training == system.run.training
        and (run.training or parse_signature(run.signature).get("model") == system.run.model)
    )
    return hashes if len(hashes) == 1 else frozenset()


def _create_contrast_cells(contrasts: Mapping[str, Scores | Patches]) -> Iterator[_Cell]:
    score_runs = {name: item.run for name, item in contrasts.items() if isinstance(item, Scores)}
    test_sets = dict(zip(score_runs, get_test_set_names([*score_runs.values()]), strict=True))
    # Each pair type has a column, so labels need to be distinct only within it.
    for pair_type in dict.fromkeys(item.run.pair_type for item in contrasts.values()):
        names = [name for name, item in contrasts.items() if item.run.pair_type == pair_type]
        labels = label_runs([contrasts[name].run for name in names], names)
        column = _MONOLINGUAL_SCORE if pair_type == MONOLINGUAL else _TRANSLATION_SCORE
        for name, label in zip(names, labels, strict=True):
            results = contrasts[name]
            run, fields = results.run, parse_signature(results.run.signature)
            conditions = {key: fields[key] for key in CONDITION_FIELDS.values() if key in fields}
            conditions |= {
                key: fields.get(key, "") for key in ("prompt", "eraser", "steer", "strength")
            }
            if pair_type == MONOLINGUAL:  # Such pairs are scored without the prompt.
                del conditions["prompt"]
            identity = label, frozenset([run.checkpoint_hash]), conditions
            if isinstance(results, Patches):
                text, location = describe_behavior(results), describe_location(results)
                yield _Cell(str(run.feature), _PATCHING, text, *identity, location=location)
                continue
            for feature, record in results.summarize_features().items():
                text = _format_accuracy(record, run.convention)
                yield _Cell(feature, column, text, *identity, test_sets[name])


def _format_probe_score(system: System, feature: str) -> str:
    score = system.count_by_type(feature, system.top_layer).estimate()
    text = f"{score.value:.2f} ({score.low:.2f}–{score.high:.2f})"
    text += f"; chance {system.count_by_type(feature, None).mean_accuracy:.2f}"
    if len(system.seeds) > 1:
        text += f"; mean of {len(system.seeds)} seeds"
    if small_classes := system.get_small_classes(feature):
        text += f"; without {format_small_classes(small_classes)}"
    return text


def _format_accuracy(row: Any, convention: str) -> str:
    texts = [f"{row['accuracy']:.1%} ({row['95% from']:.1%}–{row['to']:.1%}) {convention}"]
    other_names = [name for name in (SUMMED, PER_TOKEN, "commoner form") if name != convention]
    labels = {"commoner form": "frequency baseline"}
    texts += [
        f"{labels.get(name, name)} {row[name]:.1%}"
        for name in other_names
        if row.get(name) is not None
    ]
    return "; ".join(texts)
