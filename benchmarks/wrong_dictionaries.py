"""How often a plain fairseq checkpoint detects a wrong dictionary (docs/dumping.md).

python -m benchmarks.wrong_dictionaries DATA OUT [--models lstm,transformer] [--trials 5]

It trains small stock models without the plugin. Checkpoints in OUT are reused.
"""

import argparse
import shutil
import subprocess
import sys
from collections import Counter
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

import morphoscope as ms
from benchmarks.markdown import print_markdown_table
from fairseq_plugins import safe_loading
from morphdata.corpus.subwords import SubwordSegmenter
from morphdata.files.text import read_lines, write_lines
from morphdata.tokenization.moses import MosesTokenizer

LINE_COUNT, VOCABULARY_SIZE = 12_000, 2_000
SIZES = "--encoder-embed-dim 48 --decoder-embed-dim 48 --encoder-layers 1 --decoder-layers 1"
LSTM = f"--arch lstm {SIZES} --decoder-out-embed-dim 48 --encoder-bidirectional"
TRANSFORMER = (
    f"--arch transformer {SIZES} --encoder-ffn-embed-dim 96 --decoder-ffn-embed-dim 96 "
    "--encoder-attention-heads 2 --decoder-attention-heads 2"
)
ADAM = "--optimizer adam --lr 5e-3 --max-update"
type Entries = list[tuple[str, int]]


class Recipe(NamedTuple):
    arguments: str
    corpus: str = "europarl-friten"
    languages: tuple[str, str] = ("fr", "it")
    dictionary: str = "sorted"  # Or `joined`, `shuffled`, `alphabetical`, or `reused`.
    line_count: int = LINE_COUNT


RECIPES = {
    "lstm": Recipe(f"{LSTM} {ADAM} 600"),
    "transformer": Recipe(f"{TRANSFORMER} {ADAM} 600"),
    "shuffled-before-training": Recipe(f"{LSTM} {ADAM} 200", dictionary="shuffled"),
    "reused-dictionary": Recipe(f"{TRANSFORMER} {ADAM} 200", dictionary="reused"),
    "five-updates": Recipe(f"{LSTM} {ADAM} 5"),
    "overfitted": Recipe(f"{TRANSFORMER} {ADAM} 700", line_count=700),
    "lstm-overfitted": Recipe(f"{LSTM} {ADAM} 900 --lr 3e-2", line_count=500),
    "alphabetical-before-training": Recipe(f"{TRANSFORMER} {ADAM} 400", dictionary="alphabetical"),
    # Held out while the check's thresholds were chosen.
    "subwords-joined": Recipe(
        f"{TRANSFORMER} --share-all-embeddings {ADAM} 500", "tatoeba-ende", ("en", "de"), "joined"
    ),
    "transformer-german": Recipe(f"{TRANSFORMER} {ADAM} 700", "tatoeba-ende", ("en", "de")),
    "lstm-spanish": Recipe(f"{LSTM} {ADAM} 400", "tatoeba-enes", ("en", "es")),
    "lstm-sgd": Recipe(
        f"{LSTM} --optimizer sgd --lr 1 --clip-norm 5 --max-update 300",
        "tatoeba-enfr",
        ("en", "fr"),
    ),
}


