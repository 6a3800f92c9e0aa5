"""Normalize an argument that takes one item or several."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

from morphdata.errors import InputError
from morphdata.files.text import validate_sequence
from morphdata.report.results import BaseResults


def collect_items(items: Any, name: str, item_description: str) -> list[Any]:
    """Return a non-empty list from one item or from any ordered iterable, which is read once."""
    if isinstance(items, str | PathLike | BaseResults) or not isinstance(items, Iterable):
        return [items]
    validate_sequence(items, name, item_description)
    if not (item_list := list(items)):
        raise InputError(f"{name} is empty; give one or more {item_description}")
    return item_list
