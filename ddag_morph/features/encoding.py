"""Encode feature columns as the sparse input matrix of the SVMs."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from ddag_morph.features.samples import FeatureColumns
from morphdata.errors import InputError
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array

_UNKNOWN_KEY = np.uint32(2**32 - 1)
# The typical L2 norm of a token's scaled states. Each one-hot feature has the value 1.
_DUMP_NORM, _ENCODER_NORM = 4.0, 12.0


@stored_keys("keys", "bounds", "centre", "scale")
@dataclass(frozen=True)
class FeatureEncoding:
    """Each template has a column for each key seen twice in training, then one for other keys."""

    keys: Array
    bounds: Array  # (templates + 1,): the offsets of each template's keys.
    mean: Array  # (hidden_size,): the mean of the states.
    scale: Array  # (hidden_size,)

    @classmethod
    def fit(cls, columns: FeatureColumns, has_encoder: bool) -> FeatureEncoding:
        vocabularies = []
        for template in columns.keys.T:
            keys, counts = np.unique(template, return_counts=True)
            vocabularies.append(np.append(keys[counts > 1], _UNKNOWN_KEY))
        states, norm = columns.states, _ENCODER_NORM if has_encoder else _DUMP_NORM
        scale = norm / np.sqrt(max(states.shape[1], 1)) / (states.std(0) + 1e-4)
        bounds = np.cumsum([0, *map(len, vocabularies)])
        return cls(np.concatenate(vocabularies), bounds, states.mean(0), scale.astype(np.float32))

    def build_matrix(self, columns: FeatureColumns) -> csr_array:
        """Return the (samples, features) matrix: the one-hot features, then the dense ones."""
        row_count, template_count = columns.keys.shape
        dense_count = columns.posteriors.shape[1] + columns.states.shape[1]
        width = template_count + dense_count
        if row_count * width >= 2**31:
            raise InputError(
                f"{row_count:,} words with {width:,} values each are over the limit of 2**31"
            )
        indices, data = (
            np.empty((row_count, width), np.int32),
            np.ones((row_count, width), np.float32),
        )
        for template, (start, end) in enumerate(pairwise(self.bounds)):
            vocabulary, keys = self.keys[start:end], np.ascontiguousarray(columns.keys[:, template])
            offsets = np.searchsorted(vocabulary, keys)
            is_known = vocabulary[offsets] == keys
            indices[:, template] = start + np.where(is_known, offsets, len(vocabulary) - 1)
        indices[:, template_count:] = len(self.keys) + np.arange(dense_count)
        data[:, template_count:] = np.hstack(
            [columns.posteriors, (columns.states - self.mean) * self.scale]
        )
        row_offsets = np.arange(row_count + 1, dtype=np.int32) * width
        shape = row_count, len(self.keys) + dense_count
        return csr_array((data.ravel(), indices.ravel(), row_offsets), shape=shape)
