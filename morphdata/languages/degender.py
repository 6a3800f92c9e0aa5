"""Replace the feminine agreement of a text with masculine agreement, by its language's rules."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from morphdata.console import track_line_progress
from morphdata.errors import InputError
from morphdata.files.output import create_file_atomically
from morphdata.files.text import read_verbatim_lines, write_verbatim
from morphdata.languages.base import Language, get_language
from morphdata.languages.discovery import list_language_codes
from morphdata.lexicon.index import LexiconIndex


def degender_file(
    text: Path,
    lexicons: Sequence[Path],
    output_path: Path,
    *,
    language: str | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> Counter[str]:
    """Rewrite `text` line for line, preserving unchanged bytes, and count the words by outcome.

    `language` may be omitted while only one language has degendering rules.
    """
    outcome_counts, selected_language = Counter[str](), _select_language(language)
    with create_file_atomically(
        output_path, overwrite=overwrite, inputs=[text, *lexicons]
    ) as temporary_path:
        degender_line = selected_language.create_degenderer(LexiconIndex(lexicons, encoding))
        assert degender_line
        lines = track_line_progress(text, read_verbatim_lines(text), "Rewriting")
        write_verbatim(temporary_path, (degender_line(line, outcome_counts) for line in lines))
    return outcome_counts


def _has_rules(language: Language) -> bool:
    return type(language).create_degenderer is not Language.create_degenderer


def _select_language(name: str | None) -> Language:
    if name and _has_rules(language := get_language(name)):
        return language
    supported = list(filter(_has_rules, map(get_language, list_language_codes())))
    if name or len(supported) != 1:
        codes = ", ".join(language.code for language in supported)
        raise InputError(f"language is {name!r}; expected one with degendering rules: {codes}")
    return supported[0]
