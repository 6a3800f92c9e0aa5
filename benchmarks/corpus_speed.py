"""`morph-corpus prepare` against sacremoses followed by fairseq-preprocess, both on every core.

python -m benchmarks.corpus_speed SOURCE TARGET [--rounds 3]
"""

import os
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.measure import compare_commands
from morphdata.console import print_table
from morphdata.corpus.parallel import LanguageFile
from morphdata.files.text import read_lines, write_lines

BASELINE_SCRIPT = """
import subprocess, sys
bin_directory, directory, core_count, *languages = sys.argv[1:]
for language in languages:
    command = [f"{bin_directory}/sacremoses", "-q", "-l", language, "-j", core_count]
    raw_path, output_path = f"{directory}/raw.{language}", f"{directory}/tok.{language}"
    with open(raw_path) as raw, open(output_path, "w") as output:
        subprocess.run([*command, "tokenize", "-x"], stdin=raw, stdout=output, check=True)
subprocess.run(["rm", "-rf", f"{directory}/baseline"], check=True)
options = ["-s", languages[0], "-t", languages[1], "--trainpref", f"{directory}/tok"]
options += ["--destdir", f"{directory}/baseline", "--workers", core_count]
subprocess.run([f"{bin_directory}/fairseq-preprocess", *options], check=True)
"""

parser = ArgumentParser(description=__doc__)
parser.add_argument("files", nargs=2, type=LanguageFile.parse)
parser.add_argument("--rounds", type=int, default=3)
options = parser.parse_args()
files = options.files
with tempfile.TemporaryDirectory() as directory:
    raw = [Path(directory, f"raw.{file.language}") for file in files]
    for file, path in zip(files, raw, strict=True):
        write_lines(path, read_lines(file.path))
    word_count = sum(len(line.split()) for path in raw for line in read_lines(path))
    arguments = [
        Path(sys.executable).parent,
        directory,
        os.cpu_count(),
        *(file.language for file in files),
    ]
    commands = {
        "sacremoses, fairseq-preprocess": ["python", "-c", BASELINE_SCRIPT, *arguments],
        "morph-corpus": [
            "morph-corpus",
            "prepare",
            *raw,
            "--out",
            f"{directory}/prepared",
            "--overwrite",
        ],
    }
    speeds = compare_commands(commands, lambda run: word_count / run.seconds, options.rounds)
rows = [[name, *speed.format_cells()] for name, speed in speeds.items()]
print_table(f"Preparing {word_count:,} words", ["", "words/s", "ratio (range)", "peak GB"], rows)
