"""Convert between `tú`, `vosotros`, `usted` and `ustedes`."""

import re

from morphdata.languages.editing import (
    ConversionError,
    EditableSentence,
    Mention,
    Register,
    Role,
    Target,
    Word,
    WordAnalysis,
    find_form,
)
from morphdata.languages.es.enclitics import REMOVE_ACCENT, attach_clitics
from morphdata.languages.es.function_words import CLITICS, COORDINATORS, PREPOSITIONS
from morphdata.languages.es.source_matching import (
    PRONOMINAL_VERBS,
    THIRD_POSSESSIVES,
    has_experiencer,
    is_doubled,
    is_impersonal_phrase,
    list_verb_chain,
    match_mentions,
)
from morphdata.languages.es.verbs import (
    NONFINITE_TAGS,
    PREVERBAL_WORDS,
    has_overt_subject,
    is_finite_verb,
    list_proclitics,
    opens_clause,
    split_enclitics,
)
from morphdata.languages.tokens import PARTICIPLE
from morphdata.lexicon.paradigms import parse_word_set

TITLES = parse_word_set("señoría señorías majestad alteza excelencia eminencia santidad")
_TU, _VOSOTROS = Register(False, "Sing"), Register(False, "Plur")
_USTED, _USTEDES = Register(True, "Sing"), Register(True, "Plur")
_PRONOUNS = {"tú": _TU, "ti": _TU, "contigo": _TU, "vosotros": _VOSOTROS, "vosotras": _VOSOTROS}
_ABBREVIATIONS = dict.fromkeys(parse_word_set("ud ud. vd vd."), _USTED)
_ABBREVIATIONS |= dict.fromkeys(parse_word_set("uds uds. vds vds."), _USTEDES)
_PRONOUNS |= {"usted": _USTED, "ustedes": _USTEDES} | _ABBREVIATIONS
_INFORMAL_CLITICS = {"te": _TU, "os": _VOSOTROS}
_INFORMAL_POSSESSIVE = re.compile("tus?|(?:tuy|vuestr)[oa]s?")
_ACCUSATIVES = parse_word_set("lo la los las")
_OBLIQUE_PREPOSITIONS = PREPOSITIONS - parse_word_set("entre según salvo excepto hasta")
# These mostly have no personal subject.
_IMPERSONAL_FORMS = parse_word_set(
    """es era fue será sería sea hay había habrá hubo haya parece hace significa suena depende
    resulta"""
)
_STATIVE_FORMS = parse_word_set("está ha va puede debe tiene sé")
_IMPERATIVE_CUES = parse_word_set("favor tu tus te ti tú !")
_INTERJECTIONS = parse_word_set("vaya venga vale anda sea viva")
# Their personal object is direct, unless another object follows.
_TRANSITIVE_VERBS = parse_word_set(
    """ver amar querer conocer esperar invitar llamar llevar acompañar ayudar entender escuchar oír
    extrañar odiar necesitar buscar encontrar visitar matar guiar asustar mirar seguir dejar besar
    abrazar proteger salvar respetar admirar felicitar saludar despertar recoger atender mantener
    ganar vender"""
)
_SECOND_PERSON_ENDING = re.compile("..(?:[ai]ste|steis|[áé]is|abas|[aei]r[áí]a?s)$")
_PAST_SUBJUNCTIVE = re.compile("(.+(?:[aá]|i?e)(?:ra|se))(s|is|n|)")


def mark_addressee(sentence: EditableSentence) -> None:
    """Set the `role` and the `register` of the addressee's pronouns, possessives and verbs."""
    matches = match_mentions(sentence)
    for word in sentence.words:
        _mark_explicit_form(sentence, word, matches.get(word))
    for word in sentence.words:
        if word.lower in ("usted", "ustedes") and word.previous.lower not in PREPOSITIONS:
            _mark_verb_of_usted(word)
    is_informal = any(word.role and not word.register.is_formal for word in sentence.words)
    is_formal = any(word.register.is_formal for word in sentence.words)
    if is_formal or not is_informal:
        for word in sentence.words:
            if not word.role and is_finite_verb(word):
                _mark_third_person_verb(sentence, word, matches.get(word))
        for word in sentence.words:
            if not word.role:
                _mark_third_person_pronoun(sentence, word, matches.get(word))
    for word in sentence.words:
        _mark_reflexive(sentence, word, matches.get(word))


