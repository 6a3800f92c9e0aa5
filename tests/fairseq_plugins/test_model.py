"""`lazy_lstm` against fairseq's own LSTM, given the same weights and the same dropout."""

import copy
from argparse import Namespace

import pytest
import torch
from fairseq.optim import adam as stock_adam
from fairseq.sequence_generator import SequenceGenerator

from benchmarks.operations import count_operations_per_step
from benchmarks.stock_layout import convert_to_stock_layout
from fairseq_plugins.kernels import dropout
from fairseq_plugins.kernels.onednn import encoder, linear, matmul
from fairseq_plugins.kernels.onednn.backend import OneDNNBackend
from fairseq_plugins.kernels.reference import ReferenceBackend
from fairseq_plugins.models import decoder as decoder_module
from fairseq_plugins.models.decoder import LossRequest
from fairseq_plugins.speedups import shortlist
from fairseq_plugins.speedups.adam import FairseqAdam
from fairseq_plugins.tasks.generators import Generator
from tests.helpers.lstm_models import (
    PAD,
    SHAPES,
    assert_same_gradients,
    build_models,
    compute_stock_loss,
    create_batch,
    get_gradients,
)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize(
    "lengths",
    [([7, 5, 5, 2, 1], [3, 6, 1, 6, 4]), ([4] * 14, [2, 5, 3, 3, 1, 4, 2] * 2)],
    ids=["padded source", "even source"],
)
@pytest.mark.parametrize("backend", ["AVX-512", "large weights", "onednn", "reference"])
def test_loss_and_gradients_match_the_stock_model(shape, smoothing, lengths, backend, monkeypatch):
    monkeypatch.setenv("MORPHOSCOPE_BACKEND", "reference" if backend == "reference" else "auto")
    monkeypatch.setattr(matmul, "_HAS_AVX512", "AVX-512" in backend)
    if backend == "large weights":
        monkeypatch.setattr(linear, "_MIN_REPACKED_SIZE", 0)
        monkeypatch.setattr(matmul, "_MIN_WIDE_OUTPUT_COUNT", 0)
    monkeypatch.setattr(OneDNNBackend, "loss_chunk_size", 11)
    model, stock = build_models(**SHAPES[shape])
    inputs, target = create_batch(*lengths)
    actual = model(**inputs, loss=LossRequest(target, smoothing))
    expected = compute_stock_loss(stock(**inputs)[0], target, smoothing)
    torch.testing.assert_close(tuple(actual), expected)
    (actual.loss * 0.5).backward()
    (expected[0] * 0.5).backward()
    assert_same_gradients(model, stock)


@pytest.mark.parametrize("left_pad", [True, False])
def test_logits_and_their_gradients_match_the_stock_model(left_pad):
    model, stock = build_models()
    (inputs, target), stock_inputs = create_batch(left_pad=left_pad), create_batch()[0]
    actual, expected = model(**inputs)[0][target != PAD], stock(**stock_inputs)[0][target != PAD]
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-5)
    actual.sin().sum().backward()
    expected.sin().sum().backward()
    assert_same_gradients(model, stock)


@pytest.mark.parametrize("bidirectional", [True, False])
@pytest.mark.parametrize("has_collision", [False, True])
@torch.no_grad()
def test_repeated_encoder_inputs_give_the_fused_kernels_states(
    bidirectional, has_collision, monkeypatch
):
    monkeypatch.setattr(encoder, "_MIN_STEP_SIZE", 0)
    torch.manual_seed(0)
    weights = list(torch.nn.LSTM(5, 3, bidirectional=bidirectional).parameters())
    embeddings, positions = torch.randn(4, 5), torch.arange(6)
    if has_collision:
        embeddings[1, :2] = embeddings[0, :2]
    inputs = embeddings[torch.arange(18).view(3, 6) % 4]
    assert (encoder.find_distinct_inputs(inputs, weights[1]) is None) == has_collision
    for padding in (None, torch.stack([positions < 0, positions < 2, positions > 0])):
        actual, expected = (
            backend.run_encoder_layer(inputs, padding, weights)
            for backend in (OneDNNBackend(), ReferenceBackend())
        )
        torch.testing.assert_close(actual, expected, atol=1e-6, rtol=0)


