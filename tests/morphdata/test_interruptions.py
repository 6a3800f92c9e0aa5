"""A command that is killed, or runs out of space, leaves existing output unchanged."""

import json
import re
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from fairseq import checkpoint_utils
from fairseq.file_io import PathManager

from fairseq_plugins.errors import UsageError
from tests.helpers import synthetic_language
from tests.helpers.commands import (
    TINY_MODEL,
    build_command_line,
    build_fairseq_arguments,
    create_toy_corpus,
    read_directory_files,
    write_text_file,
)
from tests.helpers.spanish import generate_lexicon_rows, write_toy_corpus
from tests.helpers.subprocesses import run_forked
from tests.helpers.synthetic_dumps import create_synthetic_dump, write_label_table

pytestmark = pytest.mark.slow

TEXT_FILE = re.compile(r"(\.(fr|it|en|es|xa|jsonl)|/labels)$")
COMMANDS = [
    "morph-corpus intersect {0}/toy.fr {0}/toy.it {0}/toy.fr {0}/toy.en",
    "morph-corpus prepare {0}/toy.fr {0}/toy.it --valid-size 5 --test-size 5",
    "morph-corpus tokenize {0}/toy.fr",
    "morph-corpus degender --input {0}/toy.it --lexicon {0}/italian",
    "morph-dump {0}/checkpoint.pt --data {0}/bin --input {0}/toy.fr",
    "morph-dump {0}/checkpoint.pt --data {0}/bin --input {0}/toy.fr --num-shards 2 --shard-id 1",
    "morph-dump {0}/checkpoint.pt --data {0}/bin --input {0}/toy.fr --target {0}/toy.it "
    "--target-out target",
    "morph-contrast pairs --source {0}/invented.xb --target {0}/invented.xa --language xa "
    "--lexicon {0}/lexicon.tsv",
    "morph-contrast score {0}/checkpoint.pt --data {0}/bin --pairs {0}/pairs.jsonl",
    "morph-contrast translate {0}/checkpoint.pt --data {0}/bin --input {0}/toy.fr",
    "morph-contrast report {0}/score {0}/probe",
    "morph-eval {0}/invented.xa --system a --language xa --lexicon {0}/lexicon.tsv",
    "morph-probe run {0}/dump --labels {0}/labels --features gender --layers planted",
    "morph-probe report {0}/probe",
    "morph-probe erase {0}/dump --labels {0}/labels --feature gender --layer planted",
    "morph-probe compare {0}/text.es {0}/simple.es --reference {0}/text.es",
    "morph-probe to-neurox {0}/dump --layers planted",
    "morph-probe from-neurox {0}/neurox",
    "morph-ddag simplify {0}/spanish --input {0}/text.es",
    "morph-ddag train --source {0}/text.en --target {0}/text.es --lexicon {0}/spanish",
    "morph-ddag restore {0}/model --source {0}/text.en --input {0}/simple.es",
    "morph-ddag correct {0}/model --source {0}/text.en --input {0}/text.es --address formal",
    "morph-ddag evaluate {0}/model --source {0}/test.en --target {0}/test.es",
    "morph-ddag export {0}/model --source {0}/text.en --target {0}/text.es",
    "morph-smt train --source {0}/text.en --target {0}/text.es",
    "morph-smt translate {0}/system --input {0}/text.en",
    "morph-smt export {0}/system",
]


def assert_success(directory, *command):
    result = run_forked(build_command_line(*command), directory=directory)
    assert result.returncode == 0, result.stderr


def interrupt_halfway(directory, *command):
    """Interrupt the write of the largest file, first by a full disk and then by a signal."""
    original_contents = read_directory_files(directory)
    limit = max(map(len, original_contents.values())) // 2
    failed = run_forked(build_command_line(*command), directory=directory, max_file_size=limit)
    assert failed.returncode == 1 and "Traceback" not in failed.stderr, failed.stderr
    assert re.fullmatch("(?i)error: .+: cannot be written: .+", failed.stderr.splitlines()[-1])
    assert read_directory_files(directory) == original_contents
    killed = run_forked(
        build_command_line(*command), directory=directory, max_file_size=limit, kill_at_limit=True
    )
    assert killed.returncode == -signal.SIGXFSZ
    assert read_visible_files(directory) == original_contents


