"""The interface of a pretrained encoder, which `morphoscope` injects."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from ddag_morph.corrector.features import Line
from morphdata.numeric.arrays import Array

if TYPE_CHECKING:
    from torch import Tensor

# Maps pairs of similar texts to the log-probability of each second text minus that of the first.
type TextComparer = Callable[[Sequence[tuple[str, str]]], Array]


class TunableEncoder(Protocol):
    """A pretrained model with frozen weights and a trainable adapter."""

    revision: str | None
    weight_hash: str
    adapter: Mapping[str, Tensor]  # The trainable parameters, by stored key.
    compare_texts: TextComparer | None  # None unless it is a masked language model.

    def encode_lines(self, lines: Sequence[Line]) -> Tensor:
        """Return the (words, hidden_size) states of the concatenated lines, with gradients."""

    def compute_states(self, lines: Sequence[Line]) -> Array:
        """Like `encode_lines`, for inference."""

    def load_adapter(self, arrays: Mapping[str, Array]) -> None:
        """Set the values of `adapter`."""


# Its arguments are the model's name, its revision and the device.
type TunableEncoderLoader = Callable[[str, str | None, str | None], TunableEncoder]
