"""Match the verbs, clitics and possessives of a Spanish sentence to its source's pronouns.

Spanish omits subjects, and `usted` takes the third person, so the text alone is often ambiguous.
"""

from morphdata.languages.editing import EditableSentence, Mention, Word
from morphdata.languages.es.function_words import CLITICS, PREPOSITIONS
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
from morphdata.sequences import count_common_prefix

THIRD_POSSESSIVES = parse_word_set("su sus suyo suya suyos suyas")
# The subject of the English verb is the indirect object of these.
EXPERIENCER_VERBS = parse_word_set(
    """gustar encantar importar interesar parecer preocupar molestar apetecer doler faltar sonar
    agradar fascinar costar convenir asustar sorprender atraer ocurrir pasar quedar ir dar caer"""
)
PRONOMINAL_VERBS = parse_word_set(
    """sentir sentar ir quedar llamar acordar preocupar divertir levantar acostar despertar dar
    poner quitar casar enamorar enfadar enojar equivocar imaginar olvidar encontrar dedicar referir
    atrever arrepentir quejar mudar lavar duchar vestir cuidar asegurar enterar fijar perder volver
    convertir hacer aburrir cansar relajar reír callar calmar dormir marchar acercar alejar meter
    acostumbrar preguntar parecer llevar unir registrar comunicar dirigir encargar ocupar tomar
    hospedar alojar limpiar dejar
    mantener mover detener esforzar rendir portar comportar caer graduar jubilar criar ver"""
)
# The most frequent verbs, whose translations are seldom cognates.
_TRANSLATIONS = {
    "ser estar": "am are is was were be been 're 'm 's aren't weren't isn't wasn't",
    "haber": "have has had 've haven't hasn't hadn't",
    "tener": "have has had got get need must own",
    "poder": "can could may might can't cannot couldn't able",
    "deber": "should must shouldn't ought have gotta",
    "saber conocer entender": "know knew known knows",
    "querer desear gustar apetecer": "want wanted wants wanna mean meant wish",
    "gustar encantar disfrutar": "like liked likes love loved enjoy enjoyed",
    "creer pensar opinar parecer": "think thought thinks believe guess",
    "ver mirar": "see saw seen watch watched look",
    "oír escuchar": "hear heard listen listened",
    "decir contar": "say said says tell told",
    "hacer": "do make made makes doing done",
    "ir": "go went gone going goes gonna",
    "necesitar": "need needed needs",
    "sentir": "feel felt feels",
    "hablar": "talk speak talked spoke",
    "jugar tocar": "play played",
    "comprar": "buy bought purchase",
    "dar": "give gave given",
    "tomar llevar": "take took taken wear",
    "venir llegar": "come came",
    "recordar acordar": "remember",
    "importar preocupar": "care mind worry worried",
    "vivir": "live lived",
    "trabajar": "work worked",
    "leer": "read",
    "intentar probar tratar": "try tried",
    "encontrar": "find found",
    "conseguir obtener recibir": "get got",
    "seguir": "follow keep",
    "usar utilizar": "use used",
}
_LEMMAS: dict[str, set[str]] = {}
for _lemmas, _words in _TRANSLATIONS.items():
    for _word in _words.split():
        _LEMMAS.setdefault(_word, set()).update(_lemmas.split())
_COGNATE_PREFIX_LENGTH = 4


def match_mentions(sentence: EditableSentence) -> dict[Word, Mention]:
    """Return the source mention of each word that has one. The best pairs are taken first."""
    mentions, scored = sentence.mentions or (), []
    # The expected position is less accurate in a long sentence.
    distance_cost = 1 / (2.4 + 0.05 * len(sentence.words))
    for word in sentence.words:
        host, clitics = split_enclitics(sentence, word)
        is_verb = (bool(clitics) and not host.get_analyses(*NONFINITE_TAGS)) or is_finite_verb(word)
        for mention_index, mention in enumerate(mentions):
            if word.lower in THIRD_POSSESSIVES:
                score = 6.0 if mention.role == "possessive" else None
            elif is_verb or (mention.role == "imperative" and _may_be_imperative(word, mention)):
                score = _score_verb(sentence, host, mention, has_enclitics=bool(clitics))
            else:
                score = _score_clitic(word, host, clitics, mention)
            if score is not None:
                score -= distance_cost * abs(mention.position - word.index)
                score -= 1.5 * (not 0 <= mention.position < len(sentence.words))
                scored.append((score, -word.index, mention_index))
    matches: dict[Word, Mention] = {}
    used_indices = set()
    for score, negative_index, mention_index in sorted(scored, reverse=True):
        word = sentence.words[-negative_index]
        if score > 0 and word not in matches and mention_index not in used_indices:
            matches[word] = mentions[mention_index]
            used_indices.add(mention_index)
    return matches


