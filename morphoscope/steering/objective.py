"""The loss of a steered model: change the tokens that differ in a pair, and keep all others."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from morphdata.devices import copy_to_device
from morphoscope.models.batching import batch_by_length
from morphoscope.models.fast_linear import accelerate_linear_layers
from morphoscope.models.inputs import Ids
from morphoscope.models.seq2seq import Seq2Seq
from morphoscope.steering.pairs import Example, find_differences
from morphoscope.translation.interventions import NO_INTERVENTIONS, RunInterventions

_CONTRAST_WEIGHT = 2.0
_BATCH_TOKENS = 400  # Of the sources and the targets together.
_TEACHER_TOKEN_COUNT = 32  # The teacher's other tokens are pooled, so that its cache is small.
_MIN_TEACHER_PREFERENCE = 0.9  # A difference counts in the accuracy only above this probability.
_MARKER_RATIO = 4
_MIN_PROBABILITY, _MIN_LOGPROB = 1e-6, -1e4


class Metrics(NamedTuple):
    """Sums over examples, as scalars on the model's device."""

    loss: Tensor
    other_divergence: Tensor  # The KL divergence at the steps where the two targets agree.
    correct_count: Tensor  # Of the differences.
    difference_count: Tensor
    example_count: Tensor


class _Teacher(NamedTuple):
    token_ids: Tensor  # (steps, _TEACHER_TOKEN_COUNT)
    probabilities: Tensor  # The same, with a last column for all other tokens.
    preferences: Tensor  # (contrasts,): the requested token's share of its and its rival's mass.


