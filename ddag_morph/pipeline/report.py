"""What `correct` and `restore` report: findings, and the sentences that were left unchanged."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple


class Change(NamedTuple):
    """One edit. The field names are public, and are the columns of `--changes`."""

    line: int  # One-based.
    character: int  # One-based.
    before: str
    after: str
    confidence: float | None  # None for an edit of style, and for a model without a corrector.


class ReportedFinding(NamedTuple):
    """An edit with its explanation. The field names are public, and are the keys of `--json`."""

    segment: str | None  # The id that the file gives it, if any.
    line: int  # One-based, in the input file.
    character: int  # One-based, in that line.
    before: str
    after: str
    features: tuple[str, ...]  # Such as `gender`, or `style` for an edit of style.
    controller: str | None  # The word to agree with, if the analyzer finds it.
    confidence: float | None

    def to_change(self) -> Change:
        return Change(self.line, self.character, self.before, self.after, self.confidence)


class UnconvertedSentence(NamedTuple):
    segment: str | None
    line: int  # One-based.
    text: str
    reason: str


@dataclass
class CorrectionReport:
    findings: list[ReportedFinding] = field(default_factory=list)
    skipped: list[UnconvertedSentence] = field(default_factory=list)
    segment_count: int = 0

    def to_json(self) -> str:
        content = {
            "findings": [finding._asdict() for finding in self.findings],
            "skipped": [sentence._asdict() for sentence in self.skipped],
            "segment_count": self.segment_count,
        }
        return json.dumps(content, indent=2)

    def format_findings(self, name: object) -> Iterator[str]:
        """Yield lines in the `file:line:character:` format that editors parse."""
        for item in self.findings:
            details = [
                "+".join(item.features),
                "" if item.controller is None else f"agrees with {item.controller!r}",
                "" if item.confidence is None else f"confidence {item.confidence:.2f}",
                "" if item.segment is None else f"segment {_truncate_text(item.segment, 40)!r}",
            ]
            edit = f"{item.before!r} -> {item.after!r} ({', '.join(filter(None, details))})"
            yield f"{name}:{item.line}:{item.character}: {edit}"

    def format_skipped(self, name: object) -> Iterator[str]:
        for _, line, text, reason in self.skipped:
            yield f"{name}:{line}: left unchanged, since {reason}: {_truncate_text(text, 120)!r}"


def _truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
