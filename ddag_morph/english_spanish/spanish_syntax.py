"""A vectorized shallow parser of simplified Spanish: word classes, noun phrases and verb groups."""

from functools import lru_cache

import numpy as np

from ddag_morph.english_spanish import conjugation, placeholder
from ddag_morph.english_spanish.lexicon import SpanishLexicon
from ddag_morph.english_spanish.word_types import WordType, WordTypes
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.languages.es import function_words
from morphdata.languages.word_classes import (
    ADJECTIVE,
    ADVERB,
    CLITIC,
    COMMA,
    COORDINATOR,
    DETERMINER,
    FINITE,
    GERUND,
    INFINITIVE,
    NAME,
    NOUN,
    NUMBER,
    PARTICIPLE,
    PREPOSITION,
    PRONOUN,
    RELATIVE,
    STOP,
    SUBORDINATOR,
    SYMBOL,
    classify_symbol,
)
from morphdata.numeric.arrays import (
    NO_INDEX,
    Array,
    PrefixCounter,
    TokenPositions,
    hash_text,
    is_among,
)

_NONFINITE = {conjugation.INFINITIVE: INFINITIVE, conjugation.GERUND: GERUND}
_BITS_BY_WORD = {
    **function_words.DETERMINERS,
    **{word: bits for word, (_, bits) in function_words.PRONOUNS.items()},
}
_BITS_BY_WORD |= {
    "lo": function_words.SM,
    "quien": function_words.SINGULAR,
    "quienes": function_words.PLURAL,
    "cuales": function_words.PLURAL,
}
# `decirlos` ends in `los`, and also in `os`.
_CLITICS_BY_LENGTH = sorted(function_words.CLITICS, key=len, reverse=True)
_TENSES = (*conjugation.FINITE, conjugation.PARTICIPLE)


class SpanishVocabulary:
    """Maps a word of simplified text to the integer columns of `SpanishSyntax`."""

    def __init__(self, lexicon: SpanishLexicon):
        self._types = WordTypes(lexicon)
        self.describe = lru_cache(2**18)(self._describe_word)

    def _describe_word(self, word: str) -> tuple[int, ...]:
        if verb := placeholder.parse_placeholder(word):
            category = PARTICIPLE if verb.tense == conjugation.PARTICIPLE else FINITE
            lemma, tense = verb.lemma.lower(), _TENSES.index(verb.tense) + 1
            text = str(verb).lower()
            clitics = hash_text(" ".join(verb.clitics))
            return hash_text(text), hash_text(lemma), category, 0, 0, 0, 0, tense, clitics
        word_type = self._types[word.strip("-–—") or word]
        category, text = _classify_word(word_type), word_type.text
        bits = _BITS_BY_WORD.get(text) or word_type.noun or word_type.adjective
        if not bits and category in (NOUN, NAME, ADJECTIVE):
            bits = _guess_bits_from_ending(text, category == NAME)
        person = function_words.PRONOUNS[text][0] + 1 if text in function_words.PRONOUNS else 0
        ending = next(
            (
                clitic
                for clitic in _CLITICS_BY_LENGTH
                if word_type.nonfinite and text.endswith(clitic)
            ),
            "",
        )
        lemma = text.removesuffix(ending)
        is_ambiguous = bool(word_type.noun and word_type.adjective)
        features = category, bits, word_type.adjective, is_ambiguous, person, 0
        return hash_text(text), hash_text(lemma), *features, hash_text(ending)


def _classify_word(word: WordType) -> int:
    if category := function_words.FUNCTION_WORDS.get(word.text) or classify_symbol(word.text):
        return category
    if word.nonfinite and not word.is_capitalized:
        return _NONFINITE[word.nonfinite]
    if word.adverb and not word.noun:
        return ADVERB
    if word.noun or word.adjective:
        return NOUN if word.noun else ADJECTIVE
    if word.nonfinite:
        return _NONFINITE[word.nonfinite]
    return NOUN if word.text.islower() and not word.is_capitalized else NAME


def _guess_bits_from_ending(text: str, is_name: bool) -> int:
    number = (
        function_words.PLURAL if text.endswith("s") and not is_name else function_words.SINGULAR
    )
    feminine = text.removesuffix("s").endswith(("a", "ión", "iones", "dad", "dade"))
    return number & (function_words.SF | function_words.PF) if feminine else number


