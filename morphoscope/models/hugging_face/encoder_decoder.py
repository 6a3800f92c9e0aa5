"""Forced decoding and search with a Hugging Face encoder-decoder."""

from typing import Any

import torch
from torch import Tensor

from morphoscope.models.fast_linear import DistinctStates
from morphoscope.models.hook_points import HookPoint
from morphoscope.models.hugging_face.output_layer import OutputLayer
from morphoscope.models.inputs import Batch, ModelComponent
from morphoscope.models.seq2seq import EncodedSources, Seq2Seq, build_padding_mask
from morphoscope.models.trials import is_close, passes_trial


class EncoderDecoder(Seq2Seq):
    def __init__(
        self,
        output_layer: OutputLayer,
        source: ModelComponent,
        target: ModelComponent,
        ending: list[int],
        hook_points: dict[str, HookPoint],
        target_hook_points: dict[str, HookPoint],
    ):
        self.source, self.target, self.ending = source, target, ending
        self.hook_points, self.target_hook_points = hook_points, target_hook_points
        self._output_layer, self._encoder_output_class = output_layer, dict
        self.banned_ids = [i for i in output_layer.get_banned_ids() if i != ending[0]]
        self._shares_prefixes = self._uses_cache = True
        self._shares_prefixes = passes_trial(self._compare_shared_prefixes)
        if not self._shares_prefixes:
            self.is_batch_invariant = passes_trial(self._compare_shared_prefixes)
        self._uses_cache = passes_trial(self._compare_cached_steps)

    def run_encoder(self, source: Batch) -> EncodedSources:
        padding = build_padding_mask(source)
        output = self.source.module(input_ids=source.tokens, attention_mask=(~padding).long())
        self._encoder_output_class = type(output)
        return EncodedSources(output.last_hidden_state, padding)

    def run_decoder(
        self, encoded: EncodedSources, tokens: Tensor, **caching: Any
    ) -> tuple[Tensor, Any]:
        """Return the features (rows, tokens, feature_size), and the network's output."""
        mask = (~encoded.padding).long()
        return self._output_layer.compute_features(
            input_ids=mask,  # Never embedded. FSMT builds its causal mask only if this is given.
            encoder_outputs=self._encoder_output_class(last_hidden_state=encoded.states),
            attention_mask=mask,
            decoder_input_ids=tokens,
            **caching,
        )

    def compute_features(self, encoded: EncodedSources, tokens: Tensor) -> Tensor:
        return self.run_decoder(encoded, tokens, use_cache=False)[0]

    def compute_distinct_features(
        self, encoded: EncodedSources, sources: Tensor, tokens: Tensor, distinct: DistinctStates
    ) -> Tensor:
        if self._shares_prefixes:
            return super().compute_distinct_features(encoded, sources, tokens, distinct)
        return self.compute_features(encoded.select_rows(sources), tokens)[
            distinct.rows, distinct.tokens
        ]

    def compute_logits(self, features: Tensor) -> Tensor:
        return self._output_layer.compute_logits(features)

    def create_decoder(self, encoded: EncodedSources) -> _Steps:
        return _Steps(self, encoded, self._uses_cache)

    def _compare_shared_prefixes(self) -> bool:
        sources, targets = [list(range(4, 20)), [9, 5]], [range(4, 15), (6, 7, 8), (6, 7, 9, 5)]
        batched = self.force_targets(
            self.encode_sources(sources), [0, 1, 1], targets
        ).token_logprobs[2]
        (alone,) = self.force_targets(
            self.encode_sources(sources[1:]), [0], targets[2:]
        ).token_logprobs
        dtype = self._output_layer.network.dtype
        return is_close(batched[: len(alone)].to(dtype), alone.to(dtype))

    def _compare_cached_steps(self) -> bool:
        encoded, tokens = (
            self.encode_sources([[4, 5], [9, 5]]),
            self.target.build_batch([[6, 7], [8, 4]]).tokens,
        )
        decoder = self.create_decoder(encoded)
        for length in range(1, tokens.size(1)):
            decoder.compute_features(tokens[:, :length])
        decoder.keep_rows(torch.tensor([1], device=tokens.device))
        return is_close(
            decoder.compute_features(tokens[1:]), self.compute_features(encoded, tokens)[1:, -1]
        )


class _Steps:
    def __init__(self, model: EncoderDecoder, encoded: EncodedSources, uses_cache: bool):
        self._model, self._encoded, self._uses_cache = model, encoded, uses_cache
        self._cache: Any = None

    def compute_features(self, tokens: Tensor) -> Tensor:
        if not self._uses_cache:
            return self._model.compute_features(self._encoded, tokens)[:, -1]
        caching = {"cache": self._cache, "use_cache": True}
        features, output = self._model.run_decoder(self._encoded, tokens[:, -1:], **caching)
        self._cache = output.cache
        return features[:, -1]

    def compute_next_logits(self, tokens: Tensor) -> Tensor:
        return self._model.compute_logits(self.compute_features(tokens))

    def keep_rows(self, rows: Tensor) -> None:
        self._encoded = self._encoded.select_rows(rows)
        if self._uses_cache:
            self._cache.reorder_cache(rows)
