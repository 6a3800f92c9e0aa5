"""The gender of German predicate nouns, as in `Ich bin eine gute Lehrerin`."""

import re
from collections.abc import Iterator

from morphdata.languages.de.clauses import OTHER_SUBJECTS, is_preposition, is_verb, list_clause
from morphdata.languages.editing import ConversionError, Target, Word, find_form
from morphdata.languages.predicates import PredicateRules
from morphdata.lexicon.paradigms import parse_word_set

_EIN_WORD = re.compile("(k?ein|[mds]ein|ihr|unse?r|eue?r)e?")
_LAST_VOWEL = re.compile("[aäoöuü](?=u?[^aeiouäöü]*(?:er)?$)")
_TOGGLE_UMLAUT = str.maketrans("aouäöü", "äöüaou")
_DEGREE_WORDS = parse_word_set("sehr ganz so recht viel ziemlich wirklich")
_CONJUNCTIONS = parse_word_set("und oder sondern")
# Lexicons have their forms in `-in`, but the masculine is usual for women too.
_GENERIC_NOUNS = parse_word_set(
    "mensch gast fan mann engel star typ boss hund vogel fuchs herr gott"
)


class Predicates(PredicateRules):
    copulas = parse_word_set("sein werden bleiben")
    feminine_nouns = {"bauer": "bäuerin", "beamter": "beamtin"}  # noqa: RUF012

    def convert_speaker(self, target: Target) -> None:
        for word in self.sentence.words:
            if word.lower == "ich":
                for noun in self._find_nouns(word):
                    self._convert_noun(noun, target, word)

    def convert_addressee(self, target: Target) -> None:
        for word in self.sentence.words:
            if word.role == "subject":
                for noun in self._find_nouns(word):
                    self._convert_noun(noun, target, word)

    def _find_nouns(self, subject: Word) -> Iterator[Word]:
        """Yield the nominatives after a copula or after `als`."""
        clause = list_clause(subject)
        verbs = [word for word in clause if is_verb(word)]
        auxiliaries = self.copulas | self.sentence.language.modals
        is_copular = any(verb.has_lemma(self.copulas) for verb in verbs) and all(
            verb.has_lemma(auxiliaries) for verb in verbs
        )
        has_object = False
        for word in clause:
            if _is_noun(word):
                opener = [word, *_list_modifiers(word)][-1].previous
                is_role = opener.lower == "als" and opener.previous.tag != "ADJ"
                is_predicate = is_copular and opener.lower not in ("als", "wie")
                if not has_object and not is_preposition(opener) and (is_role or is_predicate):
                    yield word
                    yield from _find_conjunct(word)
                has_object |= not is_preposition(opener)
            elif word is not subject and not word.is_initial:
                has_object |= word.tag == "PROPN" or word.lower in ("ihn", "dich", "sie")

    def _has_lemma(self, lemma: str, gender: str) -> bool:
        return any(
            item.tag == "NOUN" and item.lemma == lemma and gender in item.get_values("gender")
            for item in self.sentence.look_up(lemma)
        )

    def _find_lemmas(self, noun: Word) -> dict[str, str]:
        """Return the lemma of each gender, if `noun` is one of a pair like `Arzt` and `Ärztin`."""
        for analysis in noun.get_analyses("NOUN"):
            if noun.lower not in analysis.paradigm.forms:
                continue  # A compound, which is known only by its last component.
            lemma = analysis.lemma
            stem = re.sub("in$|e$", "", lemma)
            mutated = _LAST_VOWEL.sub(lambda match: match[0].translate(_TOGGLE_UMLAUT), stem, 1)
            pairs = [(lemma, f"{mutated}in"), (lemma, f"{stem}in")]
            if lemma.endswith("in"):
                pairs = [(item + ending, lemma) for item in (stem, mutated) for ending in ("", "e")]
            irregular_pairs = [pair for pair in self.feminine_nouns.items() if lemma in pair]
            for masculine, feminine in irregular_pairs or pairs:
                is_pair = self._has_lemma(masculine, "Masc") and self._has_lemma(feminine, "Fem")
                if is_pair and masculine not in _GENERIC_NOUNS:
                    return {"Masc": masculine, "Fem": feminine}
        return {}

    def _convert_noun(self, noun: Word, target: Target, subject: Word) -> None:
        lemmas, modifiers = self._find_lemmas(noun), _list_modifiers(noun)
        determiner = modifiers[-1].lower if modifiers else ""
        is_adjectival = bool(noun.get_analyses("ADJ")) and noun.lower.endswith(("e", "er"))
        if lemmas:
            old_gender = "Fem" if noun.lower.startswith(lemmas["Fem"]) else "Masc"
            is_plural = noun.lower != lemmas[old_gender]
            is_plural |= old_gender == "Masc" and determiner.endswith("e")
        elif is_adjectival and modifiers and determiner != "das":
            is_feminine = determiner.endswith("e") and noun.lower.endswith("e")
            old_gender, is_plural = "Fem" if is_feminine else "Masc", False
        else:
            return
        is_plural |= subject.register.number == "Plur"
        number = "Plur" if is_plural else "Sing"
        if target.number not in (None, number):
            raise ConversionError(f"the number of the predicate noun '{noun.text}' would change")
        self.sentence.is_plural |= is_plural and subject.register.is_formal
        if target.gender in (None, old_gender) or (is_plural and not (lemmas and subject.role)):
            return
        if subject.is_ambiguous:
            raise ConversionError(f"'{subject.text}' may refer to a third person")
        gender = "Masc" if old_gender == "Fem" else "Fem"
        if is_plural:
            forms = (
                find_form(paradigm, case="Nom", number=number, gender=gender)
                for paradigm in self.sentence.get_paradigms(lemmas[gender])
                if paradigm.inflection_class.tag == "NOUN"
            )
            noun.replace(next(filter(None, forms), None))
            return
        if lemmas:
            noun.replace(lemmas[gender])
        for word in modifiers if lemmas else [noun, *modifiers]:
            word.replace(_decline_word(word.lower, gender, is_weak=determiner in ("der", "die")))
        _convert_relative_pronoun(noun, gender)


