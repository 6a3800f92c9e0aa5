"""Files that earlier releases wrote. They must remain readable: never regenerate them."""

import json

import numpy as np
import pandas
import pytest

import morphoscope as ms
from ddag_morph.model.model import Model
from ddag_morph.pipeline.restore import restore_file
from ddag_morph.source import Source
from morphdata.annotation import Lexicon
from morphdata.dump import Dump
from probing.report import write_report
from probing.settings import Settings
from probing.study import run_study
from tests.helpers.commands import (
    ROOT,
    SAMPLE_DIRECTORY,
    parse_generate_output,
    read_file_lines,
    run_fairseq,
)
from tests.helpers.ddag_fingerprint import collect_feature_words, compute_fingerprint
from tests.helpers.dumping import read_vectors
from tests.helpers.synthetic_dumps import read_csv_rows

pytestmark = pytest.mark.slow

STORED = ROOT / "tests" / "stored" / "format-1"
FRENCH, CONTRASTS = STORED.with_name("french"), STORED.with_name("contrasts")
STUDY, EUROPARL_DDAG = STORED / "study", STORED / "europarl-ddag"


def test_a_stored_checkpoint_reproduces_its_dump(tmp_path):
    model = ms.load(STORED / "checkpoint.pt", target_lang="it")
    model.dump(STORED / "dump" / "words.txt", tmp_path / "dump")
    expected, actual = Dump(STORED / "dump"), Dump(tmp_path / "dump")
    assert actual.layer_names == expected.layer_names == ["embedding", "encoder.1", "encoder.2"]
    assert actual.vocabulary == expected.vocabulary
    words = np.arange(len(expected.sentences.ids))
    for layers in (
        [actual.open_layer(name), expected.open_layer(name)] for name in actual.layer_names
    ):
        np.testing.assert_allclose(
            *(layer.read_rows(layer.get_row_indices(words)) for layer in layers), atol=1e-5
        )


def test_a_stored_checkpoint_reproduces_its_translations():
    options = "--task multitarget_translation -s fr -t it --beam 1 --max-len-b 6 --path"
    text = (STORED / "dump" / "words.txt").read_text(encoding="utf-8")
    output = run_fairseq(
        "interactive", STORED, options, STORED / "checkpoint.pt", stdin=text
    ).stdout
    assert parse_generate_output(output, "H") == read_file_lines(STORED / "translations.it")


def test_a_stored_checkpoint_of_real_text_reproduces_its_dump(tmp_path):
    ms.load(STUDY / "checkpoint.pt").dump(STUDY / "dump/words.txt", tmp_path / "dump")
    for name, expected in read_vectors(STUDY / "dump").items():  # In float16.
        np.testing.assert_allclose(
            read_vectors(tmp_path / "dump")[name], expected, atol=1e-4, rtol=1e-3
        )
    hashes = {Dump(path / "dump").manifest["checkpoint_hash"] for path in (STUDY, tmp_path)}
    assert len(hashes) == 1


@pytest.mark.parametrize(
    ("eraser", "file_name"),
    [([], "scored.tsv"), (["--eraser", STUDY / "erasers/feature.npz"], "scored-erased.tsv")],
)
def test_a_stored_eraser_reproduces_its_translations_and_scores(eraser, file_name):
    options = "--task multitarget_translation -s fr -t it --beam 2 --max-len-b 12 --path"
    text = (STUDY / "test.fr").read_text(encoding="utf-8")
    result = run_fairseq(
        "interactive", STUDY, options, STUDY / "checkpoint.pt", *eraser, stdin=text
    )
    actual = [line.split("\t")[1:] for line in result.stdout.split("\n") if line.startswith("H-")]
    expected = [line.split("\t") for line in read_file_lines(STUDY / file_name)]
    assert [words for _, words in actual] == [words for _, words in expected]
    expected_scores = [float(score) for score, _ in expected]
    assert [float(score) for score, _ in actual] == pytest.approx(expected_scores, abs=1e-4)


def assert_same_cells(actual, expected, columns, tolerance=1e-9):
    for actual_row, expected_row in zip(actual, expected, strict=True):
        for column in columns.split(","):
            if expected_row[column][:1].isdecimal():
                assert float(actual_row[column]) == pytest.approx(
                    float(expected_row[column]), rel=tolerance
                )
            else:
                assert actual_row[column] == expected_row[column]


