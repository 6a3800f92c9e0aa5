"""Train the network with torch: first alone, and then together with a pretrained encoder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ddag_morph.corrector.corruption import Corrupter
from ddag_morph.corrector.encoder import TunableEncoder
from ddag_morph.corrector.features import Batch, BatchBuilder, Line, group_lines
from ddag_morph.corrector.network import LSTM_NAMES, Network
from morphdata.console import report_progress
from morphdata.numeric.arrays import Array

_EMBEDDING_SIZE, _STATE_SIZE, _HIDDEN_SIZE = 96, 80, 192
_ERROR_RATES = (0, 0.08, 0.15, 0.22, 0.3)  # Each line gets one of them.
_DROPOUT, _FEATURE_DROPOUT_COUNT = 0.1, 12  # A feature with that count is dropped half the time.
_WARMUP_FRACTION, _SHARD_WORDS, _MIN_STEPS_PER_PASS = 0.04, 300_000, 60
_STANDARDIZATION_LINES, _ENCODER_STATE_SCALE, _CONTEXT_LOSS_WEIGHT = 64, 0.15, 1.5


@dataclass(frozen=True)
class _Stage:
    description: str
    batch_words: int
    source_probability: float  # That a line is shown with its source. It must work without, too.


_NETWORK_STAGE = _Stage("Training the corrector", 600, 0.5)
_ENCODER_STAGE = _Stage("Fine-tuning the encoder", 260, 0.2)
_NETWORK_RATE, _EMBEDDING_RATE = 4e-3, 1.2e-2
_TUNING_RATE, _PROJECTION_RATE, _ADAPTER_RATE = 4e-4, 2e-3, 1e-3


class TrainableNetwork(Network):
    weights: dict[str, Tensor]

    def __init__(self, feature_counts: Sequence[int], device: str):
        self.device, self.dropout = device, _DROPOUT
        self._lstms = {
            name: nn.LSTM(size, _STATE_SIZE, batch_first=True, bidirectional=True).to(device)
            for name, size in zip(LSTM_NAMES, (_EMBEDDING_SIZE, 2 * _STATE_SIZE), strict=True)
        }
        super().__init__(dict(nn.ModuleDict(self._lstms).named_parameters()))
        self.add_weights(0.15, embeddings=(len(feature_counts), _EMBEDDING_SIZE))
        self.add_weights(
            0.06,
            source_query=(2 * _STATE_SIZE, _EMBEDDING_SIZE),
            state_hidden=(2 * _STATE_SIZE, _HIDDEN_SIZE),
            word_hidden=(_EMBEDDING_SIZE, _HIDDEN_SIZE),
            context_hidden=(2 * _STATE_SIZE, _HIDDEN_SIZE),
            context_query=(_HIDDEN_SIZE, _EMBEDDING_SIZE),
            edit_query=(_HIDDEN_SIZE, _EMBEDDING_SIZE),
        )
        self.add_weights(0, source_value=(_EMBEDDING_SIZE, 2 * _STATE_SIZE))
        self.add_weights(0, context_bias=(_HIDDEN_SIZE,), edit_bias=(_HIDDEN_SIZE,))
        counts = torch.tensor(feature_counts, device=device)
        self._keep_probabilities = counts / (counts + _FEATURE_DROPOUT_COUNT)

    def add_weights(self, deviation: float, **shapes: tuple[int, ...]) -> list[Tensor]:
        for name, shape in shapes.items():
            self.weights[name] = (deviation * torch.randn(shape)).to(self.device).requires_grad_()
        return [self.weights[name] for name in shapes]

    def embed_bags(self, batch: Batch) -> Any:
        weights = batch.feature_weights
        if self.dropout:  # Rare words are dropped most, since other domains have unknown ones.
            weights = weights * torch.bernoulli(self._keep_probabilities[batch.feature_ids])
        return functional.embedding_bag(
            batch.feature_ids,
            self.weights["embeddings"],
            batch.bag_offsets,
            mode="sum",
            per_sample_weights=weights,
        )

    def gather_rows(self, matrix: Any, indices: Any) -> Any:
        return matrix.index_select(0, indices.flatten()).unflatten(0, indices.shape)

    def apply_dropout(self, values: Any) -> Any:
        # One mask serves a whole line, which needs far fewer random numbers.
        return values * functional.dropout(torch.ones_like(values[:, :1]), self.dropout)

    def apply_softmax(self, scores: Any) -> Any:
        return scores.softmax(-1)

    def run_lstm(self, name: str, inputs: Any) -> Any:
        return self._lstms[name](inputs)[0]


def convert_to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    """Return float32 copies with the precision of float16, in which they are stored."""
    return {name: value.detach().half().float().cpu().numpy() for name, value in tensors.items()}


class Trainer:
    """Trains on `lines`, with new synthetic errors in each pass."""

    def __init__(
        self, network: TrainableNetwork, builder: BatchBuilder, lines: Sequence[Line], seed: int
    ):
        self._network, self._builder, self._lines = network, builder, lines
        self._rng, self._corrupter = Random(seed), Corrupter(builder.analyzer, seed)

    def train_network(self, word_count: int) -> None:
        weights = dict(self._network.weights)
        groups = {_EMBEDDING_RATE: [weights.pop("embeddings")], _NETWORK_RATE: [*weights.values()]}
        self._run_stage(_NETWORK_STAGE, groups, word_count, None)

    def fine_tune_encoder(self, encoder: TunableEncoder, word_count: int) -> None:
        """Add the encoder's states to the trained network, through projections that start at 0."""
        network = self._network
        network.weights["embeddings"].requires_grad_(False)
        trained = [weight for weight in network.weights.values() if weight.requires_grad]
        sample = self._rng.sample(self._lines, min(len(self._lines), _STANDARDIZATION_LINES))
        states = torch.from_numpy(encoder.compute_states(sample)).to(network.device)
        network.weights["encoder_mean"] = states.mean(0)
        network.weights["encoder_scale"] = _ENCODER_STATE_SCALE / (states.std(0) + 1e-3)
        size = states.shape[1]
        projections = network.add_weights(
            0, encoder_input=(size, 2 * _STATE_SIZE), encoder_output=(size, _HIDDEN_SIZE)
        )
        projections += network.add_weights(0.01, detector=(size,), detector_bias=(1,))
        groups = {
            _TUNING_RATE: trained,
            _PROJECTION_RATE: projections,
            _ADAPTER_RATE: list(encoder.adapter.values()),
        }
        self._run_stage(_ENCODER_STAGE, groups, word_count, encoder)
        del network.weights["detector"], network.weights["detector_bias"]

    def _run_stage(
        self,
        stage: _Stage,
        groups: Mapping[float, list[Tensor]],
        word_count: int,
        encoder: TunableEncoder | None,
    ) -> None:
        """`groups` has the parameters by their peak learning rate."""
        optimizer = torch.optim.AdamW(
            [{"params": group} for group in groups.values()], betas=(0.9, 0.98), fused=True
        )
        parameters, seen_count = [weight for group in groups.values() for weight in group], 0
        with report_progress(stage.description, lambda: seen_count, word_count):
            for lines in self._generate_batches(stage, word_count):
                seen_count += len(lines) * len(lines[0].words)
                if seen_count > word_count:
                    break
                progress = seen_count / word_count
                factor = min(progress / _WARMUP_FRACTION, 1, 1.5 * (1 - progress))
                for group, rate in zip(optimizer.param_groups, groups, strict=True):
                    group["lr"] = rate * factor
                if (loss := self._compute_loss(lines, encoder)) is not None:
                    (loss / stage.batch_words).backward()
                    nn.utils.clip_grad_norm_(parameters, 1.0)
                    optimizer.step()
                    optimizer.zero_grad()

    def _compute_loss(self, lines: Sequence[Line], encoder: TunableEncoder | None) -> Tensor | None:
        """Return the summed loss, or None if no word has candidates."""
        network, arrays = self._network, self._builder.build_batch(lines)
        if not len(arrays.labels):
            return None
        batch = Batch(*(torch.from_numpy(array).to(network.device) for array in arrays))
        states = encoder.encode_lines(lines).unflatten(0, (len(lines), -1)) if encoder else None
        logits, context_logits = network.score_candidates(batch, states)
        loss = functional.cross_entropy(logits, batch.labels, reduction="sum")
        context_loss = functional.cross_entropy(context_logits, batch.labels, reduction="sum")
        loss = loss + _CONTEXT_LOSS_WEIGHT * context_loss
        if states is None:
            return loss
        # The network already corrects most errors, so the encoder also learns to detect all alone.
        slot_states = network.standardize_states(states.flatten(0, 1)[batch.slot_positions])
        detections = slot_states @ network.weights["detector"] + network.weights["detector_bias"]
        return loss + functional.binary_cross_entropy_with_logits(
            detections - 2, (batch.labels > 0).float(), reduction="sum"
        )

    def _generate_batches(self, stage: _Stage, word_count: int) -> Iterator[list[Line]]:
        """Yield batches without end. Lines are shuffled, and grouped by length within shards."""
        rng, lengths = self._rng, np.array([len(line.words) for line in self._lines])
        shard_size = int(min(_SHARD_WORDS, word_count) / lengths.mean()) + 1
        batch_words = min(stage.batch_words, int(lengths.sum()) // _MIN_STEPS_PER_PASS + 1)
        while True:
            shuffled = rng.sample(self._lines, len(self._lines))
            for start in range(0, len(shuffled), shard_size):
                shard = [
                    self._corrupter.corrupt_line(
                        line if rng.random() < stage.source_probability else Line(line.words),
                        rng.choice(_ERROR_RATES),
                    )
                    for line in shuffled[start : start + shard_size]
                ]
                batches = group_lines(shard, batch_words)
                for indices in rng.sample(batches, len(batches)):
                    yield [shard[index] for index in indices]
