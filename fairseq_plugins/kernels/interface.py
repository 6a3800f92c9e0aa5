"""The operations that each backend implements, and the types of their arguments."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

Linear = Callable[[Tensor], Tensor]


class Losses(NamedTuple):
    """Sums over the batch, as fairseq's `label_smoothed_nll_loss` returns them."""

    loss: Tensor
    nll: Tensor


class DecoderParameters(NamedTuple):
    """The parameters that the decoder applies at every step."""

    cell_weights: Sequence[Tensor]  # For each layer, (4 * size, 2 * size): input, then recurrent.
    cell_biases: Sequence[Tensor]  # For each layer, (4 * size,).
    attention_weight: Tensor  # (size, size): projects the top layer's hidden state.


class DecoderContext(NamedTuple):
    """The encoder's output, projected for the decoder. `keys.dtype` is the compute dtype."""

    keys: Tensor  # (sentences, source_length, size)
    values: Tensor  # (sentences, source_length, size)
    padding: Tensor  # (sentences, source_length)
    hidden: Tensor  # (sentences, layers, size)
    cell: Tensor  # (sentences, layers, size)


class DecoderOutput(NamedTuple):
    """One row for each token, ordered by step and then by sentence."""

    features: Tensor  # (tokens, size)
    attention: Tensor  # (tokens, source_length)
    hidden: Tensor | None  # (layers, tokens, size), if requested.


class Candidates(NamedTuple):
    """For each row, the special symbols in index order and then the most probable other tokens."""

    log_probabilities: Tensor  # (rows, special_count + candidate_count), in float32.
    token_ids: Tensor  # The same shape.


class Backend(ABC):
    """Gates are in torch's order: input, forget, candidate, output."""

    name: str
    # Whether `run_decoder` accepts `step_sizes` that decrease.
    supports_packing = True
    # Whether `capture_graph` saves host time, which makes static shapes worth their padding.
    supports_graphs = False
    # Whether each hidden size runs different machine code, and so needs its own verification.
    compiles_per_size = False

    @abstractmethod
    def prepare_linear(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Linear:
        """Return `inputs @ weight.T + bias` in `dtype`, for repeated use in one forward pass.

        A `weight` of shape (sentences, outputs, inputs) has no bias, and applies to inputs of
        shape (rows, queries, inputs), where `rows <= sentences`.
        """

    @abstractmethod
    def prepare_int8_linear(self, weight: Tensor, bias: Tensor | None) -> Linear:
        """As `prepare_linear` in float32, without gradients. The backend may quantize to int8."""

    @abstractmethod
    def apply_tanh(self, values: Tensor) -> Tensor: ...

    @abstractmethod
    def apply_lstm_cell(self, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """Return the next hidden and cell state (rows, size), in at least float32.

        `gates` (rows, 4 * size) holds the pre-activations.
        """

    @abstractmethod
    def run_encoder_layer(
        self, inputs: Tensor, padding: Tensor | None, weights: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Return the states (batch, length, width) and the final cell state (batch, width).

        `inputs` is (batch, length, features), and sets the compute dtype. `weights` are the
        parameters of a one-layer `nn.LSTM`, four for each direction. Where `padding`
        (batch, length) is true, the state is zero and the cell state is unchanged.
        """

    @abstractmethod
    def run_decoder(
        self,
        parameters: DecoderParameters,
        context: DecoderContext,
        token_gates: Tensor,
        step_sizes: Sequence[int],
        dropout_masks: Tensor | None,
        return_hidden: bool,
    ) -> DecoderOutput:
        """Run the recurrence of `recurrence.StepwiseDecoder` with teacher forcing.

        Step `n` has one token for each of the first `step_sizes[n]` sentences. `token_gates`
        (tokens, 4 * size) is the projected embedding that the first layer adds to its gates.
        `dropout_masks` (layers, tokens, size) multiplies the output of each layer but the last,
        and then the features.
        """

    @abstractmethod
    def compute_output_loss(
        self,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        target: Tensor,
        smoothing: float,
    ) -> Losses:
        """Apply the output layer and the label-smoothed cross-entropy.

        `features` is (tokens, width) and sets the compute dtype. `target` (tokens,) has no padding.
        """

    @abstractmethod
    def select_candidates(
        self, logits: Tensor, special_count: int, candidate_count: int, temperature: float
    ) -> Candidates:
        """Normalize `logits` (rows, vocabulary_size) and select from them. May overwrite them."""

    @abstractmethod
    def capture_graph(
        self, function: Callable[[], None], device: torch.device
    ) -> Callable[[], None]:
        """Return a callable with the effect of `function`, without executing it.

        `function` must have run before, must not synchronize with the host, and must update
        existing tensors in place.
        """
