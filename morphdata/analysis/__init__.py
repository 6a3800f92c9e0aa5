"""Morphological analysis in context: tags, noun phrases, subjects, agreement and reinflection."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from morphdata.analysis.agreement import Agreement
    from morphdata.analysis.agreement_checks import AgreementCheck
    from morphdata.analysis.analyzer import Analyzer
    from morphdata.analysis.sentence import AnalyzedSentence
    from morphdata.languages.tokens import Token

__all__ = ["Agreement", "AgreementCheck", "AnalyzedSentence", "Analyzer", "Token"]


def __getattr__(name: str) -> object:
    """Import on first use, since the tagger imports numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module_name = {"Analyzer": "analyzer"}.get(name, "sentence")
    return getattr(import_module(f"{__name__}.{module_name}"), name)
