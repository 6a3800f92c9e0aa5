"""One self-contained HTML page of probe, patching, contrastive and output evaluation results."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from ddag_morph.evaluation import results as restoration
from ddag_morph.evaluation.report import RESTORATION_REPORT_TITLE, add_restoration_section
from morphdata.errors import InputError
from morphdata.files.records import to_stored
from morphdata.report.arguments import collect_items
from morphdata.report.builder import ReportBuilder, create_report
from morphdata.report.table import Table
from morphoscope.contrast.labels import apply_label, label_runs
from morphoscope.contrast.patching.results import Patches
from morphoscope.contrast.report.overview import add_output_column, join_results
from morphoscope.contrast.results import RUN_FILE, Run
from morphoscope.contrast.scoring.results import Scores, run_paired_tests
from morphoscope.evaluation.report import EVALUATION_REPORT_TITLE, add_evaluation_section
from morphoscope.evaluation.results import METRICS_FILE, Evaluation
from probing.report import PROBE_REPORT_TITLE, add_probe_section, read_systems
from probing.results import RESULTS_FILE, Results

type AnyResults = str | Path | Results | Scores | Patches | Evaluation | restoration.Evaluation
_TITLE = "Encoded, used and right"
_MAIN_TABLE_TITLES = {"answers": _TITLE, "tests-pairs": "Paired tests"}


def write_report(
    results: AnyResults | Iterable[AnyResults], out: str | Path, *, overwrite: bool = False
) -> None:
    """Write one HTML page that works offline, as `morph-contrast report` does.

    Args:
        results: A result of `probe`, `score`, `patch`, `evaluate` or `Inflector.evaluate`, its
            directory, or an ordered iterable of those. Results of the same weights, prompt,
            prefix, target language, eraser and steering direction share a row of the overview. An
            evaluated output joins the row that has its system's name.
        out: The path of the page. For `NAME.html`, the directory `NAME-files` gets each figure as
            PDF and PNG, and each table as CSV and LaTeX.
        overwrite: Whether to replace an earlier report.
    """
    write_joined_report(collect_items(results, "results", "results"), Path(out), overwrite)


def write_joined_report(
    results: Sequence[AnyResults], output_path: Path, overwrite: bool
) -> dict[str, Table]:
    """Write the report, and return its main tables by title."""
    with create_report(output_path, results, overwrite) as report:
        restorations, others = _read_restorations(results)
        probe_results, contrasts, evaluations = _read_results(others)
        systems = read_systems(probe_results)
        sections = {PROBE_REPORT_TITLE: add_probe_section(report, systems)} if systems else {}
        signatures = [*report.signatures, *(item.run.signature for item in contrasts.values())]
        evaluation_sections = {}
        for position, (name, evaluation) in enumerate(evaluations.items(), 1):
            title = EVALUATION_REPORT_TITLE + f" ({name})" * (len(evaluations) > 1)
            prefix = f"output-{position}-"
            evaluation_sections[title] = add_evaluation_section(report, evaluation, prefix)
            signatures += evaluation.signatures
        sections = evaluation_sections | sections
        if contrasts or (systems and evaluations):
            report.signatures = signatures
            rows = add_output_column(list(join_results(systems, contrasts)), evaluations)
            for row in report.add_records("answers", rows):
                cells = (f"{column}: {cell}" for column, cell in row.items() if cell)
                report.findings.append(", ".join(cells))
            labels = label_runs([item.run for item in contrasts.values()], list(contrasts))
            labelled_results = list(map(apply_label, contrasts.values(), labels, strict=True))
            section = _add_contrast_section(report, labelled_results, bool(evaluations))
            sections = {_TITLE: section} | sections
        for position, result in enumerate(restorations, 1):
            report.signatures = [result["signature"]]
            title = RESTORATION_REPORT_TITLE + f" ({position})" * (len(restorations) > 1)
            sections[title] = add_restoration_section(report, result, f"restoration-{position}-")
        report.write_sections(sections)
    titles = _MAIN_TABLE_TITLES.items()
    return {title: report.tables[name] for name, title in titles if name in report.tables}


def _add_contrast_section(
    report: ReportBuilder, results: Sequence[Scores | Patches], has_evaluations: bool
) -> str:
    """Scores of the same pairs share a table and a figure."""
    patch_results = [item for item in results if isinstance(item, Patches)]
    score_results = [item for item in results if isinstance(item, Scores)]
    report.add_records("tests-pairs", run_paired_tests(score_results))
    for figure_number, patches in enumerate(patch_results, 1):
        report.signatures = [patches.run.signature]
        report.add_records(f"patch-{figure_number}", patches.summary)
        report.add_figure(f"patch-{figure_number}", patches.plot())
        if patches.sites:
            name = f"patch-{figure_number}-heads"
            report.add_records(name, map(to_stored, patches.sites))
            report.add_figure(name, patches.plot("heads"))
    test_sets = defaultdict(list)
    for scores in score_results:
        test_sets[scores.run.dataset_digest].append(scores)
    for figure_number, systems in enumerate(test_sets.values(), 1):
        report.signatures = [scores.run.signature for scores in systems]
        rows = ({"system": scores.run.system} | row for scores in systems for row in scores.summary)
        report.add_records(f"pairs-{figure_number}", rows)
        report.add_figure(f"pairs-{figure_number}", Scores.plot(*systems))
    return report.render_section(
        "morphoscope.contrast.report",
        patch_results=patch_results,
        test_sets=list(test_sets.values()),
        score_notes=dict.fromkeys(note for scores in score_results for note in scores.notes()[1:]),
        has_evaluations=has_evaluations,
    )


def _read_restorations(
    results: Sequence[AnyResults],
) -> tuple[list[restoration.Evaluation], list[AnyResults]]:
    """Return the results of `morph-ddag evaluate`, and the other items."""
    restorations, others = list[restoration.Evaluation](), list[AnyResults]()
    for item in results:
        if isinstance(item, restoration.Evaluation):
            restorations.append(item)
        elif isinstance(item, str | PathLike) and Path(item, restoration.EVALUATION_FILE).is_file():
            restorations.append(restoration.Evaluation.read(Path(item)))
        else:
            others.append(item)
    return restorations, others


def _read_results(
    results: Sequence[AnyResults],
) -> tuple[list[Any], dict[str, Scores | Patches], dict[str, Evaluation]]:
    """Return the probe results, and the others by their directory or their 1-based position."""
    probe_results, others = list[Any](), dict[object, tuple[str, Scores | Patches | Evaluation]]()
    for position, item in enumerate(results, 1):
        if isinstance(item, Scores | Patches | Evaluation):
            others[position] = str(position), item
        elif not isinstance(item, Results | str | PathLike):
            message = "results takes those of `probe`, `score`, `patch` and `evaluate`"
            raise InputError(f"{message}, or their directories, not {type(item).__name__}")
        elif isinstance(item, Results) or Path(item, RESULTS_FILE).is_file():
            probe_results.append(item)
        elif Path(item, RUN_FILE).is_file():
            results_class = Scores if Run.read(Path(item)).job_type == "score" else Patches
            others[Path(item).resolve()] = str(item), results_class.read(item)
        elif Path(item, METRICS_FILE).is_file():
            others[Path(item).resolve()] = str(item), Evaluation.read(item)
        else:
            commands = "`score`, `patch`, `morph-probe run`, `morph-eval` or `morph-ddag evaluate`"
            message = f"has no {RESULTS_FILE} or {RUN_FILE} or {METRICS_FILE}"
            raise InputError(f"{message}; expected the output directory of {commands}", item)
    contrasts, evaluations = dict[str, Scores | Patches](), dict[str, Evaluation]()
    for name, result in others.values():
        group: dict[str, Any] = evaluations if isinstance(result, Evaluation) else contrasts
        group[f"{name}/" if name in group else name] = result  # A name may equal a position.
    return probe_results, contrasts, evaluations
