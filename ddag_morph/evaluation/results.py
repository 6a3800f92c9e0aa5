"""The evaluation of a DDAG model."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from morphdata.errors import InputError
from morphdata.files.text import read_json
from morphdata.report.results import BaseResults
from morphdata.report.table import Table, format_percent

EVALUATION_FILE = "evaluation.json"
_SUMMARY_HEADER = [
    "",
    "words",
    "restored exactly",
    "95% interval",
    "majority",
    "oracle",
    "coverage",
]
_SUMMARY_KEYS = "words", "restored_exactly", "interval", "majority", "oracle", "coverage"


class Evaluation(BaseResults, dict[str, Any]):
    """A dictionary with the content of `evaluation.json` (docs/formats.md)."""

    @classmethod
    def read(cls, directory: Path) -> Evaluation:
        """Read the output directory of `morph-ddag evaluate`."""
        try:
            evaluation = cls(read_json(directory / EVALUATION_FILE))
            evaluation.to_table(), evaluation.notes()
        except (KeyError, TypeError, ValueError) as error:
            message = f"is damaged or from an earlier release ({error!r}); evaluate again"
            raise InputError(message, directory / EVALUATION_FILE) from None
        return evaluation

    @property
    def task_scores(self) -> dict[str, Any]:
        """The entry of each task, by its title."""
        return {self[name]["title"]: self[name] for name in self["tasks"]}

    def _get_rows(self) -> Iterable[Mapping[str, Any]]:
        for title, scores in {"All": self["all_words"], **self.task_scores}.items():
            yield {"title": title} | {key: scores[key] for key in _SUMMARY_KEYS}

    def to_table(self) -> Table:
        rows = [
            [
                row["title"],
                row["words"],
                format_percent(row["restored_exactly"]),
                " to ".join(map(format_percent, row["interval"])),
                *(
                    "needs --gold" if row[key] is None else format_percent(row[key])
                    for key in ("majority", "oracle", "coverage")
                ),
            ]
            for row in self._get_rows()
        ]
        return Table(_SUMMARY_HEADER, rows)

    def notes(self) -> list[str]:
        notes = [f"Simplified: {format_percent(self['simplified_share_of_words'])} of the words"]
        notes += [
            f"{title}: {format_percent(task['paper_accuracy'])} in the 2010 method's classes"
            for title, task in self.task_scores.items()
            if "paper_accuracy" in task
        ]
        if count := self["words_in_training_sentences"]:
            notes.append(
                f"Left out: {count:,} words in lines whose source was in the training text."
            )
        return notes
