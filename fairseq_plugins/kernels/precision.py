"""The dtype of a pass's matrix products."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor


@dataclass
class Precision:
    """`auto` trains in bfloat16 on a device that has it, and evaluates in the weights' dtype.

    `int8` does the same, but searches with integer products where the backend has them.
    """

    choice: str = "auto"

    def get_compute_dtype(self, weight: Tensor, training: bool) -> torch.dtype:
        device = weight.device
        if torch.is_autocast_enabled(device.type):
            return torch.get_autocast_dtype(device.type)
        is_automatic = self.choice in ("auto", "int8") and training and supports_bfloat16(device)
        if weight.dtype == torch.float32 and (is_automatic or self.choice == "bf16"):
            return torch.bfloat16
        return weight.dtype

    def searches_in_int8(self, weight: Tensor) -> bool:
        is_float32 = weight.dtype == self.get_compute_dtype(weight, training=False) == torch.float32
        return self.choice == "int8" and is_float32 and not torch.is_grad_enabled()


@cache
def supports_bfloat16(device: torch.device) -> bool:
    """Whether `device` multiplies bfloat16 matrices in hardware. Emulation is slower than fp32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    try:
        return (
            device.type == "cpu"
            and torch.backends.mkldnn.is_available()
            and torch.cpu._is_avx512_bf16_supported()
            and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        )
    except AttributeError:  # Both queries are private to torch.
        return False


def promote_to_float32(tensor: Tensor) -> Tensor:
    """Convert to at least float32, for values that accumulate."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))
