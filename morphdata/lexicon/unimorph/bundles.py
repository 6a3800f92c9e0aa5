"""Parse one row's tags, in the flat notation or in the bracketed one of UniMorph 4.0."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from morphdata.lexicon.unimorph.schema import PARTS_OF_SPEECH, get_dimension, normalize_tag

POSSESSOR = "psor"
_SUBJECT_ROLES = ("nom", "erg", "abs")  # In order of precedence.
_ROLES = {"NO": "nom", "AC": "acc", "AB": "abs", "ER": "erg", "DA": "dat", "BE": "ben"}
_ROLES |= {"NOM": "nom", "ACC": "acc", "ABS": "abs", "ERG": "erg", "DAT": "dat", "IO": "dat"}
_ROLE_PATTERN = "|".join(sorted(_ROLES, key=len, reverse=True))
# `ARGNO1S`, `NO1S`, `ARGABSPL` or `PSS3SF`.
_ARGUMENT = re.compile(rf"(?:ARG({_ROLE_PATTERN})|({_ROLE_PATTERN})(?=\d)|PSS)(\w+)")
_ARGUMENT_TAG = re.compile(r"\d|SG|PL|DU|INFM|FORM|MASC|FEM|NEUT|N?HUM|INCL|EXCL|[SPDMFIE]|\w+")
_ABBREVIATIONS = {"S": "SG", "P": "PL", "D": "DU", "M": "MASC", "F": "FEM"}
_ABBREVIATIONS |= {"I": "INCL", "E": "EXCL"}
_ITEM = regex.compile(r"(?P<head>[^;,()\s]+)(?P<brackets>\((?:[^()]|(?&brackets))*\))?")

# Tags that all hold, as in `IN+ABL`.
type Conjunction = tuple[str, ...]
# Conjunctions of which one holds, as in `NOM/ACC`.
type Disjunction = tuple[Conjunction, ...]


@dataclass
class Bundle:
    """The tags of one row, by dimension. A verb's subject counts as the verb's own tags."""

    parts_of_speech: list[str] = field(default_factory=list)
    dimensions: dict[str, list[Disjunction]] = field(default_factory=lambda: defaultdict(list))
    # The tags of a possessor or of another argument, by role.
    arguments: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    unknown_tags: list[str] = field(default_factory=list)

    @property
    def part_of_speech(self) -> str:
        return self.parts_of_speech[0] if self.parts_of_speech else "X"

    @property
    def is_finite_verb(self) -> bool:
        return self.part_of_speech == "VERB" and self.get_tags("verbform") <= {"FIN"}

    def get_tags(self, dimension: str) -> set[str]:
        items = self.dimensions.get(dimension, ())
        return {tag for item in items for conjunction in item for tag in conjunction}


def parse_bundle(code: str) -> Bundle:
    """Parse tags such as `V;IND;PRS;ARGNO1S`, `V;PRS;NOM(3,SG)` and `N;NOM/ACC;SG`."""
    bundle, code = Bundle(), code.upper().replace("|", ";")
    items = re.split("[;,]", code)
    has_arguments = bool({"V", "AUX"} & set(items)) and "V." not in code
    _add_items(bundle, code, has_arguments)
    if bundle.part_of_speech == "VERB":
        subject_role = next((role for role in _SUBJECT_ROLES if role in bundle.arguments), "")
        for tag in bundle.arguments.pop(subject_role, ()):
            _add_item(bundle, tag)
    return bundle


def _add_items(bundle: Bundle, code: str, has_arguments: bool) -> None:
    """With `has_arguments`, a case before brackets is an argument's role, not the word's case."""
    for match in _ITEM.finditer(code):
        head, inner_code = match["head"], (match["brackets"] or "")[1:-1]
        if not inner_code:
            _add_item(bundle, head)
        elif head == "PSS" or (has_arguments and get_dimension(head) == "case"):
            role = POSSESSOR if head == "PSS" else head.lower()
            bundle.arguments[role] += map(normalize_tag, re.findall(r"[\w.]+", inner_code))
        else:
            _add_item(bundle, head)
            _add_items(bundle, inner_code, has_arguments)


def _add_item(bundle: Bundle, item: str) -> None:
    item = item if "NON{" in item else item.replace("{", "").replace("}", "")
    disjunctions: dict[str, list[Conjunction]] = defaultdict(list)
    for alternative in item.split("/"):
        conjunctions: dict[str | None, list[str]] = defaultdict(list)
        for tag in _split_tags(alternative):
            if tag.startswith("V."):
                bundle.parts_of_speech.append("VERB")
            if tag in PARTS_OF_SPEECH:
                bundle.parts_of_speech.append(PARTS_OF_SPEECH[tag])
            elif not get_dimension(tag) and (argument := _ARGUMENT.fullmatch(tag)):
                role = _ROLES.get(argument[1] or argument[2], POSSESSOR)
                tags = _ARGUMENT_TAG.findall(argument[3])
                bundle.arguments[role] += (_ABBREVIATIONS.get(tag, tag) for tag in tags)
            else:
                conjunctions[get_dimension(tag)].append(tag)
        unknown_tags = conjunctions.pop(None, [])
        if not conjunctions:
            bundle.unknown_tags += unknown_tags
        for dimension, tags in conjunctions.items():
            # An unknown part makes `IN+XYZ` another case than `IN`.
            disjunctions[str(dimension)].append((*tags, *unknown_tags))
    for dimension, alternatives in disjunctions.items():
        bundle.dimensions[dimension].append(tuple(alternatives))


def _split_tags(conjunction: str) -> Iterator[str]:
    """Split at `+`, and at a period that is not part of a tag such as `V.PTCP`."""
    for part in conjunction.split("+"):
        if part.startswith("V.CVB."):  # A type of converb, although `GEN` is also a case.
            yield part
        else:
            yield from map(normalize_tag, re.findall(r"(?:\bV\.)?[^.]+", part))
