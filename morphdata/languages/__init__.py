"""Language-specific code: one directory for each language, and the modules that they share."""

from morphdata.languages.casing import (
    capitalize_word,
    detect_casing_language,
    lowercase_text,
    match_case,
    uppercase_text,
)
from morphdata.languages.conventions import (
    ABBREVIATION,
    ANY_CLITIC,
    ANY_ELIDED,
    get_conventions,
    guess_language,
    strip_reflexive,
)
from morphdata.languages.punctuation import SUFFIX_COLON, get_word_punctuation

__all__ = [
    "ABBREVIATION",
    "ANY_CLITIC",
    "ANY_ELIDED",
    "SUFFIX_COLON",
    "capitalize_word",
    "detect_casing_language",
    "get_conventions",
    "get_word_punctuation",
    "guess_language",
    "lowercase_text",
    "match_case",
    "strip_reflexive",
    "uppercase_text",
]
