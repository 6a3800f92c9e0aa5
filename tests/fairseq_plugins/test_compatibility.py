"""Stock fairseq on current Python and torch, and the plugin on upstream fairseq."""

import ast
import io
import os
import pickle
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

import numpy as np
import pytest
import torch
from fairseq.data import data_utils
from fairseq.dataclass import FairseqDataclass
from fairseq.dataclass.utils import gen_parser_from_dataclass
from hypothesis import given
from hypothesis import strategies as st

from fairseq_plugins import safe_loading
from tests.helpers.commands import (
    ROOT,
    TINY_MODEL,
    build_command_line,
    create_toy_corpus,
    parse_generate_output,
    run_command,
    run_fairseq,
)

PLUGIN = ROOT / "fairseq_plugins"
STOCK_MODEL = (
    "--arch lstm --encoder-embed-dim 8 --decoder-embed-dim 8 --decoder-out-embed-dim 8 "
    "--optimizer adam --max-tokens 300"
)


def run_in_new_interpreter(*command, stdin=None, directory=None):
    """Unlike `run_command`, it does not fork a process that has already imported fairseq."""
    line = build_command_line(*command)
    result = subprocess.run(line, input=stdin, cwd=directory, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.mark.slow
def test_stock_commands_run_without_the_plugin(tmp_path):
    create_toy_corpus(tmp_path, 13)
    texts = "--trainpref toy --validpref toy --testpref toy"
    run_in_new_interpreter(
        "fairseq-preprocess", f"-s fr -t it {texts} --workers 2", directory=tmp_path
    )
    training = f"data-bin {STOCK_MODEL} --cpu --num-workers 1 --disable-validation --max-update 1"
    run_in_new_interpreter("fairseq-train", training, directory=tmp_path)
    search = "data-bin --cpu --path checkpoints/checkpoint_last.pt --beam 1 --max-len-b 3"
    assert (
        len(
            parse_generate_output(
                run_in_new_interpreter("fairseq-generate", search, directory=tmp_path), "H"
            )
        )
        == 13
    )
    output = run_in_new_interpreter(
        "fairseq-interactive", search, stdin="mota motb\n", directory=tmp_path
    )
    assert parse_generate_output(output, "S") == ["mota motb"]


@pytest.mark.slow
def test_spawned_loader_workers_load_the_patches_and_the_plugin(data_bin, tmp_path):
    task = "--task multitarget_translation -s fr --target-langs it,en --cpu --num-workers 2"
    options = f"{TINY_MODEL} {task} --max-update 2 --disable-validation --no-save --user-dir"
    assert "done training" in run_in_new_interpreter(
        "fairseq-train", data_bin, options, PLUGIN, directory=tmp_path
    )


@pytest.mark.slow
def test_hydra_train_prints_its_help():
    assert "hydra_train is powered by Hydra" in run_command("fairseq-hydra-train", "--help").stdout


@pytest.mark.slow
def test_startup_hook_has_no_effect_without_fairseq():
    code = (
        "import sys; early = {'torch', 'numpy', 'dataclasses', 'typing'} & sys.modules.keys()\n"
        "import torch; print(early, hasattr(torch.jit, 'script'), 'fairseq' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "set() False False\n"


@pytest.mark.slow
def test_importing_fairseq_restores_removed_names_without_the_plugin():
    code = (
        "import dataclasses, sys, fairseq.models, torch\n"
        "assert isinstance(dataclasses.MISSING, dataclasses._MISSING_TYPE)\n"
        "assert torch.jit.script(print) is print\n"
        "assert torch.load is torch.serialization.load\n"
        "assert 'lazy_lstm' not in fairseq.models.MODEL_REGISTRY\n"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_optional_options_keep_their_types():
    @dataclass
    class Config(FairseqDataclass):
        count: Optional[int] = None  # noqa: UP045 (as fairseq writes it)
        flag: bool | None = False

    gen_parser_from_dataclass(parser := ArgumentParser(), Config())
    assert vars(parser.parse_args(["--count", "3", "--flag"])) == {"count": 3, "flag": True}


@given(st.lists(st.integers(1, 30), max_size=60), st.integers(30, 400))
def test_batching_keeps_every_sentence(lengths, max_tokens):
    batches = data_utils.batch_by_size(
        np.arange(len(lengths)),
        lengths.__getitem__,
        max_tokens=max_tokens,
        required_batch_size_multiple=8,
    )
    assert [index for batch in batches for index in batch] == list(range(len(lengths)))
    assert all(
        len(batch) * max(lengths[index] for index in batch) <= max_tokens for batch in batches
    )


def serialize_in_legacy_format(content):
    torch.save(content, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    return file.getvalue()


def test_legacy_format_preserves_views_dtypes_and_options():
    table = torch.arange(12.0).view(3, 4)
    tensors = [table, table[1:, ::2], table.half(), table.bfloat16(), table > 3, torch.empty(0)]
    loaded = safe_loading.load(
        io.BytesIO(serialize_in_legacy_format([tensors, Namespace(lr=np.float64(2))]))
    )
    torch.testing.assert_close(loaded[0], tensors, atol=0, rtol=0)
    assert loaded[0][1].data_ptr() == loaded[0][0][1].data_ptr() and loaded[1].lr == 2


def test_legacy_format_rejects_code_and_truncated_files(tmp_path):
    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (
        serialize_in_legacy_format(DirectoryCreator()),
        pickle.dumps(DirectoryCreator(), 2),
    ):
        with pytest.raises((pickle.UnpicklingError, EOFError)):
            safe_loading.load(io.BytesIO(content))
    assert not (tmp_path / "ran").exists()
    serialized = serialize_in_legacy_format({"weight": torch.ones(5)})
    for size in range(len(serialized)):
        with pytest.raises(Exception):  # noqa: B017 (a truncated pickle can fail in any way)
            safe_loading.load(io.BytesIO(serialized[:size]))


def test_legacy_format_checkpoint_translates_and_resumes(single_target, data_bin, tmp_path):
    old = tmp_path / "checkpoint_last.pt"
    old.write_bytes(serialize_in_legacy_format(torch.load(single_target)))
    search = "-s fr -t it --max-len-b 4 --path"
    outputs = [
        run_fairseq("generate", data_bin, search, path).stdout for path in (old, single_target)
    ]
    assert parse_generate_output(outputs[0], "P") == parse_generate_output(outputs[1], "P") != []
    training = f"{TINY_MODEL} -s fr -t it --max-update 6 --save-dir"
    assert "@ 5 updates" in run_fairseq("train", data_bin, training, tmp_path).stdout


@pytest.mark.slow
def test_code_in_options_is_not_run_without_the_plugin(data_bin, tmp_path):
    training = f"{STOCK_MODEL} -s fr -t it --cpu --num-workers 0 --data-buffer-size 0"
    run_command("fairseq-train", data_bin, training, "--max-update 1 --save-dir", tmp_path)
    state = torch.load(path := tmp_path / "checkpoint_last.pt")
    state["cfg"]["model"].decoder_attention = f"open({str(tmp_path / 'ran')!r}, 'w')"
    torch.save(state, path)
    line = build_command_line("fairseq-generate", data_bin, "-s fr -t it --cpu --path", path)
    assert "holds code" in subprocess.run(line, capture_output=True, text=True).stderr
    assert not (tmp_path / "ran").exists()


def test_plugin_is_valid_python_3_10():
    for path in PLUGIN.rglob("*.py"):
        ast.parse(path.read_text("utf-8"), path, feature_version=(3, 10))


@pytest.mark.slow
@pytest.mark.upstream
def test_upstream_fairseq_trains_resumes_and_gives_equal_translations(data_bin, tmp_path):
    def run_upstream(name, *arguments, **options):
        program = Path(os.environ["UPSTREAM_FAIRSEQ"], "bin", f"fairseq-{name}")
        return run_in_new_interpreter(
            program, data_bin, task, "--cpu --user-dir", PLUGIN, *arguments, **options
        )

    task = "--task multitarget_translation -s fr"
    for updates in (20, 40):  # The second run resumes.
        training = f"{TINY_MODEL} --target-langs it,en --max-update {updates} --save-dir"
        run_upstream("train", training, tmp_path)
    search = ["-t it --max-len-b 6 --path", tmp_path / "checkpoint_last.pt"]
    expected = run_fairseq("generate", data_bin, task, *search).stdout
    assert (
        parse_generate_output(run_upstream("generate", *search), "H")
        == parse_generate_output(expected, "H")
        != []
    )
    assert parse_generate_output(run_upstream("interactive", *search, stdin="mota\n"), "S") == [
        "<2it> mota"
    ]
