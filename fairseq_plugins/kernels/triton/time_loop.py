"""Time loops whose CUDA graphs serve every batch.

A graph fixes its kernels' arguments. So a kernel's argument `NAME_slot` points to an entry of a
table in device memory, from which it reads the address of the tensor `NAME`. Sizes and the current
step are in that table too. As a result:

- Activations are ordinary tensors that autograd owns, whatever else runs before the backward pass.
- Only the operands of one step's matrix products have fixed addresses, in a `Workspace`.
- A graph depends on a rounded row count and a chunk length, and not on the sentence lengths.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar

import torch
import triton
import triton.language as tl
from torch import Tensor

from .graphs import LAUNCH_OPTIONS, capture_graph

_CHUNK_LENGTHS = 16, 4, 1
_MIN_ROW_CAPACITY, _MAX_WORKSPACE_COUNT = 512, 8
_ALIGNMENT_BYTES, _ROW_MULTIPLE = 16, 64
_SLOT_SUFFIX, _SIZE_COUNT = "_slot", 4


@triton.jit
def load_sizes(sizes: tl.tensor, step_offset: tl.tensor) -> tl.tuple:
    """Return the iteration's index, the row count, the step count and the source length."""
    return tl.load(sizes) + step_offset, tl.load(sizes + 1), tl.load(sizes + 2), tl.load(sizes + 3)


@triton.jit
def load_pointer(slot: tl.tensor, dtype: tl.constexpr) -> tl.tensor:
    return tl.multiple_of(tl.load(slot).to(tl.pointer_type(dtype)), 16)


@triton.jit
def is_present(slot: tl.tensor) -> tl.tensor:
    """Whether the slot holds a tensor, and not `None`."""
    return tl.load(slot) != 0


def round_up_row_count(row_count: int) -> int:
    """Round up to a multiple of 16, and to at most four values between two powers of two."""
    multiple = max(16, 1 << max(0, row_count.bit_length() - 3))
    return -(-row_count // multiple) * multiple


class TimeLoop:
    """Repeats `run_step(loop, row_count, step_offset)`, which calls `launch` for `kernels`."""

    def __init__(
        self, run_step: Callable[..., None], kernels: Sequence[Any], device: torch.device
    ) -> None:
        names = {name for kernel in kernels for name in kernel.arg_names}
        slots = sorted(name for name in names if name.endswith(_SLOT_SUFFIX))
        self._tensor_names = [slot.removesuffix(_SLOT_SUFFIX) for slot in slots]
        self._table = torch.zeros(_SIZE_COUNT + len(slots), dtype=torch.int64, device=device)
        self._arguments = dict(zip(slots, self._table[_SIZE_COUNT:].split(1), strict=True))
        self._arguments["sizes"] = self._table
        self._run_step, self._is_compiled = run_step, False
        self.graphs: dict[tuple[int, int], Callable[[], None]] = {}

    def launch(self, kernel: Any, grid: tuple[int, ...], **arguments: Any) -> None:
        slots = {name: slot for name, slot in self._arguments.items() if name in kernel.arg_names}
        kernel[grid](**slots, **arguments, **LAUNCH_OPTIONS)

    def run(
        self,
        tensors: Mapping[str, Tensor | None],
        row_count: int,
        step_count: int,
        source_length: int = 0,
    ) -> None:
        """`tensors` fills the slots. Those that a kernel writes must be newly allocated."""
        aligned = [_align_tensor(tensors[name]) for name in self._tensor_names]
        addresses = [0 if tensor is None else tensor.data_ptr() for tensor in aligned]
        entries = [0, row_count, step_count, source_length, *addresses]
        table = torch.tensor(entries, pin_memory=self._table.is_cuda, device="cpu")
        self._table.copy_(table, non_blocking=True)
        # In the slow interpreter, one extra row is enough to exercise the masks.
        row_count = round_up_row_count(row_count) if self._table.is_cuda else row_count + 1
        if not self._is_compiled:  # Triton must not compile during a capture.
            self._run_chunk(row_count, 1)
            step_count, self._is_compiled = step_count - 1, True
        for length in _CHUNK_LENGTHS:
            chunk_count, step_count = divmod(step_count, length)
            if chunk_count and (row_count, length) not in self.graphs:
                run_chunk = partial(self._run_chunk, row_count, length)
                self.graphs[row_count, length] = capture_graph(run_chunk, self._table.device)
            for _ in range(chunk_count):
                self.graphs[row_count, length]()

    def _run_chunk(self, row_count: int, length: int) -> None:
        for step_offset in range(length):
            self._run_step(self, row_count, step_offset)
        self._table[0].add_(length)


def _align_tensor(tensor: Tensor | None) -> Tensor | None:
    if tensor is None or (tensor.is_contiguous() and tensor.data_ptr() % _ALIGNMENT_BYTES == 0):
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


class Workspace:
    """Scratch buffers with fixed addresses. They hold nothing from one loop to the next.

    `depth` is the number of directions or of layers. cuBLAS is slow unless rows are aligned, so a
    row of `n * size` elements has the stride `n * stride`.
    """

    def __init__(
        self, device: torch.device, dtype: torch.dtype, size: int, depth: int, row_capacity: int
    ):
        self.device, self.dtype, self.row_capacity = device, dtype, row_capacity
        self.size, self.depth = size, depth
        self.stride = triton.cdiv(size, _ROW_MULTIPLE) * _ROW_MULTIPLE
        self.constants = {"SIZE": size, "STRIDE": self.stride, "DEPTH": depth}
        self.create_loops()

    def create_loops(self) -> None:
        raise NotImplementedError

    def allocate_buffer(self, *shape: int, multiple: int = 1) -> Tensor:
        """Return zeros of shape (*shape, multiple * size), with aligned rows."""
        buffer = torch.zeros(*shape, multiple * self.stride, dtype=self.dtype, device=self.device)
        return buffer[..., : multiple * self.size]


WorkspaceType = TypeVar("WorkspaceType", bound=Workspace)


def get_workspace(
    workspace_class: type[WorkspaceType], template: Tensor, size: int, depth: int, row_count: int
) -> WorkspaceType:
    """Return a workspace in `template`'s dtype and device. A larger one replaces a smaller one."""
    key = template.device, template.dtype, size, depth
    entry = _get_cache_entry(workspace_class.__name__, *key)
    if not entry or entry[0].row_capacity < row_count:
        row_capacity = max(_MIN_ROW_CAPACITY, triton.next_power_of_2(row_count))
        with torch.inference_mode(False):
            entry[:] = [workspace_class(*key, row_capacity)]
    return entry[0]


@lru_cache(_MAX_WORKSPACE_COUNT)
def _get_cache_entry(*_key: object) -> list[Any]:
    return []
