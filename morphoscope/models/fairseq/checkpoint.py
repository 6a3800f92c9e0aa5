"""Load a checkpoint of any fairseq release, without fairseq's commands."""

import pickle
import re
from argparse import Namespace
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path
from typing import Any

from fairseq import models, utils
from fairseq.models.lstm import LSTMModel
from fairseq.models.transformer import TransformerModel
from omegaconf import OmegaConf

from fairseq_plugins import safe_loading
from fairseq_plugins.dictionaries import STATE_KEY, check_dictionaries, compute_dictionary_state
from fairseq_plugins.errors import UsageError
from fairseq_plugins.models.initialization import SkipInitialization
from fairseq_plugins.models.lazy_lstm import LazyLSTM
from morphdata.errors import InputError
from morphoscope.models.config import ModelConfig
from morphoscope.models.fairseq.adapter import FairseqModel
from morphoscope.models.fairseq.dictionary_check import validate_dictionaries
from morphoscope.models.fairseq.tasks import TASK_SPEC_BUILDERS, SavedTask, TaskSpec

_TRAINING_OPTION_GROUPS = [
    *("common", "distributed_training", "dataset", "optimization", "checkpoint"),
    *("model", "task", "criterion", "optimizer", "lr_scheduler"),
]
# Published checkpoints name architectures that fairseq released under another name.
_ARCHITECTURE_ALIASES = {"denoising_large": "mbart_large"}
# Words in the names of options that only control logging, saving or process launch.
_IGNORED_OPTION_WORDS = frozenset(
    [
        *("seed", "dir", "logdir", "log", "save", "saved", "keep", "checkpoints", "wandb", "aim"),
        *("azureml", "progress", "workers", "buffer", "dump", "rank", "port", "method", "device"),
        "plasma",
    ]
)


def load_checkpoint(path: Path, config: ModelConfig) -> FairseqModel:
    """Load the checkpoint at `path`, with the dictionaries in `config.data` or next to it."""
    data_directory = config.data or path.parent
    if not data_directory.is_dir():
        raise InputError("no such directory", data_directory)
    checkpoint = _read_checkpoint(path)
    if not any(data_directory.glob("*dict*")):
        raise InputError("has no dictionaries; pass their directory as --data", data_directory)
    # Before fairseq 0.11, a checkpoint stored one flat namespace of options.
    groups = checkpoint.get("cfg") or dict.fromkeys(("common", "task", "model"), checkpoint["args"])
    task_options, model_options = _to_dict(groups["task"]), _to_dict(groups["model"])
    task_name = task_options.get("task") or task_options.get("_name") or "translation"
    if task_name not in TASK_SPEC_BUILDERS:
        expected = ", ".join(TASK_SPEC_BUILDERS)
        raise InputError(f"its task is {task_name}; expected one of: {expected}", path)
    for key in ("arch", "_name"):
        if model_options.get(key) in _ARCHITECTURE_ALIASES:
            model_options[key] = _ARCHITECTURE_ALIASES[model_options[key]]
    architecture = model_options.get("arch") or model_options.get("_name")
    if architecture not in models.ARCH_MODEL_REGISTRY:
        raise InputError(f"its architecture, {architecture}, is not registered in fairseq", path)
    embedding_count = len(checkpoint["model"].get("encoder.embed_tokens.weight", ()))
    saved_task = SavedTask(task_options, checkpoint.get("task_state", {}), embedding_count, path)
    task = TASK_SPEC_BUILDERS[task_name](saved_task, data_directory, config)
    check_dictionaries(task, saved_task.state, data_directory)

    model_options |= {"precision": "fp32", "encoder_embed_path": None, "decoder_embed_path": None}
    is_flat = isinstance(groups["model"], Namespace)
    model_config = Namespace(**model_options) if is_flat else OmegaConf.create(model_options)
    try:
        network = _build_network(task, model_config, checkpoint["model"], config.untrained_seed)
    except UsageError:
        raise
    except (RuntimeError, ValueError) as error:
        message = f"its model does not fit the dictionaries in {data_directory}"
        raise InputError(f"{message} ({str(error).splitlines()[-1].strip()})", path) from None
    if not isinstance(network.float().eval(), models.FairseqEncoderDecoderModel):
        raise InputError(f"its architecture, {architecture}, is not an encoder-decoder", path)

    parameter_count = sum(weight.numel() for weight in network.encoder.parameters())
    metadata: dict[str, Any] = {
        "model": f"{architecture}|{parameter_count}|{compute_dictionary_state(task)['source'][:8]}"
    }
    metadata |= {"update": 0, "training_seed": None, "untrained_seed": config.untrained_seed}
    stage = "untrained"
    if not config.untrained:
        metadata["update"] = checkpoint.get("optimizer_history", [{}])[-1].get("num_updates")
        metadata["training_seed"] = _to_dict(groups.get("common", {})).get("seed")
        stage = "best" if path.name == "checkpoint_best.pt" else str(metadata["update"])
    metadata["training"] = f"{_compute_training_digest(groups, task)}|{stage}"
    model = FairseqModel(task, network.encoder, network.decoder, data_directory, config, **metadata)
    model.files = [path, data_directory, *filter(None, [config.subwords, config.target_subwords])]
    if STATE_KEY not in saved_task.state and not config.trust_dictionaries:
        validate_dictionaries(model, network, task, checkpoint, data_directory)
    return model


