"""Training and tuning a system on parallel text."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ddag_morph.features.samples import hash_lines
from ddag_morph.ngram.corpus import ParallelCorpus, read_corpus
from ddag_morph.ngram.decoding.scoring import DEFAULT_WEIGHTS
from ddag_morph.ngram.distortion import DistortionModel
from ddag_morph.ngram.estimation.smoothing import fit_good_turing, fit_kneser_ney
from ddag_morph.ngram.estimation.table_builder import build_tuple_table
from ddag_morph.ngram.estimation.tags import (
    SOURCE_FEATURES,
    TARGET_FEATURES,
    TagDictionary,
    assign_tag_ids,
    read_tag_dictionary,
)
from ddag_morph.ngram.estimation.unfolding import unfold_corpus
from ddag_morph.ngram.system import Components, System
from ddag_morph.ngram.truecasing import truecase_text
from ddag_morph.ngram.tuning import tune_weights
from ddag_morph.ngram.vocabulary import add_reserved_types
from ddag_morph.pipeline.simplify import load_scheme
from morphdata.alignment.aligner import Aligner
from morphdata.alignment.links import Links
from morphdata.console import track_progress
from morphdata.errors import InputError
from morphdata.files.text import Text
from morphdata.languages import detect_casing_language, lowercase_text
from morphdata.languages.sources import detect_source_language
from morphdata.numeric.arrays import Array
from morphdata.numeric.parallel import map_in_threads
from morphdata.options import Seed, ValidatedConfig
from morphdata.report.signature import format_signature
from morphdata.validation.language import create_text_error
from morphdata.validation.text_validator import create_source_profile

_MIN_LINK_POSTERIOR = 0.3  # Averaged over both directions, for a link that tuples must respect.
_MAX_HELD_OUT_WORDS, _HELD_OUT_FRACTION, _MIN_TUNING_LINES = 12_000, 0.1, 20
_ALIGNMENT_BATCH_WORDS, _MODEL1_ITERATIONS = 200_000, 5


@dataclass(frozen=True, kw_only=True)
class NgramConfig(ValidatedConfig):
    """The options of `Translator.train`."""

    source_tags: str | None = None
    target_tags: str | None = None
    simplify: Path | None = None
    encoding: str = "utf-8"
    seed: Seed = 1
    any_text: bool = False


def fit_system(
    texts: tuple[Text, Text], valid_texts: tuple[Text, Text] | None, config: NgramConfig
) -> System:
    scheme = load_scheme(config.simplify, config.encoding) if config.simplify else None
    corpus = read_corpus(*texts, scheme, any_text=config.any_text)
    source_profile = create_source_profile(detect_source_language(corpus.source), corpus.source)
    if valid_texts:
        valid = read_corpus(*valid_texts, scheme, any_text=config.any_text)
    else:
        valid = _sample_held_out_pairs(corpus, config.seed)
    if valid_texts and not config.any_text:
        target_profile = create_source_profile(detect_source_language(corpus.target), corpus.target)
        for profile, text, path, side in (
            (source_profile, valid.source, valid_texts[0], "source"),
            (target_profile, valid.target, valid_texts[1], "target"),
        ):
            if profile and profile.describe_mismatch(text):
                raise create_text_error(f"is not in the language of the training {side}", path)
    read_tags = partial(read_tag_dictionary, encoding=config.encoding, any_text=config.any_text)
    tags = (
        read_tags(config.source_tags, corpus.source, SOURCE_FEATURES),
        read_tags(config.target_tags, corpus.target, TARGET_FEATURES),
    )
    casings = detect_casing_language(corpus.source), detect_casing_language(corpus.target)
    output, has_capitals = truecase_text(corpus.output, casings[1])
    corpus, line_count = corpus._replace(output=output), len(output)

    # Tuning on training lines would overweight the tuple model.
    kept_lines = np.flatnonzero(~np.isin(hash_lines(corpus.source), hash_lines(valid.source)))
    if valid_texts and len(kept_lines) < line_count / 2:
        message = f"repeats most of the training text ({line_count - len(kept_lines):,} lines)"
        raise InputError(f"{message}; pass other lines, or omit --valid-source", valid_texts[0])
    weights, scores, components = np.array(list(DEFAULT_WEIGHTS.values())), list[float](), None
    if valid_texts or min(len(valid.source), len(kept_lines)) >= _MIN_TUNING_LINES:
        components = _estimate_components(
            corpus.select_lines(kept_lines), tags, casings, config.seed
        )
        weights, scores = tune_weights(components, valid.source, valid.output, config.seed)
    if components is None or len(kept_lines) < line_count:
        del components  # Halves the peak memory.
        components = _estimate_components(corpus, tags, casings, config.seed)
    signature = {
        "lines": line_count,
        "tuned_on": len(valid.source) if scores else 0,
        "source_tags": Path(config.source_tags or "induced").name,
        "target_tags": Path(config.target_tags or "induced").name,
        "simplify": config.simplify.name if config.simplify else "none",
        "seed": config.seed,
    }
    named_weights = dict(zip(DEFAULT_WEIGHTS, weights.round(4).tolist(), strict=True))
    return System(
        components, named_weights, has_capitals, source_profile, scores, format_signature(signature)
    )


def _sample_held_out_pairs(corpus: ParallelCorpus, seed: int) -> ParallelCorpus:
    lines = np.random.default_rng(seed).permutation(len(corpus.source))
    lines = lines[: int(_HELD_OUT_FRACTION * len(lines))]
    return corpus.select_lines(
        lines[np.cumsum(corpus.source.lengths[lines]) <= _MAX_HELD_OUT_WORDS]
    )


def _estimate_components(
    corpus: ParallelCorpus,
    tags: tuple[TagDictionary, TagDictionary],
    casings: tuple[str | None, str | None],
    seed: int,
) -> Components:
    """Alignment uses the inflected words, so simplification changes only the tuples' targets."""
    links = _align_corpus(corpus)
    source = add_reserved_types(
        corpus.source.map_words(partial(lowercase_text, language=casings[0]))
    )
    target = add_reserved_types(corpus.output)
    # A line without a link above the threshold keeps its most probable link.
    lines, max_posteriors = source.get_line_indices(links.source), np.zeros(len(source))
    np.maximum.at(max_posteriors, lines, links.posteriors)
    is_kept = (links.posteriors >= _MIN_LINK_POSTERIOR) | (
        links.posteriors == max_posteriors[lines]
    )
    unfolded = unfold_corpus(source, target, links.source[is_kept], links.target[is_kept])

    def estimate_source_side() -> tuple[Any, ...]:
        tag_ids = assign_tag_ids(tags[0], source)
        tag_model = fit_good_turing(tag_ids[unfolded.source.ids], source.lengths, tag_ids.max() + 1)
        return tag_ids, tag_model, DistortionModel.fit(source, tag_ids, unfolded.order, seed)

    def estimate_tuples() -> tuple[Any, ...]:
        table, tuple_ids = build_tuple_table(source, target, links, unfolded)
        return table, fit_kneser_ney(tuple_ids, unfolded.tuple_counts, len(table))

    def estimate_target_side() -> tuple[Any, ...]:
        tag_ids = assign_tag_ids(tags[1], target)
        tag_model = fit_good_turing(tag_ids[target.ids], target.lengths, tag_ids.max() + 1)
        return tag_ids, tag_model, fit_kneser_ney(target.ids, target.lengths, len(target.types))

    jobs = [estimate_source_side, estimate_tuples, estimate_target_side]
    results = track_progress(map_in_threads(lambda job: job(), jobs), "Estimating", len(jobs))
    source_side, (table, tuple_model), target_side = results
    source_tag_ids, source_tag_model, distortion = source_side
    target_tag_ids, target_tag_model, word_model = target_side
    return Components(
        source_vocabulary=list(source.types),
        target_vocabulary=list(target.types),
        tag_by_source_word=source_tag_ids,
        tag_by_target_word=target_tag_ids,
        table=table,
        distortion=distortion,
        tuples=tuple_model,
        target_words=word_model,
        source_tags=source_tag_model,
        target_tags=target_tag_model,
        source_casing=casings[0],
        target_casing=casings[1],
    )


def _align_corpus(corpus: ParallelCorpus) -> Links:
    source, target = corpus.source, corpus.target
    aligner = Aligner.fit(source, target, _MODEL1_ITERATIONS)

    def align_batch(lines: Array) -> tuple[Array, Array, Array]:
        links = aligner.align(source.select_lines(lines), target.select_lines(lines))
        source_offset, target_offset = source.starts[lines[0]], target.starts[lines[0]]
        return links.source + source_offset, links.target + target_offset, links.posteriors

    batches = np.array_split(np.arange(len(source)), 1 + len(source.ids) // _ALIGNMENT_BATCH_WORDS)
    return Links(*map(np.concatenate, zip(*map_in_threads(align_batch, batches), strict=True)))
