"""Labels from morphological analyses: a lexicon's, a treebank's, or a lexicon's given tags."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from random import Random

import numpy as np

from morphdata.annotation.conllu_matching import TreebankMatcher
from morphdata.annotation.labels import UNDERSPECIFIED, Labels, ValueSet, require_feature
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.corpus.treebank import TreebankWord
from morphdata.lexicon.diacritics import strip_optional_marks
from morphdata.lexicon.index import SpellingConventions
from morphdata.lexicon.loading import LexiconLike, load_lexicon
from morphdata.lexicon.table import Analyses
from morphdata.lexicon.tagsets import MorphAnalysis
from morphdata.validation.language import (
    build_word_lines,
    create_text_error,
    detect_language_mismatch,
    sample_lines,
)

type WordClasses = frozenset[str]

_NOMINAL_TAGS, _VERBAL_TAGS = frozenset(["NOUN", "ADJ"]), frozenset(["VERB", "AUX"])
_VERBAL_FEATURES = ("tense", "mood", "person")
# The word classes that a lexicon labels by default. Gender and number are as in the paper.
DEFAULT_WORD_CLASSES = {
    "gender": _NOMINAL_TAGS,
    "number": _NOMINAL_TAGS,
    "case": _NOMINAL_TAGS | {"DET", "PRON"},
    **dict.fromkeys(_VERBAL_FEATURES, _VERBAL_TAGS),
}
_CLASS_NAMES = {
    "gender": {"Masc": "masculine", "Fem": "feminine", "Neut": "neuter"},
    "number": {"Sing": "singular", "Plur": "plural"},
    "tense": {"Pres": "present", "Fut": "future", "Imp": "imperfect", "Past": "simple past"}
    | {"Pqp": "pluperfect"},
    "mood": {"Ind": "indicative", "Sub": "subjunctive", "Imp": "imperative", "Cnd": "conditional"},
}
_FUNCTION_WORD_TAGS = {"ADP", "CCONJ", "DET", "PRON", "SCONJ"}
# A smaller lexicon is not checked against the text's language.
_MIN_CHECKED_ENTRY_COUNT = 5_000
# The fraction of a text's lowercase words that a lexicon must list to need no language check: with
# function words, which mean that it covers running text, and without them.
_MIN_COVERAGE, _MIN_CONTENT_WORD_COVERAGE = 0.7, 0.15
_MIN_CHECKED_WORD_LENGTH = 4


def get_class_name(feature: str, value: str) -> str:
    """Return the name that results use for a Universal Dependencies value."""
    return _CLASS_NAMES.get(feature, {}).get(value, value)


def _is_applicable(analysis: MorphAnalysis, feature: str, word_classes: WordClasses) -> bool:
    """Return whether `feature` applies to `analysis`. Empty `word_classes` allow any tag."""
    if analysis.tag == "_" or (word_classes and analysis.tag not in word_classes):
        return False
    if feature not in _VERBAL_FEATURES:
        return True
    # A participle's tense is a different category, and a conditional has none.
    is_finite = analysis.features.get("verbform", "Fin") == "Fin"
    return is_finite and not (feature == "tense" and analysis.features.get("mood") == "Cnd")


@cache
def get_specified_values(
    analysis: MorphAnalysis, feature: str, word_classes: WordClasses
) -> ValueSet:
    """Return the class names that `analysis` specifies for `feature`, if the feature applies."""
    if not _is_applicable(analysis, feature, word_classes):
        return frozenset()
    values = analysis.tag if feature == "pos" else analysis.all_features.get(feature, "")
    return frozenset(get_class_name(feature, value) for value in values.split(",") if value)


@cache
def _get_possible_values(
    analysis: MorphAnalysis, feature: str, word_classes: WordClasses
) -> ValueSet:
    if not _is_applicable(analysis, feature, word_classes):
        return frozenset([None])
    if feature == "tense" and analysis.features.get("mood") == "Imp":
        return get_specified_values(analysis, feature, word_classes) or frozenset(["present"])
    return get_specified_values(analysis, feature, word_classes) or frozenset(
        [UNDERSPECIFIED, None]
    )


@cache
def _merge_values(analyses: Analyses, feature: str, word_classes: WordClasses) -> ValueSet:
    """Return the possible values of `feature` for a form with these `analyses`."""
    # The paper's tenses are those of the indicative, which a subjunctive form may share.
    if feature == "tense" and all(analysis.features.get("mood") != "Ind" for analysis in analyses):
        return frozenset()
    word_classes = word_classes or DEFAULT_WORD_CLASSES.get(feature, frozenset())
    if "AUX" in word_classes:  # Lexicons tag auxiliaries as verbs.
        word_classes |= _VERBAL_TAGS
    return frozenset().union(
        *(_get_possible_values(analysis, feature, word_classes) for analysis in analyses)
    )


def _list_features(analyses: Iterable[MorphAnalysis]) -> list[str]:
    tagged = [analysis for analysis in set(analyses) if analysis.tag != "_"]
    return sorted({name for analysis in tagged for name in ("pos", *analysis.all_features)})


class Lexicon:
    """Labels a form only if all its analyses are of the feature's word classes and agree.

    Args:
        lexicon: A lexicon file, a CoNLL-U treebank, `unimorph:CODE`, or a sequence of these.
        encoding: The files' character encoding.
        any_text: Accept a text even if it is in another language than the lexicon.
    """

    def __init__(self, lexicon: LexiconLike, encoding: str = "utf-8", *, any_text: bool = False):
        self.index, self.any_text = load_lexicon(lexicon, encoding), any_text
        self.name, self.input_paths = self.index.name, self.index.paths
        self.path = Path("+".join(map(str, self.input_paths)))  # For error messages.
        self._get_analyses = cache(self._look_up_analyses)
        self._cached_conventions: list[tuple[TokenizedCorpus, SpellingConventions]] = []

    def _look_up_analyses(self, word: str, conventions: SpellingConventions) -> Analyses:
        return tuple(chain(*(entry.analyses for entry in self.index.analyze(word, conventions))))

    def analyze_types(self, text: TokenizedCorpus) -> list[Analyses]:
        """Return the analyses of each of `text.types`."""
        conventions = self.detect_conventions(text)
        return [self._get_analyses(word, conventions) for word in text.types]

    def detect_conventions(self, text: TokenizedCorpus) -> SpellingConventions:
        """Compare the spelling of `text` with the lexicon's, and validate its language."""
        for cached_text, conventions in self._cached_conventions:
            if cached_text is text:
                return conventions
        conventions = self.index.detect_conventions(
            dict.fromkeys(text.types, 0) | text.count_words()
        )
        if not self.any_text and self.index.entry_count > _MIN_CHECKED_ENTRY_COUNT:
            self._validate_language(text, conventions)
        # A study alternates between a training text and a test text.
        self._cached_conventions = [(text, conventions), *self._cached_conventions[:1]]
        return conventions

    def _validate_language(self, text: TokenizedCorpus, conventions: SpellingConventions) -> None:
        """Reject a lexicon of another language, which would mislabel the few words that match.

        Unknown words alone are not evidence of that: they may be names or technical terms.
        """
        analyses = {word: self._get_analyses(word, conventions) for word in text.types}
        is_known = [
            bool(analyses[word])
            for word in text.types
            if word.isalpha() and not word[0].isupper() and len(word) >= _MIN_CHECKED_WORD_LENGTH
        ]
        tags = {analysis.tag for analysis in chain(*analyses.values())}
        has_function_words = len(tags & _FUNCTION_WORD_TAGS) >= 2
        min_coverage = _MIN_COVERAGE if has_function_words else _MIN_CONTENT_WORD_COVERAGE
        if not is_known or (coverage := np.mean(is_known)) >= min_coverage:
            return
        if names := detect_language_mismatch(self._sample_lines, sample_lines(text)):
            message = (
                f"lists only {coverage:.0%} of the text's lowercase word types, and seems to be of "
                f"another language: it is in {names[0]}, and the text in {names[1]}"
            )
            raise create_text_error(message, self.path)

    @cached_property
    def _sample_lines(self) -> list[str]:
        """Lines of shuffled forms, from which the lexicon's language is identified."""
        forms = [strip_optional_marks(form).lower() for form in self.index.sample_forms()]
        Random(0).shuffle(forms)
        return build_word_lines(forms)

    def list_features(self, sentences: TokenizedCorpus) -> list[str]:
        return _list_features(chain(*self.analyze_types(sentences)))

    def label_tokens(
        self, sentences: TokenizedCorpus, feature: str, word_classes: Sequence[str] = ()
    ) -> Labels:
        require_feature(self, sentences, feature)
        tags = frozenset(word_classes)
        values = [
            _merge_values(analyses, feature, tags) for analyses in self.analyze_types(sentences)
        ]
        return Labels.from_values(values, sentences.ids)

    def get_lemmas(self, sentences: TokenizedCorpus) -> list[set[str]]:
        conventions = self.detect_conventions(sentences)
        return [
            {entry.lemma for entry in self.index.analyze(word, conventions)}
            for word in sentences.types
        ]