class SpanishSyntax(TokenPositions):
    """Each attribute has one entry for each token. `is_unattached` marks possible subjects."""

    def __init__(self, corpus: TokenizedCorpus, vocabulary: SpanishVocabulary):
        super().__init__(corpus)
        rows = np.array([*map(vocabulary.describe, corpus.types), (0,) * 9], np.int64)
        columns = np.ascontiguousarray(rows.T)[:, self.ids]
        self.word, self.lemma, lexical_category, bits, self.adjective = columns[:5]
        is_ambiguous, self.person, self.tense, self.clitics = columns[5:]
        self.category = category = self._disambiguate(
            lexical_category, is_ambiguous.astype(bool), bits
        )
        self.finite = category == FINITE
        self.verbs = np.flatnonzero(self.tense)
        self._find_noun_phrases(bits)
        self._find_verb_groups()
        self.openers = is_among(category, RELATIVE, SUBORDINATOR)
        self.counters = {
            "finite": PrefixCounter(self.finite),
            "openers": PrefixCounter(self.openers),
            "commas": PrefixCounter(category == COMMA),
            "stops": PrefixCounter(category == STOP, 1),
            "free": PrefixCounter(self.is_unattached),
            "heads": PrefixCounter(self.is_head, 6),
            "coordinators": PrefixCounter(category == COORDINATOR, 2),
            "infinitives": PrefixCounter(is_among(category, INFINITIVE, GERUND), 1),
        }

    def match_words(self, *words: str, lemma: bool = False) -> Array:
        column = self.lemma if lemma else self.word
        return np.logical_or.reduce([column == hash_text(word) for word in words])

    def _disambiguate(self, lexical_category: Array, is_ambiguous: Array, bits: Array) -> Array:
        category = lexical_category.copy()
        before, after = category[self.left], category[self.right]
        category[self.match_words("la", "lo", "las", "los") & (after == FINITE)] = CLITIC
        # `el poder`, but not `al poder`.
        has_article = (before == DETERMINER) & (bits & bits[self.left] > 0)
        category[(lexical_category == INFINITIVE) & has_article] = NOUN
        modifies = is_among(before, NOUN, NAME, ADJECTIVE, ADVERB, FINITE, PARTICIPLE)
        unambiguous_noun_follows = (
            (after == NOUN) & ~is_ambiguous[self.right] & (bits & bits[self.right] > 0)
        )
        is_adjective = (lexical_category == NOUN) & (modifies | unambiguous_noun_follows)
        category[is_ambiguous & is_adjective] = ADJECTIVE
        # Without a following noun, a determiner or an adjective heads the phrase: `los que`.
        continues = is_among(category, NOUN, NAME, ADJECTIVE, DETERMINER, NUMBER)
        continues |= (category == PARTICIPLE) & is_among(after, NOUN)
        ends_phrase = ~continues[self.right]
        determined = (before == DETERMINER) | self.match_words("del", "al")[self.left]
        category[(category == DETERMINER) & ends_phrase] = PRONOUN
        category[is_among(category, ADJECTIVE, NUMBER) & determined & ends_phrase] = NOUN
        return category

    def _find_noun_phrases(self, bits: Array) -> None:
        category = self.category
        is_nominal = is_among(category, NOUN, NAME, PRONOUN)
        is_inside = is_among(category, DETERMINER, ADJECTIVE, NUMBER, PARTICIPLE, SYMBOL)
        is_inside |= self.match_words(*function_words.DEGREE_ADVERBS)
        is_inside &= ~((category == PARTICIPLE) & ~is_among(category, DETERMINER)[self.left])
        self.opener = self.find_previous(~is_inside)  # The word before the phrase.
        self.first = np.where(self.opener >= 0, self.opener + 1, self.start)
        self.first[NO_INDEX] = NO_INDEX
        determiner = self.find_previous((category == DETERMINER) | self.match_words("del", "al"))
        self.determiner = np.where(determiner >= self.opener, determiner, NO_INDEX)
        is_apposition = is_among(category, NOUN, NAME)[self.opener] & (self.determiner == NO_INDEX)
        self.is_head = is_nominal & ~(is_apposition & (category != PRONOUN))
        self.is_unattached = self.is_head & (category[self.opener] != PREPOSITION)
        shared_bits = bits & bits[self.determiner]
        determined = np.where(shared_bits, shared_bits, bits[self.determiner])
        self.bits = np.where(self.is_head & (determined > 0), determined, bits)

    def _find_verb_groups(self) -> None:
        category = self.category
        is_verbal = is_among(category, FINITE, PARTICIPLE, INFINITIVE, GERUND)
        is_content = ~is_among(category, ADVERB, CLITIC)
        self.previous, self.next = self.find_previous(is_content), self.find_next(is_content)
        self.clitic_before = (self.word * (category == CLITIC))[self.left]
        is_haber = self.match_words("haber", "habiendo", "habiéndo", "habér", lemma=True)
        self.after_haber = (is_haber & ~self.match_words("vmippn[haber]"))[self.previous]
        # `debe ser aprobado` is one group, whose subject comes before `debe`.
        is_linker = self.match_words("a", "de", "que") & (category[self.right] == INFINITIVE)
        link = np.where(is_linker[self.previous], self.previous[self.previous], self.previous)
        continues = is_verbal & ~self.finite & is_verbal[link]
        self.group_start = np.where(
            continues, self.find_previous(is_verbal & ~continues), self.index
        )
        is_last = is_verbal & ~continues[self.find_next(is_verbal)]
        self.group_end = np.where(is_last | ~is_verbal, self.index, self.find_next(is_last))

    def encode_agreement(self, words: Array) -> Array:
        """Return a code below 128 for the person, number and gender of each of `words`."""
        return np.where(words >= 0, 1 + self.bits[words] + 16 * self.person[words], 0)
