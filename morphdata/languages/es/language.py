"""Spanish: function words, contracted articles, and the article of `el agua`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from morphdata.languages.base import (
    Language,
    build_known_tags,
    build_subject_pronouns,
)
from morphdata.languages.es.function_words import CLITICS, FUNCTION_WORDS, RELATIVES
from morphdata.languages.tokens import Token, get_token
from morphdata.lexicon.formats import Entry
from morphdata.lexicon.paradigms import parse_word_set
from morphdata.lexicon.tagsets import MorphAnalysis

_STRESSED_A = re.compile(r"h?á|h?a[iu]?[^aeiouáéíóú]+[iu]?[aeo]$")
_BEFORE_STRESSED_A = {"la": "el", "una": "un", "alguna": "algún", "ninguna": "ningún"}
_CONTRACTIONS = {"de": "del", "a": "al"}
# Pronouns, which lexicons list among the forms of a determiner.
_PRONOUN_FORMS = parse_word_set("uno alguno ninguno lo esto eso aquello")


class Spanish(Language):
    name = "Spanish"
    function_words = frozenset(FUNCTION_WORDS)
    known_tags = build_known_tags(
        ADP="a ante con contra de desde durante en entre hacia hasta mediante para por según sin "
        "sobre tras",
        ADV="no ya muy más menos tan también tampoco nunca siempre aún todavía ahora así sí aquí "
        "hoy ayer bien sólo casi",
        CCONJ="y e o u ni",
        SCONJ="que si porque aunque cuando donde como mientras pero pues",
        DET="el la los las un una del al mi mis tu tus su sus cada",
        PRON="yo tú él ella ellos ellas usted ustedes me te se nos os le les lo la los las una "
        "esto eso nada algo qué",
        NUM="dos tres cuatro cinco seis siete ocho nueve diez doce quince veinte treinta cien mil",
        VERB="es son era eran ha has he han hay fue está están sea debe puede tiene va",
    )
    subject_pronouns = build_subject_pronouns(
        {
            "1 Sing": "yo",
            "2 Sing": "tú",
            "3 Sing": "él ella usted",
            "1 Plur": "nosotros nosotras",
            "2 Plur": "vosotros vosotras",
            "3 Plur": "ellos ellas ustedes",
        }
    )
    clitics = frozenset(["no", *CLITICS])
    relatives = RELATIVES
    fused_prepositions = frozenset(_CONTRACTIONS.values())
    contractions = {form: (word, "el") for word, form in _CONTRACTIONS.items()}  # noqa: RUF012
    has_null_subjects = True
    invariable_words = parse_word_set(
        """debido junto respecto referente relativo dado puesto acorde conforme previo incluido
        gratis extra clave estándar piloto modelo límite récord diésel pop rosa naranja violeta
        lila malva salmón turquesa azul verde marrón oscuro claro pálido medio gracias
        juntos juntas salvo excepto alrededor cada habida"""
    )
    copulas = parse_word_set("ser sido estar parecer quedar resultar")
    collectives = parse_word_set(
        """mayoría minoría mitad tercio cuarto parte número conjunto serie multitud grupo totalidad
        resto cantidad decena docena centenar millar millón porcentaje proporción infinidad montón
        puñado tipo clase par pareja total ciento gente"""
    )
    time_nouns = parse_word_set(
        """día mañana tarde noche semana mes año vez verano invierno otoño primavera fin momento
        rato lunes martes miércoles jueves viernes sábado domingo"""
    )
    comparatives = parse_word_set("como")
    adverbial_nouns = parse_word_set("tiempo segundo minuto hora menudo marcha")
    auxiliaries = parse_word_set("haber")
    common_gender_nouns = parse_word_set(
        """presidente vicepresidente ponente juez jefe médico miembro ministro abogado ingeniero
        arquitecto cliente alcalde concejal líder portavoz testigo soldado piloto modelo"""
    )
    modals = parse_word_set("poder deber querer ir desear acabar soler")
    trigger_tag = "NOUN"
    has_agreement_rules = True

    def correct_entries(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for form, lemma, analyses in entries:
            if form not in self.fused_prepositions:
                # Apertium lists all personal pronouns under one lemma.
                yield Entry(form, form if lemma == "prpers" else lemma, analyses)
        article = MorphAnalysis("DET", {"gender": "Masc", "number": "Sing"})
        yield from (Entry(form, form, (article,)) for form in _CONTRACTIONS.values())

    def refine_entries(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            if entry.analyses[0].tag != "DET" or entry.form not in _PRONOUN_FORMS:
                yield entry

    def get_alternate(self, form: str, tag: str) -> str:
        return _BEFORE_STRESSED_A.get(form, form) if tag == "DET" else form

    def is_trigger(self, word: str) -> bool:
        return bool(_STRESSED_A.match(word))

    def contract(self, previous_word: str, determiner: str) -> str | None:
        return _CONTRACTIONS.get(previous_word) if determiner == "el" else None

    def is_determiner_of(self, tokens: Sequence[Token], determiner: Token, noun: Token) -> bool:
        if determiner.lower in self.contractions and self.is_trigger(noun.lower):
            return False  # `del agua`
        return super().is_determiner_of(tokens, determiner, noun)

    def has_fixed_number(self, tokens: Sequence[Token], first_index: int, noun: Token) -> bool:
        return get_token(tokens, first_index - 1).lower == "entre"
