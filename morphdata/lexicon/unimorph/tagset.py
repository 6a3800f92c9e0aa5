"""Translate a lexicon's tag bundles. What a tag means can depend on the lexicon's other tags."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, product

from morphdata.lexicon.tagsets import CORE_FEATURES, MorphAnalysis
from morphdata.lexicon.unimorph.bundles import POSSESSOR, Bundle, Disjunction, parse_bundle
from morphdata.lexicon.unimorph.schema import LOCAL_CASES, get_dimension, get_value

# The dimensions to which an unknown tag may belong, in order of precedence.
_INFERRED_DIMENSIONS = (*CORE_FEATURES[:-1], "aspect", "voice", "definite", "degree")
# Repositories join these with `+` or `;` for a form that has either value, as in `NOM+ACC`.
_SYNCRETIC_TAGS = {
    *("NOM", "ACC", "GEN", "DAT", "VOC", "MASC", "FEM", "NEUT", "SG", "DU", "PL"),
    *("1", "2", "3", "IND", "SBJV", "IMP"),
}
# Aspects that make a past tense other than the simple past.
_PAST_ASPECTS = {"PROG", "HAB", "FREQ", "ITER", "PROSP"}
_PERFECT_TENSES = {"Past": "Pqp", "Pres": "PresPrf", "Fut": "FutPrf"}
_CYRILLIC = re.compile("[а-я]")
_SAMPLE_LINE_COUNT = 2_000


class UniMorphTagset:
    """The tags of the lexicon whose rows are `lines`."""

    def __init__(self, lines: Sequence[str]):
        codes = {fields[2] for line in lines if len(fields := _split_row(line)) > 2}
        self._bundles = {code: parse_bundle(code) for code in sorted(codes)}
        bundles = list(self._bundles.values())
        self._tags = {
            tag for bundle in bundles for name in bundle.dimensions for tag in bundle.get_tags(name)
        }
        # The names of the cases that are a single tag, which a compound case must not share.
        self._simple_cases = {
            get_value(tag)
            for bundle in bundles
            if len(tags := bundle.get_tags("case")) == 1 or tags <= _SYNCRETIC_TAGS
            for tag in tags
        }
        # Slavic repositories write the locative as ESS. A true essive comes with local cases.
        is_slavic = self._tags & {"INS", "DAT"} or _CYRILLIC.search(
            "".join(lines[:_SAMPLE_LINE_COUNT])
        )
        self._essive_is_locative = bool(is_slavic) and self._tags.isdisjoint(
            {"LOC", "IN", "AT", "ON", "PRT", "TRANS"}
        )
        # As in Scandinavian, where MASC+FEM is one gender and not a choice of two.
        self._has_common_gender = "NEUT" in self._tags and not any(
            bundle.get_tags("gender") == {"FEM"} for bundle in bundles
        )
        self._gender_is_possessors = _detect_possessor_gender(lines, self._bundles)
        self._inferred_dimensions = _infer_dimensions(bundles)
        self.get_analyses = cache(self._create_analyses)

    def _create_analyses(self, code: str) -> tuple[MorphAnalysis, ...]:
        bundle = parse_bundle(code)
        if {"VERB", "PRON"} <= set(bundle.parts_of_speech):
            return (MorphAnalysis("X", {}),)  # The tags of a verb and of its clitics are mixed.
        if self._gender_is_possessors and _has_possessor_and_gender(bundle):
            bundle.arguments[POSSESSOR] += sorted(bundle.get_tags("gender"))
            del bundle.dimensions["gender"]
        values = {name: self._join_values(items) for name, items in bundle.dimensions.items()}
        if {"NFIN"} < (verb_forms := bundle.get_tags("verbform")):
            values["verbform"] = "".join(map(get_value, sorted(verb_forms - {"NFIN"})))
        unassigned_tags = []
        for tag in bundle.unknown_tags:
            if dimension := self._inferred_dimensions.get((_get_word_class(bundle), tag)):
                values[dimension] = "+".join(filter(None, [values.get(dimension), tag]))
            else:
                unassigned_tags.append(tag)
        if bundle.is_finite_verb:
            values["verbform"] = "Fin"
            if "mood" not in values and (mood := self._infer_mood(bundle, unassigned_tags)):
                values["mood"] = mood
            if values.get("mood") == "Cnd":
                values.pop("tense", None)
            if "tense" in values:
                values["tense"] = self._refine_tense(bundle, values["tense"])
        elif "mood" in values:
            values.setdefault("verbform", "Fin")
        if unassigned_tags:
            values["lgspec"] = "+".join(sorted(unassigned_tags))
        return (_create_analysis(bundle, values),)

    def _join_values(self, items: Sequence[Disjunction]) -> str:
        """Return one dimension's possible values, separated by commas."""
        alternatives = (list(dict.fromkeys(chain(*choice))) for choice in product(*items))
        return ",".join(sorted({name for tags in alternatives for name in self._get_names(tags)}))

    def _get_names(self, tags: list[str]) -> list[str]:
        """Return the class names of tags that hold together."""
        if tags == ["ESS"] and self._essive_is_locative:
            return ["Loc"]
        if set(tags) == {"MASC", "FEM"} and self._has_common_gender:
            return ["Com"]
        if set(tags) == {"IND", "COND"}:  # Grammars that count the conditional as a tense.
            return ["Cnd"]
        if set(tags) <= _SYNCRETIC_TAGS:
            return list(map(get_value, tags))
        if (name := LOCAL_CASES.get(frozenset(tags))) and name not in self._simple_cases:
            return [name]
        return ["+".join(tags) if len(tags) > 1 else get_value(tags[0])]

    def _infer_mood(self, bundle: Bundle, unassigned_tags: list[str]) -> str | None:
        """Many repositories leave IND out. It is assumed only if no other tag can be the mood."""
        evidentials = bundle.get_tags("evident") - {"FH", "DRCT"}
        if tags := [*evidentials, *bundle.get_tags("case"), *unassigned_tags]:
            return "+".join(sorted(tags))
        return "Ind" if "tense" in bundle.dimensions or "IND" not in self._tags else None

    def _refine_tense(self, bundle: Bundle, tense: str) -> str:
        """The schema splits what other formats call a tense into a tense and an aspect."""
        aspects = bundle.get_tags("aspect")
        if "PRF" in aspects:
            return _PERFECT_TENSES.get(tense, tense)
        if tense != "Past":
            return tense
        if marked_aspects := sorted(aspects & _PAST_ASPECTS):
            return "".join([tense, *map(get_value, marked_aspects)])
        # A Slavic past, which has gender or no person, is one tense in either aspect.
        is_personal = "person" in bundle.dimensions and "gender" not in bundle.dimensions
        # The other formats call the one past subjunctive of Romance languages imperfect.
        is_romance_subjunctive = (
            "SBJV" in bundle.get_tags("mood") and not aspects and self._tags & {"PFV", "IPFV"}
        )
        return "Imp" if is_personal and ("IPFV" in aspects or is_romance_subjunctive) else tense


