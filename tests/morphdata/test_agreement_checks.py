"""Agreement violations, from a language's rules and from patterns learned on a treebank."""

import random
import re

import pytest

from morphdata.analysis import Analyzer
from morphdata.analysis.agreement_checks import find_violated_features
from morphdata.analysis.training import train_analyzer
from morphdata.files.cache import CACHE_VARIABLE
from morphdata.files.text import read_lines
from morphdata.lexicon.loading import load_lexicon
from morphoscope.evaluation.agreement import AgreementError, count_agreement_errors
from tests.helpers.commands import SAMPLE_DIRECTORY

FRENCH = {
    "Le commission est importante.": ["determiner-noun gender commission Le"],
    "Nous avons une question européen.": ["adjective-noun gender question européen"],
    "Les rapports de la commission est ici.": ["subject-verb number rapports est"],
    "Cette question est très important.": ["predicate-subject gender question important"],
    "Nous avez raison.": ["subject-verb person Nous avez"],
    "Le rapport de la commission est important.": [],
    "La commission et le conseil sont ici.": [],
    "La majorité des députés sont ici.": [],
    "Voici une politique et un rapport importants.": [],
    "Voici un rapport de la commission très important.": [],
    "Voici l'un des rapports.": [],
    "Ce rapport nous a surpris.": [],
}
GERMAN = {
    "Die Hund schläft.": ["determiner-noun gender Hund Die"],
    "Der alter Hund schläft.": ["adjective-noun declension Hund alter"],
    "Ein alte Hund schläft.": ["adjective-noun gender Hund alte"],
    "Der Hund schlafen.": ["subject-verb number Hund schlafen"],
    "Er schläft mit die Katze.": ["determiner-noun case Katze die"],
    "Ein alter Hund schläft.": [],
    "Der Hund der Katze schläft.": [],
    "Der Hund und die Katze schlafen.": [],
    "Er sieht die Katze, die Wasser sieht.": [],
}
GERMAN_LEXICON = """der der DET;NOM;SG;MASC,der der DET;GEN;SG;FEM,der der DET;DAT;SG;FEM
der die DET;NOM;SG;FEM,der die DET;ACC;SG;FEM,ein ein DET;NOM;SG;MASC,ein eine DET;NOM;SG;FEM
Hund Hund N;NOM;SG;MASC,Katze Katze N;NOM;SG;FEM,Katze Katze N;ACC;SG;FEM,Katze Katze N;DAT;SG;FEM
Katze Katze N;GEN;SG;FEM,Wasser Wasser N;ACC;SG;NEUT,alt alte ADJ;NOM;SG;MASC
alt alte ADJ;NOM;SG;FEM,alt alter ADJ;NOM;SG;MASC,schlafen schläft V;IND;PRS;3;SG
schlafen schlafen V;IND;PRS;3;PL,sehen sieht V;IND;PRS;3;SG"""


def describe_violations(analyzer, line):
    [sentence] = analyzer.analyze([line])
    return [
        f"{error.relation} {error.feature} {error.controller} {error.dependent}"
        for error in count_agreement_errors(sentence).errors
    ]


@pytest.fixture(scope="module")
def french_analyzer():
    lines = [*read_lines(SAMPLE_DIRECTORY / "europarl.fr.gz")][:1000]
    lexicon = SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz"
    return Analyzer.from_lines([*lines, *FRENCH], lexicon=lexicon, language="fr")


@pytest.fixture(scope="module")
def german_lexicon(tmp_path_factory):
    path = tmp_path_factory.mktemp("german") / "deu.tsv"
    path.write_text(GERMAN_LEXICON.replace(",", "\n").replace(" ", "\t"), "utf-8")
    return path


def create_treebank_sentence(rng):
    """Return `noun adjective verb noun`. Gender agrees in the first pair, and number in both."""
    number, gender = rng.choice(["Sing", "Plur"]), rng.choice(["Masc", "Fem"])

    def inflect(stem, gender, number):
        return stem + {"Masc": "o", "Fem": "a"}[gender] + "n" * (number == "Plur")

    def create_noun(gender, number):
        stem = rng.choice({"Masc": ["kat", "dom"], "Fem": ["lun", "vok"]}[gender])
        return inflect(stem, gender, number), stem, "NOUN", f"Gender={gender}|Number={number}"

    # The determiner has a number of its own, which is not that of its noun.
    owner = rng.choice([("mi", "mi", "DET", "Number=Sing"), ("nus", "mi", "DET", "Number=Plur")])
    verb = "videt" if number == "Sing" else "vidunt"
    words = [
        (*owner, 2, "det"),
        (*create_noun(gender, number), 4, "nsubj"),
        (
            inflect("bel", gender, number),
            "bel",
            "ADJ",
            f"Gender={gender}|Number={number}",
            2,
            "amod",
        ),
        (verb, "vid", "VERB", f"Mood=Ind|Number={number}|Person=3|VerbForm=Fin", 0, "root"),
        (*create_noun(rng.choice(["Masc", "Fem"]), rng.choice(["Sing", "Plur"])), 4, "obj"),
    ]
    return "".join(
        f"{word_id}\t{form}\t{lemma}\t{tag}\t_\t{features}\t{head}\t{dependency}\t_\t_\n"
        for word_id, (form, lemma, tag, features, head, dependency) in enumerate(words, 1)
    )


