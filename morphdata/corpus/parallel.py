"""Parallel corpora: line-aligned files, each with a language."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse, zip_longest
from pathlib import Path

from morphdata.corpus.treebank import read_sentences
from morphdata.errors import InputError
from morphdata.files.text import Text
from morphdata.languages.codes import normalize_language_code

# No hyphen or dot: fairseq splits its file names on them.
_LANGUAGE = re.compile(r"[A-Za-z]{2,}[A-Za-z0-9_]*")
_NON_LANGUAGE_SUFFIX = re.compile(
    "txt|text|tok|gz|bz2|xz|zst|raw|clean|lc|tc|true|norm|bpe|sp|spm|detok|conllu|conll"
    "|dev|test|train|valid|src|tgt|trg|source|target|ref|hyp|out",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class LanguageFile:
    language: str
    path: Path

    @classmethod
    def parse(cls, argument: str) -> LanguageFile:
        """Parse `it=some/file`, or a name that ends in its language, such as `train.it.gz`."""
        language, _, path = argument.partition("=")
        if path and _LANGUAGE.fullmatch(language):
            return cls(language, Path(path))
        suffixes = list(
            filterfalse(_NON_LANGUAGE_SUFFIX.fullmatch, Path(argument).name.split(".")[1:])
        )
        hint = f"write LANGUAGE={argument}"
        if not suffixes or not _LANGUAGE.fullmatch(suffixes[-1]):
            raise InputError(f"its name ends in no language code; {hint}", argument)
        if _is_ambiguous_suffix(suffixes[-1], suffixes[:-1]):
            raise InputError(f"{suffixes[-1]!r} may not be its language; {hint}", argument)
        return cls(suffixes[-1], Path(argument))


def _is_ambiguous_suffix(suffix: str, earlier_suffixes: Sequence[str]) -> bool:
    """In `text.fr.new` and `text.fr.bak`, the last suffix may or may not be an ISO 639-3 code."""
    code = normalize_language_code(suffix)
    earlier_codes = {
        normalize_language_code(name) for item in earlier_suffixes for name in item.split("-")
    }
    short_codes = {item for item in earlier_codes if len(item) == 2}
    if len(code) != 2:
        return len(code) > 3 or bool(short_codes)
    return len(suffix) == 3 and code not in short_codes and any(map(str.isalpha, short_codes))


def read_parallel(paths: Sequence[Text]) -> Iterator[Sequence[str]]:
    """Yield the corresponding lines of all files. A longer file's extra lines must be blank."""
    shortest_file: tuple[Text, int] | None = None
    for line_number, row in enumerate(zip_longest(*map(read_sentences, paths)), 1):
        if None not in row:
            yield row
            continue
        shortest_file = shortest_file or (paths[row.index(None)], line_number - 1)
        for path, line in zip(paths, row, strict=True):
            if line and line.strip():
                message = "{} has only {} lines; parallel files must match".format(*shortest_file)
                raise InputError(message, path, line_number)
