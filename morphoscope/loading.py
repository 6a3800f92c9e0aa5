"""Load a model of any family."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from morphdata.errors import InputError
from morphdata.extras import import_extra
from morphoscope.models.config import ModelConfig, ModelDtype
from morphoscope.models.imports import pause_garbage_collection
from morphoscope.models.plugin import convert_plugin_errors

if TYPE_CHECKING:
    from torch import nn

    from morphoscope.model import Model
    from morphoscope.models.protocol import ModelAdapter

_HUGGING_FACE = "hf:"
_FAIRSEQ_OPTIONS = "data", "subwords", "target_subwords"
_HUGGING_FACE_OPTIONS = "prompt", "prefix", "separator", "model_dtype", "revision"


def load(
    model: str | os.PathLike[str] | nn.Module,
    *,
    tokenizer: Any = None,
    data: str | Path | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    prompt: str | None = None,
    chat: bool = True,
    prefix: str = "",
    separator: str | None = None,
    model_dtype: ModelDtype | None = None,
    revision: str | None = None,
    subwords: str | Path | None = None,
    target_subwords: str | Path | None = None,
    trust_dictionaries: bool = False,
    untrained: bool = False,
    seed: int = 1,
    device: str | None = None,
) -> Model:
    """Load a model. No code that comes with it is run.

    Args:
        model: A fairseq checkpoint; `hf:` and the name or directory of a Hugging Face model or a
            PEFT adapter; or a transformers model in memory, which is not modified.
        tokenizer: The tokenizer of a model in memory.
        data: The directory of a checkpoint's dictionaries. Default: the checkpoint's own.
        source_lang: The source language of a multilingual model, as any ISO 639 code.
        target_lang: Its target language. For a language model, these select a default prompt.
        prompt: Text that contains `{source}`. For a chat model, it is the user's turn.
        chat: Whether to apply the tokenizer's chat template.
        prefix: Literal text before the prompt or the source, such as few-shot examples.
        separator: Literal text between a language model's source and its translation.
        model_dtype: The type of the weights. Default: float32, or that of a model in memory.
        revision: A branch, tag or commit on the Hugging Face hub.
        subwords: A checkpoint's SentencePiece model or BPE codes, if `data` lacks them.
        target_subwords: The same for the target.
        trust_dictionaries: Skip the check that a plain fairseq checkpoint's weights fit `data`.
        untrained: Initialize the weights randomly, as a control.
        seed: The seed of that initialization.
        device: Such as `cuda:1`. `auto` distributes a Hugging Face model over all devices.
            Default: a GPU if there is one. A model in memory stays on its devices.

    Returns:
        The model, in evaluation mode.
    """
    arguments = locals()
    if type(model_dtype).__module__ == "torch":
        arguments["model_dtype"] = str(model_dtype).removeprefix("torch.")
    config = ModelConfig.from_arguments(arguments)
    with pause_garbage_collection():  # Deferred, so that `--help` does not import torch.
        from morphoscope.model import Model

    return Model(_load_adapter(model, tokenizer, config))


def _load_adapter(model: object, tokenizer: Any, config: ModelConfig) -> ModelAdapter:
    name = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    if name is not None and tokenizer is not None:
        raise InputError(f"tokenizer applies only to a model in memory; {name} has its own")
    if name is not None and not name.startswith(_HUGGING_FACE):
        _reject_options(config, _HUGGING_FACE_OPTIONS, "Hugging Face models")
        return _load_checkpoint(Path(name), config)
    _reject_options(config, _FAIRSEQ_OPTIONS, "fairseq checkpoints")
    with pause_garbage_collection():  # Deferred, since transformers is optional.
        import_extra("transformers", "hf")
        from morphoscope.models.hugging_face import factory

    if name is None:
        return factory.adopt_model(model, tokenizer, config)
    return factory.load_named_model(name.removeprefix(_HUGGING_FACE), config)


def _reject_options(config: ModelConfig, names: tuple[str, ...], family: str) -> None:
    for name in names:
        if getattr(config, name):
            raise InputError(f"--{name.replace('_', '-')} applies only to {family}; remove it")


def _load_checkpoint(path: Path, config: ModelConfig) -> ModelAdapter:
    if not path.is_file():
        raise InputError(f"no such file; for a Hugging Face model, write hf:{path}", path)
    with convert_plugin_errors():  # Deferred, since importing fairseq takes seconds.
        from morphoscope.models.fairseq.checkpoint import load_checkpoint
        from morphoscope.models.inputs import move_to_device

        model = load_checkpoint(path, config)
    move_to_device(model.network.requires_grad_(False), config.device)
    return model
