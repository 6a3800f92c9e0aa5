"""Decide, for each feature of each reference word, whether the hypothesis has its value."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from morphdata.analysis.disambiguation import NOMINAL_FEATURES, DisambiguatedSentence, Word
from morphdata.analysis.noun_phrases import NounPhrase
from morphdata.analysis.unification import select_features, unify
from morphdata.languages.tokens import UNSPECIFIED, Token, get_token
from morphdata.lexicon.feature_bundles import FeatureBundleSet, get_feature_values, is_unifiable
from morphoscope.evaluation.reference.alignment import Alignment
from morphoscope.evaluation.reference.differences import Differences, find_differences

_DECLENSION = "declension"

type _Results = Mapping[str, tuple[str, str] | None]  # None: the feature is not covered.


class FeatureComparison(NamedTuple):
    """One feature of one reference word. Spans are character offsets in the line."""

    word_class: str
    feature: str
    expected: str | None  # One value, or two as in `Acc,Nom`. None if more are possible.
    actual: str | None  # None if the feature is not covered.
    reference_span: tuple[int, int]
    hypothesis_span: tuple[int, int] | None  # None if no word is aligned.

    @property
    def is_covered(self) -> bool:
        return self.actual is not None

    @property
    def is_error(self) -> bool:
        return self.actual is not None and self.actual != self.expected


class SentenceComparison(NamedTuple):
    reference_index: int  # Of the closest reference, whose words `features` describes.
    features: list[FeatureComparison]


def compare_sentences(
    hypothesis: DisambiguatedSentence, references: Sequence[DisambiguatedSentence]
) -> SentenceComparison:
    """Compare a hypothesis with the closest of its references.

    Args:
        hypothesis: One line of a system's output.
        references: One or more translations of the same source, from the same analyzer.

    Returns:
        A result for each feature for which a word of the closest reference inflects. A value that
        another reference confirms is correct.
    """
    results = [_compare_words(Alignment(hypothesis, reference)) for reference in references]
    if len(results) == 1:
        return SentenceComparison(0, results[0])
    correct_values = [
        {(item.hypothesis_span, item.feature): item.actual for item in items if _is_correct(item)}
        for items in results
    ]
    # The text breaks ties, so that the order of the references has no effect.
    index = max(
        range(len(results)),
        key=lambda index: (
            len(correct_values[index]),
            sum(item.is_covered for item in results[index]) * 2 - len(results[index]),
            references[index].text,
        ),
    )
    features = results[index]
    for item_index, item in enumerate(features):
        key = item.hypothesis_span, item.feature
        confirmed_values = [values[key] or "" for values in correct_values if key in values]
        if confirmed_values and not _is_correct(item):
            value = min(confirmed_values)
            features[item_index] = item._replace(expected=value, actual=value)
    return SentenceComparison(index, features)


def _is_correct(item: FeatureComparison) -> bool:
    return item.is_covered and not item.is_error


def _compare_words(alignment: Alignment) -> list[FeatureComparison]:
    reference, hypothesis_tokens = alignment.reference, alignment.hypothesis.tokens
    language, comparisons = reference.disambiguator.analyzer.language, []
    for token, word in zip(reference.tokens, reference.words, strict=True):
        if not (inflection := word.inflection):
            continue
        phrase = reference.phrases_by_index.get(token.index)
        if phrase and phrase.head is token:
            phrase = None
        if token.tag == "ADJ" and "case" in inflection and language.get_declension([]):
            declension = language.get_declension(phrase.determiners) if phrase else None
            inflection = {**inflection, _DECLENSION: declension or "Variable"}
        results: _Results | None = None
        hypothesis_span, reference_span = None, (token.start, token.end)
        if (match := alignment.links.get(token.index)) is not None:
            hypothesis_token = hypothesis_tokens[match]
            hypothesis_span = hypothesis_token.start, hypothesis_token.end
            if phrase and alignment.find_head(token.index, phrase) is None:
                results = None  # Another noun has its own gender and number.
            elif hypothesis_token.lower == token.lower:
                results = {}
            else:
                results = _compare_forms(alignment, token, word, phrase, inflection)
        for feature, values in inflection.items():
            expected = values if values.count(",") < 2 else None
            actual = None if results is None else expected
            if results and feature in results:
                expected, actual = results[feature] or (expected, None)
            comparisons.append(
                FeatureComparison(
                    word.word_class, feature, expected, actual, reference_span, hypothesis_span
                )
            )
    return comparisons


def _compare_forms(
    alignment: Alignment,
    token: Token,
    word: Word,
    phrase: NounPhrase | None,
    inflection: Mapping[str, str],
) -> _Results | None:
    """Compare two forms of a lemma. `phrase` is that of a determiner or an attributive adjective.

    Returns:
        The features that are wrong or not covered, or None if none is covered.
    """
    hypothesis, index = alignment.hypothesis, token.index
    other = hypothesis.tokens[alignment.links[index]]
    if _is_reference_error(alignment, token, other):
        return None
    bundles = alignment.substitutions.get(index) or _get_bundles(hypothesis, other, word)
    if other.tag == "DET" == token.tag and other.paradigms:
        bundles |= other.bundles  # It has the features of `la` in `el agua`.
    context = _get_context(alignment, token, other, phrase)
    differences = find_differences(word.bundles, bundles, actual_context=context)
    if differences and phrase and hypothesis.disambiguator.treebank_counts is not None:
        # A treebank attests only some analyses of even a frequent form.
        differences = _find_number_change(word.bundles, bundles, context) or differences
    if "verbform" in differences and not other.tag.startswith("VERB"):
        return None  # It is a homograph of a form of the verb.
    results: dict[str, tuple[str, str] | None] = {
        name: None for name in inflection if not get_feature_values(bundles, name)
    }
    if not differences and not hypothesis.disambiguator.has_all_readings(other.text):
        # Guessed analyses may include the expected one by chance, so use the best guess alone.
        readings = hypothesis.disambiguator.get_readings(other.text)
        best = next((item for item in readings if item.lexeme[0] == word.word_class), None)
        if best is None or not alignment.is_parallel(index):
            return None
        if not (differences := find_differences(word.bundles, best.bundles)):
            return None
    if _DECLENSION in inflection and not differences:
        results[_DECLENSION] = _compare_declensions(
            alignment, token, word, phrase, inflection[_DECLENSION]
        )
    errors = _select_errors(alignment, token, word, bundles, differences)
    if phrase and errors != differences and not is_unifiable(bundles, context):
        # It disagrees with its own noun or preposition, whatever the reference has chosen.
        disagreements = find_differences(context, bundles, expected_context=word.bundles)
        errors = (
            {**errors, **disagreements} if _is_attributive(alignment, token, phrase) else errors
        )
    elif errors != differences:
        for check in hypothesis.violations:
            if other in (
                check.dependent,
                check.controller if check.relation != "subject-verb" else None,
            ):
                names = differences.keys() & check.violated_features
                errors = {**errors, **{name: differences[name] for name in names}}
    return results | dict.fromkeys(differences) | dict(errors)


def _find_number_change(
    expected: FeatureBundleSet, actual: FeatureBundleSet, context: FeatureBundleSet
) -> Differences:
    """Return the difference in number, if the noun of `context` has it and `actual` can agree."""
    expected, actual, context = (
        select_features(bundles, ("number",)) for bundles in (expected, actual, context)
    )
    if is_unifiable(context, expected):
        return {}
    return find_differences(expected, unify(actual, context))


def _is_reference_error(alignment: Alignment, token: Token, other: Token) -> bool:
    """Whether `token` violates agreement in the reference, while `other` agrees."""
    reference, hypothesis = alignment.reference, alignment.hypothesis
    if phrase := reference.phrases_by_index.get(token.index):
        members = (phrase.head, *phrase.determiners, *phrase.modifiers)
        return (
            not phrase.bundles
            and all(reference.disambiguator.has_all_readings(item.text) for item in members)
            and _has_consistent_phrase(hypothesis, other)
        )
    return any(check.dependent is token for check in reference.violations) and not any(
        check.dependent is other for check in hypothesis.violations
    )


def _has_consistent_phrase(sentence: DisambiguatedSentence, token: Token) -> bool:
    phrase = sentence.phrases_by_index.get(token.index)
    return bool(phrase and phrase.bundles and token.bundles != UNSPECIFIED)


def _get_bundles(hypothesis: DisambiguatedSentence, token: Token, word: Word) -> FeatureBundleSet:
    """Return all that `token` can express as a form of `word`, which no context can explain."""
    lexemes = hypothesis.possible_lexemes[token.index]
    return frozenset[str]().union(*(lexemes.get(lexeme, ()) for lexeme in word.lexemes))


def _get_context(
    alignment: Alignment, token: Token, other: Token, phrase: NounPhrase | None
) -> FeatureBundleSet:
    """Return the bundles that the hypothesis's noun phrase allows for `other`."""
    hypothesis = alignment.hypothesis
    if phrase is None:
        other_phrase = hypothesis.phrases_by_index.get(other.index)
        return (other_phrase and other_phrase.bundles) or UNSPECIFIED
    head = hypothesis.tokens[alignment.links[phrase.head.index]]
    noun = alignment.reference.words[phrase.head.index]
    bundles = _get_bundles(hypothesis, head, noun)
    bundles = unify(bundles, select_features(noun.bundles, ("gender",))) or bundles
    bundles = select_features(bundles, NOMINAL_FEATURES) or UNSPECIFIED
    if not hypothesis.disambiguator.has_all_readings(head.text):
        bundles = select_features(bundles, ("gender", "number"))
    language = hypothesis.disambiguator.analyzer.language
    return unify(bundles, language.get_governed_case(hypothesis.tokens, other.index)) or bundles


