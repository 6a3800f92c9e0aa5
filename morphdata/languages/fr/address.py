"""Convert between `tu` and `vous`."""

import re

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
from morphdata.languages.fr.mood import is_subjunctive_context
from morphdata.languages.tokens import ADJECTIVAL_TAGS, FINITE, INFINITIVE
from morphdata.lexicon.paradigms import parse_word_set

CLITICS = parse_word_set("ne n' me m' te t' se s' nous vous le la les l' lui leur y en")
TITLES = parse_word_set("majesté altesse excellence éminence sainteté seigneurie")
_TU, _VOUS = Register(False, "Sing"), Register(True, "Sing")
_SUBJECTS = parse_word_set("je j' il elle on ils elles ça cela ce c'")
_ARTICLES = parse_word_set("le la les du des au aux")
_DETERMINERS = parse_word_set("le un du au ce mon ton son notre votre leur quel même")
# No clitic follows these directly.
_PREPOSITIONS = parse_word_set("avec chez contre sur vers envers devant derrière entre selon parmi")
_COORDINATORS = parse_word_set("et ou puis ni mais")
_OPENERS = _COORDINATORS | parse_word_set(
    "alors donc sinon surtout maintenant ensuite plaît oh bon"
)
_PLURAL_MARKERS = parse_word_set("tous toutes deux trois quatre autres")
_PLURAL_VOCATIVES = parse_word_set(
    """mesdames messieurs mesdemoiselles collègues amis amies enfants gars filles garçons camarades
    compagnons frères sœurs soldats citoyens"""
)
_PARTITIVES = parse_word_set("chacun chacune un une aucun aucune lequel laquelle certains qui")
_NO_REFLEXIVE_IMPERATIVE = parse_word_set(
    "vouloir pouvoir devoir savoir penser croire aimer connaître voir aller avoir être comprendre"
)
_INTERJECTIONS = parse_word_set("tiens allez")
_POSSESSIVE_PRONOUNS = parse_word_set("tien tienne tiens tiennes vôtre vôtres")
_FEMININE_ENDING = re.compile(r"(?:[tsx]ion|té|[ae]nce|ure|ette|elle|ie|ée|euse|rice)$")
_USUALLY_FEMININE_NOUNS = parse_word_set(
    "page voile mémoire critique aide somme manche poêle moule pub radio chose personne fin mort"
)
_ENCLITIC_FORMS = {"me": "moi", "m'": "moi", "vous": "toi"}
_VOUS_FORMS = {"ton": "votre", "ta": "votre", "tes": "vos", "toi-même": "vous-même"}
_VOUS_FORMS |= {"-tu": "-vous", "-toi": "-vous", "-t'en": "-vous-en", "-t'y": "-vous-y"}
_VOUS_FORMS |= dict.fromkeys(["tien", "tienne"], "vôtre")
_VOUS_FORMS |= dict.fromkeys(["tiens", "tiennes"], "vôtres")
# A stored lexicon links only the most frequent spelling of a form to its lemma.
_SPELLING_VARIANTS = [("aye", "aie"), ("aie", "aye"), ("assois", "assieds"), ("assoy", "assey")]
_SPELLING_VARIANTS += [("assieds", "assois"), ("assey", "assoy")]


def mark_addressee(sentence: EditableSentence) -> None:
    """Set the `role` and the `register` of the addressee's pronouns, possessives and verbs."""
    for word in sentence.words:
        if role := _get_pronoun_role(sentence, word):
            word.role = role
            word.register = _VOUS if re.match("-?v|rendez", word.lower) else _TU
    previous_verb = None
    for word in sentence.words:
        if not word.role and _mark_verb(sentence, word, previous_verb):
            previous_verb = word
        elif word.tag == FINITE and word.controller:
            previous_verb = None
    for word in sentence.words:
        if word.role == "object" and word.find_next(CLITICS).role in ("verb", "imperative"):
            word.role = "reflexive"
        sentence.is_plural |= word.register == _VOUS and _has_plural_marker(word)
    if any(word.register == _VOUS for word in sentence.words):
        has_vocative = any(map(_is_plural_vocative, sentence.words))
        sentence.is_plural |= has_vocative or sentence.has_plural_mention("2")


