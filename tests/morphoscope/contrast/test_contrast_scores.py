"""The accuracies, the frequency baseline and the stored results of `morph-contrast score`."""

import csv
import json
from dataclasses import replace
from hashlib import sha256
from itertools import permutations

import numpy as np
import pandas
import pytest
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

import morphoscope as ms
from morphoscope.contrast.pair_files import read_pairs, write_pairs
from morphoscope.contrast.results import Run
from morphoscope.contrast.scoring.baseline import compute_frequency_baseline
from morphoscope.contrast.scoring.results import ScoredPair
from tests.helpers.commands import ROOT, read_file_lines, run_command, write_text_file
from tests.helpers.pair_records import create_contrapro_item

PAIR = ms.Pair(source="a", reference="b", contrastive="c", category="d")
PROMPT = "English: {source}\nGerman:"


def create_scores(outcomes, pairs, system="first", baselines=None):
    metadata = {"training": None, "checkpoint_hash": "", "signature": "", "dataset_digest": "1"}
    logprobs = {"reference_logprob": 0.0, "contrastive_logprob": 0.0}
    baselines = baselines or [0.5] * len(outcomes)
    rows = [
        ScoredPair(**vars(pair), **logprobs, right=outcome, baseline=baseline)
        for outcome, pair, baseline in zip(outcomes, pairs, baselines, strict=True)
    ]
    return ms.Scores(Run(job_type="score", system=system, **metadata), rows)


def create_pairs(count, **fields):
    return [replace(PAIR, source=str(index), **fields) for index in range(count)]


def get_first_row(table):
    return dict(zip(table.header, table.rows[0], strict=True))


@pytest.fixture(scope="module")
def language_model_directory(tmp_path_factory):
    """A GPT-2 with random weights and one token for each byte."""
    directory = tmp_path_factory.mktemp("gpt2")
    symbols = ["<|endoftext|>", *sorted(ByteLevel.alphabet())]
    vocabulary = {symbol: index for index, symbol in enumerate(symbols)}
    transformers.GPT2Tokenizer(vocab=vocabulary, merges=[]).save_pretrained(directory)
    sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "vocab_size": len(symbols)}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, initializer_range=0.3)
    torch.manual_seed(0)
    transformers.GPT2LMHeadModel(config).save_pretrained(directory)
    return directory


@pytest.fixture(scope="module")
def language_model(language_model_directory):
    return ms.load(f"hf:{language_model_directory}", prompt=PROMPT)


def test_baseline_excludes_the_scored_sentence_from_its_counts():
    texts = [("one cat", "one cats"), ("two dogs", "two dog"), ("a dog", "a dogs")]
    texts.append(("my dog", "my dogs"))
    pairs = [replace(PAIR, reference=first, contrastive=second) for first, second in texts]
    assert [
        (pair.frequency, pair.changed_frequency, outcome)
        for pair, outcome in compute_frequency_baseline(pairs, None)
    ] == [(0, 0, 0.5), (0, 2, 0), (1, 1, 0.5), (1, 1, 0.5)]
    with_corpus = compute_frequency_baseline(pairs, ["Cats, dogs."])
    assert [outcome for _, outcome in with_corpus] == [0, 1, 0, 0]
    counted_pair = replace(pairs[0], frequency=2, changed_frequency=1)
    assert list(compute_frequency_baseline([counted_pair], None)) == [(counted_pair, 1)]


def test_baseline_excludes_tokenized_copies_in_the_corpus():
    pair = replace(PAIR, reference="It's one cat.", contrastive="It's one cats.")
    copies = ["It's one cat.", "it &apos;s one cat .", "It 's one c@@ at", "▁It ' s ▁one ▁c at ."]
    copies.append("C'est un chat.\tIt's one cat.")
    ((counted_pair, outcome),) = compute_frequency_baseline([pair], [*copies, "two c@@ ats"])
    assert (counted_pair.frequency, counted_pair.changed_frequency, outcome) == (0, 1, 0)


