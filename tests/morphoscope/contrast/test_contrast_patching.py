"""Patching a small model that must read a noun's number to translate it."""

import numpy as np
import pytest

import morphoscope as ms
from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.prepare import CorpusConfig, prepare_corpus
from tests.helpers import synthetic_language
from tests.helpers.commands import TINY_MODEL, run_command, run_fairseq, write_text_file

pytestmark = pytest.mark.slow


def generate_sentences(size, seed):
    """The language with a lexicon is the source here. The other marks number, but not case."""
    foreign, inflected = synthetic_language.generate_pairs(size, seed)
    return [
        [line.lower().partition(f" {preposition} ")[0] + " ." for line in lines]
        for lines, preposition in ((inflected, "zu"), (foreign, "ga"))
    ]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("patching")
    texts = zip(("xa", "xb"), generate_sentences(3000, 0), strict=True)
    files = [
        LanguageFile(name, write_text_file(directory / f"train.{name}", lines))
        for name, lines in texts
    ]
    prepare_corpus(
        files, directory / "bin", CorpusConfig(valid_size=20, test_size=150, probe_size=100)
    )
    options = f"{TINY_MODEL} --max-tokens 400 -s xa -t xb --max-update 450 --no-epoch-checkpoints"
    run_fairseq("train", directory / "bin", options, "--save-dir", directory)
    model = ms.load(directory / "checkpoint_last.pt", data=directory / "bin")
    return (
        directory,
        model,
        directory / "bin/text/test.xa",
        synthetic_language.write_lexicon(directory),
    )


@pytest.fixture(scope="module")
def target_lexicon(study):
    nouns = [synthetic_language.SOURCE_WORDS[stem] for stem in synthetic_language.NOUNS]
    rows = [f"{noun}\t{noun}{form}" for noun in nouns for form in ("\tN;SG", "lar\tN;PL")]
    for tag, stems in (("ADJ", synthetic_language.ADJECTIVES), ("V", synthetic_language.VERBS)):
        rows += [
            "{0}\t{0}\t{1}".format(synthetic_language.SOURCE_WORDS[stem], tag) for stem in stems
        ]
    return write_text_file(study[0] / "xb.tsv", rows)


@pytest.fixture(scope="module")
def patches(study, target_lexicon):
    directory, model, text, lexicon = study
    lexicons = {"lexicon": lexicon, "target_lexicon": target_lexicon}
    return ms.patch(
        model, text, **lexicons, feature="number", dimensions=[4], out=directory / "number"
    )


def get_summary_row(patches, **expected):
    (result,) = (row for row in patches.summary if expected.items() <= row.items())
    return result


def test_patch_effects_lie_between_the_baseline_and_the_ceiling(patches):
    ceiling = get_summary_row(patches, method="edited source")
    assert ceiling["flips"] > 0.8 and ceiling["shift"] > 5
    for layer in ("embedding", "encoder.1", "encoder.2"):
        difference = get_summary_row(patches, method="states", layer=layer, position="all")
        assert difference["flips"] == difference["ceiling flips"] == ceiling["flips"]
        assert difference["shift"] == pytest.approx(ceiling["shift"], abs=1e-3)
        assert difference["random flips"] < ceiling["flips"] / 4
    phrase, rest = (
        get_summary_row(patches, layer="embedding", position=name) for name in ("phrase", "rest")
    )
    assert phrase["shift"] > 5 * rest["shift"]
    modifier = get_summary_row(patches, layer="encoder.2", position="modifier")
    assert (
        modifier["edits"]
        == sum("modifier" in edit.roles for edit in patches.edits)
        < ceiling["edits"]
    )


def test_zero_and_full_patches_equal_contrastive_scores(study, patches):
    edits = [edit for edit in patches.edits if edit.changed_translation]
    for side, method, position in (("source", "nothing", None), ("edited_source", "states", "all")):
        pairs = [
            ms.Pair(
                source=getattr(edit, side),
                reference=edit.translation,
                contrastive=edit.changed_translation,
                category="test",
            )
            for edit in edits
        ]
        expected = [
            (row.reference_logprob, row.contrastive_logprob)
            for row in ms.score(study[1], pairs).pairs
        ]
        result = [
            (row.translation_logprob, row.changed_logprob)
            for row in patches.outcomes
            if (row.method, row.position, row.random) == (method, position, 0)
            and row.layer in (None, "encoder.1")
        ]
        np.testing.assert_allclose(result, expected, atol=1e-3)


