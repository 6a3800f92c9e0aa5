"""Import the fairseq plugin on demand."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from morphdata.errors import InputError
from morphoscope.models.imports import pause_garbage_collection


@contextmanager
def convert_plugin_errors() -> Iterator[None]:
    """Import the plugin, and convert its `UsageError` to `InputError`."""
    if "fairseq_plugins" not in sys.modules:
        _import_plugin()
    from fairseq_plugins.errors import UsageError

    try:
        yield
    except UsageError as error:
        raise InputError(str(error)) from None


def _import_plugin() -> None:
    with pause_garbage_collection():
        from hydra.core import config_store

        # Importing fairseq enables debug logging globally, unless the root logger has a handler.
        logging.root.addHandler(placeholder := logging.NullHandler())
        original_library = vars(config_store)["OmegaConf"]
        vars(config_store)["OmegaConf"] = _DeferredSchema
        try:
            import fairseq_plugins  # noqa: F401
        finally:
            vars(config_store)["OmegaConf"] = original_library
            logging.root.removeHandler(placeholder)


class _DeferredSchema:
    """An entry of Hydra's `ConfigStore`, which reads an entry only by making a deep copy of it.

    fairseq stores about a hundred schemas, and converting them takes half of its import time.
    """

    def __init__(self, node: Any):
        self._node = node

    @classmethod
    def structured(cls, node: Any) -> _DeferredSchema:
        """Replaces `OmegaConf.structured` in `ConfigStore.store`."""
        return cls(node)

    def __deepcopy__(self, _memo: object) -> Any:
        from omegaconf import OmegaConf

        return OmegaConf.structured(self._node)
