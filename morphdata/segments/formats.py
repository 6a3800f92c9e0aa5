"""Select the format of a translation file, and read and write it."""

import re
from pathlib import Path
from typing import Literal, get_args

from xopen import xopen

from morphdata.errors import InputError
from morphdata.files.streams import resolve_input
from morphdata.files.text import Text
from morphdata.options import validate_option
from morphdata.segments.document import Document
from morphdata.segments.tables import read_json_lines, read_tsv
from morphdata.segments.xml_formats import read_xml

type FileFormat = Literal["text", "po", "xliff", "tmx", "jsonl", "tsv"]

_FORMATS_BY_SUFFIX = {name: name for name in ("po", "xliff", "tmx", "jsonl", "tsv")}
_FORMATS_BY_SUFFIX |= {"pot": "po", "xlf": "xliff", "ndjson": "jsonl"}
# Read as plain text, these would have their keys or their source corrected too.
_UNSUPPORTED_SUFFIXES = ".json", ".csv", ".yaml", ".yml", ".xlsx", ".docx"
_COMPRESSION_SUFFIX = re.compile(r"\.(?:gz|bz2|xz|zst)$")
# Read as plain text, such a file would have its source corrected too.
_SIGNATURE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:(?P<xliff>(?:<[?!][^>]*>\s*)*<(?:xliff|tmx)\b)"
    rb'|(?P<po>(?:#[^\n]*\n\s*)*+(?:msgid|msgctxt) ")|(?P<jsonl>\{\s*"\w+"\s*:))'
)
_SIGNATURE_BYTES = 2**16


def read_document(text: Text, file_format: FileFormat | None, language: str) -> Document | None:
    """Return None for plain text. A pipe must be rereadable.

    Args:
        text: The file, or lines of plain text.
        file_format: By default it follows from the suffix, or else from the start of the content.
        language: The code of the translations to select in XLIFF and TMX.
    """
    name = validate_option("format", file_format, FileFormat | None)
    if not isinstance(text, Path):
        if name not in (None, "text"):
            raise InputError(f"format {name!r} requires a path, but {text} is a list of lines")
        return None
    suffix = Path(_COMPRESSION_SUFFIX.sub("", text.name.lower())).suffix
    if not (name := name or _FORMATS_BY_SUFFIX.get(suffix[1:])):
        signature = _SIGNATURE.match(_read_bytes(text, _SIGNATURE_BYTES))
        name = signature.lastgroup if signature else "text"
        if name == "text" and suffix in _UNSUPPORTED_SUFFIXES:
            expected = ", ".join(get_args(FileFormat.__value__))
            raise InputError(f"{suffix} is not a supported format; --format takes {expected}", text)
    if name == "text":
        return None
    data = _read_bytes(text)
    if name == "po":
        from morphdata.segments.gettext import read_po  # Other formats do not load its library.

        return read_po(data, text)
    if name in ("xliff", "tmx"):
        return read_xml(data, text, language)
    return (read_tsv if name == "tsv" else read_json_lines)(data, text)


def write_bytes(path: Path, data: bytes) -> None:
    """Compress `data` if the suffix of `path` says so."""
    with xopen(path, "wb", threads=0) as file:
        file.write(data)


def _read_bytes(path: Path, size: int = -1) -> bytes:
    try:
        with xopen(resolve_input(path), "rb", threads=0) as file:
            return file.read(size)
    except Exception as error:  # Each decompressor has its own exception classes.
        message = f"cannot be read: {getattr(error, 'strerror', 0) or error}"
        raise InputError(message, path) from None
