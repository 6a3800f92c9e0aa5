"""Training the networks. Some input forms are observed and partly corrupted, for `correct`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import torch

from ddag_morph.network.batching import BatchBuilder
from ddag_morph.network.inputs import FOLD_COUNT, MASKED_SCORE, TrainingBlock, build_key_vocabulary
from ddag_morph.network.module import Network, create_network
from ddag_morph.network.weights import Weights
from morphdata.console import report_progress
from morphdata.devices import copy_to_device
from morphdata.numeric.arrays import Array

_MAX_EPOCHS, _TRAINING_TOKEN_BUDGET = 12, 4_000_000  # For each network, but at least one epoch.
_TRAINING_BATCH_TOKEN_RANGE = 150, 1_200
_LEARNING_RATE, _WEIGHT_DECAY, _WARMUP_FRACTION = 6e-3, 0.05, 0.03
# The fraction of lines whose forms are input, and the fractions of those corrupted and masked.
_OBSERVED_LINE_FRACTION, _ERROR_RATES, _MASKING_RATE = 0.45, (0.03, 0.08, 0.15, 0.15, 0.5), 0.15


type _TrainingBatch = tuple[BatchBuilder, Array, Array]  # With the gold mask and the lines.


@contextmanager
def limit_torch_threads() -> Iterator[None]:
    """Use one intra-op thread, for callers whose own threads already occupy all cores."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


def train_networks(
    blocks: Sequence[TrainingBlock], seed: int, device: str
) -> tuple[Array, list[Weights]]:
    """Return the vocabulary of keys, and the weights of each fold's network."""
    vocabulary = build_key_vocabulary([block.inputs for block in blocks])
    builders = [BatchBuilder(block.inputs, vocabulary, torch.device(device)) for block in blocks]
    trainers = [
        _Trainer(blocks, builders, len(vocabulary), fold, seed, device)
        for fold in range(FOLD_COUNT)
    ]
    display = report_progress(
        "Training the networks",
        lambda: sum(trainer.update_count for trainer in trainers),
        sum(trainer.max_updates for trainer in trainers),
    )
    with display, limit_torch_threads(), ThreadPoolExecutor(FOLD_COUNT) as executor:
        try:
            networks = list(executor.map(_Trainer.train_network, trainers))
        finally:  # Otherwise Ctrl-C would wait for the training to end.
            for trainer in trainers:
                trainer.is_cancelled = True
    return vocabulary, [network.to_weights() for network in networks]


class _Trainer:
    def __init__(
        self,
        blocks: Sequence[TrainingBlock],
        builders: Sequence[BatchBuilder],
        key_count: int,
        fold: int,
        seed: int,
        device: str,
    ):
        self._rng = np.random.default_rng([seed, fold])
        self._generator = torch.Generator().manual_seed(seed * FOLD_COUNT + fold)
        self._network = create_network(key_count)
        for name, weight in self._network.named_parameters():
            bound = 0.2 if name == "embeddings" else weight.size(-1) ** -0.5 * (weight.dim() > 1)
            weight.data.uniform_(-bound, bound, generator=self._generator)
        self._network.to(device)
        self._blocks = [
            (builder, block.gold_mask, np.flatnonzero(block.folds == fold))
            for block, builder in zip(blocks, builders, strict=True)
        ]
        token_counts = (block.inputs.target.lengths[block.folds == fold].sum() for block in blocks)
        token_count = max(sum(token_counts), 1)
        self._batch_tokens = int(np.clip(token_count / 150, *_TRAINING_BATCH_TOKEN_RANGE))
        epochs = np.clip(_TRAINING_TOKEN_BUDGET / token_count, 1, _MAX_EPOCHS)
        self.max_updates, self.update_count = int(epochs * len(self._shuffle_batches())), 0
        self.is_cancelled = False

    def _shuffle_batches(self) -> list[_TrainingBatch]:
        batches = [
            (builder, gold_mask, lines)
            for builder, gold_mask, fold_lines in self._blocks
            for lines in builder.group_lines(self._rng.permutation(fold_lines), self._batch_tokens)
        ]
        return [batches[index] for index in self._rng.permutation(len(batches))]

    def train_network(self) -> Network:
        weights = list(self._network.parameters())
        optimizer = torch.optim.AdamW(
            weights, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True
        )
        batches: list[_TrainingBatch] = []
        while self.update_count < self.max_updates and not self.is_cancelled:
            batches = batches or self._shuffle_batches()
            self.update_count += 1
            fraction = self.update_count / (self.max_updates + 1)
            schedule = min(fraction / _WARMUP_FRACTION, 1 - fraction)
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * schedule
            optimizer.zero_grad()
            self._compute_loss(*batches.pop()).backward()
            torch.nn.utils.clip_grad_norm_(weights[1:], 1.0)  # All but the embeddings.
            optimizer.step()
        return self._network

    def _compute_loss(self, builder: BatchBuilder, gold_mask: Array, lines: Array) -> torch.Tensor:
        rows, mask = builder.find_placeholders(lines)
        gold_mask, rng, line_indices = gold_mask[rows], self._rng, np.nonzero(mask)[0]
        error_rates = rng.choice(_ERROR_RATES, len(lines))[line_indices]
        is_corrupted = rng.random(len(rows)) < error_rates
        forms = _sample_forms(
            gold_mask, builder.inputs.placeholders.form_mask[rows], is_corrupted, rng
        )
        is_observed = (rng.random(len(lines)) < _OBSERVED_LINE_FRACTION)[line_indices]
        forms[~is_observed | (rng.random(len(rows)) < _MASKING_RATE)] = -1
        logits = self._network(builder.build_batch(lines, forms, rng), self._generator)
        is_incorrect = copy_to_device(torch.from_numpy(~gold_mask), logits.device)
        log_probabilities = builder.normalize_logits(logits, lines)
        return -log_probabilities.masked_fill(is_incorrect, MASKED_SCORE).logsumexp(1).mean()


def _sample_forms(
    gold_mask: Array, form_mask: Array, is_corrupted: Array, rng: np.random.Generator
) -> Array:
    """Return form indices: an incorrect one where `is_corrupted`, if any, or else a correct one."""
    is_preferred = np.where(is_corrupted[:, None], form_mask & ~gold_mask, gold_mask)
    return (rng.random(gold_mask.shape) + 4 * is_preferred + 2 * gold_mask).argmax(1)
