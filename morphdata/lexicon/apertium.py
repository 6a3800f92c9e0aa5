"""Apertium's monolingual dictionaries, as `lt-expand` writes them: `casas:casa<n><f><pl>`."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from morphdata.errors import InputError
from morphdata.lexicon.contractions import create_contraction
from morphdata.lexicon.paradigms import parse_word_set
from morphdata.lexicon.table import Analyses, Entry
from morphdata.lexicon.tagsets import MorphAnalysis, parse_feature_table, parse_names

# The direction `>` restricts a line to analysis, and `<` to generation.
_LINE = re.compile(r"((?:[^:\\]|\\.)*+):(?:([<>]):)?(.*)")
_COMPONENT = re.compile(r"((?:[^<\\]|\\.)++)((?:<[^<>]+>)+)\+?")
_ESCAPE = re.compile(r"\\(.)")
ROW_PATTERN = r"[^\t]+:[^\t<]+<[^\t<>]+>[^\t]*"
# The first part of a compound, which is no word of its own.
_BOUND_FORM = re.compile("<(cmp|cmp-split|compound-only-L)>")

_WORD_CLASSES = parse_names(
    "ADJ:adj ADP:pr,post ADV:adv,preadv,postadv CCONJ:cnjcoo DET:det,predet,detnt INTJ:ij NOUN:n "
    "NUM:num PART:part,pcle PRON:prn,rel PROPN:np PUNCT:sent,cm,lpar,rpar,lquest,apos,guio "
    "SCONJ:cnjsub,cnjadv VERB:v,vblex,vbser,vbhaver,vbmod,vaux,vbdo,vbavea,vbloc,cop"
)
_NOMINAL_FEATURES = parse_feature_table(
    """m:gender=Masc f:gender=Fem nt:gender=Neut ut:gender=Com mf:gender=Masc,Fem
    mn:gender=Masc,Neut fn:gender=Fem,Neut un:gender=Com,Neut mfn:gender=Masc,Fem,Neut
    ma:gender=Masc|animacy=Anim mi:gender=Masc|animacy=Inan mp:gender=Masc|animacy=Hum
    nm:gender=Masc,Fem,Neut|animacy=Nhum aa:animacy=Anim nn:animacy=Inan
    sg:number=Sing pl:number=Plur du:number=Dual sp:number=Sing,Plur ct:number=Count
    p1:person=1 p2:person=2 p3:person=3 frm:polite=Form
    nom:case=Nom acc:case=Acc dat:case=Dat gen:case=Gen ins:case=Ins loc:case=Loc prp:case=Loc
    voc:case=Voc abl:case=Abl par:case=Par erg:case=Erg obl:case=Obl
    def:definite=Def ind:definite=Ind comp:degree=Cmp sup:degree=Sup"""
)
_VERBAL_FEATURES = _NOMINAL_FEATURES | parse_feature_table(
    """pri:mood=Ind|tense=Pres pii:mood=Ind|tense=Imp ifi:mood=Ind|tense=Past fti:mood=Ind|tense=Fut
    pmp:mood=Ind|tense=Pqp prs:mood=Sub|tense=Pres pis:mood=Sub|tense=Imp fts:mood=Sub|tense=Fut
    pres:tense=Pres past:tense=Past pret:tense=Past fut:tense=Fut aor:tense=Aor
    cni:mood=Cnd imp:mood=Imp ind:mood=Ind subj:mood=Sub opt:mood=Opt
    inf:verbform=Inf ger:verbform=Ger supn:verbform=Sup sup:verbform=Sup subs:verbform=Vnoun
    pp:verbform=Part pprs:verbform=Part|tense=Pres lp:verbform=Part|tense=Past
    impf:aspect=Imp imperf:aspect=Imp perf:aspect=Perf actv:voice=Act pasv:voice=Pass"""
)
_PRONOUN_FEATURES = _NOMINAL_FEATURES | parse_feature_table("subj:case=Nom obj:case=Acc")
_FEATURES_BY_TAG = {"VERB": _VERBAL_FEATURES, "PRON": _PRONOUN_FEATURES}
# Tags that distinguish no forms. On a proper noun, `loc` may mean a location and not a case.
_IGNORED_TAGS = parse_word_set("acr al an ant clb cog compound-R GD iv ND org posi pst sint top tv")


def read_apertium_entries(lines: Iterable[str], path: Path) -> Iterator[Entry]:
    """Yield the entries of single words, without regular expressions and generation-only lines."""
    contraction_lemmas: dict[str, str] = {}
    for line_number, line in enumerate(lines, 1):
        if not (line := line.rstrip()) or "__REGEXP__" in line:
            continue
        if not (match := _LINE.fullmatch(line)):
            message = f"expected form:lemma<tags>, as lt-expand writes it, got {line[:80]!r}"
            raise InputError(message, path, line_number)
        form, direction, analysis = match.groups()
        if "<" in form:
            message = "has tags on both sides; expected an expanded monolingual dictionary"
            raise InputError(f"{message}, not a bilingual one", path, line_number)
        if direction == "<" or not form or " " in form or _BOUND_FORM.search(analysis):
            continue
        form = _unescape(form.removeprefix("~"))  # `~` triggers the post-generator.
        components = [
            Entry(form, _unescape(lemma), _parse_tags(tags))
            for lemma, tags in _COMPONENT.findall(analysis)
        ]
        if len(components) > 1:
            yield create_contraction(form, components, contraction_lemmas)
        else:
            yield from components


def _unescape(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


@cache
def _parse_tags(code: str) -> Analyses:
    word_class, *items = code[1:-1].split("><")
    tag = _WORD_CLASSES.get(word_class, "X")
    if tag == "PROPN" and items[:1] == ["loc"]:
        del items[0]
    table, values = _FEATURES_BY_TAG.get(tag, _NOMINAL_FEATURES), dict[str, str]()
    other_tags = [item for item in items if item not in table and item not in _IGNORED_TAGS]
    for item in items:
        values |= table.get(item, {})
    if tag == "VERB" and "tense" in values and "verbform" not in values:
        values.setdefault("mood", "Ind")
    return (MorphAnalysis.from_features(tag, values, values, other_tags),)
