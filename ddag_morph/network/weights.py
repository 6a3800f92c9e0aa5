"""A network's sizes and its weights as arrays, which load without torch."""

from collections.abc import Mapping

import numpy as np

from morphdata.numeric.arrays import Array

type Weights = dict[str, Array]  # By the keys of `Network.state_dict`.

EMBEDDING_SIZE, SOURCE_HIDDEN_SIZE, TARGET_HIDDEN_SIZE, CONFIDENCE_COUNT = 64, 48, 64, 4
_STATE_SIZE = 2 * TARGET_HIDDEN_SIZE
# The input size and the output size of each layer. An LSTM's output size is for one direction.
LSTM_SIZES = {
    "source_encoder": (EMBEDDING_SIZE, SOURCE_HIDDEN_SIZE),
    "target_encoder": (2 * EMBEDDING_SIZE, TARGET_HIDDEN_SIZE),
}
LINEAR_SIZES = {
    "source_projection": (2 * SOURCE_HIDDEN_SIZE, EMBEDDING_SIZE),
    "query": (_STATE_SIZE, _STATE_SIZE + EMBEDDING_SIZE),
    "hidden": (2 * _STATE_SIZE + 3 * EMBEDDING_SIZE, _STATE_SIZE),
    "output": (_STATE_SIZE, EMBEDDING_SIZE),
    "candidate_projection": (EMBEDDING_SIZE, EMBEDDING_SIZE + 1),
}
DIRECTIONS = "forward_lstm", "backward_lstm"
# The stored name of each parameter or submodule. Other components of a state-dict key are torch's.
_STORED_NAMES = {
    "embeddings": "embeddings",
    "confidence_embeddings": "confidences",
    "source_encoder": "source",
    "source_projection": "narrow",
    "target_encoder": "target",
    "query": "query",
    "hidden": "hidden",
    "output": "output",
    "candidate_projection": "answer",
    "forward_lstm": "ahead",
    "backward_lstm": "back",
}


def get_stored_key(fold: int, parameter_name: str) -> str:
    components = (_STORED_NAMES.get(name, name) for name in parameter_name.split("."))
    return ".".join([f"network{fold}", *components])


def load_weights(arrays: Mapping[str, Array], fold: int, key_count: int) -> Weights:
    """Check the shapes, because the JIT-compiled loops have no bounds checks."""
    shapes: dict[str, tuple[int, ...]] = {
        "embeddings": (key_count, EMBEDDING_SIZE),
        "confidence_embeddings": (CONFIDENCE_COUNT, EMBEDDING_SIZE),
    }
    for name, (input_size, size) in LINEAR_SIZES.items():
        shapes |= {f"{name}.weight": (size, input_size), f"{name}.bias": (size,)}
    for name, (input_size, size) in LSTM_SIZES.items():
        for direction in DIRECTIONS:
            for operand, operand_size in (("ih", input_size), ("hh", size)):
                shapes[f"{name}.{direction}.weight_{operand}_l0"] = 4 * size, operand_size
                shapes[f"{name}.{direction}.bias_{operand}_l0"] = (4 * size,)
    weights = {}
    for name, shape in shapes.items():
        key = get_stored_key(fold, name)
        if arrays[key].shape != shape:
            raise ValueError(f"{key} has shape {arrays[key].shape}; expected {shape}")
        weights[name] = np.ascontiguousarray(arrays[key], np.float32)
    return weights
