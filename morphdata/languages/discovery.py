"""Discover the language directories. A module is imported only when it is requested."""

import pkgutil
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

_PACKAGE = __name__.rpartition(".")[0]


def list_language_codes() -> list[str]:
    """Return the names of the subpackages of `morphdata.languages`, sorted."""
    modules = pkgutil.iter_modules(sys.modules[_PACKAGE].__path__)
    return sorted(module.name for module in modules if module.ispkg)


def import_language_module(code: str, module_name: str) -> ModuleType | None:
    """Import `morphdata.languages.<code>.<module_name>`. Return None if it does not exist."""
    name = f"{_PACKAGE}.{code}.{module_name}"
    if name in sys.modules or (code in list_language_codes() and find_spec(name)):
        return import_module(name)
    return None
