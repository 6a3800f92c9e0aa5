"""Correct or check the agreement of inflected text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, tee
from pathlib import Path
from typing import Annotated

from ddag_morph.model.bundle import ModelBundle
from ddag_morph.pipeline.findings import CorrectorOptions, find_errors
from ddag_morph.pipeline.protection import select_findings
from ddag_morph.pipeline.report import Change, CorrectionReport, ReportedFinding
from ddag_morph.pipeline.segment_styles import BLOCK_SEGMENT_COUNT, apply_styles
from ddag_morph.pipeline.segmented_text import (
    EditedSegment,
    LineOptions,
    SegmentedText,
    open_segments,
)
from ddag_morph.source import Source
from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.errors import InputError
from morphdata.files.output import create_optional_file, write_csv
from morphdata.files.text import Text, read_lines
from morphdata.languages.sources import DEFAULT_SOURCE_LANGUAGE
from morphdata.options import Range, validate_option
from morphdata.segments.editing import EditedText
from morphdata.segments.formats import FileFormat
from morphdata.segments.masking import ProtectedTerms
from morphdata.style import StyleConstraints


@dataclass(frozen=True, kw_only=True)
class CorrectionConfig:
    """The options of `correct`. `restore` ignores `tagging` and `min_confidence`."""

    style: StyleConstraints = field(default_factory=StyleConstraints)
    line_options: LineOptions = field(default_factory=dict)
    tagging: TaggerConfig = field(default_factory=TaggerConfig)
    options: CorrectorOptions = field(default_factory=CorrectorOptions)
    min_confidence: float | None = None  # None selects the model's threshold.
    protected_terms: Text | None = None  # One term on each line.
    file_format: FileFormat | None = None

    def __post_init__(self) -> None:
        if self.min_confidence is not None:
            probability = Annotated[float, Range(0, 1)]
            value = validate_option("min_confidence", self.min_confidence, probability)
            object.__setattr__(self, "min_confidence", value)

    def read_protected_terms(self) -> ProtectedTerms:
        return ProtectedTerms(read_lines(self.protected_terms) if self.protected_terms else ())


def correct_file(
    model: Path | ModelBundle,
    source: Source | None,
    text: Text,
    output_path: Path | None,
    config: CorrectionConfig | None = None,
    *,
    changes_path: Path | None = None,
    overwrite: bool = False,
) -> CorrectionReport:
    """Write the corrected file, unless `output_path` is None, and a CSV table of the edits."""
    config, report = config or CorrectionConfig(), CorrectionReport()
    source_paths = source.paths if source else []
    inputs = [model, *source_paths, text, config.tagging.conllu, config.protected_terms]
    if changes_path and output_path and changes_path.resolve() == output_path.resolve():
        raise InputError(f"--changes and --out must be different files, but both are {output_path}")
    with (
        create_optional_file(output_path, overwrite, inputs) as text_path,
        create_optional_file(changes_path, overwrite, inputs) as table_path,
    ):
        bundle = ModelBundle.load(model, only_to_correct=True) if isinstance(model, Path) else model
        with open_segments(text, source, config.file_format, get_language(bundle)) as segments:
            results = correct_segments(bundle, segments, config, report)
            if text_path:
                segments.write(text_path, results)
            for _ in results:  # Without an output file, only `report` is needed.
                pass
        if table_path:
            write_csv(table_path, Change._fields, (item.to_change() for item in report.findings))
    return report


def get_language(bundle: ModelBundle) -> str:
    return (bundle.corrector.analyzer if bundle.corrector else bundle.get_ddag().scheme).code


def correct_segments(
    bundle: ModelBundle, text: SegmentedText, config: CorrectionConfig, report: CorrectionReport
) -> Iterator[EditedSegment]:
    """Yield each segment with its edits. `report` is complete when the iterator is exhausted."""
    terms = config.read_protected_terms()
    styles = text.iter_styles(config.style, get_language(bundle), config.line_options)

    def get_analyzer(lines: Sequence[str]) -> Analyzer:
        if bundle.corrector:
            return bundle.corrector.analyzer
        return bundle.get_ddag().scheme.get_style_analyzer(lines)

    def apply_corrections() -> Iterator[EditedSegment]:
        # The DDAG's alignment and dumps refer to the tokens of the text as it is.
        template = config.options.create_source(text.text)
        lines, source = text.get_model_input(template, is_masked=bundle.corrector is not None)
        errors = find_errors(
            bundle,
            lines,
            source,
            config.options,
            min_confidence=config.min_confidence,
            tagging=config.tagging,
        )
        pairs = ((segment, findings) for (_, findings), segment in zip(errors, text, strict=False))
        for block in batched(pairs, BLOCK_SEGMENT_COUNT, strict=False):
            rows = [row for row in block if row[1]]
            words = [segment.text for segment, _ in rows]
            words += [finding.after for _, findings in rows for finding in findings]
            selections = select_findings(get_analyzer(words), rows, terms) if rows else iter(())
            for segment, findings in block:
                edited, selected = EditedText(segment.text), next(selections) if findings else []
                edited.apply_edits((item.start, item.end, item.after) for item, _ in selected)
                for (_, start, _, before, after, features, confidence), controller in selected:
                    edit = *text.get_position(segment, start), before.strip(), after.strip()
                    rounded = confidence and round(confidence, 4)
                    report.findings.append(ReportedFinding(*edit, features, controller, rounded))
                yield segment, edited

    results = apply_corrections()
    if bundle.corrector and not bundle.corrector.calibration.is_fitted:
        styles, probe = tee(styles)  # An uncalibrated corrector can only convert the style.
        if any(not style.is_empty for style, _ in zip(probe, text, strict=False)):
            results = ((segment, EditedText(segment.text)) for segment in text)
    yield from apply_styles(
        text, results, styles, get_analyzer, DEFAULT_SOURCE_LANGUAGE, terms, report
    )
    report.findings.sort(key=lambda finding: (finding.line, finding.character))
