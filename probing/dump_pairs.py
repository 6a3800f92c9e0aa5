"""Opening a training dump with its test dump, and validating that they come from one model."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from morphdata.dump.layers import LayerStates
from morphdata.dump.reader import ORIGIN_KEYS, Dump
from morphdata.dump.shards import WORDS_FILE, find_series_directories
from morphdata.errors import InputError
from probing.settings import Settings


class DumpPair(NamedTuple):
    train: Dump
    test: Dump

    @property
    def update(self) -> int | None:
        return self.train.manifest.get("update")

    def open_layers(
        self, settings: Settings, origin_keys: Iterable[str] = ORIGIN_KEYS
    ) -> dict[str, tuple[LayerStates, LayerStates]]:
        train, test = self
        for key in origin_keys:
            if len({str(dump.manifest[key]) for dump in self if key in dump.manifest}) > 1:
                values = f"{test.manifest[key]!r}, not {train.manifest[key]!r}"
                message = f"its {key} differs from {train.directory}'s ({values})"
                raise InputError(f"{message}; both dumps must come from one model", test.directory)
        # A plain fairseq checkpoint has the same hash under any dictionary.
        if train.vocabulary and test.vocabulary and list(train.vocabulary) != list(test.vocabulary):
            message = f"was made with another dictionary than {train.directory}"
            raise InputError(f"{message}; dump both with one --data", test.directory)
        names = settings.layers or train.layer_names
        layers = {name: (train.open_layer(name), test.open_layer(name)) for name in names}
        for train_layer, test_layer in layers.values():
            if (width := train_layer.width) != test_layer.width:
                message = f"is {test_layer.width} wide, but {train_layer.path} is {width}"
                raise InputError(message, test_layer.path)
            if (unit_count := max(settings.top_units, default=0)) > width:
                message = f"has only {width} units, fewer than --top-units {unit_count}"
                raise InputError(message, train_layer.path)
        return layers


def open_dump_pairs(train: str | Path | Dump, test: str | Path | Dump) -> list[DumpPair]:
    """Return one pair, or one for each update of a series."""
    train_dumps = _open_series(train)
    is_same = train is test or (
        not isinstance(train, Dump)
        and not isinstance(test, Dump)
        and Path(train).resolve() == Path(test).resolve()
    )
    test_dumps = train_dumps if is_same else _open_series(test)
    if train_dumps.keys() != test_dumps.keys():
        updates = f"{list(test_dumps)}, not {list(train_dumps)}"
        raise InputError(f"does not hold the same updates as {train}: {updates}", test)
    return [DumpPair(train_dumps[update], test_dumps[update]) for update in train_dumps]


def _open_series(source: str | Path | Dump) -> dict[int | None, Dump]:
    if isinstance(source, Dump):
        return {None: source}
    if not (directories := find_series_directories(Path(source))):
        return {None: Dump(source)}
    dumps: dict[int | None, Dump] = {update: Dump(path) for update, path in directories.items()}
    last_dump = dumps[max(directories)]
    expected_text = _read_text_bytes(last_dump)
    for update, dump in dumps.items():
        dump.manifest["update"] = update
        if _read_text_bytes(dump) != expected_text:
            message = f"has other words than {last_dump.directory}; a series needs one text"
            raise InputError(message, dump.directory)
    return dumps


def _read_text_bytes(dump: Dump) -> bytes:
    return b"".join((directory / WORDS_FILE).read_bytes() for directory in dump.shard_directories)
