"""A forward hook that transforms a layer's states, and the erasers that it can apply."""

import zlib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor

from ..errors import UsageError

# Maps states (sentences, tokens, hidden_size) to their replacements.
StateTransform = Callable[[Tensor], Tensor]

_MAX_BYTES = 16 * 2**30
_READ_ERRORS = (
    OSError,
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    BadZipFile,
    zlib.error,
    MemoryError,
)


def wrap_forward(module: Any, wrapper: Callable[..., Any]) -> ExitStack:
    """Replace `forward` by `wrapper(forward, *args, **options)` until the result is closed."""
    forward, cleanup = module.forward, ExitStack()
    if "forward" in vars(module):
        cleanup.callback(setattr, module, "forward", forward)
    else:
        cleanup.callback(delattr, module, "forward")
    # fairseq's search calls `forward` directly, which bypasses torch's forward hooks.
    module.forward = partial(wrapper, forward)
    return cleanup


def register_intervention(
    module: Any, transform: StateTransform, is_time_first: bool = False, is_input: bool = False
) -> ExitStack:
    """Apply `transform` to the output or the input of `module`, until the result is closed."""

    def transform_batch_first(states: Tensor) -> Tensor:
        return (
            transform(states.transpose(0, 1)).transpose(0, 1)
            if is_time_first
            else transform(states)
        )

    def run_forward(forward: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if is_input:
            return forward(transform_batch_first(args[0]), *args[1:], **options)
        return _map_states(forward(*args, **options), transform_batch_first)

    return wrap_forward(module, run_forward)


def _map_states(output: Any, transform: StateTransform) -> Any:
    if isinstance(output, Tensor):
        return transform(output)
    if isinstance(output, tuple | list):
        return type(output)([transform(output[0]), *output[1:]])
    if hasattr(output, "last_hidden_state"):
        return replace(output, last_hidden_state=transform(output.last_hidden_state))
    if not isinstance(output, dict):
        return replace(output, states=transform(output.states))
    if isinstance(output["encoder_out"], tuple):
        # A convolutional encoder also returns its states with the embeddings added.
        states, sums = output["encoder_out"]
        new_states = transform(states)
        return output | {"encoder_out": (new_states, sums + (new_states - states) * sqrt(0.5))}
    return output | {"encoder_out": _map_states(output["encoder_out"], transform)}


@dataclass(frozen=True)
class Eraser:
    """An affine map from `morph-probe erase`."""

    path: str
    weight: Tensor
    bias: Tensor
    layer: str  # This and `checkpoint_hash` are empty if the file omits them.
    checkpoint_hash: str

    @classmethod
    def read(cls, path: str) -> "Eraser":
        try:
            with np.load(path, allow_pickle=False) as file:
                if sum(member.file_size for member in file.zip.infolist()) > _MAX_BYTES:
                    raise ValueError(f"it unpacks to over {_MAX_BYTES:,} bytes")
                weight, bias = (torch.from_numpy(file[key]).float() for key in ("weight", "bias"))
                provenance = [str(file.get(key, "")) for key in ("layer", "checkpoint_hash")]
        except _READ_ERRORS as error:
            message = f"is not an eraser from `morph-probe erase` ({error})"
            raise UsageError(f"{path}: {message}") from None
        return cls(path, weight, bias, *provenance)

    def check_origin(self, checkpoint_hash: str) -> None:
        if self.checkpoint_hash not in ("", checkpoint_hash):
            raise UsageError(f"{self.path}: was fitted on the dump of another checkpoint")

    def __call__(self, states: Tensor) -> Tensor:
        hidden_size, device = states.size(-1), states.device
        if self.weight.shape != (hidden_size, hidden_size) or self.bias.shape != (hidden_size,):
            shapes = f"{tuple(self.weight.shape)} and {tuple(self.bias.shape)}"
            message = (
                f"weight and bias have the shapes {shapes}, but the states are {hidden_size} wide"
            )
            raise UsageError(f"{self.path}: {message}")
        return (states.float() @ self.weight.T.to(device) + self.bias.to(device)).to(states)
