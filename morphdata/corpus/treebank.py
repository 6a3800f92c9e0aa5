"""Read CoNLL-U files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from conllu.exceptions import ParseException
from conllu.parser import parse_dict_value, parse_id_value

from morphdata.errors import InputError
from morphdata.files.streams import resolve_input
from morphdata.files.text import Text, normalize_text, read_lines, split_words
from morphdata.lexicon.tagsets import MorphAnalysis

# A sentence starts with its first word, a contraction, or an empty node.
_FIRST_ROW = re.compile(r"(1(-\d+)?|0\.1)(\t[^\t]+){5}\t(_|\d+)(\t[^\t]+){3}\s*$")
UNTAGGED = MorphAnalysis("_", {})


class TreebankWord(NamedTuple):
    form: str
    lemma: str
    analysis: MorphAnalysis
    line_number: int = 0  # The row's line number in the file.


@dataclass(frozen=True)
class TreebankSentence:
    surface: list[TreebankWord]  # A contraction such as `du` is one word, without a tag.
    syntactic: list[TreebankWord]  # Here it is `de` and `le`.


@lru_cache(2**14)
def parse_analysis(tag: str, features: str) -> MorphAnalysis:
    pairs = (parse_dict_value(features) or {}).items()
    return MorphAnalysis(tag, {name.lower(): value for name, value in pairs if value})


def read_sentences(path: Text) -> Iterator[str]:
    """Yield the lines of a text or, if it is CoNLL-U, the surface words of each sentence."""
    lines = read_lines(path)
    first_lines = _read_through_first_row(lines)
    if first_lines and _FIRST_ROW.match(first_lines[-1]):
        for sentence in _parse_treebank(chain(first_lines, lines), path):
            yield " ".join(word.form for word in sentence.surface)
    else:
        yield from chain(first_lines, lines)


def is_treebank(path: Text) -> bool:
    if isinstance(path, Path) and not resolve_input(path).is_file():
        return False  # A pipe can be read only once.
    return any(map(_FIRST_ROW.match, _read_through_first_row(read_lines(path))[-1:]))


def _read_through_first_row(lines: Iterator[str]) -> list[str]:
    first_lines = []
    for line in lines:
        first_lines.append(line)
        if line.strip() and not line.startswith("#"):
            break
    return first_lines


def read_treebank(path: Path) -> Iterator[TreebankSentence]:
    return _parse_treebank(read_lines(path), path)


def _parse_treebank(lines: Iterable[str], path: Text) -> Iterator[TreebankSentence]:
    sentence, contraction_end = TreebankSentence([], []), 0
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            if sentence.surface:
                yield sentence
            sentence, contraction_end = TreebankSentence([], []), 0
        elif not line.startswith("#"):
            word_id, words = _parse_row(line, path, line_number)
            if isinstance(word_id, int):
                sentence.syntactic.extend(words)
                if word_id > contraction_end:
                    sentence.surface.extend(words)
            elif word_id[1] == "-":
                contraction_end = word_id[2]
                sentence.surface.extend(word._replace(analysis=UNTAGGED) for word in words)
    if sentence.surface:
        yield sentence


def _parse_row(
    line: str, path: Text, line_number: int
) -> tuple[int | tuple[int, str, int], list[TreebankWord]]:
    fields = line.rstrip().split("\t")
    if len(fields) != 10:
        raise InputError(f"has {len(fields)} tab-separated columns, not 10", path, line_number)
    try:
        word_id = int(fields[0]) if fields[0].isdecimal() else parse_id_value(fields[0])
    except ParseException:
        word_id = None
    if word_id is None:
        message = f"the ID is {fields[0]!r}; expected an integer, a range or a decimal"
        raise InputError(message, path, line_number)
    # A form with spaces, such as `10 000`, is several words of the text, all untagged.
    forms = split_words(fields[1])
    analysis = parse_analysis(fields[3], fields[5]) if len(forms) == 1 else UNTAGGED
    return word_id, [
        TreebankWord(form, normalize_text(fields[2]), analysis, line_number) for form in forms
    ]