def test_a_stored_dump_reproduces_its_results_under_the_papers_probe(tmp_path):
    controls = ["dummy", "overlap", "code"]
    settings = Settings(
        features=["gender", "number"], c=1, splits=2, controls=controls, top_units=[4]
    )
    run_study(
        STUDY / "dump",
        Lexicon(SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz"),
        tmp_path / "o",
        settings,
    )
    actual, expected = (
        read_csv_rows(path / "results.csv") for path in (tmp_path / "o", STUDY / "probe")
    )
    scores = "accuracy,majority,balanced_accuracy,type_accuracy,n_train,n_test,objective,code_bits"
    assert_same_cells(actual, expected, f"layer,feature,control,split,{scores}", 1e-3)
    assert read_file_lines(tmp_path / "o/splits.csv") == read_file_lines(STUDY / "probe/splits.csv")


def test_stored_results_reproduce_their_report(tmp_path):
    write_report([STUDY / "probe", STUDY / "probe-untrained"], tmp_path / "report.html")
    for name, columns in {
        "accuracy": "accuracy,majority,balanced,per type,words,types",
        "classes": "class,precision,recall,F1",
        "controls": "accuracy,dummy,with overlap,dummy with overlap,compression",
        "units": "k,top k,k at random",
    }.items():
        actual = read_csv_rows(tmp_path / f"report-files/{name}.csv")
        expected = read_csv_rows(STUDY / f"report/{name}.csv")
        assert_same_cells(actual, expected, f"feature,system,layer,{columns}")


@pytest.mark.parametrize("directory", [STORED / "ddag", EUROPARL_DDAG], ids=["toy", "europarl"])
def test_a_stored_ddag_model_reproduces_its_restored_text(tmp_path, directory):
    restore_file(
        directory / "model",
        Source(directory / "text.en"),
        directory / "simplified.es",
        tmp_path / "out",
    )
    assert read_file_lines(tmp_path / "out") == read_file_lines(directory / "restored.es")


def test_a_stored_ddag_model_of_format_2_reproduces_the_output_of_each_command():
    inflector, source = ms.Inflector.load(FRENCH / "ddag"), FRENCH / "text.en"
    assert inflector.simplify(FRENCH / "text.fr") == read_file_lines(FRENCH / "simplified.fr")
    assert inflector.restore(source, FRENCH / "simplified.fr") == read_file_lines(
        FRENCH / "restored.fr"
    )


@pytest.mark.parametrize(("name", "code"), [("spanish", "es"), ("german", "de")])
def test_a_stored_all_words_model_keeps_its_output(name, code):
    directory = STORED.with_name(name)
    inflector, source = ms.Inflector.load(directory / "ddag"), directory / "text.en"
    text, simplified, restored = (
        directory / f"{stem}.{code}" for stem in ("text", "simplified", "restored")
    )
    assert inflector.simplify(text) == read_file_lines(simplified)
    assert inflector.restore(source, simplified) == read_file_lines(restored)


@pytest.mark.parametrize(
    ("name", "code", "stem"),
    [("french", "fr", "spoilt"), ("spanish", "es", "corrupted"), ("german", "de", "corrupted")],
)
def test_a_stored_model_still_corrects_and_keeps_correct_text(name, code, stem):
    directory = STORED.with_name(name)
    inflector, source = ms.Inflector.load(directory / "ddag"), directory / "text.en"
    text, corrupted, released = (
        read_file_lines(directory / f"{name}.{code}") for name in ("text", stem, "corrected")
    )
    outputs = inflector.correct(source, corrupted), released, corrupted
    count, released_count, input_count = (
        sum(map(str.__eq__, lines, text, strict=True)) for lines in outputs
    )
    assert count - input_count >= 0.75 * (released_count - input_count) > 0
    changed_lines = set(inflector.correct(source, text)) - set(text)
    assert changed_lines <= set(released)  # The German model has always damaged one line.


def test_a_stored_model_converts_the_form_of_address():
    directory = STORED.with_name("german")
    inflector = ms.Inflector.load(directory / "ddag")
    lines = inflector.correct(directory / "text.en", directory / "text.de", address="informal")
    assert any(line.endswith("Vereinbarungen begrüßen wirst.") for line in lines)


def test_a_stored_n_gram_system_reproduces_its_translations():
    actual = ms.Translator.load(FRENCH / "smt").translate(FRENCH / "text.en")
    assert actual == read_file_lines(FRENCH / "translated.fr")


def test_ddag_features_match_the_stored_fingerprint():
    expected = json.loads((EUROPARL_DDAG / "fingerprint.json").read_text())
    digests, means = compute_fingerprint(Model.load(EUROPARL_DDAG / "model"), EUROPARL_DDAG)
    assert digests == expected["digests"]
    for name, values in expected["means"].items():
        assert means[name] == pytest.approx(values, abs=2e-5), name


def test_the_fingerprint_covers_every_word_in_the_feature_word_lists():
    """Adding a word to a word list changes the features of any text that contains it."""
    covered_words = {
        word for code in ("en", "es") for word in read_file_lines(EUROPARL_DDAG / f"named.{code}")
    }
    assert collect_feature_words() <= covered_words


def test_stored_contrasts_reproduce_their_summaries(tmp_path):
    directories = {ms.Scores: CONTRASTS / "score", ms.Patches: CONTRASTS / "patch"}
    for result_class, directory in directories.items():
        actual, expected = (
            result_class.read(directory).summary,
            pandas.read_csv(directory / "summary.csv"),
        )
        measure = "accuracy" if result_class is ms.Scores else "shift"
        assert [row[measure] for row in actual] == pytest.approx(list(expected[measure]))
    ms.write_report(list(directories.values()), tmp_path / "report.html")
    assert "fr-it" in (tmp_path / "report-files/answers.csv").read_text()
