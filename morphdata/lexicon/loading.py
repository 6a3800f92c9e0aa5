"""Turn a user's `lexicon` argument into a `LexiconIndex`."""

import os
from collections.abc import Sequence
from pathlib import Path

from morphdata.errors import InputError
from morphdata.files.text import validate_sequence
from morphdata.lexicon.index import LexiconIndex

# A path, `unimorph:CODE`, a sequence of these, or an index that is already loaded.
type LexiconLike = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | LexiconIndex


def list_lexicon_paths(lexicon: LexiconLike, parameter: str = "lexicon") -> list[Path]:
    """Validate a `lexicon` argument without reading or downloading a file.

    Args:
        lexicon: As for `load_lexicon`.
        parameter: The argument's name in error messages.

    Returns:
        The distinct inputs in order. `unimorph:CODE` is returned as a path of that name.
    """
    if isinstance(lexicon, LexiconIndex):
        return lexicon.paths
    items = [lexicon] if isinstance(lexicon, str | os.PathLike) else lexicon
    validate_sequence(items, parameter, "paths")
    items = list(items)
    if not items or not all(isinstance(item, str | os.PathLike) and item for item in items):
        expected = "a path, a name such as unimorph:deu, or a list of these"
        raise InputError(f"{parameter} cannot be {lexicon!r:.80}; it must be {expected}")
    return list(dict.fromkeys(map(Path, items)))


def load_lexicon(
    lexicon: LexiconLike, encoding: str = "utf-8", *, parameter: str = "lexicon"
) -> LexiconIndex:
    """Open one or more lexicons as one index. See docs/lexicons.md.

    Args:
        lexicon: A file in any supported format, `unimorph:CODE`, or a sequence of these.
            A `LexiconIndex` is returned as it is.
        encoding: The character encoding of the files. Treebanks and downloads are always UTF-8.
        parameter: The argument's name in error messages.

    Returns:
        The index. Its `treebanks` are the inputs in CoNLL-U, and its `name` identifies all inputs.
    """
    if isinstance(lexicon, LexiconIndex):
        return lexicon
    return LexiconIndex(list_lexicon_paths(lexicon, parameter), encoding)
