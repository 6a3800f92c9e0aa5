"""Spanish function words. The weights of stored DDAG models depend on these lists."""

from morphdata.languages import word_classes
from morphdata.lexicon.paradigms import parse_word_set

# Bit masks of number and gender: singular masculine, singular feminine, and the plurals.
SM, SF, PM, PF = 1, 2, 4, 8
SINGULAR, PLURAL = SM | SF, PM | PF


def _decline_stems(stems: str) -> dict[str, int]:
    endings = {"o": SM, "a": SF, "os": PM, "as": PF}
    return {stem + ending: bit for stem in stems.split() for ending, bit in endings.items()}


def _assign_bits(words: str, bits: int) -> dict[str, int]:
    return dict.fromkeys(words.split(), bits)


ARTICLES = {"el": SM, "la": SF, "los": PM, "las": PF, "del": SM, "al": SM}
# These cannot stand without a noun.
BOUND_DETERMINERS = {
    **_assign_bits("el del al un algún ningún primer tercer buen", SM),
    **_assign_bits("mi tu su cada cualquier gran", SINGULAR),
    **_assign_bits("mis tus sus", PLURAL),
    **_decline_stems("cuy dich"),
}
DETERMINERS = {
    **_decline_stems("un algun ningun otr much poc tod tant cuant cuánt nuestr vuestr demasiad"),
    **_decline_stems("est es aquell ciert mism"),
    **_assign_bits("este ese aquel", SM),
    **_assign_bits("tal bastante", SINGULAR),
    **_assign_bits("ambos varios diversos numerosos", PM),
    **_assign_bits("ambas varias diversas numerosas", PF),
    **_assign_bits(
        "tales demás dos tres cuatro cinco seis siete ocho nueve diez once doce", PLURAL
    ),
    **_assign_bits("quince veinte treinta cuarenta cincuenta cien mil", PLURAL),
    **ARTICLES,
    **BOUND_DETERMINERS,
}
# Subject pronouns, each with its person index (1S, 2S, 3S, 1P, 2P, 3P) and its bit mask.
PRONOUNS = {
    **dict.fromkeys(["yo"], (0, SINGULAR)),
    **dict.fromkeys(["tú", "vos"], (1, SINGULAR)),
    **dict.fromkeys(
        parse_word_set("él ello esto eso aquello éste ése aquél uno algo nada todo"), (2, SM)
    ),
    **dict.fromkeys(parse_word_set("ella ésta ésa aquélla"), (2, SF)),
    **dict.fromkeys(parse_word_set("usted ud. vd. ud nadie alguien cualquiera"), (2, SINGULAR)),
    **{"nosotros": (3, PM), "nosotras": (3, PF), "vosotros": (4, PM), "vosotras": (4, PF)},
    **dict.fromkeys(parse_word_set("ellos éstos ésos aquéllos"), (5, PM)),
    **dict.fromkeys(parse_word_set("ellas éstas ésas aquéllas"), (5, PF)),
    **dict.fromkeys(parse_word_set("ustedes uds. vds. uds"), (5, PLURAL)),
}
# In the order in which they attach to a verb.
CLITICS = ("se", "te", "os", "me", "nos", "le", "les", "lo", "los", "la", "las")
PREPOSITIONS = parse_word_set(
    """a á al ante bajo con contra de del desde durante en entre hacia hasta mediante para por según
    sin sobre tras salvo excepto"""
)
COORDINATORS = parse_word_set("y e é o ó u ni pero sino")
RELATIVES = parse_word_set("que quien quienes cual cuales cuyo cuya cuyos cuyas")
SUBORDINATORS = parse_word_set(
    """si porque aunque cuando donde como mientras pues conforme apenas qué quién quiénes cuál
    cuáles cómo cuándo dónde adónde cuánto"""
)
# Adverbs that usually precede a verb.
VERB_ADVERBS = parse_word_set(
    "no ya también tampoco nunca siempre jamás sólo todavía aún ahora así sí quizá quizás ojalá"
)
DEGREE_ADVERBS = parse_word_set("muy más menos tan bastante demasiado")
FUNCTION_WORDS = {
    **dict.fromkeys(VERB_ADVERBS | DEGREE_ADVERBS, word_classes.ADVERB),
    **dict.fromkeys(
        ["bien", "hoy", "ayer", "aquí", "allí", "solo", "antes", "tanto"], word_classes.ADVERB
    ),
    **dict.fromkeys(PRONOUNS, word_classes.PRONOUN),
    **dict.fromkeys(["mí", "ti", "conmigo", "contigo"], word_classes.PRONOUN),
    **dict.fromkeys(CLITICS, word_classes.CLITIC),
    **dict.fromkeys([*DETERMINERS, "lo"], word_classes.DETERMINER),
    **dict.fromkeys(PREPOSITIONS, word_classes.PREPOSITION),
    **dict.fromkeys(COORDINATORS, word_classes.COORDINATOR),
    **dict.fromkeys(SUBORDINATORS, word_classes.SUBORDINATOR),
    **dict.fromkeys(RELATIVES, word_classes.RELATIVE),
    **dict.fromkeys(["tanto", "bastante"], word_classes.ADVERB),
}
