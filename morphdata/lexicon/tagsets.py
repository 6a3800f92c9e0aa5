"""EAGLES, Morph-it! and Lefff tags, translated into those of Universal Dependencies."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, product, zip_longest

# The features that every lexicon format has, and that go into `MorphAnalysis.features`.
CORE_FEATURES = ("case", "mood", "tense", "number", "person", "gender", "verbform")
# UniMorph's tags for other feature values, so that paradigms have one category in every format.
_OTHER_TAGS = {
    "animacy": {"Anim": "ANIM", "Inan": "INAN", "Hum": "HUM", "Nhum": "NHUM"},
    "aspect": {"Imp": "IPFV", "Perf": "PFV"},
    "clusivity": {"In": "INCL", "Ex": "EXCL"},
    "definite": {"Def": "DEF", "Ind": "INDF", "Spec": "SPEC"},
    "degree": {"Pos": "", "Cmp": "CMPR", "Sup": "SPRL"},
    "polarity": {"Pos": "", "Neg": "NEG"},
    "polite": {"Infm": "INFM"},
    "voice": {"Act": "", "Pass": "PASS", "Mid": "MID"},
}


@dataclass(frozen=True, eq=False)
class MorphAnalysis:
    """One analysis of a form. Feature names are lowercase; `Masc,Fem` means either value."""

    tag: str
    features: Mapping[str, str]
    # The parts of the tag that `features` omits, such as a degree or a possessor.
    other_tags: tuple[str, ...] = ()
    # The features that `other_tags` encode, such as `aspect` or `person[psor]`, where known.
    extra_features: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_features(
        cls,
        tag: str,
        values: Mapping[str, str],
        distinctive_names: Container[str] = (),
        other_tags: Iterable[str] = (),
    ) -> MorphAnalysis:
        """Split Universal Dependencies `values` into core features and extra ones.

        Extra features in `distinctive_names` separate paradigms, so they join `other_tags`.
        """
        features = {
            name: value
            for name, value in values.items()
            if name in CORE_FEATURES or (name, value) == ("polite", "Form")
        }
        extra_features = {name: value for name, value in values.items() if name not in features}
        feature_tags = [
            _OTHER_TAGS.get(name, {}).get(value, re.sub(r"\W", "", name.title() + value))
            for name, value in extra_features.items()
            if name in distinctive_names
        ]
        analysis = _create_analysis(tag, [features], sorted([*feature_tags, *other_tags]))
        return replace(analysis, extra_features=extra_features)

    @property
    def all_features(self) -> Mapping[str, str]:
        return {**self.features, **self.extra_features} if self.extra_features else self.features


type FeatureTable = dict[str, dict[str, str]]  # The features that each letter or item encodes.


def parse_feature_table(text: str) -> FeatureTable:
    """Parse entries such as `P:mood=Ind|tense=Pres`, separated by whitespace."""
    entries = (entry.split(":") for entry in text.split())
    return {key: dict(pair.split("=") for pair in pairs.split("|")) for key, pairs in entries}


def _create_analysis(
    tag: str, feature_sets: Iterable[Mapping[str, str] | None], other_tags: Iterable[str]
) -> MorphAnalysis:
    features = dict(chain.from_iterable(values.items() for values in feature_sets if values))
    if "mood" in features:
        features.setdefault("verbform", "Fin")
    if features.get("mood") == "Cnd":
        features.pop("tense", None)
    return MorphAnalysis(tag, features, tuple(filter(None, other_tags)))


def parse_names(text: str) -> dict[str, str]:
    """Parse groups such as `VERB:v,aux` into a mapping from each member to its group's name."""
    groups = (group.split(":") for group in text.split())
    return {member: name for name, members in groups for member in members.split(",")}


_PERSON = parse_feature_table("1:person=1 2:person=2 3:person=3")
_GENDER = parse_feature_table("M:gender=Masc F:gender=Fem N:gender=Neut C:gender=Masc,Fem")
_NUMBER = parse_feature_table(
    "S:number=Sing P:number=Plur N:number=Sing,Plur V:number=Sing|style=Voseo"
)


