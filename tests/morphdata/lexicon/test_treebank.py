import pytest

from morphdata.errors import InputError
from morphdata.lexicon.loading import load_lexicon
from morphdata.lexicon.paradigm_builder import compile_paradigms
from tests.helpers.lexicons import describe_analyses


def test_tokens_become_entries_without_typos_or_initial_capitals(write_treebank):
    path = write_treebank(
        "Est être AUX Mood=Ind|Number=Sing|Person=3",
        "HAUS Haus NOUN Gender=Neut",
        "chat chat NOUN Number=Plur|Typo=Yes",
        "the the DET Foreign=Yes",
        ". . PUNCT _",
    )
    index = load_lexicon(path)
    assert (index.treebanks, [entry.form for entry in index.iter_entries()]) == (
        [path],
        ["est", "Haus"],
    )
    assert describe_analyses(index, "est") == ["être VERB Ind Sing 3 Fin"]


def test_multiword_token_has_its_heads_features_and_its_own_paradigm(write_treebank):
    index = load_lexicon(
        write_treebank(
            "Au:À à ADP _,le le DET Gender=Masc|Number=Sing",
            "aux:à à ADP _,les le DET Number=Plur",
            "darlo:dar dar VERB VerbForm=Inf,lo él PRON Gender=Masc",
        )
    )
    assert describe_analyses(index, "au") == ["au DET Masc Sing"]
    assert (index.inflect("au", {}), index.inflect("le", {})) == (["au", "aux"], ["le", "les"])
    assert describe_analyses(index, "darlo") == ["dar+él VERB Inf"]


def test_possessor_features_are_not_the_words_own(write_treebank):
    possessive = "Number[psor]=Sing|Person=1|Poss=Yes"
    index = load_lexicon(
        write_treebank(
            f"mon mon DET Number=Sing|{possessive}", f"mes mon DET Number=Plur|{possessive}"
        )
    )
    assert describe_analyses(index, "mes") == ["mon DET Plur"]
    assert index.inflect("mon", {"number[psor]": "Sing", "person[psor]": "1"}) == ["mon", "mes"]
    (paradigm,) = compile_paradigms(index.iter_entries(), {}).get_paradigms("mon")
    assert paradigm.forms == ["mon", "mes"]


def test_rare_and_incomplete_annotations_are_dropped(write_treebank):
    index = load_lexicon(
        write_treebank(
            *["das der DET Case=Nom|Gender=Neut"] * 60,
            *["das der DET Case=Acc|Gender=Neut"] * 10,
            *["das der DET Case=Nom"] * 5,
            "das der DET Case=Nom|Gender=Fem",
            *["Haus Haus NOUN Gender=Neut"] * 9,
            "Haus Haus NOUN Gender=Masc",
        )
    )
    assert describe_analyses(index, "das") == ["der DET Acc Neut", "der DET Nom Neut"]
    assert describe_analyses(index, "Haus") == ["Haus NOUN Neut"]


def test_syncretism_is_learned_from_other_lemmas(write_treebank):
    tokens = [
        f"{noun}{suffix} {noun} NOUN Case={case}"
        for noun in ("templum", "bellum", "donum")
        for case, suffix in (("Nom", ""), ("Acc", ""), ("Gen", "i"))
    ]
    index = load_lexicon(write_treebank(*tokens, "vinum vinum NOUN Case=Nom"))
    assert describe_analyses(index, "vinum") == ["vinum NOUN Acc", "vinum NOUN Nom"]


def test_only_features_that_change_the_form_separate_paradigms(write_treebank):
    index = load_lexicon(
        write_treebank(
            "bil bil NOUN Definite=Ind",
            "bilen bil NOUN Definite=Def",
            "vu voir VERB VerbForm=Part",
            "vu voir VERB VerbForm=Part|Voice=Pass",
        )
    )
    other_tags = [entry.analyses[0].other_tags for entry in index.iter_entries()]
    assert other_tags == [("INDF",), ("DEF",), (), ()]


def test_treebank_without_tags_is_rejected(write_treebank):
    with pytest.raises(InputError, match="has no word with a FORM and a UPOS tag"):
        load_lexicon(write_treebank("chat _ _ _"))
