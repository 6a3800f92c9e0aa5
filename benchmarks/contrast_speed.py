"""`morph-contrast score` against a transformers loop or `--score-reference`, as whole commands.

python -m benchmarks.contrast_speed PAIRS hf:NAME [--prefix TEXT]
python -m benchmarks.contrast_speed PAIRS CHECKPOINT --data DIR --source-lang L --target-lang L

Both score each distinct sentence pair once. A checkpoint needs pairs in its own tokens.
"""

import argparse
import re
import tempfile
from math import log
from pathlib import Path

import morphoscope as ms
from benchmarks.measure import compare_commands, measure_command
from morphdata.console import print_table
from morphdata.files.text import write_lines
from morphoscope.contrast.pair_files import read_pairs


def prepare_fairseq_command(options, directory: Path):
    """Return the baseline command and the model arguments. Binarization is not timed."""
    source, target = options.source_lang, options.target_lang
    languages = ["--source-lang", source, "--target-lang", target]
    dictionaries = ["--srcdict", options.data / f"dict.{source}.txt"]
    dictionaries += ["--tgtdict", options.data / f"dict.{target}.txt"]
    texts = ["--testpref", directory / "text", "--destdir", directory / "bin"]
    measure_command(["fairseq-preprocess", *languages, *dictionaries, *texts])
    baseline_command = [
        "fairseq-generate",
        directory / "bin",
        "--path",
        options.model,
        "--score-reference",
    ]
    baseline_command += [*languages, "--cpu", "--max-tokens", 2000, "--task", options.task]
    baseline_command += ["--user-dir", Path(__file__).parent.parent / "fairseq_plugins"]
    return baseline_command, ["--data", options.data, *languages, "--no-tokenize"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("model")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--prefix", default="")
    parser.add_argument("--source-lang", default="source")
    parser.add_argument("--target-lang", default="target")
    parser.add_argument("--task", default="translation")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pairs = read_pairs(options.pairs)
    rows = list(
        dict.fromkeys(
            (pair.source, target) for pair in pairs for target in (pair.reference, pair.contrastive)
        )
    )
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        texts = [directory / f"text.{code}" for code in (options.source_lang, options.target_lang)]
        for path, lines in zip(texts, zip(*rows, strict=True), strict=True):
            write_lines(path, lines)
        if options.data:
            (baseline_command, model_arguments), nats_per_unit = (
                prepare_fairseq_command(options, directory),
                log(2),
            )
        else:
            script = Path(__file__).with_name("contrast_loop.py")
            baseline_command = [
                "python",
                script,
                options.model.removeprefix("hf:"),
                options.prefix,
                *texts,
            ]
            model_arguments, nats_per_unit = ["--prefix", options.prefix], 1.0
        score_command = [
            "morph-contrast",
            "score",
            options.model,
            "--pairs",
            options.pairs,
            "--cpu",
            *model_arguments,
        ]
        commands = {
            "baseline": baseline_command,
            "morph-contrast": [*score_command, "--out", directory / "out", "--overwrite"],
        }
        speeds = compare_commands(
            commands, lambda result: len(pairs) / result.seconds, options.rounds
        )
        scored_pairs = ms.Scores.read(directory / "out").pairs
    table = [[system, *speed.format_cells()] for system, speed in speeds.items()]
    print_table(options.model, ["system", "pairs/s", "ratio", "peak GB"], table)
    matches = re.findall(r"(?m)^P-(\d+)\t(.*)", speeds["baseline"].last_output)
    expected = {
        rows[int(index)]: nats_per_unit * sum(map(float, logprobs.split()))
        for index, logprobs in matches
    }
    differences = [
        abs(expected[pair.source, pair.reference] - pair.reference_logprob) for pair in scored_pairs
    ]
    differences += [
        abs(expected[pair.source, pair.contrastive] - pair.contrastive_logprob)
        for pair in scored_pairs
    ]
    counts = f"{len(pairs):,} pairs, {len(rows):,} sentences"
    print(f"{counts}; scores differ by at most {max(differences):.1g}")


if __name__ == "__main__":
    main()
