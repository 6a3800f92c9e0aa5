"""Probing dumps for morphological features."""

from probing.api import probe, probe_arrays
from probing.results import Results
from probing.settings import Settings

__all__ = ["Results", "Settings", "probe", "probe_arrays"]
