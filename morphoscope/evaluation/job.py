"""`evaluate`: validate the texts, score them block by block, and write the results."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from joblib import cpu_count

from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.training import train_analyzer
from morphdata.console import report_progress
from morphdata.corpus.treebank import read_sentences
from morphdata.errors import InputError
from morphdata.files.output import create_directory_atomically
from morphdata.files.records import write_records
from morphdata.files.streams import make_rereadable
from morphdata.files.text import Text, TextLike, to_text
from morphdata.languages.codes import normalize_language_code
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.loading import LexiconLike, list_lexicon_paths, load_lexicon
from morphdata.options import Count, ValidatedConfig, validate_option
from morphdata.report.signature import format_signature
from morphdata.statistics.bootstrap import RESAMPLE_COUNT
from morphdata.validation.language_identification import identify_language
from morphoscope.evaluation.aggregation import ScoreAccumulator
from morphoscope.evaluation.challenge_sets import has_word_spaces, remove_annotations
from morphoscope.evaluation.inputs import EvaluationTexts, TextsLike, collect_systems, collect_texts
from morphoscope.evaluation.overlap import OverlapMetric
from morphoscope.evaluation.records import (
    ACCURACY,
    AGREEMENT,
    ALL,
    FORMALITY_BENCHMARK,
    GENDER_BENCHMARK,
    OVERLAP_METRICS,
    WordError,
)
from morphoscope.evaluation.results import ERRORS_FILE, METRICS_FILE, Evaluation
from morphoscope.evaluation.scoring import BlockScorer
from morphoscope.evaluation.validation import (
    TextSummary,
    scan_texts,
    validate_languages,
    validate_lexicon,
)
from morphoscope.evaluation.workers import map_in_processes

_BLOCK_CHARACTERS, _MAX_DEFAULT_JOB_COUNT = 100_000, 8
_BUILTIN_TAGGER = "builtin"


@dataclass(frozen=True, kw_only=True)
class EvaluationConfig(ValidatedConfig):
    language: str = ""  # Empty to identify it.
    tagger: str | None = None
    features: Sequence[str] = ()
    shared_words: bool = False
    jobs: Count | None = None
    any_text: bool = False


def evaluate(
    hypotheses: Mapping[str, TextLike] | TextsLike,
    *,
    language: str,
    reference: TextsLike | None = None,
    lexicon: LexiconLike | None = None,
    encoding: str = "utf-8",
    tagger: str | None = None,
    corpus: TextLike | None = None,
    features: str | Sequence[str] = (),
    shared_words: bool = False,
    counterfactual: TextLike | None = None,
    counterfactual_hypothesis: Mapping[str, TextLike] | TextsLike | None = None,
    formal: TextLike | None = None,
    informal: TextLike | None = None,
    system: str | Sequence[str] | None = None,
    jobs: int | None = None,
    any_text: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Score the morphology of systems' output, as `morph-eval` does.

    A text is a path or a list of lines, raw or tokenized. All texts but `corpus` are line-aligned.

    Args:
        hypotheses: Each system's text by its name, or one text, or a list of texts.
        language: The code or the name of the texts' language.
        reference: A text, or a list of texts. Without one, only agreement is checked.
        lexicon: A lexicon, a CoNLL-U treebank or `unimorph:CODE`, or a list of those. It is
            optional with `tagger`, `counterfactual` or `formal`.
        encoding: The encoding of `lexicon`.
        tagger: A spaCy pipeline, which tags the texts and can replace `lexicon`.
        corpus: More text in the language, on which the built-in tagger is trained.
        features: The features to score against the reference. The default is all.
        shared_words: Score only the reference words that are covered for every system.
        counterfactual: MT-GenEval's reference of the other gender than `reference`.
        counterfactual_hypothesis: Each system's translation of the source of `counterfactual`,
            in the order or with the keys of `hypotheses`.
        formal: CoCoA-MT's annotated formal reference.
        informal: Its annotated informal reference.
        system: A name for each of `hypotheses`, in place of its file's name.
        jobs: The number of processes. The default is one for each core, up to 8.
        any_text: Skip the checks of the texts' language and alignment.
        out: The directory to write. Without it, nothing is written.
        overwrite: Whether to replace an earlier evaluation in `out`.

    Returns:
        The figures, paired tests, confusion matrices and example errors.
    """
    tagger = None if tagger == _BUILTIN_TAGGER else tagger
    config = EvaluationConfig.from_arguments(locals())
    if not config.language.strip():
        raise InputError(f"language cannot be {language!r}; expected a code or a name, such as de")
    systems = collect_systems(hypotheses, system)
    texts = EvaluationTexts(
        list(systems),
        list(systems.values()),
        collect_texts(reference, "reference"),
        [] if counterfactual is None else [to_text(counterfactual, "counterfactual")],
        _collect_counterfactual_hypotheses(counterfactual_hypothesis, list(systems)),
        _collect_formality_references(formal, informal),
    )
    _validate_combination(texts, config, has_lexicon=lexicon is not None)
    corpus_text = None if corpus is None else to_text(corpus, "corpus")
    with ExitStack() as stack:
        directory = None
        if out is not None:
            lexicon_paths = [] if lexicon is None else list_lexicon_paths(lexicon)
            directory = stack.enter_context(
                create_directory_atomically(
                    validate_option("out", out, Path),
                    markers=[METRICS_FILE, ERRORS_FILE],
                    overwrite=overwrite,
                    inputs=[*texts.texts, corpus_text, *lexicon_paths],
                )
            )
        evaluation = run_evaluation(
            texts,
            config,
            None if lexicon is None else load_lexicon(lexicon, encoding),
            corpus=corpus_text,
            errors_path=directory and directory / ERRORS_FILE,
        )
        if directory:
            from morphoscope.evaluation.report import write_evaluation  # Imports Jinja.

            write_evaluation(evaluation, directory)
    return evaluation