def _may_be_imperative(word: Word, mention: Mention) -> bool:
    """Whether a word that is not tagged as a verb may be one, as `disfrute` may."""
    if not opens_clause(word) or all(item.mood != "Imp" for item in word.analyses):
        return False
    if word.lower in ("para", "entre"):
        return word.next.is_boundary or word.next.lower in ("de", "por", "ya")
    has_object = word.next.tag == "DET" and word.next.lower not in ("al", "del")
    is_translation = _compare_verbs([word], mention._replace(verbs=mention.verbs[:1])) > 0
    return word.tag in ("NOUN", "ADJ", "PROPN") and (has_object or is_translation)


def list_verb_chain(sentence: EditableSentence, verb: Word) -> list[Word]:
    """Return `verb` and the participles, infinitives and gerunds that it governs."""
    chain = [split_enclitics(sentence, verb)[0]]
    while True:
        word = chain[-1].find_next(("que", "a", "de", "usted", "tú", "alguna", "vez", "ya"))
        host = split_enclitics(sentence, word)[0]
        if not host.get_analyses(*NONFINITE_TAGS) and not (
            host.get_analyses(PARTICIPLE) and chain[-1].has_lemma(["haber"])
        ):
            return chain
        chain.append(host)


def _compare_verbs(chain: list[Word], mention: Mention) -> float:
    """Return a positive score if the verbs translate each other, and a negative one if not."""
    lemmas = {item.lemma for word in chain for item in word.analyses if item.tag.startswith("VERB")}
    matches = [
        not lemmas.isdisjoint(_LEMMAS.get(verb, ()))
        or any(count_common_prefix(verb, lemma) >= _COGNATE_PREFIX_LENGTH for lemma in lemmas)
        for verb in mention.verbs
    ]
    if mention.verbs[:1] == ("do",) and len(matches) > 1:
        matches[0] = False  # An auxiliary.
    if any(matches):
        return 3.0 if matches[-1] else 2.0
    if lemmas & {"ser", "estar"} and len(chain) == 1:
        return -3.0
    return -1.0 if mention.verbs and mention.verbs[-1] in _LEMMAS else 0.0


def _score_verb(
    sentence: EditableSentence, verb: Word, mention: Mention, *, has_enclitics: bool
) -> float | None:
    chain = list_verb_chain(sentence, verb)
    similarity = _compare_verbs(chain, mention)
    if mention.role == "imperative":
        is_subjunctive = any(item.mood == "Sub" and item.is_present for item in verb.analyses)
        is_imperative = any(item.mood == "Imp" for item in verb.analyses) and opens_clause(verb)
        opener = verb.find_previous(PREVERBAL_WORDS)
        is_wish = opener.is_boundary or (opener.lower == "que" and opens_clause(opener))
        if has_enclitics or is_imperative or (is_subjunctive and (is_wish or opens_clause(verb))):
            return 1.5 + similarity
        return None
    if mention.role != "subject" or has_enclitics or verb.lower == "hay":
        return None
    if mention.person != "2":
        is_compatible = verb.get_verbs(mention.person, mention.number or "Sing")
        return 2.5 + similarity if is_compatible else None
    if verb.get_verbs("2", "Sing") or verb.get_verbs("2", "Plur"):
        return 4.0 + similarity
    clitics = {word.lower for word in list_proclitics(verb)}
    if has_experiencer(verb, chain) or "te" in clitics or is_impersonal_phrase(verb):
        return None
    has_yo = verb.find_previous(PREVERBAL_WORDS).lower == "yo"
    score = 2.5 + similarity - 3.5 * has_overt_subject(verb) - 10 * has_yo
    if clitics == {"se"} and not any(word.has_lemma(PRONOMINAL_VERBS) for word in chain):
        score -= 6 if verb.has_lemma(("poder", "deber", "necesitar")) else 1.5  # Impersonal `se`.
    if verb.get_verbs("3", "Sing"):
        return score
    if not verb.get_verbs("3", "Plur"):
        return None
    has_they = sentence.has_plural_mention("3")
    is_relative = verb.find_previous(PREVERBAL_WORDS).lower == "que" and similarity <= 0
    return score - (0 if mention.number == "Plur" else 3 if has_they or is_relative else 1)


