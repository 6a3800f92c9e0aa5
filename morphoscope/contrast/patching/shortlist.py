"""Score patched runs from the logits of a part of the vocabulary, with a proven error bound.

A patch moves most of the output layer's inputs only slightly from a reference: an input of the same
edit without the patch. The tokens outside a shortlist then keep nearly their logits at the
reference. The Cauchy-Schwarz inequality bounds their change, and an input whose bound is too large
gets all its logits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from morphoscope.models.fast_linear import accelerate_linear_layers
from morphoscope.models.seq2seq import Seq2Seq, TargetFeatures

SHORTLIST_SIZE = 4_096
MAX_ERROR = 1e-3  # The bound for one token's log-probability. The actual error is far smaller.
_MAX_WEIGHT_COUNT = 2**27  # `LinearOutput` holds a copy of the output layer.
_BIN_COUNT, _CHUNK_SIZE = 32, 128


class LinearOutput(NamedTuple):
    """An output layer as an affine map.

    If its input changes by `delta`, a token's logit changes by `delta @ mean_row`, give or take
    `(delta @ metric).norm()` times the gain of the token's bin.
    """

    weight: Tensor  # (vocabulary_size, feature_size)
    bias: Tensor
    mean_row: Tensor
    metric: Tensor  # (feature_size, feature_size)
    token_bins: Tensor
    bin_gains: Tensor

    @classmethod
    def measure(cls, seq2seq: Seq2Seq, features: Tensor) -> LinearOutput | None:
        """Return None if the map is not affine, or if a shortlist would save too little."""
        size = features.size(1)
        if not features.is_cpu or features.dtype != torch.float32 or size > SHORTLIST_SIZE:
            return None
        (bias,) = seq2seq.compute_logits(torch.zeros(1, size))
        if not 4 * SHORTLIST_SIZE <= len(bias) <= _MAX_WEIGHT_COUNT // size:
            return None
        weight = seq2seq.compute_logits(torch.eye(size)).sub_(bias).T.contiguous()
        if not _is_affine_map(seq2seq, weight, bias, features):
            return None
        mean_row = weight.mean(0)
        # The bound holds for any invertible metric, and is tightest for the rows' covariance.
        sample = (weight[:: max(1, len(weight) // (8 * size))] - mean_row).double()
        covariance = sample.T @ sample / len(sample)
        covariance += torch.eye(size) * (1e-3 * covariance.diagonal().mean() + 1e-12)
        metric = torch.linalg.cholesky(covariance)
        inverse = metric.inverse().float()
        gains = torch.cat(
            [((rows - mean_row) @ inverse.T).norm(dim=1) for rows in weight.split(1024)]
        )
        bin_gains = torch.linspace(gains.min(), gains.max() * 1.001, _BIN_COUNT)
        token_bins = torch.bucketize(gains, bin_gains)
        return cls(weight, bias, mean_row, metric.float(), token_bins, bin_gains)

    def is_current(self, seq2seq: Seq2Seq, features: Tensor) -> bool:
        """A model in memory shares its weights with its owner, who may train it between calls."""
        return _is_affine_map(seq2seq, self.weight, self.bias, features)


def _is_affine_map(seq2seq: Seq2Seq, weight: Tensor, bias: Tensor, features: Tensor) -> bool:
    inputs = torch.cat([features[:2], 4 * features[:2]])  # The gain reveals a soft cap.
    expected = seq2seq.compute_logits(inputs)
    error = (functional.linear(inputs, weight, bias) - expected).abs().max()
    return bool(error <= 1e-5 * expected.abs().max())


class _Shortlist(NamedTuple):
    token_ids: Tensor
    references: Tensor  # (references, feature_size)
    tail_masses: Tensor  # (references, bins): the log-sum-exp of the other tokens' logits.


class ShortlistScorer:
    def __init__(self, output: LinearOutput, references: Sequence[Tensor]):
        """`references` has each edit's unpatched inputs of the output layer."""
        self._output, self._device = output, output.weight.device
        with accelerate_linear_layers(self._device):
            self._shortlists = list(map(self._create_shortlist, references))

    def _create_shortlist(self, references: Tensor) -> _Shortlist:
        output = self._output
        logits = functional.linear(references, output.weight, output.bias)
        maxima = logits.amax(1, keepdim=True)
        masses = logits.sub_(maxima).clamp_(min=-80).exp_()  # Denormal numbers are slow.
        token_ids = masses.amax(0).topk(SHORTLIST_SIZE).indices
        masses[:, token_ids] = 0
        tail_masses = torch.zeros(len(references), _BIN_COUNT).index_add_(
            1, output.token_bins, masses
        )
        return _Shortlist(token_ids, references, tail_masses.log() + maxima)

    def score_labels(self, batch: TargetFeatures, owners: Tensor) -> tuple[Tensor, Tensor]:
        """Like `Seq2Seq.score_labels`. `owners` has the index of each feature's edit."""
        output, (features, origins, labels, is_real) = self._output, batch
        normalizers, best_ids = torch.empty(len(features)), torch.empty_like(owners)
        is_bounded = torch.empty(len(features), dtype=torch.bool)
        with accelerate_linear_layers(self._device):
            for owner in owners.unique().tolist():
                (rows,) = (owners == owner).nonzero(as_tuple=True)
                estimates = self._estimate(features[rows], self._shortlists[owner])
                normalizers[rows], best_ids[rows], is_bounded[rows] = estimates
            (unbounded_rows,) = (~is_bounded).nonzero(as_tuple=True)
            for rows in unbounded_rows.split(_CHUNK_SIZE) if len(unbounded_rows) else ():
                logits = functional.linear(features[rows], output.weight, output.bias)
                _, best_ids[rows], normalizers[rows] = _reduce_logits(logits)
        origins = origins * is_real
        label_logits = (features[origins] * output.weight[labels]).sum(2) + output.bias[labels]
        logprobs = (label_logits - normalizers[origins]).clamp(max=0).where(is_real, 0)
        return logprobs, (best_ids[origins] == labels) | ~is_real

    def _estimate(self, features: Tensor, shortlist: _Shortlist) -> tuple[Tensor, Tensor, Tensor]:
        """Return each row's log-sum-exp of logits, its best token, and whether both are proven."""
        output, (token_ids, references, tail_masses) = self._output, shortlist
        weight = output.weight.index_select(0, token_ids)
        logits = functional.linear(features, weight, output.bias[token_ids])
        maxima, best_indices, listed_mass = _reduce_logits(logits)
        points, reference_points = features @ output.metric, references @ output.metric
        nearest = torch.cdist(points, reference_points).argmin(1)
        distances = (points - reference_points[nearest]).norm(dim=1, keepdim=True)
        tails = tail_masses[nearest] + ((features - references[nearest]) @ output.mean_row)[:, None]
        tail, max_tail = tails.logsumexp(1), (tails + distances * output.bin_gains).logsumexp(1)
        max_error = (max_tail - listed_mass).exp() - (tail - listed_mass).exp()
        is_bounded = (max_error <= MAX_ERROR) & (max_tail < maxima)
        return listed_mass.logaddexp(tail), token_ids[best_indices], is_bounded


def _reduce_logits(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return each row's maximum, its index, and the log-sum-exp. Overwrites `logits`."""
    indices = torch.from_numpy(logits.numpy().argmax(1))  # NumPy's is vectorized.
    maxima = logits.gather(1, indices[:, None])
    masses = logits.sub_(maxima).clamp_(min=-80).exp_().sum(1)
    return maxima[:, 0], indices, maxima[:, 0] + masses.log()


def assign_owners(batch: TargetFeatures, indices: Sequence[int]) -> Tensor:
    """Return the edit of each feature, given that of each run. A run has two targets."""
    row_owners = torch.tensor(indices).repeat_interleave(2)[:, None].expand_as(batch.origins)
    owners = torch.zeros(len(batch.features), dtype=torch.int64)
    owners[batch.origins[batch.is_real]] = row_owners[batch.is_real]
    return owners
