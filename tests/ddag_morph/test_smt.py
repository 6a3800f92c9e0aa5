"""morph-smt, on a synthetic language pair with different word orders."""

import csv
import json
import random
import shutil

import numpy as np
import pytest

import morphoscope as ms
from morphdata.files.text import read_lines
from tests.helpers import synthetic_language
from tests.helpers.commands import (
    ROOT,
    SAMPLE_DIRECTORY,
    read_directory_files,
    read_file_lines,
    run_command,
    write_text_file,
)

pytestmark = pytest.mark.slow

NOUNS = {"dog": "perro", "cat": "gato", "book": "libro", "car": "coche", "Paris": "París"}
ADJECTIVES = {"red": "rojo", "old": "viejo", "new": "nuevo"}
VERBS = {"sees": "ve", "wants": "quiere", "has": "tiene"}


def generate_pair(rng):
    """In the target, adjectives follow their noun, and the verb comes last."""

    def generate_phrase():
        noun, adjectives = rng.choice(list(NOUNS)), rng.sample(list(ADJECTIVES), rng.randrange(2))
        translation = ["el", NOUNS[noun], *map(ADJECTIVES.get, adjectives)]
        return " ".join(["the", *adjectives, noun]), " ".join(translation)

    subjects, objects, verb = generate_phrase(), generate_phrase(), rng.choice(list(VERBS))
    source = f"T{subjects[0][1:]} {verb} {objects[0]}."
    return source, f"E{subjects[1][1:]} {objects[1]} {VERBS[verb]}."


def read_europarl(line_count):
    return [
        list(read_lines(SAMPLE_DIRECTORY / f"europarl.{code}.gz"))[:line_count]
        for code in ("en", "es")
    ]


PAIRS = list(dict(generate_pair(random.Random(seed)) for seed in range(700)).items())
SOURCE, TARGET = map(list, zip(*PAIRS[40:], strict=True))
TEST, REFERENCE = map(list, zip(*PAIRS[:40], strict=True))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("smt")
    texts = (
        "--source",
        write_text_file(directory / "en", SOURCE),
        "--target",
        write_text_file(directory / "es", TARGET),
    )
    run_command("morph-smt", "train", *texts, "--out", directory / "system")
    return directory


@pytest.fixture(scope="module")
def translator(directory):
    return ms.Translator.load(directory / "system")


def test_the_cli_reproduces_word_order_case_and_spacing_on_unseen_lines(directory, tmp_path):
    text = write_text_file(tmp_path / "in", ["", *TEST, "  "])
    run_command(
        "morph-smt", "translate", directory / "system", "--input", text, "--out", tmp_path / "out"
    )
    assert read_file_lines(tmp_path / "out") == ["", *REFERENCE, ""]


def test_an_n_best_table_ranks_distinct_translations(directory, translator, tmp_path):
    options = (
        "--input",
        write_text_file(tmp_path / "in", TEST[:3]),
        "--n-best 4 --out",
        tmp_path / "out",
    )
    run_command("morph-smt", "translate", directory / "system", *options)
    rows = list(csv.DictReader(read_file_lines(tmp_path / "out")))
    assert [row["text"] for row in rows if row["rank"] == "1"] == REFERENCE[:3]
    scores = [float(row["score"]) for row in rows if row["line"] == "1"]
    assert len({row["text"] for row in rows}) == 12 and scores == sorted(scores, reverse=True)
    total = sum(float(rows[0][name]) * weight for name, weight in translator.system.weights.items())
    assert total == pytest.approx(scores[0], abs=0.01)


def test_unknown_words_and_markup_pass_through(translator):
    (line,) = translator.translate(['The dog sees the Zyx <br class="a b"> www.x.org/a.'])
    assert all(part in line for part in ("perro", " Zyx", '<br class="a b">', "www.x.org/a"))


