"""The parameters of `lazy_lstm` as fairseq's own LSTM names and arranges them."""

from pathlib import Path

import torch
from torch import Tensor


def convert_to_stock_layout(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    renames = {"hidden_bridge": "encoder_hidden_proj", "cell_bridge": "encoder_cell_proj"}
    renames |= {"narrow": "additional_fc", "output": "fc_out", "embed_tokens": "embed_tokens"}
    stock = {
        "decoder.attention.input_proj.weight": tensors["decoder.attention_keys.weight"].t(),
        "decoder.attention.output_proj.weight": torch.cat(
            [tensors[f"decoder.attention_{part}.weight"] for part in ("values", "state")], 1
        ),
    }
    for name, tensor in tensors.items():
        match name.split("."):
            case ["encoder", "layers", layer, "lstm", weight]:
                stock[f"encoder.lstm.{weight.replace('l0', f'l{layer}')}"] = tensor
            case ["decoder", "cells", layer, "weight"]:
                input_weight, recurrent_weight = tensor.chunk(2, dim=1)
                if layer == "0":
                    input_weight = torch.cat(
                        [tensors["decoder.word_gates.weight"], input_weight], 1
                    )
                stock[f"decoder.layers.{layer}.weight_ih"] = input_weight
                stock[f"decoder.layers.{layer}.weight_hh"] = recurrent_weight
            case ["decoder", "cells", layer, bias]:
                stock[f"decoder.layers.{layer}.{bias}"] = tensor
            case [side, module, weight] if module in renames:
                stock[f"{side}.{renames[module]}.{weight}"] = tensor
    return stock


def convert_to_stock_checkpoint(checkpoint_path: Path, output_path: Path) -> None:
    """Write an `--arch lstm` checkpoint with the weights of a `lazy_lstm` one."""
    state = torch.load(checkpoint_path)
    options = state["cfg"]["model"]
    options.arch = options._name = "lstm"
    options.encoder_bidirectional = not options.encoder_unidirectional
    torch.save(state | {"model": convert_to_stock_layout(state["model"])}, output_path)
