"""The report builder: one offline HTML page, with a directory of its figures and tables."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from morphdata.files.output import (
    create_directory_atomically,
    create_file_atomically,
    reject_stdout,
)
from morphdata.files.text import write_lines
from morphdata.report.table import Cell, Table, format_percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FINDINGS_FILE = "findings.txt"


class ReportBuilder:
    """Collects tables and figures by name, and exports each to `export_directory` if given."""

    def __init__(self, page_path: Path, export_directory: Path | None = None):
        self._page_path, self._export_directory = page_path, export_directory
        self.signatures: list[str] = []  # Embedded in each file that is exported from now on.
        self.findings: list[str] = []
        self.tables: dict[str, Table] = {}
        self._images: dict[str, str] = {}

    def add_table(self, name: str, table: Table) -> None:
        self.tables[name] = table.drop_signatures()
        if self._export_directory:
            table.export(self._export_directory / name, " ".join(self.signatures))

    def add_records[Row: Mapping[str, Cell]](self, name: str, records: Iterable[Row]) -> list[Row]:
        """Add a table of `records` unless there are none, and return them."""
        if rows := list(records):
            self.add_table(name, Table.from_records(rows))
        return rows

    def add_figure(self, name: str, figure: Figure) -> None:
        from morphdata.report.theme import encode_data_uri  # It imports matplotlib.

        self._images[name] = encode_data_uri(figure)
        if directory := self._export_directory:
            figure.set_layout_engine("none")  # The SVG export has computed the layout.
            signature = " ".join(self.signatures)
            pdf_metadata = {"CreationDate": None, "Subject": signature}
            figure.savefig(directory / f"{name}.pdf", metadata=pdf_metadata)
            figure.savefig(directory / f"{name}.png", dpi=200, metadata={"Comment": signature})

    def render_section(self, package: str, **context: Any) -> str:
        """Render `templates/section.html` of `package`, which can show the tables and images."""
        context |= {"tables": self.tables, "images": self._images}
        return _render_template(package, "section.html", context)

    def write(self, title: str, section: str) -> None:
        """Write a page with one `section`, which comes from `render_section`."""
        self.write_sections({title: section})

    def write_sections(self, sections: Mapping[str, str]) -> None:
        """Write a page of `sections` by title. The first title is also the page's."""
        if self._export_directory:
            write_lines(self._export_directory / _FINDINGS_FILE, self.findings)
        page = _render_template("morphdata.report", "page.html", {"sections": sections})
        self._page_path.write_text(page, encoding="utf-8")


def get_export_directory(page_path: Path) -> Path:
    """Return the export directory of a report."""
    return page_path.with_name(f"{page_path.stem}-files")


@contextmanager
def create_report(
    page_path: Path, results: Iterable[object], overwrite: bool
) -> Iterator[ReportBuilder]:
    """Create a page and its export directory atomically, without replacing a file of `results`."""
    reject_stdout(page_path)
    directories = [Path(item) for item in results if isinstance(item, str | PathLike)]
    inputs = [path for directory in directories for path in directory.glob("*")]
    markers = [_FINDINGS_FILE, "accuracy.tex"]
    with (
        create_file_atomically(page_path, overwrite=overwrite, inputs=inputs) as temporary_path,
        create_directory_atomically(
            get_export_directory(page_path), markers=markers, overwrite=overwrite, inputs=inputs
        ) as export_directory,
    ):
        yield ReportBuilder(temporary_path, export_directory)


def _render_template(package: str, name: str, context: Mapping[str, Any]) -> str:
    """Every value in `context` is HTML-escaped."""
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("morphdata.report")])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters["percent"] = format_percent
    return environment.get_template(name).render(context)
