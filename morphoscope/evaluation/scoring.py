"""Score one block of lines. No state is kept between blocks, so any process can score any."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from morphdata.numeric.arrays import Array
from morphoscope.evaluation.agreement import RELATIONS, count_agreement_errors
from morphoscope.evaluation.challenge_sets import classify_formality, score_gender
from morphoscope.evaluation.inputs import Block
from morphoscope.evaluation.overlap import OverlapMetric
from morphoscope.evaluation.records import (
    ACCURACY,
    AGREEMENT,
    FORMALITY_BENCHMARK,
    GENDER_BENCHMARK,
    Measure,
    WordError,
)
from morphoscope.evaluation.reference import SentenceComparison, compare_sentences

if TYPE_CHECKING:
    from morphdata.analysis.analyzer import Analyzer
    from morphdata.analysis.disambiguation import DisambiguatedSentence

# The statistics of every measure but BLEU and chrF: two ratios, for its value and its coverage.
COUNT, TOTAL, COVERED, COVERABLE = range(4)


@dataclass
class BlockScores:
    first_line: int
    line_count: int
    counts: dict[Measure, Array] = field(default_factory=dict)  # (systems, lines, statistics)
    # By system, feature, expected value and actual value.
    confusions: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    errors: list[WordError] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class BlockScorer:
    systems: Sequence[str]
    analyzers: Sequence[Analyzer]  # One for each system, or none. With references, all are one.
    overlap_metrics: Sequence[OverlapMetric]
    features: Sequence[str]  # Empty for all.
    use_shared_words: bool
    score_agreement: bool
    has_word_spaces: bool

    def __call__(self, block: Block) -> BlockScores:
        scores = BlockScores(block.first_line, block.line_count)
        if self.analyzers:
            self._score_morphology(block, scores)
        if block.counterfactual:
            scores.counts |= _score_gender_benchmark(block)
        if block.formality:
            scores.counts |= _score_formality_benchmark(block, self.has_word_spaces)
        for metric in self.overlap_metrics:
            counts = metric.count_matches(block.hypotheses, block.references)
            scores.counts[Measure(metric.name)] = counts
        return scores

    def _score_morphology(self, block: Block, scores: BlockScores) -> None:
        shape = len(self.systems), block.line_count, 4
        # Flat lists by word class and feature, since indexing an array is several times slower.
        feature_counts = defaultdict[tuple[str, str], list[int]](lambda: [0] * int(np.prod(shape)))
        agreement_counts = np.zeros((len(RELATIONS), *shape), np.int32)
        analyzed_texts = [
            *(
                analyzer.analyze(lines)
                for analyzer, lines in zip(self.analyzers, block.hypotheses, strict=True)
            ),
            *(self.analyzers[0].analyze(lines) for lines in block.references),
        ]
        for line_index, sentences in enumerate(zip(*analyzed_texts, strict=True)):
            hypotheses, references = sentences[: shape[0]], sentences[shape[0] :]
            if references:
                self._compare_line(hypotheses, references, line_index, feature_counts, scores)
            for system_index, hypothesis in enumerate(hypotheses if self.score_agreement else ()):
                agreement_counts[:, system_index, line_index] = self._check_agreement(
                    hypothesis, self.systems[system_index], line_index, scores
                )
        for (feature, word_class), counts in feature_counts.items():
            measure = Measure(ACCURACY, feature, word_class)
            scores.counts[measure] = np.array(counts, np.int32).reshape(shape)
        if self.score_agreement:
            measures = [Measure(AGREEMENT, relation) for relation in RELATIONS]
            scores.counts |= zip(measures, agreement_counts, strict=True)

    def _compare_line(
        self,
        hypotheses: Sequence[DisambiguatedSentence],
        references: Sequence[DisambiguatedSentence],
        line_index: int,
        feature_counts: dict[tuple[str, str], list[int]],
        scores: BlockScores,
    ) -> None:
        comparisons = [compare_sentences(hypothesis, references) for hypothesis in hypotheses]
        shared_keys = _find_shared_keys(comparisons) if self.use_shared_words else None
        for system_index, (reference_index, items) in enumerate(comparisons):
            system, offset = self.systems[system_index], 4 * line_index
            offset += 4 * system_index * scores.line_count
            for item in items:
                if self.features and item.feature not in self.features:
                    continue
                counts = feature_counts[item.feature, item.word_class]
                counts[offset + COVERABLE] += 1
                if item.actual is None or item.expected is None or item.hypothesis_span is None:
                    continue
                key = reference_index, item.reference_span, item.feature
                if shared_keys is not None and key not in shared_keys:
                    continue
                counts[offset + TOTAL] += 1
                counts[offset + COVERED] += 1
                scores.confusions[system, item.feature, item.expected, item.actual] += 1
                if not item.is_error:
                    counts[offset + COUNT] += 1
                    continue
                hypothesis, reference = hypotheses[system_index], references[reference_index]
                error = WordError(
                    system,
                    scores.first_line + line_index + 1,
                    ACCURACY,
                    item.feature,
                    item.word_class,
                    hypothesis.text[slice(*item.hypothesis_span)],
                    reference.text[slice(*item.reference_span)],
                    item.actual,
                    item.expected,
                    *item.hypothesis_span,
                    *item.reference_span,
                    hypothesis.text,
                    reference.text,
                )
                scores.errors.append(error)

    def _check_agreement(
        self, sentence: DisambiguatedSentence, system: str, line_index: int, scores: BlockScores
    ) -> list[tuple[int, ...]]:
        """Return the statistics of each of RELATIONS, and add the errors to `scores`."""
        result = count_agreement_errors(sentence)
        scores.errors += (
            WordError(
                system,
                scores.first_line + line_index + 1,
                AGREEMENT,
                error.feature,
                error.relation,
                error.dependent,
                error.controller,
                None,
                None,
                *error.dependent_span,
                *error.controller_span,
                sentence.text,
                None,
            )
            for error in result.errors
        )
        counts = zip(result.error_counts, result.checked_counts, strict=True)
        return [(errors, result.word_count, checks, result.word_count) for errors, checks in counts]


def _find_shared_keys(
    comparisons: Sequence[SentenceComparison],
) -> set[tuple[int, tuple[int, int], str]]:
    """Return the reference index, word span and feature of all that every system covers."""
    return set.intersection(
        *(
            {(index, item.reference_span, item.feature) for item in items if item.is_covered}
            for index, items in comparisons
        )
    )


def _score_gender_benchmark(block: Block) -> dict[Measure, Array]:
    def count_decisions(systems: Sequence[Sequence[str]], *references: Sequence[str]) -> Array:
        decisions = [list(map(score_gender, lines, *references, strict=True)) for lines in systems]
        return np.insert(np.array(decisions, np.int32), [1, 2], 1, axis=2)

    reference, counterfactual = block.references[0], block.counterfactual[0]
    counts = {"original": count_decisions(block.hypotheses, reference, counterfactual)}
    if systems := block.counterfactual_hypotheses:
        counts["counterfactual"] = count_decisions(systems, counterfactual, reference)
        counts["both"] = counts["original"] & counts["counterfactual"]
    return {Measure(GENDER_BENCHMARK, name): array for name, array in counts.items()}


def _score_formality_benchmark(block: Block, has_spaces: bool) -> dict[Measure, Array]:
    labels = [
        [
            classify_formality(*row, has_spaces=has_spaces)
            for row in zip(lines, *block.formality, strict=True)
        ]
        for lines in block.hypotheses
    ]
    return {
        Measure(FORMALITY_BENCHMARK, name): np.array(
            [[(label == name, bool(label), bool(label), 1) for label in row] for row in labels],
            np.int32,
        )
        for name in ("formal", "informal")
    }
