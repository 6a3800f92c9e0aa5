"""morph-ddag on Spanish verbs, from a synthetic English-Spanish corpus."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression

from ddag_morph.evaluation.evaluate import write_evaluation
from ddag_morph.evaluation.export import export_samples
from ddag_morph.evaluation.report import can_plot_classes
from ddag_morph.model.model import Model
from ddag_morph.network.inputs import UNSEEN
from ddag_morph.pipeline.input import read_scheme_blocks
from ddag_morph.pipeline.restore import restore_file
from ddag_morph.pipeline.settings import InflectorConfig
from ddag_morph.pipeline.simplify import label_block, simplify_file
from ddag_morph.pipeline.train_bundle import train_and_save
from ddag_morph.source import Source
from morphdata.corpus import blocks
from morphdata.errors import InputError
from morphdata.files.records import to_stored
from morphdata.files.text import read_lines
from morphdata.tokenization.moses import MosesTokenizer
from tests.helpers.commands import (
    SAMPLE_DIRECTORY,
    read_directory_files,
    read_file_lines,
    run_command,
    write_minimal_dump,
    write_text_file,
)
from tests.helpers.spanish import generate_lexicon_rows, write_toy_corpus

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A directory with `lexicon`, `train.*`, `test.*`, the `simplified` test text and a `model`."""
    directory = tmp_path_factory.mktemp("spanish")
    lexicon = write_text_file(directory / "lexicon", generate_lexicon_rows())
    source, target = write_toy_corpus(directory / "train", 800, 0)
    _, test_target = write_toy_corpus(directory / "test", 100, 5)
    options = ["--target", target, "--lexicon", lexicon, "--baselines --out", directory / "model"]
    run_command("morph-ddag", "train --source", source, *options)
    run_command(
        "morph-ddag", "simplify", lexicon, "--input", test_target, "--out", directory / "simplified"
    )
    return directory


def train_model(corpus, tmp_path, source=None, **options):
    """Train on the corpus, and return the model's directory."""
    source, directory = source or Source(corpus / "train.en"), tmp_path / "model"
    train_and_save(
        source, corpus / "train.es", corpus / "lexicon", directory, InflectorConfig(**options)
    )
    return directory


def evaluate_on_test_text(model, corpus, tmp_path, source=None):
    source = source or Source(corpus / "test.en")
    return write_evaluation(model, source, corpus / "test.es", tmp_path / "evaluation")


def restore_text(model, tmp_path, source_lines, simplified_lines, **options):
    source = Source(write_text_file(tmp_path / "in.en", source_lines))
    text = write_text_file(tmp_path / "in.es", simplified_lines)
    counts = restore_file(model, source, text, tmp_path / "out.es", overwrite=True, **options)
    return read_file_lines(tmp_path / "out.es"), counts


def test_the_cli_restores_and_evaluates_the_test_text(corpus, tmp_path):
    common, reference = [corpus / "model", "--source", corpus / "test.en"], corpus / "test.es"
    run_command(
        "morph-ddag",
        "restore",
        *common,
        "--input",
        corpus / "simplified",
        "--out",
        tmp_path / "out",
    )
    assert (
        read_file_lines(tmp_path / "out")
        == read_file_lines(reference)
        != read_file_lines(corpus / "simplified")
    )
    run_command(
        "morph-ddag", "evaluate", *common, "--target", reference, "--out", tmp_path / "report"
    )
    results = json.loads((tmp_path / "report/evaluation.json").read_text())["person_number"]
    assert results["verbs"] == np.trace(results["confusion"]) == 100
    assert results["majority"] < 0.5 and len(results["pairs"]) == 15
    for method in ("voting", "one_vs_rest", "adaboost"):
        assert results["methods"][method]["accuracy"] > 0.9
    assert (tmp_path / "report/report.html").read_text().count("data:image/svg") == 4


def test_features_do_not_depend_on_the_gold_inflection(corpus, tmp_path):
    """Two corpora that differ only in inflection must have identical features."""
    source, random_target = write_toy_corpus(tmp_path / "random", 800, 0, misinflect=True)
    target = corpus / "train.es"
    assert read_file_lines(source) == read_file_lines(corpus / "train.en")
    assert (
        sum(map(str.__ne__, read_file_lines(random_target), read_file_lines(target), strict=True))
        > 600
    )
    gold_model = Model.load(corpus / "model")
    random_model = train_and_save(
        Source(source), random_target, corpus / "lexicon", tmp_path / "model"
    ).get_ddag()
    np.testing.assert_equal(
        to_stored(random_model.features.aligner), to_stored(gold_model.features.aligner)
    )
    features = []
    for model, text in ((gold_model, target), (random_model, random_target)):
        (block,) = read_scheme_blocks(model.scheme, text, Source(source), "")
        labelled = label_block(model.scheme, block, None)
        samples = model.features.extract_samples(labelled.block, labelled.placeholders, {})
        # The networks are trained on the labels, like the SVMs, so both sides use the same ones.
        columns, prior = gold_model.features.compute_columns(
            samples, np.full(len(block.target), UNSEEN)
        )
        features.append([*vars(columns).values(), prior])
    np.testing.assert_equal(*features)
    results = evaluate_on_test_text(tmp_path / "model", corpus, tmp_path)
    assert results["all_verbs"]["restored_exactly"] < 0.45