@dataclass(frozen=True, eq=False)
class Layout:
    """FreeLing's positional tags for some languages (`data/LANGUAGE/tagset.dat` in FreeLing)."""

    word_classes: Mapping[str, str]  # By a tag's first two letters, or else by its first.
    # For a first letter, the valid letters at each later position. None is an unparsed position.
    positions: Mapping[str, Sequence[FeatureTable | None]]
    is_cyrillic: bool = False

    def is_valid_code(self, code: str) -> bool:
        positions = zip(self.positions.get(code[0], ()), code[1:], strict=False)
        return (
            code[0] in self.word_classes
            and bool(re.fullmatch("[A-Z0-9]+|[FZ].*", code))
            and all(
                table is None or letter in table or letter == "0" for table, letter in positions
            )
        )


def _ignore_letters(letters: str) -> FeatureTable:
    """Return a table in which `letters` are valid but encode no feature."""
    return {letter: {} for letter in letters}


_COMMON_CLASSES = "ADJ:A CCONJ:C INTJ:I NOUN:N NUM:Z PROPN:NP PUNCT:F VERB:V X:W"
_WESTERN_CLASSES = parse_names(f"{_COMMON_CLASSES} ADP:S ADV:R DET:D PRON:P SCONJ:CS X:X,Y")
_MOODS = parse_feature_table(
    "I:mood=Ind S:mood=Sub M:mood=Imp N:verbform=Inf Z:verbform=Inf G:verbform=Ger P:verbform=Part"
)
_TENSES = parse_feature_table(
    "P:tense=Pres I:tense=Imp F:tense=Fut S:tense=Past C:mood=Cnd M:tense=Pqp"
)
_CASES = parse_feature_table("N:case=Nom A:case=Acc D:case=Dat G:case=Gen") | _ignore_letters("O")
_GERMAN_NOMINAL = [
    None,
    _CASES,
    parse_feature_table("M:gender=Masc F:gender=Fem N:gender=Neut"),
    _NUMBER,
]
_RUSSIAN_NOMINAL = [
    parse_feature_table(
        "N:case=Nom G:case=Gen D:case=Dat F:case=Acc C:case=Ins O:case=Loc L:case=Loc"
    )
    | parse_feature_table("P:case=Par V:case=Voc"),
    parse_feature_table("S:number=Sing P:number=Plur"),
    parse_feature_table("M:gender=Masc F:gender=Fem N:gender=Neut A:gender=Masc,Fem"),
]
_RUSSIAN_MOODS = parse_feature_table("D:mood=Ind M:mood=Imp I:verbform=Inf G:verbform=Conv")
_NOUN_TYPES = _ignore_letters("CP")
LAYOUTS = {
    "Catalan, French, Italian, Portuguese and Spanish": Layout(
        _WESTERN_CLASSES | {"AP": "DET"},
        {
            "N": [_NOUN_TYPES, _GENDER, _NUMBER],
            "A": [_ignore_letters("OQP"), _ignore_letters("SVADC"), _GENDER, _NUMBER],
            "D": [None, _ignore_letters("123"), _GENDER, _NUMBER],
            "P": [None, _PERSON, _GENDER, _NUMBER, _CASES],
            "V": [_ignore_letters("MAS"), _MOODS, _TENSES, _PERSON, _NUMBER, _GENDER],
        },
    ),
    "German": Layout(
        _WESTERN_CLASSES,
        {
            "N": [_NOUN_TYPES, *_GERMAN_NOMINAL[1:]],
            **dict.fromkeys("AD", _GERMAN_NOMINAL),
            "P": [*_GERMAN_NOMINAL, _PERSON],
            "V": [_ignore_letters("VAM"), _MOODS, _TENSES, _PERSON, _NUMBER],
        },
    ),
    "Russian": Layout(
        parse_names(f"{_COMMON_CLASSES} ADJ:Y ADP:B ADV:D,P DET:R INTJ:J PART:T PRON:E VERB:Q X:M"),
        {
            "N": [_NOUN_TYPES, *_RUSSIAN_NOMINAL],
            **dict.fromkeys("ARYZ", _RUSSIAN_NOMINAL),
            "E": [*_RUSSIAN_NOMINAL, None, _PERSON],
            "V": [_RUSSIAN_MOODS, *_RUSSIAN_NOMINAL[1:], _TENSES, _PERSON],
            "Q": [None, *_RUSSIAN_NOMINAL[1:]],
        },
        is_cyrillic=True,
    ),
}


