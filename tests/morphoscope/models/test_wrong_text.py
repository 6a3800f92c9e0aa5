"""Common input errors are rejected with their cause, and valid text is accepted."""

import shutil
from functools import cache
from itertools import islice

import pytest

import morphoscope as ms
from ddag_morph.evaluation.evaluate import write_evaluation
from ddag_morph.pipeline.restore import restore_file
from ddag_morph.pipeline.simplify import simplify_file
from ddag_morph.pipeline.train_bundle import train_and_save
from ddag_morph.source import Source
from fairseq_plugins.tasks.data_checks import check_data
from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.prepare import CorpusConfig, prepare_corpus
from morphdata.files.text import read_lines
from morphdata.tokenization.moses import MosesTokenizer
from tests.helpers.commands import ROOT, SAMPLE_DIRECTORY, read_file_lines, write_text_file

pytestmark = pytest.mark.slow

STORED = ROOT / "tests/stored/format-1"
MODEL = STORED / "europarl-ddag/model"


@cache
def read_sample(language, start=2000, line_count=200):
    lines, tokenizer = (
        read_lines(SAMPLE_DIRECTORY / f"europarl.{language}.gz"),
        MosesTokenizer(language),
    )
    return [tokenizer.tokenize_line(line) for line in islice(lines, start, start + line_count)]


@pytest.mark.parametrize("command", ["train", "evaluate", "restore"])
@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (("es",), ("en",), "look swapped"),
        (None, ("es",), "is blank"),
        (("en",), ("it",), "must be Spanish"),
        (("en",), ("es", 2003), "3 earlier; the files look shifted"),
        (("en",), ("es", 5000), "must be parallel"),
    ],
)
def test_ddag_rejects_text_that_is_not_parallel(tmp_path, command, source, target, message):
    english = Source(
        write_text_file(tmp_path / "source", read_sample(*source) if source else [""] * 200)
    )
    text, output_path = write_text_file(tmp_path / "target", read_sample(*target)), tmp_path / "out"
    if command == "restore" and target[0] == "es":
        simplify_file(MODEL, text, text := tmp_path / "simple")
    with pytest.raises(ValueError, match=message):
        if command == "train":
            train_and_save(english, text, MODEL, output_path)
        else:
            {"evaluate": write_evaluation, "restore": restore_file}[command](
                MODEL, english, text, output_path
            )
    assert not output_path.exists()


def test_ddag_rejects_another_source_language(tmp_path):
    french, spanish = (write_text_file(tmp_path / code, read_sample(code)) for code in ("fr", "es"))
    simplify_file(MODEL, spanish, tmp_path / "simple")
    for command, text in ((write_evaluation, spanish), (restore_file, tmp_path / "simple")):
        with pytest.raises(ValueError, match="source must be English"):
            command(MODEL, Source(french), text, tmp_path / "out")


def test_skipped_or_repeated_simplification_is_rejected(tmp_path):
    english, spanish = (
        Source(write_text_file(tmp_path / "en", read_sample("en"))),
        write_text_file(tmp_path / "es", read_sample("es")),
    )
    simplify_file(MODEL, spanish, simplified := tmp_path / "simple")
    with pytest.raises(ValueError, match="already simplified"):
        write_evaluation(MODEL, english, simplified, tmp_path / "out")
    with pytest.raises(ValueError, match="already simplified"):
        simplify_file(MODEL, simplified, tmp_path / "out")
    with pytest.raises(ValueError, match="has no placeholders"):
        restore_file(MODEL, english, spanish, tmp_path / "out")


def test_training_lines_are_excluded_from_evaluation(tmp_path):
    def evaluate_lines(name, english, spanish):
        source, target = (
            write_text_file(tmp_path / "en", english),
            write_text_file(tmp_path / "es", spanish),
        )
        return write_evaluation(MODEL, Source(source), target, tmp_path / name)

    seen = [
        list(islice(read_lines(SAMPLE_DIRECTORY / f"europarl.{code}.gz"), 100))
        for code in ("en", "es")
    ]
    held_out = evaluate_lines("held_out", read_sample("en"), read_sample("es"))
    mixed = evaluate_lines("mixed", read_sample("en") + seen[0], read_sample("es") + seen[1])
    assert mixed["all_verbs"] == held_out["all_verbs"]
    assert mixed["words_in_training_sentences"] > held_out["words_in_training_sentences"] + 200
    assert held_out["all_verbs"]["coverage"] is held_out["all_verbs"]["oracle"] is None
    with pytest.raises(ValueError, match="outside the lines that the model was trained on"):
        evaluate_lines("seen", *seen)


@pytest.mark.parametrize("language", ["en", "es", "it"])
def test_dump_rejects_another_language_unless_any_text_is_set(tmp_path, language):
    model, text = (
        ms.load(STORED / "study/checkpoint.pt"),
        [line.lower() for line in read_sample(language)],
    )
    with pytest.raises(ValueError, match="does not look like the model's fr"):
        model.dump(text)
    assert len(model.dump(text, any_text=True).sentences) == 200


@pytest.mark.parametrize("has_report", [True, False], ids=["prepare", "fairseq-preprocess"])
def test_binarized_data_is_rejected_with_a_different_dictionary(tmp_path, has_report):
    for name, start in (("old", 0), ("new", 2000)):
        files = [
            LanguageFile(code, write_text_file(tmp_path / code, read_sample(code, start)))
            for code in ("fr", "it")
        ]
        prepare_corpus(files, tmp_path / name, CorpusConfig(valid_size=1, test_size=1))
        if not has_report:
            (tmp_path / name / "prepare.json").unlink()
    old_directory, new_directory = tmp_path / "old", tmp_path / "new"
    write_text_file(
        old_directory / "dict.fr.txt", [*read_file_lines(old_directory / "dict.fr.txt"), "added 0"]
    )
    check_data(f"{old_directory}:{old_directory}", ["fr", "it"], training=True)
    with pytest.raises(ValueError, match=r"new/dict\.fr\.txt: differs from"):
        check_data(f"{old_directory}:{new_directory}", ["fr", "it"], training=True)
    shutil.copy(old_directory / "dict.it.txt", new_directory)
    with pytest.raises(ValueError, match="not the dictionary that its it data was made with"):
        check_data(str(new_directory), ["fr", "it"], training=True)
