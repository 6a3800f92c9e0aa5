"""Validation of options against their type annotations, for the CLI and the Python API alike."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path
from types import GenericAlias, NoneType
from typing import (
    Annotated,
    Any,
    Literal,
    Self,
    TypeAliasType,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from morphdata.errors import InputError


@dataclass(frozen=True)
class Range:
    """`Annotated` metadata: the inclusive bounds of a number."""

    minimum: float
    maximum: float | None = None


type Count = Annotated[int, Range(1)]
type Seed = Annotated[int, Range(0, 2**32 - 1)]


class ValidatedConfig:
    """Base class of frozen dataclasses whose fields are converted by `validate_option`."""

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """Create an instance from keyword arguments, and reject unknown names."""
        names = get_type_hints(cls)
        if unknown := [name for name in options if name not in names]:
            raise InputError(f"unknown option {unknown[0]}; expected one of: {', '.join(names)}")
        return cls(**options)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Select the fields from the `locals()` of a function that has a parameter for each."""
        return cls(**{name: arguments[name] for name in get_type_hints(cls)})

    def __post_init__(self) -> None:
        for name, annotation in get_type_hints(type(self), include_extras=True).items():
            object.__setattr__(self, name, validate_option(name, getattr(self, name), annotation))


def split_commas(text: str) -> list[str]:
    return list(dict.fromkeys(item.strip() for item in text.split(",") if item.strip()))


def validate_option(name: str, value: Any, annotation: Any) -> Any:
    """Return `value` converted to the type `annotation`.

    Numbers and paths may be strings. A `Sequence` may be a comma-separated string or a single item,
    and becomes a tuple without duplicates. Any other class requires an instance.

    Raises:
        InputError: with the option's `name`, the invalid value and the expected one.
    """
    adapter = _create_adapter(annotation)
    try:
        return adapter.validate_python(value)
    except ValueError as error:
        details = error.errors()[0]  # type: ignore[attr-defined]
        expected = details["msg"].removeprefix("Input should be ").partition(", unable to")[0]
        raise InputError(f"{name} cannot be {details['input']!r}; it must be {expected}") from None


@cache
def _create_adapter(annotation: Any) -> Any:
    import pydantic  # Deferred, so that `--help` and `import` do not load it.

    return pydantic.TypeAdapter(_to_pydantic_type(annotation))


def _to_pydantic_type(annotation: Any) -> Any:
    from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, GetPydanticSchema
    from pydantic_core.core_schema import is_instance_schema

    if isinstance(annotation, TypeAliasType):
        return _to_pydantic_type(annotation.__value__)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal or annotation is NoneType:
        return annotation
    if origin is Union:
        return Union[tuple(map(_to_pydantic_type, arguments))]  # noqa: UP007
    if origin is Annotated:
        number_type, bounds = _to_pydantic_type(arguments[0]), arguments[1]
        return Annotated[number_type, Field(ge=bounds.minimum, le=bounds.maximum)]
    if origin is Sequence:
        list_type = GenericAlias(list, _to_pydantic_type(arguments[0]))
        deduplicate = AfterValidator(lambda items: tuple(dict.fromkeys(items)))
        return Annotated[list_type, BeforeValidator(_to_list), deduplicate]
    if annotation is int:
        return Annotated[int, BeforeValidator(_to_builtin_int)]
    if annotation is float:
        return FiniteFloat
    # `InstanceOf` would also build a schema for each field of a dataclass.
    instance_check = GetPydanticSchema(lambda *_: is_instance_schema(origin or annotation))
    if annotation is Path:
        return Annotated[Any, instance_check, BeforeValidator(_to_path)]
    return Annotated[Any, instance_check]


def _to_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return split_commas(value)
    return list(value) if isinstance(value, Iterable) else [value]


def _to_builtin_int(value: Any) -> Any:
    """pydantic would convert a NumPy integer through `float`, which rounds above 2**53."""
    return int(value) if isinstance(value, Integral) else value


def _to_path(value: Any) -> Any:
    return Path(value) if isinstance(value, str | os.PathLike) else value
