"""Letter case conversion by language."""

import pytest

from morphdata.languages.casing import (
    capitalize_word,
    detect_casing_language,
    lowercase_text,
    match_case,
    uppercase_text,
)


@pytest.mark.parametrize(
    ("language", "lowercase", "capitalized", "uppercase"),
    [
        ("tr", "iki", "İki", "İKİ"),
        ("tur_Latn", "ışık", "Işık", "IŞIK"),
        ("az-AZ", "qız", "Qız", "QIZ"),
        ("tr", "i\u0302man", "I\u0302man", "I\u0302MAN"),
        ("en", "it", "It", "IT"),
        (None, "it", "It", "IT"),
        ("nl", "ijs", "IJs", "IJS"),
        ("nl", "ik", "Ik", "IK"),
        ("hr", "ijekavica", "Ijekavica", "IJEKAVICA"),
        ("hr", "ǆep", "ǅep", "ǄEP"),
        ("lt", "i\u0307\u0300lgas", "Ìlgas", "ÌLGAS"),
        ("lt", "ėjo", "Ėjo", "ĖJO"),
        ("ga", "n-athair", "nAthair", "nATHAIR"),
        ("ga", "tá", "Tá", "TÁ"),
        ("ka", "ენა", "ენა", "ᲔᲜᲐ"),
        ("el", "φως", "Φως", "ΦΩΣ"),
    ],
)
def test_case_conversions_round_trip(language, lowercase, capitalized, uppercase):
    assert capitalize_word(lowercase, language) == capitalized
    assert uppercase_text(lowercase, language) == uppercase
    assert lowercase_text(capitalized, language) == lowercase
    assert lowercase_text(uppercase, language) == lowercase


def test_greek_capitals_drop_accents_but_an_initial_capital_keeps_its_own():
    assert uppercase_text("άνθρωπος ή τσάι, café", "el") == "ΑΝΘΡΩΠΟΣ Ή ΤΣΑΪ, CAFÉ"
    assert capitalize_word("άνθρωπος", "el") == "Άνθρωπος"


def test_only_the_default_mapping_adds_a_combining_dot():
    assert lowercase_text("İzmir IS", "en") == "izmir is"
    assert lowercase_text("İzmir IS", None) == "İzmir IS".lower()


def test_match_case_copies_the_case_of_the_template():
    forms = [match_case(template, "iki", "tr") for template in ("bir", "Bir", "BİR", "O")]
    assert forms == ["iki", "İki", "İKİ", "İki"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Küçük kız iki kitap aldı", "tr"),
        ("Het IJsselmeer is groot", "nl"),
        ("Yıldız is visiting this city in spring with his siblings. " + "It is big. " * 20, None),
        ("", None),
    ],
)
def test_casing_language_is_detected_from_the_letters(text, expected):
    assert detect_casing_language(text.split()) == expected