@pytest.mark.parametrize(
    "token",
    ["$5,000", "$2,000,000.50", "€5,000", "US$5", "-3.5", "#1,000", "EU:hun", "5:e", 'צה"ל', "۳٫۵"],
)
def test_an_amount_or_a_word_with_inner_punctuation_is_one_token(token):
    source = ["I paid, he paid: $ 5.", "I paid - € 5.", "I paid.", "I paid $1,000."]
    target = ["Pagué , pagó : 5 $.", "Pagué - 5 €.", "Pagué.", "Pagué $1,000."]
    translator = ms.Translator.train(source, target)
    assert "$1,000" in translator.system.components.source_vocabulary
    assert translator.translate([f"I paid {token}."]) == [f"Pagué {token}."]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (["Two boys came.", "I saw two boys."], ["İki çocuk geldi.", "Ben iki çocuk gördüm."]),
        (["Warm water.", "Very warm water."], ["Ilık su.", "Çok ılık su."]),
        (["Ice is cold.", "The ice is cold."], ["IJs is koud.", "Het ijs is koud."]),
        (["$5 is enough.", "It is enough."], ["$5 es bastante.", "Eso es bastante."]),
        (["Family came.", "My family came."], ["Сім'я прийшла.", "Моя сім'я прийшла."]),
    ],
)
def test_capitals_follow_the_language(tmp_path, source, target):
    ms.Translator.train(source, target).save(tmp_path / "system")
    translator = ms.Translator.load(tmp_path / "system")
    assert translator.translate(source) == target
    assert all(word == word.lower() for word in translator.system.components.target_vocabulary)


def test_a_turkish_source_is_lowercased_as_turkish():
    translator = ms.Translator.train(["kız", "iki", "ılık"], ["girl", "two", "warm"])
    assert translator.translate(["KIZ", "İki", "Ilık"]) == ["girl", "two", "warm"]


def test_a_format_1_system_keeps_its_tokenization_when_saved_again(tmp_path):
    stored = next((ROOT / "tests/stored/french").glob("*/system.json")).parent
    ms.Translator.load(stored).save(tmp_path / "copy")
    headers = [
        json.loads((path / "system.json").read_text()) for path in (stored, tmp_path / "copy")
    ]
    assert headers[0] == headers[1]
    assert ms.Translator.load(tmp_path / "copy").translate(["$5,000"]) == ["$5 , 000"]


def test_any_text_skips_the_checks_of_language_and_alignment(directory, tmp_path):
    text, output_path = write_text_file(tmp_path / "in", TARGET), tmp_path / "out"
    translate = (
        "morph-smt",
        "translate",
        directory / "system",
        "--input",
        text,
        "--out",
        output_path,
    )
    assert "--any-text" in run_command(*translate, expect_success=False).stderr
    run_command(*translate, "--any-text")
    assert len(read_file_lines(output_path)) == len(TARGET)
    half_blank = ["", "a"] * 50
    with pytest.raises(ms.InputError, match="blank"):
        ms.Translator.train(half_blank, ["b"] * 100)
    assert ms.Translator.train(half_blank, ["b"] * 100, any_text=True).translate(["a"]) == ["b"]


def test_a_translation_is_independent_of_other_lines(translator):
    lines = [f"{line} Word{index}" for index, line in enumerate(TEST * 2)]
    assert translator.translate(lines) == [translator.translate([line])[0] for line in lines]


def test_the_api_and_the_cli_write_identical_systems(directory, tmp_path):
    ms.Translator.train(SOURCE, TARGET).save(tmp_path / "again")
    assert read_directory_files(tmp_path / "again") == read_directory_files(directory / "system")


def test_tuning_raises_bleu_and_excludes_validation_lines_from_the_models():
    pairs = zip(*read_europarl(1500), strict=True)
    source, target = zip(*(pair for pair in pairs if len(pair[0].split()) < 25), strict=True)
    valid = {"valid_source": source[:100], "valid_target": target[:100]}
    scores = ms.Translator.train(source, target, **valid).system.tuning_scores
    assert scores[0] < max(scores) < 30  # Training lines would score over 60.


