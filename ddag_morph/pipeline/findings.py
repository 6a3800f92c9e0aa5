"""Find the agreement errors of a text, and their corrections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ddag_morph.corrector.encoder import TunableEncoderLoader
from ddag_morph.corrector.model import Correction
from ddag_morph.model.bundle import ModelBundle
from ddag_morph.pipeline.surface_realization import SurfaceRealizer
from ddag_morph.source import EncoderLoader, Source
from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.corpus.blocks import Block, read_blocks
from morphdata.errors import InputError
from morphdata.files.text import Text
from morphdata.tokenization.tokens import is_raw_text
from morphdata.validation.text_validator import TextValidator

# Added to a text, this line makes it raw if nothing shows that it is tokenized, as in a menu label.
RAW_TEXT_EVIDENCE = "x."


@dataclass(frozen=True, kw_only=True)
class CorrectorOptions:
    """How to run the corrector, which unlike the DDAG may have no `Source`."""

    device: str | None = None  # None selects a GPU if available.
    any_text: bool = False  # Skip the checks of language and alignment.
    load_encoder: TunableEncoderLoader | None = None  # Required by a corrector with an encoder.
    load_pair_encoder: EncoderLoader | None = None  # Required by a DDAG with encoder features.

    def create_source(self, text: Text) -> Source:
        return Source(
            text, device=self.device, any_text=self.any_text, load_encoder=self.load_pair_encoder
        )


class Finding(NamedTuple):
    """One error. Replacing `line[start:end]`, which is `before`, by `after` corrects it.

    The span includes a preceding word that elides or contracts, as in `n'est` to `ne sont`.
    """

    line: int  # One-based.
    start: int  # Zero-based character offsets in the line.
    end: int
    before: str
    after: str
    features: tuple[str, ...]  # Those that change, such as `gender`.
    confidence: float | None  # None for a model without a corrector.


def find_errors(
    bundle: ModelBundle,
    text: Text,
    source: Source | None,
    options: CorrectorOptions,
    *,
    min_confidence: float | None = None,
    tagging: TaggerConfig | None = None,
) -> Iterator[tuple[str, list[Finding]]]:
    """Yield each line of `text`, unchanged, with its findings, which are in order and disjoint.

    `min_confidence` replaces the corrector's threshold. `tagging` serves only a model without one.
    """
    if corrector := bundle.corrector:
        source_text, analyzer = source.text if source else None, corrector.analyzer
        corrector.attach_encoder(options.load_encoder, options.device)
        aligner = bundle.ddag.features.aligner if bundle.ddag else None
        validator = TextValidator(
            analyzer, text, any_text=options.any_text, is_trained=True, aligner=aligner
        )
        blocks = read_blocks(text, source_text, "Correcting", language=analyzer.code)
        for block in validator.validate_blocks(blocks, source_text, bundle.source_profile):
            source_words = block.source if source else None
            corrections = corrector.find_corrections(block.target, source_words, min_confidence)
            yield from locate_corrections(analyzer, block, corrections)
        return
    if source is None or min_confidence is not None:
        problem = "needs --source" if source is None else "has no confidence for --min-confidence"
        raise InputError(f"the model has no corrector, so it {problem}; train it again to add one")
    from ddag_morph.pipeline.ddag_corrections import find_ddag_corrections  # Imports scikit-learn.

    ddag = bundle.get_ddag()
    for block, corrections in find_ddag_corrections(ddag, source, text, tagging or TaggerConfig()):
        yield from locate_corrections(ddag.scheme, block, corrections)


def apply_findings(line: str, findings: Sequence[Finding]) -> str:
    for finding in reversed(findings):
        line = line[: finding.start] + finding.after + line[finding.end :]
    return line


def locate_corrections(
    analyzer: Analyzer, block: Block, corrections: dict[int, Correction]
) -> Iterator[tuple[str, list[Finding]]]:
    """Convert `corrections`, which are by token index, to each line's findings."""
    text, lines = block.tokens.text, block.tokens.text.split("\n")
    if not block.is_raw:
        block = replace(block, is_raw=is_raw_text([*lines, RAW_TEXT_EVIDENCE]))
    line_starts = np.cumsum([0, *(len(line) + 1 for line in lines)])
    words = {index: correction.text for index, correction in corrections.items()}
    tags = {index: correction.tag for index, correction in corrections.items()}
    edits = SurfaceRealizer(analyzer, block, words, tags).build_edits()
    findings: list[list[Finding]] = [[] for _ in lines]
    previous_end = 0
    for index in sorted(corrections.keys() & edits.keys()):
        start, end, after = edits[index]
        if index - 1 not in corrections and (elision := edits.get(index - 1)):
            start, after = elision.start, elision.text + text[elision.end : start] + after
        if start < previous_end:
            continue
        line_index, previous_end = int(line_starts.searchsorted(start, "right")) - 1, end
        offset, (_, _, features, confidence) = int(line_starts[line_index]), corrections[index]
        span = block.first_line + line_index + 1, start - offset, end - offset
        findings[line_index].append(Finding(*span, text[start:end], after, features, confidence))
    return zip(lines, findings, strict=True)
