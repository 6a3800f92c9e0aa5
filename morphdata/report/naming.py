"""Distinct labels for results with the same name, from the attributes that differ."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

DIGEST_LENGTH = 6


class Label(NamedTuple):
    name: str
    qualifiers: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(self.qualifiers)})" if self.qualifiers else self.name


def create_labels(
    names: Sequence[str],
    attribute_levels: Sequence[Sequence[Mapping[str, str | None]]],
    fallbacks: Sequence[str],
) -> list[Label]:
    """Qualify each repeated name with the attributes that differ between its results.

    Each of `attribute_levels` has one mapping for each result, and is used only for results that
    the earlier levels leave with one label. So is `fallbacks`, such as their directories.
    """
    labels = list(map(Label, names))
    for attributes in attribute_levels:
        groups = defaultdict(list)
        for label, values in zip(labels, attributes, strict=True):
            groups[label].append(values)
        for index, (label, values) in enumerate(zip(labels, attributes, strict=True)):
            qualifiers = (
                f"{key} {value}"
                for key, value in values.items()
                if value and any(other.get(key) != value for other in groups[label])
            )
            labels[index] = Label(label.name, (*label.qualifiers, *qualifiers))
    counts = Counter(labels)
    return [
        Label(label.name, (*label.qualifiers, fallback)) if counts[label] > 1 else label
        for label, fallback in zip(labels, fallbacks, strict=True)
    ]


def name_digests(named_digests: Sequence[tuple[str | None, str | None]]) -> list[str | None]:
    """Return one name for each digest, from (file name, digest) pairs.

    A file name that is missing, or that several digests share, gets the digest's start.
    """
    names: dict[str | None, str | None] = {}
    for name, digest in named_digests:
        names[digest] = names.get(digest) or name
    counts = Counter(names.values())
    for digest, name in names.items():
        if digest and (not name or counts[name] > 1):
            names[digest] = " ".join(filter(None, [name, digest[:DIGEST_LENGTH]]))
    return [names[digest] if digest else name for name, digest in named_digests]
