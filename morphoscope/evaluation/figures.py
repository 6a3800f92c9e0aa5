"""The figure of an evaluation, sized for a paper."""

from collections import defaultdict
from collections.abc import Sequence
from textwrap import fill

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from morphdata.report.layout import create_panels
from morphdata.report.theme import COLORS, use_figure_style
from morphoscope.evaluation.records import AGREEMENT, ALL, OVERLAP_METRICS, Measure, Measurement

_ROW_HEIGHT_INCHES, _PANEL_MARGIN_INCHES, _MAX_LABEL_CHARACTERS = 0.15, 0.7, 32


@use_figure_style()
def plot_measurements(systems: Sequence[str], measurements: Sequence[Measurement]) -> Figure:
    """Plot a panel for each feature, relation and benchmark."""
    groups = defaultdict[Measure, list[Measurement]](list)
    for item in measurements:
        if item.word_class == ALL and item.metric not in OVERLAP_METRICS:
            groups[item.measure].append(item)
    if any(measure.metric != AGREEMENT for measure in groups):
        relations = [key for key in groups if key.metric == AGREEMENT and key.feature != ALL]
        for measure in relations:
            del groups[measure]
    labels = [fill(system, _MAX_LABEL_CHARACTERS) for system in systems]
    row_height = _ROW_HEIGHT_INCHES * max(label.count("\n") + 1 for label in labels)
    titles = ["all features" if str(measure) == ALL else str(measure) for measure in groups]
    figure, panels = create_panels(
        titles, _PANEL_MARGIN_INCHES + row_height * len(systems), sharey=True
    )
    for axes, (measure, items) in zip(panels, groups.items(), strict=True):
        is_rate = measure.metric == AGREEMENT
        scale, color = (1, COLORS[1]) if is_rate else (100, COLORS[0])
        points = [
            (index, scale * item.value, scale * item.low, scale * item.high)
            for index, item in enumerate(items)
            if item.value is not None and item.low is not None and item.high is not None
        ]
        if points:
            positions, values, lows, highs = zip(*points, strict=True)
            axes.hlines(positions, lows, highs, color=color, linewidth=0.8)
            axes.plot(values, positions, "o", color=color)
            axes.xaxis.set_major_locator(MaxNLocator(4))
            axes.ticklabel_format(axis="x", useOffset=False)
        else:
            axes.text(0.5, 0.5, "n/a", ha="center", va="center", transform=axes.transAxes)
            axes.set_xticks([])
        axes.set_xlabel("per 1,000 words" if is_rate else "accuracy (%)")
        axes.grid(axis="y", linewidth=0.3)
    panels[0].set_yticks(range(len(systems)), labels)
    panels[0].set_ylim(len(systems) - 0.4, -0.6)
    return figure
