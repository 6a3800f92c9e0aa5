"""The stored view of a Spanish lexicon: verb conjugations, and bit flags for other words.

Models of format 1 fix its content and its JSON keys.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from ddag_morph.english_spanish import conjugation
from ddag_morph.english_spanish.conjugation import (
    CELLS,
    IMPERATIVE,
    NUMBER_GENDER,
    PARTICIPLE,
    PERSON_NUMBER,
)
from ddag_morph.english_spanish.placeholder import REFLEXIVE, REFLEXIVES, Placeholder
from morphdata.errors import InputError
from morphdata.languages.es.enclitics import attach_clitics, detach_clitics
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.tagsets import MorphAnalysis
from morphdata.sequences import count_common_prefix
from morphdata.tokenization.placeholders import match_default_case

# A word's flags: a bit per NUMBER_GENDER class as a noun, the same as an adjective, then these two.
ADJECTIVE_SHIFT, ADVERB_FLAG, OTHER_FLAG = 4, 1 << 8, 1 << 9
_CELL_INDICES = {cell: index for index, cell in enumerate(CELLS)}
_TENSE_CODES = {
    ("Ind", "Pres"): "IP",
    ("Ind", "Imp"): "II",
    ("Ind", "Past"): "IS",
    ("Ind", "Fut"): "IF",
    ("Sub", "Pres"): "SP",
    ("Sub", "Imp"): "SI",
    ("Sub", "Past"): "SI",
    ("Sub", "Fut"): "SF",
}
_TENSELESS_CODES = {
    "Cnd": "IC",
    "Imp": IMPERATIVE,
    "Part": PARTICIPLE,
    "Inf": conjugation.INFINITIVE,
    "Ger": conjugation.GERUND,
}
_SE_ENDINGS = ("se", "ses", "semos", "seis", "sen")
_MAX_STEM_LENGTH = 30
# JSON keys of stored models.
_VERBS_KEY, _PATTERNS_KEY, _WORDS_KEY = "verbs", "patterns", "words"

type Cell = tuple[str, int]  # A tense, and the index of a class.


def get_tense_code(analysis: MorphAnalysis) -> str | None:
    mood, form = analysis.features.get("mood", ""), analysis.features.get("verbform", "")
    tense = _TENSE_CODES.get((mood, analysis.features.get("tense", "")))
    return tense or _TENSELESS_CODES.get(mood) or _TENSELESS_CODES.get(form)


def get_class_mask(analysis: MorphAnalysis, names: tuple[str, ...]) -> int:
    """Return a bit mask of the classes in `names` that `analysis` allows.

    A missing feature allows any value.
    """
    features = analysis.features
    person = "3" if features.get("polite") == "Form" else features.get("person", "123")
    letters = person + features.get("number", "SP") + features.get("gender", "MF")
    return sum(1 << index for index, name in enumerate(names) if set(name) <= set(letters))


@dataclass(frozen=True)
class SpanishLexicon:
    """Verbs that inflect alike share one pattern: an ending, or None, for each of CELLS."""

    verbs: dict[str, tuple[str, int]]  # Each lemma's stem, and its index in `patterns`.
    patterns: list[list[str | None]]
    word_flags: dict[str, int]  # The flags of each other word.

    @classmethod
    def from_index(cls, index: LexiconIndex) -> SpanishLexicon:
        paradigms: dict[str, list[str | None]] = defaultdict(lambda: [None] * len(CELLS))
        words: dict[str, int] = defaultdict(int)
        for form, lemma, (analysis, *_) in index.iter_entries():
            if not form.isalpha() or not form.islower():
                continue
            if analysis.tag != "VERB":
                words[form] |= _get_word_flags(analysis)
            elif (
                (cell := _get_cell(analysis))
                and lemma.isalpha()
                and lemma.islower()
                and form != "hay"
            ):
                if lemma.endswith(("arse", "erse", "irse", "írse")):
                    lemma, form = lemma.removesuffix("se"), _strip_enclitic(form, cell)
                if cell[0] == "SI" and form.endswith(_SE_ENDINGS):
                    cell = "SS", cell[1]
                forms, cell_index = paradigms[lemma], _CELL_INDICES[cell]
                other_form = forms[cell_index]
                forms[cell_index] = (
                    form
                    if other_form is None
                    else _select_preferred_form(lemma, cell, form, other_form)
                )
        patterns: dict[tuple[str | None, ...], int] = {}
        verbs = {}
        for lemma, forms in sorted(paradigms.items()):
            first, last = min(filter(None, forms), default=""), max(filter(None, forms), default="")
            stem = first[: count_common_prefix(first, last)]
            endings = tuple(form and form[len(stem) :] for form in forms)
            verbs[lemma] = stem, patterns.setdefault(endings, len(patterns))
        if not any(lemma.endswith(("ar", "er", "ir")) for lemma in verbs):
            raise InputError("has no Spanish verbs; name its language with --language", index.name)
        return cls(verbs, [list(endings) for endings in patterns], dict(words))

    def to_json(self) -> dict[str, Any]:
        groups = defaultdict(list)
        for word, flags in sorted(self.word_flags.items()):
            groups[flags].append(word)
        words = {flags: " ".join(group) for flags, group in groups.items()}
        return {_VERBS_KEY: self.verbs, _PATTERNS_KEY: self.patterns, _WORDS_KEY: words}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> SpanishLexicon:
        words: dict[str, int] = {}
        for flags, group in content[_WORDS_KEY].items():
            words.update(dict.fromkeys(group.split(" "), int(flags)))
        verbs = {lemma: (stem, pattern) for lemma, (stem, pattern) in content[_VERBS_KEY].items()}
        return cls(verbs, content[_PATTERNS_KEY], words)

    @cached_property
    def _lemmas_by_stem(self) -> dict[str, list[str]]:
        lemmas = defaultdict(list)
        for lemma, (stem, _) in self.verbs.items():
            lemmas[stem].append(lemma)
        return dict(lemmas)

    @cached_property
    def _cells_by_ending(self) -> list[dict[str | None, list[Cell]]]:
        tables: list[dict[str | None, list[Cell]]] = [{} for _ in self.patterns]
        for table, endings in zip(tables, self.patterns, strict=True):
            for cell, ending in zip(CELLS, endings, strict=True):
                table.setdefault(ending, []).append(cell)
        return tables

    def analyze(self, form: str) -> Iterator[tuple[str, Cell]]:
        """Yield each lemma and cell of a lowercase verb form."""
        for stem_length in range(min(len(form), _MAX_STEM_LENGTH) + 1):
            for lemma in self._lemmas_by_stem.get(form[:stem_length], ()):
                for cell in self._cells_by_ending[self.verbs[lemma][1]].get(form[stem_length:], ()):
                    yield lemma, cell

    def inflect(self, verb: Placeholder, class_index: int) -> tuple[str, str]:
        """Return the verb's form in a class, and its origin: `lexicon`, `regular` or `lemma`."""
        lemma = verb.lemma.lower()
        if (verb.verb_type, verb.tense, lemma) == ("M", "IP", "haber"):
            return match_default_case(verb.lemma, "hay"), "lexicon"
        form, origin = self._get_listed_form(lemma, verb.tense, class_index), "lexicon"
        if form is None:
            form, origin = conjugation.get_regular_form(lemma, (verb.tense, class_index)), "regular"
        if form is None:
            form, origin = lemma, "lemma"
        clitics = [
            REFLEXIVES[class_index] if clitic == REFLEXIVE else clitic for clitic in verb.clitics
        ]
        return match_default_case(verb.lemma, attach_clitics(form, clitics)), origin

    def is_regular(self, lemma: str) -> bool:
        """Return whether every listed form of `lemma` is regular."""
        stem, pattern = self.verbs.get(lemma, ("", None))
        endings = () if pattern is None else zip(CELLS, self.patterns[pattern], strict=True)
        return all(
            ending is None or stem + ending == conjugation.get_regular_form(lemma, cell)
            for cell, ending in endings
        )

    def _get_listed_form(self, lemma: str, tense: str, class_index: int) -> str | None:
        if lemma not in self.verbs:
            return None
        stem, pattern = self.verbs[lemma]
        # A defective verb falls back to its nearest form: `sido` has no feminine.
        fallback_cells = [(tense, class_index), (tense, 0 if tense == PARTICIPLE else 2)]
        if tense == IMPERATIVE and class_index not in (1, 4):
            fallback_cells.insert(1, ("SP", class_index))
        is_complete = sum(ending is not None for ending in self.patterns[pattern]) > len(CELLS) / 2
        for cell in fallback_cells if is_complete else fallback_cells[:1]:
            if (ending := self.patterns[pattern][_CELL_INDICES[cell]]) is not None:
                return stem + ending
        return None


