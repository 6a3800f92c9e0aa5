"""Find the pronouns and imperatives of an English source, which show whom its translation means."""

import re
from collections.abc import Iterator, Sequence

from morphdata.languages.editing import Mention, Role
from morphdata.lexicon.paradigms import parse_word_set

_SUBJECTS = {"i": ("1", "Sing"), "im": ("1", "Sing"), "we": ("1", "Plur"), "they": ("3", "Plur")}
_SUBJECTS |= dict.fromkeys(["he", "she", "thats"], ("3", "Sing"))
_OBJECTS = {"him": "Sing", "them": "Plur"}
_POSSESSIVES = {"his": "Sing", "hers": "Sing", "its": "Sing", "their": "Plur", "theirs": "Plur"}
_THIRD_SINGULAR_VERBS = parse_word_set("is was has does 's isn't wasn't hasn't doesn't")
_AUXILIARIES = _THIRD_SINGULAR_VERBS | parse_word_set(
    """am are were have had do did can could will would shall should may might must 're 've 'll 'd
    'm aren't weren't haven't hadn't don't didn't can't cannot couldn't won't wouldn't shouldn't"""
)
_PREPOSITIONS = parse_word_set(
    "to for with of at from about on in by without around behind near against into over upon"
)
_DETERMINERS = parse_word_set("a an the my your his her our their this that these those some any")
_CONJUNCTIONS = parse_word_set(
    """and or but so if when whenever because that what who which where why how as while since
    unless until whether before after once though although then than like"""
)
_ADVERBS = parse_word_set(
    """not just really ever never always also still already even only actually definitely probably
    usually please now"""
)
# A clause may follow these verbs without `that`.
_CLAUSE_VERBS = parse_word_set(
    "think thought know knew hope guess mean bet said say wish sure glad"
)
_OBJECT_CONTROL_VERBS = parse_word_set("let lets make makes made help helps helped see saw hear")
_DITRANSITIVE_VERBS = parse_word_set(
    "tell told give gave show showed send sent ask asked offer owe"
)
_OBJECT_COMPLEMENTS = parse_word_set(
    """enough home back out up down off again today tomorrow tonight yesterday later soon something
    anything everything nothing more much happy"""
)
_INTERJECTIONS = parse_word_set(
    """yes yeah yep no oh well okay ok hi hello hey wow lol sorry thanks thank nice good great cool
    true right sure maybe there here all very too me one haha alright"""
)
_FUNCTION_WORDS = _PREPOSITIONS | _DETERMINERS | _CONJUNCTIONS | _ADVERBS | _INTERJECTIONS
_PLURAL_MARKERS = parse_word_set("guys two three both people folks")
_INFLECTED = re.compile(r"\w{2,}(?:[^e]ed|ly|[^s]s)|\w{3,}ing")
_VERB_WINDOW = 3


def find_mentions(words: Sequence[str]) -> list[Mention]:
    """Return the mentions in the tokens of a line, with their token indices as positions."""
    lowercase = [word.lower() for word in words]
    for index, word in enumerate(lowercase):
        if index and word in ("'t", "n't"):  # The tokenizer splits `don't`.
            lowercase[index - 1 : index + 1] = lowercase[index - 1] + word, "not"
    return [mention for index in range(len(words)) for mention in _classify_word(lowercase, index)]


