"""A fast backend that is incorrect, raises or is missing falls back to the reference."""

import sys

import pytest
import torch

from fairseq_plugins.errors import UsageError
from fairseq_plugins.kernels import selection
from fairseq_plugins.kernels.onednn import cell
from fairseq_plugins.kernels.onednn.backend import OneDNNBackend
from fairseq_plugins.models.decoder import LossRequest
from fairseq_plugins.tasks.generators import Generator
from tests.helpers.lstm_models import build_models, create_batch, get_gradients


@pytest.fixture(autouse=True)
def reset_verification(monkeypatch):
    monkeypatch.setattr(selection, "_verified_cases", set())
    monkeypatch.setattr(selection, "_failed_backends", set())
    selection._load_backend.cache_clear()


def compute_gradients(**options):
    model, (inputs, target) = build_models(**options)[0], create_batch()
    model(**inputs, loss=LossRequest(target, 0.1)).loss.backward()
    return get_gradients(model)


def break_gradient(monkeypatch):
    monkeypatch.setattr(cell.Tanh, "backward", staticmethod(lambda ctx, gradient: gradient))


def break_loss(monkeypatch):
    nan_losses = torch.full((2,), torch.nan)
    monkeypatch.setattr(OneDNNBackend, "apply_cross_entropy", lambda *_: nan_losses)


def remove_private_function(monkeypatch):
    monkeypatch.delattr(torch._C, "_current_graph_task_id")


def remove_triton(monkeypatch):
    monkeypatch.setenv("MORPHOSCOPE_BACKEND", "triton")
    monkeypatch.setitem(sys.modules, "triton", None)
    monkeypatch.delitem(sys.modules, "fairseq_plugins.kernels.triton.backend", raising=False)


@pytest.mark.parametrize(
    "inject_fault", [break_gradient, break_loss, remove_private_function, remove_triton]
)
def test_a_failing_backend_logs_one_line_and_falls_back(inject_fault, monkeypatch, caplog):
    monkeypatch.setenv("MORPHOSCOPE_BACKEND", "reference")
    expected = compute_gradients()
    monkeypatch.delenv("MORPHOSCOPE_BACKEND")
    inject_fault(monkeypatch)
    for _ in range(2):
        torch.testing.assert_close(compute_gradients(), expected, atol=2e-5, rtol=1e-4)
    (message,) = caplog.messages
    assert "reference backend" in message and "\n" not in message
    caplog.clear()


def raise_capture_error(*_):
    raise RuntimeError("operation not permitted\nwhen stream is capturing")


@pytest.mark.parametrize("capture_graph", [raise_capture_error, lambda *_: lambda: None])
def test_search_falls_back_when_graph_capture_fails(capture_graph, monkeypatch, caplog):
    model, sample = build_models()[0].eval(), {"net_input": create_batch()[0]}
    generator = Generator([model], model.decoder.dictionary, 3, max_len_b=6)
    expected = generator(sample)
    monkeypatch.setattr(OneDNNBackend, "supports_graphs", True)
    monkeypatch.setattr(OneDNNBackend, "capture_graph", capture_graph)
    torch.testing.assert_close(generator(sample), expected)
    (message,) = caplog.messages
    assert "graph replay" in message and "\n" not in message
    caplog.clear()


def test_verification_preserves_the_rng_state():
    first, second = (compute_gradients(dropout=0.3) for _ in range(2))
    assert selection._verified_cases
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_verification_passes_in_inference_mode_and_under_checkpointing():
    model, inputs = build_models()[0], create_batch()[0]
    with torch.inference_mode():
        expected = model(**inputs)[0]
    actual = torch.utils.checkpoint.checkpoint(model, **inputs, use_reentrant=False)[0]
    actual.sum().backward()
    torch.testing.assert_close(actual, expected)


def test_an_unknown_backend_name_is_rejected(monkeypatch):
    monkeypatch.setenv("MORPHOSCOPE_BACKEND", "cuda")
    with pytest.raises(UsageError, match="expected auto, reference or triton"):
        compute_gradients()
