"""Classify the words of an Italian sentence by whether they carry feminine agreement.

Many feminine forms are also nouns or verbs (`politica`, `porta`, `continua`), so each is classified
by its context. A form that may be a noun is kept: `porto` is not the masculine of `porta`.
"""

from enum import StrEnum
from typing import NamedTuple

from morphdata.languages.it import word_lists
from morphdata.languages.it.lexicon import ItalianLexicon, WordInfo

_OPENING_PUNCTUATION = {'"', "'", "«", "“", "("}


class Outcome(StrEnum):
    DETERMINER = "changed: article, preposition or determiner"
    PRONOUN = "changed: pronoun"
    ADJECTIVE = "changed: adjective or participle"
    PERSON = "changed: noun of either gender"
    NOUN = "kept: feminine noun"
    AMBIGUOUS = "kept: could be an adjective, but read as another word"
    UNMARKED = "kept: not feminine"
    UNKNOWN = "kept: not in the lexicon, ends in -a or -e"
    OTHER = "kept: not in the lexicon, other ending"


class _Context(NamedTuple):
    head_numbers: str = ""  # S or P, for the feminine noun that was just read.
    is_head_ambiguous: bool = False  # That noun could be an adjective, followed by the actual noun.
    is_detached: bool = False  # A conjunction, comma or verb follows that noun.
    expects_noun: bool = False
    follows_copula: bool = False


_EMPTY_CONTEXT = _Context()


