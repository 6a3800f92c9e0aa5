"""`lazy_lstm` on the Triton backend against fairseq's own LSTM on the CPU."""

import copy
import os
import subprocess

import pytest
import torch
from fairseq.sequence_generator import SequenceGenerator

from benchmarks.stock_layout import convert_to_stock_layout
from fairseq_plugins.models.decoder import LossRequest
from fairseq_plugins.speedups import static_search
from fairseq_plugins.tasks.generators import Generator
from tests.helpers.commands import (
    ROOT,
    TINY_MODEL,
    build_command_line,
    parse_generate_output,
    parse_log_records,
)
from tests.helpers.devices import TRITON_DEVICE
from tests.helpers.lstm_models import (
    PAD,
    SHAPES,
    assert_same_gradients,
    build_models,
    compute_stock_loss,
    create_batch,
    get_gradients,
)

pytestmark = [pytest.mark.triton, pytest.mark.slow]


@pytest.fixture(autouse=True)
def select_triton(monkeypatch):
    monkeypatch.setenv("MORPHOSCOPE_BACKEND", "triton")


def move_inputs(inputs):
    return {name: values.to(TRITON_DEVICE) for name, values in inputs.items()}


def compute_loss(model, inputs, target):
    request = LossRequest(target.to(TRITON_DEVICE), 0.1)
    return model.to(TRITON_DEVICE)(**move_inputs(inputs), loss=request).loss


@pytest.mark.parametrize("shape", SHAPES)
def test_loss_and_gradients_match_the_stock_model(shape):
    (model, stock), (inputs, target) = build_models(**SHAPES[shape]), create_batch()
    actual = compute_loss(model, inputs, target)
    expected = compute_stock_loss(stock(**inputs)[0], target, 0.1)[0]
    torch.testing.assert_close(actual.cpu(), expected)
    (actual.cpu() + expected).backward()
    assert_same_gradients(model.cpu(), stock)


def test_two_forward_passes_and_a_retained_graph_keep_their_activations():
    (model, stock), other_model = build_models(), build_models()[0]
    for parameter in other_model.parameters():  # It shares the workspace, with other weights.
        parameter.data.neg_()
    batches = create_batch(), create_batch((3, 2), (5, 2))
    actual = [compute_loss(model, *pair) for pair in batches]
    expected = [
        compute_stock_loss(stock(**inputs)[0], target, 0.1)[0] for inputs, target in batches
    ]
    compute_loss(other_model, *batches[1])
    for index in (0, 1, 0):
        (actual[index].cpu() + expected[index]).backward(retain_graph=True)
    assert_same_gradients(model.cpu(), stock)


def test_hooks_see_the_states_and_their_gradients(monkeypatch):
    def run_with_hooks(device):
        model, (inputs, target), states = build_models()[0].to(device), create_batch(), []
        model.encoder.layers[0].register_forward_hook(lambda *call: (call[2][0] * 2, call[2][1]))
        model.decoder.cells[0].register_forward_hook(lambda *call: states.append(call[2]))
        attention = model.extract_features(
            **{name: values.to(device) for name, values in inputs.items()}
        )[1]
        outputs = [values.cpu()[target != PAD] for values in (states[0], attention)]
        sum(values.sin().sum() for values in outputs).backward()
        return outputs, get_gradients(model.cpu())

    actual = run_with_hooks(TRITON_DEVICE)
    monkeypatch.setenv("MORPHOSCOPE_BACKEND", "reference")
    torch.testing.assert_close(actual, run_with_hooks("cpu"), atol=2e-5, rtol=1e-4)


@pytest.fixture(scope="module")
def trained_models():
    """Two pairs of equivalent models, whose hypotheses end at different steps."""
    pairs = []
    for update_count in (40, 25):
        model, stock = build_models(encoder_layers=1)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
        for _ in range(update_count):
            optimizer.zero_grad()
            model(**create_batch()[0], loss=LossRequest(create_batch()[1], 0.1)).loss.backward()
            optimizer.step()
        stock.load_state_dict(convert_to_stock_layout(model.state_dict()))
        pairs.append((model.to(TRITON_DEVICE).eval(), stock))
    return pairs


@pytest.mark.parametrize(
    ("model_count", "options"),
    [
        (1, {"beam_size": 1}),
        (1, {"beam_size": 3, "len_penalty": 0.6, "temperature": 2.0}),
        (1, {"beam_size": 2, "min_len": 4, "max_len_b": 4, "unk_penalty": -6.0}),
        (2, {"beam_size": 2, "normalize_scores": False, "temperature": 0.7}),
    ],
)
def test_static_search_finds_the_stock_hypotheses(
    trained_models, model_count, options, monkeypatch
):
    monkeypatch.setattr(static_search, "_MIN_ROWS_TO_COMPACT", 2)
    monkeypatch.setattr(static_search, "_MAX_ACTIVE_FRACTION", 0.9)
    (models, stock_models), inputs = (
        zip(*trained_models[:model_count], strict=True),
        create_batch()[0],
    )
    dictionary, options = models[0].decoder.dictionary, {"max_len_b": 9} | options
    with torch.no_grad():
        assert static_search.supports_models(models)
    actual = Generator(models, dictionary, **options)({"net_input": move_inputs(inputs)})
    expected = SequenceGenerator(stock_models, dictionary, **options)({"net_input": inputs})
    for *sentences, length in zip(actual, expected, inputs["src_lengths"], strict=True):
        for hypothesis, stock in zip(*sentences, strict=True):
            assert hypothesis["tokens"].device == TRITON_DEVICE
            # Only `lazy_lstm` aligns its attention with the left-padded input.
            hypothesis["attention"] = hypothesis["attention"].roll(int(length), 0)
            torch.testing.assert_close(hypothesis, stock, atol=1e-4, rtol=0, check_device=False)


def test_a_hooked_decoder_is_searched_without_a_graph(trained_models):
    model, step_sizes = copy.deepcopy(trained_models[0][0]), []
    model.decoder.embed_tokens.register_forward_hook(lambda *call: step_sizes.append(len(call[2])))
    generator = Generator([model], model.decoder.dictionary, 2, min_len=3, max_len_b=3)
    generator({"net_input": move_inputs(create_batch()[0])})
    assert step_sizes == [10] * 4


def test_the_commands_train_and_translate_as_on_the_reference(data_bin, tmp_path):
    def run_command(backend, name, *options):
        shared = "-s fr -t it --distributed-world-size 1 --batch-size 3 --user-dir"
        command = build_command_line(name, data_bin, shared, ROOT / "fairseq_plugins", *options)
        environment = os.environ | {"MORPHOSCOPE_BACKEND": backend}
        output = subprocess.check_output(command, env=environment, text=True)
        assert "reference backend" not in output
        return output

    losses, translations = [], []
    for backend in ("triton", "reference"):
        training = f"{TINY_MODEL} --encoder-layers 1 --precision fp32 --max-update 2"
        training += " --max-valid-steps 1 --save-dir"
        log = run_command(backend, "fairseq-train", training, tmp_path / backend)
        losses.append(float(parse_log_records(log, "valid")[-1]["valid_loss"]))
        search = "--beam 2 --max-len-b 2 --path", tmp_path / "triton" / "checkpoint_last.pt"
        translations.append(
            parse_generate_output(run_command(backend, "fairseq-generate", *search), "H")
        )
    assert losses[0] == pytest.approx(losses[1], abs=0.002)
    assert translations[0] == translations[1] != []
