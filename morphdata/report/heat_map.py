"""Heat maps of signed values, stacked in one column of a paper."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from morphdata.report.theme import COLUMN_WIDTH, PaperFigure, use_figure_style

type _Cell = tuple[str, str]  # A row label and a column label.

_COLOR_MAP = colormaps["RdBu"].with_extremes(bad="#BDBDBD")
_ROW_INCHES, _MAX_PANEL_INCHES, _GRID_WIDTH_INCHES = 0.17, 2.6, 2.4
_CHARACTER_INCHES, _LABEL_LINE_INCHES = 0.06, 0.11  # Of the tick labels' font.
_MAX_TITLE_CHARACTERS = 48


@dataclass(frozen=True, kw_only=True)
class HeatMap:
    """One panel. Rows run from top to bottom, and a cell without a value is gray."""

    title: str
    row_labels: Sequence[str]
    column_labels: Sequence[str]
    values: Mapping[_Cell, float]
    texts: Mapping[_Cell, str] = field(default_factory=dict)  # Printed where they fit.
    outlined: Collection[_Cell] = ()
    row_title: str = ""
    column_title: str = ""

    @property
    def height(self) -> float:
        return min(_ROW_INCHES * len(self.row_labels), _MAX_PANEL_INCHES)

    @property
    def column_width(self) -> float:
        return _GRID_WIDTH_INCHES / len(self.column_labels)

    @property
    def has_slanted_labels(self) -> bool:
        """Whether the column labels are words that would overlap. Numbers are thinned instead."""
        width = _CHARACTER_INCHES * max(map(len, " ".join(self.column_labels).split()))
        return width > self.column_width and not all(map(str.isdecimal, self.column_labels))


@use_figure_style()
def plot_heat_maps(
    panels: Sequence[HeatMap], limit: float, *, title: str, color_label: str | None = None
) -> Figure:
    """Draw `panels` on one scale from `-limit` to `limit`. `color_label` adds a color bar."""
    title = fill(title, _MAX_TITLE_CHARACTERS)
    height = 0.25 + 0.13 * f"{title}{color_label}".count("\n") + 0.55 * bool(color_label)
    for panel in panels:
        height += panel.height + 0.42 + 0.14 * bool(panel.column_title)
        height += 0.3 * panel.has_slanted_labels
    figure = PaperFigure(COLUMN_WIDTH, height)
    ratios = [panel.height for panel in panels] + [0.07] * bool(color_label)
    grid = figure.subplots(len(ratios), squeeze=False, height_ratios=ratios)[:, 0]
    meshes = [_draw_panel(axes, panel, limit) for axes, panel in zip(grid, panels, strict=False)]
    if color_label:
        ticks = MaxNLocator(6, steps=[1, 2, 5, 10], symmetric=True)
        is_clipped = any(abs(value) > 1.01 * limit for x in panels for value in x.values.values())
        extend: Any = "both" if is_clipped else "neither"
        figure.colorbar(meshes[0], grid[-1], orientation="horizontal", ticks=ticks, extend=extend)
        grid[-1].set_xlabel(color_label)
    figure.suptitle(title, fontsize=8)
    return figure


def _draw_panel(axes: Axes, panel: HeatMap, limit: float) -> QuadMesh:
    rows, columns = panel.row_labels, panel.column_labels
    values = np.array([[panel.values.get((y, x), np.nan) for x in columns] for y in rows])
    mesh = axes.pcolormesh(
        values, cmap=_COLOR_MAP, vmin=-limit, vmax=limit, edgecolors="white", linewidth=0.3
    )
    row_height = panel.height / len(rows)
    for (row, column), text in panel.texts.items():
        if row_height >= _LABEL_LINE_INCHES and _CHARACTER_INCHES * len(text) <= panel.column_width:
            color = "white" if abs(panel.values[row, column]) > 0.55 * limit else "black"
            x, y = columns.index(column) + 0.5, rows.index(row) + 0.53
            axes.text(x, y, text, ha="center", va="center", fontsize=6.5, color=color)
    for row, column in panel.outlined:
        corner = columns.index(column), rows.index(row)
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, linewidth=0.6, clip_on=False))
    row_step = ceil(_LABEL_LINE_INCHES / row_height)
    axes.set_yticks(np.arange(len(rows))[::row_step] + 0.5, rows[::row_step])
    positions = np.arange(len(columns)) + 0.5
    if panel.has_slanted_labels:
        step = ceil(1.4 * _LABEL_LINE_INCHES / panel.column_width)
        kept = slice((len(columns) - 1) % step, None, step)  # The last label is always shown.
        style: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(positions[kept], columns[kept], **style)
    else:
        width = max(1, int(panel.column_width / _CHARACTER_INCHES))
        labels = [fill(label, width, break_long_words=False) for label in columns]
        step = ceil(max(map(len, "\n".join(labels).splitlines())) / width)
        axes.set_xticks(positions[::step], labels[::step])
    axes.set(title=panel.title, xlabel=panel.column_title, ylabel=panel.row_title)
    axes.set_ylim(len(rows), 0)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return mesh
