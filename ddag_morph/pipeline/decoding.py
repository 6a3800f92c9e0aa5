"""From a block's scores to its words: joint decoding of agreement."""

import numpy as np

from ddag_morph.agreement.joint_decoding import BINDING_COST, decode_jointly
from ddag_morph.agreement.pairs import AgreementPairs
from ddag_morph.features.samples import Samples
from ddag_morph.model.model import Model
from morphdata.numeric.arrays import Array, TokenPositions


def decode_forms(model: Model, samples: Samples, scores: Array) -> Array:
    """Return each placeholder's form index. Forms that change the word count are penalized."""
    if model.agreement_model is None:
        return scores.argmax(1)
    text, placeholders, scheme = samples.block.target, samples.slots, model.scheme
    scores, positions = scores.copy(), TokenPositions(text)
    lemmas = [*scheme.lemmatize(text).types, ""]
    is_determiner = np.array([entry.tag == "DET" for entry in placeholders.candidate_sets], bool)
    for row in np.flatnonzero(is_determiner[placeholders.set_indices]).tolist():
        index = placeholders.token_indices[row]
        previous_word = lemmas[positions.ids[positions.left[index]]].lower()
        next_word = lemmas[positions.ids[positions.right[index]]].lower()
        forms = placeholders.get_candidate_set(row).get_spellings(
            scheme.triggers_alternate(next_word)
        )
        for form_index, form in enumerate(forms):
            if " " in form:
                scores[row, form_index] = -np.inf
            elif scheme.language.contract(previous_word, form.lower()):
                scores[row, form_index] -= 0.75 * BINDING_COST
    pairs = AgreementPairs(text, placeholders, scheme, np.ones(len(placeholders)))
    return decode_jointly(pairs, model.agreement_model.compute_strengths(pairs), scores)


def select_words(samples: Samples, form_indices: Array) -> dict[int, str]:
    """Return each placeholder's word, by token index."""
    placeholders = samples.slots
    predictions = zip(placeholders.set_indices.tolist(), form_indices.tolist(), strict=True)
    forms = (
        placeholders.candidate_sets[entry].forms[form_index] for entry, form_index in predictions
    )
    return dict(zip(placeholders.token_indices.tolist(), forms, strict=True))
