"""The `Model` implementation for a fairseq encoder and decoder."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from fairseq.models.lstm import LSTMDecoder, LSTMEncoder
from torch import nn

from fairseq_plugins.dictionaries import WordIndex
from fairseq_plugins.layers import compute_weight_hash
from morphdata.errors import InputError
from morphdata.files.text import Text
from morphdata.tokenization.moses import read_tokenizer_version
from morphoscope.models.config import ModelConfig
from morphoscope.models.fairseq.seq2seq import create_seq2seq
from morphoscope.models.fairseq.stock_layers import get_named_layers
from morphoscope.models.fairseq.tasks import TaskSpec
from morphoscope.models.fairseq.tokenization import DictionaryEncoder
from morphoscope.models.hooks import Layer
from morphoscope.models.inputs import Batch, ModelComponent
from morphoscope.models.protocol import ForwardOutput, ModelAdapter
from morphoscope.models.seq2seq import Seq2Seq

_DECODER_OUTPUT = "decoder.output"


class FairseqModel(ModelAdapter):
    def __init__(
        self,
        task: TaskSpec,
        encoder: Any,
        decoder: Any,
        data_directory: Path,
        config: ModelConfig,
        **metadata: Any,
    ):
        self._task, self._data_directory, self._config = task, data_directory, config
        self.name = f"{task.source_language}-{task.target_language}"
        self.name += " multitarget" * task.is_multitarget
        self.metadata = {"checkpoint_hash": compute_weight_hash(encoder), **metadata}
        self.metadata |= {"source_language": task.source_language}
        self.metadata |= {"target_language": task.target_language}
        self.network = nn.ModuleList([encoder, decoder])
        self._encoder_layers = get_named_layers(encoder, "encoder")
        self._decoder_layers = get_named_layers(decoder, "decoder")
        self.source = _create_component(encoder, "encoder", task)
        self._target = _create_component(decoder, "decoder", task)

    @property
    def target(self) -> ModelComponent:
        if not self._decoder_layers:
            decoder_type = type(self._target.module).__name__
            raise InputError(f"forced decoding needs an LSTM or a transformer, not {decoder_type}")
        return self._target

    @cached_property
    def seq2seq(self) -> Seq2Seq:
        end_ids = [self._task.target_dictionary.eos(), *self._task.ids_after_target_eos]
        return create_seq2seq(self.source, self._target, end_ids)

    def get_layers(self, side: ModelComponent) -> dict[str, Layer]:
        if side.is_target:  # `forward` returns the decoder's output, so it needs no hook.
            return self._decoder_layers | {_DECODER_OUTPUT: Layer(side.module)}
        return dict(self._encoder_layers)

    def create_text_encoder(
        self, side: ModelComponent, text: Text, lines: Iterable[str]
    ) -> DictionaryEncoder:
        task, config = self._task, self._config
        dictionary = task.target_dictionary if side.is_target else task.source_dictionary
        index = WordIndex(dictionary, {dictionary.index(tag) for tag in task.tags})
        subword_model_path = config.target_subwords if side.is_target else config.subwords
        encoder = DictionaryEncoder(
            dictionary, index, str(side.language), lines, task.is_raw_by_default
        )
        encoder.tokenizer_version = read_tokenizer_version(self._data_directory)
        encoder.configure_segmenter(subword_model_path, self._data_directory, text)
        if task.source_dictionary == task.target_dictionary or (
            task.is_multitarget and side.is_target
        ):
            encoder.subword_counts = None  # The counts mix several languages.
        return encoder

    def forward(self, source: Batch, target: Batch | None) -> ForwardOutput:
        encoder_output = self.source.module(source.tokens, source.lengths)
        if target is None:
            return ForwardOutput({})
        features, extra = self._target.module.extract_features(target.tokens, encoder_output)
        attention = extra["attn"][0] if isinstance(extra, dict) else extra
        return ForwardOutput({_DECODER_OUTPUT: features}, attention)


def _create_component(module: Any, role: str, task: TaskSpec) -> ModelComponent:
    is_target = role == "decoder"
    dictionary = task.target_dictionary if is_target else task.source_dictionary
    is_recurrent = isinstance(module, LSTMEncoder | LSTMDecoder)
    return ModelComponent(
        module=module,
        language=task.target_language if is_target else task.source_language,
        prefix=task.target_prefix if is_target else task.source_prefix,
        suffix=[] if is_target else task.source_suffix,
        pad_id=dictionary.pad(),
        unknown_id=dictionary.unk(),
        max_tokens=None if is_recurrent else int(module.max_positions()),
        is_target=is_target,
        submodules={
            name: child for name, child in module.named_modules(prefix=role) if child is not module
        },
    )
