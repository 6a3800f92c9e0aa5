"""Align the words and the tokens of a source with those of its edited counterpart."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from morphdata.analysis.feature_edits import Role
from morphoscope.models.inputs import EncodedLine, Ids

type WordBlock = tuple[range, range]  # Word indices in the original and in the edited sentence.

_ROLE_PRIORITY: tuple[Role, ...] = "head", "modifier", "determiner", "rest"


class Segment(NamedTuple):
    """Corresponding token ranges. Neither is empty, and equal lengths are always 1 and 1."""

    start: int
    end: int
    edited_start: int
    edited_end: int
    role: Role


def align_words(words: Sequence[str], edited_words: Sequence[str]) -> list[WordBlock]:
    """Partition both sentences. An inserted or deleted word joins the next word, or the last."""
    opcodes = SequenceMatcher(None, words, edited_words, autojunk=False).get_opcodes()
    match_count = sum(end - start for tag, start, end, *_ in opcodes if tag == "equal")
    positional_count = sum(map(str.__eq__, words, edited_words, strict=False))
    if len(words) == len(edited_words) and positional_count >= match_count:
        opcodes = [("replace", 0, len(words), 0, len(words))]
    boundaries = []
    for _, start, end, edited_start, edited_end in opcodes:
        is_pairwise = end - start == edited_end - edited_start
        boundaries += [
            (start + i, edited_start + i) for i in range(end - start if is_pairwise else 1)
        ]
    boundaries = _remove_empty_ranges(boundaries, (len(words), len(edited_words)))
    return [(range(a, b), range(c, d)) for (a, c), (b, d) in pairwise(boundaries)]


def _remove_empty_ranges(
    boundaries: Sequence[tuple[int, int]], end: tuple[int, int]
) -> list[tuple[int, int]]:
    """Return boundaries from (0, 0) to `end` that strictly increase on both sides."""
    kept = [(0, 0)]
    for left, right in boundaries:
        if kept[-1][0] < left < end[0] and kept[-1][1] < right < end[1]:
            kept.append((left, right))
    return [*kept, end]


def align_tokens(
    original: EncodedLine,
    edited: EncodedLine,
    blocks: Sequence[WordBlock],
    token_roles: Sequence[Role],
) -> tuple[Segment, ...]:
    """Partition the ids of both lines. `token_roles` has one role for each id of `original`."""
    ids, edited_ids = original.get_ids(), edited.get_ids()
    starts, edited_starts = original.get_word_starts(), edited.get_word_starts()
    boundaries = [(starts[left.start], edited_starts[right.start]) for left, right in blocks]
    boundaries.append(
        (starts[-1] + len(original.word_ids[-1]), edited_starts[-1] + len(edited.word_ids[-1]))
    )
    boundaries = _remove_empty_ranges(boundaries, (len(ids), len(edited_ids)))
    return tuple(
        Segment(a, b, c, d, min(token_roles[a:b], key=_ROLE_PRIORITY.index))
        for first, last in pairwise(boundaries)
        for (a, c), (b, d) in pairwise(_split_range(ids, edited_ids, first, last))
    )


def _split_range(
    ids: Ids, edited_ids: Ids, first: tuple[int, int], last: tuple[int, int]
) -> Iterator[tuple[int, int]]:
    """Yield the boundaries in a range. Tokens that both sides share at either end stay paired."""
    (start, edited_start), (end, edited_end) = first, last
    left, right = ids[start:end], edited_ids[edited_start:edited_end]
    max_count, suffix_count = min(len(left), len(right)) - 1, 0
    while suffix_count < max_count and left[-1 - suffix_count] == right[-1 - suffix_count]:
        suffix_count += 1
    prefix_count, max_count = 0, max_count - suffix_count
    while prefix_count < max_count and (
        len(left) == len(right) or left[prefix_count] == right[prefix_count]
    ):
        prefix_count += 1
    yield from ((start + i, edited_start + i) for i in range(prefix_count + 1))
    yield from ((end - i, edited_end - i) for i in reversed(range(suffix_count + 1)))


def map_indices(count: int, other: range) -> Iterator[int]:
    """Map `count` tokens onto `other`, last to last, since inflection is mostly suffixal."""
    if count == 1:
        return iter([other[-1]])
    return (other[round(index * (len(other) - 1) / (count - 1))] for index in range(count))
