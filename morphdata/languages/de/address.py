"""Convert between `du`, `ihr` and `Sie`."""

import re

from morphdata.languages.de.clauses import (
    COORDINATORS,
    INTERROGATIVES,
    MODALS,
    OTHER_SUBJECTS,
    SUBORDINATORS,
    find_final_verb,
    is_preposition,
    is_verb,
    iter_conjoined_verbs,
    list_clause,
)
from morphdata.languages.de.reflexives import get_reflexive_case
from morphdata.languages.editing import (
    ConversionError,
    EditableSentence,
    Register,
    Role,
    Target,
    Word,
    WordAnalysis,
    find_form,
)
from morphdata.languages.tokens import INFINITIVE
from morphdata.lexicon.paradigms import parse_word_set

TITLES = parse_word_set("majestät hoheit exzellenz eminenz heiligkeit ehren gnaden")
_DU, _IHR, _SIE = Register(False, "Sing"), Register(False, "Plur"), Register(True, "Sing")
_VERB_FEATURES = {_DU: ("2", "Sing"), _IHR: ("2", "Plur"), _SIE: ("3", "Plur")}
_PRONOUNS = {
    _DU: {"Nom": "du", "Acc": "dich", "Dat": "dir"},
    _IHR: {"Nom": "ihr", "Acc": "euch", "Dat": "euch"},
    _SIE: {"Nom": "Sie", "Acc": "Sie", "Dat": "Ihnen"},
}
_POSSESSIVE = re.compile("(dein|ihr|eue?r)(|e[mnrs]?|s|ige[nr]?|etwegen|erseits|esgleichen)")
_STEMS = {_DU: "dein", _IHR: "eur", _SIE: "Ihr"}
_INTERJECTIONS = parse_word_set(
    "danke bitte ja nein gut klar na ach oh hallo mal liebe lieb los dank stopp"
)
_INTRODUCTORY_ADVERBS = parse_word_set("bitte also dann jetzt nun doch einfach so")
_PARTICLES = parse_word_set("bitte mal nicht doch hier jetzt einfach !")
_WISHES = parse_word_set(
    "angst spaß geduld mut vertrauen mitleid erbarmen dank schönen schöne schönes guten gute"
)
# Lexicons also list the spellings from before 1996, such as `mußt` and `läßt`.
_OLD_SHARP_S = re.compile("(?:(?<=[iuü])(?<!ei)|(?<=[lpfh][aä]))ß")
# The imperative keeps its `e` after these stems, as in `warte`, `öffne` and `entschuldige`.
_NEEDS_SCHWA = re.compile(
    "(?:[dt]|ig|[^aeiouäöülrhmn][mn]|ch[mn]|[^aeiouäöühlr][lr]|..[^i]e[lr])e$"
)


def mark_addressee(sentence: EditableSentence) -> None:
    """Set the `role` and the `register` of the addressee's pronouns, possessives and verbs."""
    for word in sentence.words:
        is_exclamation = word.next.lower in (
            "meine",
            "liebe",
            "lieber",
        ) and word.next.next.lower in ("güte", "zeit", "himmel", "gott")
        if word.lower == "du" and not is_exclamation:
            verb = _find_verb(word, _DU)
            is_foreign = (
                verb is None
                and word.next.tag in ("X", "PROPN")
                and word.previous.tag in ("NOUN", "PROPN", "X")
            )
            if not is_foreign:  # As in `Tour du Mont Blanc`.
                _mark_subject(sentence, word, _DU, verb)
        elif word.lower in ("dich", "dir", "euch"):
            word.role, word.register = "object", _IHR if word.lower == "euch" else _DU
        elif word.lower == "ihr" and (verb := _find_verb_of_ihr(sentence, word)):
            _mark_subject(sentence, word, _IHR, verb)
        elif (
            word.lower == "ihr" and word.previous.lower in ("wie", "als") and word.next.is_boundary
        ):
            word.role, word.register = "stressed", _IHR
        elif (match := _POSSESSIVE.fullmatch(word.lower)) and match[1] != "ihr":
            word.role, word.register = "possessive", _DU if match[1] == "dein" else _IHR
    polite_words = [
        word
        for word in sentence.words
        if not word.role and word.text[0].isupper() and _get_polite_role(word)
    ]
    # Those whose capital letter is significant come first, since they are evidence for the others.
    for word in sorted(polite_words, key=lambda item: item.is_initial):
        _mark_polite_word(sentence, word)
    for word in sentence.words:
        if not word.role:
            _mark_bare_verb(sentence, word)
    for word in sentence.words:
        if word.lower in ("sich", "dich", "dir", "euch") and (verb := _find_controlling_verb(word)):
            register = _SIE if word.lower == "sich" else word.register
            if verb.register == register:
                word.role, word.register = "reflexive", register
        elif word.lower in ("sich", "dich", "dir") and _is_generic_reflexive(sentence, word):
            word.role, word.register = "reflexive", _SIE if word.lower == "sich" else _DU
        sentence.is_plural |= word.register == _SIE and _has_plural_marker(word)
    if any(word.register == _SIE for word in sentence.words):
        has_vocative = any(
            word.lower == "damen" and word.next.next.lower == "herren" for word in sentence.words
        )
        sentence.is_plural |= has_vocative or sentence.has_plural_mention("2")


