"""Compile a list of lexicon inputs into tables, through the cache."""

import codecs
from collections.abc import Sequence
from contextlib import ExitStack
from hashlib import file_digest, sha256
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from morphdata.corpus.treebank import is_treebank, read_treebank
from morphdata.errors import InputError
from morphdata.files.streams import make_rereadable, resolve_input
from morphdata.lexicon.formats import TREEBANK_FORMAT, add_unmarked_case, read_lexicon_file
from morphdata.lexicon.language_check import validate_languages
from morphdata.lexicon.merging import merge_tables
from morphdata.lexicon.table import EntryTable
from morphdata.lexicon.table_cache import load_tables
from morphdata.lexicon.treebank import read_treebank_entries
from morphdata.lexicon.unimorph.download import fetch_unimorph_table, is_unimorph_name

_SAMPLE_SENTENCE_COUNT = 1_000


class CompiledLexicons(NamedTuple):
    tables: list[EntryTable]  # One for each dictionary, then one for all treebanks.
    treebanks: list[Path]
    digest: str
    cache_key: str


class _Source(NamedTuple):
    path: Path
    digest: str
    encoding: str
    is_download: bool
    is_treebank: bool

    @property
    def cache_key(self) -> str:
        return repr(self[1:])


def compile_lexicons(paths: Sequence[Path], encoding: str) -> CompiledLexicons:
    """Download, parse and merge the inputs, unless the cache has the result for their content."""
    try:
        encoding = codecs.lookup(encoding).name
    except LookupError, TypeError:
        message = f"encoding cannot be {encoding!r}; it must be a codec's name, such as iso-8859-1"
        raise InputError(message) from None
    with ExitStack() as stack:
        sources = [
            _open_source(stack.enter_context(make_rereadable(path)), encoding) for path in paths
        ]
        dictionaries = [source for source in sources if not source.is_treebank]
        treebanks = [source.path for source in sources if source.is_treebank]

        def compile_tables() -> list[EntryTable]:
            tables = list(map(_load_dictionary, dictionaries))
            if len(sources) > 1:
                forms = {path: _sample_treebank_forms(path) for path in treebanks}
                for source, table in zip(dictionaries, tables, strict=True):
                    forms[source.path] = table.forms
                validate_languages({source.path: forms[source.path] for source in sources})
            if treebanks:
                entries = read_treebank_entries(treebanks)
                tables.append(add_unmarked_case(EntryTable.from_entries(TREEBANK_FORMAT, entries)))
            return merge_tables(tables)

        cache_key = "".join(source.cache_key for source in sources)
        if len(sources) == len(dictionaries) == 1:
            tables = [_load_dictionary(sources[0])]
        else:
            tables = load_tables(cache_key, compile_tables)
    digest = sha256("".join(source.digest for source in sources).encode()).hexdigest()[:8]
    return CompiledLexicons(tables, treebanks, digest, cache_key)


def _open_source(path: Path, encoding: str) -> _Source:
    if is_download := is_unimorph_name(path):
        path, encoding = fetch_unimorph_table(str(path)), "utf-8"
    try:
        with resolve_input(path).open("rb") as file:
            digest = file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from None
    try:
        is_conllu = is_treebank(path)
    except (
        InputError
    ):  # CoNLL-U is UTF-8. The dictionary's parser reports the error, if it has one.
        is_conllu = False
    if is_conllu and path.is_fifo():
        raise InputError("is a pipe; a treebank is read twice, so it must be a regular file", path)
    return _Source(path, digest, encoding, is_download, is_conllu)


def _sample_treebank_forms(path: Path) -> list[str]:
    sentences = islice(read_treebank(path), _SAMPLE_SENTENCE_COUNT)
    return [word.form for sentence in sentences for word in sentence.surface]


def _load_dictionary(source: _Source) -> EntryTable:
    # A user can correct a file of their own, but not a download.
    def compile_tables() -> list[EntryTable]:
        return [
            read_lexicon_file(source.path, source.encoding, skip_invalid_rows=source.is_download)
        ]

    return load_tables(source.cache_key, compile_tables)[0]
