"""A plain fairseq checkpoint rejects a dictionary that its weights contradict, and no other."""

import random
from collections import Counter
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fairseq.data import Dictionary

import morphoscope as ms
from fairseq_plugins import safe_loading
from morphdata.files.text import read_lines
from morphoscope.models.fairseq.dictionary_check import (
    find_frequency_conflict,
    find_spelling_conflict,
    find_terminator_conflict,
)
from morphoscope.models.fairseq.row_statistics import RowStatistics, read_training_summary
from morphoscope.models.seq2seq import ForcedDecodingOutput
from tests.helpers.commands import SAMPLE_DIRECTORY, read_file_lines, run_command, write_text_file

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stock")
    for language in ("fr", "it"):
        lines = list(islice(read_lines(SAMPLE_DIRECTORY / f"europarl.{language}.gz"), 600))
        write_text_file(directory / f"train.fr-it.{language}", lines)
        counts = Counter(" ".join(lines).split()).most_common(1000)
        write_text_file(
            directory / f"dict.{language}.txt", [f"{word} {count}" for word, count in counts]
        )
    options = "--arch lstm --encoder-embed-dim 8 --decoder-embed-dim 8 --decoder-out-embed-dim 8"
    options += " -s fr -t it --dataset-impl raw --optimizer adam --lr 0.02 --max-tokens 600"
    options += " --max-update 40 --cpu --num-workers 0 --data-buffer-size 0 --disable-validation"
    run_command("fairseq-train", directory, options, "--save-dir", directory)
    return directory / "checkpoint_last.pt"


def shuffle_lines(lines, start=0):
    return lines[:start] + random.Random(0).sample(lines[start:], len(lines) - start)


def combine_columns(symbol_lines, count_lines):
    rows = zip(symbol_lines, count_lines, strict=True)
    return [f"{symbols.split()[0]} {counts.split()[1]}" for symbols, counts in rows]


def write_dictionaries(checkpoint, directory, language, transform):
    for name in ("fr", "it"):
        lines = read_file_lines(checkpoint.with_name(f"dict.{name}.txt"))
        write_text_file(
            directory / f"dict.{name}.txt", transform(lines) if name == language else lines
        )
    return directory


@pytest.mark.parametrize(("language", "side"), [("fr", "source"), ("it", "target")])
@pytest.mark.parametrize(
    "transform",
    [
        shuffle_lines,
        sorted,
        lambda lines: lines[::-1],
        lambda lines: shuffle_lines(lines, 50),
        lambda lines: combine_columns(shuffle_lines(lines), lines),
    ],
    ids=["shuffled", "alphabetical", "reversed", "tail shuffled", "symbols shuffled"],
)
def test_a_permuted_dictionary_is_rejected(checkpoint, tmp_path, language, side, transform):
    data_directory = write_dictionaries(checkpoint, tmp_path, language, transform)
    for is_untrained in (False, True):
        with pytest.raises(ms.InputError, match=f"the {side} dictionary does not match"):
            ms.load(checkpoint, data=data_directory, untrained=is_untrained)
    assert ms.load(checkpoint, data=data_directory, trust_dictionaries=True).name == "fr-it"


@pytest.mark.parametrize("language", ["fr", "it"])
@pytest.mark.parametrize(
    "transform",
    [
        list,
        lambda lines: combine_columns(lines, ["word 1"] * len(lines)),
        lambda lines: combine_columns(lines, [f"word {index}" for index in range(len(lines))]),
        lambda lines: combine_columns(lines, shuffle_lines(lines)),
    ],
    ids=["unchanged", "constant counts", "ids as counts", "shuffled counts"],
)
def test_correct_symbols_are_accepted_with_any_counts(checkpoint, tmp_path, language, transform):
    data_directory = write_dictionaries(checkpoint, tmp_path, language, transform)
    assert ms.load(checkpoint, data=data_directory).name == "fr-it"


