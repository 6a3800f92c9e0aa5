"""Two networks, each trained on one of two folds of the lines.

A training line gets out-of-fold predictions, or the SVMs would overweight them. Any other line gets
the mean of both networks.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ddag_morph.network import packed
from ddag_morph.network.inputs import FOLD_COUNT, UNSEEN, NetworkInputs, TrainingBlock
from ddag_morph.network.weights import Weights, get_stored_key, load_weights
from morphdata.numeric.arrays import Array

if TYPE_CHECKING:  # Importing torch takes seconds, and inference on a CPU does not need it.
    from ddag_morph.network.module import Network

__all__ = ["Ensemble", "TrainingBlock"]

_VOCABULARY_KEY = "network.keys"


class Ensemble:
    def __init__(self, vocabulary: Array, weights: Sequence[Weights]):
        self._vocabulary, self._weights, self.device = vocabulary, weights, "cpu"
        self._device_networks: list[Network] = []  # Empty on a CPU.

    @classmethod
    def fit(cls, blocks: Sequence[TrainingBlock], seed: int, device: str) -> Ensemble:
        from ddag_morph.network.training import train_networks

        ensemble = cls(*train_networks(blocks, seed, device))
        ensemble.move_to(device)
        return ensemble

    def to_arrays(self) -> dict[str, Array]:
        return {_VOCABULARY_KEY: self._vocabulary} | {
            get_stored_key(fold, name): weight
            for fold, weights in enumerate(self._weights)
            for name, weight in weights.items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Ensemble:
        keys = arrays[_VOCABULARY_KEY]
        return cls(keys, [load_weights(arrays, fold, len(keys)) for fold in range(FOLD_COUNT)])

    def move_to(self, device: str) -> None:
        if device == "cpu":
            self._device_networks = []
        elif device != self.device:
            from ddag_morph.network.module import Network

            networks = map(Network.from_weights, self._weights)
            self._device_networks = [network.to(device) for network in networks]
        self.device = device

    def predict_log_probabilities(self, inputs: NetworkInputs, folds: Array) -> Array:
        """Return (placeholders, forms) log-probabilities.

        `folds` has, for each line, the network that was trained on it, or UNSEEN.
        """
        log_probabilities = np.zeros(inputs.placeholders.candidate_indices.shape, np.float32)
        for fold in range(UNSEEN, FOLD_COUNT):
            if len(lines := np.flatnonzero(folds == fold)):
                for rows, values in self._predict_batches(inputs, lines, fold):
                    log_probabilities[rows] = values
        return log_probabilities

    def _predict_batches(
        self, inputs: NetworkInputs, lines: Array, fold: int
    ) -> Iterator[tuple[Array, Array]]:
        indices = [index for index in range(FOLD_COUNT) if index != fold]
        if not self._device_networks:
            weights = [self._weights[index] for index in indices]
            return packed.predict_batches(weights, inputs, self._vocabulary, lines)
        from ddag_morph.network.batching import predict_batches

        networks = [self._device_networks[index] for index in indices]
        return predict_batches(networks, inputs, self._vocabulary, lines)
