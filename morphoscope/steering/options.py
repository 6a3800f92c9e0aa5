"""The validated options of `steer`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from morphdata.options import Range, Seed
from morphoscope.translation.options import RunOptions


@dataclass(frozen=True, kw_only=True)
class SteerOptions(RunOptions):
    layers: Sequence[str] = ()  # The candidates. Default: a few, at fixed fractions of the depth.
    steps: Annotated[int, Range(10, 100_000)] = 120  # Updates of the selected layer's direction.
    seed: Seed = 1
