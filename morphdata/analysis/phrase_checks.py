"""Check the agreement of determiners and adjectives with their noun.

Tags and word order identify each relation, and an agreement error changes neither. A dependent is
a violation only if it agrees with none of its possible controllers, in any analysis.
"""

from collections.abc import Iterator, Sequence

from morphdata.analysis.agreement_checks import (
    ADJECTIVE_NOUN,
    DETERMINER_NOUN,
    AgreementCheck,
    find_violated_features,
)
from morphdata.analysis.noun_phrases import NAME_TAGS, NounPhrase, find_attachment_sites
from morphdata.analysis.unification import (
    PLURAL,
    replace_value,
    unify,
)
from morphdata.analysis.word_analyzer import WordAnalyzer
from morphdata.languages.base import Language
from morphdata.languages.tokens import (
    ADJECTIVAL_TAGS,
    BOUNDARY_TAG,
    PARTICIPLE,
    UNSPECIFIED,
    Token,
    get_token,
)
from morphdata.lexicon.feature_bundles import FeatureBundleSet, is_unifiable

_NOMINAL_FEATURES = ("gender", "case", "number")
_MIN_COMPONENT_LENGTH = 6
_CASE_WINDOW_SIZE = 100  # In tokens.
_JOINERS = ("-", "/", "'")  # A noun before one of these may be part of a longer word or name.


def check_phrases(
    analyzer: WordAnalyzer, tokens: Sequence[Token], phrases: Sequence[NounPhrase]
) -> Iterator[AgreementCheck]:
    """Yield a check for each determiner and adjective whose noun is certain."""
    language = analyzer.language
    for phrase_index, phrase in enumerate(phrases):
        if not has_reliable_head(language, tokens, phrase):
            continue
        bundles = get_noun_bundles(language, phrase.head)
        checks = list(_check_prenominal_words(language, tokens, phrase, bundles))
        if any(check.violated_features for check in checks):
            bundles |= _get_other_bundles(analyzer, phrase.head)
            checks = list(_check_prenominal_words(language, tokens, phrase, bundles))
        yield from checks
        if language.has_postnominal_adjectives:
            yield from _check_postnominal_adjectives(language, tokens, phrases, phrase_index)


def _is_name(tokens: Sequence[Token], token: Token) -> bool:
    """Whether `token` is capitalized for another reason than its position."""
    return token.text[:1].isupper() and get_token(tokens, token.index - 1).tag != BOUNDARY_TAG


def _has_uppercase(tokens: Sequence[Token], index: int) -> bool:
    """Whether the token at `index`, or one shortly before it, has an uppercase letter."""
    window = tokens[max(index - _CASE_WINDOW_SIZE, 0) : index + 1]
    return any(token.text != token.text.lower() for token in window)


def get_noun_bundles(language: Language, noun: Token) -> FeatureBundleSet:
    """Return the bundles of `noun`, with the feminine ones that a lexicon may omit."""
    if noun.lemma in language.common_gender_nouns:
        return noun.bundles | replace_value(noun.bundles, "gender", "Fem")
    return noun.bundles


def _get_other_bundles(analyzer: WordAnalyzer, noun: Token) -> FeatureBundleSet:
    """Return the bundles of `noun` as a nominalized adjective, or as any other compound."""
    candidates = [
        item for item in analyzer.get_candidates(noun.text) if item.state in ADJECTIVAL_TAGS
    ]
    if not noun.forms:
        keys = analyzer.language.list_lookup_keys(noun.lower)
        components = (item for key in keys if len(key) > 2 for item in analyzer.get_candidates(key))
        candidates += [item for item in components if item.state in ("NOUN", *ADJECTIVAL_TAGS)]
    return frozenset[str]().union(*(item.bundles for item in candidates)) - UNSPECIFIED


def has_reliable_head(language: Language, tokens: Sequence[Token], phrase: NounPhrase) -> bool:
    """Whether the head is a known common noun, and not part of a name or a longer phrase."""
    head, following = phrase.head, get_token(tokens, phrase.head.index + 1)
    if head.tag != "NOUN" or not head.is_confident or not head.paradigms:
        return False
    if len(head.text) < 3 or head.text.isupper() or head.lower in language.invariable_words:
        return False
    is_miscased = head.index > 0 and head.text[0].isupper() != language.capitalizes_nouns
    if is_miscased and _has_uppercase(tokens, head.index):  # Lowercased text is checked too.
        return False
    if language.has_postnominal_adjectives:
        previous = get_token(tokens, head.index - 1)
        if previous.tag in ("NOUN", "ADJ") and "NOUN" in previous.possible_tags:
            # The previous word may be the head, with this one as its modifier or apposition.
            determiners = phrase.determiners or [previous]
            may_be_adjective = not head.possible_tags.isdisjoint(ADJECTIVAL_TAGS)
            if may_be_adjective or is_unifiable(determiners[-1].bundles, previous.bundles):
                return is_unifiable(previous.bundles, head.bundles)
        return following.tag != "NOUN" or "ADJ" not in head.possible_tags
    if not head.forms and "-" not in head.text and len(head.lemma) < _MIN_COMPONENT_LENGTH:
        return False  # The last component of an unlisted compound may be a coincidence.
    if "ADJ" in head.possible_tags and not head.has_only(gender="Neut", number="Sing"):
        return False  # A nominalized adjective declines as an adjective.
    return following.tag not in ("NOUN", "NUM", *NAME_TAGS) and following.lower not in _JOINERS


