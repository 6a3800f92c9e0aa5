"""The public interface of a loaded model."""

from collections.abc import Sequence
from pathlib import Path

from morphdata.dump import Dump
from morphdata.errors import InputError
from morphdata.files.output import create_optional_file
from morphdata.files.text import TextLike, to_text, write_lines
from morphoscope.dumping.job import dump_texts
from morphoscope.dumping.options import DumpConfig, Pooling, StoredType
from morphoscope.models.protocol import ModelAdapter
from morphoscope.translation.interventions import DirectionLike, get_direction_path
from morphoscope.translation.job import translate_text
from morphoscope.translation.options import TranslateOptions


class Model:
    """A model that `morphoscope.load` returns."""

    def __init__(self, adapter: ModelAdapter):
        self.adapter = adapter

    @property
    def name(self) -> str:
        """The default name of the system in results, such as `fr-it` or `t5-small`."""
        return self.adapter.name

    def __repr__(self) -> str:
        layers = self.adapter.get_layers(self.adapter.source)
        return f"<Model {self.name}: {', '.join(layers)}>"

    def dump(
        self,
        text: TextLike,
        out: str | Path | None = None,
        *,
        layers: Sequence[str] = DumpConfig.layers,
        pooling: Pooling = DumpConfig.pooling,
        dtype: StoredType = DumpConfig.dtype,
        tokenize: bool | None = None,
        any_text: bool = False,
        max_tokens: int = DumpConfig.max_tokens,
        num_shards: int | None = None,
        shard_id: int | None = None,
        system: str | None = None,
        overwrite: bool = False,
    ) -> Dump:
        """Compute one vector for each word and layer.

        Args:
            text: A path or a list of lines: raw text, tokenized text or CoNLL-U.
            out: A directory for the dump. By default, it stays in memory.
            layers: Names of layers or submodules. By default, the embedding and each whole layer.
            pooling: Which subwords' states represent a word.
            dtype: The type of the stored vectors.
            tokenize: Whether to tokenize the text. By default, only if it looks raw.
            any_text: Skip the check of the text's language.
            max_tokens: The maximum number of tokens in a batch. The vectors do not depend on it.
            num_shards: The number of parts into which the lines are split.
            shard_id: The part to dump, from 0.
            system: The name of the system in results. By default, the model's.
            overwrite: Replace an earlier dump in `out`.

        Returns:
            A dump, in which `dump[layer]` has the shape (word_count, hidden_size).
        """
        options = DumpConfig.from_arguments(locals())
        return dump_texts(self.adapter, [to_text(text, "text")], [out], options, overwrite)[0].dump

    def dump_pair(
        self,
        source: TextLike,
        target: TextLike,
        out: str | Path | None = None,
        target_out: str | Path | None = None,
        *,
        layers: Sequence[str] = DumpConfig.layers,
        pooling: Pooling = DumpConfig.pooling,
        dtype: StoredType = DumpConfig.dtype,
        tokenize: bool | None = None,
        any_text: bool = False,
        max_tokens: int = DumpConfig.max_tokens,
        num_shards: int | None = None,
        shard_id: int | None = None,
        system: str | None = None,
        overwrite: bool = False,
    ) -> tuple[Dump, Dump]:
        """Dump the source's words and, by forced decoding, those of its translation.

        Args:
            source: A path or a list of lines.
            target: The translation of each line.
            out: A directory for the source's dump. By default, it stays in memory.
            target_out: The same for the target's dump.
            any_text: Skip the checks of the languages and of the line alignment. The other
                keywords are those of `dump`.

        Returns:
            The source's dump, and the target's. A target word's row is the state that predicts it.
        """
        options = DumpConfig.from_arguments(locals())
        texts = [to_text(source, "source"), to_text(target, "target")]
        source_result, target_result = dump_texts(
            self.adapter, texts, [out, target_out], options, overwrite
        )
        return source_result.dump, target_result.dump

    def translate(
        self,
        text: TextLike,
        out: str | Path | None = None,
        *,
        eraser: str | Path | None = None,
        steer: DirectionLike | None = None,
        strength: float | None = None,
        tokenize: bool | None = None,
        any_text: bool = False,
        max_tokens: int = TranslateOptions.max_tokens,
        overwrite: bool = False,
    ) -> list[str]:
        """Translate by greedy search.

        Args:
            text: A path or a list of lines.
            out: A file to write the translations to.
            eraser: A file from `morph-probe erase`, to apply to the layer that it was fitted on.
            steer: A direction from `steer`, or its file.
            strength: A multiple of the strength that `steer` selected. The default of 1 moves
                towards its positive text, and -1 towards its negative text.
            tokenize: Whether to tokenize the text. By default, only if it looks raw and the model
                was trained on tokenized text.
            any_text: Skip the language checks of the input and of the model's output.
            max_tokens: The maximum number of source tokens in a batch.
            overwrite: Replace `out` if it exists.

        Returns:
            One translation for each line.
        """
        options, source = TranslateOptions.from_arguments(locals()), to_text(text, "text")
        inputs = [*self.adapter.files, source, options.eraser, get_direction_path(steer)]
        with create_optional_file(out, overwrite, inputs) as temporary_path:
            translations = translate_text(self.adapter, source, options, steer)
            if temporary_path:
                write_lines(temporary_path, translations)
        return translations


def get_adapter(model: Model) -> ModelAdapter:
    if not isinstance(model, Model):
        type_name = type(model).__name__
        raise InputError(f"model is a {type_name}; expected the result of morphoscope.load")
    return model.adapter