def test_a_restored_line_is_independent_of_other_lines(tmp_path, monkeypatch):
    source, target = (
        list(
            map(
                MosesTokenizer(code).tokenize_line,
                list(read_lines(SAMPLE_DIRECTORY / f"europarl.{code}.gz"))[:460],
            )
        )
        for code in ("en", "es")
    )
    texts = (
        Source(write_text_file(tmp_path / "en", source[:400])),
        write_text_file(tmp_path / "es", target[:400]),
    )
    train_and_save(
        *texts, SAMPLE_DIRECTORY / "apertium-excerpt.tsv.gz", model := tmp_path / "model"
    )
    simplify_file(
        model, write_text_file(tmp_path / "test.es", target[400:]), tmp_path / "simplified"
    )
    sides = [
        ["", "only English", *source[400:]],
        ["", "", *read_file_lines(tmp_path / "simplified")],
    ]
    expected, _ = restore_text(model, tmp_path, *sides)
    assert restore_text(model, tmp_path, *(side[::-1] for side in sides))[0] == expected[::-1]
    monkeypatch.setattr(blocks, "_BLOCK_CHARACTER_COUNT", 0)
    assert restore_text(model, tmp_path, *sides)[0] == expected


def test_no_placeholder_remains_in_the_output(corpus, tmp_path):
    simplified = [
        "VMIFpn[tuitear] el libro",
        "VMIPpn[xyz] VMIPpn[ven <unk> \\VMIPpn[dar]",
        "VMIFpn[vender]",
    ]
    source = ["we will buy the book", "", ""]
    lines, counts = restore_text(corpus / "model", tmp_path, source, simplified)
    assert re.fullmatch("tuitear(é|ás|á|emos|éis|án) el libro", lines[0])
    assert lines[1] == "xyz ven <unk> VMIPpn[dar]"
    assert lines[2].startswith("vender")
    assert counts == {"lexicon": 1, "regular": 1, "lemma": 1, "damaged": 1}


def test_the_oracle_selects_the_form_in_the_reference(corpus, tmp_path):
    texts, oracle = (
        (["I will sell"], ["VMIFpn[Vender]"]),
        write_text_file(tmp_path / "oracle", ["ya venderéis"]),
    )
    assert restore_text(corpus / "model", tmp_path, *texts, oracle=oracle)[0] == ["Venderéis"]


def test_a_gold_verb_without_a_placeholder_counts_as_an_error(corpus, tmp_path):
    source = write_text_file(tmp_path / "en", [*read_file_lines(corpus / "test.en")[:1], "I sing"])
    target = write_text_file(tmp_path / "es", [*read_file_lines(corpus / "test.es")[:1], "Canto"])
    simplify_file(corpus / "lexicon", target, gold := tmp_path / "gold", as_labels=True)
    rows = "1\tCanto\t_\tX\t_\t_", "1\tCanto\t_\tVERB\t_\tNumber=Sing|Person=1|VerbForm=Fin"
    gold.write_text(gold.read_text().replace(*rows))
    results = write_evaluation(
        corpus / "model", Source(source), target, tmp_path / "report", gold=gold
    )
    for metric in ("restored_exactly", "coverage", "oracle"):
        assert results["person_number"][metric] == 0.5


def test_merged_classes_of_the_paper_preset_limit_exact_restoration(corpus, tmp_path):
    model = train_model(corpus, tmp_path, preset="paper", order=["1P", "1S", "2P3P", "2S3S"])
    results = evaluate_on_test_text(model, corpus, tmp_path)["person_number"]
    assert results["order"] == ["1P", "1S", "2P3P", "2S3S"]
    assert results["paper_accuracy"] == 1 and results["restored_exactly"] == results["oracle"] < 0.9


def test_a_kernel_model_with_an_alignment_file_survives_saving(corpus, tmp_path):
    def create_source(name):
        links = ["0-0 2-0 3-1 4-2"] * len(read_file_lines(corpus / name))
        return Source(corpus / name, alignment=write_text_file(tmp_path / name, links))

    model = train_model(corpus, tmp_path, create_source("train.en"), kernel="rbf", c=[10])
    results = evaluate_on_test_text(model, corpus, tmp_path, create_source("test.en"))
    assert results["all_verbs"]["restored_exactly"] > 0.95
    with pytest.raises(InputError, match="trained with --alignment"):
        restore_file(model, Source(corpus / "test.en"), corpus / "simplified", tmp_path / "out")


