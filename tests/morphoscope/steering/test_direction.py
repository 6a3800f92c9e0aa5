"""A direction's effect against plain torch hooks, its file, and the results that it labels."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf

import morphoscope as ms
from morphdata.report.signature import parse_signature
from morphoscope.contrast.report.overview import join_results
from tests.helpers.architectures import (
    SOURCES,
    build_network,
    build_pairs,
    score_pairs,
    train_byte_level_tokenizer,
)

pytestmark = pytest.mark.slow
HIDDEN_SIZE, SEPARATOR = 32, "\nit:"


def create_direction(model, side="source", layer="encoder.2"):
    values = np.random.default_rng(0).standard_normal((3, HIDDEN_SIZE), np.float32)
    return ms.Direction(
        model=model.name,
        checkpoint_hash=model.adapter.metadata["checkpoint_hash"],
        side=side,
        layer=layer,
        vector=values[0] / np.linalg.norm(values[0]),
        gate_weights=values[1:] / 4,
        gate_biases=np.float32([0.5, -0.5]),
        norms=np.float32([6, 9]),
        summary=[{"towards": "positive", "accuracy": 0.5}],
        summary_notes=["A note."],
    )


def register_reference_hook(module, direction, strength, positions=slice(None)):
    row = 0 if strength > 0 else 1

    def add_direction(_module, _inputs, output):
        states = (output[0] if isinstance(output, tuple) else output).numpy()
        logits = states[:, positions] @ direction.gate_weights[row] + direction.gate_biases[row]
        shift = strength * direction.norms[row] * direction.vector
        states[:, positions] += shift / (1 + np.exp(-logits[..., None]))

    return module.register_forward_hook(add_direction)


@pytest.fixture(scope="module")
def model():
    tokenizer = train_byte_level_tokenizer(hf.BartTokenizer)
    return ms.load(build_network("bart", tokenizer, hf.AutoModelForSeq2SeqLM), tokenizer=tokenizer)


@pytest.fixture(scope="module")
def language_model():
    tokenizer = train_byte_level_tokenizer()
    return ms.load(build_network("llama", tokenizer), tokenizer=tokenizer, separator=SEPARATOR)


@pytest.mark.parametrize(
    ("side", "stack", "strength"), [("source", "encoder", 1), ("target", "decoder", -1.5)]
)
def test_an_encoder_decoder_is_steered_as_by_a_plain_hook(model, side, stack, strength):
    direction = create_direction(model, side, f"{stack}.2")

    def run_model(**options):
        return score_pairs(model, **options), model.translate(SOURCES[:2], any_text=True, **options)

    scores, translations = run_model(steer=direction, strength=strength)
    layer = getattr(model.adapter.network.model, stack).layers[1]
    with register_reference_hook(layer, direction, strength):
        expected_scores, expected_translations = run_model()
    assert scores == pytest.approx(expected_scores, abs=1e-3)
    assert translations == expected_translations
    unsteered = run_model()
    assert scores != pytest.approx(unsteered[0], abs=0.1)
    assert run_model(steer=direction, strength=0) == unsteered


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_language_model_is_steered_only_at_the_tokens_of_the_side(language_model, side):
    direction, adapter = create_direction(language_model, side, "decoder.1"), language_model.adapter
    actual = score_pairs(language_model, steer=direction, strength=-1)[::2]
    texts = [(pair.source, pair.reference) for pair in build_pairs()]
    for score, ((prompt, _), (target, _)) in zip(
        actual, adapter.pair_tokenizer.encode_pairs(texts), strict=True
    ):
        span = prompt.source_span if side == "source" else (len(prompt) - 1, None)
        layer = adapter.network.model.layers[0]
        with torch.no_grad(), register_reference_hook(layer, direction, -1, slice(*span)):
            logits = adapter.network(torch.tensor([[*prompt, *target[:-1]]])).logits[0]
        expected = logits[-len(target) :].log_softmax(1)[range(len(target)), target].sum()
        assert score == pytest.approx(expected.item(), abs=1e-3)


def test_a_source_direction_rejects_monolingual_pairs(language_model):
    direction = create_direction(language_model, "source", "decoder.1")
    with pytest.raises(ms.InputError, match="monolingual pairs, but --steer changes a source's"):
        score_pairs(language_model, steer=direction, monolingual=True)


def test_an_eraser_at_the_same_layer_is_applied_first(model, tmp_path):
    direction, bias = create_direction(model), np.linspace(-1, 1, HIDDEN_SIZE, dtype=np.float32)
    shift = direction.create_shift(1, torch.device("cpu"))
    for name, value in (("constant", bias), ("steered", shift(torch.from_numpy(bias)).numpy())):
        np.savez(tmp_path / name, weight=np.zeros([HIDDEN_SIZE] * 2), bias=value, layer="encoder.2")
    actual = score_pairs(model, eraser=tmp_path / "constant.npz", steer=direction)
    assert actual == pytest.approx(score_pairs(model, eraser=tmp_path / "steered.npz"), abs=1e-3)


def test_each_direction_and_strength_has_its_own_signature_and_report_row(model):
    direction = create_direction(model)
    conditions = [{}, {"steer": direction}, {"steer": direction, "strength": -1}]
    conditions.append({"steer": direction.randomize()})
    results = [ms.score(model, build_pairs(), any_text=True, **options) for options in conditions]
    fields = parse_signature(results[2].run.signature)
    assert (fields["steer"], fields["strength"]) == (f"direction ({direction.digest})", "-1")
    assert len({result.run.signature for result in results}) == 4
    assert len({result.run.system for result in results}) == 4
    assert len(list(join_results([], dict(zip("abcd", results, strict=True))))) == 4


def test_a_random_direction_keeps_the_gates_and_norms(model):
    direction = create_direction(model)
    states, cpu = torch.randn(5, HIDDEN_SIZE, generator=torch.manual_seed(0)), torch.device("cpu")
    trained, control = (
        item.create_shift(-2, cpu)(states) - states for item in (direction, direction.randomize(3))
    )
    torch.testing.assert_close(control.norm(dim=1), trained.norm(dim=1))
    assert torch.cosine_similarity(control, trained).abs().max() < 0.5


def test_the_file_has_the_documented_keys_and_is_read_unchanged(model, tmp_path):
    direction, path = create_direction(model), tmp_path / "direction"
    direction.save(path)
    with np.load(path, allow_pickle=False) as file:
        assert set(file) == {"steering", "vector", "gate_weights", "gate_biases", "norms"}
        assert list(json.loads(str(file["steering"]))) == [
            *("format_version", "model", "checkpoint_hash", "side", "layer", "summary", "notes")
        ]
    stored = ms.Direction.read(path)
    assert (stored.digest, repr(stored)) == (direction.digest, repr(direction))
    with pytest.raises(ms.InputError, match="would destroy the input"):
        model.translate(SOURCES, path, steer=path, any_text=True, overwrite=True)


def test_unusable_directions_and_strengths_are_rejected(model, language_model, tmp_path):
    direction = create_direction(model)
    create_direction(language_model).save(tmp_path / "other")
    replace(direction, norms=np.float32([np.nan, 1])).save(tmp_path / "nan")
    np.savez(tmp_path / "newer", steering=json.dumps({"format_version": 2}))
    np.savez(tmp_path / "eraser", weight=np.eye(2), bias=np.ones(2))
    np.savez(tmp_path / "pickle", steering=np.array([{}]))
    for options, message in [
        ({"steer": tmp_path / "other"}, "was trained for .* with the weights"),
        ({"steer": tmp_path / "nan"}, "norms must hold finite float32 values"),
        ({"steer": tmp_path / "newer.npz"}, "format_version is 2, expected 1"),
        ({"steer": tmp_path / "eraser.npz"}, "pass an eraser as --eraser"),
        ({"steer": tmp_path / "pickle.npz"}, "is damaged"),
        ({"steer": tmp_path / "missing"}, "no such file"),
        ({"steer": 3}, "steer cannot be 3"),
        ({"strength": -1}, "--strength -1 needs a direction"),
        ({"steer": direction, "strength": float("nan")}, "strength cannot be nan"),
        ({"steer": direction, "strength": 1e9}, "between -100 and 100"),
    ]:
        with pytest.raises(ms.InputError, match=message):
            model.translate(SOURCES, any_text=True, **options)