class AnnotationSource(ABC):
    """Labels from one annotation for each token.

    With a `lexicon`, the labels are the lexicon's, from the analyses that have the annotated tag.
    """

    def __init__(self, path: Path, name: str, lexicon: Lexicon | None):
        self.path, self.name = path, f"{lexicon.name}+{name}" if lexicon else name
        self.input_paths = [path, *(lexicon.input_paths if lexicon else ())]
        self._lexicon = lexicon
        self._text: TokenizedCorpus | None = None

    @abstractmethod
    def _annotate_tokens(self, sentences: TokenizedCorpus) -> Iterator[TreebankWord]: ...

    def _index_annotations(self, sentences: TokenizedCorpus) -> None:
        """Give each distinct (word type, lemma, analysis) an id, so that it is labelled once."""
        if sentences is self._text:
            return
        tokens = zip(self._annotate_tokens(sentences), sentences.ids.data, strict=True)
        keys = ((type_id, word.lemma, word.analysis) for word, type_id in tokens)
        ids: dict[tuple[int, str, MorphAnalysis], int] = {}
        self._annotation_ids = np.fromiter(
            (ids.setdefault(key, len(ids)) for key in keys), np.int32
        )
        self._annotations, self._text = list(ids), sentences

    def list_features(self, sentences: TokenizedCorpus) -> list[str]:
        if self._lexicon:
            return self._lexicon.list_features(sentences)
        self._index_annotations(sentences)
        return _list_features(analysis for _, _, analysis in self._annotations)

    def label_tokens(
        self, sentences: TokenizedCorpus, feature: str, word_classes: Sequence[str] = ()
    ) -> Labels:
        self._index_annotations(sentences)
        require_feature(self, sentences, feature)
        tags = frozenset(word_classes)
        if self._lexicon:
            type_analyses = self._lexicon.analyze_types(sentences)
            values = [
                _merge_values(_filter_by_tag(type_analyses[type_id], analysis.tag), feature, tags)
                for type_id, _, analysis in self._annotations
            ]
        else:
            analyses = _mark_participles([analysis for _, _, analysis in self._annotations])
            values = [get_specified_values(analysis, feature, tags) for analysis in analyses]
        return Labels.from_values(values, self._annotation_ids)

    def get_lemmas(self, sentences: TokenizedCorpus) -> list[set[str]]:
        if self._lexicon:
            return self._lexicon.get_lemmas(sentences)
        self._index_annotations(sentences)
        lemmas: list[set[str]] = [set() for _ in sentences.types]
        for type_id, lemma, _ in self._annotations:
            lemmas[type_id] |= {lemma} - {"_"}
        return lemmas


