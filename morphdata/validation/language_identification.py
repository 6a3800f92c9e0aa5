"""Identify the language of a text with py3langid, and abstain where the evidence is weak."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import sqrt
from typing import Any

import regex

from morphdata.languages.codes import normalize_language_code

MAX_SAMPLE_LINES, _MAX_CHUNKS, _MAX_LINE_CHARACTERS = 400, 40, 500
_CHUNK_BYTES, _MIN_BYTES = 150, 50
# Log-likelihood ratio of two languages on one chunk, divided by the square root of its bytes.
_MIN_MARGIN, _MIN_MIXED_MARGIN = 3.0, 4.0
_MIN_CHUNK_FRACTION = 0.75
_MIN_UNCAPITALIZED_FRACTION = 0.3  # Of the bytes. A text with less is a list of names.
_CAPITAL = regex.compile(r"\p{Lu}")
_UNSPACED_LETTER = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
)
# A word between spaces. Options, paths, format specifiers and placeholders do not match.
_WORD = regex.compile(
    r"(?<!\S)[\p{Pi}\p{Ps}\"¿¡]?([\p{L}\p{M}]+(?:['’-][\p{L}\p{M}]*)*)\p{P}{0,3}(?!\S)"
    rf"|({_UNSPACED_LETTER.pattern}+)"
)
# Varieties that the identifier confuses, or that users name by one code. The first is the label.
_VARIETIES = [
    "ar ary arz",
    "el grc",
    "en pcm",
    "es an ext",
    "he hbo",
    "hr bs sr",
    "id ms",
    "ku sdh",
    "lv ltg",
    "no nb nn",
    "uz uzs",
    "zh wuu yue",
]
_LABELS = {code: group.split()[0] for group in _VARIETIES for code in group.split()}
_NOT_A_LANGUAGE = "zxx"

type Scores = dict[str, float]  # By language code.


def is_identifiable(language: str) -> bool:
    """Whether the identifier has a model of `language`, which is a code or a name."""
    return _get_label(language) in map(_get_label, _load_identifier().labels)


def identify_language(lines: Sequence[str]) -> str | None:
    """Return the code of the language of `lines`, or None if they are too short or mixed."""
    return _select_language(_score_chunks(lines))


def detect_other_language(lines: Sequence[str], expected_language: str) -> str | None:
    """Return the code of the language of `lines` if it clearly is not `expected_language`.

    Return None if the evidence is weak, or if the identifier has no `expected_language`.
    """
    expected, chunk_scores = _get_label(expected_language), _score_chunks(lines)
    if not chunk_scores or expected not in chunk_scores[0]:
        return None
    # A language that the identifier lacks may be taken for several others.
    min_margin = _MIN_MARGIN if _select_language(chunk_scores) else _MIN_MIXED_MARGIN
    votes = Counter[str]()
    for scores in chunk_scores:
        code = max(scores, key=scores.__getitem__)
        if code != _NOT_A_LANGUAGE and scores[code] - scores[expected] > min_margin:
            votes[code] += 1
    is_clear = votes.total() >= _MIN_CHUNK_FRACTION * len(chunk_scores)
    return votes.most_common(1)[0][0] if is_clear else None


def _get_label(language: str) -> str:
    code = normalize_language_code(language)
    return _LABELS.get(code, code)


def _select_language(chunk_scores: Sequence[Scores]) -> str | None:
    votes = Counter(max(scores, key=scores.__getitem__) for scores in chunk_scores)
    for code, vote_count in votes.most_common(1):
        if vote_count >= _MIN_CHUNK_FRACTION * len(chunk_scores) and code != _NOT_A_LANGUAGE:
            return code
    return None


def _score_chunks(lines: Sequence[str]) -> list[Scores]:
    chunk_scores = []
    for chunk in _build_chunks(lines):
        scores, scale = dict[str, float](), sqrt(len(chunk))
        for code, score in _load_identifier().rank(chunk):  # In descending order.
            scores.setdefault(_LABELS.get(code, code), score / scale)
        chunk_scores.append(scores)
    return chunk_scores


def _build_chunks(lines: Sequence[str]) -> list[bytes]:
    """Join the words of evenly sampled, distinct lines into UTF-8 chunks of similar size.

    Capitalized words and lines of one word are left out, since names may be in any language.
    """
    chunks, total_size = [b""], 0
    for words in dict.fromkeys(map(_extract_words, lines[:: 1 + len(lines) // MAX_SAMPLE_LINES])):
        if len(chunks[-1]) >= _CHUNK_BYTES:
            chunks.append(b"")
        if len(words) > 1 or _UNSPACED_LETTER.match("".join(words)):
            chunks[-1] += "".join(word for word in words if not _CAPITAL.search(word)).encode()
        total_size += len("".join(words).encode())
    if sum(map(len, chunks)) < _MIN_UNCAPITALIZED_FRACTION * total_size:
        return []
    chunks = [chunk for chunk in chunks if len(chunk) >= _MIN_BYTES]
    return chunks[:: 1 + len(chunks) // _MAX_CHUNKS]


def _extract_words(line: str) -> tuple[str, ...]:
    """Return the words of `line`, each with a space. A sentence in capitals is lowercased."""
    line = line[:_MAX_LINE_CHARACTERS]
    if line.isupper() and line.count(" ") > 2:
        line = line.lower()
    return tuple(f"{spaced or unspaced} " for spaced, unspaced in _WORD.findall(line))


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
