"""`morph-corpus intersect` and `prepare`."""

import gzip
import json
import unicodedata

import pytest
from fairseq.data import Dictionary, data_utils

from morphdata.corpus.intersect import intersect_corpora
from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.prepare import CorpusConfig, prepare_corpus
from morphdata.errors import InputError
from tests.helpers.commands import (
    create_toy_corpus,
    read_directory_files,
    read_file_lines,
    run_command,
    write_text_file,
)


def prepare_files(paths, output_directory, **options):
    config = CorpusConfig(**{"valid_size": 5, "test_size": 5, **options})
    return prepare_corpus(
        [LanguageFile.parse(str(path)) for path in paths], output_directory, config
    )


def test_intersect_matches_duplicates_by_occurrence(tmp_path):
    files = [
        write_text_file(tmp_path / "a.fr", ["oui", "seul", "l’été", "oui", "", "oui", "vide"]),
        write_text_file(
            tmp_path / "a.it", ["sì 1", "solo", "estate", "sì 2", "niente", "sì 3", "vuoto"]
        ),
        write_text_file(tmp_path / "b.fr", ["vide", "l'e\u0301té ", "oui", "", "oui"]),
        write_text_file(tmp_path / "b.en", ["", "summer", "yes 1", "nothing", "yes 2"]),
    ]
    run_command("morph-corpus", "intersect", *files, "--out", tmp_path / "out")
    assert read_file_lines(tmp_path / "out/corpus.fr") == ["oui", "l'été", "oui"]
    assert read_file_lines(tmp_path / "out/corpus.it") == ["sì 1", "estate", "sì 2"]
    assert read_file_lines(tmp_path / "out/corpus.en") == ["yes 1", "summer", "yes 2"]
    report = json.loads((tmp_path / "out/intersect.json").read_text())
    assert report[0] == {"target": "it", "read": 7, "empty": 1, "unmatched": 3, "kept": 3}


def test_intersect_rejects_disjoint_corpora(tmp_path):
    files = [
        LanguageFile.parse(str(write_text_file(tmp_path / name, [name])))
        for name in ["a.fr", "a.it", "b.fr", "b.en"]
    ]
    with pytest.raises(InputError, match="shares no source sentence"):
        intersect_corpora([files[:2], files[2:]], tmp_path / "out")


def test_splits_share_no_source_sentence_and_stay_aligned(tmp_path):
    source = [f"{word} {index}" for index in range(40) for word in ("phrase", "PHRASE", "phrase")]
    target = [f"line {index}" for index in range(40) for _ in range(3)]
    paths = [
        write_text_file(tmp_path / "a.fr", [*source, "", "court", *["mot " * 50] * 3]),
        write_text_file(tmp_path / "a.en", [*target, "orphan", "word " * 51, *["line 40"] * 3]),
    ]
    summary = prepare_files(paths, tmp_path / "out", probe_size=20)
    assert list(summary.dropped_counts.values()) == [1, 1, 20]
    assert summary.split_sizes == {"train": 93, "valid": 5, "test": 5, "probe": 20}
    text = {name: read_file_lines(tmp_path / f"out/text/{name}.fr") for name in summary.split_sizes}
    train, valid, test, probe = ({line.lower() for line in lines} for lines in text.values())
    assert not (train & valid or train & test or valid & test)
    assert probe <= train
    for name, lines in text.items():
        for french, english in zip(
            lines, read_file_lines(tmp_path / f"out/text/{name}.en"), strict=True
        ):
            assert english.split()[1] == french.split()[1].replace("mot", "40")


def test_splits_are_determined_by_the_seed(tmp_path):
    paths = create_toy_corpus(tmp_path, 60)
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        prepare_files(paths, tmp_path / name, seed=seed)
    assert read_directory_files(tmp_path / "a") == read_directory_files(tmp_path / "b")
    assert read_file_lines(tmp_path / "a/text/test.fr") != read_file_lines(
        tmp_path / "c/text/test.fr"
    )


@pytest.mark.slow
def test_binarized_files_equal_fairseq_preprocess_output(tmp_path):
    actual_directory, expected_directory = tmp_path / "actual", tmp_path / "expected"
    prepare_files(create_toy_corpus(tmp_path, 60), actual_directory, vocab_size=9)
    splits = [f"--{name}pref={actual_directory}/text/{name}" for name in ("train", "valid", "test")]
    options = "-s fr -t it --nwordssrc 13 --nwordstgt 13 --padding-factor 1 --destdir"
    run_command("fairseq-preprocess", *splits, options, expected_directory)
    expected = {
        name: data
        for name, data in read_directory_files(expected_directory).items()
        if name.suffix != ".log"
    }
    assert len(expected) == 14
    assert expected.items() <= read_directory_files(actual_directory).items()
    assert len(read_file_lines(actual_directory / "dict.fr.txt")) == 9


