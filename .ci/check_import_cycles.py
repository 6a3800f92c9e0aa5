"""Exit with status 1 if modules of the given packages import each other in a cycle.

Function-level and `TYPE_CHECKING` imports count. Unlike import-linter's `acyclic_siblings`
contract, this also detects a cycle through a package's `__init__.py`.
"""

import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

import grimp


def find_cycles(packages: list[str]) -> Iterator[list[str]]:
    """Yield cycles in import order, removing one import of each, until none remains."""
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {
        name: graph.find_modules_directly_imported_by(name) for name in sorted(graph.modules)
    }
    while True:
        try:
            TopologicalSorter(imports).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        imports[cycle[0]].remove(cycle[1])
        yield cycle


if __name__ == "__main__":
    messages = [f"Import cycle: {' -> '.join(cycle)}" for cycle in find_cycles(sys.argv[1:])]
    sys.exit("\n".join(messages) or None)
