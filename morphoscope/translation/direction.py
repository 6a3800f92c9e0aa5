"""A steering direction: its effect on hidden states, and its file format (docs/formats.md)."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from morphdata.errors import InputError
from morphdata.files.archive import read_archive
from morphdata.files.output import create_file_atomically
from morphdata.files.records import from_stored, stored_keys, to_stored
from morphdata.numeric.arrays import Array
from morphdata.options import Seed, validate_option
from morphdata.report.results import BaseResults
from morphdata.report.table import Record, Table

type Side = Literal["source", "target"]

FORMAT_VERSION = 1
SIGNS = 1, -1  # The order of the rows of every array that has one for each sign.
_ARRAY_KEYS = "vector", "gate_weights", "gate_biases", "norms"
_METADATA_KEY = "steering"


@dataclass(frozen=True)
class GatedShift:
    """Adds `sigmoid(weight · state + bias) * shift` to each state."""

    weight: Tensor
    bias: Tensor
    shift: Tensor

    def __call__(self, states: Tensor) -> Tensor:
        values, device = states.float(), states.device
        gates = (values @ self.weight.to(device) + self.bias.to(device)).sigmoid()
        return (values + gates[..., None] * self.shift.to(device)).to(states.dtype)


@stored_keys("model", "checkpoint_hash", "side", "layer", *_ARRAY_KEYS, "summary", "notes")
@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Direction(BaseResults):
    """The result of `steer`, which `Model.translate` and `score` accept as `steer`.

    At a strength S, each state `h` of `layer` becomes `h + S * norm * gate(h) * vector`. The gate
    is a logistic function of `h`. Each sign of S has its own gate and norm, the positive one first.

    Attributes:
        model: The name of the model that it was trained for.
        checkpoint_hash: The hash of that model's weights.
        side: Whether it changes the states of the source or those that predict the target.
        layer: The name of the layer, as in a dump.
        vector: The unit vector, of shape (hidden_size,).
        gate_weights: The weights of the gates, of shape (2, hidden_size).
        gate_biases: Their biases, of shape (2,).
        norms: The norm of the shift at an open gate and a strength of 1, of shape (2,).
        summary: The results on the held-out pairs, as rows by column name.
        summary_notes: The sentences that explain `summary`.
    """

    model: str
    checkpoint_hash: str
    side: Side
    layer: str
    vector: Array
    gate_weights: Array
    gate_biases: Array
    norms: Array
    summary: list[Record]
    summary_notes: list[str]

    @property
    def digest(self) -> str:
        """A hash of everything that determines the direction's effect."""
        arrays = b"".join(getattr(self, key).tobytes() for key in _ARRAY_KEYS)
        return sha256(f"{self.side} {self.layer}".encode() + arrays).hexdigest()[:8]

    def create_shift(self, strength: float, device: torch.device) -> GatedShift:
        """Return the function that steers the states of `layer` at `strength`."""
        row = int(strength < 0)
        shift = strength * float(self.norms[row]) * self.vector
        arrays = self.gate_weights[row], np.array(self.gate_biases[row]), shift
        return GatedShift(*(torch.from_numpy(array).to(device) for array in arrays))

    def randomize(self, seed: int = 1) -> Direction:
        """Return a control: the same layer, gates and norms, with a random unit vector.

        Args:
            seed: The seed of the vector, which is uniform on the unit sphere.

        Returns:
            A direction without held-out results.
        """
        rng = np.random.default_rng(validate_option("seed", seed, Seed))
        vector = rng.standard_normal(len(self.vector), np.float32)
        notes = [f"A random vector at {self.layer}, with the gates and norms of {self.digest}."]
        return replace(
            self, vector=vector / np.linalg.norm(vector), summary=[], summary_notes=notes
        )

    def to_table(self) -> Table:
        return Table.from_records(self.summary)

    def notes(self) -> list[str]:
        return self.summary_notes

    def _get_rows(self) -> Iterable[Mapping[str, Any]]:
        return self.summary

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the direction to a file.

        Args:
            path: The file, in NumPy's `.npz` format whatever its name.
            overwrite: Replace the file if it exists.
        """
        with create_file_atomically(Path(path), overwrite=overwrite, inputs=[]) as temporary_path:
            self.write(temporary_path)

    def write(self, path: Path) -> None:
        metadata = {"format_version": FORMAT_VERSION} | to_stored(self)
        arrays = {key: metadata.pop(key) for key in _ARRAY_KEYS}
        with path.open("wb") as file:  # With a path, NumPy would append `.npz` to it.
            np.savez(file, allow_pickle=False, **arrays, **{_METADATA_KEY: json.dumps(metadata)})

    @classmethod
    def read(cls, path: str | Path) -> Direction:
        """Read a stored direction.

        Args:
            path: A file from `steer`.

        Returns:
            The direction as it was written.
        """
        if not (path := Path(path)).is_file():
            raise InputError("no such file; expected the output of `morph-contrast steer`", path)
        arrays = read_archive(path)
        if _METADATA_KEY not in arrays:
            hint = "; pass an eraser as --eraser" * ("weight" in arrays)
            raise InputError(f"is not a direction from `morph-contrast steer`{hint}", path)
        try:
            metadata = json.loads(str(arrays[_METADATA_KEY]))
            if (version := metadata["format_version"]) == FORMAT_VERSION:
                direction = from_stored(cls, metadata | {key: arrays[key] for key in _ARRAY_KEYS})
                direction._validate_fields()
                return direction
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"is damaged or incomplete ({error})", path) from None
        versions = f"format_version is {version}, expected {FORMAT_VERSION}"
        raise InputError(f"is from a newer release ({versions}); upgrade morphoscope", path)

    def _validate_fields(self) -> None:
        if self.side not in ("source", "target") or not isinstance(self.layer, str):
            raise ValueError(f"side is {self.side!r} and layer is {self.layer!r}")
        size = self.vector.size
        for key, shape in zip(_ARRAY_KEYS, [(size,), (2, size), (2,), (2,)], strict=True):
            array = getattr(self, key)
            if array.shape != shape or array.dtype != np.float32 or not np.isfinite(array).all():
                raise ValueError(f"{key} must hold finite float32 values of shape {shape}")
