"""Read a user's own source pairs: each is a source sentence and its edited counterpart."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, get_args

from morphdata.analysis.feature_edits import Role
from morphdata.annotation.label_sources import get_class_name
from morphdata.corpus.blocks import MAX_WORDS_PER_LINE
from morphdata.errors import InputError
from morphdata.files.text import Lines, extract_words, read_lines, validate_word_count
from morphoscope.contrast.pair_files import ESCAPED_FORMULA, is_missing, parse_table
from morphoscope.contrast.patching.alignment import align_words
from morphoscope.contrast.types import SourceEdit

type SourcePairsLike = str | os.PathLike[str] | Iterable[Sequence[str] | Mapping[str, Any]]

_SENTENCE_KEYS = "source", "edited_source"
_DEFAULT_VALUES = "original", "edited"
_ROLES = get_args(Role.__value__)
_MIN_GROUP_COUNT = 10  # A bootstrap over fewer groups gives meaningless intervals.
# In a minimal pair of this many words, this fraction of them is typically unchanged.
_MIN_CHECKED_WORD_COUNT, _MIN_SHARED_FRACTION = 6, 0.25


class SourcePair(NamedTuple):
    line_number: int  # In the file, or the 1-based position in a list.
    source: str
    edited_source: str
    value: str | None = None
    changed_value: str | None = None
    lemma: str | None = None
    roles: str | None = None  # Space-separated, one for each word of `source`.


def read_source_pairs(data: SourcePairsLike, name: str) -> list[SourcePair]:
    """Read a file, a DataFrame, or an iterable of pairs or mappings. Errors cite `name`."""
    records: Any = data
    if isinstance(data, str | os.PathLike):
        numbered_records = _read_file(Path(data))
    else:
        if hasattr(records, "columns") and hasattr(records, "to_dict"):
            has_header = any(isinstance(column, str) for column in records.columns)
            records = records.to_dict("records") if has_header else records.to_numpy().tolist()
        if isinstance(records, Mapping) or not isinstance(records, Iterable):
            expected = "a path, a DataFrame or a list of (source, edited_source)"
            raise InputError(f"must be {expected}, not a {type(records).__name__}", name)
        numbered_records = enumerate(records, 1)
    pairs = []
    for line_number, record in numbered_records:
        try:
            pairs.append(pair := _create_pair(line_number, record))
            for key in ("value", "lemma"):
                if (getattr(pair, key) is None) != (getattr(pairs[0], key) is None):
                    raise InputError(f"`{key}` must be given for every pair, or for none")
        except InputError as error:
            raise InputError(str(error), name, line_number) from None
        for sentence in (pair.source, pair.edited_source):
            validate_word_count(
                len(sentence.split()), MAX_WORDS_PER_LINE, Lines([], name), line_number
            )
    if not pairs:
        raise InputError("has no source pairs", name)
    return pairs


def _read_file(path: Path) -> Iterator[tuple[int, Any]]:
    """Read JSON lines, a table with a header, or two tab-separated sentences on each line."""
    lines = enumerate(read_lines(path), 1)
    first_number, first_line = next((item for item in lines if item[1].strip()), (0, ""))
    for delimiter in "\t,;":
        names = {name.strip('" ').lower() for name in first_line.split(delimiter)}
        if len(names) > 1 and not names.isdisjoint([*_SENTENCE_KEYS, *_DEFAULT_VALUES, "src"]):
            rows = chain([first_line], (line for _, line in lines))
            for record, _, line_number in parse_table(rows, delimiter, path, first_number):
                if "edited_translation" in record:  # It is an `edits.csv`, with escaped formulas.
                    record = {key: ESCAPED_FORMULA.sub("", record[key]) for key in record}
                yield line_number or 0, record
            return
    is_json = first_line.lstrip().startswith("{") and "\t" not in first_line
    for line_number, line in chain([(first_number, first_line)], lines):
        if not line.strip():
            continue
        try:
            yield line_number, json.loads(line) if is_json else line.split("\t")
        except json.JSONDecodeError as error:
            message = f"is not JSON ({error.msg}); expected one object on each line"
            raise InputError(message, path, line_number) from None


def _create_pair(line_number: int, record: Any) -> SourcePair:
    if hasattr(record, "_asdict"):  # From `DataFrame.itertuples`.
        record = record._asdict()
    if not isinstance(record, Mapping):
        is_sequence = isinstance(record, Iterable) and not isinstance(record, str)
        if len(sentences := list(record) if is_sequence else [record]) != 2:
            raise InputError(
                f"expected 2 sentences, not {len(sentences)}: {record!r:.60}; a file has them "
                "separated by a tab, or has a header with the columns source and edited_source"
            )
        record = dict(zip(_SENTENCE_KEYS, sentences, strict=True))
    fields = {
        key: record[key].strip() if isinstance(record[key], str) else record[key]
        for key in SourcePair._fields[1:]
        if not is_missing(record.get(key))
    }
    for key in _SENTENCE_KEYS:
        if not isinstance(fields.get(key), str) or not fields[key]:
            keys = ", ".join(map(str, record))
            problem = f"is {record[key]!r:.40}" if key in record else f"is not among {keys:.80}"
            raise InputError(f"`{key}` {problem}; expected a sentence")
    pair = SourcePair(line_number, **{key: str(value) for key, value in fields.items()})
    if (pair.value is None) != (pair.changed_value is None) or (
        pair.value and pair.value == pair.changed_value
    ):
        values = f"`value` is {pair.value!r} and `changed_value` is {pair.changed_value!r}"
        raise InputError(f"{values}; expected two different values, or neither")
    return pair


def validate_minimal_pairs(pairs: Sequence[SourcePair], name: str) -> None:
    """Reject a parallel text or misaligned lines, whose two sides share few words."""
    fractions = [
        len(words.intersection(extract_words(pair.edited_source))) / len(words)
        for pair in pairs
        if len(words := set(extract_words(pair.source))) >= _MIN_CHECKED_WORD_COUNT
    ]
    if fractions and (fraction := median(fractions)) < _MIN_SHARED_FRACTION:
        raise InputError(
            f"source and edited_source typically share only {fraction:.0%} of their words; "
            "expected the same sentence with one feature changed (--any-text skips this check)",
            name,
        )


def convert_to_edits(
    pairs: Sequence[SourcePair], feature: str, split: Callable[[str], list[str]], name: str
) -> list[SourceEdit]:
    """`split` returns the words of a sentence as the model reads them.

    Without a `lemma`, pairs that exchange the same word form a group, in either direction. If that
    gives too few groups to resample, each pair of sentences is a group.
    """
    edits = [_convert_pair(pair, feature, split, name) for pair in pairs]
    if pairs[0].lemma or len({edit.lemma for edit in edits}) >= _MIN_GROUP_COUNT:
        return edits
    first_lines = dict[frozenset[tuple[str, ...]], int]()
    return [
        replace(edit, lemma=f"pair {first_lines.setdefault(key, edit.line_number)}")
        for edit in edits
        for key in [frozenset([edit.words, edit.edited_words])]
    ]


def _convert_pair(
    pair: SourcePair, feature: str, split: Callable[[str], list[str]], name: str
) -> SourceEdit:
    words, edited_words = split(pair.source), split(pair.edited_source)
    if not (words and edited_words):
        raise InputError("has a sentence without words", name, pair.line_number)
    roles: list[Any] = ["rest"] * len(words)
    for left, right in align_words(words, edited_words):
        if words[left.start : left.stop] != edited_words[right.start : right.stop]:
            roles[left.start : left.stop] = ["head"] * len(left)
    if pair.roles:
        roles = pair.roles.split()
        if len(roles) != len(words) or "head" not in roles or not set(roles) <= set(_ROLES):
            message = f"`roles` is {pair.roles!r:.60}; expected one of {', '.join(_ROLES)}"
            message += f" for each of the {len(words)} words of {' '.join(words)!r:.60}"
            raise InputError(f"{message}, with at least one head", name, pair.line_number)
    changed_words = set(extract_words(pair.source)) ^ set(extract_words(pair.edited_source))
    value, changed_value = (
        get_class_name(feature, item.capitalize()).lower() if item else default
        for item, default in zip((pair.value, pair.changed_value), _DEFAULT_VALUES, strict=True)
    )
    return SourceEdit(
        line_number=pair.line_number,
        words=tuple(words),
        edited_words=tuple(edited_words),
        roles=tuple(roles),
        lemma=pair.lemma or max(sorted(changed_words), key=len, default="none"),
        value=value,
        changed_value=changed_value,
    )