def test_gradients_match_with_dropout(monkeypatch):
    masks, create_mask = [], dropout.create_dropout_mask

    def record_mask(*arguments):
        masks.append(create_mask(*arguments))
        return masks[-1]

    for module in (dropout, decoder_module):
        monkeypatch.setattr(module, "create_dropout_mask", record_mask)
    model, stock = build_models(dropout=0.3, encoder_layers=2)
    # Longest target first, so that row n of a step's mask belongs to sentence n.
    inputs, target = create_batch(target_lengths=(6, 6, 4, 3, 1))
    actual = model(**inputs, loss=LossRequest(target, 0.0)).loss
    *source_masks, word_mask, layer_masks = masks
    step_sizes = (target != PAD).sum(0).tolist()
    word_masks = word_mask.split(step_sizes)
    step_masks = [mask for step in layer_masks.split(step_sizes, dim=1) for mask in step]
    assert (len(source_masks), len(step_masks)) == (3, 2 * 6)
    encoder, decoder, expected = stock.encoder, stock.decoder, 0
    for row, length in enumerate(inputs["src_lengths"]):
        states = (
            encoder.embed_tokens(inputs["src_tokens"][row, -length:])
            * source_masks[0][row, -length:]
        )
        memory = []
        for layer, weights in enumerate(
            [encoder.lstm._flat_weights[:8], encoder.lstm._flat_weights[8:]]
        ):
            start = [torch.zeros(2, 1, 4)] * 2
            states, *final = torch.lstm(
                states[:, None], start, weights, True, 1, 0, True, True, False
            )
            states = states[:, 0] * source_masks[layer + 1][row, -length:]
            memory.append([state.view(1, 8) for state in final])
        feed = torch.zeros(1, 8)
        for step, word in enumerate(target[row][target[row] != PAD]):
            embedded = (
                decoder.embed_tokens(inputs["prev_output_tokens"][row, step])
                * word_masks[step][row]
            )
            memory[0] = decoder.layers[0](torch.cat([embedded[None], feed], 1), memory[0])
            memory[1] = decoder.layers[1](memory[0][0] * step_masks[2 * step][row], memory[1])
            feed = (
                decoder.attention(memory[1][0], states[:, None], None)[0]
                * step_masks[2 * step + 1][row]
            )
            expected -= decoder.fc_out(feed).log_softmax(1)[0, word]
    torch.testing.assert_close(actual, expected)
    actual.backward()
    expected.backward()
    assert_same_gradients(model, stock)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_has_the_requested_rate_and_preserves_the_mean(rate):
    torch.manual_seed(0)
    output = dropout.apply_dropout(torch.ones(100_000, 4), rate)
    torch.testing.assert_close(
        (output == 0).float().mean(0), torch.full([4], rate), atol=0.01, rtol=0
    )
    assert output.mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("beam", [1, 4])
def test_beam_search_finds_the_stock_hypotheses(beam):
    models, sample = build_models(), {"net_input": create_batch()[0]}
    # A little training makes sentences end at different steps, so that the batch shrinks.
    optimizer = torch.optim.Adam(models[0].parameters(), lr=0.05)
    for _ in range(40):
        optimizer.zero_grad()
        models[0](**create_batch()[0], loss=LossRequest(create_batch()[1], 0.1)).loss.backward()
        optimizer.step()
    models[1].load_state_dict(convert_to_stock_layout(models[0].state_dict()))
    actual, expected = (
        SequenceGenerator([model], model.decoder.dictionary, beam, max_len_b=12)(sample)
        for model in models
    )
    max_lengths = {max(len(entry["tokens"]) for entry in hypotheses) for hypotheses in actual}
    assert len(max_lengths) > 1
    for actual_hypotheses, stock_hypotheses, length in zip(
        actual, expected, sample["net_input"]["src_lengths"], strict=True
    ):
        for hypothesis, stock_hypothesis in zip(actual_hypotheses, stock_hypotheses, strict=True):
            assert hypothesis["tokens"].tolist() == stock_hypothesis["tokens"].tolist()
            torch.testing.assert_close(hypothesis["score"], stock_hypothesis["score"])
            # Only `lazy_lstm` aligns its attention with the left-padded input.
            torch.testing.assert_close(
                hypothesis["attention"][-length:], stock_hypothesis["attention"][:length]
            )


@pytest.mark.parametrize("options", [{}, {"unk_penalty": -3.0, "min_len": 4, "temperature": 0.5}])
@pytest.mark.parametrize(("vocabulary_size", "model_count"), [(516, 2), (1001, 2), (1001, 1)])
def test_the_shortlist_changes_no_hypothesis(vocabulary_size, model_count, options, monkeypatch):
    models, sample = build_models(vocabulary_size)[:model_count], {"net_input": create_batch()[0]}
    search = Generator(models, models[0].decoder.dictionary, 4, max_len_b=6, **options)

    def generate_hypotheses():
        actual = search.generate(models, sample)
        keys = "tokens", "positional_scores", "attention"
        return [[[entry[key] for key in keys] for entry in sentence] for sentence in actual]

    assert shortlist.supports_generator(search)
    with_shortlist = generate_hypotheses()
    monkeypatch.setattr(shortlist, "supports_generator", lambda _: False)
    torch.testing.assert_close(with_shortlist, generate_hypotheses())


@torch.no_grad()
def compute_first_logits(model, inputs):
    encoded = model.encoder(inputs["src_tokens"])
    return model.decoder(inputs["prev_output_tokens"][:, 1:2], encoded, {})[0]