def test_dump_features_are_read_at_the_placeholder(corpus, tmp_path):
    def create_source(name):
        simplified = tmp_path / f"{name}.simplified"
        simplify_file(corpus / "lexicon", corpus / f"{name}.es", simplified)
        words = " ".join(read_file_lines(corpus / f"{name}.es")).split()
        endings = ["ré", "rás", "rá", "emos", "réis", "rán", "es", "son", "do", "da", "dos", "das"]
        states = [[word.endswith(ending) for ending in endings] for word in words]
        layers = {"decoder.1": states, "decoder.1.cell": np.zeros_like(states)}
        dump = write_minimal_dump(tmp_path / name, read_file_lines(simplified), **layers)
        return Source(corpus / f"{name}.en", target_dump=dump)

    train_source, test_source = create_source("train"), create_source("test")
    model = train_model(corpus, tmp_path, train_source, sparse=False)
    restore_file(model, test_source, corpus / "simplified", tmp_path / "out")
    assert read_file_lines(tmp_path / "out") == read_file_lines(corpus / "test.es")
    mismatched_source = replace(test_source, target_dump=train_source.target_dump)
    with pytest.raises(InputError, match=r"words\.txt, line 1: differs from the simplified text"):
        restore_file(model, mismatched_source, corpus / "simplified", tmp_path / "rejected")


def test_exported_samples_train_another_classifier(corpus, tmp_path):
    ddag, datasets = Model.load(corpus / "model").classifiers["person_number"].ddag, {}
    for name in ("train", "test"):
        export_samples(
            corpus / "model", Source(corpus / f"{name}.en"), corpus / f"{name}.es", tmp_path / name
        )
        options = {"n_features": ddag.n_features_in_, "zero_based": False}
        datasets[name] = load_svmlight_file(tmp_path / name / "person_number.svmlight", **options)
    assert len(datasets["test"][1]) == 100
    assert LogisticRegression().fit(*datasets["train"]).score(*datasets["test"]) == 1


def test_training_is_deterministic(corpus, tmp_path):
    assert read_directory_files(
        train_model(corpus, tmp_path, baselines=True)
    ) == read_directory_files(corpus / "model")


def test_training_on_one_line_succeeds(corpus, tmp_path):
    texts = (
        Source(write_text_file(tmp_path / "en", ["we will sell"])),
        write_text_file(tmp_path / "es", ["Venderemos"]),
    )
    train_and_save(
        *texts, corpus / "lexicon", model := tmp_path / "model", InflectorConfig(baselines=True)
    )
    lines, _ = restore_text(model, tmp_path, ["I buy"], ["VMIFpn[comprar] VMP00ng[vender]"])
    assert lines == ["compraremos vendido"]


def test_invalid_input_names_its_cause_and_leaves_no_output(corpus, tmp_path):
    for source, simplified, message in (
        (["a"], ["b", "c"], "line 2: .*has only 1 lines"),
        (["a"], ["b " * 1001], "line 1: 1001 words"),
        (["a"], ["VMIPpn [ dar ]"], "a tokenizer has split"),
    ):
        with pytest.raises(InputError, match=message):
            restore_text(corpus / "model", tmp_path, source, simplified)
    with pytest.raises(InputError, match="look swapped"):
        train_and_save(
            Source(corpus / "train.es"), corpus / "train.en", corpus / "lexicon", tmp_path / "model"
        )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.en", "in.es"]


def test_a_model_with_a_pickled_array_is_rejected(corpus, tmp_path):
    copy = shutil.copytree(corpus / "model", tmp_path / "copy")
    np.savez(copy / "arrays.npz", trained_on=np.array([{}]))
    with pytest.raises(InputError, match="damaged or incomplete"):
        Model.load(copy)


@pytest.mark.parametrize("has_networks", [False, True])
def test_restoring_on_a_cpu_does_not_import_torch(corpus, tmp_path, has_networks):
    model = corpus / "model" if has_networks else train_model(corpus, tmp_path, networks=False)
    script = (
        "import morphoscope as ms, sys\n"
        "lines = ms.Inflector.load(sys.argv[1], device='cpu').restore(*sys.argv[2:])\n"
        "print(*lines, 'torch' in sys.modules, sep='\\n')"
    )
    command = [sys.executable, "-c", script, model, corpus / "test.en", corpus / "simplified"]
    output = subprocess.check_output(command, encoding="utf-8").splitlines()
    assert output == [*read_file_lines(corpus / "test.es"), "False"]


def test_the_dag_figure_requires_short_class_names():
    assert can_plot_classes(["1.Sing", "2.Sing", "3.Sing", "1.Plur", "2.Plur", "3.Plur"])
    assert not can_plot_classes(["Acc.Sing.Masc", "Nom.Sing.Neut", "Dat.Sing.Fem", "Bare"])
