"""Cache the results behind docs/results.md, and print its tables."""

from pathlib import Path


def load_or_compute(result_class, directory: Path, compute):
    """Return the results in `directory`. If it is missing, call `compute(out=directory)`."""
    return result_class.read(directory) if directory.exists() else compute(out=directory)


def print_markdown_table(header, rows) -> None:
    print("", f"| {' | '.join(header)} |", "|" + "---|" * len(header), sep="\n")
    for row in rows:
        print(f"| {' | '.join(row)} |")
