"""Capture the outputs of modules with forward hooks."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

# Maps a module's arguments and output to states of shape (sentences, tokens, hidden_size).
type StateReader = Callable[[tuple[Any, ...], Any], Tensor]


def read_batch_first(_inputs: tuple[Any, ...], output: Any) -> Tensor:
    return output[0] if isinstance(output, tuple | list) else output


def read_time_first(inputs: tuple[Any, ...], output: Any) -> Tensor:
    return read_batch_first(inputs, output).transpose(0, 1)


@dataclass(frozen=True)
class Layer:
    """Mirrors the plugin's `Layer`, which cannot be imported without all of fairseq."""

    module: nn.Module
    read: StateReader = read_batch_first
    contextual: bool = True  # If False, a word's states depend only on its ids.
    extra: bool = False  # If True, it is dumped only if `layers` names it.


@contextmanager
def capture_states(layers: Mapping[str, Layer]) -> Iterator[dict[str, Tensor]]:
    """Yield a dictionary that is filled with each layer's states when the context exits."""
    outputs: dict[str, list[Tensor]] = {}
    states: dict[str, Tensor] = {}

    def record_output(name: str, _module: nn.Module, inputs: Any, output: Any) -> None:
        outputs.setdefault(name, []).append(layers[name].read(inputs, output))

    with ExitStack() as hooks:
        for name, layer in layers.items():
            hooks.enter_context(layer.module.register_forward_hook(partial(record_output, name)))
        yield states
    for name, steps in outputs.items():
        states[name] = steps[0] if len(steps) == 1 and steps[0].dim() > 2 else torch.stack(steps, 1)
