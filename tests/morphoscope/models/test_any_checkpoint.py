"""Dumps of fairseq's built-in architectures equal their own forward passes."""

import io
import json
import shutil
from argparse import Namespace

import numpy as np
import pytest
import torch
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

import morphoscope as ms
from morphdata.dump import Dump
from morphoscope.models.submodules import list_layers
from tests.helpers.commands import read_file_lines, write_text_file
from tests.helpers.dumping import TEXT, dump_vectors, load_fairseq_model, read_vectors
from tests.helpers.stock_models import ARCHITECTURES, train_stock_models

pytestmark = pytest.mark.slow

SOURCE = ["mota motb motc", "", "motj", "motd __it__ inconnu mote motf", "motb"]
TARGET = ["ita itb", "itc", "itj iti ith itg itf itf", "itd ite itf", ""]


@pytest.fixture(scope="module")
def checkpoints(data_bin, tmp_path_factory):
    return train_stock_models(ARCHITECTURES, data_bin, tmp_path_factory.mktemp("stock"))


def encode_words(dictionary, line):
    return [
        dictionary.index("<unk>" if word[0] in "<_" else word) for word in line.split(" ") if word
    ]


def run_encoder(model, tokens, **options):
    return model.encoder(torch.tensor([tokens]), torch.tensor([len(tokens)]), **options)


def assert_rows_close(actual, sentences):
    np.testing.assert_allclose(actual, torch.cat(sentences).detach(), atol=1e-5, rtol=1e-5)


def test_fused_lstm_layers_match_the_forward_pass(checkpoints, data_bin, tmp_path):
    actual = dump_vectors(checkpoints["lstm"], data_bin, tmp_path / "d")
    model, task = load_fairseq_model(checkpoints["lstm"])
    first_layer = torch.nn.LSTM(8, 8, bidirectional=True)
    first_layer.load_state_dict(
        {key: weight for key, weight in model.encoder.lstm.state_dict().items() if "_l0" in key}
    )
    lines = [[*encode_words(task.src_dict, line), task.src_dict.eos()] for line in TEXT if line]
    embedded = [model.encoder.embed_tokens(torch.tensor(tokens)) for tokens in lines]
    assert list(actual) == ["embedding", "encoder.1", "encoder.2"]
    assert_rows_close(actual["embedding"], [embeddings[:-1] for embeddings in embedded])
    assert_rows_close(
        actual["encoder.1"], [first_layer(embeddings)[0][:-1] for embeddings in embedded]
    )
    assert_rows_close(
        actual["encoder.2"], [run_encoder(model, tokens)[0][:-1, 0] for tokens in lines]
    )


def test_cell_states_and_directions_match_the_lstm(single_target, data_bin, tmp_path):
    names = ["encoder.1", "encoder.1.backward", "encoder.1.cell", "encoder.1.forward"]
    actual = dump_vectors(single_target, data_bin, tmp_path / "d", layers=names)
    halves = [actual["encoder.1.forward"], actual["encoder.1.backward"]]
    assert np.array_equal(np.hstack(halves), actual["encoder.1"])
    model, task = load_fairseq_model(single_target)
    lstm, cells = model.encoder.layers[0].lstm, []
    for line in filter(None, TEXT):
        embeddings = model.encoder.embed_tokens(
            torch.tensor([*encode_words(task.src_dict, line), 2])
        )
        # A direction's cell state at a word is its final one for the sentence truncated there.
        for index in range(len(embeddings) - 1):
            cells.append(
                torch.cat(
                    [lstm(embeddings[: index + 1])[1][1][0], lstm(embeddings[index:])[1][1][1]]
                )[None]
            )
    assert_rows_close(actual["encoder.1.cell"], cells)


def test_transformer_layers_and_submodules_match_the_forward_pass(checkpoints, data_bin, tmp_path):
    names = ["encoder.1", "encoder.2", "encoder.layers.0.fc1", "encoder.layers.1"]
    actual = dump_vectors(checkpoints["transformer"], data_bin, tmp_path / "d", layers=names)
    model, task = load_fairseq_model(checkpoints["transformer"])
    fc1_outputs = []
    model.encoder.layers[0].fc1.register_forward_hook(
        lambda *call: fc1_outputs.append(call[2][:-1, 0])
    )
    lines = [[*encode_words(task.src_dict, line), 2] for line in TEXT if line]
    outputs = [run_encoder(model, tokens, return_all_hiddens=True) for tokens in lines]
    assert_rows_close(
        actual["encoder.1"], [output["encoder_states"][1][:-1, 0] for output in outputs]
    )
    assert_rows_close(
        actual["encoder.layers.1"], [output["encoder_states"][2][:-1, 0] for output in outputs]
    )
    assert_rows_close(actual["encoder.2"], [output["encoder_out"][0][:-1, 0] for output in outputs])
    assert_rows_close(actual["encoder.layers.0.fc1"], fc1_outputs)


