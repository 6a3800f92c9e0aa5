"""Synthetic errors that resemble real ones."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from random import Random
from typing import NamedTuple
from unicodedata import combining, normalize

from ddag_morph.corrector.analyzer import Candidate, CorrectorAnalyzer, WordContext
from ddag_morph.corrector.features import Line, find_changed_features
from morphdata.lexicon.feature_bundles import (
    FeatureBundleSet,
    get_feature_values,
    is_unifiable,
)
from morphdata.sequences import count_common_prefix

# Relative error rates. Nouns and pronouns control agreement, so they are rarely the wrong word.
_CLASS_RATES = {"nouns": 0.45, "pronouns": 0.4, "verbs": 0.6, "participles": 1.3, "adjectives": 1.3}
_MODIFIER_CLASSES = ("determiners", "adjectives", "participles")
_PHRASE_PROBABILITY, _ATTRACTION_PROBABILITY, _REFERENT_PROBABILITY = 0.4, 0.3, 0.3
_ATTRACTION_DISTANCE, _REFERENT_DISTANCE = 4, 5
_UNACCENTED_LINE_PROBABILITY = 0.08
# Of an edit of one final letter, and of one that changes the person or several features.
_SHORT_EDIT_WEIGHT, _RARE_EDIT_WEIGHT = 1.5, 0.3
_NOUN_ERROR_DISTANCE, _ADJACENT_ERROR_PROBABILITY = 2, 0.1


class _Distribution(NamedTuple):
    rate: float  # Relative to the line's error rate.
    candidates: Sequence[Candidate]
    cumulative_weights: list[float]
    noun_bundles: FeatureBundleSet | None  # If the word is most often a noun.


class Corrupter:
    """Replaces words by other forms of their paradigms, frequent and similar forms more often."""

    def __init__(self, analyzer: CorrectorAnalyzer, seed: int):
        self._analyzer, self._rng = analyzer, Random(seed)
        self._get_distribution = cache(self._create_distribution)

    def _create_distribution(self, context: WordContext) -> _Distribution:
        def weigh_form(form: str) -> float:
            return float((self._analyzer.word_counts[form.lower()] + 0.5) ** 0.5)

        candidates, weights, rate = self._analyzer.list_candidates(context), [], 0.0
        for candidate in candidates:
            names = find_changed_features(candidate.old_bundles, candidate.new_bundles)
            weight = weigh_form(candidate.text) * (candidate.paradigm_probability + 0.02)
            stem_length = count_common_prefix(context.word, candidate.text)
            distance = max(len(context.word), len(candidate.text)) - stem_length
            weight *= _SHORT_EDIT_WEIGHT if distance < 2 else 1
            weights.append(weight * (_RARE_EDIT_WEIGHT if names[1:] or "person" in names else 1))
            rate += weights[-1] * _CLASS_RATES.get(candidate.word_class, 1)
        # A rare form is replaced by a frequent one more often than the reverse.
        rate *= 2 / (sum(weights) + weigh_form(context.word))
        noun_bundles = None
        for paradigm, bundles, _ in self._analyzer.weigh_analyses(context.word)[:1]:
            noun_bundles = bundles if paradigm.inflection_class.tag == "NOUN" else None
        return _Distribution(rate, candidates, list(accumulate(weights)), noun_bundles)

    def corrupt_line(self, line: Line, error_rate: float) -> Line:
        """Return `line` with errors in about `error_rate` of its inflecting words."""
        if not error_rate:
            return line._replace(expected_words=line.words)
        random, errors = self._rng.random, dict[int, Candidate]()
        words = list(map(self._get_distribution, self._analyzer.list_contexts(line.words)))
        for index, word in enumerate(words):
            if not word.candidates or index in errors:
                continue
            if random() < error_rate * word.rate:
                errors[index] = self._rng.choices(
                    word.candidates, cum_weights=word.cumulative_weights
                )[0]
                if random() < _PHRASE_PROBABILITY:
                    errors |= _spread_over_phrase(words, index, errors[index])
            elif random() < error_rate * _ATTRACTION_PROBABILITY:
                errors |= _attract_to_noun(words, index)
        # Independent errors in a noun and beside it would teach two edits where one suffices.
        for index in [index for index, error in errors.items() if error.word_class == "nouns"]:
            nearby = range(index - _NOUN_ERROR_DISTANCE, index + _NOUN_ERROR_DISTANCE + 1)
            if len(errors.keys() & nearby) > 1 and random() > _ADJACENT_ERROR_PROBABILITY:
                errors.pop(index)
        # A consistent change of a referent is an error only in view of the source.
        if line.source_words and random() < _REFERENT_PROBABILITY:
            errors |= self._change_referent(words)
        line = self._apply_errors(line, errors)
        return _remove_accents(line) if random() < _UNACCENTED_LINE_PROBABILITY else line

    def _change_referent(self, words: Sequence[_Distribution]) -> dict[int, Candidate]:
        """Change the gender of a pronoun, and of the predicates that follow it."""

        def is_gender_change(candidate: Candidate, *word_classes: str) -> bool:
            names = find_changed_features(candidate.old_bundles, candidate.new_bundles)
            is_likely = candidate.paradigm_probability > 0.3
            return is_likely and candidate.word_class in word_classes and names == ("gender",)

        pronouns = [
            (index, candidate)
            for index, word in enumerate(words)
            for candidate in word.candidates
            if is_gender_change(candidate, "pronouns")
        ]
        if not pronouns:
            return {}
        start, pronoun = self._rng.choice(pronouns)
        errors = {start: pronoun}
        for index, word in enumerate(words[start + 1 :][:_REFERENT_DISTANCE], start + 1):
            if word.noun_bundles:
                break
            for candidate in word.candidates:
                if is_gender_change(candidate, "adjectives", "participles") and is_unifiable(
                    candidate.new_bundles, pronoun.new_bundles
                ):
                    errors[index] = candidate
        return errors

    def _apply_errors(self, line: Line, errors: dict[int, Candidate]) -> Line:
        """Spell the errors with their contractions, which join and split words."""
        contract, words, expected = self._analyzer.language.contract, list[str](), list[str]()
        for index, original in enumerate(line.words):
            error = errors.get(index)
            word = error.text if error else original
            is_determiner = error and error.word_class == "determiners"
            if " " in word:
                # For `du` written as `de la`, the correction is `le`, which then contracts.
                preposition, word = word.split(" ", 1)
                for candidate in self._analyzer.list_candidates(WordContext(word, False, False)):
                    if contract(preposition.lower(), candidate.text) == original.lower():
                        words.append(preposition)
                        expected.append(preposition)
                        original = candidate.text
                        break
                else:
                    word = original
            elif is_determiner and words and (contraction := contract(words[-1].lower(), word)):
                word = self._analyzer.match_case(words.pop(), contraction)
                original = f"{expected.pop()} {original}"
            if error and words and index - 1 not in errors:
                words[-1] = expected[-1] = self._analyzer.respell_word(words[-1], original, word)
            words.append(word)
            expected.append(original)
        return Line(words, line.source_words, expected)


def _remove_accents(line: Line) -> Line:
    """Misspell the correct words. A missing accent can look like another form, but must stay."""
    words, expected_words = list(line.words), list(line.expected_words)
    for index, word in enumerate(words):
        if word == expected_words[index]:
            letters = normalize("NFD", word)
            base_letters = "".join(letter for letter in letters if not combining(letter))
            words[index] = expected_words[index] = normalize("NFC", base_letters) or word
    return Line(words, line.source_words, expected_words)


def _spread_over_phrase(
    words: Sequence[_Distribution], start: int, error: Candidate
) -> dict[int, Candidate]:
    """Make the other modifiers of a phrase agree with the error at `start`."""
    errors = {}
    for step in (-1, 1) if error.word_class in _MODIFIER_CLASSES else ():
        for index in range(start + step, start + 4 * step, step):
            if not 0 <= index < len(words) or (step < 0 and error.word_class == "determiners"):
                break
            if words[index].noun_bundles:
                continue
            matches = [
                candidate
                for candidate in words[index].candidates
                if candidate.word_class in _MODIFIER_CLASSES
                and is_unifiable(candidate.old_bundles, error.old_bundles)
                and is_unifiable(candidate.new_bundles, error.new_bundles)
            ]
            if not matches or (step > 0 and matches[0].word_class == "determiners"):
                break
            # Adjacent modifiers often get the same ending.
            errors[index] = max(matches, key=lambda match: match.text[-1] == error.text[-1])
    return errors


def _attract_to_noun(words: Sequence[_Distribution], index: int) -> dict[int, Candidate]:
    """Make a verb or an adjective agree with the nearest preceding noun, if it does not."""
    preceding = reversed(words[max(index - _ATTRACTION_DISTANCE, 0) : index])
    if bundles := next(filter(None, (word.noun_bundles for word in preceding)), None):
        for candidate in words[index].candidates:
            if (
                candidate.word_class in ("verbs", "adjectives", "participles")
                and candidate.paradigm_probability > 0.3
                and "3" in (get_feature_values(candidate.new_bundles, "person") or "3")
                and is_unifiable(candidate.new_bundles, bundles)
                and not is_unifiable(candidate.old_bundles, bundles)
            ):
                return {index: candidate}
    return {}
