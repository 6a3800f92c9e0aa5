"""Patches to fairseq's commands: error reporting, interactive input and `fairseq-generate`."""

import os
import sys
from collections.abc import Iterator
from typing import Any

from fairseq import utils

from ..compatibility import ModuleProxy
from ..errors import UsageError
from .wrapping import Function, wrap_attribute

# These tasks move a batch to the model's device themselves.
_SUPPORTED_TASKS = "translation", "multitarget_translation"


@wrap_attribute(sys, "excepthook")
def _report_usage_errors(
    original: Function, error_type: type, error: BaseException, traceback: Any
) -> None:
    if isinstance(error, UsageError):
        print(f"error: {error}", file=sys.stderr)
    else:
        original(error_type, error, traceback)


def _read_interactive_input(path: str, buffer_size: int) -> Iterator[list[str]]:
    """fairseq keeps a BOM, and starts a new sentence at a lone carriage return."""
    source = os.dup(sys.stdin.fileno()) if path == "-" else path
    buffer = []
    with open(source, encoding="utf-8-sig", errors="surrogateescape", newline="\n") as file:  # noqa: PTH123
        for line_number, line in enumerate(file, 1):
            line = line.strip(" \t\r\n").replace("\r", " ")
            if any("\udc80" <= character <= "\udcff" for character in line):
                raise UsageError(f"{path}, line {line_number}: invalid UTF-8")
            buffer.append(line)
            if len(buffer) == buffer_size:
                yield buffer
                buffer = []
    if buffer:
        yield buffer


class _CachedConfig:
    """A read-only view of a configuration node that looks each option up once."""

    def __init__(self, node: Any):
        self._node = node

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._node, name)
        vars(self)[name] = _CachedConfig(value) if name in ("common_eval", "generation") else value
        return vars(self)[name]

    def __str__(self) -> str:
        return str(self._node)


def _run_generate(original: Function, config: Any, output_file: Any) -> Any:
    """Cache the options, and keep the samples that the loop prints on the host.

    For each sentence, fairseq's loop reads about twenty options through OmegaConf and synchronizes
    with the GPU a dozen times. The GPU is idle meanwhile.
    """
    if getattr(config.task, "_name", None) not in _SUPPORTED_TASKS:
        return original(config, output_file)
    _generate.utils = ModuleProxy(utils, move_to_cuda=lambda sample: sample)
    try:
        return original(_CachedConfig(config), output_file)
    finally:
        _generate.utils = utils


# A command's module is imported before `--user-dir`, and only if that command is running.
_interactive: Any = sys.modules.get("fairseq_cli.interactive")
_generate: Any = sys.modules.get("fairseq_cli.generate")
if _interactive:
    _interactive.buffered_read = _read_interactive_input
if _generate:
    wrap_attribute(_generate, "_main")(_run_generate)
