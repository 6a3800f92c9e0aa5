"""Checkpoints saved by older fairseq releases, in the formats of the published models."""

import shutil

import numpy as np
import pytest
import torch

import morphoscope as ms
from fairseq_plugins import safe_loading
from tests.helpers.commands import ROOT, read_file_lines

STORED_DIRECTORY = ROOT / "tests/stored/old-fairseq"
WORDS = ["l'", "ordre", "est", "peut-être", '"', "clos", '"', "."]
LAST_SUBWORD_INDICES = [0, 3, 4, 10, 15, 19, 24, 25]
SOURCE, TARGET = "a b c b", "c a"


@pytest.mark.filterwarnings("ignore:.*weight_norm")  # fairseq's convolutions use it.
@pytest.mark.parametrize(
    "checkpoint", sorted(STORED_DIRECTORY.glob("*.pt")), ids=lambda path: path.stem
)
def test_states_match_the_release_that_saved_the_checkpoint(checkpoint):
    model = ms.load(checkpoint, source_lang="fr", target_lang="en")
    expected = np.load(checkpoint.with_suffix(".npy"))
    for text in (['L\'ordre est peut-être "clos".'], [" ".join(WORDS)]):
        dump = model.dump(text)
        assert dump.words == WORDS
        np.testing.assert_allclose(
            dump[dump.layer_names[-1]], expected[LAST_SUBWORD_INDICES], atol=1e-5
        )
    dump = model.dump(STORED_DIRECTORY / "pieces.fr")
    assert dump.words[:3] == WORDS[:3]
    np.testing.assert_allclose(dump[dump.layer_names[-1]][:3], expected[[0, 3, 4]], atol=1e-5)


def save_modified_checkpoint(name, directory, modify):
    state = safe_loading.load(STORED_DIRECTORY / f"multilingual/{name}.pt")
    modify(state)
    torch.save(state, directory / "model.pt")
    shutil.copy(STORED_DIRECTORY / "multilingual/dict.txt", directory)
    return directory / "model.pt"


def assert_states_match(checkpoint, name, tag_count):
    """`tag_count` is the number of tags before the words, on each side."""
    model = ms.load(checkpoint, source_lang="fr", target_lang="it")
    encoder, decoder = model.dump_pair([SOURCE], [TARGET])
    expected = np.load(STORED_DIRECTORY / f"multilingual/{name}.npz")
    np.testing.assert_allclose(encoder["encoder.1"], expected["source"][tag_count:][:4], atol=1e-5)
    np.testing.assert_allclose(
        decoder["decoder.output"], expected["target"][tag_count:][:2], atol=1e-5
    )


def test_m2m_100_and_nllb_states_match_the_stored_ones(tmp_path):
    def convert_to_nllb(state):
        state["args"].add_data_source_prefix_tags = True
        for name, weight in state["model"].items():
            if name.endswith(("embed_tokens.weight", "output_projection.weight")):
                state["model"][name] = torch.cat([weight, torch.zeros(3, 8)])

    assert_states_match(STORED_DIRECTORY / "multilingual/m2m.pt", "m2m", tag_count=1)
    assert_states_match(
        save_modified_checkpoint("m2m", tmp_path, convert_to_nllb), "m2m", tag_count=1
    )
    with pytest.raises(ms.InputError, match="pass --source-lang"):
        ms.load(STORED_DIRECTORY / "multilingual/m2m.pt")


def test_finetuned_mbart_states_match_the_stored_ones():
    assert_states_match(STORED_DIRECTORY / "multilingual/mbart.pt", "mbart", tag_count=0)


def test_moses_escapes_are_removed_from_dumped_words():
    assert "&apos;" in read_file_lines(STORED_DIRECTORY / "pieces.fr")[0]
    escaped = ms.load(STORED_DIRECTORY / "transformer-0.9.0.pt").dump(
        ["l&apos; ordre"], tokenize=False
    )
    assert escaped.words == WORDS[:2]