class AgreementClassifier:
    """Call `classify_word` for each word and `skip_punctuation` for each other token, in order."""

    def __init__(self, tokens: list[str], lexicon: ItalianLexicon):
        self.tokens, self.lexicon = tokens, lexicon
        # The padding also serves the negative indices before the first word.
        self.words = [*map(str.lower, tokens), "", ""]
        self.word_infos = list(map(lexicon.get_word_info, self.words))
        self.context = _EMPTY_CONTEXT
        self.last_adjective_index: int | None = None

    def skip_punctuation(self, index: int) -> None:
        token = self.words[index]
        if (
            token in (",", "-", "/")
            and self.context.head_numbers
            and self.last_adjective_index == index - 1
        ):
            self.context = self.context._replace(is_detached=True)
        elif not (self.context.expects_noun and (token in _OPENING_PUNCTUATION or token.isdigit())):
            self.context = _EMPTY_CONTEXT

    def classify_word(self, index: int) -> tuple[str | None, Outcome]:
        """Return the word's masculine form, or None if it is kept, and the outcome."""
        word, info = self.words[index], self.word_infos[index]
        if word in word_lists.PRONOUNS:
            self.context = _EMPTY_CONTEXT
            return word_lists.PRONOUNS[word][0], Outcome.PRONOUN
        if word in word_lists.DETERMINERS:
            return self._classify_determiner(index)
        if word in word_lists.AUXILIARY_PARTICIPLES:
            self.context = _Context(follows_copula=not self._is_existential(index - 1))
            return word_lists.AUXILIARY_PARTICIPLES[word][0], Outcome.ADJECTIVE
        if info.masculine and word not in word_lists.INVARIABLE and self._is_adjective(index):
            self._consume_adjective(index, info.number)
            return info.masculine, Outcome.ADJECTIVE
        if masculine := self.lexicon.replace_feminine_enclitic(word):
            self.context = _Context(follows_copula=True)  # As in `renderla pubblica`.
            if word.endswith("le") and word.startswith(word_lists.DATIVE_STEMS):
                masculine = word[:-2] + "gli"
            return masculine, Outcome.PRONOUN
        if self._consume_other_word(index):
            return info.masculine_noun, Outcome.PERSON if info.masculine_noun else Outcome.NOUN
        if info.is_listed:
            return None, Outcome.AMBIGUOUS if info.masculine else Outcome.UNMARKED
        return None, Outcome.UNKNOWN if word.endswith(("a", "e")) else Outcome.OTHER

    def _classify_determiner(self, index: int) -> tuple[str, Outcome]:
        word = self.words[index]
        forms = word_lists.DETERMINERS[word]
        next_index = index + 1 + (self.words[index + 1] in _OPENING_PUNCTUATION)
        if word in ("la", "le") and self._is_verb_after_clitic(next_index):
            self.context = _EMPTY_CONTEXT
            is_dative = word == "le" and self.words[next_index].startswith(word_lists.DATIVE_STEMS)
            return "gli" if is_dative else forms[-1], Outcome.PRONOUN
        if self._is_standalone(word, next_index):
            self.context = _Context(
                head_numbers="P" if word[-1] == "e" else "S", is_head_ambiguous=True
            )
            return forms[-1], Outcome.PRONOUN
        self.context = _Context(expects_noun=True)
        # The next word may change too, but never in its first letters.
        form_index = word_lists.classify_onset(self.words[next_index]) if len(forms) > 1 else 0
        return forms[form_index], Outcome.DETERMINER

    def _is_verb_after_clitic(self, index: int) -> bool:
        word, info = self.words[index], self.word_infos[index]
        if word in word_lists.VERBS or word in word_lists.COPULAS or word == "si":
            return True
        if (
            info.noun_numbers
            or word in word_lists.DETERMINERS
            or word in word_lists.UNMARKED_DETERMINERS
        ):
            return False
        if info.masculine or info.is_function_word or info.is_adverb:
            return False
        return (word.isalpha() and self.tokens[index].islower()) and (
            self.words[index - 2] in word_lists.CLITICS
            or word.endswith(word_lists.VERB_ENDINGS)
            or (not info.is_adjective and self.lexicon.can_be_finite(word))
        )

    def _is_standalone(self, word: str, next_index: int) -> bool:
        """Return whether a determiner is a pronoun here, or an adjective after its noun."""
        following, info = self.words[next_index], self.word_infos[next_index]
        if (
            word.startswith(("stess", "propri", "bell", "buon", "alcuna"))
            and self.context.head_numbers
        ):
            return not self.context.is_detached and not info.noun_numbers
        if not word.startswith(("bell", "buona", "quell", "una", "alcuna", "nessuna", "ciascuna")):
            return False
        if info.noun_numbers and following not in word_lists.COPULAS:
            return False
        if word.startswith("quell") and info.is_adjective:
            return not self.word_infos[next_index + 1].noun_numbers
        is_modifier = info.is_adjective or following.endswith(("a", "e")) or following == "più"
        is_verb = following in word_lists.COPULAS or following in word_lists.VERBS
        ends_phrase = info.is_function_word or following in word_lists.DETERMINERS or is_verb
        return (
            not following[:1].isalnum()
            or (ends_phrase and not self._is_possessive(next_index))
            or (info.is_listed and not is_modifier and following != "loro")
        )

    def _is_possessive(self, index: int) -> bool:
        """Detect a determiner that can follow an article: `una sua`, `quella stessa`."""
        return len(word_lists.DETERMINERS.get(self.words[index], ())) == 1

    def _is_adjective(self, index: int) -> bool:
        """Disambiguate a form that can be a feminine adjective or participle."""
        info, next_info, context = self.word_infos[index], self.word_infos[index + 1], self.context
        agrees = info.number in context.head_numbers
        precedes_noun = (
            info.number in next_info.noun_numbers
            and self.words[index + 1] not in word_lists.INVARIABLE
        )
        is_prenominal = precedes_noun and info.lemma in word_lists.PRENOMINAL
        if info.is_adverb:  # `prima`
            return context.expects_noun or is_prenominal
        if context.expects_noun:
            return (
                not info.noun_numbers
                or is_prenominal
                or (precedes_noun and not next_info.is_adjective)
            )
        if context.follows_copula:
            heads_phrase = next_info.is_adjective or (
                not info.is_participle and self.words[index + 1].startswith(("di", "del"))
            )
            return self.words[index] != "porta" and not (info.noun_numbers and heads_phrase)
        is_name = index > 0 and self.tokens[index].istitle() and self.tokens[index - 1].isalpha()
        if (is_name and not agrees and not precedes_noun) or self._is_verb(
            index, agrees, precedes_noun
        ):
            return False
        if not info.noun_numbers or is_prenominal:
            return True
        if context.is_detached:  # `economica e politica`, but not `economica e politica estera`
            heads_phrase = next_info.is_adjective or self.words[index + 1] == "di"
            return (
                agrees
                and self.last_adjective_index == index - 2
                and not (info.is_participle or heads_phrase)
            )
        return agrees and not (context.is_head_ambiguous and info.is_participle)

    def _is_verb(self, index: int, agrees: bool, precedes_noun: bool) -> bool:
        previous, word, following = (self.words[index + offset] for offset in (-1, 0, 1))
        info = self.word_infos[index]
        if word in word_lists.PREDOMINANT_VERBS or previous in word_lists.CLITICS:
            return True
        if not agrees and self.lexicon.is_infinitive(word):  # An infinitive, such as `dire`.
            return True
        if not self.lexicon.can_be_finite(word):
            return previous == "voi" and word.endswith(("ate", "ite"))
        if word == "continua" and following in ("a", "ad"):
            return True
        if agrees or precedes_noun:
            return following in word_lists.ARTICLES and not precedes_noun
        is_graded = previous in ("più", "meno", "molto", "troppo") or previous.endswith("mente")
        has_object = following in word_lists.ARTICLES or following == "che"
        return (
            has_object
            or previous in ("che", "non")
            or not (info.is_participle or is_graded or previous in word_lists.CONJUNCTIONS)
        )

    def _is_existential(self, index: int) -> bool:
        return self.words[index - 1] in ("ci", "vi", "c'", "v'")

    def _consume_adjective(self, index: int, number: str) -> None:
        self.last_adjective_index = index
        if self.context.follows_copula:
            self.context = _Context(head_numbers=number, is_detached=True)
        elif self.context.is_detached:
            self.context = self.context._replace(is_detached=False, is_head_ambiguous=True)

    def _consume_other_word(self, index: int) -> bool:
        """Update the context for a word that is kept. Return whether it is a feminine noun here."""
        word, info, context = self.words[index], self.word_infos[index], self.context
        can_be_noun = bool(info.noun_numbers) and (context.expects_noun or not info.is_adverb)
        if word in word_lists.COPULAS and not context.expects_noun:
            self.context = _Context(follows_copula=not self._is_existential(index))
        elif word in word_lists.UNMARKED_DETERMINERS:
            self.context = _Context(expects_noun=True)
        elif word in word_lists.CONJUNCTIONS:
            self.context = context._replace(is_detached=True)
        elif _is_unmarked_adjective(info) and (context.head_numbers or not can_be_noun):
            self._consume_adjective(index, context.head_numbers)
        elif _is_unmarked_adjective(info) and self.word_infos[index + 1].noun_numbers:
            self.context = _Context(expects_noun=True)  # `grandi somme`
        elif can_be_noun:
            self.context = _Context(
                head_numbers=info.noun_numbers, is_head_ambiguous=info.is_adjective
            )
            return True
        elif info.is_adverb or word.endswith("mente") or word == "loro":
            self.context = context._replace(is_head_ambiguous=True)
        elif context.expects_noun and not info.is_listed and word[-1] in "aeà":
            self.context = _Context(head_numbers="SP", is_head_ambiguous=True)
        else:
            self.context = _EMPTY_CONTEXT
        return False


def _is_unmarked_adjective(info: WordInfo) -> bool:
    return info.is_adjective and not info.masculine and not info.is_function_word
