import json

import numpy as np
import pytest
import torch

from tests.helpers.commands import (
    TINY_MODEL,
    parse_log_records,
    run_fairseq,
    train_on_two_workers,
    write_text_file,
)
from tests.helpers.dumping import TEXT, dump_vectors, read_vectors

pytestmark = pytest.mark.slow

OPTIONS = (
    f"{TINY_MODEL} --task multitarget_translation -s fr --target-langs it,en -t en --dropout 0.3 "
    "--max-update 4 --validate-interval-updates 2"
)


def load_weights(directory):
    return torch.load(directory / "checkpoint_last.pt", weights_only=True)["model"]


def test_each_validation_is_dumped_and_training_is_unchanged(data_bin, tmp_path):
    series = [
        "--dump-input",
        write_text_file(tmp_path / "a.fr", TEXT),
        "--dump-dir",
        tmp_path / "series",
    ]
    run_fairseq("train", data_bin, OPTIONS, "--save-dir", tmp_path / "plain")
    log = run_fairseq(
        "train", data_bin, OPTIONS, *series, "--save-dir", tmp_path / "watched"
    ).stdout
    torch.testing.assert_close(
        *(load_weights(tmp_path / name) for name in ("plain", "watched")), atol=0, rtol=0
    )
    directories = sorted((tmp_path / "series").iterdir())
    assert [directory.name for directory in directories] == ["update-0", "update-2", "update-4"]
    losses = [
        json.loads((path / "manifest.json").read_text())["validation_loss"] for path in directories
    ]
    assert losses == [
        None,
        *(float(line["valid_loss"]) for line in parse_log_records(log, "valid")),
    ]
    checkpoint = tmp_path / "watched/checkpoint_last.pt"
    for name, expected in dump_vectors(
        checkpoint, data_bin, tmp_path / "d", target_lang="en"
    ).items():
        np.testing.assert_allclose(read_vectors(directories[-1])[name], expected, atol=1e-6)
    rerun = run_fairseq(
        "train", data_bin, OPTIONS, *series, "--save-dir", tmp_path / "new", expect_success=False
    )
    assert "dumps of an earlier training" in rerun.stderr


def test_only_one_of_two_workers_dumps(data_bin, tmp_path):
    series = ["--dump-input", write_text_file(tmp_path / "a.fr", TEXT), "--dump-dir"]
    options = [data_bin, OPTIONS, "--save-dir", tmp_path, *series, f"{tmp_path}/series-{{rank}}"]
    train_on_two_workers(*options)
    assert [path.name for path in tmp_path.glob("series-*")] == ["series-0"]
    assert len(read_vectors(tmp_path / "series-0/update-4")["encoder.2"]) == 23
