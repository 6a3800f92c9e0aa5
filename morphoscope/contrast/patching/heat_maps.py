"""Heat maps of patching effects, each as a percentage of the effect of editing the source."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from morphdata.dump.layers import get_layer_sort_key
from morphdata.report.heat_map import HeatMap, plot_heat_maps
from morphdata.report.theme import COLUMN_WIDTH, PaperFigure, use_figure_style

_COLOR_LABEL = "% of the edit's shift in log-odds"
_RANDOM, _MLP = "random", "MLP"
_POSITION_LABELS = {"head": "edited word", "rest": "other words"}
_BASELINE_POSITIONS = "all", "changed form"  # Their random baseline has a column.
_MIN_LABELLED_FRACTION = 0.25  # Of the color scale. Smaller estimates have no printed value.


def plot_positions(summary: Sequence[Mapping[str, Any]], title: str) -> Figure:
    """Plot layers by positions, for the rows of `Patches.summary` that patch hidden states."""
    rows = [row for row in summary if row["method"] == "states" and row.get("ceiling shift")]
    panels = [
        _create_position_panel(side, side_rows)
        for side in ("target", "source")
        if (side_rows := [row for row in rows if (row.get("side") or "source") == side])
    ]
    if not panels and any(row.get("shift") for row in summary):
        return _plot_message(f"{title}\nNo position was patched: --sites lacks residual.")
    if not panels:
        return _plot_message(f"{title}\nNo edit changed a translation.")
    return plot_heat_maps(panels, 100, title=title, color_label=_COLOR_LABEL)


def _create_position_panel(side: str, rows: Sequence[Mapping[str, Any]]) -> HeatMap:
    if not any(row["position"] in ("determiner", "modifier") for row in rows):
        rows = [row for row in rows if row["position"] != "phrase"]  # It equals the edited word.
    values, columns = {}, dict[str, None]()
    for row in sorted(rows, key=lambda row: row["layer"] is None):
        # A recurrent decoder's initial state is a row of its own, since it has no position.
        layer, position = (
            (row["layer"], row["position"]) if row["layer"] else (row["position"], "all")
        )
        columns[column := _POSITION_LABELS.get(position, position)] = None
        values[layer, column] = 100 * row["shift"] / row["ceiling shift"]
        if position in _BASELINE_POSITIONS:
            values[layer, _RANDOM] = 100 * row["random shift"] / row["ceiling shift"]
    layers = sorted({row["layer"] for row in rows} - {None}, key=get_layer_sort_key, reverse=True)
    return HeatMap(
        title=f"{side} positions",
        row_labels=[*(row["position"] for row in rows if not row["layer"]), *layers],
        column_labels=[*columns, _RANDOM],
        values=values,
        texts={cell: f"{value:z.0f}" for cell, value in values.items()},
    )


def plot_attention_heads(sites: Sequence[Any], title: str) -> Figure:
    """Plot layers by attention heads and MLPs, for `Patches.sites`. Exact values are outlined."""
    sites = [site for site in sites if site.ceiling_shift]
    if not sites:
        return _plot_message(f"{title}\nNo edit changed a translation.")
    # An MLP can have many times the effect of any attention head, and then exceeds the scale.
    scaled_sites = [site for site in sites if site.attention_head is not None] or sites
    limit = max(1.0, *(abs(_get_percentage(site)) for site in scaled_sites))
    label = f"{_COLOR_LABEL}\n(outlined: patched exactly; others: attribution)"
    panels = list(_generate_site_panels(sites, limit))
    return plot_heat_maps(panels, limit, title=title, color_label=label)


def _get_percentage(site: Any) -> float:
    return 100 * (site.attribution if site.shift is None else site.shift) / site.ceiling_shift


def _generate_site_panels(sites: Sequence[Any], limit: float) -> Iterator[HeatMap]:
    """A layer's MLP is the last column of its self-attention panel."""
    groups: dict[tuple[str, bool], dict[tuple[str, str], Any]] = {}
    for site in sorted(sites, key=lambda site: (site.side != "target", site.component)):
        key = site.site.partition(".")[0], site.component == "cross_attention"
        column = _MLP if site.attention_head is None else str(site.attention_head)
        groups.setdefault(key, {})[str(site.depth), column] = site
    for index, ((stack, is_cross), cells) in enumerate(groups.items(), 1):
        values = {cell: _get_percentage(site) for cell, site in cells.items()}
        outlined = [cell for cell, site in cells.items() if site.shift is not None]
        columns = sorted({column for _, column in cells}, key=lambda x: (x == _MLP, len(x), x))
        component = _MLP if columns == [_MLP] else f"{'cross' if is_cross else 'self'}-attention"
        yield HeatMap(
            title=f"{stack} {component}",
            row_labels=sorted({depth for depth, _ in cells}, key=int, reverse=True),
            column_labels=columns,
            values=values,
            texts={
                cell: f"{value:z.0f}"
                for cell, value in values.items()
                if cell in outlined or abs(value) >= _MIN_LABELLED_FRACTION * limit
            },
            outlined=outlined,
            row_title="layer",
            column_title="attention head" * (index == len(groups) and columns != [_MLP]),
        )


@use_figure_style()
def _plot_message(message: str) -> Figure:
    figure = PaperFigure(COLUMN_WIDTH, 0.6)
    axes = figure.subplots()
    axes.set_axis_off()
    axes.text(0.5, 0.5, message, ha="center", va="center")
    return figure
