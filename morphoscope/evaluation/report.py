"""An evaluation's section of a report: tables, a figure, confusion matrices and example errors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from morphdata.report.builder import ReportBuilder
from morphdata.report.table import Table
from morphoscope.evaluation.records import ACCURACY, Confusion, WordError
from morphoscope.evaluation.results import Evaluation

EVALUATION_REPORT_TITLE, REPORT_FILE = "Morphology of the output", "report.html"


class _ConfusionMatrix(NamedTuple):
    feature: str
    values: list[str]
    rows: dict[str, list[int]]  # By expected value, the count of each of `values`.


def write_evaluation(evaluation: Evaluation, directory: Path) -> None:
    """Write `metrics.json`, the report, its tables as CSV and LaTeX, and its figure."""
    evaluation.write_metrics(directory)
    report = ReportBuilder(directory / REPORT_FILE, directory)
    report.write(EVALUATION_REPORT_TITLE, add_evaluation_section(report, evaluation))


def add_evaluation_section(report: ReportBuilder, evaluation: Evaluation, prefix: str = "") -> str:
    """Add the tables and the figure with names that start with `prefix`, and return the HTML."""
    report.signatures = evaluation.signatures
    report.add_table(f"{prefix}systems", overview := evaluation.to_table())
    for system, *cells in overview.text:
        figures = map("{} {}".format, overview.header[1:], cells, strict=True)
        report.findings.append(f"{system}: {', '.join(figures)}")
    for name, rows in evaluation.tables.items():
        report.add_table(prefix + name, Table(list(rows[0]), [list(row.values()) for row in rows]))
    report.add_figure(f"{prefix}systems-figure", evaluation.plot())
    confusions, examples = defaultdict(list), defaultdict(list)
    features = [item.feature for item in evaluation.select_measurements(ACCURACY)]
    for cell in sorted(evaluation.confusions, key=lambda cell: features.index(cell.feature)):
        confusions[cell.system].append(cell)
    for error in evaluation.examples:
        examples[error.system].append(error)
    return report.render_section(
        "morphoscope.evaluation",
        evaluation=evaluation,
        prefix=prefix,
        matrices={
            system: list(_create_matrices(confusions[system]))
            for system in evaluation.systems
            if system in confusions
        },
        examples={
            system: sorted(examples[system], key=_get_error_type)
            for system in evaluation.systems
            if system in examples
        },
    )


def _get_error_type(error: WordError) -> tuple[str, str]:
    return error.metric, error.feature if error.metric == ACCURACY else error.category


def _create_matrices(cells: Sequence[Confusion]) -> Iterator[_ConfusionMatrix]:
    counts = defaultdict[str, dict[tuple[str, str], int]](dict)
    for cell in cells:
        counts[cell.feature][cell.expected, cell.actual] = cell.count
    for feature, feature_counts in counts.items():
        values = sorted({value for pair in feature_counts for value in pair})
        rows = {
            expected: [feature_counts.get((expected, actual), 0) for actual in values]
            for expected in sorted({expected for expected, _ in feature_counts})
        }
        yield _ConfusionMatrix(feature, values, rows)
