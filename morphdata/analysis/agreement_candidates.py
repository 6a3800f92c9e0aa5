"""List the word pairs that may be in an agreement relation, and describe their context."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from morphdata.analysis.agreement_checks import (
    ADJECTIVE_NOUN,
    DETERMINER_NOUN,
    PREDICATE_SUBJECT,
    SUBJECT_VERB,
)
from morphdata.analysis.noun_phrases import NounPhrase
from morphdata.languages.tokens import FINITE, PARTICIPLE, UNSPECIFIED, Token, get_token
from morphdata.lexicon.feature_bundles import summarize_bundles

_RELATIONS_BY_TAG = {
    "DET": DETERMINER_NOUN,
    "ADJ": ADJECTIVE_NOUN,
    PARTICIPLE: ADJECTIVE_NOUN,
    FINITE: SUBJECT_VERB,
}
_MAX_DISTANCE, _MAX_CLAUSE_LENGTH = 8, 12  # In tokens.


class AgreementCandidate(NamedTuple):
    relation: str
    controller: Token
    dependent: Token
    phrase: NounPhrase | None  # That of `controller`.
    path: str  # The relation, the direction, and the tags from one word to the other.


def list_candidates(
    tokens: Sequence[Token], phrases: Sequence[NounPhrase]
) -> Iterator[AgreementCandidate]:
    """Pair each inflected dependent with the nouns and pronouns that are near it."""
    phrases_by_head = {phrase.head: phrase for phrase in phrases}
    for dependent in tokens:
        relation = _RELATIONS_BY_TAG.get(dependent.tag)
        if not relation or dependent.bundles == UNSPECIFIED or not dependent.is_confident:
            continue
        if dependent.index and dependent.text[0].isupper() and dependent.tag != "DET":
            continue  # It may be part of a name.
        for step in (-1, 1):
            path, has_verb, has_noun = f"{dependent.tag} {step}", False, False
            for distance in range(1, _MAX_DISTANCE + 1):
                token = get_token(tokens, dependent.index + step * distance)
                if token.index < 0 or token.tag in ("PUNCT", "SCONJ"):
                    break
                if token.tag == FINITE and relation != ADJECTIVE_NOUN:
                    break
                path = f"{path} {token.tag}"
                has_verb = has_verb or token.tag == FINITE
                is_pronoun = token.tag == "PRON" and (has_verb or relation == SUBJECT_VERB)
                is_known = token.bundles != UNSPECIFIED and token.is_confident
                if is_known and (is_pronoun or token.tag == "NOUN"):
                    yield AgreementCandidate(
                        PREDICATE_SUBJECT if has_verb else relation,
                        token,
                        dependent,
                        phrases_by_head.get(token),
                        path,
                    )
                has_noun = has_noun or token.tag == "NOUN"
                if has_noun and relation != SUBJECT_VERB:
                    break


def describe_context(tokens: Sequence[Token], candidate: AgreementCandidate) -> list[str]:
    """Return indicator features of `candidate`, none of which compares the two inflections."""
    relation, controller, dependent, phrase, path = candidate
    first, last = sorted((controller.index, dependent.index))
    start = min(first, phrase.first_index) if phrase else first
    before, after = get_token(tokens, start - 1), get_token(tokens, last + 1)
    previous, following = get_token(tokens, first - 1), get_token(tokens, first + 1)
    group = f"{relation} {controller.tag} {dependent.index < controller.index}"
    clause_tags = set()
    for token in reversed(tokens[max(start - _MAX_CLAUSE_LENGTH, 0) : start]):
        if token.tag in ("PUNCT", "SCONJ"):
            break
        clause_tags.add(token.tag)
    values = {
        "before": before.lower if before.tag == "PUNCT" else before.tag,
        "before two": f"{get_token(tokens, start - 2).tag} {before.tag}",
        "before word": before.lower,
        "previous": f"{previous.tag} {previous.lower == ','} {dependent.possible_tags > {'DET'}}",
        "following": following.lower if last - first > 1 else "",
        "after": after.tag,
        "after word": after.lower,
        "dependent": dependent.lower,
        "controller": controller.lower,
        "dependent tag": f"{dependent.is_confident} {len(dependent.possible_tags)}",
        "controller tag": f"{controller.is_confident} {len(controller.possible_tags)}",
        "capitals": f"{dependent.text.islower()} {controller.text.islower()} {first > 0}",
        "phrase": f"{phrase.has_preposition} {len(phrase.determiners)}" if phrase else "",
        "case": summarize_bundles(controller.bundles)[1],
    }
    features = [f"{group} {name}={value}" for name, value in values.items()]
    verbs = (token.lemma for token in tokens[first + 1 : last] if token.tag == FINITE)
    features += [f"{group} verb={lemma}" for lemma in verbs]
    return [path, group, *features, *(f"{group} clause={tag}" for tag in clause_tags)]
