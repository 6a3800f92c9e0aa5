"""A disk cache of named arrays. A missing, corrupt or unwritable file only costs time."""

import os
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphdata.files.archive import read_archive
from morphdata.files.cache import create_cache_directory, find_cached_file

_MAX_CACHE_BYTES = 2 * 2**30  # For each directory.

type Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class ArrayCache:
    """One directory of the cache, with a file for each key.

    Attributes:
        directory_name: Relative to the cache's root.
        source_patterns: The code that determines the arrays, relative to the package.
    """

    directory_name: str
    source_patterns: tuple[str, ...]

    def read_entry[Value](self, key: str, decode: Callable[[Arrays], Value]) -> Value | None:
        """Return the decoded arrays of `key`, or None. CRC-32 checksums detect corruption."""
        if path := find_cached_file(self.directory_name, self._get_file_name(key)):
            with suppress(OSError):
                os.utime(path)  # Eviction is by the time of last use.
            # InputError is a ValueError.
            with suppress(ValueError, KeyError, TypeError, RuntimeError):
                return decode(read_archive(path))
        return None

    def write_entry(self, key: str, arrays: Mapping[str, Any]) -> None:
        if (directory := create_cache_directory(self.directory_name)) is None:
            return
        name = self._get_file_name(key)
        # Concurrent runs write equal content, so the last rename may win.
        with suppress(OSError), TemporaryDirectory(dir=directory) as temporary_directory:
            temporary_path = Path(temporary_directory, name)
            np.savez(temporary_path, allow_pickle=False, **arrays)
            temporary_path.replace(directory / name)
            _evict_files(directory)

    def _get_file_name(self, key: str) -> str:
        return f"{sha256(self._source_digest + key.encode()).hexdigest()[:32]}.npz"

    @cached_property
    def _source_digest(self) -> bytes:
        """It is part of every key, so that no change to the code can leave a stale file in use."""
        digest, package = sha256(unicodedata.unidata_version.encode()), Path(__file__).parents[1]
        for pattern in self.source_patterns:
            for path in sorted(package.glob(pattern)):
                digest.update(path.read_bytes())
        return digest.digest()


def _evict_files(directory: Path) -> None:
    """Delete the least recently used files beyond `_MAX_CACHE_BYTES`, but never the newest."""
    paths = sorted(directory.glob(f"{'[0-9a-f]' * 32}.npz"), key=lambda path: -path.stat().st_mtime)
    total_bytes = 0
    for index, path in enumerate(paths):
        total_bytes += path.stat().st_size
        if index and total_bytes > _MAX_CACHE_BYTES:
            path.unlink(missing_ok=True)
