"""Feature bundles: combinations of agreement features, written as `case=Nom|number=Sing`.

Stored models hash these strings, so their format is fixed.
"""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import product

type FeatureBundleSet = frozenset[str]  # All the bundles that one form can express.

AGREEMENT_FEATURES = ("person", "case", "number", "gender")
# Values that sort first, and so name the classes of ambiguous forms.
_VALUE_ORDER = ("Sing", "Plur", "Nom", "Acc", "Dat", "Gen", "Masc", "Fem", "Neut")


def format_bundle(values: Mapping[str, str]) -> str:
    return "|".join(f"{name}={value}" for name, value in sorted(values.items()))


@cache
def parse_bundle(bundle: str) -> Mapping[str, str]:
    return dict(pair.split("=") for pair in bundle.split("|") if pair)


def expand_bundles(values: Mapping[str, Iterable[str]]) -> FeatureBundleSet:
    """Return the Cartesian product of the features' values."""
    return frozenset(
        format_bundle(dict(zip(values, combination, strict=True)))
        for combination in product(*values.values())
    )


def get_feature_values(bundles: FeatureBundleSet, feature: str) -> frozenset[str]:
    """Return the values that `feature` has in any of the bundles."""
    return frozenset(filter(None, (parse_bundle(bundle).get(feature) for bundle in bundles)))


def has_feature_values(bundles: FeatureBundleSet, **values: str) -> bool:
    """Return whether one bundle has all the feature `values`."""
    return any(values.items() <= parse_bundle(bundle).items() for bundle in bundles)


@lru_cache(2**16)
def is_unifiable(left: FeatureBundleSet, right: FeatureBundleSet) -> bool:
    """Return whether a bundle of `left` and one of `right` match in all their common features."""
    return any(
        all(right_values.get(name, value) == value for name, value in left_values.items())
        for left_values, right_values in product(map(parse_bundle, left), map(parse_bundle, right))
    )


@lru_cache(2**14)
def add_default_person(bundles: FeatureBundleSet, person: str) -> FeatureBundleSet:
    """Add `person` to the bundles that have none."""
    return frozenset(
        format_bundle({"person": person, **parse_bundle(bundle)}) for bundle in bundles
    )


def get_sort_key(bundle: str) -> list[tuple[int, str]]:
    """Order bundles by number, case and the other features. An absent value sorts first."""
    values = parse_bundle(bundle)
    names = ["number", "case", *sorted(values.keys() - {"number", "case"})]
    return [
        (_VALUE_ORDER.index(value) if value in _VALUE_ORDER else 99 * bool(value), value)
        for value in (values.get(name, "") for name in names)
    ]


def format_class_label(bundle: str, inherent_features: Iterable[str] = ()) -> str:
    """Return a label such as `Dat.Sing.Fem`, without the `inherent_features`."""
    values = {
        name: value for name, value in parse_bundle(bundle).items() if name not in inherent_features
    }
    names = [*AGREEMENT_FEATURES, *sorted(values.keys() - set(AGREEMENT_FEATURES))]
    return ".".join(values[name] for name in names if name in values) or "Bare"


@lru_cache(2**14)
def summarize_bundles(bundles: FeatureBundleSet) -> tuple[str, ...]:
    """Return a string such as `number=Plur,Sing` for each agreement feature."""
    return tuple(
        f"{name}={','.join(sorted(get_feature_values(bundles, name)))}"
        for name in AGREEMENT_FEATURES
    )
