"""The stored records of a probing study (docs/formats.md)."""

from dataclasses import dataclass, field, replace
from typing import Any

from morphdata.dump.layers import find_top_layer, get_layer_sort_key
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array

UNTESTED = -1  # The predicted class of a sample that is not on a split's test side.


@stored_keys(
    *("system", "layer", "feature", "control", "split", "accuracy", "majority"),
    *("balanced_accuracy", "type_accuracy", "n_train", "n_test", "c", "objective", "code_bits"),
    *("compression", "update", "signature", "balanced_type_accuracy"),
)
@dataclass(frozen=True, kw_only=True)
class Fit:
    """A row of `results.csv`: one probe's scores on the test side of one split."""

    system: str
    layer: str
    feature: str
    control: str
    split: int
    accuracy: float
    majority: float
    balanced_accuracy: float
    type_accuracy: float
    n_train: int
    n_test: int
    c: float | None = None
    objective: float | None = None
    code_bits: float | None = None
    compression: float | None = None
    update: int | None = None
    signature: str
    balanced_type_accuracy: float | None = None  # The first release did not write it.


@stored_keys(
    *("system", "untrained", "model", "seed", "bleu", "signature", "basis", "validation_losses"),
    *("word_counts", "missed", "training", "class_sizes", "absent_features", "small_classes"),
    *("origin", "test_set"),
)
@dataclass(frozen=True, kw_only=True)
class Run:
    """The content of `run.json`: a study's metadata."""

    system: str
    is_untrained: bool
    model: str | None  # Its architecture and dictionary, which an untrained control shares.
    seed: int | None
    bleu: float | None
    signature: str
    dataset_digest: str  # Of the test text and the splits. Systems that share it can be paired.
    validation_losses: list[tuple[int, float]]
    word_counts: dict[str, dict[str, dict[str, int]]]  # By feature, dump and status.
    misclassified_words: dict[str, list[dict[str, Any]]]  # By feature, on the top layer.
    # The first release wrote none of the following fields.
    training: str | None = None  # A digest that is equal only between seeds of one system.
    class_sizes: dict[str, dict[str, int]] = field(default_factory=dict)  # In word types.
    absent_features: dict[str, str] = field(default_factory=dict)  # Each with its error message.
    # Release 0.2.0 wrote none of the following fields.
    small_classes: dict[str, dict[str, int]] = field(default_factory=dict)  # Excluded classes.
    origin: dict[str, str] = field(default_factory=dict)  # The dump manifest's ORIGIN_KEYS.
    test_set: str | None = None  # The name of the test dump's directory.


@stored_keys(
    *("classes", "layers", "majority", "positions", "gold", "types", "groups", "frequency"),
    "predicted",
)
@dataclass(frozen=True)
class Predictions:
    """One feature in `predictions.npz`. From `token_indices` on, the last axis is samples."""

    classes: Array
    layers: Array
    majority_labels: Array  # (splits,)
    token_indices: Array
    gold_labels: Array
    type_ids: Array
    group_ids: Array  # The unit of resampling: a word type, or a lemma.
    frequencies: Array
    predicted_labels: Array  # (layers, splits, samples)

    @property
    def is_tested(self) -> Array:
        """Shape (splits, samples)."""
        return self.predicted_labels[0] != UNTESTED

    def get_layer(self, layer: str) -> Array:
        """Return the predicted labels, of shape (splits, samples)."""
        return self.predicted_labels[self.layers.tolist().index(layer)]

    def select_samples(self, indices: Array) -> Predictions:
        sample_arrays = list(vars(self).items())[3:]
        return replace(self, **{name: array[..., indices] for name, array in sample_arrays})


@dataclass(frozen=True, repr=False)
class StudyRecords:
    """The data of `Results`, from which statistics, tables and figures are computed."""

    run: Run
    fits: list[Fit]
    predictions: dict[str, Predictions]

    @property
    def layers(self) -> list[str]:
        """The names of the probed layers, from the bottom up."""
        return sorted({fit.layer for fit in self.fits}, key=get_layer_sort_key)

    @property
    def top_layer(self) -> str:
        """The name of the last whole layer."""
        return find_top_layer(self.layers)

    def select(self, feature: str, layer: str, control: str = "none") -> list[Fit]:
        """Select the fits of one probe.

        Args:
            feature: A probed feature, such as `gender`.
            layer: One of `layers`.
            control: `none` for the real labels, or a control such as `shuffled` or `top-5`.

        Returns:
            One `Fit` for each split. For a series of dumps, those of the last update.
        """
        key = feature, layer, control, self.fits[-1].update
        return [
            fit for fit in self.fits if (fit.feature, fit.layer, fit.control, fit.update) == key
        ]
