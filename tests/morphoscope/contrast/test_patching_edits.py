"""Token alignment, source pairs, gold annotation, and the matching of translated forms."""

from dataclasses import replace

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from morphdata.annotation import Lexicon
from morphdata.errors import InputError
from morphdata.files.text import Lines
from morphoscope.contrast.grammar.edits import make_edits
from morphoscope.contrast.patching.cases import encode_edit, select_cases
from morphoscope.contrast.patching.forms import InflectionMatcher, find_undecided_change
from morphoscope.contrast.patching.results import Patches
from morphoscope.contrast.patching.source_pairs import (
    convert_to_edits,
    read_source_pairs,
    validate_minimal_pairs,
)
from morphoscope.models.inputs import EncodedLine
from tests.helpers.commands import ROOT, SAMPLE_DIRECTORY, write_text_file

PAIRS = [('"He" sleeps, I think.', '"She" sleeps, I think.'), ("I see a cat", "I see cats")]
GERMAN_ROWS = """Bus Bus N;NOM;MASC;SG|Bus Bus N;DAT;MASC;SG|Bus Busse N;NOM;MASC;PL
Bus Bussen N;DAT;MASC;PL|Zug Zug N;DAT;MASC;SG|Zug Zügen N;DAT;MASC;PL|Brot Brot N;NOM;NEUT;SG
Lehrer Lehrer N;NOM;MASC;SG|Lehrer Lehrer N;NOM;MASC;PL|Lehrer Lehrern N;DAT;MASC;PL
schneiden geschnitten V.PTCP;PST|beschneiden beschnitten V.PTCP;PST
beschneiden beschnitten V;IND;PST;3;PL|werden wird V;IND;PRS;3;SG|kommen kommt V;IND;PRS;3;SG"""


class CharacterEncoder:
    def encode_words(self, line):
        return EncodedLine(line.split(), [tuple(map(ord, word)) for word in line.split()])

    def decode_text(self, ids):
        return "".join(map(chr, ids))


def create_edits(pairs):
    return convert_to_edits(read_source_pairs(pairs, "pairs"), "number", str.split, "pairs")


def encode(edit, max_length=99):
    return encode_edit(CharacterEncoder(), ord("?"), lambda _: max_length, edit)


def splice(case, roles):
    return "".join(
        "".join(map(chr, case.edited[c:d] if role in roles else case.original[a:b]))
        for a, b, c, d, role in case.segments
    )


def test_unequal_subword_counts_are_aligned():
    (edit,) = create_edits([("le chat.", "les chats.")])
    case = encode(replace(edit, roles=("determiner", "head")))
    assert case.roles == (*["determiner"] * 2, *["head"] * 4, "rest")
    assert case.edited_roles == (*["determiner"] * 3, *["head"] * 5, "rest")
    assert case.alignment == (0, 2, 3, 4, 5, 7, 8)
    assert case.reverse_alignment == (0, 1, 1, 2, 3, 4, 5, 5, 6)
    assert splice(case, {"head"}) == "lechats." and splice(case, {"rest"}) == "lechat."


@settings(derandomize=True, deadline=None)
@given(*[st.lists(st.text("ab.", min_size=1, max_size=3), min_size=1, max_size=5)] * 2)
def test_segments_partition_any_pair(words, edited_words):
    case = encode(*create_edits([(" ".join(words), " ".join(edited_words))]))
    if "".join(words) == "".join(edited_words):
        assert case == "left out: alike to the model"
        return
    assert splice(case, ()) == "".join(words)
    assert splice(case, {"head", "rest"}) == "".join(edited_words)
    assert all(a < b and c < d for a, b, c, d, _ in case.segments)
    assert list(case.alignment) == sorted(case.alignment)
    assert (len(case.alignment), case.alignment[-1]) == (len(case.original), len(case.edited) - 1)
    assert "head" in case.roles


def test_only_unusable_and_repeated_pairs_are_left_out():
    pairs = [("a b", "a c"), ("a c", "a b"), ("a b", "a c"), ("a b", "a ?"), ("a b", "a bbbbb")]
    cases, counts = select_cases(
        create_edits(pairs), lambda edit: encode(edit, 4), 9, seed=1, balance=False
    )
    assert counts == {
        "used": 2,
        "left out: repeated": 1,
        "left out: a form is unknown to the model": 1,
        "left out: too long for the model": 1,
    }
    assert cases[0].edit.lemma == cases[1].edit.lemma  # Both directions are in one fold.


def test_lemmas_are_sampled_round_robin_up_to_a_cap():
    edits = create_edits(
        {"source": f"{i} a", "edited_source": f"{i} b", "lemma": str(min(i, 3))} for i in range(100)
    )
    cases, _ = select_cases(edits, encode, 4, seed=1)
    assert sorted(case.edit.lemma for case in cases) == ["0", "1", "2", "3"]
    assert len(select_cases(edits, encode, 500, seed=1)[0]) == 3 + 25
    assert len(select_cases(edits, encode, 500, seed=1, balance=False)[0]) == 100


