"""The eraser and the steering direction of a run, as interventions on the model's two sides."""

from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path

from morphdata.errors import InputError
from morphdata.files.archive import read_archive
from morphdata.options import validate_option
from morphoscope.models.hook_points import Interventions
from morphoscope.models.plugin import convert_plugin_errors
from morphoscope.models.protocol import ModelAdapter
from morphoscope.translation.direction import Direction
from morphoscope.translation.options import TranslateOptions

type DirectionLike = str | Path | Direction


@dataclass(frozen=True)
class RunInterventions:
    source: Interventions = field(default_factory=dict)
    target: Interventions = field(default_factory=dict)
    direction_name: str | None = None  # The file's name, if any, and the digest.
    strength: float | None = None


NO_INTERVENTIONS = RunInterventions()


def get_direction_path(steer: DirectionLike | None) -> Path | None:
    if steer is None or isinstance(steer, Direction):
        return None
    return Path(validate_option("steer", steer, Path))


def load_interventions(
    model: ModelAdapter, options: TranslateOptions, steer: DirectionLike | None
) -> RunInterventions:
    """If the eraser and the direction apply to one layer, the eraser comes first."""
    options.validate_strength(steer)
    erasers = _load_eraser(model, options.eraser)
    if steer is None:
        return RunInterventions(erasers)
    path = get_direction_path(steer)
    direction = steer if isinstance(steer, Direction) else Direction.read(steer)
    if direction.checkpoint_hash != (actual_hash := model.metadata["checkpoint_hash"]):
        raise InputError(
            f"the direction was trained for {direction.model} with the weights "
            f"{direction.checkpoint_hash:.8}, but {model.name} has {actual_hash:.8}; "
            "run `morph-contrast steer` with this checkpoint and --model-dtype",
            path,
        )
    strength = 1.0 if options.strength is None else options.strength
    shift, layer = direction.create_shift(strength, model.seq2seq.device), direction.layer
    name = f"{path.name if path else 'direction'} ({direction.digest})"
    if direction.side == "target":
        return RunInterventions(erasers, {layer: shift}, name, strength)
    erase = erasers.get(layer, lambda states: states)
    return RunInterventions({**erasers, layer: lambda x: shift(erase(x))}, {}, name, strength)


def hash_eraser(path: Path | None) -> str | None:
    return sha256(path.read_bytes()).hexdigest()[:16] if path else None


def _load_eraser(model: ModelAdapter, path: Path | None) -> Interventions:
    """Return an eraser from `morph-probe erase`, keyed by the layer that it was fitted on."""
    if path is None:
        return {}
    with convert_plugin_errors():  # Deferred, since importing fairseq takes seconds.
        from fairseq_plugins.hooks.interventions import Eraser

        eraser = Eraser.read(str(path))
        eraser.check_origin(model.metadata["checkpoint_hash"])
    if str(read_archive(path).get("side")) == "target":
        message = "was fitted on a target-side dump, but --eraser applies to the source's states"
        raise InputError(f"{message}; fit it on a dump of the source", path)
    device = model.seq2seq.device
    eraser = replace(eraser, weight=eraser.weight.to(device), bias=eraser.bias.to(device))
    return {eraser.layer or list(model.seq2seq.hook_points)[-1]: eraser}
