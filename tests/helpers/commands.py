"""Toy corpora, and functions that run the installed commands."""

import json
import random
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.helpers.subprocesses import run_forked

ROOT = Path(__file__).parents[2]
SAMPLE_DIRECTORY = ROOT / "examples" / "data"
TINY_MODEL = (
    "--arch lazy_lstm_small --encoder-embed-dim 96 --encoder-hidden-size 48 "
    "--decoder-embed-dim 32 --decoder-hidden-size 96 --decoder-out-embed-dim 96 --dropout 0 "
    "--optimizer adam --lr 0.005 --clip-norm 1 --max-tokens 200 --log-format json"
)
PROJECT_WARNING = re.compile(
    rf"(?m)^{re.escape(str(ROOT))}/(?!\.venv).*(Deprecation|Future)Warning"
)
TOY_FRENCH_WORDS = [f"mot{letter}" for letter in "abcdefghij"] + ["été", "l'"]


def build_command_line(name, *arguments):
    """Strings are split at spaces; paths are not."""
    words = []
    for argument in arguments:
        words += argument.split() if isinstance(argument, str) else [str(argument)]
    return [str(Path(sys.executable).parent / name), *words]


def run_command(name, *arguments, stdin=None, expect_success=True):
    command = build_command_line(name, *arguments)
    if name.startswith("fairseq-"):
        result = run_forked(command, stdin)
    else:
        result = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
    assert (result.returncode == 0) == expect_success, result.stdout[-3000:] + result.stderr[-3000:]
    assert "Traceback" not in result.stderr, result.stderr
    assert "slower reference backend" not in result.stdout + result.stderr
    assert not PROJECT_WARNING.search(result.stderr), result.stderr
    return result


def build_fairseq_arguments(*arguments):
    return [*arguments, "--cpu --num-workers 0 --user-dir", ROOT / "fairseq_plugins"]


def run_fairseq(command, *arguments, **options):
    return run_command(f"fairseq-{command}", *build_fairseq_arguments(*arguments), **options)


def train_on_two_workers(*options, use_cpu=True):
    """Each worker's rank replaces `{rank}` in `options`."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    shared = "--distributed-world-size 2 --distributed-backend gloo --distributed-no-spawn"
    shared += f" --ddp-backend legacy_ddp --distributed-init-method tcp://127.0.0.1:{port}"
    arguments = build_fairseq_arguments(shared, *options)
    command = build_command_line("fairseq-train", *arguments)
    if not use_cpu:
        command.remove("--cpu")
    command += ["--distributed-rank", "{rank}"]
    workers = [
        subprocess.Popen([word.replace("{rank}", rank) for word in command]) for rank in "01"
    ]
    try:
        assert [worker.wait(timeout=120) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()


def parse_log_records(log, tag):
    """Return the JSON records that fairseq-train logged under a tag."""
    marker = f"| {tag} | "
    return [json.loads(line.split(marker)[1]) for line in log.splitlines() if marker + "{" in line]


def parse_generate_output(output, prefix):
    """Return the last field of fairseq-generate's lines with `prefix`, in input order."""
    rows = [line.split("\t") for line in output.split("\n") if line.startswith(f"{prefix}-")]
    return [row[-1] for row in sorted(rows, key=lambda row: int(row[0][2:]))]


def write_text_file(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def read_file_lines(path):
    return path.read_bytes().decode().split("\n")[:-1]


def read_directory_files(directory):
    paths = filter(Path.is_file, directory.rglob("*"))
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def translate_toy_sentence(sentence, language):
    return " ".join(
        f"{language}{'abcdefghijkl'[TOY_FRENCH_WORDS.index(word)]}" for word in sentence.split()
    )


def create_toy_corpus(directory, size):
    """Write toy French, and word-for-word translations into two languages with disjoint words."""
    rng = random.Random(0)
    french = [" ".join(rng.sample(TOY_FRENCH_WORDS[:-1], rng.randint(2, 5))) for _ in range(size)]
    french = [f"l' {line}" if rng.random() < 0.2 else line for line in french]
    targets = [
        write_text_file(
            directory / f"toy.{language}",
            [translate_toy_sentence(line, language) for line in french],
        )
        for language in ("it", "en")
    ]
    return [write_text_file(directory / "toy.fr", french), *targets]


def write_minimal_dump(directory, sentences, **layers):
    directory.mkdir()
    write_text_file(directory / "words.txt", sentences)
    for name, vectors in layers.items():
        np.save(directory / f"{name}.npy", np.asarray(vectors, dtype=np.float32))
    return directory
