"""Select a language directory for a text, by its function words."""

from collections.abc import Sequence

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.languages.base import Language, get_language
from morphdata.languages.discovery import list_language_codes
from morphdata.validation.language import match_function_words, resolve_language

DEFAULT_SOURCE_LANGUAGE = "en"


def get_source_languages() -> dict[str, Language]:
    """Return the languages with `has_source_rules`, by code."""
    languages = map(get_language, list_language_codes())
    return {language.code: language for language in languages if language.has_source_rules}


def detect_source_language(text: TokenizedCorpus) -> str | None:
    """Return the code of the source language whose function words are frequent in `text`."""
    languages = get_source_languages().values()
    return match_function_words(text, {item.code: item.function_words for item in languages})


def detect_language(
    lines: Sequence[str], language: str | None = None, *, any_text: bool = False
) -> str:
    """Return the code of `language`, or that of the function words of `lines`, or ""."""
    function_words = {code: get_language(code).function_words for code in list_language_codes()}
    candidates = {code: words for code, words in function_words.items() if words}
    return resolve_language(lines, language, candidates, any_text=any_text)
