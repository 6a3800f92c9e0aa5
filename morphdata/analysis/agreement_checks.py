"""`AgreementCheck`: an agreement relation, with the features in which its words disagree."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

from morphdata.analysis.unification import select_features
from morphdata.languages.tokens import Token
from morphdata.lexicon.feature_bundles import FeatureBundleSet, is_unifiable

RELATIONS = ("determiner-noun", "adjective-noun", "subject-verb", "predicate-subject")
DETERMINER_NOUN, ADJECTIVE_NOUN, SUBJECT_VERB, PREDICATE_SUBJECT = RELATIONS
# Where either of two features explains a violation, the earlier one is reported.
CHECKED_FEATURES = ("gender", "case", "number", "person")


@dataclass(frozen=True, slots=True)
class AgreementCheck:
    """A relation that requires agreement, whether or not its words agree.

    Attributes:
        relation: One of `RELATIONS`.
        controller: The noun or the subject. For a predicate without a known subject, its copula.
        dependent: The determiner, adjective, participle or finite verb.
        violated_features: Empty if the words agree. Otherwise the fewest of `CHECKED_FEATURES`
            that explain the violation, or `declension` for an adjective whose ending cannot
            follow its determiner.
    """

    relation: str
    controller: Token
    dependent: Token
    violated_features: tuple[str, ...]


@lru_cache(2**16)
def find_violated_features(
    left: FeatureBundleSet, right: FeatureBundleSet, features: tuple[str, ...] = CHECKED_FEATURES
) -> tuple[str, ...]:
    """Return the fewest of `features` without which `left` and `right` unify in the others."""
    for count in range(len(features)):
        for ignored in combinations(features, count):
            remaining = tuple(feature for feature in features if feature not in ignored)
            if is_unifiable(select_features(left, remaining), right):
                return ignored
    return features
