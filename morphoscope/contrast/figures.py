"""Figures of contrastive accuracy, sized for a paper."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from morphdata.report.layout import add_legend
from morphdata.report.theme import COLORS, MARKERS, TEXT_WIDTH, PaperFigure, use_figure_style
from morphoscope.contrast.labels import assign_distinct_names
from morphoscope.contrast.results import ContrastResults

_ROW_HEIGHT_INCHES = 0.15
_FLOOR_STYLE: dict[str, Any] = {"color": "black", "ls": "", "ms": 4, "mew": 0.8, "marker": "x"}
# The label of a summary row's `group`, by its `by` column. The default is the group's name.
_ROW_LABELS = {
    "distance": "distance {}",
    "antecedent distance": "antecedent distance {}",
    "frequency": "seen {} times",
}


def _plot_interval(axes: Axes, position: float, values: Sequence[Any], style: Any) -> None:
    low, value, high = values
    axes.plot([low, high], [position, position], color=style["color"], linewidth=0.8)
    axes.plot([value], [position], **style)


def _set_row_labels(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)


@use_figure_style()
def plot_accuracy(results: Sequence[ContrastResults]) -> Figure:
    """Plot each row of each system's summary of contrastive scores."""
    systems = assign_distinct_names(results)
    conventions = list(dict.fromkeys(scores.run.convention for scores in systems))
    rows: list[Any] = [row for scores in systems for row in scores.summary]
    group_types = [row["by"] for row in rows]
    keys = dict.fromkeys((row["by"], row["group"]) for row in rows)
    groups = sorted(keys, key=lambda key: group_types.index(key[0]))
    height = 0.5 + _ROW_HEIGHT_INCHES * len(groups) * (1 + len(systems)) / 2
    figure = PaperFigure(TEXT_WIDTH, height)
    axes, legend = figure.subplots(), {}
    for index, (scores, color, marker) in enumerate(zip(systems, cycle(COLORS), cycle(MARKERS))):
        name = scores.run.system + f", {scores.run.convention}" * (len(conventions) > 1)
        legend[name] = style = {"color": color, "marker": marker}
        offset = 0.7 * ((index + 0.5) / len(systems) - 0.5)
        for row in scores.summary:
            position = groups.index((row["by"], row["group"])) + offset
            _plot_interval(axes, position, [row["95% from"], row["accuracy"], row["to"]], style)
            if row.get("commoner form") is not None:
                axes.plot(row["commoner form"], position, **_FLOOR_STYLE)
    _set_row_labels(axes, [_ROW_LABELS.get(by, "{}").format(name) for by, name in groups])
    has_baseline = any(row.get("commoner form") is not None for row in rows)
    unit = "items" if any(row.get("items") for row in rows) else "pairs"
    measure = f"log-probability, {' or '.join(conventions)}"
    axes.set(xlim=(-0.01, 1.01), xlabel=f"contrastive accuracy over {unit} ({measure})")
    return add_legend(
        figure, legend | {"frequency baseline": _FLOOR_STYLE} if has_baseline else legend
    )
