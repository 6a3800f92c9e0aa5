"""Matrix products on a CPU, outside autograd."""

import torch
from torch import Tensor
from torch.nn import functional

from ..precision import supports_bfloat16

HAS_ONEDNN = torch.backends.mkldnn.is_available() and (
    torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
)
_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
_MIN_WIDE_OUTPUT_COUNT = 8_000


def _is_onednn_supported(weight: Tensor) -> bool:
    is_bfloat16 = weight.dtype == torch.bfloat16 and supports_bfloat16(weight.device)
    return HAS_ONEDNN and (weight.dtype == torch.float32 or is_bfloat16)


def _is_onednn_faster(weight: Tensor) -> bool:
    """torch's MKL leaves AMD's AVX-512 unused. Without AVX-512, MKL is faster on many rows."""
    return _HAS_AVX512 and _is_onednn_supported(weight)


def _is_wide_layer(weight: Tensor) -> bool:
    """MKL makes several passes over the product, which for a vocabulary's logits is slow."""
    is_wide = len(weight) >= _MIN_WIDE_OUTPUT_COUNT and weight.is_contiguous()
    return is_wide and _is_onednn_supported(weight)


def pack_weight(weight: Tensor, for_few_rows: bool = False) -> Tensor:
    """Convert an (outputs, inputs) matrix for repeated use in `multiply`, where that is faster."""
    is_faster = _is_onednn_supported(weight) if for_few_rows else _is_onednn_faster(weight)
    return torch.ops.mkldnn._reorder_linear_weight(weight, 64) if is_faster else weight


def multiply(
    inputs: Tensor, weight: Tensor, bias: Tensor | None = None, output_buffer: Tensor | None = None
) -> Tensor:
    """Return `inputs @ weight.T + bias`, possibly in the first rows of `output_buffer`."""
    if weight.is_mkldnn or _is_onednn_faster(weight) or _is_wide_layer(weight):
        return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")
    if output_buffer is None:
        return functional.linear(inputs, weight, bias)
    product = torch.mm(inputs, weight.t(), out=output_buffer[: len(inputs)])
    return product if bias is None else product.add_(bias)


def round_up_row_count(row_count: int) -> int:
    """Round up to one of a few sizes, at a cost of 3% on average.

    oneDNN compiles a kernel for every new shape, and caches only a thousand.
    """
    multiple = 1 << max(row_count.bit_length() - 5, 2 if row_count > 8 else 0)
    return -(-row_count // multiple) * multiple


def pad_rows(matrix: Tensor) -> Tensor:
    extra_count = round_up_row_count(matrix.size(0)) - matrix.size(0)
    return functional.pad(matrix, (0, 0, 0, extra_count)) if extra_count else matrix


def sum_outer_products(left: Tensor, right: Tensor, total: Tensor | None = None) -> Tensor:
    """Return `left.T @ right`, added in place to `total` if that is given."""
    if left.dtype == torch.float32 and _is_onednn_faster(left):
        # `multiply` copies a transposed first argument, so that is the narrower one.
        product = multiply(right.t(), left.t()).t()
        return product if total is None else total.add_(product)
    return left.t() @ right if total is None else total.addmm_(left.t(), right)
