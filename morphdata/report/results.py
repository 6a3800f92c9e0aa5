"""The base class of probe results, contrastive scores, patching results and evaluations."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING, Any

from morphdata.report.table import Table

if TYPE_CHECKING:
    import pandas


class BaseResults(ABC):
    """Results that show as a table with notes, in a terminal and in a notebook."""

    @abstractmethod
    def to_table(self) -> Table:
        """Return the summary that the command prints."""

    @abstractmethod
    def notes(self) -> list[str]:
        """Return sentences that qualify the summary, such as what was excluded from it."""

    @abstractmethod
    def _get_rows(self) -> Iterable[Mapping[str, Any]]:
        """Return the rows of `to_pandas`, keyed by their stored column names."""

    def to_pandas(self) -> pandas.DataFrame:
        """Return the rows and columns of `results.csv`, `pairs.csv` or `outcomes.csv`.

        For the evaluation of a DDAG model, there is one row for each word class.
        """
        import pandas

        return pandas.DataFrame(list(self._get_rows()))

    def __repr__(self) -> str:
        return "\n".join([self.to_table().format_text(), *self.notes()])

    def _repr_html_(self) -> str:
        paragraphs = (f"<p>{escape(note)}</p>" for note in self.notes())
        return self.to_table().format_html() + "".join(paragraphs)