def _is_generic_reflexive(sentence: EditableSentence, pronoun: Word) -> bool:
    """Whether `pronoun` is the `yourself` of an infinitive whose subject is only understood."""
    clause = list_clause(pronoun)
    has_subject = any(word.lower in OTHER_SUBJECTS for word in clause)
    return (
        not has_subject
        and _is_infinitival(clause)
        and bool(sentence.find_mention(pronoun, "reflexive"))
    )


def _is_infinitival(clause: list[Word]) -> bool:
    return any(
        word.lower == "zu" or ("zu" in word.lower[2:-3] and word.tag != "NOUN") for word in clause
    )


def _has_plural_marker(pronoun: Word) -> bool:
    word = pronoun.next
    is_quantifier = word.lower in (
        ("beiden", "allen") if pronoun.lower == "ihnen" else ("beide", "alle", "zwei")
    )
    is_floating = is_quantifier and word.next.tag not in ("NOUN", "ADJ", "DET", "NUM")
    return pronoun.role != "possessive" and (is_floating or word.lower == "einander")


def _get_polite_role(word: Word) -> Role | None:
    if word.lower in ("sie", "ihnen"):
        return "object"
    return "possessive" if _POSSESSIVE.fullmatch(word.lower) else None


def _mark_polite_word(sentence: EditableSentence, word: Word) -> None:
    role, is_ambiguous = _get_polite_role(word), False
    verb = _find_verb_of_sie(sentence, word) if word.lower == "sie" else None
    if word.is_initial or word.text.isupper():
        if word.lower == "sie" and not verb and word.next.get_verbs("3", "Sing"):
            return
        roles: tuple[Role, ...] = (
            ("possessive",) if role == "possessive" else ("subject", "object", "stressed")
        )
        if sentence.mentions is None:
            is_formal = any(item.register == _SIE for item in sentence.words)
            is_ambiguous = not is_formal
            if not is_formal and any(item.role for item in sentence.words):
                return
        else:
            person = _get_source_person(sentence, word, roles)
            if person == "3":
                return
            is_ambiguous = person is None
    if verb:
        _mark_subject(sentence, word, _SIE, verb)
    else:
        word.role, word.register = role, _SIE
    word.is_ambiguous = is_ambiguous
    if verb:
        verb.is_ambiguous = is_ambiguous


def _get_source_person(
    sentence: EditableSentence, word: Word, roles: tuple[Role, ...]
) -> str | None:
    """Return the person of the source's pronoun for `word`, or None if the source is no help."""
    all_mentions = sentence.mentions or ()
    mentions = [
        item
        for item in all_mentions
        if item.role in roles and item.person != "1"
        if item.person == "2" or item.number == "Plur" or item.role == "possessive"
    ]
    if mentions:
        return min(mentions, key=lambda item: abs(item.position - word.index)).person
    if sentence.has_plural_mention("3"):
        return "3"
    has_you = any(item.person == "2" and item.role != "imperative" for item in all_mentions)
    if has_you or sentence.follows_formal_address:
        return "2"
    return None if sentence.find_mention(word, "imperative", max_distance=1) else "3"


