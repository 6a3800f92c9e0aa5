"""The stacked LSTM encoder of `lazy_lstm`."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder
from torch import Tensor, nn
from torch.nn import functional

from ..kernels.checks import check_encoder_layer
from ..kernels.dropout import apply_dropout
from ..kernels.precision import Precision
from ..kernels.selection import select_backend
from ..layers import Layer
from .config import LazyLSTMConfig, is_dropout_retained
from .parameters import get_lstm_parameters


@dataclass(frozen=True)
class EncoderOutput:
    """Each sentence is stored once, and stands for `copies` consecutive hypotheses."""

    states: Tensor  # (sentences, source, width)
    padding: Tensor  # (sentences, source)
    hidden: Tensor  # (sentences, layers, width)
    cell: Tensor  # (sentences, layers, width)
    copies: int = 1

    def select_sentences(self, indices: Tensor, copies: int = 1) -> "EncoderOutput":
        tensors = self.states, self.padding, self.hidden, self.cell
        states, padding, hidden, cell = (tensor.index_select(0, indices) for tensor in tensors)
        return EncoderOutput(states, padding, hidden, cell, copies)


def group_hypotheses(
    new_order: Tensor, sentence_count: int, copies: int
) -> tuple[Tensor | None, int]:
    """Return the sentence indices of reordered hypotheses, or None if unchanged, and `copies`."""
    row_sentence_ids = new_order // copies
    sentence_ids, counts = row_sentence_ids.unique_consecutive(return_counts=True)
    if (counts != counts[0]).any():
        return row_sentence_ids, 1
    is_unchanged = sentence_ids.equal(torch.arange(sentence_count, device=sentence_ids.device))
    return None if is_unchanged else sentence_ids, int(counts[0])


def create_embedding(dictionary: Dictionary, width: int) -> nn.Embedding:
    """The weights are uninitialized."""
    weight = torch.empty(len(dictionary), width)
    return nn.Embedding.from_pretrained(weight, freeze=False, padding_idx=dictionary.pad())


class EncoderLayer(nn.Module):
    """One LSTM layer, with padding on either side."""

    def __init__(self, input_size: int, size: int, bidirectional: bool):
        super().__init__()
        self.lstm = nn.LSTM(input_size, size, batch_first=True, bidirectional=bidirectional)

    def forward(self, inputs: Tensor, padding: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return states (batch, source, width) and the final cell state (batch, width)."""
        sizes = {"size": self.lstm.hidden_size, "direction_count": 1 + self.lstm.bidirectional}
        backend = select_backend(check_encoder_layer, inputs.device, inputs.dtype, **sizes)
        return backend.run_encoder_layer(inputs, padding, get_lstm_parameters(self.lstm))

    def compute_cell_states(
        self, arguments: tuple[Any, ...], output: tuple[Tensor, Tensor]
    ) -> Tensor:
        """Recompute the cell state at every position, of which the kernel returns only the last."""
        (inputs, padding), direction_cells = arguments, []
        all_weights: Any = self.lstm.all_weights
        directions = zip(all_weights, output[0].split(self.lstm.hidden_size, dim=2), strict=True)
        for is_backward, (weights, states) in enumerate(directions):
            weight_ih, weight_hh, bias_ih, bias_hh = weights
            previous = functional.pad(states, (0, 0, -1, 1) if is_backward else (0, 0, 1, -1))
            gates = functional.linear(inputs, weight_ih, bias_ih + bias_hh)
            input_gate, forget_gate, candidate, _ = (gates + previous @ weight_hh.T).chunk(4, dim=2)
            cells, forget_gate = input_gate.sigmoid() * candidate.tanh(), forget_gate.sigmoid()
            if padding is not None:
                cells = cells.masked_fill(padding[..., None], 0)
            steps = range(cells.size(1))
            for previous_step, step in pairwise(reversed(steps) if is_backward else steps):
                cells[:, step] += forget_gate[:, step] * cells[:, previous_step]
            direction_cells.append(cells)
        return torch.cat(direction_cells, dim=2)


def get_recurrent_layers(encoder_layers: Any) -> dict[str, Layer]:
    """Return each `EncoderLayer`'s states and, as extras, its cell states and directions."""

    def read_direction(index: int, _arguments: Any, output: tuple[Tensor, Tensor]) -> Tensor:
        return output[0].chunk(2, dim=2)[index]

    layers = {}
    for depth, layer in enumerate(encoder_layers, 1):
        layers[f"encoder.{depth}"] = Layer(layer)
        layers[f"encoder.{depth}.cell"] = Layer(layer, layer.compute_cell_states, extra=True)
        for index, name in enumerate(["forward", "backward"] if layer.lstm.bidirectional else []):
            layers[f"encoder.{depth}.{name}"] = Layer(
                layer, partial(read_direction, index), extra=True
            )
    return layers


class LazyEncoder(FairseqEncoder):
    _keeps_dropout = False

    def __init__(self, config: LazyLSTMConfig, dictionary: Dictionary, precision: Precision):
        super().__init__(dictionary)
        self.config, self.precision = config, precision
        self.embed_tokens = create_embedding(dictionary, config.encoder_embed_dim)
        input_sizes = [config.encoder_embed_dim] + [config.encoder_width] * (
            config.encoder_layers - 1
        )
        self.layers = nn.ModuleList(
            EncoderLayer(width, config.encoder_hidden_size, not config.encoder_unidirectional)
            for width in input_sizes
        )

    def named_layers(self) -> dict[str, Layer]:
        recurrent = get_recurrent_layers(self.layers)
        return {"embedding": Layer(self.embed_tokens, contextual=False), **recurrent}

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None) -> EncoderOutput:
        """`src_tokens` is (batch, source), in any order. Its padding gives the lengths."""
        padding = src_tokens == self.dictionary.pad()
        final_positions = self._find_final_positions(padding)
        has_dropout = self.training or self._keeps_dropout

        states = self.embed_tokens(src_tokens)
        states = states.to(self.precision.get_compute_dtype(states, self.training))
        states = apply_dropout(states, self.config.encoder_dropout_in * has_dropout)
        hidden_states, cells = [], []
        for layer in self.layers:
            states, cell = layer(states, padding)
            hidden_states.append(states.gather(1, final_positions))
            cells.append(cell)
            states = apply_dropout(states, self.config.encoder_dropout_out * has_dropout)
        return EncoderOutput(states, padding, torch.cat(hidden_states, 1), torch.stack(cells, 1))

    def _find_final_positions(self, padding: Tensor) -> Tensor:
        """Return (batch, 1, width): the position at which each unit's direction ends."""
        is_token = (~padding).int()
        positions = [is_token.cumsum(1).argmax(1)]
        if not self.config.encoder_unidirectional:
            positions.append(is_token.argmax(1))
        size = self.config.encoder_hidden_size
        return torch.stack(positions, 1).repeat_interleave(size, 1)[:, None]

    def make_generation_fast_(self, **options: Any) -> None:
        self._keeps_dropout = is_dropout_retained(options, "LazyEncoder", "LSTMEncoder")

    def reorder_encoder_out(self, output: EncoderOutput, new_order: Tensor) -> EncoderOutput:
        sentence_ids, copies = group_hypotheses(new_order, len(output.states), output.copies)
        if sentence_ids is None:
            return replace(output, copies=copies)
        return output.select_sentences(sentence_ids, copies)