class TrainingBatch:
    """Examples of one sign. A step is a position that predicts one token of one of the targets.

    A contrast is a step at which the requested token has a rival in the contrastive target.
    """

    def __init__(self, seq2seq: Seq2Seq, examples: Sequence[Example], marker_ids: Ids = ()):
        """`marker_ids` are the tokens that mark the feature's other value."""
        self._marker_ids = marker_ids
        self._seq2seq, self._examples, self.sign = seq2seq, examples, examples[0].sign
        contrasts, labels = [], list[int]()
        for example in examples:
            tokens, rivals = (
                (*seq2seq.target.prefix[1:], *ids, *seq2seq.ending)
                for ids in (example.target, example.contrastive_target)
            )
            for indices, rival_indices in find_differences(tokens, rivals):
                # Opposite an insertion, the contrast is with the token that follows it.
                for offset in range(max(1, min(len(indices), len(rival_indices)))):
                    index, rival = indices.start + offset, rival_indices.start + offset
                    if (
                        index < len(tokens)
                        and rival < len(rivals)
                        and tokens[index] != rivals[rival]
                    ):
                        contrasts.append(
                            (len(labels) + index, tokens[index], rivals[rival], offset == 0)
                        )
            labels += tokens
        self._labels = copy_to_device(torch.tensor(labels), seq2seq.device)
        table = torch.tensor(contrasts, dtype=torch.int64).view(-1, 4).T
        is_shared = torch.ones(len(labels)).index_fill_(0, table[0], 0)
        self._is_shared = copy_to_device(is_shared, seq2seq.device)
        self._steps, self._tokens, self._rivals, self._is_first = copy_to_device(
            table, seq2seq.device
        )

    def compute_metrics(self, interventions: RunInterventions) -> Metrics:
        teacher = self._teacher
        sources = [example.source for example in self._examples]
        logprobs = self._compute_logprobs(sources, interventions)
        selected = logprobs.gather(1, teacher.token_ids)
        remainder = (1 - selected.exp().sum(1, keepdim=True)).clamp(min=_MIN_PROBABILITY).log()
        divergences = functional.kl_div(
            torch.cat([selected, remainder], 1), teacher.probabilities, reduction="none"
        ).sum(1)
        margins = self._compute_margins(logprobs)
        contrast_loss = functional.binary_cross_entropy_with_logits(
            margins, teacher.preferences, reduction="sum"
        )
        is_counted = self._is_first * (teacher.preferences > _MIN_TEACHER_PREFERENCE)
        return Metrics(
            divergences.sum() + _CONTRAST_WEIGHT * contrast_loss,
            divergences.detach() @ self._is_shared,
            (is_counted * (margins > 0)).sum(),
            is_counted.sum(),
            margins.new_full((), len(sources)),
        )

    @cached_property
    @torch.no_grad()
    def _teacher(self) -> _Teacher:
        """The unsteered model, which reads the source that has the requested value if one exists.

        Otherwise each rival's probability is moved to the requested token, and the markers of
        the other value are excluded at every step at which the target does not have them.
        """
        sources = [example.teacher_source or example.source for example in self._examples]
        logprobs = self._compute_logprobs(sources, NO_INTERVENTIONS)
        if self._examples[0].teacher_source is None:
            requested, rivals = (self._steps, self._tokens), (self._steps, self._rivals)
            logprobs[requested] = logprobs[requested].logaddexp(logprobs[rivals])
            logprobs[rivals] = logprobs.new_full((), _MIN_LOGPROB)
            markers = torch.tensor(self._marker_ids, dtype=torch.int64)
            markers, labels = copy_to_device(markers, logprobs.device), self._labels[:, None]
            excluded = logprobs.index_fill(1, markers, _MIN_LOGPROB)
            logprobs = excluded.scatter(1, labels, logprobs.gather(1, labels)).log_softmax(1)
        top = logprobs.topk(min(_TEACHER_TOKEN_COUNT, logprobs.size(1)))
        remainder = (1 - top.values.exp().sum(1, keepdim=True)).clamp(min=0)
        probabilities = torch.cat([top.values.exp(), remainder], 1)
        return _Teacher(top.indices, probabilities, self._compute_margins(logprobs).sigmoid())

    def _compute_margins(self, logprobs: Tensor) -> Tensor:
        rows = logprobs.index_select(0, self._steps)
        values = rows.gather(1, torch.stack([self._tokens, self._rivals], 1))
        return values[:, 0] - values[:, 1]

    def _compute_logprobs(self, sources: Sequence[Ids], interventions: RunInterventions) -> Tensor:
        """Return (steps, vocabulary_size)."""
        seq2seq, rows, features = self._seq2seq, range(len(sources)), []
        for group in [list(rows)] if seq2seq.is_batch_invariant else [[row] for row in rows]:
            order = sorted(group, key=lambda row: -len(sources[row]))
            encoded = seq2seq.encode_sources(
                [sources[row] for row in order], interventions.source, True
            )
            targets = [self._examples[row].target for row in group]
            values, origins, _, is_real = seq2seq.compute_target_features(
                encoded, list(map(order.index, group)), targets, interventions.target
            )
            features.append(values[copy_to_device(origins[is_real], values.device)])
        with accelerate_linear_layers(seq2seq.device):
            logits = seq2seq.compute_logits(torch.cat(features))
        return logits.float().clamp(min=_MIN_LOGPROB).log_softmax(1)


def find_marker_ids(examples: Sequence[Example], sign: int) -> list[int]:
    """Return the tokens that are far more frequent in the targets of `sign` than in the others."""
    counts, other_counts = (
        Counter(token for item in examples if item.sign == value for token in item.target)
        for value in (sign, -sign)
    )
    return [
        token
        for token, count in counts.items()
        if count >= _MARKER_RATIO * max(1, other_counts[token])
    ]


def create_batches(
    seq2seq: Seq2Seq, examples: Sequence[Example], sign: int, marker_ids: Ids
) -> list[TrainingBatch]:
    selected = [example for example in examples if example.sign == sign]
    lengths = [len(example.source) + len(example.target) for example in selected]
    # A long prompt would otherwise leave one example in each batch.
    return [
        TrainingBatch(seq2seq, [selected[index] for index in indices], marker_ids)
        for indices in batch_by_length(lengths, max(_BATCH_TOKENS, 4 * min(lengths)))
    ]


@torch.no_grad()
def sum_metrics(batches: Sequence[TrainingBatch], interventions: RunInterventions) -> Metrics:
    """Return the sums over `batches`, on the host."""
    results = [batch.compute_metrics(interventions) for batch in batches]
    return Metrics(*(torch.stack(values).sum().cpu() for values in zip(*results, strict=True)))
