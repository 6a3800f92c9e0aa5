"""A table, as text for a page or a terminal, as CSV and as LaTeX."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from morphdata.files.output import write_csv
from morphdata.report.latex import format_latex_table


class PValue(float):
    """A p-value, which is formatted as `<0.001` if it is that small."""


Cell = str | int | float | None
type Record = dict[str, Cell]  # One row, by column name.


def format_cell(cell: Cell) -> str:
    if isinstance(cell, PValue) and cell < 0.001:
        return "<0.001"
    if isinstance(cell, float):
        return f"{cell:.3f}" if abs(cell) < 10 else f"{cell:,.1f}"
    return "" if cell is None else f"{cell:,}" if isinstance(cell, int) else cell


def format_percent(fraction: float | None) -> str:
    return "n/a" if fraction is None else f"{fraction:.1%}"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @classmethod
    def from_records(cls, records: Iterable[Mapping[str, Cell]]) -> Table:
        """Create a table from rows by column name, without the columns that are always None."""
        records = list(records)
        names = dict.fromkeys(name for record in records for name in record)
        header = [name for name in names if any(row.get(name) is not None for row in records)]
        return cls(header, [[record.get(name) for name in header] for record in records])

    @property
    def text(self) -> list[list[str]]:
        return [list(map(format_cell, row)) for row in self.rows]

    def drop_signatures(self) -> Table:
        """Return the table without a `signature` column, which is too wide for a page."""
        indices = [index for index, name in enumerate(self.header) if name != "signature"]
        rows = [[row[index] for index in indices] for row in self.rows]
        return Table([self.header[index] for index in indices], rows)

    def format_text(self) -> str:
        rows = [list(self.header), *self.text]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows
        )

    def format_html(self) -> str:
        def format_row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(format_row("td", row) for row in self.text)
        return f"<table>{format_row('th', self.header)}{body}</table>"

    def export(self, path: Path, signature: str) -> None:
        """Write `path` with the suffixes `.csv` and `.tex`."""
        write_csv(path.with_suffix(".csv"), self.header, self.rows)
        table = self.drop_signatures()
        columns = zip(*table.rows, strict=True)
        is_text = [any(isinstance(cell, str) for cell in column) for column in columns]
        source = format_latex_table(table.header, table.text, is_text, signature)
        path.with_suffix(".tex").write_text(source, encoding="utf-8")
