"""Compare the feature values of a hypothesis with those of its references."""

from morphoscope.evaluation.reference.comparison import (
    FeatureComparison,
    SentenceComparison,
    compare_sentences,
)

__all__ = ["FeatureComparison", "SentenceComparison", "compare_sentences"]
