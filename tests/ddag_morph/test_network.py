"""Inference on a CPU computes the function of the torch network that was trained."""

import numpy as np
import pytest
import torch

from ddag_morph.network import batching, packed
from ddag_morph.network.ensemble import Ensemble
from ddag_morph.network.inputs import UNSEEN, NetworkInputs
from ddag_morph.network.module import Network, create_network
from ddag_morph.placeholders.batch import PlaceholderBatch
from morphdata.corpus.sentences import TokenizedCorpus

KEY_COUNT, TYPE_COUNT, CANDIDATE_COUNT, LINE_COUNT = 50, 30, 7, 60
VOCABULARY = np.arange(-1, KEY_COUNT - 1)


def create_weights(seed, embedding_bound=0.3):
    network, generator = create_network(KEY_COUNT), torch.Generator().manual_seed(seed)
    for name, weight in network.named_parameters():
        bound = embedding_bound if name == "embeddings" else 0.2
        weight.data.uniform_(-bound, bound, generator=generator)
    return network.to_weights()


@pytest.fixture(scope="module")
def inputs():
    """It has empty lines on both sides, unaligned words, unknown keys and padding forms."""
    rng = np.random.default_rng(0)
    source, target = (
        TokenizedCorpus([], rng.integers(TYPE_COUNT, size=lengths.sum(), dtype=np.int32), lengths)
        for lengths in rng.integers(12, size=(2, LINE_COUNT))
    )
    token_indices = np.flatnonzero(rng.random(len(target.ids)) < 0.3)
    candidates = rng.integers(CANDIDATE_COUNT, size=(len(token_indices), 4))
    candidates[::2, -1] = -1
    lines = target.get_line_indices(token_indices)
    placeholders = PlaceholderBatch(token_indices, lines, [], lines[:0], [], candidates)
    offsets = rng.integers(-1, source.lengths.repeat(target.lengths))
    shapes = (TYPE_COUNT, 4), (TYPE_COUNT, 4), (CANDIDATE_COUNT, 6)
    keys = tuple(rng.integers(KEY_COUNT + 5, size=shape) for shape in shapes)
    confidence = rng.integers(4, size=len(offsets))
    return NetworkInputs(source, target, placeholders, offsets, confidence, keys)


@pytest.mark.slow
@pytest.mark.parametrize("embedding_bound", [0.3, 5], ids=["unsaturated", "saturated"])
def test_packed_inference_matches_torch(inputs, embedding_bound, monkeypatch):
    monkeypatch.setattr(packed, "_BATCH_TOKENS", 200)
    monkeypatch.setattr(packed, "_GROUP_LINES", 4)
    weights = [create_weights(seed, embedding_bound) for seed in range(2)]
    networks, folds = list(map(Network.from_weights, weights)), np.arange(LINE_COUNT) % 3 - 1
    expected = np.full(inputs.placeholders.candidate_indices.shape, np.nan)
    for fold, fold_networks in ((UNSEEN, networks), (0, networks[1:]), (1, networks[:1])):
        lines = np.flatnonzero(folds == fold)
        for rows, values in batching.predict_batches(fold_networks, inputs, VOCABULARY, lines):
            expected[rows] = values
    actual = Ensemble(VOCABULARY, weights).predict_log_probabilities(inputs, folds)
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-3 * embedding_bound)


def test_a_stored_weight_of_another_shape_is_rejected():
    arrays = Ensemble(VOCABULARY, [create_weights(0)] * 2).to_arrays()
    assert Ensemble.from_arrays(arrays).to_arrays().keys() == arrays.keys()
    arrays["network1.target.back.weight_hh_l0"] = np.zeros((256, 63), np.float32)
    with pytest.raises(ValueError, match=r"has shape \(256, 63\); expected \(256, 64\)"):
        Ensemble.from_arrays(arrays)
