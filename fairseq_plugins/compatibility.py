"""Patches that stock fairseq needs on current versions of Python, NumPy and torch.

The start-up hook applies them whenever fairseq is imported. The plugin calls `after_import` too,
for environments without the hook, so that function must be idempotent.
"""

import argparse
import ast
import dataclasses
import re
import sys
import typing
from functools import wraps
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from .errors import UsageError


def before_import() -> None:
    """Apply the patches without which `import fairseq` fails."""
    # fairseq imports this private name, which Python 3.15 dropped.
    vars(dataclasses).setdefault("_MISSING_TYPE", type(dataclasses.MISSING))
    # fairseq decorates functions with it, and torch 2.16 removed it. They also work uncompiled.
    vars(torch.jit).setdefault("script", lambda function: function)
    # This module is patched first, because fairseq's other modules call it at import time.
    from fairseq.dataclass import utils as dataclass_utils

    dataclass_utils.interpret_dc_type = _get_option_type


def after_import() -> None:
    """Patch the imported modules, and replace their `eval` with `_evaluate_option`."""
    from fairseq import checkpoint_utils
    from fairseq.data import data_utils, language_pair_dataset
    from hydra._internal import utils as hydra_utils

    from . import safe_loading

    data_utils.batch_by_size = _keep_last_batch(data_utils.batch_by_size)
    # `--num-batch-buckets` uses two names that NumPy has dropped.
    data_utils.np = ModuleProxy(np, percentile=_compute_percentile)
    language_pair_dataset.np = ModuleProxy(np, compat=SimpleNamespace(long=int))
    hydra_utils.argparse = ModuleProxy(argparse, ArgumentParser=_LazyHelpParser)  # type: ignore[assignment]
    # torch rejects the options in a checkpoint, and any file from before torch 1.6.
    safe_loading.allow_checkpoint_classes()
    checkpoint_utils.torch = ModuleProxy(torch, load=safe_loading.load)
    for name, module in list(sys.modules.items()):
        if name.startswith("fairseq."):
            vars(module)["eval"] = _evaluate_option


class ModuleProxy:
    """A view of `library` with replaced attributes, so that a patch affects only one importer."""

    def __init__(self, library: Any, **replacements: Any):
        vars(self).update(replacements, _library=library)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._library, name)


class _LazyHelpParser(argparse.ArgumentParser):
    """Python 3.14 requires `help` to be a string, and `fairseq-hydra-train` passes an object."""

    def _check_help(self, action: argparse.Action) -> None:
        pass


def _get_option_type(annotation: Any) -> Any:
    """fairseq detects `Optional[T]` by its `repr`, which Python 3.14 changed."""
    if annotation is Any:
        return str
    members = typing.get_args(annotation)
    return members[0] if type(None) in members else annotation


def _compute_percentile(values: Any, percentages: Any, interpolation: Any) -> Any:
    return np.percentile(values, percentages, method=interpolation)


def _keep_last_batch(batch_by_size: Any) -> Any:
    """fairseq-fixed drops the last batch unless its size is a multiple of 8."""

    @wraps(batch_by_size)
    def create_batches(indices: Any, *args: Any, **options: Any) -> list[Any]:
        if not isinstance(indices, np.ndarray):
            indices = np.fromiter(indices, dtype=np.int64)
        batches = list(batch_by_size(indices, *args, **options)) if len(indices) else []
        batched_count = sum(map(len, batches))
        return batches if batched_count == len(indices) else [*batches, indices[batched_count:]]

    return create_batches


def _evaluate_option(text: str) -> Any:
    """fairseq passes options to `eval`, so loading a checkpoint could run code."""
    # Layers are given as arithmetic, such as `[(512, 3)] * 20`.
    is_arithmetic = re.fullmatch(r"(?:[-+.,\d\s()\[\]]|\*(?!\*)|True|False)+", text)
    try:
        return eval(text, {"__builtins__": {}}) if is_arithmetic else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        raise UsageError(f"an option holds code: {text[:80]!r}; expected a literal") from None
