"""Agreement features: the subject finders' predictions for a verb and its neighbors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ddag_morph.english_spanish.analysis import BlockAnalysis
from ddag_morph.english_spanish.candidates import ControllerCandidates, find_candidates
from ddag_morph.english_spanish.subjects import CLASS_COUNT, SubjectFinder
from morphdata.languages.word_classes import (
    COMMA,
    COORDINATOR,
    PARTICIPLE,
    RELATIVE,
    STOP,
    SUBORDINATOR,
)
from morphdata.numeric.arrays import (
    NO_INDEX,
    Array,
    bucket_distances,
    hash_columns,
    hash_templates,
    is_among,
)


@dataclass(frozen=True)
class AgreementFeatures:
    """The part of a block's analysis that is retained until the finders are trained."""

    candidates: ControllerCandidates
    is_participle: Array
    neighbors: list[Array]  # The previous and next finite verb, and the previous verb.
    contexts: list[Array]

    @classmethod
    def from_analysis(cls, analysis: BlockAnalysis) -> AgreementFeatures:
        spanish, verbs = analysis.spanish, analysis.verbs
        verb_rows = np.full(len(spanish.index), NO_INDEX)
        verb_rows[verbs] = np.arange(len(verbs))
        previous_finite = spanish.find_previous(spanish.finite)[verbs]
        next_finite = spanish.find_next(spanish.finite)[verbs]
        previous_verb = spanish.find_previous(spanish.tense > 0)[verbs]
        before = spanish.previous[verbs]
        clause_boundary = spanish.word[before] * is_among(
            spanish.category[before], COORDINATOR, RELATIVE, SUBORDINATOR, COMMA, STOP
        )
        contexts = [
            (spanish.lemma[verbs],),
            (spanish.lemma[spanish.group_end[verbs]],),
            (spanish.clitic_before[verbs], spanish.category[before]),
            (analysis.english.pronoun[analysis.subject], analysis.alignment.confidence[verbs]),
            (clause_boundary,),
            (
                spanish.lemma[previous_finite] == spanish.lemma[verbs],
                spanish.tense[previous_finite] == spanish.tense[verbs],
                spanish.category[before],
            ),
            (spanish.counters["openers"].count_between(verbs, next_finite),),
            (
                spanish.category[before],
                spanish.category[previous_verb],
                bucket_distances(verbs - previous_verb) * (previous_verb >= 0),
            ),
        ]
        return cls(
            find_candidates(analysis),
            spanish.category[verbs] == PARTICIPLE,
            [verb_rows[words] for words in (previous_finite, next_finite, previous_verb)],
            [hash_columns(*columns) for columns in contexts],
        )

    def compute_features(
        self, finders: Sequence[SubjectFinder], folds: Array
    ) -> tuple[Array, Array]:
        """Return categorical and real-valued features, averaged over `finders`.

        A training verb has a fold of 0 or more, and is scored only by the finder that was not
        trained on that fold. The SVMs would otherwise overestimate the finders' accuracy.
        """
        candidates = self.candidates
        weights = np.zeros(len(candidates.values), np.float32)
        classes = np.zeros((len(self.is_participle), CLASS_COUNT), np.float32)
        finder_weights = np.where(folds < 0, 1 / len(finders), 1).astype(np.float32)
        for fold, finder in enumerate(finders):
            mask = (folds == fold) | (folds < 0)
            prediction = finder.predict(
                candidates.select(np.flatnonzero(mask)), self.is_participle[mask]
            )
            weights[candidates.repeat_by_candidate(mask)] += prediction[0]
            classes[mask] += prediction[1]
        weights *= candidates.repeat_by_candidate(finder_weights)
        classes *= finder_weights[:, None]
        max_weights = np.maximum.reduceat(weights, candidates.starts)
        indices = np.arange(len(weights)) * (weights == candidates.repeat_by_candidate(max_weights))
        subject = np.maximum.reduceat(indices, candidates.starts)
        predicted = classes.argmax(1)
        confidence = np.searchsorted([0.5, 0.7, 0.85, 0.95], classes.max(1))
        previous_finite, next_finite, previous_verb = (
            np.append(predicted, NO_INDEX)[verbs] for verbs in self.neighbors
        )
        *verb_contexts, clause_boundary, similarity, openers, proximity = self.contexts
        templates = [
            (predicted, confidence),
            (candidates.values[subject], np.searchsorted([0.5, 0.8], max_weights)),
            (candidates.words[subject],),
            *((predicted, context) for context in verb_contexts),
            (predicted, previous_finite, clause_boundary),
            (previous_finite, np.append(confidence, 0)[self.neighbors[0]], similarity),
            (predicted, next_finite, openers),
            (predicted, previous_verb, proximity),
        ]
        return hash_templates(templates), np.hstack([3 * classes, np.log(classes + 0.01) / 2])
