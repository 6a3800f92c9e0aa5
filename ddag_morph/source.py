"""The source side of a job: its text, the files aligned with it, and how to run neural features."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.files.text import Text
from morphdata.numeric.arrays import Array


class PairEncoder(Protocol):
    """A pretrained model that encodes a source line together with its translation."""

    revision: str | None
    weight_hash: str

    def encode_tokens(
        self,
        source: TokenizedCorpus,
        target: TokenizedCorpus,
        is_masked: Array,
        is_requested: Array,
    ) -> Array:
        """Return (requested tokens, hidden_size) states. Both masks are (target tokens,)."""


type EncoderLoader = Callable[[str, str | None, str | None], PairEncoder]  # name, revision, device


@dataclass(frozen=True)
class Source:
    """The source text, and the files that are line-aligned with it."""

    text: Text
    alignment: Path | None = None
    source_dump: Path | None = None
    target_dump: Path | None = None
    device: str | None = None  # For the networks and the encoder. None selects a GPU if available.
    any_text: bool = False  # Skip the checks of language and alignment.
    load_encoder: EncoderLoader | None = None  # Required by models with encoder features.

    @property
    def paths(self) -> list[Text]:
        paths = self.text, self.alignment, self.source_dump, self.target_dump
        return [path for path in paths if path]
