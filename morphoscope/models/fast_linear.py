"""Faster linear layers with the same results, for any model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from morphdata.devices import copy_to_device

_IS_X86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
_HAS_ONEDNN = _IS_X86 and torch.backends.mkldnn.is_available()
_PLAIN_TYPES = Tensor, torch.nn.Parameter  # A quantized weight is of a subclass.
_MAX_DEFAULT_ROW_COUNT = 24  # Up to this, as in a search step, torch's default is faster.
# A sparse product is faster from this many rows, up to this fraction of nonzero inputs.
_MIN_SPARSE_ROW_COUNT, _MAX_SPARSE_DENSITY = 256, 0.12
_is_accelerated = ContextVar("is_accelerated", default=False)


class DistinctStates(NamedTuple):
    """The distinct states of a batch (rows, tokens), whose other states are copies of them."""

    rows: Tensor  # With `tokens`, the index of each distinct state.
    tokens: Tensor
    origins: Tensor  # (rows, tokens): the distinct state that each state equals.

    @classmethod
    def from_mask(cls, is_new: Tensor) -> DistinctStates:
        """A state that is not new equals the one in the row above, or is padding."""
        indices = is_new.flatten().cumsum(0).view(is_new.shape) - 1
        rows, tokens = is_new.nonzero(as_tuple=True)
        return cls(rows, tokens, (indices * is_new).cummax(0).values)

    def copy_to(self, device: torch.device) -> DistinctStates:
        return DistinctStates(*(copy_to_device(indices, device) for indices in self))

    def transpose_axes(self) -> DistinctStates:
        return DistinctStates(self.tokens, self.rows, self.origins.T)


class FastLinearMode(TorchFunctionMode):
    """Runs linear layers on the distinct states only and, on a CPU, with oneDNN."""

    def __init__(self, repeats: Sequence[DistinctStates] = ()):
        super().__init__()
        # A layer's input is identified by its shape alone, so ambiguous shapes are dropped.
        layouts = [*repeats, *(layout.transpose_axes() for layout in repeats)]
        counts = Counter(layout.origins.shape for layout in layouts)
        self._repeats = {
            layout.origins.shape: layout for layout in layouts if counts[layout.origins.shape] == 1
        }

    def __torch_function__(
        self, function: Any, _types: Any, args: Any = (), options: Any = None
    ) -> Any:
        if function is not functional.linear or options or args[1].dim() != 2:
            return function(*args, **options or {})
        inputs, *weights = args
        repeats = self._repeats.get(inputs.shape[:-1])
        if repeats is None or repeats.rows.device != inputs.device:
            return _compute_linear(inputs, *weights)
        outputs = _compute_linear(inputs[repeats.rows, repeats.tokens], *weights)
        return functional.embedding(repeats.origins, outputs)


@contextmanager
def accelerate_linear_layers(device: torch.device) -> Iterator[None]:
    """Use oneDNN on a CPU. The mode adds a Python call to each operation, so it is never nested."""
    if device.type != "cpu" or _is_accelerated.get():
        yield
        return
    with _is_accelerated.set(True), FastLinearMode():
        yield


def _compute_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    is_float32 = inputs.dtype == weight.dtype == torch.float32 and type(weight) in _PLAIN_TYPES
    has_many_rows = inputs.numel() > _MAX_DEFAULT_ROW_COUNT * inputs.size(-1)
    if (
        not (_HAS_ONEDNN and inputs.is_cpu and is_float32 and has_many_rows)
        or torch.is_grad_enabled()
    ):
        return functional.linear(inputs, weight, bias)
    if _is_sparse(inputs, weight):
        return _compute_sparse_linear(inputs, weight, bias)
    return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")


def _is_sparse(inputs: Tensor, weight: Tensor) -> bool:
    """Sample the inputs of an MLP's second layer. After a ReLU, most of them can be 0."""
    row_count = inputs.numel() // inputs.size(-1)
    is_narrowing = weight.size(1) >= 2 * weight.size(0)
    if row_count < _MIN_SPARSE_ROW_COUNT or not (is_narrowing and inputs.is_contiguous()):
        return False
    sample = inputs.view(row_count, -1)[:: row_count // 16]
    return bool(sample.count_nonzero() <= _MAX_SPARSE_DENSITY * sample.numel())


def _compute_sparse_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    values, size = inputs.detach().numpy().ravel(), inputs.size(-1)
    indices = np.flatnonzero(values != 0)
    outputs = functional.embedding_bag(
        torch.from_numpy(indices % size),
        weight.detach().T.contiguous(),
        torch.from_numpy(indices.searchsorted(np.arange(0, len(values), size))),
        mode="sum",
        per_sample_weights=torch.from_numpy(values[indices]),
    )
    return (outputs if bias is None else outputs.add_(bias)).view(*inputs.shape[:-1], -1)