def _mark_verb(word: Word, host: Word, role: Role, *registers: Register) -> bool:
    """Mark `word` with the first of `registers` that its verb, `host`, can have."""
    for register in registers:
        person = "3" if register.is_formal else "2"
        analyses = host.get_verbs(person, register.number)
        if role == "imperative" and register.is_formal:
            analyses = [item for item in analyses if item.mood == "Sub" and item.is_present]
        elif role == "imperative":
            analyses = host.get_verbs(person, register.number, "Imp")
        elif word.find_previous(PREVERBAL_WORDS).lower != "que" and word.previous.lower != "no":
            # `Crees` is the indicative of one verb and the subjunctive of another.
            analyses.sort(key=lambda item: item.mood == "Sub")
        if analyses:
            word.role, word.register, word.verb = role, register, analyses[0]
            return True
    return False


def _mark_explicit_form(sentence: EditableSentence, word: Word, mention: Mention | None) -> None:
    """Mark a word whose form or position shows that it refers to the addressee."""
    host, clitics = split_enclitics(sentence, word)
    if word.lower in _PRONOUNS or word.lower == "vos":
        word.role, word.register = "stressed", _PRONOUNS.get(word.lower, _TU)
    elif _INFORMAL_POSSESSIVE.fullmatch(word.lower):
        word.role, word.register = "possessive", _TU if word.lower[0] == "t" else _VOSOTROS
    elif word.lower in _INFORMAL_CLITICS:
        word.role, word.register = "object", _INFORMAL_CLITICS[word.lower]
    elif clitics and host.get_analyses(*NONFINITE_TAGS):
        if registers := [_INFORMAL_CLITICS[item] for item in clitics if item in _INFORMAL_CLITICS]:
            word.role, word.register = "object", registers[0]
    elif clitics:
        registers = [_TU, _VOSOTROS, _USTED, _USTEDES]
        if clitics == ("se",) or (
            host.get_verbs("3", "Sing", "Sub")
            and host.analyses[0].mood == "Sub"
            and clitics[0] != "te"
        ):
            registers = registers[2:]
        _mark_verb(word, host, "imperative", *registers)
    elif is_finite_verb(word) or (mention and mention.role == "imperative"):
        is_addressed = sentence.mentions is None or sentence.find_mention(
            word, "subject", "possessive", persons="2"
        )
        is_noun = word.get_analyses("NOUN", "ADJ") and word.previous.tag in (
            "NOUN",
            "ADJ",
            "VERB_Part",
            "VERB",
            "CCONJ",
        )
        if is_addressed or not is_noun:
            _mark_verb(word, word, "verb", _TU, _VOSOTROS)
        if not word.role:
            _mark_imperative(sentence, word, mention)


def _mark_imperative(sentence: EditableSentence, word: Word, mention: Mention | None) -> None:
    first = next((item for item in word.analyses if item.mood), None)
    if first is None or not _has_imperative_position(word, mention):
        return
    indicative_lemmas = {item.lemma for item in word.analyses if item.mood == "Ind"}
    is_indicative = bool(word.get_verbs("3", "Sing", "Ind") or word.get_verbs("1", "Sing", "Ind"))
    is_subjunctive = first.lemma not in indicative_lemmas and first.get_values("person") != {"2"}
    if is_subjunctive and _mark_verb(word, word, "imperative", _USTED, _USTEDES):
        return
    is_ambiguous = False
    if is_indicative:  # `Cierra` is also `he closes`.
        if _is_in_question(word) or word.lower in _IMPERSONAL_FORMS or word.lower == "he":
            return
        previous_verb = _find_governor(word)
        follows_imperative = previous_verb is not None and previous_verb.role == "imperative"
        is_matched = (
            mention and mention.role == "imperative" and abs(mention.position - word.index) < 4
        )
        if not follows_imperative and not is_matched:
            words = {item.lower for item in sentence.words}
            if (
                sentence.mentions is not None
                or word.lower in _STATIVE_FORMS
                or words & {"usted", "su", "sus"}
            ):
                return
            is_ambiguous = words.isdisjoint(_IMPERATIVE_CUES) and word.next.lower != ","
    if _mark_verb(word, word, "imperative", _TU, _VOSOTROS):
        word.is_ambiguous = is_ambiguous