def has_experiencer(verb: Word, chain: list[Word]) -> bool:
    """Whether a clitic of `verb` is its logical subject, as in `le gusta`."""
    has_dative = any(
        word.lower in ("le", "les", "te", "me", "nos") for word in list_proclitics(verb)
    )
    main_verb = chain[1] if len(chain) > 1 and verb.has_lemma(("haber", "ir", "poder")) else verb
    return has_dative and main_verb.has_lemma(EXPERIENCER_VERBS - {"dar", "ir", "pasar"})


def is_impersonal_phrase(verb: Word) -> bool:
    """Whether `verb` starts a phrase such as `es posible` or `tiene sentido`."""
    if verb.has_lemma(["ser"]):
        is_cleft = (verb.next.lower, verb.next.next.lower) == ("lo", "que")
        return is_cleft or verb.next.lower in (
            "posible",
            "necesario",
            "que",
            "verdad",
            "cierto",
            "probable",
        )
    if (verb.lower, verb.next.lower) == ("puede", "que") or verb.lower in ("cabe", "basta"):
        return True
    if [word.lower for word in list_proclitics(verb)][:2] in (["se", "le"], ["se", "les"]):
        return True
    if verb.previous.lower == "se" and verb.has_lemma(
        ("llamar", "decir", "escribir", "pronunciar")
    ):
        return (
            not verb.has_lemma(["llamar"])
            or verb.next.tag == "DET"
            or verb.next.lower in ("esto", "eso")
        )
    complements = ("sentido",) if verb.has_lemma(["tener"]) else ("falta", "frío", "calor")
    return verb.has_lemma(("tener", "hacer")) and verb.next.lower in complements


def _score_clitic(
    word: Word, host: Word, clitics: tuple[str, ...], mention: Mention
) -> float | None:
    verb = host if clitics else word.find_next(CLITICS)
    clitic = clitics[0] if clitics else word.lower
    if clitic not in CLITICS or not (clitics or is_finite_verb(verb)):
        return None
    is_experiencer = verb.has_lemma(EXPERIENCER_VERBS) or verb.next.has_lemma(EXPERIENCER_VERBS)
    if clitic in ("te", "os", "me", "nos"):
        if mention.person != ("2" if clitic in ("te", "os") else "1"):
            return None
    elif mention.person == "1" or (
        mention.person == "3" and mention.number is None and clitic not in ("lo", "la")
    ):
        return None
    elif (
        clitic == "se"
        and len(clitics) < 2
        and (clitics or word.next.lower not in ("lo", "la", "los", "las"))
    ):
        return 5.0 if mention.role == "reflexive" else None
    if mention.role == "stressed" and clitic in ("le", "te"):
        return 2.5
    if mention.role == "object":
        score = 4.0 if clitic in ("le", "te", "se") else 3.0 if clitic in ("lo", "la") else 2.0
        return score - 3 * (mention.person == "2" and is_doubled(verb))
    if (
        mention.role == "subject"
        and is_experiencer
        and clitic[0] != "s"
        and clitic[:2] not in ("lo", "la")
    ):
        chain = [verb, verb.next]
        return (
            2.5
            + _compare_verbs(chain, mention)
            - 2 * verb.has_lemma(("dar", "ir", "pasar"))
            - 3 * is_doubled(verb)
        )
    return None


def is_doubled(verb: Word) -> bool:
    """Whether a clitic of `verb` anticipates a third-person object, as in `le dije a Juan`."""
    following = verb.next
    is_phrase = following.lower == "al" or (
        following.lower == "a" and following.next.lower not in ("usted", "ustedes", "ti")
    )
    return (
        is_phrase
        and not following.next.lower.endswith(("ar", "er", "ir", "rle", "rlo", "rla"))
        and following.next.lower not in PREPOSITIONS
    )
