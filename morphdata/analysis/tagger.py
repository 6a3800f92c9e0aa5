"""An unsupervised hidden Markov model tagger, trained with expectation maximization.

The lexicon gives the candidate tags of each word. Unambiguous words then determine the transition
probabilities, and the other forms of a lemma determine its frequency.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.files.records import from_stored, stored_keys, to_stored
from morphdata.lexicon.feature_bundles import FeatureBundleSet
from morphdata.lexicon.paradigms import InflectionClass, Paradigm
from morphdata.numeric.arrays import Array
from morphdata.numeric.jit import jit_kernel
from morphdata.numeric.reductions import find_max_index, sum_values

type Lookup = Callable[[str], list[tuple[Paradigm, int]]]

_OPEN_CLASSES = ("NOUN", "VERB", "ADJ", "PROPN")
_ITERATION_COUNT, _LEXICALIZED_STATE_COUNT = 5, 40
# Pseudocounts of a lemma that the text lacks, and of any capitalized word as a proper noun.
_UNSEEN_LEMMA_COUNT, _PROPER_NOUN_COUNT = 0.1, 0.003
_HINT_WEIGHT = 50.0  # Multiplies the emission probability of an external tagger's tag.
# Language-independent factors of the expected counts of tag bigrams. Without them, an article
# that is also a pronoun could be tagged as a pronoun before every noun.
_BIGRAM_PRIORS = {("PRON", "NOUN"): 0.01, ("PRON", "ADJ"): 0.1, ("PRON", "PROPN"): 0.01}
_BIGRAM_PRIORS |= {("DET", "VERB"): 0.01, ("NOUN", "NOUN"): 0.1, ("VERB", "NOUN"): 0.3}


class TagCandidate(NamedTuple):
    """One analysis of a word type."""

    state: str  # A tag with a verb form or a pronoun type, or `=word` for a frequent unknown word.
    lemma_key: str  # In `Tagger.lemma_counts`. Each form of a function word has its own.
    inflection_key: str  # In `Tagger.inflection_probabilities`.
    paradigm: Paradigm | None
    bundles: FeatureBundleSet


class TaggedText(NamedTuple):
    candidates: list[TagCandidate]
    candidate_indices: Array  # (token_count,)
    confidences: Array  # (token_count,): the posterior probability of the selected state.


def _get_state(inflection_class: InflectionClass) -> str:
    tag, *features = inflection_class.category.split("_")
    if tag == "VERB":
        # `Imp` is the imperative mood as the first feature, and the imperfect tense later.
        forms = ["Imp"] if features[:1] == ["Imp"] else []
        forms += [feature for feature in features if feature in ("Part", "Inf", "Ger")]
        return "_".join([tag, *forms[:1]])
    return "_".join([tag, *filter(str.islower, features)]) if tag == "PRON" else tag


@stored_keys("states", "transitions", "capitals", "totals", "counts", "shares")
@dataclass(frozen=True)
class Tagger:
    states: list[str]  # The first is the sentence boundary.
    transitions: Array  # (state_count, state_count)
    case_probabilities: Array  # (state_count, 3): sentence-initial, lowercase, capitalized.
    state_counts: Array
    lemma_counts: dict[str, float]
    inflection_probabilities: dict[str, float]  # Conditional on the tag.

    def to_json(self) -> dict[str, Any]:
        return {
            key: value.tolist() if isinstance(value, np.ndarray) else value
            for key, value in to_stored(self).items()
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Tagger:
        arrays = {
            key: np.array(content[key], float) for key in ("transitions", "capitals", "totals")
        }
        state_count = len(content["states"])
        shapes = [array.shape for array in arrays.values()]
        expected = [(state_count, state_count), (state_count, 3), (state_count,)]
        if shapes != expected:
            raise ValueError(f"the tagger's arrays have shapes {shapes}; expected {expected}")
        return from_stored(cls, content | arrays)

    @classmethod
    def fit(
        cls,
        text: TokenizedCorpus,
        lookup: Lookup,
        inflection_classes: Sequence[InflectionClass],
        extra_states: Sequence[str] = (),
    ) -> Tagger:
        frequencies = np.bincount(text.ids, minlength=len(text.types))
        unknown_counts = Counter[str]()
        for word, count in zip(text.types, frequencies.tolist(), strict=True):
            if word == word.lower() and not lookup(word):
                unknown_counts[word] += count
        listed_states = map(_get_state, inflection_classes)
        # Punctuation, and the function words that many lexicons lack, get a state each.
        states = ["", *sorted({"PROPN", "NUM", "X", *extra_states, *listed_states})]
        states += [f"={word}" for word, _ in unknown_counts.most_common(_LEXICALIZED_STATE_COUNT)]
        tags = [state.partition("_")[0] if "PRON" in state else state for state in states]
        priors = np.array(
            [[_BIGRAM_PRIORS.get((first, second), 1.0) for second in tags] for first in tags]
        )
        model = cls(states, priors, np.ones((len(states), 3)), np.ones(len(states)), {}, {})
        table = _CandidateTable(model, text.types, lookup)
        weights = initial_weights = table.compute_initial_weights(frequencies)
        cases, is_noun = _get_letter_cases(text), np.array(states)[table.states] == "NOUN"
        for _ in range(_ITERATION_COUNT):
            emissions = table.sum_by_state(weights / model.state_counts[table.states])
            *_, emission_counts, transition_counts, case_counts = model._compute_posteriors(
                text, emissions, cases, None
            )
            # Nouns keep their initial weights, or a plural would become a lemma of its own.
            weights = np.where(is_noun, initial_weights, weights)
            fractions = weights / table.sum_by_state(weights)[table.types, table.states]
            model = model._update_counts(
                table, fractions * emission_counts[table.types, table.states]
            )
            transition_counts, case_counts = transition_counts * priors + 0.1, case_counts + 0.1
            case_counts[:, 0] = 1
            case_counts[:, 1:] /= case_counts[:, 1:].sum(1)[:, None]
            transitions = transition_counts / transition_counts.sum(1)[:, None]
            model = replace(model, transitions=transitions, case_probabilities=case_counts)
            weights = np.array(list(map(model.estimate_count, table.candidates)))
        return model

    def _update_counts(self, table: _CandidateTable, expected_counts: Array) -> Tagger:
        lemmas, inflections, tags = (defaultdict[str, float](float) for _ in range(3))
        for candidate, count in zip(table.candidates, expected_counts.tolist(), strict=True):
            lemmas[candidate.lemma_key] += count
            inflections[candidate.inflection_key] += count
            tags[candidate.inflection_key.partition(" ")[0]] += count
        return replace(
            self,
            state_counts=np.bincount(table.states, expected_counts, len(self.states)) + 10,
            lemma_counts={key: round(count, 2) for key, count in lemmas.items() if count > 0.05},
            inflection_probabilities={
                key: (count + 0.1) / (tags[key.partition(" ")[0]] + 1)
                for key, count in inflections.items()
            },
        )

    def list_candidates(self, word: str, lookup: Lookup) -> list[TagCandidate]:
        """Return the analyses of `word`: at least one."""
        candidates = []
        for paradigm, form_index in lookup(word):
            shape = paradigm.inflection_class
            state = inflection_key = _get_state(shape)
            if state not in self.states:  # No training word has it.
                continue
            lemma_key = f"{shape.category} {paradigm.forms[form_index]}"
            if shape.tag in _OPEN_CLASSES:
                lemma_key = f"{shape.tag} {paradigm.lemma}"
                category = "" if shape.tag == "NOUN" else shape.category
                inflection_key = f"{shape.tag} {category} {shape.labels[form_index]}"
            bundles = shape.bundles[form_index]
            candidates.append(TagCandidate(state, lemma_key, inflection_key, paradigm, bundles))
        if candidates:
            return candidates
        if (state := f"={word.lower()}") not in self.states:
            state = "PROPN" if word[0].isupper() else "NUM" if word[0].isdigit() else "X"
        return [TagCandidate(state, state, state, None, frozenset())]

    def estimate_count(self, candidate: TagCandidate) -> float:
        """Return the expected count of `candidate` in the training text."""
        paradigm = candidate.paradigm
        count = self.lemma_counts.get(candidate.lemma_key, 0) + _UNSEEN_LEMMA_COUNT
        if (
            paradigm is not None
            and len(paradigm.forms) == 1
            and paradigm.inflection_class.tag != "VERB"
        ):
            return count
        return count * self.inflection_probabilities.get(candidate.inflection_key, 1e-4)

    def tag(self, text: TokenizedCorpus, lookup: Lookup, hints: Sequence[str] | None) -> TaggedText:
        """`hints` has an external tagger's tag for each token."""
        table = _CandidateTable(self, text.types, lookup)
        weights = np.array(list(map(self.estimate_count, table.candidates)))
        emissions = table.sum_by_state(weights / self.state_counts[table.states])
        cases = _get_letter_cases(text)
        states, confidences, *_ = self._compute_posteriors(text, emissions, cases, hints)
        # Within a state, prefer a larger paradigm, whose placeholder reveals less about the form.
        sizes = [len(item.paradigm.forms) if item.paradigm else 1 for item in table.candidates]
        order = np.argsort(weights * np.minimum(sizes, 6), kind="stable")
        best_indices = np.full(emissions.shape, len(order))
        best_indices[table.types[order], table.states[order]] = order
        proper_noun = TagCandidate("PROPN", "", "", None, frozenset())
        return TaggedText(
            [*table.candidates, proper_noun], best_indices[text.ids, states], confidences
        )

    def _compute_posteriors(
        self, text: TokenizedCorpus, emissions: Array, cases: Array, hints: Sequence[str] | None
    ) -> tuple[Array, ...]:
        tags = [state.partition("_")[0] for state in self.states]
        tag_ids = {tag: tags.index(tag) for tag in tags} | {"AUX": [*tags, "VERB"].index("VERB")}
        hint_ids = np.full(len(text.ids), -1)
        if hints is not None:
            hint_ids[:] = [tag_ids.get(tag, -1) for tag in hints]
        is_proper_noun = np.array(self.states) == "PROPN"
        counted = emissions, self.transitions, self.case_probabilities
        counts = (np.zeros(array.shape) for array in counted)
        outputs = np.zeros(len(text.ids), np.int64), np.zeros(len(text.ids)), *counts
        state_count, step_count = len(self.states), text.lengths.max(initial=0) + 2
        _run_forward_backward(
            np.array(text.ids),
            np.array(text.lengths),
            cases,
            hint_ids,
            emissions,
            self.transitions,
            self.case_probabilities,
            np.where(is_proper_noun, _PROPER_NOUN_COUNT / self.state_counts, 0),
            np.array([tag_ids[tag] for tag in tags]),
            outputs,
            np.empty((step_count, state_count)),
            np.empty((2, state_count)),
            np.empty(state_count, np.int64),
        )
        return outputs


