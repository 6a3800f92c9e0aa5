"""Replacing inflected words by placeholders."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from ddag_morph.model.header import load_stored_scheme, read_header
from ddag_morph.pipeline.conllu import format_conllu
from ddag_morph.pipeline.input import TaggedBlock, read_scheme_blocks
from ddag_morph.pipeline.validation import SchemeTextValidator
from ddag_morph.pipeline.verbatim import merge_edited_lines
from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.scheme import PlaceholderMatches, PlaceholderScheme
from ddag_morph.schemes import DEFAULT_LANGUAGE, create_scheme
from morphdata.analysis.external_taggers import TaggerConfig, tag_lines
from morphdata.annotation.conllu_matching import TreebankMatcher
from morphdata.corpus.blocks import Block
from morphdata.corpus.treebank import TreebankWord
from morphdata.files.output import create_file_atomically
from morphdata.files.streams import make_rereadable
from morphdata.files.text import Text, write_lines, write_verbatim
from morphdata.lexicon.loading import load_lexicon
from morphdata.numeric.arrays import Array, TokenPositions
from morphdata.tokenization.spans import TYPOGRAPHIC_APOSTROPHE


@dataclass(frozen=True)
class LabelledBlock:
    """A simplified block, with the labels from its original words."""

    block: Block
    placeholders: PlaceholderBatch
    gold_mask: Array  # (placeholders, forms): the forms that reproduce the original word.
    tag_posteriors: Array  # (placeholders,): the posterior probability of the tag.

    def render_lines(self) -> list[str]:
        """Return the simplified lines, with their original spacing."""
        tokens, text = self.block.tokens, self.block.target
        original_words = np.array(tokens.words.types, object)[tokens.words.ids]
        words = np.array(text.types, object)[text.ids]
        indices = np.flatnonzero(words != original_words)
        edits = []
        for edit in tokens.create_edits(indices, words[indices]):
            original = tokens.text[edit.start : edit.end]
            if edit.text.startswith("\\"):
                edit = edit._replace(text="\\" + original)
            elif original.endswith(TYPOGRAPHIC_APOSTROPHE):
                edit = edit._replace(end=edit.end - 1)
            edits.append(edit)
        return tokens.apply_edits(edits)


def simplify_file(
    scheme_path: Path,
    text: Text,
    output_path: Path,
    tagging: TaggerConfig | None = None,
    *,
    as_labels: bool = False,
    encoding: str = "utf-8",
    any_text: bool = False,
    overwrite: bool = False,
) -> Counter[str]:
    """Write `text` with placeholders or, with `as_labels`, their gold classes as CoNLL-U."""
    tagging, counts = tagging or TaggerConfig(), Counter({"words": 0})
    inputs = [scheme_path, text, *filter(None, [tagging.conllu])]

    def format_block(scheme: PlaceholderScheme, labelled: LabelledBlock) -> Iterable[str]:
        block, placeholders = labelled.block, labelled.placeholders
        counts["words"] += len(block.target.ids)
        for task_index, task in enumerate(scheme.tasks):
            name = task.title.partition(":")[0].lower()
            counts[name] += int((placeholders.tasks == task_index).sum())
        counts["ambiguous forms among them"] += int((labelled.gold_mask.sum(1) > 1).sum())
        if as_labels:
            return format_conllu(block.tokens.words, placeholders, labelled.gold_mask)
        return labelled.render_lines()

    with (
        create_file_atomically(output_path, overwrite=overwrite, inputs=inputs) as path,
        make_rereadable(text),
    ):
        scheme = load_scheme(scheme_path, encoding)
        blocks = simplify_blocks(
            scheme, text, tagging, any_text=any_text, is_trained=scheme_path.is_dir()
        )
        lines = chain.from_iterable(format_block(scheme, labelled) for labelled in blocks)
        if as_labels:
            write_lines(path, lines)
        else:
            write_verbatim(path, merge_edited_lines(text, lines))
    return counts


def load_scheme(path: Path, encoding: str) -> PlaceholderScheme:
    """`path` is a model's directory or, for the verbs of the default language, a lexicon."""
    if path.is_dir():
        return load_stored_scheme(path, read_header(path))
    return create_scheme(DEFAULT_LANGUAGE, ["verbs"]).read_lexicon(
        load_lexicon(path, encoding), None
    )


