"""The overview's cells for a patching run: the edit's effect, and where that effect is located."""

from typing import Any

from morphoscope.contrast.patching.results import CEILING, STATES, Patches

_POSITION_NAMES = {"head": "edited word", "determiner": "determiner", "modifier": "modifiers"}
_POSITION_NAMES |= {"rest": "other words"}
_MIN_LAYER_FRACTION = 0.5  # Of the edit's shift, which a layer's states must carry together.


def describe_behavior(patches: Patches) -> str:
    """Describe the effect of editing the source, which involves no patch."""
    row: Any = next(row for row in patches.summary if row["method"] == CEILING)
    if row.get("flips") is not None:
        interval = f"{row['flips']:.1%} ({row['flips from']:.1%}–{row['flips to']:.1%})"
        return f"behavioral: editing the source flips {interval}"
    if not row.get("scored"):
        return "behavioral: editing the source changes no translation"
    interval = f"{row['shift']:.1f} ({row['shift from']:.1f}–{row['shift to']:.1f})"
    return (
        f"behavioral: editing the source shifts log-odds by {interval} in {row['scored']:,} of "
        f"{row['edits']:,} translations; flips need a target lexicon that decides most changes"
    )


def describe_location(patches: Patches) -> str | None:
    """Name the source position, the attention head and the MLP with the largest exact shift."""
    summary: list[Any] = patches.summary
    rows = [
        row
        for row in summary
        if row["method"] == STATES and row.get("side") != "target" and row.get("ceiling shift")
    ]
    # The top layers of a decoder-only model's prompt no longer reach the translation.
    layers = [
        row["layer"]
        for row in rows
        if row["position"] == "all" and row["shift"] >= _MIN_LAYER_FRACTION * row["ceiling shift"]
    ]
    rows = [
        row for row in rows if row["layer"] in layers[-1:] and row["position"] in _POSITION_NAMES
    ]
    texts = []
    if rows:
        row = max(rows, key=lambda row: row["shift"] * row["scored"])
        location = f"{_POSITION_NAMES[row['position']]} in {row['layer']}"
        texts.append(
            _format_effect(location, row["shift"], row["random shift"], row["ceiling shift"])
        )
    sites: list[Any] = [site for site in patches.sites if site.shift and site.ceiling_shift]
    for is_mlp in (False, True):
        if candidates := [site for site in sites if (site.attention_head is None) == is_mlp]:
            site = max(candidates, key=lambda site: site.shift)
            effect = site.shift, site.random_shift, site.ceiling_shift
            texts.append(_format_effect(site.site, *effect))
    return "; ".join(texts) or None


def _format_effect(location: str, shift: float, random_shift: float, ceiling: float) -> str:
    return f"{location}: {shift / ceiling:z.0%} of the shift (random {random_shift / ceiling:z.0%})"