def _is_plural_vocative(word: Word) -> bool:
    opener = word.find_previous(("mes", "les", "chers", "chères"))
    is_delimited = opener.is_boundary and (word.next.is_boundary or word.next.lower == "et")
    return is_delimited and word.lower in _PLURAL_VOCATIVES


def _has_plural_marker(word: Word) -> bool:
    following = word.find_next(("-vous", "pas"))
    if word.role == "object":  # `Je vous aime tous`
        following = word.find_next(CLITICS).next
    is_partitive = word.previous.lower == "de" and word.previous.previous.lower in _PARTITIVES
    is_among = word.previous.lower in ("entre", "parmi") and word.previous.previous.lower != "et"
    if word.lower == "vous-mêmes" or (word.role == "stressed" and (is_among or is_partitive)):
        return following.lower != "et"
    is_quantifier = following.lower in _PLURAL_MARKERS and word.role != "possessive"
    if following.lower.startswith("tou") and following.next.lower == "les":
        return following.next.next.lower in _PLURAL_MARKERS
    if not following.lower.startswith("tou") and word.role != "stressed":
        return False
    return is_quantifier and following.next.tag not in ("DET", "NOUN")


def _get_pronoun_role(sentence: EditableSentence, word: Word) -> Role | None:
    previous, lower = word.previous, word.lower
    if lower == "t'" and word.text[0] == "T" and not word.is_initial and word.next.text.islower():
        return None  # Part of a name.
    if lower in ("ta", "tes", "votre", "vos", "ton"):
        is_noun = previous.lower in _DETERMINERS or (word.next.is_boundary and word.tag == "NOUN")
        return None if lower == "ton" and is_noun else "possessive"
    if lower in _POSSESSIVE_PRONOUNS:
        is_verb = word.find_previous(CLITICS).lower in (*_SUBJECTS, "tu")
        return "possessive" if previous.lower in _ARTICLES and not is_verb else None
    if lower in ("toi", "toi-même", "vous-même", "vous-mêmes"):
        return "stressed"
    if lower in ("-toi", "-t'en", "-t'y"):
        return "reflexive"
    if lower in ("tu", "-tu"):
        is_participle = lower == "tu" and previous.has_lemma(["être"]) and word.next.is_boundary
        return None if is_participle else "subject"
    if lower == "-vous":
        verb = word.find_previous(("-le", "-la", "-les"))
        if not verb.get_verbs("2", "Plur", "Ind", "Cnd", "Sub", "Imp"):
            return None
        return "subject" if _is_inverted(sentence, verb) else "reflexive"
    if lower == "rendez-vous":
        return "subject" if previous.lower == "vous" or word.next.lower == "compte" else None
    if lower == "t'" and word.find_next(CLITICS).lower in ("as", "es", "étais", "avais", "aurais"):
        has_subject = word.find_previous(CLITICS).lower in ("je", "tu", "qui")
        return "object" if has_subject or word.find_next(CLITICS).next.lower == "-tu" else "subject"
    if lower in ("te", "t'"):
        return "object"
    return _get_role_of_vous(word) if lower == "vous" else None


