"""English: the function words and verb forms that lexicons omit, and rules for it as a source."""

import re
from collections.abc import Iterable, Iterator, Sequence

from morphdata.languages.base import Language, build_known_tags, build_subject_pronouns
from morphdata.languages.en.syntax import FUNCTION_WORDS
from morphdata.languages.tokens import Token, get_token
from morphdata.lexicon.formats import Entry
from morphdata.lexicon.paradigms import parse_word_set
from morphdata.lexicon.tagsets import MorphAnalysis

# The first person singular, the third, and the other persons. `isn` precedes `'t`.
_AUXILIARIES = {
    ("be", "Pres"): "am is are",
    ("be", "Past"): "was was were",
    ("have", "Pres"): "have has have",
    ("have", "Past"): "had had had",
    ("do", "Pres"): "do does do",
    ("do", "Past"): "did did did",
    ("isn", "Pres"): "aren isn aren",
    ("isn", "Past"): "wasn wasn weren",
    ("hasn", "Pres"): "haven hasn haven",
    ("doesn", "Pres"): "don doesn don",
    ("doesn", "Past"): "didn didn didn",
}
_FIRST_SINGULAR, _THIRD_SINGULAR = [("1", "Sing")], [("3", "Sing")]
_OTHER_PERSONS = [("2", "Sing"), ("1,2,3", "Plur")]
_MODALS = "will would shall should can could may might must cannot"
_EITHER_NUMBER = "the my our your his her its their"
_DETERMINERS = {"Sing": "a an each every another", "Plur": "many several both few"}
_DEMONSTRATIVES = {"this": "these", "that": "those"}

_FUTURE = parse_word_set("will shall 'll won")
_AMBIGUOUS = parse_word_set("would 'd going gonna")
_PRESENT = parse_word_set(
    "am is are 'm 're 's isn aren do does don doesn has have 've hasn haven can"
)
_PAST = parse_word_set(
    """was were wasn weren did didn had hadn could couldn went came said told made took gave got saw
    knew thought found left felt began became brought bought kept held wrote stood heard meant met
    ran paid sat spoke led grew lost fell sent built understood drew broke spent rose drove wore
    chose ate drank slept sang threw caught taught fought flew forgot sold woke"""
)
_REGULAR_PAST = re.compile(r"\w{2,}[^e]ed")
_ALL_PERSONS = _FIRST_SINGULAR + _THIRD_SINGULAR + _OTHER_PERSONS


class English(Language):
    name = "English"
    function_words = frozenset(FUNCTION_WORDS)
    known_tags = build_known_tags(
        ADP="of in on at by for with from into about over under between among against through "
        "during without within towards upon to",
        ADV="not never also always often just still already very too now then here there",
        CCONJ="and or nor",
        SCONJ="that if because although though when where while unless whether but",
        DET=f"{_EITHER_NUMBER} {' '.join(_DETERMINERS.values())} this these that those",
        PRON="i we you he she it they me us him her them this these that those which who whom",
        NUM="one two three four five six seven eight nine ten",
        VERB=f"{_MODALS} {' '.join(_AUXILIARIES.values())}",
    )
    subject_pronouns = build_subject_pronouns(
        {"1 Sing": "i", "3 Sing": "he she it", "1 Plur": "we", "2 Plur": "you", "3 Plur": "they"}
    )
    relatives = parse_word_set("that which who whom whose")
    copulas = parse_word_set("be isn become remain seem")
    collectives = parse_word_set(
        "number majority lot couple half rest part group series kind sort type"
    )
    time_nouns = parse_word_set("day morning evening night week month year time")
    auxiliaries = parse_word_set("have hasn")
    modals = parse_word_set(_MODALS)
    has_postnominal_adjectives = has_predicate_agreement = False
    has_noun_compounds = True
    has_source_rules = True

    def refine_entries(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        auxiliaries = {lemma for lemma, _ in _AUXILIARIES} | self.modals
        for entry in entries:
            form, lemma, (analysis, *_) = entry
            is_finite = analysis.features.get("verbform") == "Fin"
            if analysis.tag == "DET" and form.lower() in self.known_tags:
                continue
            if not is_finite:
                yield entry
            if analysis.tag != "VERB" or lemma in auxiliaries:
                continue
            # Lexicons list the bare present as an infinitive, and the past without a person.
            if form == lemma:
                yield _create_finite_entry(form, lemma, "Pres", _FIRST_SINGULAR + _OTHER_PERSONS)
            if is_finite and analysis.features.get("tense") == "Past":
                yield _create_finite_entry(form, lemma, "Past", _ALL_PERSONS)
            elif is_finite and form != lemma:
                yield _create_finite_entry(form, lemma, "Pres", _THIRD_SINGULAR)
        yield from _generate_function_word_entries()

    def has_fixed_number(self, tokens: Sequence[Token], first_index: int, noun: Token) -> bool:
        if any(token.lower in ("itself", "themselves") for token in tokens[noun.index :]):
            return True
        previous, head = get_token(tokens, first_index - 1), get_token(tokens, first_index - 2)
        is_partitive = head.tag in ("NUM", "DET", "PRON") or head.lemma in self.collectives
        return previous.lower in ("between", "among") or (previous.lower == "of" and is_partitive)

    def detect_tenses(self, words: Sequence[str]) -> set[str]:
        markers = {"future": _FUTURE, "present": _PRESENT, "past": _PAST, "ambiguous": _AMBIGUOUS}
        tenses = {tense for tense, forms in markers.items() if forms.intersection(words)}
        return tenses | {"past"} if any(map(_REGULAR_PAST.fullmatch, words)) else tenses


def _create_finite_entry(
    form: str, lemma: str, tense: str, persons: list[tuple[str, str]]
) -> Entry:
    features = {"mood": "Ind", "tense": tense, "verbform": "Fin"}
    analyses = (
        MorphAnalysis("VERB", features | {"person": person, "number": number})
        for person, number in persons
    )
    return Entry(form, lemma, tuple(analyses))


def _generate_function_word_entries() -> Iterator[Entry]:
    columns = [_FIRST_SINGULAR, _THIRD_SINGULAR, _OTHER_PERSONS]
    for (lemma, tense), forms in _AUXILIARIES.items():
        for form, persons in zip(forms.split(), columns, strict=True):
            yield _create_finite_entry(form, lemma, tense, persons)
    for form in _MODALS.split():
        yield _create_finite_entry(form, form, "Pres", _ALL_PERSONS)
    for number, forms in (_DETERMINERS | {"Sing,Plur": _EITHER_NUMBER}).items():
        for form in forms.split():
            yield Entry(form, form, (MorphAnalysis("DET", {"number": number}),))
    for singular, plural in _DEMONSTRATIVES.items():
        yield Entry(singular, singular, (MorphAnalysis("DET", {"number": "Sing"}),))
        yield Entry(plural, singular, (MorphAnalysis("DET", {"number": "Plur"}),))