def _has_imperative_position(word: Word, mention: Mention | None) -> bool:
    """Whether `word` opens a clause that neither the source nor an earlier verb gives a subject."""
    is_matched = mention is not None and mention.role == "imperative"
    if word.lower in _INTERJECTIONS:
        has_goal = word.next.lower in ("a", "al", "aquí", "conmigo")
        is_matched &= (
            word.lower != "sea" or word.is_initial or word.previous.previous.lower == "favor"
        )
        if word.next.is_boundary or word.previous.lower == "o" or not (is_matched or has_goal):
            return False
    is_noun = (
        word.get_analyses("NOUN")
        and word.next.lower in COORDINATORS
        and word.next.next.tag == "NOUN"
    )
    if is_noun or not opens_clause(word):
        return False
    previous_verb = _find_governor(word)
    if previous_verb and word.previous.lower in COORDINATORS:
        if previous_verb.role == "imperative":
            return True
        is_third_person = previous_verb.get_verbs("3", "Sing") or word.lower.endswith("n")
        if not word.previous.previous.is_boundary and (is_third_person or not is_matched):
            return False
    if mention is None or is_matched:
        return True
    return mention.person == "2" and not word.get_verbs("3", "Sing", "Ind")


def _is_in_question(word: Word) -> bool:
    marks = [item.lower for item in word.iter_preceding() if item.lower in ("¿", "?")]
    return marks[:1] == ["¿"]


def _mark_verb_of_usted(pronoun: Word) -> None:
    previous = pronoun.previous
    if previous.get_analyses(PARTICIPLE, *NONFINITE_TAGS) and not is_finite_verb(previous):
        previous = previous.previous
    if pronoun.next.lower in ("y", "e"):
        return
    if (
        previous.lower in ("fuera", "fuese")
        and previous.find_previous(["yo"]).lower == "si"
        and not pronoun.next.get_analyses("ADJ", "DET")
    ):
        return  # `If I were you`
    for verb in (pronoun.find_next(PREVERBAL_WORDS | {"mismo", "misma"}), previous):
        if verb.role:
            return
        if is_finite_verb(verb) and _mark_verb(verb, verb, "verb", pronoun.register):
            return


def _has_formal_context(sentence: EditableSentence) -> bool:
    return sentence.follows_formal_address or any(
        word.register.is_formal and not word.is_ambiguous for word in sentence.words
    )


def _mark_third_person_verb(
    sentence: EditableSentence, word: Word, mention: Mention | None
) -> None:
    if word.lower in _INTERJECTIONS and opens_clause(word):
        return
    is_subjunctive = any(item.mood == "Sub" for item in word.analyses)
    is_request = word.get_verbs("3", "Sing") or word.find_previous(CLITICS).lower == "no"
    if mention and (mention.role == "subject" or (is_subjunctive and is_request)):
        if mention.person == "2":
            _mark_verb(word, word, "verb", _USTED, _USTEDES)
        return
    clitics = {item.lower for item in list_proclitics(word)}
    chain, opener = list_verb_chain(sentence, word), word.find_previous(PREVERBAL_WORDS)
    if has_overt_subject(word) or has_experiencer(word, chain) or is_impersonal_phrase(word):
        return
    if clitics == {"se"} and not chain[-1].has_lemma(PRONOMINAL_VERBS) and not is_subjunctive:
        return
    earlier = [item for item in word.iter_preceding() if is_finite_verb(item)]
    if (
        opener.lower in COORDINATORS
        and earlier
        and earlier[0].role == "verb"
        and word.lower not in _IMPERSONAL_FORMS
    ):
        if _mark_verb(word, word, "verb", earlier[0].register):
            word.is_ambiguous = earlier[0].is_ambiguous
        return
    is_impersonal = word.lower in _IMPERSONAL_FORMS or chain[-1].has_lemma(
        ("ser", "haber", "pasar", "ocurrir", "suceder", "tratar")
    )
    is_relative = opener.lower == "que" and opener.previous.tag in ("NOUN", "PROPN", "ADJ", "PRON")
    if is_impersonal or (
        word.get_verbs("1", "Sing")
        and not _is_in_question(word)
        and opener.index >= 0
        and word.analyses[0].mood != "Sub"
    ):
        return
    is_prohibition = (
        word.find_previous(CLITICS).lower == "no"
        and (opener.is_boundary or opener.lower == "favor")
        and all(item.mood != "Ind" for item in word.analyses)
    )
    is_question = _is_in_question(word) and not is_relative and not word.has_lemma(["estar"])
    if sentence.mentions is not None:
        is_addressed = any(
            item.person == "2" and item.role in ("subject", "possessive")
            for item in sentence.mentions
        )
        has_subject = word.next.tag in ("DET", "PROPN") and word.next.lower not in ("al", "del")
        if is_prohibition or (is_question and is_addressed and not earlier and not has_subject):
            _mark_verb(word, word, "verb", _USTED)
    elif _mark_verb(word, word, "verb", _USTED):
        word.is_ambiguous = True  # So that `_has_formal_context` ignores it.
        is_filler = word.lower == "sabe" and (word.previous.lower == "ya" or word.next.is_boundary)
        has_name = any(
            item.tag == "PROPN" or item.lower in ("él", "ella") for item in word.iter_preceding()
        )
        is_certain = is_prohibition or is_filler or (is_question and not has_name)
        word.is_ambiguous = not is_certain and (
            is_relative or has_name or not _has_formal_context(sentence)
        )


