"""Language codes, names and scripts, from the ISO 639 and CLDR tables of langcodes.

langcodes is imported on first use, which a two-letter code does not need.
"""

import re
from dataclasses import dataclass
from functools import cache

# The usual file suffix of a source text is also the ISO 639-3 code of a Sardinian variety.
_SOURCE_SUFFIX = "src"


@dataclass(frozen=True)
class LanguageInfo:
    """What the registries say about a language tag."""

    code: str  # As `normalize_language_code` returns it.
    iso_639_3: str  # Of the tag itself: `arb` for `arb_Arab`, and `ara` for `ar`.
    # ISO 639-3 codes that denote the language, best first: `iso_639_3`, the macrolanguage or
    # dominant individual language that is equivalent to it, then its other individual languages.
    covered_codes: tuple[str, ...]
    script: str  # ISO 15924: that of the tag, or else the most likely one.
    name: str  # In English.


def normalize_language_code(language: str) -> str:
    """Return the shortest ISO 639 code of `it`, `it_star`, `it-CH`, `ita` or `Italian`.

    The dominant language of a macrolanguage has the macrolanguage's code: `arb` gives `ar`.
    An unknown name is returned in lowercase, without its suffix.
    """
    subtag = _get_primary_subtag(language)
    if len(subtag) <= 2 or subtag == _SOURCE_SUFFIX:
        return subtag
    return (_load_short_codes() if len(subtag) == 3 else _load_codes_by_name()).get(subtag, subtag)


def get_language_name(language: str) -> str:
    """Return the English name of a language code, or a phrase with the code if it has none."""
    return _load_names().get(normalize_language_code(language), f"the language {language}")


@cache
def get_language_info(language: str) -> LanguageInfo | None:
    """Resolve a code, a name, or a tag such as `pt-BR` or `tur_Latn`. None if it is unknown."""
    from langcodes import Language
    from langcodes.data_dicts import (
        ALL_SCRIPTS,
        LANGUAGE_ALPHA3,
        MACROLANGUAGES,
        NORMALIZED_MACROLANGUAGES,
    )

    code, subtag = normalize_language_code(language), _get_primary_subtag(language)
    if code not in _load_names():
        return None
    dominant = [member for member, macro in NORMALIZED_MACROLANGUAGES.items() if macro == code]
    is_individual = subtag in dominant
    members = [member for member, macro in MACROLANGUAGES.items() if macro == code]
    covered = [subtag, code] if is_individual else [code, *dominant, *sorted(members)]
    covered_codes = tuple(dict.fromkeys(LANGUAGE_ALPHA3.get(item, item) for item in covered))
    suffixes = re.split("[_-]", language)[1:]
    script = next((item.title() for item in suffixes if item.title() in ALL_SCRIPTS), None)
    territory = next((item.upper() for item in suffixes if len(item) == 2), None)
    script = script or Language.make(code, territory=territory).maximize().script or ""
    return LanguageInfo(code, covered_codes[0], covered_codes, script, _load_names()[code])


def _get_primary_subtag(language: str) -> str:
    return re.split("[_-]", language)[0].lower()


@cache
def _load_short_codes() -> dict[str, str]:
    """Return the code to use for each three-letter code that has a preferred equivalent."""
    from langcodes import data_dicts

    tables = data_dicts.LANGUAGE_ALPHA3, data_dicts.LANGUAGE_ALPHA3_BIBLIOGRAPHIC
    codes = dict(data_dicts.NORMALIZED_MACROLANGUAGES)
    # A withdrawn code, such as `iw`, shares its three-letter code with its replacement.
    replacements = data_dicts.LANGUAGE_REPLACEMENTS
    pairs = [pair for table in tables for pair in table.items() if len(pair[0]) == 2]
    for short_code, long_code in sorted(pairs, key=lambda pair: pair[0] not in replacements):
        codes[long_code] = short_code
    return codes


@cache
def _load_names() -> dict[str, str]:
    from langcodes.registry_parser import parse_registry

    return {
        entry["Subtag"]: re.sub(r"^Modern | \(.*", "", entry["Description"][0])
        for entry in parse_registry()
        if entry.get("Type") == "language"
        and "Deprecated" not in entry
        and entry["Subtag"] != _SOURCE_SUFFIX
    }


@cache
def _load_codes_by_name() -> dict[str, str]:
    """Only languages with a two-letter code: among 8,000 names, many are ordinary words."""
    return {name.lower(): code for code, name in _load_names().items() if len(code) == 2}
