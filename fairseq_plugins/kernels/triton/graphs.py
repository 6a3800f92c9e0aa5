"""Capturing CUDA graphs. On a CPU, where Triton's interpreter runs, functions run eagerly."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch

# Triton's default for this option changes in 3.10, and 3.9 warns unless it is given.
LAUNCH_OPTIONS = {"enable_fp_fusion": True}


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Collecting a replaced workspace would destroy its graphs, which invalidates a capture."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _DeviceGraphs:
    """All graphs of one device share a memory pool, so they must never run concurrently."""

    def __init__(self, device: torch.device):
        self.lock = threading.RLock()
        self.last_stream = torch.cuda.current_stream(device)
        self._capture_stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        with torch.inference_mode(False):
            # This graph keeps the pool alive. The pool holds cuBLAS's workspace, which torch may
            # release with any one graph while others still use it.
            self._placeholder = torch.empty(1, device=device)
            self._first_graph = self.capture(self._placeholder.zero_)

    def capture(self, function: Callable[[], object]) -> torch.cuda.CUDAGraph:
        torch.cuda.current_blas_handle()  # Creating this thread's handle would fail in a capture.
        graph = torch.cuda.CUDAGraph()
        # `torch.cuda.graph` would synchronize, collect garbage and empty the cache each time.
        with torch.cuda.stream(self._capture_stream), _pause_garbage_collection():
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                function()
            finally:
                graph.capture_end()
        return graph


_get_device_graphs = cache(_DeviceGraphs)


@contextmanager
def acquire_device(device: torch.device) -> Iterator[None]:
    """Make `device` current, and order this block after all earlier ones, on any thread or stream.

    Required to launch a kernel, to replay a graph and to use a shared workspace.
    """
    if device.type != "cuda":
        yield
        return
    with torch.cuda.device(device):
        if torch.cuda.is_current_stream_capturing():
            yield
            return
        graphs, stream = _get_device_graphs(device), torch.cuda.current_stream()
        with graphs.lock:
            if stream != graphs.last_stream:
                stream.wait_stream(graphs.last_stream)
                graphs.last_stream = stream
            yield


def capture_graph(function: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Return a callable that replays `function`. Call both inside `acquire_device`."""
    return (
        _get_device_graphs(device).capture(function).replay if device.type == "cuda" else function
    )
