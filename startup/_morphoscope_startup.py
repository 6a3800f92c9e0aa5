"""Runs `fairseq_plugins/compatibility.py` around `import fairseq`, which precedes `--user-dir`.

Every Python process of the environment loads this module, so it imports nothing until then.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_ALIAS = "_morphoscope_plugin"


class FairseqFinder:
    def find_spec(self, name: str, *args: Any) -> ModuleSpec | None:
        if name != "fairseq":
            return None
        # Delegate to all other finders, because fairseq may be an editable install.
        other_finders = (
            finder for finder in sys.meta_path if not isinstance(finder, FairseqFinder)
        )
        spec: Any = next(
            filter(None, (finder.find_spec(name, *args) for finder in other_finders)), None
        )
        if spec is None or spec.origin is None:
            return spec
        execute = spec.loader.exec_module

        def execute_with_patches(module: ModuleType) -> None:
            compatibility = _load_compatibility()
            compatibility.before_import()
            execute(module)
            compatibility.after_import()

        spec.loader.exec_module = execute_with_patches
        return spec


def _load_compatibility() -> ModuleType:
    """Import it under `_ALIAS`, because importing the plugin package registers its models."""
    from importlib import import_module
    from importlib.util import find_spec
    from types import ModuleType

    plugin: Any = find_spec("fairseq_plugins")
    sys.modules[_ALIAS] = ModuleType(_ALIAS)
    sys.modules[_ALIAS].__path__ = plugin.submodule_search_locations
    return import_module(f"{_ALIAS}.compatibility")


def install() -> None:
    # In a virtual environment, Python may read the same site directory twice.
    if not any(isinstance(finder, FairseqFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, FairseqFinder())
