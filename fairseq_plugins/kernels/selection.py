"""Choosing the fastest backend that agrees with the reference on this device."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

from ..errors import UsageError
from .checks import RandomInputs, check_candidates
from .interface import Backend, Candidates
from .reference import ReferenceBackend

BACKEND_VARIABLE = "MORPHOSCOPE_BACKEND"
Check = Callable[..., list[Tensor]]

_REFERENCE = ReferenceBackend()
_DEFAULT_BACKENDS = {"cpu": "onednn", "cuda": "triton"}
# The largest relative error of any output, in the L2 norm. That of float32 allows for TF32.
_TOLERANCES = {torch.float32: 5e-3, torch.float16: 2e-2, torch.bfloat16: 6e-2}
_DEFAULT_CHECK_SIZE = 16
_logger = logging.getLogger("fairseq.morphoscope")
_verified_cases: set[tuple[object, ...]] = set()
_failed_backends: set[tuple[str, torch.device]] = set()


def select_backend(check: Check, device: torch.device, dtype: torch.dtype, **sizes: int) -> Backend:
    """Return the backend for the operation that `check` verifies, given its `sizes`.

    The first call for each case runs `check`. After any failure, `device` uses the reference.
    """
    name = _get_backend_name(device)
    if name == _REFERENCE.name or dtype not in _TOLERANCES or (name, device) in _failed_backends:
        return _REFERENCE
    case = name, check, device, dtype, torch.is_grad_enabled(), *sizes.items()
    if case not in _verified_cases:
        try:
            _verify_backend(_load_backend(name), check, device, dtype, sizes)
        except Exception as error:  # A compiler, a driver or a private API can fail in any way.
            _disable_backend(name, device, check.__name__, error)
            return _REFERENCE
        _verified_cases.add(case)
    return _load_backend(name)


def select_candidates(
    logits: Tensor, special_count: int, candidate_count: int, temperature: float
) -> Candidates:
    """Call `Backend.select_candidates` on the backend that is verified for these sizes."""
    sizes = {"vocabulary_size": logits.size(1), "candidate_count": candidate_count}
    backend = select_backend(check_candidates, logits.device, logits.dtype, **sizes)
    return backend.select_candidates(logits, special_count, candidate_count, temperature)


def capture_verified_graph(
    backend: Backend, function: Callable[[], None], state: Sequence[Tensor]
) -> Callable[[], None]:
    """Call `backend.capture_graph` for a `function` that updates the tensors of `state`.

    The first graph on a device must give `state[0]` the same value as `function` does. If it does
    not, this returns `function`, and the device uses the reference from then on.
    """
    device = state[0].device
    if (backend.name, device) in _failed_backends:
        return function
    if (case := (backend.name, function.__qualname__, device)) in _verified_cases:
        return backend.capture_graph(function, device)
    initial_values = [tensor.clone() for tensor in state]

    def run_twice(step: Callable[[], None]) -> Tensor:
        try:
            step()
            step()  # This one reads what the first one wrote.
            return state[0].nan_to_num(0, 0, 0)
        finally:
            for tensor, values in zip(state, initial_values, strict=True):
                tensor.copy_(values)

    expected = run_twice(function)
    try:
        replay = backend.capture_graph(function, device)
        _compare_outputs([run_twice(replay)], [expected], _TOLERANCES[torch.float32])
    except Exception as error:
        _disable_backend(backend.name, device, "graph replay", error)
        return function
    _verified_cases.add(case)
    return replay


def _disable_backend(name: str, device: torch.device, operation: str, error: Exception) -> None:
    _failed_backends.add((name, device))
    reason = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    message = "the %s backend failed %s on %s (%s); using the slower reference backend"
    _logger.warning(message, name, operation, device, reason)
    _logger.debug("traceback of the failure", exc_info=error)


def _get_backend_name(device: torch.device) -> str:
    name = os.environ.get(BACKEND_VARIABLE) or "auto"
    if name not in ("auto", "reference", "triton"):
        raise UsageError(f"{BACKEND_VARIABLE} is {name!r}; expected auto, reference or triton")
    return _DEFAULT_BACKENDS.get(device.type, _REFERENCE.name) if name == "auto" else name


@cache
def _load_backend(name: str) -> Backend:
    if name == "triton":
        from .triton.backend import TritonBackend

        return TritonBackend()
    from .onednn.backend import OneDNNBackend

    return OneDNNBackend()


def _verify_backend(
    backend: Backend, check: Check, device: torch.device, dtype: torch.dtype, sizes: dict[str, int]
) -> None:
    if "size" in sizes and not backend.compiles_per_size:
        sizes = {**sizes, "size": _DEFAULT_CHECK_SIZE}
    needs_gradient = torch.is_grad_enabled()
    with (
        torch.inference_mode(False),
        torch.set_grad_enabled(needs_gradient),
        torch.autocast(device.type, enabled=False),
        # The caller's saved-tensor hooks, as in activation checkpointing, must not see the check.
        torch.autograd.graph.saved_tensors_hooks(Tensor.detach, Tensor.detach),
    ):
        with torch.backends.cudnn.flags(enabled=False):  # cuDNN would round to TF32.
            expected = check(_REFERENCE, RandomInputs(device, torch.float32, dtype), **sizes)
        # A time loop runs eagerly the first time, and as a graph afterwards.
        for _ in range(2 if backend.supports_graphs and device.type == "cuda" else 1):
            actual = check(backend, RandomInputs(device, dtype, dtype), **sizes)
            _compare_outputs(actual, expected, _TOLERANCES[dtype])


@torch.no_grad()
def _compare_outputs(actual: list[Tensor], expected: list[Tensor], tolerance: float) -> None:
    for index, (result, reference) in enumerate(zip(actual, expected, strict=True)):
        error = (result.float() - reference.float()).norm().item()
        norm = reference.float().norm().item()
        if result.shape != reference.shape or not error <= tolerance * norm:
            raise ArithmeticError(f"output {index} has error {error:.3g} at norm {norm:.3g}")
