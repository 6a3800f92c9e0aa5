"""Find noun phrases: a noun with its adjacent determiners and adjectives."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from morphdata.analysis.unification import unify
from morphdata.languages.base import Language
from morphdata.languages.tokens import (
    ADJECTIVAL_TAGS,
    BOUNDARY_TAG,
    FINITE,
    UNSPECIFIED,
    Token,
    get_token,
)
from morphdata.lexicon.feature_bundles import FeatureBundleSet, is_unifiable

NAME_TAGS = ("PROPN", "X")
SENTENCE_ENDS = frozenset(".!?;:")


@dataclass(eq=False)
class NounPhrase:
    head: Token  # A noun or a name.
    first_index: int
    last_index: int  # Inclusive.
    determiners: list[Token] = field(default_factory=list)
    modifiers: list[Token] = field(default_factory=list)
    has_preposition: bool = False
    governed_case: FeatureBundleSet = UNSPECIFIED  # The cases that its preposition allows.
    # The unification of its tokens. Empty if they disagree.
    bundles: FeatureBundleSet = UNSPECIFIED
    is_confident: bool = False  # Whether `head` is reliably its head noun.


def find_noun_phrases(language: Language, tokens: Sequence[Token]) -> list[NounPhrase]:
    """Return the noun phrases from left to right. They never overlap."""
    phrases: list[NounPhrase] = []
    for token in tokens:
        next_token = get_token(tokens, token.index + 1)
        is_modifier = language.has_noun_compounds and next_token.tag == "NOUN"
        if token.tag not in ("NOUN", *NAME_TAGS) or is_modifier:
            continue
        phrase = NounPhrase(token, token.index, token.index)
        _extend_left(language, phrase, tokens, phrases[-1].last_index + 1 if phrases else 0)
        _find_preposition(language, phrase, tokens)
        head_bundles = token.bundles if token.tag == "NOUN" else UNSPECIFIED
        phrase.bundles = unify(phrase.governed_case, head_bundles)
        for dependent in (*phrase.determiners, *phrase.modifiers):
            phrase.bundles = unify(phrase.bundles, dependent.bundles)
        if language.has_postnominal_adjectives and token.tag == "NOUN":
            _extend_right(phrase, tokens)
        phrase.is_confident = bool(phrase.bundles) and _is_head_noun(language, token, next_token)
        phrases.append(phrase)
    return phrases


def _is_head_noun(language: Language, token: Token, next_token: Token) -> bool:
    """The tagger may confuse an adjective before a noun with a noun before an adjective."""
    if token.tag != "NOUN" or not token.is_confident or next_token.tag == "NOUN":
        return False
    return not (
        language.has_postnominal_adjectives
        and next_token.tag == "ADJ"
        and "NOUN" in next_token.possible_tags
        and "ADJ" in token.possible_tags
    )


def _extend_left(
    language: Language, phrase: NounPhrase, tokens: Sequence[Token], min_index: int
) -> None:
    # In a language with postnominal adjectives, a participle before a noun is nearly always a verb.
    modifier_tags = ("ADJ",) if language.has_postnominal_adjectives else ADJECTIVAL_TAGS
    for index in range(phrase.first_index - 1, min_index - 1, -1):
        token, previous = tokens[index], get_token(tokens, index - 1)
        is_inside = previous.tag in ("DET", "ADJ")
        is_compound = language.has_noun_compounds and token.tag in ("NOUN", *NAME_TAGS)
        if token.tag == "DET":
            phrase.determiners.insert(0, token)
        elif phrase.determiners and not (token.tag == "ADJ" and "DET" in token.possible_tags):
            break
        elif token.tag in modifier_tags and (token.tag == "ADJ" or is_inside):
            is_uninflected = token.bundles == UNSPECIFIED
            if not language.has_postnominal_adjectives and is_uninflected and not is_inside:
                break
            phrase.modifiers.insert(0, token)
        elif token.tag == "ADV" and phrase.modifiers and (is_inside or previous.tag == "ADP"):
            pass
        elif token.tag != "NUM" and not is_compound:
            break
        phrase.first_index = index
    for adjective in phrase.modifiers:
        language.decline_adjective(adjective, phrase.determiners)


def _find_preposition(language: Language, phrase: NounPhrase, tokens: Sequence[Token]) -> None:
    previous = get_token(tokens, phrase.first_index - 1)
    is_fused = any(token.lower in language.fused_prepositions for token in phrase.determiners)
    phrase.has_preposition = previous.tag == "ADP" or (is_fused and previous.tag != BOUNDARY_TAG)
    phrase.governed_case = language.governed_cases.get(previous.lower, UNSPECIFIED)


def _extend_right(phrase: NounPhrase, tokens: Sequence[Token]) -> None:
    while True:
        index = phrase.last_index + 1
        # A conjunction continues the phrase only between two adjectives.
        if get_token(tokens, index).tag == "CCONJ" and phrase.last_index > phrase.head.index:
            index += 1
        while get_token(tokens, index).tag == "ADV":
            index += 1
        token, next_token = get_token(tokens, index), get_token(tokens, index + 1)
        if token.tag not in ADJECTIVAL_TAGS or not is_unifiable(token.bundles, phrase.bundles):
            return
        if next_token.tag == "NOUN" and is_unifiable(token.bundles, next_token.bundles):
            return  # It modifies the next noun.
        phrase.modifiers.append(token)
        phrase.bundles, phrase.last_index = unify(phrase.bundles, token.bundles), index


def find_attachment_sites(
    tokens: Sequence[Token], phrases: Sequence[NounPhrase], phrase_index: int
) -> list[NounPhrase]:
    """Return the earlier phrases of the clause, nearest first, that may govern or conjoin one."""
    sites, end = [], phrases[phrase_index].first_index
    for index in reversed(range(phrase_index)):
        phrase = phrases[index]
        between = tokens[phrase.last_index + 1 : end]
        if any(token.tag in (FINITE, "SCONJ") or token.lower in SENTENCE_ENDS for token in between):
            break
        sites.append(phrase)
        end = phrase.first_index
    return sites
