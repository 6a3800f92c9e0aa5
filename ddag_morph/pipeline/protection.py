"""Discard the findings that would change protected text, and find the controller of the rest."""

import re
from collections.abc import Iterator, Sequence

from ddag_morph.pipeline.findings import Finding, apply_findings
from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.noun_phrases import NAME_TAGS
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.languages.tokens import Token
from morphdata.segments.document import Segment
from morphdata.segments.masking import MaskedText, ProtectedTerms, mask_text
from morphdata.tokenization.spans import remove_markup

_CLAUSE_BOUNDARY = re.compile(r"[.,;:!?]")
_MIN_COPIED_NAME_LENGTH = 3


def select_findings(
    analyzer: Analyzer, rows: Sequence[tuple[Segment, list[Finding]]], terms: ProtectedTerms
) -> Iterator[list[tuple[Finding, str | None]]]:
    """Yield, for each row, the findings that are safe to apply, each with its controller."""
    masks = [mask_text(segment.text) for segment, _ in rows]
    originals = analyzer.analyze([masked.text for masked in masks])
    unprotected = [
        _discard_protected(segment, masked, original, findings, terms)
        for (segment, findings), masked, original in zip(rows, masks, originals, strict=True)
    ]
    lines = list(map(apply_findings, (masked.text for masked in masks), unprotected, strict=True))
    for masked, findings, line in zip(masks, unprotected, analyzer.analyze(lines), strict=True):
        selected, shift, controllers = [], 0, _get_controllers(line)
        for finding in findings:
            start, end = finding.start + shift, finding.start + shift + len(finding.after)
            shift = end - finding.end
            tokens = (token for token in reversed(line.tokens) if start <= token.start < end)
            pair = next(
                ((item, controllers[item.index]) for item in tokens if item.index in controllers),
                None,
            )
            path = pair and _find_input_span(findings, *pair)
            controller = pair[1].text if pair else None
            # A word in capitals within other text is a metavariable, as in `the last NUM bytes`.
            is_metavariable = (
                bool(controller and controller[1:].isupper()) and not line.text.isupper()
            )
            if not is_metavariable and not _depends_on_placeholder(masked, finding, path):
                selected.append((finding, controller))
        yield selected


def _discard_protected(
    segment: Segment,
    masked: MaskedText,
    line: AnalyzedSentence,
    findings: Sequence[Finding],
    terms: ProtectedTerms,
) -> list[Finding]:
    """A capitalized word is a name if it is tagged as one, or is copied from the source."""
    source_words = set(re.findall(rf"\w{{{_MIN_COPIED_NAME_LENGTH},}}", segment.source))
    spans = [span[:2] for span in (*masked.spans, *terms.find_spans(masked.text))]
    spans += [
        (token.start, token.end)
        for token in line.tokens
        if token.text[0].isupper() and (token.tag in NAME_TAGS or token.text in source_words)
    ]
    return [
        finding
        for finding in findings
        if not any(start < finding.end and finding.start < end for start, end in spans)
    ]


def _get_controllers(line: AnalyzedSentence) -> dict[int, Token]:
    """Return the controller of each dependent, by the dependent's token index."""
    controllers = {item.dependent.index: item.controller for item in line.agreements}
    controllers |= {subject.verb.index: subject.head for subject in line.subjects}
    for phrase in line.noun_phrases:
        controllers |= {
            item.index: phrase.head for item in (*phrase.determiners, *phrase.modifiers)
        }
    return controllers


def _find_input_span(findings: Sequence[Finding], *tokens: Token) -> range:
    """Return the offsets, before `findings` were applied, that `tokens` extend over."""
    offsets = [min(token.start for token in tokens), max(token.start for token in tokens)]
    for finding in findings:
        growth = len(finding.after) - len(finding.before)
        offsets = [item - growth * (item > finding.start) for item in offsets]
    return range(offsets[0], offsets[1] + 1)


def _depends_on_placeholder(masked: MaskedText, finding: Finding, path: range | None) -> bool:
    """Whether the word may agree with text that is only known at run time.

    `path` extends from the word to its controller, if that is known.
    """
    visible = remove_markup(masked.text)
    for start, end, span_type in masked.spans:
        gap = visible[min(end, finding.end) : max(start, finding.start)]
        is_crossed = path is not None and start < path.stop and path.start < end
        match span_type:
            case "selector" if path is None or is_crossed:
                return True
            case "number" if not gap.strip():
                return True
            case "placeholder" if not gap.strip() or (path and start in (path[0], path[-1])):
                return True
            case "placeholder" if path is None and end <= finding.start:
                if not _CLAUSE_BOUNDARY.search(gap):
                    return True
    return False
