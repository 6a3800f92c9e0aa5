"""Allow for the analyses that a lexicon lacks if it was read from treebanks alone."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache

from morphdata.analysis.unification import select_features, unify
from morphdata.languages.tokens import Token
from morphdata.lexicon.feature_bundles import FeatureBundleSet, is_unifiable

_SUFFIX_LENGTH = 2
_MIN_COMPLETE_COUNT = 30  # A rarer form may have analyses that the treebanks do not attest.
_MIN_SUFFIX_FRACTION = 0.04  # Of the distinct analyses with a tag and a suffix.
_OPEN_TAGS = ("NOUN", "ADJ", "VERB", "VERB_Part")


class FormStatistics:
    """The frequencies of a treebank's forms, and the bundles that each suffix expresses."""

    def __init__(self, analysis_counts: Mapping[tuple[str, str, str], int]):
        """`analysis_counts` has the tokens by lowercase form, tag and bundle, or is empty."""
        self.analysis_counts, self._form_counts = analysis_counts, Counter[str]()
        bundle_counts = defaultdict[tuple[str, str], Counter[str]](Counter)
        for (form, tag, bundle), count in analysis_counts.items():
            self._form_counts[form] += count
            if tag in _OPEN_TAGS:
                bundle_counts[tag, form[-_SUFFIX_LENGTH:]][bundle] += 1
        self._suffix_bundles = {
            key: _select_frequent_bundles(counts) for key, counts in bundle_counts.items()
        }

    def get_count(self, token: Token) -> int:
        return self._form_counts.get(token.lower, 0)

    def get_bundles(self, token: Token, held_out_bundle: str | None = None) -> FeatureBundleSet:
        """Return the bundles of `token` and, if it is rare, those of its suffix.

        Args:
            token: A tagged word.
            held_out_bundle: For a token of the treebanks, its annotation. It is left out if no
                other token attests it, as if `token` came from new text.
        """
        bundles = token.bundles
        if self.analysis_counts.get((token.lower, token.tag, held_out_bundle or "")) == 1:
            bundles = _remove_bundle(bundles, held_out_bundle or "")
        suffix_bundles = self._suffix_bundles.get((token.tag, token.lower[-_SUFFIX_LENGTH:]))
        if not suffix_bundles or self.get_count(token) >= _MIN_COMPLETE_COUNT:
            return bundles
        return _add_bundles(bundles, suffix_bundles, token.tag == "NOUN")

    def describe_token(self, token: Token, *, is_held_out: bool = False) -> list[str]:
        """Return indicator features of the risk that an analysis of `token` is missing."""
        count = max(self.get_count(token) - is_held_out, 0)
        group = f"{token.tag} count={min(count.bit_length(), 5)}"
        suffix = token.lower[-_SUFFIX_LENGTH:]
        return [group, f"{group} {suffix[-1]}", f"{token.tag} suffix={suffix}"]


def _select_frequent_bundles(counts: Counter[str]) -> FeatureBundleSet:
    """Return the frequent bundles that have as many features as the most frequent one."""
    min_count, [(first, _)] = _MIN_SUFFIX_FRACTION * counts.total(), counts.most_common(1)
    return frozenset(
        bundle
        for bundle, count in counts.items()
        if count >= min_count and bundle.count("=") >= first.count("=") > 0
    )


def _remove_bundle(bundles: FeatureBundleSet, removed_bundle: str) -> FeatureBundleSet:
    removed = frozenset([removed_bundle])
    remaining = frozenset(item for item in bundles if not is_unifiable(frozenset([item]), removed))
    return remaining or bundles


@lru_cache(2**14)
def _add_bundles(
    bundles: FeatureBundleSet, added_bundles: FeatureBundleSet, keeps_gender: bool
) -> FeatureBundleSet:
    if keeps_gender:
        inflections = select_features(added_bundles, ("case", "number"))
        added_bundles = unify(inflections, select_features(bundles, ("gender",)))
    return bundles | added_bundles
