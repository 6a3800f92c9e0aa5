"""What the adapters of all Hugging Face models share."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from morphdata.errors import InputError
from morphoscope.models.config import ModelConfig
from morphoscope.models.hooks import Layer
from morphoscope.models.hugging_face.encoding import TextEncoder
from morphoscope.models.hugging_face.hidden_states import (
    build_embedding_layer,
    select_hidden_states,
)
from morphoscope.models.hugging_face.loading import OUTPUT_LAYER, PretrainedModel
from morphoscope.models.inputs import Batch, ModelComponent
from morphoscope.models.protocol import ModelAdapter
from morphoscope.models.seq2seq import build_padding_mask
from morphoscope.models.trials import is_close, passes_trial

_NO_LIMIT = 10**6  # A tokenizer without a limit reports a larger one.
TRIAL_SOURCES = [list(range(4, 28)), [9, 5]]


class HuggingFaceModel(ModelAdapter):
    network: Any

    def __init__(self, name: str, pretrained: PretrainedModel, config: ModelConfig):
        self.network, self._config, self._missing = (
            pretrained.full_network,
            config,
            pretrained.missing_weights,
        )
        self._base, self._encoder = pretrained.base_network, TextEncoder(pretrained.tokenizer)
        self._input_shapes: dict[bool, torch.Size] = {}  # Of the current pass, by `is_target`.
        self.name = Path(name).resolve().name
        self.files = [Path(name)] if Path(name).is_dir() else []
        self.metadata = {
            "checkpoint_hash": pretrained.hash_weights(),
            "model": f"hf:{name}",
            "revision": pretrained.revision,
            "model_dtype": str(self.network.dtype).removeprefix("torch."),
            "untrained_seed": config.untrained_seed,
            "prefix": config.prefix.strip(),
            "prompt": None,
            "source_language": config.source_lang,
            "target_language": config.target_lang,
            # Two models are never known to be seeds of one training, unless both are untrained.
            "training": f"hf:{name}|untrained" if config.untrained else None,
        }

    @cached_property
    def is_batch_invariant(self) -> bool:  # type: ignore[override]
        def compare_with_single_rows() -> bool:
            layers = dict([list(self.get_layers(self.source).items())[-1]])
            (padded,) = self.compute_states(TRIAL_SOURCES, None, layers).states.values()
            (alone,) = self.compute_states(TRIAL_SOURCES[1:], None, layers).states.values()
            return is_close(padded[1, : alone.size(1)], alone[0])

        return passes_trial(compare_with_single_rows)

    def _build_side(
        self, stack: Any, language: str | None, before: Sequence[int], after: Sequence[int]
    ) -> ModelComponent:
        # A submodule is named by its path in the model. A shared one has a path on each side.
        named_modules = list(self._base.named_modules(remove_duplicate=False))
        path = next(
            (f"{name}." * bool(name) for name, module in named_modules if module is stack), ""
        )
        return ModelComponent(
            module=stack,
            language=language,
            prefix=list(before),
            suffix=list(after),
            pad_id=self._encoder.tokenizer.pad_token_id or 0,
            unknown_id=self._encoder.unknown_id,
            max_tokens=self._get_position_count(stack),
            submodules={
                name: module
                for name, module in named_modules
                if name.startswith(path) and module is not stack
            },
        )

    def _get_position_count(self, stack: Any) -> int | None:
        config = getattr(stack, "config", self.network.config).get_text_config()
        count = getattr(config, "max_position_embeddings", None) or _NO_LIMIT
        # RoBERTa counts its positions from after the padding id.
        table = getattr(getattr(stack, "embeddings", None), "position_embeddings", None)
        if (padding_id := getattr(table, "padding_idx", None)) is not None:
            count -= padding_id + 1
        limit = min(count if count > 0 else _NO_LIMIT, self._encoder.tokenizer.model_max_length)
        return limit if limit < _NO_LIMIT else None

    def _build_layers(self, side: ModelComponent, role: str, depth: int) -> dict[str, Layer]:
        def read_states(index: int, _inputs: Any, output: Any) -> Tensor:
            return select_hidden_states(output, index, self._input_shapes[side.is_target])

        layers = {}
        if not side.is_target:
            layers["embedding"] = build_embedding_layer(self.network.get_input_embeddings())
        for index in range(1, depth + 1):
            reader = partial(read_states, -1 if index == depth else index)
            layers[f"{role}.{index}"] = Layer(side.module, reader)
        return layers

    def _run_stack(self, batch: Batch) -> Any:
        """Run the stack that reads the source, with all hidden states."""
        self._input_shapes[False] = batch.tokens.shape
        return run_stack(self.source.module, batch)

    @torch.no_grad()
    def _run_trial(self) -> Any:
        return self._run_stack(self.source.build_batch([[4, 5, 6]]))

    def _validate_output_layer(self) -> None:
        lacks_weights = any(
            key.startswith((OUTPUT_LAYER, "decoder.block")) for key in self._missing
        )
        if lacks_weights or not self.network.can_generate():
            reason = (
                "writes no text: it has no decoder with an output layer, and can only be dumped; "
                "a translation model in memory needs a class such as AutoModelForCausalLM"
            )
            raise InputError(reason, self.metadata["model"])


def run_stack(stack: Any, batch: Batch) -> Any:
    options = {"output_hidden_states": True, "return_dict": True}
    if getattr(getattr(stack, "config", None), "use_cache", False):
        options["use_cache"] = False
    return stack(
        input_ids=batch.tokens, attention_mask=(~build_padding_mask(batch)).long(), **options
    )
