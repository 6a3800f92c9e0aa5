"""Select layers by name. The output layout of a submodule is inferred from trial batches."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from morphdata.errors import InputError
from morphoscope.models.hooks import Layer, StateReader, read_batch_first, read_time_first
from morphoscope.models.inputs import ModelComponent
from morphoscope.models.protocol import ModelAdapter

_TRIAL_LENGTHS = 9, 7, 5


def select_layers(
    model: ModelAdapter, sides: Sequence[ModelComponent], names: Sequence[str]
) -> list[dict[str, Layer]]:
    """Return the layers of each side. A side without a layer in `names` gets its default layers."""
    selections, matched_names, default_names = [], set[str](), list[str]()
    for side in sides:
        named_layers = model.get_layers(side)
        side_defaults = [name for name, layer in named_layers.items() if not layer.extra]
        # A decoder-only model has the same layers on both sides.
        candidates = [name for name in names if name not in matched_names or model.pair_tokenizer]
        requested = [name for name in candidates if name in named_layers or name in side.submodules]
        selected_names = requested or side_defaults
        layers = {name: layer for name, layer in named_layers.items() if name in selected_names}
        for name in [name for name in requested if name not in named_layers]:
            if (layer := _create_submodule_layer(model, side, side.submodules[name])) is None:
                raise InputError(f"{name} does not output one vector per token; see --list-layers")
            layers[name] = layer
        selections.append(layers)
        matched_names.update(requested)
        default_names += side_defaults
    has_decoder_layers = any(name.startswith("decoder") for name in default_names)
    for name in (name for name in names if name not in matched_names):
        if name.startswith("decoder") and not has_decoder_layers:
            raise InputError(f"{name} needs forced decoding: pass --target and --target-out")
        message = f"the model has no layer {name}; expected one of: {', '.join(default_names)}"
        raise InputError(f"{message}, or another that --list-layers shows")
    if not all(selections):
        raise InputError("this architecture has no default layers; see --list-layers")
    return selections


def list_layers(model: ModelAdapter) -> Iterator[tuple[str, str]]:
    """Yield the name of each available layer, and the condition under which it is dumped."""
    sides = [model.source]
    if not model.pair_tokenizer:
        with suppress(InputError):
            sides.append(model.target)
    for side in sides:
        requirement = ", with --target" if side.is_target else ""
        for name, layer in model.get_layers(side).items():
            yield name, ("on request" if layer.extra else "by default") + requirement
        for name, module in side.submodules.items():
            if _create_submodule_layer(model, side, module):
                yield name, f"on request{requirement} ({type(module).__name__})"


def _read_packed_sequence(_inputs: tuple[Any, ...], output: Any) -> Tensor:
    packed = output if isinstance(output, PackedSequence) else output[0]
    return pad_packed_sequence(packed, batch_first=True)[0]


def _create_copying_reader(reader: StateReader) -> StateReader:
    """Clone the states, since the model may later modify a submodule's output in place."""
    return lambda inputs, output: reader(inputs, output).clone()


def _create_submodule_layer(
    model: ModelAdapter, side: ModelComponent, module: nn.Module
) -> Layer | None:
    """Return None unless `module` outputs one vector per token, independent of padding."""
    side = model.source if model.pair_tokenizer else side
    for reader in (read_batch_first, read_time_first, _read_packed_sequence):
        layer = Layer(module, _create_copying_reader(reader), extra=True)
        with suppress(AttributeError, IndexError, KeyError, RuntimeError, TypeError):
            if _is_padding_invariant(model, side, layer):
                return layer
    return None


def _is_padding_invariant(model: ModelAdapter, side: ModelComponent, layer: Layer) -> bool:
    """Raises `TypeError` if the states are not floats of shape (sentences, tokens, size)."""

    def compute_states(lengths: Sequence[int]) -> Tensor:
        # The ids follow the special tokens. Longer targets reveal a layer of the other side.
        sources = [[4 + length % 3] * length for length in lengths]
        targets = [[ids[0]] * (len(ids) + 7) for ids in sources] if side.is_target else None
        states = model.compute_states(sources, targets, {"": layer}).states[""]
        shape = side.build_batch(targets or sources).tokens.shape
        if states.dim() != 3 or states.shape[:2] != shape or not states.is_floating_point():
            raise TypeError
        return states

    for length, batched in zip(_TRIAL_LENGTHS, compute_states(_TRIAL_LENGTHS), strict=True):
        (unbatched,) = compute_states([length])
        if not torch.allclose(unbatched, batched[: len(unbatched)], atol=1e-3, rtol=1e-3):
            return False
    return True
