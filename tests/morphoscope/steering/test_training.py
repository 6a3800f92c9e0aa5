"""`steer` learns a feature that is known by construction, and rejects unusable pairs."""

import random
import sys

import pytest
import torch
import transformers as hf

import morphoscope as ms
from morphdata.files.text import Lines
from morphoscope.cli import contrast
from morphoscope.steering.job import _list_candidates
from morphoscope.steering.objective import TrainingBatch, sum_metrics
from morphoscope.steering.options import SteerOptions
from morphoscope.steering.pairs import Example, PairSet
from morphoscope.translation.interventions import NO_INTERVENTIONS
from tests.helpers.architectures import build_network, train_byte_level_tokenizer
from tests.helpers.commands import (
    TOY_FRENCH_WORDS,
    build_command_line,
    read_file_lines,
    translate_toy_sentence,
    write_text_file,
)

POSITIVE_WORD, NEGATIVE_WORD, *OTHER_WORDS = TOY_FRENCH_WORDS[:10]


def create_frames(count):
    """Return distinct toy sentences, each with `{}` in place of one word."""
    rng, frames = random.Random(0), {}
    while len(frames) < count:
        words = rng.sample(OTHER_WORDS, rng.randint(2, 3))
        words.insert(rng.randint(0, len(words)), "{}")
        frames[" ".join(words)] = None
    return list(frames)


def fill_frames(frames, word):
    return [frame.format(word) for frame in frames]


def translate_lines(lines):
    return [translate_toy_sentence(line, "it") for line in lines]


def count_matches(actual, expected):
    return sum(map(str.__eq__, actual, expected, strict=True))


TRAINING_FRAMES, TEST_FRAMES = create_frames(120)[:100], create_frames(120)[100:]
POSITIVE, NEGATIVE = (fill_frames(TRAINING_FRAMES, word) for word in (POSITIVE_WORD, NEGATIVE_WORD))


@pytest.fixture(scope="module")
def toy_model(multitarget, data_bin):
    return ms.load(multitarget[0], data=data_bin, target_lang="it")


def load_random_model(model_type):
    tokenizer = train_byte_level_tokenizer()
    if model_type == "llama":
        return ms.load(build_network(model_type, tokenizer), tokenizer=tokenizer, separator=" = ")
    tokenizer = train_byte_level_tokenizer(hf.BartTokenizer)
    network = build_network(model_type, tokenizer, hf.AutoModelForSeq2SeqLM)
    return ms.load(network, tokenizer=tokenizer)


@pytest.mark.parametrize("has_source", [False, True])
def test_both_signs_change_the_word_in_new_sentences_and_nothing_else(
    toy_model, multitarget, has_source
):
    texts, source = (POSITIVE, NEGATIVE), None
    if has_source:
        texts, source = [translate_lines(2 * lines) for lines in texts], POSITIVE + NEGATIVE
    direction = ms.steer(toy_model, *texts, source=source, steps=60, any_text=True)
    neutral = [" ".join(line.split()) for line in fill_frames(TEST_FRAMES, "")]
    for strength, words in (
        (1, (NEGATIVE_WORD, POSITIVE_WORD)),
        (-1, (POSITIVE_WORD, NEGATIVE_WORD)),
    ):
        sources, edited = (fill_frames(TEST_FRAMES, word) for word in words)
        expected = toy_model.translate(edited + neutral, any_text=True)
        actual, control = (
            toy_model.translate(sources + neutral, steer=steer, strength=strength, any_text=True)
            for steer in (direction, direction.randomize())
        )
        assert count_matches(actual[:20], expected[:20]) >= 16
        assert count_matches(actual[20:], expected[20:]) >= 18
        assert count_matches(control[:20], expected[:20]) <= 4


def test_the_commands_give_the_results_of_the_api(
    toy_model, multitarget, data_bin, tmp_path, monkeypatch, capsys
):
    def run_command(name, *arguments):
        model = multitarget[0], "--data", data_bin, "--target-lang it --any-text"
        monkeypatch.setattr(
            sys, "argv", build_command_line("morph-contrast", name, *model, *arguments)
        )
        contrast.app(standalone_mode=False)

    positive = write_text_file(tmp_path / "positive", POSITIVE)
    negative = write_text_file(tmp_path / "negative", NEGATIVE)
    path, output_path = tmp_path / "direction", tmp_path / "translations"
    run_command("steer", "--positive", positive, "--negative", negative, "--steps 12 --out", path)
    expected = ms.steer(toy_model, POSITIVE, NEGATIVE, steps=12, any_text=True)
    assert ms.Direction.read(path).digest == expected.digest
    assert "Pairs: 100 usable." in capsys.readouterr().out
    run_command(
        "translate", "--input", positive, "--steer", path, "--strength -1 --out", output_path
    )
    translations = toy_model.translate(POSITIVE, steer=expected, strength=-1, any_text=True)
    assert read_file_lines(output_path) == translations
    assert translations != toy_model.translate(POSITIVE, any_text=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model_type", "layers"),
    [("llama", ""), ("llama", "decoder.3"), ("bart", "decoder.2"), ("bart", "encoder.2")],
)
def test_training_lowers_the_held_out_loss_and_leaves_the_network_unchanged(model_type, layers):
    model = load_random_model(model_type)
    texts = [fill_frames(TRAINING_FRAMES[:40], word) for word in ("la", "le")]
    direction = ms.steer(
        model, *texts, source=POSITIVE[:40], layers=layers, steps=24, any_text=True
    )
    assert direction.layer == layers or not layers
    losses = direction.to_pandas().groupby("direction").loss.sum()
    assert losses["trained"] < min(losses["none"], losses["random"])
    assert all(weight.grad is None for weight in model.adapter.network.parameters())