def _get_finite_analyses(word: Word, register: Register) -> list[WordAnalysis]:
    analyses = word.get_verbs(*_VERB_FEATURES[register])
    return sorted(analyses, key=lambda item: (item.mood != "Ind", not item.is_present))


def _find_verb(subject: Word, register: Register) -> Word | None:
    """Return the verb that is adjacent to `subject`, or else the final one of its clause."""

    def agrees(word: Word) -> bool:
        return bool(_get_finite_analyses(word, register)) and not word.role

    previous = subject.find_previous(("auch", "nur", "sich", "dich", "dir", "mir", "es", "'s"))
    if agrees(previous) and is_verb(previous, is_expected=previous is subject.previous):
        return previous
    following = subject.next
    is_main_clause = subject.previous.lower not in SUBORDINATORS and subject.previous.tag not in (
        "SCONJ",
        "PRON",
        "DET",
        "ADV",
    )
    if is_main_clause and agrees(following) and is_verb(following, is_expected=True):
        return following
    return find_final_verb(subject, agrees)


def _find_verb_of_ihr(sentence: EditableSentence, word: Word) -> Word | None:
    """`Ihr` also means `her`, `their` and `your`."""
    if is_preposition(word.previous):
        return None
    previous = word.previous
    if not previous.role and previous.get_verbs("2", "Plur") and is_verb(previous):
        is_unambiguous = not (previous.get_verbs("3", "Sing") or previous.get_analyses("VERB_Part"))
        is_possessive = word.text.istitle() and word.next.tag == "NOUN"
        if (is_unambiguous or word.next.lower == "euch") and not is_possessive:
            return previous
    is_determiner = word.next.tag == "NOUN" or word.next.text.istitle() or word.controller
    if word.text.istitle() and not word.is_initial and is_determiner and word.next.lower != "euch":
        return None
    if not (verb := _find_verb(word, _IHR)):
        return None
    is_subordinate = word.previous.lower in ("wie", "als")
    clause = [item for item in list_clause(word) if not is_subordinate or item.index >= word.index]
    if any(item.lower in OTHER_SUBJECTS for item in clause):
        return None
    if not verb.get_verbs("3", "Sing") and not verb.get_analyses("VERB_Part"):
        return verb
    if word.previous.lower == "sie" or verb.previous.lower == "sie":
        return None
    may_be_possessive = sentence.mentions is None or sentence.find_mention(
        word, "possessive", max_distance=3
    )
    if (word.next.tag in ("NOUN", "PROPN") or word.controller) and may_be_possessive:
        return None
    has_other = any(item.lower in ("es", "das") or item.tag in ("NOUN", "PROPN") for item in clause)
    if not has_other:
        return verb
    if sentence.mentions is None:
        return (
            verb
            if any(re.fullmatch("euch|eue?r.*", item.lower) for item in sentence.words)
            else None
        )
    mentions = [
        item for item in sentence.mentions if item.role in ("subject", "object", "stressed")
    ]
    has_her = any(
        item.person == "3"
        and item.role != "subject"
        and not item.verbs
        and abs(item.position - word.index) < 4
        for item in mentions
    )
    return (
        verb
        if sentence.find_mention(word, "subject", "object", persons="2", max_distance=4)
        and not has_her
        else None
    )


def _find_verb_of_sie(sentence: EditableSentence, word: Word) -> Word | None:
    """Return None if `Sie` is an object."""
    if is_preposition(word.previous) or not (verb := _find_verb(word, _SIE)):
        return None
    earlier = [item for item in list_clause(word) if item.index < word.index]
    is_inverted = verb.index < word.index
    if "wir" in (word.previous.lower, word.next.lower, verb.next.lower) or (
        is_inverted and verb.previous.lower == "wir"
    ):
        return None
    if not is_inverted:
        # A comma may be missing before a new clause, as in `ich glaube Sie haben recht`.
        is_second = verb is word.next and not (
            verb.next.is_boundary or verb.next.lower in COORDINATORS or is_verb(verb.next)
        )
        is_governed = any(
            item.lower in (*OTHER_SUBJECTS, "sie") or is_verb(item) for item in earlier
        )
        if (is_governed and not is_second) or word.next.lower in (
            *OTHER_SUBJECTS,
            "jemand",
            "niemand",
        ):
            return None
    # A plural noun or pronoun before `Sie` may be the subject instead.
    before = verb.previous if is_inverted else word.previous
    if before.lower in ("sie", "die", "alle", "beide") or before.tag == "NOUN":
        if sentence.mentions is not None:
            mention = sentence.find_mention(word, "subject", "object", "stressed", persons="2")
            return verb if mention is None or mention.role == "subject" else None
        can_be_singular = before.tag == "NOUN" and any(
            "Sing" in item.get_values("number") for item in before.analyses
        )
        has_preposition = any(map(is_preposition, earlier))
        if not (can_be_singular or has_preposition or (before.lower == "die" and not is_inverted)):
            return None
    return verb


