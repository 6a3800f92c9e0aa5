"""One model's scores on a set of pairs, and the accuracies derived from them (docs/formats.md)."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from morphdata.errors import InputError
from morphdata.files.output import write_csv
from morphdata.files.records import get_key_table, read_records, stored_keys
from morphdata.numeric.arrays import Array
from morphdata.options import validate_option
from morphdata.report.table import PValue, Record, Table
from morphdata.statistics.bootstrap import GroupedSamples
from morphdata.statistics.significance import apply_holm_correction
from morphoscope.contrast.labels import assign_distinct_names
from morphoscope.contrast.pair_formats import get_feature
from morphoscope.contrast.results import ContrastResults, Run
from morphoscope.contrast.types import PER_TOKEN, SUMMED, Pair

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAIRS_FILE = "pairs.csv"
# The fields that `summary` groups by, in order. A numeric one has the lower bound of each bin.
_GROUP_FIELDS: dict[str, Sequence[int] | None] = {
    "category": None,
    "subcategory": None,
    "language": None,
    "antecedent_location": None,
    "antecedent_distance": (0, 1, 2, 3, 4),
    "distance": (0, 1, 2, 3, 4, 7, 16),
    "frequency": (0, 1, 10, 100, 1_000, 10_000),
}
# Columns that are written only if some pair has a value.
_OPTIONAL_KEYS = (
    *("subcategory", "language", "item", "source_context", "target_context"),
    *("antecedent_distance", "antecedent_location"),
)


@stored_keys(
    *("source", "reference", "contrastive", "category", "distance", "line", "word", "changed"),
    *("controller", "frequency", "changed_frequency", *_OPTIONAL_KEYS),
    *("reference_logprob", "contrastive_logprob", "right", "baseline", "right_summed"),
    *("right_per_token", "reference_tokens", "contrastive_tokens"),
)
@dataclass(frozen=True, kw_only=True)
class ScoredPair(Pair):
    """A row of `pairs.csv`. The fields have the names of its documented columns."""

    reference_logprob: float
    contrastive_logprob: float
    right: int | None  # 1 or 0, by `Run.convention`. None if the pair is excluded.
    baseline: float  # The frequency baseline's outcome: 1, 0, or 0.5 for a tie.
    right_summed: int | None = None
    # None in results that were written before these three columns existed.
    right_per_token: int | None = None
    reference_tokens: int | None = None  # The number of terms in `reference_logprob`.
    contrastive_tokens: int | None = None


@dataclass(frozen=True, repr=False)
class Scores(ContrastResults):
    """The result of `score`.

    Accuracy is over items. An item is a set of pairs with one `Pair.item`, or else a single pair.
    It is correct if all of its pairs are, and is excluded if any of them is.

    Attributes:
        run: The model, the settings, and the counts of used and excluded pairs.
        pairs: Each input pair with its log-probabilities, in input order.
    """

    run: Run
    pairs: list[ScoredPair]

    @property
    def rows(self) -> list[ScoredPair]:
        return self.pairs

    @cached_property
    def _key_table(self) -> dict[str, str]:
        return {
            key: name
            for key, name in get_key_table(ScoredPair).items()
            if key not in _OPTIONAL_KEYS
            or any(getattr(pair, name) is not None for pair in self.pairs)
        }

    def _get_rows(self) -> Iterable[Mapping[str, Any]]:
        columns = self._key_table.items()
        return ({key: getattr(pair, name) for key, name in columns} for pair in self.pairs)

    @cached_property
    def _item_indices(self) -> Array:
        """(pairs,): the index of each pair's item, in order of first occurrence."""
        indices: dict[object, int] = {}
        keys = (
            index if pair.item is None else str(pair.item) for index, pair in enumerate(self.pairs)
        )
        return np.array([indices.setdefault(key, len(indices)) for key in keys])

    @cached_property
    def _items(self) -> list[ScoredPair]:
        """The first pair of each item."""
        return [self.pairs[index] for index in np.unique(self._item_indices, return_index=True)[1]]

    def _get_item_minimum(self, name: str) -> Array:
        """Return (items,) minima of a field. None is NaN, and propagates."""
        minima = np.full(len(self._items), np.inf)
        values = np.array([getattr(pair, name) for pair in self.pairs], float)
        with np.errstate(invalid="ignore"):
            np.minimum.at(minima, self._item_indices, values)
        return minima

    @cached_property
    def _outcomes(self) -> dict[str, Array]:
        """Map each convention that the results have to its (items,) outcomes."""
        fields = {SUMMED: "right_summed", PER_TOKEN: "right_per_token"}
        outcomes = {
            convention: self._get_item_minimum(name)
            for convention, name in (fields | {self.run.convention: "right"}).items()
        }
        return {
            convention: values
            for convention, values in outcomes.items()
            if convention == self.run.convention or not np.isnan(values).all()
        }

    @cached_property
    def _is_used(self) -> Array:
        return ~np.isnan(self._outcomes[self.run.convention])

    @cached_property
    def _baseline(self) -> Array:
        """(items,): the baseline chooses at random among the sentences that tie for first."""
        tie_counts = np.bincount(self._item_indices, [pair.baseline == 0.5 for pair in self.pairs])
        return (self._get_item_minimum("baseline") > 0) / (1 + tie_counts)

    @cached_property
    def _samples(self) -> GroupedSamples:
        return GroupedSamples(item.source or item.reference for item in self._items)

    @property
    def _has_items(self) -> bool:
        return "item" in self._key_table

    def has_used_items(self) -> bool:
        return bool(self._is_used.any())

    def _group_items(self, field: str) -> Iterator[tuple[str, Array]]:
        """Yield the name and the (items,) mask of each value or bin of `field`."""
        values = [getattr(item, field) for item in self._items]
        if bounds := _GROUP_FIELDS[field]:
            bins = [-1 if value is None else bisect_right(bounds, value) - 1 for value in values]
            names = [_format_bin(bounds, index) for index in range(len(bounds))]
            return _create_masks(names, np.array(bins))
        return _group_by_name(values)

    def _count_samples(self, mask: Array) -> Record:
        pair_count = int(mask[self._item_indices].sum())
        return {"pairs": pair_count} | ({"items": int(mask.sum())} if self._has_items else {})

    def _summarize_items(self, mask: Array) -> Record | None:
        """Return the accuracy of the used items in the (items,) `mask`, if there are any."""
        if not (mask := mask & self._is_used).any():
            return None
        outcomes = self._outcomes[self.run.convention]
        estimate = self._samples.estimate_proportion(outcomes, mask)
        return {
            **self._count_samples(mask),
            "accuracy": estimate.value,
            "95% from": estimate.low,
            "to": estimate.high,
            **{name: float(values[mask].mean()) for name, values in self._outcomes.items()},
            "commoner form": float(self._baseline[mask].mean()),
            "p": PValue(self._samples.compare(outcomes, self._baseline, mask)[1]),
        }

    @cached_property
    def summary(self) -> list[Record]:
        """The rows of `summary.csv`: the accuracy of all items, and of each group."""
        records = [{"by": "all", "group": "all"} | (self._summarize_items(self._is_used) or {})]
        for field in _GROUP_FIELDS:
            if field == "language" and len({item.language for item in self._items}) == 1:
                continue
            for name, mask in self._group_items(field):
                if record := self._summarize_items(mask):
                    records.append({"by": field.replace("_", " "), "group": name} | record)
        return records

    def to_table(self) -> Table:
        """Return `summary` for display, in which the column `commoner form` is `baseline`."""
        table = super().to_table()
        header = ["baseline" if name == "commoner form" else name for name in table.header]
        return replace(table, header=header)

    def summarize_features(self) -> dict[str, Record]:
        """Return the accuracy for each grammatical feature, with the columns of `summary`."""
        groups = _group_by_name([get_feature(item) for item in self._items])
        return {name: record for name, mask in groups if (record := self._summarize_items(mask))}

    def notes(self) -> list[str]:
        """Return sentences that explain the table. The first is specific to this model."""
        is_monolingual = self.pairs[0].source is None
        resampled_side = "reference" if is_monolingual else "source"
        example = f" One of its translations: {self.run.example}" if self.run.example else ""
        notes = [
            f"Pairs: {self.run.format_counts()}.{example}",
            f"Accuracy, its interval and p compare {self.run.convention} log-probabilities. "
            "A sum favors the side with fewer tokens.",
            f"Intervals and tests resample {resampled_side} sentences.",
            "p tests an accuracy against the baseline of choosing the more frequent form, "
            "uncorrected.",
        ]
        if is_monolingual:
            notes.append("Monolingual pairs are scored without a source or a prompt.")
        if self._has_items:
            notes.append("An item is correct only if its reference beats all its contrastives.")
        has_context = not {"source_context", "target_context"}.isdisjoint(self._key_table)
        if not has_context and any(item.antecedent_distance for item in self._items):
            notes.append(
                "Without --source-context and --target-context, the model does not see "
                "antecedents at a distance above 0."
            )
        return notes

    def plot(self, *others: Scores) -> Figure:
        """Plot the accuracy of each group, with its 95% interval.

        Args:
            *others: The scores of other systems, to draw beside these.

        Returns:
            A matplotlib figure with one row for each row of `summary`.
        """
        from morphoscope.contrast.figures import plot_accuracy  # Imports matplotlib.

        return plot_accuracy(
            [self, *(validate_option("others", other, Scores) for other in others)]
        )

    def compare(self, *others: Scores) -> Table:
        """Run paired tests between every two systems, on the items that both use.

        Args:
            *others: Scores of the same pairs. They may differ in model, prompt, context or
                `monolingual`.

        Returns:
            A table with a row for each two systems and each category: the difference in
            accuracy, its 95% interval, p, and p after Holm's correction.
        """
        for other in others:
            digests = (
                self.run.dataset_digest,
                validate_option("others", other, Scores).run.dataset_digest,
            )
            if digests[0] != digests[1]:
                raise InputError(
                    "only scores of the same pairs can be compared, but the digests of the pairs "
                    f"are {digests[0]} and {digests[1]}"
                )
        return Table.from_records(run_paired_tests(assign_distinct_names([self, *others])))

    def write(self, directory: Path) -> None:
        super().write(directory)
        rows = (list(row.values()) for row in self._get_rows())
        write_csv(directory / PAIRS_FILE, list(self._key_table), rows)

    @classmethod
    def read(cls, folder: str | Path) -> Scores:
        """Read stored scores.

        Args:
            folder: The output directory of `score`.

        Returns:
            The scores as they were written.
        """
        run, path = Run.read(Path(folder)), Path(folder, PAIRS_FILE)
        pairs, expected_count = list(read_records(path, ScoredPair)), sum(run.counts.values())
        if len(pairs) != expected_count:
            counts = f"it has {len(pairs):,}, expected {expected_count:,}"
            raise InputError(f"has lost or gained rows since it was written: {counts}", path)
        if run.convention == SUMMED:  # Earlier releases wrote only `right`.
            pairs = [replace(pair, right_summed=pair.right) for pair in pairs]
        return cls(run, pairs)