def _is_attributive(alignment: Alignment, token: Token, phrase: NounPhrase) -> bool:
    """Whether the link of `token` must agree with the noun that the reference has."""
    hypothesis = alignment.hypothesis
    other, head = (hypothesis.tokens[alignment.links[item.index]] for item in (token, phrase.head))
    if not phrase.is_confident or head.tag != "NOUN" or other.index > head.index:
        return False
    if token.tag == "DET" == get_token(hypothesis.tokens, other.index - 1).tag:
        return False
    if _has_consistent_phrase(hypothesis, other):
        return False  # The noun may be a homograph of the reference's.
    following = get_token(hypothesis.tokens, head.index + 1)
    if following.tag in ("NOUN", "PROPN", "X") or following.lower == "-":
        return False  # It may start a compound.
    language = hypothesis.disambiguator.analyzer.language
    if token.tag == "DET":
        return language.is_determiner_of(hypothesis.tokens, other, head)
    return language.is_modifier_of(hypothesis.tokens, other, head)


def _select_errors(
    alignment: Alignment,
    token: Token,
    word: Word,
    bundles: FeatureBundleSet,
    differences: Differences,
) -> Differences:
    """Return the `differences` that no other choice of words explains."""
    if not differences:
        return differences
    index, errors = token.index, dict(differences)
    is_in_phrase = index in alignment.reference.phrases_by_index
    if not alignment.is_parallel(index):
        # The gender of a noun that has several is that of its referent, in any construction.
        is_referential = is_in_phrase and _has_variable_gender(alignment, index)
        if (
            is_referential
            and "gender" in errors
            and not is_unifiable(select_features(bundles, ("gender",)), word.bundles)
        ):
            return {"gender": errors["gender"]}
        return {}
    if len(set(alignment.get_prepositions(index))) > 1:
        errors.pop("case", None)
        errors.pop("verbform", None)
    if not is_in_phrase and (
        not alignment.has_same_antecedents(index) or _lacks_noun(alignment, token)
    ):
        for name in ("gender", "number", "person"):
            errors.pop(name, None)
    return errors