def _mark_subject(
    sentence: EditableSentence, subject: Word, register: Register, verb: Word | None
) -> None:
    is_conjunct = subject.next.lower == "und" or (verb is None and subject.previous.lower == "und")
    subject.role, subject.register = "subject", register
    if verb is None or (is_conjunct and verb.index > subject.index):
        is_elliptical = not any(
            (is_verb(word) and word.index > subject.index) or _is_unknown_verb(word)
            for word in list_clause(subject)
        )
        is_elliptical &= subject.previous.lower not in SUBORDINATORS
        is_predicate = subject.previous.lower in ("wie", "als", "ich")
        subject.role = "stressed" if is_conjunct or is_elliptical or is_predicate else "subject"
        if is_conjunct and register != _SIE and (plural := _find_verb(subject, _IHR)):
            plural.role, plural.register = "verb", _IHR
            plural.verb = _get_finite_analyses(plural, _IHR)[0]
        return
    subject.controller = verb
    is_imperative = register == _SIE and _is_polite_imperative(sentence, subject, verb)

    def agrees(word: Word) -> bool:
        return bool(_get_finite_analyses(word, register)) and not word.role

    for word in [verb, *(() if is_imperative else iter_conjoined_verbs(subject, verb, agrees))]:
        word.role, word.register = "imperative" if is_imperative else "verb", register
        word.verb = _get_finite_analyses(word, register)[0]


def _is_unknown_verb(word: Word) -> bool:
    """Whether a word that the lexicon lacks has the ending of a verb of the addressee."""
    is_lowercase = word.text.islower() or word.is_initial
    is_adverb = word.lower in ("nicht", "selbst", "jetzt", "erst", "fast", "sonst", "oft", "gut")
    return is_lowercase and not (word.analyses or is_adverb) and word.lower.endswith(("t", "en"))


def _is_polite_imperative(sentence: EditableSentence, subject: Word, verb: Word) -> bool:
    """Distinguish `Kommen Sie!` from a question, a condition and an inverted statement."""
    analyses = _get_finite_analyses(verb, _SIE)
    if verb.next is not subject or not analyses[0].is_present or verb.has_lemma(MODALS):
        return False
    following = {word.lower for word in list_clause(subject)}
    is_wish = verb.lower == "haben" and bool(following & _WISHES) and not sentence.is_question
    if verb.lower == "seien" or is_wish or (verb.lower, subject.next.lower) == ("lassen", "uns"):
        return verb.previous.is_boundary or verb.previous.tag != "NOUN"
    opener = verb.find_previous(_INTRODUCTORY_ADVERBS)
    if verb.lower in ("sind", "wissen", "haben") or not (
        opener.is_boundary or opener.lower in COORDINATORS
    ):
        return False
    if sentence.is_question:
        is_request = verb.lower in ("sagen", "entschuldigen", "verzeihen") or bool(
            sentence.find_mention(verb, "imperative", max_distance=1)
        )
        return is_request and opener.is_boundary and _is_followed_by_question(subject)
    mention = sentence.find_mention(verb, "subject", persons="2", max_distance=3)
    if verb.lower == "werden" and (mention or sentence.mentions is None):
        return False
    is_complete = sentence.words[-1].lower in (".", "!") and not _is_followed_by_question(subject)
    if "bitte" in following or (verb.is_initial and is_complete):
        return True
    if sentence.mentions is not None:
        imperative = sentence.find_mention(verb, "imperative", max_distance=4)
        if mention and imperative:
            return abs(imperative.position - verb.index) <= abs(mention.position - verb.index)
        return mention is None
    earlier = [word for word in verb.iter_preceding() if word.role == "verb"]
    return not (opener.lower in COORDINATORS and earlier) and verb.previous.lower != "jetzt"