def _mark_third_person_pronoun(
    sentence: EditableSentence, word: Word, mention: Mention | None
) -> None:
    host, clitics = split_enclitics(sentence, word)
    clitic = clitics[0] if clitics else word.lower
    verb = host if clitics else word.find_next(CLITICS)
    is_possessive = word.lower in THIRD_POSSESSIVES
    is_plural = any(item.register == _USTEDES for item in sentence.words)
    register = (
        _USTEDES
        if (is_plural if is_possessive or clitic == "se" else clitic in ("les", "los", "las"))
        else _USTED
    )
    role: Role = "possessive" if is_possessive else "object"
    if mention:
        is_addressee = mention.person == "2" and mention.role != "reflexive"
        if is_addressee and (is_possessive or (clitic in CLITICS and not verb.role)):
            word.role, word.register = role, register
        return
    if not is_possessive and (clitic not in ("le", "les") or is_doubled(verb) or verb.role):
        return
    if (
        not is_possessive
        and "usted" in word.previous.lower + verb.next.next.lower + word.previous.previous.lower
    ):
        word.role, word.register = role, register
    elif sentence.mentions is None:
        if register == _USTED or is_plural:
            has_name = any(
                item.tag == "PROPN" or item.lower in ("él", "ella", "ellos", "ellas")
                for item in word.iter_preceding()
            )
            is_certain = not has_name and (_is_in_question(word) or _has_formal_context(sentence))
            word.role, word.register, word.is_ambiguous = role, register, not is_certain
    else:
        is_addressed = any(
            item.person == "2" and item.role != "imperative" for item in sentence.mentions
        ) or any(item.register.is_formal for item in sentence.words)
        has_third_person = any(
            item.person == "3" and item.number and (item.role == role or item.number == "Plur")
            for item in sentence.mentions
        )
        governor = next(
            (
                item
                for item in word.iter_preceding()
                if is_finite_verb(item) or item.role == "imperative"
            ),
            None,
        )
        is_licensed = (
            governor is None or governor.role or not has_overt_subject(governor)
            if is_possessive
            else (
                not clitics
                and (register == _USTED or is_plural)
                and any(item.is_present or item.mood == "Cnd" for item in verb.analyses)
            )
        )
        if is_addressed and not has_third_person and is_licensed:
            word.role, word.register = role, register


def _find_governor(word: Word) -> Word | None:
    """Return the nearest earlier finite verb, whose subject an infinitive usually shares."""
    for item in word.iter_preceding():
        if item.role in ("verb", "imperative") or is_finite_verb(item):
            return item
    return None