def _decline_word(word: str, gender: str, *, is_weak: bool) -> str:
    """Return the nominative singular of a determiner or an adjective."""
    if word in ("der", "die"):
        return "die" if gender == "Fem" else "der"
    if match := _EIN_WORD.fullmatch(word):
        masculine = {"eur": "euer", "unsr": "unser"}.get(match[1], match[1])
        return masculine.replace("euer", "eur") + "e" if gender == "Fem" else masculine
    return word.removesuffix("r") + "r" * (gender == "Masc" and not is_weak)


def _convert_relative_pronoun(noun: Word, gender: str) -> None:
    last = noun.next if is_verb(noun.next) else noun
    pronoun = last.next.next
    pronoun = pronoun.next if is_preposition(pronoun) else pronoun
    if last.next.lower != "," or not re.fullmatch("de[rnm]|die|dessen|deren", pronoun.lower):
        return
    clause = list_clause(pronoun)
    if not is_verb(clause[-1]):
        return
    has_subject = any(word.lower in OTHER_SUBJECTS or word.tag == "PROPN" for word in clause)
    if gender == "Fem":
        pronoun.replace({"dem": "der", "dessen": "deren"}.get(pronoun.lower, "die"))
    elif pronoun.lower == "die":
        if has_subject and not any(word.lower in OTHER_SUBJECTS for word in clause):
            raise ConversionError(f"the case of the relative pronoun '{pronoun.text}' is unknown")
        pronoun.replace("den" if has_subject or is_preposition(pronoun.previous) else "der")
    else:
        pronoun.replace("dem" if pronoun.lower == "der" else "dessen")


def _is_noun(word: Word) -> bool:
    is_nominal = word.tag in ("NOUN", "PROPN", "ADJ") and bool(word.get_analyses("NOUN", "ADJ"))
    return is_nominal and word.text[0].isupper() and word.next.tag != "NOUN"


def _find_conjunct(noun: Word) -> Iterator[Word]:
    conjunction = noun.find_next([","])
    if conjunction.lower in _CONJUNCTIONS:
        last = list_clause(conjunction.next)[-1]
        if _is_noun(last) and [last, *_list_modifiers(last)][-1].previous is conjunction:
            yield last


def _list_modifiers(noun: Word) -> list[Word]:
    """Return the inflected adjectives before `noun`, from right to left, then its determiner."""
    modifiers, word = list[Word](), noun.previous
    while not _EIN_WORD.fullmatch(word.lower) and word.lower not in ("der", "die", "das"):
        if word.get_analyses("ADJ", "VERB_Part") and word.lower.endswith(("e", "er")):
            if (
                word.lower in ("immer", "leider", "sicher", "lieber", "gerade")
                and not word.previous.get_analyses("DET")
            ) or is_verb(word):
                return modifiers
            modifiers.append(word)
        elif word.lower not in _DEGREE_WORDS or not modifiers:
            return modifiers
        word = word.previous
    return [*modifiers, word]