def _get_role_of_vous(word: Word) -> Role:
    verb, previous = word.find_next(CLITICS), word.previous
    if previous.lower in _PREPOSITIONS and not verb.get_verbs("2", "Plur"):
        return "stressed"
    if verb.lower == "rendez-vous":
        return "object"
    if _find_verbs(verb, "Plur"):
        has_subject = any(item.role == "subject" for item in _list_proclitics(word))
        is_relative = previous.lower == "qui" and previous.previous.lower in ("vous", ",")
        is_object = previous.lower == "ne" or verb.next.lower == "-vous" or is_relative
        return "object" if has_subject or is_object else "subject"
    if verb.lower in ("voici", "voilà") or verb.get_analyses(INFINITIVE):
        return "object"
    is_after_preposition = previous.tag == "ADP" and previous.lower != "en"
    is_verb = verb.tag.startswith("VERB") or (
        verb.get_analyses(FINITE, "VERB_Ger") and verb.tag not in ("ADP", "DET", "SCONJ", "ADV")
    )
    if (
        previous.lower == "ne"
        or word.find_previous(CLITICS).lower in _SUBJECTS
        or (is_verb and not is_after_preposition)
    ):
        return "object"
    if not verb.analyses and verb.lower.endswith(("ez", "er")):
        return "subject" if verb.lower.endswith("ez") else "object"
    return "stressed"


def _is_inverted(sentence: EditableSentence, verb: Word) -> bool:
    """Whether `-vous` is the subject of `verb`, and not the object of an imperative."""
    if not verb.get_verbs("2", "Plur"):
        return False
    if not verb.get_verbs("2", "Plur", "Imp"):
        return True
    if verb.next.lower != "-vous" or verb.next.next.lower in ("-en", "-y"):
        return False
    if not _opens_clause(verb) or verb.previous.lower in CLITICS:
        return True
    if verb.has_lemma(_NO_REFLEXIVE_IMPERATIVE):
        return True
    has_tag_question = any(word.lower in ("voulez", "plaît") for word in verb.iter_following())
    return sentence.is_question and not has_tag_question


def _opens_clause(verb: Word) -> bool:
    opener = verb.find_previous(CLITICS)
    return opener.is_boundary or opener.lower in _OPENERS


def _list_proclitics(verb: Word) -> list[Word]:
    """Return the clitics before `verb`, and the word before them."""
    words = [verb.previous]
    while words[-1].lower in CLITICS:
        words.append(words[-1].previous)
    return words


def _find_verbs(word: Word, number: str) -> list[WordAnalysis]:
    return word.get_verbs("2", number, "Ind", "Cnd", "Sub", "Imp")


def _mark_verb(sentence: EditableSentence, word: Word, previous_verb: Word | None) -> bool:
    """Mark `word` if it is a verb of the addressee. `previous_verb` is the last such verb."""
    if word.lower in CLITICS or word.is_boundary:
        return False
    proclitics = _list_proclitics(word)
    opener = proclitics[-1]
    subjects = [item for item in proclitics if item.role == "subject" and "-" not in item.lower]
    subjects += [word.next] * (word.next.role == "subject" and word.next.lower[0] == "-")
    antecedent = opener.find_previous((",", "seul", "seule"))
    if (
        opener.lower == "qui"
        and antecedent.role == "stressed"
        and antecedent.previous.lower != "et"
    ):
        subjects += [antecedent] * bool(_find_verbs(word, _get_number(antecedent.register)))
    if subjects:
        word.role, word.register = "verb", subjects[0].register
        word.verb = _select_analysis(word, is_subjunctive_context(subjects[0]))
        return True
    is_plural = bool(_find_verbs(word, "Plur"))
    register = _VOUS if is_plural else _TU
    if not _find_verbs(word, _get_number(register)) or not _is_verb(word, is_plural):
        return False
    has_enclitic = word.next.lower.startswith("-") and not word.next.is_boundary
    is_conjunct = opener.lower in _COORDINATORS or (opener.lower == "," and not is_plural)
    is_imperative = has_enclitic or (opener.lower == "," and word.get_verbs("2", "Sing", "Imp"))
    if (
        previous_verb
        and (previous_verb.role, previous_verb.register) == ("verb", register)
        and is_conjunct
        and not is_imperative
        and word.get_verbs("2", _get_number(register))
    ):
        word.role, word.register = "verb", register
        is_subjunctive = bool(previous_verb.verb and previous_verb.verb.mood == "Sub")
        word.verb = _select_analysis(word, is_subjunctive)
        return True
    imperatives = word.get_verbs("2", _get_number(register), "Imp")
    if word.next.lower in ("-y", "-en") and not imperatives:  # `vas-y`
        imperatives = [item for item in sentence.look_up(word.lower[:-1]) if item.mood == "Imp"]
    if not imperatives or not _is_imperative(sentence, word, previous_verb, is_plural):
        return False
    word.role, word.register, word.verb = "imperative", register, imperatives[0]
    return True


