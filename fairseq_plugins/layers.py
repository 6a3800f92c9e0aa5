"""The protocol by which an encoder or a decoder exposes its layers, and its weight hash."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from torch import Tensor, nn

# Maps a module's arguments and output to its states.
StateReader = Callable[[tuple[Any, ...], Any], Tensor]


def read_batch_first(_inputs: tuple[Any, ...], output: Any) -> Tensor:
    return output[0] if isinstance(output, tuple | list) else output


@dataclass(frozen=True)
class Layer:
    """`read` returns (batch, tokens, hidden_size), aligned with the right-padded tokens.

    A module that is called once per step returns (batch, hidden_size) each time. A layer that is
    not `contextual` depends on the token alone. An `extra` layer is dumped only on request.
    """

    module: nn.Module
    read: StateReader = read_batch_first
    contextual: bool = True
    extra: bool = False


@runtime_checkable
class Layered(Protocol):
    def named_layers(self) -> dict[str, Layer]:
        """Return the layers from the lowest to the highest, keyed by their names in a dump."""


def compute_weight_hash(module: nn.Module) -> str:
    digest = hashlib.sha256()
    for weight in module.parameters():
        digest.update(weight.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()
