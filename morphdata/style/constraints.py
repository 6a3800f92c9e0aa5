"""`StyleConstraints`: what a source text may leave unspecified about its participants."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Literal, Self

from morphdata.errors import InputError
from morphdata.languages.discovery import import_language_module, list_language_codes
from morphdata.languages.editing import Target
from morphdata.options import ValidatedConfig

type Address = Literal["formal", "informal"]
type Gender = Literal["feminine", "masculine"]
type Number = Literal["singular", "plural"]

_FEATURE_VALUES = {"feminine": "Fem", "masculine": "Masc", "singular": "Sing", "plural": "Plur"}


@dataclass(frozen=True, kw_only=True)
class StyleConstraints(ValidatedConfig):
    """The style of one segment. None keeps what the text has.

    Attributes:
        address: The formality of the second person.
        speaker: The gender of the first person singular.
        addressee: The gender of the second person.
        addressee_number: The number of the second person.
    """

    address: Address | None = None
    speaker: Gender | None = None
    addressee: Gender | None = None
    addressee_number: Number | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.speaker or self.concerns_addressee)

    @property
    def concerns_addressee(self) -> bool:
        return bool(self.address or self.addressee or self.addressee_number)

    @property
    def speaker_target(self) -> Target:
        return Target(_FEATURE_VALUES.get(self.speaker or ""))

    @property
    def addressee_target(self) -> Target:
        return Target(
            _FEATURE_VALUES.get(self.addressee or ""),
            _FEATURE_VALUES.get(self.addressee_number or ""),
            None if self.address is None else self.address == "formal",
        )

    def override(self, options: Mapping[str, object]) -> Self:
        """Return a copy with a segment's own values. Other keys and empty values are ignored."""
        values = {item.name: options.get(item.name) for item in fields(self)}
        values = {name: value for name, value in values.items() if value not in (None, "")}
        return replace(self, **values) if values else self  # type: ignore[arg-type]

    def validate_language(self, code: str) -> None:
        """Raise `InputError` if the language has no rules for one of the constraints."""
        if not self.concerns_addressee or import_language_module(code, "address"):
            return
        name = next(key for key in ("address", "addressee", "addressee_number") if vars(self)[key])
        codes = [code for code in list_language_codes() if import_language_module(code, "address")]
        raise InputError(
            f"--{name.replace('_', '-')} cannot be used: the language '{code}' has no rules of "
            f"address; expected one of: {', '.join(codes)}"
        )
