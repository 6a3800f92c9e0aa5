"""Select the lemma and the feature values of each word in its context, or abstain."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from morphdata.analysis.guesser import SuffixGuesser
from morphdata.analysis.noun_phrases import NounPhrase
from morphdata.analysis.predictions import Prediction
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.analysis.subjects import find_predicatives
from morphdata.analysis.unification import NOMINATIVE, get_unique_value, select_features, unify
from morphdata.analysis.word_analyzer import WordAnalyzer
from morphdata.languages.tokens import FINITE, UNSPECIFIED, Token, get_token
from morphdata.lexicon.feature_bundles import (
    FeatureBundleSet,
    format_bundle,
    get_feature_values,
    is_unifiable,
    parse_bundle,
)

INFLECTING_CLASSES = frozenset(["NOUN", "PROPN", "VERB", "ADJ", "DET", "PRON", "NUM"])
_INHERENT_NOUN_FEATURES = ("gender", "animacy")
NOMINAL_FEATURES = ("gender", "number", "case")
# Where the context leaves a choice, a finite verb has these values.
_VERB_DEFAULTS = ("person=3", "mood=Ind")
_CACHE_SIZE = 2**16
_MIN_CASE_PROBABILITY, _CASE_ITERATION_COUNT, _CASE_PSEUDOCOUNT = 0.6, 20, 0.3
_MIN_COMPLETE_COUNT = 10  # A treebank shows all analyses of a form only if it is this frequent.

type Lexeme = tuple[str, str]  # A word class and a lowercase lemma.
type _CaseContext = tuple[str, bool, bool, bool]


class Reading(NamedTuple):
    """The analyses of a form in one paradigm."""

    tag: str  # As `Token.tag`.
    lexeme: Lexeme
    bundles: FeatureBundleSet  # With all inflectional features, and not only those of agreement.
    is_guessed: bool = False


@dataclass(frozen=True, eq=False)
class Word:
    """The analysis of a token in its context. Tokens with equal analyses share one instance.

    Attributes:
        word_class: A Universal Dependencies tag, with `VERB` for auxiliaries too.
        lemma: The most probable lemma, in lowercase.
        lexemes: Each word class and lemma that the context allows.
        bundles: The feature bundles that the context allows.
        values: The value of each feature that is unambiguous, by lowercase name.
        inflection: The possible values, joined by commas, of each feature for which the word
            inflects. A noun does not inflect for gender unless its lemma has several.
    """

    word_class: str
    lemma: str
    lexemes: tuple[Lexeme, ...]
    bundles: FeatureBundleSet
    values: Mapping[str, str]
    inflection: Mapping[str, str]


class Disambiguator:
    """Combines the lexicon, the agreement relations and a supervised tagger's predictions."""

    def __init__(self, analyzer: WordAnalyzer):
        self.analyzer = analyzer
        self.contractions = dict(analyzer.language.contractions)
        self.guesser: SuffixGuesser | None = None
        # Set if a treebank is the only lexicon, which then lacks analyses of rare forms.
        self.treebank_counts: Mapping[str, int] | None = None
        self._case_probabilities: dict[_CaseContext, dict[str, float]] = {}
        self.get_readings = lru_cache(_CACHE_SIZE)(self._list_readings)
        self.get_lexemes = lru_cache(_CACHE_SIZE)(self._collect_lexemes)
        self._get_word = lru_cache(_CACHE_SIZE)(self._create_word)

    def has_all_readings(self, text: str) -> bool:
        counts = self.treebank_counts
        return counts is None or counts.get(text.lower(), 0) >= _MIN_COMPLETE_COUNT

    def _list_readings(self, text: str) -> list[Reading]:
        """Return the analyses of a word out of context, the most probable first."""
        analyzer, readings = self.analyzer, []
        lower = analyzer.lowercase_word(text)
        for candidate in analyzer.get_candidates(text):
            if (paradigm := candidate.paradigm) is None:
                continue
            inflection_class, lemma = paradigm.inflection_class, paradigm.lemma
            features = analyzer.category_features.get(inflection_class.category, "")
            # A compound has the paradigm of its last component.
            if form := next(filter(lower.endswith, sorted(paradigm.forms, key=len)[::-1]), None):
                lemma = lemma if lower in paradigm.forms else lower.removesuffix(form) + lemma
            tag = "PRON" if inflection_class.tag == "PRON" else candidate.state
            bundles = _add_features(candidate.bundles, features)
            readings.append(Reading(tag, (inflection_class.tag, lemma), bundles))
        if (article := self.contractions.get(lower, ("", lower))[1]) != lower:
            own_bundles = _merge_bundles(item for item in readings if item.tag == "DET")
            article_readings = [
                item._replace(bundles=unify(item.bundles, own_bundles or UNSPECIFIED))
                for item in self.get_readings(article)
                if item.tag == "DET"
            ]
            readings = [item for item in article_readings if item.bundles] + readings
        if self.guesser and lower[0].isalpha() and not (readings and self.has_all_readings(lower)):
            listed_lemmas = dict(item.lexeme for item in reversed(readings))
            for tag, lemma, bundle in self.guesser.guess_analyses(lower):
                word_class = tag.partition("_")[0]
                lexeme = word_class, listed_lemmas.get(word_class, lemma)
                readings.append(Reading(tag, lexeme, _add_features(UNSPECIFIED, bundle), True))
        return readings

    def _collect_lexemes(self, text: str) -> dict[Lexeme, FeatureBundleSet]:
        """Return the bundles that a word can express, for each lexeme that it can belong to."""
        lexemes: dict[Lexeme, FeatureBundleSet] = {}
        for reading in self.get_readings(text):
            lexemes[reading.lexeme] = lexemes.get(reading.lexeme, frozenset()) | reading.bundles
        return lexemes

    def describe_word(self, word: str) -> tuple[str, str, str, str]:
        """Summarize the lexicon's analyses of `word`, as `TreebankTagger` needs them."""
        readings = [item for item in self.get_readings(word) if not item.is_guessed]
        values = defaultdict[str, set[str]](set)
        for reading in readings:
            values["tag"].add(reading.tag)
            for name in {name for bundle in reading.bundles for name in parse_bundle(bundle)}:
                group = {"gender": "number", "number": "number", "case": "case"}.get(name, "")
                values[group] |= get_feature_values(reading.bundles, name)
        if not self.has_all_readings(word):
            values["case"].clear()  # In training, they would nearly always be the label itself.
        tags, agreement, cases, others = (
            " ".join(sorted(values[group])) for group in ("tag", "number", "case", "")
        )
        return tags, agreement, cases, others

    def disambiguate(self, sentence: DisambiguatedSentence) -> list[Word]:
        tokens, predictions = sentence.tokens, sentence.predictions
        constraints = self._collect_constraints(sentence)
        if predictions is None:
            return [
                self._get_word(token.text, token.tag, constraint, "", None)
                for token, constraint in zip(tokens, constraints, strict=True)
            ]
        return [
            self._get_word(token.text, token.tag, constraint, prediction.bundle, prediction.lemma)
            for token, constraint, prediction in zip(tokens, constraints, predictions, strict=True)
        ]

    def _collect_constraints(self, sentence: DisambiguatedSentence) -> list[FeatureBundleSet]:
        """Return, for each token, the bundles that its agreement relations allow."""
        tokens, language = sentence.tokens, self.analyzer.language
        constraints = [UNSPECIFIED] * len(tokens)
        for phrase in sentence.noun_phrases:
            members = [phrase.head, *phrase.determiners, *phrase.modifiers]
            is_reliable = all(self.has_all_readings(token.text) for token in members)
            bundles = phrase.bundles if phrase.bundles and is_reliable else UNSPECIFIED
            if predictions := sentence.predictions:
                for token in members:
                    bundle = _select_nominal_features(predictions[token.index].bundle)
                    bundles = _narrow_bundles(bundles, bundle)
            for token in members:
                constraints[token.index] = select_features(bundles, NOMINAL_FEATURES)
        for subject in sentence.subjects:
            if self.has_all_readings(subject.verb.text):
                constraints[subject.verb.index] = subject.bundles
            for token in find_predicatives(language, tokens, subject.verb):
                constraints[token.index] = select_features(subject.bundles, NOMINAL_FEATURES)
        for token in tokens:
            if token.tag == FINITE and constraints[token.index] is UNSPECIFIED:
                constraints[token.index] = self._find_pronoun_bundles(tokens, token)
            elif token.tag == "PRON" and language.subject_pronouns.get(token.lower):
                constraints[token.index] = language.subject_pronouns[token.lower]
        if self._case_probabilities and sentence.predictions is None:
            for context, bundles, members in self._iter_case_contexts(sentence):
                if case := self._select_case(context, get_feature_values(bundles, "case")):
                    for token in members:
                        constraints[token.index] = _narrow_bundles(
                            constraints[token.index], f"case={case}"
                        )
        return constraints

    def _find_pronoun_bundles(self, tokens: Sequence[Token], verb: Token) -> FeatureBundleSet:
        """Return the features of the nearest subject pronoun of the clause that fits `verb`."""
        for index in (verb.index + 1, *range(verb.index - 1, max(verb.index - 12, -1), -1)):
            token = get_token(tokens, index)
            if index < verb.index and token.tag in ("PUNCT", FINITE):
                break
            bundles = self.analyzer.language.get_subject_bundles(token)
            if bundles and is_unifiable(bundles, verb.bundles):
                return bundles
        return UNSPECIFIED

    def _iter_case_contexts(
        self, sentence: AnalyzedSentence
    ) -> Iterator[tuple[_CaseContext, FeatureBundleSet, list[Token]]]:
        """Yield the context, the bundles and the tokens of each noun phrase and pronoun."""
        tokens, language = sentence.tokens, self.analyzer.language
        phrases = {phrase.head: phrase for phrase in sentence.noun_phrases}
        subjects = {subject.head for subject in sentence.subjects}
        has_nominative = has_copula = False
        for token in tokens:
            if token.tag in ("PUNCT", "SCONJ"):
                has_nominative = has_copula = False
            has_copula = has_copula or (token.tag == FINITE and language.is_copula(token))
            if token not in phrases and token.tag != "PRON":
                continue
            phrase = phrases.get(token) or NounPhrase(token, token.index, token.index)
            bundles = phrase.bundles if token in phrases else token.bundles
            if token in subjects:
                bundles = unify(bundles, NOMINATIVE)
            previous = get_token(tokens, phrase.first_index - 1)
            if previous.tag == "ADP":
                context = previous.lower, False, False, False
            else:
                is_bare = token in phrases and not phrase.determiners
                context = previous.tag, is_bare, has_nominative, has_copula
                is_candidate = not phrase.has_preposition and is_unifiable(bundles, NOMINATIVE)
                has_nominative = has_nominative or is_candidate
            if token in subjects:
                context = "", False, False, False
            yield context, bundles, [token, *phrase.determiners, *phrase.modifiers]

    def fit_cases(self, sentences: Iterable[AnalyzedSentence]) -> None:
        """Estimate the distribution of cases in each context, by expectation maximization."""
        set_counts = defaultdict[_CaseContext, Counter[frozenset[str]]](Counter)
        for sentence in sentences:
            for context, bundles, _ in self._iter_case_contexts(sentence):
                if cases := get_feature_values(bundles, "case"):
                    set_counts[context][cases] += 1
        all_cases = sorted(set[str]().union(*chain.from_iterable(set_counts.values())))
        for context, counts in set_counts.items():
            weights = dict.fromkeys(all_cases, 1.0)
            for _ in range(_CASE_ITERATION_COUNT):
                expected_counts = dict.fromkeys(all_cases, _CASE_PSEUDOCOUNT)
                for cases, count in counts.items():
                    total = sum(weights[case] for case in sorted(cases))
                    for case in cases:
                        expected_counts[case] += count * weights[case] / total
                weights = expected_counts
            self._case_probabilities[context] = weights

    def _select_case(self, context: _CaseContext, cases: frozenset[str]) -> str | None:
        if len(cases) == 1:
            return min(cases)
        weights = self._case_probabilities.get(context, {})
        options = [(weight, case) for case, weight in weights.items() if case in cases or not cases]
        weight, case = max(options, default=(0, None))
        return case if weight > _MIN_CASE_PROBABILITY * sum(item[0] for item in options) else None

    def _create_word(
        self,
        text: str,
        tag: str,
        constraint: FeatureBundleSet,
        predicted_bundle: str,
        predicted_lemma: str | None,
    ) -> Word:
        word_class, lower = tag.partition("_")[0], self.analyzer.lowercase_word(text)
        if word_class not in INFLECTING_CLASSES:
            return Word(word_class, lower, (), UNSPECIFIED, {}, {})
        readings = [item for item in self.get_readings(text) if item.tag == tag]
        listed_bundles = _merge_bundles(item for item in readings if not item.is_guessed)
        bundles = listed_bundles or UNSPECIFIED
        if not self.has_all_readings(text):
            bundles = _override_bundles(bundles, predicted_bundle)
        # A determiner in a consistent phrase may be an alternate spelling, as in `el agua`.
        bundles = unify(bundles, constraint) or (constraint if tag == "DET" else bundles)
        bundles = _narrow_bundles(bundles, predicted_bundle)
        if tag == FINITE and listed_bundles:
            for default in _VERB_DEFAULTS:
                bundles = _narrow_bundles(bundles, default, add_missing=False)
        if tag == "PROPN":
            bundles = _narrow_bundles(bundles, "number=Sing")
        readings = [item for item in readings if is_unifiable(item.bundles, bundles)] or readings
        if tag == FINITE and listed_bundles:
            bundles = unify(bundles, readings[0].bundles) or bundles
        lexemes = [item.lexeme for item in readings]
        if predicted_lemma:
            lexemes.insert(0, (word_class, self.analyzer.lowercase_word(predicted_lemma)))
        lemma = lexemes[0][1] if lexemes else lower

        names = _get_feature_names(listed_bundles or frozenset([predicted_bundle]))
        if word_class in ("NOUN", "PROPN"):
            names -= self._find_inherent_features(readings[0].lexeme[1] if readings else lemma)
        inflection = {
            name: ",".join(sorted(values))
            for name in sorted(names)
            if (values := get_feature_values(bundles, name))
        }
        values_by_name = {
            name: value
            for name in _get_feature_names(bundles)
            if (value := get_unique_value(bundles, name))
        }
        unique_lexemes = tuple(dict.fromkeys(lexemes))
        return Word(word_class, lemma, unique_lexemes, bundles, values_by_name, inflection)

    def _find_inherent_features(self, lemma: str) -> set[str]:
        """Return the features in which no two forms of the noun `lemma` differ."""
        form_bundles = {
            bundles
            for paradigm in self.analyzer.lexicon.get_paradigms(lemma)
            if paradigm.inflection_class.tag == "NOUN"
            for bundles in paradigm.inflection_class.bundles
        }
        return {
            name
            for name in _INHERENT_NOUN_FEATURES
            if len({get_unique_value(bundles, name) for bundles in form_bundles} - {None}) < 2
        }


