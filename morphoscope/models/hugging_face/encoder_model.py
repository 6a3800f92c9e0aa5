"""The adapter of a Hugging Face encoder, with or without a decoder."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from morphdata.errors import InputError
from morphdata.files.text import Text
from morphoscope.models.config import ModelConfig
from morphoscope.models.hook_points import HookPoint
from morphoscope.models.hooks import Layer
from morphoscope.models.hugging_face.adapter import TRIAL_SOURCES, HuggingFaceModel
from morphoscope.models.hugging_face.encoder_decoder import EncoderDecoder
from morphoscope.models.hugging_face.encoding import TextEncoder
from morphoscope.models.hugging_face.hidden_states import (
    find_embedding_hook_point,
    find_hook_points,
)
from morphoscope.models.hugging_face.languages import (
    build_target_tokenizer,
    find_target_tag,
    select_language,
)
from morphoscope.models.hugging_face.loading import PretrainedModel
from morphoscope.models.hugging_face.output_layer import OutputLayer
from morphoscope.models.hugging_face.prompts import SOURCE_FIELD, build_encoder_template
from morphoscope.models.hugging_face.tokenization import TemplateTokenizer
from morphoscope.models.inputs import Batch, Ids, ModelComponent
from morphoscope.models.protocol import ForwardOutput
from morphoscope.models.seq2seq import Seq2Seq, build_padding_mask
from morphoscope.models.trials import is_close


class EncoderModel(HuggingFaceModel):
    """An encoder, such as BERT, or an encoder-decoder."""

    def __init__(self, name: str, pretrained: PretrainedModel, config: ModelConfig):
        language = select_language(pretrained.tokenizer, config.source_lang, "source")
        super().__init__(name, pretrained, config)
        self._has_decoder = self.network.config.is_encoder_decoder
        # MADLAD's encoder can be dumped without a tag. Marian's is trained with one in each line.
        is_tag_required = self.network.config.model_type == "marian"
        tag = (
            find_target_tag(pretrained.tokenizer, config, is_tag_required)
            if self._has_decoder
            else ""
        )
        self._template = template = build_encoder_template(config, tag)
        stack = self.network.get_encoder() if self._has_decoder else self._base
        self.source = self._build_side(stack, language, *self._encoder.added_ids)
        self.metadata["source_language"] = language
        if config.prompt:
            self.metadata["prompt"] = f"{template.before}{SOURCE_FIELD}{template.between}"

    @cached_property
    def _target_encoder(self) -> TextEncoder:
        return TextEncoder(build_target_tokenizer(self._encoder.tokenizer), is_target=True)

    @cached_property
    def target(self) -> ModelComponent:
        if not self._has_decoder or any(key.startswith("decoder.block") for key in self._missing):
            raise InputError("forced decoding needs a model with a decoder", self.metadata["model"])
        find_target_tag(self._encoder.tokenizer, self._config, is_required=True)
        language = select_language(self._encoder.tokenizer, self._config.target_lang, "target")
        before, after = self._target_encoder.added_ids
        start_id = self._find_start_id([*before, self._target_encoder.unknown_id, *after])
        side = self._build_side(self.network.get_decoder(), language, [start_id, *before], [])
        return replace(side, is_target=True)

    def _find_start_id(self, labels: list[int]) -> int:
        """mBART's decoder starts with the last token of its labels."""
        config = self.network.config
        if config.model_type in ("mbart", "plbart"):
            return labels[-1]
        generation_config = getattr(self.network, "generation_config", None)
        for attribute in ("decoder_start_token_id", "bos_token_id"):
            for source in (config, config.get_text_config(decoder=True), generation_config):
                if (token_id := getattr(source, attribute, None)) is not None:
                    return token_id
        raise InputError("its configuration has no decoder_start_token_id", self.metadata["model"])

    @cached_property
    def seq2seq(self) -> Seq2Seq:
        self._validate_output_layer()
        if not self._has_decoder:
            reason = "writes no text: each token attends to later ones, so it can only be dumped"
            raise InputError(reason, self.metadata["model"])
        target, stack = self.target, self.source.module  # `target` sets the ending's language.
        ending = self._target_encoder.added_ids[1] or [self._encoder.tokenizer.eos_token_id]
        embedding = self.network.get_input_embeddings()
        hook_points = {"embedding": find_embedding_hook_point(stack, embedding)}
        hook_points |= find_hook_points(stack, "encoder", lambda: self._run_trial().hidden_states)
        hook_points[f"encoder.{self._source_depth}"] = HookPoint(stack)
        output_layer = self._output_layer  # Its trials must not run among those of the decoder.
        target_hook_points = find_hook_points(target.module, "decoder", self._run_decoder_trial)
        target_hook_points |= output_layer.get_hook_points(f"decoder.{self._target_depth}")
        return EncoderDecoder(
            output_layer, self.source, target, ending, hook_points, target_hook_points
        )

    @cached_property
    def _source_depth(self) -> int:
        return len(self._run_trial().hidden_states) - 1

    @cached_property
    def _target_depth(self) -> int:
        return len(self._run_decoder_trial()) - 1

    @torch.no_grad()
    def _run_decoder_trial(self) -> Sequence[Tensor]:
        batches = self.source.build_batch([[4]]), self.target.build_batch([[4, 5]])
        return self._run_decoder(*batches, False).decoder_hidden_states

    def get_layers(self, side: ModelComponent) -> dict[str, Layer]:
        if side.is_target:
            return self._build_layers(side, "decoder", self._target_depth)
        return self._build_layers(side, "encoder", self._source_depth)

    def create_text_encoder(
        self, side: ModelComponent, text: Text, lines: Iterable[str]
    ) -> TemplateTokenizer:
        if side.is_target:
            return TemplateTokenizer(self._target_encoder)
        return TemplateTokenizer(self._encoder, self._template.before, self._template.between)

    def forward(self, source: Batch, target: Batch | None) -> ForwardOutput:
        if target is None:
            self._run_stack(source)
            return ForwardOutput({})
        output = self._run_decoder(source, target, output_attentions=self._is_eager_equivalent)
        return ForwardOutput({}, _get_attention(output) if self._is_eager_equivalent else None)

    @torch.no_grad()
    def compute_states(
        self, sources: Sequence[Ids], targets: Sequence[Ids] | None, layers: Mapping[str, Layer]
    ) -> ForwardOutput:
        if targets is None or self._is_eager_equivalent:
            return super().compute_states(sources, targets, layers)
        output = self._run_decoder(
            self.source.build_batch(sources), self.target.build_batch(targets), True
        )
        return ForwardOutput(
            super().compute_states(sources, targets, layers).states, _get_attention(output)
        )

    @cached_property
    def _is_eager_equivalent(self) -> bool:
        """Only eager attention returns its weights. In T5Gemma, it alone also caps the scores."""
        batches = self.source.build_batch(TRIAL_SOURCES), self.target.build_batch(TRIAL_SOURCES)
        with torch.no_grad():
            eager, default = (self._run_decoder(*batches, flag) for flag in (True, False))
        return is_close(eager.decoder_hidden_states[-1][0], default.decoder_hidden_states[-1][0])

    @cached_property
    def _output_layer(self) -> OutputLayer:
        def build_inputs(length: int) -> dict[str, Any]:
            source, target = self.source.build_batch([[4, 5]]), self.target.build_batch([[6, 7]])
            tokens = target.tokens[:, :length]
            return {"input_ids": source.tokens, "decoder_input_ids": tokens, "use_cache": False}

        return OutputLayer(self.network, build_inputs)

    def _run_decoder(self, source: Batch, target: Batch, output_attentions: bool) -> Any:
        inputs = {
            "input_ids": source.tokens,
            "attention_mask": (~build_padding_mask(source)).long(),
            "decoder_input_ids": target.tokens,
            "output_hidden_states": True,
            "output_attentions": output_attentions,
            "use_cache": False,
        }
        self._input_shapes = {False: source.tokens.shape, True: target.tokens.shape}
        implementation = self.network.config._attn_implementation
        try:
            if output_attentions:
                self.network.set_attn_implementation("eager")
            if self._base is not self.network or not self.network.can_generate():
                return self._base(**inputs)
            return self._output_layer.compute_features(**inputs)[1]
        finally:
            if output_attentions:
                self.network.set_attn_implementation(implementation)


def _get_attention(output: Any) -> Tensor:
    return output.cross_attentions[-1].float().mean(1)
