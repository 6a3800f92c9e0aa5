"""Find the clause of a German word, and the finite verbs of a subject."""

from collections.abc import Callable, Iterator

from morphdata.languages.editing import Word
from morphdata.languages.tokens import FINITE, INFINITIVE, PARTICIPLE
from morphdata.lexicon.paradigms import parse_word_set

COORDINATORS = parse_word_set("und oder aber sondern denn")
MODALS = parse_word_set("können müssen wollen sollen dürfen mögen möchten")
AUXILIARIES = parse_word_set("haben sein werden")
OTHER_SUBJECTS = parse_word_set("ich du er wir man")
ACCUSATIVE_PREPOSITIONS = parse_word_set("für gegen ohne durch um über auf in an")
DATIVE_PREPOSITIONS = parse_word_set(
    "aus bei mit nach seit von zu vor hinter neben unter zwischen außer wegen"
)
SUBORDINATORS = parse_word_set("dass daß weil wenn ob obwohl falls bevor nachdem sobald solange")
INTERROGATIVES = parse_word_set("was wo wohin woher warum wieso wann wen wem außer")
_QUOTES = frozenset("\"„“”«»'")
_VERB_TAGS = (FINITE, INFINITIVE, PARTICIPLE, "VERB_Imp")


def is_preposition(word: Word) -> bool:
    if word.lower == "außer":
        return word.next.lower not in ("du", "sie")
    return word.lower in ACCUSATIVE_PREPOSITIONS | DATIVE_PREPOSITIONS and (
        word.lower not in ("um", "ohne") or not _has_zu(word)
    )


def _has_zu(word: Word) -> bool:
    return any(item.lower == "zu" for item in word.iter_following())


def is_verb(word: Word, *, is_expected: bool = False) -> bool:
    """With `is_expected`, the word's position is evidence of a verb, and overrules the tagger."""
    if not word.get_analyses(*_VERB_TAGS):
        return False
    if word.text[0].isupper() and not word.is_initial and not word.text.isupper():
        return False
    is_final = word.next.is_boundary or word.next.lower in COORDINATORS
    if word.tag in _VERB_TAGS or (is_final and not word.get_analyses("ADV", "ADP")):
        return True
    is_modifier = word.get_analyses("DET", "ADJ") and word.next.tag in ("NOUN", "ADJ", "PROPN")
    return (is_expected or word.analyses[0].tag in _VERB_TAGS) and not is_modifier


def opens_clause(word: Word) -> bool:
    return word.previous.is_boundary or word.previous.lower in COORDINATORS


def _is_separator(word: Word) -> bool:
    return word.is_boundary and word.lower not in _QUOTES


def _starts_clause(word: Word) -> bool:
    """A conjunction between two nouns, and the particle `denn`, start no clause."""
    if word.lower in SUBORDINATORS or (
        word.lower in INTERROGATIVES and word.next.lower in ("du", "sie", "ihr")
    ):
        return True
    if word.lower in ("aber", "denn"):
        return word.next.lower in OTHER_SUBJECTS or word.next.lower == "sie"
    is_nominal = word.previous.tag in ("NOUN", "PROPN") and word.next.tag in ("NOUN", "PROPN")
    return word.lower in COORDINATORS and not is_nominal


def list_clause(word: Word) -> list[Word]:
    """Return the words around `word` up to the nearest punctuation marks or conjunctions."""
    while not _is_separator(word.previous) and not _starts_clause(word):
        word = word.previous
    clause = [word]
    while not _is_separator(word := word.next) and not _starts_clause(word):
        clause.append(word)
    return clause


def _find_apposition_end(comma: Word) -> Word | None:
    """Return the second comma around a name or a noun phrase, as in `Sie, Herr Prodi, sagen`."""
    words = list_clause(comma.next) if not comma.next.is_boundary else []
    is_apposition = words and words[-1].text.istitle() and not any(map(is_verb, words))
    return words[-1].next if is_apposition and words[-1].next.lower == "," else None


def find_final_verb(start: Word, agrees: Callable[[Word], bool]) -> Word | None:
    """Return the finite verb of the first verb cluster after `start`, if it `agrees`."""
    word = start.next
    while not is_verb(word) or (word.next.tag == "NOUN" and word.get_analyses("DET", "ADJ")):
        if word.lower == "," and (end := _find_apposition_end(word)):
            word = end
        elif _is_separator(word) or word.lower in SUBORDINATORS:
            return None
        word = word.next
    cluster = [word]
    while is_verb(word := word.next) or (word.lower == "zu" and is_verb(word.next)):
        cluster.append(word)
    # The auxiliary precedes a double infinitive, as in `hätten sehen können`.
    if (
        len(cluster) > 2
        and cluster[0].has_lemma(["haben"])
        and cluster[-1].has_lemma(MODALS | {"lassen"})
    ):
        cluster = cluster[:1]
    verb = next((item for item in reversed(cluster) if agrees(item)), None)
    if verb is None:
        is_nonfinite = all(
            item.get_analyses(PARTICIPLE, INFINITIVE, "ADJ", "ADV") or item.lower == "zu"
            for item in cluster
        )
        return find_final_verb(cluster[-1], agrees) if is_nonfinite else None
    if verb.previous.lower == "zu" or (verb is not cluster[-1] and verb.get_analyses(INFINITIVE)):
        return None
    return verb


def iter_conjoined_verbs(
    subject: Word, verb: Word, agrees: Callable[[Word], bool]
) -> Iterator[Word]:
    """Yield the further finite verbs that share the subject of `verb`."""
    clause = list_clause(verb)
    is_final = (
        verb is clause[-1]
        and verb.index > subject.index
        and not (verb is subject.next and opens_clause(subject))
    )
    has_infinitive = verb.has_lemma(MODALS | {"werden", "lassen"}) and not is_final
    while True:
        opener = clause[-1].next
        if opener.lower == "," and opener.next.lower in COORDINATORS:
            opener = opener.next
        elif opener.lower == "," and is_final:
            return
        elif opener.lower == "," and not opener.next.is_boundary:
            clause = list_clause(opener.next)
            if not (agrees(clause[0]) and is_verb(clause[0])):
                if not is_verb(clause[-1]) or clause[0].tag in ("NOUN", "ADP"):
                    return
                continue  # A subordinate clause.
        if (opener.lower != "," and opener.lower not in COORDINATORS) or opener.next.is_boundary:
            return
        clause = list_clause(opener.next)
        if any(
            item.lower in OTHER_SUBJECTS or (item.text in ("Sie", "sie") and index < 3)
            for index, item in enumerate(clause)
        ):
            return
        candidate = opener.next
        if candidate.next.lower == "ihr" and candidate.get_verbs("2", "Plur"):
            return
        if is_final and not (agrees(candidate) and is_verb(candidate)):
            candidate = find_final_verb(opener, agrees) or opener
        if not (agrees(candidate) and is_verb(candidate, is_expected=True)) or candidate.controller:
            return
        is_infinitive = (
            has_infinitive
            and candidate.get_analyses(INFINITIVE)
            and not candidate.has_lemma(MODALS | AUXILIARIES)
        )
        if is_infinitive and (candidate is clause[-1] or is_verb(candidate.next)):
            continue
        yield candidate
