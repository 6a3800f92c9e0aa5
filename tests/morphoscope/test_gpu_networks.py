"""On a GPU, scores, translations, patches, probes and the DDAG's networks agree with the CPU.

With SIMULATED_DEVICE=1, which `test_devices.py` sets in a subprocess, the tests run on a simulated
device instead.
"""

import dataclasses
import os
import random

import numpy as np
import pytest
import torch
import transformers

import morphoscope as ms
from ddag_morph.network import batching, ensemble, module, training
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.devices import copy_to_device, select_device, stream_to_host
from morphdata.files.text import Lines
from morphoscope.contrast.patching import directions
from morphoscope.contrast.patching.ablation import ablate_attention_heads
from morphoscope.contrast.patching.attribution import patch_sites
from morphoscope.contrast.patching.batch import PatchBatch
from morphoscope.contrast.patching.effects import EffectMeter
from morphoscope.contrast.patching.forms import TranslationChange
from morphoscope.contrast.patching.residual import ResidualPatcher
from morphoscope.contrast.patching.sites import list_sites
from morphoscope.models import seq2seq
from morphoscope.models.hugging_face import pair_encoder as pairs
from tests.helpers import patching, simulated_device, synthetic_language
from tests.helpers.commands import read_file_lines
from tests.helpers.random_models import save_bert, save_translator
from tests.helpers.stock_models import ARCHITECTURES, train_stock_models
from tests.helpers.synthetic_dumps import create_synthetic_dump

IS_SIMULATED = os.environ.get("SIMULATED_DEVICE") == "1"
pytestmark = [] if IS_SIMULATED else pytest.mark.gpu
requires_simulation = pytest.mark.skipif(not IS_SIMULATED, reason="needs SIMULATED_DEVICE=1")
if IS_SIMULATED:
    simulated_device.register_device()

FAIRSEQ_FAMILIES = ["lazy", "lstm", "transformer"]
FAMILIES = [*FAIRSEQ_FAMILIES, "marian", "gpt2"]


@pytest.fixture(scope="module")
def device():
    return simulated_device.NAME if IS_SIMULATED else "cuda"


@pytest.fixture(scope="module")
def lazy_checkpoint(request):
    if IS_SIMULATED:  # It trains in a fraction of the time.
        return request.getfixturevalue("single_target")
    return request.getfixturevalue("multitarget")[0]


def save_gpt2(directory):
    save_translator("marian", directory)  # For its tokenizer.
    sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 128, "vocab_size": 600}
    config = transformers.GPT2Config(**sizes, bos_token_id=2, eos_token_id=2, initializer_range=0.3)
    (directory / "generation_config.json").unlink()
    transformers.GPT2LMHeadModel(config).save_pretrained(directory)


@pytest.fixture(scope="module", params=FAMILIES)
def models(request, device, data_bin, tmp_path_factory):
    """One model, on the device and on the CPU."""
    family, directory = request.param, tmp_path_factory.mktemp("models")
    name, options = f"hf:{directory / family}", {}
    if family in FAIRSEQ_FAMILIES:
        options = {"data": data_bin, "target_lang": "it"}
    if family == "lazy":
        name = request.getfixturevalue("lazy_checkpoint")
    elif family in FAIRSEQ_FAMILIES:
        name = train_stock_models({family: ARCHITECTURES[family]}, data_bin, directory)[family]
    elif family == "marian":
        save_translator(family, directory / family)
    else:
        save_gpt2(directory / family)
        options = {"separator": " de "}
    on_device, on_cpu = (
        ms.load(name, **options, device=device_name) for device_name in (device, "cpu")
    )
    assert on_device.adapter.seq2seq.device.type == device
    return on_device, on_cpu


@pytest.mark.gpu
def test_the_default_device_is_the_gpu():
    assert select_device(None) == "cuda"


