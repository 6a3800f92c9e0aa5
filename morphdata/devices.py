"""Device selection, and copies between host and device that do not block the host."""

import shutil
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from morphdata.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor, device

# The device files of NVIDIA's driver, AMD's (ROCm, which torch calls `cuda`) and WSL's.
_GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def select_device(name: str | None) -> str:
    """Return the name of a usable torch device: `name`, or by default `cuda` or else `cpu`.

    Importing torch takes seconds, so this avoids it for `cpu`, and for the default on a host
    without a GPU driver.

    Raises:
        InputError: if `name` is not a device, or the device cannot run an operation.
    """
    if name == "cpu" or not (name or "torch" in sys.modules or _has_gpu_driver()):
        return "cpu"
    import torch

    if not name and not torch.cuda.is_available():
        return "cpu"
    name = name or "cuda"
    try:
        torch.ones(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        # For a missing backend, the rest of torch's message lists all registered backends.
        reason = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise InputError(f"cannot use the device {name}: {reason}") from None
    return name


def _has_gpu_driver() -> bool:
    has_device_file = any(Path(path).exists() for path in _GPU_DEVICE_FILES)
    return has_device_file or shutil.which("nvidia-smi") is not None


def copy_to_device(tensor: Tensor, target: device) -> Tensor:
    """Return `tensor` on `target`. Unlike `Tensor.to`, it does not wait for queued CUDA kernels."""
    if target.type == "cuda" and tensor.is_cpu:
        return tensor.contiguous().pin_memory().to(target, non_blocking=True)
    return tensor.to(target)


class HostCopy:
    """A copy of `tensor` to the host that runs behind the CUDA kernels that are already queued."""

    def __init__(self, tensor: Tensor):
        import torch

        self._copy = tensor.to("cpu", non_blocking=tensor.is_cuda)
        self._event = None
        if tensor.is_cuda:
            self._event = torch.cuda.current_stream(tensor.device).record_event()

    def get_result(self) -> Tensor:
        if self._event is not None:
            self._event.synchronize()
        return self._copy


def stream_to_host[Key](results: Iterable[tuple[Key, Tensor]]) -> Iterator[tuple[Key, Tensor]]:
    """Yield each key with its tensor on the host, in order.

    `results` is a lazy iterable that launches a batch for each item. A CUDA tensor is yielded only
    after the next batch has been launched, so the device computes while the caller handles it.
    """
    pending: deque[tuple[Key, HostCopy]] = deque()
    for key, tensor in results:
        pending.append((key, HostCopy(tensor)))
        while len(pending) > tensor.is_cuda:
            ready_key, copy = pending.popleft()
            yield ready_key, copy.get_result()
    for key, copy in pending:
        yield key, copy.get_result()
