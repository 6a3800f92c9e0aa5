"""Attach previous sentences to pairs, from the context files that ContraPro's script writes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched, groupby, islice

from morphdata.errors import InputError
from morphdata.files.text import Text, read_lines
from morphdata.validation.language import create_text_error, detect_language_mismatch
from morphoscope.contrast.types import Pair

_SAMPLE_SIZE = 2_000
# With repeated blocks, at least half of the lines equal the line one block earlier.
_MAX_REPEAT_FRACTION = 0.3


def attach_context(
    pairs: Sequence[Pair], source_context: Text, target_context: Text, *, any_text: bool
) -> tuple[list[Pair], int]:
    """Return `pairs` with their context, and the number of context sentences for each."""
    if pairs[0].source is None:
        hint = "give each pair a `target_context` instead"
        raise InputError(f"cannot be used with monolingual pairs; {hint}", source_context)
    if any(pair.source_context or pair.target_context for pair in pairs):
        raise InputError("cannot be used, because the pairs already have a context", source_context)
    groups = groupby(enumerate(pairs), lambda entry: _get_item_key(*entry))
    items = [[pair for _, pair in group] for _, group in groups]
    sources, source_size = _read_contexts(source_context, items, "source", any_text)
    targets, target_size = _read_contexts(target_context, items, "reference", any_text)
    if source_size != target_size:
        raise InputError(
            f"has {target_size} context sentences for each item, but {source_context} has "
            f"{source_size}; both files must come from one run of the script",
            target_context,
        )
    return [
        replace(pair, source_context=source or None, target_context=target or None)
        for item, source, target in zip(items, sources, targets, strict=True)
        for pair in item
    ], source_size


def _get_item_key(index: int, pair: Pair) -> tuple[int | None, int | None]:
    """A pair without `item` is an item by itself."""
    return pair.item, index if pair.item is None else None


def _read_contexts(
    text: Text, items: Sequence[Sequence[Pair]], field: str, any_text: bool
) -> tuple[list[str], int]:
    """Return each item's context as one string, and its sentence count.

    `field` names the sentence that the context precedes. An empty line stands for a sentence
    before the start of the document.
    """
    blocks = _split_into_items([line.strip() for line in read_lines(text)], items, text)
    sentences = [getattr(item[0], field).strip() for item in items]
    contexts = [" ".join(filter(None, block)) for block in blocks]
    copy_count = sum(sentence in block for sentence, block in zip(sentences, blocks, strict=True))
    if 2 * copy_count > len(items):
        raise InputError(
            f"contains the pairs' own `{field}` for {copy_count:,} of {len(items):,} items; pass "
            "the previous sentences, such as contrapro.context.*, and not contrapro.text.*",
            text,
        )
    samples = contexts[:_SAMPLE_SIZE], sentences[:_SAMPLE_SIZE]
    if not any_text and (mismatch := detect_language_mismatch(*samples)):
        actual, expected = mismatch
        raise create_text_error(
            f"is in {actual}, but `{field}` is in {expected}; check the order of --source-context "
            "and --target-context",
            text,
        )
    return contexts, len(blocks[0])


def _split_into_items(
    lines: Sequence[str], items: Sequence[Sequence[Pair]], text: Text
) -> list[tuple[str, ...]]:
    """Return one block of lines for each item.

    The script repeats an item's block for the reference and for each contrastive translation,
    unless it runs with `--no-contrastives`. One line count can fit both layouts, so the
    repetition decides.
    """
    sentence_count = sum(len(item) + 1 for item in items)
    if lines and len(lines) % sentence_count == 0:
        block_size = len(lines) // sentence_count
        blocks = batched(lines, block_size, strict=True)
        copies = [list(islice(blocks, len(item) + 1)) for item in items]
        is_repeated = [len(set(item_copies)) == 1 for item_copies in copies]
        if all(is_repeated):
            return [item_copies[0] for item_copies in copies]
        repeats = [line == lines[index - block_size] for index, line in enumerate(lines) if line]
        if sum(repeats) > _MAX_REPEAT_FRACTION * len(repeats):
            raise InputError(
                f"is not aligned with the pairs: the context of item {is_repeated.index(False) + 1}"
                " differs between its reference and its contrastive translations",
                text,
            )
    if lines and len(lines) % len(items) == 0:
        return list(batched(lines, len(lines) // len(items), strict=True))
    raise InputError(
        f"has {len(lines):,} lines; expected a multiple of {sentence_count:,} (the references and "
        f"contrastive translations) or of {len(items):,} (the items)",
        text,
    )
