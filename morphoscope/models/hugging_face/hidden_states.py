"""Find where an encoder or a decoder stack produces its hidden states."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from morphoscope.models.hook_points import HookPoint
from morphoscope.models.hooks import Layer, read_batch_first
from morphoscope.models.hugging_face.loading import read_weight


def select_hidden_states(output: Any, index: int, shape: torch.Size) -> Tensor:
    """Return a layer's states (rows, tokens, size) for input ids of `shape`. -1 is the top layer.

    The top layer is what the stack passes on, with any final normalization.
    """
    states = output.hidden_states[index]
    if isinstance(states, tuple):  # PEGASUS-X adds the states of its global tokens.
        states = states[0]
    # FSMT's decoder passes on its logits.
    if index == -1 and output.last_hidden_state.shape[-1] <= states.shape[-1]:
        states = output.last_hidden_state
    if states.dim() == 4 and states.shape[1:3] == shape:  # Gemma 3n has parallel streams.
        states = states[0]
    return states[:, : shape[1]].flatten(2)  # LED and BigBird add padding of their own.


def build_embedding_layer(embedding: Any) -> Layer:
    """The table's rows, without scaling or position."""
    table = nn.Embedding.from_pretrained(read_weight(embedding, "weight"))
    return Layer(table, contextual=False)


@torch.no_grad()
def find_hook_points(
    stack: Any, role: str, run_stack: Callable[[], Sequence[Tensor]]
) -> dict[str, HookPoint]:
    """Return the modules whose outputs are the layers below the top one, from the bottom up.

    `run_stack` runs `stack` on one sentence, and returns all its hidden states.
    """
    outputs: list[tuple[nn.Module, Tensor]] = []
    extra_output_counts: dict[nn.Module, int] = {}

    def record(module: nn.Module, inputs: Any, output: Any) -> None:
        if isinstance(states := read_batch_first(inputs, output), Tensor) and states.dim() == 3:
            outputs.append((module, states.clone()))
            if not isinstance(output, Tensor):
                extra_output_counts[module] = len(output) - 1

    containers = (module for module in stack.modules() if isinstance(module, nn.ModuleList))
    with ExitStack() as hooks:
        for block in {block for container in containers for block in container}:
            hooks.enter_context(block.register_forward_hook(record))
        hidden_states = run_stack()
    modules, hook_points = [module for module, _ in outputs], {}
    for index, expected in enumerate(hidden_states[1:-1], 1):
        # The last match is the outermost block. A block that runs twice is not one layer.
        for module, states in reversed(outputs):
            layouts = [states[:, : expected.size(1)].cpu(), states.transpose(0, 1).cpu()]
            matches = list(map(partial(torch.equal, expected.cpu()), layouts))
            if any(matches) and modules.count(module) == 1:
                hook_points[f"{role}.{index}"] = HookPoint(
                    module, not matches[0], extra_output_count=extra_output_counts.get(module)
                )
                break
    return hook_points


@torch.no_grad()
def find_embedding_hook_point(stack: Any, embedding: Any) -> HookPoint:
    """An encoder can have its own module for a table that it shares with the decoder."""
    tables = [module for module in stack.modules() if isinstance(module, nn.Embedding)]
    if embedding not in tables:
        shape = embedding.weight.shape
        embedding = next((table for table in tables if table.weight.shape == shape), embedding)
    return HookPoint(embedding, scale=_measure_scale(embedding))


def _measure_scale(embedding: Any) -> float:
    """Return the factor, such as the square root of the size, by which the module scales rows."""
    table = read_weight(embedding, "weight")
    ids = torch.arange(4, 8, device=table.device)
    return float(embedding(ids[None]).float().norm().cpu() / table[ids].float().norm().cpu())
