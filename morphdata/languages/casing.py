"""Letter case conversion that follows the orthography of a language.

`language` is any name that `normalize_language_code` accepts. None selects Unicode's default
mappings, which are those of `str.lower` and `str.upper`.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice

import regex

from morphdata.languages.codes import normalize_language_code
from morphdata.languages.conventions import guess_language

_DOT_ABOVE = "\u0307"
_ACCENT_ABOVE = "[\u0300-\u0314]"
_IRISH_VOWELS = "aeiouáéíóú"
_GREEK_WORD = regex.compile(r"\p{Greek}[\p{Greek}\p{M}]*")
# Turkish and Azerbaijani text has about one ı or İ for every two i. Names alone give far fewer.
_MIN_DOTLESS_RATIO = 0.05
_MAX_SAMPLE_ITEMS, _MAX_SAMPLE_CHARACTERS = 20_000, 200_000


class _Casing:
    """Unicode's default mappings."""

    lowercase: Callable[[str], str] = staticmethod(str.lower)
    uppercase: Callable[[str], str] = staticmethod(str.upper)

    @staticmethod
    def capitalize(word: str) -> str:
        return word[:1].title() + word[1:]


class _GeneralCasing(_Casing):
    """The İ of a Turkish name becomes i, without the combining dot that `str.lower` adds."""

    @staticmethod
    def lowercase(text: str) -> str:
        return text.replace("İ", "i").lower()


class _TurkicCasing(_Casing):
    """I pairs with ı, and İ with i."""

    @staticmethod
    def lowercase(text: str) -> str:
        text = text.replace("İ", "i").replace(f"I{_DOT_ABOVE}", "i")
        return re.sub(f"I(?!{_ACCENT_ABOVE})", "ı", text).lower()

    @staticmethod
    def uppercase(text: str) -> str:
        return re.sub(f"i(?!{_ACCENT_ABOVE})", "İ", text).upper()

    @staticmethod
    def capitalize(word: str) -> str:
        return _Casing.capitalize(re.sub(f"^i(?!{_ACCENT_ABOVE})", "İ", word))


class _LithuanianCasing(_Casing):
    """A lowercase i, į or j keeps its dot under an accent."""

    @staticmethod
    def lowercase(text: str) -> str:
        text = text.replace("Ì", "I\u0300").replace("Í", "I\u0301").replace("Ĩ", "I\u0303")
        text = re.sub(f"([IJĮ]\u0328?)(?={_ACCENT_ABOVE})", rf"\1{_DOT_ABOVE}", text)
        return _GeneralCasing.lowercase(text)

    @staticmethod
    def uppercase(text: str) -> str:
        def remove_dot(match: re.Match[str]) -> str:
            return unicodedata.normalize("NFC", match[0].replace(_DOT_ABOVE, "").upper())

        return re.sub(f"[ijį]\u0328?{_DOT_ABOVE}{_ACCENT_ABOVE}*", remove_dot, text).upper()

    @staticmethod
    def capitalize(word: str) -> str:
        return regex.sub(r"^\X", lambda match: _LithuanianCasing.uppercase(match[0]), word)


class _DutchCasing(_GeneralCasing):
    """The digraph ij is capitalized as one letter."""

    @staticmethod
    def capitalize(word: str) -> str:
        digraph_length = 2 if word[:2] in ("ij", "Ij", "íj") else 1
        return word[:digraph_length].upper() + word[digraph_length:]


class _GreekCasing(_GeneralCasing):
    """A word in capitals has no accents. An initial capital keeps its accent."""

    @staticmethod
    def uppercase(text: str) -> str:
        def remove_accents(match: regex.Match[str]) -> str:
            if match[0] in ("ή", "Ή"):  # "Or" would become the article.
                return match[0]
            letters = unicodedata.normalize("NFD", match[0]).upper()
            # An accent on the first vowel separates a digraph; a diaeresis takes over that role.
            letters = re.sub("([ΑΕΟ]\u0301[ΙΥ]|Υ\u0301Ι)(?!\u0308)", "\\1\u0308", letters)
            letters = re.sub("[\u0300\u0301\u0313\u0314\u0342]", "", letters)
            return unicodedata.normalize("NFC", letters)

        return _GREEK_WORD.sub(remove_accents, text).upper()


class _IrishCasing(_Casing):
    """The prefixes n and t take a hyphen before a lowercase vowel, and none before a capital."""

    @staticmethod
    def lowercase(text: str) -> str:
        hyphenated = re.sub(rf"\b([nt])(?=[{_IRISH_VOWELS.upper()}])", r"\1-", text)
        return _GeneralCasing.lowercase(hyphenated)

    @staticmethod
    def uppercase(text: str) -> str:
        parts = re.split(rf"\b([nt])-?(?=[{_IRISH_VOWELS.upper()}])|\b([nt])-", text)
        return "".join(
            part if index % 3 else part.upper() for index, part in enumerate(parts) if part
        )

    @staticmethod
    def capitalize(word: str) -> str:
        if match := re.match(f"([nt])(?:-|(?=[{_IRISH_VOWELS.upper()}]))", word):
            return match[1] + _Casing.capitalize(word[match.end() :])
        return _Casing.capitalize(word)


_CASINGS: dict[str, type[_Casing]] = {
    **dict.fromkeys(("tr", "az", "crh", "gag", "tt"), _TurkicCasing),
    "el": _GreekCasing,
    "ga": _IrishCasing,
    "lt": _LithuanianCasing,
    "nl": _DutchCasing,
}


@cache
def _get_casing(language: str | None) -> type[_Casing]:
    return _CASINGS.get(normalize_language_code(language), _GeneralCasing) if language else _Casing


def lowercase_text(text: str, language: str | None) -> str:
    return _get_casing(language).lowercase(text)


def uppercase_text(text: str, language: str | None) -> str:
    return _get_casing(language).uppercase(text)


def capitalize_word(word: str, language: str | None) -> str:
    """Capitalize the first letter. Unlike `str.capitalize`, leave the other letters unchanged."""
    return _get_casing(language).capitalize(word)


def match_case(template: str, word: str, language: str | None) -> str:
    """Return the lowercase `word` in capitals or capitalized, if `template` is."""
    if template.isupper() and len(template) > 1:
        return uppercase_text(word, language)
    return capitalize_word(word, language) if template[:1].isupper() else word


def detect_casing_language(words: Iterable[str]) -> str | None:
    """Return the language whose case mappings the words, or lines, need: "tr", "nl" or None.

    For text whose language is not named. "tr" stands for every alphabet with a dotless i.
    """
    text = " ".join(islice(words, _MAX_SAMPLE_ITEMS))[:_MAX_SAMPLE_CHARACTERS]
    if text.count("ı") + text.count("İ") > _MIN_DOTLESS_RATIO * text.count("i"):
        return "tr"
    digraph_count = len(re.findall(r"\bIJ[a-z]", text))
    if titlecase_count := len(re.findall(r"\bIj[a-z]", text)):
        return "nl" if digraph_count > titlecase_count else None
    return "nl" if digraph_count or guess_language(text) == "nl" else None