def test_simplified_output_is_restored_by_the_inflector(tmp_path):
    (source, target), lexicon = (
        synthetic_language.generate_pairs(900, 0),
        synthetic_language.write_lexicon(tmp_path),
    )
    inflector = ms.Inflector.train(source, target, lexicon=lexicon, language="xx", words="all")
    inflector.save(tmp_path / "ddag")
    options = {"simplify": tmp_path / "ddag", "target_tags": lexicon}
    test, reference = synthetic_language.generate_pairs(30, 1)
    output = ms.Translator.train(source, target, **options).translate(test)
    assert all(line.startswith("DET[To] ") for line in output)
    assert np.mean(np.array(inflector.restore(test, output)) == reference) > 0.7


def test_treebank_tags_replace_induced_classes(tmp_path):
    tags = (
        {"el": "DET"}
        | dict.fromkeys(NOUNS.values(), "NOUN")
        | dict.fromkeys(VERBS.values(), "VERB")
    )
    rows = [
        f"{index}\t{word}\t{word}\t{tags[word]}\t_\t_\t0\t_\t_\t_"
        for index, word in enumerate(tags, 1)
    ]
    treebank = write_text_file(tmp_path / "tags.conllu", rows)
    components = ms.Translator.train(SOURCE, TARGET, target_tags=treebank).system.components
    tag_ids = dict(zip(components.target_vocabulary, components.tag_by_target_word, strict=True))
    assert len({(tags[word], tag_ids[word]) for word in tags}) == 3
    assert len({tag_ids[word] for word in tags}) == 3
    with pytest.raises(ms.InputError, match="has tags for only 0% of the words"):
        ms.Translator.train(SOURCE, TARGET, source_tags=treebank)


def test_training_on_one_pair_succeeds():
    assert ms.Translator.train(["dog"], ["perro"]).translate(["dog cat"]) == ["perro cat"]


def test_invalid_input_raises_an_error_that_names_the_cause(translator):
    english, spanish = read_europarl(600)
    for texts, options, message in (
        ((english[3:], spanish[:-3]), {}, "look shifted"),
        ((english, spanish[:-1]), {}, "has only 599 lines"),
        (([""] * 9, spanish[:9]), {}, "is blank"),
        (([], []), {}, "has no pair"),
        ((SOURCE, TARGET), {"valid_source": TEST}, "must be passed together"),
        ((SOURCE, TARGET), {"valid_source": SOURCE, "valid_target": TARGET}, "repeats most"),
        (
            (SOURCE, TARGET),
            {"valid_source": REFERENCE, "valid_target": TEST},
            "not in the language",
        ),
        ((SOURCE, TARGET), {"seed": -1}, "seed cannot be -1"),
    ):
        with pytest.raises(ms.InputError, match=message):
            ms.Translator.train(*texts, **options)
    for lines, message in ((spanish, "must be English"), (["the " * 1001], "line 1: 1001 words")):
        with pytest.raises(ms.InputError, match=message):
            translator.translate(lines)


def test_a_damaged_or_newer_system_is_rejected(directory, tmp_path):
    copy = shutil.copytree(directory / "system", tmp_path / "copy")
    arrays = dict(np.load(copy / "arrays.npz"))
    for name in ("table.words", "tuples.shorter", "target_tag_of"):
        np.savez(copy / "arrays.npz", **arrays | {name: arrays[name] + 10**6})
        with pytest.raises(ms.InputError, match="damaged"):
            ms.Translator.load(copy)
    (copy / "system.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(ms.InputError, match="format version 3"):
        ms.Translator.load(copy)


def test_exported_unigram_names_are_unique(translator, tmp_path):
    translator.export(tmp_path / "arpa")
    lines = read_file_lines(tmp_path / "arpa/tuples.arpa")
    unigram_lines = lines[lines.index("\\1-grams:") + 1 : lines.index("\\2-grams:") - 1]
    names = [line.split("\t")[1] for line in unigram_lines]
    assert len(set(names)) == len(names) == int(lines[1].split("=")[1])
    assert {"dog|perro", "<unk>"} <= set(names) and any(name.endswith("~.") for name in names)
