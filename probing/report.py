"""The HTML report of several systems' probes."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from morphdata.console import track_progress
from morphdata.errors import InputError
from morphdata.report.arguments import collect_items
from morphdata.report.builder import ReportBuilder, create_report
from probing import tables
from probing.classes import format_small_classes
from probing.results import RESULTS_FILE, Results
from probing.statistics.findings import compute_findings, format_conclusions
from probing.statistics.systems import System, pool_seeds

type ProbeResults = str | Path | Results
PROBE_REPORT_TITLE = "What the probes found"


def write_report(
    results: ProbeResults | Iterable[ProbeResults], out: str | Path, *, overwrite: bool = False
) -> None:
    """Write one HTML page that works offline, as `morph-probe report` does.

    Args:
        results: Probe results or their directory, or an ordered iterable of those.
        out: The path of the page. For `NAME.html`, the directory `NAME-files` gets each figure as
            PDF and PNG, and each table as CSV and LaTeX.
        overwrite: Whether to replace an earlier report.
    """
    items = collect_items(results, "results", "results")
    for item in items:
        if not isinstance(item, Results | str | PathLike):
            message = f"results takes probe results or their directories, not {type(item).__name__}"
            raise InputError(f"{message}; `morphoscope.write_report` takes scores and patches too")
    with create_report(Path(out), items, overwrite) as report:
        report.write(PROBE_REPORT_TITLE, add_probe_section(report, read_systems(items)))


def read_systems(results: Sequence[ProbeResults]) -> list[System]:
    """Read each distinct directory of `results` once, and pool the training seeds."""
    directories = [Path(item) for item in results if not isinstance(item, Results)]
    distinct_directories = {(path / RESULTS_FILE).resolve(): path for path in directories}.values()
    named_results = {str(path): Results.read(path) for path in distinct_directories}
    for position, item in enumerate(results, 1):
        if isinstance(item, Results):
            name = str(position)  # A directory may have this name too.
            named_results[f"{name}/" if name in named_results else name] = item
    return pool_seeds(named_results)


def add_probe_section(report: ReportBuilder, systems: Sequence[System]) -> str:
    """Add the probes' tables, figures and findings to `report`, and return their HTML."""
    from probing.figures import plot_records  # It imports matplotlib.

    findings = compute_findings(systems)
    report.signatures = list(dict.fromkeys(system.run.signature for system in systems))
    for name, records in {
        "accuracy": tables.tabulate_accuracy(systems),
        "summary": tables.tabulate_top_scores(systems),
        "systems": tables.tabulate_systems(systems),
        "tests-baselines": tables.tabulate_tests(item for item in findings if item.is_baseline),
        "tests-systems": tables.tabulate_tests(item for item in findings if not item.is_baseline),
        "classes": tables.tabulate_classes(systems),
        "exclusions": tables.tabulate_exclusions(systems),
    }.items():
        report.add_records(name, records)
    for figure_type in track_progress(tables.FIGURE_TABLES, "Drawing", len(tables.FIGURE_TABLES)):
        name, generate_records = tables.FIGURE_TABLES[figure_type]
        if rows := report.add_records(name, generate_records(systems)):
            report.add_figure(figure_type, plot_records(systems, figure_type, rows))
    for system_number, system in enumerate(systems, 1):
        report.add_records(f"missed-{system_number}", tables.tabulate_misclassified_words(system))
        for feature_number, feature in enumerate(system.predictions, 1):
            table = tables.create_confusion_table(system, feature)
            report.add_table(f"confusion-{system_number}-{feature_number}", table)
    exclusion_notes = [
        f"Left out of {feature} for {system.name}, with too few word types: "
        f"{format_small_classes(small_classes)}."
        for system in systems
        for feature in system.predictions
        if (small_classes := system.get_small_classes(feature))
    ]
    report.findings += [*(f"{item.feature}: {item}" for item in findings), *exclusion_notes]
    settings = {signature.partition("|version:")[0] for signature in report.signatures}
    return report.render_section(
        "probing",
        systems=systems,
        findings=findings,
        conclusions=format_conclusions(systems, findings),
        exclusion_notes=exclusion_notes,
        has_unpaired_systems=len({system.run.dataset_digest for system in systems}) > 1,
        has_mixed_settings=len(settings) > 1,
    )
