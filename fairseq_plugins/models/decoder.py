"""The decoder of `lazy_lstm`: stacked LSTM cells, Luong's general attention and input feeding."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqIncrementalDecoder
from torch import Tensor, nn
from torch.nn import functional

from ..kernels import checks
from ..kernels.dropout import apply_dropout, create_dropout_mask
from ..kernels.interface import (
    Backend,
    DecoderContext,
    DecoderOutput,
    DecoderParameters,
    Linear,
    Losses,
)
from ..kernels.precision import Precision
from ..kernels.recurrence import DecoderState, StepwiseDecoder, apply_to_unique_rows
from ..kernels.selection import select_backend
from ..kernels.transfers import HostCopy
from ..layers import Layer
from .config import LazyLSTMConfig, is_dropout_retained
from .encoder import EncoderOutput, create_embedding, group_hypotheses
from .layout import Layout, PackedLayout, PaddedLayout
from .parameters import get_linear_parameters

# Each frozen decoder's matrices, prepared for searching. As attributes they would break deepcopy.
_SEARCH_WEIGHTS: "WeakKeyDictionary[nn.Module, tuple[Any, StepWeights]]" = WeakKeyDictionary()


class LossRequest(NamedTuple):
    target: Tensor
    smoothing: float


class StepWeights(NamedTuple):
    """The matrices of incremental decoding, prepared at most once for each batch."""

    dtype: torch.dtype
    recurrence: StepwiseDecoder
    project_tokens: Linear
    project_features: Linear | None
    project_output: Linear


class Cell(nn.Module):
    """The parameters of `nn.LSTMCell`, with the input and recurrent weights side by side."""

    def __init__(self, size: int):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(4 * size, 2 * size))
        self.bias_ih = nn.Parameter(torch.empty(4 * size))
        self.bias_hh = nn.Parameter(torch.empty(4 * size))

    def forward(self, states: Tensor) -> Tensor:
        """The decoder steps its cells itself, and passes their states through here for hooks."""
        return states


class LazyDecoder(FairseqIncrementalDecoder):
    _keeps_dropout = _is_frozen = False

    def __init__(self, config: LazyLSTMConfig, dictionary: Dictionary, precision: Precision):
        super().__init__(dictionary)
        self.config, self.precision, self.need_attn = config, precision, True
        size, source_size = config.decoder_hidden_size, config.encoder_width
        output_size = config.decoder_out_embed_dim
        self.embed_tokens = create_embedding(dictionary, config.decoder_embed_dim)
        self.hidden_bridge = nn.Linear(source_size, size) if source_size != size else None
        self.cell_bridge = nn.Linear(source_size, size) if source_size != size else None
        self.word_gates = nn.Linear(config.decoder_embed_dim, 4 * size, bias=False)
        self.cells = nn.ModuleList(Cell(size) for _ in range(config.decoder_layers))
        # Luong's two attention matrices, split so that the source-side term is applied only once.
        self.attention_keys = nn.Linear(source_size, size, bias=False)
        self.attention_values = nn.Linear(source_size, size, bias=False)
        self.attention_state = nn.Linear(size, size, bias=False)
        self.narrow = nn.Linear(size, output_size) if output_size != size else None
        is_tied = config.share_decoder_input_output_embed
        self.output = None if is_tied else nn.Linear(output_size, len(dictionary))

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: EncoderOutput,
        incremental_state: dict[str, Any] | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        """Return logits (batch, target, vocabulary) and attention (batch, target, source)."""
        if incremental_state is None:
            (features, attention, _), layout = self._force_decode(prev_output_tokens, encoder_out)
            backend = self._select_backend(features.dtype)
            project = backend.prepare_linear(*self._get_output_parameters(), features.dtype)
            logits, attention = layout.unflatten(project(features)), layout.unflatten(attention)
        else:
            if (cached := self.get_incremental_state(incremental_state, "cached")) is None:
                weights = self.get_search_weights()
                cached = weights, self.create_state(encoder_out, weights)
                self.set_incremental_state(incremental_state, "cached", cached)
            weights, state = cached
            features, attention = self.decode_step(prev_output_tokens[:, -1], weights, state)
            logits, attention = weights.project_output(features)[:, None], attention[:, None]
        return logits, attention if self.need_attn and not self.training else None

    def named_layers(self) -> dict[str, Layer]:
        return {f"decoder.{depth}": Layer(cell) for depth, cell in enumerate(self.cells, 1)}

    def output_layer(self, features: Tensor) -> Tensor:
        """Map features (..., width) to logits (..., vocabulary)."""
        weight, bias = self._get_output_parameters()
        return functional.linear(features.to(weight.dtype), weight, bias)

    def extract_features(
        self, prev_output_tokens: Tensor, encoder_out: EncoderOutput
    ) -> tuple[Tensor, Tensor]:
        """Return features (batch, target, width) and attention (batch, target, source)."""
        output, layout = self._force_decode(prev_output_tokens, encoder_out, return_hidden=True)
        assert output.hidden is not None
        for cell, states in zip(self.cells, output.hidden, strict=True):
            cell(layout.unflatten(states))
        return layout.unflatten(output.features), layout.unflatten(output.attention)

    def compute_loss(
        self, previous_tokens: Tensor, encoded: EncoderOutput, request: LossRequest
    ) -> Losses:
        # A GPU has the whole time loop queued by the time that the host waits for this count.
        token_count = HostCopy((request.target != self.dictionary.pad()).sum())
        (features, _, _), layout = self._force_decode(previous_tokens, encoded)
        target = layout.flatten(request.target)
        rows = (target == self.dictionary.pad()).byte().argsort(stable=True)
        rows = rows[: int(token_count.get_result())]
        features, target = features.index_select(0, rows), target.index_select(0, rows)
        weight, bias = self._get_output_parameters()
        backend = select_backend(
            checks.check_output_loss, weight.device, features.dtype, vocabulary_size=len(weight)
        )
        return backend.compute_output_loss(features, weight, bias, target, request.smoothing)

    def reorder_incremental_state(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        if (cached := self.get_incremental_state(incremental_state, "cached")) is not None:
            state = cached[-1]
            state.select_rows(new_order)
            sentence_ids, copies = group_hypotheses(
                new_order, len(state.memory), state.memory.copies
            )
            state.memory = state.memory.select_sentences(
                slice(None) if sentence_ids is None else sentence_ids, copies
            )
            # Deduplicating rows would synchronize a GPU, and would merge their gradients.
            deduplicates = new_order.is_cpu and not torch.is_grad_enabled()
            state.row_keys = new_order if deduplicates else None

    def make_generation_fast_(self, need_attn: bool = False, **options: Any) -> None:
        self.need_attn, self._is_frozen = bool(need_attn), True
        self._keeps_dropout = is_dropout_retained(options, "LazyDecoder", "LSTMDecoder")

    @property
    def has_dropout(self) -> bool:
        return self.training or self._keeps_dropout

    def select_step_backend(self) -> Backend:
        device, size = self.embed_tokens.weight.device, self.config.decoder_hidden_size
        return select_backend(
            checks.check_decoder_step, device, self._get_compute_dtype(), size=size
        )

    def prepare_step_weights(self, allow_int8: bool = False) -> StepWeights:
        weight, dtype = self.embed_tokens.weight, self._get_compute_dtype()
        backend = self.select_step_backend()
        prepare: Callable[[Tensor, Tensor | None], Linear]
        prepare = partial(backend.prepare_linear, dtype=dtype)
        projection = self.narrow and prepare(*get_linear_parameters(self.narrow))
        if allow_int8 and self.precision.searches_in_int8(weight):
            prepare = select_backend(
                checks.check_int8_linear, weight.device, dtype
            ).prepare_int8_linear
        return StepWeights(
            dtype,
            StepwiseDecoder(backend, self._get_parameters(), prepare),
            prepare(*get_linear_parameters(self.word_gates)),
            projection,
            prepare(*self._get_output_parameters()),
        )

    def get_search_weights(self) -> StepWeights:
        """Preparing the matrices takes as long as translating a sentence, so they are cached."""
        if not self._is_frozen or torch.is_grad_enabled():
            return self.prepare_step_weights(allow_int8=True)
        versions = [
            (weight.data_ptr(), weight.is_inference() or weight._version)
            for weight in self.parameters()
        ]
        key = self.precision.choice, self._get_compute_dtype(), versions
        if self not in _SEARCH_WEIGHTS or _SEARCH_WEIGHTS[self][0] != key:
            _SEARCH_WEIGHTS[self] = key, self.prepare_step_weights(allow_int8=True)
        return _SEARCH_WEIGHTS[self][1]

    def create_state(
        self, encoded: EncoderOutput, weights: StepWeights, copies: int = 1
    ) -> DecoderState:
        """Return the state before the first token, with `copies` rows for each of `encoded`'s."""
        context = self._project_context(encoded, weights.recurrence.backend, weights.dtype)
        return weights.recurrence.create_state(context, encoded.copies * copies)

    def decode_step(
        self, tokens: Tensor, weights: StepWeights, state: DecoderState
    ) -> tuple[Tensor, Tensor]:
        """Advance `state` by `tokens` (rows,), and return their features and attention."""
        row_keys = None if self.has_dropout or state.row_keys is None else tokens
        embedded = self._embed(tokens, weights.dtype)
        token_gates = apply_to_unique_rows(weights.project_tokens, embedded, row_keys)
        attention = weights.recurrence.run_step(state, token_gates, self._create_masks(embedded))
        return self._project_features(state.feed, weights.project_features), attention

    def _force_decode(
        self, previous_tokens: Tensor, encoded: EncoderOutput, return_hidden: bool = False
    ) -> tuple[DecoderOutput, Layout]:
        dtype = self._get_compute_dtype()
        backend = self._select_backend(dtype)
        layout: Layout = PaddedLayout(previous_tokens)
        if backend.supports_packing:
            layout = PackedLayout(previous_tokens, self.dictionary.pad())
        if (order := layout.sentence_order) is None and encoded.copies > 1:
            order = torch.arange(len(previous_tokens), device=previous_tokens.device)
        if order is not None:
            encoded = encoded.select_sentences(order // encoded.copies)
        embedded = self._embed(layout.flatten(previous_tokens), dtype)
        output = backend.run_decoder(
            self._get_parameters(),
            self._project_context(encoded, backend, dtype),
            _apply_linear(backend, self.word_gates, embedded, dtype),
            layout.step_sizes,
            self._create_masks(embedded),
            return_hidden,
        )
        projection = self.narrow and backend.prepare_linear(
            *get_linear_parameters(self.narrow), dtype
        )
        return output._replace(features=self._project_features(output.features, projection)), layout

    def _get_compute_dtype(self) -> torch.dtype:
        return self.precision.get_compute_dtype(self.embed_tokens.weight, self.training)

    def _select_backend(self, dtype: torch.dtype) -> Backend:
        sizes = {"size": self.config.decoder_hidden_size, "layer_count": len(self.cells)}
        return select_backend(checks.check_decoder, self.embed_tokens.weight.device, dtype, **sizes)

    def _get_parameters(self) -> DecoderParameters:
        cells: Any = self.cells
        return DecoderParameters(
            [cell.weight for cell in cells],
            [cell.bias_ih + cell.bias_hh for cell in cells],
            get_linear_parameters(self.attention_state)[0],
        )

    def _get_output_parameters(self) -> tuple[Tensor, Tensor | None]:
        if self.output is None:
            return self.embed_tokens.weight, None
        return get_linear_parameters(self.output)

    def _project_context(
        self, encoded: EncoderOutput, backend: Backend, dtype: torch.dtype
    ) -> DecoderContext:
        return DecoderContext(
            _apply_linear(backend, self.attention_keys, encoded.states, dtype),
            _apply_linear(backend, self.attention_values, encoded.states, dtype),
            encoded.padding,
            _apply_linear(backend, self.hidden_bridge, encoded.hidden, dtype),
            _apply_linear(backend, self.cell_bridge, encoded.cell, dtype),
        )

    def _embed(self, tokens: Tensor, dtype: torch.dtype) -> Tensor:
        rate = self.config.decoder_dropout_in * self.has_dropout
        return apply_dropout(self.embed_tokens(tokens).to(dtype), rate)

    def _create_masks(self, embedded: Tensor) -> Tensor | None:
        if not (rate := self.config.decoder_dropout_out * self.has_dropout):
            return None
        shape = len(self.cells), len(embedded), self.config.decoder_hidden_size
        return create_dropout_mask(shape, rate, embedded)

    def _project_features(self, features: Tensor, projection: Linear | None) -> Tensor:
        if projection is None:
            return features
        return apply_dropout(
            projection(features), self.config.decoder_dropout_out * self.has_dropout
        )


def _apply_linear(
    backend: Backend, layer: nn.Linear | None, inputs: Tensor, dtype: torch.dtype
) -> Tensor:
    if layer is None:
        return inputs.to(dtype)
    outputs = backend.prepare_linear(*get_linear_parameters(layer), dtype)(inputs.flatten(0, -2))
    return outputs.unflatten(0, inputs.shape[:-1])
