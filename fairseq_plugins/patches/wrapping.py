"""The decorator that installs a monkey patch."""

from collections.abc import Callable
from functools import wraps
from typing import Any

Function = Callable[..., Any]


def wrap_attribute(owner: Any, name: str) -> Callable[[Function], Function]:
    """Replace `owner.name` by the decorated function, whose first argument is the original."""

    def install(replacement: Function) -> Function:
        original = getattr(owner, name)

        @wraps(original)
        def call_replacement(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, call_replacement)
        return replacement

    return install
