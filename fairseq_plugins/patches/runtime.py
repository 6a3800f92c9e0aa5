"""Patches that only reduce host time."""

import atexit
import gc
import sys
from typing import Any

import torch
from fairseq.data import Dictionary

from .wrapping import Function, wrap_attribute


@wrap_attribute(Dictionary, "string")
def _decode_from_list(
    original: Function, dictionary: Dictionary, ids: Any, *args: Any, **options: Any
) -> str:
    """fairseq iterates over the tensor's elements. A list is ten times as fast."""
    is_sentence = torch.is_tensor(ids) and ids.dim() == 1
    return original(dictionary, ids.tolist() if is_sentence else ids, *args, **options)


# Importing fairseq creates so many objects that each full garbage collection stalls an update.
gc.freeze()
if "triton" in sys.modules:  # At exit, Triton would report each of its frozen objects as a leak.
    atexit.register(gc.unfreeze)
