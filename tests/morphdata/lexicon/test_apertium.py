import pytest

from morphdata.errors import InputError
from morphdata.lexicon.loading import load_lexicon
from tests.helpers.lexicons import describe_analyses

EXPANDED = r"""__REGEXP__[0-9]\+:__REGEXP__[0-9]\+<num>
casas:casa<n><f><pl>
dosis:dosis<n><f><sp>
dosis:<:dosis<n><f><sg>
verde:verde<adj><mf><sg>
cantase:>:cantar<vblex><pis><p3><sg>
echa de menos:echar<vblex><pri><p3><sg># de menos
al:>:a<pr>+el<det><def><m><sg>
y\/o:y\/o<cnjcoo>
Lima:Lima<np><loc><f><sg>
borde:bord<n><nt><sg><ind><cmp>
psu:pies<n><ma><sg><dat>
czyta:czytać<vblex><impf><pres><p3><sg>
"""


def test_expanded_dictionary_is_read(tmp_path):
    (path := tmp_path / "expanded").write_text(EXPANDED)
    index = load_lexicon(path)
    assert {entry.form: describe_analyses(index, entry.form) for entry in index.iter_entries()} == {
        "casas": ["casa NOUN Fem Plur"],
        "dosis": ["dosis NOUN Fem Sing,Plur"],
        "verde": ["verde ADJ Masc,Fem Sing"],
        "cantase": ["cantar VERB Sub Sing 3 Imp Fin"],
        "al": ["al DET Masc Sing"],
        "y/o": ["y/o CCONJ"],
        "Lima": ["Lima PROPN Fem Sing"],
        "psu": ["pies NOUN Dat Masc Sing"],
        "czyta": ["czytać VERB Ind Sing 3 Pres Fin"],
    }
    assert index.inflect("pies", {"animacy": "Anim"}) == ["psu"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<?xml version="1.0"?>\n<dictionary/>\n', "expand an Apertium dictionary with `lt-expand"),
        ("house<n>:casa<n><f>\n", "not a bilingual one"),
        ("casa:casa<n><f><sg>\ncasas\n", "line 2: expected form:lemma<tags>"),
        ("casa:<:casa<n><f><sg>\n", "no line that analyzes a single word"),
    ],
)
def test_other_apertium_files_are_rejected(tmp_path, content, message):
    (path := tmp_path / "dictionary").write_text(content)
    with pytest.raises(InputError, match=message):
        load_lexicon(path)


def test_form_without_the_only_marked_case_is_nominative(write_lexicon):
    index = load_lexicon(write_lexicon("dan", "bil:bil<n><ut><sg>", "bils:bil<n><ut><sg><gen>"))
    assert [index.inflect("bil", {"case": case}) for case in ("Nom", "Gen")] == [["bil"], ["bils"]]
