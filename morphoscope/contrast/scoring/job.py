"""Score both sentences of each pair by forced decoding."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import batched, chain
from pathlib import Path

from morphdata.errors import InputError
from morphdata.files.text import Text, TextLike, to_text
from morphoscope.contrast.options import ScoreOptions
from morphoscope.contrast.pair_context import attach_context
from morphoscope.contrast.pair_files import PairsLike, read_pair_set
from morphoscope.contrast.results import Run, create_optional_directory
from morphoscope.contrast.scoring.baseline import compute_frequency_baseline, validate_corpus
from morphoscope.contrast.scoring.results import PAIRS_FILE, ScoredPair, Scores
from morphoscope.contrast.types import MONOLINGUAL, PER_TOKEN, TRANSLATION, Pair
from morphoscope.model import Model, get_adapter
from morphoscope.models.protocol import ModelAdapter
from morphoscope.translation.interventions import (
    DirectionLike,
    RunInterventions,
    get_direction_path,
    hash_eraser,
    load_interventions,
)
from morphoscope.translation.preprocessing import read_nonempty_text
from morphoscope.translation.target_scoring import ScoringInput, TargetScore, TargetScorer

# The keys of `Run.counts`, which are stored.
_USED, _IDENTICAL, _UNKNOWN = (
    "used",
    "left out: alike to the model",
    "left out: one side is unknown",
)
_DIGEST_LENGTH = 16


def score(
    model: Model,
    pairs: PairsLike,
    *,
    corpus: TextLike | None = None,
    source_context: TextLike | None = None,
    target_context: TextLike | None = None,
    monolingual: bool = False,
    eraser: str | Path | None = None,
    steer: DirectionLike | None = None,
    strength: float | None = None,
    tokenize: bool | None = None,
    any_text: bool = False,
    max_tokens: int = ScoreOptions.max_tokens,
    system: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Scores:
    """Measure how often a model prefers each pair's reference to its contrastive sentence.

    Args:
        model: A model from `load`. Monolingual pairs need a decoder-only model.
        pairs: A file or directory in the native format or that of LingEval97, MT-GenEval,
            ContraPro, BLiMP or MultiBLiMP; or an iterable of `Pair`s or of those formats'
            records; or a DataFrame.
        corpus: Target-language text, as a path or a list of lines, for the frequency baseline.
            By default, the counts come from the pairs.
        source_context: The sentences before each source, as a path or a list of lines, in the
            layout of `contrapro.context.en`. Requires `target_context`.
        target_context: The sentences before each reference. They are not scored.
        monolingual: Ignore the pairs' sources, to measure the model's grammar alone.
        eraser: A file from `morph-probe erase`, to apply to the layer that it was fitted on.
        steer: A direction from `steer`, or its file.
        strength: A multiple of the strength that `steer` selected. The default of 1 moves
            towards its positive text, and -1 towards its negative text.
        tokenize: Whether to tokenize the text. By default, only if it looks raw and the model
            was trained on tokenized text.
        any_text: Skip the language checks of the input and of the model's output.
        max_tokens: The maximum number of tokens in a batch. The scores do not depend on it.
        system: The name of the system in the results. By default, the model's.
        out: A directory to write the results to.
        overwrite: Replace earlier results in `out`.

    Returns:
        The log-probabilities of each pair, and the accuracies derived from them.

    Raises:
        InputError: If the pairs are malformed, or the model cannot score them.
    """
    options = ScoreOptions.from_arguments(locals())
    if (source_context is None) != (target_context is None):
        raise InputError("--source-context and --target-context must be passed together")
    texts = {"corpus": corpus, "source_context": source_context, "target_context": target_context}
    input_texts = {name: to_text(text, name) for name, text in texts.items() if text is not None}
    path = Path(pairs) if isinstance(pairs, str | Path) else None
    adapter = get_adapter(model)
    inputs = [
        *adapter.files,
        path,
        options.eraser,
        get_direction_path(steer),
        *input_texts.values(),
    ]
    with create_optional_directory(out, PAIRS_FILE, overwrite, inputs) as output_directory:
        interventions = load_interventions(adapter, options, steer)
        scores = _compute_scores(adapter, pairs, path, options, interventions, **input_texts)
        if output_directory:
            scores.write(output_directory)
    return scores


def _compute_scores(
    model: ModelAdapter,
    pairs_like: PairsLike,
    path: Path | None,
    options: ScoreOptions,
    interventions: RunInterventions,
    corpus: Text | None = None,
    source_context: Text | None = None,
    target_context: Text | None = None,
) -> Scores:
    pairs, convention = read_pair_set(pairs_like)
    # The digest precedes both changes below, so that their effect gets a paired test.
    dataset_digest, context_label = _hash_records(map(_get_identity, pairs)), _hash_contexts(pairs)
    if source_context and target_context:
        pairs, context_size = attach_context(
            pairs, source_context, target_context, any_text=options.any_text
        )
        context_label = f"{context_size} ({_hash_contexts(pairs)})"
    if options.monolingual:
        pairs = [replace(pair, source=None, source_context=None) for pair in pairs]
    references = [pair.reference for pair in pairs]
    corpus_lines = None if corpus is None else read_nonempty_text(corpus)
    if corpus and corpus_lines and not options.any_text:
        validate_corpus(corpus_lines, references, corpus)

    origin = str(path or "pairs")
    sources = [pair.source for pair in pairs]
    scorer = TargetScorer(model, sources, references, origin, options, interventions)
    order = sorted(range(len(pairs)), key=lambda index: _get_sort_key(pairs[index]))
    pairs = [pairs[index] for index in order]
    scoring_inputs = chain.from_iterable(map(_create_scoring_inputs, pairs))
    target_scores = batched(scorer.score_targets(scoring_inputs, 2 * len(pairs)), 2, strict=True)
    baselines = compute_frequency_baseline(pairs, corpus_lines)
    rows, status_counts = dict[int, ScoredPair](), Counter[str]()
    for index, (pair, baseline), pair_scores in zip(order, baselines, target_scores, strict=True):
        status_counts[_get_status(*pair_scores)] += 1
        rows[index] = _create_row(pair, baseline, convention, *pair_scores)

    eraser_name = options.eraser.name if options.eraser else None
    strength = (
        None if interventions.strength is None else f"{interventions.strength:+}".removesuffix(".0")
    )
    system = f"{model.system} with {eraser_name}" if eraser_name else model.system
    if interventions.direction_name:
        system += f" steered {strength} by {interventions.direction_name}"
    pair_type = MONOLINGUAL if pairs[0].source is None else TRANSLATION
    settings = {
        "pairs": dataset_digest,
        "eraser": eraser_name,
        "steer": interventions.direction_name,
        "strength": strength,
        "corpus": corpus and corpus.name,
        "convention": convention,
        "pair_type": pair_type if pair_type == MONOLINGUAL else None,
        "context": context_label,
    }
    run = Run.from_model(
        model,
        options.system or system,
        settings,
        job_type="score",
        convention=convention,
        pair_type=pair_type,
        dataset_digest=dataset_digest,
        test_set=path and _get_test_set_name(path),
        eraser=hash_eraser(options.eraser),
        example=scorer.translate_example(),
        counts={status: status_counts[status] for status in (_USED, _IDENTICAL, _UNKNOWN)},
    )
    scores = Scores(run, [rows[index] for index in range(len(pairs))])
    if not scores.has_used_items():
        raise InputError(
            "no pair or item has sentences that differ in words that the model knows "
            f"({run.format_counts()})",
            origin,
        )
    return scores


def _get_sort_key(pair: Pair) -> tuple[int, str]:
    """Sort by length, then by source: the scorer batches and shares work only within a chunk."""
    text = pair.source or pair.reference
    return -len(text) - len(pair.source_context or pair.target_context or ""), text


def _create_scoring_inputs(pair: Pair) -> Iterator[ScoringInput]:
    source = f"{pair.source_context} {pair.source}" if pair.source_context else pair.source
    for target in (pair.reference, pair.contrastive):
        yield ScoringInput(source, target, pair.target_context or "")


def _get_status(reference: TargetScore, contrastive: TargetScore) -> str:
    if reference.input_hash == contrastive.input_hash:
        return _IDENTICAL
    # The probability of `<unk>` is that of all rare words together, and not that of one form.
    return _USED if reference.unknown_count == contrastive.unknown_count else _UNKNOWN


def _create_row(
    pair: Pair, baseline: float, convention: str, reference: TargetScore, contrastive: TargetScore
) -> ScoredPair:
    summed = per_token = None
    if _get_status(reference, contrastive) == _USED:
        summed = int(reference.logprob > contrastive.logprob)
        means = [side.logprob / side.token_count for side in (reference, contrastive)]
        per_token = int(means[0] > means[1])
    return ScoredPair(
        **vars(pair),
        reference_logprob=reference.logprob,
        contrastive_logprob=contrastive.logprob,
        right=per_token if convention == PER_TOKEN else summed,
        baseline=baseline,
        right_summed=summed,
        right_per_token=per_token,
        reference_tokens=reference.token_count,
        contrastive_tokens=contrastive.token_count,
    )


def _get_test_set_name(path: Path) -> str:
    """Include the parent of BLiMP's `data` and of MultiBLiMP's `deu/data.tsv`."""
    path = path.absolute()
    return f"{path.parent.name}/{path.name}" if path.stem == "data" else path.name


def _get_identity(pair: Pair) -> list[object]:
    """Return the fields that must be equal for two runs to be paired."""
    texts = pair.source, pair.reference, pair.contrastive, pair.category
    return [*texts] if pair.item is None else [*texts, pair.item]


def _hash_contexts(pairs: Sequence[Pair]) -> str | None:
    if not any(pair.source_context or pair.target_context for pair in pairs):
        return None
    return _hash_records([pair.source_context, pair.target_context] for pair in pairs)[:8]


def _hash_records(records: Iterable[object]) -> str:
    """Hash the JSON array of `records`, without building it. Stored results have this digest."""
    digest = sha256(b"[")
    for index, record in enumerate(records):
        digest.update(f"{', ' if index else ''}{json.dumps(record)}".encode())
    digest.update(b"]")
    return digest.hexdigest()[:_DIGEST_LENGTH]