class _CandidateTable:
    """The candidates of all word types of a text, each with its type index and its state index."""

    def __init__(self, tagger: Tagger, words: Sequence[str], lookup: Lookup):
        by_word = [tagger.list_candidates(word, lookup) for word in words]
        state_ids = {state: index for index, state in enumerate(tagger.states)}
        self.candidates = [candidate for candidates in by_word for candidate in candidates]
        self.types = np.repeat(np.arange(len(words)), list(map(len, by_word)))
        self.states = np.array([state_ids[candidate.state] for candidate in self.candidates], int)
        self._words, self._state_count = words, len(state_ids)

    def sum_by_state(self, weights: Array) -> Array:
        """Return the (type_count, state_count) sums of the candidates' `weights`."""
        sums = np.zeros((len(self._words), self._state_count))
        np.add.at(sums, (self.types, self.states), weights)
        return sums

    def compute_initial_weights(self, frequencies: Array) -> Array:
        """Weight each candidate by the frequency of the other forms of its lemma."""
        counts = (frequencies / np.bincount(self.types))[self.types].tolist()
        forms = [self._words[index].lower() for index in self.types.tolist()]
        lemma_counts, form_counts = Counter[str](), Counter[tuple[str, str]]()
        for candidate, form, count in zip(self.candidates, forms, counts, strict=True):
            lemma_counts[candidate.lemma_key] += count
            form_counts[candidate.lemma_key, form] += count
        weights = []
        for candidate, form in zip(self.candidates, forms, strict=True):
            tag, count = candidate.state.partition("_")[0], lemma_counts[candidate.lemma_key] + 1
            if tag in _OPEN_CLASSES:
                count -= form_counts[candidate.lemma_key, form]
            tag_prior = 0.1 if tag == "VERB" else 1 if tag in (*_OPEN_CLASSES, "ADV") else 10
            is_rare_mood = candidate.state == "VERB_Imp" or "_Sub" in candidate.inflection_key
            weights.append(count * tag_prior * (0.1 if is_rare_mood else 1))
        return np.array(weights)


