"""Storage for the files of a dump that is being written: a directory, or memory."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from morphdata.corpus.sentences import CorpusBuilder
from morphdata.dump.reader import ALIGNMENT_FILE, MANIFEST_FILE, VOCABULARY_FILE, MemoryDump
from morphdata.dump.shards import WORDS_FILE
from morphdata.files.output import write_json
from morphdata.files.text import split_words, write_lines


class DirectoryStore:
    def __init__(self, directory: Path):
        self._directory = directory

    def create_file(self, name: str) -> BinaryIO:
        return (self._directory / name).open("wb")

    def read_lines(self, name: str) -> Iterator[str]:
        with (self._directory / name).open(encoding="utf-8", newline="\n") as file:
            yield from (line[:-1] for line in file)

    def remove_file(self, name: str) -> None:
        (self._directory / name).unlink()

    def finalize_dump(self, manifest: dict[str, Any], vocabulary: dict[str, int] | None) -> None:
        write_json(self._directory / MANIFEST_FILE, manifest)
        if vocabulary is not None:
            lines = (f"{word}\t{count}" for word, count in vocabulary.items())
            write_lines(self._directory / VOCABULARY_FILE, lines)


class _PersistentBuffer(io.BytesIO):
    def close(self) -> None:
        """Do nothing, so that the content stays readable after its writer closes it."""


class MemoryStore:
    def __init__(self) -> None:
        self._files: dict[str, _PersistentBuffer] = {}

    def create_file(self, name: str) -> BinaryIO:
        self._files[name] = _PersistentBuffer()
        return self._files[name]

    def read_lines(self, name: str) -> Iterator[str]:
        return iter(self._files[name].getvalue().decode().split("\n")[:-1])

    def remove_file(self, name: str) -> None:
        del self._files[name]

    def finalize_dump(self, manifest: dict[str, Any], vocabulary: dict[str, int] | None) -> None:
        text = CorpusBuilder()
        for line in self.read_lines(WORDS_FILE):
            text.add_sentence(split_words(line))
        tables = {name: file for name, file in self._files.items() if name.endswith(".npy")}
        arrays = {name.removesuffix(".npy"): _view_array(file) for name, file in tables.items()}
        alignment = list(self.read_lines(ALIGNMENT_FILE)) if ALIGNMENT_FILE in self._files else None
        self.dump = MemoryDump(text.build(), arrays, manifest, vocabulary, alignment)


def _view_array(file: io.BytesIO) -> NDArray[Any]:
    """Return the array in the `.npy` buffer `file`, without copying it."""
    file.seek(0)
    npy.read_magic(file)
    shape, _, dtype = npy.read_array_header_1_0(file)
    return np.frombuffer(file.getbuffer(), dtype, offset=file.tell()).reshape(shape)


type Store = DirectoryStore | MemoryStore
