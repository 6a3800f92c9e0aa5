"""Coarse word classes for vectorized shallow parsing. Stored DDAG weights hash these values."""

(
    NONE,
    FINITE,
    PARTICIPLE,
    INFINITIVE,
    GERUND,
    NOUN,
    NAME,
    PRONOUN,
    ADJECTIVE,
    DETERMINER,
    NUMBER,
    CLITIC,
    PREPOSITION,
    COORDINATOR,
    RELATIVE,
    SUBORDINATOR,
    ADVERB,
    COMMA,
    STOP,
    SYMBOL,
    AUXILIARY,  # The last three occur only in English.
    TO,
    OPEN,  # A noun, verb or adjective whose class is unknown.
) = range(23)

_SENTENCE_PUNCTUATION = frozenset([".", "!", "?", "¡", "¿", ":", ";", "...", "…"])
_CLAUSE_PUNCTUATION = frozenset([",", "-", "--", "–", "—", "(", ")"])


def classify_symbol(word: str) -> int:
    """Return the class of a number or a symbol, or NONE for a word with letters."""
    if word[0].isdigit():
        return NUMBER
    if any(map(str.isalpha, word)):
        return NONE
    return (
        STOP if word in _SENTENCE_PUNCTUATION else COMMA if word in _CLAUSE_PUNCTUATION else SYMBOL
    )
