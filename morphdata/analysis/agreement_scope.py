"""Find the tokens outside a noun phrase that agree with its head."""

from collections.abc import Sequence

from morphdata.analysis.noun_phrases import SENTENCE_ENDS, NounPhrase
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.analysis.subjects import Subject, find_predicatives
from morphdata.analysis.unification import NOMINATIVE
from morphdata.analysis.word_analyzer import WordAnalyzer
from morphdata.languages.base import Language
from morphdata.languages.tokens import (
    ADJECTIVAL_TAGS,
    FINITE,
    INFINITIVE,
    PARTICIPLE,
    Token,
    get_previous_non_adverb,
    get_token,
)
from morphdata.lexicon.feature_bundles import get_feature_values, is_unifiable


def find_external_dependents(
    analyzer: WordAnalyzer, sentence: AnalyzedSentence, phrase: NounPhrase, feature: str
) -> list[Token] | None:
    """Return the verb and predicatives of `phrase`, or None if another token may agree too."""
    language, tokens = analyzer.language, sentence.tokens
    verbs_with_subject = {subject.verb for subject in sentence.subjects}
    subject = next((subject for subject in sentence.subjects if subject.phrase is phrase), None)
    if subject and not _may_share_subject(language, tokens, verbs_with_subject, subject):
        dependents = [subject.verb, *find_predicatives(language, tokens, subject.verb)]
    elif not subject and _is_complement(analyzer, tokens, verbs_with_subject, phrase):
        dependents = []
    else:
        return None
    attached = {token for other in sentence.noun_phrases for token in other.modifiers}
    attached.update(dependents)
    is_same_clause = True  # Up to the next finite verb, a relative clause may modify this noun.
    for token in tokens[phrase.last_index + 1 :]:
        if token.lower in SENTENCE_ENDS or not (is_same_clause or subject):
            break
        if is_same_clause and token.lower in language.relatives and token.tag != "DET":
            return None
        may_agree = bool(get_feature_values(token.bundles, feature)) and is_unifiable(
            token.bundles, phrase.bundles
        )
        if may_agree and token not in attached and _may_be_anaphoric(language, tokens, token):
            return None
        if token.tag == FINITE:
            if token not in verbs_with_subject and PARTICIPLE in token.possible_tags:
                return None
            is_same_clause = False
    has_fronted_modifier = any(
        token.tag in ADJECTIVAL_TAGS
        and token not in attached
        and is_unifiable(token.bundles, phrase.bundles)
        for token in tokens[: min(phrase.first_index, 2)]
    )
    return None if subject and has_fronted_modifier else dependents


def _may_be_anaphoric(language: Language, tokens: Sequence[Token], token: Token) -> bool:
    if token.tag == "PRON":
        return token.lower not in language.clitics and token.lower not in language.relatives
    if token.tag == PARTICIPLE and language.copulas:
        # A participle after any verb but a copula does not agree with the subject.
        verb = get_previous_non_adverb(tokens, token.index)
        return verb.tag not in (FINITE, INFINITIVE) or language.is_copula(verb)
    return token.tag in ADJECTIVAL_TAGS


def _may_share_subject(
    language: Language, tokens: Sequence[Token], verbs_with_subject: set[Token], subject: Subject
) -> bool:
    """Whether a predicative noun or a later verb may have to change with `subject`."""
    follows_copula, index = language.is_copula(subject.verb), subject.verb.index + 1
    while (token := get_token(tokens, index)).tag in ("ADV", INFINITIVE, PARTICIPLE):
        follows_copula = language.is_copula(token) or (follows_copula and token.tag == "ADV")
        index += 1
    if follows_copula and token.tag in ("DET", "NOUN", "NUM", "PRON"):
        return True
    return get_token(tokens, subject.head.index + 1).tag == "CCONJ" or any(
        token.tag == FINITE
        and token not in verbs_with_subject
        and is_unifiable(token.bundles, subject.bundles)
        for token in tokens[subject.verb.index + 1 :]
    )


def _is_complement(
    analyzer: WordAnalyzer,
    tokens: Sequence[Token],
    verbs_with_subject: set[Token],
    phrase: NounPhrase,
) -> bool:
    """Whether `phrase` is certainly neither a subject nor a predicative."""
    language = analyzer.language
    if analyzer.has_case and not is_unifiable(phrase.bundles, NOMINATIVE):
        return True
    if phrase.has_preposition:
        previous = get_token(tokens, phrase.first_index - 1)
        return previous.tag not in ("SCONJ", "CCONJ", "PUNCT") and not language.is_copula(previous)
    verb = get_previous_non_adverb(tokens, phrase.first_index)
    if verb.tag not in (FINITE, INFINITIVE, PARTICIPLE) or language.is_copula(verb):
        return False
    # The phrase may be the subject of the previous or the next finite verb, if either lacks one.
    previous_verbs = [token for token in tokens[: verb.index + 1] if token.tag == FINITE]
    next_verbs = [token for token in tokens[phrase.last_index + 1 :] if token.tag == FINITE]
    return bool(previous_verbs) and verbs_with_subject >= {previous_verbs[-1], *next_verbs[:1]}
