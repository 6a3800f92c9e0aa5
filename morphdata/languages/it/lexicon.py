"""The view of a lexicon that the degendering rules need: what each Italian form can be."""

import re
from dataclasses import dataclass
from functools import cache

from morphdata.errors import InputError
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.tagsets import MorphAnalysis

_ENCLITIC = re.compile(r"(.+?)(ar|er|ir|r|ando|endo|iamo|ate|ete|ite)(?:me|te|se|ce|ve|glie)?l[ae]")
_INFINITIVE_ENDINGS = {"ando": ["are"], "ate": ["are"], "iamo": ["are", "ere", "ire"], "r": ["rre"]}
_FUNCTION_WORD_TAGS = ("ADP", "CCONJ", "DET", "PRON", "SCONJ")
_NUMBER_CODES = {"Sing": "S", "Plur": "P"}
_PARTICIPLE_FEATURES = {"verbform": "Part"}


@dataclass(slots=True)
class WordInfo:
    """All the analyses of one form, summarized."""

    is_listed: bool = False
    noun_numbers: str = ""  # The numbers, S and P, in which it can be a feminine noun.
    masculine: str | None = None  # Set if it can be a feminine adjective or participle.
    number: str = ""  # Of that analysis: S, P, or N if it is invariable.
    lemma: str = ""  # Of that analysis.
    is_participle: bool = False
    masculine_noun: str | None = None  # For common-gender nouns: `colleghe`, `colleghi`.
    is_adjective: bool = False
    is_adverb: bool = False
    is_function_word: bool = False


class ItalianLexicon:
    """Summarizes the forms of a `LexiconIndex` on demand. All words are in lowercase."""

    def __init__(self, index: LexiconIndex):
        self._index = index
        self.get_word_info = cache(self._create_word_info)
        self.is_infinitive = cache(self._has_participle)
        if not any(
            entry.analyses[0].tag in ("ADJ", "VERB") and self.get_word_info(entry.form).masculine
            for entry in index.iter_entries()
        ):
            message = "has no feminine adjective (EAGLES tag AQ0FS00) with a masculine form"
            raise InputError(message, index.paths[0])

    def _has_participle(self, lemma: str) -> bool:
        return bool(self._index.inflect(lemma, _PARTICIPLE_FEATURES, "VERB"))

    def _create_word_info(self, word: str) -> WordInfo:
        entries = [entry for entry in self._index.analyze(word) if entry.form == word]
        if not entries and word.endswith(("issima", "issime")):
            ending, number = ("o", "S") if word[-1] == "a" else ("i", "P")
            return WordInfo(masculine=word[:-1] + ending, number=number, is_adjective=True)
        info = WordInfo(is_listed=bool(entries))
        for entry in entries:
            for analysis in entry.analyses:
                self._add_analysis(info, word, entry.lemma, analysis)
        return info

    def _add_analysis(self, info: WordInfo, word: str, lemma: str, analysis: MorphAnalysis) -> None:
        tag, gender = analysis.tag, analysis.features.get("gender", "")
        number = _NUMBER_CODES.get(analysis.features.get("number", ""), "N")
        is_participle = tag == "VERB" and analysis.features.get("verbform") == "Part"
        # A possessive follows the article, and so does not start a noun phrase.
        is_possessive = tag == "DET" and "".join(analysis.other_tags).startswith("P")
        info.is_adjective |= tag == "ADJ" or is_participle
        info.is_adverb |= tag == "ADV"
        info.is_function_word |= tag in _FUNCTION_WORD_TAGS and not is_possessive
        if tag == "NOUN" and "Fem" in gender:
            info.noun_numbers += "SP" if number == "N" else number
        is_feminine = gender == "Fem" and word.endswith(("a", "e"))
        # Morph-it! generates a masculine for some invariable adjectives: `socialisto`.
        is_invariable = tag == "ADJ" and word.endswith("ista") and len(word) > len("prevista")
        if not is_feminine or is_invariable or not (is_participle or tag in ("ADJ", "NOUN")):
            return
        features = {**analysis.features, "gender": "Masc"}
        if not (forms := self._index.inflect(lemma, features, tag, exact=True)):
            return
        # Of `grande`/`gran` or `vari`/`varii`, the regular form is as long as the feminine.
        masculine = min(forms, key=lambda form: (abs(len(form) - len(word) + 0.1), form))
        if tag != "NOUN":
            info.is_participle |= is_participle
            if info.masculine is None or tag == "ADJ":
                info.masculine, info.number, info.lemma = masculine, number, lemma
        elif self._index.inflect(lemma, {"gender": "Masc,Fem"}, tag, exact=True):
            info.masculine_noun = masculine

    def can_be_finite(self, word: str) -> bool:
        """Return whether `word` has the ending of a listed verb's present: `porta`, `chiude`."""
        endings = ["are"] if word[-1] == "a" else ["ere", "ire"]
        return any(self.is_infinitive(word[:-1] + ending) for ending in endings)

    def replace_feminine_enclitic(self, word: str) -> str | None:
        """Return `approvarlo` for `approvarla`, and None for a word without such an enclitic."""
        match = word.endswith(("la", "le")) and _ENCLITIC.fullmatch(word)
        if not match or self.get_word_info(word).is_listed:
            return None
        stem, verb_ending = match.groups()
        endings = _INFINITIVE_ENDINGS.get(verb_ending, [verb_ending + "e", "ere", "ire"])
        if not any(self.is_infinitive(stem + ending) for ending in endings):
            return None
        return word[:-1] + ("o" if word[-1] == "a" else "i")
