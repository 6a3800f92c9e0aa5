"""The pairs of nearby tokens that could agree, and their context features."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.scheme import PlaceholderScheme
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.lexicon.feature_bundles import FeatureBundleSet, add_default_person, is_unifiable
from morphdata.numeric.arrays import (
    Array,
    PrefixCounter,
    TokenPositions,
    hash_columns,
    hash_templates,
    hash_text,
)

_MAX_DISTANCE = 10
_NOMINAL_TAGS = ("DET", "ADJ", "NOUN", "PRON", "VERB_Part")
_FINITE_TAGS = ("VERB", "VERB_Imp")
_CONTENT_TAGS = ("NOUN", "ADJ", "PROPN", "ADV", "NUM", "X")
# The features count the tokens of each group that are between the two of a pair.
_COUNTED_TAGS = (["NOUN", "PROPN"], ["VERB"], ["ADP"], ["PRON"], ["DET"], ["=", "CCONJ", "SCONJ"])


class AgreementPairs:
    """Pair n consists of the tokens `first[n]` and `last[n]`. At least one of them is a slot.

    A token's state is the index of its set of feature bundles.
    """

    def __init__(
        self,
        text: TokenizedCorpus,
        slots: PlaceholderBatch,
        scheme: PlaceholderScheme,
        confidences: Array,
    ):
        """`confidences` has the posterior probability of each slot's tag."""
        self.slots, self._positions = slots, TokenPositions(text)
        self._descriptions = descriptions = list(map(scheme.get_word_features, text.types))
        self._bundle_sets = [option.bundles for option in slots.candidates]
        self._default_states = self._intern_states([item.bundles for item in descriptions])[
            text.ids
        ]
        self.slot_by_token = np.full(len(text.ids) + 1, -1)
        self.slot_by_token[slots.token_indices] = np.arange(len(slots))
        confidence_bins = np.searchsorted([0.7, 0.9, 0.99], np.append(confidences, 1))
        self._confidence_bins = confidence_bins[self.slot_by_token]

        self._tags = tags = self._expand_types([hash_text(item.tag) for item in descriptions])
        self._words = self._expand_types([hash_text(item.normalized) for item in descriptions])
        delexicalized = np.where(self.match_tags(*_CONTENT_TAGS), tags, self._words)
        is_finite = self._expand_types([item.tag in _FINITE_TAGS for item in descriptions])
        has_features = self._expand_types([any(item.bundles) for item in descriptions])
        can_agree = has_features & (self.match_tags(*_NOMINAL_TAGS) | is_finite)

        first = last = np.flatnonzero(can_agree)
        tag_paths, word_paths, columns = tags[first], delexicalized[first], []
        for _ in range(_MAX_DISTANCE):
            has_next = self._positions.right[last] >= 0
            first, last = first[has_next], last[has_next] + 1
            tag_paths = hash_columns(tag_paths[has_next], tags[last])
            word_paths = hash_columns(word_paths[has_next], delexicalized[last])
            is_pair = can_agree[last] & (
                np.maximum(self.slot_by_token[first], self.slot_by_token[last]) >= 0
            )
            columns.append([column[is_pair] for column in (first, last, tag_paths, word_paths)])
        self.first, self.last, *self._paths = map(np.concatenate, zip(*columns, strict=True))
        is_nominal = self.match_tags("NOUN", "PRON")
        self._has_person = is_nominal[self.first] & is_finite[self.last]
        self._has_person |= is_finite[self.first] & is_nominal[self.last]

    def _expand_types(self, values: list[int] | list[bool]) -> Array:
        """Map one value for each word type to one for each token, plus the sentinel entry."""
        return np.array([*values, False])[self._positions.ids]

    def match_tags(self, *tags: str) -> Array:
        """Return the (tokens + 1,) mask of the tokens whose tag starts with one of `tags`."""
        return self._expand_types([item.tag.startswith(tags) for item in self._descriptions])

    @cached_property
    def is_same_phrase(self) -> Array:
        """(pairs,): whether both tokens and all between them can be in one noun phrase."""
        is_outside = ~self.match_tags("DET", "ADJ", "NOUN", "VERB_Part")
        is_contiguous = PrefixCounter(is_outside).count_between(self.first, self.last) == 0
        return is_contiguous & ~is_outside[self.first] & ~is_outside[self.last]

    def hash_features(self) -> Array:
        """Return the (pairs, templates) feature hashes."""
        return hash_templates(self._generate_templates())

    def _generate_templates(self) -> Iterator[tuple[Array, ...]]:
        first, last, (tag_path, word_path) = self.first, self.last, self._paths
        tags, words, confidence_bins = self._tags, self._words, self._confidence_bins
        tag_pair = hash_columns(tags[first], tags[last])
        # The token before a noun phrase indicates whether the phrase can be a subject.
        opener = self._positions.find_previous(~self.match_tags("DET", "ADJ", "ADV", "NUM"))[first]
        counts = hash_columns(
            *(
                PrefixCounter(self.match_tags(*group), 2).count_between(first, last)
                for group in _COUNTED_TAGS
            )
        )
        verb = self._positions.find_previous(self.match_tags("VERB"))[last]
        following = self._positions.right[last]
        yield (tag_pair, last - first)
        yield (tag_pair, counts)
        yield (tag_pair, counts, np.minimum(confidence_bins[first], confidence_bins[last]))
        yield (tag_pair, counts, tags[opener])
        yield (tag_pair, counts, tags[following])
        yield (tag_pair, counts, words[verb] * (verb > first))
        yield (tag_pair, counts, words[first])
        yield (tag_pair, counts, words[last])
        yield (tag_path,)
        yield (tag_path, tags[opener])
        yield (tag_path, tags[following])
        yield (word_path,)
        yield (word_path, words[opener])

    def _intern_states(self, bundle_sets: list[FeatureBundleSet]) -> Array:
        states = {bundles: state for state, bundles in enumerate(self._bundle_sets)}
        for bundles in bundle_sets:
            if bundles not in states:
                states[bundles] = len(self._bundle_sets)
                self._bundle_sets.append(bundles)
        return np.array([states[bundles] for bundles in bundle_sets], int)

    def compute_states(self, form_mask: Array) -> Array:
        """Return each token's state, if the slots have the forms of the (slots, forms) mask."""
        table, states = self.slots.candidate_indices, self._default_states.copy()
        states[self.slots.token_indices] = table[np.arange(len(table)), form_mask.argmax(1)]
        ambiguous = np.flatnonzero(form_mask.sum(1) > 1)
        unions = [
            frozenset[str]().union(
                *(self._bundle_sets[state] for state in table[slot, form_mask[slot]])
            )
            for slot in ambiguous
        ]
        states[self.slots.token_indices[ambiguous]] = self._intern_states(unions)
        return states

    def find_violations(self, pairs: Array, states: Array, other_states: Array) -> Array:
        """Return whether each of `pairs` disagrees, given its tokens' states in either order."""
        state_count = len(self._bundle_sets)
        keys = (states.astype(np.int64) * state_count + other_states) * 2 + self._has_person[pairs]
        unique_keys, inverse = np.unique(keys, return_inverse=True)
        violations = [
            self._states_disagree(key // 2 // state_count, key // 2 % state_count, key % 2)
            for key in unique_keys.tolist()
        ]
        return np.array(violations, bool)[inverse]

    def is_violated(self, pair: int, state: int, other_state: int) -> bool:
        return self._states_disagree(state, other_state, self._has_person[pair])

    def _states_disagree(self, state: int, other_state: int, has_person: int) -> bool:
        left, right = self._bundle_sets[state], self._bundle_sets[other_state]
        if has_person:
            left, right = add_default_person(left, "3"), add_default_person(right, "3")
        return not is_unifiable(left, right)

    def build_constraints(self, pairs: Array, states: Array) -> tuple[Array, Array, Array]:
        """Return a constraint for each slot at an end of `pairs`.

        The arrays hold its pair, its slot, and the (constraints, forms) mask of disagreeing forms.
        """
        tokens = np.concatenate([self.first[pairs], self.last[pairs]])
        other_tokens = np.concatenate([self.last[pairs], self.first[pairs]])
        is_slot = self.slot_by_token[tokens] >= 0
        pair_indices, slots = np.tile(pairs, 2)[is_slot], self.slot_by_token[tokens[is_slot]]
        table, other_states = self.slots.candidate_indices[slots], states[other_tokens[is_slot]]
        rows, forms = np.nonzero(table >= 0)
        violations = np.zeros(table.shape, bool)
        violations[rows, forms] = self.find_violations(
            pair_indices[rows], table[rows, forms], other_states[rows]
        )
        return pair_indices, slots, violations
