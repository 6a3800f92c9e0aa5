"""Select source edits for patching, and encode them as token ids."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from random import Random

from morphdata.analysis.feature_edits import Role
from morphoscope.contrast.patching.alignment import (
    Segment,
    align_tokens,
    align_words,
    map_indices,
)
from morphoscope.contrast.patching.forms import TranslationChange
from morphoscope.contrast.types import SourceEdit
from morphoscope.models.inputs import EncodedLine, Ids, SubwordEncoder

USED = "used"
_MIN_LEMMA_COUNT = 20  # A lemma supplies at most `limit` / this many cases,
_MIN_LEMMA_CAP = 20  # or this many if that is more.


@dataclass(frozen=True)
class PatchingCase:
    """An edit as token ids. The two sources may differ in length."""

    edit: SourceEdit
    original: Ids
    edited: Ids
    segments: tuple[Segment, ...]  # They partition both sources, in order.

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        """The role of each id of `original`."""
        return tuple(item.role for item in self.segments for _ in range(item.start, item.end))

    @cached_property
    def edited_roles(self) -> tuple[Role, ...]:
        """The role of each id of `edited`."""
        return tuple(
            item.role for item in self.segments for _ in range(item.edited_start, item.edited_end)
        )

    @cached_property
    def alignment(self) -> tuple[int, ...]:
        """For each index of `original`, the corresponding index of `edited`."""
        return tuple(
            index
            for start, end, edited_start, edited_end, _ in self.segments
            for index in map_indices(end - start, range(edited_start, edited_end))
        )

    @cached_property
    def reverse_alignment(self) -> tuple[int, ...]:
        """For each index of `edited`, the corresponding index of `original`."""
        return tuple(
            index
            for start, end, edited_start, edited_end, _ in self.segments
            for index in map_indices(edited_end - edited_start, range(start, end))
        )


@dataclass(frozen=True)
class ResponsiveCase:
    """A case in which editing the source changes a form in the translation."""

    case: PatchingCase
    response: TranslationChange
    targets: tuple[Ids, Ids]  # The response's two translations.


def select_cases(
    edits: Sequence[SourceEdit],
    encode: Callable[[SourceEdit], PatchingCase | str],
    limit: int,
    seed: int,
    *,
    balance: bool = True,
) -> tuple[list[PatchingCase], dict[str, int]]:
    """Return up to `limit` cases, and the counts of the edits by status.

    Lemmas are sampled round-robin, so that frequent ones do not dominate. A sentence is used only
    once, so that it cannot be in both the training set and the test set of a direction.
    Without `balance`, a lemma has no cap, and only a repetition of both sentences is skipped.
    """
    shuffled, edit_counts, ranks = Random(seed).sample(edits, len(edits)), Counter[str](), []
    for edit in shuffled:
        ranks.append(edit_counts[edit.lemma])
        edit_counts[edit.lemma] += 1
    cases, used_sources, counts = list[PatchingCase](), set[object](), Counter({USED: 0})
    case_counts, lemma_cap = Counter[str](), max(limit // _MIN_LEMMA_COUNT, _MIN_LEMMA_CAP)
    for _, edit in sorted(zip(ranks, shuffled, strict=True), key=itemgetter(0)):
        is_needed = len(cases) < limit and (case_counts[edit.lemma] < lemma_cap or not balance)
        case = encode(edit) if is_needed else "not needed"
        if isinstance(case, str):
            counts[case] += 1
            continue
        keys = {case.original, case.edited} if balance else {(case.original, case.edited)}
        if not used_sources.isdisjoint(keys):
            counts["not needed" if balance else "left out: repeated"] += 1
        else:
            counts[USED] += 1
            case_counts[edit.lemma] += 1
            used_sources.update(keys)
            cases.append(case)
    return sorted(cases, key=lambda case: case.edit.line_number), dict(counts)


def encode_edit(
    encoder: SubwordEncoder,
    unknown_id: int,
    get_length_limit: Callable[[Ids], int],
    edit: SourceEdit,
) -> PatchingCase | str:
    """Return the case, or the reason to exclude it."""
    original, edited = (
        encoder.encode_words(" ".join(words)) for words in (edit.words, edit.edited_words)
    )
    ids, edited_ids = original.get_ids(), edited.get_ids()
    blocks = align_words(original.words, edited.words)
    changed_word_ids = (
        line.word_ids[index]
        for left, right in blocks
        if original.words[left.start : left.stop] != edited.words[right.start : right.stop]
        for line, indices in ((original, left), (edited, right))
        for index in indices
    )
    if not (ids and edited_ids) or any(unknown_id in word_ids for word_ids in changed_word_ids):
        return "left out: a form is unknown to the model"
    if ids == edited_ids:
        return "left out: alike to the model"
    if any(len(item) > get_length_limit(item) for item in (ids, edited_ids)):
        return "left out: too long for the model"
    token_roles = _assign_token_roles(encoder, original, edit.roles)
    return PatchingCase(edit, ids, edited_ids, align_tokens(original, edited, blocks, token_roles))


def _assign_token_roles(
    encoder: SubwordEncoder, line: EncodedLine, roles: Sequence[Role]
) -> list[Role]:
    """Punctuation that is attached to a word, as in `cats.`, has the role `rest`."""
    token_roles: list[Role] = ["rest"] * len(line.get_ids())
    words = zip(roles, line.words, line.word_ids, line.get_word_starts(), strict=True)
    for role, word, word_ids, start in words:
        if role == "rest":
            continue
        indices = list(range(len(word_ids)))
        for edge in (0, -1):
            while (
                len(indices) > 1
                and _is_punctuation(word[edge])
                and _is_punctuation(encoder.decode_text([word_ids[indices[edge]]]))
            ):
                del indices[edge]
        for index in indices:
            token_roles[start + index] = role
    return token_roles


def _is_punctuation(text: str) -> bool:
    """An apostrophe is part of its word. A word-start marker decodes to the empty string."""
    return all(
        unicodedata.category(character)[0] == "P" and character not in "'\u2019"
        for character in text
    )
