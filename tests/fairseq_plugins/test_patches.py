"""Patches that the command tests do not exercise. docs/plugin.md lists every patch."""

import gc
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from fairseq import checkpoint_utils, utils
from fairseq.file_io import PathManager
from omegaconf import OmegaConf

from fairseq_plugins.errors import UsageError
from fairseq_plugins.models import allocator
from fairseq_plugins.patches import commands
from tests.helpers.commands import ROOT
from tests.helpers.lstm_models import EOS, build_models


def test_dictionary_decodes_tensors_and_lists_identically():
    dictionary, rows = build_models()[0].decoder.dictionary, [[4, 3, 6, EOS], [5, 5, 4, EOS]]
    assert dictionary.string(torch.tensor(rows)) == "w0 <unk> w2\nw1 w1 w0"
    assert dictionary.string(rows[0], escape_unk=True) == "w0 <<unk>> w2"


@pytest.mark.parametrize("operation", ["save", "copy"])
def test_failed_checkpoint_write_keeps_the_previous_file(operation, tmp_path, monkeypatch):
    def write_partially(_source, target):
        Path(getattr(target, "name", target)).write_text("partial")
        raise OSError("no space left")

    (path := tmp_path / "last.pt").write_text("previous")
    monkeypatch.setattr(torch, "save", write_partially)
    monkeypatch.setattr(shutil, "copyfile", write_partially)
    with pytest.raises(UsageError, match=r"last\.pt: cannot be written: no space left"):
        if operation == "save":
            checkpoint_utils.torch_persistent_save({}, str(path))
        else:
            PathManager.copy("best.pt", str(path), overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["previous"]


def test_garbage_collection_skips_fairseqs_objects():
    assert gc.is_tracked(vars(utils))
    assert not any(tracked is vars(utils) for tracked in gc.get_objects())


@pytest.mark.parametrize(("task", "is_patched"), [("translation", True), ("masked_lm", False)])
def test_generate_caches_options_and_keeps_samples_on_the_host(task, is_patched, monkeypatch):
    command = SimpleNamespace(utils=utils)
    monkeypatch.setattr(commands, "_generate", command)
    config = OmegaConf.create({"task": {"_name": task}, "generation": {"nbest": 1}})

    def run_main(received_config, _output_file):
        assert received_config.generation.nbest == 1
        config.generation.nbest = 2
        is_cached = received_config.generation.nbest == 1
        return is_cached, command.utils.move_to_cuda is not utils.move_to_cuda

    assert commands._run_generate(run_main, config, None) == (is_patched, is_patched)
    assert command.utils is utils


def test_interactive_input_rejects_invalid_utf8(tmp_path):
    (path := tmp_path / "input").write_bytes(b"fine\ncaf\xe9\n")
    with pytest.raises(UsageError, match="input, line 2: invalid UTF-8"):
        list(commands._read_interactive_input(str(path), 1))


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_freed_memory_is_reused_without_page_faults():
    script = """
import resource, runpy
def count_faults():
    bytearray(b"x") * 2**27
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    bytearray(b"x") * 2**27
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
print(count_faults())
runpy.run_path("fairseq_plugins/models/allocator.py")["keep_freed_memory"]()
print(count_faults())
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    default_count, patched_count = map(int, output.split())
    assert patched_count < default_count / 10


def test_the_heap_is_trimmed_only_after_it_outgrows_the_working_set(tmp_path, monkeypatch):
    trimmed_sizes = []
    glibc = SimpleNamespace(malloc_trim=lambda _: trimmed_sizes.append(page_count))
    monkeypatch.setattr(allocator, "_load_glibc", lambda: glibc)
    monkeypatch.setattr(allocator, "_MEMORY_STATUS", tmp_path / "statm")
    monkeypatch.setattr(allocator, "_working_set_pages", 0)
    monkeypatch.setattr(allocator, "_is_trimmed", False)
    # The small batch after the second trim does not lower the limit of 115.
    for index, page_count in enumerate([40, 100, 110, 114, 116, 70, 114, 117, 130, 140]):
        file_pages = 100 * index  # A memory-mapped corpus does not count.
        (tmp_path / "statm").write_text(f"9999 {page_count + file_pages} {file_pages} 0 0 0 0\n")
        allocator.trim_fragmented_heap()
    assert trimmed_sizes == [40, 116, 117]


def test_the_documented_table_names_existing_tests_and_every_patch_module():
    section = (
        (ROOT / "docs/plugin.md").read_text("utf-8").partition("## What changes in fairseq")[2]
    )
    sources = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    test_names = set(re.findall(r"`(test_\w+)`", section))
    assert test_names and not test_names - set(re.findall(r"(?m)^def (test_\w+)", sources))
    modules = {path.name for path in ROOT.glob("fairseq_plugins/patches/*.py")}
    assert modules - {"__init__.py", "wrapping.py"} == set(
        re.findall(r"patches/(\w+\.py)", section)
    )
