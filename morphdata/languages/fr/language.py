"""French: elision, contractions, the two lemmas of `des`, and person nouns."""

import re
from collections.abc import Iterable, Iterator, Sequence

from morphdata.languages.base import (
    Language,
    build_known_tags,
    build_subject_pronouns,
)
from morphdata.languages.tokens import BOUNDARY_TAG, Token, get_forms, get_token
from morphdata.lexicon.formats import Entry
from morphdata.lexicon.paradigms import PHRASE_SEPARATOR, parse_word_set
from morphdata.lexicon.tagsets import MorphAnalysis

_ELIDING = ("le", "la", "je", "me", "te", "se", "ne", "de", "que")
_BEFORE_VOWEL = {
    "DET": {"ce": "cet", "ma": "mon", "ta": "ton", "sa": "son", "du": "de l'", "au": "à l'"},
    "ADJ": {"beau": "bel", "nouveau": "nouvel", "vieux": "vieil"},
}
_BEFORE_VOWEL["DET"] |= {"de la": "de l'", "à la": "à l'"}
_BASE_FORMS = {"cet": "ce", "bel": "beau", "nouvel": "nouveau", "vieil": "vieux"}
_VOWEL = re.compile("[aeiouàâéèêîïôûœæh]|y(?:$|eu)")
# No elision before these, most of which have an aspirated h.
_NO_ELISION = re.compile(
    r"onz|oui$|ouate|h(?:a(?!bi|lei|llu|meç|rmo|ltè)|[âaï]|ér(?:os|aut|iss|on)|eurt|e[nr][ns]|êtr"
    r"|i(?:bo|de|ér|ss|p)|o(?:ch|ck|ld|ll|mard|ng|nt|qu|rde|rs|tt|u|bb)|u(?:it|rl|tt|bl|er|ée))"
)
_LIGATURE = re.compile("oe(?=u|il)")  # Lexicons often spell `cœur` without it.
_CONTRACTIONS = {("de", "le"): "du", ("de", "les"): "des", ("à", "le"): "au", ("à", "les"): "aux"}
# Paradigms that lexicons merge or lack. The forms are Masc, Fem, then their plurals.
_PARADIGMS = {
    ("DET", "du"): "du,de la,des,des",
    ("DET", "au"): "au,à la,aux,aux",
    ("DET", "un"): "un,une,des,des",
    ("PRON", "il"): "il,elle,ils,elles",
    ("PRON", "le"): "le,la,les,les",
}
# Lexicons list these as masculine only, so `la ministre` would be corrected as an error.
_TWO_GENDER_NOUNS = parse_word_set(
    "ministre maire juge chef professeur auteur docteur ingénieur médecin membre témoin écrivain "
    "porte-parole manager designer leader reporter mannequin pilote peintre guide capitaine "
    "commissaire diplomate notaire gendarme entrepreneur gouverneur procureur successeur"
)
_SIMPLE_PREPOSITIONS = parse_word_set("à avec dans par pour sur sans vers contre chez")
# The Lefff gives two genders to `moteur` and `droit` as well, so person nouns must be listed.
_PERSONS = parse_word_set(
    """acteur adjoint adulte adversaire agriculteur allié ambassadeur ami apprenti artisan assistant
    auditeur auteur avocat bénéficiaire camarade candidat chanteur chercheur client
    collaborateur collègue commerçant commissaire compatriote concitoyen concurrent conducteur
    conseiller consommateur contribuable coordinateur cousin créateur criminel défenseur délégué
    demandeur démocrate député destinataire détenu diplomate directeur dirigeant docteur écrivain
    éditeur électeur élève éleveur élu employé employeur enfant enseignant entrepreneur époux
    étudiant expert exploitant exportateur fonctionnaire fondateur fumeur gagnant gouverneur
    habitant héros homologue immigrant immigré importateur ingénieur inspecteur interlocuteur
    interprète intervenant invité joueur juge lecteur locataire maire malade médiateur migrant
    militant ministre négociateur observateur opposant orateur parlementaire partenaire participant
    partisan patient patron paysan pêcheur pilote porte-parole président producteur professeur
    propriétaire rapporteur rédacteur réfugié représentant responsable ressortissant retraité
    salarié secrétaire sénateur spectateur successeur traducteur travailleur utilisateur vendeur
    vice-président visiteur voisin voyageur citoyen chômeur passager prisonnier ouvrier infirmier
    fermier policier chancelier gardien"""
)
_PERSON_ENDING = re.compile(r".{3}(iste|logue|icien|crate)$")
_NON_PERSONS = parse_word_set("dialogue catalogue monologue prologue épilogue analogue")
# These form fixed expressions with their article, as in `au sein de` and `à la fois`.
_IDIOM_NOUNS = parse_word_set(
    """sein cours fois suite égard encontre instar issue moins plus mieux contraire fond total lieu
    travers delà sujet nom moyen profit détriment regard vu fur bout long mesure occasion heure
    instant moment fait reste plupart ensemble avenir passé avis sens part cadre point niveau"""
)