@pytest.mark.parametrize("is_monolingual", [False, True])
def test_intervals_resample_sentences_and_not_pairs(is_monolingual):
    outcomes = np.random.default_rng(0).integers(2, size=100).tolist()
    pairs = create_pairs(100)
    if is_monolingual:
        pairs = [replace(pair, source=None, reference=pair.source) for pair in pairs]
    single = create_scores(outcomes, pairs).summary[0]
    repeated = create_scores(outcomes * 9, pairs * 9).summary[0]
    assert single["to"] - single["95% from"] == pytest.approx(0.196, abs=0.02)
    assert repeated["95% from"] == pytest.approx(single["95% from"])
    all_correct = create_scores([1] * 10, pairs[:10]).summary[0]
    assert all_correct["95% from"] == pytest.approx(0.6915, abs=1e-4)


def test_summary_groups_omit_excluded_pairs():
    pairs = create_pairs(4, subcategory="e", language="deu", distance=5, frequency=100)
    summary = create_scores([1, 0, None, 1], pairs).summary
    assert [(row["by"], row["group"]) for row in summary] == [
        ("all", "all"),
        ("category", "d"),
        ("subcategory", "e"),
        ("distance", "4–6"),
        ("frequency", "100–999"),
    ]
    assert {(row["pairs"], round(row["accuracy"], 3)) for row in summary} == {(3, 0.667)}


def test_contrapro_item_is_correct_only_if_all_its_pairs_are():
    items = [(0, "Sie"), (1, "Sie"), (4, "Es"), (9, "Es"), (2, "Er")]
    pairs = read_pairs([create_contrapro_item(*item) for item in items])
    baselines = [1, 1, 1, 0, 0.5, 1, 0.5, 0.5, 1, 1]
    scores = create_scores([1, 1, 1, 0, 0, 1, 1, 1, 1, None], pairs, baselines=baselines)
    assert [(row["by"], row["group"], row["items"], row["accuracy"]) for row in scores.summary] == [
        ("all", "all", 4, 1 / 2),
        ("category", "it:es", 2, 1 / 2),
        ("category", "it:sie", 2, 1 / 2),
        ("antecedent location", "external", 3, 1 / 3),
        ("antecedent location", "intrasegmental", 1, 1),
        ("antecedent distance", "0", 1, 1),
        ("antecedent distance", "1", 1, 0),
        ("antecedent distance", "4+", 2, 1 / 2),
    ]
    assert scores.summary[0]["pairs"] == 8
    assert scores.summary[0]["commoner form"] == pytest.approx((1 + 0 + 1 / 2 + 1 / 3) / 4)
    assert scores.summarize_features()["gender"]["accuracy"] == 1 / 2
    row = get_first_row(create_scores([1] * 10, pairs, "second").compare(scores))
    assert (row["items"], row["difference"]) == (4, 1 / 2)


def test_paired_test_uses_the_pairs_that_both_systems_use():
    first = create_scores([1] * 8 + [0, 1] * 20 + [1], create_pairs(49))
    second = create_scores([0] * 8 + [0, 1] * 20 + [None], create_pairs(49), "second")
    row = get_first_row(first.compare(second))
    assert (row["pairs"], row["difference"]) == (48, pytest.approx(8 / 48))
    assert row["p"] == pytest.approx(2 / 2**8, abs=2e-3)  # That of the exact sign test.
    with pytest.raises(ms.InputError, match="same pairs"):
        first.compare(replace(second, run=replace(second.run, dataset_digest="2")))


def test_earlier_results_open_with_only_summed_accuracy():
    scores = ms.Scores.read(ROOT / "tests/stored/contrasts/score")
    assert scores.summary[0]["accuracy"] == scores.summary[0]["summed"] == 1
    assert "per token" not in scores.summary[0]
    assert scores.run.pair_type == "translation"


