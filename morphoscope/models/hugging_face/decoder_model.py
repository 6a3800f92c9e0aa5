"""The adapter of a decoder-only language model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedModel

from morphdata.files.text import Text
from morphoscope.models.config import ModelConfig
from morphoscope.models.hooks import Layer
from morphoscope.models.hugging_face.adapter import HuggingFaceModel, run_stack
from morphoscope.models.hugging_face.hidden_states import (
    find_embedding_hook_point,
    find_hook_points,
    select_hidden_states,
)
from morphoscope.models.hugging_face.language_model import LanguageModel
from morphoscope.models.hugging_face.loading import PretrainedModel
from morphoscope.models.hugging_face.output_layer import OutputLayer
from morphoscope.models.hugging_face.prompts import Template, build_decoder_template
from morphoscope.models.hugging_face.tokenization import ReplyTokenizer, TemplateTokenizer
from morphoscope.models.inputs import Batch, Ids, ModelComponent, SubwordEncoder, get_module_device
from morphoscope.models.protocol import ForwardOutput
from morphoscope.models.seq2seq import Seq2Seq
from morphoscope.models.trials import get_length_threshold

# Sharpens cosine similarities, so that a word's subwords do not add up to more than a match.
_ALIGNMENT_SHARPNESS = 50.0


class DecoderModel(HuggingFaceModel):
    """Both sides are positions of one sequence: the prompt, and then the translation."""

    def __init__(self, name: str, pretrained: PretrainedModel, config: ModelConfig):
        super().__init__(name, pretrained, config)
        self._template = template = build_decoder_template(config, pretrained.tokenizer)
        end_ids = _list_end_ids(self.network, pretrained.tokenizer)
        configured_bos_id = getattr(self.network.config.get_text_config(), "bos_token_id", None)
        bos_ids = pretrained.tokenizer.bos_token_id, configured_bos_id, *end_ids, 0
        bos_id = next(token_id for token_id in bos_ids if token_id is not None)
        self.pair_tokenizer = self._reply = ReplyTokenizer(self._encoder, template, end_ids, bos_id)
        self.source = self._build_side(get_text_stack(self.network), config.source_lang, [], [])
        self._prompted_source = replace(self.source)  # `create_text_encoder` tells the two apart.
        self.is_prompted = bool(
            config.prompt or config.prefix or config.separator or config.target_lang
        )
        self.length_threshold = get_length_threshold(self.network)
        self.metadata["is_decoder_only"] = True
        self.metadata["prompt"] = None if template == Template(between="\n") else str(template)

    @cached_property
    def target(self) -> ModelComponent:
        language, prefix = self._config.target_lang, [self.source.pad_id]
        return replace(self.source, language=language, prefix=prefix, is_target=True)

    @cached_property
    def seq2seq(self) -> Seq2Seq:
        self._validate_output_layer()

        def build_inputs(length: int) -> dict[str, Any]:
            tokens = self.source.build_batch([range(4, 4 + length)]).tokens
            return {"input_ids": tokens, "use_cache": False}

        output_layer = OutputLayer(self.network, build_inputs)
        stack, embedding = self.source.module, self.network.get_input_embeddings()
        hook_points = {"embedding": find_embedding_hook_point(stack, embedding)}
        hook_points |= find_hook_points(stack, "decoder", lambda: self._run_trial().hidden_states)
        sides, top_layer = (self._prompted_source, self.target), f"decoder.{self._depth}"
        return LanguageModel(output_layer, *sides, self._reply, hook_points, top_layer)

    @cached_property
    def _depth(self) -> int:
        return len(self._run_trial().hidden_states) - 1

    def get_layers(self, side: ModelComponent) -> dict[str, Layer]:
        layers = self._build_layers(self.source, "decoder", self._depth)
        return {
            name: layer for name, layer in layers.items() if layer.contextual or not side.is_target
        }

    def create_text_encoder(
        self, side: ModelComponent, text: Text, lines: Iterable[str]
    ) -> SubwordEncoder:
        if side.is_target:
            return self._reply
        if side is self.source and not self.is_prompted:
            return TemplateTokenizer(self._encoder, leading_ids=self._encoder.added_ids[0])
        # A space before the translation belongs to its first token.
        before, after = self._template.before, self._template.between.rstrip(" ")
        return TemplateTokenizer(self._encoder, before, after, self._reply.leading_ids)

    def compute_states(
        self, sources: Sequence[Ids], targets: Sequence[Ids] | None, layers: Mapping[str, Layer]
    ) -> ForwardOutput:
        """With `targets`, the states and the alignment scores cover the whole sequences."""
        if targets is None:
            return super().compute_states(sources, None, layers)
        sequences = [[*source, *target] for source, target in zip(sources, targets, strict=True)]
        middle = self.get_layers(self.source)[f"decoder.{(self._depth + 1) // 2}"]
        states = super().compute_states(sequences, None, {**layers, "alignment": middle}).states
        batch = self.source.build_batch(sequences)
        source_lengths = batch.lengths.new_tensor(list(map(len, sources)))
        return ForwardOutput(
            states, _score_alignments(states.pop("alignment"), source_lengths, batch.lengths)
        )

    def forward(self, source: Batch, target: Batch | None) -> ForwardOutput:
        self._run_stack(source)
        return ForwardOutput({})


def get_text_stack(network: Any) -> Any:
    """Return the module that maps token ids to the top layer's states."""
    if network.base_model is not network or not network.can_generate():
        return network.base_model
    # Llama 4's `base_model` is the whole model.
    stacks = (module for module in network.modules() if isinstance(module, PreTrainedModel))
    text_stacks = (stack for stack in stacks if stack.main_input_name == "input_ids")
    embedding = network.get_input_embeddings()
    return [stack for stack in text_stacks if embedding in stack.modules()][-1]


