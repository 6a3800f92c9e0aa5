"""The Python API, and its equivalence with the commands."""

import ast
import subprocess
import sys
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas
import pytest

import morphoscope as ms
from morphdata.files.text import read_lines
from tests.helpers.commands import (
    ROOT,
    SAMPLE_DIRECTORY,
    read_file_lines,
    run_command,
    write_text_file,
)
from tests.helpers.synthetic_dumps import create_synthetic_dump

LEFFF = SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz"
CHECKPOINT = ROOT / "tests/stored/old-fairseq/transformer-0.9.0.pt"


def read_sample(language, line_count):
    return list(islice(read_lines(SAMPLE_DIRECTORY / f"europarl.{language}.gz"), line_count))


@pytest.mark.slow
def test_importing_loads_no_library():
    code = "import sys, morphoscope; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "torch", "fairseq", "pandas", "morphdata"} & set(loaded)
    assert all(getattr(ms, name).__doc__ for name in ms.__all__)


def test_type_checkers_see_the_names_that_are_imported_lazily():
    tree = ast.parse(Path(ms.__file__).read_text("utf-8"))
    (block,) = (node for node in tree.body if isinstance(node, ast.If))
    imports = {alias.asname: node.module for node in block.body for alias in node.names}
    assert imports == ms._MODULE_NAMES


@pytest.mark.slow
def test_load_prints_nothing_and_does_not_configure_logging():
    code = f"import logging, morphoscope; morphoscope.load({str(CHECKPOINT)!r})"
    code += "; print(logging.root.level, logging.root.handlers)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("30 []\n", "")


@pytest.mark.slow
def test_api_results_match_the_commands_without_writing_files(tmp_path, monkeypatch):
    text = write_text_file(tmp_path / "text.fr", read_sample("fr", 200))
    run_command("morph-dump", CHECKPOINT, "--input", text, "--out", tmp_path / "dump")
    run_command(
        "morph-probe",
        "run",
        tmp_path / "dump",
        "--lexicon",
        LEFFF,
        "--features gender --out",
        tmp_path / "out",
    )
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.iterdir())
    dump = ms.load(str(CHECKPOINT)).dump(read_file_lines(text))
    results = ms.probe(dump, lexicon=str(LEFFF), features=["Gender"])
    expected = pandas.read_csv(tmp_path / "out/results.csv")
    pandas.testing.assert_frame_equal(results.to_pandas(), expected, check_dtype=False)
    assert dump.words == ms.Dump("dump").words and set(tmp_path.iterdir()) == before
    assert [panel.get_title() for panel in results.plot().axes] == ["gender"]
    assert "<table" in results._repr_html_() and "encoder.2" in repr(results)


@pytest.mark.slow
def test_probe_arrays_uses_the_same_splits_as_probe(tmp_path, label_table_path):
    dump = ms.Dump(create_synthetic_dump(tmp_path / "dump"))
    labels = ["fm"[int(word[1:]) % 4 > 0] for word in dump.words]
    from_arrays = ms.probe_arrays(dump["planted"], labels, dump.words).to_pandas()
    from_dump = ms.probe(
        dump, labels=label_table_path, features=["gender"], layers=["planted"]
    ).to_pandas()
    columns = ["control", "accuracy", "n_train", "n_test"]
    is_uncontrolled = from_arrays.control == "none"
    pandas.testing.assert_frame_equal(
        from_arrays[is_uncontrolled][columns], from_dump[is_uncontrolled][columns]
    )
    with_unlabeled = ms.probe_arrays(
        dump["planted"], [None] * 1000 + labels[1000:], dump.words
    ).to_pandas()
    assert set(with_unlabeled.n_train + with_unlabeled.n_test) == {3000}
    with pytest.raises(ms.InputError, match="3999 rows, but there are 4000 words"):
        ms.probe_arrays(dump["planted"], labels[1:], dump.words)


