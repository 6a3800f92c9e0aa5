"""Punctuation that is part of a word, as patterns of the `regex` module for one character."""

from morphdata.languages.conventions import get_conventions

# An apostrophe between letters of these scripts is in a word. In Korean it is a quotation mark.
_APOSTROPHE_SCRIPTS = r"[\p{Cyrillic}\p{Greek}\p{Hebrew}\p{Bengali}]"
# The script or the neighboring letters identify these, whatever the language.
_ANY_LANGUAGE = "|".join(
    [
        r"(?<=[lL])·(?=[lL])|(?<=[nNsS])·(?=[hH])",  # Catalan col·lecció, Occitan des·har.
        rf"(?<={_APOSTROPHE_SCRIPTS}\p{{M}}*)['’](?={_APOSTROPHE_SCRIPTS})",  # Ukrainian сім'я.
        r"(?<=\p{Hebrew})[׳״]|(?<=\p{Hebrew})\"(?=\p{Hebrew}\b)",  # Hebrew צה"ל.
        r"(?<=\p{Armenian})[՛՜՞](?=\p{Armenian})",  # Armenian marks the stressed vowel: ինչո՞ւ.
        r"(?<=\p{Lu}{2}):(?=[a-zåäö]{1,8}\b)",  # Finnish EU:hun.
        r"(?<=\d)[٫٬](?=\d)",  # The Arabic decimal and thousands separators.
    ]
)
# Finnish and Swedish inflect an abbreviation or a number after a colon: EU:hun, 5:e.
SUFFIX_COLON = r"(?<=\p{Lu}|\d):(?=[a-zåäö]{1,8}\b)"


def get_word_punctuation(language: str | None) -> str:
    """Return the pattern for `language`, or for None the one that is valid in any language."""
    if language is None:
        return _ANY_LANGUAGE
    return f"{_ANY_LANGUAGE}|{get_conventions(language).word_punctuation}"
