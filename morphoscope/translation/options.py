"""The validated options of a job that runs a model over a text."""

from dataclasses import dataclass
from pathlib import Path

from morphdata.errors import InputError
from morphdata.options import Count, ValidatedConfig

_MAX_STRENGTH = 100


@dataclass(frozen=True, kw_only=True)
class RunOptions(ValidatedConfig):
    tokenize: bool | None = None  # Default: if the text looks raw and the model's is tokenized.
    any_text: bool = False  # Skip the language checks of the input and the output.
    max_tokens: Count = 2_000  # In a batch.


@dataclass(frozen=True, kw_only=True)
class TranslateOptions(RunOptions):
    eraser: Path | None = None
    strength: float | None = None  # Of the steering direction. Default: 1.

    def validate_strength(self, steer: object) -> None:
        if self.strength is None:
            return
        if steer is None:
            raise InputError(f"--strength {self.strength:g} needs a direction; pass --steer")
        if abs(self.strength) > _MAX_STRENGTH:
            bounds = f"between {-_MAX_STRENGTH} and {_MAX_STRENGTH}"
            raise InputError(f"strength cannot be {self.strength:g}; it must be {bounds}")
