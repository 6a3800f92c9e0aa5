"""Input over a documented limit is rejected before it is fully read."""

import gzip
import json
from zipfile import ZipFile

import numpy as np
import pytest

from morphdata.errors import InputError
from morphdata.files import archive
from morphdata.files.text import MAX_LINE_CHARACTERS, read_json, read_lines
from morphoscope.evaluation.comparison import compare_translations
from tests.helpers.commands import write_text_file


@pytest.mark.parametrize("ending", ["\n", "\r\n", ""])
@pytest.mark.parametrize("preceding_count", [0, 2**15 - 1, 2**15])
def test_the_longest_line_is_read_and_a_longer_one_is_not(tmp_path, preceding_count, ending):
    path, longest_line = tmp_path / "text", "é" * MAX_LINE_CHARACTERS
    path.write_bytes(("a\n" * preceding_count + longest_line + ending).encode())
    assert list(read_lines(path)) == ["a"] * preceding_count + [longest_line]
    path.write_bytes(("a\n" * preceding_count + longest_line + "x" + ending).encode())
    with pytest.raises(InputError, match=f"line {preceding_count + 1}: is over the limit"):
        list(read_lines(path))


def test_an_overlong_line_is_rejected_before_its_end_is_read(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a" * 5 * MAX_LINE_CHARACTERS) + b"damage")
    with pytest.raises(InputError, match="line 1: is over the limit"):
        list(read_lines(tmp_path / "a.gz"))


def test_json_files_have_a_higher_line_length_limit(tmp_path):
    words = ["palabra"] * MAX_LINE_CHARACTERS
    assert read_json(write_text_file(tmp_path / "lexicon.json", [json.dumps(words)])) == words


def test_compare_translations_rejects_lines_over_the_word_limit(tmp_path):
    short, long = (
        write_text_file(tmp_path / "a", ["a", "b"]),
        write_text_file(tmp_path / "b", ["a", "b " * 1001]),
    )
    with pytest.raises(InputError, match="b, line 2: 1001 words, over the limit"):
        compare_translations(short, [short, long], tmp_path / "out")


def test_oversized_corrupt_and_pickled_archives_are_rejected(tmp_path, monkeypatch):
    with ZipFile(tmp_path / "claims.npz", "w") as zipped, zipped.open("a.npy", "w") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**15,)}
        np.lib.format.write_array_header_1_0(file, header)
    np.savez(tmp_path / "objects.npz", a=np.array([print]))
    for name in ("claims.npz", "objects.npz"):
        with pytest.raises(InputError, match="damaged"):
            archive.read_archive(tmp_path / name)
    np.savez_compressed(tmp_path / "zeros.npz", a=np.zeros(1000))
    monkeypatch.setattr(archive, "MAX_BYTES", 8000)
    with pytest.raises(InputError, match="over the limit of 8,000"):
        archive.read_archive(tmp_path / "zeros.npz")
