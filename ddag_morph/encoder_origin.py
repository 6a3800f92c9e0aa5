"""The identity of the pretrained encoder that a model was trained with."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from morphdata.errors import InputError
from morphdata.files.records import stored_keys

_HF_PREFIX = "hf:"


class LoadedEncoder(Protocol):
    revision: str | None
    weight_hash: str


@stored_keys("name", "revision", "checkpoint_hash")
@dataclass(frozen=True)
class EncoderOrigin:
    name: str
    revision: str | None = None
    checkpoint_hash: str | None = None

    @classmethod
    def parse(cls, option: str) -> EncoderOrigin:
        if not option.startswith(_HF_PREFIX):
            raise InputError(f"--encoder takes a Hugging Face model, as in {_HF_PREFIX}{option}")
        directory = Path(name := option.removeprefix(_HF_PREFIX))
        return cls(str(directory.resolve()) if name and directory.is_dir() else name)

    def load_model[Encoder: LoadedEncoder](
        self, loader: Callable[[str, str | None, str | None], Encoder] | None, device: str | None
    ) -> Encoder:
        """Call `loader`, and reject weights that differ from those of training."""
        if loader is None:
            message = f"the encoder's loader is None, but the model needs {_HF_PREFIX}{self.name}"
            raise InputError(f"{message}; use ms.Inflector or morph-ddag")
        model = loader(self.name, self.revision, device)
        if self.checkpoint_hash not in (None, model.weight_hash):
            message = f"has other weights than in training: the hash is {model.weight_hash}"
            raise InputError(f"{message}, expected {self.checkpoint_hash}", _HF_PREFIX + self.name)
        return model

    def pin_weights(self, model: LoadedEncoder) -> EncoderOrigin:
        return replace(self, revision=model.revision, checkpoint_hash=model.weight_hash)