def _check_prenominal_words(
    language: Language, tokens: Sequence[Token], phrase: NounPhrase, allowed: FeatureBundleSet
) -> Iterator[AgreementCheck]:
    """Check determiners and adjectives against `allowed`, the possible bundles of the head."""
    head = phrase.head
    is_conjunct = get_token(tokens, phrase.last_index + 1).tag == "CCONJ"
    if is_conjunct and get_token(tokens, phrase.last_index + 2).tag in ("NOUN", "X"):
        allowed |= replace_value(allowed, "number", "Plur")  # Two nouns may share them.
    is_determiner_correct = True
    for determiner in reversed(phrase.determiners):
        if not language.is_determiner_of(tokens, determiner, head):
            break
        features = find_violated_features(allowed, determiner.bundles, _NOMINAL_FEATURES)
        if not features:
            allowed = unify(allowed, determiner.bundles) or allowed
            if not is_unifiable(allowed, language.get_governed_case(tokens, determiner.index)):
                features = ("case",)
        is_determiner_correct = is_determiner_correct and not features
        if determiner.bundles != UNSPECIFIED:
            yield AgreementCheck(DETERMINER_NOUN, head, determiner, features)
    if not is_determiner_correct and language.governed_cases:
        return  # The determiner selects the declension.
    for modifier in phrase.modifiers:
        if modifier.index > head.index or not is_reliable_modifier(language, tokens, modifier):
            continue
        if language.is_modifier_of(tokens, modifier, head):
            features = find_violated_features(allowed, modifier.bundles, _NOMINAL_FEATURES)
            features = features if modifier.bundles else ("declension",)
            yield AgreementCheck(ADJECTIVE_NOUN, head, modifier, features)


def is_reliable_modifier(language: Language, tokens: Sequence[Token], token: Token) -> bool:
    """Whether `token` is an inflected adjective with no reading that is invariable."""
    return (
        token.bundles != UNSPECIFIED
        and token.is_confident
        and len(token.text) > 2
        and not _is_name(tokens, token)
        and token.lower not in language.invariable_words
        and "ADV" not in token.possible_tags
    )


def _check_postnominal_adjectives(
    language: Language, tokens: Sequence[Token], phrases: Sequence[NounPhrase], phrase_index: int
) -> Iterator[AgreementCheck]:
    """Check the adjectives of a phrase, and the one after it, at which unification stopped."""
    phrase = phrases[phrase_index]
    head = phrase.head
    if any(
        head.lemma in words
        for words in (language.time_nouns, language.adverbial_nouns, language.collectives)
    ):
        return  # The adjective may belong to another word, as in `three times higher`.
    adjectives = [token for token in phrase.modifiers if token.index > head.index]
    index = phrase.last_index + 1
    while get_token(tokens, index).tag == "ADV":
        index += 1
    following = get_token(tokens, index)
    if following.tag in ADJECTIVAL_TAGS and get_token(tokens, index + 1).tag != "NOUN":
        adjectives.append(following)
    adjectives = [token for token in adjectives if is_reliable_modifier(language, tokens, token)]
    if not adjectives:
        return
    allowed = get_noun_bundles(language, head)
    sites = find_attachment_sites(tokens, phrases, phrase_index)
    previous = get_token(tokens, phrase.first_index - 1)
    if (
        phrase.has_preposition
        and not sites
        and _follows_copula(language, tokens, phrase.first_index)
    ):
        return  # The adjective may be the predicate.
    if not phrase.has_preposition and previous.tag != "CCONJ" and previous.lower != ",":
        sites = sites[:1] if previous.tag in ("NOUN", "ADJ", "PUNCT", *NAME_TAGS) else []
    for site in sites:
        allowed |= site.head.bundles if site.head.tag == "NOUN" else UNSPECIFIED
    start = (sites[-1] if sites else phrase).first_index
    if any(token.tag == "CCONJ" for token in tokens[max(start - 1, 0) : head.index]):
        allowed |= PLURAL  # Two nouns may share a plural adjective.
    for adjective in adjectives:
        if "VERB_Ger" in adjective.possible_tags:
            continue  # As a verb, it is invariable.
        is_participle = PARTICIPLE in adjective.possible_tags
        if is_participle and phrase.has_preposition:  # It may follow a relative clause.
            allowed = allowed.union(*(other.head.bundles for other in phrases[:phrase_index]))
        next_token = get_token(tokens, adjective.index + 1)
        is_conjunct = "CCONJ" in (next_token.tag, tokens[adjective.index - 1].tag)
        is_conjunct = is_conjunct or next_token.lower in (",", "(", "/", *language.comparatives)
        # Two singular adjectives may share a plural noun.
        shares_noun = is_conjunct and is_unifiable(allowed, PLURAL)
        features = ("gender",) if shares_noun else _NOMINAL_FEATURES
        violated_features = find_violated_features(allowed, adjective.bundles, features)
        yield AgreementCheck(ADJECTIVE_NOUN, head, adjective, violated_features)


def _follows_copula(language: Language, tokens: Sequence[Token], index: int) -> bool:
    return any(
        language.is_copula(token) or token.lemma in language.auxiliaries
        for token in tokens[max(index - 3, 0) : index]
    )
