"""`benchmarks.lazy_encoder`, on a synthetic study with known effects."""

import json
import re
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.lazy_encoder import FEATURES, app
from morphdata.errors import InputError
from tests.helpers.commands import write_minimal_dump, write_text_file
from tests.helpers.synthetic_dumps import TYPE_COUNT, probe_dump

pytestmark = pytest.mark.slow
# The signal strength of every feature in each encoder's top layer. Other layers have no signal.
STRENGTHS = {"it/*/it": 4, "de/*/de": 1, "en/*/en": 0, "it_star/*/it_star": 0, "it/*/untrained": 0}
STRENGTHS |= {f"multi/*/{language}": 4 for language in ("it", "de", "en")}
TYPE_IDS = np.random.default_rng(0).integers(TYPE_COUNT, size=1500)


def probe_encoder(directory, labels, strength, manifest, rng):
    states = rng.normal(size=(3, len(TYPE_IDS), 4))
    states[-1, :, 0] += strength * (TYPE_IDS % 2)
    layers = dict(zip(["embedding", "encoder.1", "encoder.2"], states, strict=True))
    sentences = [" ".join(f"w{type_id}" for type_id in line) for line in TYPE_IDS.reshape(-1, 10)]
    directory.mkdir(parents=True)
    dump = write_minimal_dump(directory / "dump", sentences, **layers)
    write_text_file(dump / "manifest.json", [json.dumps(manifest)])
    probe_dump(dump, labels, directory / "probe", features=FEATURES, splits=2)
    shutil.copytree(directory / "probe", directory / "paper-probe")


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(1)
    rows = [",".join([f"w{type_id}", *"ab"[type_id % 2] * 3]) for type_id in range(TYPE_COUNT)]
    labels = write_text_file(directory / "labels", [",".join(["word", *FEATURES]), *rows])
    for name, strength in STRENGTHS.items():
        for seed in (1, 2, 3):
            manifest = {"system": name, "training": name, "training_seed": seed}
            seed_directory = directory / name.replace("*", f"seed-{seed}")
            probe_encoder(seed_directory, labels, strength, manifest, rng)
    return directory


def test_each_question_compares_the_encoders_and_layers_that_it_names(study_directory):
    output = CliRunner().invoke(app, [str(study_directory)], catch_exceptions=False).output

    def get_significant_difference(question, encoders):
        (table,) = (section for section in output.split("### ") if section.startswith(question))
        row = rf"gender +\| {re.escape(encoders)} +\| (\S+) .*?, p <?([\d.]+)"
        points, p_value = map(float, re.search(row, table).groups())
        return points if p_value < 0.05 else None

    assert (
        get_significant_difference("Claim 1", "IT") is None
        and get_significant_difference("Claim 2", "IT") > 40
    )
    assert (
        get_significant_difference("Claim 3", "IT − DE")
        > get_significant_difference("Claim 3", "DE − EN")
        > 10
    )
    assert (
        get_significant_difference("Claim 4", "IT − IT*") > 40
        and get_significant_difference("Claim 4", "IT* − EN") is None
    )
    assert 20 < get_significant_difference("Claim 5", "Multitarget − Single-target") < 30
    assert get_significant_difference("Claim 7", "Multitarget EN − EN") > 40
    assert get_significant_difference("The untrained", "DE − Untrained") > 10
    assert (
        get_significant_difference("Depth", "IT") > 40
        and get_significant_difference("Depth", "EN") is None
    )


def test_a_missing_system_is_named(study_directory, tmp_path):
    incomplete_study = shutil.copytree(
        study_directory, tmp_path / "study", ignore=shutil.ignore_patterns("it_star")
    )
    with pytest.raises(InputError, match="has no it_star"):
        CliRunner().invoke(app, [str(incomplete_study)], catch_exceptions=False)