@pytest.mark.skipif(not matmul.HAS_ONEDNN, reason="int8 needs oneDNN")
@pytest.mark.parametrize("embedding_scale", [1, 5])
def test_int8_logits_are_close_and_autograd_disables_int8(embedding_scale):
    models, inputs = (
        [build_models(precision=name)[0].eval() for name in ("int8", "fp32")],
        create_batch()[0],
    )
    for model in models:
        model.decoder.embed_tokens.weight.data *= embedding_scale
    actual, expected = (compute_first_logits(model, inputs) for model in models)
    assert 0 < (actual - expected).norm() < 0.02 * expected.norm()
    torch.testing.assert_close(
        *(compute_first_logits.__wrapped__(model, inputs) for model in models)
    )


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_cached_search_weights_are_invalidated_and_allow_deepcopy(precision):
    (model, other_model), inputs = (
        [build_models(precision=precision)[0].eval() for _ in range(2)],
        create_batch()[0],
    )
    model.make_generation_fast_()
    before = compute_first_logits(model, inputs)
    other_model.decoder.output.weight.data *= 2
    model.load_state_dict(other_model.state_dict())
    after = compute_first_logits(model, inputs)
    assert torch.equal(after, compute_first_logits(other_model, inputs)) and not torch.equal(
        after, before
    )
    assert torch.equal(after, compute_first_logits(copy.deepcopy(model), inputs))


def test_decoder_supports_any_reordering_of_the_encoder_output():
    model, (inputs, target) = build_models()[0].eval(), create_batch()
    encoded, previous = model.encoder(inputs["src_tokens"]), inputs["prev_output_tokens"]
    expected, rows = model.decoder(previous, encoded)[0], torch.arange(len(target))
    for order in ([0, 0, 1, 1, 3, 3], [1, 0, 5, 4], [3, 0, 0]):
        encoded, rows = model.encoder.reorder_encoder_out(encoded, torch.tensor(order)), rows[order]
        torch.testing.assert_close(model.decoder(previous[rows], encoded)[0], expected[rows])


@pytest.mark.parametrize("mode", ["bf16", "half", "autocast"])
def test_low_precision_loss_and_gradients_are_close(mode):
    inputs, target = create_batch()
    fp32_model, model = (
        build_models()[0],
        build_models(precision="bf16" if mode == "bf16" else "fp32")[0],
    )
    expected = fp32_model(**inputs, loss=LossRequest(target, 0.1)).loss
    with torch.autocast("cpu", enabled=mode == "autocast"):
        actual = (model.half() if mode == "half" else model)(
            **inputs, loss=LossRequest(target, 0.1)
        ).loss
    assert actual != expected and actual.item() == pytest.approx(expected.item(), rel=0.01)
    (actual + expected).backward()
    for name, gradient in get_gradients(fp32_model).items():
        assert (get_gradients(model)[name] - gradient).norm() < 0.05 * gradient.norm(), name


@pytest.mark.parametrize("layers", [1, 3])
def test_the_decoder_issues_fewer_operations_than_the_stock_one(layers):
    count, stock_count = map(
        count_operations_per_step, build_models(dropout=0.1, encoder_layers=layers)
    )
    assert 0 < count < stock_count


@pytest.mark.parametrize("max_norm", [0, 0.5, 100])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["fused", "unfused"])
def test_adam_matches_fairseq_with_scaling_and_clipping(max_norm, dtype):
    config = Namespace(lr=[0.1], adam_betas="(0.9, 0.98)", adam_eps=0.01, weight_decay=0.1)
    config.fp16_adam_stats = False
    results = []
    for optimizer_class in (FairseqAdam, stock_adam.FairseqAdam):
        torch.manual_seed(0)
        weights = [torch.nn.Parameter(torch.ones(size, dtype=dtype)) for size in (100, 7)]
        optimizer, norms = optimizer_class(config, weights), []
        for step in range(6):
            optimizer.zero_grad()
            for weight in weights[: 1 + step % 2]:  # The second parameter gets fewer updates.
                weight.grad = torch.randn_like(weight)
            optimizer.multiply_grads(0.25)
            norms.append(optimizer.clip_grad_norm(max_norm))
            if step != 2:  # As after an overflow.
                optimizer.step()
        results.append((weights, norms, optimizer.state_dict()["state"]))
    tolerance = 1e-5 if dtype == torch.float32 else 0
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize(
    ("options", "varies"),
    [
        ({}, False),
        ({"retain_dropout": True}, True),
        ({"retain_dropout": True, "retain_dropout_modules": ["LSTMDecoder"]}, True),
        ({"retain_dropout": True, "retain_dropout_modules": ["Other"]}, False),
    ],
)
def test_dropout_is_retained_as_in_the_stock_model(options, varies):
    for model in build_models(dropout=0.3):
        model.make_generation_fast_(**options)
        first, second = (model(**create_batch()[0])[0] for _ in range(2))
        assert torch.equal(first, second) != varies
