"""Named layers of fairseq's built-in LSTM, transformer and convolutional models."""

from functools import partial
from typing import Any

import torch
from fairseq.models.fconv import FConvEncoder
from fairseq.models.lstm import LSTMDecoder, LSTMEncoder
from fairseq.models.transformer import TransformerDecoderBase, TransformerEncoderBase
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from fairseq_plugins.layers import Layered
from fairseq_plugins.models.encoder import EncoderLayer, get_recurrent_layers
from fairseq_plugins.models.initialization import SkipInitialization
from morphoscope.models.hooks import Layer, read_time_first


class _UnfusedLSTM(nn.Module):
    """Replaces a stacked `nn.LSTM` with zero initial states by one module per layer, for hooks."""

    def __init__(self, fused: nn.LSTM):
        super().__init__()
        self.hidden_size, self.layers = fused.hidden_size, nn.ModuleList()
        for layer_index in range(fused.num_layers):
            weights = {
                name.replace(f"_l{layer_index}", "_l0"): weight
                for name, weight in fused.state_dict().items()
                if name.removesuffix("_reverse").endswith(f"_l{layer_index}")
            }
            with torch.device("meta"), SkipInitialization():
                layer = EncoderLayer(
                    weights["weight_ih_l0"].size(1), self.hidden_size, fused.bidirectional
                )
            layer.lstm.load_state_dict(weights, assign=True)
            self.layers.append(layer.eval())

    def forward(self, packed: PackedSequence, _initial_states: Any) -> tuple[PackedSequence, Any]:
        states, lengths = pad_packed_sequence(packed, batch_first=True)
        padding = (torch.arange(states.size(1)) >= lengths[:, None]).to(states.device)
        rows, hidden_states, cells = torch.arange(len(states)), list[Tensor](), list[Tensor]()
        for layer in self.layers:
            states, cell = layer(states, padding if padding.any() else None)
            forward, *backward = states.split(self.hidden_size, dim=2)
            hidden_states += [forward[rows, lengths - 1], *(half[:, 0] for half in backward)]
            cells += cell.split(self.hidden_size, dim=1)
        output = pack_padded_sequence(states, lengths, batch_first=True, enforce_sorted=False)
        return output, (torch.stack(hidden_states), torch.stack(cells))


def get_named_layers(module: Any, role: str) -> dict[str, Layer]:
    """`role` is `encoder` or `decoder`. A fused LSTM in `module` is replaced in place."""
    if isinstance(module, Layered):
        return _convert_plugin_layers(module.named_layers())
    layers = {}
    if role == "encoder" and isinstance(getattr(module, "embed_tokens", None), nn.Module):
        layers["embedding"] = Layer(module.embed_tokens, contextual=False)
    if isinstance(module, LSTMEncoder):
        if isinstance(module.lstm, nn.LSTM):
            module.lstm = _UnfusedLSTM(module.lstm)
        layers |= _convert_plugin_layers(get_recurrent_layers(module.lstm.layers))
    elif isinstance(module, LSTMDecoder):
        layers |= {f"decoder.{depth}": Layer(cell) for depth, cell in enumerate(module.layers, 1)}
    elif isinstance(module, TransformerEncoderBase | TransformerDecoderBase):
        # The last layer is the module's output, so it includes any final layer normalization.
        *lower_layers, top_layer = module.layers
        stack = enumerate([*lower_layers, module.layer_norm or top_layer], 1)
        layers |= {f"{role}.{depth}": Layer(layer, read_time_first) for depth, layer in stack}
    elif isinstance(module, FConvEncoder):
        # A block's output, with its residual, is visible only as the next block's input.
        for depth, next_block in enumerate(module.convolutions[1:], 1):
            layers[f"encoder.{depth}"] = Layer(
                next_block, partial(_get_convolution_input, next_block)
            )
        output_layer = Layer(module, lambda _inputs, output: output["encoder_out"][0])
        layers[f"encoder.{len(module.convolutions)}"] = output_layer
    return layers


def _convert_plugin_layers(layers: dict[str, Any]) -> dict[str, Layer]:
    return {name: Layer(**vars(layer)) for name, layer in layers.items()}


def _get_convolution_input(convolution: Any, inputs: tuple[Any, ...], _output: Any) -> Tensor:
    (states,), (kernel_size,) = inputs, convolution.kernel_size
    if kernel_size % 2 == 0:  # The encoder pads the input of an even kernel.
        states = states[(kernel_size - 1) // 2 : -(kernel_size // 2)]
    return states.transpose(0, 1)
