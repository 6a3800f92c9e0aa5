import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.commands import (
    ROOT,
    TINY_MODEL,
    create_toy_corpus,
    read_file_lines,
    run_command,
    write_text_file,
)

SCRIPT = """
set -euo pipefail
source "$1/examples/steps.sh"
work() { echo ran >>runs; [[ ! -e fail ]]; echo "$1" >"my out"; }
step "my out" "my input" -- work "$2"
"""


def test_a_step_runs_again_only_when_something_changed(tmp_path):
    def count_runs(setting):
        subprocess.run(["bash", "-c", SCRIPT, "-", ROOT, setting], cwd=tmp_path, check=False)
        return len(read_file_lines(tmp_path / "runs"))

    write_text_file(tmp_path / "my input", ["one"])
    assert [count_runs("a"), count_runs("a"), count_runs("b"), count_runs("b")] == [1, 1, 2, 2]
    write_text_file(tmp_path / "my input", ["two"])
    assert count_runs("b") == 3
    write_text_file(tmp_path / "my out", ["damaged"])
    write_text_file(tmp_path / "fail", [])
    assert count_runs("b") == 4
    (tmp_path / "fail").unlink()
    assert [count_runs("b"), count_runs("b")] == [5, 5]
    assert read_file_lines(tmp_path / "my out") == ["b"]


def test_an_upgrade_repeats_measurements_and_keeps_prepared_data(tmp_path):
    for package in (
        "ddag_morph",
        "fairseq_plugins",
        "morphdata",
        "morphoscope",
        "probing",
        "examples",
    ):
        (tmp_path / package).mkdir()
    shutil.copy(ROOT / "examples" / "steps.sh", tmp_path / "examples")
    script = """set -euo pipefail; source examples/steps.sh
        morph-probe() { echo probe >>log; touch scores; }
        morph-corpus() { echo corpus >>log; touch data; }
        step data examples -- morph-corpus prepare
        step scores data -- morph-probe run"""
    for version in "112":
        write_text_file(tmp_path / "probing" / "study.py", [version])
        subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    assert read_file_lines(tmp_path / "log") == ["corpus", "probe", "probe"]


def test_changed_settings_keep_a_backup_of_the_trained_model(tmp_path):
    write_text_file(tmp_path / "my input", ["one"])
    for setting in "ab":
        script = SCRIPT.replace("\nstep", "\nkeep_backup=yes step")
        subprocess.run(["bash", "-c", script, "-", ROOT, setting], cwd=tmp_path, check=True)
    assert [read_file_lines(path) for path in tmp_path.glob("my out.outdated-*/my out")] == [["a"]]
    assert read_file_lines(tmp_path / "my out") == ["b"]


@pytest.mark.slow
def test_a_subword_systems_translations_are_scored_as_words(tmp_path):
    options = "--sentencepiece --vocab-size 22 --valid-size 5 --test-size 5 --out"
    run_command(
        "morph-corpus", "prepare", *create_toy_corpus(tmp_path, 100), options, tmp_path / "bin"
    )
    script = f"""set -euo pipefail; source "$1/examples/systems.sh"; data=bin
        train system fr it {TINY_MODEL} --max-update 30 --cpu
        translate output system/checkpoint_best.pt fr it --min-len 4 --cpu"""
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(
        ["bash", "-c", script, "-", ROOT], cwd=tmp_path, env=os.environ | path, check=True
    )
    lines = read_file_lines(tmp_path / "output")
    assert len(lines) == 5 and all(line.startswith("it") and "▁" not in line for line in lines)
