"""`Evaluation`: the figures of `morph-eval`, as tables and as stored files (docs/formats.md)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from morphdata.errors import InputError
from morphdata.files.output import write_json
from morphdata.files.records import from_stored, stored_keys, to_stored
from morphdata.files.text import read_json
from morphdata.report.results import BaseResults
from morphdata.report.table import PValue, Record, Table
from morphdata.statistics.bootstrap import SIGNIFICANCE_LEVEL
from morphoscope.evaluation.records import (
    ACCURACY,
    AGREEMENT,
    ALL,
    FORMALITY_BENCHMARK,
    GENDER_BENCHMARK,
    OVERLAP_METRICS,
    Confusion,
    Measure,
    Measurement,
    PairedTest,
    WordError,
)

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

METRICS_FILE, ERRORS_FILE, FORMAT_VERSION = "metrics.json", "errors.csv", 1
_RECORD_CLASSES = {
    "measurements": Measurement,
    "tests": PairedTest,
    "confusion": Confusion,
    "examples": WordError,
}
_METRIC_NOTES = {
    ACCURACY: "Accuracy is over the reference's words that align with a word of the hypothesis and "
    "have a known value. Coverage is the fraction of those among all that inflect for the feature.",
    AGREEMENT: "Agreement errors are found without the reference, and are a lower bound.",
    GENDER_BENCHMARK: "MT-GenEval counts a line as correct unless it has a word of the other "
    "gender's reference. Coverage is the fraction of lines with a word of either gender.",
    FORMALITY_BENCHMARK: "CoCoA-MT's accuracy is over the lines that match a phrase of exactly one "
    "reference. Coverage is the fraction of such lines.",
}


@stored_keys("systems", "language", "lines", "measurements", "tests", "confusion", "examples")
@dataclass(frozen=True, repr=False)
class Evaluation(BaseResults):
    """The result of `evaluate`.

    Attributes:
        systems: The systems' names, in input order.
        language: The code of the texts' language.
        line_count: The number of lines in each text.
        measurements: Every figure, with its interval, coverage and signature.
        tests: The paired tests between every two systems.
        confusions: The cells of the confusion matrices that are not zero.
        examples: A random sample of the errors: three lines for each system and type.
    """

    systems: list[str]
    language: str
    line_count: int
    measurements: list[Measurement]
    tests: list[PairedTest]
    confusions: list[Confusion]
    examples: list[WordError]

    @property
    def signatures(self) -> list[str]:
        return list(dict.fromkeys(item.signature for item in self.measurements))

    def select_measurements(self, *metrics: str) -> list[Measurement]:
        """Return the figures of `metrics` over all word classes."""
        return [
            item for item in self.measurements if item.metric in metrics and item.word_class == ALL
        ]

    @cached_property
    def tables(self) -> dict[str, list[Record]]:
        """The rows of each CSV file that has any, by the file's stem."""
        agreement = self.select_measurements(AGREEMENT)
        accuracies = self.select_measurements(ACCURACY, GENDER_BENCHMARK, FORMALITY_BENCHMARK)
        by_class = (item for item in self.measurements if item.word_class != ALL)
        signatures = {item.metric: item.signature for item in self.measurements}
        tables: dict[str, Iterable[Record]] = {
            "summary": map(_to_accuracy_row, accuracies or agreement),
            "word_classes": map(_to_accuracy_row, by_class),
            "agreement": map(_to_agreement_row, agreement),
            "overlap": map(_to_overlap_row, self.select_measurements(*OVERLAP_METRICS)),
            "tests": (
                to_stored(test)
                | {"p": PValue(test.p_value), "corrected_p": PValue(test.corrected_p_value)}
                | {"signature": signatures[test.metric]}
                for test in self.tests
            ),
            "confusion": (
                to_stored(cell) | {"signature": signatures[ACCURACY]} for cell in self.confusions
            ),
        }
        return {name: rows for name, records in tables.items() if (rows := list(records))}

    @property
    def summary(self) -> list[Record]:
        """The rows of `summary.csv`, each a dictionary by column name."""
        return self.tables["summary"]

    def _get_rows(self) -> Iterable[Mapping[str, Any]]:
        return self.summary

    def to_pandas(self, table: str = "summary") -> pandas.DataFrame:
        """Return the rows and columns of one CSV file.

        Args:
            table: `summary`, `word_classes`, `agreement`, `overlap`, `tests` or `confusion`.

        Returns:
            A DataFrame, in which a figure that could not be measured is missing.
        """
        import pandas

        if table not in self.tables:
            raise InputError(f"table cannot be {table!r}; expected one of {', '.join(self.tables)}")
        return pandas.DataFrame(self.tables[table])

    def create_overview_tables(self) -> dict[str, Table]:
        """Return tables of systems by measures, by title."""
        sections = {
            "Accuracy in percent (coverage)": [ACCURACY],
            "Benchmark accuracy in percent (coverage)": [GENDER_BENCHMARK, FORMALITY_BENCHMARK],
            "Agreement errors per 1,000 words (checks)": [AGREEMENT],
            "Overlap with the reference": OVERLAP_METRICS,
        }
        selections = {title: self.select_measurements(*names) for title, names in sections.items()}
        return {title: self._pivot(items) for title, items in selections.items() if items}

    def to_table(self) -> Table:
        return self._pivot(
            item
            for item in self.measurements
            if item.word_class == ALL and (item.metric != AGREEMENT or item.feature == ALL)
        )

    def _pivot(self, measurements: Iterable[Measurement]) -> Table:
        significant_keys = {
            (test.system, Measure(test.metric, test.feature))
            for test in self.tests
            if test.baseline == self.systems[0] and test.corrected_p_value < SIGNIFICANCE_LEVEL
        }
        rows: dict[str, Record] = {system: {"system": system} for system in self.systems}
        for item in measurements:
            marker = "*" if (item.system, item.measure) in significant_keys else ""
            rows[item.system][str(item.measure)] = _format_measurement(item, marker)
        return Table.from_records(rows.values())

    def notes(self) -> list[str]:
        """Return sentences that explain the tables."""
        metrics = dict.fromkeys(item.metric for item in self.measurements)
        notes = [_METRIC_NOTES[metric] for metric in metrics if metric in _METRIC_NOTES]
        if any(item.value is None for item in self.select_measurements(*metrics)):
            notes.append("n/a: nothing of this type could be checked.")
        if AGREEMENT in metrics and not any(
            item.covered_count for item in self.select_measurements(AGREEMENT)
        ):
            notes.append(
                "To check agreement in this language, add a CoNLL-U treebank to --lexicon."
            )
        if len(self.systems) > 1:
            notes.append(
                f"*: differs from {self.systems[0]} in a paired test over {self.line_count:,} "
                f"lines, with p < {SIGNIFICANCE_LEVEL} after Holm's correction."
            )
        return notes

    def plot(self) -> Figure:
        """Plot each system's accuracies and agreement error rate, with 95% intervals.

        Returns:
            A matplotlib figure with a panel for each measure and a row for each system.
        """
        from morphoscope.evaluation.figures import plot_measurements  # Imports matplotlib.

        return plot_measurements(self.systems, self.measurements)

    def write_metrics(self, directory: Path) -> None:
        stored: dict[str, Any] = {"format_version": FORMAT_VERSION} | to_stored(self)
        stored |= {key: list(map(to_stored, stored[key])) for key in _RECORD_CLASSES}
        write_json(directory / METRICS_FILE, stored)

    @classmethod
    def read(cls, directory: str | Path) -> Evaluation:
        """Read a stored evaluation.

        Args:
            directory: The output directory of `morph-eval`.

        Returns:
            The evaluation as it was written.
        """
        stored = read_json(path := Path(directory, METRICS_FILE))
        try:
            if (version := stored["format_version"]) != FORMAT_VERSION:
                versions = f"format_version is {version}, expected {FORMAT_VERSION}"
                raise InputError(f"is from a newer release ({versions}); upgrade morphoscope", path)
            for key, record_class in _RECORD_CLASSES.items():
                stored[key] = [from_stored(record_class, record) for record in stored[key]]
            return from_stored(cls, stored)
        except (KeyError, TypeError) as error:
            raise InputError(f"is damaged, or not from morph-eval ({error!r})", path) from None


