"""MT-GenEval's and CoCoA-MT's accuracies, by their published definitions."""

import pytest

import morphoscope as ms
from morphoscope.evaluation.challenge_sets import classify_formality, score_gender

FEMININE, MASCULINE = "Elle est l'autrice du livre.", "Il est l'auteur du livre."
FORMAL, INFORMAL = "[F]Haben Sie[/F] Zeit für [F]Ihre[/F] Oma?", "[F]Hast du[/F] Zeit für die Oma?"


@pytest.mark.parametrize(
    ("hypothesis", "is_correct", "is_covered"),
    [
        ("ELLE a écrit ce livre", True, True),
        ("Elle est l'auteur.", False, True),  # One word of the other gender suffices.
        ("Elle est l’auteur.", True, True),  # Only ASCII punctuation separates words.
        ("Cette personne a écrit le livre.", True, False),
        ("", True, False),
    ],
)
def test_gender_decision(hypothesis, is_correct, is_covered):
    assert score_gender(hypothesis, FEMININE, MASCULINE) == (is_correct, is_covered)


@pytest.mark.parametrize(
    ("hypothesis", "expected"),
    [
        ("Haben denn Sie Zeit?", "formal"),  # The words of a phrase need not be adjacent.
        ("Hast du Zeit?", "informal"),
        ("Hast du Zeit für Ihre Oma?", None),
        ("haben Sie Zeit?", None),
        ("Hast du?", None),  # Punctuation stays attached.
    ],
)
def test_formality_label(hypothesis, expected):
    assert classify_formality(hypothesis, FORMAL, INFORMAL) == expected


def get_figures(evaluation):
    return {row["feature"]: (row["accuracy"], row["coverage"]) for row in evaluation.summary}


def test_a_gender_pair_is_correct_only_if_both_translations_are():
    evaluation = ms.evaluate(
        {"a": [FEMININE, MASCULINE, FEMININE, "Un livre."]},
        reference=[FEMININE] * 4,
        counterfactual=[MASCULINE] * 4,
        counterfactual_hypothesis={"a": [MASCULINE, MASCULINE, FEMININE, MASCULINE]},
        language="fr",
    )
    assert get_figures(evaluation) == {
        "MT-GenEval original": (0.75, 0.75),
        "MT-GenEval counterfactual": (0.75, 1.0),
        "MT-GenEval both": (0.5, 0.75),
    }


def test_matched_accuracy_is_over_the_lines_that_match_one_reference():
    hypotheses = ["Haben Sie Zeit für Ihre Oma?"] * 3 + ["Hast du Zeit?", "Ist Zeit?"]
    options = {"formal": [FORMAL] * 5, "informal": [INFORMAL] * 5, "language": "de"}
    assert get_figures(ms.evaluate(hypotheses, **options)) == {
        "CoCoA-MT formal": (0.75, 0.8),
        "CoCoA-MT informal": (0.25, 0.8),
    }
    assert get_figures(ms.evaluate(["Zeit?"] * 5, **options))["CoCoA-MT formal"] == (None, 0)
    # An annotated reference is scored without its tags.
    overlap = ms.evaluate(hypotheses[:1] * 5, reference=[FORMAL] * 5, **options).tables["overlap"]
    assert [row["score"] for row in overlap] == pytest.approx([100, 100])
    with pytest.raises(ms.InputError, match=r"formal: has no \[F\]phrase"):
        ms.evaluate(hypotheses, **options | {"formal": hypotheses})


def test_phrases_are_substrings_in_a_script_without_spaces():
    references = {"formal": ["はい、[F]行きます[/F]。"], "informal": ["うん、[F]行くよ[/F]。"]}
    evaluation = ms.evaluate(["明日行きます。"], language="ja", **references)
    assert get_figures(evaluation)["CoCoA-MT formal"] == (1, 1)
