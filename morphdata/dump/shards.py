"""Directories of dumps: the shards of one dump, and a series over training updates."""

import re
from dataclasses import dataclass
from pathlib import Path

from morphdata.errors import InputError

WORDS_FILE = "words.txt"  # The one file that a dump requires besides its layers.
_SHARD = re.compile("shard-([0-9]{1,6})-of-([0-9]{1,6})")
_UPDATE = re.compile("update-([0-9]{1,12})")


@dataclass(frozen=True)
class Shard:
    id: int
    count: int

    def __post_init__(self) -> None:
        if not 0 <= self.id < self.count:
            raise InputError(f"{self.count} shards have no shard {self.id}; shard ids start at 0")

    def get_line_range(self, line_count: int) -> range:
        return range(line_count * self.id // self.count, line_count * (self.id + 1) // self.count)

    def get_directory(self, directory: Path) -> Path:
        if (directory / WORDS_FILE).exists() or any(
            count != self.count for _, count in _find_shards(directory)
        ):
            message = f"holds a dump that is split differently (expected {self.count} shards)"
            raise InputError(f"{message}; choose a new directory", directory)
        return directory / f"shard-{self.id}-of-{self.count}"


def _find_shards(directory: Path) -> dict[tuple[int, int], Path]:
    matches = ((_SHARD.fullmatch(path.name), path) for path in directory.glob("shard-*"))
    return {(int(match[1]), int(match[2])): path for match, path in matches if match}


def find_shard_directories(directory: Path) -> list[Path]:
    """Return all shards in order, or [] if there are none. Their ids may start at 0 or at 1."""
    if not (shards := _find_shards(directory)):
        return []
    counts = sorted({count for _, count in shards})
    if len(counts) > 1:
        raise InputError(f"mixes shards of {counts[0]} and of {counts[1]}", directory)
    count = counts[0]
    first_index = int((count, count) in shards)
    expected_keys = [(index, count) for index in range(first_index, first_index + count)]
    if missing := [index for index, _ in expected_keys if (index, count) not in shards]:
        raise InputError(f"shard-{missing[0]}-of-{count} is missing", directory)
    if len(shards) > count or not count:
        raise InputError(f"has more than {count} shards", directory)
    return [shards[key] for key in expected_keys]


def find_series_directories(directory: Path) -> dict[int, Path]:
    """Return a series' dumps by update number, in order, or {} for another directory."""
    matches = ((_UPDATE.fullmatch(path.name), path) for path in directory.glob("update-*"))
    return dict(sorted((int(match[1]), path) for match, path in matches if match))
