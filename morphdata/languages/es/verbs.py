"""Recognize Spanish verbs, with their attached pronouns and their overt subjects."""

from dataclasses import replace

from morphdata.languages.editing import EditableSentence, Word
from morphdata.languages.es.enclitics import detach_clitics
from morphdata.languages.es.function_words import (
    CLITICS,
    COORDINATORS,
    DEGREE_ADVERBS,
    PREPOSITIONS,
    SUBORDINATORS,
    VERB_ADVERBS,
)
from morphdata.languages.tokens import FINITE, INFINITIVE
from morphdata.lexicon.paradigms import parse_word_set

PREVERBAL_WORDS = VERB_ADVERBS - {"así", "sí", "ojalá"} | {*CLITICS, "solo", "realmente"}
NONFINITE_TAGS = (INFINITIVE, "VERB_Ger")
_DETERMINERS = parse_word_set(
    """el un una unos unas mi mis tu tus su sus del al este esta estos estas ese esa esos esas
    cada cualquier nuestro nuestra vuestro vuestra otra otras muchas algunas buena buenas gran"""
)
_ARTICLES = parse_word_set("la las los")
_SUBJECTS = parse_word_set(
    "él ella ellos ellas eso esto ello alguien nadie todo quien quién uno cuál cuáles todos"
)
_ADVERBIALS = parse_word_set("que vez veces día favor hoy ayer mañana anoche noche semana año hora")
_FUNCTION_WORDS = parse_word_set("para como una sobre entre bajo nada cerca fuera vale")
_FIXED_FORMS = parse_word_set("ojalá pese véase véanse")  # They are spelled like imperatives.
_MAX_WORD_LENGTH = 40


def split_enclitics(sentence: EditableSentence, word: Word) -> tuple[Word, tuple[str, ...]]:
    """Return the verb of a word such as `dímelo` and its pronouns, or else `word` and ()."""
    if len(word.lower) > _MAX_WORD_LENGTH or word.previous.lower in _DETERMINERS - {"al"}:
        return word, ()
    if word.text[:1].isupper() and not word.is_initial and not word.text.isupper():
        return word, ()
    # `Sentaos` is `sentad` with a clitic, although the voseo's `sentá` would be spelled alike.
    for form, clitics in sorted(detach_clitics(word.lower), key=lambda item: item[0][-1] in "áé"):
        host = replace(word, lower=form, analyses=sentence.look_up(form))
        host.previous, host.next = word.previous, word.next
        if host.get_analyses(*NONFINITE_TAGS) and word.previous.lower not in _ARTICLES:
            return host, clitics
        is_imperative = any(
            item.mood == "Imp" or (item.mood == "Sub" and item.is_present) for item in host.analyses
        )
        is_other_word = word.analyses and not (clitics[0] in ("me", "te") and opens_clause(word))
        is_nominal = (
            word.lower in ("dios", *_FIXED_FORMS)
            or word.previous.tag == "NUM"
            or word.previous.lower == "muy"
        )
        if is_imperative and not is_other_word and not is_nominal:
            return host, clitics
    return word, ()


def opens_clause(word: Word) -> bool:
    opener = word.find_previous(
        ("solo", "sólo", "ahora", "simplemente", "luego", "entonces", "pues", "tú")
    )
    is_after_phrase = opener.lower == "favor" or (opener.previous.lower, opener.lower) == (
        "así",
        "que",
    )
    if opener.lower in ("[", "]", ")", "/") or word.lower in _FIXED_FORMS:
        return False
    is_quoted_term = opener.lower in ('"', "“", "”", "«", "»") and not opener.previous.is_boundary
    return (
        (opener.is_boundary and not is_quoted_term)
        or opener.lower in COORDINATORS
        or is_after_phrase
    )


def is_finite_verb(word: Word) -> bool:
    """The tagger confuses verbs with nouns, so the previous word overrules it."""
    previous = word.previous
    if not word.get_analyses(FINITE, "VERB_Imp") or word.lower in (*CLITICS, *_FIXED_FORMS):
        return False
    if word.text[0].isupper() and not word.is_initial and not word.text.isupper():
        return False
    if word.lower == "sos" or all(item.mood for item in word.analyses):
        return True
    is_graded = (
        previous.lower in DEGREE_ADVERBS
        and word.get_analyses("NOUN", "ADJ")
        and previous.previous.lower not in ("que", "qué", "quién", "nunca", "cuanto")
    )
    if is_graded or previous.lower in _DETERMINERS or previous.lower in PREPOSITIONS - {"según"}:
        return False
    if previous.lower in ("no", "tú", "usted", "yo") or previous.lower in set(
        CLITICS
    ) - _ARTICLES - {"lo"}:
        return word.lower not in _FUNCTION_WORDS - {"fuera"} or previous.lower in CLITICS
    if word.lower in _FUNCTION_WORDS:
        return word.lower == "fuera" and previous.lower in ("que", "si")
    if (
        word.get_analyses("NOUN")
        and previous.tag in ("NOUN", "ADJ", "VERB_Part")
        and word.next.tag == "ADJ"
    ):
        return False
    if word.tag in (FINITE, "VERB_Imp"):
        return True
    is_clause_initial = (
        opens_clause(word) or previous.lower in SUBORDINATORS or previous.lower == "que"
    )
    has_object = (
        word.next.lower in (_DETERMINERS | _ARTICLES) - {"del", "al"} or word.next.tag == INFINITIVE
    )
    return is_clause_initial and (has_object or word.analyses[0].mood is not None)


def list_proclitics(verb: Word) -> list[Word]:
    clitics: list[Word] = []
    while (verb := verb.previous).lower in CLITICS:
        clitics.insert(0, verb)
    return clitics


def has_overt_subject(verb: Word) -> bool:
    """Whether a noun or a third-person pronoun before `verb` is its subject."""
    previous = verb.find_previous(PREVERBAL_WORDS)
    if previous.lower in _SUBJECTS and previous.previous.lower not in PREPOSITIONS:
        return True
    if previous.lower in SUBORDINATORS | _ADVERBIALS or (
        previous.is_boundary and previous.lower != ","
    ):
        return False
    subject = verb.controller
    is_interrogative = any(
        (word.lower in SUBORDINATORS and word.lower != "si" and not word.lower.isascii())
        or word.lower.startswith("cuánt")
        for word in (previous.previous, previous.previous.previous)
    )
    if is_interrogative:
        return False
    if subject and subject.lower not in ("usted", "ustedes"):
        return subject.index < verb.index
    return previous.tag in ("NOUN", "PROPN") and previous.previous.lower not in PREPOSITIONS