@pytest.mark.slow
def test_a_language_model_is_steered_from_source_pairs(monkeypatch):
    model = load_random_model("llama")
    monkeypatch.setattr(model.adapter.seq2seq, "find_end", lambda ids, _: 3 if ids[3:] else None)
    direction = ms.steer(model, POSITIVE[:40], NEGATIVE[:40], steps=24, any_text=True)
    losses = direction.to_pandas().groupby("direction").loss.sum()
    assert direction.side == "source"
    assert losses["trained"] < min(losses["none"], losses["random"])


def test_the_loss_is_zero_divergence_and_the_margin_of_the_differing_token(toy_model):
    seq2seq = toy_model.adapter.seq2seq
    source, target, other = (9, 6), (7, 8, 10), (7, 11, 10)
    batch = TrainingBatch(seq2seq, [Example(1, source, target, other, None)])
    metrics = sum_metrics([batch], NO_INTERVENTIONS)
    with torch.no_grad():
        output = seq2seq.force_targets(seq2seq.encode_sources([source]), [0, 0], [target, other])
    requested, rival = output.token_logprobs[:, len(seq2seq.target.prefix)]
    # The divergence from the teacher at this step, and twice the contrast, are multiples of this.
    surprisal = requested.logaddexp(rival) - requested
    expected = (requested.exp() + rival.exp() + 2) * surprisal
    assert metrics.loss.item() == pytest.approx(expected.item(), rel=1e-3, abs=1e-3)
    assert metrics.other_divergence.item() == pytest.approx(0, abs=1e-4)
    assert (metrics.difference_count, metrics.correct_count) == (1, int(requested > rival))


def test_held_out_pairs_share_no_sentence_with_training(toy_model):
    lines = [translate_lines(2 * POSITIVE), translate_lines(2 * NEGATIVE), POSITIVE + NEGATIVE]
    texts = [Lines(text, "text") for text in lines]
    pairs = PairSet(toy_model.adapter, texts, SteerOptions(any_text=True))
    training, held_out = (
        {line for pair in split for line in pair.lines}
        for split in (pairs.training, pairs.held_out)
    )
    assert len(pairs.held_out) == 40 and len(pairs.training) > 100
    assert training.isdisjoint(held_out)


@pytest.mark.slow
def test_default_candidates_of_each_family():
    def list_names(model_type, has_source_pairs):
        seq2seq = load_random_model(model_type).adapter.seq2seq
        return [" ".join(item) for item in _list_candidates(seq2seq, (), has_source_pairs)]

    assert list_names("bart", True) == ["source encoder.1", "source encoder.2"]
    assert list_names("bart", False) == ["source encoder.1", "source encoder.2"]
    assert list_names("llama", False) == [
        "source decoder.1",
        "target decoder.1",
        "target decoder.2",
    ]


@pytest.mark.parametrize(
    ("negative", "options", "message"),
    [
        (POSITIVE, {}, "have 0 usable pairs .100 left out: blank, repeated or identical"),
        (NEGATIVE[:9] + POSITIVE[9:], {}, "have 9 usable pairs"),
        (NEGATIVE[:50], {}, "has only 50 lines"),
        (["Un tout autre texte."] * 100, {}, "little text in common in 100 of 100 lines"),
        (NEGATIVE, {"layers": "encoder.9"}, "cannot include encoder.9; expected: embedding, enc"),
        (NEGATIVE, {"steps": 0}, "steps cannot be 0"),
    ],
)
def test_unusable_input_is_rejected(toy_model, multitarget, negative, options, message, tmp_path):
    with pytest.raises(ms.InputError, match=message):
        ms.steer(toy_model, POSITIVE, negative, out=tmp_path / "direction", **options)
    assert not list(tmp_path.iterdir())