def _mark_reflexive(sentence: EditableSentence, word: Word, mention: Mention | None) -> None:
    host, clitics = split_enclitics(sentence, word)
    if word.role in ("verb", "imperative"):
        return
    if clitics:
        verb = _find_governor(word)
        controller = verb if verb and verb.role else None
        if verb and not controller:  # As in `le gusta levantarse` and `te ayudo a vestirte`.
            objects = [item for item in list_proclitics(verb) if item.role == "object"]
            controller = objects[0] if objects else None
        if word.role == "object" and not word.register.is_formal:
            is_impersonal = verb is None or verb.lower in _IMPERSONAL_FORMS
            is_object = mention is not None and mention.role == "object"
            if controller or (
                is_impersonal
                and not is_object
                and host.has_lemma(PRONOMINAL_VERBS - {"ver", "llamar"})
            ):
                word.role = "reflexive"
        elif clitics[0] == "se" and not word.role:
            if (
                controller
                and controller.register.is_formal
                and (len(clitics) == 1 or host.has_lemma(PRONOMINAL_VERBS - {"dar"}))
            ):
                word.role, word.register = "reflexive", controller.register
                word.is_ambiguous = controller.is_ambiguous
            elif mention and mention.role == "reflexive":
                word.role, word.register = "reflexive", _USTED
    elif word.lower in ("te", "os", "se") and (verb := word.find_next(CLITICS)).role == "verb":
        is_dative = word.next.lower in _ACCUSATIVES and not list_verb_chain(sentence, verb)[
            -1
        ].has_lemma(PRONOMINAL_VERBS - {"dar"} | {"comer", "beber", "merecer", "creer"})
        if (
            word.register == verb.register
            if word.lower != "se"
            else verb.register.is_formal and not is_dative
        ):
            word.role, word.register, word.is_ambiguous = (
                "reflexive",
                verb.register,
                verb.is_ambiguous,
            )
    elif (word.lower == "consigo" and word.tag != "VERB") or (
        word.lower == "sí" and word.previous.lower in PREPOSITIONS
    ):
        verb = _find_governor(word)
        if verb and verb.role and verb.register.is_formal:
            word.role, word.register = "stressed", verb.register


def convert_address(sentence: EditableSentence, target: Target) -> None:
    """Replace the words that `mark_addressee` has marked."""
    for word in sentence.words:
        if not word.role:
            continue
        register = sentence.get_target_register(word, target)
        has_gender = word.lower.startswith("vosotr") or (
            word.role == "object" and re.search("l[oa]s?$", word.lower)
        )
        if register == word.register and not (target.gender and has_gender):
            continue
        _validate_vocabulary(sentence)
        host, clitics = split_enclitics(sentence, word)
        if word.role == "possessive":
            word.replace(_get_possessive(word, register))
        elif word.role == "stressed":
            _replace_stressed_pronoun(word, register, target.gender)
        elif word.role == "verb":
            word.replace(_inflect_verb(sentence, word, register))
        elif word.role == "imperative":
            word.replace(_inflect_imperative(sentence, word, clitics, register))
        elif clitics:
            index = next(
                (index for index, item in enumerate(clitics) if item in _INFORMAL_CLITICS), 0
            )
            clitic = _get_clitic(
                word, clitics[index], [host], clitics[index + 1 :], register, target.gender
            )
            word.replace(
                attach_clitics(host.lower, [*clitics[:index], clitic, *clitics[index + 1 :]])
            )
        else:
            chain = list_verb_chain(sentence, word.find_next(CLITICS))
            word.replace(
                _get_clitic(word, word.lower, chain, (word.next.lower,), register, target.gender)
            )


def _validate_vocabulary(sentence: EditableSentence) -> None:
    """Raise `ConversionError` if a word that the lexicon lacks may be a verb of the addressee."""
    for word in sentence.words:
        if word.analyses or word.role or not (word.text.islower() or word.is_initial):
            continue
        previous = word.find_previous(["no"])
        is_subject = (
            previous.lower in ("tú", "usted", "vosotros", "ustedes")
            and previous.previous.lower not in PREPOSITIONS
        )
        is_verb_position = (is_subject or previous.lower in ("te", "os")) and len(word.lower) > 4
        if is_verb_position or _SECOND_PERSON_ENDING.search(word.lower):
            raise ConversionError(f"the lexicon lacks '{word.text}', which may be a verb")


def _get_clitic(
    word: Word,
    clitic: str,
    chain: list[Word],
    following: tuple[str, ...],
    register: Register,
    gender: str | None,
) -> str:
    if not register.is_formal:
        return "te" if register == _TU else "os"
    if word.role == "reflexive" or _ACCUSATIVES.intersection(following[:1]):
        return "se"
    after = chain[-1].next
    has_object = (
        after.tag in ("DET", "NOUN", "NUM") and after.lower not in ("al", "del")
    ) or after.lower in ("que", "algo")
    is_direct = clitic in _ACCUSATIVES or (
        chain[-1].has_lemma(_TRANSITIVE_VERBS) and not has_object and word.previous.lower != "se"
    )
    is_feminine = gender == "Fem" or (gender is None and clitic.startswith("la"))
    return ("le" if not is_direct else "la" if is_feminine else "lo") + "s" * (register == _USTEDES)