@pytest.mark.slow
def test_api_and_cli_report_an_invalid_option_identically(tmp_path, label_table_path):
    dump = create_synthetic_dump(tmp_path / "dump")
    with pytest.raises(ms.InputError, match=r"form.*lemma") as error:
        ms.probe(dump, labels=label_table_path, split_by="lema")
    options = "--split-by lema --labels", label_table_path, "--out", tmp_path / "out"
    assert (
        str(error.value)
        in run_command("morph-probe", "run", dump, *options, expect_success=False).stderr
    )
    with pytest.raises(ms.InputError, match="pooling cannot be 'average'"):
        ms.load(CHECKPOINT).dump(["oui"], pooling="average")


def test_checkpoint_without_dictionaries_requires_the_data_option(multitarget):
    with pytest.raises(ms.InputError, match="pass their directory as --data"):
        ms.load(multitarget[0], target_lang="it")


@pytest.mark.slow
def test_inflector_output_matches_the_commands(tmp_path):
    english, spanish = read_sample("en", 700), read_sample("es", 700)
    lexicon = SAMPLE_DIRECTORY / "apertium-excerpt.tsv.gz"
    inflector = ms.Inflector.train(english[:600], spanish[:600], lexicon=str(lexicon))
    inflector.save(tmp_path / "model")
    simplified = inflector.simplify(spanish[600:])
    restored = ms.Inflector.load(tmp_path / "model").restore(english[600:], simplified)
    texts = (
        "--source",
        write_text_file(tmp_path / "a.en", english[600:]),
        "--input",
        write_text_file(tmp_path / "a.es", simplified),
    )
    run_command("morph-ddag", "restore", tmp_path / "model", *texts, "--out", tmp_path / "restored")
    assert restored == read_file_lines(tmp_path / "restored") and "[" in "".join(simplified)
    assert inflector.evaluate(english[600:], spanish[600:])["all_verbs"]["restored_exactly"] > 0.6


def test_raw_text_and_conllu_give_the_same_dump_as_tokenized_text(tmp_path):
    words = ["l'", "ordre", "est", "clos", ",", "oui", "."]
    rows = [f"{index}\t{word}" + "\t_" * 8 for index, word in enumerate(words, 1)]
    treebank = write_text_file(tmp_path / "a.conllu", ["# sent_id = 1", *rows, ""])
    model = ms.load(CHECKPOINT)
    expected = model.dump([" ".join(words)])
    for dump in (model.dump(["L’ordre est clos, oui."]), model.dump(treebank)):
        assert dump.words == words
        np.testing.assert_array_equal(dump["encoder.2"], expected["encoder.2"])


@pytest.mark.parametrize(
    "command",
    ["morph-contrast", "morph-corpus", "morph-ddag", "morph-dump", "morph-probe", "morph-smt"],
)
@pytest.mark.slow
def test_version_and_short_help(command):
    assert run_command(command, "--version").stdout == f"morphoscope {version('morphoscope')}\n"
    assert run_command(command, "-h").stdout.startswith(f"Usage: {command}")


@pytest.mark.slow
def test_the_notebook_runs_and_draws(monkeypatch):
    monkeypatch.setenv("JUPYTER_PLATFORM_DIRS", "1")
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=ROOT / "examples")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    mime_types = {mime_type for output in outputs for mime_type in output.get("data", {})}
    assert {"text/html", "image/png"} <= mime_types


@pytest.mark.slow
def test_probe_on_a_torch_device_matches_numpy(tmp_path, label_table_path):
    dump, options = (
        create_synthetic_dump(tmp_path / "dump"),
        {"labels": label_table_path, "c": 1, "splits": 2},
    )
    actual, expected = (
        ms.probe(dump, **options, device=name).to_pandas() for name in ("cpu:0", "cpu")
    )
    np.testing.assert_allclose(actual.objective, expected.objective, rtol=1e-3)
    with pytest.raises(ms.InputError, match="cannot use the device nowhere"):
        ms.probe(dump, **options, device="nowhere")