@pytest.mark.slow
def test_monolingual_score_sums_the_tokens_after_bos(
    language_model, language_model_directory, tmp_path
):
    network = transformers.AutoModelForCausalLM.from_pretrained(language_model_directory)
    tokenizer = transformers.AutoTokenizer.from_pretrained(language_model_directory)
    texts = [("- Sie ist alt.", "- Sie sind alt."), ("Die Lampen sind hier sehr alt.", "=Er bin.")]
    pairs = [replace(PAIR, reference=first, contrastive=second) for first, second in texts]
    scores = ms.score(language_model, pairs, monolingual=True, any_text=True, out=tmp_path / "out")
    for pair in scores.pairs:
        ids = torch.tensor([[0, *tokenizer(pair.contrastive)["input_ids"]]])
        expected = -network(ids, labels=ids).loss.item() * (ids.size(1) - 1)
        assert pair.contrastive_logprob == pytest.approx(expected, abs=1e-3)
        assert pair.contrastive_tokens == ids.size(1) - 1
    stored = ms.Scores.read(tmp_path / "out")
    assert (stored.pairs, stored.run.pair_type) == (scores.pairs, "monolingual")
    reread_pairs = read_pairs(tmp_path / "out/pairs.csv")
    assert [(pair.reference, pair.contrastive) for pair in reread_pairs] == texts

    with_source = ms.score(language_model, pairs, any_text=True)
    row = get_first_row(with_source.compare(scores))
    assert row["difference"] == with_source.summary[0]["accuracy"] - scores.summary[0]["accuracy"]
    assert "monolingual" in row["against"]
    identity = json.dumps([("a", *pair_texts, "d") for pair_texts in texts])
    assert scores.run.dataset_digest == sha256(identity.encode()).hexdigest()[:16]


@pytest.mark.slow
def test_context_conditions_the_scores_and_is_not_scored(language_model, tmp_path):
    items = [create_contrapro_item(distance) for distance in (0, 1)]
    contexts = {
        "source_context": [""] * 3 + ["A lamp."] * 3,
        "target_context": [""] * 3 + ["Eine Lampe."] * 3,
    }
    plain = ms.score(language_model, items, any_text=True)
    scores = ms.score(language_model, items, **contexts, any_text=True, out=tmp_path / "out")
    joined_pair = ms.Pair(
        source="A lamp. It is 1.",
        reference="Eine Lampe. Sie ist 1.",
        contrastive="Eine Lampe. Er ist 1.",
        category="joined",
    )
    (joined,) = ms.score(language_model, [joined_pair], any_text=True).pairs

    def get_margin(pair):
        return pair.reference_logprob - pair.contrastive_logprob

    assert get_margin(scores.pairs[0]) == pytest.approx(get_margin(plain.pairs[0]), abs=1e-3)
    assert get_margin(scores.pairs[2]) == pytest.approx(get_margin(joined), abs=1e-3)
    assert get_margin(scores.pairs[2]) != pytest.approx(get_margin(plain.pairs[2]), abs=1e-2)
    assert scores.pairs[2].reference_tokens == joined.reference_tokens - len("Eine Lampe.")
    assert ms.Scores.read(tmp_path / "out").summary == scores.summary
    assert "context" in get_first_row(plain.compare(scores))["against"]
    assert ["--source-context" in result.notes()[-1] for result in (plain, scores)] == [True, False]
    with pytest.raises(ms.InputError, match="must be passed together"):
        ms.score(language_model, items, source_context=contexts["source_context"])


def test_translation_model_rejects_monolingual_pairs(single_target, data_bin):
    with pytest.raises(ms.InputError, match=r"(?i)monolingual"):
        ms.score(ms.load(single_target, data=data_bin), [replace(PAIR, source=None)])


