"""Lookups by form and by lemma, and the compiled paradigms."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphdata.errors import InputError
from morphdata.files.text import casefold_word
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.paradigm_builder import compile_paradigms
from morphdata.lexicon.paradigms import ParadigmTable
from tests.helpers.commands import write_text_file

# The same French entries in each format.
LEXICONS = {
    "Lefff": "cheval nc cheval ms|chevaux nc cheval mp|prix nc prix m|ira v aller F3s",
    "EAGLES": "cheval cheval NCMS000|chevaux cheval NCMP000|prix prix NCMN000|ira aller VMIF3S0",
    "Morph-it!": "cheval cheval NOUN-M:s|chevaux cheval NOUN-M:p|ira aller VER:ind+fut+3+s",
    "UniMorph": "cheval cheval N;MASC;SG|cheval chevaux N;MASC;PL|aller ira V;IND;FUT;3;SG",
}


def write_lexicon(path, rows):
    return write_text_file(path, rows.replace(" ", "\t").split("|"))


@pytest.mark.parametrize("file_format", LEXICONS)
def test_analyze_and_inflect_are_inverse_in_every_format(tmp_path, file_format):
    index = LexiconIndex(write_lexicon(tmp_path / "lexicon", LEXICONS[file_format]))
    ((form, lemma, (analysis,)),) = index.analyze("Chevaux")
    assert (form, lemma, analysis.tag) == ("chevaux", "cheval", "NOUN")
    assert analysis.features == {"gender": "Masc", "number": "Plur"}
    assert index.inflect(lemma, analysis.features, "NOUN") == ["chevaux"]
    assert index.inflect("cheval", {"gender": "Masc"}) == ["cheval", "chevaux"]
    assert index.inflect("aller", {"tense": "Fut", "person": "3"}) == ["ira"]
    assert index.inflect("cheval", {}, "VERB") == index.inflect("inconnu", {}) == []
    assert index.analyze("inconnu") == []
    assert index.count_entries("VERB") == 1


def test_exact_inflection_excludes_syncretic_forms(tmp_path):
    index = LexiconIndex(write_lexicon(tmp_path / "lexicon", LEXICONS["EAGLES"]))
    assert index.inflect("prix", {"number": "Plur"}) == ["prix"]
    assert index.inflect("prix", {"number": "Plur"}, exact=True) == []


def test_index_combines_files_of_different_formats_in_order(tmp_path):
    first = write_lexicon(tmp_path / "first", "cheval cheval NCMS000|ira aller VMIF3S0")
    second = write_lexicon(tmp_path / "second", "cheval chevaux N;MASC;PL|ira ira N;FEM;SG")
    index = LexiconIndex([first, second])
    assert index.inflect("cheval", {}) == ["cheval", "chevaux"]
    assert [entry.lemma for entry in index.analyze("ira")] == ["aller", "ira"]
    assert index.count_entries("NOUN") == 3


def test_lookup_and_line_numbers_span_column_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("morphdata.lexicon.formats.BATCH_SIZE", 2)
    rows = f"{LEXICONS['EAGLES']}||et et CC"
    index = LexiconIndex(write_lexicon(tmp_path / "valid", rows))
    forms = [entry.form for entry in index.get_lemma_entries(["et", "aller", "cheval"])]
    assert forms == ["cheval", "chevaux", "ira", "et"]
    with pytest.raises(InputError, match=r"line 7: expected 3 tab-separated columns .* got 2"):
        LexiconIndex(write_lexicon(tmp_path / "invalid", f"{rows}|ou CC")).analyze("et")


@given(
    st.lists(st.text("aAéœß#'", min_size=1, max_size=3), min_size=1, max_size=8),
    st.sampled_from(["\t", " ", " \t"]),
    st.sampled_from(["\n", "\r\n", " \n\n"]),
)
def test_indexed_lookup_equals_full_scan(tmp_path_factory, forms, separator, newline):
    path = tmp_path_factory.getbasetemp() / "lexicon"
    rows = (separator.join([form, f"{form}r", "NCFS000"]) + newline for form in forms)
    path.write_bytes("".join(rows).encode())
    index, query = LexiconIndex(path), casefold_word(forms[-1])
    assert [entry.form for entry in index.iter_entries()] == forms
    expected = [form for form in forms if casefold_word(form) == query]
    assert [entry.form for entry in index.iter_entries({query})] == expected
    assert index.inflect(f"{forms[-1]}r", {"gender": "Fem"}) == forms[-1:]


def test_compiled_paradigms_serialize_with_fixed_keys(tmp_path):
    index = LexiconIndex(write_lexicon(tmp_path / "lexicon", LEXICONS["UniMorph"]))
    content = compile_paradigms(index.iter_entries(), {}).to_json()
    assert list(content) == ["shapes", "paradigms"]
    assert content["paradigms"] == ["0\tcheval\tcheval\tchevaux", "1\tira\tira"]
    table = ParadigmTable.from_json(content)
    paradigm = table.get_paradigm("noun_masc", "Cheval")
    assert table.analyze("chevaux") == [(paradigm, 1)]
    assert (paradigm.inflection_class.labels, table.count_paradigms("NOUN")) == (
        ("Sing", "Plur"),
        1,
    )
    assert table.get_paradigms("aller") == []
    (paradigm,) = compile_paradigms(index.iter_entries(), {}, keep_lemmas=True).get_paradigms(
        "aller"
    )
    assert paradigm.forms == ["ira"]
