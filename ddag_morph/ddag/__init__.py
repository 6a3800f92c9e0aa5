"""The decision DAG of SVMs, as a scikit-learn estimator, and its baselines."""

from ddag_morph.ddag.classifier import DDAGClassifier

__all__ = ["DDAGClassifier"]
