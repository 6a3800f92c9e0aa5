import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphdata.dump import Dump, arrays
from morphdata.dump.layers import find_top_layer
from tests.helpers.commands import build_command_line, write_minimal_dump, write_text_file


@given(
    st.lists(st.integers(0, 29), max_size=40),
    st.sampled_from(["<f4", "<f2", ">f4", "<f8"]),
    st.sampled_from("CF"),
    st.integers(1, 200),
)
def test_any_rows_of_any_layout_read_back(tmp_path_factory, rows, dtype, order, window_bytes):
    directory = write_minimal_dump(tmp_path_factory.mktemp("format") / "d", ["w " * 30])
    states = np.arange(90).reshape(30, 3)
    np.save(directory / "x.npy", states.astype(dtype, order=order))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "_WINDOW_BYTES", window_bytes)
        assert np.array_equal(
            Dump(directory).open_layer("x").read_rows(np.array(rows, int)), states[rows]
        )


def test_top_layer_skips_sublayers_and_sorts_numerically():
    assert (
        find_top_layer(["embedding", "encoder.10", "encoder.10.cell", "encoder.9"]) == "encoder.10"
    )
    assert find_top_layer(["embedding", "environment"]) == "environment"
    for pattern in ("layer_{}", "L{}", "block-{}.out"):
        assert find_top_layer([*map(pattern.format, range(13)), "word_emb"]) == pattern.format(12)


@pytest.mark.parametrize("command", ["to-neurox", "from-neurox"])
@pytest.mark.slow
def test_neurox_commands_name_the_missing_extra(tmp_path, command):
    write_text_file(tmp_path / "h5py.py", ["raise ImportError"])
    line = build_command_line("morph-probe", command, "input --out output")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    error = subprocess.run(
        line, env=environment, cwd=tmp_path, capture_output=True, text=True
    ).stderr
    assert error.startswith('error: this needs h5py: run `pip install ".[neurox]"`')
    assert ("no build for 3.15" in error) == (sys.version_info >= (3, 15))
