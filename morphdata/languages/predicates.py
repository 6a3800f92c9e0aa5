"""Inflect the adjectives, participles and nouns that agree with the speaker or the addressee."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from morphdata.languages.base import WordSet
from morphdata.languages.editing import (
    ConversionError,
    EditableSentence,
    Target,
    Word,
    WordAnalysis,
    find_form,
)
from morphdata.languages.tokens import ADJECTIVAL_TAGS, FINITE, INFINITIVE, PARTICIPLE
from morphdata.lexicon.feature_bundles import format_bundle, is_unifiable

# A noun phrase, or a single adjective or participle. The head is None for the latter.
type Predicate = tuple[list[Word], Word | None]

_COLUMNS = (("Masc", "Sing"), ("Fem", "Sing"), ("Masc", "Plur"), ("Fem", "Plur"))


class PredicateRules:
    """The rules for one sentence. A language refines them in its `predicates.Predicates`.

    The defaults describe a language that is known only by its lexicon. Words are in lowercase.
    """

    has_plural_polite_form = False  # Whether one polite pronoun addresses one person or several.
    copulas: WordSet = frozenset()  # Lemmas.
    adjective_copulas: WordSet = frozenset()  # Those of `copulas` whose noun phrase is an object.
    reflexive_copulas: WordSet = frozenset()  # Copulas only with a reflexive pronoun.
    object_copulas: WordSet = frozenset()  # Lemmas whose predicative describes their object.
    perfect_auxiliaries: WordSet = frozenset()  # Their participle does not agree with the subject.
    object_control_verbs: WordSet = frozenset()  # Their object is the subject of an infinitive.
    infinitive_markers: WordSet = frozenset()
    conjunctions: WordSet = frozenset()
    adverbs: WordSet = frozenset()  # May precede a predicative, whatever their tag.
    clitics: WordSet = frozenset()
    speaker_clitics: WordSet = frozenset()
    addressee_enclitics: WordSet = frozenset()  # Reflexives that are not tokens.
    third_person_reflexives: WordSet = frozenset()
    relatives: WordSet = frozenset()  # Relative pronouns that can be a subject.
    superlative_markers: WordSet = frozenset()  # After a repeated article, as in `le plus`.
    invariable_words: WordSet = frozenset()  # Adjectives that are adverbs after a verb.
    depictives: WordSet = frozenset()  # Adjectives that describe the subject after any verb.
    speaker_formulas: WordSet = frozenset()  # Lemmas or forms that imply `I am`, as `sorry` does.
    addressee_formulas: WordSet = frozenset()
    # Words by gender and number, in the order of _COLUMNS. They take precedence over the lexicon.
    determiners: ClassVar[Sequence[Sequence[str]]] = ()
    pronouns: ClassVar[Sequence[Sequence[str]]] = ()
    adjectives: ClassVar[Sequence[Sequence[str]]] = ()
    feminine_nouns: ClassVar[Mapping[str, str]] = {}  # By masculine lemma, if the lemmas differ.

    def __init__(self, sentence: EditableSentence):
        self.sentence = sentence

    def convert_speaker(self, target: Target) -> None:
        words, clitics = self.sentence.words, self.speaker_clitics
        for verb, is_certain in self.find_speaker_verbs():
            predicates = list(self.find_subject_predicates(verb, clitics))
            is_past = len(verb.analyses) == 1 and verb.analyses[0].get_values("gender")
            for predicate in predicates + [([verb], None)] * bool(is_past):
                if "Sing" in _get_numbers(predicate):
                    self._convert_predicate(predicate, target, None if is_certain else verb)
        for word in words:
            predicates = list(self.find_formula(word, self.speaker_formulas))
            if word.lower in clitics:
                predicates += self.find_object_predicates(word)
            for predicate in [*predicates, *self.find_appositions(word, "1")]:
                if "Sing" in _get_numbers(predicate):
                    self._convert_predicate(predicate, target, None)

    def convert_addressee(self, target: Target) -> None:
        """The words of the addressee must have their `role`."""
        reflexives = frozenset(
            item.lower for item in self.sentence.words if item.role == "reflexive"
        )
        reflexives |= self.addressee_enclitics
        for word in self.sentence.words:
            predicates = list(self.find_formula(word, self.addressee_formulas))
            if word.role in ("verb", "imperative"):
                predicates += self.find_subject_predicates(word, reflexives)
            elif word.role == "object":
                predicates += self.find_object_predicates(word)
            if word.register.is_formal and target.number is None and self.has_plural_polite_form:
                self.sentence.is_plural |= any(
                    _get_numbers(item) == {"Plur"} for item in predicates
                )
            for predicate in [*predicates, *self.find_appositions(word, "2")]:
                self._convert_predicate(predicate, target, word if word.is_ambiguous else None)

    # Hooks

    def find_speaker_verbs(self) -> Iterator[tuple[Word, bool]]:
        """Yield each verb whose subject may be the speaker, and whether it certainly is."""
        for word in self.sentence.words:
            if word.tag != FINITE:
                continue
            if word.controller:
                if _is_first_singular_pronoun(word.controller):
                    yield word, True
            elif word.get_verbs("1", "Sing"):
                yield word, not word.get_verbs("3", "Sing")

    def is_copula(self, verb: Word, is_reflexive: bool) -> bool:
        return verb.has_lemma(self.copulas) or (
            is_reflexive and verb.has_lemma(self.reflexive_copulas)
        )

    def has_participle_agreement(self, participle: Word, is_reflexive: bool) -> bool:
        """Whether a participle that follows a copula agrees with the subject."""
        return True

    def find_idiom_complement(self, verb: Word, word: Word) -> Word | None:
        """Return the start of the predicative, if `verb` and `word` begin a copular idiom."""
        return None

    def find_appositions(self, word: Word, person: str) -> Iterator[Predicate]:
        """Yield what agrees with `word` outside a predicate, if `word` denotes that person."""
        return iter(())

    def adjust_spelling(self) -> None:
        """Apply elision and contraction around the replaced words."""

    def get_verb(self, word: Word) -> Word:
        """Return `word` as a verb, without the pronouns that are attached to it."""
        return word

    def is_person(self, noun: Word) -> bool:
        """Whether a noun that is the same in both genders can denote a person."""
        return True

    # Finding predicates

    def find_subject_predicates(self, verb: Word, reflexives: WordSet) -> Iterator[Predicate]:
        """Follow the auxiliaries and infinitives after `verb` to its subject's predicatives."""
        if not self.copulas:
            yield from self._find_adjacent_adjective(verb)
            return
        is_reflexive = False
        while True:
            clitics = self._list_clitics(verb)
            is_reflexive |= not clitics.isdisjoint(reflexives)
            stem, word = self.get_verb(verb), self.skip_adverbs(verb.next)
            is_copula = self.is_copula(stem, is_reflexive)
            if word.get_analyses(PARTICIPLE) and stem.has_lemma(self.perfect_auxiliaries):
                verb = word
                continue
            if is_copula and word.get_analyses(PARTICIPLE) and not self._is_attributive(word):
                if self.has_participle_agreement(word, is_reflexive):
                    yield from self._find_conjuncts(word)
                verb = word
                continue
            predicates = []
            if complement := self.find_idiom_complement(stem, word):
                predicates = list(self._find_conjuncts(complement))
            elif is_copula:
                predicates = list(self._find_conjuncts(word))
            elif word.lower in self.depictives and not self._is_attributive(word):
                has_object = clitics - reflexives - self.adverbs - {""}
                predicates = [] if has_object else list(self._find_conjuncts(word))
            if stem.has_lemma(self.adjective_copulas):
                predicates = [(words, head) for words, head in predicates if head is None]
            yield from predicates
            if predicates:
                word = self.skip_adverbs(predicates[-1][0][-1].next)
            if word.lower in self.infinitive_markers:
                word = word.next
            while word.lower in self.clitics or word.lower in self.adverbs:
                word = word.next
            is_object_control = not is_reflexive and stem.has_lemma(self.object_control_verbs)
            if is_object_control or not self.get_verb(word).get_analyses(INFINITIVE, "VERB_Ger"):
                return
            verb = word

    def _find_adjacent_adjective(self, verb: Word) -> Iterator[Predicate]:
        word = self.skip_adverbs(verb.next)
        if word.tag == "ADJ" and not self._is_attributive(word):
            yield from self._find_conjuncts(word)
        elif word.tag == PARTICIPLE and any(len(item.paradigm.forms) > 1 for item in word.analyses):
            raise ConversionError(f"the language has no rule for the agreement of '{word.text}'")

    def find_object_predicates(self, clitic: Word) -> Iterator[Predicate]:
        """Yield the predicatives of an object pronoun, as in `it makes me nervous`."""
        is_attached = self.get_verb(clitic) is not clitic
        verb = clitic if is_attached else clitic.find_next(self.clitics)
        if clitic.lower.startswith("-"):
            verb = clitic.previous
        if verb.has_lemma(self.perfect_auxiliaries):
            verb = self.skip_adverbs(verb.next)
        word = self.skip_adverbs(verb.next)
        is_adjective = word.get_analyses(*ADJECTIVAL_TAGS) and not self._is_attributive(word)
        is_predicative = is_adjective and (word.tag in ADJECTIVAL_TAGS or word.next.is_boundary)
        if is_predicative and self.get_verb(verb).has_lemma(self.object_copulas):
            yield from self._find_conjuncts(word)

    def find_formula(self, word: Word, formulas: WordSet) -> Iterator[Predicate]:
        """Yield `word` if it is one of `formulas` and opens a clause that has no verb."""
        if not word.has_lemma(formulas) or not word.get_analyses(*ADJECTIVAL_TAGS):
            return
        opener, following = word.find_previous(self.adverbs), word.next
        is_apposition = opener.lower == "," and opener.previous.tag in ("NOUN", "PROPN", "ADJ")
        if not opener.is_boundary or (is_apposition and opener.index > 1):
            return
        # In `Happy to help, he stayed`, the adjective describes the subject of the main clause.
        commas = [item for item in word.iter_following() if item.lower == ","]
        clause = list(commas[0].iter_following())[:4] if commas else []
        has_subject = any(item.get_verbs("3", "Sing") and item.controller for item in clause)
        is_complement = (
            following.tag in ("ADP", "SCONJ") or following.lower in self.infinitive_markers
        )
        if following.is_boundary or (is_complement and not has_subject):
            yield [word], None

    def skip_adverbs(self, word: Word) -> Word:
        while (
            word.lower in self.adverbs
            or (word.tag == "ADV" and not word.get_analyses(*ADJECTIVAL_TAGS))
            or (word.lower.startswith("-") and word.tag != "PUNCT")
        ):
            word = word.next
        return word

    def _list_clitics(self, verb: Word) -> set[str]:
        clitics, word = {verb.next.lower, verb.lower.removeprefix(self.get_verb(verb).lower)}, verb
        while (word := word.previous).lower in self.clitics:
            if word.role != "subject":
                clitics.add(word.lower)
        return clitics if verb.next.lower.startswith("-") else clitics - {verb.next.lower}

    def _is_attributive(self, word: Word) -> bool:
        following = word.next
        is_noun = following.tag == "NOUN" and not following.get_analyses(*ADJECTIVAL_TAGS, "ADV")
        return is_noun and word.tag != PARTICIPLE and following.text.islower()

    def _find_conjuncts(self, word: Word) -> Iterator[Predicate]:
        while predicate := self.parse_predicate(word):
            yield predicate
            separator = predicate[0][-1].next
            word = self.skip_adverbs(separator.next)
            if separator.lower not in self.conjunctions and separator.lower != ",":
                return
            # Unless it ends the clause, a noun phrase may be the subject of the next one.
            is_adjective = word.tag in ADJECTIVAL_TAGS and not self._is_attributive(word)
            conjunct = self.parse_predicate(word)
            following = conjunct[0][-1].next if conjunct else word
            is_final = following.is_boundary or following.lower in self.conjunctions
            if not (
                is_adjective and is_final if separator.lower == "," else is_adjective or is_final
            ):
                return

    def parse_predicate(self, word: Word) -> Predicate | None:
        """Return the adjective or the noun phrase that starts at `word`."""
        if word.lower in self.invariable_words:
            return None
        has_determiner = any(word.lower in row for row in self.determiners)
        following = self.skip_adverbs(word.next)
        has_noun = following.tag != "ADP" and following.get_analyses("NOUN", *ADJECTIVAL_TAGS)
        is_pronoun = any(word.lower in row for row in self.pronouns)
        if (has_determiner and word.next.lower in self.relatives) or (
            is_pronoun and not (has_determiner and has_noun)
        ):
            return [word, *self._list_relative_predicatives(word)], None
        is_adjective = word.get_analyses(*ADJECTIVAL_TAGS) and not self._is_attributive(word)
        if is_adjective and not has_determiner:
            return [word], None
        words, word = ([word], following) if has_determiner else ([], word)
        while self._is_prenominal(word):
            words.append(word)
            word = word.next
        if not word.get_analyses("NOUN", *ADJECTIVAL_TAGS) or (not words and word.tag != "NOUN"):
            return None
        words += [word, *self._list_postnominal_modifiers(word)]
        return words + self._list_relative_predicatives(words[-1]), word

    def _is_prenominal(self, word: Word) -> bool:
        following = word.next
        if not (word.get_analyses("ADJ") and following.get_analyses("NOUN")):
            return False
        is_adjective = word.tag == "ADJ" or not following.get_analyses(*ADJECTIVAL_TAGS)
        return is_adjective and following.tag in ("NOUN", *ADJECTIVAL_TAGS)

    def _list_postnominal_modifiers(self, word: Word) -> list[Word]:
        modifiers: list[Word] = []
        while True:
            word = word.next
            if modifiers and word.lower in self.conjunctions and word.next.tag in ADJECTIVAL_TAGS:
                word = word.next
            is_article = any(word.lower in row for row in self.determiners)
            articles = [word] * (is_article and word.next.lower in self.superlative_markers)
            word = self.skip_adverbs(word.next if articles else word)
            is_nominal = word.tag in (*ADJECTIVAL_TAGS, "NOUN") or word.next.is_boundary
            if not (is_nominal and word.get_analyses(*ADJECTIVAL_TAGS)):
                return modifiers
            modifiers += [*articles, word]

    def _list_relative_predicatives(self, antecedent: Word) -> list[Word]:
        """Return the words of a relative clause that agree with its `antecedent`."""
        word = antecedent.next
        if word.next.lower in self.relatives and any(word.lower in row for row in self.adjectives):
            return [word]  # `al que`
        if word.tag == "ADP" and word.next.next.lower in self.relatives:  # `a la que`
            return [word.next] * any(word.next.lower in row for row in self.determiners)
        verb = word.find_next(self.clitics | self.adverbs)
        if word.lower not in self.relatives or not verb.get_analyses(FINITE):
            return []
        predicates = self.find_subject_predicates(verb, self.third_person_reflexives)
        return [words[0] for words, head in predicates if head is None]

    # Inflecting them

    def _convert_predicate(self, predicate: Predicate, target: Target, doubt: Word | None) -> None:
        """`doubt` is the word that may show a third person to be the predicate's subject."""
        words, head = predicate
        genders, numbers = _get_values(words, "gender"), _get_numbers(predicate)
        gender = target.gender or ("Fem" if genders == {"Fem"} else "Masc")
        number = target.number or ("Plur" if numbers == {"Plur"} else "Sing")
        if (not target.gender or genders == {gender}) and (
            not target.number or numbers == {number}
        ):
            return
        forms = {}
        if head:
            if (form := self.inflect_noun(head, gender, number)) is None:
                # Its gender is lexical, as in `a person`, and it controls its own modifiers.
                if not target.number or number in numbers or not self.is_countable(head, words):
                    return
                gender = "Fem" if genders == {"Fem"} else "Masc"
                form = _get_inflecting_analyses(head)[0].inflect(number=number)
            forms[head] = form
        forms |= {
            word: self.inflect_word(word, gender, number) for word in words if word is not head
        }
        for word, form in forms.items():
            if doubt and form != word.lower:
                raise ConversionError(f"'{doubt.text}' may refer to a third person")
            word.replace(form)
            word.gender = gender

    def is_countable(self, noun: Word, words: Sequence[Word]) -> bool:
        """Whether a predicate noun with a fixed gender takes the number of its subject."""
        is_collective = noun.has_lemma(self.sentence.language.collectives)
        if is_collective or len(words) == 1:
            return False
        raise ConversionError(f"'{noun.text}' may or may not take the number of its subject")

    def inflect_noun(self, noun: Word, gender: str, number: str) -> str | None:
        """Return None unless `noun` has both genders."""
        analyses = noun.get_analyses("NOUN")
        pairs = [*self.feminine_nouns.items()]
        lemmas = [pair[gender == "Fem"] for pair in pairs if noun.has_lemma(pair)]
        for lemma in lemmas or [analysis.lemma for analysis in analyses]:
            paradigms = [
                paradigm
                for paradigm in self.sentence.get_paradigms(lemma)
                if paradigm.inflection_class.tag == "NOUN"
            ]
            forms = {
                value: next(
                    filter(
                        None, (find_form(item, gender=value, number=number) for item in paradigms)
                    ),
                    None,
                )
                for value in ("Masc", "Fem")
            }
            is_pair = all(forms.values()) and (
                forms["Masc"] != forms["Fem"] or self.is_person(noun)
            )
            if lemmas or is_pair:
                return forms[gender]
        # A nominalized adjective, as in `the first`.
        is_adjective = noun.tag in ADJECTIVAL_TAGS or noun.analyses[0].tag in ADJECTIVAL_TAGS
        is_adjective = is_adjective and bool(noun.get_analyses(*ADJECTIVAL_TAGS))
        return self.inflect_word(noun, gender, number) if is_adjective else None

    def inflect_word(self, word: Word, gender: str, number: str) -> str | None:
        for row in (*self.determiners, *self.pronouns, *self.adjectives):
            if word.lower in row:
                return row[_COLUMNS.index((gender, number))]
        analyses = _get_inflecting_analyses(word)
        required = frozenset([format_bundle({"gender": gender, "number": number})])
        if not analyses or is_unifiable(analyses[0].bundles, required):
            return word.lower
        forms = (analysis.inflect(gender=gender, number=number) for analysis in analyses)
        is_invariable = analyses[0].tag == PARTICIPLE and len(analyses[0].paradigm.forms) == 1
        return next(filter(None, forms), word.lower if is_invariable else None)


def _get_inflecting_analyses(word: Word) -> Sequence[WordAnalysis]:
    return word.get_analyses(*ADJECTIVAL_TAGS) or word.get_analyses("NOUN") or word.analyses


def _get_values(words: Sequence[Word], feature: str) -> set[str]:
    """Return the values of `feature` that all of `words` allow."""
    values = {"gender": {"Masc", "Fem", "Neut"}, "number": {"Sing", "Plur"}}[feature]
    for word in words:
        analyses = word.get_analyses("DET") or word.get_analyses("NOUN", *ADJECTIVAL_TAGS)
        values &= {
            value for item in analyses for value in item.get_values(feature) or values
        } or values
    return values


def _get_numbers(predicate: Predicate) -> set[str]:
    return _get_values(predicate[0], "number")


def _is_first_singular_pronoun(word: Word) -> bool:
    categories = (item.category for item in word.get_analyses("PRON"))
    return any({"1", "Sing"} <= set(category.split("_")) for category in categories)
