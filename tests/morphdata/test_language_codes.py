"""ISO 639 codes, names and scripts."""

import pytest

from morphdata.languages.codes import get_language_info, get_language_name, normalize_language_code


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("tr", ["tr", "TR", "tur", "tur_Latn", "Turkish", "tr_star"]),
        ("de", ["deu", "ger", "de-CH", "de_DE"]),
        ("ar", ["ara", "arb_Arab", "ar_AR"]),
        ("el", ["Greek", "gre"]),
        ("he", ["heb"]),
        ("tl", ["tgl"]),
        ("src", ["src"]),
        ("xx", ["XX_star"]),
    ],
)
def test_equivalent_names_have_one_code(expected, names):
    assert {normalize_language_code(name) for name in names} == {expected}


@pytest.mark.parametrize(
    ("tag", "first_codes", "script", "name"),
    [
        ("pt-BR", ("por",), "Latn", "Portuguese"),
        ("ar", ("ara", "arb"), "Arab", "Arabic"),
        ("arb_Arab", ("arb", "ara"), "Arab", "Arabic"),
        ("no", ("nor", "nob"), "Latn", "Norwegian"),
        ("zh", ("zho", "cmn"), "Hans", "Chinese"),
        ("zh_TW", ("zho", "cmn"), "Hant", "Chinese"),
        ("srp_Latn", ("srp",), "Latn", "Serbian"),
    ],
)
def test_a_tag_resolves_to_its_codes_script_and_name(tag, first_codes, script, name):
    info = get_language_info(tag)
    assert (info.covered_codes[:2], info.script, info.name) == (first_codes, script, name)
    assert info.iso_639_3 == first_codes[0]


@pytest.mark.parametrize("tag", ["xx", "src", ""])
def test_an_unknown_tag_has_no_information(tag):
    assert get_language_info(tag) is None
    assert get_language_name(tag) == f"the language {tag}"
