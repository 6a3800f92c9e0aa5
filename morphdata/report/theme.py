"""The matplotlib style of every figure."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# In inches: the column width and the text width of a two-column paper.
COLUMN_WIDTH, TEXT_WIDTH = 3.0, 6.3
# Okabe and Ito's palette, then Tol's. Both are colorblind-safe.
COLORS = [
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#44AA99", "#663300", "#AA4499"),
]
MARKERS = "os^Dv<>PXph*d"  # 13 markers and 12 colors give 156 distinct pairs.
NEUTRAL_COLOR = "#A0A0A0"
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8,
    "font.size": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "text.parse_math": False,  # System names may contain dollar signs.
    "pdf.fonttype": 42,  # Publishers reject the default, Type 3.
    "ps.fonttype": 42,
    "svg.hashsalt": "morphoscope",  # Makes the output deterministic.
}


@contextmanager
def use_figure_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE):
        yield


class PaperFigure(Figure):
    """A figure that embeds its fonts whenever it is saved, and renders in a notebook."""

    def __init__(self, width: float, height: float):
        super().__init__(figsize=(width, height), layout="constrained")

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with use_figure_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=130)
        return image.getvalue()


def encode_data_uri(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