def _is_followed_by_question(subject: Word) -> bool:
    return list_clause(subject)[-1].next.lower in (",", ":")


def _mark_bare_verb(sentence: EditableSentence, word: Word) -> None:
    """Mark an informal imperative, or a second person singular whose subject is omitted."""
    analyses = _get_finite_analyses(word, _DU)
    has_other_person = word.get_verbs("3", "Sing") or word.get_verbs("2", "Plur")
    is_only_verb = all(item in analyses or item.mood == "Imp" for item in word.analyses)
    if analyses and is_only_verb and not has_other_person and is_verb(word):
        word.role, word.register, word.verb = "verb", _DU, analyses[0]
        return
    opener = word.find_previous(_INTRODUCTORY_ADVERBS)
    is_noun = word.text.istitle() and not word.is_initial
    if not (opener.is_boundary or opener.lower in COORDINATORS) or is_noun:
        return
    if not word.analyses:  # A lexicon may list only the imperative with `e`.
        word.analyses = [item for item in sentence.look_up(word.lower + "e") if item.mood == "Imp"]
    for register in (_DU, _IHR):
        imperatives = word.get_verbs(*_VERB_FEATURES[register], "Imp")
        if (
            imperatives
            and _can_be_imperative(word)
            and _is_informal_imperative(sentence, word, register)
        ):
            word.role, word.register = "imperative", register
            # A rare spelling of an imperative is not linked to its lemma, but the present is.
            related = (*imperatives, *word.analyses, *sentence.look_up(word.lower + "e"))
            word.verb = next(
                (item for item in related if item.mood and len(item.paradigm.forms) > 1), None
            )
            return


def _can_be_imperative(word: Word) -> bool:
    """Whether a word that opens a clause is a verb, and the clause has no subject pronoun."""
    following = [item for item in list_clause(word) if item.index > word.index]
    if word.lower in _INTERJECTIONS or word.has_lemma(MODALS | {"wissen"}):
        return False
    for item in following:
        is_finite = item.tag == "VERB" and not item.get_analyses(INFINITIVE, "VERB_Part")
        if item.lower in OTHER_SUBJECTS or item.role == "subject" or (is_finite and is_verb(item)):
            return False
    if word.lower == "sei" and word.next.lower in ("es", "'s", "'", "er", "sie", "das"):
        return False
    if word.lower in ("hab", "habe", "habt", "werde"):
        return any(item.lower in _WISHES for item in following)
    is_tagged_verb = word.tag.startswith("VERB")
    if word.get_analyses("ADJ"):
        is_attributive = word.next.tag == "NOUN" and word.lower.endswith("e")
        return is_tagged_verb and bool(following) and not is_attributive
    if word.get_analyses("ADV", "ADP", "DET", "PRON", "SCONJ", "CCONJ", "PART", "NUM"):
        return is_tagged_verb
    has_complement = word.next.tag in ("PRON", "DET", "ADP") or word.next.lower in _PARTICLES
    is_fused = word.next.lower in ("zum", "zur", "des", "der") and word.analyses[0].mood is None
    return (has_complement and not is_fused) or word.analyses[0].mood is not None


