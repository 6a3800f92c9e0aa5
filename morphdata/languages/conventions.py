"""The orthographic conventions of a language, as far as tokenization depends on them.

A language directory declares its own as `CONVENTIONS` in `tokenization.py`.
"""

import re
from dataclasses import dataclass

from morphdata.languages.codes import normalize_language_code
from morphdata.languages.discovery import import_language_module, list_language_codes

NO_MATCH = "(?!)"
_INNER_APOSTROPHE = r"(?<=[\p{Latin}\d]\p{M}*)'(?=\p{Latin})"
_COLON_AND_APOSTROPHE = rf"(?<=\w):(?=\p{{Ll}})|{_INNER_APOSTROPHE}"


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """Regular expressions that adapt the tokenizers to a language.

    All but `word_punctuation` use the `re` module and ignore letter case.
    """

    # The space beside an already split clitic, whose apostrophe Moses would split off again.
    clitic_space: str = NO_MATCH
    # A word that keeps its final apostrophe, whatever follows.
    elided_word: str = NO_MATCH
    # A space that Moses wrongly inserts into one word.
    spurious_space: str = NO_MATCH
    # A pronoun that is joined to its verb by a hyphen, with that hyphen.
    enclitic: str = NO_MATCH
    # One punctuation character that belongs to its word, as a pattern of the `regex` module.
    # NO_MATCH leaves apostrophes to Moses, as in the training data of published models.
    word_punctuation: str = _INNER_APOSTROPHE
    # The language whose Moses rules for apostrophes apply, if it is another.
    moses_language: str | None = None
    # Evidence of the language in a text whose language is not named: see `guess_language`.
    marker: str = NO_MATCH
    min_markers_per_word: float = 0.0  # For a marker that also occurs in names.


# Languages that have no directory.
_BUILTIN_CONVENTIONS = {
    "ca": Conventions(
        clitic_space=r"(?<=\b[dlmnst]') (?=[^\W\d_])",
        elided_word="[dlmnst]",
        word_punctuation=r"(?i:(?<![^\Waeiouàèéíòóú])'(?=(?:[lmnst]|ls|ns)\b))",  # porta'm
        moses_language="fr",
        marker=r"l·l|\b(?:amb|això|també|aquesta?)\b",
    ),
    "el": Conventions(  # An elision: απ' το.
        word_punctuation=rf"(?i:(?<=[βγδζθκλμνξπρτφχψ]|\bσ|\bγι)')|{_INNER_APOSTROPHE}"
    ),
    "fi": Conventions(
        word_punctuation=_COLON_AND_APOSTROPHE, marker=r"(?-i:[A-ZÅÄÖ]{2}:[a-zåäö]{1,8}\b)"
    ),
    "nl": Conventions(
        word_punctuation=rf"(?<!\w)'(?=[knst]\b)|{_INNER_APOSTROPHE}",  # 's avonds
        marker=r"\b(?:het|een|niet|zijn)\b",
        min_markers_per_word=0.02,
    ),
    "sv": Conventions(word_punctuation=_COLON_AND_APOSTROPHE),
    "tr": Conventions(marker="(?-i:[ıİ])", min_markers_per_word=0.02),
    "uz": Conventions(word_punctuation=rf"(?<=[gG])'|{_INNER_APOSTROPHE}"),  # g' can end a word.
}
_DEFAULT_LANGUAGE = "en"  # Moses' default.

# Patterns for text in any language. Stored DDAG models and N-gram systems depend on them, so a
# new language does not extend them.
ANY_ELIDED = r"[cdjlmnst]|\w*qu|[cdlmnstv]|un|(?:a|co|da|de|ne|su|que)ll|quest"
ANY_CLITIC = "s|t|d|m|re|ve|ll"
ABBREVIATION = "[b-df-hj-np-tv-xz]{1,3}|sra|srta|uds?|etc"

# Reflexive pronouns of Romance, German and Slavic verbs.
_REFLEXIVES = frozenset(
    "me te se nos os nous vous mi ti si ci vi mich dich sich uns euch mir dir się sa се".split()  # noqa: SIM905
)


def get_conventions(language: str) -> Conventions:
    code = normalize_language_code(language)
    if module := import_language_module(code, "tokenization"):
        return module.CONVENTIONS
    return _BUILTIN_CONVENTIONS.get(code, Conventions())


def guess_language(text: str) -> str:
    """Select the conventions for a text of any length, as the code with the most `marker` matches.

    This is no language identifier: a text without markers gets the default conventions.
    """
    text, counts = text.replace("’", "'"), {_DEFAULT_LANGUAGE: 0}
    for code in (*list_language_codes(), *_BUILTIN_CONVENTIONS):
        if (conventions := get_conventions(code)).marker != NO_MATCH:
            count = len(re.findall(conventions.marker, text, re.IGNORECASE))
            counts[code] = count * (count > conventions.min_markers_per_word * text.count(" "))
    return max(counts, key=counts.__getitem__)


def strip_reflexive(form: str) -> str:
    """Return the inflected word of a form such as UniMorph's `se arrepienten`."""
    words = [word for word in form.split() if word not in _REFLEXIVES]
    return words[0] if len(words) == 1 else form