@pytest.mark.parametrize("name", [*ARCHITECTURES, "lazy"])
def test_batched_forced_decoding_matches_unbatched(
    name, checkpoints, multitarget, data_bin, tmp_path
):
    checkpoint = checkpoints.get(name, multitarget[0])
    public_model = ms.load(checkpoint, data=data_bin, target_lang="it")
    public_model.dump_pair(SOURCE, TARGET, tmp_path / "source", tmp_path / "target")
    model, task = load_fairseq_model(checkpoint)
    source_dictionary, target_dictionary = task.source_dictionary, task.target_dictionary
    tag = {"multilingual": "__it__", "lazy": "<2it>"}.get(name)
    source_prefix = [source_dictionary.index(tag)] if tag else []
    target_prefix = [
        target_dictionary.eos(),
        *([target_dictionary.index(tag)] if name == "multilingual" else []),
    ]
    expected, alignments, encoder_states = [], [], []
    for source, target in zip(SOURCE, TARGET, strict=True):
        encoded = run_encoder(
            model,
            [*source_prefix, *encode_words(source_dictionary, source), source_dictionary.eos()],
        )
        logits, extra = model.decoder(
            torch.tensor([target_prefix + encode_words(target_dictionary, target)]), encoded
        )
        attention = (extra["attn"][0] if isinstance(extra, dict) else extra)[
            0, len(target_prefix) - 1 : -1
        ]
        expected.append(logits[0, len(target_prefix) - 1 : -1])
        source_indices = attention[:, len(source_prefix) : -1].argmax(1).tolist() if source else []
        alignments.append(
            " ".join(
                f"{source_index}-{target_index}"
                for target_index, source_index in enumerate(source_indices)
            )
        )
        if isinstance(encoded, dict):
            encoder_states.append(encoded["encoder_out"][0][len(source_prefix) : -1, 0])
    actual = read_vectors(tmp_path / "target")
    assert list(actual) == ["decoder.1", "decoder.2", "decoder.output"]
    output_layer = model.decoder.output_layer
    assert_rows_close(output_layer(torch.from_numpy(actual["decoder.output"])).detach(), expected)
    assert read_file_lines(tmp_path / "target/alignment.txt") == alignments
    assert read_file_lines(tmp_path / "target/words.txt") == TARGET
    if encoder_states:
        assert_rows_close(read_vectors(tmp_path / "source")["encoder.2"], encoder_states)
        assert np.array_equal(actual["decoder.2"], actual["decoder.output"])
    if name == "lazy":
        state, steps = {}, []
        encoded = run_encoder(
            model, [*source_prefix, *encode_words(source_dictionary, SOURCE[0]), 2]
        )
        for word in (2, target_dictionary.index("ita")):
            model.decoder(torch.tensor([[word]]), encoded, state)
            steps.append(model.decoder.get_incremental_state(state, "cached")[-1].hidden[0])
        assert_rows_close(actual["decoder.1"][:2], steps)


def test_every_listed_layer_can_be_dumped(checkpoints, data_bin, tmp_path):
    for name in ("lstm", "transformer"):
        model = ms.load(checkpoints[name], data=data_bin)
        layer_names = [layer for layer, _ in list_layers(model.adapter)]
        source, target = model.dump_pair(["mota ita"], ["mota ita"], layers=layer_names)
        assert sorted([*source, *target]) == sorted(layer_names)
    assert (
        "decoder.layers.1.fc2" in layer_names
        and "encoder.layers.0.dropout_module" not in layer_names
    )
    with pytest.raises(ValueError, match="one vector per token"):
        dump_vectors(
            checkpoints[name], data_bin, tmp_path / "d", layers=["encoder.layers.0.dropout_module"]
        )


def test_line_longer_than_max_positions_is_rejected(checkpoints, data_bin, tmp_path):
    with pytest.raises(ValueError, match=r"line 2: 40 tokens, but the model's positions end at 39"):
        dump_vectors(
            checkpoints["transformer"], data_bin, tmp_path / "d", ["mota " * 39, "mota " * 40]
        )
    assert (
        len(
            dump_vectors(checkpoints["lstm"], data_bin, tmp_path / "d", ["mota " * 1100])[
                "encoder.2"
            ]
        )
        == 1100
    )


def replace_source_symbols(data_bin, directory, symbols):
    """Copy `data_bin`, and replace the source dictionary's symbols."""
    shutil.copytree(data_bin, directory)
    size = len(read_file_lines(directory / "dict.fr.txt"))
    write_text_file(directory / "dict.fr.txt", [f"{symbol} 1" for symbol in symbols[:size]])
    return directory


