"""Monkey patches that importing the plugin applies. docs/plugin.md lists them with their tests.

The patched functions have no registry entry to replace and no class to derive from.
"""

from .. import compatibility
from . import checkpoints, commands, hub, runtime, unknown_words

__all__ = ["checkpoints", "commands", "hub", "runtime", "unknown_words"]

compatibility.after_import()
