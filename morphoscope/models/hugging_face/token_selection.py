"""Apply an intervention to some of the tokens of a decoder-only model's packed batch."""

from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from morphdata.devices import copy_to_device
from morphoscope.models.hook_points import StateTransform


class TokenSelection:
    """Shows the selected tokens to an intervention as a padded batch of `shape`.

    `is_selected`, `rows` and `columns` have the shape of the packed batch. The last two give each
    selected token's index in the padded one, whose other states are arbitrary and are ignored.
    """

    def __init__(
        self,
        is_selected: NDArray[np.bool_],
        rows: NDArray[np.int64],
        columns: NDArray[np.int64],
        shape: tuple[int, int],
        device: torch.device,
    ):
        self._is_selected, self._shape, self._device = is_selected, shape, device
        self._destinations = (rows * shape[1] + columns) * is_selected

    @cached_property
    def _indices(self) -> list[Tensor]:
        origins = np.zeros(self._shape, np.int64)
        origins.flat[self._destinations[self._is_selected]] = np.flatnonzero(self._is_selected)
        arrays = origins, self._destinations, self._is_selected[..., None]
        return [copy_to_device(torch.from_numpy(array), self._device) for array in arrays]

    def apply(self, transform: StateTransform, states: Tensor) -> Tensor:
        origins, destinations, is_selected = (index.to(states.device) for index in self._indices)
        changed = transform(states.flatten(0, 1)[origins]).flatten(0, 1)[destinations]
        return torch.where(is_selected, changed, states)
