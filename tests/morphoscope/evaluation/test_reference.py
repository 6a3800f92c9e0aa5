"""The comparison of a hypothesis with its references, from a lexicon alone."""

import pytest

from morphdata.analysis.training import train_analyzer
from morphdata.lexicon.loading import load_lexicon
from morphoscope.evaluation.reference import compare_sentences

CASES = ("NOM", "ACC", "DAT", "GEN")
COLUMNS = ("SG;MASC", "SG;FEM", "SG;NEUT", "PL")
TABLES = {
    ("der", "ART;DEF"): "der den dem des,die die der der,das das dem des,die die den der",
    ("ein", "ART;INDF"): "ein einen einem eines,eine eine einer einer,ein ein einem eines",
    ("alt", "ADJ"): "alte alten alten alten,alte alte alten alten,alte alte alten alten",
}
NOUNS = {
    "MASC": "Hund Hund Hund Hundes Hunde Hunde Hunden Hunde",
    "FEM": "Frau Frau Frau Frau Frauen Frauen Frauen Frauen",
    "NEUT": "Kind Kind Kind Kindes Kinder Kinder Kindern Kinder",
}
OTHER_ROWS = """alt alter ADJ;NOM;SG;MASC
alt altes ADJ;NOM;SG;NEUT
schlafen schläft V;IND;PRS;3;SG
schlafen schlafen V;IND;PRS;3;PL
schlafen schlief V;IND;PST;3;SG
schlafen schlafe V;IND;PRS;1;SG
spielen spielt V;IND;PRS;3;SG
spielen spielen V;IND;PRS;3;PL
Katze Katze N;NOM;SG;FEM
Katze Katzen N;NOM;PL;FEM"""
TEXT = ["Der alte Hund schläft.", "Die Frau spielt mit dem Kind.", "Das Kind spielt bei der Frau."]


@pytest.fixture(scope="module")
def analyzer(tmp_path_factory):
    rows = OTHER_ROWS.split("\n")
    for (lemma, tag), table in TABLES.items():
        for column, forms in zip(COLUMNS, table.split(","), strict=False):
            pairs = zip(forms.split(), CASES, strict=True)
            rows += [f"{lemma} {form} {tag};{case};{column}" for form, case in pairs]
    for gender, table in NOUNS.items():
        for index, form in enumerate(forms := table.split()):
            number = "SG" if index < 4 else "PL"
            rows.append(f"{forms[0]} {form} N;{CASES[index % 4]};{number};{gender}")
    path = tmp_path_factory.mktemp("lexicon") / "deu.tsv"
    path.write_text("\n".join(rows).replace(" ", "\t"), encoding="utf-8")
    return train_analyzer(TEXT, language="de", lexicon=load_lexicon(path))


def compare_lines(analyzer, *lines):
    hypothesis, *references = analyzer.analyze(lines)
    return compare_sentences(hypothesis, references)


def list_errors(analyzer, hypothesis, *references):
    return [
        f"{hypothesis[slice(*item.hypothesis_span)]} {item.feature} {item.expected}>{item.actual}"
        for item in compare_lines(analyzer, hypothesis, *references).features
        if item.is_error
    ]


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        ("Das Hund schläft.", "Der Hund schläft.", ["Das gender Masc>Neut"]),
        ("Die Hund schläft.", "Der Hund schläft.", ["Die gender Masc>Fem"]),
        ("Das Hund spielt heute.", "Der Hund schläft.", ["Das gender Masc>Neut"]),
        ("Er spielt mit den Hund.", "Er spielt mit dem Hund.", ["den case Dat>Acc"]),
        ("Er spielt für der Frau.", "Er spielt für die Frau.", ["der case Acc>Dat"]),
        ("Der Hund schlafen.", "Der Hund schläft.", ["schlafen number Sing>Plur"]),
        ("Der Hund schlief.", "Der Hund schläft.", ["schlief tense Pres>Past"]),
        ("Ich schläft.", "Ich schlafe.", ["schläft person 1>3"]),
        ("Ein alter Kind spielt.", "Ein altes Kind spielt.", ["alter gender Neut>Masc"]),
        ("Der alter Hund schläft.", "Der alte Hund schläft.", ["alter declension Weak>NonWeak"]),
        (
            "Er spielt bei das Frau .",
            "Er spielt für die Frau.",
            ["das gender Fem>Neut"],
        ),
        (
            "Die Hunde spielen.",
            "Der Hund spielt.",
            ["Die number Sing>Plur", "Hunde number Sing>Plur", "spielen number Sing>Plur"],
        ),
    ],
)
def test_error_is_charged_to_the_wrong_feature(analyzer, hypothesis, reference, expected):
    assert list_errors(analyzer, hypothesis, reference) == expected


@pytest.mark.parametrize(
    ("hypothesis", "reference"),
    [
        ("Die alte Katze schläft.", "Der alte Hund schläft."),
        ("Die Katzen schlafen.", "Der Hund schläft."),
        ("Er spielt für den alten Hund.", "Er spielt mit dem alten Hund."),
        ("Ein alter Hund schläft.", "Der alte Hund schläft."),
        ("Er spielt beim Kind.", "Er spielt bei dem Kind."),
        ("Der Hund schläft.", "Das Hund schläft."),
        ("Er spielt für die", "Er spielt für das"),
        ("", "Der Hund schläft."),
        ("Der Hund schläft.", ""),
    ],
)
def test_valid_choice_is_no_error(analyzer, hypothesis, reference):
    assert list_errors(analyzer, hypothesis, reference) == []


def test_contraction_is_compared_as_its_article(analyzer):
    errors = list_errors(analyzer, "Er spielt beim Frau.", "Er spielt bei der Frau.")
    assert errors == ["beim gender Fem>Masc"]


def test_tokenized_reference_is_fully_correct(analyzer):
    features = compare_lines(analyzer, "Der Hund schläft .", "Der Hund schläft.").features
    values = {(item.word_class, item.feature): item.actual for item in features}
    assert all(item.actual == item.expected for item in features)
    assert values["NOUN", "case"] == "Nom"
    assert values["DET", "gender"] == "Masc"
    assert ("NOUN", "gender") not in values


def test_any_reference_confirms_a_value(analyzer):
    hypothesis = "Der Hund schlief bei dem Kind."
    references = ["Der Hund schläft bei dem Kind.", "Die Katze schlief."]
    assert list_errors(analyzer, hypothesis, references[0]) == ["schlief tense Pres>Past"]
    assert list_errors(analyzer, hypothesis, *references) == []
    assert compare_lines(analyzer, hypothesis, *references[::-1]).reference_index == 1


def test_word_outside_the_training_text_is_analyzed(analyzer):
    (sentence,) = analyzer.analyze(["Die Katzen schlafen."])
    assert sentence.words[1].lemma == "katze"
    assert sentence.words[0].values == {"case": "Nom", "gender": "Fem", "number": "Plur"}