@pytest.fixture(scope="module")
def treebank_text():
    rng = random.Random(0)
    return "\n".join(create_treebank_sentence(rng) for _ in range(400))


def train_on_treebank(directory, text):
    (path := directory / "train.conllu").write_text(text, "utf-8")
    return train_analyzer([], language="qaa", lexicon=load_lexicon(path))


def test_violated_features_are_the_fewest_that_explain_a_mismatch():
    noun = frozenset(["case=Nom|gender=Fem|number=Sing", "case=Dat|gender=Fem|number=Sing"])
    assert find_violated_features(noun, frozenset(["case=Dat|number=Sing"])) == ()
    assert find_violated_features(noun, frozenset(["case=Nom|gender=Masc"])) == ("gender",)
    other = frozenset(["gender=Masc|number=Plur"])
    assert find_violated_features(noun, other) == ("gender", "number")
    assert find_violated_features(noun, other, ("number",)) == ("number",)


@pytest.mark.parametrize(("line", "expected"), FRENCH.items())
def test_french_rules_report_only_errors(french_analyzer, line, expected):
    assert describe_violations(french_analyzer, line) == expected


def test_german_rules_report_only_errors(german_lexicon):
    analyzer = Analyzer.from_lines([*GERMAN] * 3, lexicon=german_lexicon, language="de")
    assert {line: describe_violations(analyzer, line) for line in GERMAN} == GERMAN


def test_lowercased_german_is_checked(german_lexicon):
    lines = [line.lower() for line in GERMAN]
    analyzer = Analyzer.from_lines(lines * 3, lexicon=german_lexicon, language="de")
    assert describe_violations(analyzer, lines[0]) == ["determiner-noun gender hund die"]


def test_counts_have_coverage_and_character_spans(french_analyzer):
    _, sentence = french_analyzer.analyze(["", "Le  commission est importante."])
    error = AgreementError(2, "determiner-noun", "gender", "commission", "Le", (4, 14), (0, 2))
    assert count_agreement_errors(sentence) == (4, (1, 0, 0, 1), (1, 0, 0, 0), [error])


def test_language_without_rules_or_treebank_has_no_checks(german_lexicon):
    analyzer = Analyzer.from_lines([*GERMAN], lexicon=german_lexicon, language="qaa")
    assert [check for item in analyzer.analyze([*GERMAN]) for check in item.agreement_checks] == []


def test_treebank_determines_relations_and_their_features(tmp_path, treebank_text):
    analyzer = train_on_treebank(tmp_path, treebank_text)
    expected = {
        "nus kato belo videt lunan": [],
        "mi kato bela videt luna": ["adjective-noun gender kato bela"],
        "mi katon belon videt luna": ["subject-verb number katon videt"],
        "bela kato": [],  # The treebank never has this order.
    }
    assert {line: describe_violations(analyzer, line) for line in expected} == expected


def test_treebank_without_trees_yields_no_checks(tmp_path, treebank_text):
    text = re.sub(r"\t\d\t\w+\t_\t_\n", "\t_\t_\t_\t_\n", treebank_text)
    [sentence] = train_on_treebank(tmp_path, text).analyze(["mi kato bela videt luna"])
    assert sentence.agreement_checks == []


def test_cached_analyzer_equals_the_trained_one(tmp_path, treebank_text, monkeypatch):
    def describe_results(analyzer):
        line = "mi kato bela videt bolan"
        [sentence] = analyzer.analyze([line])
        words = list(map(vars, sentence.words))
        return sentence.predictions, words, describe_violations(analyzer, line)

    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    expected = describe_results(train_on_treebank(tmp_path, treebank_text))
    assert expected[2] == ["adjective-noun gender kato bela"]
    [path] = tmp_path.glob("cache/analyzers/*")
    path.write_bytes(path.read_bytes()[:-100])
    assert describe_results(train_on_treebank(tmp_path, treebank_text)) == expected

    monkeypatch.setattr("morphdata.analysis.training._fit_analyzer", None)
    assert describe_results(train_on_treebank(tmp_path, treebank_text)) == expected
    with pytest.raises(TypeError, match="not callable"):  # An edited treebank is trained on.
        train_on_treebank(tmp_path, treebank_text.replace("kat", "kot"))


def test_person_error_needs_an_attested_alternative(tmp_path):
    def create_sentence(pronoun, person, verb, lemma):
        features = f"Number=Sing|Person={person}"
        return (
            f"1\t{pronoun}\t{pronoun}\tPRON\t_\t{features}\t2\tnsubj\t_\t_\n"
            f"2\t{verb}\t{lemma}\tVERB\t_\tMood=Ind|{features}|VerbForm=Fin\t0\troot\t_\t_\n"
        )

    rows = [("ich", 1, "habe", "haben"), ("er", 3, "hat", "haben"), ("er", 3, "darf", "dürfen")]
    analyzer = train_on_treebank(tmp_path, "\n".join(create_sentence(*row) for row in rows * 100))
    assert describe_violations(analyzer, "ich hat") == ["subject-verb person ich hat"]
    assert describe_violations(analyzer, "ich darf") == []
