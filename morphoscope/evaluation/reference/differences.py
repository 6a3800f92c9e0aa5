"""Find the fewest features that explain why two forms of a lemma differ."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import product

from morphdata.languages.tokens import UNSPECIFIED
from morphdata.lexicon.feature_bundles import FeatureBundleSet, is_unifiable, parse_bundle

type Differences = Mapping[str, tuple[str, str]]  # The expected and the actual value, by feature.

# They break ties: `die Hund` has the wrong gender, and not the wrong number.
_COSTS = {"gender": 1.0, "case": 1.1, "number": 1.2, "tense": 1.25, "mood": 1.35, "verbform": 1.5}
_DEFAULT_COST, _CONTEXT_COST, _MISSING_COST = 1.3, 0.45, 0.01


@lru_cache(2**16)
def find_differences(
    expected_bundles: FeatureBundleSet,
    actual_bundles: FeatureBundleSet,
    expected_context: FeatureBundleSet = UNSPECIFIED,
    actual_context: FeatureBundleSet = UNSPECIFIED,
) -> Differences:
    """Compare the closest pair of an expected and an actual bundle.

    Of two pairs with equally many differences, the closer is the one whose bundles unify with
    `expected_context` and `actual_context`. A context never removes a difference.
    """
    options = []
    for expected, actual in product(sorted(expected_bundles), sorted(actual_bundles)):
        expected_values, actual_values = parse_bundle(expected), parse_bundle(actual)
        differences = {
            name: (value, actual_values[name])
            for name, value in expected_values.items()
            if actual_values.get(name, value) != value
        }
        if "verbform" in differences:
            differences = {"verbform": differences["verbform"]}
        elif "mood" in differences:  # Each mood has its own tenses.
            differences.pop("tense", None)
        if not differences:
            return {}
        cost = sum(_COSTS.get(name, _DEFAULT_COST) for name in differences)
        cost += _MISSING_COST * len(expected_values.keys() - actual_values.keys())
        for bundle, context in ((expected, expected_context), (actual, actual_context)):
            cost += _CONTEXT_COST * (not is_unifiable(frozenset([bundle]), context))
        options.append((cost, differences))
    return min(options, key=lambda option: option[0])[1] if options else {}
