"""The file names of a model's directory, and the files that can be read without scikit-learn."""

from pathlib import Path
from typing import Any

from ddag_morph.placeholders.scheme import PlaceholderScheme
from ddag_morph.schemes import DEFAULT_LANGUAGE, create_scheme
from morphdata.errors import InputError
from morphdata.files.text import read_json
from morphdata.languages.sources import DEFAULT_SOURCE_LANGUAGE

HEADER_FILE, LEXICON_FILE, ARRAYS_FILE = FILE_NAMES = "model.json", "lexicon.json", "arrays.npz"
STORAGE_VERSION = 3  # It added the corrector. The DDAG model's files are those of format 2.
NO_DDAG_MESSAGE = "has only a corrector; to simplify and restore, train it with --source"
MALFORMED_DATA_ERRORS = AttributeError, IndexError, KeyError, TypeError, ValueError


def read_header(directory: Path) -> dict[str, Any]:
    """Return the content of `model.json`, migrated to the current format."""
    if not (directory / HEADER_FILE).is_file():
        message = f"has no {HEADER_FILE}; expected an output directory of `morph-ddag train`"
        raise InputError(message, directory)
    header = read_json(directory / HEADER_FILE)
    version = header.get("format_version") if isinstance(header, dict) else None
    if version not in (1, 2, STORAGE_VERSION):
        message = f"has format version {version}; this release reads 1 to {STORAGE_VERSION}"
        raise InputError(message, directory / HEADER_FILE)
    if version == 1 and isinstance(header.get("settings"), dict):
        header |= {"language": DEFAULT_LANGUAGE, "words": ["verbs"], "trained_as_format": 1}
        header["settings"]["source_language"] = DEFAULT_SOURCE_LANGUAGE
    return {"has_ddag": True, "has_corrector": False} | header


def load_stored_scheme(directory: Path, header: dict[str, Any]) -> PlaceholderScheme:
    if not header["has_ddag"]:
        raise InputError(NO_DDAG_MESSAGE, directory)
    content = read_json(directory / LEXICON_FILE)
    try:
        scheme = create_scheme(header["language"], header["words"], header["trained_as_format"])
        scheme.merges_classes = header["settings"]["preset"] == "paper"
        return scheme.load_json(content)
    except MALFORMED_DATA_ERRORS:
        raise InputError(f"has a damaged {LEXICON_FILE} or {HEADER_FILE}", directory) from None