class DisambiguatedSentence(AnalyzedSentence):
    """An analyzed sentence whose words are disambiguated on first use.

    Attributes:
        disambiguator: That of the analyzer.
        predictions: A supervised tagger's analysis of each token, if the analyzer has one.
    """

    disambiguator: Disambiguator
    predictions: Sequence[Prediction] | None = None

    def has_all_analyses(self, token: Token) -> bool:
        return self.disambiguator.has_all_readings(token.text)

    @cached_property
    def words(self) -> list[Word]:
        """The lemma and the feature values of each of `tokens`."""
        return self.disambiguator.disambiguate(self)

    @cached_property
    def phrases_by_index(self) -> dict[int, NounPhrase]:
        """The noun phrase of each head, determiner and modifier, by token index."""
        return {
            token.index: phrase
            for phrase in self.noun_phrases
            for token in (phrase.head, *phrase.determiners, *phrase.modifiers)
        }

    @cached_property
    def possible_lexemes(self) -> list[Mapping[Lexeme, FeatureBundleSet]]:
        """For each token, the bundles that it can express in any context, by lexeme."""
        lexemes = [self.disambiguator.get_lexemes(token.text) for token in self.tokens]
        for index, (tag, bundle, _, lemma) in enumerate(self.predictions or ()):
            if lemma:
                lexeme = tag.partition("_")[0], self.disambiguator.analyzer.lowercase_word(lemma)
                lexemes[index] = {lexeme: _add_features(UNSPECIFIED, bundle)} | lexemes[index]
        return [*lexemes]


