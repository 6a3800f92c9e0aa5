"""Corrections by a model that has no corrector: a word takes the form that `restore` would give."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from ddag_morph.agreement.model import compute_violation_costs
from ddag_morph.agreement.pairs import AgreementPairs
from ddag_morph.corrector.features import find_changed_features
from ddag_morph.corrector.model import Correction
from ddag_morph.features.states import DumpFeatures
from ddag_morph.model.model import Model, map_blocks
from ddag_morph.pipeline.input import TaggedBlock, read_inflected_blocks
from ddag_morph.pipeline.simplify import label_block, tag_blocks
from ddag_morph.source import Source
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.corpus.blocks import Block
from morphdata.files.text import Text

_MIN_TAG_POSTERIOR, _MIN_VIOLATION_COST = 0.9, 3.0
_MIN_MARGIN_WITH_VIOLATION, _MIN_MARGIN = 1.0, 2.0
_CONTROLLER_TAGS = ("NOUN", "PRON")


def find_ddag_corrections(
    model: Model, source: Source, text: Text, tagging: TaggerConfig
) -> Iterator[tuple[Block, dict[int, Correction]]]:
    """Yield each block with its corrections by token index. They have no confidence.

    The SVMs must prefer the new form by a margin. If the model has learned which neighbors agree,
    the change must also remove a disagreement.
    """

    def correct_block(
        tagged: TaggedBlock, dumps: dict[str, DumpFeatures]
    ) -> tuple[Block, dict[int, Correction]]:
        labelled = label_block(model.scheme, *tagged, exact=False)
        placeholders, is_current = labelled.placeholders, labelled.gold_mask
        samples = model.features.extract_samples(labelled.block, placeholders, dumps)
        columns, prior = model.features.compute_columns(samples)
        scores = model.score_forms(placeholders, columns, prior, use_margins=True)
        current_forms, min_margin = np.where(is_current, scores, -np.inf).argmax(1), _MIN_MARGIN
        rows = np.arange(len(scores))
        margins = scores - scores[rows, current_forms][:, None]
        if model.agreement_model:
            target, posteriors = labelled.block.target, labelled.tag_posteriors
            pairs = AgreementPairs(target, placeholders, model.scheme, posteriors)
            strengths = model.agreement_model.compute_strengths(pairs)
            costs, _ = compute_violation_costs(pairs, strengths, is_current)
            current_costs = np.where(is_current, costs, np.inf).min(1, keepdims=True)
            margins[current_costs - costs < _MIN_VIOLATION_COST] = -np.inf
            min_margin = _MIN_MARGIN_WITH_VIOLATION
        is_changed = (margins.max(1) > min_margin) & (labelled.tag_posteriors > _MIN_TAG_POSTERIOR)
        corrections = {}
        for row in rows[is_changed & is_current.any(1)].tolist():
            entry, form = placeholders.get_candidate_set(row), int(margins[row].argmax())
            old, new = (entry.candidates[index].bundles for index in (current_forms[row], form))
            features = find_changed_features(old, new)
            if features and entry.tag not in _CONTROLLER_TAGS:
                index = int(placeholders.token_indices[row])
                corrections[index] = Correction(entry.forms[form], entry.tag, features, None)
        return labelled.block, corrections

    blocks = tag_blocks(read_inflected_blocks(model, source, text, "Correcting"), tagging, text)
    return map_blocks(model.features, source, blocks, correct_block, itemgetter(0))