@pytest.mark.gpu
def test_results_reach_the_host_complete_and_one_batch_late():
    matrix, launched = torch.ones(2048, 2048, device="cuda"), []

    def launch_batches():
        for index in range(5):
            launched.append(index)
            scale = copy_to_device(torch.full((2048,), float(index)), matrix.device)
            yield index, matrix @ matrix * scale

    for expected_index, (index, result) in enumerate(stream_to_host(launch_batches())):
        assert index == expected_index and len(launched) == min(index + 2, 5)
        assert result.is_cpu and (result == 2048 * index).all()
    assert index == 4


def test_scores_match_the_cpu(models, data_bin, tmp_path, monkeypatch):
    monkeypatch.setattr(seq2seq, "_GPU_LOGIT_COUNT", 1)  # Several chunks of logits.
    sources, targets = (
        read_file_lines(data_bin / f"text/test.{language}") for language in ("fr", "it")
    )
    contrastive_pairs = [
        ms.Pair(source=source, reference=target, contrastive=contrastive, category="x")
        for source, target in zip(sources, targets, strict=True)
        for contrastive in (f"ita {target}", f"{target} itb")
    ]
    layer = list(models[1].adapter.seq2seq.hook_points)[-1]
    width = (
        models[1].adapter.seq2seq.record_states([[5]], [], [], [layer], []).source[layer].size(2)
    )
    np.savez(tmp_path / "eraser", weight=np.diag(np.arange(width) % 2), bias=np.ones(width) / 3)
    for options in ({}, {"max_tokens": 40, "eraser": tmp_path / "eraser.npz"}):
        actual, expected = (
            ms.score(model, contrastive_pairs, any_text=True, **options).to_pandas()
            for model in models
        )
        for column in ("reference_logprob", "contrastive_logprob"):
            np.testing.assert_allclose(actual[column], expected[column], atol=1e-3, rtol=1e-4)


def test_translations_match_the_cpu(models, data_bin, monkeypatch):
    sources = read_file_lines(data_bin / "text/test.fr")
    actual, expected = (model.translate(sources, any_text=True) for model in models)
    assert actual == expected

    def search(model):
        return model.adapter.seq2seq.search_greedily(
            model.adapter.seq2seq.encode_sources([[5, 6, 7, 8, 9, 10], [9, 8, 7], [5]])
        )

    actual, expected = map(search, models)
    assert actual == expected
    # Random weights rarely generate the end token, so a token that they do generate replaces it.
    for token in max(expected, key=len)[-1:]:
        for model in models:
            monkeypatch.setattr(model.adapter.seq2seq, "ending", [token])
            monkeypatch.setattr(
                model.adapter.seq2seq, "_end_ids", {token}, raising=False
            )  # Decoder-only.
        assert search(models[0]) == search(models[1]) != expected


def make_patch_items(count):
    """Each edit changes the first two or three tokens, and some add a token."""
    rng, items = random.Random(0), []
    for line in range(count):
        tokens = rng.sample(range(4, 15), 7)
        original, edited = tuple(tokens[3:]), (*tokens[: 2 + line % 2], *tokens[5:])
        response = TranslationChange("ita", "itb", "ita", "itb")
        items.append(patching.create_item(line, original, edited, f"lemma{line % 2}", response))
    return items


@torch.no_grad()
def test_patches_match_the_cpu(models):
    def compute_effects(model):
        seq2seq, items = model.adapter.seq2seq, make_patch_items(2)
        batch = PatchBatch(seq2seq, items, seq2seq.hook_points, seq2seq.target_hook_points)
        encoder = model.adapter.create_text_encoder(seq2seq.target, Lines([], "translation"), [])
        patcher = ResidualPatcher(batch, meter := EffectMeter(batch, encoder, 2_000), 1)
        rows = [row for layer in seq2seq.hook_points for row in patcher.patch_source(layer)]
        rows += [row for layer in seq2seq.target_hook_points for row in patcher.patch_target(layer)]
        meter.resolve_flips()
        values = [value or 0 for row in rows for value in vars(row.effect).values()]
        if seq2seq.get_sublayers(True).hook_points:
            heads = list_sites(seq2seq, "heads")
            sites = patch_sites(seq2seq, items, [heads[0], heads[-1]], 2, 2_000, 1)
            values += [value for site in sites for value in (site.attribution, site.shift)]
            values += [
                row.shift for row in ablate_attention_heads(seq2seq, items, heads[:1], 99, 1)
            ]
        return values

    np.testing.assert_allclose(*map(compute_effects, models), atol=1e-3, rtol=1e-4)


