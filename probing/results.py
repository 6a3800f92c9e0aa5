"""The results of probing one system, in memory and in a directory (docs/formats.md)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from morphdata.errors import InputError
from morphdata.files.archive import read_archive
from morphdata.files.output import write_csv, write_json
from morphdata.files.records import from_stored, read_records, to_stored, write_records
from morphdata.files.text import read_json
from morphdata.options import validate_option
from morphdata.report.results import BaseResults
from morphdata.report.table import Table
from probing.classes import format_small_classes
from probing.records import Fit, Predictions, Run, StudyRecords
from probing.statistics.systems import pool_seeds
from probing.tables import FIGURE_TABLES, FigureType, create_summary_table

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

RESULTS_FILE, RUN_FILE, PREDICTIONS_FILE = "results.csv", "run.json", "predictions.npz"
SPLITS_FILE, UNITS_FILE = "splits.csv", "units.csv"
_SPLIT_COLUMNS = "feature", "split", "word", "side"
_UNIT_COLUMNS = "feature", "layer", "split", "rank", "unit", "score"


@dataclass(frozen=True, repr=False)
class Results(StudyRecords, BaseResults):
    """One system's probes. For a series of dumps, only `fits` covers more than the last update.

    Attributes:
        run: The study's metadata. `run.small_classes` maps each feature to the classes that were
            excluded, each with its count of word types.
        fits: The rows of `results.csv`, one for each feature, layer, control and split.
        predictions: By feature, each test sample's gold label and predicted labels.
        split_rows: The rows of `splits.csv`. `read` does not load them.
        unit_rows: The rows of `units.csv`. `read` does not load them.
    """

    split_rows: Sequence[tuple[Any, ...]] = ()
    unit_rows: Sequence[tuple[Any, ...]] = ()

    def notes(self) -> list[str]:
        """Return sentences that name the classes and the features that were excluded."""
        notes = [
            f"Left out of {feature}, with too few word types: {format_small_classes(counts)}."
            for feature, counts in self.run.small_classes.items()
        ]
        absent_features = self.run.absent_features.items()
        return notes + [f"Not probed: {feature}. {message}" for feature, message in absent_features]

    def to_table(self) -> Table:
        return create_summary_table(self)

    def _get_rows(self) -> Iterable[Mapping[str, Any]]:
        return map(to_stored, self.fits)

    def to_pandas(self) -> pandas.DataFrame:
        """Return the rows and columns of `results.csv`, with `run.small_classes` in `attrs`."""
        frame = super().to_pandas()
        frame.attrs["small_classes"] = self.run.small_classes
        return frame.astype({name: float for name in frame if frame[name].isna().all()})

    def plot(self, *others: Results, kind: FigureType = "layers") -> Figure:
        """Draw one of the report's figures.

        Args:
            *others: The results of further systems to show.
            kind: The figure. `units` needs `top_units`, and `training` a series of dumps.

        Returns:
            A matplotlib figure, to restyle or save.
        """
        from probing.figures import plot_records  # It imports matplotlib.

        all_results = enumerate(
            (validate_option("others", item, Results) for item in (self, *others)), 1
        )
        systems = pool_seeds({str(position): item for position, item in all_results})
        _, generate_records = FIGURE_TABLES[validate_option("kind", kind, FigureType)]
        if not (records := list(generate_records(systems))):
            hint = "`units` needs top_units, and `training` a series of dumps"
            raise InputError(f"these results have nothing for the figure kind={kind!r}; {hint}")
        return plot_records(systems, kind, records)

    def write(self, directory: Path) -> None:
        """Write the result files into an existing `directory`."""
        write_records(directory / RESULTS_FILE, Fit, self.fits)
        write_json(directory / RUN_FILE, to_stored(self.run))
        write_csv(directory / SPLITS_FILE, _SPLIT_COLUMNS, self.split_rows)
        if self.unit_rows:
            write_csv(directory / UNITS_FILE, _UNIT_COLUMNS, self.unit_rows)
        arrays: dict[str, Any] = {}
        for index, predictions in enumerate(self.predictions.values()):
            arrays |= to_stored(predictions, f"{index}.")
        np.savez(directory / PREDICTIONS_FILE, allow_pickle=False, **arrays)

    @classmethod
    def read(cls, folder: str | Path) -> Results:
        """Read stored results.

        Args:
            folder: A directory that `morph-probe run` wrote, or the `out` of `probe`.

        Returns:
            The results, without `split_rows` and `unit_rows`.
        """
        directory = Path(folder)
        if not (directory / RESULTS_FILE).is_file():
            message = f"has no {RESULTS_FILE}; expected a directory that `morph-probe run` wrote"
            if (directory / "contrast.json").is_file():
                message += ". For scores and patches, use `morph-contrast report`"
            raise InputError(message, directory)
        metadata = read_json(directory / RUN_FILE)
        arrays = read_archive(directory / PREDICTIONS_FILE)
        try:
            run = from_stored(Run, metadata)
            predictions = {
                feature: from_stored(Predictions, arrays, f"{index}.")
                for index, feature in enumerate(run.word_counts)
            }
        except TypeError as error:
            raise InputError(f"is damaged or incomplete ({error})", directory) from None
        results = cls(run, list(read_records(directory / RESULTS_FILE, Fit)), predictions)
        for feature, feature_predictions in predictions.items():
            split_count = len(feature_predictions.majority_labels)
            for layer in feature_predictions.layers.tolist():
                if not results.fits or len(results.select(feature, layer)) != split_count:
                    message = f"lacks rows for {feature} on {layer}; expected {split_count} splits"
                    raise InputError(message, directory / RESULTS_FILE)
        return results