def test_bpe_dump_is_equal_for_segmented_and_unsegmented_input(checkpoints, data_bin, tmp_path):
    symbols = ["qu@@", "'", "au@@", "j@@", "o@@", "u@@", "r@@", "d@@", "'@@", "h@@", "ui", "a"]
    data_directory = replace_source_symbols(data_bin, tmp_path / "bin", symbols)
    subwords = "qu@@ ' au@@ j@@ o@@ u@@ r@@ d@@ '@@ h@@ ui a"
    actual = dump_vectors(
        checkpoints["transformer"], data_directory, tmp_path / "pieces", [subwords], pooling="first"
    )
    assert read_file_lines(tmp_path / "pieces/words.txt") == ["qu' aujourd'hui a"]
    model, task = load_fairseq_model(checkpoints["transformer"], data=str(data_directory))
    states = run_encoder(model, [*map(task.src_dict.index, subwords.split()), 2])["encoder_out"][0]
    assert_rows_close(actual["encoder.2"], [states[[0, 2, 11], 0]])
    for codes in (["#version: 0.2", "q u", "a u", "u i</w>"], ["q u 9", "a u 8", "u i</w> 7"]):
        write_text_file(data_directory / "bpecodes", codes)
        output_directory = tmp_path / f"words{len(codes)}"
        words = dump_vectors(
            checkpoints["transformer"],
            data_directory,
            output_directory,
            ["qu' aujourd'hui a"],
            pooling="first",
        )
        assert np.array_equal(words["encoder.2"], actual["encoder.2"])


def test_words_that_sentencepiece_changes_or_drops_keep_one_row(checkpoints, data_bin, tmp_path):
    file, text = io.BytesIO(), ["qu' aujourd'hui fin a b"]
    options = {"vocab_size": 30, "hard_vocab_limit": False, "minloglevel": 2}
    SentencePieceTrainer.train(sentence_iterator=iter(text * 9), model_writer=file, **options)
    processor = SentencePieceProcessor(model_proto=file.getvalue())
    symbols = ["▁", *({processor.id_to_piece(index) for index in range(3, len(processor))} - {"▁"})]
    data_directory = replace_source_symbols(data_bin, tmp_path / "bin", ["▁", *sorted(symbols[1:])])
    (data_directory / "sentencepiece.bpe.model").write_bytes(file.getvalue())
    words = ["qu'", "\u200b", "ﬁn", "a\u00a0b", "aujourd'hui"]
    subwords = [processor.encode(word, out_type=str) or ["<unk>"] for word in words]
    assert subwords[1] == ["<unk>"] and "".join(subwords[2]) == "▁fin"
    actual = dump_vectors(checkpoints["lstm"], data_directory, tmp_path / "d", [" ".join(words)])
    model, task = load_fairseq_model(checkpoints["lstm"], data=str(data_directory))
    states = run_encoder(
        model, [*(task.src_dict.index(subword) for word in subwords for subword in word), 2]
    )[0]
    assert_rows_close(
        actual["encoder.2"], [states[np.cumsum([len(word) for word in subwords]) - 1, 0]]
    )
    dump_vectors(
        checkpoints["lstm"], data_directory, tmp_path / "pieces", ["▁qu ' ▁ ▁ aujourd ' hui"]
    )
    assert read_file_lines(tmp_path / "pieces/words.txt") == ["qu' ▁ aujourd'hui"]


def test_sharded_dump_equals_unsharded_dump(single_target, data_bin, tmp_path):
    unsharded = dump_vectors(single_target, data_bin, tmp_path / "whole")
    model, output_directory = ms.load(single_target, data=data_bin), tmp_path / "d"
    for shard_id in range(7):  # More shards than lines.
        if shard_id:
            with pytest.raises(ValueError, match=f"shard-{shard_id}-of-7 is missing"):
                Dump(output_directory)
        model.dump(TEXT, output_directory, shard_id=shard_id, num_shards=7)
    assert list(Dump(output_directory).sentences) == TEXT
    for name, shard_vectors in read_vectors(output_directory).items():
        np.testing.assert_allclose(shard_vectors, unsharded[name], atol=1e-5)
    model.dump(TEXT[::-1], output_directory, shard_id=3, num_shards=7, overwrite=True)
    with pytest.raises(ValueError, match="shard-3-of-7: its input text differs"):
        Dump(output_directory)


def test_legacy_args_checkpoint_matches_cfg_checkpoint(checkpoints, data_bin, tmp_path):
    state = torch.load(checkpoints["transformer"], weights_only=True)
    state["args"] = Namespace(**vars(state.pop("cfg")["model"]))
    torch.save(state, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    old = dump_vectors(tmp_path / "old.pt", data_bin, tmp_path / "old")
    new = dump_vectors(checkpoints["transformer"], data_bin, tmp_path / "new")
    assert np.array_equal(old["encoder.2"], new["encoder.2"])
    assert json.loads((tmp_path / "old/manifest.json").read_text())["training_seed"] == 1


def test_code_in_checkpoint_options_is_not_executed(checkpoints, data_bin, tmp_path):
    state = torch.load(checkpoints["lstm"], weights_only=True)
    state["cfg"]["model"].decoder_attention = f"open({str(tmp_path / 'ran')!r}, 'w')"
    torch.save(state, tmp_path / "with_code.pt")
    with pytest.raises(ValueError, match="holds code"):
        dump_vectors(tmp_path / "with_code.pt", data_bin, tmp_path / "d")
    assert not (tmp_path / "ran").exists()
