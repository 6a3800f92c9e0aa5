"""Figures 2 to 4 of Hernández Huerta et al. (2010)."""

from typing import Any

from matplotlib.figure import Figure

from morphdata.report.table import format_percent
from morphdata.report.theme import (
    COLORS,
    COLUMN_WIDTH,
    NEUTRAL_COLOR,
    TEXT_WIDTH,
    PaperFigure,
    use_figure_style,
)


@use_figure_style()
def plot_rates(pairs: list[dict[str, Any]]) -> Figure:
    """Plot each pairwise SVM's true positive rate against its true negative rate."""
    figure = PaperFigure(TEXT_WIDTH, 3.2)
    axes = figure.subplots()
    for index, pair in enumerate(pairs):
        rates = pair["true_positive_rate"], pair["true_negative_rate"]
        if None not in rates:
            label = f"{pair['positive']} vs {pair['negative']}: {format_percent(pair['accuracy'])}"
            style: Any = {"color": COLORS[index % 6], "marker": "os^"[index // 6 % 3], "ls": ""}
            axes.plot(100 * rates[0], 100 * rates[1], label=label, clip_on=False, ms=6, **style)
    axes.set(
        xlabel="true positive rate: first class (%)", ylabel="true negative rate: second class (%)"
    )
    axes.set_xlim(right=100)
    axes.set_ylim(top=100)
    if axes.lines:
        figure.legend(loc="outside right center", title="accuracy")
    return figure


@use_figure_style()
def plot_graph(class_order: list[str], pairs: list[dict[str, Any]]) -> Figure:
    """Draw the DDAG from its root down, with each node's accuracy."""
    depth = len(class_order)
    accuracies = {
        frozenset([pair["positive"], pair["negative"]]): pair["accuracy"] for pair in pairs
    }
    figure = PaperFigure(TEXT_WIDTH if depth > 3 else COLUMN_WIDTH, 0.6 * depth)
    axes = figure.subplots()
    for level in range(depth):
        for index in range(level + 1):
            first, last = class_order[index], class_order[index + depth - 1 - level]
            position, text = index - level / 2, first
            if first != last:
                accuracy = accuracies.get(frozenset([first, last]))
                text = f"{first} vs {last}\n{format_percent(accuracy)}"
                for shift, eliminated in ((-0.5, last), (0.5, first)):
                    edge = [position, position + shift], [level, level + 1]
                    axes.plot(*edge, color=NEUTRAL_COLOR, zorder=0)
                    background = {"fc": "white", "ec": "none", "pad": 1}
                    label = position + shift / 2, level + 0.52, f"not {eliminated}"
                    axes.text(*label, ha="center", va="center", size=6, bbox=background)
            box = {"boxstyle": "round", "fc": "white", "ec": COLORS[first == last], "lw": 1.5}
            axes.text(position, level, text, ha="center", va="center", bbox=box, size=7)
    axes.set(xlim=(-depth / 2, depth / 2), ylim=(depth - 0.7, -0.5))
    axes.set_axis_off()
    return figure