def test_source_pair_formats_are_equivalent(tmp_path):
    frame = pandas.DataFrame(PAIRS, columns=["source", "edited_source"])
    frame.to_csv(tmp_path / "pairs.csv", index=False)
    frame.to_json(tmp_path / "pairs.jsonl", orient="records", lines=True)
    plain = write_text_file(tmp_path / "pairs.tsv", list(map("\t".join, PAIRS)))
    inputs = [PAIRS, frame, frame.itertuples(), pandas.DataFrame(PAIRS), frame.to_dict("records")]
    for data in [*inputs, plain, tmp_path / "pairs.csv", str(tmp_path / "pairs.jsonl")]:
        assert [pair[1:3] for pair in read_source_pairs(data, "pairs")] == PAIRS
    assert [edit.roles for edit in create_edits(PAIRS)] == [
        ("head", "rest", "rest", "rest"),
        ("rest", "rest", "head", "head"),
    ]
    (edit,) = create_edits(frame[1:].assign(value="Sing", changed_value="PLUR"))
    assert (edit.value, edit.changed_value) == ("singular", "plural")


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([], "has no source pairs"),
        (["a cat", "cats"], "line 1: expected 2 sentences, not 1"),
        ([("a cat", "cats"), ("a dog", " ")], "line 2: `edited_source` is ' '"),
        ([{"source": "a", "edited": "b"}], "`edited_source` is not among source, edited"),
        ([{"source": "a", "edited_source": "b", "value": "Sing"}], "two different values"),
        ([{"source": "a", "edited_source": "b", "roles": "head rest"}], "each of the 1 words"),
    ],
)
def test_invalid_source_pairs_are_rejected(pairs, message):
    with pytest.raises(InputError, match=message):
        create_edits(pairs)


def test_parallel_text_is_not_a_minimal_pair():
    pairs = [("We like the old house on this hill", "Nous aimons la vieille maison")]
    with pytest.raises(InputError, match="share only 0% of their words"):
        validate_minimal_pairs(read_source_pairs(pairs, "pairs"), "pairs")


@pytest.mark.parametrize(("tag", "expected"), [("NOUN", ["Il voit les rapports."]), ("PROPN", [])])
def test_gold_tags_decide_what_is_edited(tmp_path, tag, expected):
    words = [
        ("Il", "il", "PRON", "Number=Sing|Person=3"),
        ("voit", "voir", "VERB", "Mood=Ind|Number=Sing|Person=3|Tense=Pres"),
        ("le", "le", "DET", "Gender=Masc|Number=Sing"),
        ("rapport", "rapport", tag, "Gender=Masc|Number=Sing"),
        (".", ".", "PUNCT", "_"),
    ]
    rows = ["{}\t{}\t{}\t{}\t_\t{}\t0\troot\t_\t_".format(i, *x) for i, x in enumerate(words, 1)]
    edits = make_edits(
        Lines(["Il voit le rapport."], "text"),
        SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz",
        "number",
        language="fr",
        treebank=write_text_file(tmp_path / "gold.conllu", rows),
    )
    assert [" ".join(edit.edited_words) for edit in edits] == expected


@pytest.fixture(scope="module")
def find_change(tmp_path_factory):
    rows = [row.replace(" ", "\t") for row in GERMAN_ROWS.replace("\n", "|").split("|")]
    lexicon = Lexicon(write_text_file(tmp_path_factory.mktemp("forms") / "deu.tsv", rows))
    texts = ["Er kommt mit Bus.", "Er kommt mit Bussen.", "Brot wird geschnitten."]
    record = {"source": "bus", "edited_source": "buses", "value": "Sing", "changed_value": "Plur"}
    matcher = InflectionMatcher(lexicon, "number", texts, "de")
    return lambda before, after: matcher.find_change(before, after, *create_edits([record]))


def test_analyzer_finds_inflections_and_drops_rewording(find_change):
    change = find_change("Er kommt mit Bus. Gut so.", "Er kommt mit Bussen. Gut jetzt.")
    assert (change.form, change.changed_form) == ("bus", "bussen")
    assert change.changed_translation == "Er kommt mit Bussen. Gut so."
    assert change.occurs_in("Mit BUSSEN!") and not change.occurs_in("Mit dem Bus.")
    assert find_change("mit Zug", "mit Zügen").is_decided


def test_other_lexemes_and_opposite_changes_are_not_responses(find_change):
    assert find_change("Brot wird geschnitten.", "Brot wird beschnitten.") is None
    assert find_change("mit Bus", "mit Zug") is None
    assert find_change("mit Bussen", "mit Bus") is None
    assert find_change("mit Busse", "mit Bussen") is None  # Only the case differs.


def test_unknown_and_ambiguous_forms_are_undecided(find_change):
    for before, after in [("mit Tram", "mit Trams"), ("Lehrer", "Lehrern"), ("Bus", "Zügen")]:
        change = find_change(before, after)
        assert (change.is_decided, change.changed_translation) == (False, after)
    for before, after in [("geschnitten", "beschnitten"), ("Bus", "Bussen")]:
        assert not find_undecided_change(before, after).is_decided
    assert find_undecided_change("Ein Bus.", "ein Bus!") is None


def test_flips_are_withheld_if_most_changes_are_undecided():
    stored = Patches.read(ROOT / "tests/stored/contrasts/patch")
    changed = [edit for edit in stored.edits if edit.form]

    def summarize(undecided_count):
        lines = {edit.line for edit in changed[:undecided_count]}
        edits = [replace(edit, form=None) if edit.line in lines else edit for edit in stored.edits]
        return replace(stored, edits=edits).summary[0]

    assert "flips" in summarize(len(changed) // 2)
    withheld = summarize(len(changed) // 2 + 1)
    assert "flips" not in withheld
    assert withheld["shift"] == stored.summary[0]["shift"]
