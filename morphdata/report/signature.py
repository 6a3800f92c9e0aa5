"""Signatures in sacreBLEU's style, `name:value|name:value`, which record a result's settings."""

import re
from collections.abc import Mapping
from importlib.metadata import version

_FIELD_SEPARATOR = re.compile(r"\|(?=[\w ]+:)")


def format_signature(fields: Mapping[str, object]) -> str:
    """Join `fields` and the package version. A value that is None, False or "" is omitted."""
    return extend_signature("", {**fields, "version": version("morphoscope")})


def extend_signature(signature: str, fields: Mapping[str, object]) -> str:
    """Append `fields` to `signature`."""
    new_fields = (
        f"{name}:{escape_signature_value(str(value))}"
        for name, value in fields.items()
        if value is not None and value is not False and value != ""
    )
    return "|".join(filter(None, [signature, *new_fields]))


def escape_signature_value(value: str) -> str:
    """Keep free text, such as a prompt, on one line and in one field. This is idempotent."""
    return _FIELD_SEPARATOR.sub("¦", value).replace("\r", r"\r").replace("\n", r"\n")


def parse_signature(signature: str) -> dict[str, str]:
    """Return the fields of `signature`, with their values still escaped."""
    fields = (field.partition(":") for field in _FIELD_SEPARATOR.split(signature))
    return {name: value for name, _, value in fields}
