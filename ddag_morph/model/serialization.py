"""The stored keys of a model's features and classifiers, in formats 1 and 2 (docs/formats.md).

A dataclass's keys are its `stored_keys`, after a prefix that is given here or in `model.py`.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ddag_morph.ddag import DDAGClassifier
from ddag_morph.ddag.baselines import BoostedTrees, OneVsRest
from ddag_morph.encoder_origin import EncoderOrigin
from ddag_morph.features.encoding import FeatureEncoding
from ddag_morph.features.samples import FeatureConfig, FeatureExtractor
from ddag_morph.features.states import DumpOrigin
from ddag_morph.model.classifier import TaskClassifier
from ddag_morph.network.ensemble import Ensemble
from ddag_morph.placeholders.scheme import PlaceholderScheme
from ddag_morph.schemes import create_templates
from morphdata.alignment.aligner import Aligner
from morphdata.files.records import from_stored, get_key_table, to_stored
from morphdata.numeric.arrays import Array

type Arrays = dict[str, Array]

_CSR_KEYS = ("data", "indices", "indptr")
# Format 1 named the aligner's sides after their languages.
_FORMAT_1_KEYS = {
    "aligner.english": "aligner.source",
    "aligner.english_counts": "aligner.source_counts",
    "aligner.spanish": "aligner.target",
    "aligner.spanish_counts": "aligner.target_counts",
}


def migrate_format_1(arrays: Arrays) -> Arrays:
    """Rename the keys, and convert `coef_`, which was dense and had a row for every class pair."""
    migrated = {_FORMAT_1_KEYS.get(key, key): values for key, values in arrays.items()}
    for key, values in arrays.items():
        if key.endswith(".coef_"):
            task = key.removesuffix(".coef_")
            migrated |= _serialize_matrix(csr_array(values), f"{key}.")
            class_pairs = np.triu_indices(len(arrays[f"{task}.order_"]), 1)
            migrated[f"{task}.pairs_"] = np.transpose(class_pairs)
    return migrated


def serialize_optional(record: object | None, prefix: str) -> Arrays:
    return {} if record is None else to_stored(record, prefix)


def deserialize_optional[Record](
    record_class: type[Record], arrays: Arrays, prefix: str
) -> Record | None:
    """Return None if `arrays` has none of the record's keys."""
    is_stored = any(prefix + key in arrays for key in get_key_table(record_class))
    return from_stored(record_class, arrays, prefix) if is_stored else None


def serialize_features(features: FeatureExtractor) -> tuple[dict[str, Any], Arrays]:
    """Return the header's `settings` entry, and the arrays."""
    config = to_stored(features.settings)
    config["dumps"] = {name: to_stored(origin) for name, origin in config["dumps"].items()}
    config["encoder"] = config["encoder"] and to_stored(config["encoder"])
    arrays = features.templates.to_arrays() | (
        features.networks.to_arrays() if features.networks else {}
    )
    return config, arrays | serialize_optional(features.aligner, "aligner.")


def deserialize_features(
    scheme: PlaceholderScheme, stored: dict[str, Any], arrays: Arrays
) -> FeatureExtractor:
    dumps = {name: from_stored(DumpOrigin, origin) for name, origin in stored["dumps"].items()}
    encoder = from_stored(EncoderOrigin, stored["encoder"]) if stored.get("encoder") else None
    config = from_stored(FeatureConfig, stored | {"dumps": dumps, "encoder": encoder})
    features = FeatureExtractor(scheme, config, create_templates(scheme, config))
    features.templates.load(arrays)
    features.aligner = deserialize_optional(Aligner, arrays, "aligner.")
    if "network.keys" in arrays:
        features.networks = Ensemble.from_arrays(arrays)
    return features


def serialize_classifier(task: str, classifier: TaskClassifier) -> tuple[dict[str, Any], Arrays]:
    """Return the task's entry in the header's `classifiers`, and its arrays."""
    ddag = classifier.ddag
    arrays = {
        f"{task}.counts": classifier.class_counts,
        **to_stored(classifier.encoding, f"{task}.encoding."),
        **serialize_optional(classifier.one_vs_rest, f"{task}.one_vs_rest."),
        **serialize_optional(classifier.adaboost, f"{task}.adaboost."),
        f"{task}.classes_": ddag.classes_,
        f"{task}.order_": ddag.order_,
        f"{task}.intercept_": ddag.intercept_,
        f"{task}.pairs_": np.asarray(ddag.pairs_),
        **_serialize_matrix(ddag.coef_, f"{task}.coef_."),
    }
    if ddag.kernel != "linear":
        arrays |= _serialize_matrix(ddag.support_vectors_, f"{task}.")
    svm = {"kernel": ddag.kernel, "degree": ddag.degree, "coef0": ddag.coef0, "C": ddag.C_}
    svm["gamma"] = getattr(ddag, "gamma_", None)
    return {"svm": svm, "features": ddag.n_features_in_}, arrays


def deserialize_classifier(task: str, stored: dict[str, Any], arrays: Arrays) -> TaskClassifier:
    svm, column_count = stored["svm"], stored["features"]
    ddag = DDAGClassifier(**svm)  # The keys are its public parameters.
    ddag.C_, ddag.gamma_, ddag.n_features_in_ = svm["C"], svm["gamma"], column_count
    ddag.classes_, ddag.order_ = arrays[f"{task}.classes_"], arrays[f"{task}.order_"]
    ddag.intercept_ = arrays[f"{task}.intercept_"]
    ddag.pairs_ = [(first, second) for first, second in arrays[f"{task}.pairs_"].tolist()]
    if ddag.kernel != "linear":
        ddag.support_vectors_ = _deserialize_matrix(arrays, f"{task}.", column_count)
        column_count = ddag.support_vectors_.shape[0]
    ddag.coef_ = _deserialize_matrix(arrays, f"{task}.coef_.", column_count)
    return TaskClassifier(
        from_stored(FeatureEncoding, arrays, f"{task}.encoding."),
        ddag,
        arrays[f"{task}.counts"],
        deserialize_optional(OneVsRest, arrays, f"{task}.one_vs_rest."),
        deserialize_optional(BoostedTrees, arrays, f"{task}.adaboost."),
    )


def _serialize_matrix(matrix: csr_array, prefix: str) -> Arrays:
    return {prefix + key: getattr(matrix, key) for key in _CSR_KEYS}


def _deserialize_matrix(arrays: Arrays, prefix: str, column_count: int) -> csr_array:
    data, indices, indptr = (arrays[prefix + key] for key in _CSR_KEYS)
    matrix = csr_array((data, indices, indptr), shape=(len(indptr) - 1, column_count))
    matrix.check_format()
    return matrix