def _classify_word(words: Sequence[str], index: int) -> Iterator[Mention]:
    word = words[index]
    previous, following = words[index - 1] if index else ".", [*words[index + 1 : index + 7], "."]
    verbs = _list_verbs(previous, following)
    is_before_noun = following[0].isalpha() and following[0] not in _FUNCTION_WORDS
    if word in ("you", "u", "ya", "youre") and previous != "thank":
        number = "Plur" if following[0] in _PLURAL_MARKERS else None
        role = _get_role(previous, following[0])
        yield Mention(role, "2", number, index, verbs if role == "subject" else ())
        if role != "subject" and following[0] == "to" and previous != "to":
            yield Mention("subject", "2", number, index, tuple(following[1:2]))  # `want you to go`
    elif word in ("your", "yours"):
        yield Mention("possessive", "2", None, index)
    elif word in ("yourself", "yourselves"):
        yield Mention("reflexive", "2", "Plur" if word == "yourselves" else "Sing", index)
    elif word in _SUBJECTS:
        yield Mention("subject", *_SUBJECTS[word], index, verbs)
    elif word == "it":
        role = _get_role(previous, following[0], is_it=True)
        yield Mention(role, "3", "Sing" if role == "subject" else None, index, verbs)
    elif word in _POSSESSIVES or (word == "her" and is_before_noun):
        yield Mention("possessive", "3", _POSSESSIVES.get(word, "Sing"), index)
    elif word in _OBJECTS or word == "her":
        yield Mention("object", "3", _OBJECTS.get(word, "Sing"), index)
    elif word in _THIRD_SINGULAR_VERBS:
        if {previous, following[0]}.isdisjoint(["i", "he", "she", "it", "let"]):
            yield Mention("subject", "3", "Sing", index, (word, *verbs))
    elif _is_imperative(words, index):
        yield Mention("imperative", "2", None, index, (word, *verbs[:1]))
    elif word in ("that", "this", "who", "which") and (
        following[0] in _AUXILIARIES - _THIRD_SINGULAR_VERBS or _INFLECTED.fullmatch(following[0])
    ):
        yield Mention("subject", "3", "Sing", index, verbs)


def _list_verbs(previous: str, following: Sequence[str]) -> tuple[str, ...]:
    """Return the auxiliaries around a subject, then its first other word."""
    verbs = [previous] * (previous in _AUXILIARIES)
    for word in following:
        if not any(map(str.isalpha, word)) or len(verbs) == _VERB_WINDOW:
            break
        if word not in _ADVERBS:
            verbs.append(word)
            if word not in _AUXILIARIES:
                break
    return tuple(verbs)


def _get_role(previous: str, following: str, *, is_it: bool = False) -> Role:
    """Distinguish the subject `you` or `it` from the object."""
    if previous in _PREPOSITIONS and previous != "to":
        return "stressed"
    if previous in ("do", "did", "have", "had", "done") and not following.isalpha() and is_it:
        return "object"
    if previous in _AUXILIARIES or not previous[-1].isalpha():
        return "subject"
    if following in _AUXILIARIES and previous != "to":
        return "subject"
    if previous in ("to", *_OBJECT_CONTROL_VERBS) or not following.isalpha():
        return "object"
    if previous in _CONJUNCTIONS | _CLAUSE_VERBS:
        return "subject"
    if is_it:
        return "subject" if _INFLECTED.fullmatch(following) and following[-2:] != "ly" else "object"
    is_object = following in _FUNCTION_WORDS - _ADVERBS or following in _OBJECT_COMPLEMENTS
    return "object" if is_object or previous in _DITRANSITIVE_VERBS else "subject"


def _is_imperative(words: Sequence[str], index: int) -> bool:
    """Whether a word may be a bare verb that opens a clause."""
    word, following = words[index], words[index + 1] if index + 1 < len(words) else "."
    if word in ("don't", "do", "have"):
        if following in ("you", "it", "any", "yours", "your", *_SUBJECTS):
            return word != "have" and following == "it"
    elif not word.isalpha() or word in _FUNCTION_WORDS or word in _AUXILIARIES:
        return False
    if _INFLECTED.fullmatch(word) or following in _AUXILIARIES - {"'s", "have", "do"}:
        return False
    while index and words[index - 1] in ("just", "never", "always", "now", "then"):
        index -= 1
    previous = words[index - 1] if index else "."
    return not previous[-1].isalnum() or previous in ("please", "and", "or", "but", "so")
