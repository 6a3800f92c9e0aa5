"""Conversion to and from NeuroX's HDF5, which has one (layers, words, width) dataset a sentence."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from morphdata.console import track_progress
from morphdata.dump.arrays import ArrayWriter
from morphdata.dump.layers import MAX_WIDTH
from morphdata.dump.reader import DUMP_MARKERS, FORMAT_VERSION, MANIFEST_FILE, VOCABULARY_FILE, Dump
from morphdata.dump.shards import WORDS_FILE
from morphdata.errors import InputError
from morphdata.extras import import_extra
from morphdata.files.output import create_directory_atomically, create_file_atomically, write_json
from morphdata.files.streams import resolve_input
from morphdata.files.text import split_words, write_lines
from morphdata.options import validate_option

_INDEX_KEY, _METADATA_ATTRIBUTE = "sentence_to_index", "morphoscope"
_OCCURRENCE_SUFFIX = re.compile(r" \(Occurrence \d+\)$")
_SUBWORD_MARKER = re.compile(r"▁|(?<=.)##(?=[^#])|(?<=.)@@(?=.)|</w>$")
_UNPRINTABLE_BYTES = dict(enumerate([*range(33), *range(127, 161), 173], 256))
_BLOCK_WORDS, _MAX_LAYERS = 4_000, 500


def export_neurox(
    dump_directory: str | Path,
    output_path: str | Path,
    names: Sequence[str] = (),
    *,
    overwrite: bool = False,
) -> list[str]:
    """Return the layer names. An attribute that NeuroX ignores holds manifest and vocabulary."""
    h5py, dump = import_extra("h5py", "neurox"), Dump(dump_directory)
    names = list(validate_option("layers", names, Sequence[str]) or dump.layer_names)
    layers, text = [dump.open_layer(name) for name in names], dump.sentences
    if len({layer.width for layer in layers}) > 1:
        widths = ", ".join(f"{name} {dump.open_layer(name).width}" for name in names)
        message = f"NeuroX needs layers of one width; choose --layers from: {widths}"
        raise InputError(message, dump_directory)
    inputs = [path for directory in dump.shard_directories for path in directory.iterdir()]
    with (
        create_file_atomically(
            Path(output_path), overwrite=overwrite, inputs=inputs
        ) as temporary_path,
        _create_hdf5_file(temporary_path) as file,
    ):
        block_start, block = 0, np.empty((len(layers), 0, layers[0].width), np.float32)
        spans = enumerate(zip(text.starts.tolist(), text.lengths.tolist(), strict=True))
        for line, (start, length) in track_progress(spans, "Writing", len(text)):
            if start + length > block_start + block.shape[1]:
                block_start = start
                words = np.arange(start, min(start + length + _BLOCK_WORDS, len(text.ids)))
                block = np.stack(
                    [layer.read_rows(layer.get_row_indices(words)) for layer in layers]
                )
            file[str(line)] = block[:, start - block_start : start - block_start + length]
        index = {key: str(line) for line, key in enumerate(_generate_unique_keys(iter(text)))}
        file.create_dataset(_INDEX_KEY, data=[json.dumps(index)], dtype=h5py.string_dtype())
        manifest = dump.manifest | {"layers": names, "shard": None}
        metadata = {"manifest": manifest, "vocabulary": dump.vocabulary}
        file.attrs[_METADATA_ATTRIBUTE] = json.dumps(metadata)
    return names


@contextmanager
def _create_hdf5_file(path: Path) -> Iterator[Any]:
    h5py = import_extra("h5py", "neurox")
    access, creation = map(h5py.h5p.create, (h5py.h5p.FILE_ACCESS, h5py.h5p.FILE_CREATE))
    creation.set_obj_track_times(False)
    # Buffered states are written when their dataset is dropped, and h5py ignores an error then.
    access.set_sieve_buf_size(0)
    try:
        with h5py.File(h5py.h5f.create(bytes(path), fcpl=creation, fapl=access)) as file:
            yield file
    except (OSError, RuntimeError) as error:
        if not (match := re.search(r"errno = (\d+)", str(error))):
            raise
        raise OSError(int(match[1]), os.strerror(int(match[1]))) from None


def _generate_unique_keys(lines: Iterator[str]) -> Iterator[str]:
    counts: dict[str, int] = {}
    for line in lines:
        counts[line] = counts.get(line, 0) + 1
        yield line if counts[line] == 1 else f"{line} (Occurrence {counts[line]})"


def import_neurox(
    path: str | Path, output_directory: str | Path, *, overwrite: bool = False
) -> list[str]:
    """Return the layer names: NeuroX's layer 0 becomes `embedding`, and layer n `encoder.n`."""
    h5py, path = import_extra("h5py", "neurox"), Path(path)
    with create_directory_atomically(
        Path(output_directory), markers=DUMP_MARKERS, overwrite=overwrite, inputs=[path]
    ) as directory:
        try:
            file = h5py.File(resolve_input(path), "r")
        except OSError as error:
            raise InputError(f"cannot be read as HDF5 ({error})", path) from None
        with file, ExitStack() as writers:
            try:
                index = json.loads(file[_INDEX_KEY][0])
                keys = sorted((int(line), key) for key, line in index.items())
                metadata = json.loads(file.attrs.get(_METADATA_ATTRIBUTE, "{}"))
                sentence_count = len(file) - 1
                shape, dtype = file[str(keys[0][0])].shape, file[str(keys[0][0])].dtype
            except AttributeError, IndexError, KeyError, TypeError, ValueError:
                raise InputError(f"is not NeuroX's: it has no usable {_INDEX_KEY}", path) from None
            if [line for line, _ in keys] != list(range(sentence_count)):
                raise InputError(f"its {_INDEX_KEY} does not list each of its sentences once", path)
            if len(shape) not in (2, 3) or shape[-1] > MAX_WIDTH or prod(shape[:-2]) > _MAX_LAYERS:
                limits = f"at most {_MAX_LAYERS} layers, {MAX_WIDTH} wide"
                raise InputError(f"must hold (layers, words, width), {limits}, not {shape}", path)
            manifest = {"format_version": FORMAT_VERSION} | metadata.get("manifest", {})
            names = manifest["layers"] = _get_layer_names(manifest.get("layers"), shape)
            stored_dtype = "float16" if dtype == np.float16 else "float32"
            files = ((directory / f"{name}.npy").open("wb") for name in names)
            arrays = [writers.enter_context(ArrayWriter(output, stored_dtype)) for output in files]
            lines = list(_copy_sentences(file, keys, arrays, shape[-1], path))
            write_lines(
                directory / WORDS_FILE, lines if metadata else _remove_subword_markers(lines)
            )
        write_json(directory / MANIFEST_FILE, manifest)
        if metadata.get("vocabulary") is not None:
            rows = (f"{word}\t{count}" for word, count in metadata["vocabulary"].items())
            write_lines(directory / VOCABULARY_FILE, rows)
    return names


