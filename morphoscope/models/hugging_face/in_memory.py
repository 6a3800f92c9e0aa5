"""Use a transformers model that is already in memory, without modifying it."""

import copy
from typing import Any

import torch
from torch import nn

from morphdata.errors import InputError
from morphdata.extras import import_extra
from morphoscope.models.config import ModelConfig
from morphoscope.models.hugging_face.loading import (
    PretrainedModel,
    initialize_network,
    unwrap_adapter,
)

_EXPECTED_MODEL = "a fairseq checkpoint's path, hf:NAME, or a transformers model with its tokenizer"


def adopt_network(network: Any, tokenizer: Any, config: ModelConfig) -> PretrainedModel:
    """Return a copy of the modules that shares the weights' memory with `network`."""
    if not isinstance(network, nn.Module):
        raise InputError(f"model is a {type(network).__name__}; expected {_EXPECTED_MODEL}")
    transformers = import_extra("transformers", "hf")
    network = getattr(network, "_orig_mod", network)  # The wrapper of `torch.compile`.
    if hasattr(network, "active_peft_config"):
        network = unwrap_adapter(network)
    if not isinstance(network, transformers.PreTrainedModel):
        raise InputError(f"model is a {type(network).__name__}; expected {_EXPECTED_MODEL}")
    tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # A multimodal model's processor.
    if not isinstance(tokenizer, transformers.PreTrainedTokenizerBase):
        actual = "missing" if tokenizer is None else f"a {type(tokenizer).__name__}"
        raise InputError(f"tokenizer is {actual}; expected the model's transformers tokenizer")
    if config.revision:
        raise InputError("revision applies only to hf:NAME; the model is already in memory")
    dtype = getattr(torch, config.model_dtype) if config.model_dtype else network.dtype
    if config.untrained:
        model_config = copy.deepcopy(network.config)
        replica = initialize_network(type(network), model_config, config.seed, dtype)
    else:
        replica = _copy_modules(network)
    if dtype != replica.dtype:
        for parameter in replica.parameters():  # Buffers, such as rotary frequencies, keep theirs.
            if type(parameter) is nn.Parameter and parameter.is_floating_point():
                parameter.data = parameter.data.to(dtype)
    return PretrainedModel(replica, copy.deepcopy(tokenizer), None, set())


def _copy_modules(network: nn.Module) -> Any:
    # `deepcopy` takes the objects in this table instead of copying them.
    shared: dict[int, Any] = {id(buffer): buffer for buffer in network.buffers()}
    for parameter in network.parameters():
        is_quantized = type(parameter) is not nn.Parameter
        alias = parameter if is_quantized else nn.Parameter(parameter.data, requires_grad=False)
        shared[id(parameter)] = alias
    for module in network.modules():
        hook = getattr(module, "_hf_hook", None)
        for part in getattr(hook, "hooks", [hook]):
            if (offloaded_weights := getattr(part, "weights_map", None)) is not None:
                shared[id(offloaded_weights)] = offloaded_weights
        for table in (module._forward_hooks, module._forward_pre_hooks):
            shared |= {id(function): function for function in table.values()}
    return copy.deepcopy(network, shared)