def _group_by_name(values: Sequence[str | None]) -> Iterator[tuple[str, Array]]:
    names = sorted({value for value in values if value is not None})
    indices: dict[str | None, int] = {name: index for index, name in enumerate(names)}
    return _create_masks(names, np.array([indices.get(value, -1) for value in values]))


def _create_masks(names: Sequence[str], indices: Array) -> Iterator[tuple[str, Array]]:
    return ((name, indices == index) for index, name in enumerate(names))


def _format_bin(bounds: Sequence[int], index: int) -> str:
    if index + 1 == len(bounds):
        return f"{bounds[index]:,}+"
    first, last = bounds[index], bounds[index + 1] - 1
    return f"{first:,}" if first == last else f"{first:,}–{last:,}"


def run_paired_tests(systems: Sequence[Scores]) -> list[Record]:
    """Test every two systems that scored the same pairs, with Holm's correction for each two.

    Systems with different conventions are compared on summed log-probabilities.
    """
    all_records: list[Record] = []
    for first, second in combinations(systems, 2):
        if first.run.dataset_digest != second.run.dataset_digest:
            continue
        is_shared = first._is_used & second._is_used
        is_same_convention = first.run.convention == second.run.convention
        convention = first.run.convention if is_same_convention else SUMMED
        outcomes = first._outcomes[convention], second._outcomes[convention]
        records, p_values = list[Record](), []
        for category, category_mask in [("all", is_shared), *first._group_items("category")]:
            if (mask := category_mask & is_shared).any():
                difference, p_value = first._samples.compare(*outcomes, mask)
                p_values.append(p_value)
                records.append(
                    {
                        "system": first.run.system,
                        "against": second.run.system,
                        "category": category,
                        **first._count_samples(mask),
                        "difference": difference.value,
                        "95% from": difference.low,
                        "to": difference.high,
                        "p": PValue(p_value),
                    }
                )
        for record, p_value in zip(records, apply_holm_correction(p_values), strict=True):
            all_records.append(record | {"corrected p": PValue(p_value)})
    return all_records
