"""UniMorph's schema, in the spellings of its repositories."""

import pytest

from morphdata.annotation import Lexicon
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.lexicon.index import LexiconIndex
from tests.helpers.commands import write_text_file


def get_labels(tmp_path, codes, feature, lemmas=None):
    """Return the label of one synthetic form for each of the space-separated `codes`."""
    codes = codes.split()
    forms = [f"form{index}" for index in range(len(codes))]
    rows = map("\t".join, zip(lemmas or ["lemma"] * len(codes), forms, codes, strict=True))
    builder = CorpusBuilder()
    builder.add_sentence(forms)
    lexicon, text = Lexicon(write_text_file(tmp_path / "lexicon", rows)), builder.build()
    if feature not in lexicon.list_features(text):
        return [None] * len(codes)
    labels = lexicon.label_tokens(text, feature)
    return [labels.classes[code] if code >= 0 else None for code in labels.codes]


LOCATIONS = "INTER AT POST IN CIRC ANTE APUD ON ONHR ONVR SUB"
LOCAL_CASES = [
    f"{location}+{direction}"
    for location in LOCATIONS.split()
    for direction in ("ESS", "ALL", "ABL", "TERM")
]


@pytest.mark.parametrize(
    ("feature", "template", "tags"),
    [
        (
            "case",
            "N;{};SG",
            "NOM ACC ERG ABS NOMS DAT BEN PRP GEN REL PRT INS COM VOC LOC COMPV EQTV PRIV PROPR "
            f"FRML TRANS BYWAY REM ESS ALL ABL APPRX TERM PROL {LOCATIONS} {' '.join(LOCAL_CASES)} "
            "AVR non{NOM} COM+TERM IN+XYZ XYZ LGSPEC01 LGSPEC02",
        ),
        (
            "mood",
            "V;{};PRS;3;SG",
            "IND SBJV REAL IRR AUPRP AUNPRP IMP COND PURP INTEN POT LKLY ADM OBLIG DEB PERM DED "
            "SIM OPT JUS QUOT COND+POT XYZ LGSPEC1",
        ),
        (
            "tense",
            "V;IND;{};1;SG",
            "PRS PST FUT NFUT IMMED HOD 1DAY RCT RMT PST+RMT PST+RCT FUT+RMT PST;PRF PRS;PRF "
            "FUT;PRF PST;IPFV PST;PROG PST;FREQ non{PST} HYP",
        ),
        ("number", "N;NOM;{}", "SG PL DU TRI PAUC GRPL GPAUC INVN XYZ"),
        ("gender", "N;SG;{}", "MASC FEM NEUT BANTU1 BANTU10 BANTU1-2 NAKH1 NAKH2 XYZ"),
        ("person", "V;IND;PRS;SG;{}", "0 1 2 3 4 5"),
        ("aspect", "V;IND;PRS;{}", "IPFV PFV PRF PROG PROSP ITER HAB HAB+PROG XYZ"),
        ("voice", "V;IND;PRS;{}", "ACT MID PASS ANTIP DIR INV AGFOC PFOC XYZ"),
        ("polite", "V;IND;PRS;{}", "INFM FORM ELEV HUMB POL"),
        ("degree", "ADJ;SG;{}", "CMPR SPRL SPRL+AB SPRL+RL EQT"),
        ("verbform", "V;{}", "FIN NFIN V.PTCP V.CVB V.CVB.SIM V.MSDR V.AGT"),
    ],
)
def test_distinct_tags_get_distinct_classes(tmp_path, feature, template, tags):
    labels = get_labels(tmp_path, " ".join(map(template.format, tags.split())), feature)
    assert None not in labels
    assert len(set(map(str.casefold, labels))) == len(labels)