def simplify_blocks(
    scheme: PlaceholderScheme,
    text: Text,
    tagging: TaggerConfig,
    *,
    any_text: bool = False,
    is_trained: bool = True,
) -> Iterator[LabelledBlock]:
    validator = SchemeTextValidator(
        scheme, text, "inflected", any_text=any_text, is_trained=is_trained
    )
    blocks = validator.validate_blocks(read_scheme_blocks(scheme, text, None, "Simplifying"))
    return (label_block(scheme, block, tags) for block, tags in tag_blocks(blocks, tagging, text))


def tag_blocks(blocks: Iterable[Block], tagging: TaggerConfig, text: Text) -> Iterator[TaggedBlock]:
    """Pair each block with an external tagger's analyses, or with None if there is no tagger."""
    matcher = TreebankMatcher(tagging.conllu, text) if tagging.conllu else None
    for block in blocks:
        if matcher:
            yield block, list(matcher.match_lines(block.target.iter_word_lists(), block.first_line))
        elif tagging.tagger:
            yield block, list(chain(*tag_lines(tagging.tagger, block.target.iter_word_lists())))
        else:
            yield block, None
    if matcher:
        matcher.validate_end()


def label_block(
    scheme: PlaceholderScheme,
    block: Block,
    tags: Sequence[TreebankWord] | None,
    *,
    exact: bool = True,
) -> LabelledBlock:
    """Simplify each word that one of its placeholder's forms reproduces.

    Unless `exact`, a form also matches a word that lacks a required elision or contraction.
    """
    selection = scheme.find_placeholders(block.target, tags)
    gold_mask = _match_forms(scheme, block, selection, exact)
    rows = np.flatnonzero(gold_mask.any(1))
    words = (selection.placeholders[row] for row in rows.tolist())
    text = block.target.map_words(scheme.syntax.escape).replace_tokens(
        selection.token_indices[rows], words
    )
    placeholders = PlaceholderBatch.from_text(text, scheme.get_candidate_set)
    gold_mask = gold_mask[rows, : placeholders.candidate_indices.shape[1]]
    return LabelledBlock(
        block.replace_target(text), placeholders, gold_mask, selection.confidences[rows]
    )


def _match_forms(
    scheme: PlaceholderScheme, block: Block, selection: PlaceholderMatches, exact: bool
) -> Array:
    """Return a (selected tokens, forms) mask of the forms that equal the token."""
    text, tokens, positions = block.target, block.tokens, TokenPositions(block.target)
    is_trigger = np.array([*map(scheme.triggers_alternate, text.types), False])[positions.ids]
    precedes_trigger = is_trigger[positions.right[selection.token_indices]].tolist()
    words = [text.types[word_id] for word_id in text.ids[selection.token_indices].tolist()]
    key_ids: dict[tuple[str, str, bool], int] = {}
    keys = zip(selection.placeholders, words, precedes_trigger, strict=True)
    ids = np.array([key_ids.setdefault(key, len(key_ids)) for key in keys], int)
    matches = []
    for placeholder, word, is_triggered in key_ids:
        candidates = scheme.get_candidate_set(placeholder)
        forms = candidates.get_spellings(is_triggered) if candidates else ()
        if candidates and not exact and word not in forms:
            forms = candidates.get_spellings(not is_triggered)
        matches.append([form == word for form in forms])
    mask_by_key = np.zeros((len(matches), max([1, *map(len, matches)])), bool)
    for mask_row, match_row in zip(mask_by_key, matches, strict=True):
        mask_row[: len(match_row)] = match_row
    mask = mask_by_key[ids]
    if not exact:
        return mask
    # Exclude words that restoration would join to a neighbor.
    for row, index in enumerate(selection.token_indices.tolist()):
        if words[row].endswith("'"):
            next_character = tokens.text[tokens.ends[index] : tokens.ends[index] + 1]
            mask[row] &= not (block.is_raw and next_character.isspace())
        elif selection.placeholders[row].startswith("DET") and positions.left[index] >= 0:
            previous_word = text.types[text.ids[index - 1]].lower()
            mask[row] &= not scheme.language.contract(previous_word, words[row].lower())
    return mask
