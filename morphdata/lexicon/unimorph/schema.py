"""The dimensions and tags of the UniMorph schema (Sylak-Glassman, 2016, and its version 3.0).

A dimension has the name of its Universal Dependencies feature, where there is one.
"""

import re

# `TAG=Value` gives the Universal Dependencies value. Any other tag is its own value, capitalized.
_TAGS_BY_DIMENSION = {
    "aktionsart": "STAT DYN TEL ATEL PCT DUR ACH ACCMP SEMEL ACTY",
    "animacy": "ANIM INAN HUM NHUM",
    "aspect": "IPFV=Imp PFV=Perf PRF PROG PROSP ITER HAB FREQ",
    "case": """NOM ACC ERG ABS NOMS DAT BEN PRP=Cau GEN REL PRT=Par INS COM VOC LOC COMPV=Cmp
        EQTV=Equ PRIV=Abe PROPR AVR FRML TRANS=Tra BYWAY DISTR=Dis CAUSV EXCLV GEADJ BEADJ PROL
        VERS INTER AT POST IN CIRC ANTE APUD ON ONHR ONVR SUB REM PROXM ESS ALL ABL APPRX
        TERM=Ter""",
    "clusivity": "INCL=In EXCL=Ex",
    "definite": "DEF INDF=Ind SPEC NSPEC",
    "degree": "CMPR=Cmp SPRL=Sup AB=Abs RL EQT=Equ",
    "deixis": "PROX MED REMT REF1 REF2 NOREF PHOR VIS NVIS ABV EVEN BEL",
    "evident": "FH DRCT SEN VISU NVSEN AUD NFH QUOT RPRT HRSY INFER ASSUM",
    "gender": "MASC FEM NEUT",
    "information": "TOP FOC",
    "interrogativity": "DECL INT",
    "mood": """IND SBJV=Sub REAL IRR AUPRP AUNPRP IMP COND=Cnd PURP=Prp INTEN POT LKLY ADM
        OBLIG=Nec DEB PERM DED SIM OPT JUS""",
    "number": "SG=Sing PL=Plur DU=Dual TRI PAUC GRPL GPAUC=Grpa INVN=Inv",
    "obviation": "PRX OBV",
    "person": "0 1 2 3 4",
    "polarity": "POS NEG",
    "polite": "INFM FORM ELEV HUMB POL MPOL AVOID LOW HIGH STELEV STSUPR LIT FOREG COL",
    "possession": "ALN NALN PSSD",
    "switchreference": "SS SSADV DS DSADV OR SIMMA SEQMA LOG",
    "tense": "PRS=Pres PST=Past FUT NFUT IMMED HOD 1DAY RCT RMT",
    "valency": "IMPRS INTR TR DITR REFL RECP CAUS APPL",
    "verbform": "FIN NFIN=Inf V.PTCP=Part V.CVB=Ger V.MSDR=Vnoun V.AGT=Agt",
    "voice": "ACT MID PASS ANTIP DIR INV AGFOC PFOC LFOC BFOC ACFOC IFOC CFOC",
}
_SCHEMA = {
    tag: (dimension, value or tag.capitalize())
    for dimension, tags in _TAGS_BY_DIMENSION.items()
    for tag, _, value in (entry.partition("=") for entry in tags.split())
}
_NOUN_CLASS = re.compile(r"(BANTU|NAKH)\d+(-\d+)?")

PARTS_OF_SPEECH = {
    **{tag: tag for tag in ("ADJ", "ADP", "ADV", "CLF", "DET", "INTJ", "NUM", "PART", "PROPN")},
    **{"ART": "DET", "AUX": "VERB", "COMP": "SCONJ", "CONJ": "CCONJ", "N": "NOUN"},
    **{"PRO": "PRON", "V": "VERB"},
}
# A location and a direction that Universal Dependencies names as one case.
LOCAL_CASES = {
    frozenset([location, direction]): name
    for location, names in {
        "IN": ("Ine", "Ill", "Ela"),
        "AT": ("Ade", "All", "Abl"),
        "ON": ("Sup", "Sbl", "Del"),
    }.items()
    for direction, name in zip(("ESS", "ALL", "ABL"), names, strict=True)
}
# Spellings in UniMorph's repositories and shared tasks, with the schema's tag.
_ALIASES = {
    "GRPAUC": "GPAUC",
    "INF": "NFIN",
    "INST": "INS",
    "NDEF": "INDF",
    "OBVI": "OBV",
    "PAST": "PST",
    "PRES": "PRS",
    "PRON": "PRO",
    "PROXI": "PRX",
    "RPHT": "RPRT",
    "STELV": "STELEV",
    "V.NFIN": "NFIN",
    "V.PCTP": "V.PTCP",
}


def normalize_tag(tag: str) -> str:
    """Return the schema's spelling of `tag`: `INS` for `INST`, and `BANTU1` for `BANT01`."""
    return re.sub(r"^BANTU?0?(?=\d)", "BANTU", _ALIASES.get(tag, tag))


def get_dimension(tag: str) -> str | None:
    """Return None for a tag outside the schema. `NON{NOM}` has the dimension of `NOM`."""
    if _NOUN_CLASS.fullmatch(tag):
        return "gender"
    if tag.startswith("V."):
        return "verbform"
    entry = _SCHEMA.get(tag) or _SCHEMA.get(tag.removeprefix("NON{").removesuffix("}"))
    return entry[0] if entry else None


def get_value(tag: str) -> str:
    """Return the class name of `tag`. A tag outside the schema keeps its spelling."""
    if tag in _SCHEMA:
        return _SCHEMA[tag][1]
    return "".join(map(str.capitalize, re.findall(r"[\w-]+", tag))) if get_dimension(tag) else tag