def _is_verb(word: Word, is_plural: bool) -> bool:
    if word.text[0].isupper() and not word.is_initial and not word.text.isupper():
        return False
    if word.tag.startswith("VERB") and word.tag != "VERB_Part":
        return True
    if is_plural:
        return _opens_clause(word)
    following = word.next
    has_enclitic = following.lower.startswith("-") and not following.is_boundary
    has_object = following.tag == "DET" and following.lower not in ("du", "des", "au", "aux")
    is_function_word = word.tag in ("ADP", "ADV", "SCONJ", "CCONJ", "PRON", "DET")
    return (
        has_enclitic
        or word.previous.lower in ("ne", "n'")
        or (not is_function_word and (has_object or word.analyses[0].mood is not None))
    )


def _is_imperative(
    sentence: EditableSentence, word: Word, previous_verb: Word | None, is_plural: bool
) -> bool:
    opener, following = word.find_previous(CLITICS), word.next
    if word.lower in _INTERJECTIONS and following.is_boundary:
        return False
    if re.fullmatch("-(t-)?(je|ils?|elles?|on|ce)", following.lower):
        return False
    if is_plural:  # Unless its subject is coordinated, as in `vous et votre ami partez`.
        return not any(
            item.role == "stressed" and {item.next.lower, item.previous.lower} & {"et", "ou", "ni"}
            for item in word.iter_preceding()
        ) or (opener.is_boundary and word.previous.lower != "vous")
    if following.lower.startswith("-") and not following.is_boundary:
        return True
    proclitics = {item.lower for item in _list_proclitics(word)[:-1]}
    if not _opens_clause(word) or (proclitics and proclitics.isdisjoint(["ne", "n'"])):
        return False
    if previous_verb and previous_verb.role == "imperative":
        return True
    if opener.lower in _COORDINATORS and opener.index > 0 and not opener.previous.is_boundary:
        return False  # It continues an earlier clause, as in `il entre et ferme la porte`.
    if not word.get_verbs("3", "Sing") and not word.get_analyses("NOUN", "VERB_Part", "ADJ"):
        return True
    # It may be a noun, or a third person whose subject is distant or omitted.
    earlier = list(opener.iter_preceding())
    is_after_quotation = opener.lower in ('"', "»", "”", ")") and opener.previous.lower not in (
        "",
        ":",
    )
    is_after_apposition = (
        opener.lower == ","
        and any(item.lower == "," for item in earlier)
        and not any(item.tag == FINITE or item.role for item in earlier)
    )
    if is_after_quotation or (is_after_apposition and len(earlier) > 3):
        return False
    if sentence.find_mention(word, "imperative", max_distance=4):
        return True
    is_addressed = any(item.role and item.register == _TU for item in sentence.words)
    has_you = sentence.find_mention(word, "subject", "imperative", persons="2") is not None
    if sentence.mentions is not None and not (is_addressed or has_you):
        return False
    has_subject = opener.lower == "," and any(item.lower == "," for item in opener.iter_preceding())
    is_verb = word.tag.startswith("VERB") or following.tag == "DET" or following.is_boundary
    return is_verb and not has_subject and (is_addressed or opener.index <= 2)


def _get_number(register: Register) -> str:
    """Return the grammatical number of the verb."""
    return "Sing" if register == _TU else "Plur"


