"""Convert finished text to a form of address, and to the gender and number of its participants."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from morphdata.style.constraints import StyleConstraints
    from morphdata.style.conversion import SkippedSentence, StyleResult, convert_style
    from morphdata.style.rendering import StyleEdit

__all__ = ["SkippedSentence", "StyleConstraints", "StyleEdit", "StyleResult", "convert_style"]


def __getattr__(name: str) -> object:
    """Import on first use, since the analyzer imports numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module_name = "constraints" if name == "StyleConstraints" else "conversion"
    return getattr(import_module(f"{__name__}.{module_name}"), name)
