"""The heat maps and the report's cells, for patching results with known values."""

from types import SimpleNamespace

import pytest

from morphoscope.contrast.patching.heat_maps import plot_attention_heads, plot_positions
from morphoscope.contrast.patching.site_results import SiteEffect
from morphoscope.contrast.report.patching_cells import describe_behavior, describe_location

CEILING_ROW = {"method": "edited source", "layer": None, "position": None, "edits": 50}
CEILING_ROW |= {"scored": 20, "shift": 10.0, "shift from": 8.0, "shift to": 12.0}


def create_row(layer, position, shift, ceiling=10.0, scored=20):
    row = {"method": "states", "layer": layer, "position": position, "scored": scored}
    return row | {"shift": shift, "random shift": 0.5, "ceiling shift": ceiling}


def create_site(depth, component, attention_head, attribution, shift=None):
    return SiteEffect(
        site=f"decoder.{depth}.{component}.{attention_head}".removesuffix(".None"),
        side="target",
        layer=f"decoder.{depth}",
        depth=depth,
        component=component,
        attention_head=attention_head,
        attribution=attribution,
        shift=shift,
        random_shift=None if shift is None else 0.1,
        ceiling_shift=10.0,
    )


SUMMARY = [
    CEILING_ROW,
    *(create_row("encoder.2", name, shift) for name, shift in [("head", 9.0), ("all", 10.0)]),
    create_row("encoder.10", "head", 6.0),
    create_row("encoder.10", "modifier", 16.0, ceiling=20.0, scored=2),
    create_row("encoder.10", "all", 10.0),
]
SITES = [
    create_site(1, "cross_attention", 0, -1.0),
    create_site(2, "cross_attention", 1, 1.0, shift=3.0),
    create_site(1, "self_attention", 0, 0.1),
    create_site(1, "mlp", None, 4.0, shift=5.0),
]


def read_cells(axes):
    rows, columns = (
        [" ".join(label.get_text().split()) for label in labels]
        for labels in (axes.get_yticklabels(), axes.get_xticklabels())
    )
    return {
        (rows[int(text.get_position()[1])], columns[int(text.get_position()[0])]): text.get_text()
        for text in axes.texts
    }


def test_positions_are_percentages_of_their_own_ceiling():
    figure = plot_positions(SUMMARY, "title")
    cells = read_cells(figure.axes[0])
    assert cells["encoder.2", "edited word"] == "90" and cells["encoder.10", "random"] == "5"
    assert cells["encoder.10", "modifier"] == "80" and ("encoder.2", "modifier") not in cells
    assert figure.axes[0].get_yticklabels()[0].get_text() == "encoder.10"
    assert figure.get_figwidth() <= 3.3


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (CEILING_ROW, "No position was patched: --sites lacks residual."),
        ({"method": "edited source", "edits": 50}, "No edit changed a translation."),
    ],
)
def test_empty_position_figure_states_the_cause(row, expected):
    assert plot_positions([row], "title").axes[0].texts[0].get_text() == f"title\n{expected}"


def test_exact_shifts_replace_attributions_and_are_outlined():
    cross_attention, self_attention, _ = plot_attention_heads(SITES, "title").axes
    assert read_cells(cross_attention) == {("1", "0"): "-10", ("2", "1"): "30"}
    assert [patch.get_xy() for patch in cross_attention.patches] == [(1, 0)]
    assert read_cells(self_attention) == {("1", "MLP"): "50"}
    assert cross_attention.collections[0].get_clim() == pytest.approx((-30, 30))


def test_overview_separates_behavior_from_location():
    patches = SimpleNamespace(summary=SUMMARY, sites=SITES)
    assert "log-odds by 10.0 (8.0–12.0) in 20 of 50 translations" in describe_behavior(patches)
    assert describe_location(patches).split("; ") == [
        "edited word in encoder.10: 60% of the shift (random 5%)",
        "decoder.2.cross_attention.1: 30% of the shift (random 1%)",
        "decoder.1.mlp: 50% of the shift (random 1%)",
    ]
    row = CEILING_ROW | {"flips": 0.4, "flips from": 0.3, "flips to": 0.5}
    patches = SimpleNamespace(summary=[row], sites=[])
    assert describe_behavior(patches) == "behavioral: editing the source flips 40.0% (30.0%–50.0%)"
    assert describe_location(patches) is None
