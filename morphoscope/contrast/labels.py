"""Distinct labels for scores and patches, from the model and the settings that they record."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from morphdata.report.naming import DIGEST_LENGTH, Label, create_labels, name_digests
from morphdata.report.signature import parse_signature
from morphoscope.contrast.results import Run

# Signature fields that a label has in another form, or that follow from the others.
_UNLABELLED_FIELDS = {"model", "pairs", "text", "eraser", "edits", "convention", "version"}


def get_test_set_names(runs: Sequence[Run]) -> list[str | None]:
    return name_digests([(run.test_set, run.dataset_digest) for run in runs])


def label_runs(runs: Sequence[Run], fallbacks: Sequence[str]) -> list[Label]:
    """Return labels that are distinct among the scores, and among each feature's patches."""
    signatures = [parse_signature(run.signature) for run in runs]
    erasers = name_digests(
        [(fields.get("eraser"), run.eraser) for run, fields in zip(runs, signatures, strict=True)]
    )
    indices_by_test = defaultdict(list)
    for index, run in enumerate(runs):
        indices_by_test[run.job_type, run.feature].append(index)
    labels: dict[int, Label] = {}
    for indices in indices_by_test.values():
        test_sets = get_test_set_names([runs[index] for index in indices])
        attributes = [
            {
                "model": runs[index].checkpoint_hash[:DIGEST_LENGTH],
                "test set": test_set,
                "eraser": erasers[index],
                **{
                    key: value
                    for key, value in signatures[index].items()
                    if key not in _UNLABELLED_FIELDS
                },
            }
            for index, test_set in zip(indices, test_sets, strict=True)
        ]
        names = [runs[index].system for index in indices]
        group_labels = create_labels(names, [attributes], [fallbacks[index] for index in indices])
        labels.update(zip(indices, group_labels, strict=True))
    return [labels[index] for index in range(len(runs))]


def apply_label(results: Any, label: Label) -> Any:
    """Return a copy of `Scores` or `Patches` whose system name is `label`."""
    return replace(results, run=replace(results.run, system=str(label)))


def assign_distinct_names(results: Sequence[Any]) -> list[Any]:
    """Return copies of `Scores` or `Patches` in which a repeated system name is qualified."""
    positions = [str(position) for position in range(1, len(results) + 1)]
    labels = label_runs([item.run for item in results], positions)
    return list(map(apply_label, results, labels, strict=True))