def _is_informal_imperative(sentence: EditableSentence, word: Word, register: Register) -> bool:
    """The same form may be a noun, or a first or third person whose subject is elsewhere."""
    opener = word.find_previous(_INTRODUCTORY_ADVERBS)
    earlier = next(filter(is_verb, word.iter_preceding()), None)
    if earlier and earlier.role == "imperative":
        return earlier.register == register and not (register == _IHR and word.controller)
    if earlier and opener.lower in COORDINATORS and not opener.previous.is_boundary:
        return False
    is_third_person = bool(word.get_verbs("3", "Sing", "Ind"))
    is_indicative = is_third_person or (
        word.lower.endswith("e") and word.get_verbs("1", "Sing", "Ind")
    )
    if sentence.is_question and (is_indicative or not _is_followed_by_question(word)):
        return False
    is_exclamation = sentence.words[-1].lower == "!"
    subject = word.find_next(("mir", "dir", "uns", "euch", "ihm", "sich"))
    has_subject = subject.lower in ("der", "dieser", "jeder", "jemand", "niemand", "keiner")
    if is_third_person and (has_subject or (word.next.is_boundary and not is_exclamation)):
        return False
    has_cue = any(
        item.lower == "bitte" or (item.role and item.register == register)
        for item in sentence.words
    )
    is_noun = word.analyses[0].tag == "NOUN" or word.tag in ("NOUN", "PROPN")
    if sentence.mentions is None:
        if is_third_person:
            return (has_cue or is_exclamation) and not word.controller
        return has_cue or not is_noun or word.next.tag in ("PRON", "DET")
    mention = sentence.find_mention(word, "imperative", "subject", persons="123", max_distance=3)
    if is_third_person:
        is_singular = any(item.role and item.register == _DU for item in sentence.words)
        # `Löscht die Datei` also describes what a program does.
        word.is_ambiguous = not (has_cue or is_exclamation)
        return mention is not None and mention.role == "imperative" and not is_singular
    if sentence.find_mention(word, "imperative", max_distance=2):
        return True
    return not (is_indicative or is_noun) or (has_cue and mention is None)


def _find_controlling_verb(pronoun: Word) -> Word | None:
    """Return the addressee's verb, if the addressee is the subject of the clause of `pronoun`."""
    clause = list_clause(pronoun)
    verbs = [word for word in clause if word.role in ("verb", "imperative")]
    subjects = [word.controller for word in clause if word.role == "subject" and word.controller]
    if verbs or subjects:
        return (verbs or subjects)[0]
    has_subject = any(word.lower in OTHER_SUBJECTS or word.lower == "sie" for word in clause)
    has_finite_verb = any(
        is_verb(word) and not word.get_analyses(INFINITIVE, "VERB_Part") and word.tag == "VERB"
        for word in clause
    )

    if (
        has_subject
        or has_finite_verb
        or not (_is_infinitival(clause) or clause[0].lower in COORDINATORS)
    ):
        return None
    # An infinitive has the subject or the object of the previous clause as its subject.
    previous = clause[0].find_previous([","])
    if previous.is_boundary:
        return None
    governing = list_clause(previous)
    objects = [word for word in governing if word.role == "object"]
    return _find_controlling_verb(previous) or next(iter(objects), None)


def convert_address(sentence: EditableSentence, target: Target) -> None:
    """Replace the words that `mark_addressee` has marked."""
    for word in sentence.words:
        if not word.role or word.output == "":
            continue
        is_formal, number = sentence.get_target_register(word, target)
        register = _SIE if is_formal else _IHR if number == "Plur" else _DU
        if register == word.register:
            continue
        if word.role == "imperative":
            _convert_imperative(sentence, word, register)
        elif word.role == "verb":
            word.replace(_inflect_verb(sentence, word, register))
            roles = {item.role for item in sentence.words}
            if "subject" not in roles and (register != _SIE) == ("stressed" in roles):
                raise ConversionError(f"the subject of '{word.text}' is omitted or coordinated")
        elif (word.role == "subject" and word.controller is None) or _is_bare_ihr(word):
            raise ConversionError(f"the verb of '{word.text}' was not found")
        else:
            _replace_pronoun(word, _get_pronoun(sentence, word, register))


def _is_bare_ihr(word: Word) -> bool:
    """Whether `Ihr` was taken for a possessive, although no noun phrase follows."""
    following = word.next
    is_nominal = following.text[:1].isupper() or following.get_analyses("ADJ", "VERB_Part")
    return (
        word.lower == "ihr"
        and word.role == "possessive"
        and not is_nominal
        and following.tag in ("VERB", "VERB_Inf", "PRON", "BOUNDARY")
    )


def _replace_pronoun(word: Word, form: str) -> None:
    if word.text.isupper():
        form = form.upper()
    word.output = form[0].upper() + form[1:] if word.is_initial and word.text[0].isupper() else form


