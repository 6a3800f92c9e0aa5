"""A dump: its words, its manifest and its layers, in a directory or in memory."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphdata.corpus.sentences import CorpusBuilder, TokenizedCorpus
from morphdata.dump.arrays import FileMatrix, MemoryMatrix
from morphdata.dump.layers import LayerShard, LayerStates, get_layer_sort_key
from morphdata.dump.shards import WORDS_FILE, find_shard_directories
from morphdata.errors import InputError
from morphdata.files.text import normalize_text, read_json, read_lines, split_words

FORMAT_VERSION = 1
MANIFEST_FILE, VOCABULARY_FILE, ALIGNMENT_FILE = "manifest.json", "vocabulary.tsv", "alignment.txt"
DUMP_MARKERS = (WORDS_FILE, MANIFEST_FILE, "*.npy")
# The manifest keys that are equal in all dumps of one model under one configuration.
ORIGIN_KEYS = (
    *("checkpoint_hash", "dictionary_hash", "prefix", "prompt", "model_dtype"),
    *("target_language", "side", "pooling"),
)


class Dump:
    """A model's states for each word of a text, as `morph-dump` stores them (docs/formats.md).

    `dump["encoder.1"]` is a float32 array of shape (words, hidden_size), with one row for each of
    `dump.words`. Iterating yields the layer names. A layer is read only when it is accessed.

    Args:
        folder: The directory of a dump, or a directory of its shards.

    Attributes:
        layer_names: The names of the layers, from the bottom up.
        manifest: The content of `manifest.json`, or {} if there is none.
    """

    def __init__(self, folder: str | Path):
        self.directory = directory = Path(folder)
        self.shard_directories = find_shard_directories(directory) or [directory]
        for shard_directory in self.shard_directories:
            if not (shard_directory / WORDS_FILE).is_file():
                raise InputError(f"is not a dump: it has no {WORDS_FILE}", shard_directory)
        manifests = [
            _read_manifest(shard_directory / MANIFEST_FILE)
            for shard_directory in self.shard_directories
        ]
        self.manifest = manifests[0]
        for shard_directory, manifest in zip(self.shard_directories, manifests, strict=True):
            for key, value in _get_shard_identity(manifest).items():
                if value != (expected := _get_shard_identity(self.manifest)[key]):
                    message = f"its {key} differs from {self.shard_directories[0].name}'s"
                    raise InputError(f"{message} ({value!r}, not {expected!r})", shard_directory)
        files = (path.name for shard in self.shard_directories for path in shard.glob("[!.]*.npy"))
        names = {name.removesuffix(".npy").removesuffix(".index") for name in files}
        # A listed layer whose file is missing must raise an error, and not be skipped.
        self.layer_names = sorted(
            names | set(self.manifest.get("layers", [])), key=get_layer_sort_key
        )
        if not self.layer_names:
            raise InputError("is not a dump: it has no LAYER.npy", directory)

    def __repr__(self) -> str:
        size = f"{len(self.sentences.ids):,} words in {len(self.sentences):,} lines"
        return f"<Dump of {size}: {', '.join(self.layer_names)}>"

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        """Return the layer `name`, of shape (words, hidden_size)."""
        layer = self.open_layer(name)
        return layer.read_rows(layer.get_row_indices(np.arange(len(self.sentences.ids))))

    def __iter__(self) -> Iterator[str]:
        return iter(self.layer_names)

    @cached_property
    def words(self) -> list[str]:
        """The word of each row."""
        return [self.sentences.types[type_id] for type_id in self.sentences.ids.tolist()]

    @cached_property
    def alignment(self) -> list[str] | None:
        """After forced decoding, each line's `source-target` word pairs."""
        paths = [shard_directory / ALIGNMENT_FILE for shard_directory in self.shard_directories]
        return [line for path in paths for line in read_lines(path)] if paths[0].exists() else None

    @cached_property
    def _text(self) -> tuple[TokenizedCorpus, dict[Path, int]]:
        builder, counts = CorpusBuilder(split_words), dict.fromkeys(self.shard_directories, 0)
        for shard_directory in self.shard_directories:
            for line in read_lines(shard_directory / WORDS_FILE):
                counts[shard_directory] += builder.add_sentence(line.split(" "))
        if not any(counts.values()):
            raise InputError("has no words", self.shard_directories[0] / WORDS_FILE)
        return builder.build(), counts

    @property
    def sentences(self) -> TokenizedCorpus:
        return self._text[0]

    @cached_property
    def vocabulary(self) -> dict[str, int] | None:
        """The model's word vocabulary with training counts, or None if it is not stored."""
        path = self.shard_directories[0] / VOCABULARY_FILE
        if not path.exists():
            return None
        counts = {}
        for line_number, line in enumerate(read_lines(path), 1):
            word, _, count = (cell.strip(" \t") for cell in line.partition("\t"))
            if count.isdecimal() or not count:
                counts[normalize_text(word) or word] = int(count or 0)
            elif line_number > 1:
                message = f"expected a word, a tab and its count, not {line[:80]!r}"
                raise InputError(message, path, line_number)
        return counts

    def open_layer(self, name: str) -> LayerStates:
        if name not in self.layer_names:
            names = ", ".join(self.layer_names)
            raise InputError(f"has no layer {name}; it has: {names}", self.directory)
        return LayerStates(self._open_shards(name))

    def _open_shards(self, name: str) -> list[LayerShard]:
        shards = []
        for directory, word_count in self._text[1].items():
            if word_count:
                index_path = directory / f"{name}.index.npy"
                index = FileMatrix(index_path) if index_path.exists() else None
                matrix = FileMatrix(directory / f"{name}.npy")
                shards.append(LayerShard.from_matrices(matrix, index, word_count))
        return shards


class MemoryDump(Dump):
    """A dump in memory. The keys of `arrays` are a dump's file names without `.npy`."""

    def __init__(
        self,
        sentences: TokenizedCorpus,
        arrays: Mapping[str, NDArray[Any]],
        manifest: dict[str, Any],
        vocabulary: dict[str, int] | None = None,
        alignment: list[str] | None = None,
    ):
        self.directory = Path(manifest["system"])
        self.shard_directories = []
        self.manifest = manifest
        self._text, self.vocabulary, self.alignment = (sentences, {}), vocabulary, alignment
        self._matrices = {name: MemoryMatrix(array, name) for name, array in arrays.items()}
        self.layer_names = sorted(
            {name.removesuffix(".index") for name in arrays}, key=get_layer_sort_key
        )

    def _open_shards(self, name: str) -> list[LayerShard]:
        index = self._matrices.get(f"{name}.index")
        return [LayerShard.from_matrices(self._matrices[name], index, len(self.sentences.ids))]


def _get_shard_identity(manifest: dict[str, Any]) -> dict[str, Any]:
    shard = manifest.get("shard")
    text_hash = shard.get("text_hash") if isinstance(shard, dict) else None
    return {key: manifest.get(key) for key in ORIGIN_KEYS} | {"input text": text_hash}


def _read_manifest(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    manifest = read_json(path)
    if not isinstance(manifest, dict):
        raise InputError(f"must hold a JSON object, not {type(manifest).__name__}", path)
    if (version := manifest.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"has format version {version}; this release reads {FORMAT_VERSION}", path)
    layers = manifest.get("layers", [])
    is_list = isinstance(layers, list)
    if not (is_list and all(isinstance(name, str) and "/" not in name for name in layers)):
        raise InputError(f"`layers` must list the names of the layers' files, not {layers!r}", path)
    return manifest
