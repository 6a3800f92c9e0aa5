"""Rules that decide from its neighbors whether a word is a verb, and which.

They define the placeholders of stored models, so the shared tagger cannot replace them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ddag_morph.english_spanish import word_lists
from ddag_morph.english_spanish.conjugation import IMPERATIVE, INFINITIVE
from ddag_morph.english_spanish.word_lists import LEMMA_RANKS
from ddag_morph.english_spanish.word_types import Verb, WordType
from morphdata.languages.es import function_words

_OPENERS = function_words.RELATIVES | function_words.SUBORDINATORS | word_lists.SENTENCE_STARTS
# Frozen with the stored models, and therefore not `Spanish.copulas`.
_PARTICIPLE_GOVERNORS = ("ser", "estar", "quedar", "ver")
_WINDOW_SIZE = 12
_THIRD_PERSON = 0b100100


@dataclass(slots=True)
class Context:
    """A word in a line that is padded with two periods at each end."""

    line: Sequence[WordType]
    verbs: Sequence[Verb | None]  # The decisions so far.
    index: int

    def get_word(self, offset: int) -> str:
        return self.line[self.index + offset].text

    @property
    def starts_sentence(self) -> bool:
        return self.get_word(-1) in word_lists.SENTENCE_STARTS or (
            not self.get_word(-1)[0].isalnum() and (self.get_word(-2) in word_lists.SENTENCE_STARTS)
        )

    @property
    def looks_like_name(self) -> bool:
        word, before = self.line[self.index], self.line[self.index - 1]
        # `título VI` is no verb, but `LO VI` is.
        is_acronym = (
            word.is_uppercase
            and len(word.text) < 4
            and not (before.is_uppercase or self.line[self.index + 1].is_uppercase)
        )
        return is_acronym or (word.is_capitalized and before.text[0].isalnum())

    @property
    def is_in_phrase(self) -> bool:
        word = self.get_word(0)
        return (self.get_word(-1), word) in word_lists.FIXED_EXPRESSIONS or (
            word,
            self.get_word(1),
        ) in word_lists.FIXED_EXPRESSIONS

    def clause_has_verb(self) -> bool:
        """Whether another finite verb is between the nearest clause openers."""
        for index in range(self.index - 1, max(0, self.index - _WINDOW_SIZE), -1):
            if (verb := self.verbs[index]) and not verb.is_participle:
                return True
            if self.line[index].text in _OPENERS:
                break
        for word in self.line[self.index + 1 : self.index + _WINDOW_SIZE]:
            if word.text in _OPENERS or word.text in function_words.COORDINATORS:
                break
            if _is_unambiguous_finite(word):
                return True
        return False


def _is_unambiguous_finite(word: WordType) -> bool:
    is_unambiguous = (
        not (word.has_nonverbal_analysis or word.participles)
        or word.text in word_lists.USUALLY_VERBS
    )
    return bool(word.finite) and is_unambiguous and not word.is_capitalized


def score_finite(context: Context) -> float:
    """Score the current word as a finite verb. A positive score means that it probably is one."""
    word = context.line[context.index]
    verb = word.finite[0].placeholder
    is_frequent = verb.lemma.lower() in LEMMA_RANKS
    if context.looks_like_name or context.is_in_phrase or word.text in function_words.VERB_ADVERBS:
        return -9
    if word.text in word_lists.RARELY_VERBS and not _is_subjunctive_fuera(context):
        prior = -4.0
    elif word.text in word_lists.USUALLY_VERBS:
        prior = 3.0
    elif word.has_nonverbal_analysis or word.participles or word.nonfinite:
        prior = 0.0 if is_frequent else -1.5
        prior -= 0.0 if word.finite[0].classes & _THIRD_PERSON else 1.0
        # Few nouns end like a plural verb or a past tense.
        prior += 2.0 if word.finite[0].classes > 0b111 or word.text[-1] in "éíó" else 0.0
    elif word.is_capitalized and not is_frequent and not verb.clitics:
        prior = 1.0
    else:
        return 6 + min(0, _score_left_context(context, word) + 3) * 2
    return prior + _score_left_context(context, word) + _score_right_context(context, word)


def _is_subjunctive_fuera(context: Context) -> bool:
    return context.get_word(0) == "fuera" and context.get_word(1) not in ("de", "del", ".", ",")


def _score_left_context(context: Context, word: WordType) -> float:
    before, earlier = context.line[context.index - 1], context.get_word(-2)
    nominal_bits = word.noun | word.adjective | sum(verb.classes for verb in word.participles[:1])
    if before.text in function_words.BOUND_DETERMINERS and before.text not in ("dicho", "tu", "mi"):
        return -5.5 if before.text == "el" and not nominal_bits and word.text[-1] in "óán" else -9
    if before.text in function_words.PREPOSITIONS and before.text not in (
        "según",
        "hasta",
        "bajo",
        "salvo",
    ):
        return -9 if word.text[-1] not in "óáé" else -3
    if before.text in function_words.CLITICS:
        if before.text not in function_words.ARTICLES and before.text != "lo":
            return 7
        if (
            earlier in ("no", "yo", "se", "me", "te", "nos")
            and word.text not in word_lists.RARELY_VERBS
        ):
            return 4
        agrees_with_article = nominal_bits & function_words.ARTICLES.get(before.text, 0) or (
            before.text == "lo" and (word.adjective or word.participles)
        )
        return (
            -5
            if agrees_with_article
            or (earlier in function_words.PREPOSITIONS and before.text != "lo")
            else 2.5
        )
    if before.text in function_words.PRONOUNS and before.text not in ("todo", "uno"):
        agrees = any(
            verb.classes >> function_words.PRONOUNS[before.text][0] & 1 for verb in word.finite
        )
        return 3 if agrees and earlier not in function_words.PREPOSITIONS else -0.5
    if function_words.DETERMINERS.get(before.text, 0) & nominal_bits or (
        before.text[0].isdigit() and word.noun > 3
    ):
        return -2.5 if word.text in ("es", "son", "era", "hemos") else -5
    if before.text in function_words.DEGREE_ADVERBS and (
        word.adjective or word.adverb or word.noun
    ):
        return -2.5
    if before.text == "no":
        return 0.5 if word.adjective or word.participles else 5
    if before.text in ("qué", "como"):
        return -1.5 if nominal_bits else 1
    if before.text in function_words.RELATIVES or before.text in function_words.SUBORDINATORS:
        return 2.5
    if context.verbs[context.index - 1] or before.nonfinite:
        return -2.5
    clause_score = (
        0.0 if word.text in word_lists.USUALLY_VERBS else -1.5 if context.clause_has_verb() else 1.0
    )
    if before.text in function_words.VERB_ADVERBS:
        return clause_score + 1
    if before.text in function_words.COORDINATORS or before.text == ",":
        return clause_score / 2 - 0.5
    if context.starts_sentence:
        return max(clause_score, -0.5)
    if (word.adjective or word.participles) and nominal_bits & (before.noun | before.adjective):
        return clause_score - 2.5
    if word.noun & before.adjective and not before.noun and earlier in function_words.DETERMINERS:
        return -4
    if word.noun & before.adjective and (
        earlier in function_words.DETERMINERS or earlier in function_words.PREPOSITIONS
    ):
        return clause_score - 2.5
    return clause_score if word.finite[0].classes & _THIRD_PERSON else clause_score - 1


def _score_right_context(context: Context, word: WordType) -> float:
    after = context.line[context.index + 1]
    if (
        word.text in function_words.PREPOSITIONS
        or word.text in function_words.DETERMINERS
        or word.text == "como"
    ):
        return -1.5
    if after.text in ("de", "del"):
        return -1
    if _is_unambiguous_finite(after) or after.text in ("se", "no"):
        return -2
    if (
        after.text in function_words.DETERMINERS
        or after.text in function_words.PRONOUNS
        or after.nonfinite == INFINITIVE
    ):
        return 1.5
    if after.adjective & word.noun and not after.noun:
        return -1
    if after.text in ("que", "a", "en", "con") or after.adverb or after.noun:
        return 0.75
    return -0.25


def score_participle(context: Context) -> float:
    """Score the current word as a participle, verbal or adjectival."""
    word, before = context.line[context.index], context.line[context.index - 1]
    verb = context.verbs[context.index - 1]
    governor = verb.placeholder.lemma.lower() if verb else ""
    if context.looks_like_name:
        return -9
    if word.participles[0].classes == function_words.SM and (
        (governor == "haber" and before.text != "hay")
        or before.text.startswith(("haber", "habiendo", "habiéndo", "habér"))
    ):
        return 9
    classes, after = word.participles[0].classes, context.line[context.index + 1]
    before_noun = bool(after.noun & classes) and not after.other
    if context.is_in_phrase or word.text.startswith("demasiad"):
        return -9
    if word.text in function_words.DETERMINERS and before_noun:
        return -9
    score = -0.5 if word.noun or word.other else 0.5 if word.has_nonverbal_analysis else 2.0
    score = -2.0 if word.text in word_lists.USUALLY_NOUNS else score
    has_determiner = (
        function_words.DETERMINERS.get(before.text, 0) & classes and before.text != "todo"
    )
    if has_determiner or before.text in function_words.PREPOSITIONS:
        return score + (before_noun and not after.adjective) - (not before_noun) * 3
    opens_clause = after.text in function_words.PRONOUNS and context.starts_sentence  # `Dicho esto`
    if governor in _PARTICIPLE_GOVERNORS or before.text in (
        *_PARTICIPLE_GOVERNORS,
        "siendo",
        "verse",
    ):
        score += (
            2.25 if word.text not in word_lists.USUALLY_NOUNS or after.text in ("en", "con") else 2
        )
    elif classes & before.noun and not (before.adjective or before.other or verb):
        score += 2.25
    elif (
        before.adverb
        or classes & (before.adjective | before.noun)
        or verb
        or before_noun
        or opens_clause
    ):
        score += 1
    return score + (context.get_word(1) == "por") * 1.5


def select_finite_analysis(context: Context) -> Verb:
    verbs = context.line[context.index].finite
    lemmas = {verb.placeholder.lemma.lower(): verb for verb in reversed(verbs)}
    if "ir" in lemmas and "ser" in lemmas:
        is_reflexive = context.get_word(-1) in ("se", "me", "te", "nos", "os")
        return lemmas[
            "ir" if is_reflexive or context.get_word(1) in ("a", "al", "hacia") else "ser"
        ]
    if (
        "sentir" in lemmas
        and "sentar" in lemmas
        and context.get_word(1) in ("en", "a", "aquí", "junto")
    ):
        return lemmas["sentar"]
    best = verbs[0].placeholder
    if best.tense == IMPERATIVE and not best.clitics and not _may_be_imperative(context):
        return next((verb for verb in verbs if verb.placeholder.tense != IMPERATIVE), verbs[0])
    imperatives = [verb for verb in verbs if verb.placeholder.tense == IMPERATIVE]
    if imperatives and _may_be_imperative(context):
        is_request = "¡" in (context.get_word(-1), context.get_word(-2)) or any(
            word.text == "favor" for word in context.line[context.index - 2 : context.index + 12]
        )
        for imperative in imperatives:
            lemma = imperative.placeholder.lemma.lower()
            is_same_lemma = imperative.placeholder.lemma == best.lemma
            if is_same_lemma and best.tense == "SP":
                return imperative
            is_listed = lemma in word_lists.IMPERATIVE_LEMMAS or (
                is_request and is_same_lemma and lemma not in ("estar", "parecer")
            )
            if (
                is_listed
                and imperative.classes == 0b10
                and context.get_word(0) not in ("hace", "dice", "va")
            ):
                return imperative
    return verbs[0]


def _may_be_imperative(context: Context) -> bool:
    is_polite = "favor" in (context.get_word(-1), context.get_word(-2))
    return (context.starts_sentence or is_polite) and "¿" not in (
        context.get_word(-1),
        context.get_word(-2),
    )
