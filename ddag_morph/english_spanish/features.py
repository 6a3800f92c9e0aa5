"""The paper's features and those that extend them, which replace the generic templates."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from ddag_morph.english_spanish import templates
from ddag_morph.english_spanish.agreement import AgreementFeatures
from ddag_morph.english_spanish.analysis import BlockAnalysis
from ddag_morph.english_spanish.candidates import ControllerCandidates
from ddag_morph.english_spanish.scheme import SpanishScheme
from ddag_morph.english_spanish.subjects import CLASS_COUNT, SubjectFinder
from ddag_morph.features.samples import FeatureConfig
from ddag_morph.features.templates import SparseFeatures, Templates, TrainingBatch
from ddag_morph.placeholders.batch import PlaceholderBatch
from morphdata.alignment.links import Links
from morphdata.console import track_progress
from morphdata.corpus.blocks import Block
from morphdata.files.records import from_stored, to_stored
from morphdata.numeric.arrays import Array, hash_templates
from morphdata.numeric.parallel import map_in_threads

_FOLD_COUNT, _FINITE_CLASS_COUNT = 3, 6


class VerbTemplates(Templates):
    def __init__(self, scheme: SpanishScheme, settings: FeatureConfig):
        self._spanish_scheme, self._settings = scheme, settings
        self._is_full = settings.sparse and settings.preset == "full"
        self.finders: list[SubjectFinder] = []

    def extract_features(
        self, block: Block, slots: PlaceholderBatch, links: Links
    ) -> SparseFeatures:
        settings = self._settings
        analysis = BlockAnalysis(block.source, block.target, links, self._spanish_scheme.vocabulary)
        if settings.parsers:
            analysis.add_parses(
                block.source, block.target, self._spanish_scheme.verbs, settings.parsers
            )
        groups = [templates.generate_paper_templates] if settings.sparse else []
        groups += templates.CONTEXT_GENERATORS if self._is_full else []
        if self._is_full and settings.parsers:
            groups.append(templates.generate_parser_templates)
        bias = (np.zeros(len(analysis.verbs), int),)
        keys = hash_templates(chain([bias], *(group(analysis) for group in groups)))
        after_haber = analysis.spanish.after_haber[analysis.verbs]
        subsets = {"number_gender": {"after_haber": after_haber, "without_haber": ~after_haber}}
        agreement = AgreementFeatures.from_analysis(analysis) if self._is_full else None
        return SparseFeatures(keys, analysis.anchor, subsets, agreement)

    def fit(self, batches: Sequence[TrainingBatch], seed: int) -> None:
        if not self._is_full:
            return
        candidates = ControllerCandidates.join(
            [batch.sparse_features.learned_inputs.candidates for batch in batches]
        )
        gold_mask = np.concatenate(
            [_build_gold_mask(batch.slots, batch.gold_mask) for batch in batches]
        )
        folds = np.concatenate(
            [_assign_folds(batch.line_hashes, batch.is_training) for batch in batches]
        )

        def fit_fold(fold: int) -> SubjectFinder:
            verbs = np.flatnonzero((folds != fold) & (folds >= 0))
            return SubjectFinder.fit(candidates, verbs, gold_mask, [seed, fold])

        self.finders = list(
            track_progress(
                map_in_threads(fit_fold, range(_FOLD_COUNT)), "Finding subjects", _FOLD_COUNT
            )
        )

    def compute_learned_features(
        self, features: SparseFeatures, line_hashes: Array, is_training: Array
    ) -> tuple[Array, Array]:
        if features.learned_inputs is None or not len(line_hashes):
            return super().compute_learned_features(features, line_hashes, is_training)
        return features.learned_inputs.compute_features(
            self.finders, _assign_folds(line_hashes, is_training)
        )

    def to_arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        for fold, finder in enumerate(self.finders):
            arrays |= to_stored(finder, f"finder{fold}.")
        return arrays

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.finders = [
            from_stored(SubjectFinder, arrays, f"finder{fold}.")
            for fold in range(_FOLD_COUNT * self._is_full)
        ]


def _assign_folds(line_hashes: Array, is_training: Array) -> Array:
    return np.where(is_training, (line_hashes % _FOLD_COUNT).astype(int), -1)


def _build_gold_mask(placeholders: PlaceholderBatch, gold_forms: Array) -> Array:
    gold_mask = np.zeros((len(placeholders), CLASS_COUNT), bool)
    rows, forms = np.nonzero(gold_forms)
    classes = placeholders.inflections[rows, forms] + _FINITE_CLASS_COUNT * placeholders.tasks[rows]
    gold_mask[rows, classes] = True
    return gold_mask
