import json

import numpy as np
import pytest

from morphdata.dump import Dump
from morphdata.dump.neurox import export_neurox, import_neurox
from morphdata.errors import InputError
from tests.helpers.commands import read_file_lines, run_command, write_minimal_dump, write_text_file
from tests.helpers.dumping import read_vectors

h5py = pytest.importorskip("h5py", reason="h5py has no build for Python 3.15")


@pytest.mark.slow
def test_neurox_round_trip_preserves_a_dump(tmp_path):
    lines, states = ["a b", "", "a b", "é / c", "a b"], np.arange(36).reshape(2, 9, 2)
    dump = write_minimal_dump(tmp_path / "d", lines, embedding=states[0], top=states[1])
    write_text_file(dump / "vocabulary.tsv", ["a\t3"])
    run_command("morph-probe", "to-neurox", dump, "--out", tmp_path / "a.hdf5")
    with h5py.File(tmp_path / "a.hdf5") as file:
        index = json.loads(file["sentence_to_index"][0])
        assert list(index) == ["a b", "", "a b (Occurrence 2)", "é / c", "a b (Occurrence 3)"]
        assert np.array_equal(file[index["é / c"]], states[:, 4:7])
    run_command("morph-probe", "from-neurox", tmp_path / "a.hdf5", "--out", tmp_path / "back")
    assert read_file_lines(tmp_path / "back/words.txt") == lines
    assert Dump(tmp_path / "back").vocabulary == {"a": 3}
    assert np.array_equal(
        [read_vectors(tmp_path / "back")[name] for name in ("embedding", "top")], states
    )


def test_mismatched_neurox_shapes_are_rejected(tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["0"], file["1"] = np.zeros((2, 1, 4)), np.zeros((2, 3, 4))
        file["sentence_to_index"] = [json.dumps({"a": "0", "b c": "1"})]
    with pytest.raises(InputError, match="sentence 1 has 2 words"):
        import_neurox(tmp_path / "a.hdf5", tmp_path / "d")
    with pytest.raises(InputError, match="layers of one width"):
        export_neurox(
            write_minimal_dump(tmp_path / "d", ["a"], x=[[1]], y=[[1, 2]]), tmp_path / "b.hdf5"
        )


@pytest.mark.parametrize(
    ("shape", "message"),
    [((10**9, 1, 4), "at most"), ((2, 1, 10**12), "at most"), ((2, 10**12, 4), "has 1 words")],
)
def test_neurox_shapes_are_checked_before_their_data(tmp_path, shape, message):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.create_dataset("0", shape, "f4", chunks=(1, 1, 4))
        file["sentence_to_index"] = [json.dumps({"a": "0"})]
    with pytest.raises(InputError, match=message):
        import_neurox(tmp_path / "a.hdf5", tmp_path / "dump")


@pytest.mark.parametrize(
    ("marked", "words"),
    [("▁Le ▁chat", "Le chat"), ("mai##sons C##", "maisons C##"), ("Un ĠÃ©tÃ©", "Un été")],
)
def test_subword_markers_are_removed(tmp_path, marked, words):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["0"], file["sentence_to_index"] = np.zeros((2, 2, 4)), [json.dumps({marked: "0"})]
    import_neurox(tmp_path / "a.hdf5", tmp_path / "d")
    assert read_file_lines(tmp_path / "d/words.txt") == [words]
