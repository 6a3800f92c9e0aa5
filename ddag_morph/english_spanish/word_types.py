"""The analyses of a Spanish word type, out of context."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from ddag_morph.english_spanish import conjugation, word_lists
from ddag_morph.english_spanish.conjugation import (
    FINITE,
    GERUND,
    IMPERATIVE,
    INFINITIVE,
    PARTICIPLE,
)
from ddag_morph.english_spanish.lexicon import (
    ADJECTIVE_SHIFT,
    ADVERB_FLAG,
    OTHER_FLAG,
    SpanishLexicon,
)
from ddag_morph.english_spanish.placeholder import Placeholder
from ddag_morph.english_spanish.word_lists import LEMMA_RANKS
from morphdata.languages.es import function_words
from morphdata.languages.es.enclitics import detach_clitics
from morphdata.tokenization.placeholders import match_default_case

_MAX_CACHE_SIZE = 500_000


class Verb(NamedTuple):
    """A simplified verb, with a bit for each class that reproduces its form."""

    placeholder: Placeholder
    classes: int

    @property
    def is_participle(self) -> bool:
        return self.placeholder.tense == PARTICIPLE


@dataclass(frozen=True, slots=True)
class WordType:
    text: str  # In lowercase.
    is_capitalized: bool
    is_uppercase: bool
    noun: int  # NUMBER_GENDER bits.
    adjective: int
    adverb: bool
    other: bool
    finite: tuple[Verb, ...]  # The most probable first.
    participles: tuple[Verb, ...]
    nonfinite: str  # INFINITIVE, GERUND or empty.

    @property
    def has_nonverbal_analysis(self) -> bool:
        return bool(self.noun or self.adjective or self.adverb or self.other)


class WordTypes(dict[str, WordType]):
    def __init__(self, lexicon: SpanishLexicon):
        self.lexicon = lexicon

    def __missing__(self, word: str) -> WordType:
        if len(self) > _MAX_CACHE_SIZE:
            self.clear()
        text, is_uppercase = word.lower(), word.isupper() and len(word) > 1
        flags = self.lexicon.word_flags.get(text, 0)
        verb_analyses: dict[tuple[str, str, tuple[str, ...]], None] = {}
        for form, clitics in [
            (text, ()),
            *(detach_clitics(text) if len(text) < 40 else ()),
        ]:
            for lemma, (tense, _) in self.lexicon.analyze(form):
                # Older prose attaches pronouns to any tense, and then writes an accent.
                if not clitics or tense in (IMPERATIVE, INFINITIVE, GERUND) or not text.isascii():
                    verb_analyses[lemma, tense, clitics] = None
        if text == "hay":
            verb_analyses["haber", "IP", ()] = None
        verbs: dict[bool, list[Verb]] = defaultdict(list)
        for lemma, tense, clitics in sorted(verb_analyses, key=_rank_analysis):
            if tense in FINITE or (tense == PARTICIPLE and not clitics):
                verbs[tense == PARTICIPLE] += filter(
                    None, [self.create_verb(word, lemma, tense, clitics)]
                )
        word_type = self[word] = WordType(
            text,
            is_capitalized=word[:1].isupper() and not is_uppercase,
            is_uppercase=is_uppercase,
            noun=flags & 15,
            adjective=flags >> ADJECTIVE_SHIFT & 15,
            adverb=bool(flags & ADVERB_FLAG) or text.endswith("mente"),
            other=bool(flags & OTHER_FLAG)
            or text in word_lists.RARELY_VERBS
            or text in function_words.DETERMINERS,
            finite=tuple(verbs[False]),
            participles=tuple(verbs[True]),
            nonfinite=next(
                (tense for _, tense, _ in verb_analyses if tense in (INFINITIVE, GERUND)), ""
            ),
        )
        return word_type

    def create_verb(
        self, word: str, lemma: str, tense: str, clitics: tuple[str, ...] = ()
    ) -> Verb | None:
        """Return None if no class would restore `word` exactly."""
        verb_type = "S" if lemma == "ser" else "A" if lemma in ("haber", "estar") else "M"
        verb_type = "M" if word.lower() == "hay" else verb_type
        placeholder = Placeholder(verb_type, tense, match_default_case(word, lemma), clitics)
        classes = _find_matching_classes(self.lexicon, placeholder, word)
        return Verb(placeholder, classes) if classes else None


def _find_matching_classes(lexicon: SpanishLexicon, verb: Placeholder, word: str) -> int:
    labels = conjugation.NUMBER_GENDER if verb.tense == PARTICIPLE else conjugation.PERSON_NUMBER
    bits = sum(
        1 << index for index in range(len(labels)) if lexicon.inflect(verb, index)[0] == word
    )
    # An invariable form gets a single class: `hay`, `sido`.
    if bits == (1 << len(labels)) - 1:
        return 1 if verb.tense == PARTICIPLE else 1 << 2
    return bits & ~1 if verb.tense == IMPERATIVE else bits


def _rank_analysis(analysis: tuple[str, str, tuple[str, ...]]) -> tuple[int, bool, int, str]:
    lemma, tense, clitics = analysis
    order = (*FINITE, PARTICIPLE, INFINITIVE, GERUND).index(tense)
    return (
        LEMMA_RANKS.get(lemma, len(LEMMA_RANKS)),
        bool(clitics) and tense != IMPERATIVE,
        order,
        lemma,
    )
