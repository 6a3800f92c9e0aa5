"""Select the forms of a sentence jointly, so that strongly linked words agree.

Within a noun phrase, violating a strong link costs more than any classifier margin can gain.
"""

from collections import defaultdict

import numpy as np

from ddag_morph.agreement.pairs import AgreementPairs
from morphdata.numeric.arrays import Array

_MIN_STRENGTH, _MIN_BINDING_STRENGTH = 1.5, 3.5  # In log odds.
_COST_PER_STRENGTH, BINDING_COST = 0.1, 20.0  # In SVM margins.
_BEAM_SIZE = 32


def decode_jointly(pairs: AgreementPairs, strengths: Array, scores: Array) -> Array:
    """Return each slot's form index: its best by `scores`, unless linked words then disagree."""
    forms, linked = scores.argmax(1), np.flatnonzero(strengths > _MIN_STRENGTH)
    is_binding = pairs.is_same_phrase & (strengths > _MIN_BINDING_STRENGTH)
    costs = np.where(is_binding, BINDING_COST, _COST_PER_STRENGTH * strengths)
    first, last = pairs.first[linked], pairs.last[linked]
    states = pairs.compute_states(pairs.slots.to_mask(forms))
    # A span is a maximal run of overlapping links.
    depth_changes = np.zeros(len(states) + 1, int)
    np.add.at(depth_changes, first + 1, 1)
    np.add.at(depth_changes, last + 1, -1)
    spans = np.cumsum(np.cumsum(depth_changes)[:-1] == 0)[first]
    has_violation = np.isin(
        spans, spans[pairs.find_violations(linked, states[first], states[last])]
    )
    costs_by_span: dict[int, dict[int, float]] = defaultdict(dict)
    for span, pair in zip(
        spans[has_violation].tolist(), linked[has_violation].tolist(), strict=True
    ):
        costs_by_span[span][pair] = costs[pair]
    for span_costs in costs_by_span.values():
        for token, form in _search_span(pairs, span_costs, scores, states).items():
            forms[pairs.slot_by_token[token]] = form
    return forms


def _search_span(
    pairs: AgreementPairs, costs: dict[int, float], scores: Array, states: Array
) -> dict[int, int]:
    """Run a left-to-right beam search over the pairs in `costs`. Return forms by token index."""
    tokens = np.union1d(pairs.first[list(costs)], pairs.last[list(costs)]).tolist()
    beam: list[tuple[float, tuple[int, ...], dict[int, int]]] = [(0.0, (), {})]
    for token in tokens:
        choices = [(0.0, states[token], dict[int, int]())]
        if (slot := pairs.slot_by_token[token]) >= 0:
            choices = [
                (scores[slot, form], pairs.slots.candidate_indices[slot, form], {token: form})
                for form in np.flatnonzero(np.isfinite(scores[slot])).tolist()
            ]
        links = [
            (pair, tokens.index(pairs.first[pair])) for pair in costs if pairs.last[pair] == token
        ]
        hypotheses = []
        for total, path, forms in beam:
            for score, state, choice in choices:
                cost = sum(
                    costs[pair]
                    for pair, step in links
                    if pairs.is_violated(pair, path[step], state)
                )
                hypotheses.append((total + score - cost, (*path, state), forms | choice))
        beam = sorted(hypotheses, key=lambda hypothesis: -hypothesis[0])[:_BEAM_SIZE]
    return beam[0][2]