def _merge_bundles(readings: Iterable[Reading]) -> FeatureBundleSet:
    return frozenset[str]().union(*(reading.bundles for reading in readings))


@lru_cache(2**14)
def _get_feature_names(bundles: FeatureBundleSet) -> frozenset[str]:
    return frozenset(name for bundle in bundles for name in parse_bundle(bundle))


@lru_cache(2**14)
def _add_features(bundles: FeatureBundleSet, features: str) -> FeatureBundleSet:
    """Add the bundle `features`, in which `Masc,Fem` means either value, to each of `bundles`."""
    for name, values in parse_bundle(features).items():
        alternatives = frozenset(f"{name}={value}" for value in values.split(","))
        bundles = unify(bundles, alternatives) or bundles
    return bundles


@lru_cache(_CACHE_SIZE)
def _narrow_bundles(
    bundles: FeatureBundleSet, preferred_bundle: str, *, add_missing: bool = True
) -> FeatureBundleSet:
    """Select each value of `preferred_bundle` that `bundles` allow."""
    for name, values in parse_bundle(preferred_bundle).items():
        if add_missing or get_feature_values(bundles, name):
            bundles = _add_features(bundles, f"{name}={values}")
    return bundles


def _override_bundles(bundles: FeatureBundleSet, predicted_bundle: str) -> FeatureBundleSet:
    """Drop the case of incomplete `bundles`, and the values that contradict the prediction."""
    predicted = parse_bundle(predicted_bundle)
    return frozenset(
        format_bundle(
            {
                name: value
                for name, value in parse_bundle(bundle).items()
                if name != "case" and predicted.get(name, value) == value
            }
        )
        for bundle in bundles
    )


@lru_cache(2**14)
def _select_nominal_features(bundle: str) -> str:
    values = parse_bundle(bundle)
    return format_bundle({name: values[name] for name in NOMINAL_FEATURES if name in values})