def read_visible_files(directory):
    files = read_directory_files(directory).items()
    return {
        path: data for path, data in files if ".partial-" not in str(path) and path.suffix != ".tmp"
    }


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, single_target, data_bin):
    directory = tmp_path_factory.mktemp("inputs")
    create_toy_corpus(directory, 200)
    write_toy_corpus(directory / "text", 60, 0)
    write_toy_corpus(directory / "test", 60, 1)
    write_text_file(directory / "spanish", generate_lexicon_rows())
    write_text_file(directory / "italian", ["nuovo\tnuovo\tAQ0MS00", "nuova\tnuovo\tAQ0FS00"])
    write_label_table(directory / "labels")
    create_synthetic_dump(directory / "dump")
    (directory / "checkpoint.pt").symlink_to(single_target)
    (directory / "bin").symlink_to(data_bin)
    synthetic_language.write_lexicon(directory)
    for name, lines in zip(("xb", "xa"), synthetic_language.generate_pairs(60, 0), strict=True):
        write_text_file(directory / f"invented.{name}", lines)
    pair = {"source": "mota", "reference": "ita", "contrastive": "itb", "category": "gender"}
    write_text_file(directory / "pairs.jsonl", [json.dumps(pair)])
    fixture_commands = {
        "probe": "probe run",
        "neurox": "probe to-neurox",
        "simple.es": "ddag simplify",
    }
    fixture_commands |= {"model": "ddag train", "system": "smt train", "score": "contrast score"}
    if not find_spec("h5py"):
        del fixture_commands["neurox"]
    for output_name, name in fixture_commands.items():
        (command,) = (line.format(".") for line in COMMANDS if line.startswith(f"morph-{name} "))
        assert_success(directory, *command.split(), "--out", output_name)
    return directory


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split("{0}")[0].strip())
def test_interruption_preserves_existing_output_and_a_rerun_succeeds(tmp_path, inputs, command):
    if "neurox" in command:
        pytest.importorskip("h5py", reason="h5py has no build for Python 3.15")
    command = [*command.format(inputs).split(), "--overwrite --out out"]
    assert_success(tmp_path, *command)
    original_contents = read_directory_files(tmp_path)
    interrupt_halfway(tmp_path, *command)
    assert_success(tmp_path, *command)
    assert read_visible_files(tmp_path) == original_contents


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split("{0}")[0].strip())
def test_standard_streams_give_the_same_output_as_files(tmp_path, inputs, command):
    if "neurox" in command:
        pytest.skip("an HDF5 file is no text")
    arguments = command.format(inputs).split()
    assert_success(tmp_path, *arguments, "--out expected")
    is_file_output = (tmp_path / "expected").is_file() and "report" not in arguments
    if not is_file_output:
        result = run_forked(build_command_line(*arguments, "--out -"), directory=tmp_path)
        assert result.returncode == 1 and "writes a directory" in result.stderr, result.stderr
        assert not (tmp_path / "-").exists()
    indices = [index for index, word in enumerate(arguments) if TEXT_FILE.search(word)]
    if not indices:
        return
    text = Path(arguments[indices[-1]])
    arguments[indices[-1]] = f"{text.suffix[1:]}=-" if text.stem == "toy" else "-"
    if arguments[indices[-1] - 1].startswith("--"):
        arguments[indices[-1]] = "-"
    arguments.append("--overwrite --out " + ("-" if is_file_output else "actual"))
    result = run_forked(build_command_line(*arguments), text.read_text(), directory=tmp_path)
    assert result.returncode == 0, result.stderr
    if is_file_output:
        assert result.stdout == (tmp_path / "expected").read_text()
    else:
        actual, expected = (
            read_directory_files(tmp_path / name) for name in ("actual", "expected")
        )
        assert actual.keys() == expected.keys()
        for path in actual:  # Metadata and signatures name the input.
            if path.suffix not in (".json", ".html"):
                assert actual[path].replace(b"labels:-", b"labels:labels") == expected[path], path


def test_training_resumes_from_the_last_complete_checkpoint(tmp_path, data_bin):
    options = build_fairseq_arguments(data_bin, TINY_MODEL, "-s fr -t it --no-epoch-checkpoints")
    command = ["fairseq-train", *options, "--save-dir . --max-update"]
    assert_success(tmp_path, *command, "2")
    interrupt_halfway(tmp_path, *command, "4")
    assert_success(tmp_path, *command, "4")
    history = torch.load(tmp_path / "checkpoint_last.pt")["optimizer_history"]
    assert [entry["num_updates"] for entry in history] == [2, 4]


def test_a_failed_checkpoint_write_is_not_retried_into_a_partial_file(tmp_path, monkeypatch):
    def fail_once(_state, file):
        monkeypatch.undo()
        file.write(b"half")
        raise RuntimeError("file write failed")

    last = write_text_file(tmp_path / "last", ["old"])
    monkeypatch.setattr(torch, "save", fail_once)
    with pytest.raises(UsageError, match="last: cannot be written"):
        checkpoint_utils.torch_persistent_save({}, str(last))
    assert list(read_directory_files(tmp_path).values()) == [b"old\n"]


def test_an_interrupted_copy_preserves_the_existing_checkpoint(tmp_path, monkeypatch):
    def interrupt_copy(_source, target):
        write_text_file(tmp_path / target, ["half"])
        raise KeyboardInterrupt

    best, last = (
        write_text_file(tmp_path / "best", ["new"]),
        write_text_file(tmp_path / "last", ["old"]),
    )
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "copyfile", interrupt_copy)
        PathManager.copy(str(best), str(last), overwrite=True)
    assert last.read_text() == "old\n"
    assert PathManager.copy(str(best), str(last), overwrite=True) and last.read_text() == "new\n"
