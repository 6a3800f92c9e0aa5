"""The results of activation patching, for each edit and on average (docs/formats.md)."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from morphdata.dump.layers import get_layer_sort_key
from morphdata.errors import InputError
from morphdata.files.archive import read_archive
from morphdata.files.records import read_records, stored_keys, write_records
from morphdata.numeric.arrays import Array
from morphdata.options import validate_option
from morphdata.report.signature import parse_signature
from morphdata.report.table import PValue, Record, Table
from morphdata.statistics.bootstrap import GroupedSamples
from morphoscope.contrast.patching.forms import TranslationChange
from morphoscope.contrast.patching.site_results import (
    Ablation,
    Agreement,
    SiteEffect,
    measure_agreement,
    tabulate_ablations,
    tabulate_top_sites,
)
from morphoscope.contrast.results import ContrastResults, Run
from morphoscope.contrast.types import SourceEdit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EDITS_FILE, OUTCOMES_FILE, DIRECTIONS_FILE = "edits.csv", "outcomes.csv", "directions.npz"
SITES_FILE, ABLATION_FILE = "sites.csv", "ablation.csv"
UNPATCHED, CEILING, STATES = "nothing", "edited source", "states"
MIN_TRAINING_EDITS = 20  # Edits that change a form, in each half of the lemmas.
_PHRASE_ROLES = ["head", "determiner", "modifier"]
POSITIONS = {role: [role] for role in _PHRASE_ROLES}
POSITIONS |= {"phrase": _PHRASE_ROLES, "rest": ["rest"], "all": [*_PHRASE_ROLES, "rest"]}
CHANGED_FORM = "changed form"  # The position on the target side.
_TABLE_COLUMNS = [
    *("method", "layer", "position", "dimensions", "edits", "random flips", "flips"),
    *("ceiling flips", "random shift", "shift", "ceiling shift"),
]


@stored_keys(
    *("line", "lemma", "value", "changed_value", "source", "edited_source", "roles", "translation"),
    *("edited_translation", "changed_translation", "form", "changed_form"),
)
@dataclass(frozen=True, kw_only=True)
class TranslatedEdit:
    """A row of `edits.csv`."""

    line: int
    lemma: str
    value: str
    changed_value: str
    source: str
    edited_source: str
    roles: str
    translation: str
    edited_translation: str
    changed_translation: str | None = None  # None unless the translation responds to the edit.
    # These are None unless the target lexicon decides that a word changes its form.
    form: str | None = None
    changed_form: str | None = None

    @property
    def is_undecided(self) -> bool:
        """Whether the translation responds, but no analysis shows that the feature changes."""
        return self.changed_translation is not None and self.form is None

    @classmethod
    def from_edit(
        cls,
        edit: SourceEdit,
        translation: str,
        edited_translation: str,
        response: TranslationChange | None,
    ) -> TranslatedEdit:
        return cls(
            line=edit.line_number,
            lemma=edit.lemma,
            value=edit.value,
            changed_value=edit.changed_value,
            source=" ".join(edit.words),
            edited_source=" ".join(edit.edited_words),
            roles=" ".join(edit.roles),
            edited_translation=edited_translation,
            **(vars(response) if response else {"translation": translation}),
        )


@stored_keys(
    *("line", "method", "layer", "position", "dimensions", "random", "translation_logprob"),
    *("changed_logprob", "flipped"),
)
@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A row of `outcomes.csv`: the effect of one patch on one edit's translation."""

    line: int
    method: str
    layer: str | None = None
    position: str | None = None
    dimensions: int | None = None
    random: int  # 1 for the random baseline: a random change of the same norm.
    translation_logprob: float
    changed_logprob: float
    flipped: int | None  # None for an undecided edit, and on the target side.


class _Condition(NamedTuple):
    method: str
    layer: str | None = None
    position: str | None = None
    dimensions: int | None = None


class _Effects(NamedTuple):
    """Shape (edits,). An edit without a response has NaN log-odds, and never flips."""

    log_odds: Array
    flips: Array


