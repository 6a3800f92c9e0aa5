"""Read, validate and write contrastive pairs. `pair_formats` has the published formats."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from math import isnan
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints

from morphdata.errors import InputError
from morphdata.files.text import read_lines, write_lines
from morphdata.options import validate_option
from morphoscope.contrast.pair_formats import (
    GENEVAL_FILE_NAME,
    LINGEVAL_CATEGORY,
    REFERENCE_KEYS,
    Row,
    convert_record,
    get_text,
    is_lingeval_record,
    read_geneval,
)
from morphoscope.contrast.types import PER_TOKEN, SUMMED, Pair

type PairsLike = str | os.PathLike[str] | Iterable[Pair | Mapping[str, Any]]
type _LocatedRecord = tuple[Any, object, int | None]  # An unvalidated record, its file and line.

_ANNOTATIONS = get_type_hints(Pair)
_FIELD_TYPES = {name: (*get_args(hint), hint)[0] for name, hint in _ANNOTATIONS.items()}
_REQUIRED_KEYS = "reference", "contrastive", "category"
_MISSPELLED_SOURCE_KEY = re.compile(r"(?i)\s*(?:src|source)(?!_context).*")
_MAX_LINE_LENGTH = 1_000_000_000  # LingEval97's whole file may be one line.
# The layouts of BLiMP's `data/`, of one language of MultiBLiMP, and of all its languages.
_DIRECTORY_PATTERNS = "*.jsonl", "*.jsonl.gz", "data.tsv", "*/data.tsv"
ESCAPED_FORMULA = re.compile(r"^'(?=[-=+@])")


class PairSet(NamedTuple):
    pairs: list[Pair]
    convention: str  # That of the test set's published figures: `SUMMED` or `PER_TOKEN`.


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    records = (
        {key: value for key, value in vars(pair).items() if value is not None} for pair in pairs
    )
    write_lines(path, (json.dumps(record, ensure_ascii=False) for record in records))


def read_pairs(data: PairsLike) -> list[Pair]:
    return read_pair_set(data).pairs


def read_pair_set(data: PairsLike) -> PairSet:
    """Read a file, a directory, a DataFrame, or an iterable of pairs or records."""
    is_path = isinstance(data, str | os.PathLike)
    records = (
        _read_path(Path(data)) if isinstance(data, str | os.PathLike) else _iterate_records(data)
    )
    pairs, has_error_lists, first_pairs = list[Pair](), False, dict[int, Pair]()
    for record_number, (record, origin, line_number) in enumerate(records, 1):
        try:
            if not isinstance(record, Mapping):
                keys = ", ".join(_REQUIRED_KEYS)
                raise InputError(f"a pair must be an object with {keys}, not {record!r:.60}")
            has_error_lists |= is_lingeval_record(record)
            for fields in convert_record(record, record_number):
                pairs.append(pair := _create_pair(fields))
                _validate_pair_type(pair, pairs[0])
                if pair.item is not None:
                    _validate_item(pair, first_pairs.setdefault(pair.item, pair))
        except InputError as error:
            raise InputError(str(error), origin, line_number) from None
    if not pairs:
        raise InputError("has no pairs", data if is_path else "pairs")
    # The categories still identify LingEval97 after a conversion to another format.
    is_lingeval = has_error_lists or all(
        pair.source and LINGEVAL_CATEGORY.fullmatch(pair.category) for pair in pairs
    )
    return PairSet(pairs, PER_TOKEN if is_lingeval else SUMMED)


def _iterate_records(records: Any) -> Iterator[_LocatedRecord]:
    if hasattr(records, "columns") and hasattr(records, "to_dict"):
        records = records.to_dict("records")  # Iterating over a DataFrame yields its column names.
    elif isinstance(records, Pair) or _is_single_record(records):
        records = [records]
    elif isinstance(records, Mapping) or not isinstance(records, Iterable):
        type_name = type(records).__name__
        message = f"must be a path, a DataFrame or a list of pairs, not a {type_name}"
        raise InputError(message, "pairs")
    for row_number, record in enumerate(records, 1):
        if isinstance(record, Pair):
            yield vars(record), "pairs", row_number
        elif hasattr(record, "_asdict"):  # From `DataFrame.itertuples`.
            yield record._asdict(), "pairs", row_number
        else:  # `DataFrame.iloc` gives a Series.
            yield record.to_dict() if hasattr(record, "to_dict") else record, "pairs", row_number


def _is_single_record(data: Any) -> bool:
    keys = *REFERENCE_KEYS, "source", "src segment"
    return isinstance(data, Mapping) and any(isinstance(data.get(key), str) for key in keys)


def _read_path(path: Path) -> Iterator[_LocatedRecord]:
    if path.is_dir():
        return chain.from_iterable(map(_read_path, _list_pair_files(path)))
    if file_name := GENEVAL_FILE_NAME.fullmatch(path.name):
        return read_geneval(path.parent, file_name)
    if path.suffix in (".parquet", ".zip", ".xlsx"):
        hint = "convert it to JSON lines, or in Python pass it as a DataFrame"
        raise InputError(f"{path.suffix} files are not supported; {hint}", path)
    return _read_file(path)


def _list_pair_files(directory: Path) -> list[Path]:
    for pattern in _DIRECTORY_PATTERNS:
        # The `._NAME` files that macOS adds to archives are not data.
        paths = [path for path in directory.glob(pattern) if not path.name.startswith(".")]
        if paths:
            return sorted(paths)
    raise InputError(
        "is a directory without BLiMP's *.jsonl or MultiBLiMP's data.tsv; "
        "for another test set, such as MT-GenEval, name one of its files",
        directory,
    )


def _read_file(path: Path) -> Iterator[_LocatedRecord]:
    """Read JSON lines, a JSON array, or a table with a header."""
    lines = enumerate(read_lines(path, _MAX_LINE_LENGTH), 1)
    for line_number, line in lines:
        if not line.strip():
            continue
        remaining_lines = chain([line], (text for _, text in lines))
        if line.lstrip().startswith("[") and not line.rstrip().endswith("}"):
            records = _parse_json("\n".join(remaining_lines), path, line_number)
            for item_number, record in enumerate(records, 1):
                yield record, f"{path}, item {item_number}", None
        elif delimiter := _detect_delimiter(line):
            yield from parse_table(remaining_lines, delimiter, path, line_number)
        else:
            yield _parse_json(line, path, line_number), path, line_number


def _detect_delimiter(line: str) -> str | None:
    """Return the delimiter if `line` is the header of a table of pairs."""
    for delimiter in "" if line.lstrip().startswith("{") else "\t,;":
        names = {name.strip('" ').lower() for name in line.split(delimiter)}
        if len(names) > 1 and names & REFERENCE_KEYS:
            return delimiter
    return None


def parse_table(
    lines: Iterable[str], delimiter: str, path: Path, header_line_number: int
) -> Iterator[_LocatedRecord]:
    csv.field_size_limit(_MAX_LINE_LENGTH)  # MultiBLiMP has cells of serialized trees.
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, strict=True)
    line_number = header_line_number
    try:
        header = [name.strip().lower() for name in next(reader)]
        line_number += 1
        for cells in reader:
            if any(map(str.strip, cells)):
                if len(cells) != len(header):
                    raise csv.Error(f"{len(cells)} cells, but {len(header)} columns in the header")
                if "reference_logprob" in header:  # `write_csv` wrote this file.
                    cells = [ESCAPED_FORMULA.sub("", cell) for cell in cells]
                yield dict(zip(header, cells, strict=True)), path, line_number
            line_number = header_line_number + reader.line_num
    except csv.Error as error:
        hint = 'a cell that contains the delimiter or " must be quoted, with each " doubled'
        raise InputError(f"is not a valid table row ({error}); {hint}", path, line_number) from None


def _parse_json(text: str, path: Path, first_line_number: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"is not JSON ({error.msg}), or a table header with `reference` or `sen`; "
            "`morph-contrast pairs` makes pairs from plain text",
            path,
            first_line_number + error.lineno - 1,
        ) from None


def _create_pair(fields: Row) -> Pair:
    if not is_missing(fields.get("source")):
        get_text(fields, "source")
    else:  # Scoring such a pair as monolingual would give a plausible but wrong accuracy.
        for key in fields.keys() - {"source"}:
            if _MISSPELLED_SOURCE_KEY.fullmatch(str(key)):
                raise InputError(f"a pair has the key `{key}` and no `source`; rename or remove it")
    for key in _REQUIRED_KEYS:
        get_text(fields, key)
    values: dict[str, Any] = {}
    for key, field_type in _FIELD_TYPES.items():
        if type(value := fields.get(key)) is field_type and value != "":
            values[key] = value
        elif value is not None and not is_missing(value):
            values[key] = validate_option(
                key, _undo_pandas_cast(value, field_type), _ANNOTATIONS[key]
            )
    return Pair(**values)


def _validate_pair_type(pair: Pair, first_pair: Pair) -> None:
    """One accuracy over monolingual and translation pairs would measure neither."""
    if (pair.source is None) != (first_pair.source is None):
        problem = "has no text for `source`, but the first pair has"
        if pair.source:
            problem = "has a `source`, but the first pair has none"
        raise InputError(
            f"a pair {problem}; put monolingual and translation pairs in separate files"
        )
    if pair.source is None and pair.source_context:
        raise InputError("a pair has a `source_context` and no `source`")


def _validate_item(pair: Pair, first_pair: Pair) -> None:
    for key in ("source", "reference", "category"):
        if getattr(pair, key) != getattr(first_pair, key):
            raise InputError(
                f"an earlier pair with `item` {pair.item} has another `{key}`; "
                "the pairs of an item must differ only in their contrastive sentence"
            )


def is_missing(value: Any) -> bool:
    """Recognize None, NaN, `pandas.NA` and the empty cell of a table."""
    if isinstance(value, Real):
        return isnan(value)
    return value is None or type(value).__name__ == "NAType" or (type(value) is str and not value)


def _undo_pandas_cast(value: Any, field_type: type) -> Any:
    """pandas stores an integer column with missing values as floats, and writes `1.0` to CSV."""
    if field_type is int and isinstance(value, str):
        return value.removesuffix(".0")
    if field_type is int and isinstance(value, Real) and float(value).is_integer():
        return int(float(value))
    return value
