"""What French, German and Spanish add to a lexicon: elision, contractions and register."""

from collections import Counter

import pytest

import morphoscope as ms
from ddag_morph.pipeline.restore import restore_lines
from ddag_morph.source import Source
from morphdata.files.text import Lines
from morphdata.lexicon.feature_bundles import get_feature_values
from tests.helpers import spanish
from tests.helpers.commands import write_text_file

pytestmark = pytest.mark.slow

PERSONS = [f"{person};{number}" for number in ("SG", "PL") for person in "123"]
GENDER_NUMBERS = [f"{gender};{number}" for number in ("SG", "PL") for gender in ("MASC", "FEM")]


def build_rows(tags, cells, forms, lemma=None):
    """Return UniMorph rows."""
    forms = forms.split()
    return [
        f"{lemma or forms[0]}\t{form}\t{tags};{cell}"
        for form, cell in zip(forms, cells, strict=True)
    ]


def build_noun_rows(gender, forms):
    return build_rows(f"N;{gender}", ["SG", "PL"], forms)


LEXICONS = {
    "fr": [
        *build_rows("DET", GENDER_NUMBERS, "le la les les"),
        *build_rows("ADJ", GENDER_NUMBERS, "content contente contents contentes"),
        *build_noun_rows("FEM", "école écoles"),
        *build_noun_rows("FEM", "amie amies"),
        *build_noun_rows("MASC", "héros héros"),
        *build_noun_rows("MASC", "livre livres"),
        *build_noun_rows("MASC", "ministre ministres"),
        "son\tson\tDET;SG",
        "son\tsa\tDET;FEM;SG",
        "son\tses\tDET;PL",
        *build_rows("V;IND;PRS", PERSONS, "suis es est sommes êtes sont", "être"),
        *build_rows("V;IND;PRS", PERSONS, "aime aimes aime aimons aimez aiment", "aimer"),
    ],
    "de": [
        *build_noun_rows("MASC", "Hund Hunde"),
        *build_rows("V;IND;PRS", PERSONS, "sehe siehst sieht sehen seht sehen", "sehen"),
        *build_rows("V;IND;PRS", PERSONS, "bin bist ist sind seid sind", "sein"),
    ],
}
PAIRS = {
    "fr": [
        ("I love the school.", "J'aime l'école."),
        ("I love the schools.", "J’aime les écoles."),
        ("You love the hero.", "Tu aimes le héros."),
        ("You love your friend.", "Vous aimez votre amie."),
        ("I am happy.", "Je suis content."),
        ("I am at the book.", "Je suis au livre."),
        ("I love you.", "Je t'aime."),
    ],
    "de": [
        ("Do you see your dog?", "Siehst du deinen Hund?"),
        ("You are tired.", "Sie sind müde."),
        ("They are tired.", "Sie sind müde."),
        ("I see you.", "Ich sehe Sie."),
    ],
}


@pytest.fixture(scope="module")
def inflectors(tmp_path_factory):
    directory, models = tmp_path_factory.mktemp("modules"), {}
    for language, pairs in PAIRS.items():
        options = {
            "lexicon": write_text_file(directory / language, LEXICONS[language]),
            "words": "all",
        }
        models[language] = ms.Inflector.train(
            *zip(*pairs, strict=True), **options, language=language
        )
    rows = [
        *spanish.generate_lexicon_rows(),
        "contento\tcontento\tAQ0MS0",
        "contenta\tcontento\tAQ0FS0",
    ]
    texts = spanish.write_toy_corpus(directory / "train", 100, 0)
    return models | {
        "es": ms.Inflector.train(*texts, lexicon=write_text_file(directory / "es", rows))
    }


def test_correct_rejects_an_uncalibrated_model(inflectors):
    with pytest.raises(ms.InputError, match="too little text"):
        inflectors["fr"].correct(*zip(*PAIRS["fr"], strict=True))


@pytest.mark.parametrize(
    ("language", "word", "genders"),
    [
        ("fr", "ministre", {"Masc", "Fem"}),
        ("fr", "son", {"Masc"}),
        ("fr", "ses", {"Masc", "Fem"}),
        ("de", "Schäferhunde", {"Masc"}),
    ],
)
def test_language_hooks_complete_lexicon_genders(inflectors, language, word, genders):
    assert (
        get_feature_values(
            inflectors[language].model.scheme.get_word_features(word).bundles, "gender"
        )
        == genders
    )


def test_elision_is_removed_by_simplify_and_applied_by_restore(inflectors):
    french = inflectors["fr"]
    elided, unelided = french.simplify(["l'école", "les écoles"])
    assert elided.replace("]N", "] N") == unelided == "DET[le] NOUN_Fem[école]"
    simplified = ["J'aime DET[le] école.", "J'aime DET[le]livre.", "Je suis de DET[le] livres."]
    expected = ["J'aime la école.", "J'aime le livre.", "Je suis de les livres."]
    source, text, oracle = (
        Lines(lines, "text") for lines in (["I love it."] * 3, simplified, expected)
    )
    restored = restore_lines(french.model, Source(source), text, Counter(), oracle)
    assert list(restored) == ["J'aime l'école.", "J'aime le livre.", "Je suis des livres."]


@pytest.mark.parametrize(
    ("language", "source", "informal", "formal"),
    [
        ("fr", "You love your friend.", "Tu aimes ton amie.", "Vous aimez votre amie."),
        ("fr", "I love you.", "Je t'aime.", "Je vous aime."),
        ("de", "Do you see your dog?", "Siehst du deinen Hund?", "Sehen Sie Ihren Hund?"),
        ("de", "You are tired.", "Du bist müde.", "Sie sind müde."),
        ("es", "you will sell your book", "Venderás tu libro", "Venderá su libro"),
    ],
)
def test_address_converts_in_both_directions(inflectors, language, source, informal, formal):
    correct = inflectors[language].correct
    assert correct([source] * 2, [informal, formal], address="formal") == [formal] * 2
    assert correct([source] * 2, [informal, formal], address="informal") == [informal] * 2


def test_address_keeps_the_letter_case_of_other_words(inflectors):
    line = "Vous aimez McDonald."
    actual = inflectors["fr"].correct(["You love McDonald."], [line], address="informal")
    assert actual == ["Tu aimes McDonald."]


def test_informal_address_keeps_a_third_person(inflectors):
    actual = inflectors["de"].correct(["They are tired."], ["Sie sind müde."], address="informal")
    assert actual == ["Sie sind müde."]


@pytest.mark.parametrize(
    ("language", "masculine", "feminine"),
    [("fr", "Je suis content.", "Je suis contente."), ("es", "Soy contento.", "Soy contenta.")],
)
def test_speaker_gender_applies_in_correct_and_restore(inflectors, language, masculine, feminine):
    inflector, source = inflectors[language], ["I am happy."]
    assert inflector.correct(source, [masculine], speaker="feminine") == [feminine]
    assert inflector.correct(source, [feminine], speaker="masculine") == [masculine]
    if language == "fr":
        simplified = ["Je VERB_Ind_Pres[être] ADJ[content]."]
        assert inflector.restore(source, simplified, speaker="feminine") == [feminine]