@pytest.mark.parametrize(
    ("feature", "codes", "expected"),
    [
        ("case", "N;ON+ABL;SG N;AT+ABL;SG N;ON+ESS;SG N;ON+ALL;SG", ["Del", "Abl", "Sup", "Sbl"]),
        ("case", "N;INST;SG N;INS;PL N;IN;ESS;SG N;IN+ABL(PL)", ["Ins", "Ins", "Ine", "Ela"]),
        ("case", "N;NOM+ACC;SG N;{DAT/GEN};SG N;VOC;SG", [None, None, "Voc"]),
        ("case", "N;ESS;SG N;LOC;SG N;DAT;SG", ["Ess", "Loc", "Dat"]),
        # In Georgian LGSPEC01 replaces a case, and LGSPEC02 accompanies one.
        ("case", "N;ERG;SG N;SG;LGSPEC01 N;ERG;PL;LGSPEC02", ["Erg", "LGSPEC01", "Erg"]),
        ("gender", "ADJ;MASC+FEM;SG ADJ;NEUT;SG N;BANT07;SG", ["Com", "neuter", "Bantu7"]),
        ("gender", "ADJ;MASC+FEM;SG ADJ;NEUT;SG ADJ;FEM;SG", [None, "neuter", "feminine"]),
        ("mood", "V;PRS;3;SG V;XYZ;PRS;3;SG V;POT", ["indicative", "XYZ", "Pot"]),
        ("mood", "V;IPFV;FEM;PL;3;ACT V;IPFV;IND;SG;1;ACT", [None, "indicative"]),
        ("tense", "V;IND;PST;1;SG;PRF V;IND;PST;1;SG;PFV", ["pluperfect", "simple past"]),
        ("tense", "V;ARGABS3;PAST;IND V;ARGABS3;PRES;IND", ["simple past", "present"]),
        ("verbform", "V.PCTP;ACT;PRS V;V.PTCP;NFIN", ["Part", "Part"]),
        ("person", "V;ARGAC2S+ARGNO1P;IND;PRS V;ARGNO1S;COND V;AC1S;NO3P;PRS", ["1", "1", "3"]),
        ("person", "V;ARGABS3;ARGABSPL;ARGERG2;ARGERGSG;IND V;ARGABS1;ARGIO3;IND", ["2", "1"]),
        ("person", "V;PRS;ACC(1,PL);NOM(3,SG) V;PRS;ARGAC1S", ["3", None]),
        ("person[acc]", "V;PRS;ACC(1,PL);NOM(3,SG) V;ARGAC2S+ARGNO1P;PRS", ["1", "2"]),
        ("number", "N;ARGNO1S;PL N;SG;PSS1P N;NOM(PL;PSS(1,SG))", ["plural", "singular", "plural"]),
        ("number[psor]", "N;SG;PSS1P N;NOM(PL;PSS(1,SG))", ["Plur", "Sing"]),
        ("definite", "N;SG;NDEF N;SG;INDF N;SG;DEF", ["Ind", "Ind", "Def"]),
    ],
)
def test_repository_tag_variants_map_to_schema_values(tmp_path, feature, codes, expected):
    assert get_labels(tmp_path, codes, feature) == expected


def test_possessor_gender_is_separate_from_noun_gender(tmp_path):
    hebrew = "N;SG;PSSD;PSS3S;FEM N;SG;PSSD;PSS3S;MASC"
    assert get_labels(tmp_path, hebrew, "gender") == [None, None]
    assert get_labels(tmp_path, hebrew, "gender[psor]") == ["Fem", "Masc"]
    assert get_labels(tmp_path, f"{hebrew} N;SG;MASC", "gender") == [None, None, "masculine"]
    assert get_labels(tmp_path, "N;SG;FEM;PSS3SM N;SG;PSS(3,SG,FEM)", "gender") == [
        "feminine",
        None,
    ]
    assert get_labels(tmp_path, "N;FEM;SG N;FEM;SG;PSS3S", "gender") == ["feminine", "feminine"]


def test_tags_outside_the_core_features_still_separate_paradigms(tmp_path):
    codes = ["V;IND;PRS;ARGNO1S;ARGAC2S", "V;IND;PRS;ARGNO1S;ARGAC3S", "V;IND;PRS;ARGNO1S;NEG"]
    path = write_text_file(tmp_path / "lexicon", [f"lemma\tform\t{code}" for code in codes])
    analyses = [entry.analyses[0] for entry in LexiconIndex(path).iter_entries()]
    assert [analysis.other_tags for analysis in analyses] == [
        ("ARGACC2SG",),
        ("ARGACC3SG",),
        ("NEG",),
    ]
    assert all(analysis.features == analyses[0].features for analysis in analyses)