@pytest.mark.parametrize("optimizer", ["stripped", "flattened"])
def test_permutation_is_detected_with_stripped_or_flattened_optimizer(
    checkpoint, tmp_path, optimizer
):
    state = safe_loading.load(checkpoint)
    optimizer_state = state.pop("last_optimizer_state")["state"]
    if optimizer == "flattened":
        moments = torch.cat(
            [optimizer_state[key]["exp_avg_sq"].flatten() for key in sorted(optimizer_state)]
        )
        groups = [{"params": [0]}]
        state["last_optimizer_state"] = {
            "state": {0: {"exp_avg_sq": moments}},
            "param_groups": groups,
        }
        for weight in state["model"].values():
            weight.fill_(1)  # Only the moments can reveal the permutation.
    torch.save(state, path := tmp_path / "model.pt")
    assert ms.load(path, data=checkpoint.parent).name == "fr-it"
    with pytest.raises(ms.InputError, match="the target dictionary does not match"):
        ms.load(path, data=write_dictionaries(checkpoint, tmp_path, "it", shuffle_lines))


def test_the_training_summary_comes_from_the_meters(checkpoint):
    summary = read_training_summary(safe_loading.load(checkpoint))
    token_count = sum(
        len(line.split()) + 1 for line in read_file_lines(checkpoint.with_name("train.fr-it.it"))
    )
    assert token_count / 2 <= summary.epoch_token_count <= token_count
    assert 4 < summary.loss < np.log2(1004)
    assert read_training_summary({"extra_state": {}}) is None


@pytest.mark.parametrize("scale", [0, 1], ids=["unused rows", "random tokens"])
def test_unskewed_moments_give_no_conflict(checkpoint, scale):
    entries = map(str.split, shuffle_lines(read_file_lines(checkpoint.with_name("dict.fr.txt"))))
    symbols, counts = zip(*entries, strict=True)
    moments = scale * np.random.default_rng(0).exponential(size=len(symbols))
    statistics = RowStatistics([moments], [], [])
    assert find_frequency_conflict(symbols, list(map(int, counts)), statistics) is None


def test_unrelated_embeddings_of_one_stem_are_a_conflict():
    rng = np.random.default_rng(0)
    stems = ["".join(rng.choice(list("abcdefgh"), 6)) for _ in range(400)]
    symbols = [stem + ending for ending in ("are", "ato") for stem in stems]
    embeddings = np.tile(rng.normal(size=(400, 16)), (2, 1)) + rng.normal(size=(800, 16))
    statistics = RowStatistics([], [], [embeddings])
    assert find_spelling_conflict(symbols, statistics) is None
    assert "unrelated embeddings" in find_spelling_conflict(shuffle_lines(symbols), statistics)
    assert find_spelling_conflict([f"w{row:05}" for row in range(800)], statistics) is None


@pytest.mark.parametrize(
    ("last_symbol", "first_symbol", "is_rejected"),
    [(".", "la", False), ("di", "la", True), ("di", ".", False), ("<sep>", "la", False)],
)
def test_word_as_sentence_terminator_is_a_conflict(last_symbol, first_symbol, is_rejected):
    dictionary = Dictionary()
    for symbol in ["di", ".", "la", "<sep>", *(f"w{row}" for row in range(100))]:
        dictionary.add_symbol(symbol)

    def force_targets(_encoded, _source_indices, targets):
        logprobs = torch.full((len(targets), len(targets[0]) + 1), -9.0)
        for row, target in enumerate(targets):
            logprobs[row, 0] *= dictionary[target[0]] != first_symbol
            logprobs[row, len(target)] *= dictionary[target[-1]] != last_symbol
        return ForcedDecodingOutput(logprobs, None)

    seq2seq = SimpleNamespace(
        encode_sources=list, force_targets=force_targets, target=SimpleNamespace(prefix=[2])
    )
    conflict = find_terminator_conflict(SimpleNamespace(seq2seq=seq2seq), dictionary)
    assert bool(conflict) == is_rejected
