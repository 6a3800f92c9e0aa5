"""Find the subject of a finite verb where it is unambiguous, and the subject's predicatives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from morphdata.analysis.noun_phrases import (
    NAME_TAGS,
    SENTENCE_ENDS,
    NounPhrase,
    find_attachment_sites,
)
from morphdata.analysis.unification import NOMINATIVE, get_unique_value, unify
from morphdata.analysis.word_analyzer import WordAnalyzer
from morphdata.languages.base import Language
from morphdata.languages.tokens import (
    ADJECTIVAL_TAGS,
    BOUNDARY_TAG,
    FINITE,
    INFINITIVE,
    PARTICIPLE,
    UNSPECIFIED,
    Token,
    get_token,
)
from morphdata.lexicon.feature_bundles import FeatureBundleSet, add_default_person, is_unifiable

_THIRD_SINGULAR: FeatureBundleSet = frozenset(["number=Sing|person=3"])
_MIN_INITIAL_NAME_COUNT = 3
_PARENTHETICAL_ENDS = {",": ",", "(": ")"}
_QUOTES = frozenset("\"«»“”„'")


@dataclass(frozen=True)
class Subject:
    head: Token
    phrase: NounPhrase | None  # None for a pronoun.
    verb: Token
    bundles: FeatureBundleSet  # The features that the subject requires of `verb`.

    @classmethod
    def from_phrase(cls, phrase: NounPhrase, verb: Token) -> Subject:
        """A name counts as singular, so it is never the subject of a plural verb."""
        if phrase.head.tag in NAME_TAGS:
            return cls(phrase.head, phrase, verb, unify(phrase.bundles, _THIRD_SINGULAR))
        return cls(
            phrase.head, phrase, verb, add_default_person(unify(phrase.bundles, NOMINATIVE), "3")
        )


def find_subjects(
    analyzer: WordAnalyzer, tokens: Sequence[Token], phrases: Sequence[NounPhrase]
) -> list[Subject]:
    """Return the subjects that agree with their verb."""
    candidates = find_subject_candidates(analyzer, tokens, phrases)
    return [item for item in candidates if is_unifiable(item.bundles, item.verb.bundles)]


def find_subject_candidates(
    analyzer: WordAnalyzer, tokens: Sequence[Token], phrases: Sequence[NounPhrase]
) -> list[Subject]:
    """Return the subjects that word order or case indicates, whether or not their verb agrees."""
    find_candidates = _find_by_case if analyzer.has_case else _find_by_word_order
    candidates = find_candidates(analyzer, tokens, phrases)
    return [subject for subject in candidates if _is_reliable_verb(tokens, subject.verb)]


def _is_reliable_verb(tokens: Sequence[Token], verb: Token) -> bool:
    is_initial = get_token(tokens, verb.index - 1).tag in (BOUNDARY_TAG, "PUNCT")
    return verb.is_confident and (is_initial or not verb.text[0].isupper())


def _can_be_subject(analyzer: WordAnalyzer, phrase: NounPhrase) -> bool:
    head = phrase.head
    # At the start of a sentence, every unknown word is tagged as a name.
    is_rare = analyzer.word_counts[head.lower] < _MIN_INITIAL_NAME_COUNT
    is_unreliable = head.index == 0 and not head.paradigms and is_rare
    is_name = head.tag == "PROPN" and head.is_confident and not is_unreliable
    return (phrase.is_confident or is_name) and head.lemma not in analyzer.language.time_nouns


def _find_by_word_order(
    analyzer: WordAnalyzer, tokens: Sequence[Token], phrases: Sequence[NounPhrase]
) -> Iterator[Subject]:
    """In a language without case, a subject opens a clause and precedes its verb."""
    language = analyzer.language
    for token in tokens:
        if bundles := language.get_subject_bundles(token):
            previous = get_token(tokens, token.index - 1)
            is_enclitic = token.lower.startswith("-")
            verb = previous if is_enclitic else _skip_clitics(language, tokens, token.index + 1)
            is_conjunct = (
                previous.tag == "CCONJ" and get_unique_value(verb.bundles, "number") != "Sing"
            )
            if verb.tag == FINITE and previous.tag != "ADP" and not is_conjunct:
                yield Subject(token, None, verb, bundles)
    phrases_by_start = {phrase.first_index: phrase for phrase in phrases}
    for phrase_index, phrase in enumerate(phrases):
        if not _can_be_subject(analyzer, phrase):
            continue
        if get_token(tokens, phrase.last_index + 1).lower in language.subject_relatives:
            verb = _skip_clitics(language, tokens, phrase.last_index + 2)
            if verb.tag == FINITE and not find_attachment_sites(tokens, phrases, phrase_index):
                yield Subject.from_phrase(phrase, verb)
        elif not phrase.has_preposition and _opens_clause(language, tokens, phrase.first_index):
            end = _find_subject_end(tokens, phrases_by_start, phrase)
            if (verb := _skip_clitics(language, tokens, end)).tag == FINITE:
                yield Subject.from_phrase(phrase, verb)


def _opens_clause(language: Language, tokens: Sequence[Token], index: int) -> bool:
    previous = get_token(tokens, index - 1)
    if previous.lower == ",":
        return index > 1
    return (
        previous.tag in (BOUNDARY_TAG, "SCONJ")
        or previous.lower in language.clause_openers
        or previous.lower in SENTENCE_ENDS
        or previous.lower in ("¡", "«", "“")
    )


def _skip_clitics(language: Language, tokens: Sequence[Token], index: int) -> Token:
    """Return the first token from `index` on that is neither a clitic nor an adverb."""
    while (token := get_token(tokens, index)).tag == "ADV" or token.lower in language.clitics:
        index += 1
    return token


def _find_subject_end(
    tokens: Sequence[Token], phrases_by_start: dict[int, NounPhrase], subject: NounPhrase
) -> int:
    """Return the index after the subject's appositions, complements and parentheticals."""
    index = subject.last_index + 1
    while index < len(tokens):
        token, phrase = tokens[index], phrases_by_start.get(index)
        is_name = phrase and phrase.head.tag in NAME_TAGS and phrase.last_index == index
        if phrase and (phrase.has_preposition or (is_name and token.text[0].isupper())):
            index = phrase.last_index + 1
        elif token.tag in ("ADP", "ADV", "NUM", *ADJECTIVAL_TAGS) or token.lower in _QUOTES:
            index += 1
        elif token.lower in _PARENTHETICAL_ENDS and (end := _find_parenthetical_end(tokens, index)):
            index = end
        else:
            break
    return index


