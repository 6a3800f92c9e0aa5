"""Find the agreement relations of a sentence in which the controller determines the form."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

from morphdata.analysis.noun_phrases import NounPhrase, find_attachment_sites
from morphdata.analysis.subjects import Subject, find_predicatives
from morphdata.analysis.unification import get_unique_value, unify
from morphdata.analysis.word_analyzer import WordAnalyzer
from morphdata.languages.base import Language
from morphdata.languages.tokens import Token, get_token
from morphdata.lexicon.feature_bundles import FeatureBundleSet, get_feature_values, is_unifiable

type Relation = Literal["determiner-noun", "adjective-noun", "subject-verb"]

_NOMINAL_FEATURES = ("gender", "number", "case")


@dataclass(frozen=True)
class Agreement:
    """A dependent that agrees with its controller.

    Attributes:
        relation: The relation type. A predicative adjective is in `adjective-noun`.
        controller: The noun or the subject.
        dependent: The determiner, adjective, participle or finite verb.
        features: The features in which it must agree: `gender`, `number`, `case` or `person`.
        bundles: The feature bundles that the dependent has in this context.
        allowed_bundles: All bundles that would be grammatical, given an ambiguous controller.
    """

    relation: Relation
    controller: Token
    dependent: Token
    features: tuple[str, ...]
    bundles: FeatureBundleSet
    allowed_bundles: FeatureBundleSet


def find_agreements(
    analyzer: WordAnalyzer,
    tokens: Sequence[Token],
    phrases: Sequence[NounPhrase],
    subjects: Sequence[Subject],
) -> list[Agreement]:
    """Return the relations whose dependent is confidently tagged and has some feature."""
    agreements = list(_find_phrase_agreements(analyzer, tokens, phrases))
    for subject in subjects:
        agreements += _find_subject_agreements(analyzer.language, tokens, phrases, subject)
    return [item for item in agreements if item.dependent.is_confident and item.features]


def _create_agreement(
    relation: Relation,
    controller: Token,
    dependent: Token,
    features: Sequence[str],
    bundles: FeatureBundleSet,
    allowed_bundles: FeatureBundleSet,
) -> Agreement:
    marked_features = tuple(feature for feature in features if get_feature_values(bundles, feature))
    return Agreement(relation, controller, dependent, marked_features, bundles, allowed_bundles)


def _find_phrase_agreements(
    analyzer: WordAnalyzer, tokens: Sequence[Token], phrases: Sequence[NounPhrase]
) -> Iterator[Agreement]:
    for phrase_index, phrase in enumerate(phrases):
        if not phrase.is_confident:
            continue
        noun, allowed = phrase.head, unify(phrase.head.bundles, phrase.governed_case)
        for determiner in phrase.determiners:
            yield _create_agreement(
                "determiner-noun", noun, determiner, _NOMINAL_FEATURES, phrase.bundles, allowed
            )
        if analyzer.has_case:  # The noun alone seldom determines the case.
            for determiner in phrase.determiners:
                allowed = unify(allowed, determiner.bundles)
        for modifier in phrase.modifiers:
            is_postnominal = modifier.index > noun.index
            sites = find_attachment_sites(tokens, phrases, phrase_index) if is_postnominal else []
            site_bundles = frozenset().union(*(site.bundles or site.head.bundles for site in sites))
            if is_unifiable(site_bundles, modifier.bundles):
                continue  # It may modify an earlier noun.
            features: Sequence[str] = _NOMINAL_FEATURES
            start = (sites[-1] if sites else phrase).first_index
            # Two nouns may share a plural adjective, and two singular adjectives a plural noun.
            if any(token.tag == "CCONJ" for token in tokens[start : phrase.last_index + 2]):
                features = () if sites else ("gender", "case")
            yield _create_agreement(
                "adjective-noun", noun, modifier, features, phrase.bundles, allowed | site_bundles
            )


def _find_subject_agreements(
    language: Language, tokens: Sequence[Token], phrases: Sequence[NounPhrase], subject: Subject
) -> Iterator[Agreement]:
    head, verb, number = subject.head, subject.verb, get_unique_value(subject.bundles, "number")
    if head.lemma in language.collectives or not number:
        return
    if may_agree_with_complement(language, tokens, phrases, subject):
        return
    # In some languages, a plural noun such as `the Spaniards` may take a first-person verb.
    features = ("number",) if subject.phrase and number != "Sing" else ("number", "person")
    bundles = unify(subject.bundles, verb.bundles)
    yield _create_agreement("subject-verb", head, verb, features, bundles, subject.bundles)
    # After a reflexive or an object pronoun, participle agreement follows other rules.
    if head.tag == "NOUN" and get_token(tokens, verb.index - 1).tag != "PRON":
        for token in find_predicatives(language, tokens, verb):
            bundles = unify(subject.bundles, token.bundles)
            yield _create_agreement(
                "adjective-noun", head, token, ("gender", "number"), bundles, head.bundles
            )


def may_agree_with_complement(
    language: Language, tokens: Sequence[Token], phrases: Sequence[NounPhrase], subject: Subject
) -> bool:
    """A verb may agree with a predicative noun, or with the complement of a quantity."""
    if (phrase := subject.phrase) is None:
        return False
    number = get_unique_value(subject.bundles, "number")
    # Only a phrase that starts within two tokens after the subject or the verb matters.
    start, end = (
        bisect_right(phrases, index, key=attrgetter("first_index"))
        for index in (
            min(phrase.last_index, subject.verb.index),
            max(phrase.last_index, subject.verb.index) + 2,
        )
    )
    others = [
        other for other in phrases[start:end] if get_unique_value(other.bundles, "number") != number
    ]
    if language.is_copula(subject.verb) or not language.copulas:
        if any(token.tag == "NUM" for token in tokens[phrase.first_index : subject.head.index]):
            return True
        if any(
            0 < other.first_index - subject.verb.index <= 2 and not other.has_preposition
            for other in others
        ):
            return True
    is_partitive = any(
        0 < other.first_index - phrase.last_index <= 2 and other.has_preposition for other in others
    )
    return is_partitive and number == "Sing" and not language.collectives
