"""The training corpus: sampled if it is too long, validated and simplified."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import heappop, heappush
from pathlib import Path

from ddag_morph.model.header import load_stored_scheme, read_header
from ddag_morph.pipeline.input import TaggedBlock, read_scheme_blocks
from ddag_morph.pipeline.settings import InflectorConfig
from ddag_morph.pipeline.simplify import LabelledBlock, label_block, tag_blocks
from ddag_morph.pipeline.validation import SchemeTextValidator, validate_training_coverage
from ddag_morph.placeholders.scheme import PlaceholderScheme
from ddag_morph.schemes import create_scheme
from ddag_morph.source import Source
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.console import track_progress
from morphdata.corpus.sentences import TokenizedCorpus, sample_uniformly
from morphdata.errors import InputError
from morphdata.files.text import Text
from morphdata.languages.sources import detect_source_language
from morphdata.lexicon.index import LexiconIndex
from morphdata.validation.language import LanguageProfile
from morphdata.validation.text_validator import create_source_profile

_MAX_TAGGER_TRAINING_WORDS = 1_500_000


@dataclass(frozen=True)
class TrainingCorpus:
    scheme: PlaceholderScheme
    blocks: list[LabelledBlock]
    source_language: str | None
    source_profile: LanguageProfile | None
    line_count: int  # Of the files, of which `blocks` may be a sample.


def read_corpus(
    source: Source,
    target: Text,
    lexicon: LexiconIndex | Path,
    config: InflectorConfig,
    tagging: TaggerConfig,
) -> TrainingCorpus:
    scheme = create_scheme(config.language, config.words)
    scheme.merges_classes = config.preset == "paper"
    # A CoNLL-U file must be read along with the text. A tagger is slow, so it runs after sampling.
    all_blocks = read_scheme_blocks(scheme, target, source, "Reading")
    sample, line_count = sample_blocks(
        tag_blocks(all_blocks, TaggerConfig(conllu=tagging.conllu), target), config
    )
    blocks = [block for block, _ in sample]
    word_counts = [len(block.target.ids) for block in blocks]
    if not sum(word_counts):
        raise InputError("has no words", target)
    if isinstance(lexicon, Path):
        scheme.load_json(_read_model_lexicon(lexicon, scheme))
    else:
        tagger_blocks = sample_uniformly(blocks, word_counts, _MAX_TAGGER_TRAINING_WORDS)
        scheme.read_lexicon(
            lexicon,
            TokenizedCorpus.concatenate([block.target for block in tagger_blocks]),
        )
    source_sample = TokenizedCorpus.concatenate(
        [block.source for block in blocks[:: 1 + len(blocks) // 10]]
    )
    source_language = detect_source_language(source_sample)
    validator = SchemeTextValidator(scheme, target, "inflected", any_text=source.any_text)
    validated = validator.validate_blocks(blocks, source.text)
    tagged = tag_blocks(validated, TaggerConfig(tagger=tagging.tagger), target)
    labelled_blocks = [
        label_block(scheme, block, conllu_tags or predicted_tags)
        for (block, predicted_tags), (_, conllu_tags) in zip(
            track_progress(tagged, "Simplifying", len(blocks)), sample, strict=True
        )
    ]
    placeholder_count = sum(len(labelled.placeholders) for labelled in labelled_blocks)
    validate_training_coverage(
        placeholder_count, sum(word_counts), scheme, target, any_text=source.any_text
    )
    source_profile = create_source_profile(source_language, source_sample)
    return TrainingCorpus(scheme, labelled_blocks, source_language, source_profile, line_count)


def _read_model_lexicon(directory: Path, requested: PlaceholderScheme) -> dict[str, object]:
    stored = load_stored_scheme(directory, read_header(directory))
    if stored.code != requested.code or (
        stored.tagger is None and stored.word_classes != requested.word_classes
    ):
        options = f"--language {stored.code} --words {','.join(stored.word_classes)}"
        raise InputError(f"holds a lexicon for {options} only", directory)
    return stored.to_json()


def sample_blocks(
    blocks: Iterable[TaggedBlock], config: InflectorConfig
) -> tuple[list[TaggedBlock], int]:
    """Return a reservoir sample of about `max_words` words, in order, and the total line count."""
    heap: list[tuple[float, int, int, TaggedBlock]] = []  # Priority, first line and word count.
    rng, word_count, line_count = random.Random(config.seed), 0, 0
    for block, tags in blocks:
        heappush(heap, (rng.random(), block.first_line, len(block.target.ids), (block, tags)))
        word_count, line_count = word_count + len(block.target.ids), line_count + len(block.target)
        while len(heap) > 1 and word_count - heap[0][2] >= config.max_words:
            word_count -= heappop(heap)[2]
    return [entry[3] for entry in sorted(heap, key=lambda entry: entry[1])], line_count
