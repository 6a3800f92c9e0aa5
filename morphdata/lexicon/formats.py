"""Detect and parse the lexicon file formats: Lefff, EAGLES, Morph-it!, UniMorph and Apertium."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

from morphdata.errors import InputError
from morphdata.files.text import normalize_text, read_lines
from morphdata.languages.conventions import strip_reflexive
from morphdata.lexicon import apertium, tagsets
from morphdata.lexicon.table import BATCH_SIZE, Columns, Entry, EntryTable
from morphdata.lexicon.unimorph import UniMorphTagset

__all__ = ["TREEBANK_FORMAT", "UNIMORPH_FORMAT", "Entry", "add_unmarked_case", "read_lexicon_file"]

TREEBANK_FORMAT, UNIMORPH_FORMAT = "CoNLL-U", "UniMorph"


@dataclass(frozen=True)
class _Format:
    name: str
    columns: Sequence[str]
    row_pattern: str  # Matches a typical row.


_LEFFF = _Format(
    "Lefff",
    ["form", "tag", "lemma", "code"],
    r"[^\t]+\t(nc|np|adj|adv|v|aux\w+|det|pro|prep|coo|csu|cl\w+|ponct\w)\t[^\t]+(\t.*)?",
)
_UNIMORPH = _Format(
    UNIMORPH_FORMAT,
    ["lemma", "form", "tag", "segmentation"],
    r"[^\t]+\t[^\t]+\t[A-Z0-9.+|]+(;[^\t;]+)+(\t.*)?",
)
_MORPHIT = _Format(
    "Morph-it!",
    ["form", "lemma", "tag"],
    r"[^\t]+\t[^\t]+\t((NOUN|ADJ|VER|AUX|MOD|ART|ARTPRE|DET|PRO)[-:].+|ADV|NPR|PRE|CON|PON)",
)
_EAGLES = _Format(
    "EAGLES",
    ["form", "lemma", "tag"],
    r"[^\t]+\t[^\t]+\t([ADNPQSV][A-Za-z0-9]{4,11}|RG|C[CS])",
)
_APERTIUM = _Format("Apertium", ["form:lemma<tags> from lt-expand"], apertium.ROW_PATTERN)
_FORMATS = [_LEFFF, _UNIMORPH, _MORPHIT, _EAGLES, _APERTIUM]
_SAMPLE_ROW_COUNT = 2_000
_CYRILLIC = re.compile("[\u0400-\u04ff]")


def read_lexicon_file(path: Path, encoding: str, *, skip_invalid_rows: bool = False) -> EntryTable:
    """Compile a file in the format that matches most of its first rows.

    Args:
        path: The file, which may be compressed.
        encoding: Its character encoding.
        skip_invalid_rows: Ignore a row with too few or too many columns, instead of raising.
    """
    lines = normalize_text("\n".join(read_lines(path, encoding=encoding))).split("\n")
    if (file_format := _detect_format(lines, path)) is _APERTIUM:
        table = EntryTable.from_entries(_APERTIUM.name, apertium.read_apertium_entries(lines, path))
        if not table:
            raise InputError("has no line that analyzes a single word", path)
        return add_unmarked_case(table)
    parser = _ColumnParser(path, lines, file_format, skip_invalid_rows)
    batches = map(parser.parse_batch, range(0, len(lines), BATCH_SIZE))
    return EntryTable.from_columns(file_format.name, filter(None, batches))


def add_unmarked_case(table: EntryTable) -> EntryTable:
    """Where nouns mark only the genitive, as in Danish, make their other forms nominative."""
    cases = defaultdict(set)
    for analysis in chain.from_iterable(table.analyses):
        cases[analysis.tag].add(analysis.features.get("case"))
    tags = {tag for tag, values in cases.items() if values == {"Gen", None}} & {"NOUN", "PROPN"}
    analyses = [
        tuple(
            replace(item, features={"case": "Nom", **item.features}) if item.tag in tags else item
            for item in items
        )
        for items in table.analyses
    ]
    return replace(table, analyses=analyses)


def _detect_format(lines: Sequence[str], path: Path) -> _Format:
    first_lines = list(islice(filter(str.strip, lines), _SAMPLE_ROW_COUNT))
    first_rows = ["\t".join(_split_row(line)) for line in first_lines]
    if first_lines and re.match(r"\s*<(\?xml|dictionary)", first_lines[0]):
        raise InputError("is XML; expand an Apertium dictionary with `lt-expand FILE.dix`", path)
    match_counts = [
        sum(map(bool, map(re.compile(file_format.row_pattern).fullmatch, first_rows)))
        for file_format in _FORMATS
    ]
    if not any(match_counts):
        formats = "; ".join(f"{known.name} ({', '.join(known.columns)})" for known in _FORMATS)
        message = "is not a tab-separated lexicon in a known format"
        raise InputError(f"{message}: {formats}; {TREEBANK_FORMAT}", path)
    return _FORMATS[match_counts.index(max(match_counts))]


class _ColumnParser:
    """Parses the lines of a tab-separated format."""

    def __init__(self, path: Path, lines: list[str], file_format: _Format, skip_invalid_rows: bool):
        self._path, self._lines, self._format = path, lines, file_format
        self._skip_invalid_rows = skip_invalid_rows
        field = r"([^\t\n ]+)"
        last_field = r"(?:\t([^\t\n ]*))?" if len(file_format.columns) > 3 else "()"
        self._row_pattern = re.compile(rf"(?m)^(?:{field}\t{field}\t{field}{last_field}|.*)$")
        if file_format is _UNIMORPH:
            self._parse_tag = UniMorphTagset(lines).get_analyses
        elif file_format is _EAGLES:
            self._parse_tag = cache(partial(tagsets.parse_eagles_tag, self._select_layout()))
        else:
            self._parse_tag = tagsets.parse_morphit_tag

    def parse_batch(self, start: int) -> Columns:
        """One regular expression reads the well-formed rows. The others are validated singly."""
        matches = self._row_pattern.findall("\n".join(self._lines[start : start + BATCH_SIZE]))
        rows = [
            row if row[0] else self._parse_row(index) for index, row in enumerate(matches, start)
        ]
        if not (columns := list(zip(*filter(None, rows), strict=True))):
            return ()
        if self._format is _LEFFF:
            analyses = map(tagsets.parse_lefff_tag, columns[1], columns[3], strict=True)
            return columns[0], columns[2], analyses
        form_column, lemma_column = map(self._format.columns.index, ("form", "lemma"))
        return columns[form_column], columns[lemma_column], map(self._parse_tag, columns[2])

    def _parse_row(self, line_index: int) -> list[str]:
        """Return four fields, or none for a line to skip."""
        fields, columns = _split_row(self._lines[line_index]), self._format.columns
        # A fourth column may be absent, since editors strip a final tab.
        if not 3 <= len(fields) <= len(columns):
            if not fields or self._skip_invalid_rows:
                return []
            message = f"expected {len(columns)} tab-separated columns ({', '.join(columns)})"
            raise InputError(f"{message}, got {len(fields)}", self._path, line_index + 1)
        if self._format is _UNIMORPH and " " in fields[1]:
            fields[1] = strip_reflexive(fields[1])
        return [*fields, ""][:4]

    def _select_layout(self) -> tagsets.Layout:
        """Select the EAGLES layout that fits the tags, whose letters depend on the language."""
        sample = self._lines[:: 1 + len(self._lines) // _SAMPLE_ROW_COUNT]
        rows = list(filter(None, map(_split_row, sample)))
        codes = [fields[-1] for fields in rows]
        invalid_codes = {
            name: [code for code in codes if not layout.is_valid_code(code)]
            for name, layout in tagsets.LAYOUTS.items()
        }
        names = sorted(invalid_codes, key=lambda name: len(invalid_codes[name]))
        max_invalid_count = max(len(codes) / 20, len(codes) > 3)
        if len(invalid_codes[names[0]]) > max_invalid_count:
            message = f"tags such as {invalid_codes[names[0]][0]} follow none of FreeLing's layouts"
            raise InputError(f"{message} for: {'; '.join(tagsets.LAYOUTS)}", self._path)
        names = [name for name in names if len(invalid_codes[name]) <= max_invalid_count]
        is_cyrillic = 2 * sum(bool(_CYRILLIC.search(fields[0])) for fields in rows) > len(rows)
        name = min(names, key=lambda name: tagsets.LAYOUTS[name].is_cyrillic != is_cyrillic)
        for other_name in names:
            if len(invalid_codes[other_name]) <= len(invalid_codes[name]):
                self._validate_layout(name, other_name, codes)
        return tagsets.LAYOUTS[name]

    def _validate_layout(self, name: str, other_name: str, codes: Sequence[str]) -> None:
        """Raise if the layout `other_name` finds more features in `codes` than `name` does."""
        features, other_features = (
            [tagsets.parse_eagles_tag(layout, code)[0].features for code in codes]
            for layout in (tagsets.LAYOUTS[name], tagsets.LAYOUTS[other_name])
        )
        if sum(map(len, other_features)) > sum(map(len, features)):
            rows = zip(codes, features, other_features, strict=True)
            example = next(code for code, left, right in rows if left != right)
            message = f"tags such as {example} are ambiguous: they fit FreeLing's layout for"
            hint = "add rows of other word classes, which distinguish the layouts"
            raise InputError(f"{message} {name}, and that for {other_name}; {hint}", self._path)


def _split_row(line: str) -> list[str]:
    # FreeLing separates its three columns with spaces.
    fields = line.rstrip().split("\t" if "\t" in line.strip() else None)
    return [field.strip() for field in fields] if " " in line else fields
