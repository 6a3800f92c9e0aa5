"""The figure of cross-lingual transfer: a matrix of languages for each feature."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from morphdata.report.heat_map import HeatMap, plot_heat_maps


def plot_matrices(rows: Sequence[Mapping[str, Any]]) -> Figure:
    """`rows` are one layer's rows of `transfer.csv`. White is each feature's chance level."""
    panels = []
    for feature in dict.fromkeys(row["feature"] for row in rows):
        cells = {(row["train"], row["test"]): row for row in rows if row["feature"] == feature}
        chance = next(iter(cells.values()))["chance"]
        panel = HeatMap(
            title=f"{feature} (chance {chance:.2f})",
            row_labels=list(dict.fromkeys(train for train, _ in cells)),
            column_labels=list(dict.fromkeys(test for _, test in cells)),
            values={key: (row["score"] - chance) / (1 - chance) for key, row in cells.items()},
            texts={key: f"{row['score']:.2f}" for key, row in cells.items()},
            row_title="trained on",
            column_title="tested on",
        )
        panels.append(panel)
    return plot_heat_maps(panels, 1.0, title=f"probe score in {rows[0]['layer']}")
