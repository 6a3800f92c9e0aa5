"""DDAG models of raw text, where neither language has a directory."""

import csv
import random
import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import morphoscope as ms
from morphoscope.models.hugging_face.pair_encoder import PairEncoder
from tests.helpers import synthetic_language
from tests.helpers.commands import SAMPLE_DIRECTORY, read_file_lines, run_command, write_text_file
from tests.helpers.random_models import save_bert

pytestmark = pytest.mark.slow

SOURCE, TARGET = synthetic_language.generate_pairs(60, 1)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("synthetic")
    source, target = map(
        write_text_file,
        (directory / "source", directory / "target"),
        synthetic_language.generate_pairs(900, 0),
        strict=True,
    )
    texts = (
        "--source",
        source,
        "--target",
        target,
        "--lexicon",
        synthetic_language.write_lexicon(directory),
    )
    run_command(
        "morph-ddag", "train", *texts, "--language xx --words all --out", directory / "model"
    )
    return directory


@pytest.fixture(scope="module")
def inflector(directory):
    return ms.Inflector.load(directory / "model")


def test_all_word_classes_are_restored(inflector):
    results = inflector.evaluate(SOURCE, TARGET)
    assert results["tasks"] == ["verbs", "nouns", "adjectives", "determiners"]
    assert results["all_words"]["majority"] < 0.4 < 0.98 < results["all_words"]["restored_exactly"]
    assert len(results["adjectives"]["classes"]) == 18


def test_placeholders_are_independent_of_inflection(inflector):
    lines = ["Tu albu temple dornet tun templen.", "Tok albak templekmi dornamk ta templek."]
    expected = (
        "DET[To] ADJ[albo] NOUN_Neut[temple] VERB_Ind_Pres[dornir] DET[to] NOUN_Neut[temple]."
    )
    assert inflector.simplify(lines) == [expected] * 2


def test_restored_noun_phrases_agree_without_source_evidence(inflector):
    line = "DET[To] ADJ[albo] ADJ[parvo] NOUN_Fem[selve] DET[to] ADJ[grando] NOUN_Neut[temple]."
    (restored,) = inflector.restore(["Hm."], [line])
    assert re.fullmatch(r"Ta(\w*) alba\1 parva\1 selve\1 tu(\w*) grandu\2 temple\2\.", restored)


SEPARATORS = st.sampled_from([" ", "  ", "\t", "\u00a0", " <i> ", "</b> ", ' <a href="to selve">'])
PREFIXES = st.sampled_from(["", "", "«", "”", "(", "*", "…", " `ta selve` ", " www.ta.selve/ton "])


@given(st.lists(st.tuples(SEPARATORS, PREFIXES), min_size=14, max_size=14), st.integers(0, 59))
def test_raw_text_keeps_spacing_and_markup(inflector, decorations, line_index):
    words = zip(TARGET[line_index].lower().split(), decorations, strict=False)
    line = "".join(f"{separator}{prefix}{word}" for word, (separator, prefix) in words) + " "
    (simplified,) = inflector.simplify([line])
    (restored,) = inflector.restore([SOURCE[line_index]], [simplified])
    assert simplified.count("[") == len(TARGET[line_index].split()) - 2
    assert re.sub(r"\w+", "", restored) == re.sub(r"\w+", "", line)
    assert inflector.simplify([restored]) == [simplified]
    for markup in ("to selve", "`ta selve`", "www.ta.selve/ton"):
        assert simplified.count(markup) == line.count(markup)


def test_tokenized_and_raw_text_give_equal_words(inflector):
    def tokenize_lines(lines):
        return [re.sub("([,.])", r" \1", line) for line in lines]

    raw = inflector.restore(SOURCE, inflector.simplify(TARGET))
    assert inflector.restore(
        tokenize_lines(SOURCE), inflector.simplify(tokenize_lines(TARGET))
    ) == tokenize_lines(raw)


