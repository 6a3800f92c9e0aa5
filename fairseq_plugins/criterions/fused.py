"""fairseq's two cross-entropies, which delegate to a model that has a fused loss.

The classes keep the stock names because fairseq compares them when it resumes.
"""

from typing import Any

from fairseq.criterions import CRITERION_REGISTRY, cross_entropy, label_smoothed_cross_entropy

from ..kernels.interface import Losses
from ..models.decoder import LossRequest


class _FusedLossMixin:
    def forward(self: Any, model: Any, sample: dict[str, Any], reduce: bool = True) -> Any:
        needs_logits = getattr(self, "report_accuracy", 0) or getattr(self, "ignore_prefix_size", 0)
        if reduce and not needs_logits and getattr(model, "computes_loss", False):
            request = LossRequest(sample["target"], getattr(self, "eps", 0.0))
            sample = {**sample, "net_input": {**sample["net_input"], "loss": request}}
        return super().forward(model, sample, reduce)  # type: ignore[misc]

    def compute_loss(self, model: Any, net_output: Any, sample: Any, reduce: bool = True) -> Any:
        if isinstance(net_output, Losses):
            return net_output
        return super().compute_loss(model, net_output, sample, reduce)  # type: ignore[misc]


class CrossEntropyCriterion(_FusedLossMixin, cross_entropy.CrossEntropyCriterion):
    pass


class LabelSmoothedCrossEntropyCriterion(
    _FusedLossMixin, label_smoothed_cross_entropy.LabelSmoothedCrossEntropyCriterion
):
    pass


CRITERION_REGISTRY["cross_entropy"] = CrossEntropyCriterion
CRITERION_REGISTRY["label_smoothed_cross_entropy"] = LabelSmoothedCrossEntropyCriterion
