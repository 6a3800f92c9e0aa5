"""The time and memory of `morph-ddag train` at Europarl's size, by repeating French-English pairs.

python -m benchmarks.ddag_memory DATA PAIRS...
"""

import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.corpora import Corpora, write_pairs
from benchmarks.measure import measure_command

corpora = Corpora(Path(sys.argv[1]), "fr")
pairs = (
    corpora.read_corpus("europarl-fren")
    + corpora.read_europarl("train")
    + corpora.read_corpus("bible5")
)
for pair_count in map(int, sys.argv[2:]):
    with tempfile.TemporaryDirectory() as directory:
        # The index keeps the lines unique, and makes the vocabulary grow.
        unique_pairs = [
            (f"{source} {index}", f"{target} {index}")
            for index, (source, target) in enumerate(islice(cycle(pairs), pair_count))
        ]
        source_path, target_path = write_pairs(unique_pairs, Path(directory, "text"), "fr")
        word_count = sum(len(target.split()) for _, target in unique_pairs)
        del unique_pairs
        options = ["--lexicon", corpora.lexicon, "--language", "fr", "--words", "all"]
        options += ["--source", source_path, "--target", target_path]
        result = measure_command(
            ["morph-ddag", "train", *options, "--out", Path(directory, "model")]
        )
        cost = f"{result.seconds:.0f} s, {result.gigabytes:.2f} GB"
        print(f"{pair_count:,} pairs, {word_count:,} words: {cost}", flush=True)
