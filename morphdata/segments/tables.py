"""Read JSON Lines and TSV, which have one segment on each line."""

import json
import re
from collections.abc import Collection, Mapping
from functools import partial

from morphdata.segments.document import Document, Run, split_escapes

_SOURCE_KEYS, _TARGET_KEYS = ("source", "src"), ("target", "translation", "tgt", "mt")
_JSON_ESCAPE = re.compile(r"(?i)\\ud[89ab]\w\w\\ud[c-f]\w\w|\\u\w{4}|\\.")
_JSON_SEPARATOR = re.compile(r"\s*[{:,]\s*")


def read_json_lines(data: bytes, name: object) -> Document:
    document = Document(data, "utf-8", name)
    for offset, line in document.iter_lines():
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            message = f"invalid JSON: {getattr(error, 'msg', error)}"
            raise document.create_error(message, offset) from None
        if not isinstance(record, dict) or not (key := _find_key(record, _TARGET_KEYS)):
            raise document.create_error('expected a JSON object with the key "target"', offset)
        for item in filter(None, [key, _find_key(record, _SOURCE_KEYS)]):
            if not isinstance(record[item], str | None):
                message = f'"{item}" is {json.dumps(record[item])[:40]}; expected a string'
                raise document.create_error(message, offset)
        start, end = _locate_value(line, key)
        escape = partial(_escape_json, ensure_ascii=line.isascii() and "\\u" in line)
        span = offset + start + 1, offset + end - 1
        runs = split_escapes(document.content, span, _JSON_ESCAPE, _unescape_json, escape)
        _add_record(document, list(runs) if record[key] else [], offset, record)
    return document


def read_tsv(data: bytes, name: object) -> Document:
    """Without a header, the first two columns are the source and the target. Quotes are text."""
    document = Document(data, "utf-8", name)
    columns: list[str] = []
    for offset, line in document.iter_lines():
        cells = line.split("\t")
        if not columns:
            columns = [cell.strip().lower().replace("-", "_") for cell in cells]
            # A row such as `Translation<TAB>Traduction` is a segment.
            has_other_name = "target" in cells or _find_key(columns, (*_SOURCE_KEYS, "id"))
            if has_other_name and _find_key(columns, _TARGET_KEYS):
                continue
            if columns[0] == "id":
                message = f"has the header {line[:60]!r}; expected the columns source and target"
                raise document.create_error(message, offset)
            columns = ["source", "target", *[""] * (len(cells) - 2)] if cells[1:] else ["target"]
        index = columns.index(_find_key(columns, _TARGET_KEYS))
        if not index < len(cells) <= len(columns):
            message = f"has {len(cells)} tab-separated columns; expected {len(columns)}"
            raise document.create_error(message, offset)
        start = offset + sum(map(len, cells[:index])) + index
        runs = [Run(cells[index], start, start + len(cells[index]))]
        _add_record(document, runs, offset, dict(zip(columns, cells, strict=False)))
    return document


def _find_key(keys: Collection[str], names: tuple[str, ...]) -> str:
    return next((name for name in names if name in keys), "")


def _add_record(
    document: Document, runs: list[Run], offset: int, record: Mapping[str, object]
) -> None:
    key = _find_key(record, _SOURCE_KEYS)
    segment_id = None if record.get("id") is None else str(record["id"])
    options = {name.replace("-", "_"): value for name, value in record.items()}
    document.add_segment(runs, offset, str((key and record[key]) or ""), segment_id, options)


def _locate_value(line: str, key: str) -> tuple[int, int]:
    """Return the span of the last value of `key` in a valid JSON object, as `json` reads it."""
    decoder, offset, items = json.JSONDecoder(), 0, []
    while separator := _JSON_SEPARATOR.match(line, offset):
        value, offset = decoder.raw_decode(line, separator.end())
        items.append((value, (separator.end(), offset)))
    pairs = zip(items[::2], items[1::2], strict=True)
    return {name: span for (name, _), (_, span) in pairs}[key]


def _unescape_json(sequence: str) -> str:
    return json.loads(f'"{sequence}"')


def _escape_json(text: str, ensure_ascii: bool) -> str:
    return json.dumps(text, ensure_ascii=ensure_ascii)[1:-1]