def _collect_counterfactual_hypotheses(
    hypotheses: Mapping[str, TextLike] | TextsLike | None, systems: Sequence[str]
) -> list[Text]:
    name = "counterfactual_hypothesis"
    if isinstance(hypotheses, Mapping):
        if set(hypotheses) != set(systems):
            raise InputError(f"{name} has the keys {list(hypotheses)}; expected {systems}")
        return [to_text(hypotheses[system], f"{name}[{system!r}]") for system in systems]
    texts = collect_texts(hypotheses, name)
    if texts and len(texts) != len(systems):
        counts = f"was given {len(texts)} texts; expected {len(systems)}"
        raise InputError(f"--counterfactual-hypothesis {counts}, one for each system")
    return texts


def _collect_formality_references(formal: TextLike | None, informal: TextLike | None) -> list[Text]:
    if formal is None and informal is None:
        return []
    if formal is None or informal is None:
        raise InputError("--formal and --informal must be given together")
    return [to_text(formal, "formal"), to_text(informal, "informal")]


def _validate_combination(
    texts: EvaluationTexts, config: EvaluationConfig, has_lexicon: bool
) -> None:
    has_analyzer = has_lexicon or bool(config.tagger)
    if texts.counterfactual_hypotheses and not texts.counterfactual:
        raise InputError("--counterfactual-hypothesis needs --counterfactual")
    if texts.counterfactual and len(texts.references) != 1:
        count = len(texts.references)
        raise InputError(f"--counterfactual needs exactly one --reference, but there are {count}")
    if not (has_analyzer or texts.counterfactual or texts.formality):
        raise InputError(
            "--lexicon is missing; expected a lexicon, a CoNLL-U treebank or unimorph:CODE, "
            "or else a spaCy pipeline as --tagger"
        )
    if (config.features or config.shared_words) and not (has_analyzer and texts.references):
        raise InputError("--features and --shared-words need --reference and --lexicon")


def run_evaluation(
    texts: EvaluationTexts,
    config: EvaluationConfig,
    lexicon: LexiconIndex | None,
    *,
    corpus: Text | None = None,
    errors_path: Path | None = None,
    overlap_metrics: Sequence[OverlapMetric] | None = None,
    score_agreement: bool = True,
) -> Evaluation:
    """Evaluate `texts` in two passes, in memory that is independent of their number of lines.

    Every error is streamed to `errors_path`. `overlap_metrics` are BLEU and chrF by default.
    """
    language = normalize_language_code(config.language)
    features = [feature.lower() for feature in config.features]
    with ExitStack() as stack:
        for text in [*texts.texts, corpus]:
            stack.enter_context(make_rereadable(text))
        summary = scan_texts(texts, language, config.any_text)
        language = language or identify_language(summary.samples[len(texts.hypotheses)]) or ""
        if language and not config.any_text:
            validate_languages(texts, summary, language, corpus)
        analyzers = _train_analyzers(texts, corpus, language, lexicon, config.tagger)
        if analyzers and not config.any_text:
            validate_lexicon(texts, summary, analyzers[0])
        if overlap_metrics is None:
            names = OVERLAP_METRICS if texts.references else ()
            overlap_metrics = [OverlapMetric(name, language) for name in names]
        scorer = BlockScorer(
            systems=texts.systems,
            analyzers=analyzers,
            overlap_metrics=overlap_metrics,
            features=features,
            use_shared_words=config.shared_words,
            score_agreement=score_agreement,
            has_word_spaces=has_word_spaces(language),
        )
        accumulator = ScoreAccumulator(texts.systems, summary.line_count)
        errors = _score_blocks(texts, scorer, accumulator, summary.line_count, config.jobs)
        if errors_path:
            write_records(errors_path, WordError, errors)
        for _ in errors:  # The blocks are scored as the errors are consumed.
            pass
        signatures = _create_signatures(texts, summary, config, language, lexicon, corpus)
    for metric in overlap_metrics:
        signatures[metric.name] = metric.get_signature(len(texts.references))
    measurements, tests = accumulator.summarize(overlap_metrics, signatures)
    scored_features = {item.feature for item in measurements if item.metric == ACCURACY}
    if analyzers and texts.references:
        for feature in features or [ALL]:
            if feature not in scored_features:
                name = "any feature" if feature == ALL else f"the feature {feature!r}"
                message = f"has no word that inflects for {name} according to the lexicon"
                raise InputError(message, texts.references[0])
    confusions, examples = accumulator.list_confusions(), accumulator.list_examples()
    return Evaluation(
        list(texts.systems), language, summary.line_count, measurements, tests, confusions, examples
    )


