"""Measure morph-eval's speed and peak memory at two sizes, with BLEU, chrF and the report.

python benchmarks/evaluation_speed.py wmt22.en-de.jsonl.gz deu.tsv.gz [TREEBANK.conllu]

The hypothesis joins the output of all rated systems, and is repeated to reach each size. Speed is
in space-separated words of the hypothesis; the reference is as long again.
"""

import argparse
import json
import tempfile
from itertools import cycle, islice
from pathlib import Path

from markdown import print_markdown_table
from measure import measure_command

from morphdata.files.text import read_lines, write_lines

WARM_UP_LINE_COUNT = 100  # Fills the caches of the lexicon and of numba.


def measure_size(pairs, line_count, arguments):
    """Return the word count and the measurement. A number makes each line distinct."""
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, name) for name in ("hypothesis.de", "reference.de")]
        for side, path in enumerate(paths):
            rows = enumerate(islice(cycle(pairs), line_count))
            write_lines(path, (f"{pair[side]} ({index})" for index, pair in rows))
        command = ["morph-eval", paths[0], "--reference", paths[1], "--language", "de"]
        command += [f"--lexicon={path}" for path in arguments.lexicons]
        command += ["--jobs", arguments.jobs, "--out", Path(directory, "evaluation")]
        word_count = sum(len(line.split()) - 1 for line in read_lines(paths[0]))
        return word_count, measure_command(command)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", type=Path)
    parser.add_argument("lexicons", type=Path, nargs="+")
    parser.add_argument("--lines", type=int, nargs=2, default=[20_000, 100_000])
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    segments = list(map(json.loads, read_lines(arguments.ratings)))
    pairs = [
        (segment["systems"][system]["target"], segment["reference"])
        for system in segments[0]["systems"]
        if system != "refA"  # It is the reference.
        for segment in segments
    ]
    measure_size(pairs, WARM_UP_LINE_COUNT, arguments)
    results = [measure_size(pairs, line_count, arguments) for line_count in arguments.lines]
    print_markdown_table(
        ["Lines", "Words", "Seconds", "Words a second", "GB in the largest process"],
        (
            [
                f"{line_count:,}",
                f"{word_count:,}",
                f"{run.seconds:.1f}",
                f"{word_count / run.seconds:,.0f}",
                f"{run.gigabytes:.2f}",
            ]
            for line_count, (word_count, run) in zip(arguments.lines, results, strict=True)
        ),
    )
    (small_count, small), (large_count, large) = results
    speed = (large_count - small_count) / (large.seconds - small.seconds)
    print(f"\nWithout the fixed cost of starting and training: {speed:,.0f} words a second")


if __name__ == "__main__":
    main()
