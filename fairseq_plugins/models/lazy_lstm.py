"""`lazy_lstm`: the attentional LSTM of Bisazza and Tump (2018), and its registration."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from functools import partial
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.dataclass.utils import gen_parser_from_dataclass
from fairseq.models import FairseqEncoderDecoderModel, register_model, register_model_architecture
from torch import Tensor

from ..errors import UsageError
from ..kernels.precision import Precision
from .allocator import keep_freed_memory, trim_fragmented_heap
from .config import PRESETS, LazyLSTMConfig, apply_preset
from .decoder import LazyDecoder, LossRequest
from .encoder import LazyEncoder
from .initialization import SkipInitialization


@register_model("lazy_lstm")
class LazyLSTM(FairseqEncoderDecoderModel):
    computes_loss = True

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        gen_parser_from_dataclass(parser, LazyLSTMConfig(), delete_default=True)

    @classmethod
    def build_model(
        cls, args: Namespace, task: Any, weights: dict[str, Tensor] | None = None
    ) -> "LazyLSTM":
        """With `weights`, the model uses those tensors, uncopied, instead of random ones."""
        if getattr(args, "left_pad_target", False):
            raise UsageError("lazy_lstm does not support --left-pad-target")
        values = {
            option.name: getattr(args, option.name, None) for option in fields(LazyLSTMConfig)
        }
        options: Any = {name: value for name, value in values.items() if value is not None}
        config = LazyLSTMConfig(**options)
        config.validate()
        if config.share_all_embeddings and task.source_dictionary != task.target_dictionary:
            raise UsageError("--share-all-embeddings needs data with a --joined-dictionary")
        keep_freed_memory()
        precision = Precision(str(config.precision))
        with torch.device("meta"), SkipInitialization():
            model = cls(
                LazyEncoder(config, task.source_dictionary, precision),
                LazyDecoder(config, task.target_dictionary, precision),
            )
        if config.share_all_embeddings:
            model.decoder.embed_tokens = model.encoder.embed_tokens
        empty_weights = {
            name: torch.empty(weight.shape) for name, weight in model.state_dict().items()
        }
        torch.nn.Module.load_state_dict(model, weights or empty_weights, assign=True)
        if not weights:
            model.reset_parameters()
        return model

    @torch.no_grad()
    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            if parameter.dim() == 1:
                parameter.zero_()
            else:
                parameter.uniform_(-0.1, 0.1)
        output = self.decoder.output
        for embedding in {self.encoder.embed_tokens, self.decoder.embed_tokens}:
            if embedding is not self.decoder.embed_tokens or output is not None:
                embedding.weight.mul_(3)
            embedding.weight[embedding.padding_idx] = 0
        if output is not None:
            output.bias.copy_(_compute_log_frequencies(self.decoder.dictionary))

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        loss: LossRequest | None = None,
    ) -> Any:
        """Return logits and attention or, if `loss` is given, the losses."""
        if self.training and src_tokens.is_cpu:
            trim_fragmented_heap()
        encoded = self.encoder(src_tokens, src_lengths)
        if loss is None:
            return self.decoder(prev_output_tokens, encoded)
        return self.decoder.compute_loss(prev_output_tokens, encoded, loss)


def _compute_log_frequencies(dictionary: Dictionary) -> Tensor:
    """Return the unigram log-probabilities, which initialize the output layer's bias.

    Otherwise the first updates saturate attention and the decoder to model word frequencies,
    which takes several epochs to undo.
    """
    counts = torch.tensor(dictionary.count, dtype=torch.float).clamp(min=1)
    # A dictionary counts neither of these, and both are among the most frequent tokens.
    counts[[dictionary.eos(), dictionary.unk()]] = counts.max() / 2
    return (counts / counts.sum()).log()


for _name in PRESETS:
    register_model_architecture("lazy_lstm", _name)(partial(apply_preset, _name))
