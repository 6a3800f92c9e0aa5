import json
import shutil
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import morphoscope as ms
from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.prepare import CorpusConfig, prepare_corpus
from morphdata.corpus.subwords import SubwordSegmenter, get_model_path
from morphdata.files.text import read_lines
from morphoscope.dumping import writer as dump_writer
from morphoscope.models.batching import batch_by_length
from tests.helpers.commands import (
    SAMPLE_DIRECTORY,
    TINY_MODEL,
    create_toy_corpus,
    read_directory_files,
    read_file_lines,
    run_command,
    run_fairseq,
    write_text_file,
)
from tests.helpers.dumping import TEXT, dump_vectors, load_fairseq_model
from tests.helpers.random_models import save_translator

pytestmark = pytest.mark.slow

LAYERS = ["embedding", "encoder.1", "encoder.2"]


@torch.no_grad()
def compute_unbatched_states(model, ids):
    """Every layer's states for one unpadded sentence, through torch's LSTM module."""
    states = [model.encoder.embed_tokens(torch.tensor([ids]))]
    for layer in model.encoder.layers:
        states.append(layer.lstm(states[-1])[0])
    return [layer[0].numpy() for layer in states]


@pytest.mark.parametrize(("max_tokens", "window"), [(1, 1000), (20, 7), (5000, 1000)])
def test_vectors_equal_an_unbatched_forward_pass(
    multitarget, data_bin, tmp_path, monkeypatch, max_tokens, window
):
    monkeypatch.setattr(dump_writer, "_WINDOW_WORDS", window)
    actual = dump_vectors(
        multitarget[0], data_bin, tmp_path / "d", target_lang="it", max_tokens=max_tokens
    )
    model, task = load_fairseq_model(multitarget[0])
    dictionary = task.source_dictionary
    unbatched = []
    for line in filter(None, TEXT):
        ids = [
            dictionary.unk() if word[0] == "<" else dictionary.index(word)
            for word in line.split(" ")
        ]
        unbatched.append(
            [
                states[1:-1]
                for states in compute_unbatched_states(
                    model, [dictionary.index("<2it>"), *ids, dictionary.eos()]
                )
            ]
        )
    assert list(actual) == LAYERS
    for name, expected in zip(LAYERS, zip(*unbatched, strict=True), strict=True):
        np.testing.assert_allclose(actual[name], np.concatenate(expected), atol=1e-5)
    assert read_file_lines(tmp_path / "d/words.txt") == TEXT


@given(st.lists(st.integers(1, 3), max_size=300), st.integers(3, 200))
def test_unpadded_batches_partition_the_sentences_within_max_tokens(lengths, max_tokens):
    actual = list(batch_by_length(lengths, max_tokens, min_unpadded_count=40))
    assert sorted(index for batch in actual for index in batch) == list(range(len(lengths)))
    assert all(len(batch) * lengths[batch[0]] <= max_tokens for batch in actual)
    if lengths.count(3) >= 40:
        assert {lengths[index] for index in actual[0]} == {3}


def test_language_tag_changes_states_but_not_embeddings(multitarget, data_bin, tmp_path):
    it, en = (
        dump_vectors(multitarget[0], data_bin, tmp_path / language, target_lang=language)
        for language in ("it", "en")
    )
    assert np.array_equal(it["embedding"], en["embedding"])
    assert np.abs(it["encoder.2"] - en["encoder.2"]).max() > 0.01


def test_untrained_weights_are_random_and_seeded(single_target, data_bin, tmp_path):
    top_states = [
        dump_vectors(
            single_target, data_bin, tmp_path / f"d{index}", untrained=bool(seed), seed=seed or 1
        )["encoder.2"]
        for index, seed in enumerate([1, 1, 2, None])
    ]
    assert [np.array_equal(top_states[0], top) for top in top_states] == [True, True, False, False]


def test_cli_normalizes_bom_line_endings_and_unicode(single_target, data_bin, tmp_path):
    dump_vectors(single_target, data_bin, tmp_path / "clean", layers=["encoder.2"], dtype="float16")
    messy = "\r\n".join(TEXT).replace("'", "’").replace("é", "e\u0301").replace("a m", "a \t m")
    (tmp_path / "messy.fr").write_bytes(messy.encode("utf-8-sig"))
    options = ["--layers encoder.2 --dtype float16 --cpu --out", tmp_path / "messy"]
    run_command(
        "morph-dump", single_target, "--data", data_bin, "--input", tmp_path / "messy.fr", *options
    )
    assert read_directory_files(tmp_path / "messy") == read_directory_files(tmp_path / "clean")
    assert json.loads((tmp_path / "messy/manifest.json").read_text())["system"] == "fr-it"


