"""Learn from a treebank in which contexts two words must agree, and in which features.

One logistic regression estimates whether two words are in a relation, and one for each feature
whether the lexicon would show a mismatch although the text is grammatical. A pair is checked only
in the features for which that is improbable, so the model abstains in unfamiliar contexts.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain, repeat
from pathlib import Path
from typing import Any, NamedTuple, Self

from morphdata.analysis.agreement_candidates import (
    AgreementCandidate,
    describe_context,
    list_candidates,
)
from morphdata.analysis.agreement_checks import (
    ADJECTIVE_NOUN,
    CHECKED_FEATURES,
    DETERMINER_NOUN,
    AgreementCheck,
    find_violated_features,
)
from morphdata.analysis.form_statistics import FormStatistics
from morphdata.analysis.noun_phrases import NounPhrase
from morphdata.analysis.predictions import convert_analysis, iter_surface_words
from morphdata.analysis.unification import select_features
from morphdata.corpus.sentences import sample_uniformly
from morphdata.corpus.treebank import read_treebank
from morphdata.files.text import read_lines
from morphdata.languages.tokens import Token
from morphdata.lexicon.feature_bundles import (
    FeatureBundleSet,
    add_default_person,
    get_feature_values,
    summarize_bundles,
)

_MAX_TREEBANK_WORDS = 100_000
_MIN_PATH_COUNT, _MIN_PATH_PRECISION = 5, 0.3
_MIN_RELATION_LOGIT = math.log(0.85 / 0.15)
_MAX_MISMATCH_LOGIT = math.log(0.015 / 0.985)
_MAX_MISMATCH_FRACTION = 0.15  # Above this, a feature is not one of agreement in a relation.

type _Weights = dict[str, float]  # By indicator feature. The empty key is the intercept.
type Analyze = Callable[[Sequence[str]], Iterable[tuple[Sequence[Token], Sequence[NounPhrase]]]]


class _GoldWord(NamedTuple):
    form: str
    word_id: str
    head_id: str
    dependency: str
    tag: str
    bundle: str


class _Example(NamedTuple):
    candidate: AgreementCandidate
    context: list[str]
    is_related: bool
    controller_bundles: FeatureBundleSet
    dependent_bundles: FeatureBundleSet


@dataclass(frozen=True)
class AgreementPatterns:
    """The agreement relations of a language, as `learn_agreement_patterns` returns them."""

    paths: frozenset[str]  # The values of `AgreementCandidate.path` that can be a relation.
    relation_weights: _Weights
    mismatch_weights: Mapping[str, _Weights]  # By feature.
    features: Mapping[str, tuple[str, ...]]  # Those that agree, by relation.
    statistics: FormStatistics  # Empty if there is a dictionary too.

    def to_json(self) -> dict[str, Any]:
        counts = list(self.statistics.analysis_counts.items())
        return vars(self) | {"paths": sorted(self.paths), "statistics": counts}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        return cls(
            frozenset(content["paths"]),
            content["relation_weights"],
            content["mismatch_weights"],
            {relation: tuple(names) for relation, names in content["features"].items()},
            FormStatistics({tuple(analysis): count for analysis, count in content["statistics"]}),
        )

    def check_agreement(
        self, tokens: Sequence[Token], phrases: Sequence[NounPhrase]
    ) -> list[AgreementCheck]:
        """Return the checks of a sentence, in the order of their dependents."""
        best: dict[Token, tuple[float, AgreementCandidate, list[str]]] = {}
        for candidate in list_candidates(tokens, phrases):
            if candidate.path in self.paths:
                context = describe_context(tokens, candidate)
                logit = _compute_logit(self.relation_weights, context)
                if logit > best.get(candidate.dependent, (_MIN_RELATION_LOGIT,))[0]:
                    best[candidate.dependent] = logit, candidate, context
        checks = []
        for _, candidate, context in best.values():
            relation, controller, dependent, *_ = candidate
            context += self.statistics.describe_token(controller)
            context += self.statistics.describe_token(dependent)
            left = _add_person(controller, self.statistics.get_bundles(controller))
            right = self.statistics.get_bundles(dependent)
            context.append(_describe_number(relation, left))
            features = tuple(
                feature
                for feature in _list_common_features(left, right)
                if feature in self.features.get(relation, ())
                and _compute_logit(self.mismatch_weights[feature], context) < _MAX_MISMATCH_LOGIT
            )
            violated_features = find_violated_features(left, right, features) if features else ()
            # A treebank may lack a person of a syncretic form, as with German `ich ging`.
            is_unattested = (
                "person" in violated_features
                and self.statistics.analysis_counts
                and not _has_agreeing_form(dependent, left)
            )
            if features and not is_unattested:
                checks.append(AgreementCheck(relation, controller, dependent, violated_features))
        return checks


def learn_agreement_patterns(
    analyze: Analyze, treebank_paths: Sequence[Path], *, has_dictionary: bool
) -> AgreementPatterns:
    """Learn where the analyzer's tags and bundles reproduce the agreement of treebanks.

    Args:
        analyze: Returns the tokens and the noun phrases of each of some lines.
        treebank_paths: CoNLL-U files. Without dependency trees, they yield no patterns.
        has_dictionary: Whether the analyzer has a lexicon besides these treebanks.

    Returns:
        The patterns, which depend on no other text.
    """
    sentences = list(chain.from_iterable(map(_read_gold_sentences, treebank_paths)))
    words = () if has_dictionary else chain.from_iterable(sentences)
    statistics = FormStatistics(
        Counter((word.form.lower(), word.tag, word.bundle) for word in words)
    )
    sentences = sample_uniformly(sentences, list(map(len, sentences)), _MAX_TREEBANK_WORDS)
    examples = list(_create_examples(analyze, sentences, statistics))

    totals = Counter(example.candidate.path for example in examples)
    related_counts = Counter(example.candidate.path for example in examples if example.is_related)
    paths = frozenset(
        path
        for path, count in related_counts.items()
        if count >= max(_MIN_PATH_COUNT, _MIN_PATH_PRECISION * totals[path])
    )
    examples = [example for example in examples if example.candidate.path in paths]
    relation_weights = _fit_weights([(item.context, item.is_related) for item in examples])
    examples = [item for item in examples if _compute_logit(relation_weights, item.context) > 0]

    features = _select_agreement_features(examples)
    samples: dict[str, list[tuple[list[str], bool]]] = {name: [] for name in CHECKED_FEATURES}
    for candidate, context, _, left, right in examples:
        if 1 in map(statistics.get_count, (candidate.controller, candidate.dependent)):
            continue  # In new text, such a form would be unknown.
        context += statistics.describe_token(candidate.controller, is_held_out=True)
        context += statistics.describe_token(candidate.dependent, is_held_out=True)
        context.append(_describe_number(candidate.relation, left))
        relation_features = features.get(candidate.relation, ())
        common_features = _list_common_features(left, right)
        for feature in filter(common_features.__contains__, relation_features):
            is_mismatch = feature in find_violated_features(left, right, relation_features)
            samples[feature].append((context, is_mismatch))
    mismatch_weights = {feature: _fit_weights(items) for feature, items in samples.items()}
    return AgreementPatterns(paths, relation_weights, mismatch_weights, features, statistics)


def _read_gold_sentences(path: Path) -> Iterator[list[_GoldWord]]:
    """Yield the surface words of each sentence, with their heads."""
    lines = ["", *read_lines(path)]
    for sentence in read_treebank(path):
        words = []
        for word, _ in iter_surface_words(sentence):
            fields = lines[word.line_number].split("\t")
            tag, bundle, *_ = convert_analysis(word.analysis)
            [bundle] = select_features(frozenset([bundle]), CHECKED_FEATURES)
            words.append(_GoldWord(word.form, fields[0], fields[6], fields[7], tag, bundle))
        yield words


def _create_examples(
    analyze: Analyze,
    sentences: Sequence[Sequence[_GoldWord]],
    statistics: FormStatistics,
) -> Iterator[_Example]:
    lines = [" ".join(word.form for word in words) for words in sentences]
    for words, (tokens, phrases) in zip(sentences, analyze(lines), strict=True):
        starts = accumulate((len(word.form) + 1 for word in words), initial=0)
        words_by_start = dict(zip(starts, words, strict=False))
        for candidate in list_candidates(tokens, phrases):
            controller = words_by_start.get(candidate.controller.start)
            dependent = words_by_start.get(candidate.dependent.start)
            if controller and dependent:
                bundles = statistics.get_bundles(candidate.controller, controller.bundle)
                yield _Example(
                    candidate,
                    describe_context(tokens, candidate),
                    _is_related(candidate.relation, controller, dependent),
                    _add_person(candidate.controller, bundles),
                    statistics.get_bundles(candidate.dependent, dependent.bundle),
                )


def _is_related(relation: str, controller: _GoldWord, dependent: _GoldWord) -> bool:
    if relation in (DETERMINER_NOUN, ADJECTIVE_NOUN):
        return dependent.head_id == controller.word_id
    is_auxiliary = dependent.dependency.startswith(("aux", "cop"))
    predicate_id = dependent.head_id if is_auxiliary else dependent.word_id
    is_subject = controller.dependency.startswith(("nsubj", "expl:subj"))
    return is_subject and controller.head_id == predicate_id


def _select_agreement_features(examples: Sequence[_Example]) -> dict[str, tuple[str, ...]]:
    """Return, for each relation, the features in which its words nearly always match."""
    totals, mismatch_counts = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for candidate, _, is_related, left, right in examples:
        for feature in _list_common_features(left, right) if is_related else ():
            totals[candidate.relation, feature] += 1
            mismatches = find_violated_features(left, right, (feature,))
            mismatch_counts[candidate.relation, feature] += len(mismatches)
    return {
        relation: tuple(
            feature
            for feature in CHECKED_FEATURES
            if mismatch_counts[relation, feature]
            < _MAX_MISMATCH_FRACTION * totals[relation, feature]
        )
        for relation, _ in totals
    }


def _has_agreeing_form(verb: Token, subject_bundles: FeatureBundleSet) -> bool:
    """Whether a form in the tense and mood of `verb` has the person and number of its subject."""
    return any(
        get_feature_values(bundles, "person")
        and not find_violated_features(subject_bundles, bundles, ("number", "person"))
        for paradigm in verb.paradigms
        for bundles in paradigm.inflection_class.bundles
    )


def _describe_number(relation: str, controller_bundles: FeatureBundleSet) -> str:
    """Other features may be unreliable in one number, as gender often is in the plural."""
    return f"{relation} {summarize_bundles(controller_bundles)[2]}"


def _add_person(controller: Token, bundles: FeatureBundleSet) -> FeatureBundleSet:
    """Add the person of a noun or a pronoun, which is a property of its paradigm."""
    if controller.tag != "PRON":
        return add_default_person(bundles, "3")
    categories = (paradigm.inflection_class.category for paradigm in controller.paradigms)
    matches = (re.search("_([12])(_|$)", category) for category in categories)
    persons = {match[1] if match else "3" for match in matches}
    return frozenset[str]().union(*(add_default_person(bundles, person) for person in persons))


@lru_cache(2**16)
def _list_common_features(left: FeatureBundleSet, right: FeatureBundleSet) -> tuple[str, ...]:
    return tuple(
        feature
        for feature in CHECKED_FEATURES
        if get_feature_values(left, feature) and get_feature_values(right, feature)
    )


def _fit_weights(samples: Sequence[tuple[list[str], bool]]) -> _Weights:
    """Fit a logistic regression to indicator features and labels."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    labels = [label for _, label in samples]
    if len(set(labels)) < 2:  # The log odds after add-one smoothing.
        return {"": math.log((sum(labels) + 1) / (len(labels) - sum(labels) + 1))}
    vectorizer = CountVectorizer(analyzer=list)
    matrix = vectorizer.fit_transform([context for context, _ in samples])
    model = LogisticRegression(max_iter=1000).fit(matrix, labels)
    weights = dict(zip(vectorizer.get_feature_names_out(), model.coef_[0].tolist(), strict=True))
    return weights | {"": float(model.intercept_[0])}


def _compute_logit(weights: _Weights, context: Sequence[str]) -> float:
    return sum(map(weights.get, context, repeat(0.0)), weights[""])
