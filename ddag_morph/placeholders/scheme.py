"""`PlaceholderScheme`: which words of a language become placeholders, and their candidates."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from ddag_morph.placeholders.candidates import CandidateSet, InflectionCandidate, Task
from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.tagger import TaggedText, Tagger
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.corpus.treebank import TreebankWord
from morphdata.errors import InputError
from morphdata.languages.tokens import PARTICIPLE, UNSPECIFIED
from morphdata.lexicon.feature_bundles import (
    AGREEMENT_FEATURES,
    FeatureBundleSet,
    add_default_person,
    expand_bundles,
    summarize_bundles,
)
from morphdata.lexicon.index import LexiconIndex
from morphdata.lexicon.paradigm_builder import compile_paradigms
from morphdata.lexicon.paradigms import ParadigmTable
from morphdata.lexicon.tagsets import MorphAnalysis
from morphdata.numeric.arrays import Array
from morphdata.tokenization.placeholders import (
    DEFAULT_SYNTAX,
    PLACEHOLDER_PATTERN,
    PlaceholderSyntax,
)

# Of a stored model. It covers placeholders and features, since the weights depend on them.
FORMAT_VERSION = 2
_PLACEHOLDER = re.compile(PLACEHOLDER_PATTERN, re.IGNORECASE)
_TASK_TITLES = {
    "verbs": "Finite verbs",
    "participles": "Participles",
    "nouns": "Nouns",
    "adjectives": "Adjectives",
    "determiners": "Articles and determiners",
    "pronouns": "Pronouns",
}
_TASKS_BY_TAG = {"NOUN": "nouns", "ADJ": "adjectives", "DET": "determiners", "PRON": "pronouns"}
_TASKS_BY_VERB_FORM = {"Fin": "verbs", "Part": "participles"}


class WordFeatures(NamedTuple):
    """The context-free features of a word of simplified text. Stored weights hash the strings."""

    normalized: str  # The word in lowercase, or a placeholder's lemma.
    tag: str  # The most frequent tagger state, or a placeholder's tag.
    category: str  # The tag with the word's features.
    bundles: FeatureBundleSet


class PlaceholderMatches(NamedTuple):
    """The tokens of a text that can be simplified."""

    token_indices: Array
    placeholders: list[str]
    confidences: Array  # The posterior probability of each token's tag.


class PlaceholderScheme(Analyzer):
    """An analyzer that also maps words to placeholders, and placeholders to candidate forms."""

    def __init__(self, code: str, word_classes: Sequence[str], version: int):
        """`word_classes` are keys of WORD_CLASSES. `version` is the model's training format."""
        super().__init__(code, use_known_tags=False)
        self.word_classes, self.version, self.merges_classes = tuple(word_classes), version, False
        self.get_candidate_set = lru_cache(2**18)(self._create_candidates)
        self.get_word_features = lru_cache(2**18)(self._describe_word)

    def read_lexicon(self, index: LexiconIndex, text: TokenizedCorpus | None) -> Self:
        """Compile all of `index`, and train the tagger on `text`."""
        if text is None:
            message = "a lexicon alone is not enough to simplify with"
            raise InputError(f"{message}; give the model that `train` makes from it", index.name)
        counts = text.map_words(self.lowercase_word).count_words()
        entries = self.prepare_entries(index.iter_entries())
        self.lexicon = compile_paradigms(entries, counts, self.casing_language)
        self.fit_tagger(text)
        return self

    def to_json(self) -> dict[str, Any]:
        content = {"tagger": self.tagger and self.tagger.to_json()}
        return self.lexicon.to_json() | content | {"casing_language": self.casing_language}

    def load_json(self, content: dict[str, Any]) -> Self:
        self.lexicon = ParadigmTable.from_json(content)
        self.casing_language = content.get("casing_language")  # Older models use Unicode's.
        self.tagger = Tagger.from_json(content["tagger"]) if content.get("tagger") else None
        return self

    @cached_property
    def syntax(self) -> PlaceholderSyntax:
        return DEFAULT_SYNTAX

    @cached_property
    def tasks(self) -> list[Task]:
        return self._create_tasks(
            [*self.word_classes, *["participles"] * ("verbs" in self.word_classes)]
        )

    def _create_tasks(self, names: Sequence[str]) -> list[Task]:
        tasks = []
        for name, title in _TASK_TITLES.items():
            shapes = (shape for shape in self.lexicon.inflection_classes if shape.task == name)
            labels = {label for shape in shapes for label in shape.labels}
            if labels and name in names:
                tasks.append(Task(name, title, tuple(sorted(labels))))
        return tasks

    @cached_property
    def _task_indices(self) -> dict[str | None, int]:
        return {task.name: index for index, task in enumerate(self.tasks)}

    def _create_candidates(self, word: str) -> CandidateSet | None:
        """Return None unless `word` is a placeholder that can be inflected."""
        if not word.endswith("]") or not (match := _PLACEHOLDER.fullmatch(word)):
            return None
        category, lemma = match.groups()
        paradigm = self.lexicon.get_paradigm(category, self.lowercase_word(lemma))
        if (
            paradigm is None
            or (task := self._task_indices.get(paradigm.inflection_class.task)) is None
        ):
            return None
        shape, inflections = paradigm.inflection_class, self.tasks[task].inflections
        options = tuple(
            InflectionCandidate(task, inflections.index(label), bundles)
            for label, bundles in zip(shape.labels, shape.bundles, strict=True)
        )
        forms = tuple(self.match_case(lemma, form) for form in paradigm.forms)
        alternates = tuple(
            self.match_case(lemma, self.language.get_alternate(form, shape.tag))
            for form in paradigm.forms
        )
        tag = PARTICIPLE if shape.task == "participles" else shape.tag
        origins = ("lexicon",) * len(forms)
        return CandidateSet(tag, shape.category, lemma, options, forms, alternates, origins)

    def _describe_word(self, word: str) -> WordFeatures:
        if candidates := self.get_candidate_set(word):
            lemma = self.lowercase_word(candidates.lemma)
            bundles = frozenset[str]().union(*(option.bundles for option in candidates.candidates))
            return WordFeatures(lemma, candidates.tag, candidates.category, bundles)
        tagger = self.get_tagger()
        analyses = tagger.list_candidates(word, self.look_up)
        state, _, _, paradigm, _ = max(analyses, key=tagger.estimate_count)
        bundles = frozenset[str]().union(
            *(item.bundles for item in analyses if item.state == state)
        )
        category = " ".join(
            [paradigm.inflection_class.tag if paradigm else state, *summarize_bundles(bundles)]
        )
        if paradigm and (
            person := re.match("PRON.*?_([12])(_|$)", paradigm.inflection_class.category)
        ):
            bundles = add_default_person(bundles, person[1])
        return WordFeatures(self.lowercase_word(word), state, category, bundles or UNSPECIFIED)

    def lemmatize(self, text: TokenizedCorpus) -> TokenizedCorpus:
        """Replace each placeholder by its lemma, as the aligner expects."""
        return text.map_words(
            lambda word: entry.lemma if (entry := self.get_candidate_set(word)) else word
        )

    def find_placeholders(
        self, text: TokenizedCorpus, tags: Sequence[TreebankWord] | None
    ) -> PlaceholderMatches:
        """Find the tokens to simplify. `tags` has an external tagger's analysis of each token."""
        return self._select_tokens(text, self._tag_with_hints(text, tags))

    def _tag_with_hints(
        self, text: TokenizedCorpus, tags: Sequence[TreebankWord] | None
    ) -> TaggedText:
        return self.tag(text, None if tags is None else [word.analysis.tag for word in tags])

    def _select_tokens(self, text: TokenizedCorpus, tagged: TaggedText) -> PlaceholderMatches:
        paradigms = {
            index: candidate.paradigm
            for index, candidate in enumerate(tagged.candidates)
            if candidate.paradigm and candidate.paradigm.inflection_class.task in self._task_indices
        }
        indices = np.flatnonzero(np.isin(tagged.candidate_indices, list(paradigms)))
        words = map(text.types.__getitem__, text.ids[indices].tolist())
        selected = map(paradigms.__getitem__, tagged.candidate_indices[indices].tolist())
        placeholders = [
            f"{paradigm.inflection_class.category}[{self.match_case(word, paradigm.lemma)}]"
            for paradigm, word in zip(selected, words, strict=True)
        ]
        return PlaceholderMatches(indices, placeholders, tagged.confidences[indices])

    def get_gold_label(self, analysis: MorphAnalysis) -> tuple[int, FeatureBundleSet] | None:
        """Return the task index and the features of a treebank word, or None if it has no task."""
        features = {name: value.split(",") for name, value in analysis.features.items()}
        verb_form = analysis.features.get("verbform", "Fin" if "mood" in features else "")
        task_name = _TASKS_BY_VERB_FORM.get(verb_form) or _TASKS_BY_TAG.get(analysis.tag)
        task = self._task_indices.get(task_name)
        is_participant = analysis.tag == "PRON" and features.get("person") in (["1"], ["2"])
        if task is None or "number" not in features or is_participant:
            return None
        return task, expand_bundles(
            {name: features[name] for name in features if name in AGREEMENT_FEATURES}
        )

    def get_style_analyzer(self, lines: Sequence[str]) -> Analyzer:
        """Return the analyzer with which `convert_style` converts `lines`."""
        return self._style_analyzer

    @cached_property
    def _style_analyzer(self) -> Analyzer:
        """Unlike the scheme, it applies the language's `known_tags`."""
        analyzer = Analyzer(self.code)
        analyzer.lexicon, analyzer.tagger = self.lexicon, self.tagger
        analyzer.casing_language = self.casing_language
        return analyzer
