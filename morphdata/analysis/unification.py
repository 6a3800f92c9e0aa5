"""Unification of feature bundles, and the selection of forms by their features."""

from collections.abc import Mapping
from functools import lru_cache

from morphdata.lexicon.feature_bundles import (
    FeatureBundleSet,
    format_bundle,
    is_unifiable,
    parse_bundle,
)

NOMINATIVE: FeatureBundleSet = frozenset(["case=Nom"])
PLURAL: FeatureBundleSet = frozenset(["number=Plur"])


@lru_cache(2**16)
def unify(left: FeatureBundleSet, right: FeatureBundleSet) -> FeatureBundleSet:
    """Return the bundles that two agreeing words can have together. Empty if they disagree."""
    return frozenset(
        format_bundle({**parse_bundle(left_bundle), **parse_bundle(right_bundle)})
        for left_bundle in left
        for right_bundle in right
        if is_unifiable(frozenset([left_bundle]), frozenset([right_bundle]))
    )


@lru_cache(2**14)
def replace_value(bundles: FeatureBundleSet, feature: str, value: str) -> FeatureBundleSet:
    return frozenset(format_bundle({**parse_bundle(bundle), feature: value}) for bundle in bundles)


@lru_cache(2**14)
def select_features(bundles: FeatureBundleSet, features: tuple[str, ...]) -> FeatureBundleSet:
    """Return `bundles` without any feature that is not in `features`."""
    return frozenset(
        format_bundle({name: values[name] for name in features if name in values})
        for values in map(parse_bundle, bundles)
    )


@lru_cache(2**14)
def get_unique_value(bundles: FeatureBundleSet, feature: str) -> str | None:
    """Return the value of `feature` if all `bundles` have the same one."""
    values = {parse_bundle(bundle).get(feature) for bundle in bundles}
    return values.pop() if len(values) == 1 else None


def select_forms(
    forms: Mapping[str, FeatureBundleSet], target_bundles: FeatureBundleSet
) -> list[str]:
    """Return the `forms` that are correct for every one of `target_bundles`."""
    return [form for form, bundles in forms.items() if _unifies_with_each(bundles, target_bundles)]


@lru_cache(2**16)
def _unifies_with_each(bundles: FeatureBundleSet, target_bundles: FeatureBundleSet) -> bool:
    return all(is_unifiable(bundles, frozenset([target])) for target in target_bundles)
