"""The device of a probe's two large matrix products, which dominate the time of a fit."""

from typing import Any

import numpy as np

from morphdata.numeric.arrays import Array


def move_to_device(array: Array, device: str) -> Any:
    """On `cpu` the array stays in NumPy, which avoids importing torch."""
    if device == "cpu":
        return array
    import torch

    return torch.from_numpy(np.array(array, np.float32)).to(device)


def matmul(left: Array, right: Any) -> Array:
    """Multiply on the device of `right`, which comes from `move_to_device`."""
    if isinstance(right, np.ndarray):
        return left @ right
    return (move_to_device(left, right.device) @ right).cpu().numpy()
