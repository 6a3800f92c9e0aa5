"""An evaluation in the terminal, and as one self-contained HTML page."""

from pathlib import Path

from ddag_morph.evaluation.results import Evaluation
from morphdata.console import print_table
from morphdata.report.builder import ReportBuilder

RESTORATION_REPORT_TITLE = "Morphology generation"
_MAX_PLOTTED_CLASSES, _MAX_GRAPH_CHARACTERS = 6, 40


def print_summary(evaluation: Evaluation) -> None:
    table = evaluation.to_table()
    print_table("Evaluation", table.header, table.text)
    print(*evaluation.notes(), sep="\n")


def write_report(evaluation: Evaluation, path: Path) -> None:
    report = ReportBuilder(path)
    report.write(RESTORATION_REPORT_TITLE, add_restoration_section(report, evaluation))


def add_restoration_section(report: ReportBuilder, evaluation: Evaluation, prefix: str = "") -> str:
    """Return the section's HTML. The names of its table and figures start with `prefix`."""
    from ddag_morph.evaluation.figures import plot_graph, plot_rates  # It imports matplotlib.

    tasks = evaluation.task_scores
    report.add_table(f"{prefix}summary", evaluation.to_table())
    for title, task in tasks.items():
        if task["pairs"] and can_plot_classes(task["order"]):
            report.add_figure(f"{prefix}{title} rates", plot_rates(task["pairs"]))
            report.add_figure(f"{prefix}{title} graph", plot_graph(task["order"], task["pairs"]))
    return report.render_section(
        "ddag_morph.evaluation", results=evaluation, tasks=tasks, prefix=prefix
    )


def can_plot_classes(classes: list[str]) -> bool:
    """Longer labels would overlap. The table of classifiers has the same values."""
    width = len(classes) * max(map(len, classes))
    return len(classes) <= _MAX_PLOTTED_CLASSES and width <= _MAX_GRAPH_CHARACTERS
