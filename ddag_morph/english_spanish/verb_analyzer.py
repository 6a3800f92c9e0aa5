"""An `Analyzer` for a model of Spanish verbs, which stores no tagger and no paradigm table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from ddag_morph.english_spanish.conjugation import CELLS, NUMBER_GENDER, PARTICIPLE, PERSON_NUMBER
from ddag_morph.english_spanish.lexicon import ADJECTIVE_SHIFT, ADVERB_FLAG, SpanishLexicon
from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.tagger import TaggedText, Tagger
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.languages.es.enclitics import detach_clitics
from morphdata.lexicon.formats import Entry
from morphdata.lexicon.paradigm_builder import compile_paradigms
from morphdata.lexicon.tagsets import LAYOUTS, parse_eagles_tag
from morphdata.tokenization.spans import SpanTokenizer

_LAYOUT = next(layout for name, layout in LAYOUTS.items() if "Spanish" in name)
_TAGS = ("", "ADJ", "ADP", "ADV", "CCONJ", "DET", "NOUN", "NUM", "PRON", "PROPN", "SCONJ", "X")
_STATES = [*_TAGS, "VERB", "VERB_Ger", "VERB_Imp", "VERB_Inf", "VERB_Part"]
_MAX_WORD_LENGTH = 40
# The regular endings of nouns and adjectives, in the order of NUMBER_GENDER.
_DECLENSIONS = (
    ("o", "a", "os", "as"),
    ("", "a", "es", "as"),
    ("e", "e", "es", "es"),
    ("a", "a", "as", "as"),
    ("", "", "es", "es"),
)


class VerbModelAnalyzer(Analyzer):
    """It has the paradigms of the words of some lines. Its tags come from the model's rules."""

    _find_tags: Callable[[TokenizedCorpus], Sequence[str]]

    def load_words(
        self,
        lexicon: SpanishLexicon,
        lines: Sequence[str],
        find_tags: Callable[[TokenizedCorpus], Sequence[str]],
    ) -> Self:
        words = set(map(str.lower, SpanTokenizer(self.code)(lines).words.types))
        words = {word for word in words if len(word) < _MAX_WORD_LENGTH}
        hosts = {form for word in words for form, _ in detach_clitics(word)}
        lemmas = {lemma for word in words | hosts for lemma, _ in lexicon.analyze(word)}
        entries = [entry for lemma in sorted(lemmas) for entry in _conjugate_verb(lexicon, lemma)]
        entries += [entry for word in sorted(words) for entry in _decline_word(lexicon, word)]
        self.lexicon = compile_paradigms(self.prepare_entries(entries), {}, self.casing_language)
        count = len(_STATES)
        tagger = Tagger(
            _STATES, np.ones((count, count)), np.ones((count, 3)), np.ones(count), {}, {}
        )
        # Every inflection is equally probable, so that the hints decide.
        candidates = (item for word in words for item in tagger.list_candidates(word, self.look_up))
        probabilities = dict.fromkeys((item.inflection_key for item in candidates), 0.5)
        self.tagger = replace(tagger, inflection_probabilities=probabilities)
        self._find_tags = find_tags
        return self

    def tag(self, text: TokenizedCorpus, hints: Sequence[str] | None = None) -> TaggedText:
        return super().tag(text, hints or self._find_tags(text))


def _create_entry(form: str, lemma: str, code: str) -> Entry:
    return Entry(form, lemma, parse_eagles_tag(_LAYOUT, code))


def _conjugate_verb(lexicon: SpanishLexicon, lemma: str) -> Iterator[Entry]:
    stem, pattern = lexicon.verbs[lemma]
    for (tense, index), ending in zip(CELLS, lexicon.patterns[pattern], strict=True):
        features = f"0{NUMBER_GENDER[index]}" if tense == PARTICIPLE else f"{PERSON_NUMBER[index]}0"
        if ending is not None:
            code = tense.replace("SS", "SI") + ("000" if tense in ("N0", "G0") else features)
            yield _create_entry(stem + ending, lemma, f"VM{code}")


def _decline_word(lexicon: SpanishLexicon, word: str) -> Iterator[Entry]:
    """The model stores no lemma of other words, so their paradigms follow from the spelling."""
    flags = lexicon.word_flags.get(word, 0)
    if flags & ADVERB_FLAG:
        yield _create_entry(word, word, "RG")
    for prefix, shift in (("NC", 0), ("AQ0", ADJECTIVE_SHIFT)):
        paradigms = [
            [word.removesuffix(ending) + item for item in endings]
            for endings in _DECLENSIONS
            for ending in endings
            if word.endswith(ending)
        ]
        is_adjective = flags >> ADJECTIVE_SHIFT & 0xF
        for forms in paradigms:
            # Nouns such as `caso` and `casa` are unrelated, so a noun must be an adjective too.
            is_related = (
                shift
                or is_adjective
                or forms[0] == forms[1]
                or forms[0].endswith(("or", "ero", "ado", "ogo", "igo", "ino"))
            )
            if is_related and all(
                lexicon.word_flags.get(form, 0) >> shift + index & 1
                for index, form in enumerate(forms)
            ):
                for form, (number, gender) in zip(forms, map(tuple, NUMBER_GENDER), strict=True):
                    yield _create_entry(form, forms[0], f"{prefix}{gender}{number}0")
                break
        else:
            for index, (number, gender) in enumerate(map(tuple, NUMBER_GENDER)):
                if flags >> shift + index & 1:
                    yield _create_entry(word, word, f"{prefix}{gender}{number}0")