def _lacks_noun(alignment: Alignment, token: Token) -> bool:
    """Whether `token` and its link may be determiners of a noun outside their lines."""
    tokens, other = (
        alignment.reference.tokens,
        alignment.hypothesis.tokens[alignment.links[token.index]],
    )
    is_last = all(item.tag == "PUNCT" for item in tokens[token.index + 1 :])
    return is_last and "DET" in token.possible_tags & other.possible_tags


def _has_variable_gender(alignment: Alignment, index: int) -> bool:
    head = alignment.reference.phrases_by_index[index].head
    return "gender" in alignment.reference.words[head.index].inflection


def _compare_declensions(
    alignment: Alignment, token: Token, word: Word, phrase: NounPhrase | None, declension: str
) -> tuple[str, str] | None:
    """Compare two forms of an adjective that can have equal feature values."""
    hypothesis, reference, links = alignment.hypothesis, alignment.reference, alignment.links
    is_determined = (phrase and phrase.determiners) or alignment.is_parallel(token.index)
    if not is_determined or len(set(alignment.get_prepositions(token.index))) > 1:
        return None
    offset = links[token.index] - token.index
    for determiner in phrase.determiners if phrase else ():
        if get_token(hypothesis.tokens, determiner.index + offset).lower != determiner.lower:
            return None
    if phrase and hypothesis.tokens[links[phrase.head.index]].lower != phrase.head.lower:
        return None
    expected_bundles = _get_bundles(reference, token, word)
    actual_bundles = _get_bundles(hypothesis, hypothesis.tokens[links[token.index]], word)
    if get_feature_values(expected_bundles, "degree") != get_feature_values(
        actual_bundles, "degree"
    ):
        return None
    return declension, declension if actual_bundles == expected_bundles else f"Non{declension}"