def _compute_training_digest(groups: Any, task: TaskSpec) -> str:
    """Hash the options and the data. Runs that differ only in their seed get equal digests."""
    options = [
        (group, name, str(value))
        for group in _TRAINING_OPTION_GROUPS
        for name, value in _to_dict(groups.get(group) or {}).items()
        if name != "data" and _IGNORED_OPTION_WORDS.isdisjoint(name.split("_"))
    ]
    # The symbol counts identify the training corpus independently of its path.
    dictionaries = task.source_dictionary, task.target_dictionary
    entries = [(dictionary.symbols, dictionary.count) for dictionary in dictionaries]
    return sha256(repr((sorted(options), entries)).encode()).hexdigest()[:16]


def _to_dict(options: Any) -> dict[str, Any]:
    return dict(vars(options) if isinstance(options, Namespace) else options)


def _build_network(
    task: TaskSpec, options: Any, weights: dict[str, Any], untrained_seed: int | None
) -> Any:
    if isinstance(options, Namespace):  # Set the defaults of options that older releases lacked.
        models.ARCH_CONFIG_REGISTRY[options.arch](options)
    if untrained_seed is not None:
        with utils.set_torch_seed(untrained_seed):
            return models.build_model(options, task)
    model_class = models.ARCH_MODEL_REGISTRY.get(getattr(options, "arch", None))
    if model_class is LazyLSTM:
        return LazyLSTM.build_model(options, task, weights)
    # Another class may have random tensors that a checkpoint does not overwrite.
    with SkipInitialization() if model_class in (LSTMModel, TransformerModel) else nullcontext():
        network = models.build_model(options, task)
    network.load_state_dict(weights, strict=True, model_cfg=options)
    return network


def _read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        # With mmap, the optimizer state, two thirds of the file, is mostly never read.
        checkpoint = safe_loading.load(path, mmap=True)
    except pickle.UnpicklingError as error:
        if not (classes := re.findall(r"GLOBAL (\S+)", str(error))):
            raise InputError("is truncated or is not a checkpoint", path) from None
        raise InputError(f"contains a class that is not safe to load: {classes[0]}", path) from None
    except Exception:  # Unpickling arbitrary bytes can raise any exception.
        raise InputError("is truncated or is not a checkpoint", path) from None
    if not (
        isinstance(checkpoint, dict)
        and "model" in checkpoint
        and (checkpoint.get("cfg") or checkpoint.get("args"))
    ):
        raise InputError("is not a fairseq checkpoint: expected `model`, and `cfg` or `args`", path)
    return checkpoint
