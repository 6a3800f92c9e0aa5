"""Access to a layer's parameters, also after torch's dynamic quantization has packed them."""

from typing import Any

from torch import Tensor


def get_linear_parameters(layer: Any) -> tuple[Tensor, Tensor | None]:
    """Return the weight and the bias."""
    if callable(layer.weight):
        return layer.weight().dequantize(), layer.bias()
    return layer.weight, layer.bias


def get_lstm_parameters(lstm: Any) -> list[Tensor]:
    """Return two weights and two biases for each direction of a one-layer LSTM."""
    if not hasattr(lstm, "get_weight"):
        return list(lstm.parameters())
    packed = {**lstm.get_weight(), **lstm.get_bias()}
    suffixes = ["", "_reverse"][: 1 + lstm.bidirectional]
    names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
    return [packed[f"{name}_l0{suffix}"].dequantize() for suffix in suffixes for name in names]
