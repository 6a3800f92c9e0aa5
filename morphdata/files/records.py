"""Dataclasses as stored records: explicit key tables, and the rows of a CSV file."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from typing import Any

from morphdata.errors import InputError
from morphdata.files.output import write_csv
from morphdata.files.text import read_lines

_KEY_TABLES: dict[type, dict[str, str]] = {}
_ESCAPED_FORMULA_PREFIXES = "'=", "'+", "'-", "'@"


def stored_keys[Class: type](*keys: str) -> Callable[[Class], Class]:
    """Declare the stored key of each field of a dataclass, in field order.

    A field can then be renamed without changing the file format. Apply it above `@dataclass`.
    """

    def register_keys(record_class: Class) -> Class:
        names = [field.name for field in fields(record_class)]
        if len(set(keys)) != len(names):
            raise TypeError(f"{record_class.__name__} has fields {names}, but stored keys {keys}")
        _KEY_TABLES[record_class] = dict(zip(keys, names, strict=True))
        return record_class

    return register_keys


def get_key_table(record_class: Any) -> dict[str, str]:
    """Return the field name of each stored key, in field order."""
    return _KEY_TABLES.get(record_class) or {item.name: item.name for item in fields(record_class)}


def to_stored(record: Any, prefix: str = "") -> dict[str, Any]:
    """Return the fields of `record` by `prefix` + stored key. Values are not converted."""
    return {
        prefix + key: getattr(record, name) for key, name in get_key_table(type(record)).items()
    }


def from_stored[Record](
    record_class: type[Record], stored: Mapping[str, Any], prefix: str = ""
) -> Record:
    """Invert `to_stored`. Other keys are ignored. A missing required key is a TypeError."""
    table = get_key_table(record_class).items()
    return record_class(
        **{name: stored[prefix + key] for key, name in table if prefix + key in stored}
    )


def write_records(path: Path, record_class: Any, records: Iterable[Any]) -> None:
    """Write a CSV file whose columns are the stored keys of `record_class`."""
    table = get_key_table(record_class)
    write_csv(path, list(table), map(attrgetter(*table.values()), records))


def read_records[Record](path: Path, record_class: type[Record]) -> Iterator[Record]:
    """Yield the rows of a file of `write_records`, with each cell parsed as its field's type."""
    reader = csv.DictReader(f"{line}\n" for line in read_lines(path))
    class_fields = fields(record_class)  # type: ignore[arg-type]
    columns = list(zip(get_key_table(record_class), class_fields, strict=True))
    try:
        for row in reader:
            yield record_class(
                **{
                    item.name: _parse_cell(row[key], item.type)
                    for key, item in columns
                    if key in row
                }
            )
    except (KeyError, TypeError, ValueError, csv.Error) as error:
        message = f"a column is missing or malformed ({error})"
        raise InputError(message, path, reader.line_num) from None


def _parse_cell(cell: str, field_type: Any) -> Any:
    if field_type is str:
        return cell[1:] if cell[:2] in _ESCAPED_FORMULA_PREFIXES else cell
    if union_members := getattr(field_type, "__args__", None):
        return _parse_cell(cell, union_members[0]) if cell else None
    return field_type(cell)
