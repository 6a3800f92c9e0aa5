"""Hook points: the modules at which patching, erasure and steering read and change states."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from morphoscope.models.plugin import convert_plugin_errors

type StateTransform = Callable[[Tensor], Tensor]
# By hook point, a function that maps its states (rows, tokens, size) to new states.
type Interventions = Mapping[str, StateTransform]


class HookPoint(NamedTuple):
    """A module whose output, or input, holds a layer's states and accepts an intervention."""

    module: nn.Module
    is_time_first: bool = False
    scale: float = 1.0  # The ratio of the output to the states in a dump.
    attention_head_count: int = 0  # If positive, the module's input is the heads' outputs.
    # If the states are (rows * tokens, size), an enclosing module whose input has both axes.
    unflattened_module: nn.Module | None = None
    extra_output_count: int | None = None  # If the module returns a tuple, its other elements.

    def register(self, transform: StateTransform) -> ExitStack:
        """Apply `transform` to the states until the result is closed."""
        context = ExitStack()
        context.enter_context(convert_plugin_errors())
        from fairseq_plugins.hooks.interventions import register_intervention, wrap_forward

        if self.scale != 1:
            transform = partial(_apply_at_scale, transform, self.scale)
        if self.unflattened_module is not None:
            transform = _UnflatteningTransform(transform)
            context.enter_context(wrap_forward(self.unflattened_module, transform.record_shape))
        is_input = self.attention_head_count > 0
        context.enter_context(
            register_intervention(self.module, transform, self.is_time_first, is_input)
        )
        return context


@dataclass(frozen=True)
class Replacement:
    """An intervention that replaces the states of all tokens.

    With `skips_lower_layers`, the layers up to this one are not computed. That is valid only in
    forced decoding, and if they affect the layers above through the residual stream alone.
    """

    get_states: Callable[[], Tensor]
    skips_lower_layers: bool = False

    def __call__(self, states: Tensor) -> Tensor:
        return fit_token_axis(self.get_states(), states)


def fit_token_axis(values: Tensor, states: Tensor) -> Tensor:
    """Return a copy of `values`, cut or padded to the tokens of `states`, with their dtype."""
    return nn.functional.pad(values.to(states), (0, 0, 0, states.size(1) - values.size(1)))


def skip_layers(hook_points: Sequence[HookPoint], keeps_extra_outputs: bool) -> ExitStack:
    """Make consecutive layers return their input, until the result is closed.

    A layer's extra outputs, such as T5's position bias, can be inputs of the layers above. With
    `keeps_extra_outputs`, the first layer runs on a single row to compute them.
    """
    with convert_plugin_errors():
        from fairseq_plugins.hooks.interventions import wrap_forward
    extra_outputs: list[Any] = []

    def return_input(index: int, forward: Callable[..., Any], *args: Any, **options: Any) -> Any:
        states, hook_point = _get_input_states(args, options), hook_points[index]
        if hook_point.extra_output_count is None:
            return states
        if hook_point.is_time_first or not keeps_extra_outputs:
            return states, *[None] * hook_point.extra_output_count
        if index == 0:
            select_row = partial(_select_first_row, len(states))
            options = {name: select_row(value) for name, value in options.items()}
            extra_outputs[:] = forward(*map(select_row, args), **options)[1:]
        return states, *extra_outputs

    context = ExitStack()
    for index, hook_point in enumerate(hook_points):
        context.enter_context(wrap_forward(hook_point.module, partial(return_input, index)))
    return context


def _select_first_row(row_count: int, value: Any) -> Any:
    has_rows = isinstance(value, Tensor) and value.dim() > 1 and len(value) == row_count
    return value[:1] if has_rows else value


def _get_input_states(args: tuple[Any, ...], options: dict[str, Any]) -> Tensor:
    return args[0] if args else options["hidden_states"]


class _UnflatteningTransform:
    def __init__(self, transform: StateTransform):
        self._transform, self._shape = transform, torch.Size()

    def record_shape(self, forward: Callable[..., Any], *args: Any, **options: Any) -> Any:
        self._shape = _get_input_states(args, options).shape[:2]
        return forward(*args, **options)

    def __call__(self, states: Tensor) -> Tensor:
        return self._transform(states.unflatten(0, self._shape)).flatten(0, 1)


def _apply_at_scale(transform: StateTransform, scale: float, states: Tensor) -> Tensor:
    """Add the difference, so that an identity `transform` returns exactly `states`."""
    unscaled = states / scale
    return states + scale * (transform(unscaled) - unscaled)
