"""Tables and figures as they go into a paper."""

import re
import shutil
import subprocess

import pytest

import morphoscope as ms
from morphdata.report.theme import TEXT_WIDTH
from tests.helpers.commands import write_text_file
from tests.helpers.synthetic_dumps import create_synthetic_dump, probe_dump

NAMES = ["„Über“ 100% & $x_1$", "русский → français", "a very long name of a system " * 3]


@pytest.fixture
def probe_systems(tmp_path, label_table_path):
    dump = create_synthetic_dump(tmp_path / "dump")

    def probe_names(names):
        return [
            probe_dump(dump, label_table_path, None, system=name, layers=["planted"])
            for name in names
        ]

    return probe_names


@pytest.mark.parametrize(("engine", "names"), [("pdflatex", NAMES[2:]), ("xelatex", NAMES)])
@pytest.mark.slow
def test_tables_compile_with_their_declared_preamble_and_fit_the_page(
    probe_systems, engine, names, tmp_path
):
    if not shutil.which(engine):
        pytest.skip(f"needs {engine}")
    ms.write_report(probe_systems(names), tmp_path / "report.html")
    tables = [path.read_text("utf-8") for path in (tmp_path / "report-files").glob("*.tex")]
    tables = [table for table in tables if table.startswith(f"% Engine: {engine}\n")]
    (preamble,) = {re.search("% Preamble: (.*)", table)[1] for table in tables}
    opening_lines = [r"\documentclass{article}", preamble, r"\begin{document}"]
    write_text_file(tmp_path / "paper.tex", [*opening_lines, "\n".join(tables), r"\end{document}"])
    command = [engine, "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    status = subprocess.run(command, cwd=tmp_path, capture_output=True).returncode
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert status == 0 and not re.search("Overfull|Missing character", log), log[-2000:]


@pytest.mark.slow
def test_twelve_systems_stay_distinct_in_a_figure_that_fits(probe_systems, tmp_path):
    first, *others = probe_systems([f"system {index}" for index in range(12)])
    figure = first.plot(*others)
    handles = figure.legends[0].legend_handles[:12]
    assert len({handle.get_color() for handle in handles}) == 12
    assert figure.get_figwidth() <= TEXT_WIDTH
    figure.savefig(tmp_path / "figure.pdf")
    content = (tmp_path / "figure.pdf").read_bytes()
    assert b"/FontFile2" in content and b"/Type3" not in content