def _select_analysis(word: Word, is_subjunctive: bool) -> WordAnalysis | None:
    """Prefer the required mood, and the present to the simple past."""
    return min(
        word.get_verbs("2", _get_number(word.register)),
        key=lambda item: ((item.mood == "Sub") != is_subjunctive, "_Past" in item.category),
        default=None,
    )


def convert_address(sentence: EditableSentence, target: Target) -> None:
    """Replace the words that `mark_addressee` has marked."""
    for word in sentence.words:
        if not word.role or (word.output is not None and word.role != "possessive"):
            continue
        is_formal, number = sentence.get_target_register(word, target)
        register = _VOUS if is_formal or number == "Plur" else _TU
        if (
            target.is_formal is False
            and sentence.is_plural
            and not target.number
            and word.register == _VOUS
        ):
            raise ConversionError("it addresses several people, for whom 'vous' is informal too")
        if word.lower in ("toi-même", "vous-même") and number == "Plur":
            word.replace("vous-mêmes")
        elif register == word.register:
            continue
        elif word.lower == "veuillez" and word.role == "imperative":
            _replace_veuillez(sentence, word)
        elif word.role in ("verb", "imperative"):
            word.replace(_inflect_verb(sentence, word, _get_number(register)))
        elif register == _VOUS:
            word.replace(_VOUS_FORMS.get(word.current, "vous"))
        else:
            word.replace(_get_tu_form(word))
    for word in sentence.words:
        if word.role == "subject" and word.output and word.lower != "rendez-vous":
            verb = word.previous if word.lower[0] == "-" else word.find_next(CLITICS)
            if verb.role != "verb":
                raise ConversionError(f"the verb of '{word.text}' was not found")
        if not word.role and target.is_formal is False and _is_unmarked_verb(sentence, word):
            raise ConversionError(f"the subject of '{word.text}' was not found")


def _is_unmarked_verb(sentence: EditableSentence, word: Word) -> bool:
    """Whether `word` is a second person plural whose subject is neither marked nor coordinated."""
    is_verb = word.tag == FINITE and _find_verbs(word, "Plur") and word.lower not in _INTERJECTIONS
    is_coordinated = any(item.role == "stressed" for item in word.iter_preceding())
    return (
        bool(is_verb)
        and not word.get_verbs("3", "Sing")
        and not is_coordinated
        and not sentence.is_plural
    )


def _inflect_verb(sentence: EditableSentence, word: Word, number: str) -> str | None:
    if word.lower == "asseyez":  # Its paradigm has two stems.
        return "assieds"
    if word.verb is None:
        return None
    category = word.verb.category
    analyses = [word.verb] + [
        analysis
        for old, new in _SPELLING_VARIANTS
        if old in word.lower
        for analysis in sentence.look_up(word.lower.replace(old, new))
        if analysis.category == category
    ]
    form = next(filter(None, (item.inflect(person="2", number=number) for item in analyses)), None)
    if form and word.role == "imperative" and word.next.lower in ("-en", "-y"):
        return form + "s" * form.endswith(("e", "a"))
    return form


def _get_tu_form(word: Word) -> str:
    lower, following = word.current, word.next
    if lower == "rendez-vous":
        return "rends-tu" if word.previous.lower == "vous" else "rends-toi"
    if lower == "-vous" and word.role == "reflexive":
        if following.lower in ("-en", "-y"):
            following.replace("")
            return f"-t'{following.lower[1:]}"
        return "-toi"
    if lower == "votre":
        is_feminine = word.gender == "Fem" if word.gender else _is_feminine_phrase(word)
        return "ta" if is_feminine else "ton"
    if lower == "vôtre":
        return "tienne" if word.previous.lower == "la" else "tien"
    if lower == "vôtres":
        nouns = [item for item in word.iter_preceding() if item.tag == "NOUN"]
        plurals = [item for item in nouns if item.lower.endswith(("s", "x"))] or nouns
        return "tiennes" if plurals and _get_genders(plurals[0], "NOUN") == {"Fem"} else "tiens"
    if lower in ("vos", "vous-même", "-vous"):
        return {"vos": "tes", "vous-même": "toi-même", "-vous": "-tu"}[lower]
    return {"subject": "tu", "stressed": "toi"}.get(word.role or "", "te")