def test_score_command_writes_results_that_the_report_reads(multitarget, data_bin, tmp_path):
    sources, references = (read_file_lines(data_bin / f"text/test.{code}") for code in ("fr", "it"))
    pairs = [
        ms.Pair(source=source, reference=reference, contrastive=f"{reference} ita", category="=<b>")
        for source, reference in zip(sources, references, strict=True)
    ]
    pairs += [replace(pairs[0], contrastive=references[0] + suffix) for suffix in (" zzz", "")]
    write_pairs(path := tmp_path / "pairs.jsonl", pairs)
    arguments = "score", multitarget[0], "--data", data_bin, "--target-lang it --pairs", path
    stdout = run_command("morph-contrast", *arguments, "--out", tmp_path / "a").stdout
    assert "13 used; 1 left out: alike to the model; 1 left out: one side is unknown" in stdout
    rows = list(csv.DictReader(read_file_lines(tmp_path / "a/pairs.csv")))
    assert [row["contrastive"] for row in rows] == [pair.contrastive for pair in pairs]
    assert [row["right"] for row in rows] == ["1"] * 13 + ["", ""]
    assert rows[0]["category"] == "'=<b>"

    scores = ms.score(ms.load(multitarget[0], data=data_bin, target_lang="it"), pairs)
    stored = ms.Scores.read(tmp_path / "a")
    pandas.testing.assert_frame_equal(stored.to_pandas(), scores.to_pandas(), atol=1e-4)
    untrained = ms.load(multitarget[0], data=data_bin, target_lang="it", untrained=True)
    ms.score(untrained, path, out=tmp_path / "b")
    directories = tmp_path / "a", tmp_path / "b"
    stdout = run_command(
        "morph-contrast", "report", *directories, "--out", tmp_path / "r.html"
    ).stdout
    assert "untrained" in stdout.partition("Paired tests")[2]
    assert "<b>" not in (tmp_path / "r.html").read_text()
    write_text_file(tmp_path / "a/pairs.csv", read_file_lines(tmp_path / "a/pairs.csv")[:-1])
    with pytest.raises(ms.InputError, match=r"lost or gained rows.* 14, expected 15"):
        ms.Scores.read(tmp_path / "a")


def test_raw_text_gets_the_models_preprocessing(multitarget, data_bin):
    model = ms.load(multitarget[0], data=data_bin, target_lang="it")
    tokenized = replace(PAIR, source="l' mota motb .", reference="itl ita .", contrastive="ita .")
    raw = replace(PAIR, source="L’mota motb.", reference="Itl ita.", contrastive="Ita.")
    variants = tokenized, raw, replace(tokenized, source="l' mota\r\nmotb .")
    assert len({ms.score(model, [pair]).pairs[0].reference_logprob for pair in variants}) == 1
    foreign_pairs = [replace(tokenized, source=f"ita itb itc itd {index}") for index in range(30)]
    with pytest.raises(ms.InputError, match=r"`source`: .*the model's fr"):
        ms.score(model, foreign_pairs)
    with pytest.raises(ms.InputError, match="limit"):
        ms.score(model, [replace(tokenized, source="mota " * 3000)])


def test_accuracy_follows_the_test_sets_convention(single_target, data_bin, tmp_path):
    model = ms.load(single_target, data=data_bin, untrained=True)
    texts = {"source": "mota motb", "reference": "ita itb itc itd"}
    contrastives = [" ".join(words) for words in permutations(["ita", "itb", "itc", "itd"], 2)]
    errors = [{"type": "deletion", "contrastive": text} for text in contrastives]
    (path := tmp_path / "lingeval.json").write_text(json.dumps([texts | {"errors": errors}]))
    lingeval = ms.score(model, path, out=tmp_path / "scores", corpus=["ita itb"])
    converted = ms.score(model, lingeval.to_pandas())
    pairs = converted.pairs
    assert {(pair.reference_tokens, pair.contrastive_tokens) for pair in pairs} == {(5, 3)}
    per_token = np.mean(
        [pair.reference_logprob / 5 > pair.contrastive_logprob / 3 for pair in pairs]
    )
    assert per_token > 0
    for scores, accuracy in ((lingeval, per_token), (converted, 0)):
        row = scores.summary[0]
        assert (row["accuracy"], row["summed"], row["per token"]) == (accuracy, 0, per_token)
    assert ms.Scores.read(tmp_path / "scores").summary == lingeval.summary
    assert get_first_row(lingeval.compare(converted))["difference"] == 0
