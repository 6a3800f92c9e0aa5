"""The numba decorators, with a disk cache that tracks dependencies between files.

A user waits for the compiler on first use, so compiled functions are loops over scalars. Each array
expression, reduction, list or dict adds 0.1 to 1 s, and assigning an array to a slice adds more.
"""

from contextlib import suppress
from hashlib import sha256
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache

from morphdata.files.cache import create_fallback_cache_directory

to_int64: Any = np.int64  # In compiled code, `int` does not widen a narrower integer type.


def jit_compile[Function](function: Function) -> Function:
    """Compile on first call, and cache on disk if any directory is writable. Releases the GIL."""
    return _enable_cache(_create_dispatcher(function, nogil=True))


def jit_kernel[Function](function: Function) -> Function:
    """Like `jit_compile`, but it compiles faster, and cannot allocate or return an array."""
    return _enable_cache(_create_dispatcher(function, nogil=True, _nrt=False))


def jit_fast_math[Function](function: Function) -> Function:
    """Like `jit_compile`, for finite values. It may reorder floating-point operations."""
    return _enable_cache(_create_dispatcher(function, nogil=True, fastmath=True))


def jit_inline[Function](function: Function) -> Function:
    """Compile a function into its callers. It cannot allocate, and Python must not call it.

    LLVM inlines it, because numba's own `inline="always"` takes several times as long to compile.
    """
    return _create_dispatcher(function, forceinline=True, no_cpython_wrapper=True, _nrt=False)


def _create_dispatcher(function: Any, **options: bool) -> Any:
    """Compiled callers pass every integer as int64.

    Otherwise numba compiles `function` again for each integer type and for each constant.
    """
    dispatcher = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if get_template := getattr(dispatcher, "get_call_template", None):
        dispatcher.get_call_template = lambda argument_types, keyword_types: get_template(
            tuple(map(_widen_integer, argument_types)), keyword_types
        )
    return dispatcher


def _widen_integer(value_type: Any) -> Any:
    is_integer = isinstance(value_type, numba.types.Integer)
    return numba.int64 if is_integer else numba.types.unliteral(value_type)


class _DependencyCache(FunctionCache):
    """numba's cache, which by itself detects a change only in the function's own file.

    Compiled code also embeds the functions that it calls, the constants that they read and the
    field order of named tuples. A digest of those is added to the cache key.
    """

    def __init__(self, dispatcher: Any):
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        description = _describe_dependency((self._dispatcher, signature), set())
        return *super()._index_key(signature, codegen), sha256(description.encode()).digest()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except AttributeError, ImportError:  # The index pickles a class that was since renamed.
            self.flush()
            return None


def _enable_cache(dispatcher: Any) -> Any:
    if not numba.config.DISABLE_JIT and (cache := _create_cache(dispatcher)):
        dispatcher._cache = cache
    return dispatcher


def _create_cache(dispatcher: Any) -> _DependencyCache | None:
    """numba tries NUMBA_CACHE_DIR, the package and the home directory, then raises RuntimeError."""
    with suppress(RuntimeError):
        return _DependencyCache(dispatcher)
    if directory := create_fallback_cache_directory("numba"):
        numba.config.CACHE_DIR = str(directory)
        with suppress(RuntimeError):
            return _DependencyCache(dispatcher)
    return None


def _describe_dependency(value: Any, visited: set[Any]) -> str:
    """Return a string that changes whenever `value` would compile to different code."""
    if isinstance(value, ModuleType):
        return value.__name__
    if function := getattr(value, "py_func", None):
        if function in visited:
            return function.__qualname__
        visited.add(function)
        options = sorted(value.targetoptions.items())
        parts = [options, function.__code__, function.__defaults__, _get_globals(function)]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_names, value.co_consts]
    elif isinstance(value, numba.types.BaseTuple):
        parts = [getattr(value, "fields", None), value.types]
    elif isinstance(value, np.ndarray):
        parts = [value.dtype.str, value.shape, value.tobytes()]
    elif isinstance(value, tuple | list):
        parts = [getattr(value, "_fields", None), *value]
    elif callable(value):  # A library function, whose repr has an address, or a class.
        return repr([getattr(value, name, None) for name in ("__name__", "_fields")])
    else:
        return repr(value)
    return f"({','.join(_describe_dependency(part, visited) for part in parts)})"


def _get_globals(function: Any) -> list[Any]:
    """Return the globals that `function` names, and the attributes that it names of modules."""
    names, codes = list[str](), [function.__code__]
    for code in codes:
        names += code.co_names
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    # NumPy's namespace depends on which of its submodules are loaded.
    modules = [value for value in values if isinstance(value, ModuleType) and value is not np]
    return values + [
        vars(module)[name] for module in modules for name in names if name in vars(module)
    ]
