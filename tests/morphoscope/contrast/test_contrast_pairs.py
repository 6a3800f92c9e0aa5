"""Contrastive pairs and edits of a source, in a synthetic language and in real ones."""

import gzip
import re
from dataclasses import replace
from itertools import islice

import pytest

from morphdata.errors import InputError
from morphoscope.contrast.grammar.edits import make_edits
from morphoscope.contrast.grammar.pairs import make_pairs
from tests.helpers import synthetic_language
from tests.helpers.commands import SAMPLE_DIRECTORY, write_text_file

LEFFF, APERTIUM = (
    SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz",
    SAMPLE_DIRECTORY / "apertium-excerpt.tsv.gz",
)


def read_sample(language, line_count=400):
    with gzip.open(SAMPLE_DIRECTORY / f"europarl.{language}.gz", "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line in islice(file, line_count)]


def group_by_category(pairs, reference):
    """Return the contrastive lines of `reference`, by category."""
    contrastives = {}
    for pair in pairs:
        if pair.reference == reference:
            contrastives.setdefault(pair.category, set()).add(pair.contrastive)
    return contrastives


def build_synthetic_tags():
    tags = {}
    for row in synthetic_language.generate_lexicon_rows():
        lemma, form, code = row.split("\t")
        tags[form] = {lemma, *code.split(";")}
    return tags


@pytest.fixture(scope="module")
def synthetic_pairs(tmp_path_factory):
    lexicon = synthetic_language.write_lexicon(tmp_path_factory.mktemp("synthetic"))
    return make_pairs(*synthetic_language.generate_pairs(60, seed=1), lexicon, "xx")


def test_lexicon_only_pairs_differ_in_one_feature(synthetic_pairs):
    tags = build_synthetic_tags()
    values = {
        "gender": synthetic_language.GENDERS,
        "number": synthetic_language.NUMBERS,
        "case": synthetic_language.CASES,
    }
    values["person"] = synthetic_language.PERSONS
    for pair in synthetic_pairs:
        difference = tags[pair.word.lower()] ^ tags[pair.changed.lower()]
        assert len(difference) == 2
        assert difference <= set(values[pair.category.split()[1]])
    nominal = {
        f"{dependent}-noun {feature}"
        for dependent in ("determiner", "adjective")
        for feature in list(values)[:3]
    }
    assert {pair.category for pair in synthetic_pairs} >= nominal | {"subject-verb number"}


def test_pair_records_word_controller_distance_and_frequencies(synthetic_pairs):
    source, target = synthetic_language.generate_pairs(60, seed=1)
    all_words = re.findall(r"\w+", " ".join(target).lower())
    for pair in synthetic_pairs:
        assert (pair.source, pair.reference) == (source[pair.line - 1], target[pair.line - 1])
        before, after = pair.reference.split(" "), pair.contrastive.split(" ")
        [index] = [index for index, word in enumerate(before) if word != after[index]]
        assert (before[index], after[index]) == (pair.word, pair.changed)
        step = -pair.distance if pair.category.startswith("subject") else pair.distance
        assert before[index + step].strip(",") == pair.controller
        assert pair.frequency == all_words.count(pair.word.lower()) - 1
        assert pair.changed_frequency == all_words.count(pair.changed.lower())
    assert {pair.distance for pair in synthetic_pairs} == {1, 2, 3}


FRENCH = {
    "The report of the committees is very important.": (
        "Le rapport des commissions est très  important."
    ),
    "I am with the commissioner.": "Je suis avec le commissaire.",
    "We like the approach.": "Nous aimons l’approche.",
    "The prices will be high.": "Les prix seront élevés.",
    "The majority of the countries is ready.": "La majorité des pays est prête.",
    "He wants European peace and security.": "Il veut la paix et la sécurité européenne.",
    "The situation was difficult.": "La situation est difficile.",
    "The question is difficult.": "La question est difficile.",
}


@pytest.fixture(scope="module")
def french_pairs():
    return make_pairs(list(FRENCH), list(FRENCH.values()), LEFFF, "fr", corpus=read_sample("fr"))


def test_verb_controller_is_the_subject_and_not_the_nearest_noun(french_pairs):
    first = {(pair.category, pair.word): pair for pair in french_pairs if pair.line == 1}
    verb = first["subject-verb number", "est"]
    assert (verb.controller, verb.distance) == ("rapport", 3)
    assert verb.contrastive == "Le rapport des commissions sont très  important."
    assert first["adjective-noun gender", "important"].changed == "importante"
    assert first["determiner-noun gender", "Le"].changed == "La"


@pytest.mark.parametrize(
    ("reference", "category"),
    [
        ("Je suis avec le commissaire.", "determiner-noun gender"),  # Either gender.
        ("Nous aimons l’approche.", "determiner-noun number"),  # `les` would need a space.
        ("Les prix seront élevés.", "determiner-noun number"),  # `le prix` is as good.
        ("La majorité des pays est prête.", "subject-verb number"),  # So is `sont`.
        ("Il veut la paix et la sécurité européenne.", "adjective-noun number"),
        ("La situation est difficile.", "tense"),  # The source is in the past.
    ],
)
def test_grammatical_alternatives_produce_no_pair(french_pairs, reference, category):
    contrastives = group_by_category(french_pairs, reference)
    assert contrastives
    assert category not in contrastives


def test_pairs_do_not_change_elision(french_pairs):
    contrastives = group_by_category(french_pairs, "Je suis avec le commissaire.")
    assert "Je est avec le commissaire." not in contrastives.get("subject-verb person", ())
    assert contrastives["subject-verb number"] == {"Je sommes avec le commissaire."}


def test_wrong_tense_contradicts_the_source(french_pairs):
    contrastives = group_by_category(french_pairs, "La question est difficile.")
    assert contrastives["tense"] == {"La question était difficile."}


def test_spanish_feminine_with_masculine_article_has_no_gender_pair():
    target = ["el agua es necesaria .", "la casa es necesaria ."]
    pairs = make_pairs(
        ["water is needed", "a house is"], target, APERTIUM, "es", corpus=read_sample("es")
    )
    water, house = (group_by_category(pairs, line) for line in target)
    assert "determiner-noun gender" not in water
    assert water["adjective-noun gender"] == {"el agua es necesario ."}
    assert house["determiner-noun gender"] == {"el casa es necesaria ."}


def test_german_adjective_keeps_its_declension(tmp_path):
    rows = [f"Hund\tHund\tN;MASC;{case};SG" for case in ("NOM", "ACC", "DAT")]
    rows += ["der\tder\tDET;MASC;NOM;SG", "der\tdem\tDET;MASC;DAT;SG", "der\tden\tDET;MASC;ACC;SG"]
    rows += ["klein\tkleine\tADJ;MASC;NOM;SG", "klein\tkleiner\tADJ;MASC;NOM;SG"]
    rows += ["klein\tkleinen\tADJ;MASC;DAT;SG", "klein\tkleinem\tADJ;MASC;DAT;SG"]
    rows += ["sein\tist\tV;IND;PRS;3;SG", "sein\tsind\tV;IND;PRS;3;PL"]
    line = "Er ist bei dem kleinen Hund."
    lexicon = write_text_file(tmp_path / "deu.tsv", rows)
    contrastives = group_by_category(
        make_pairs(["He is with the small dog."], [line], lexicon, "de"), line
    )
    assert contrastives["adjective-noun case"] == {"Er ist bei dem kleine Hund."}
    assert contrastives["determiner-noun case"] == {"Er ist bei den kleinen Hund."}
    assert "adjective-noun gender" not in contrastives


@pytest.mark.slow
def test_monolingual_pairs_equal_bilingual_agreement_pairs():
    source, target = read_sample("en", 50), read_sample("fr", 50)
    bilingual = make_pairs(source, target, LEFFF, "fr")
    expected = [replace(pair, source=None) for pair in bilingual if pair.category != "tense"]
    assert 0 < len(expected) < len(bilingual)
    assert make_pairs(None, target, LEFFF, "fr") == expected
    with pytest.raises(InputError, match="cannot include 'tense' without a source"):
        make_pairs(None, target, LEFFF, "fr", categories=["tense"])


def test_categories_filter_pairs_and_are_validated():
    arguments = read_sample("en", 50), read_sample("fr", 50), LEFFF, "French"
    expected = [pair for pair in make_pairs(*arguments) if pair.category == "subject-verb person"]
    assert expected == make_pairs(*arguments, categories=["subject-verb person"])
    with pytest.raises(InputError, match="categories cannot be 'mood'"):
        make_pairs(*arguments, categories=["mood"])


@pytest.mark.parametrize(
    ("source", "target", "lexicon", "language", "message"),
    [
        (read_sample("fr"), read_sample("en"), LEFFF, "fr", "look swapped"),
        (read_sample("en"), read_sample("fr"), APERTIUM, "fr", "lexicon covers only"),
        (read_sample("en"), read_sample("fr"), LEFFF, "de", "looks like French; the text"),
        (read_sample("en"), read_sample("fr"), LEFFF, "it", "looks like French"),
        (read_sample("en", 399), read_sample("fr"), LEFFF, "fr", "only 399 lines"),
        (["Yes."], ["Oui."], LEFFF, "fr", "no word whose other form"),
        ([], [], LEFFF, "fr", "has no words"),
    ],
    ids=["swapped", "lexicon", "language", "no module", "lines", "no pair", "empty"],
)
def test_invalid_input_is_rejected(source, target, lexicon, language, message):
    with pytest.raises(InputError, match=message):
        make_pairs(source, target, lexicon, language)


def make_french_edits(feature, *lines):
    """Return each line's edits by lemma. Sample text is appended to train the tagger."""
    edits = make_edits([*lines, *read_sample("fr")], LEFFF, feature)
    assert all(len(edit.words) == len(edit.edited_words) == len(edit.roles) for edit in edits)
    assert all(edit.roles.count("head") == 1 and edit.words != edit.edited_words for edit in edits)
    return [
        {edit.lemma: edit for edit in edits if edit.line_number == line}
        for line in range(1, len(lines) + 1)
    ]


@pytest.mark.slow
def test_number_edit_changes_all_agreeing_words():
    subject, elided, fused, joined, relative = make_french_edits(
        "number",
        "cette proposition importante a été adoptée .",
        "nous votons pour ces amendements .",
        "il parle de la question .",
        "la proposition est bonne et doit être adoptée .",
        "nous votons pour la proposition qui est bonne .",
    )
    edit = subject["proposition"]
    assert " ".join(edit.edited_words) == "ces propositions importantes ont été adoptées ."
    assert edit.roles == ("determiner", "head", "modifier", "rest", "rest", "modifier", "rest")
    assert (edit.value, edit.changed_value) == ("singular", "plural")
    assert " ".join(elided["amendement"].edited_words) == "nous votons pour cet amendement ."
    assert not fused  # `des questions` is a word shorter.
    assert not joined
    assert not relative


@pytest.mark.slow
def test_gender_edit_applies_only_to_person_nouns():
    title, either, thing = make_french_edits(
        "gender",
        "Madame la Présidente, merci.",
        "le commissaire est content .",
        "nous votons pour le moteur .",
    )
    assert not title  # Its translation would follow the title, whatever the noun's states.
    assert " ".join(either["commissaire"].edited_words) == "la commissaire est contente ."
    assert not thing


@pytest.mark.slow
def test_tense_edit_updates_elision():
    spaced, raw = make_french_edits("tense", "j' étais ici .", "J'étais ici.")
    assert " ".join(spaced["être"].edited_words) == "je suis ici ."
    assert (spaced["être"].value, spaced["être"].changed_value) == ("imperfect", "present")
    assert not raw


def test_lexicon_only_edit_changes_the_whole_phrase(tmp_path):
    tags, (_, lines) = build_synthetic_tags(), synthetic_language.generate_pairs(40, seed=2)
    lines = [line.partition(" zu ")[0] for line in lines]  # An unknown word might agree too.
    edits = make_edits(lines, synthetic_language.write_lexicon(tmp_path), "number")
    assert {edit.value for edit in edits} == {"singular", "plural"}
    has_verb = set()
    for edit in edits:
        is_subject = edit.roles[0] == "determiner"
        has_verb.add(is_subject)
        for word, changed, role in zip(edit.words, edit.edited_words, edit.roles, strict=True):
            before, after = (tags.get(form.lower().strip(","), set()) for form in (word, changed))
            must_change = role != "rest" or (is_subject and "V" in before)
            assert before ^ after == ({"SG", "PL"} if must_change else set())
    assert has_verb == {True, False}


def test_english_edits_need_only_nouns_and_verbs_in_the_lexicon(tmp_path):
    rows = [
        "dog\tdog\tN;SG",
        "dog\tdogs\tN;PL",
        "sleep\tsleep\tV;NFIN",
        "sleep\tsleeps\tV;PRS;3;SG",
    ]
    lexicon = write_text_file(tmp_path / "eng.tsv", [*rows, "sleep\tslept\tV;PST"])
    lines = ["These dogs sleep here.", "The dog is here.", "A dog sleeps."]
    changed = {
        feature: [" ".join(edit.edited_words) for edit in make_edits(lines, lexicon, feature)]
        for feature in ("number", "tense")
    }
    assert changed["number"] == ["This dog sleeps here.", "The dogs are here."]
    assert changed["tense"] == ["These dogs slept here.", "The dog was here.", "A dog slept."]


def test_edits_reject_unknown_feature_and_wrong_lexicon():
    with pytest.raises(InputError, match="feature cannot be 'mood'"):
        make_edits(read_sample("fr"), LEFFF, "mood")
    with pytest.raises(InputError, match="lexicon covers only"):
        make_edits(read_sample("fr"), APERTIUM, "number")
