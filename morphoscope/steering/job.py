"""Train a steering direction, and select its layer and strength on held-out pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np
import torch

from morphdata.errors import InputError
from morphdata.files.output import create_optional_file
from morphdata.files.text import TextLike, to_text
from morphdata.report.table import Record
from morphoscope.model import Model, get_adapter
from morphoscope.models.protocol import ModelAdapter
from morphoscope.models.seq2seq import Seq2Seq
from morphoscope.steering.initialization import Candidate, initialize_candidates
from morphoscope.steering.objective import (
    Metrics,
    TrainingBatch,
    create_batches,
    find_marker_ids,
    sum_metrics,
)
from morphoscope.steering.options import SteerOptions
from morphoscope.steering.pairs import PairSet
from morphoscope.steering.training import Trainer, create_interventions
from morphoscope.translation.direction import SIGNS, Direction, Side
from morphoscope.translation.interventions import NO_INTERVENTIONS

type Batches = Mapping[int, Sequence[TrainingBatch]]  # By sign.

# The default candidates, as fractions of each side's depth. At an equal held-out loss, steering a
# decoder damaged translations more than steering its encoder, so it is a candidate only on request.
_SOURCE_PAIR_DEPTHS: dict[Side, Sequence[float]] = {"source": (1 / 6, 1 / 3, 2 / 3)}
_TARGET_PAIR_DEPTHS: dict[Side, Sequence[float]] = {"source": (1 / 3, 2 / 3)}
_DECODER_ONLY_DEPTHS: dict[Side, Sequence[float]] = {"source": (1 / 3,), "target": (1 / 3, 2 / 3)}
_SCREENING_FRACTION = 1 / 6  # Of the steps, those after which the best candidate is selected.
_STRENGTHS = 0.75, 1.0, 1.25, 1.5
_SIGN_NAMES = {1: "positive", -1: "negative"}


def steer(
    model: Model,
    positive: TextLike,
    negative: TextLike,
    *,
    source: TextLike | None = None,
    layers: Sequence[str] = SteerOptions.layers,
    steps: int = SteerOptions.steps,
    tokenize: bool | None = None,
    any_text: bool = False,
    max_tokens: int = SteerOptions.max_tokens,
    seed: int = SteerOptions.seed,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Direction:
    """Train a direction in the model's hidden states that sets a feature of its translations.

    The model's weights do not change. Up to a fifth of the pairs are held out, to select the layer
    and the strength. `Model.translate` and `score` apply the result.

    Args:
        model: A model from `load`.
        positive: The sentences that a positive strength moves towards: a path or a list of lines.
        negative: The same sentences, line by line, with the feature's other value.
        source: The text of which both are translations. By default, both are sources.
        layers: The candidate layers, such as `encoder.2` and `decoder.4`. By default, up to three.
        steps: The number of updates. With more, more pairs are used.
        tokenize: Whether to tokenize the text. By default, only if it looks raw and the model
            was trained on tokenized text.
        any_text: Skip the checks of language and alignment, and keep pairs that are not minimal.
        max_tokens: The maximum number of tokens in a batch outside training.
        seed: The seed of the split and of the order of the batches.
        out: A file to write the direction to.
        overwrite: Replace `out` if it exists.

    Returns:
        The direction, with its results on the held-out pairs.

    Raises:
        InputError: If the texts are not aligned minimal pairs, or have fewer than 10 of them.
    """
    options, adapter = SteerOptions.from_arguments(locals()), get_adapter(model)
    texts = [to_text(positive, "positive"), to_text(negative, "negative")]
    texts += [] if source is None else [to_text(source, "source")]
    with create_optional_file(out, overwrite, [*adapter.files, *texts]) as temporary_path:
        candidates = _list_candidates(adapter.seq2seq, options.layers, source is None)
        direction = _train_direction(adapter, PairSet(adapter, texts, options), candidates, options)
        if temporary_path:
            direction.write(temporary_path)
    return direction


def _list_candidates(
    seq2seq: Seq2Seq, layers: Sequence[str], has_source_pairs: bool
) -> list[Candidate]:
    """A layer of a decoder-only model is a candidate on both sides."""
    names: dict[Side, list[str]] = {
        "source": list(seq2seq.hook_points),
        "target": list(seq2seq.target_hook_points),
    }
    all_names = dict.fromkeys([*names["source"], *names["target"]])
    if unknown := [layer for layer in layers if layer not in all_names]:
        raise InputError(f"layers cannot include {unknown[0]}; expected: {', '.join(all_names)}")
    if layers:
        return [Candidate(side, name) for side in names for name in names[side] if name in layers]
    depths = _DECODER_ONLY_DEPTHS if seq2seq.is_decoder_only else _TARGET_PAIR_DEPTHS
    candidates = []
    for side, fractions in (_SOURCE_PAIR_DEPTHS if has_source_pairs else depths).items():
        upper_names = [name for name in names[side] if name != "embedding"] or names[side]
        candidates += [
            Candidate(side, upper_names[max(0, round(fraction * len(upper_names)) - 1)])
            for fraction in fractions
            if upper_names
        ]
    return list(dict.fromkeys(candidates))


def _train_direction(
    model: ModelAdapter, pairs: PairSet, candidates: Sequence[Candidate], options: SteerOptions
) -> Direction:
    seq2seq, source_pairs = model.seq2seq, pairs.training if pairs.has_source_pairs else []
    held_out_examples = pairs.create_examples(pairs.held_out)
    # Source pairs have to be translated, so the updates use only some of them.
    examples = pairs.create_examples(source_pairs[: options.steps] or pairs.training)
    batches, held_out = (
        {
            sign: create_batches(seq2seq, items, sign, find_marker_ids(examples, -sign))
            for sign in SIGNS
        }
        for items in (examples, held_out_examples)
    )
    initializations = initialize_candidates(seq2seq, candidates, source_pairs, examples, options)
    trainers = [
        Trainer(candidate, initialization, batches, options.steps, options.seed, seq2seq.device)
        for candidate, initialization in initializations.items()
    ]
    trainer, layer_notes = _select_layer(trainers, held_out, options.steps)
    trainer.train_until(options.steps)
    strengths, steered = zip(
        *(_select_strength(trainer, held_out, sign) for sign in SIGNS), strict=True
    )
    direction = _export_direction(model, trainer, strengths)
    control, summary = direction.randomize(options.seed), list[Record]()
    for sign, metrics in zip(SIGNS, steered, strict=True):
        random_shift = control.create_shift(sign, seq2seq.device)
        conditions = {
            "none": sum_metrics(held_out[sign], NO_INTERVENTIONS),
            "random": sum_metrics(
                held_out[sign], create_interventions(trainer.candidate, random_shift)
            ),
            "trained": metrics,
        }
        summary += [_create_record(sign, *condition) for condition in conditions.items()]
    notes = [
        f"Pairs: {pairs.format_counts()}.",
        f"The direction is at {direction.layer}, on the {direction.side} side.",
        *layer_notes,
        f"The table is from the {len(held_out_examples) // 2:,} held-out pairs that selected the "
        "layer and the strength.",
        "Accuracy: how often the requested token beats the other, where the translations differ.",
        "KL: the divergence from the intended predictions at all other tokens, in nats a sentence.",
        *_warn_of_failure(summary),
    ]
    return replace(direction, summary=summary, summary_notes=notes)


@torch.no_grad()
def _evaluate_strength(trainer: Trainer, held_out: Batches, strength: float) -> Metrics:
    interventions = create_interventions(trainer.candidate, trainer.create_shift(strength))
    return sum_metrics(held_out[1 if strength > 0 else -1], interventions)


def _compute_mean_loss(metrics: Metrics) -> float:
    return (metrics.loss / metrics.example_count).nan_to_num(torch.inf).item()


def _select_layer(
    trainers: Sequence[Trainer], held_out: Batches, step_count: int
) -> tuple[Trainer, list[str]]:
    if len(trainers) == 1:
        return trainers[0], []
    losses, screening_step_count = {}, ceil(_SCREENING_FRACTION * step_count)
    for trainer in trainers:
        trainer.train_until(screening_step_count)
        results = [_evaluate_strength(trainer, held_out, sign) for sign in SIGNS]
        losses[trainer] = sum(map(_compute_mean_loss, results)) / len(SIGNS)
    listing = ", ".join(
        f"{loss:.2f} at {trainer.candidate.layer} ({trainer.candidate.side})"
        for trainer, loss in losses.items()
    )
    note = f"Held-out loss after {screening_step_count:,} steps: {listing}."
    return min(losses, key=losses.__getitem__), [note]


def _select_strength(trainer: Trainer, held_out: Batches, sign: int) -> tuple[float, Metrics]:
    """Return the strength with the lowest loss, which is assumed to have one minimum."""
    strength, best = _STRENGTHS[0], _evaluate_strength(trainer, held_out, sign * _STRENGTHS[0])
    for next_strength in _STRENGTHS[1:]:
        metrics = _evaluate_strength(trainer, held_out, sign * next_strength)
        if _compute_mean_loss(metrics) >= _compute_mean_loss(best):
            break
        strength, best = next_strength, metrics
    return strength, best


@torch.no_grad()
def _export_direction(
    model: ModelAdapter, trainer: Trainer, strengths: Sequence[float]
) -> Direction:
    shifts = list(map(trainer.create_shift, SIGNS))
    vector = shifts[0].shift.cpu().numpy()
    if not (norm := np.linalg.norm(vector)) > 0:
        raise InputError(
            f"the translation has no finite gradient at {trainer.candidate.layer}; "
            "pass other --layers, or --model-dtype float32"
        )
    return Direction(
        model=model.name,
        checkpoint_hash=model.metadata["checkpoint_hash"],
        side=trainer.candidate.side,
        layer=trainer.candidate.layer,
        vector=vector / norm,
        gate_weights=torch.stack([shift.weight for shift in shifts]).cpu().numpy(),
        gate_biases=torch.stack([shift.bias for shift in shifts]).cpu().numpy(),
        norms=norm * np.array(strengths, np.float32),
        summary=[],
        summary_notes=[],
    )


def _create_record(sign: int, direction_type: str, metrics: Metrics) -> Record:
    difference_count = int(metrics.difference_count)
    return {
        "towards": _SIGN_NAMES[sign],
        "direction": direction_type,
        "differences": difference_count,
        "accuracy": int(metrics.correct_count) / difference_count if difference_count else None,
        "KL": max(0.0, (metrics.other_divergence / metrics.example_count).item()),
        "loss": _compute_mean_loss(metrics),
    }


def _warn_of_failure(summary: Sequence[Record]) -> list[str]:
    losses = {(row["towards"], row["direction"]): float(row["loss"] or 0) for row in summary}
    return [
        f"Steering towards {name} did not lower the held-out loss. Unless the model already "
        "prefers that value, try more pairs, more --steps or other --layers."
        for name in _SIGN_NAMES.values()
        if losses[name, "trained"] >= losses[name, "none"]
    ]