def test_correct_fixes_corrupted_forms_and_writes_changes(directory, tmp_path):
    rng, corrupted = random.Random(0), list(TARGET)
    for line_index in range(0, len(corrupted), 2):
        ending = rng.choice([vowel for vowel in "oau" if vowel != corrupted[line_index][1]])
        corrupted[line_index] = f"T{ending}{corrupted[line_index][2:]}"
    texts = (
        "--source",
        write_text_file(tmp_path / "a", SOURCE),
        "--input",
        write_text_file(tmp_path / "b", corrupted),
    )
    outputs = "--out", tmp_path / "out", "--changes", tmp_path / "changes.csv"
    run_command("morph-ddag", "correct", directory / "model", *texts, *outputs)
    assert read_file_lines(tmp_path / "out") == TARGET
    changes = list(csv.DictReader(read_file_lines(tmp_path / "changes.csv")))
    assert [int(row["line"]) for row in changes] == list(range(1, 61, 2))
    assert [row["after"] for row in changes] == [line.split()[0] for line in TARGET[::2]]
    assert all(0.5 < float(row["confidence"]) <= 1 for row in changes)


def test_words_option_limits_simplified_classes(directory):
    options = {"lexicon": directory / "lexicon.tsv", "language": "xx", "words": "articles,ADJ"}
    (line,) = ms.Inflector.train(SOURCE, TARGET, **options).simplify(["Ta alba selve dornet."])
    assert line == "DET[To] ADJ[albo] selve dornet."


def test_lexicon_split_over_two_files_gives_the_same_placeholders(directory, inflector, tmp_path):
    rows = read_file_lines(synthetic_language.write_lexicon(tmp_path))
    paths = [write_text_file(tmp_path / f"{start}.tsv", rows[start::2]) for start in (0, 1)]
    texts = directory / "source", directory / "target"
    options = {"language": "xx", "words": "all", "networks": False}
    split_inflector = ms.Inflector.train(*texts, lexicon=paths, **options)
    assert split_inflector.simplify(TARGET) == inflector.simplify(TARGET)
    assert "0.tsv+1.tsv" in repr(split_inflector)


def test_invalid_inputs_raise_specific_errors(directory, inflector):
    source, target = synthetic_language.generate_pairs(300, 2)
    options = {"lexicon": directory / "lexicon.tsv", "language": "xx", "words": "all"}
    for texts, overrides, message in (
        ((target, source), {}, "look swapped"),
        (
            (source, target),
            {"lexicon": SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz"},
            "lexicon covers",
        ),
        ((source, target), {"language": "de"}, "must be German"),
        ((source, target), {"words": "adverbs"}, "words cannot be"),
        ((source, target), {"encoder": "xlm-roberta-base"}, "hf:xlm-roberta-base"),
    ):
        with pytest.raises(ms.InputError, match=message):
            ms.Inflector.train(*texts, **options | overrides)
    with pytest.raises(ms.InputError, match="already simplified"):
        inflector.correct(source, inflector.simplify(target))
    with pytest.raises(ms.InputError, match="no rules of address"):
        inflector.correct(source, target, address="formal")


def test_encoder_is_stored_and_its_states_ignore_gold_forms(directory, tmp_path, monkeypatch):
    save_bert(bert := tmp_path / "bert")
    options = {"lexicon": directory / "model", "language": "xx", "words": "all", "sparse": False}
    ms.Inflector.train(SOURCE, TARGET, **options, encoder=f"hf:{bert}").save(tmp_path / "model")
    recorded_states, compute_states = [], PairEncoder.encode_tokens
    monkeypatch.setattr(
        PairEncoder,
        "encode_tokens",
        lambda *arguments: (
            recorded_states.append(compute_states(*arguments)) or recorded_states[-1]
        ),
    )
    inflector = ms.Inflector.load(tmp_path / "model")
    for line in ("Tu albu temple dornet.", "Tok albak templekmi dornamk."):
        inflector.evaluate(["Lpmetsh blash nrodsh."], [line])
    assert (
        recorded_states[0].shape == (4, 16)
        and recorded_states[0].std(0).all()
        and np.array_equal(*recorded_states)
    )
    with pytest.raises(ms.InputError, match="cannot use the device nowhere"):
        ms.Inflector.load(tmp_path / "model", device="nowhere").evaluate(["Lpmetsh."], [line])
    shutil.rmtree(bert)
    with pytest.raises(ms.InputError, match="bert"):
        ms.Inflector.load(tmp_path / "model").restore(SOURCE, inflector.simplify(TARGET))