def _get_layer_names(names: Any, shape: tuple[int, ...]) -> list[str]:
    count = shape[0] if len(shape) == 3 else 1
    if names and len(names) == count and all(re.fullmatch(r"\w[\w.-]*", name) for name in names):
        return names
    if count <= 1:  # A single layer may be any layer of the model.
        return ["layer"]
    return ["embedding", *(f"encoder.{index}" for index in range(1, count))]


def _copy_sentences(
    file: Any, keys: list[tuple[int, str]], arrays: list[ArrayWriter], width: int, path: Path
) -> Iterator[str]:
    seen_lines: set[str] = set()
    for index, key in track_progress(keys, "Reading", len(keys)):
        line = stripped if (stripped := _OCCURRENCE_SUFFIX.sub("", key)) in seen_lines else key
        seen_lines.add(line)
        words, states = split_words(line), file[str(index)]
        shape = len(arrays), len(words), width
        if "\n" in line or shape not in (states.shape, (1, *states.shape)):
            message = f"sentence {index} has {len(words)} words, but states of shape {states.shape}"
            raise InputError(f"{message}: {line[:80]!r}", path)
        for array, rows in zip(arrays, states[()].reshape(shape), strict=True):
            array.append(rows)
        yield " ".join(words)


def _remove_subword_markers(lines: list[str]) -> Iterator[str]:
    """NeuroX's extractor concatenates subwords without removing the tokenizer's markers."""
    # Ġ is also a Maltese capital, so it is a marker only if it starts many words.
    is_byte_level = sum(3 * line.count(" Ġ") - line.count(" ") for line in lines) > 0
    for line in lines:
        words = [_decode_byte_level(word) if is_byte_level else word for word in line.split(" ")]
        yield " ".join(_SUBWORD_MARKER.sub("", word) or word for word in words)


def _decode_byte_level(word: str) -> str:
    """Invert GPT-2's byte encoding, which maps unprintable bytes to U+0100 and above."""
    raw_bytes = word.translate(_UNPRINTABLE_BYTES).encode("latin-1", "replace")
    return "".join(raw_bytes.decode(errors="replace").split()) or word
