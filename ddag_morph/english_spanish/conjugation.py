"""The cells of a Spanish verb's paradigm, and their regular forms."""

import re

from morphdata.languages.es.enclitics import REMOVE_ACCENT

PERSON_NUMBER = ("1S", "2S", "3S", "1P", "2P", "3P")
NUMBER_GENDER = ("SM", "SF", "PM", "PF")
# EAGLES' mood and tense letters, with SS for the imperfect subjunctive in -se.
IMPERATIVE, PARTICIPLE, INFINITIVE, GERUND = "M0", "P0", "N0", "G0"
FINITE = ("IP", "II", "IS", "IF", "IC", "SP", "SI", "SS", "SF", IMPERATIVE)
# A cell is a tense and the index of a class.
CELLS = (
    *((tense, index) for tense in FINITE for index in range(len(PERSON_NUMBER))),
    *((PARTICIPLE, index) for index in range(len(NUMBER_GENDER))),
    (INFINITIVE, 0),
    (GERUND, 0),
)

_AR = """o as a amos áis an  aba abas aba ábamos abais aban  é aste ó amos asteis aron
aré arás ará aremos aréis arán  aría arías aría aríamos aríais arían  e es e emos éis en
ara aras ara áramos arais aran  ase ases ase ásemos aseis asen  are ares are áremos areis aren
e a e emos ad en  ado ada ados adas  ar ando"""
_ER = """o es e emos éis en  ía ías ía íamos íais ían  í iste ió imos isteis ieron
eré erás erá eremos eréis erán  ería erías ería eríamos eríais erían  a as a amos áis an
iera ieras iera iéramos ierais ieran  iese ieses iese iésemos ieseis iesen
iere ieres iere iéremos iereis ieren  a e a amos ed an  ido ida idos idas  er iendo"""
_IR = re.sub(r"\be(?=r|d|mos)", "i", _ER).replace(" éis", " ís")
_ENDINGS = {
    infinitive: dict(zip(CELLS, endings.split(), strict=True))
    for infinitive, endings in (("ar", _AR), ("er", _ER), ("ir", _IR))
}
# These spelling changes keep the stem's sound. `|` joins the stem and the ending.
_AR_SPELLING_RULES = [(r"gu\|(?=[eé])", "gü"), (r"g\|(?=[eé])", "gu"), (r"c\|(?=[eé])", "qu")]
_AR_SPELLING_RULES += [(r"z\|(?=[eé])", "c")]
_OTHER_SPELLING_RULES = [
    (r"gu\|(?=[aáo])", "g"),
    (r"g\|(?=[aáo])", "j"),
    (r"(?<=[aeiou])c\|(?=[aáo])", "zc"),
    (r"c\|(?=[aáo])", "z"),
    (r"(?<=[^gq]u)\|i?(?=[aáeéoó])", "y"),
    (r"(?<=[aeo])\|i(?=[eéó])", "y"),
    (r"(?<=[aeo])\|i(?=ste|mos|d[oa])", "í"),
    (r"(?:(?<=ñ)|(?<=ll))\|i(?=[eéó])", ""),
]


def get_regular_ending(lemma: str, cell: tuple[str, int]) -> str | None:
    return _ENDINGS.get(lemma[-2:].translate(REMOVE_ACCENT), {}).get(cell)


def get_regular_form(lemma: str, cell: tuple[str, int]) -> str | None:
    """Return None if the lemma is not an infinitive."""
    if (ending := get_regular_ending(lemma, cell)) is None:
        return None
    form = f"{lemma[:-2]}|{ending}"
    rules = _AR_SPELLING_RULES if lemma.endswith("ar") else _OTHER_SPELLING_RULES
    for pattern, replacement in rules:
        form = re.sub(pattern, replacement, form)
    return form.replace("|", "")