@cache
def read_tokenized(data_directory: Path, corpus: str, language: str, start: int = 0) -> list[str]:
    """Return up to `LINE_COUNT` lines. `start` 0 and 1 give disjoint samples of the corpus."""
    lines = list(read_lines(data_directory / corpus / f"train.{language}.gz"))
    step = max(2, len(lines) // LINE_COUNT)
    return list(map(MosesTokenizer(language).tokenize_line, islice(lines[start::step], LINE_COUNT)))


def count_tokens(lines: list[str]) -> Counter[str]:
    return Counter(token for line in lines for token in line.split())


def build_entries(lines: list[str]) -> Entries:
    """Sort as fairseq-preprocess does: by count, and then by spelling."""
    return sorted(count_tokens(lines).items(), key=lambda item: (-item[1], item[0]))[
        :VOCABULARY_SIZE
    ]


def write_entries(path: Path, entries: Entries) -> None:
    write_lines(path, (f"{symbol} {count}" for symbol, count in entries))


def train_model(data_directory: Path, directory: Path, recipe: Recipe) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    texts = [
        read_tokenized(data_directory, recipe.corpus, language) for language in recipe.languages
    ]
    texts = [lines[: recipe.line_count] for lines in texts]
    if recipe.dictionary == "joined":
        segment = SubwordSegmenter.train(count_tokens(texts[0] + texts[1]), VOCABULARY_SIZE)
        texts = [
            [
                " ".join(subword for word in line.split() for subword in segment(word))
                for line in text
            ]
            for text in texts
        ]
    source, target = recipe.languages
    for language, lines in zip(recipe.languages, texts, strict=True):
        write_lines(directory / f"train.{source}-{target}.{language}", lines)
        entries = build_entries(texts[0] + texts[1] if recipe.dictionary == "joined" else lines)
        if recipe.dictionary == "reused":
            entries = build_entries(read_tokenized(data_directory, "bible5", language))
        elif recipe.dictionary == "alphabetical":
            entries.sort()
        elif recipe.dictionary == "shuffled":
            entries = [
                entries[index] for index in np.random.default_rng(0).permutation(len(entries))
            ]
        write_entries(directory / f"dict.{language}.txt", entries)
    options = f"{recipe.arguments} -s {source} -t {target} --dataset-impl raw --max-tokens 800"
    options += " --cpu --num-workers 0 --data-buffer-size 0 --disable-validation --dropout 0"
    options += " --no-epoch-checkpoints --log-format json"
    command = [Path(sys.executable).with_name("fairseq-train"), directory, *options.split()]
    with (directory / "train.log").open("w") as log:
        subprocess.run([*command, "--save-dir", directory], stdout=log, stderr=log, check=True)


def read_entries(path: Path) -> Entries:
    return [(symbol, int(count)) for symbol, count in map(str.split, read_lines(path))]


def permute_entries(entries: Entries, rng: np.random.Generator, start: int = 0) -> Entries:
    return entries[:start] + [
        entries[start + index] for index in rng.permutation(len(entries) - start)
    ]


def permute_symbols(entries: Entries, rng: np.random.Generator) -> Entries:
    rows = zip(permute_entries(entries, rng), entries, strict=True)
    return [(symbol, count) for (symbol, _), (_, count) in rows]


def permute_counts(entries: Entries, rng: np.random.Generator) -> Entries:
    rows = zip(entries, permute_entries(entries, rng), strict=True)
    return [(symbol, count) for (symbol, _), (_, count) in rows]


def swap_two_entries(entries: Entries, rng: np.random.Generator) -> Entries:
    first, second = rng.choice(len(entries), 2, replace=False)
    swapped = list(entries)
    swapped[first], swapped[second] = entries[second], entries[first]
    return swapped


# By name: the change, and whether it is random. The first three keep the dictionary correct.
CHANGES = {
    "Correct": (lambda entries, _: entries, False),
    "Correct, all counts 1": (lambda entries, _: [(symbol, 1) for symbol, _ in entries], False),
    "Correct, counts shuffled": (permute_counts, True),
    "Lines shuffled": (permute_entries, True),
    "Symbols shuffled, counts in order": (permute_symbols, True),
    "Lines shuffled after the first 100": (
        lambda entries, rng: permute_entries(entries, rng, 100),
        True,
    ),
    "Sorted alphabetically": (lambda entries, _: sorted(entries), False),
    "Reversed": (lambda entries, _: entries[::-1], False),
    "Two random lines swapped": (swap_two_entries, True),
}


def is_rejected(checkpoint: Path, dictionaries: dict[str, Entries], directory: Path) -> bool:
    for language, entries in dictionaries.items():
        write_entries(directory / f"dict.{language}.txt", entries)
    try:
        ms.load(checkpoint, data=directory, device="cpu")
    except ms.InputError as error:
        if "does not match the checkpoint" not in str(error):
            raise
        return True
    return False


def generate_trials(data_directory: Path, directory: Path, recipe: Recipe, trial_count: int):
    """Yield a change's name and both dictionaries. A permutation changes one side at a time."""
    originals = {name: read_entries(directory / f"dict.{name}.txt") for name in recipe.languages}
    rng = np.random.default_rng(1)
    sides = [[language] for language in recipe.languages]
    for name, (change, is_random) in CHANGES.items():
        for languages in [recipe.languages] if recipe.dictionary == "joined" else sides:
            for _ in range(trial_count if is_random else 1):
                changed = change(originals[languages[0]], rng)
                yield name, originals | dict.fromkeys(languages, changed)
    if recipe.dictionary == "sorted":
        for name, corpus in (
            ("From other lines of the corpus", recipe.corpus),
            *(
                ("From another corpus", other_corpus)
                for other_corpus in ("bible5", "europarl5", "wesnoth5")
            ),
        ):
            texts = (
                read_tokenized(data_directory, corpus, language, 1) for language in recipe.languages
            )
            yield (
                name,
                {
                    language: build_entries(lines)[: len(originals[language])]
                    for language, lines in zip(recipe.languages, texts, strict=True)
                },
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--models", default=",".join(RECIPES))
    parser.add_argument("--trials", type=int, default=5)
    options = parser.parse_args()
    outcomes: dict[str, dict[str, list[bool]]] = {}
    for model in options.models.split(","):
        directory, recipe = options.out / model, RECIPES[model]
        if not (checkpoint := directory / "checkpoint_last.pt").exists():
            train_model(options.data, directory, recipe)
        state = safe_loading.load(checkpoint)
        state.pop("last_optimizer_state", None)
        torch.save(state, stripped := directory / "without_optimizer.pt")
        (trial_directory := directory / "trial").mkdir(exist_ok=True)
        for change, dictionaries in generate_trials(
            options.data, directory, recipe, options.trials
        ):
            row = outcomes.setdefault(change, {})
            for column, path in (("with optimizer", checkpoint), ("without", stripped)):
                was_rejected = is_rejected(path, dictionaries, trial_directory)
                row.setdefault(column, []).append(was_rejected)
                row.setdefault(f"{model}, {column}", []).append(was_rejected)
        shutil.rmtree(trial_directory)
    for suffix in ("with optimizer", "without"):
        columns = [suffix, *(f"{model}, {suffix}" for model in options.models.split(","))]
        rows = [
            [
                change,
                *(
                    f"{sum(row[column])}/{len(row[column])}" if column in row else ""
                    for column in columns
                ),
            ]
            for change, row in outcomes.items()
        ]
        print_markdown_table(["Rejected", *columns], rows)


if __name__ == "__main__":
    main()