def _get_pronoun(sentence: EditableSentence, word: Word, register: Register) -> str:
    if word.role == "possessive" and (match := _POSSESSIVE.fullmatch(word.current)):
        ending = "es" if match[2] == "s" and register != _DU else match[2]
        return "euer" if register == _IHR and not ending else _STEMS[register] + ending
    if word.role == "reflexive" and register == _SIE:
        return "sich"
    if word.role in ("subject", "stressed"):
        case = "Nom"
    elif word.lower in ("sich", "euch"):
        case = "Acc" if register == _IHR else get_reflexive_case(word)
    elif word.lower == "sie":
        case = "Nom" if _is_bare_nominative(sentence, word) else "Acc"
        has_unknown_verb = _is_unknown_verb(word.previous) or _is_unknown_verb(word.next)
        has_subject = any(item.lower in OTHER_SUBJECTS for item in list_clause(word))
        if (case == "Acc" and _lacks_verb(word)) or (has_unknown_verb and not has_subject):
            raise ConversionError(f"the verb of '{word.text}' was not found")
    else:
        case = "Dat" if word.lower in ("dir", "ihnen") else "Acc"
    return _PRONOUNS[register][case]


def _is_bare_nominative(sentence: EditableSentence, word: Word) -> bool:
    """Whether `Sie` is a subject without a verb of its own, as in `Und Sie?` or `Sie und ich`."""
    if is_preposition(word.previous):
        return False
    clause = list_clause(word)
    verbs = list(filter(is_verb, clause))
    if word.previous.lower in COORDINATORS and not verbs and not word.previous.previous.is_boundary:
        mention = sentence.find_mention(word, "subject", "object", persons="2")
        is_subject = mention is not None and mention.role == "subject"
        return is_subject or not any(map(is_verb, word.iter_preceding()))
    subjects = [item for item in clause if item.lower in OTHER_SUBJECTS]
    is_conjunct = word.next.lower in ("und", "oder") and all(
        item.index > word.index for item in subjects
    )
    is_compared = word.previous.lower in ("wie", "als") and word.next.is_boundary
    is_copular = (
        bool(verbs)
        and verbs[-1].has_lemma(["sein"])
        and (len(verbs) == 1 or word.next.lower == "selbst")
    )
    return not (verbs or subjects) or is_conjunct or is_compared or is_copular


def _lacks_verb(word: Word) -> bool:
    """Whether `Sie` follows a conjunction in a clause that has no other possible subject."""
    if word.previous.lower not in SUBORDINATORS | INTERROGATIVES - {"was"}:
        return False
    return not any(
        (item.tag in ("PRON", "NOUN", "PROPN") or item.lower in OTHER_SUBJECTS)
        and not any(map(is_preposition, (item.previous, item.previous.previous)))
        for item in list_clause(word)
        if item.index > word.index
    )


def _inflect_verb(sentence: EditableSentence, word: Word, register: Register) -> str | None:
    """A stored lexicon links only the most frequent spelling of a form to its lemma."""
    if word.verb is None:
        return None
    person, number = _VERB_FEATURES[register]
    category = word.verb.category
    variants = [re.sub("(?<!e)(s?t)$", r"e\1", word.lower), re.sub("e(s?t|n)$", r"\1", word.lower)]
    analyses = [word.verb] + [
        analysis
        for variant in variants
        for analysis in sentence.look_up(variant)
        if analysis.category == category
    ]
    forms = (item.inflect(person=person, number=number) for item in analyses)
    return _modernize_spelling(next(filter(None, forms), None), word)


def _modernize_spelling(form: str | None, word: Word) -> str | None:
    is_short_vowel = word.verb is not None and "ss" in word.verb.lemma
    return _OLD_SHARP_S.sub("ss", form) if form and is_short_vowel else form


def _convert_imperative(sentence: EditableSentence, word: Word, register: Register) -> None:
    lemma = (
        "sein" if word.lower in ("sei", "seid", "seien") else word.verb.lemma if word.verb else ""
    )
    if register == _SIE:
        is_infinitive = any(item.tag == INFINITIVE for item in sentence.look_up(lemma))
        word.replace("seien" if lemma == "sein" else lemma if is_infinitive else None)
        word.output = f"{word.output or word.text} {'SIE' if word.text.isupper() else 'Sie'}"
        return
    form = find_form(sentence.find_paradigm(lemma, "Imp"), person="2", number=register.number)
    if (
        form
        and register == _DU
        and form == lemma.removesuffix("n")
        and not _NEEDS_SCHWA.search(form)
    ):
        form = form.removesuffix("e")
    word.replace(_modernize_spelling(form, word))
    if word.register == _SIE:
        word.next.replace("")
