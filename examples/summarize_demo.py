"""Print the findings of examples/demo.sh. Usage: summarize_demo.py DIRECTORY"""

import csv
import json
import sys
from pathlib import Path


def read_row(path: Path, **values: str) -> dict[str, str]:
    """Return the first row of a CSV file that has all `values`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return next(row for row in csv.DictReader(file) if values.items() <= row.items())


def print_findings(directory: Path) -> None:
    overview = directory / "report-files" / "answers.csv"
    italian, english, control = (
        read_row(overview, feature="gender", system=system)["encoded"].split()[0]
        for system in ("fr-it", "fr-en", "untrained")
    )
    patch = read_row(directory / "fr-it/number/summary.csv", layer="encoder.1", position="phrase")
    pairs = read_row(directory / "fr-it/score/summary.csv", group="all")
    morphology = directory / "morphology"
    words = json.loads((morphology / "evaluation/evaluation.json").read_bytes())["all_words"]
    before, after = (
        (morphology / name).read_text(encoding="utf-8").strip()
        for name in ("wrong.es", "corrected.es")
    )
    print(f"""
Encoded?   A probe for French gender scores {italian} on the encoder that translates into Italian,
           {english} on the one into English, and {control} on a randomly initialized one. Chance is 0.50.
Used?      Patching a French noun phrase's number changes the Italian form in {float(patch["flips"]):.0%} of the
           decidable cases, against {float(patch["random flips"]):.0%} for a random change of the same size.
Correct?   The model prefers the correct Italian form in {float(pairs["accuracy"]):.0%} of contrastive pairs.
Repaired?  {words["restored_exactly"]:.0%} of simplified Spanish words get their inflection back, against {words["majority"]:.0%} for the
           majority class. "{before}" becomes "{after}"

The full report is {directory / "report.html"}""")  # noqa: E501


if __name__ == "__main__":
    print_findings(Path(sys.argv[1]))