def _find_parenthetical_end(tokens: Sequence[Token], start: int) -> int | None:
    for token in tokens[start + 1 :]:
        if token.lower == _PARENTHETICAL_ENDS[tokens[start].lower]:
            return token.index + 1
        if token.tag in (FINITE, "CCONJ", "SCONJ", "PUNCT"):
            break
    return None


def _find_by_case(
    analyzer: WordAnalyzer, tokens: Sequence[Token], phrases: Sequence[NounPhrase]
) -> Iterator[Subject]:
    """In a language with case, a subject is the only nominative between two clause boundaries."""
    phrases_by_head = {phrase.head: phrase for phrase in phrases}
    for clause in _split_at_boundaries(tokens):
        verbs = [token for token in clause if token.tag == FINITE]
        if len(verbs) != 1:
            continue
        verb, candidates = verbs[0], []
        for token in clause:
            if phrase := phrases_by_head.get(token):
                candidate = Subject.from_phrase(phrase, verb)
                if not phrase.has_preposition and (not phrase.bundles or candidate.bundles):
                    candidates.append(candidate)
            elif bundles := analyzer.language.get_subject_bundles(token):
                candidates = [Subject(token, None, verb, bundles)]
                break
            elif token.tag == "PRON" and is_unifiable(token.bundles, NOMINATIVE):
                # It is never selected, and only makes the other candidates ambiguous.
                candidates.append(Subject(token, None, verb, frozenset()))
        if candidates and _is_complete_subject(analyzer, tokens, clause, candidates):
            yield candidates[0]


def _split_at_boundaries(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    clause: list[Token] = []
    for token in tokens:
        if token.tag in ("PUNCT", "SCONJ", "CCONJ") and token.lower not in _QUOTES:
            yield clause
            clause = []
        else:
            clause.append(token)
    yield clause


def _is_complete_subject(
    analyzer: WordAnalyzer, tokens: Sequence[Token], clause: list[Token], candidates: list[Subject]
) -> bool:
    """Whether the first of `candidates` is the subject, and not just one of its conjuncts."""
    subject, phrase = candidates[0], candidates[0].phrase
    before, after = get_token(tokens, clause[0].index - 1), get_token(tokens, clause[-1].index + 1)
    is_preverbal = subject.head.index < subject.verb.index
    if (before if is_preverbal else after).tag == "CCONJ":
        return False
    if phrase is None:
        return len(candidates) == 1
    if not _can_be_subject(analyzer, phrase):
        return False
    if get_unique_value(phrase.bundles, "case") == "Nom" and is_preverbal:
        return True
    # A verb that follows a clause boundary may have its subject before that boundary.
    return len(candidates) == 1 and (is_preverbal or before.tag == BOUNDARY_TAG)


def find_predicatives(language: Language, tokens: Sequence[Token], verb: Token) -> list[Token]:
    """Return the adjectives and participles that a copula links to the subject of `verb`."""
    if not language.has_predicate_agreement:
        return []
    predicatives: list[Token] = []
    follows_copula = language.is_copula(verb)
    for token in tokens[verb.index + 1 :]:
        if token.tag in (INFINITIVE, PARTICIPLE) and language.is_copula(token):
            if follows_copula and token.tag == PARTICIPLE and len(token.forms) > 1:
                predicatives.append(token)
            follows_copula = True
        elif token.tag in ADJECTIVAL_TAGS and follows_copula:
            is_attributive = get_token(tokens, token.index + 1).tag in ("NOUN", "DET")
            if token.bundles != UNSPECIFIED and not is_attributive:
                predicatives.append(token)
            break
        elif token.tag != "ADV":
            break
    return predicatives
