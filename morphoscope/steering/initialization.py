"""The starting point of training, from a sample of each candidate layer's unsteered states."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from morphdata.console import track_progress
from morphdata.devices import copy_to_device
from morphoscope.models.batching import batch_by_length
from morphoscope.models.inputs import Ids, get_source_span
from morphoscope.models.seq2seq import Seq2Seq
from morphoscope.steering.options import SteerOptions
from morphoscope.steering.pairs import EncodedPair, Example, find_differences
from morphoscope.translation.direction import SIGNS, Side

_UNCHANGED_FRACTION = 0.25  # Of the source tokens that a pair shares, those that are sampled.
_STATISTICS_EXAMPLE_COUNT = 100
_NORMAL_DEVIATION_RATIO = 1.4826  # The standard deviation over the median absolute deviation.
_MIN_RELATIVE_SCALE, _MIN_SCALE = 0.05, 1e-6
_GATE_PENALTY, _GATE_ITERATION_COUNT, _INITIAL_GATE_BIAS = 5.0, 60, -1.5
_MEAN_DIFFERENCE_GAIN = 2.0  # A gate is rarely fully open.


class Candidate(NamedTuple):
    side: Side
    layer: str


class Initialization(NamedTuple):
    """The gates read `(state - mean) / input_scale`, and the shift is `vector * output_scale`."""

    mean: Tensor
    input_scale: Tensor
    output_scale: Tensor
    vector: Tensor
    gate_weights: Tensor  # (signs, hidden_size)
    gate_biases: Tensor  # (signs,)


class _Sentence(NamedTuple):
    source: Ids
    target: Ids
    labels: dict[int, int]  # By index in `source`: the sign of its text, for a token that differs.


def initialize_candidates(
    seq2seq: Seq2Seq,
    candidates: Sequence[Candidate],
    source_pairs: Sequence[EncodedPair],
    examples: Sequence[Example],
    options: SteerOptions,
) -> dict[Candidate, Initialization]:
    """Source pairs show which tokens to change, so their gates and vector are fitted to those."""
    supervised = [item for item in candidates if source_pairs and item.side == "source"]
    others = [item for item in candidates if item not in supervised]
    sentences = [_Sentence(item.source, item.target, {}) for item in examples]
    labelled = [sentence for pair in source_pairs for sentence in _label_sources(pair)]
    results = {}
    for group, sample in ((supervised, labelled), (others, sentences[:_STATISTICS_EXAMPLE_COUNT])):
        for candidate, states, labels in _sample_states(seq2seq, group, sample, options):
            results[candidate] = _fit_parameters(states, labels)
    return {candidate: results[candidate] for candidate in candidates}


def _label_sources(pair: EncodedPair) -> Iterator[_Sentence]:
    differences = find_differences(*pair.sources)
    for side, sign in enumerate(SIGNS):
        labels = {index: sign for spans in differences for index in spans[side]}
        yield _Sentence(pair.sources[side], (), labels)


def _sample_states(
    seq2seq: Seq2Seq,
    candidates: Sequence[Candidate],
    sentences: Sequence[_Sentence],
    options: SteerOptions,
) -> Iterator[tuple[Candidate, Tensor, Tensor]]:
    """Yield each candidate's states (tokens, hidden_size) and labels (tokens,), on the host."""
    if not candidates:
        return
    source_names, target_names = (
        [item.layer for item in candidates if item.side == side] for side in ("source", "target")
    )
    rng, samples = np.random.default_rng(options.seed), defaultdict(list)
    fraction = _UNCHANGED_FRACTION if any(item.labels for item in sentences) else 1.0
    max_tokens = options.max_tokens if seq2seq.is_batch_invariant else 1
    batches = list(batch_by_length([len(item.source) for item in sentences], max_tokens))
    for indices in track_progress(batches, "Sampling states", len(batches)):
        batch = [sentences[index] for index in indices]
        targets = [item.target for item in batch] if target_names else []
        recorded = seq2seq.record_states(
            [item.source for item in batch],
            range(len(targets)),
            targets,
            source_names,
            target_names,
        )
        for side, states_by_layer in (("source", recorded.source), ("target", recorded.target)):
            tokens = [
                (row, position, label)
                for row, sentence in enumerate(batch)
                for position, label in _list_positions(seq2seq, sentence, side)
                if label or rng.random() < fraction
            ]
            table = torch.tensor(tokens, dtype=torch.int64).view(-1, 3).T
            for layer, states in states_by_layer.items():
                rows, positions = copy_to_device(table[:2], states.device)
                samples[side, layer].append((states[rows, positions].cpu(), table[2]))
    for candidate in candidates:
        states, labels = map(torch.cat, zip(*samples.pop(candidate), strict=True))
        yield candidate, states, labels


def _list_positions(seq2seq: Seq2Seq, sentence: _Sentence, side: str) -> list[tuple[int, int]]:
    """Return each position that steering changes, with its label or 0."""
    if side == "target":
        step_count = len(seq2seq.target.prefix) - 1 + len(sentence.target) + len(seq2seq.ending)
        return [(step, 0) for step in range(step_count)]
    offset, span = 0, get_source_span(sentence.source)
    if not seq2seq.is_decoder_only:
        offset = len(seq2seq.source.prefix)
        span = 0, offset + len(sentence.source) + len(seq2seq.source.suffix)
    return [(position, sentence.labels.get(position - offset, 0)) for position in range(*span)]


def _fit_parameters(states: Tensor, labels: Tensor) -> Initialization:
    mean, input_scale = states.mean(0), _bound_scale(states.std(0))
    # A few tokens of a transformer have extreme values, which would dominate a standard deviation.
    deviations = (states - states.median(0).values).abs().median(0).values
    output_scale = _bound_scale(_NORMAL_DEVIATION_RATIO * deviations)
    vector, weights = torch.zeros_like(mean), torch.zeros(len(SIGNS), len(mean))
    biases = torch.full([len(SIGNS)], _INITIAL_GATE_BIAS)
    if all((labels == sign).any() for sign in SIGNS):
        difference = states[labels == 1].mean(0) - states[labels == -1].mean(0)
        vector = _MEAN_DIFFERENCE_GAIN * difference / output_scale
        _fit_gates((states - mean) / input_scale, labels, weights, biases)
    return Initialization(mean, input_scale, output_scale, vector, weights, biases)


def _bound_scale(scale: Tensor) -> Tensor:
    return scale.clamp(min=max(_MIN_SCALE, _MIN_RELATIVE_SCALE * scale.mean().item()))


@torch.enable_grad()
def _fit_gates(inputs: Tensor, labels: Tensor, weights: Tensor, biases: Tensor) -> None:
    """Fit logistic regressions in place: each gate opens at the tokens of the opposite sign."""
    parameters = [weights.requires_grad_(), biases.requires_grad_()]
    is_open = torch.stack([labels == -sign for sign in SIGNS], 1).float()
    sample_weights = torch.where(labels == 0, 1 / _UNCHANGED_FRACTION, 1.0)[:, None]
    optimizer = torch.optim.LBFGS(
        parameters, max_iter=_GATE_ITERATION_COUNT, line_search_fn="strong_wolfe"
    )

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        loss = functional.binary_cross_entropy_with_logits(
            inputs @ weights.T + biases, is_open, sample_weights, reduction="sum"
        )
        loss = (loss + _GATE_PENALTY * weights.square().sum()) / len(inputs)
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    for parameter in parameters:
        parameter.requires_grad_(False)
