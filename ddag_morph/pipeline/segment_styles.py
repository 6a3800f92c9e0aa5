"""Apply `convert_style` to corrected or restored segments, each with its own constraints."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched

from ddag_morph.pipeline.findings import RAW_TEXT_EVIDENCE
from ddag_morph.pipeline.report import CorrectionReport, ReportedFinding, UnconvertedSentence
from ddag_morph.pipeline.segmented_text import EditedSegment, SegmentedText
from morphdata.analysis.analyzer import Analyzer
from morphdata.corpus.blocks import MAX_WORDS_PER_LINE
from morphdata.segments.masking import ProtectedTerms, mask_text
from morphdata.style import StyleConstraints, convert_style

BLOCK_SEGMENT_COUNT = 5_000


def apply_styles(
    text: SegmentedText,
    results: Iterable[EditedSegment],
    styles: Iterable[StyleConstraints],
    get_analyzer: Callable[[Sequence[str]], Analyzer],
    source_language: str | None,
    terms: ProtectedTerms,
    report: CorrectionReport,
) -> Iterator[EditedSegment]:
    """Yield `results` after converting them, and add the edits and the omissions to `report`."""
    for block in batched(zip(results, styles, strict=False), BLOCK_SEGMENT_COUNT, strict=False):
        report.segment_count += len(block)
        for (segment, _), _ in block:
            if text.is_too_long(segment):
                reason = f"it has more than {MAX_WORDS_PER_LINE} tokens"
                report.skipped.append(
                    UnconvertedSentence(segment.id, segment.line, segment.text, reason)
                )
        rows = [row for row in block if not row[1].is_empty and not text.is_ignored(row[0][0])]
        if rows:
            _convert_rows(text, rows, get_analyzer, source_language, terms, report)
        yield from (result for result, _ in block)


def _convert_rows(
    text: SegmentedText,
    rows: Sequence[tuple[EditedSegment, StyleConstraints]],
    get_analyzer: Callable[[Sequence[str]], Analyzer],
    source_language: str | None,
    terms: ProtectedTerms,
    report: CorrectionReport,
) -> None:
    masks = [mask_text(edited.text) for (_, edited), _ in rows]
    lines = [*(masked.text for masked in masks), RAW_TEXT_EVIDENCE]
    spans = [[span[:2] for span in (*item.spans, *terms.find_spans(item.text))] for item in masks]
    results = convert_style(
        get_analyzer(lines),
        lines,
        [*(style for _, style in rows), rows[0][1]],
        sources=[*(mask_text(segment.source).text for (segment, _), _ in rows), ""],
        source_language=source_language,
        protected_spans=[*spans, []],
    )
    for ((segment, edited), _), (_, edits, skipped) in zip(rows, results, strict=False):
        for start, end, reason in skipped:
            segment_id, line, _ = text.get_position(segment, edited.get_origin(start))
            sentence = edited.text[start:end]
            report.skipped.append(UnconvertedSentence(segment_id, line, sentence, reason))
        for start, _, before, after in edits:
            position = text.get_position(segment, edited.get_origin(start))
            report.findings.append(
                ReportedFinding(*position, before.strip(), after.strip(), ("style",), None, None)
            )
        edited.apply_edits((edit.start, edit.end, edit.after) for edit in edits)
