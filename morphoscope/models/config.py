"""The options with which a model is loaded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from morphdata.options import Seed, ValidatedConfig

type ModelDtype = Literal["float32", "bfloat16", "float16"]


@dataclass(frozen=True, kw_only=True)
class ModelConfig(ValidatedConfig):
    """The fields are documented in `morphoscope.load`."""

    data: Path | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    prompt: str | None = None
    chat: bool = True
    prefix: str = ""
    separator: str | None = None
    model_dtype: ModelDtype | None = None
    revision: str | None = None
    subwords: Path | None = None
    target_subwords: Path | None = None
    trust_dictionaries: bool = False
    untrained: bool = False
    seed: Seed = 1
    device: str | None = None

    @property
    def untrained_seed(self) -> int | None:
        return self.seed if self.untrained else None
