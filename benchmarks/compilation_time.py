"""The time that numba's compilation adds to a command on its first run after installation.

python -m benchmarks.compilation_time

Each command runs on part of the bundled sample with an empty cache, and then with that cache.
"""

import tempfile
from itertools import islice
from pathlib import Path

from benchmarks.measure import measure_command
from morphdata.files.text import read_lines, write_lines

DATA_DIRECTORY = Path(__file__).parents[1] / "examples/data"
LINE_COUNT = 250  # Enough for `morph-smt train` to tune its weights.


def list_commands(directory):
    source, target = directory / "text.en", directory / "text.es"
    for path in (source, target):
        lines = read_lines(DATA_DIRECTORY / f"europarl{path.suffix}.gz")
        write_lines(path, islice(lines, LINE_COUNT))
    system, model, simplified, output = (
        directory / name for name in ("system", "model", "simplified", "output")
    )
    texts = ["--source", source, "--target", target]
    options = ["--lexicon", DATA_DIRECTORY / "apertium-excerpt.tsv.gz", "--words", "all"]
    return [
        ["morph-smt", "train", *texts, "--out", system],
        ["morph-smt", "translate", system, "--input", source, "--out", output],
        ["morph-ddag", "train", *texts, *options, "--corrector-words", 1000, "--out", model],
        ["morph-ddag", "simplify", model, "--input", target, "--out", simplified],
        [
            "morph-ddag",
            "restore",
            model,
            "--source",
            source,
            "--input",
            simplified,
            "--out",
            output,
        ],
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        for index, command in enumerate(list_commands(Path(directory))):
            cache = f"{directory}/cache-{index}"
            first, second = (
                measure_command([*command, "--overwrite"], NUMBA_CACHE_DIR=cache).seconds
                for _ in range(2)
            )
            times = f"{first:.1f} s, then {second:.1f} s: {first - second:.1f} s of compilation"
            print(f"{command[0]} {command[1]}: {times}", flush=True)
