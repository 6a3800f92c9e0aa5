"""Joining probes and scores by the model's identity, and labelling what differs."""

from dataclasses import replace
from html import escape

import numpy as np
import pytest

import morphoscope as ms
from morphdata.dump.layers import find_top_layer, get_layer_sort_key
from morphdata.report.signature import format_signature
from morphoscope.contrast.report.overview import join_results
from probing.statistics.systems import pool_seeds
from probing.tables import tabulate_scores
from tests.helpers.commands import ROOT
from tests.helpers.synthetic_dumps import read_csv_rows

STORED_SCORES = ROOT / "tests/stored/contrasts/score"
HASH_A, HASH_B = "a" * 64, "b" * 64
PROMPT = "<b>|user: {source}\n{target}"
ESCAPED_PROMPT = r"<b>¦user: {source}\n{target}"


def create_probe(checkpoint_hash, layer="encoder.1", name="final", **origin):
    labels, words = [index % 2 for index in range(80)], [f"w{index}" for index in range(80)]
    vectors = {layer: np.random.default_rng(0).normal(size=(80, 3))}
    options = {"system": name, "c": 1, "splits": 2, "controls": "none"}
    results = ms.probe_arrays(vectors, {"number": labels}, words, **options)
    origin |= {"checkpoint_hash": checkpoint_hash} if checkpoint_hash else {}
    return replace(results, run=replace(results.run, origin=origin, training=None))


def create_scores(checkpoint_hash, **fields):
    stored = ms.Scores.read(STORED_SCORES)
    fields = {"system": "final", "checkpoint_hash": checkpoint_hash, "training": None} | fields
    pairs = [replace(pair, category="noun number") for pair in stored.pairs]
    return ms.Scores(replace(stored.run, **fields), pairs)


def get_rows(probes, scores):
    """Return each row's label, and whether it has a probe and a score."""
    systems = pool_seeds({str(index): probe for index, probe in enumerate(probes)})
    rows = join_results(systems, {f"s{index}": item for index, item in enumerate(scores)})
    return [(row["system"], bool(row["encoded"]), bool(row["right"])) for row in rows]


def test_checkpoints_with_one_name_are_not_joined():
    assert get_rows([create_probe(HASH_A)], [create_scores(HASH_B)]) == [
        ("final (model aaaaaa)", True, False),
        ("final (model bbbbbb)", False, True),
    ]
    probes = [create_probe(HASH_A), create_probe(HASH_B)]
    assert get_rows(probes, [create_scores(HASH_B), create_scores(HASH_A)]) == [
        ("final (model aaaaaa)", True, True),
        ("final (model bbbbbb)", True, True),
    ]


def test_one_checkpoint_is_joined_under_any_name():
    rows = get_rows([create_probe(HASH_A, name="copy")], [create_scores(HASH_A)])
    assert rows == [("copy", True, True)]


def test_test_sets_are_labelled():
    scores = [
        create_scores(HASH_A, dataset_digest=digit * 16, test_set=f"{digit}.jsonl")
        for digit in "12"
    ]
    assert get_rows([create_probe(HASH_A)], scores) == [
        ("final (test set 1.jsonl)", True, True),
        ("final (test set 2.jsonl)", True, True),
    ]
    scores = [
        create_scores(HASH_A, dataset_digest=digit * 16, test_set="test.jsonl") for digit in "12"
    ]
    assert [label for label, _, _ in get_rows([], scores)] == [
        "final (test set test.jsonl 111111)",
        "final (test set test.jsonl 222222)",
    ]


def test_another_prefix_or_an_eraser_is_another_row():
    probe = create_probe(HASH_A, prefix="to German:")
    assert get_rows([probe], [create_scores(HASH_A, signature="model:m|prefix:to French:")]) == [
        ("final (prefix to German:)", True, False),
        ("final (prefix to French:)", False, True),
    ]
    assert get_rows([probe], [create_scores(HASH_A, signature="model:m|eraser:e.npz")])[1] == (
        "final (eraser e.npz)",
        False,
        True,
    )


