"""The results of cross-lingual transfer, in memory and in a directory (docs/formats.md)."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from morphdata.dump.layers import find_top_layer, get_layer_sort_key
from morphdata.errors import InputError
from morphdata.files.output import write_json
from morphdata.files.records import read_records, stored_keys, to_stored, write_records
from morphdata.files.text import read_json
from morphdata.report.results import BaseResults
from morphdata.report.table import Record, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCORES_FILE, METADATA_FILE = "transfer.csv", "transfer.json"


@stored_keys(
    *("feature", "layer", "train", "test", "score", "score_low", "score_high", "chance"),
    *("accuracy", "classes", "n_train", "n_test"),
)
@dataclass(frozen=True, kw_only=True)
class TransferScore:
    """A row of `transfer.csv`: one language's probes on all the words of a test language."""

    feature: str
    layer: str
    train_language: str
    test_language: str
    score: float  # The accuracy with each class, and each word type in it, weighted equally.
    score_low: float
    score_high: float
    chance: float
    accuracy: float  # Over tokens.
    classes: str
    train_count: int  # The mean number of tokens that a probe was trained on.
    test_count: int


@dataclass(frozen=True, repr=False)
class Transfer(BaseResults):
    """The results of `morphoscope.probe_transfer`.

    Attributes:
        system: The name of the model.
        signature: The settings.
        scores: The rows of `transfer.csv`.
        exclusions: Sentences that name the features, languages and classes that were left out.
    """

    system: str
    signature: str
    scores: list[TransferScore]
    exclusions: list[str]

    @property
    def layers(self) -> list[str]:
        """The names of the probed layers, from the bottom up."""
        return sorted({row.layer for row in self.scores}, key=get_layer_sort_key)

    @property
    def top_layer(self) -> str:
        """The name of the last whole layer."""
        return find_top_layer(self.layers)

    def _select_layer(self, layer: str | None) -> list[TransferScore]:
        if (layer := layer or self.top_layer) not in self.layers:
            raise InputError(
                f"layer cannot be {layer!r}; expected one of: {', '.join(self.layers)}"
            )
        return [row for row in self.scores if row.layer == layer]

    def to_table(self, layer: str | None = None) -> Table:
        """Return the matrix of scores of `layer`, which is the top one by default."""
        rows, records = self._select_layer(layer), dict[tuple[str, str], Record]()
        cell_counts = Counter(row.feature for row in rows)
        # The feature with the most languages orders the columns.
        by_size = sorted(rows, key=lambda row: -cell_counts[row.feature])
        empty_cells: Record = {f"test {row.test_language}": None for row in by_size}
        for row in rows:
            record: Record = {"feature": row.feature, "chance": f"{row.chance:.2f}"}
            record |= {"train": row.train_language, **empty_cells}
            record = records.setdefault((row.feature, row.train_language), record)
            interval = f"{row.score_low:.2f}–{row.score_high:.2f}"
            record[f"test {row.test_language}"] = f"{row.score:.2f} ({interval})"
        return Table.from_records(records.values())

    def notes(self) -> list[str]:
        """Return sentences that define the score and name what was left out."""
        return [
            "Scores weight each class, and each word type in it, equally. Brackets hold 95% "
            "intervals.",
            *self.exclusions,
        ]

    def _get_rows(self) -> Iterable[Mapping[str, Any]]:
        return map(to_stored, self.scores)

    def plot(self, layer: str | None = None) -> Figure:
        """Draw each feature's matrix of training languages by test languages.

        Args:
            layer: The layer to show. Default: the top one.

        Returns:
            A matplotlib figure, one column wide.
        """
        from probing.transfer.figure import plot_matrices  # It imports matplotlib.

        return plot_matrices([to_stored(row) for row in self._select_layer(layer)])

    def write(self, directory: Path) -> None:
        """Write the result files and the top layer's figure into an existing `directory`."""
        write_records(directory / SCORES_FILE, TransferScore, self.scores)
        metadata = {"system": self.system, "signature": self.signature, "notes": self.exclusions}
        write_json(directory / METADATA_FILE, metadata)
        figure = self.plot()
        pdf_metadata = {"CreationDate": None, "Subject": self.signature}
        figure.savefig(directory / "transfer.pdf", metadata=pdf_metadata)
        figure.savefig(directory / "transfer.png", dpi=200, metadata={"Comment": self.signature})

    @classmethod
    def read(cls, directory: str | Path) -> Transfer:
        """Read stored results.

        Args:
            directory: A directory that `morph-probe transfer` wrote.

        Returns:
            The results, as they were written.
        """
        if not Path(directory, SCORES_FILE).is_file():
            message = f"has no {SCORES_FILE}; expected a directory of `morph-probe transfer`"
            raise InputError(message, directory)
        scores = list(read_records(Path(directory, SCORES_FILE), TransferScore))
        match read_json(Path(directory, METADATA_FILE)):
            case {"system": str(system), "signature": str(signature), "notes": list(notes)} if (
                scores
            ):
                return cls(system, signature, scores, notes)
        raise InputError(f"its {METADATA_FILE} or {SCORES_FILE} is incomplete", directory)
