"""Ablations of the encoder's output during generation: `--eraser` and `--blind-initial-state`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from fairseq.models.lstm import LSTMEncoder
from fairseq.models.transformer import TransformerEncoderBase
from torch import Tensor

from ..errors import UsageError
from ..layers import compute_weight_hash
from ..models.encoder import LazyEncoder
from .interventions import Eraser, register_intervention


def record_weight_hash(encoder: Any, _keys: Any) -> None:
    """A hook for `load_state_dict`, which runs before `--fp16` rounds the weights."""
    encoder.loaded_hash = compute_weight_hash(encoder)


def apply_eraser(encoder: Any, path: str) -> None:
    """Apply an eraser's affine map to the encoder's output at every position."""
    if not isinstance(encoder, LazyEncoder | LSTMEncoder | TransformerEncoderBase):
        raise UsageError(f"--eraser needs an LSTM or a transformer, not {type(encoder).__name__}")
    eraser = Eraser.read(path)
    top_layer = f"encoder.{getattr(encoder, 'num_layers', 0) or len(encoder.layers)}"
    if eraser.layer not in ("", top_layer):
        raise UsageError(f"{path}: was fitted on {eraser.layer}, but the decoder reads {top_layer}")
    eraser.check_origin(getattr(encoder, "loaded_hash", None) or compute_weight_hash(encoder))
    register_intervention(
        encoder, eraser
    )  # The map is position-wise, so the axis order does not matter.


def mask_initial_state(encoder: Any, tag_ids: list[int]) -> None:
    """Start an LSTM decoder from the state of a sentence whose every word is unknown.

    That state depends only on the sentence length and on the tokens in `tag_ids`.
    """
    if not isinstance(encoder, LazyEncoder | LSTMEncoder):
        return  # Other decoders have no initial state.
    forward: Callable[..., Any] = encoder.forward
    dictionary = encoder.dictionary

    def run_masked_forward(src_tokens: Tensor, *args: Any, **options: Any) -> Any:
        preserved_ids = src_tokens.new_tensor([dictionary.pad(), dictionary.eos(), *tag_ids])
        masked_tokens = src_tokens.where(torch.isin(src_tokens, preserved_ids), dictionary.unk())
        output = forward(src_tokens, *args, **options)
        masked_output = forward(masked_tokens, *args, **options)
        if isinstance(output, tuple):
            return output[0], *masked_output[1:]
        return replace(masked_output, states=output.states)

    encoder.forward = run_masked_forward  # type: ignore[method-assign]
