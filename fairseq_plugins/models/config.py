"""The options of `lazy_lstm`, and its presets."""

from argparse import Namespace
from dataclasses import dataclass, field
from typing import Any

from fairseq.dataclass import ChoiceEnum, FairseqDataclass

from ..errors import UsageError

# Layers, and the width of the embeddings, the encoder's output, the decoder and its output.
PRESETS = {"lazy_lstm": (3, 1000), "lazy_lstm_small": (2, 256), "lazy_lstm_tiny": (1, 256)}
_PRECISIONS: Any = ChoiceEnum(["auto", "fp32", "bf16", "int8"])


def _create_field(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass
class LazyLSTMConfig(FairseqDataclass):
    """The stock LSTM's names and meanings. `apply_preset` supplies the sizes."""

    encoder_embed_dim: int = _create_field(0, "width of the source embeddings")
    encoder_hidden_size: int = _create_field(0, "width of each direction of the encoder")
    encoder_layers: int = _create_field(0, "number of encoder layers")
    encoder_bidirectional: bool = _create_field(False, "use a bidirectional encoder (the default)")
    encoder_unidirectional: bool = _create_field(False, "use a left-to-right encoder")
    decoder_embed_dim: int = _create_field(0, "width of the target embeddings")
    decoder_hidden_size: int = _create_field(0, "width of the decoder")
    decoder_layers: int = _create_field(0, "number of decoder layers; equals the encoder's")
    decoder_out_embed_dim: int = _create_field(0, "width of the output layer's input")
    share_decoder_input_output_embed: bool = _create_field(False, "tie the target's two embeddings")
    share_all_embeddings: bool = _create_field(False, "tie all three; needs a joined dictionary")
    dropout: float = _create_field(0.1, "default for the four dropout rates")
    encoder_dropout_in: float = _create_field(0.0, "dropout on the source embeddings")
    encoder_dropout_out: float = _create_field(0.0, "dropout after each encoder layer")
    decoder_dropout_in: float = _create_field(0.0, "dropout on the target embeddings")
    decoder_dropout_out: float = _create_field(
        0.0, "dropout between decoder layers and on its output"
    )
    precision: _PRECISIONS = _create_field(
        "auto",
        "type of the matrix products; auto trains in bf16 on a device that has it, and int8 is "
        "auto with integer products for translating on a CPU",
    )

    @property
    def encoder_width(self) -> int:
        return self.encoder_hidden_size * (1 if self.encoder_unidirectional else 2)

    def validate(self) -> None:
        if self.encoder_bidirectional and self.encoder_unidirectional:
            raise UsageError("choose one of --encoder-bidirectional and --encoder-unidirectional")
        self._require_equal("encoder_layers", "decoder_layers", "lazy_lstm")
        if self.share_decoder_input_output_embed:
            self._require_equal("decoder_embed_dim", "decoder_out_embed_dim", "tied embeddings")
        if self.share_all_embeddings:
            self._require_equal("encoder_embed_dim", "decoder_embed_dim", "shared embeddings")
        for name, value in vars(self).items():
            if name.endswith(("_dim", "_size", "_layers")) and value < 1:
                raise UsageError(f"{_format_flag(name)} is {value}; expected at least 1")
            if "dropout" in name and not 0 <= value < 1:
                raise UsageError(f"{_format_flag(name)} is {value}; expected a rate in [0, 1)")

    def _require_equal(self, name: str, other_name: str, reason: str) -> None:
        if (value := getattr(self, name)) != (other_value := getattr(self, other_name)):
            raise UsageError(
                f"{_format_flag(name)} is {value} and {_format_flag(other_name)} is "
                f"{other_value}; expected equal values for {reason}"
            )


def _format_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def apply_preset(name: str, args: Namespace) -> None:
    """Set the options that the command line omitted, so that the checkpoint holds every size."""
    layer_count, width = PRESETS[name]
    set_default = vars(args).setdefault
    set_default(
        "decoder_layers",
        set_default("encoder_layers", getattr(args, "decoder_layers", layer_count)),
    )
    set_default(
        "encoder_hidden_size", width if set_default("encoder_unidirectional", False) else width // 2
    )
    for size in ("encoder_embed_dim", "decoder_embed_dim", "decoder_hidden_size"):
        set_default(size, width)
    set_default("decoder_out_embed_dim", width)
    for rate in ("encoder_dropout_in", "encoder_dropout_out", "decoder_dropout_in"):
        set_default(rate, set_default("dropout", LazyLSTMConfig.dropout))
    set_default("decoder_dropout_out", args.dropout)
    if getattr(args, "share_all_embeddings", False):
        args.share_decoder_input_output_embed = True


def is_dropout_retained(options: dict[str, Any], *module_names: str) -> bool:
    """Whether `--retain-dropout` and `--retain-dropout-modules` select one of `module_names`."""
    selected_names = options.get("retain_dropout_modules") or module_names
    return bool(options.get("retain_dropout")) and not set(module_names).isdisjoint(selected_names)
