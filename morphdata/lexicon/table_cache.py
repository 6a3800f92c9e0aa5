"""The disk cache of compiled lexicons."""

from collections import defaultdict
from collections.abc import Callable

from morphdata.files.array_cache import ArrayCache, Arrays
from morphdata.lexicon.table import EntryTable

_MIN_ENTRY_COUNT = 5_000  # A smaller lexicon compiles in milliseconds.
_CACHE = ArrayCache(
    "lexicons",
    (
        "lexicon/**/*.py",
        "corpus/treebank.py",
        "files/text.py",
        "languages/casing.py",
        "languages/conventions.py",
    ),
)


def load_tables(key: str, compile_tables: Callable[[], list[EntryTable]]) -> list[EntryTable]:
    """Return the tables that are cached under `key`, or else compile and cache them."""
    if tables := _CACHE.read_entry(key, _decode_tables):
        return tables
    tables = compile_tables()
    if sum(map(len, tables)) >= _MIN_ENTRY_COUNT:
        arrays = {
            f"{index}_{name}": array
            for index, table in enumerate(tables)
            for name, array in table.to_arrays().items()
        }
        _CACHE.write_entry(key, {"table_count": len(tables), **arrays})
    return tables


def _decode_tables(arrays: Arrays) -> list[EntryTable]:
    groups, table_count = defaultdict[int, Arrays](dict), int(arrays.pop("table_count"))
    for name, array in arrays.items():
        table_index, _, field = name.partition("_")
        groups[int(table_index)][field] = array
    return [EntryTable.from_arrays(groups[index]) for index in range(table_count)]