def _get_possessive(word: Word, register: Register) -> str:
    is_short = word.lower in ("tu", "tus", "su", "sus") or (
        word.lower.startswith("v")
        and not word.next.is_boundary
        and bool(word.next.get_analyses("NOUN", "ADJ") or word.next.tag in ("PROPN", "X", "NUM"))
        and word.previous.lower not in ("el", "la", "lo", "los", "las")
    )
    plural = "s" * word.current.endswith("s")
    if is_short and register != _VOSOTROS:
        return ("su" if register.is_formal else "tu") + plural
    vowel = word.current.removesuffix("s")[-1]
    if word.gender:
        vowel = "a" if word.gender == "Fem" else "o"
    elif vowel == "u":
        for item in (word.next, word.controller or word.next.next):
            genders = {
                gender
                for entry in item.get_analyses("NOUN", "ADJ")
                for gender in entry.get_values("gender") or ("Masc", "Fem")
            }
            if len(genders) == 1:
                vowel = "a" if genders == {"Fem"} else "o"
                break
        else:
            raise ConversionError(f"the gender of '{word.next.text}' is unknown")
    return (
        ("suy" if register.is_formal else "tuy" if register == _TU else "vuestr") + vowel + plural
    )


def _replace_stressed_pronoun(word: Word, register: Register, gender: str | None) -> None:
    if word.lower in _ABBREVIATIONS:
        raise ConversionError(f"'{word.text}' is an abbreviation")
    is_oblique = word.previous.lower in _OBLIQUE_PREPOSITIONS
    is_feminine = gender == "Fem" or (gender is None and word.lower == "vosotras")
    form = {
        _TU: "ti" if is_oblique else "tú",
        _VOSOTROS: "vosotras" if is_feminine else "vosotros",
        _USTED: "usted",
        _USTEDES: "ustedes",
    }[register]
    if word.lower in ("contigo", "consigo"):
        form = "contigo" if register == _TU else f"con {form}"
    elif register == _TU and word.previous.lower == "con":
        word.previous.replace("contigo")
        form = ""
    word.replace(form)


def _get_lemma(analysis: WordAnalysis) -> str:
    """A stored lexicon does not link the voseo, as in `querés` and `vení`, to its lemma."""
    if "Voseo" not in analysis.category:
        return analysis.lemma
    form = analysis.paradigm.forms[0]
    return "ser" if form == "sos" else form.removesuffix("s").translate(REMOVE_ACCENT) + "r"


def _inflect_verb(sentence: EditableSentence, word: Word, register: Register) -> str | None:
    if word.verb is None:
        return None
    if "Voseo" in word.verb.category:
        paradigm = (
            sentence.find_paradigm(_get_lemma(word.verb), "Ind")
            if word.verb.mood == "Ind"
            else None
        )
        return find_form(
            paradigm, person="3" if register.is_formal else "2", number=register.number
        )
    # The past subjunctive has two series, of which a stored lexicon may link only one.
    is_past_subjunctive = word.verb.mood == "Sub" and not word.verb.is_present
    if is_past_subjunctive and (match := _PAST_SUBJUNCTIVE.fullmatch(word.lower)):
        return match[1] + {_TU: "s", _VOSOTROS: "is", _USTED: "", _USTEDES: "n"}[register]
    return word.verb.inflect(
        ["hay"], person="3" if register.is_formal else "2", number=register.number
    )


def _inflect_imperative(
    sentence: EditableSentence, word: Word, clitics: tuple[str, ...], register: Register
) -> str | None:
    lemma = _get_lemma(word.verb) if word.verb else ""
    if (
        lemma == "ver"
        and word.register == _TU
        and (clitics[:1] == ("te",) or word.next.lower in ("a", "al", "por"))
    ):
        lemma = "ir"
    mood, person = ("Sub", "3") if register.is_formal else ("Imp", "2")
    form = find_form(sentence.find_paradigm(lemma, mood), person=person, number=register.number)
    reflexives = {_TU: "te", _VOSOTROS: "os", _USTED: "se", _USTEDES: "se"}
    is_dative = clitics[1:] and clitics[0] == "se" and lemma not in PRONOMINAL_VERBS - {"dar"}
    if clitics[:1] == (reflexives[word.register],) and not is_dative:
        clitics = (reflexives[register], *clitics[1:])
    return form and attach_clitics(form, clitics)
