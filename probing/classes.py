"""Selecting and merging a feature's classes, and excluding those with too few word types."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from morphdata.annotation.label_sources import get_class_name
from morphdata.errors import InputError

# In the training dump. A split trains on half of a class's word types.
MIN_CLASS_TYPES = 30
# In a small text the threshold is lower: the size of the largest class, divided by this ratio.
_MAX_SIZE_RATIO = 3
# Below this count, a class is excluded from any dump: a split would test under five of its types.
_ABSOLUTE_MIN_TYPES = 10


@dataclass(frozen=True)
class ClassSelection:
    """`classes` has names, and `merges` has `OLD=NEW` pairs. Either may start with `FEATURE:`.

    A name is the one that results show, or the Universal Dependencies value, in any letter case.
    """

    classes: Sequence[str] = ()
    merges: Sequence[str] = ()

    def __post_init__(self) -> None:
        for merge in self.merges:
            if len(sides := merge.split("=")) != 2 or not all(map(str.strip, sides)):
                raise InputError(f"merge_classes takes OLD=NEW, such as Ptan=plural, not {merge!r}")

    def get_renaming(self, feature: str, names: Collection[str]) -> dict[str, str]:
        """Return the merged name of each of `names`."""
        targets: dict[str, str] = {}
        for old_name, new_name in (merge.split("=") for merge in self.merges):
            if name := _match_class(old_name, feature, names):
                target = _match_class(new_name, feature, names) or _strip_feature(new_name, feature)
                if targets.setdefault(name, target) != target:
                    raise InputError(f"merge_classes has two targets for {name!r}")
        for name, target in targets.items():
            if targets.get(target, target) != target:
                raise InputError(f"merge_classes merges {name!r} into {target!r}, and that again")
        return {name: targets.get(name, name) for name in names}

    def get_selected(self, feature: str, names: Collection[str]) -> set[str]:
        """Return those of the merged `names` that are selected. Empty means no selection."""
        return {name for item in self.classes if (name := _match_class(item, feature, names))}

    def validate_names(self, names_by_feature: Mapping[str, Collection[str]]) -> None:
        """Raise for a name that is a class of no feature, before or after merging."""
        merged_names = {
            feature: set(self.get_renaming(feature, names).values())
            for feature, names in names_by_feature.items()
        }
        old_names = [merge.split("=")[0] for merge in self.merges]
        for items, valid_names in ((old_names, names_by_feature), (self.classes, merged_names)):
            for item in items:
                if not any(
                    _match_class(item, feature, valid_names[feature]) for feature in valid_names
                ):
                    listing = "; ".join(
                        f"{feature}: {', '.join(sorted(valid_names[feature]))}"
                        for feature in valid_names
                    )
                    raise InputError(f"there is no class {item!r}; the classes are {listing}")


def _strip_feature(item: str, feature: str) -> str:
    item = item.strip()
    return item[len(feature) + 1 :] if item.lower().startswith(f"{feature}:") else item


def _match_class(item: str, feature: str, names: Collection[str]) -> str | None:
    item = _strip_feature(item, feature)
    spellings = {item.casefold(), get_class_name(feature, item.capitalize()).casefold()}
    return next((name for name in sorted(names) if name.casefold() in spellings), None)


def find_small_classes(type_counts: Sequence[Mapping[str, int]]) -> dict[str, int]:
    """Return the classes with too few word types to estimate, each with its smallest count.

    `type_counts` has every class's count in the training dump, and in a separate test dump.
    """
    small_classes: dict[str, int] = {}
    for index, counts in enumerate(type_counts):
        # A test dump only evaluates a class, and the score's interval reflects its size.
        min_count = 0 if index else min(MIN_CLASS_TYPES, max(counts.values()) / _MAX_SIZE_RATIO)
        for name, count in counts.items():
            if count < max(min_count, _ABSOLUTE_MIN_TYPES):
                small_classes[name] = min(count, small_classes.get(name, count))
    return dict(sorted(small_classes.items()))


def format_small_classes(small_classes: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in small_classes.items())