class Treebank(AnnotationSource):
    """Labels from a CoNLL-U file, whose sentences must be those of the text, word for word.

    Args:
        path: The CoNLL-U file.
        lexicon: If given, the file's tags only select among this lexicon's analyses.
    """

    def __init__(self, path: str | Path, lexicon: Lexicon | None = None):
        super().__init__(Path(path), Path(path).name, lexicon)

    def _annotate_tokens(self, sentences: TokenizedCorpus) -> Iterator[TreebankWord]:
        matcher = TreebankMatcher(self.path, "the dump", exact_words=True)
        yield from matcher.match_lines(sentences.iter_word_lists())
        matcher.validate_end()


def _mark_participles(analyses: list[MorphAnalysis]) -> list[MorphAnalysis]:
    """Add VerbForm=Part where a treebank marks a finite verb only by its mood or person."""

    def is_marked(analysis: MorphAnalysis) -> bool:
        return bool({"verbform", "mood", "person"} & analysis.features.keys())

    if not any(is_marked(analysis) for analysis in analyses if analysis.tag in _VERBAL_TAGS):
        return analyses
    participles = {
        analysis: MorphAnalysis(analysis.tag, {**analysis.features, "verbform": "Part"})
        for analysis in set(analyses)
        if "tense" in analysis.features and not is_marked(analysis)
    }
    return [participles.get(analysis, analysis) for analysis in analyses]


def _filter_by_tag(analyses: Analyses, tag: str) -> Analyses:
    tags = _VERBAL_TAGS if tag in _VERBAL_TAGS else {tag}
    return tuple(analysis for analysis in analyses if analysis.tag in tags)
