"""`Seq2Seq` for fairseq's architectures, each of which has its own encoder output format."""

from dataclasses import replace
from math import sqrt
from typing import Any

import torch
from fairseq.models.fconv import FConvEncoder
from fairseq.models.lightconv import LightConvEncoder
from fairseq.models.lstm import LSTMEncoder
from fairseq.models.transformer import TransformerEncoderBase
from fairseq.modules import MultiheadAttention
from torch import Tensor, nn

from fairseq_plugins.models.encoder import EncoderOutput, LazyEncoder
from fairseq_plugins.models.prefix_tree_decoding import decode_prefix_tree
from morphdata.errors import InputError
from morphoscope.models.fast_linear import DistinctStates
from morphoscope.models.hook_points import HookPoint
from morphoscope.models.inputs import Batch, ModelComponent
from morphoscope.models.seq2seq import EncodedSources, Seq2Seq, build_padding_mask

_DECODER_OUTPUT = "decoder.output"


class _FairseqSeq2Seq(Seq2Seq):
    is_time_first = True  # The layout of the encoder's output.

    def __init__(self, source: ModelComponent, target: ModelComponent, end_ids: list[int]):
        self.source, self.target, self.ending = source, target, end_ids
        self.encoder, self.decoder = source.module, target.module
        *lower_hook_points, _ = hook_points = self.list_hook_points()
        self.feature_hook = nn.Identity()  # The output layer's input passes through it.
        self.target_hook_points = self.find_target_hook_points()
        for module in (*self.encoder.modules(), *self.decoder.modules()):
            if isinstance(module, MultiheadAttention):  # Call the projections as modules.
                module.skip_embed_dim_check = True
        self.hook_points = {"embedding": HookPoint(self.encoder.embed_tokens)}
        self.hook_points |= {
            f"encoder.{depth}": hook_point
            for depth, hook_point in enumerate(lower_hook_points, 1)
            if hook_point
        }
        self.hook_points[f"encoder.{len(hook_points)}"] = HookPoint(
            self.encoder, self.is_time_first
        )

    def list_hook_points(self) -> list[HookPoint | None]:
        return [HookPoint(layer, self.is_time_first) for layer in self.encoder.layers]

    def find_target_hook_points(self) -> dict[str, HookPoint]:
        hook_points = [
            HookPoint(layer, True, extra_output_count=2) for layer in self.decoder.layers
        ]
        hook_points[-1] = HookPoint(self.feature_hook)
        return {f"decoder.{depth}": point for depth, point in enumerate(hook_points, 1)}

    def unpack_encoder_output(self, output: Any) -> tuple[Tensor, Tensor | None]:
        """Return the states (sentences, tokens, hidden_size) and the decoder's other inputs."""
        return output["encoder_out"][0].transpose(0, 1), None

    def pack_encoder_output(self, encoded: EncodedSources) -> Any:
        states = encoded.states.transpose(0, 1)
        return {"encoder_out": [states], "encoder_padding_mask": [encoded.padding]}

    def run_encoder(self, source: Batch) -> EncodedSources:
        states, bypass = self.unpack_encoder_output(self.encoder(source.tokens, source.lengths))
        return EncodedSources(states, build_padding_mask(source), bypass)

    def compute_features(self, encoded: EncodedSources, tokens: Tensor) -> Tensor:
        features, _ = self.decoder.extract_features(tokens, self.pack_encoder_output(encoded))
        return self.feature_hook(features)

    def compute_step_logits(self, tokens: Tensor, encoder_output: Any, state: Any) -> Tensor:
        """Return (rows, vocabulary_size), and update the decoder's incremental `state`."""
        features, _ = self.decoder.extract_features(tokens, encoder_output, incremental_state=state)
        return self.compute_logits(self.feature_hook(features)[:, -1])

    def compute_logits(self, features: Tensor) -> Tensor:
        return self.apply_adaptive_softmax(self.decoder.output_layer(features))

    def apply_adaptive_softmax(self, output: Tensor) -> Tensor:
        """Return (rows, vocabulary_size) scores. Without adaptive softmax, `output` already is."""
        softmax = getattr(self.decoder, "adaptive_softmax", None)
        return output if softmax is None else softmax.get_log_prob(output[None], None)[0]

    def create_decoder(self, encoded: EncodedSources) -> _IncrementalDecoder:
        return _IncrementalDecoder(self, encoded)


class _IncrementalDecoder:
    def __init__(self, model: _FairseqSeq2Seq, encoded: EncodedSources):
        self._model, self._encoded = model, encoded
        self._incremental_state: dict[str, Any] = {}

    def compute_next_logits(self, tokens: Tensor) -> Tensor:
        encoder_output = self._model.pack_encoder_output(self._encoded)
        return self._model.compute_step_logits(tokens, encoder_output, self._incremental_state)

    def keep_rows(self, rows: Tensor) -> None:
        self._encoded = self._encoded.select_rows(rows)
        self._model.decoder.reorder_incremental_state_scripting(self._incremental_state, rows)


class _RecurrentSeq2Seq(_FairseqSeq2Seq):
    """Input feeding runs the decoder's layers step by step, so only its output has a hook point."""

    has_initial_state = True

    def find_target_hook_points(self) -> dict[str, HookPoint]:
        return {_DECODER_OUTPUT: HookPoint(self.feature_hook)}

    def restore_lower_bypass(self, patched: Any, original: Any, layer: str) -> EncodedSources:
        """The bypass is (sentences, 2, layers, size), with the final hidden and cell states."""
        depth, bypass = list(self.hook_points).index(layer), patched.bypass.clone()
        is_top = depth == len(self.hook_points) - 1  # Its hook point follows the final states.
        for index, count in enumerate((max(0, depth - 1 + is_top), depth)):
            bypass[:, index, :count] = original.bypass[:, index, :count]
        return replace(patched, bypass=bypass)