def test_results_of_different_prompts_are_not_joined_or_pooled():
    probes = [create_probe(HASH_A, prompt=prompt) for prompt in ("A: {source}", PROMPT)]
    probes = [
        replace(probe, run=replace(probe.run, training="t", seed=seed))
        for seed, probe in enumerate(probes)
    ]
    scores = create_scores(HASH_A, signature=format_signature({"prompt": PROMPT}))
    assert get_rows(probes, [scores]) == [
        ("final (prompt A: {source})", True, False),
        (f"final (prompt {ESCAPED_PROMPT})", True, True),
    ]
    assert get_rows(probes[:1], [create_scores(HASH_A)]) == [
        ("final (prompt A: {source})", True, False),
        ("final", False, True),
    ]


@pytest.mark.slow
def test_both_sides_and_both_pair_types_of_a_decoder_only_model_share_a_row(tmp_path):
    source, target = (
        create_probe(HASH_A, "decoder.1", side=side, prompt=PROMPT) for side in ("source", "target")
    )
    target = replace(target, run=replace(target.run, dataset_digest="other text"))
    translation = create_scores(HASH_A, signature=format_signature({"prompt": PROMPT}))
    monolingual = create_scores(
        HASH_A, pair_type="monolingual", signature=format_signature({"pair_type": "monolingual"})
    )
    ms.write_report([target, translation, monolingual, source], tmp_path / "report.html")
    (row,) = read_csv_rows(tmp_path / "report-files/answers.csv")
    columns = "feature,system,encoded,encoded (target),right,right without source,prompt"
    assert list(row) == columns.split(",") and all(row.values())
    assert (row["system"], row["prompt"]) == ("final", ESCAPED_PROMPT)
    systems = read_csv_rows(tmp_path / "report-files/systems.csv")
    assert [system["system"] for system in systems] == [
        "final (side source)",
        "final (side target)",
    ]
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page and f">{escape(ESCAPED_PROMPT)}</td>" in page


def test_a_probe_without_a_hash_is_joined_only_to_its_one_training():
    probe = create_probe(None)
    assert len(get_rows([probe], [create_scores(HASH_A)])) == 2
    probe = replace(probe, run=replace(probe.run, training="t"))
    assert get_rows([probe], [create_scores(HASH_A, training="t")]) == [("final", True, True)]
    seeds = [create_scores(checkpoint_hash, training="t") for checkpoint_hash in (HASH_A, HASH_B)]
    assert len(get_rows([probe], seeds)) == 3


def test_encoder_layers_come_before_decoder_layers():
    expected = ["embedding", "encoder.2", "encoder.10", "decoder.embedding", "decoder.1"]
    assert sorted(set(expected), key=get_layer_sort_key) == expected
    assert find_top_layer(expected) == "encoder.10"
    assert find_top_layer(["embedding", "decoder.1"]) == "decoder.1"
    decoder = create_probe(HASH_A, "decoder.1", side="target")
    encoder = create_probe(HASH_A, side="source")
    records = tabulate_scores(pool_seeds({"a": decoder, "b": encoder}))
    assert [(record["system"], record["layer"]) for record in records] == [
        ("final (side source)", "encoder.1"),
        ("final (side target)", "decoder.1"),
    ]
    (panel,) = decoder.plot(encoder).axes
    assert [tick.get_text() for tick in panel.get_xticklabels()] == ["encoder.1", "decoder.1"]


@pytest.mark.parametrize(
    "wrap", [lambda scores: scores, lambda scores: iter([scores]), lambda _: str(STORED_SCORES)]
)
@pytest.mark.slow
def test_write_report_takes_a_generator_or_a_single_result(tmp_path, wrap):
    ms.write_report(wrap(ms.Scores.read(STORED_SCORES)), tmp_path / "report.html")
    rows = read_csv_rows(tmp_path / "report-files/answers.csv")
    assert {row["system"] for row in rows} == {"fr-it"} and " summed; " in rows[0]["right"]


@pytest.mark.parametrize(
    ("results", "message"),
    [([], "results is empty"), ({"a": STORED_SCORES}, "not dict"), ([None], "not NoneType")],
)
def test_write_report_rejects_other_arguments(tmp_path, results, message):
    with pytest.raises(ms.InputError, match=message):
        ms.write_report(results, tmp_path / "report.html")
    assert not list(tmp_path.iterdir())
