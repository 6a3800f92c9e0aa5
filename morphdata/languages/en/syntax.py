"""A vectorized shallow parser of English, which uses the classes of the aligned target words.

The weights of stored DDAG models depend on its word lists and rules.
"""

import re
from functools import lru_cache

import numpy as np

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.languages.word_classes import (
    ADJECTIVE,
    ADVERB,
    AUXILIARY,
    CLITIC,
    COMMA,
    COORDINATOR,
    DETERMINER,
    FINITE,
    GERUND,
    INFINITIVE,
    NONE,
    NOUN,
    NUMBER,
    OPEN,
    PARTICIPLE,
    PREPOSITION,
    PRONOUN,
    RELATIVE,
    STOP,
    SUBORDINATOR,
    SYMBOL,
    TO,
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

_WORDS_BY_CLASS = {
    AUXILIARY: """am is are was were be been being have has had having do does did will
        would shall should can could may might must ought cannot 'm 're 's 've 'd 'll don doesn didn
        isn aren wasn weren haven hasn hadn won wouldn shouldn couldn mustn ca wo don't doesn't
        didn't isn't aren't wasn't weren't haven't hasn't won't can't i'm it's""",
    ADVERB: """not 't n't never also always often just still already ever even now then
        therefore thus however very too quite rather almost soon again here all both please indeed
        perhaps""",
    PRONOUN: """i we you he she it they there me us him them one someone somebody
        something anyone anybody anything everyone everybody everything nobody nothing none""",
    CLITIC: """myself ourselves yourself yourselves himself herself itself themselves
        oneself""",
    DETERMINER: """the a an this these those my our your his her its their some any no
        each every many much several such other another most few""",
    PREPOSITION: """of in on at by for with from into about over under between among
        against through during without within towards toward upon per than across via like""",
    TO: "to",
    COORDINATOR: "and or but nor",
    RELATIVE: "that which who whom whose what",
    SUBORDINATOR: """if because although though when where while whilst as since unless
        until whether how why so before after once""",
}
FUNCTION_WORDS = {
    word: category for category, words in _WORDS_BY_CLASS.items() for word in words.split()
}
# The usual person index of each pronoun's verb: 1 to 6 for 1S, 2S, 3S, 1P, 2P and 3P.
_PERSONS = {"i": 1, "you": 2, "he": 3, "she": 3, "it": 3, "we": 4, "they": 6}
_OBJECTS = {"me", "us", "him", "her", "them"}
_BE = ("am", "is", "are", "was", "were", "be", "been", "being", "'m", "'re")
_STEMS = dict.fromkeys(_BE, "be") | dict.fromkeys(["has", "had", "having", "'ve"], "have")
_STEMS |= dict.fromkeys(["does", "did"], "do")
_PLURALS = {"people", "men", "women", "children", "these", "those", "many", "few", "several"}
BARE, SUFFIX_S, SUFFIX_ED, SUFFIX_ING, CAPITALIZED, CAPITALIZED_S = range(1, 7)


@lru_cache(2**18)
def _describe_word(word: str) -> tuple[int, ...]:
    text = word.lower()
    adverb = ADVERB if text.endswith("ly") and len(text) > 5 and word.islower() else NONE
    category = FUNCTION_WORDS.get(text) or classify_symbol(text) or adverb or OPEN
    is_plural = text in _PLURALS or bool(re.search(r"\w[^siu]s$", text))
    if word[0].isupper() and category == OPEN:
        shape = CAPITALIZED_S if is_plural else CAPITALIZED
    else:
        shape = SUFFIX_S if is_plural else SUFFIX_ING if text.endswith("ing") else BARE
        shape = SUFFIX_ED if re.search(r"\w\w(ed|en|wn|ght|de|lt|pt)$", text) else shape
    stem = _STEMS.get(text) or re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", text)
    return (
        hash_text(text),
        hash_text(stem),
        category,
        shape,
        _PERSONS.get(text, 0),
        text in _OBJECTS,
    )


class EnglishSyntax(TokenPositions):
    """Each attribute has one entry for each token. `is_unattached` marks possible subjects."""

    def __init__(self, sentences: TokenizedCorpus):
        super().__init__(sentences)
        rows = np.array([*map(_describe_word, sentences.types), (0,) * 6], np.int64)
        columns = np.ascontiguousarray(rows.T)[:, self.ids]
        self.word, self.stem, self.lexical_category, self.shape, self.person, self.is_object = (
            columns
        )

    def match_words(self, *words: str) -> Array:
        return np.logical_or.reduce([self.word == hash_text(word) for word in words])

    def analyze(self, aligned_category: Array) -> None:
        """Find verb groups and their subjects, given the classes of the aligned target words."""
        self.category = category = self._disambiguate(aligned_category)
        is_verbal = is_among(category, AUXILIARY, FINITE, PARTICIPLE, INFINITIVE, GERUND, TO)
        self.previous = self.find_previous(category != ADVERB)
        self.next = self.find_next(category != ADVERB)
        # `we have always tried to help` is one group, and so is `have we tried`.
        is_inverted = (self.person[self.previous] > 0) & (
            category[self.previous[self.previous]] == AUXILIARY
        )
        is_inverted &= is_among(category, NONE, STOP, SUBORDINATOR, RELATIVE, COMMA)[
            self.previous[self.previous[self.previous]]
        ]
        is_tensed = self.match_words(
            "is", "are", "was", "were", "has", "will", "would", "must", "should", "can"
        )
        continues = is_verbal & (is_verbal[self.previous] | is_inverted) & ~is_tensed
        self.starts_group = is_verbal & ~continues
        self.group_start = np.where(continues, self.find_previous(self.starts_group), self.index)
        is_last = is_verbal & ~continues[self.find_next(is_verbal)]
        self.group_end = np.where(is_last | ~is_verbal, self.index, self.find_next(is_last))
        self.finite = self.starts_group & is_among(category, AUXILIARY, FINITE)
        self.pronoun = self.word * (category == PRONOUN)
        self._find_subjects()
        self.counters = {
            "finite": PrefixCounter(self.finite),
            "openers": PrefixCounter(is_among(category, RELATIVE, SUBORDINATOR)),
            "commas": PrefixCounter(category == COMMA),
            "free": PrefixCounter(self.is_unattached),
            "stops": PrefixCounter(category == STOP, 1),
        }

    def _disambiguate(self, aligned: Array) -> Array:
        category = self.lexical_category.copy()
        before = category[self.find_previous(category != ADVERB)]
        is_open = category == OPEN
        is_verb = is_among(aligned, FINITE, PARTICIPLE, INFINITIVE, GERUND)
        is_verb &= ~is_among(category, DETERMINER)[self.left]
        category[is_open] = NOUN
        category[is_open & (aligned == ADJECTIVE)] = ADJECTIVE
        category[is_open & (aligned == ADVERB)] = ADVERB
        after_auxiliary = is_open & (before == AUXILIARY) & ~is_among(aligned, NOUN, ADJECTIVE)
        category[after_auxiliary] = PARTICIPLE
        category[is_open & (before == TO) & (aligned != NOUN) & (self.shape == BARE)] = INFINITIVE
        category[is_open & is_verb] = aligned[is_open & is_verb]
        category[is_open & self.match_words("i", "we", "he", "she", "they")[self.left]] = FINITE
        after = category[self.right]
        category[(category == TO) & is_among(after, DETERMINER, NOUN, ADJECTIVE, PRONOUN)] = (
            PREPOSITION
        )
        is_possessive = (
            self.match_words("'s")
            & (category[self.left] == NOUN)
            & is_among(after, NOUN, ADJECTIVE)
        )
        category[is_possessive] = DETERMINER
        is_standalone = ~is_among(after, NOUN, ADJECTIVE, DETERMINER, NUMBER, PARTICIPLE, ADVERB)
        category[(category == DETERMINER) & is_standalone] = PRONOUN
        return category

    def _find_subjects(self) -> None:
        category = self.category
        self.is_head = (category == PRONOUN) | ((category == NOUN) & (category[self.right] != NOUN))
        is_inside = is_among(category, NOUN, ADJECTIVE, DETERMINER, NUMBER, SYMBOL)
        opener = self.find_previous(~is_inside | self.is_head & ~self.match_words("'s")[self.right])
        self.opener = np.where(category == PRONOUN, self.left, opener)
        self.is_unattached = (
            self.is_head & (category[self.opener] != PREPOSITION) & (self.is_object == 0)
        )
        start = self.group_start
        before, after = self.previous[start], self.next[start]
        subject = self.find_previous(self.is_unattached)[start]
        is_relative = category[before] == RELATIVE
        subject = np.where(is_relative, self.find_previous(self.is_head)[start], subject)
        is_question = (
            (category[start] == AUXILIARY) & (self.person[after] > 0) & (self.person[before] == 0)
        )
        is_existential = self.match_words("there")[before]
        subject = np.where(
            is_question | is_existential, self.find_next(self.is_head)[start], subject
        )
        # A coordinated verb shares the subject of the verb before it.
        previous_subject = subject[self.find_previous(self.finite)[start]]
        self.subject = np.where(
            (category[before] == COORDINATOR) & (previous_subject >= 0), previous_subject, subject
        )
        self.subject[NO_INDEX] = NO_INDEX

    def is_passive(self, verbs: Array) -> Array:
        end = self.group_end[verbs]
        after_be = self.stem[self.previous[end]] == hash_text("be")
        return after_be & (self.shape[end] != SUFFIX_ING) & (end != self.group_start[verbs])