@cache
def parse_eagles_tag(layout: Layout, code: str) -> tuple[MorphAnalysis, ...]:
    """Parse a positional tag, such as `VMIP3S0` or `NCFS000`."""
    tag = layout.word_classes.get(code[:2]) or layout.word_classes.get(code[:1], "X")
    tables = layout.positions.get(code[:1], ())
    feature_sets = [
        table.get(letter) for table, letter in zip(tables, code[1:], strict=False) if table
    ]
    feature_sets.append({"verbform": "Part"} if code[:1] == "Q" else None)
    # The second letter of a noun's or a verb's tag does not distinguish forms.
    unparsed_letters = [
        letter
        for letter, table in zip_longest(code[1:], tables)
        if letter not in (None, "0") and not (table and table.get(letter))
    ][code[:1] in "NV" and code[1:2] in ("C", "P", "M", "A", "S") :]
    return (_create_analysis(tag, feature_sets, ["".join(unparsed_letters)]),)


_MORPHIT_TAGS = parse_names(
    "ADJ:ADJ ADP:PRE,ARTPRE ADV:ADV CCONJ:CON DET:ART,DET INTJ:INT NOUN:NOUN PROPN:NPR "
    "PRON:PRO,CE,CI,NE,SI PUNCT:PON,SENT VERB:VER,AUX,MOD,CAU,ASP"
)
_MORPHIT_FEATURES = _PERSON | parse_feature_table(
    """m:gender=Masc f:gender=Fem s:number=Sing p:number=Plur ind:mood=Ind sub:mood=Sub
    impr:mood=Imp cond:mood=Cnd inf:verbform=Inf ger:verbform=Ger part:verbform=Part
    pres:tense=Pres past:tense=Past impf:tense=Imp fut:tense=Fut"""
)


@cache
def parse_morphit_tag(code: str) -> tuple[MorphAnalysis, ...]:
    """Parse a native Morph-it! tag, such as `NOUN-F:s` or `VER:ind+pres+3+s`."""
    head, *items = re.split("[-:+]", code)
    feature_sets = [_MORPHIT_FEATURES.get(item.lower()) for item in items]
    other_tags = [item for item in items if item.lower() not in _MORPHIT_FEATURES and item != "pos"]
    return (_create_analysis(_MORPHIT_TAGS.get(head, "X"), feature_sets, other_tags),)


_LEFFF_TAGS = parse_names(
    "ADJ:adj ADP:prep ADV:adv,advneg,clneg CCONJ:coo DET:det INTJ:pres NOUN:nc PROPN:np "
    "PRON:pro,pri,prel,ce,caimp,ilimp,cla,clar,cld,cldr,clg,cll,cln,clr SCONJ:csu,que "
    "PUNCT:poncts,ponctw,parento,parentf VERB:v,auxAvoir,auxEtre"
)
_LEFFF_FORMS = parse_feature_table(
    """P:mood=Ind|tense=Pres F:mood=Ind|tense=Fut I:mood=Ind|tense=Imp J:mood=Ind|tense=Past
    C:mood=Cnd S:mood=Sub|tense=Pres T:mood=Sub|tense=Imp Y:mood=Imp
    K:verbform=Part G:verbform=Ger W:verbform=Inf"""
)


@cache
def parse_lefff_tag(category: str, code: str) -> tuple[MorphAnalysis, ...]:
    """Parse a category and a code such as `PS13s`, which packs four analyses."""
    tag = _LEFFF_TAGS.get(category, "X")
    code, _, possessor = code.partition("_")
    other_tags = [
        possessor,
        category * (tag == "PRON"),
        "K" * (tag == "ADJ" and code[:1] in ("K", "G")),
    ]
    alternatives = [
        [table[key] for letter in code if (key := convert(letter)) in table] or [{}]
        for table, convert in (
            (_LEFFF_FORMS if tag == "VERB" else {}, str),
            (_PERSON, str),
            (_GENDER, {"m": "M", "f": "F"}.get),
            (_NUMBER, {"s": "S", "p": "P"}.get),
        )
    ]
    return tuple(
        _create_analysis(tag, feature_sets, other_tags) for feature_sets in product(*alternatives)
    )
