import json
import shutil
from copy import deepcopy

import numpy as np
import pytest
import torch

from fairseq_plugins.hooks.erasure import apply_eraser, mask_initial_state
from fairseq_plugins.layers import compute_weight_hash
from morphdata.annotation.labels import LabelTable
from probing.erasure import fit_erasers
from tests.helpers.commands import (
    parse_generate_output,
    read_file_lines,
    run_command,
    run_fairseq,
    write_text_file,
)
from tests.helpers.dumping import dump_vectors, load_fairseq_model
from tests.helpers.synthetic_dumps import create_synthetic_dump, read_csv_rows


@pytest.mark.slow
def test_the_feature_eraser_removes_the_feature_and_the_controls_do_not(tmp_path, label_table_path):
    dump = create_synthetic_dump(tmp_path / "dump")
    fit_erasers(dump, LabelTable(label_table_path), "gender", tmp_path / "e", layer="planted")
    rows = {row["eraser"]: row for row in read_csv_rows(tmp_path / "e/check.csv")}
    assert float(rows["feature"]["linear probe, balanced"]) < 0.6
    assert all(
        float(rows[name]["linear probe, balanced"]) > 0.75 for name in ("none", "dummy", "random")
    )
    states = np.load(dump / "planted.npy")
    erasers = (np.load(tmp_path / f"e/{name}.npz") for name in ("feature", "random"))
    sizes = [
        np.linalg.norm(states @ eraser["weight"].T + eraser["bias"] - states) for eraser in erasers
    ]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("side", "expected_layer"), [("source", "decoder.2"), ("target", "decoder.4")]
)
def test_the_erase_command_runs_without_fairseq(tmp_path, label_table_path, side, expected_layer):
    """It also selects a decoder-only model's default layer by the dump's side."""
    dump = create_synthetic_dump(tmp_path / "dump")
    for index in range(1, 5):
        shutil.copy(dump / "planted.npy", dump / f"decoder.{index}.npy")
    write_text_file(dump / "manifest.json", [json.dumps({"is_decoder_only": True, "side": side})])
    run_command(
        "morph-probe",
        "erase",
        dump,
        "--labels",
        label_table_path,
        "--feature gender --out",
        tmp_path / "e",
    )
    eraser = np.load(tmp_path / "e/feature.npz")
    assert list(eraser) == ["weight", "bias", "layer", "checkpoint_hash", "side"]
    assert (eraser["layer"], eraser["side"]) == (expected_layer, side)


def test_generation_decodes_from_the_erased_states(multitarget, data_bin, tmp_path):
    options = [data_bin, "--task multitarget_translation -t it --beam 2 --max-len-b 8 --path"]
    translations = {}
    for name, scale in (("identity", 1), ("zero", 0)):
        np.savez(tmp_path / name, weight=scale * np.eye(96), bias=np.zeros(96))
        extra = ["--eraser", tmp_path / f"{name}.npz", "--blind-initial-state" * (not scale)]
        translations[name] = parse_generate_output(
            run_fairseq("generate", *options, multitarget[0], *extra).stdout, "H"
        )
    references = read_file_lines(data_bin / "text/test.it")
    assert (
        sum(map(str.__eq__, translations["identity"], references, strict=True))
        > len(references) / 2
    )
    # Without the states and the initial state, the output depends only on the source length.
    pairs = {
        (len(reference.split()), output)
        for reference, output in zip(references, translations["zero"], strict=True)
    }
    assert len(pairs) == len({length for length, _ in pairs})


def test_an_eraser_maps_the_dumped_layer_of_its_own_checkpoint(
    single_target, multitarget, data_bin, tmp_path
):
    text = read_file_lines(data_bin / "text/probe.fr")
    top = dump_vectors(single_target, data_bin, tmp_path / "dump", text)["encoder.2"]
    write_text_file(
        tmp_path / "labels",
        ["word,x", *(f"mot{letter},{index % 2}" for index, letter in enumerate("abcdefghij"))],
    )
    # Few seeds leave both classes in each part of only ten types.
    labels = LabelTable(tmp_path / "labels")
    fit_erasers(tmp_path / "dump", labels, "x", tmp_path / "e", classes=["0", "1"], seed=1)
    model, task = load_fairseq_model(single_target)
    saved = np.load(path := tmp_path / "e/feature.npz")
    tokens, blind = task.src_dict.encode_line(text[0]).long()[None], deepcopy(model.encoder)
    original_output = model.encoder(tokens)
    apply_eraser(model.encoder, path)
    expected = top[: tokens.size(1) - 1] @ saved["weight"].T + saved["bias"]
    np.testing.assert_allclose(model.encoder(tokens).states[0, :-1].detach(), expected, atol=1e-4)
    mask_initial_state(blind, [])
    assert torch.equal(blind(tokens).states, original_output.states)
    assert not torch.equal(blind(tokens).cell, original_output.cell)
    with pytest.raises(ValueError, match="another checkpoint"):
        apply_eraser(load_fairseq_model(multitarget[0])[0].encoder, path)


def test_the_checkpoint_hash_is_validated_in_half_precision(multitarget, data_bin, tmp_path):
    options = [
        data_bin,
        "--task multitarget_translation -t it --beam 1 --max-len-b 2 --fp16 --path",
    ]
    for checkpoint_hash in (
        compute_weight_hash(load_fairseq_model(multitarget[0])[0].encoder),
        "other",
    ):
        np.savez(
            path := tmp_path / "e.npz",
            weight=np.eye(96),
            bias=np.zeros(96),
            checkpoint_hash=checkpoint_hash,
        )
        result = run_fairseq(
            "generate",
            *options,
            multitarget[0],
            "--eraser",
            path,
            expect_success=checkpoint_hash != "other",
        )
    assert "another checkpoint" in result.stderr
