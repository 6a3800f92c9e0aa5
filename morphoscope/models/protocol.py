"""The interface that every family of models implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from morphdata.files.text import Text
from morphoscope.models.fast_linear import accelerate_linear_layers
from morphoscope.models.hooks import Layer, capture_states
from morphoscope.models.inputs import Batch, Ids, ModelComponent, PairTokenizer, SubwordEncoder
from morphoscope.models.seq2seq import Seq2Seq


class ForwardOutput(NamedTuple):
    states: dict[str, Tensor]  # (sentences, tokens, hidden_size), by layer.
    attention: Tensor | None = None  # (sentences, target, source)


class ModelAdapter(ABC):
    """A model in evaluation mode. `morphoscope.load` creates it as `Model.adapter`."""

    name: str  # The default system name in results.
    source: ModelComponent
    metadata: dict[str, Any]  # For a dump's manifest.
    network: nn.Module
    files: Sequence[Path] = ()  # The input files, which no output may overwrite.
    pair_tokenizer: PairTokenizer | None = None  # Only a decoder-only model has one.
    is_prompted = True  # Whether a source that is dumped without a target has the prompt around it.
    is_batch_invariant = True  # If padding changes the states, each sentence is run alone.
    length_threshold = inf  # A longer sentence would change the states of shorter ones.

    @property
    @abstractmethod
    def target(self) -> ModelComponent:
        """The target side. Raises `InputError` if forced decoding is unsupported."""

    @property
    @abstractmethod
    def seq2seq(self) -> Seq2Seq:
        """The scoring and search interface. Raises `InputError` if the model cannot translate."""

    @property
    def system(self) -> str:
        return "untrained" if self.metadata.get("untrained_seed") is not None else self.name

    @abstractmethod
    def get_layers(self, side: ModelComponent) -> dict[str, Layer]:
        """Return the named layers of `side`, from the bottom up."""

    @abstractmethod
    def create_text_encoder(
        self, side: ModelComponent, text: Text, lines: Iterable[str]
    ) -> SubwordEncoder: ...

    @abstractmethod
    def forward(self, source: Batch, target: Batch | None) -> ForwardOutput:
        """Run a forward pass, and return only the states that no hook can capture."""

    @torch.no_grad()
    def compute_states(
        self, sources: Sequence[Ids], targets: Sequence[Ids] | None, layers: Mapping[str, Layer]
    ) -> ForwardOutput:
        """Return the states of `layers` for `sources` (longest first) and any forced `targets`."""
        source = self.source.build_batch(sources)
        target = None if targets is None else self.target.build_batch(targets)
        # cuDNN would otherwise round fp32 products to tf32, and states would depend on the batch.
        without_tf32 = torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
        with (
            without_tf32,
            accelerate_linear_layers(source.tokens.device),
            capture_states(layers) as states,
        ):
            output = self.forward(source, target)
        return ForwardOutput(states | output.states, output.attention)
