"""Identify the words before a German noun that must agree with it."""

import re
from collections.abc import Sequence

from morphdata.languages.tokens import (
    ADJECTIVAL_TAGS,
    BOUNDARY_TAG,
    FINITE,
    PARTICIPLE,
    Token,
    get_token,
)
from morphdata.lexicon.paradigms import parse_word_set

_RELATIVE = re.compile("d(er|ie|as|e[mn])|welche[mnrs]?")
_ADJECTIVE_ENDING = re.compile(".+e[mnrs]?")
_QUANTIFIERS = parse_word_set("wenig bisschen bißchen paar meisten")  # After `ein` or `am`.
_NON_DETERMINERS = parse_word_set("dies nichts etwas all aller solch manch welch dessen deren")
# These also decline as adjectives, which lexicons do not fully list.
_ADJECTIVAL_STEMS = ("ander", "beid", "einig", "etlich", "sämtlich", "mehrer")
_CONJUNCTIONS = parse_word_set("aber als sondern wie")  # These may join two adjectives.
_POSTPOSITIONS = parse_word_set("nach aus an über")


def is_determiner_of(tokens: Sequence[Token], determiner: Token, noun: Token) -> bool:
    """Exclude pronouns, the determiner of another noun, and fixed expressions."""
    word, previous = determiner.lower, get_token(tokens, determiner.index - 1)
    inner_tokens = tokens[determiner.index + 1 : noun.index]
    following = tokens[determiner.index + 1]
    if (
        word in _NON_DETERMINERS
        or word.startswith(_ADJECTIVAL_STEMS)
        or following.lower in _QUANTIFIERS
    ):
        return False
    if any(token.tag == "DET" or token.text[0].isupper() for token in inner_tokens):
        return False  # `eine der Frauen`, `den Armen große Hilfe`
    if previous.tag == "DET" and word.startswith(("ein", "jed")):
        return False  # `der einen Frau`, `eines jeden Staates`
    if word == "am" and len(inner_tokens) > 1 and following.lower.endswith("sten"):
        return False  # `am stärksten gefährdete Arten`
    if _may_be_relative(tokens, determiner) or _precedes_attribute(tokens, noun):
        return False
    # A unit stays singular after a numeral, and a loanword's plural may look like a genitive.
    is_loanword = noun.lower.endswith("s") and noun.has_only(case="Gen", number="Sing")
    may_be_plural = is_loanword or tokens[noun.index - 1].tag == "NUM"
    if may_be_plural and not determiner.has_only(number="Sing") and noun.has_only(number="Sing"):
        return False
    if word == "ihr":
        return previous.tag in ("ADP", BOUNDARY_TAG) and following.tag != PARTICIPLE
    return word != "das" or previous.lemma not in ("sein", "machen")


def is_modifier_of(tokens: Sequence[Token], adjective: Token, noun: Token) -> bool:
    """Exclude an adjective whose determiner, which selects its declension, may be distant."""
    index = adjective.index - 1
    while (previous := get_token(tokens, index)).tag in (*ADJECTIVAL_TAGS, "ADV"):
        index -= 1
    if _precedes_attribute(tokens, noun):
        return False
    following = tokens[adjective.index + 1]
    is_comparative = adjective.lower.endswith("er") and following.tag == PARTICIPLE
    if is_comparative or (adjective.lower == adjective.lemma and following is not noun):
        return False  # It may be an adverb.
    if previous.tag == "DET":
        return is_determiner_of(tokens, previous, noun)
    if FINITE in adjective.possible_tags:
        return False
    if previous.tag == "ADP":
        return get_token(tokens, index - 1).tag not in ("DET", "PRON")
    return previous.tag in (BOUNDARY_TAG, FINITE, "SCONJ") and previous.lower not in _CONJUNCTIONS


def is_preposition(tokens: Sequence[Token], index: int) -> bool:
    """Whether the token at `index` is certainly no particle, postposition or conjunction."""
    token, previous = get_token(tokens, index), get_token(tokens, index - 1)
    if token.tag != "ADP" or token.lower in ("seit", "ohne") or previous.lower == "was":
        return False
    if token.lower == "zu" and tokens[index + 1].lower.startswith(("viel", "wenig")):
        return False
    if token.lower == "für" and any(other.lower == "was" for other in tokens[:index]):
        return False
    return token.lower not in _POSTPOSITIONS or previous.tag not in ("NOUN", "PRON", "PROPN")


def _may_be_relative(tokens: Sequence[Token], determiner: Token) -> bool:
    if not _RELATIVE.fullmatch(determiner.lower):
        return False
    index = determiner.index - 1
    if get_token(tokens, index).tag == "ADP":
        index -= 1
    previous = get_token(tokens, index)
    if previous.tag == "CCONJ":  # A second relative clause.
        return any(
            token.lower == determiner.lower and tokens[token.index - 1].lower == ","
            for token in tokens[1:index]
        )
    return previous.lower in (",", "(", "-", "–")


def _precedes_attribute(tokens: Sequence[Token], noun: Token) -> bool:
    """Whether `noun` may complement an adjective, as in `der letztes Jahr gebaute Turm`."""
    following = get_token(tokens, noun.index + 1)
    return following.tag in ADJECTIVAL_TAGS and bool(_ADJECTIVE_ENDING.fullmatch(following.lower))
