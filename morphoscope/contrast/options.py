"""The validated options of the `morph-contrast` commands that run a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from morphdata.options import Count, Range, Seed
from morphoscope.translation.options import RunOptions, TranslateOptions


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(TranslateOptions):
    system: str | None = None  # The name of the system in the results.
    monolingual: bool = False  # Ignore the pairs' sources.


@dataclass(frozen=True, kw_only=True)
class PatchOptions(RunOptions):
    target_lexicon: Sequence[Path] = ()  # Without one, only log-odds are reported.
    sites: Sequence[Literal["residual", "heads", "mlp", "none"]] = ("residual",)
    top_sites: Annotated[int, Range(0, 100_000)] = 10  # Attention heads and MLPs to patch exactly.
    ablate: Sequence[str] = ()  # Names of attention heads.
    layers: Sequence[str] = ()  # Default: all.
    edits: Count = 500  # The maximum number of edited sentences.
    dimensions: Sequence[Annotated[int, Range(0, 1_024)]] = (1, 8)  # 0: train no subspace.
    seed: Seed = 1
    system: str | None = None
