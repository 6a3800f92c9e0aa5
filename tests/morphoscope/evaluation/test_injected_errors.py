"""Errors in an otherwise equal sentence, with a treebank alone and no rules for the language."""

import csv

import pytest

import morphoscope as ms

pytestmark = pytest.mark.slow

PRONOUNS = {"ich": "1", "er": "3"}
VERBS = {"sehe": ("1", "Pres"), "sieht": ("3", "Pres"), "sah": ("3", "Past")}
# The phrase, its case, gender and number. `kleinen` is not attested in the neuter plural.
PHRASES = [
    ("den kleinen Hund", "Acc", "Masc", "Sing"),
    ("dem kleinen Hund", "Dat", "Masc", "Sing"),
    ("die kleinen Hunde", "Acc", "Masc", "Plur"),
    ("das kleine Haus", "Acc", "Neut", "Sing"),
    ("dem kleinen Haus", "Dat", "Neut", "Sing"),
    ("die alten Häuser", "Acc", "Neut", "Plur"),
    ("ein altes Haus", "Acc", "Neut", "Sing"),
    ("einen alten Hund", "Acc", "Masc", "Sing"),
]
LEMMAS = {"d": "der", "e": "ein", "k": "klein", "a": "alt", "Hu": "Hund", "H": "Haus"}
CASES = [
    ("er sah den kleinen Hund", "er sieht den kleinen Hund", ["sah tense"]),
    ("ich sieht den kleinen Hund", "ich sehe den kleinen Hund", ["sieht person"]),
    ("er sieht einen altes Hund", "er sieht einen alten Hund", ["altes gender"]),
    ("er sieht dem kleinen Hund", "er sieht den kleinen Hund", ["dem case"]),
    (
        "er sieht die kleinen Häuser",
        "er sieht das kleine Haus",
        ["die number", "kleinen number", "Häuser number"],
    ),
]


def create_sentence(verb, phrase, case, gender, number):
    person, tense = VERBS[verb]
    pronoun = next(word for word, value in PRONOUNS.items() if value == person)
    agreement = f"Number=Sing|Person={person}"
    rows = [
        (pronoun, pronoun, "PRON", f"Case=Nom|{agreement}"),
        (verb, "sehen", "VERB", f"Mood=Ind|{agreement}|Tense={tense}|VerbForm=Fin"),
    ]
    features = f"Case={case}|Gender={gender}|Number={number}"
    for word, tag in zip(phrase.split(), ("DET", "ADJ", "NOUN"), strict=True):
        rows.append((word, LEMMAS.get(word[:2], LEMMAS[word[0]]), tag, features))
    return "".join(
        f"{word_id}\t{form}\t{lemma}\t{tag}\t_\t{features}\t_\t_\t_\t_\n"
        for word_id, (form, lemma, tag, features) in enumerate(rows, 1)
    )


def test_each_error_is_charged_to_its_feature(tmp_path):
    sentences = [create_sentence(verb, *phrase) for verb in VERBS for phrase in PHRASES]
    (treebank := tmp_path / "train.conllu").write_text("\n".join(sentences * 10), "utf-8")
    hypotheses, references, expected = map(list, zip(*CASES, strict=True))
    output_directory = tmp_path / "evaluation"
    ms.evaluate(
        hypotheses, reference=references, language="mis", lexicon=treebank, out=output_directory
    )
    actual = [[] for _ in CASES]
    with (output_directory / "errors.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            actual[int(row["line"]) - 1].append(f"{row['word']} {row['feature']}")
    assert actual == expected
