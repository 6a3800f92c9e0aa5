"""Trials, which compare a shortcut with the plain computation before the shortcut is used."""

import warnings
from collections.abc import Callable
from math import inf
from typing import Any

import torch
from torch import Tensor

# The largest relative error of a vector that rounding explains.
_TOLERANCES = {torch.bfloat16: 0.1, torch.float16: 0.02}
_FLOAT32_TOLERANCE = 2e-4


def is_close(actual: Tensor, expected: Tensor) -> bool:
    """Compare two (..., size) tensors, vector by vector."""
    if actual.shape != expected.shape:
        return False
    tolerance = _TOLERANCES.get(expected.dtype, _FLOAT32_TOLERANCE)
    is_equal = actual == expected  # Also where a logit is infinite.
    errors = (actual.float() - expected.float()).masked_fill(is_equal, 0).norm(dim=-1)
    norms = expected.float().nan_to_num(posinf=0, neginf=0).norm(dim=-1)
    return bool((errors <= tolerance * norms).all())


def passes_trial(trial: Callable[[], bool]) -> bool:
    """Run `trial`. An architecture that lacks a feature can raise any exception."""
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            return trial()
    except torch.OutOfMemoryError:
        raise
    except Exception:
        return False


def get_length_threshold(network: Any) -> float:
    """Return the length beyond which every position of a batch is encoded differently.

    LongRoPE changes its frequencies once the longest row exceeds the original context, which a
    trial on shorter rows cannot reveal.
    """
    parameters = getattr(network.config.get_text_config(), "rope_parameters", None) or {}
    if parameters.get("rope_type") != "longrope":
        return inf
    return parameters["original_max_position_embeddings"]
