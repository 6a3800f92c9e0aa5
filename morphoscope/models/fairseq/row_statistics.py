"""Checkpoint statistics that correlate with each dictionary row's training frequency."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

type Values = NDArray[np.floating]

_VOCABULARY_PARAMETERS = ("embed_tokens.", "embed_out", "output_projection.", "fc_out.", "fc3.")


class RowStatistics(NamedTuple):
    """Each array has one value for each of the requested rows."""

    second_moments: list[Values]  # Adam's. They increase with a row's frequency.
    weights: list[Values]  # Biases, norms and projections. They can increase or decrease.
    embeddings: list[Values]  # (rows, embedding_size), of the input and the output layer.


def compute_row_statistics(
    network: nn.Module, role: str, checkpoint: Mapping[str, Any], row_count: int, rows: slice
) -> RowStatistics:
    """`role` is `encoder` or `decoder`, and `row_count` the size of its dictionary.

    `network` only supplies the parameters' order, so it may be randomly initialized.
    """
    moments, statistics = _find_second_moments(network, checkpoint), RowStatistics([], [], [])
    for name, parameter in network.named_parameters(remove_duplicate=False):
        prefixes = tuple(f"{role}.{prefix}" for prefix in _VOCABULARY_PARAMETERS)
        if not name.startswith(prefixes) or parameter.shape[:1] != (row_count,):
            continue
        if (moment := moments.get(id(parameter))) is not None:
            statistics.second_moments.append(_to_matrix(moment[rows]).sum(1).double().numpy())
        if (saved := checkpoint["model"].get(name)) is not None:
            matrix = _to_matrix(saved[rows])
            columns = [matrix @ matrix.mean(0), matrix.norm(dim=1)]
            statistics.weights.extend(column.double().numpy() for column in columns)
            statistics.embeddings.extend([matrix.numpy()] * (saved.dim() == 2))
    return statistics


class TrainingSummary(NamedTuple):
    loss: float  # The higher of the last training and validation losses, in bits per token.
    epoch_token_count: float  # Target tokens in one epoch.


def read_training_summary(checkpoint: Mapping[str, Any]) -> TrainingSummary | None:
    """Return None if the checkpoint has been stripped of its meters."""
    extra_state = checkpoint.get("extra_state") or {}
    meters = {
        aggregator: state
        for aggregator, entries in (extra_state.get("metrics") or {}).items()
        for _priority, key, _class_name, state in entries
        if key == "loss" and state.get("count")
    }
    epoch = (extra_state.get("train_iterator") or {}).get("epoch")
    recent = [meters[name] for name in ("train", "valid") if name in meters]
    if not (epoch and recent and "default" in meters):
        return None
    loss = max(float(state["sum"] / state["count"]) for state in recent)
    return TrainingSummary(loss, float(meters["default"]["count"]) / epoch)


def _to_matrix(rows: Tensor) -> Tensor:
    return rows.detach().float().reshape(len(rows), -1)


def _find_second_moments(network: nn.Module, checkpoint: Mapping[str, Any]) -> dict[int, Tensor]:
    """Map `id(parameter)` to Adam's `exp_avg_sq`. Empty unless the saved state fits the network."""
    optimizer = checkpoint.get("last_optimizer_state")
    states = optimizer.get("state", {}) if isinstance(optimizer, Mapping) else {}
    moments = [states[key].get("exp_avg_sq") for key in _list_parameter_keys(optimizer, states)]
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if not moments or not all(map(torch.is_tensor, moments)):
        return {}
    sizes = [parameter.numel() for parameter in parameters]
    if len(moments) == 1 and moments[0].shape == (sum(sizes),):  # `--fp16` flattens them.
        moments = list(moments[0].split(sizes))
    if [moment.numel() for moment in moments] != sizes:
        return {}
    return {
        id(parameter): moment.reshape(parameter.shape)
        for parameter, moment in zip(parameters, moments, strict=True)
    }


def _list_parameter_keys(optimizer: Any, states: Mapping[Any, Any]) -> list[Any]:
    groups = optimizer.get("param_groups", ()) if states else ()
    return [key for group in groups for key in group["params"] if key in states]
