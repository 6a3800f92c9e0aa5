"""Faster implementations with fairseq's results."""

from . import adam

__all__ = ["adam"]
