"""Decide the case of `sich` and `euch`, which `dich` and `dir` distinguish."""

from morphdata.languages.de.clauses import (
    ACCUSATIVE_PREPOSITIONS,
    DATIVE_PREPOSITIONS,
    is_preposition,
    is_verb,
    list_clause,
)
from morphdata.languages.editing import Word
from morphdata.languages.tokens import ADJECTIVAL_TAGS
from morphdata.lexicon.paradigms import parse_word_set

_DATIVE_VERBS = parse_word_set(
    """helfen danken gefallen gehören sagen geben zeigen glauben vertrauen trauen folgen zustimmen
    zuhören antworten raten empfehlen versprechen erzählen erklären schicken senden bringen
    schreiben wünschen schenken leihen verzeihen vergeben gratulieren schaden passieren fehlen
    begegnen widersprechen versichern anbieten mitteilen schulden erlauben gehen schmecken passen
    merken leisten überlegen ausdenken einbilden vornehmen aussuchen gönnen kaufen besorgen holen
    ansehen anschauen angucken anhören vorstellen wehtun nehmen denken"""
)
# These keep an accusative reflexive beside a noun phrase or a clause.
_ACCUSATIVE_VERBS = parse_word_set(
    """fragen fühlen freuen erinnern befinden interessieren kümmern entscheiden konzentrieren
    beeilen beschweren verhalten benehmen entspannen ausruhen bewerben verlieben schämen irren
    wundern nennen bewegen wenden begeben melden anmelden beschäftigen unterhalten amüsieren
    vergewissern bedanken entschuldigen langweilen gewöhnen setzen"""
)
_DATIVE_PREDICATES = parse_word_set("sicher bewusst klar einig leid weh sorgen gedanken mühe")
_OBJECT_PRONOUNS = parse_word_set(
    "das es etwas was nichts alles ihn sie dies eins einen keinen den"
)
_TIME_NOUNS = parse_word_set("bisschen wenig moment augenblick leben wochenende sommer winter")
_TIME_NOUNS |= parse_word_set("tag morgen abend nacht woche monat jahr mal stunde minute weile")


def get_reflexive_case(pronoun: Word) -> str:
    """Return `Acc` or `Dat`."""
    if pronoun.previous.lower in DATIVE_PREPOSITIONS or pronoun.next.lower == "gegenüber":
        return "Dat"
    if pronoun.previous.lower in ACCUSATIVE_PREPOSITIONS:
        return "Acc"
    clause = list_clause(pronoun)
    words = {word.lower for word in clause}
    lemmas = {
        prefix + analysis.lemma
        for word in clause
        if is_verb(word)
        for analysis in word.analyses
        for prefix in ("", clause[-1].lower)
    }
    lemmas |= {word.replace("zu", "", 1) for word in words if "zu" in word[2:-3]}
    if words & _DATIVE_PREDICATES and "fühlen" not in lemmas:
        return "Dat"
    if lemmas & _DATIVE_VERBS and not (
        pronoun.role == "reflexive" and words & {"als", "wie"} - {clause[0].lower}
    ):
        is_introduction = "vorstellen" in lemmas and not _has_object(pronoun, clause)
        return (
            "Acc"
            if is_introduction and clause[-1].next.lower != "," and "können" not in lemmas
            else "Dat"
        )
    if pronoun.role != "reflexive":  # What precedes an object pronoun is usually the subject.
        clause = [word for word in clause if word.index > pronoun.index]
        if any(word in words for word in ("ist", "war", "sind", "waren", "wäre", "bin")):
            return "Dat"
    return "Dat" if lemmas.isdisjoint(_ACCUSATIVE_VERBS) and _has_object(pronoun, clause) else "Acc"


def _has_object(pronoun: Word, clause: list[Word]) -> bool:
    """Whether the clause has an accusative object besides `pronoun`."""
    for word in clause:
        if word.role or word is pronoun:
            continue
        first = word
        if word.tag == "NOUN" or (word.tag == "ADJ" and word.text.istitle()):
            while (
                first.previous.tag in ("DET", "NUM", "NOUN", *ADJECTIVAL_TAGS)
                and first.previous.index >= clause[0].index
            ):
                first = first.previous
            is_accusative = all(
                "Acc"
                in {case for item in part.analyses for case in item.get_values("case") or ["Acc"]}
                for part in (first, word)
                if part.analyses
            )
            if not is_accusative or word.has_lemma(_TIME_NOUNS):
                continue
        elif word.lower not in _OBJECT_PRONOUNS or word.next.tag in ("NOUN", "ADJ"):
            continue
        if not is_preposition(first.previous) and first.previous.lower not in ("als", "wie"):
            return True
    return False
