"""Dropout with explicit masks, so that two backends can be given the same ones."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional


def apply_dropout(values: Tensor, rate: float) -> Tensor:
    if not rate:
        return values
    if not values.is_cpu:
        return functional.dropout(values, rate)
    return values * create_dropout_mask(values.shape, rate, values)


def create_dropout_mask(shape: Sequence[int], rate: float, template: Tensor) -> Tensor:
    """Return 0 with probability `rate`, else 1 / (1 - rate), in `template`'s dtype and device."""
    if not template.is_cpu:
        return functional.dropout(template.new_ones(shape), rate)
    # The CPU's generator is slow, so each 64-bit random number serves four elements.
    element_count = math.prod(shape)
    random_bits = torch.empty(-(-element_count // 4), dtype=torch.int64).random_(-(2**63), None)
    samples = random_bits.view(torch.int16)[:element_count].view(*shape)
    threshold = min(round(rate * 2**16), 2**16 - 1) - 2**15
    return samples.ge_(threshold).to(template.dtype).mul_(1 / (1 - rate))
