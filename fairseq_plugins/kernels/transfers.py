"""Reading a result from a GPU without waiting for the work that is queued after it."""

import torch
from torch import Tensor


class HostCopy:
    """Starts copying `tensor` to the host. The tensor may be overwritten afterwards."""

    def __init__(self, tensor: Tensor):
        self._copy = tensor.detach().to("cpu", non_blocking=tensor.is_cuda, copy=True)
        self._event = None
        if tensor.is_cuda:
            self._event = torch.cuda.current_stream(tensor.device).record_event()

    def get_result(self) -> Tensor:
        if self._event is not None:
            self._event.synchronize()
        return self._copy
