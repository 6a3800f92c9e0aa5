"""Import of optional dependencies."""

import sys
from importlib import import_module
from typing import Any

from morphdata.errors import InputError


def import_extra(module: str, extra: str) -> Any:
    """Return `module`, or raise an `InputError` that names the `extra` that installs it."""
    try:
        return import_module(module)
    except ImportError:
        hint = f'run `pip install ".[{extra}]"` in a clone'
        if module == "h5py" and sys.version_info >= (3, 15):
            hint += " under Python 3.14, since h5py has no build for 3.15"
        raise InputError(f"this needs {module}: {hint}") from None