@pytest.mark.parametrize("sentencepiece", [False, True])
def test_unicode_spaces_do_not_split_words_and_control_symbols_are_unknown(tmp_path, sentencepiece):
    source = [f"a\u00a0b <pad> c\u2028d </s> <2it> \u200b e\x85f {index}" for index in range(30)]
    paths = [
        write_text_file(tmp_path / "a.fr", source),
        write_text_file(tmp_path / "a.it", map(str, range(30))),
    ]
    prepare_files(
        paths, tmp_path / "out", tokenize=False, sentencepiece=sentencepiece, vocab_size=60
    )
    dictionary = Dictionary.load(str(tmp_path / "out/dict.fr.txt"))
    ids = data_utils.load_indexed_dataset(str(tmp_path / "out/train.fr-it.fr"))[0].tolist()
    assert ids.count(dictionary.unk()) == 3
    assert dictionary.pad() not in ids and ids.index(dictionary.eos()) == len(ids) - 1
    assert sentencepiece or len(ids) == 9


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode()),
        lambda text: unicodedata.normalize("NFD", text).encode(),
        lambda text: text.replace("'", "’").encode(),
        lambda text: (text + "\n\n").encode(),
        lambda text: text.rstrip("\n").encode(),
    ],
    ids=["CRLF", "BOM", "gzip", "NFD", "curly", "blank end", "no final newline"],
)
def test_output_is_independent_of_file_encoding_and_line_endings(tmp_path, encode):
    paths = create_toy_corpus(tmp_path, 60)
    prepare_files(paths, tmp_path / "clean")
    paths[0].write_bytes(encode(paths[0].read_text(encoding="utf-8")))
    prepare_files(paths, tmp_path / "reencoded")
    assert read_directory_files(tmp_path / "reencoded") == read_directory_files(tmp_path / "clean")


def test_unequal_line_counts_fail_without_creating_output(tmp_path):
    paths = [write_text_file(tmp_path / "a.fr", "abc"), write_text_file(tmp_path / "a.it", "ab")]
    error = run_command(
        "morph-corpus", "prepare", *paths, "--out", tmp_path / "new/out", expect_success=False
    )
    assert "a.fr, line 3" in error.stderr and "a.it has only 2 lines" in error.stderr
    assert sorted(tmp_path.iterdir()) == paths


def test_the_error_for_a_small_corpus_names_the_size_options(tmp_path):
    with pytest.raises(InputError, match="--valid-size"):
        prepare_files(create_toy_corpus(tmp_path, 10), tmp_path / "out")


def prepare_turkish(directory, name, text, **options):
    files = [
        LanguageFile(
            language,
            write_text_file(
                directory / f"text.{language}", [f"{line} {letter}" for letter in "abc"]
            ),
        )
        for language, line in (("tr", text), ("en", "word"))
    ]
    prepare_corpus(files, directory / name, CorpusConfig(valid_size=1, test_size=1, **options))
    return read_file_lines(directory / name / "text/train.tr")[0].split()[:-1]


def test_reused_dictionaries_determine_tokenizer_version_and_lowercasing(tmp_path):
    assert prepare_turkish(tmp_path, "new", "KIZ Ali'de", lowercase=True) == ["kız", "ali'de"]
    report = json.loads((tmp_path / "new/prepare.json").read_text())
    del report["tokenizer_version"]
    (tmp_path / "new/prepare.json").write_text(json.dumps(report))
    for dictionaries, name in (("new", "second"), ("second", "third")):
        tokens = prepare_turkish(tmp_path, name, "KIZ Ali'de", dictionaries=tmp_path / dictionaries)
        assert tokens == ["kiz", "ali", "'", "de"]


def test_any_text_skips_the_check_against_reused_dictionaries(tmp_path):
    prepare_turkish(tmp_path, "first", "bir")
    arguments, options = (tmp_path, "second", "iki " * 40), {"dictionaries": tmp_path / "first"}
    with pytest.raises(InputError, match="--any-text"):
        prepare_turkish(*arguments, **options)
    assert prepare_turkish(*arguments, any_text=True, **options) == ["iki"] * 40


def test_the_keys_of_the_report_are_stable(tmp_path):
    prepare_files(create_toy_corpus(tmp_path, 60), tmp_path / "out")
    report = json.loads((tmp_path / "out/prepare.json").read_text())
    assert " ".join(report) == "settings read dropped splits languages tokenizer_version"
    assert " ".join(report["languages"]["fr"]) == "vocabulary train_tokens unknown_in_train sha256"
    assert (report["read"], report["settings"]["valid_size"]) == (60, 5)
