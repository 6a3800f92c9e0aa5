"""The results of patching and ablating attention heads and MLPs (docs/formats.md)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from morphdata.files.records import stored_keys
from morphdata.report.table import Table

_MIN_CORRELATED_SITES = 3


@stored_keys(
    *("site", "side", "layer", "depth", "component", "attention_head", "attribution", "shift"),
    *("shift_low", "shift_high", "random_shift", "ceiling_shift"),
)
@dataclass(frozen=True, kw_only=True)
class SiteEffect:
    """A row of `sites.csv`: the mean shift in log-odds from patching one attention head or MLP."""

    site: str  # Such as `decoder.6.cross_attention.0` or `encoder.2.mlp`.
    side: str  # `source` or `target`.
    layer: str
    depth: int  # From 1.
    component: str  # `self_attention`, `cross_attention` or `mlp`.
    attention_head: int | None  # From 0.
    attribution: float  # The first-order estimate of `shift`.
    # These four are None unless the site was patched exactly.
    shift: float | None = None
    shift_low: float | None = None
    shift_high: float | None = None
    random_shift: float | None = None
    ceiling_shift: float


@stored_keys(
    *("condition", "sites", "shift", "shift_low", "shift_high", "remaining", "accuracy", "logprob")
)
@dataclass(frozen=True, kw_only=True)
class Ablation:
    """A row of `ablation.csv`: the effect of editing the source while `sites` are ablated."""

    condition: str  # `nothing`, `selected` or `random`.
    sites: str  # Separated by commas.
    shift: float
    shift_low: float
    shift_high: float
    remaining: float  # The ratio of `shift` to that without ablation.
    accuracy: float  # The fraction of edits in which each source prefers its own translation.
    logprob: float  # The mean log-probability of a source's own translation.


class Agreement(NamedTuple):
    """How well the attributions predict the exact shifts, over the sites that have both."""

    site_count: int
    pearson: float
    spearman: float
    mean_absolute_error: float


def measure_agreement(sites: Sequence[SiteEffect]) -> Agreement | None:
    """Return None if too few sites were patched exactly, or if their values are constant."""
    pairs = np.array([(site.attribution, site.shift) for site in sites if site.shift is not None])
    if len(pairs) < _MIN_CORRELATED_SITES or not np.ptp(pairs, axis=0).all():
        return None
    from scipy.stats import rankdata  # Slow to import.

    pearson, spearman = (np.corrcoef(rows)[0, 1] for rows in (pairs.T, rankdata(pairs.T, axis=1)))
    error = abs(pairs[:, 0] - pairs[:, 1]).mean()
    return Agreement(len(pairs), float(pearson), float(spearman), float(error))


def tabulate_top_sites(sites: Sequence[SiteEffect], min_count: int = 10) -> Table:
    """List the exactly patched sites or, if there are none, the `min_count` highest estimates."""
    ranked = sorted(sites, key=lambda site: -abs(site.shift or site.attribution))
    rows = [site for site in ranked if site.shift is not None] or ranked[:min_count]
    return Table.from_records(
        {
            "site": site.site,
            "attribution": site.attribution,
            "shift": site.shift,
            "shift from": site.shift_low,
            "shift to": site.shift_high,
            "random shift": site.random_shift,
            "ceiling shift": site.ceiling_shift,
        }
        for site in rows
    )


def tabulate_ablations(ablations: Sequence[Ablation]) -> Table:
    return Table.from_records(
        {
            "ablated": row.condition,
            "shift": row.shift,
            "shift from": row.shift_low,
            "shift to": row.shift_high,
            "remaining": row.remaining,
            "accuracy": row.accuracy,
            "logprob": row.logprob,
        }
        for row in ablations
    )