class _LazyLSTMSeq2Seq(_RecurrentSeq2Seq):
    is_time_first = False
    target_batch_factor = 8  # A step decodes one token per target, and shared prefixes only once.

    def unpack_encoder_output(self, output: EncoderOutput) -> tuple[Tensor, Tensor]:
        return output.states, torch.stack([output.hidden, output.cell], 1)

    def pack_encoder_output(self, encoded: Any) -> EncoderOutput:
        return EncoderOutput(encoded.states, encoded.padding, *encoded.bypass.unbind(1))

    def compute_step_logits(self, tokens: Tensor, encoder_output: Any, state: Any) -> Tensor:
        decoder = self.decoder
        if (cached := decoder.get_incremental_state(state, "cached")) is None:
            weights = decoder.get_search_weights()
            cached = weights, decoder.create_state(encoder_output, weights)
            decoder.set_incremental_state(state, "cached", cached)
        features, _ = decoder.decode_step(tokens[:, -1], *cached)
        return cached[0].project_output(self.feature_hook(features[:, None])[:, 0])

    def compute_distinct_features(
        self, encoded: EncodedSources, sources: Tensor, tokens: Tensor, distinct: DistinctStates
    ) -> Tensor:
        is_hooked = "forward" in vars(self.feature_hook)
        if is_hooked or torch.is_grad_enabled() or not tokens.is_cpu:
            return super().compute_distinct_features(encoded, sources, tokens, distinct)
        rows, steps = distinct.rows, distinct.tokens
        sentences, sentence_indices = sources.unique_consecutive(return_inverse=True)
        parents = torch.where(steps > 0, distinct.origins[rows, steps - 1], sentence_indices[rows])
        encoder_output = self.pack_encoder_output(encoded.select_rows(sentences))
        return decode_prefix_tree(self.decoder, encoder_output, tokens[rows, steps], steps, parents)


class _LSTMSeq2Seq(_RecurrentSeq2Seq):
    def list_hook_points(self) -> list[HookPoint | None]:
        return [HookPoint(layer) for layer in self.encoder.lstm.layers]

    def run_encoder(self, source: Batch) -> EncodedSources:
        output = self.encoder(source.tokens, source.lengths, enforce_sorted=False)
        states, bypass = self.unpack_encoder_output(output)
        return EncodedSources(states, build_padding_mask(source), bypass)

    def unpack_encoder_output(self, output: Any) -> tuple[Tensor, Tensor]:
        states, hidden, cell = (tensor.transpose(0, 1) for tensor in output[:3])
        return states, torch.stack([hidden, cell], 1)

    def pack_encoder_output(self, encoded: Any) -> Any:
        tensors = encoded.states, *encoded.bypass.unbind(1), encoded.padding
        return tuple(tensor.transpose(0, 1) for tensor in tensors)


class _LogitsOnlySeq2Seq(_FairseqSeq2Seq):
    """For a decoder without `extract_features`: its features are its logits."""

    def find_target_hook_points(self) -> dict[str, HookPoint]:
        hook_points = [
            HookPoint(layer, True, extra_output_count=1) for layer in self.decoder.layers
        ]
        if self.decoder.normalize:
            hook_points[-1] = HookPoint(self.decoder.layer_norm, True)
        return {f"decoder.{depth}": point for depth, point in enumerate(hook_points, 1)}

    def compute_step_logits(self, tokens: Tensor, encoder_output: Any, state: Any) -> Tensor:
        logits, _ = self.decoder(tokens, encoder_out=encoder_output, incremental_state=state)
        return self.apply_adaptive_softmax(logits[:, -1])

    def compute_features(self, encoded: EncodedSources, tokens: Tensor) -> Tensor:
        return self.decoder(tokens, self.pack_encoder_output(encoded))[0]

    def compute_logits(self, features: Tensor) -> Tensor:
        return self.apply_adaptive_softmax(features)


class _ConvolutionalSeq2Seq(_LogitsOnlySeq2Seq):
    """The attention values are states plus embeddings. The bypass holds the embedding term."""

    is_time_first = False

    def list_hook_points(self) -> list[HookPoint | None]:
        return [None for _ in self.encoder.convolutions]  # No module returns a block's output.

    def find_target_hook_points(self) -> dict[str, HookPoint]:
        return {_DECODER_OUTPUT: HookPoint(self.decoder.fc2)} if self.decoder.fc2 else {}

    def unpack_encoder_output(self, output: Any) -> tuple[Tensor, Tensor]:
        states, attention_values = output["encoder_out"]
        return states, attention_values - states * sqrt(0.5)

    def pack_encoder_output(self, encoded: Any) -> Any:
        attention_values = encoded.bypass + encoded.states * sqrt(0.5)
        return {
            "encoder_out": (encoded.states, attention_values),
            "encoder_padding_mask": encoded.padding,
        }


_SEQ2SEQ_CLASSES = {
    LazyEncoder: _LazyLSTMSeq2Seq,
    LSTMEncoder: _LSTMSeq2Seq,
    TransformerEncoderBase: _FairseqSeq2Seq,
    LightConvEncoder: _LogitsOnlySeq2Seq,
    FConvEncoder: _ConvolutionalSeq2Seq,
}


def create_seq2seq(source: ModelComponent, target: ModelComponent, end_ids: list[int]) -> Seq2Seq:
    for encoder_class, seq2seq_class in _SEQ2SEQ_CLASSES.items():
        if isinstance(source.module, encoder_class):
            return seq2seq_class(source, target, end_ids)
    raise InputError(
        f"cannot translate with a {type(source.module).__name__}; expected an LSTM, a transformer "
        "or a convolutional encoder"
    )