@cache
def _get_cell(analysis: MorphAnalysis) -> Cell | None:
    """Return None for a form outside the six classes, such as the voseo's."""
    if (tense := get_tense_code(analysis)) is None or "style" in analysis.features:
        return None
    if tense in (conjugation.INFINITIVE, conjugation.GERUND):
        return tense, 0
    classes = get_class_mask(analysis, NUMBER_GENDER if tense == PARTICIPLE else PERSON_NUMBER)
    return tense, (classes & -classes).bit_length() - 1 if classes else 0


@cache
def _get_word_flags(analysis: MorphAnalysis) -> int:
    if analysis.tag in ("NOUN", "ADJ"):
        return get_class_mask(analysis, NUMBER_GENDER) << (
            ADJECTIVE_SHIFT * (analysis.tag == "ADJ")
        )
    return {"ADV": ADVERB_FLAG, "X": 0}.get(analysis.tag, OTHER_FLAG)


def _strip_enclitic(form: str, cell: Cell) -> str:
    """Remove the enclitic from a pronominal verb's imperative, infinitive or gerund."""
    if cell[0] not in (IMPERATIVE, conjugation.INFINITIVE, conjugation.GERUND):
        return form
    ending = {(IMPERATIVE, 3): "mos", (IMPERATIVE, 4): "d"}.get(cell, "")
    stems = [stem for stem, clitics in detach_clitics(form) if len(clitics) == 1]
    matching_stems = [stem for stem in stems if stem.endswith(ending)]
    return min(matching_stems, key=lambda stem: (len(stem.encode()), stem), default=form)


def _select_preferred_form(lemma: str, cell: Cell, *forms: str) -> str:
    """Select, among the forms of one cell, the one that is generated."""
    regular = conjugation.get_regular_form(lemma, cell)
    ending = conjugation.get_regular_ending(lemma, cell)
    return min(
        forms, key=lambda form: (form != regular, not form.endswith(ending or ""), len(form), form)
    )
