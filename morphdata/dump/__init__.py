"""The dump format (docs/formats.md): one vector per word and layer."""

from morphdata.dump.reader import Dump

__all__ = ["Dump"]
