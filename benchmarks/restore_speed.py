"""The speed of `restore` for Spanish verbs: the default model against one with --no-networks.

python -m benchmarks.restore_speed DATA OUT [--checkout DIRECTORY] [--rounds 1]

--checkout adds the default model of another version of the code, as the baseline. Each system
trains its own model. The texts and the models in OUT are reused.
"""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks.corpora import Corpora, write_pairs
from benchmarks.measure import compare_commands, measure_command
from morphdata.console import print_table
from morphdata.tokenization.moses import MosesTokenizer


def build_command(checkout):
    """Return the `morph-ddag` command of `checkout`, whose module depends on the release."""
    has_cli_package = (checkout / "morphoscope/cli/ddag.py").is_file()
    module = "morphoscope.cli.ddag" if has_cli_package else "ddag_morph.cli"
    script = f"import sys; sys.path.insert(0, {str(checkout)!r}); from {module} import main; main()"
    return ["python", "-c", script]


def write_texts(corpora, directory):
    texts = {"train": corpora.read_europarl("train")[:4000] + corpora.read_tatoeba("valid")}
    texts["test"] = (
        corpora.read_europarl("train")
        + corpora.read_tatoeba("train")
        + corpora.read_corpus("bible5")
    )
    tokenize_source, tokenize_target = (
        MosesTokenizer(language).tokenize_line for language in ("en", "es")
    )
    for name, pairs in texts.items():
        tokenized = [(tokenize_source(source), tokenize_target(target)) for source, target in pairs]
        write_pairs(tokenized, directory / name, "es")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--checkout", type=Path)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    corpora, directory = Corpora(arguments.data, "es"), arguments.out
    if not (directory / "test.es").exists():
        write_texts(corpora, directory)
    systems = {"checkout": (build_command(arguments.checkout), [])} if arguments.checkout else {}
    for name, options in (("no-networks", ["--no-networks"]), ("default", [])):
        # `restore` does not use the corrector, so its training is minimal.
        systems[name] = ["morph-ddag"], [*options, "--corrector-words", 1000]
    commands = {}
    for name, (command, options) in systems.items():
        model, simplified = directory / name, directory / f"{name}.simple"
        if not simplified.exists():
            texts = ["--source", directory / "train.en", "--target", directory / "train.es"]
            options += ["--lexicon", corpora.lexicon, "--out", model, "--overwrite"]
            measure_command([*command, "train", *texts, *options])
            texts = ["--input", directory / "test.es", "--out", simplified]
            measure_command([*command, "simplify", model, *texts])
        texts = ["--source", directory / "test.en", "--input", simplified]
        output = ["--out", directory / f"{name}.restored", "--overwrite"]
        commands[name] = [*command, "restore", model, *texts, *output]
    word_count = len((directory / "test.es").read_text("utf-8").split())
    speeds = compare_commands(commands, lambda run: word_count / run.seconds, arguments.rounds)
    rows = [[name, *speed.format_cells()] for name, speed in speeds.items()]
    print_table(f"{word_count:,} words", ["", "words/s", "ratio (range)", "peak GB"], rows)


if __name__ == "__main__":
    main()