def _train_analyzers(
    texts: EvaluationTexts,
    corpus: Text | None,
    language: str,
    lexicon: LexiconIndex | None,
    tagger: str | None,
) -> list[Analyzer]:
    """Return one for each system. None is trained on another system's output."""

    def train_on(training_texts: Iterable[Text]) -> Analyzer:
        lines = map(remove_annotations, chain.from_iterable(map(read_sentences, training_texts)))
        return train_analyzer(lines, language=language, lexicon=lexicon, spacy_model=tagger)

    if lexicon is None and not tagger:
        return []
    shared_texts = [*texts.references, *filter(None, [corpus])]
    if shared_texts or (lexicon is not None and lexicon.treebanks):
        return [train_on(shared_texts)] * len(texts.systems)
    return [train_on([hypothesis]) for hypothesis in texts.hypotheses]


def _score_blocks(
    texts: EvaluationTexts,
    scorer: BlockScorer,
    accumulator: ScoreAccumulator,
    line_count: int,
    job_count: int | None,
) -> Iterator[WordError]:
    """Add the scores of each block to `accumulator`, and yield its errors."""
    job_count = job_count or min(cpu_count(), _MAX_DEFAULT_JOB_COUNT)
    blocks = texts.read_blocks(_BLOCK_CHARACTERS)
    first_blocks = list(islice(blocks, job_count))
    if len(first_blocks) > 1:  # What the analyzer compiles or learns on first use is inherited.
        scorer(next(texts.read_blocks(_BLOCK_CHARACTERS // 100)))
    with (
        map_in_processes(scorer, chain(first_blocks, blocks), len(first_blocks)) as results,
        report_progress("Scoring", lambda: accumulator.added_line_count, line_count),
    ):
        for scores in results:
            accumulator.add_block(scores)
            yield from scores.errors


def _create_signatures(
    texts: EvaluationTexts,
    summary: TextSummary,
    config: EvaluationConfig,
    language: str,
    lexicon: LexiconIndex | None,
    corpus: Text | None,
) -> dict[str, str]:
    """Return the signature of each metric but BLEU and chrF."""
    digests = dict(zip(texts.texts, summary.digests, strict=True))

    def join_digests(*groups: Sequence[Text]) -> str:
        return "+".join(digests[text] for text in chain(*groups))

    analyzer_fields = {
        "lexicon": lexicon is not None and f"{lexicon.name}@{lexicon.digest}",
        "tagger": config.tagger or _BUILTIN_TAGGER,
        "corpus": corpus and _hash_text(corpus),
        "nrefs": len(texts.references),
        "refs": join_digests(texts.references),
    }
    fields_by_metric: dict[str, Mapping[str, object]] = {
        ACCURACY: analyzer_fields
        | {"shared_with": config.shared_words and join_digests(texts.hypotheses)},
        AGREEMENT: analyzer_fields,
        GENDER_BENCHMARK: {"refs": join_digests(texts.references, texts.counterfactual)},
        FORMALITY_BENCHMARK: {"refs": join_digests(texts.formality)},
    }
    return {
        metric: format_signature(
            {"metric": metric, "lang": language, **fields, "bs": RESAMPLE_COUNT}
        )
        for metric, fields in fields_by_metric.items()
    }


def _hash_text(text: Text) -> str:
    digest = hashlib.sha256()
    for line in read_sentences(text):
        digest.update(f"{line}\n".encode())
    return digest.hexdigest()[:8]
