"""Cross-lingual transfer: probes that are trained on one language and tested on another."""

from probing.transfer.job import probe_transfer
from probing.transfer.results import Transfer

__all__ = ["Transfer", "probe_transfer"]