def _get_genders(word: Word, *tags: str) -> set[str]:
    analyses = [item for item in word.get_analyses(*tags) if item.get_values("number") != {"Plur"}]
    return {
        gender
        for analysis in analyses or word.get_analyses(*tags)
        for gender in analysis.get_values("gender") or ("Masc", "Fem")
    }


def _is_feminine_phrase(determiner: Word) -> bool:
    """The first word that has only one gender decides."""
    word = determiner.find_next(('"', "«", "“", "très", "plus", "si", "tout"))
    while True:
        is_modifier = bool(word.get_analyses("ADJ") and word.next.get_analyses("NOUN"))
        is_modifier = is_modifier and word.next.tag in ("NOUN", "ADJ")
        genders = _get_genders(word, "NOUN", *(ADJECTIVAL_TAGS if is_modifier else ()))
        if len(genders) == 1:
            return genders == {"Fem"}
        if not is_modifier:
            break
        word = word.next
    if word.next.tag in ADJECTIVAL_TAGS and len(_get_genders(word.next, *ADJECTIVAL_TAGS)) == 1:
        return _get_genders(word.next, *ADJECTIVAL_TAGS) == {"Fem"}
    if not genders:
        genders = _get_genders(word, "ADJ")
        return genders == {"Fem"} or (not genders and bool(_FEMININE_ENDING.search(word.lower)))
    return word.lower in _USUALLY_FEMININE_NOUNS


def _replace_veuillez(sentence: EditableSentence, word: Word) -> None:
    """`Veuillez` has no singular in use, so each of its infinitives becomes an imperative."""
    word.replace("")
    conjunctions = [item for item in word.iter_following() if item.lower in (*_COORDINATORS, ",")]
    for opener in (word, *conjunctions):
        verb = opener.find_next(CLITICS | {"pas", "plus", "jamais", "rien", "bien", "donc"})
        if not verb.get_analyses(INFINITIVE):
            if opener is word:
                raise ConversionError(f"no infinitive follows '{word.text}'")
            continue
        if any(item.tag == FINITE for item in sentence.words[word.index + 1 : verb.index]):
            raise ConversionError(f"'{verb.text}' may or may not depend on '{word.text}'")
        between = sentence.words[opener.index + 1 : verb.index]
        verb.replace(
            find_form(sentence.find_paradigm(verb.lower, "Imp"), person="2", number="Sing")
        )
        adverbs = [item for item in between if item.lower not in CLITICS]
        suffix = "".join(f" {item.lower}" for item in adverbs)
        if not any(item.lower in ("ne", "n'") for item in between):
            suffix = (
                _format_enclitics(verb, [item for item in between if item.lower in CLITICS])
                + suffix
            )
            adverbs = between
        verb.replace(verb.current + suffix)
        for item in adverbs:
            item.replace("")
    first = next(item for item in word.iter_following() if item.output != "")
    if word.text[0].isupper():
        first.output = (first.output or first.text).capitalize()


def _format_enclitics(verb: Word, clitics: list[Word]) -> str:
    if any(item.lower == "l'" for item in clitics):
        raise ConversionError(f"the gender of the object of '{verb.text}' is unknown")
    clitics = sorted(clitics, key=lambda item: item.lower not in ("le", "la", "les"))
    text = "".join(f"-{_ENCLITIC_FORMS.get(item.lower, item.lower)}" for item in clitics)
    text = re.sub(r"-([mt])oi-(?=en|y)", r"-\1'", text)
    return "s" * (text.startswith(("-en", "-y")) and verb.current.endswith(("e", "a"))) + text
