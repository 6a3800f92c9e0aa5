"""Find the controller of a verb without a parser.

Subjects are latent. A small attention network scores each candidate, and learns to prefer those
whose person, number and gender predict the verb's.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ddag_morph.english_spanish.candidates import (
    FEATURE_BUCKET_COUNT,
    VALUE_COUNT,
    ControllerCandidates,
)
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array

CLASS_COUNT = 10  # PERSON_NUMBER, then NUMBER_GENDER.
# Added to the logits of a finite verb, and of a participle.
_LOGIT_MASKS = np.array([[0] * 6 + [-50] * 4, [-50] * 6 + [0] * 4], np.float32)
_HIDDEN_SIZE, _BATCH_SIZE, _MAX_UPDATES, _MAX_EPOCHS, _DROPOUT = 24, 512, 1000, 8, 0.25
_LEARNING_RATES = (
    0.05,
    0.05,
    0.5,
)  # Adagrad's, for the embeddings, the output and the agreement table.


@stored_keys("embeddings", "output", "agreement")
@dataclass(frozen=True)
class SubjectFinder:
    embeddings: Array  # (FEATURE_BUCKET_COUNT, hidden_size)
    output: Array  # (hidden_size, 1 + CLASS_COUNT): a candidate's score, then its class logits.
    agreement: Array  # (VALUE_COUNT, CLASS_COUNT): the class logits of each agreement code.

    @classmethod
    def fit(
        cls, candidates: ControllerCandidates, verbs: Array, gold_mask: Array, seed: list[int]
    ) -> SubjectFinder:
        """Train on `verbs`. `gold_mask` marks the classes that reproduce each verb's form."""
        rng = np.random.default_rng(seed)
        is_used = np.zeros(FEATURE_BUCKET_COUNT, bool)
        is_used[candidates.feature_buckets] = True
        compact_indices = (np.cumsum(is_used) - 1).astype(np.uint16)
        output = np.zeros((_HIDDEN_SIZE, 1 + CLASS_COUNT), np.float32)
        output[:, 0] = np.resize([0.5, -0.5], _HIDDEN_SIZE)
        embeddings = rng.normal(0, 0.03, (is_used.sum(), _HIDDEN_SIZE)).astype(np.float32)
        model = cls(embeddings, output, np.zeros((VALUE_COUNT, CLASS_COUNT), np.float32))
        parameters = [model.embeddings, model.output, model.agreement]
        accumulators = [np.ones_like(parameter) for parameter in parameters]
        # Oversample verbs with many candidates, which are rare and the most informative.
        cumulative_weights = np.cumsum(candidates.counts[verbs].astype(float) ** 2)
        for _ in range(
            min(_MAX_UPDATES, _MAX_EPOCHS * len(verbs) // _BATCH_SIZE + 20) if len(verbs) else 0
        ):
            sampled = verbs[
                np.searchsorted(
                    cumulative_weights, rng.uniform(0, cumulative_weights[-1], _BATCH_SIZE)
                )
            ]
            batch = candidates.select(sampled)
            dropout_mask = (
                rng.integers(0, 256, batch.feature_buckets.shape, np.uint8) >= 256 * _DROPOUT
            )
            features = _encode_one_hot(
                compact_indices[batch.feature_buckets],
                len(embeddings),
                dropout_mask / np.float32(1 - _DROPOUT),
            )
            gradients = model._compute_gradients(batch, features, gold_mask[sampled])
            for parameter, accumulator, gradient, rate in zip(
                parameters, accumulators, gradients, _LEARNING_RATES, strict=True
            ):
                accumulator += gradient**2
                parameter += rate * gradient / np.sqrt(accumulator)
        table = np.zeros((FEATURE_BUCKET_COUNT, _HIDDEN_SIZE), np.float32)
        table[is_used] = embeddings * (accumulators[0] > 1)
        return cls(table, model.output, model.agreement)

    def predict(self, batch: ControllerCandidates, is_participle: Array) -> tuple[Array, Array]:
        """Return each candidate's attention weight, and each verb's class probabilities."""
        _, weights, classes = self._forward(
            batch, _encode_one_hot(batch.feature_buckets, FEATURE_BUCKET_COUNT), is_participle
        )
        return weights, np.add.reduceat(weights[:, None] * classes, batch.starts)

    def _forward(
        self, batch: ControllerCandidates, features: csr_array, is_participle: Array
    ) -> tuple[Array, Array, Array]:
        hidden = np.maximum(features @ self.embeddings, 0)
        # Unlike a BLAS product, this gives a row the same value in any batch.
        outputs = np.exp(np.clip(np.einsum("ch,ho->co", hidden, self.output), -30, 30))
        weights = outputs[:, 0] / batch.repeat_by_candidate(
            np.add.reduceat(outputs[:, 0], batch.starts)
        )
        tables = np.exp(self.agreement + _LOGIT_MASKS[:, None])
        classes = (
            outputs[:, 1:]
            * tables[batch.repeat_by_candidate(is_participle.astype(int)), batch.values]
        )
        return hidden, weights, classes / classes.sum(1, keepdims=True)

    def _compute_gradients(
        self, batch: ControllerCandidates, features: csr_array, gold_mask: Array
    ) -> list[Array]:
        """Return the gradients of the log-likelihood of the gold classes."""
        hidden, weights, classes = self._forward(batch, features, gold_mask[:, :6].sum(1) == 0)
        gold_probabilities = classes * batch.repeat_by_candidate(gold_mask)
        likelihoods = gold_probabilities.sum(1) + 1e-20
        posterior = (
            weights
            * likelihoods
            / batch.repeat_by_candidate(
                np.add.reduceat(weights * likelihoods, batch.starts) + 1e-30
            )
        )
        class_gradients = posterior[:, None] * (gold_probabilities / likelihoods[:, None] - classes)
        output_gradients = np.column_stack([posterior - weights, class_gradients])
        hidden_gradients = (output_gradients @ self.output.T) * (hidden > 0)
        values = _encode_one_hot(batch.values[:, None], VALUE_COUNT)
        return [
            features.T @ hidden_gradients,
            hidden.T @ output_gradients,
            values.T @ class_gradients,
        ]


def _encode_one_hot(columns: Array, width: int, values: Array | None = None) -> csr_array:
    data = np.ones(columns.size, np.float32) if values is None else values.ravel()
    row_offsets = np.arange(len(columns) + 1, dtype=np.int32) * columns.shape[1]
    return csr_array(
        (data, columns.ravel().astype(np.int32), row_offsets), shape=(len(columns), width)
    )