def test_decoder_output_carries_the_shift_and_has_no_flips(patches):
    row = get_summary_row(patches, side="target")
    assert (row["layer"], row["position"]) == ("decoder.output", "changed form")
    assert row["shift"] > 0.8 * row["ceiling shift"] > 3 * abs(row["random shift"])
    assert "flips" not in row


def test_trained_subspace_generalizes_to_held_out_lemmas(patches):
    trained = get_summary_row(patches, method="trained subspace")
    assert trained["shift"] > get_summary_row(patches, method="probe's direction")["shift"] > 0
    assert trained["shift"] > 3 * abs(trained["random shift"])
    for basis in patches.directions["trained subspace 4"]:
        np.testing.assert_allclose(basis.T @ basis, np.eye(4), atol=1e-5)


def test_no_lemma_is_tested_on_a_direction_that_was_fitted_on_it(study, monkeypatch):
    from morphoscope.contrast.patching import directions

    fitted, fit, project_differences = (
        [],
        directions._fit_subspaces,
        directions.Directions.project_differences,
    )

    def record_fit(seq2seq, items, *rest):
        lemmas = {item.case.edit.lemma for item in items}
        for method, basis in fit(seq2seq, items, *rest):
            fitted.append((basis, lemmas))
            yield method, basis

    def check_projections(self, batch):
        for number, (method, size, change) in enumerate(project_differences(self, batch)):
            for item, projection, difference in zip(
                batch.items, change, batch.compute_differences(self.layer), strict=True
            ):
                both = fitted[2 * number : 2 * number + 2]
                (basis,) = (
                    fitted_basis
                    for fitted_basis, lemmas in both
                    if item.case.edit.lemma not in lemmas
                )
                np.testing.assert_allclose(projection, difference @ basis @ basis.T, atol=1e-6)
            yield method, size, change

    monkeypatch.setattr(directions, "_STEP_COUNT", 2)
    monkeypatch.setattr(directions, "_fit_subspaces", record_fit)
    monkeypatch.setattr(directions.Directions, "project_differences", check_projections)
    _, model, text, lexicon = study
    result = ms.patch(
        model, text, lexicon=lexicon, feature="number", layers="encoder.1", dimensions="2"
    )
    assert len(fitted) == 6 and {row.layer for row in result.outcomes} == {None, "encoder.1"}


def test_untrained_model_has_no_effect_and_unknown_layer_is_rejected(study):
    _, model, text, lexicon = study
    untrained = ms.load(study[0] / "checkpoint_last.pt", data=study[0] / "bin", untrained=True)
    result = ms.patch(untrained, text, lexicon=lexicon, feature="number", edits=30)
    assert [(row["method"], row.get("flips")) for row in result.summary] == [
        ("edited source", None)
    ]
    assert "No direction was sought" in result.notes()[-1] and result.plot().axes
    with pytest.raises(
        ms.InputError, match=r"encoder\.9 has no hook point; expected one of: embed"
    ):
        ms.patch(model, text, lexicon=lexicon, feature="number", layers="encoder.9")


def test_cli_results_equal_the_api_and_join_in_the_report(study, patches, target_lexicon, tmp_path):
    directory, model, text, lexicon = study
    arguments = directory / "checkpoint_last.pt", "--data", directory / "bin", "--input", text
    options = "--feature number --dimensions 0 --max-tokens 300 --lexicon", lexicon
    options += "--target-lexicon", target_lexicon
    output = run_command(
        "morph-contrast", "patch", *arguments, *options, "--out", tmp_path / "p"
    ).stdout
    assert "initial state" in output and "No direction" not in output
    for result, expected in zip(
        ms.Patches.read(tmp_path / "p").summary, patches.summary, strict=False
    ):
        assert result["shift"] == pytest.approx(expected["shift"], abs=1e-3)  # At any batch size.
    assert ms.Patches.read(directory / "number").summary == patches.summary

    probed = ms.probe(model.dump(text), lexicon=lexicon, features=["number"], controls="none")
    pair = ms.Pair(
        source="to lupore dornet .",
        reference="ropulsh nrodsh .",
        contrastive="ropulshlar nrodsh .",
        category="noun number",
    )
    ms.write_report([probed, directory / "number", ms.score(model, [pair])], tmp_path / "r.html")
    header, joined = (tmp_path / "r-files/answers.csv").read_text().splitlines()
    assert header == "feature,system,encoded,used,located,right"
    assert joined.startswith("number,xa-xb,") and all(
        word in joined for word in ("chance", "random", "frequency baseline")
    )
    assert "What the probes found" in (tmp_path / "r.html").read_text()