@torch.no_grad()
def test_directions_match_the_cpu(models, monkeypatch):
    monkeypatch.setattr(directions, "_STEP_COUNT", 3)
    items = make_patch_items(2 * directions.MIN_TRAINING_EDITS)

    def compute_changes(model):
        """Unlike a basis, the change within its subspace does not depend on its signs."""
        layer = list(model.adapter.seq2seq.hook_points)[-1]
        fitted = directions.Directions.fit(model.adapter.seq2seq, items, layer, [2], 1)
        assert len(fitted.to_arrays()) == 3
        batch = PatchBatch(model.adapter.seq2seq, items, [layer])
        return {method: change.cpu() for method, _, change in fitted.project_differences(batch)}

    actual, expected = map(compute_changes, models)
    for method, change in expected.items():
        assert (actual[method] - change).norm() < 0.05 * change.norm(), method


def test_steering_matches_the_cpu(models, data_bin):
    reference = models[1].adapter.seq2seq
    layers = [*list(reference.hook_points)[1:2], *list(reference.target_hook_points)[:1]]
    sources, targets = (
        read_file_lines(data_bin / f"text/test.{language}") for language in ("fr", "it")
    )
    texts = [[f"{word} {target}" for target in targets] for word in ("ita", "itb")]
    options = {"source": sources, "layers": layers, "steps": 10, "any_text": True}
    actual, expected = (ms.steer(model, *texts, **options) for model in models)
    assert actual.layer == expected.layer and actual.vector @ expected.vector > 0.95
    # A move to the simulated device unties shared weights, which changes their hash.
    copy = dataclasses.replace(actual, checkpoint_hash=expected.checkpoint_hash)
    translations = models[0].translate(sources, steer=actual, any_text=True)
    assert translations == models[1].translate(
        sources, steer=copy if IS_SIMULATED else actual, any_text=True
    )


def test_probes_match_the_cpu(device, tmp_path, label_table_path):
    dump = create_synthetic_dump(tmp_path / "dump")
    options = {
        "labels": label_table_path,
        "layers": ["planted"],
        "c": 1,
        "splits": 1,
        "top_units": [4],
    }
    actual, expected = (
        ms.probe(dump, **options, device=device_name).to_pandas() for device_name in (device, "cpu")
    )
    np.testing.assert_allclose(actual.objective, expected.objective, rtol=1e-3)
    np.testing.assert_allclose(actual.accuracy, expected.accuracy, atol=0.02)


def build_sentences(lines):
    builder = CorpusBuilder()
    for line in lines:
        builder.add_sentence(line.split())
    return builder.build()


def test_the_pair_encoder_matches_the_cpu(device, tmp_path, monkeypatch):
    monkeypatch.setattr(pairs, "_GPU_BATCH_TOKENS", 500)  # Several batches.
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    save_bert(tmp_path)
    source, target = map(build_sentences, synthetic_language.generate_pairs(12, 0))
    positions = np.arange(len(target.ids))
    encoders = (
        pairs.PairEncoder(str(tmp_path), None, device_name) for device_name in (device, "cpu")
    )
    actual, expected = (
        encoder.encode_tokens(source, target, positions % 4 == 0, positions % 2 == 0)
        for encoder in encoders
    )
    assert expected.any(1).all()
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.fixture(scope="module")
def inflector(device, tmp_path_factory):
    """A DDAG model that was trained on the device, and the arguments of its `Ensemble.fit`."""
    lexicon, calls = synthetic_language.write_lexicon(tmp_path_factory.mktemp("ddag")), []
    fit = ensemble.Ensemble.fit
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_MAX_EPOCHS", 3)
        patch.setattr(ensemble.Ensemble, "fit", lambda *args: calls.append(args) or fit(*args))
        options = {"lexicon": lexicon, "language": "xx", "words": "all", "device": device}
        return ms.Inflector.train(*synthetic_language.generate_pairs(200, 0), **options), calls[0]


