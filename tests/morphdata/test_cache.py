"""The disk cache of compiled code: its directory and its invalidation."""

import os
import sys
import tempfile
from importlib import import_module

import numba
import pytest
from numba.core.caching import InTreeCacheLocator, UserWideCacheLocator

from morphdata.files.cache import create_fallback_cache_directory
from morphdata.numeric.jit import jit_compile


def increment(value):
    return value + 1


@pytest.fixture
def read_only_installation(tmp_path, monkeypatch):
    """File permissions would not stop a test that runs as root."""

    def deny_access(_locator):
        raise PermissionError

    for locator in (InTreeCacheLocator, UserWideCacheLocator):
        monkeypatch.setattr(locator, "ensure_cache_path", deny_access)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_compiled_code_is_cached_in_the_temporary_directory(tmp_path, read_only_installation):
    assert jit_compile(increment)(1) == 2
    assert len(list(tmp_path.rglob("*.nbi"))) == 1


def test_code_runs_uncached_if_the_directory_is_not_private(tmp_path, read_only_installation):
    (shared := tmp_path / f"morphoscope-cache-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    assert create_fallback_cache_directory("numba") is None
    assert jit_compile(increment)(1) == 2
    assert not list(shared.iterdir())


CALLER_SOURCE = """
import jit_constants
from jit_callee import scale
from morphdata.numeric.jit import {decorator.__name__} as decorate

@decorate
def compute(pair):
    return scale(pair.first) + jit_constants.OFFSET
"""
CALLEE_SOURCE = """
from collections import namedtuple
import numba
from jit_constants import FACTOR

{pair_class} = namedtuple("{pair_class}", "{fields}")

@numba.njit
def scale(value):
    return value * FACTOR {operator} 1
"""


@pytest.fixture
def import_and_call(tmp_path, monkeypatch):
    """Return a function that reimports three modules, and returns a result and the cache hits."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "jit_caller.py").write_text(CALLER_SOURCE.format(decorator=jit_compile))

    def unload_modules():
        for name in ("jit_caller", "jit_callee", "jit_constants"):
            sys.modules.pop(name, None)

    def call_function(factor=2, offset=0, unused=0, **callee_changes):
        callee = {"operator": "+", "fields": "first second", "pair_class": "Pair"} | callee_changes
        constants = f"FACTOR, OFFSET, UNUSED = {factor}, {offset}, {unused}"
        (tmp_path / "jit_constants.py").write_text(constants)
        (tmp_path / "jit_callee.py").write_text(CALLEE_SOURCE.format(**callee))
        unload_modules()
        function = import_module("jit_caller").compute
        result = function(getattr(sys.modules["jit_callee"], callee["pair_class"])(10, 20))
        return result, function.stats.cache_hits.total()

    yield call_function
    unload_modules()


def test_only_a_change_in_a_dependency_causes_recompilation(import_and_call):
    assert import_and_call() == (21, 0)
    assert import_and_call(unused=1) == (21, 1)
    assert import_and_call(operator="-") == (19, 0)
    assert import_and_call(factor=3) == (31, 0)
    assert import_and_call(offset=100) == (121, 0)
    assert import_and_call(fields="second first") == (41, 0)
    assert import_and_call(pair_class="RenamedPair") == (21, 0)
