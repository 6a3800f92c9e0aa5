"""The stored keys of results. They must not change when a Python field is renamed."""

import json

import numpy as np
import pytest

import morphoscope as ms
from tests.helpers.commands import ROOT
from tests.helpers.synthetic_dumps import create_synthetic_dump, probe_dump

STORED = ROOT / "tests/stored"
PROBE_KEYS = {
    "results.csv": "system layer feature control split accuracy majority balanced_accuracy "
    "type_accuracy n_train n_test c objective code_bits compression update signature "
    "balanced_type_accuracy",
    "run.json": "system untrained model seed bleu signature basis validation_losses word_counts "
    "missed training class_sizes absent_features small_classes origin test_set",
    "predictions.npz": "0.classes 0.layers 0.majority 0.positions 0.gold 0.types 0.groups "
    "0.frequency 0.predicted",
    "splits.csv": "feature split word side",
    "units.csv": "feature layer split rank unit score",
}
PATCH_KEYS = {
    "contrast.json": "format_version kind system training checkpoint_hash signature basis test_set "
    "eraser convention feature example counts prompt pair_type",
    "edits.csv": "line lemma value changed_value source edited_source roles translation "
    "edited_translation changed_translation form changed_form",
    "outcomes.csv": "line method layer position dimensions random translation_logprob "
    "changed_logprob flipped",
}


def read_keys(path):
    if path.suffix == ".csv":
        return " ".join(path.read_text().partition("\n")[0].split(","))
    return " ".join(np.load(path) if path.suffix == ".npz" else json.loads(path.read_text()))


def test_probe_results_have_their_stored_keys_and_read_back(tmp_path, label_table_path):
    dump, directory = create_synthetic_dump(tmp_path / "dump"), tmp_path / "probe"
    results = probe_dump(
        dump, label_table_path, directory, layers=["planted"], splits=1, top_units=[1]
    )
    assert {name: read_keys(directory / name) for name in PROBE_KEYS} == PROBE_KEYS
    assert " ".join(results.to_pandas()) == PROBE_KEYS["results.csv"]
    stored = ms.Results.read(directory)
    assert (stored.run, stored.fits, repr(stored)) == (results.run, results.fits, repr(results))


def test_patching_results_have_their_stored_keys(tmp_path):
    patches = ms.Patches.read(STORED / "contrasts/patch")
    patches.write(tmp_path)
    assert {name: read_keys(tmp_path / name) for name in PATCH_KEYS} == PATCH_KEYS
    assert " ".join(patches.to_pandas()) == PATCH_KEYS["outcomes.csv"]
    for name in ("edits.csv", "outcomes.csv", "summary.csv"):
        assert (tmp_path / name).read_text() == (STORED / "contrasts/patch" / name).read_text()


@pytest.mark.slow
def test_an_evaluation_is_a_dictionary_with_a_summary_table():
    directory = STORED / "french"
    evaluation = ms.Inflector.load(directory / "ddag").evaluate(
        directory / "text.en", directory / "text.fr"
    )
    keys = "signature lines words simplified_share_of_words words_in_training_sentences tasks"
    assert list(json.loads(json.dumps(evaluation)))[:7] == [*keys.split(), "all_words"]
    frame, accuracy = evaluation.to_pandas(), evaluation["all_words"]["restored_exactly"]
    assert len(frame) == 1 + len(evaluation["tasks"]) and frame["restored_exactly"][0] == accuracy
    assert f"{accuracy:.1%}" in repr(evaluation).splitlines()[1]