def get_network_device(inflector):
    return inflector.model.features.networks.device


def test_a_ddag_model_moves_between_devices(inflector, device, tmp_path):
    trained, _ = inflector
    assert get_network_device(trained) == device
    trained.save(tmp_path / "model")
    source, target = synthetic_language.generate_pairs(30, 1)
    simplified = trained.simplify(target)
    expected = " ".join(trained.restore(source, simplified)).split()
    for name in (device, "cpu"):
        loaded = ms.Inflector.load(tmp_path / "model", device=name)
        actual = " ".join(loaded.restore(source, simplified)).split()
        assert get_network_device(loaded) == name
        # cuDNN rounds to tf32, which can decide a near tie.
        assert np.mean(np.array(actual) == np.array(expected)) > 0.98


def test_the_ddag_networks_train_and_predict_as_on_the_cpu(inflector, device, monkeypatch):
    monkeypatch.setattr(training, "_MAX_EPOCHS", 1)
    monkeypatch.setattr(batching, "_INFERENCE_BATCH_TOKENS", 500)  # Several batches.
    _, (training_sets, seed, _) = inflector
    inputs, _, folds = training_sets[0]
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        on_device, on_cpu = (
            ensemble.Ensemble.fit(training_sets, seed, device_name)
            for device_name in (device, "cpu")
        )
        expected = np.exp(on_cpu.predict_log_probabilities(inputs, folds))
        assert (
            np.abs(np.exp(on_device.predict_log_probabilities(inputs, folds)) - expected).mean()
            < 1e-3
        )
        on_cpu.move_to(device)
        np.testing.assert_allclose(
            np.exp(on_cpu.predict_log_probabilities(inputs, folds)), expected, atol=1e-3
        )


@pytest.fixture
def synchronizations():
    simulated_device.synchronizations.clear()
    return simulated_device.synchronizations


@requires_simulation
def test_the_simulated_device_has_its_restrictions(device, synchronizations):
    tensor = torch.ones(2, device=device)
    with pytest.raises(TypeError, match="float64"):
        tensor.double()
    with pytest.raises(RuntimeError, match="operands on both"):
        tensor + torch.ones(2)
    assert tensor[tensor > 0].tolist() == [1, 1]
    assert len(synchronizations) == 2


@requires_simulation
def test_training_the_ddag_networks_never_synchronizes(inflector, synchronizations, monkeypatch):
    monkeypatch.setattr(training, "_MAX_EPOCHS", 1)
    monkeypatch.setattr(module.Network, "to_weights", lambda _: {})  # The final copy to the host.
    training.train_networks(*inflector[1])
    assert synchronizations == []


@requires_simulation
def test_forced_decoding_synchronizes_only_within_the_decoder(
    models, synchronizations, monkeypatch
):
    seq2seq = models[0].adapter.seq2seq
    encoded = seq2seq.encode_sources([[5, 6, 7], [8]])
    arguments = encoded, [0, 0, 1], [(5, 6), (5, 7, 8), (9,)]
    # The second call reuses the decoder's output of the first.
    target_object, name = seq2seq, "compute_features"
    if hasattr(seq2seq, "_runner"):  # Decoder-only.
        target_object, name = seq2seq._runner, "compute_features"
    run_decoder, outputs = getattr(target_object, name), []
    monkeypatch.setattr(
        target_object, name, lambda *args: outputs.append(run_decoder(*args)) or outputs[0]
    )
    seq2seq.force_targets(*arguments)
    monkeypatch.setattr(target_object, name, lambda *_: outputs[0])
    synchronizations.clear()
    seq2seq.force_targets(*arguments)
    assert synchronizations == []
