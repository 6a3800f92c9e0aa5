"""Check the agreement of finite verbs and predicatives with their subject."""

from collections.abc import Iterator, Sequence

from morphdata.analysis.agreement import may_agree_with_complement
from morphdata.analysis.agreement_checks import (
    PREDICATE_SUBJECT,
    SUBJECT_VERB,
    AgreementCheck,
    find_violated_features,
)
from morphdata.analysis.noun_phrases import NAME_TAGS, NounPhrase, find_attachment_sites
from morphdata.analysis.phrase_checks import (
    get_noun_bundles,
    has_reliable_head,
    is_reliable_modifier,
)
from morphdata.analysis.subjects import Subject, find_predicatives, find_subject_candidates
from morphdata.analysis.unification import (
    PLURAL,
    get_unique_value,
    select_features,
    unify,
)
from morphdata.analysis.word_analyzer import WordAnalyzer
from morphdata.languages.base import Language
from morphdata.languages.tokens import (
    BOUNDARY_TAG,
    FINITE,
    PARTICIPLE,
    UNSPECIFIED,
    Token,
    get_previous_non_adverb,
    get_token,
)
from morphdata.lexicon.feature_bundles import (
    FeatureBundleSet,
    get_feature_values,
    has_feature_values,
    is_unifiable,
)

_THIRD_PERSON: FeatureBundleSet = frozenset(["person=3"])


def check_clauses(
    analyzer: WordAnalyzer, tokens: Sequence[Token], phrases: Sequence[NounPhrase]
) -> Iterator[AgreementCheck]:
    """Yield a check for each verb whose subject is certain, and for each predicative."""
    language = analyzer.language
    subjects_by_verb: dict[Token, list[Subject]] = {}
    for candidate in find_subject_candidates(analyzer, tokens, phrases):
        subjects_by_verb.setdefault(candidate.verb, []).append(candidate)
    for verb in tokens:
        if verb.tag != FINITE or verb.bundles == UNSPECIFIED:
            continue
        candidates = subjects_by_verb.get(verb, [])
        agreeing = [item for item in candidates if is_unifiable(item.bundles, verb.bundles)]
        controller, required = verb, select_features(verb.bundles, ("number",))
        subject = next(iter(agreeing or candidates), None)
        if subject and _is_reliable_subject(language, tokens, phrases, subject):
            is_plural_noun = subject.phrase and is_unifiable(subject.bundles, PLURAL)
            features = ("number",) if is_plural_noun else ("number", "person")
            violated_features = find_violated_features(subject.bundles, verb.bundles, features)
            yield AgreementCheck(SUBJECT_VERB, subject.head, verb, violated_features)
            if violated_features:
                continue
            if subject.head.tag == "NOUN":
                controller, required = subject.head, get_noun_bundles(language, subject.head)
            elif subject.phrase is None:
                controller = subject.head
                required = unify(required, select_features(controller.bundles, ("gender",)))
        yield from _check_predicates(language, tokens, verb, controller, required)


def _is_reliable_subject(
    language: Language, tokens: Sequence[Token], phrases: Sequence[NounPhrase], subject: Subject
) -> bool:
    head, verb, phrase = subject.head, subject.verb, subject.phrase
    if not subject.bundles:
        return False
    previous = get_token(tokens, (phrase.first_index if phrase else head.index) - 1)
    if get_previous_non_adverb(tokens, previous.index + 1).lower in language.comparatives:
        return False  # It may be a conjunct or a standard of comparison, as in `people like you`.
    if verb.index != head.index + 1 and PARTICIPLE in verb.possible_tags:
        return False
    if phrase is None:
        return _is_reliable_pronoun(language, tokens, subject)
    if head.tag != "NOUN" or head.lemma in language.collectives | language.adverbial_nouns:
        return False
    if not has_reliable_head(language, tokens, phrase):
        return False
    if not phrase.determiners or not language.is_determiner_of(
        tokens, phrase.determiners[-1], head
    ):
        return False
    if language.has_null_subjects and not is_unifiable(verb.bundles, _THIRD_PERSON):
        return False  # The phrase may be a vocative or a topic.
    clitic = get_token(tokens, verb.index - 1)
    is_resumptive = clitic.tag == "PRON" and get_feature_values(clitic.bundles, "gender")
    if (
        language.has_null_subjects
        and is_resumptive
        and is_unifiable(clitic.bundles, phrase.bundles)
    ):
        return False  # The phrase may be a fronted object.
    is_inside_clause = head.index > verb.index or previous.tag == "ADV"
    if is_inside_clause and get_unique_value(phrase.bundles, "case") != "Nom":
        return False
    if previous.lower == "," and _follows_bare_phrase(tokens, phrases, phrase):
        return False  # It may be an apposition or the last item of a list.
    return not may_agree_with_complement(language, tokens, phrases, subject)


def _is_reliable_pronoun(language: Language, tokens: Sequence[Token], subject: Subject) -> bool:
    head, verb = subject.head, subject.verb
    previous = get_token(tokens, head.index - 1)
    following = get_token(tokens, head.index + 1)
    if (
        following is not verb
        and following.tag.startswith("VERB")
        and FINITE in following.possible_tags
    ):
        return False  # This may be its verb, with a wrong tag.
    if "VERB_Imp" in verb.possible_tags and has_feature_values(subject.bundles, person="2"):
        return is_unifiable(subject.bundles, verb.bundles)
    if head.lower in language.clitics:  # It may be an object.
        is_clause_start = previous.tag == "SCONJ" or previous.lower == ","
        is_third_person = is_unifiable(verb.bundles, _THIRD_PERSON)
        return previous.tag == BOUNDARY_TAG or (is_clause_start and not is_third_person)
    if language.has_null_subjects and previous.tag in ("DET", "PRON", "ADJ"):
        return False  # It may follow a preposition, as in `to all of us`.
    if previous.tag == "CCONJ":  # It may be a conjunct.
        return get_token(tokens, head.index - 2).tag not in ("NOUN", "ADJ", *NAME_TAGS)
    return True


def _follows_bare_phrase(
    tokens: Sequence[Token], phrases: Sequence[NounPhrase], phrase: NounPhrase
) -> bool:
    """Whether an earlier phrase of the same clause has no preposition."""
    sites = find_attachment_sites(tokens, phrases, phrases.index(phrase))
    return not all(site.has_preposition for site in sites)


def _check_predicates(
    language: Language,
    tokens: Sequence[Token],
    verb: Token,
    controller: Token,
    required: FeatureBundleSet,
) -> Iterator[AgreementCheck]:
    if not (predicates := find_predicatives(language, tokens, verb)):
        return
    previous = get_token(tokens, verb.index - 1)
    has_object = previous.tag == "PRON" and previous is not controller
    if previous.lower in language.reflexive_pronouns or (
        has_object and not language.is_copula(verb)
    ):
        return  # The predicative may agree with an object.
    if controller.lower in language.invariable_words:
        return
    if verb.has_only(person="2", number="Plur") and not language.has_null_subjects:
        return  # The polite plural may denote one person.
    for predicate in predicates:
        if is_reliable_modifier(language, tokens, predicate):
            features = find_violated_features(required, predicate.bundles, ("gender", "number"))
            yield AgreementCheck(PREDICATE_SUBJECT, controller, predicate, features)