class French(Language):
    name = "French"
    function_words = parse_word_set(
        "le la les l' un une des de d' du au aux à en dans pour sur avec par et ou que qu' qui "
        "ne n' pas je j' tu il elle nous vous ils on ce c' ça cette se me y est a mon son"
    )
    copulas = parse_word_set(
        "être été devenir rester demeurer sentir paraître apparaître sembler tomber avérer"
    )
    has_agreement_rules = True
    known_tags = build_known_tags(
        ADP="à de dans par pour sur avec sans sous entre contre vers chez parmi selon depuis en",
        ADV="ne pas plus très bien aussi moins trop si non alors encore déjà toujours jamais "
        "maintenant ici là tant assez plutôt surtout beaucoup peu ensuite",
        CCONJ="et ou ni",
        SCONJ="que si mais car quand lorsque puisque comme",
        DET="un une des du au aux ce cet cette ces mon ma mes ta tes sa ses notre nos votre vos "
        "leurs chaque",
        PRON="je tu il elle on nous vous ils elles me te se lui y en ce cela ça ceci qui dont où "
        "moi toi rien",
        NUM="deux trois quatre cinq six sept huit dix onze douze quinze vingt trente cent mille",
        VERB="est a as ai sont ont suis avons avez êtes était avait soit peut doit faut",
    )
    subject_pronouns = build_subject_pronouns(
        {
            "1 Sing": "je j' -je",
            "2 Sing": "tu -tu",
            "3 Sing": "il elle on cela ça ceci -il -elle -on -t-il -t-elle -t-on",
            "1 Plur": "nous",
            "2 Plur": "vous",
            "3 Plur": "ils elles -ils -elles",
        }
    )
    clitics = parse_word_set("ne n' me m' te t' se s' nous vous le la les l' lui leur y en")
    clause_openers = parse_word_set("dont où pourquoi comment lequel laquelle lesquels lesquelles")
    relatives = parse_word_set(
        "qui que qu' dont lequel laquelle lesquels lesquelles auquel auxquels auxquelles duquel"
    )
    subject_relatives = parse_word_set("qui")
    fused_prepositions = parse_word_set("du des au aux")
    contractions = {form: words for words, form in _CONTRACTIONS.items()}  # noqa: RUF012
    reflexive_pronouns = parse_word_set("me m' te t' se s'")
    invariable_words = parse_word_set(
        """tout demi nu mi possible standard marron orange kaki bleu vert clair foncé record
        type limite excepté compris vu passé plein sauf sympa on"""
    )
    collectives = parse_word_set(
        """plupart majorité minorité moitié tiers quart partie nombre ensemble série foule groupe
        totalité reste quantité multitude dizaine douzaine vingtaine centaine millier million
        milliard pourcentage proportion part infinité tas poignée genre type sorte couple
        quinzaine trentaine quarantaine cinquantaine soixantaine total maximum minimum"""
    )
    time_nouns = parse_word_set("jour matin soir nuit semaine mois année an fois lendemain veille")
    comparatives = parse_word_set("comme")
    adverbial_nouns = parse_word_set("temps seconde minute heure fait air personne")
    auxiliaries = parse_word_set("avoir être")
    common_gender_nouns = _PERSONS
    modals = parse_word_set("pouvoir devoir vouloir falloir aller venir souhaiter")
    titles = parse_word_set("monsieur madame m. mme messieurs mesdames")

    def correct_entries(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        replaced = {
            (tag, form) for (tag, _), forms in _PARADIGMS.items() for form in forms.split(",")
        }
        for form, lemma, analyses in entries:
            tag = analyses[0].tag
            if form.endswith("'") or (tag in _BEFORE_VOWEL and form in _BASE_FORMS):
                continue
            if tag == "ADJ" and analyses[0].other_tags:
                continue  # The Lefff lists each participle as an adjective too.
            if (tag == "PRON" and "person" in analyses[0].features) or form in ("de", "ça"):
                lemma = form
            if analyses[0].features == {"verbform": "Part"}:  # An invariable one, such as `été`.
                features = {"verbform": "Part", "gender": "Masc", "number": "Sing"}
                analyses = (MorphAnalysis(tag, features),)
            if tag == "NOUN" and lemma in _TWO_GENDER_NOUNS and form in (lemma, f"{lemma}s"):
                analyses = (MorphAnalysis(tag, {**analyses[0].features, "gender": "Masc,Fem"}),)
            if (tag, form) not in replaced:
                yield Entry(form, lemma, analyses)
            if _LIGATURE.search(lemma):
                yield Entry(_LIGATURE.sub("œ", form), _LIGATURE.sub("œ", lemma), analyses)
        for (tag, lemma), forms in _PARADIGMS.items():
            subcategory = {"il": ("cln",), "le": ("cla",)}.get(lemma, ())
            for index, form in enumerate(forms.split(",")):
                gender, number = ("Masc", "Fem")[index % 2], ("Sing", "Plur")[index // 2]
                analysis = MorphAnalysis(tag, {"gender": gender, "number": number}, subcategory)
                yield Entry(form.replace(" ", PHRASE_SEPARATOR), lemma, (analysis,))

    def refine_entries(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for form, lemma, analyses in entries:
            if analyses[0].tag == "NOUN" and lemma.endswith("rice"):
                continue  # The Lefff lists these under their masculine lemma too.
            if analyses[0].tag == "NOUN" and lemma.endswith("e") and self.is_person(lemma):
                analyses = tuple(
                    MorphAnalysis("NOUN", {**analysis.features, "gender": "Masc,Fem"})
                    for analysis in analyses
                )
            yield Entry(form, lemma, analyses)

    def get_alternate(self, form: str, tag: str) -> str:
        if form in _ELIDING:
            return form[:-1] + "'"
        return _BEFORE_VOWEL.get(tag, {}).get(form, form)

    def is_trigger(self, word: str) -> bool:
        return bool(_VOWEL.match(word)) and not _NO_ELISION.match(word)

    def get_base_forms(self, word: str) -> list[str]:
        if word.endswith("'"):
            return ["le", "la"] if word == "l'" else [word[:-1] + "e"]
        return [_BASE_FORMS.get(word, word)]

    def contract(self, previous_word: str, determiner: str) -> str | None:
        return _CONTRACTIONS.get((previous_word, determiner))

    def can_precede(self, form: str, next_word: str) -> bool:
        if next_word.startswith("-t-"):
            return form.endswith(("a", "e"))
        return form.endswith(("t", "d")) or not next_word.startswith(("-il", "-elle", "-on"))

    def refine_tokens(self, tokens: Sequence[Token]) -> None:
        for token in tokens:
            if token.lower == "des":
                lemma = _get_lemma_of_des(get_token(tokens, token.index - 1))
                token.paradigms = [item for item in token.paradigms if item.lemma == lemma]
                token.forms = get_forms(token.paradigms[0]) if token.paradigms else {}

    def is_determiner_of(self, tokens: Sequence[Token], determiner: Token, noun: Token) -> bool:
        previous, following = get_token(tokens, determiner.index - 1), tokens[determiner.index + 1]
        if (previous.lower, following.lower) == ("tous", "deux") or previous.lower == "quelqu'":
            return False
        if determiner.lower in ("mon", "ton", "son") and following.lower.startswith("h"):
            return False  # The spelling does not show whether the h is mute.
        return following.lower != "moins" and super().is_determiner_of(tokens, determiner, noun)

    def is_person(self, lemma: str) -> bool:
        has_person_ending = bool(_PERSON_ENDING.search(lemma)) and lemma not in _NON_PERSONS
        return lemma in _PERSONS or has_person_ending

    def has_fixed_number(self, tokens: Sequence[Token], first_index: int, noun: Token) -> bool:
        first, previous = tokens[first_index], get_token(tokens, first_index - 1)
        if first.lemma == "un":
            # `d'un rapport` and `un bon rapport` have `de` in the plural.
            return previous.lower in ("de", "d'") or noun.index > first_index + 1
        is_governed = previous.tag == "ADP" or first.lower in self.fused_prepositions
        is_partitive = first.lower == "des" and previous.lemma in self.collectives
        return (
            previous.lower in ("entre", "parmi")
            or is_partitive
            or (is_governed and noun.lemma in _IDIOM_NOUNS)
        )


def _get_lemma_of_des(previous: Token) -> str | None:
    """Return `un`, `du`, or None where `des` may be the plural of either, as after a verb."""
    if previous.lower in _SIMPLE_PREPOSITIONS or previous.tag in (BOUNDARY_TAG, "SCONJ"):
        return "un"
    return "du" if previous.tag in ("NOUN", "ADJ") else None