def test_subwords_are_pooled_into_one_row_per_word(tmp_path):
    files = [LanguageFile.parse(str(path)) for path in create_toy_corpus(tmp_path, 40)]
    data = tmp_path / "bin"
    prepare_corpus(
        files, data, CorpusConfig(valid_size=2, test_size=2, sentencepiece=True, vocab_size=22)
    )
    run_fairseq("train", data, f"{TINY_MODEL} -s fr -t it --max-update 1 --save-dir", tmp_path)
    checkpoint, line = tmp_path / "checkpoint_last.pt", "motj \u200b été inconnu"
    subwords = [SubwordSegmenter.read(get_model_path(data, "fr"))(word) for word in line.split(" ")]
    assert max(map(len, subwords)) > 1
    model, task = load_fairseq_model(checkpoint)
    dictionary = task.source_dictionary
    states = compute_unbatched_states(
        model,
        [*(dictionary.index(subword) for word in subwords for subword in word), dictionary.eos()],
    )
    by_word = np.split(states[-1], np.cumsum([len(word) for word in subwords]))[:-1]
    for pooling, pool in {
        "first": lambda states: states[0],
        "last": lambda states: states[-1],
        "mean": lambda states: states.mean(0),
    }.items():
        actual = dump_vectors(checkpoint, data, tmp_path / pooling, [line], pooling=pooling)
        np.testing.assert_allclose(actual["encoder.2"], [pool(word) for word in by_word], atol=1e-5)
    get_model_path(data, "fr").unlink()
    with pytest.raises(ValueError, match="dictionary holds subwords"):
        dump_vectors(checkpoint, data, tmp_path / "unsegmented")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "pass --target-lang; this model translates into: en, it"),
        ({"target_lang": "de"}, "unknown --target-lang de; this model translates into: en, it"),
        (
            {"target_lang": "it", "layers": ["encoder.3"]},
            "expected one of: embedding, encoder.1, encoder.2",
        ),
        ({"target_lang": "it", "text": ["a", "b " * 10_001]}, "line 2: 10001 words"),
        ({"target_lang": "it", "text": ["", " "]}, "has no words"),
    ],
)
def test_invalid_input_leaves_no_output(multitarget, data_bin, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        dump_vectors(multitarget[0], data_bin, tmp_path / "d", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["d.txt"]


def test_mismatched_dictionary_is_rejected(single_target, swapped_data_bin, tmp_path):
    options = ["--input", write_text_file(tmp_path / "a.fr", TEXT), "--out", tmp_path / "d"]
    error = run_command(
        "morph-dump", single_target, "--data", swapped_data_bin, *options, expect_success=False
    )
    assert "source dictionary does not match the checkpoint" in error.stderr
    assert not (tmp_path / "d").exists()


def test_damaged_and_unsafe_checkpoints_are_rejected(single_target, data_bin, tmp_path):
    (tmp_path / "cut.pt").write_bytes(single_target.read_bytes()[:5000])
    torch.save({"model": shutil.copy}, tmp_path / "unsafe.pt")
    for name, message in {
        "cut.pt": "is truncated",
        "unsafe.pt": "not safe to load: shutil.copy",
    }.items():
        with pytest.raises(ValueError, match=message):
            dump_vectors(tmp_path / name, data_bin, tmp_path / "d")


def test_tokenized_text_is_lowercased_for_a_lowercased_model(single_target, data_bin):
    model = ms.load(single_target, data=data_bin)
    cased, plain = model.dump(["Mota MOTB ."]), model.dump(["mota motb ."])
    assert cased.words == plain.words and np.array_equal(cased["encoder.1"], plain["encoder.1"])
    assert model.dump(["Mota MOTB ."], tokenize=False).words == ["Mota", "MOTB", "."]


def test_dump_pair_rejects_shifted_lines_unless_any_text_is_set(tmp_path):
    save_translator("marian", tmp_path / "model")
    model = ms.load(f"hf:{tmp_path / 'model'}")
    source, target = (
        [line[:150] for line in islice(read_lines(SAMPLE_DIRECTORY / f"europarl.{code}.gz"), 101)]
        for code in ("fr", "it")
    )
    assert len(model.dump_pair(source, target)[1].sentences) == 101
    with pytest.raises(ms.InputError, match="1 earlier; the files look shifted"):
        model.dump_pair(source[:-1], target[1:], tmp_path / "source", tmp_path / "target")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert len(model.dump_pair(source[:-1], target[1:], any_text=True)[1].sentences) == 100
