"""The placeholder scheme of Spanish: the paper's for verbs, and the generic one for other words."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import islice
from typing import Any, Self

import numpy as np

from ddag_morph.english_spanish import placeholder
from ddag_morph.english_spanish.conjugation import (
    IMPERATIVE,
    NUMBER_GENDER,
    PARTICIPLE,
    PERSON_NUMBER,
)
from ddag_morph.english_spanish.lexicon import SpanishLexicon, get_class_mask
from ddag_morph.english_spanish.placeholder import REFLEXIVE, REFLEXIVES, Placeholder
from ddag_morph.english_spanish.spanish_syntax import SpanishVocabulary
from ddag_morph.english_spanish.verb_analyzer import VerbModelAnalyzer
from ddag_morph.english_spanish.verb_finder import VerbFinder
from ddag_morph.english_spanish.word_types import Verb
from ddag_morph.placeholders.candidates import CandidateSet, InflectionCandidate, Task
from ddag_morph.placeholders.scheme import PlaceholderMatches, PlaceholderScheme, WordFeatures
from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.tagger import TaggedText
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.corpus.treebank import UNTAGGED, TreebankWord, parse_analysis
from morphdata.languages import word_classes
from morphdata.languages.es.function_words import SF
from morphdata.lexicon.feature_bundles import FeatureBundleSet, format_bundle
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.tagsets import MorphAnalysis
from morphdata.tokenization.placeholders import (
    FRAGMENT_PATTERN,
    PLACEHOLDER_PATTERN,
    PlaceholderSyntax,
)

SOURCE_LANGUAGE, TARGET_LANGUAGE = "en", "es"
_FINITE_TASK, _PARTICIPLE_TASK = 0, 1
_PAPER_CLASSES = (("1S",), ("2S", "3S"), ("1P",), ("2P", "3P"))
_FEATURES_BY_LETTER = {person: ("person", person) for person in "123"}
_FEATURES_BY_LETTER |= {"S": ("number", "Sing"), "P": ("number", "Plur")}
_FEATURES_BY_LETTER |= {"M": ("gender", "Masc"), "F": ("gender", "Fem")}
_OPTIONS_BY_TASK = [
    [
        InflectionCandidate(
            task,
            index,
            frozenset([format_bundle(dict(map(_FEATURES_BY_LETTER.__getitem__, label)))]),
        )
        for index, label in enumerate(labels)
    ]
    for task, labels in enumerate([PERSON_NUMBER, NUMBER_GENDER])
]
# The inflections in which an imperative with this first clitic is a valid word.
_INFLECTIONS_BY_CLITIC = {"te": (1,), "os": (4,), "me": (1, 2, 4, 5)}
_TAGS_BY_WORD_CLASS = {
    word_classes.ADJECTIVE: "ADJ",
    word_classes.NOUN: "NOUN",
    word_classes.DETERMINER: "DET",
    word_classes.PREPOSITION: "ADP",
    word_classes.INFINITIVE: "VERB_Inf",
}
_VERB_FORMS_BY_STATE = {"VERB": "Fin", "VERB_Imp": "Fin", "VERB_Part": "Part", "VERB_Inf": "Inf"}


class SpanishScheme(PlaceholderScheme):
    @property
    def has_only_verbs(self) -> bool:
        """Rules find the verbs, so such a scheme has no tagger and no other paradigms."""
        return self.word_classes == ("verbs",)

    def read_lexicon(self, index: LexiconIndex, text: TokenizedCorpus | None) -> Self:
        self.verbs = SpanishLexicon.from_index(index)
        return self if self.has_only_verbs else super().read_lexicon(index, text)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | self.verbs.to_json()

    def load_json(self, content: dict[str, Any]) -> Self:
        self.verbs = SpanishLexicon.from_json(content)
        return super().load_json(content)

    @cached_property
    def vocabulary(self) -> SpanishVocabulary:
        return SpanishVocabulary(self.verbs)

    @cached_property
    def _verb_finder(self) -> VerbFinder:
        return VerbFinder(self.verbs)

    @cached_property
    def syntax(self) -> PlaceholderSyntax:
        if self.has_only_verbs:
            return PlaceholderSyntax.from_patterns(
                placeholder.PLACEHOLDER_PATTERN, placeholder.FRAGMENT_PATTERN
            )
        return PlaceholderSyntax.from_patterns(
            f"{placeholder.PLACEHOLDER_PATTERN}|{PLACEHOLDER_PATTERN}",
            f"{placeholder.FRAGMENT_PATTERN}|{FRAGMENT_PATTERN}",
        )

    @cached_property
    def tasks(self) -> list[Task]:
        title = "Finite verbs: person and number"
        finite = Task(
            "person_number", title, PERSON_NUMBER, _PAPER_CLASSES, self.merges_classes, "3S"
        )
        title = "Participles: number and gender"
        participle = Task("number_gender", title, NUMBER_GENDER, tuple(zip(NUMBER_GENDER)))
        other_tasks = self._create_tasks([name for name in self.word_classes if name != "verbs"])
        return [finite, participle] * ("verbs" in self.word_classes) + other_tasks

    def is_known_word(self, word: str) -> bool:
        return word.lower() in self.verbs.word_flags or any(self.verbs.analyze(word.lower()))

    @cached_property
    def noun_count(self) -> int:
        return len(self.verbs.word_flags)

    def _is_trigger(self, word: str) -> bool:
        """Without a tagger, a trigger is a word that can only be a feminine singular noun."""
        nominal_bits = self.verbs.word_flags.get(word.lower(), 0) & 0xFF
        return nominal_bits == SF and self.language.is_trigger(word.lower())

    def _create_candidates(self, word: str) -> CandidateSet | None:
        if (
            "verbs" not in self.word_classes
            or (verb := placeholder.parse_placeholder(word)) is None
        ):
            return super()._create_candidates(word)
        task = _PARTICIPLE_TASK if verb.tense == PARTICIPLE else _FINITE_TASK
        all_options = _OPTIONS_BY_TASK[task]
        inflected = {option: self.verbs.inflect(verb, option.inflection) for option in all_options}
        if len(set(inflected.values())) == 1:  # Invariable, as `hay` and `sido` are.
            options = [all_options[2 if task == _FINITE_TASK else 0]]
        else:
            options = [
                option
                for option, (_, origin) in inflected.items()
                if self._is_valid_form(verb, option.inflection, origin)
            ] or all_options
        forms, origins = zip(*(inflected[option] for option in options), strict=True)
        tag, category = ("VERB", "VERB_Part")[task], str(verb._replace(lemma=""))
        return CandidateSet(tag, category, verb.lemma, tuple(options), forms, forms, origins)

    def _is_valid_form(self, verb: Placeholder, inflection: int, origin: str) -> bool:
        if self.version == 1:  # Models of format 1 choose among all classes.
            return True
        if origin == "regular" and not self.verbs.is_regular(verb.lemma.lower()):
            return False
        if verb.tense != IMPERATIVE:
            return True
        if verb.clitics == ("se",):
            return REFLEXIVES[inflection] == "se"
        return inflection in _INFLECTIONS_BY_CLITIC.get("".join(verb.clitics[:1]), range(1, 6))

    def _describe_word(self, word: str) -> WordFeatures:
        if not self.has_only_verbs or self.get_candidate_set(word):
            return super()._describe_word(word)
        _, _, word_class, bits, *_ = self.vocabulary.describe(word)
        tag = _TAGS_BY_WORD_CLASS.get(word_class, "")
        return WordFeatures(word.lower(), tag, f"{word_class} {bits}", frozenset())

    def find_placeholders(
        self, text: TokenizedCorpus, tags: Sequence[TreebankWord] | None
    ) -> PlaceholderMatches:
        if self.has_only_verbs:
            return self._find_verbs(text, tags)
        tagged = self._tag_with_hints(text, tags)
        others = self._select_tokens(text, tagged)
        if "verbs" not in self.word_classes:
            return others
        verbs = self._find_verbs(text, tags or _convert_to_hints(tagged))
        placeholders = dict(zip(others.token_indices.tolist(), others.placeholders, strict=True))
        placeholders |= zip(verbs.token_indices.tolist(), verbs.placeholders, strict=True)
        indices = np.array(sorted(placeholders), int)
        selected = [placeholders[index] for index in indices.tolist()]
        return PlaceholderMatches(indices, selected, tagged.confidences[indices])

    def _find_verbs(
        self, text: TokenizedCorpus, tags: Sequence[TreebankWord] | None
    ) -> PlaceholderMatches:
        remaining_tags, verbs = iter(tags or ()), []
        for words in text.iter_word_lists():
            verbs += self._verb_finder.find_verbs(words, list(islice(remaining_tags, len(words))))
        indices = np.flatnonzero([verb is not None for verb in verbs])
        placeholders = map(cache(self._format_placeholder), filter(None, verbs))
        return PlaceholderMatches(indices, list(placeholders), np.ones(len(indices)))

    def _format_placeholder(self, verb: Verb) -> str:
        """The `te` of `Vete` would reveal the class, so it is replaced by REFLEXIVE."""
        parsed, inflection = verb.placeholder, verb.classes.bit_length() - 1
        clitics = parsed.clitics
        is_reflexive = parsed.tense == IMPERATIVE and clitics[:1] == (REFLEXIVES[inflection],)
        # The `se` of `Dígaselo` is more often an indirect object.
        if self.version == 1 or not is_reflexive or (clitics[0] == "se" and clitics[1:]):
            return str(parsed)
        return str(parsed._replace(clitics=(REFLEXIVE, *clitics[1:])))

    def get_gold_label(self, analysis: MorphAnalysis) -> tuple[int, FeatureBundleSet] | None:
        verb_form = analysis.features.get("verbform")
        if verb_form not in ("Fin", "Part"):
            return None if analysis.tag in ("VERB", "AUX") else super().get_gold_label(analysis)
        if "number" not in analysis.features or "verbs" not in self.word_classes:
            return None
        task = _PARTICIPLE_TASK if verb_form == "Part" else _FINITE_TASK
        bits = get_class_mask(analysis, self.tasks[task].inflections)
        options = [option for option in _OPTIONS_BY_TASK[task] if bits >> option.inflection & 1]
        bundles = frozenset[str]().union(*(option.bundles for option in options))
        return (task, bundles) if bundles else None

    def get_style_analyzer(self, lines: Sequence[str]) -> Analyzer:
        if not self.has_only_verbs:
            return super().get_style_analyzer(lines)
        return VerbModelAnalyzer(self.code).load_words(self.verbs, lines, self._find_tags)

    def _find_tags(self, text: TokenizedCorpus) -> list[str]:
        tags = [self.get_word_features(text.types[index]).tag for index in text.ids.tolist()]
        for index in self._find_verbs(text, None).token_indices.tolist():
            tags[index] = "VERB"
        return [tag.partition("_")[0] for tag in tags]


def _convert_to_hints(tagged: TaggedText) -> list[TreebankWord]:
    """Return the tagger's analysis of each token, as `VerbFinder` takes an external tagger's."""
    hints = []
    for candidate in tagged.candidates:
        verb_form = _VERB_FORMS_BY_STATE.get(candidate.state)
        features = f"VerbForm={verb_form}" if verb_form else "_"
        analysis = parse_analysis(candidate.state.partition("_")[0], features)
        hints.append(TreebankWord("", "", analysis if candidate.paradigm else UNTAGGED))
    return [hints[index] for index in tagged.candidate_indices.tolist()]
