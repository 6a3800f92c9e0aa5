"""Panels and legends, for figures that fit a paper."""

from collections.abc import Sequence
from math import ceil
from textwrap import fill
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from morphdata.report.theme import COLUMN_WIDTH, TEXT_WIDTH, PaperFigure

_MAX_LABEL_CHARACTERS = 40


def create_panels(
    titles: Sequence[str], row_height: float, column_count: int | None = None, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """Create one panel per title. A single panel is one column wide, and a grid is two."""
    column_count = column_count or (2 if len(titles) == 4 else min(len(titles), 3))
    row_count = ceil(len(titles) / column_count)
    figure = PaperFigure(COLUMN_WIDTH if len(titles) == 1 else TEXT_WIDTH, row_height * row_count)
    grid = figure.subplots(row_count, column_count, squeeze=False, sharey=sharey).ravel().tolist()
    for panel, title in zip(grid, titles, strict=False):
        panel.set_title(title)
    for unused_panel in grid[len(titles) :]:
        unused_panel.remove()
    return figure, grid[: len(titles)]


def add_legend(figure: Figure, entries: dict[str, Any]) -> Figure:
    """Extend `figure` downward by a legend. Each entry is an artist, or Line2D's keywords."""
    labels = [fill(label, _MAX_LABEL_CHARACTERS) for label in entries]
    handles = [
        Line2D([], [], **entry) if isinstance(entry, dict) else entry for entry in entries.values()
    ]
    lines = [line for label in labels for line in label.split("\n")]
    entry_width = 0.5 + 0.058 * max(map(len, lines))
    column_count = min(len(labels), max(1, int(figure.get_figwidth() / entry_width)))
    # The labels are set afterwards, because matplotlib omits one that starts with `_`.
    placeholders = ["-"] * len(labels)
    legend = figure.legend(handles, placeholders, loc="outside lower center", ncols=column_count)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.15 * ceil(len(lines) / column_count))
    return figure
