"""Create the adapter that fits a Hugging Face model."""

from typing import Any

import torch

from morphdata.errors import InputError
from morphoscope.models.config import ModelConfig
from morphoscope.models.hugging_face.decoder_model import DecoderModel, is_causal
from morphoscope.models.hugging_face.encoder_model import EncoderModel
from morphoscope.models.hugging_face.in_memory import adopt_network
from morphoscope.models.hugging_face.loading import ALL_DEVICES, PretrainedModel, load_pretrained
from morphoscope.models.hugging_face.speed import optimize_modules
from morphoscope.models.inputs import move_to_device
from morphoscope.models.protocol import ModelAdapter


def load_named_model(name: str, config: ModelConfig) -> ModelAdapter:
    device_map = ALL_DEVICES if config.device == ALL_DEVICES and not config.untrained else None
    dtype = config.model_dtype or "float32"
    pretrained = load_pretrained(name, config.untrained_seed, config.revision, dtype, device_map)
    if device_map is None:
        optimize_modules(pretrained.full_network)
        move_to_device(
            pretrained.full_network, None if config.device == ALL_DEVICES else config.device
        )
    return _build_adapter(name, pretrained, config)


def adopt_model(network: Any, tokenizer: Any, config: ModelConfig) -> ModelAdapter:
    """The weights stay on their devices, unless `config.device` names another."""
    pretrained = adopt_network(network, tokenizer, config)
    if config.device not in (None, ALL_DEVICES):
        if any(hasattr(module, "_hf_hook") for module in pretrained.full_network.modules()):
            raise InputError(f"device is {config.device}, but accelerate has placed the model")
        move_to_device(pretrained.full_network, config.device)
    model = _build_adapter(
        pretrained.full_network.name_or_path or type(pretrained.full_network).__name__,
        pretrained,
        config,
    )
    model.files = []
    return model


def _build_adapter(name: str, pretrained: PretrainedModel, config: ModelConfig) -> ModelAdapter:
    network = pretrained.full_network.eval()
    for parameter in network.parameters():
        if type(parameter) is torch.nn.Parameter:  # Others are shared with the user's model.
            parameter.requires_grad_(False)
    network.config.return_dict = True
    if network.main_input_name != "input_ids":
        message = f"reads {network.main_input_name}; expected a model that reads text"
        raise InputError(message, f"hf:{name}")
    adapter_class = DecoderModel if is_causal(network) else EncoderModel
    return adapter_class(name, pretrained, config)
