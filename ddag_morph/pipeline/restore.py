"""Inflecting the placeholders in a translation system's output."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, islice
from pathlib import Path

import numpy as np

from ddag_morph.features.samples import Samples
from ddag_morph.features.states import DumpFeatures
from ddag_morph.model.model import Model, map_blocks
from ddag_morph.pipeline.correct import CorrectionConfig
from ddag_morph.pipeline.decoding import decode_forms, select_words
from ddag_morph.pipeline.input import read_scheme_blocks, validate_blocks
from ddag_morph.pipeline.report import CorrectionReport
from ddag_morph.pipeline.segment_styles import apply_styles
from ddag_morph.pipeline.segmented_text import EditedSegment, SegmentedText, open_segments
from ddag_morph.pipeline.surface_realization import SurfaceRealizer
from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.scheme import PlaceholderScheme
from ddag_morph.source import Source
from morphdata.corpus.blocks import Block
from morphdata.corpus.parallel import read_parallel
from morphdata.errors import InputError
from morphdata.files.output import create_file_atomically
from morphdata.files.text import Text
from morphdata.numeric.arrays import Array
from morphdata.segments.document import INLINE_PLACEHOLDER, INLINE_TAG, Segment
from morphdata.segments.editing import EditedText
from morphdata.segments.masking import flatten_text
from morphdata.style import StyleConstraints
from morphdata.tokenization.spans import SpanTokenizer

OUTCOMES = {
    "lexicon": "inflected from the lexicon",
    "regular": "unknown verbs, inflected regularly",
    "lemma": "other unknown words, left as their lemmas",
    "damaged": "damaged placeholders, stripped of their tags",
}
_SPLIT_PLACEHOLDER = re.compile(r"(\w[\w ]{0,60}) (?:\[|&#91;) (\S+)(?: \+ \w+)* (?:\]|&#93;)")
_DIFF_TOKEN = re.compile(r"\w+\[[^\s\[\]]+\]|\w+|\W")
_INLINE_ELEMENT = re.compile(f"({re.escape(INLINE_TAG)}|{re.escape(INLINE_PLACEHOLDER)})")


def restore_file(
    model: Path | Model,
    source: Source | None,
    text: Text,
    output_path: Path,
    style: StyleConstraints | None = None,
    *,
    oracle: Text | None = None,
    config: CorrectionConfig | None = None,
    report: CorrectionReport | None = None,
    overwrite: bool = False,
) -> Counter[str]:
    """Write `text` inflected. With an `oracle` reference, a word takes its form there, if any.

    `style` replaces that of `config`. `report` receives the sentences that were not converted.
    """
    config, report = config or CorrectionConfig(), report or CorrectionReport()
    config = replace(config, style=style or config.style)
    inputs = [model, *(source.paths if source else []), text, oracle, config.protected_terms]
    counts = Counter(dict.fromkeys(OUTCOMES, 0))
    with create_file_atomically(output_path, overwrite=overwrite, inputs=inputs) as path:
        model = Model.load(model) if isinstance(model, Path) else model
        with open_segments(text, source, config.file_format, model.scheme.code) as segments:
            segments.write(path, restore_segments(model, segments, config, counts, report, oracle))
    return counts


def restore_segments(
    model: Model,
    text: SegmentedText,
    config: CorrectionConfig,
    counts: Counter[str],
    report: CorrectionReport,
    oracle: Text | None = None,
) -> Iterator[EditedSegment]:
    """Yield each segment, inflected and then converted to its style."""
    lines, source = text.get_model_input(config.options.create_source(text.text), is_masked=False)
    if source is None:
        raise InputError("contains no source text, so `restore` needs --source", text.text)

    def edit_segment(restored: str, segment: Segment) -> EditedSegment:
        if not text.document:
            return segment, EditedText(restored)
        edited = EditedText(segment.text)
        if not text.is_ignored(segment):
            edited.apply_edits(_find_edits(flatten_text(segment.text), restored))
        return segment, edited

    return apply_styles(
        text,
        map(edit_segment, restore_lines(model, source, lines, counts, oracle), text, strict=False),
        text.iter_styles(config.style, model.scheme.code, config.line_options),
        model.scheme.get_style_analyzer,
        model.features.settings.source_language,
        config.read_protected_terms(),
        report,
    )


def _find_edits(before: str, after: str) -> Iterator[tuple[int, int, str]]:
    """Yield the spans of `before` to replace. None includes an inline element."""
    offsets = [0]
    for parts in zip(_INLINE_ELEMENT.split(before), _INLINE_ELEMENT.split(after), strict=True):
        left, right = map(_DIFF_TOKEN.findall, parts)
        offsets = list(accumulate(map(len, left), initial=offsets[-1]))
        opcodes = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
        for operation, start, end, right_start, right_end in opcodes:
            if operation != "equal":
                yield offsets[start], offsets[end], "".join(right[right_start:right_end])


def restore_lines(
    model: Model, source: Source, text: Text, counts: Counter[str], oracle: Text | None = None
) -> Iterator[str]:
    """Yield the inflected lines, and add each placeholder to `counts` under a key of OUTCOMES."""
    scheme, features = model.scheme, model.features
    blocks = read_scheme_blocks(scheme, text, source, "Restoring")
    blocks = _reject_split_placeholders(blocks, scheme, text)
    blocks = validate_blocks(model, source, text, "simplified", blocks)
    references = (reference for _, reference in read_parallel([text, oracle])) if oracle else None

    def predict_forms(block: Block, dumps: dict[str, DumpFeatures]) -> tuple[Samples, Array]:
        samples = features.extract_samples(
            block, PlaceholderBatch.from_text(block.target, scheme.get_candidate_set), dumps
        )
        columns, prior = features.compute_columns(samples)
        scores = model.score_forms(
            samples.slots, columns, prior, use_margins=model.agreement_model is not None
        )
        return samples, decode_forms(model, samples, scores)

    for samples, forms in map_blocks(features, source, blocks, predict_forms, lambda block: block):
        if references:
            _apply_oracle(references, scheme, samples, forms)
        predictions = zip(samples.slots.set_indices.tolist(), forms.tolist(), strict=True)
        counts.update(
            samples.slots.candidate_sets[entry].origins[form] for entry, form in predictions
        )
        yield from _render_lines(scheme, samples.block, select_words(samples, forms), counts)
    if references:
        next(references, None)  # Raises if the reference is longer.


def _render_lines(
    scheme: PlaceholderScheme, block: Block, words: dict[int, str], counts: Counter[str]
) -> list[str]:
    """Return the lines of `block` with `words` inserted, and all other placeholders stripped."""
    tokens, syntax = block.tokens, scheme.syntax
    edits = list(SurfaceRealizer(scheme, block, words).build_edits().values())
    is_unresolved = [
        bool(syntax.fragment_pattern.search(word)) and not scheme.get_candidate_set(word)
        for word in tokens.words.types
    ]
    indices = np.flatnonzero(np.array(is_unresolved, bool)[tokens.words.ids])
    for edit in tokens.create_edits(indices, map(tokens.get_original_token, indices.tolist())):
        if syntax.is_escaped(edit.text):
            edits.append(edit._replace(text=edit.text[1:]))
        else:
            counts["lemma" if syntax.complete_pattern.fullmatch(edit.text) else "damaged"] += 1
            edits.append(edit._replace(text=syntax.strip_tags(edit.text)))
    return tokens.apply_edits(edits)


def _reject_split_placeholders(
    blocks: Iterable[Block], scheme: PlaceholderScheme, path: Text
) -> Iterator[Block]:
    for block in blocks:
        text = block.tokens.text
        for match in (
            _SPLIT_PLACEHOLDER.finditer(text) if " [ " in text or " &#91; " in text else ()
        ):
            category = match[1].replace(" _ ", "_").rpartition(" ")[2]
            if scheme.get_candidate_set(placeholder := f"{category}[{match[2]}]"):
                message = f"a tokenizer has split the placeholder {placeholder}"
                line_number = block.first_line + text.count("\n", 0, match.start()) + 1
                raise InputError(f"{message}; tokenize before simplifying", path, line_number)
        yield block


def _apply_oracle(
    references: Iterator[str], scheme: PlaceholderScheme, samples: Samples, form_indices: Array
) -> None:
    """Update `form_indices` in place. A reference word goes to the first matching placeholder."""
    lines = list(map(scheme.lowercase_word, islice(references, len(samples.block.target))))
    unused_words = list(SpanTokenizer(scheme.code)(lines).words.iter_word_lists())
    for row, line in enumerate(samples.slots.line_indices.tolist()):
        candidates = samples.slots.get_candidate_set(row)
        forms = list(map(scheme.lowercase_word, (*candidates.forms, *candidates.alternates)))
        if (word := next((word for word in unused_words[line] if word in forms), None)) is not None:
            if word not in forms[form_indices[row] :: len(candidates.forms)]:
                form_indices[row] = forms.index(word) % len(candidates.forms)
            unused_words[line].remove(word)
