"""A report's figures, each drawn from the rows of a table and sized for a paper."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from morphdata.dump.layers import get_layer_sort_key
from morphdata.report.layout import add_legend, create_panels
from morphdata.report.theme import (
    COLORS,
    COLUMN_WIDTH,
    MARKERS,
    NEUTRAL_COLOR,
    TEXT_WIDTH,
    PaperFigure,
    use_figure_style,
)
from probing.statistics.systems import System
from probing.tables import FigureType, Record

type Rows = Sequence[Record]
type Style = dict[str, Any]
_BASELINE_STYLE: Style = {"color": "black", "linestyle": "dotted", "linewidth": 1}
_SEED_STYLE: Style = {"marker": "o", "ls": "", "ms": 2.5, "mfc": "white", "mec": "black"}
_INTERVAL_LEGEND = {"95% interval": {"color": "black", "marker": "|", "markersize": 7, "ls": ""}}
_MIN_BIN_TYPES, _MAX_TICKS = 5, 14
# In characters. A longer label is wrapped, since truncation could remove its distinctive part.
_SYSTEM_LABEL_WIDTH, _LAYER_LABEL_WIDTH = 26, 44
_CONTROL_COLUMNS = ("accuracy", "with overlap", "dummy", "dummy with overlap")


@use_figure_style()
def plot_records(systems: Sequence[System], figure_type: FigureType, rows: Rows) -> Figure:
    """Draw a figure from the rows of its entry in `FIGURE_TABLES`."""
    plotter = _Plotter(systems)
    return {
        "by-system": plotter.plot_systems,
        "layers": plotter.plot_layers,
        "averages": plotter.plot_averages,
        "frequency": plotter.plot_frequency_bins,
        "controls": plotter.plot_controls,
        "units": plotter.plot_units,
        "training": plotter.plot_updates,
    }[figure_type](rows)


def _group_rows(rows: Rows, *keys: str) -> dict[Any, list[Record]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys) if keys[1:] else row[keys[0]]].append(row)
    return groups


def _get_columns(rows: Rows, *names: str) -> list[list[Any]]:
    return [[row[name] for row in rows] for name in names]


def _get_error_bars(rows: Rows, measure: str) -> Any:
    value, low, high = np.array(_get_columns(rows, measure, "95% from", "to"))
    return np.maximum([value - low, high - value], 0)


def _count_lines(labels: Sequence[str]) -> int:
    return max(label.count("\n") + 1 for label in labels)


class _Plotter:
    """Gives each system the same color and marker in every figure."""

    def __init__(self, systems: Sequence[System]):
        self._systems = {system.name: system for system in systems}
        control_names = [system.name for system in systems if system.run.is_untrained][:1]
        other_names = [name for name in self._systems if name not in control_names]
        self._styles: dict[str, Style] = {
            name: {"color": color, "marker": marker}
            for name, color, marker in zip(other_names, cycle(COLORS), cycle(MARKERS))
        }
        self._styles |= {name: {"color": NEUTRAL_COLOR, "marker": "x"} for name in control_names}

    def _select_top_layer(self, rows: Rows) -> list[Record]:
        return [row for row in rows if row["layer"] == self._systems[row["system"]].top_layer]

    def _get_system_legend(self, rows: Rows) -> dict[str, Any]:
        return {row["system"]: self._styles[row["system"]] for row in rows}

    def plot_averages(self, rows: Rows) -> Figure:
        """Figure 2 of Bisazza and Tump (2018)."""
        features, series = list(_group_rows(rows, "feature")), _group_rows(rows, "vectors")
        figure = PaperFigure(COLUMN_WIDTH if len(features) <= 3 else TEXT_WIDTH, 1.9)
        axes, width, legend = figure.subplots(), 0.8 / len(series), {}
        colors = {"word embedding": COLORS[4], "top layer": COLORS[0], "majority class": "#555"}
        for index, (name, bars) in enumerate(series.items()):
            legend[name] = axes.bar(
                [features.index(row["feature"]) - 0.4 + (index + 0.5) * width for row in bars],
                [row["accuracy"] for row in bars],
                width,
                color=colors.get(name, NEUTRAL_COLOR),
                yerr=_get_error_bars(bars, "accuracy"),
                error_kw={"elinewidth": 0.7},
            )
        axes.set_xticks(range(len(features)), features)
        axes.set(ylim=(0, 1), ylabel="accuracy by word")
        return add_legend(figure, legend | _INTERVAL_LEGEND)

    def plot_systems(self, rows: Rows) -> Figure:
        """Figure 3: BLEU, then each feature's top-layer score, with one bar per system."""
        features, names = _group_rows(self._select_top_layer(rows), "feature"), list(self._systems)
        has_bleu = any(system.bleu is not None for system in self._systems.values())
        titles = ["BLEU"] * has_bleu + list(features)
        labels = [fill(name, _SYSTEM_LABEL_WIDTH) for name in names]
        height = 0.6 + len(names) * (0.1 + 0.12 * _count_lines(labels))
        figure, panels = create_panels(titles, height, min(len(titles), 4), sharey=True)
        legend = {"chance": _BASELINE_STYLE, "95% interval": {"color": "black", "linewidth": 0.8}}
        for index, system in enumerate(self._systems.values()):
            if system.bleu is not None:
                bar = panels[0].barh(index, system.bleu, color=self._styles[system.name]["color"])
                panels[0].bar_label(bar, fmt="%.1f", padding=2, size=7)
                panels[0].set_xmargin(0.3)
        for panel, (feature, bars) in zip(panels[has_bleu:], features.items(), strict=True):
            for row in bars:
                system, index = self._systems[row["system"]], names.index(row["system"])
                style = {"color": self._styles[system.name]["color"], "error_kw": {"lw": 0.8}}
                panel.barh(index, row["score"], xerr=_get_error_bars([row], "score"), **style)
                panel.text(1.03, index, f"{row['score']:.2f}", va="center", size=7)
                panel.plot([row["chance"]] * 2, [index - 0.5, index + 0.5], **_BASELINE_STYLE)
                scores = system.count_by_type(feature, system.top_layer).accuracies.mean(1)
                if len(scores) > 1:
                    panel.plot(scores, [index + 0.22] * len(scores), mew=0.5, **_SEED_STYLE)
                    legend["one training seed"] = _SEED_STYLE
            panel.set(xlim=(0, 1), xticks=[0, 0.5, 1], xlabel="score")
        panels[0].set_yticks(range(len(names)), labels)
        panels[0].invert_yaxis()
        return add_legend(figure, legend)

    def _plot_curves(
        self, panel: Axes, rows: Rows, key: str, ticks: list[str], measure: str, baseline: str
    ) -> bool:
        """Return whether all systems have one baseline. If not, each is drawn in its color."""
        tick_groups = _group_rows(rows, key).values()
        is_shared = all(np.ptp(_get_columns(group, baseline)) < 1e-9 for group in tick_groups)
        for index, (name, points) in enumerate(_group_rows(rows, "system").items()):
            keys, values, baselines = _get_columns(points, key, measure, baseline)
            positions = np.array(list(map(ticks.index, keys)))
            offset = 0.3 * ((index + 0.5) / len(self._systems) - 0.5)
            style, error_bars = self._styles[name], _get_error_bars(points, measure)
            panel.errorbar(positions + offset, values, error_bars, elinewidth=0.6, **style)
            edges = (positions[:, None] + [-0.5, 0.5]).ravel()
            baseline_style = _BASELINE_STYLE | ({} if is_shared else {"color": style["color"]})
            panel.plot(edges, np.repeat(baselines, 2), **baseline_style)
        step = ceil(len(ticks) / _MAX_TICKS)
        panel.set_xticks(range(0, len(ticks), step), ticks[::step], rotation=45, ha="right")
        return is_shared

    def _get_curve_legend(self, rows: Rows, baseline: str, is_shared: bool) -> dict[str, Any]:
        label = baseline if is_shared else f"{baseline}, in each system's color"
        return self._get_system_legend(rows) | {label: _BASELINE_STYLE} | _INTERVAL_LEGEND

    def plot_layers(self, rows: Rows) -> Figure:
        groups, is_shared = _group_rows(rows, "feature"), True
        figure, panels = create_panels(list(groups), 2.3)
        for panel, group in zip(panels, groups.values(), strict=True):
            ticks = sorted(_group_rows(group, "layer"), key=get_layer_sort_key)
            is_shared &= self._plot_curves(panel, group, "layer", ticks, "score", "chance")
        panels[0].set_ylabel("balanced accuracy per type")
        return add_legend(figure, self._get_curve_legend(rows, "chance", is_shared))

    def plot_frequency_bins(self, rows: Rows) -> Figure:
        min_types = min(_MIN_BIN_TYPES, max(row["types"] for row in rows))
        rows = [
            row | {"level": "embedding" if row["layer"] == "embedding" else "top layer"}
            for row in rows
            if row["types"] >= min_types
        ]
        groups = _group_rows(sorted(rows, key=lambda row: row["level"]), "feature", "level")
        figure, panels = create_panels([", ".join(key) for key in groups], 2.1, sharey=True)
        is_shared, key = True, "times seen"
        for panel, group in zip(panels, groups.values(), strict=True):
            ticks = list(_group_rows(sorted(group, key=lambda row: row["seen at least"]), key))
            is_shared &= self._plot_curves(panel, group, key, ticks, "accuracy", "majority")
            panel.set(ylim=(0, 1.03), xlabel="frequency in training")
        panels[0].set_ylabel("accuracy by word")
        return add_legend(figure, self._get_curve_legend(rows, "majority class", is_shared))

    def plot_controls(self, rows: Rows) -> Figure:
        groups, keys = _group_rows(rows, "feature"), list(_group_rows(rows, "system", "layer"))
        labels = [fill(", ".join(key), _LAYER_LABEL_WIDTH) for key in keys]
        height = 0.7 + 0.14 * len(keys) * _count_lines(labels)
        figure, panels = create_panels(list(groups), height, sharey=True)
        legend: dict[str, Style] = {}
        for panel, group in zip(panels, groups.values(), strict=True):
            for index, name in enumerate(_CONTROL_COLUMNS):
                if points := [row for row in group if row[name] is not None]:
                    color = COLORS[index // 2]
                    legend[name] = {"color": color, "mfc": "none" if index % 2 else color}
                    legend[name] |= {"marker": "os"[index // 2], "ls": ""}
                    positions = [keys.index((row["system"], row["layer"])) for row in points]
                    values = [row[name] for row in points]
                    panel.plot(values, positions, clip_on=False, **legend[name])
            panel.set(ylim=(len(keys) - 0.5, -0.5), xlabel="accuracy by word")
            panel.grid(axis="y", color="#eee")
        panels[0].set_yticks(range(len(keys)), labels)
        return add_legend(figure, legend)

    def _iterate_curves(self, rows: Rows, panels: list[Axes]) -> Iterator[tuple[Axes, Style, Rows]]:
        """Yield each feature's panel with each system's style and top-layer rows."""
        groups = _group_rows(self._select_top_layer(rows), "feature").values()
        for panel, group in zip(panels, groups, strict=False):
            for name, points in _group_rows(group, "system").items():
                yield panel, self._styles[name], points

    def plot_units(self, rows: Rows) -> Figure:
        figure, panels = create_panels(list(_group_rows(rows, "feature")), 2.0)
        line_styles = {"top k": "solid", "k at random": "dashed"}
        for panel, style, points in self._iterate_curves(rows, panels):
            for column, line_style in line_styles.items():
                panel.plot(*_get_columns(points, "k", column), ls=line_style, **style)
            panel.set(xscale="log", xlabel="k, the number of units")
            panel.set_xticks([row["k"] for row in points], [str(row["k"]) for row in points])
            panel.minorticks_off()
        panels[0].set_ylabel("accuracy by word")
        legend = {name: {"color": "black", "ls": line} for name, line in line_styles.items()}
        return add_legend(figure, self._get_system_legend(rows) | legend)

    def plot_updates(self, rows: Rows) -> Figure:
        figure, panels = create_panels([*_group_rows(rows, "feature"), "validation loss"], 1.9)
        legend = self._get_system_legend(rows)
        for panel, style, points in self._iterate_curves(rows, panels):
            panel.plot(*_get_columns(points, "update", "accuracy"), **style)
            if points[0]["update"] == 0:
                panel.axhline(points[0]["accuracy"], **_BASELINE_STYLE | {"color": style["color"]})
                legend["before training"] = _BASELINE_STYLE
            loss_points = [row for row in points if row["validation loss"] is not None]
            panels[-1].plot(*_get_columns(loss_points, "update", "validation loss"), **style)
        for panel in panels:
            panel.set_xlabel("updates")
        panels[0].set_ylabel("accuracy by word")
        panels[-1].set_ylabel("bits per token")
        return add_legend(figure, legend)