def _format_measurement(item: Measurement, marker: str) -> str:
    if item.value is None:
        return "n/a"
    if item.metric == AGREEMENT:
        return f"{item.value:.2f}{marker} ({item.covered_count:,})"
    if item.metric in OVERLAP_METRICS:
        return f"{item.value:.2f}{marker}"
    return f"{100 * item.value:.2f}{marker} ({item.coverage:.0%})"


def _to_accuracy_row(item: Measurement) -> Record:
    row: Record = {"system": item.system, "feature": str(item.measure)}
    if item.word_class != ALL:
        row["word_class"] = item.word_class
    values, correct_count, total = [item.value, item.low, item.high], item.count, item.total
    if item.metric == AGREEMENT:  # The fraction of the checked relations whose words agree.
        total = item.covered_count or 0
        row["feature"], correct_count = item.feature, total - (item.count or 0)
        values = [correct_count / total if total else None, None, None]
    row |= zip(("accuracy", "low", "high"), values, strict=True)
    row |= {"coverage": item.coverage, "correct": correct_count, "scored": total}
    return row | {"signature": item.signature}


def _to_agreement_row(item: Measurement) -> Record:
    return {
        "system": item.system,
        "relation": item.feature,
        "errors_per_1000_words": item.value,
        "low": item.low,
        "high": item.high,
        "errors": item.count,
        "checked": item.covered_count,
        "words": item.total,
        "signature": item.signature,
    }


def _to_overlap_row(item: Measurement) -> Record:
    row: Record = {"system": item.system, "metric": item.metric, "score": item.value}
    return row | {"low": item.low, "high": item.high, "signature": item.signature}
