"""Load a model's weights and tokenizer, without running any code from its repository."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from morphdata.errors import InputError
from morphdata.extras import import_extra

# Weights that a checkpoint may lack, because no hidden state depends on them.
_OPTIONAL_WEIGHTS = ("pooler", "embed_positions", "final_logits_bias")
OUTPUT_LAYER = "lm_head."
ALL_DEVICES = "auto"  # As `device`: accelerate distributes the layers.


@dataclass(frozen=True)
class PretrainedModel:
    full_network: Any  # With the output layer, if there is one.
    tokenizer: Any
    revision: str | None  # The hub's commit. A directory has none.
    missing_weights: set[str]  # Weights that the checkpoint lacks, and which are therefore random.

    @property
    def base_network(self) -> Any:
        return self.full_network.base_model

    def hash_weights(self) -> str:
        """Hash the weights that hidden states depend on, as float32."""
        digest = hashlib.sha256()
        for name, _ in self.base_network.named_parameters():
            if name not in self.missing_weights and not name.startswith(OUTPUT_LAYER):
                module_name, _, attribute = name.rpartition(".")
                weight = read_weight(self.base_network.get_submodule(module_name), attribute)
                digest.update(weight.cpu().float().contiguous().numpy().data)
        return digest.hexdigest()


def read_weight(module: nn.Module, attribute: str) -> Tensor:
    """Return a parameter's values, even if accelerate has offloaded them."""
    if not getattr(module, attribute).is_meta:
        return getattr(module, attribute).detach()
    with import_extra("accelerate.utils", "hf").align_module_device(module, "cpu"):
        return getattr(module, attribute).detach()


def load_pretrained(
    name: str,
    untrained_seed: int | None,
    revision: Any = None,
    dtype: str = "float32",
    device_map: str | None = None,
    *,
    with_masked_output: bool = False,
) -> PretrainedModel:
    """Load a model or a PEFT adapter, from the hub or from a directory.

    With `with_masked_output`, a masked language model keeps its output layer.
    """
    transformers = import_extra("transformers", "hf")
    if revision and Path(name).is_dir():
        raise InputError("is a directory, which has no revisions; remove --revision", f"hf:{name}")
    with _silence_logging(transformers), _convert_errors(name):
        # Resolved once, so that every file comes from the commit that the manifest records.
        revision = transformers.utils.hub.resolve_revision(name, revision=revision)
        if transformers.utils.find_adapter_config_file(name, revision=revision):
            return _load_adapter(name, untrained_seed, revision, dtype, device_map)
        commit = getattr(revision, "resolved", None)
        options = {"trust_remote_code": False, "revision": revision}
        config = transformers.AutoConfig.from_pretrained(name, **options)
        _reset_kernels(transformers, config)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        model_class, torch_dtype = _select_auto_class(transformers, config), getattr(torch, dtype)
        if with_masked_output and is_masked_language_model(config):
            model_class = transformers.AutoModelForMaskedLM
        if untrained_seed is not None:
            network = initialize_network(model_class, config, untrained_seed, torch_dtype)
            return PretrainedModel(network, tokenizer, commit, set())
        options |= {"config": config, "dtype": torch_dtype, "device_map": device_map}
        network, report = model_class.from_pretrained(name, output_loading_info=True, **options)
    missing = {key.removeprefix(f"{network.base_model_prefix}.") for key in report["missing_keys"]}
    optional_prefixes = (OUTPUT_LAYER, "decoder.") if config.is_encoder_decoder else OUTPUT_LAYER
    required = [
        key
        for key in missing
        if not key.startswith(optional_prefixes) and not any(map(key.count, _OPTIONAL_WEIGHTS))
    ]
    if required:
        message = f"lacks weights such as {min(required)}, which would be random"
        raise InputError(message, f"hf:{name}")
    return PretrainedModel(network, tokenizer, commit, missing)


def is_masked_language_model(config: Any) -> bool:
    return any(name.endswith("ForMaskedLM") for name in config.architectures or ())


def initialize_network(model_class: Any, config: Any, seed: int, dtype: torch.dtype) -> Any:
    """Return a randomly initialized network. `model_class` is an auto class or a model's class."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        if hasattr(model_class, "from_config"):
            return model_class.from_config(config, dtype=dtype, trust_remote_code=False)
        return model_class._from_config(config, dtype=dtype)


def unwrap_adapter(network: Any) -> Any:
    """Return the transformers model of a `PeftModel`, whose layers contain the adapter."""
    config = network.active_peft_config
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise InputError(
            f"a PEFT adapter of type {config.peft_type.value} changes the input sequence; "
            "expected one that changes the layers, such as LoRA or IA3"
        )
    return network.get_base_model()


def _load_adapter(
    name: str, untrained_seed: int | None, revision: Any, dtype: str, device_map: str | None
) -> PretrainedModel:
    transformers, peft = import_extra("transformers", "hf"), import_extra("peft", "hf")
    config = peft.PeftConfig.from_pretrained(name, revision=revision)
    if not config.base_model_name_or_path or config.base_model_name_or_path == name:
        raise InputError("the adapter's configuration names no base model", f"hf:{name}")
    # These options name Python modules, which PEFT would import.
    if getattr(config, "megatron_config", None):
        raise InputError("the adapter needs code outside PEFT, which is never run", f"hf:{name}")
    pretrained = load_pretrained(
        config.base_model_name_or_path, untrained_seed, config.revision, dtype, device_map
    )
    tokenizer, network = pretrained.tokenizer, pretrained.full_network
    options = {"revision": revision, "_raise_exceptions_for_missing_entries": False}
    if transformers.utils.cached_file(name, "tokenizer_config.json", **options):
        options = {"revision": revision, "trust_remote_code": False}
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    if untrained_seed is None:
        if len(tokenizer) > network.get_input_embeddings().num_embeddings:
            network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        options = {"config": config, "revision": revision, "torch_device": "cpu"}
        network = unwrap_adapter(peft.PeftModel.from_pretrained(network, name, **options))
    commit = getattr(revision, "resolved", None)
    return replace(pretrained, full_network=network, tokenizer=tokenizer, revision=commit)


def _reset_kernels(transformers: Any, config: Any) -> None:
    """These attributes can name a kernel on the hub, which would be downloaded and run."""
    config._attn_implementation = config._experts_implementation = None
    for value in vars(config).values():
        if isinstance(value, transformers.PreTrainedConfig):
            _reset_kernels(transformers, value)


def _select_auto_class(transformers: Any, config: Any) -> Any:
    if type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForSeq2SeqLM
    # BERT also has a causal class, so the checkpoint's own architecture decides.
    architectures = config.architectures or ()
    for mapping, auto_class in (
        (transformers.MODEL_FOR_CAUSAL_LM_MAPPING, transformers.AutoModelForCausalLM),
        (
            transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
            transformers.AutoModelForImageTextToText,
        ),
    ):
        if type(config) in mapping and mapping[type(config)].__name__ in architectures:
            return auto_class
    if any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in architectures):
        return transformers.AutoModelForCausalLM
    return transformers.AutoModel


@contextmanager
def _silence_logging(transformers: Any) -> Iterator[None]:
    """transformers would list the weights of the task heads that are deliberately not loaded."""
    logging = transformers.utils.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


@contextmanager
def _convert_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The hub, its client and each file format have their own classes.
        reason = " ".join(str(error).split())[:300]
        if "trust_remote_code" in str(error):
            reason = "it needs code from its repository, which is never run"
        hint = "check its name or directory, its revision and the network"
        raise InputError(f"cannot be opened; {hint} ({reason})", f"hf:{name}") from None