def _get_letter_cases(text: TokenizedCorpus) -> Array:
    """Return each token's column of `Tagger.case_probabilities`."""
    type_cases = [2 if word.istitle() else int(word.islower()) for word in text.types]
    continues_sentence = np.array([word[0].isalnum() or word == "," for word in text.types], bool)
    cases = np.array(type_cases, int)[text.ids]
    cases[1:] *= continues_sentence[text.ids[:-1]]
    cases[text.starts[text.lengths > 0]] = 0
    return cases


@jit_kernel
def _run_forward_backward(
    type_ids: Array,
    lengths: Array,
    cases: Array,
    hint_ids: Array,
    emissions: Array,
    transitions: Array,
    case_probabilities: Array,
    capitalized_emissions: Array,
    state_tag_ids: Array,
    outputs: tuple[Array, ...],
    forward: Array,
    posteriors_by_parity: Array,
    states: Array,
) -> None:
    """Fill `outputs` with each token's best state and its posterior, then the expected counts.

    The counts have the shapes of `emissions`, `transitions` and `case_probabilities`. The last
    three arguments are buffers of shapes (steps, states), (2, states) and (states,).
    """
    best_states, confidences, emission_counts, transition_counts, case_counts = outputs
    state_count, start = len(transitions), 0
    for length in lengths:
        for step in range(length + 2):
            for state in range(state_count):
                forward[step, state] = 0
        forward[0, 0] = 1
        for step in range(1, length + 2):
            token, values = start + step - 1, forward[step]
            for previous in range(state_count):
                probability = forward[step - 1, previous]
                if probability:
                    for state in range(state_count):
                        values[state] += probability * transitions[previous, state]
            for state in range(state_count):
                if step <= length:
                    emission = emissions[type_ids[token], state]
                    emission += capitalized_emissions[state] * (cases[token] == 2)
                    emission *= _HINT_WEIGHT if state_tag_ids[state] == hint_ids[token] else 1.0
                    values[state] *= emission * case_probabilities[state, cases[token]]
                elif state:  # A line ends in state 0.
                    values[state] = 0
            total = sum_values(values)
            for state in range(state_count):
                values[state] /= total
        next_posteriors = forward[length + 1]
        for step in range(length, -1, -1):
            posteriors, active_count = posteriors_by_parity[step & 1], 0
            for state in range(state_count):
                posteriors[state], states[active_count] = 0, state
                active_count += forward[step, state] != 0
            for next_state in range(state_count):
                if not next_posteriors[next_state]:
                    continue
                total = 0.0
                for current in states[:active_count]:
                    total += forward[step, current] * transitions[current, next_state]
                for current in states[:active_count]:
                    count = next_posteriors[next_state] * forward[step, current]
                    count = count * transitions[current, next_state] / total
                    posteriors[current] += count
                    transition_counts[current, next_state] += count
            next_posteriors = posteriors
            if step:
                token, best_state = start + step - 1, find_max_index(posteriors)
                best_states[token], confidences[token] = best_state, posteriors[best_state]
                for current in states[:active_count]:
                    emission_counts[type_ids[token], current] += posteriors[current]
                    case_counts[current, cases[token]] += posteriors[current]
        start += length
