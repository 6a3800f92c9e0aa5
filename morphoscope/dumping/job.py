"""Write a dump of a model's source side and, by forced decoding, of its target side."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from morphdata.console import track_progress
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.dump.reader import DUMP_MARKERS, FORMAT_VERSION, Dump
from morphdata.errors import InputError
from morphdata.files.output import create_directory_atomically
from morphdata.files.text import Text
from morphoscope.dumping.options import DumpConfig
from morphoscope.dumping.reading import MAX_WORDS_PER_LINE, InputText, copy_texts, read_rows
from morphoscope.dumping.stores import DirectoryStore, MemoryStore, Store
from morphoscope.dumping.writer import SideWriter, write_states
from morphoscope.models.language_check import apply_prompted_language, validate_text_language
from morphoscope.models.protocol import ModelAdapter
from morphoscope.models.submodules import select_layers

_ALIGNMENT_BLOCK_LINES = 20_000


@dataclass(frozen=True)
class DumpResult:
    dump: Dump
    line_count: int
    word_count: int
    unknown_count: int


def dump_texts(
    model: ModelAdapter,
    texts: Sequence[Text],
    output_directories: Sequence[str | Path | None],
    options: DumpConfig,
    overwrite: bool,
) -> list[DumpResult]:
    """Dump `texts`, the source and any target. If its directory is None, a dump stays in memory."""
    directories = _resolve_directories(output_directories, options)
    stores: list[Store] = []
    with ExitStack() as context:
        for directory in directories:
            if directory is None:
                stores.append(MemoryStore())
                continue
            inputs = [*model.files, *texts]
            temporary_directory = create_directory_atomically(
                directory, markers=DUMP_MARKERS, overwrite=overwrite, inputs=inputs
            )
            stores.append(DirectoryStore(context.enter_context(temporary_directory)))
        writers = _write_sides(model, texts, stores, options)
    results = []
    for store, directory, writer in zip(stores, directories, writers, strict=True):
        dump = store.dump if isinstance(store, MemoryStore) else Dump(str(directory))
        results.append(DumpResult(dump, writer.line_count, writer.word_count, writer.unknown_count))
    return results


def _resolve_directories(
    output_directories: Sequence[str | Path | None], options: DumpConfig
) -> list[Path | None]:
    directories = [Path(name) if name else None for name in output_directories]
    if shard := options.shard:
        directories = [directory and shard.get_directory(directory) for directory in directories]
    resolved = [directory.resolve() for directory in directories if directory]
    if len(resolved) == 2 and (
        resolved[0].is_relative_to(resolved[1]) or resolved[1].is_relative_to(resolved[0])
    ):
        message = f"overlaps --target-out {directories[1]}; expected two separate directories"
        raise InputError(message, directories[0])
    return directories


def _write_sides(
    model: ModelAdapter, texts: Sequence[Text], stores: Sequence[Store], options: DumpConfig
) -> list[SideWriter]:
    sides = [model.source, model.target] if texts[1:] else [model.source]
    layers = select_layers(model, sides, options.layers)
    copied = copy_texts(model, sides, texts, stores, options.tokenize)
    all_lines = range(copied.line_count)
    lines = options.shard.get_line_range(copied.line_count) if options.shard else all_lines
    if not options.any_text:
        for source in copied.inputs:
            side = apply_prompted_language(model, source.side)
            validate_text_language(
                source.encode_lines(all_lines), side, source.encoder, source.text
            )
        if len(copied.inputs) == 2:
            _validate_alignment(copied.inputs, lines)
    _validate_line_lengths(model, copied.inputs, lines)
    with ExitStack() as files:
        writers = [
            files.enter_context(SideWriter(source.store, source.side, side_layers, options))
            for source, side_layers in zip(copied.inputs, layers, strict=True)
        ]
        rows = read_rows(model, copied.inputs, lines)
        for _ in track_progress(
            write_states(model, rows, writers, options.max_tokens), "Dumping", len(lines)
        ):
            pass
    for source, side_layers in zip(copied.inputs, layers, strict=True):
        manifest = {
            "format_version": FORMAT_VERSION,
            "system": options.system or model.system,
            **model.metadata,
            **({} if model.is_prompted or texts[1:] else {"prompt": None}),
            "dictionary_hash": source.encoder.digest,
            "side": "target" if source.side.is_target else "source",
            "pooling": options.pooling,
            "shard": options.shard and {**vars(options.shard), "text_hash": copied.digest},
            "layers": list(side_layers),
        }
        source.remove_copy()
        source.store.finalize_dump(manifest, source.encoder.vocabulary)
    return writers


def _validate_alignment(inputs: Sequence[InputText], lines: range) -> None:
    # Deferred, since a dump of one text does not need SciPy.
    from morphdata.validation.parallelism import validate_parallel

    rows = zip(*(text.read_words(lines) for text in inputs), strict=True)
    for index, block in enumerate(batched(rows, _ALIGNMENT_BLOCK_LINES, strict=False)):
        source, target = CorpusBuilder(), CorpusBuilder()
        for source_words, target_words in block:
            source.add_sentence(source_words)
            target.add_sentence(target_words)
        corpora, first_line = (
            [source.build(), target.build()],
            lines[index * _ALIGNMENT_BLOCK_LINES],
        )
        validate_parallel(corpora, inputs[0].text, inputs[1].text, first_line)


def _validate_line_lengths(model: ModelAdapter, inputs: Sequence[InputText], lines: range) -> None:
    is_one_sequence = model.pair_tokenizer is not None and len(inputs) == 2
    for text in inputs[is_one_sequence:]:
        side = text.side
        if side.max_tokens is None or side.max_tokens > 10 * MAX_WORDS_PER_LINE:
            continue
        limit = side.max_tokens - len(side.prefix) - len(side.suffix)
        counts = text.count_tokens(lines)
        if is_one_sequence:
            limit, rows = side.max_tokens, read_rows(model, inputs, lines)
            counts = (sum(len(line.get_ids()) for line in row) for row in rows)
        for line_number, count in enumerate(counts, lines.start + 1):
            if count > limit:
                size = f"{count} tokens{' with its prompt' * is_one_sequence}"
                message = f"{size}, but the model's positions end at {limit}; split the line"
                raise InputError(message, text.text, line_number)
