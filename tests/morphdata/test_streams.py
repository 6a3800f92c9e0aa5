"""`-` as standard input and output, and containers that are not text."""

import gzip
import io
import os
import subprocess
import sys
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from morphdata.errors import InputError
from morphdata.files.output import create_file_atomically
from morphdata.files.streams import STANDARD_STREAM, make_rereadable
from morphdata.files.text import read_lines, read_verbatim_lines, to_text, write_lines
from tests.helpers.commands import (
    build_command_line,
    read_directory_files,
    read_file_lines,
    run_command,
    write_text_file,
)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("encode", [bytes, gzip.compress])
def test_standard_input_can_be_read_twice(monkeypatch, encode):
    stdin = io.TextIOWrapper(io.BytesIO(encode("\ufeffa\r\né".encode())))
    monkeypatch.setattr(sys, "stdin", stdin)
    assert list(read_lines(STANDARD_STREAM)) == ["a", "é"]
    assert list(read_verbatim_lines(STANDARD_STREAM)) == ["\ufeffa\r\n", "é"]


def test_a_pipe_can_be_read_twice(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    Thread(target=pipe.write_text, args=["a\nb\n"], daemon=True).start()
    with make_rereadable(pipe):
        assert list(read_lines(pipe)) == list(read_lines(pipe)) == ["a", "b"]


def test_a_failed_run_writes_nothing_to_standard_output(capsys):
    with (
        pytest.raises(KeyError),
        create_file_atomically(STANDARD_STREAM, overwrite=False) as temporary_path,
    ):
        write_lines(temporary_path, ["half"])
        raise KeyError
    assert not capsys.readouterr().out


def test_the_summary_goes_to_standard_error_and_the_text_stays_utf8(tmp_path):
    lexicon = write_text_file(
        tmp_path / "lexicon", ["nuovo\tnuovo\tAQ0MS00", "nuova\tnuovo\tAQ0FS00"]
    )
    result = subprocess.run(
        build_command_line("morph-corpus", "degender --input - --out - --lexicon", lexicon),
        input="È nuova\r\n".encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        check=True,
    )
    assert result.stdout == "È nuovo\r\n".encode() and b"Coverage" in result.stderr
    assert list(tmp_path.iterdir()) == [lexicon]


def test_a_command_that_reads_its_input_twice_takes_standard_input(tmp_path):
    source, target = (
        write_text_file(tmp_path / "a.fr", ["un", "deux"]),
        write_text_file(tmp_path / "a.de", ["1", "2"]),
    )
    run_command(
        "morph-corpus", "intersect", source, "it=-", source, target, "--out out", stdin="uno\ndue"
    )
    assert read_file_lines(tmp_path / "out/corpus.it") == ["uno", "due"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("prepare fr=- it=- --out out", "only one input can be `-`"),
        ("prepare fr=- a.it --out -", "writes a directory"),
        ("tokenize fr=- --out -", "standard input, line 2: a NUL byte"),
    ],
)
def test_invalid_stream_arguments_are_reported(tmp_path, arguments, message):
    result = run_command("morph-corpus", arguments, stdin="a\n\0\n", expect_success=False)
    assert message in result.stderr and not result.stdout and not read_directory_files(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        pd.DataFrame({"text": ["a", "b"]}),
        {"text": ["a", "b"]},
        {"a", "b"},
        frozenset("ab"),
        b"a\nb",
        b"",
        np.array([["a"], ["b"]]),
        np.array("a"),
        None,
        3,
    ],
    ids=lambda text: type(text).__name__,
)
def test_a_container_that_is_no_sequence_of_lines_is_rejected(text):
    with pytest.raises(InputError, match=f"source must be .* not {type(text).__name__}"):
        to_text(text, "source")


@pytest.mark.parametrize(
    "text",
    [
        pd.Series(["a", "b"], index=["columns", "b"]),
        np.array(["a", "b"]),
        ("a", "b"),
        {1: "a", 2: "b"}.values(),
        dict.fromkeys("ab").keys(),
        io.StringIO("a\nb\n"),
        iter("ab"),
    ],
    ids=lambda text: type(text).__name__,
)
def test_an_ordered_sequence_of_lines_is_text(text):
    assert list(read_lines(to_text(text, "source"))) == ["a", "b"]