@dataclass(frozen=True, repr=False)
class Patches(ContrastResults):
    """The results of `morphoscope.patch`.

    Attributes:
        run: The system, its signature, and the counts of the edits by status.
        edits: The rows of `edits.csv`.
        outcomes: The rows of `outcomes.csv`.
        directions: By method and size, an array of shape (2, hidden_size, dimensions) with an
            orthonormal basis for each half of the lemmas.
        sites: The rows of `sites.csv`, one for each attention head and MLP.
        ablations: The rows of `ablation.csv`.
    """

    run: Run
    edits: list[TranslatedEdit]
    outcomes: list[Outcome]
    directions: dict[str, Array] = field(default_factory=dict)
    sites: list[SiteEffect] = field(default_factory=list)
    ablations: list[Ablation] = field(default_factory=list)

    @property
    def agreement(self) -> Agreement | None:
        """The agreement of attribution patching with exact patching, over the top sites."""
        return measure_agreement(self.sites)

    @cached_property
    def _has_target_lexicon(self) -> bool:
        return "forms" in parse_signature(self.run.signature)

    @cached_property
    def _has_flips(self) -> bool:
        """Undecided edits all change their translation, so omitting most would bias a flip rate."""
        undecided_count = sum(edit.is_undecided for edit in self.edits)
        decided_count = sum(edit.form is not None for edit in self.edits)
        return self._has_target_lexicon and undecided_count <= decided_count

    @property
    def rows(self) -> list[Outcome]:
        return self.outcomes

    @cached_property
    def _effects(self) -> dict[tuple[_Condition, int], _Effects]:
        """By condition, and by 1 for its random baseline or 0 for the patch itself."""
        edit_count = len(self.edits)
        indices = {edit.line: index for index, edit in enumerate(self.edits)}
        effects: dict[tuple[_Condition, int], _Effects]
        effects = defaultdict(lambda: _Effects(np.full(edit_count, np.nan), np.zeros(edit_count)))
        for row in self.outcomes:
            condition = _Condition(row.method, row.layer, row.position, row.dimensions)
            log_odds, flips = effects[condition, row.random]
            log_odds[indices[row.line]] = row.changed_logprob - row.translation_logprob
            flips[indices[row.line]] = row.flipped or 0
        return effects

    @cached_property
    def summary(self) -> list[Record]:
        conditions = {condition for condition, _ in self._effects} - {_Condition(UNPATCHED)}
        conditions.add(_Condition(CEILING))
        records = list(map(self._summarize_condition, sorted(conditions, key=_get_sort_key)))
        if any(condition.position == CHANGED_FORM for condition in conditions):
            for record in (record for record in records if record["method"] != CEILING):
                record["side"] = "target" if record["position"] == CHANGED_FORM else "source"
        return records

    def _summarize_condition(self, condition: _Condition) -> Record:
        """The condition and its controls use the edits that have a word in its position."""
        lemmas = GroupedSamples(edit.lemma for edit in self.edits)
        roles = set(POSITIONS.get(condition.position or "", ()))
        has_position = np.array(
            [not roles or bool({"rest", *edit.roles.split()} & roles) for edit in self.edits]
        )
        patched, baseline = self._effects[condition, 0], self._effects[condition, 1]
        unpatched, ceiling = (self._effects[_Condition(name), 0] for name in (UNPATCHED, CEILING))
        record: Record = condition._asdict() | {"edits": int(has_position.sum())}
        is_counted = has_position & [not edit.is_undecided for edit in self.edits]
        is_source = condition.position != CHANGED_FORM
        if has_flips := self._has_flips and is_source and is_counted.any():
            flips = lemmas.estimate_proportion(patched.flips, is_counted)
            record |= {"flips": flips.value, "flips from": flips.low, "flips to": flips.high}
        if not (is_scored := ~np.isnan(patched.log_odds)).any():
            return record
        shift, _ = lemmas.compare(patched.log_odds, unpatched.log_odds, is_scored)
        record |= {"scored": int(is_scored.sum()), "shift": shift.value}
        record |= {"shift from": shift.low, "shift to": shift.high}
        if condition.method == CEILING:
            return record
        for name, control in (("random", baseline), ("ceiling", ceiling)):
            shifts = control.log_odds - unpatched.log_odds
            if has_flips:
                record[f"{name} flips"] = float(control.flips[is_counted].mean())
            record[f"{name} shift"] = float(shifts[is_scored].mean())
        _, p_value = lemmas.compare(patched.log_odds, baseline.log_odds, is_scored)
        return record | {"p": PValue(p_value)}

    def to_table(self) -> Table:
        return Table.from_records(
            {name: row.get(name) for name in _TABLE_COLUMNS} for row in self.summary
        )

    def to_tables(self) -> dict[str, Table]:
        """Return, by title, the tables that the command prints."""
        tables = {self.run.system: self.to_table()}
        if self.sites:
            tables["Top attention heads and MLPs"] = tabulate_top_sites(self.sites)
        if self.ablations:
            tables["Mean ablation of attention heads"] = tabulate_ablations(self.ablations)
        return tables

    def __repr__(self) -> str:
        tables = "\n\n".join(table.format_text() for table in self.to_tables().values())
        return "\n".join([tables, *self.notes()])

    def notes(self) -> list[str]:
        changed_count = sum(edit.form is not None for edit in self.edits)
        undecided_count = sum(edit.is_undecided for edit in self.edits)
        unchanged_count = sum(edit.translation == edit.edited_translation for edit in self.edits)
        reworded_count = len(self.edits) - changed_count - undecided_count - unchanged_count
        changes = (
            f"a form in {changed_count:,}" if self._has_target_lexicon else f"{undecided_count:,}"
        )
        notes = [
            f"Edits: {self.run.format_counts()}.",
            f"Editing the source changed {changes} translations, left "
            f"{unchanged_count:,} as they were, and only reworded {reworded_count:,}.",
        ]
        if not self._has_target_lexicon:
            notes.append(
                "Shifts in log-odds are means over the changed translations. Flips need "
                "--target-lexicon, which decides whether a word changed its form."
            )
        elif not self._has_flips:
            notes.append(
                f"The target lexicon cannot decide {undecided_count:,} more changes, which is most "
                "of them, so only shifts in log-odds are reported. They are means over all changes."
            )
        elif undecided_count:
            notes.append(
                f"The target lexicon cannot decide {undecided_count:,} more changes. Shifts in "
                "log-odds are means over all changes. Flips are a fraction of the decided edits."
            )
        else:
            notes.append(
                "Flips are a fraction of all edits. "
                "Shifts in log-odds are means where a form changed."
            )
        if agreement := self.agreement:
            notes.append(
                f"Attribution against exact patching, over the top {agreement.site_count:,} of "
                f"{len(self.sites):,} sites: Pearson {agreement.pearson:.2f}, Spearman "
                f"{agreement.spearman:.2f}, mean absolute error "
                f"{agreement.mean_absolute_error:.2f}."
            )
        if not self.directions and "dimensions" in parse_signature(self.run.signature):
            requirement = f"{MIN_TRAINING_EDITS} changed forms in each half of the lemmas"
            notes.append(f"No direction was sought, since that needs {requirement}.")
        return notes

    def plot(self, kind: Literal["positions", "heads"] = "positions") -> Figure:
        """Draw a heat map of the shift in log-odds, as a percentage of the edited source's.

        Args:
            kind: Layers by source and target positions, or layers by attention heads and MLPs.

        Returns:
            A matplotlib figure, one column of a paper wide.
        """
        from morphoscope.contrast.patching import heat_maps  # It imports matplotlib.

        title = f"{self.run.system}: {self.run.feature}"
        if validate_option("kind", kind, Literal["positions", "heads"]) == "positions":
            return heat_maps.plot_positions(self.summary, title)
        if not self.sites:
            raise InputError("kind='heads' needs results that were patched with sites heads or mlp")
        return heat_maps.plot_attention_heads(self.sites, title)

    def write(self, directory: Path) -> None:
        super().write(directory)
        write_records(directory / EDITS_FILE, TranslatedEdit, self.edits)
        write_records(directory / OUTCOMES_FILE, Outcome, self.outcomes)
        np.savez(directory / DIRECTIONS_FILE, allow_pickle=False, **self.directions)
        if self.sites:
            write_records(directory / SITES_FILE, SiteEffect, self.sites)
        if self.ablations:
            write_records(directory / ABLATION_FILE, Ablation, self.ablations)

    @classmethod
    def read(cls, folder: str | Path) -> Patches:
        """Read stored results.

        Args:
            folder: A directory that `morph-contrast patch` wrote.

        Returns:
            The results, with the same summary as when they were written.
        """
        directory = Path(folder)
        run, edits = Run.read(directory), list(read_records(directory / EDITS_FILE, TranslatedEdit))
        outcomes = list(read_records(directory / OUTCOMES_FILE, Outcome))
        responsive_lines = {edit.line for edit in edits if edit.changed_translation is not None}
        if {outcome.line for outcome in outcomes} != responsive_lines:
            message = (
                f"its {EDITS_FILE} and {OUTCOMES_FILE} do not belong together: their lines differ"
            )
            raise InputError(message, directory)
        sites = _read_optional_records(directory / SITES_FILE, SiteEffect)
        ablations = _read_optional_records(directory / ABLATION_FILE, Ablation)
        directions = read_archive(directory / DIRECTIONS_FILE)
        return cls(run, edits, outcomes, directions, sites, ablations)


def _read_optional_records[Row](path: Path, record_class: type[Row]) -> list[Row]:
    return list(read_records(path, record_class)) if path.exists() else []


def _get_sort_key(condition: _Condition) -> tuple[Any, ...]:
    method, layer, position, dimensions = condition
    position_index = list(POSITIONS).index(position) if position in POSITIONS else -1
    layer_key = layer is None, get_layer_sort_key(layer or "embedding")
    return (
        dimensions is not None,
        method,
        position == CHANGED_FORM,
        layer_key,
        position_index,
        dimensions,
    )