def _split_row(line: str) -> list[str]:
    return line.split("\t" if "\t" in line else None, 3)


def _create_analysis(bundle: Bundle, values: dict[str, str]) -> MorphAnalysis:
    features = {name: values.pop(name) for name in CORE_FEATURES if name in values}
    remaining_tags = {tag for name in values for tag in bundle.get_tags(name)}
    if "FORM" in remaining_tags:
        remaining_tags.remove("FORM")
        features["polite"] = "Form"
    remaining_tags.update(bundle.unknown_tags)
    for role, tags in bundle.arguments.items():
        prefix = "PSS" if role == POSSESSOR else f"ARG{role.upper()}"
        remaining_tags.add(prefix + "".join(tags))
        names = defaultdict(set)
        for tag in tags:
            names[f"{get_dimension(tag) or 'lgspec'}[{role}]"].add(get_value(tag))
        values |= {feature: ",".join(sorted(names[feature])) for feature in names}
    return MorphAnalysis(bundle.part_of_speech, features, tuple(sorted(remaining_tags)), values)


def _get_word_class(bundle: Bundle) -> tuple[str, ...]:
    """Rows of one word class inflect for the same dimensions. A participle is not a finite verb."""
    return bundle.part_of_speech, *sorted(bundle.get_tags("verbform") - {"FIN"})


def _infer_dimensions(bundles: Iterable[Bundle]) -> dict[tuple[tuple[str, ...], str], str]:
    """Return the dimension of each unknown tag, by word class and tag.

    It is one that at least half of the word class's other bundles have, and that no bundle with
    the tag has: `N;SG;LGSPEC1` beside `N;NOM;SG` has the case LGSPEC1.
    """
    groups = defaultdict(list)
    for bundle in bundles:
        groups[_get_word_class(bundle)].append(bundle)
    dimensions = {}
    for word_class, group in groups.items():
        known_bundles = [bundle for bundle in group if not bundle.unknown_tags]
        typical_dimensions = [
            name
            for name in _INFERRED_DIMENSIONS
            if 2 * sum(name in bundle.dimensions for bundle in known_bundles)
            >= max(len(known_bundles), 1)
        ]
        filled_dimensions: dict[str, set[str]] = defaultdict(set)
        for bundle in group:
            for tag in bundle.unknown_tags:
                filled_dimensions[tag].update(bundle.dimensions)
        for tag, filled in filled_dimensions.items():
            if candidates := [name for name in typical_dimensions if name not in filled]:
                dimensions[word_class, tag] = candidates[0]
    return dimensions


def _has_possessor_and_gender(bundle: Bundle) -> bool:
    is_possessed = bundle.part_of_speech == "NOUN" and POSSESSOR in bundle.arguments
    return is_possessed and "gender" in bundle.dimensions


def _detect_possessor_gender(lines: Sequence[str], bundles: dict[str, Bundle]) -> bool:
    """Return whether `FEM` in `N;PSS3S;FEM` is the possessor's gender, as it is in Hebrew."""
    possessed = {
        code: bundle for code, bundle in bundles.items() if _has_possessor_and_gender(bundle)
    }
    possessor_tags = {tag for bundle in possessed.values() for tag in bundle.arguments[POSSESSOR]}
    # A first-person possessor marks no gender, and `PSS3SF` states the possessor's separately.
    if not possessed or possessor_tags & {"1", "MASC", "FEM"}:
        return False
    nouns = (bundle for bundle in bundles.values() if bundle.part_of_speech == "NOUN")
    if not any(
        "gender" in bundle.dimensions and POSSESSOR not in bundle.arguments for bundle in nouns
    ):
        return True
    genders_by_lemma: dict[str, set[str]] = defaultdict(set)
    for fields in map(_split_row, lines):
        if len(fields) > 2 and fields[2] in possessed:
            genders_by_lemma[fields[0]] |= possessed[fields[2]].get_tags("gender")
    variable_count = sum(len(genders) > 1 for genders in genders_by_lemma.values())
    return 2 * variable_count >= len(genders_by_lemma)