@torch.no_grad()
def is_causal(network: Any) -> bool:
    """Test whether a token's state ignores the next token. Configurations do not reliably say."""
    if network.config.is_encoder_decoder:
        return False
    stack, device = get_text_stack(network), get_module_device(network)
    tokens, lengths = torch.tensor([[4, 5, 6], [4, 5, 7]], device=device), torch.tensor([3, 3])
    output = run_stack(stack, Batch(tokens, lengths.to(device)))
    first, second = select_hidden_states(output, -1, tokens.shape).float()
    # Rounding can differ between rows, but is far smaller than any effect of the last token.
    errors = (first - second).norm(dim=-1)
    return bool(errors[1] <= max(1e-6 * first[1].norm(), 1e-4 * errors[2]))


def _list_end_ids(network: Any, tokenizer: Any) -> list[int]:
    """The tokenizer's end token comes first."""
    end_ids: list[int] = []
    config = network.config.get_text_config(decoder=True)
    for source in (tokenizer, getattr(network, "generation_config", config)):
        if (value := getattr(source, "eos_token_id", None)) is not None:
            end_ids += [value] if isinstance(value, int) else value
    return end_ids


def _score_alignments(states: Tensor, source_lengths: Tensor, lengths: Tensor) -> Tensor:
    """Return (sentences, tokens, tokens): how much each next token's state resembles each other.

    Unlike attention, this exists in every architecture.
    """
    positions = torch.arange(states.size(1), device=lengths.device)
    is_source = positions < source_lengths[:, None]
    is_target = ~is_source & (positions < lengths[:, None])
    states = functional.normalize(states.to(lengths.device).float(), dim=-1)
    for mask in (is_source[..., None], is_target[..., None]):  # Removes each language's mean.
        mean = (states * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True).clamp(min=1)
        states = states - mean * mask
    states = functional.normalize(states, dim=-1)
    similarities = (states @ states.mT).roll(-1, 1).masked_fill(~is_source[:, None], -1)
    return (_ALIGNMENT_SHARPNESS * similarities).softmax(-1)
