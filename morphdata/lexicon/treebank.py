"""A lexicon from the annotations of CoNLL-U treebanks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from morphdata.corpus.treebank import UNTAGGED, TreebankSentence, TreebankWord, read_treebank
from morphdata.errors import InputError
from morphdata.languages.casing import detect_casing_language, lowercase_text
from morphdata.lexicon.contractions import create_contraction
from morphdata.lexicon.table import Entry
from morphdata.lexicon.tagsets import CORE_FEATURES, MorphAnalysis

type Features = frozenset[tuple[str, str]]

_EXCLUDED_TAGS = frozenset(["_", "PUNCT", "SYM", "X"])
_OPEN_TAGS = frozenset(["ADJ", "NOUN", "PROPN", "VERB"])
# An annotation is noise below these fractions of its form's tokens: a word class, an analysis
# within its word class, and a noun's gender.
_MIN_TAG_FRACTION, _MIN_ANALYSIS_FRACTION, _MIN_GENDER_FRACTION = 0.003, 0.02, 0.15
# Two analyses are syncretic if this many lemmas attest both, and this fraction with one form.
_MIN_LEMMA_COUNT, _MIN_SYNCRETIC_FRACTION = 3, 0.6
_SUFFIX_LENGTHS = (3, 2, 1)


class _Word(NamedTuple):
    form: str
    lemma: str
    tag: str
    features: Features  # Those in `CORE_FEATURES`.
    extra_features: Features


def read_treebank_entries(paths: Sequence[Path]) -> list[Entry]:
    """Return the distinct annotations of the treebanks' tokens, the most frequent first.

    Annotation noise is removed, and a form also gets the analyses that are syncretic with its own.
    """
    token_counts = Counter[tuple[str, tuple[tuple[str, str, MorphAnalysis], ...]]]()
    for path in paths:
        previous_total = token_counts.total()
        for sentence in read_treebank(path):
            token_counts.update(_iter_tokens(sentence))
        if token_counts.total() == previous_total:
            raise InputError("has no word with a FORM and a UPOS tag; expected a treebank", path)
    casing_language = detect_casing_language([form for form, _ in token_counts])
    counts, contraction_lemmas = Counter[_Word](), dict[str, str]()
    for (form, annotations), token_count in token_counts.most_common():
        components = [_create_entry(*annotation, casing_language) for annotation in annotations]
        entry = components[0]
        if len(components) > 1:
            form = _normalize_case(form, entry.lemma, casing_language)
            entry = create_contraction(form, components, contraction_lemmas)
        features = _split_features(entry.analyses[0])
        counts[_Word(entry.form, entry.lemma, entry.analyses[0].tag, *features)] += token_count
    distinctive_features = _find_distinctive_features(counts)

    @cache
    def create_analyses(tag: str, core: Features, extra: Features) -> tuple[MorphAnalysis]:
        names = [pair[0] for pair in extra if (tag, pair) in distinctive_features]
        return (MorphAnalysis.from_features(tag, dict(sorted(core | extra)), ["degree", *names]),)

    words = _remove_noise(counts)
    return [
        Entry(word.form, word.lemma, create_analyses(*word[2:]))
        for word in dict.fromkeys([*words, *_infer_syncretic_words(words, distinctive_features)])
    ]


def _iter_tokens(
    sentence: TreebankSentence,
) -> Iterator[tuple[str, tuple[tuple[str, str, MorphAnalysis], ...]]]:
    """Yield each token with its components. A multiword token's follow it as tokens too."""
    surface_line_numbers = {word.line_number for word in sentence.surface}
    inner_words = {
        word.line_number: word
        for word in sentence.syntactic
        if word.line_number not in surface_line_numbers
    }
    tokens = [(word, [word]) for word in sentence.syntactic]
    for token in sentence.surface:
        if token.analysis is UNTAGGED:
            words: list[TreebankWord] = []
            while word := inner_words.get(token.line_number + len(words) + 1):
                words.append(word)
            tokens.append((token, words))
    for token, words in tokens:
        if words and all(map(_is_valid_word, words)) and any(map(str.isalpha, token.form)):
            yield token.form, tuple(word[:3] for word in words)


def _is_valid_word(word: TreebankWord) -> bool:
    features = word.analysis.features
    return not (word.analysis.tag in _EXCLUDED_TAGS or "typo" in features or "foreign" in features)


def _create_entry(form: str, lemma: str, analysis: MorphAnalysis, language: str | None) -> Entry:
    if lemma == "_":
        lemma = form
    return Entry(_normalize_case(form, lemma, language), lemma, (_normalize_analysis(analysis),))


def _normalize_case(form: str, lemma: str, language: str | None) -> str:
    """Remove the capitals of a sentence's start or of a headline, which the lemma lacks."""
    if lemma.islower():
        return lowercase_text(form, language)
    return form[0] + lowercase_text(form[1:], language) if lemma[1:].islower() else form


@cache
def _normalize_analysis(analysis: MorphAnalysis) -> MorphAnalysis:
    features = dict(analysis.features)
    # As in the other formats, an auxiliary is a verb, and a possessive has no person of its own.
    if "poss" in features and "person" in features:
        features.setdefault("person[psor]", features.pop("person"))
    return MorphAnalysis.from_features("VERB" if analysis.tag == "AUX" else analysis.tag, features)


@cache
def _split_features(analysis: MorphAnalysis) -> tuple[Features, Features]:
    features = frozenset(analysis.all_features.items())
    core_features = frozenset(pair for pair in features if pair[0] in CORE_FEATURES)
    return core_features, features - core_features


def _sum_counts(counts: Mapping[_Word, int], get_key: Callable[[_Word], object]) -> Counter[object]:
    totals = Counter[object]()
    for word, word_count in counts.items():
        totals[get_key(word)] += word_count
    return totals


def _remove_noise(counts: Counter[_Word]) -> list[_Word]:
    """Drop a form's rare annotations, and those that omit a more frequent one's features."""

    def get_gender_key(word: _Word) -> object:
        return word[:3], dict(word.features).get("gender")

    form_counts = _sum_counts(counts, lambda word: word.form)
    tag_counts = _sum_counts(counts, lambda word: (word.form, word.tag))
    lemma_counts = _sum_counts(counts, lambda word: word[:3])
    gender_counts = _sum_counts(counts, get_gender_key)
    words, kept_words = [], defaultdict[tuple[str, ...], list[_Word]](list)
    for word, word_count in counts.most_common():
        tag_count, previous_words = tag_counts[word.form, word.tag], kept_words[word[:3]]
        gender_fraction = gender_counts[get_gender_key(word)] / lemma_counts[word[:3]]
        is_noise = (
            tag_count < _MIN_TAG_FRACTION * form_counts[word.form]
            or word_count < _MIN_ANALYSIS_FRACTION * tag_count
            or (word.tag == "NOUN" and gender_fraction < _MIN_GENDER_FRACTION)
            or any(
                word.features < other.features and word.extra_features <= other.extra_features
                for other in previous_words
            )
        )
        if not is_noise:
            words.append(word)
            previous_words.append(word)
    return words


def _find_distinctive_features(words: Iterable[_Word]) -> set[tuple[str, tuple[str, str]]]:
    """Return the extra feature values that usually change the form, each with its word class.

    A noun's `Definite=Def` does in Swedish. A participle's `Voice=Pass` does not in French.
    """
    groups = defaultdict(list)
    for word in words:
        groups[word[1:4]].append(word)
    votes = Counter[tuple[str, tuple[str, str]]]()
    for group in groups.values():
        for pair in frozenset().union(*(word.extra_features for word in group)):
            forms = {word.form for word in group if pair in word.extra_features}
            if other_forms := {word.form for word in group if pair not in word.extra_features}:
                votes[group[0].tag, pair] += 1 if forms.isdisjoint(other_forms) else -1
    return {key for key, vote in votes.items() if vote > 0}


def _infer_syncretic_words(
    words: Sequence[_Word], distinctive_features: set[tuple[str, tuple[str, str]]]
) -> Iterator[_Word]:
    """Yield the unattested analyses that other lemmas' forms with the same suffix share.

    Without them, a form that the treebank attests only as a nominative would seem unambiguous.
    """
    paradigms = defaultdict[object, dict[Features, set[str]]](lambda: defaultdict(set))
    paradigm_words = []
    for word in words:
        if word.tag in _OPEN_TAGS:
            marks = {
                pair for pair in word.extra_features if (word.tag, pair) in distinctive_features
            }
            paradigm = paradigms[word.lemma, word.tag, frozenset(marks)]
            paradigm[word.features].add(word.form)
            paradigm_words.append((word, paradigm))
    # By context and other analysis: the number of lemmas with both, and with one form for both.
    totals: dict[object, Counter[Features]] = defaultdict(Counter)
    matches: dict[object, Counter[Features]] = defaultdict(Counter)
    for (word, paradigm), length in product(paradigm_words, _SUFFIX_LENGTHS):
        context = word.tag, word.features, length, word.form[-length:]
        totals[context].update(paradigm.keys())
        matches[context].update(other for other, forms in paradigm.items() if word.form in forms)
    for word, paradigm in paradigm_words:
        contexts = [(word.tag, word.features, size, word.form[-size:]) for size in _SUFFIX_LENGTHS]
        gender = _get_inherent_gender(word.tag, word.features)
        for features in matches[contexts[-1]]:
            if features in paradigm or _get_inherent_gender(word.tag, features) != gender:
                continue
            for context in contexts:  # The longest suffix with enough evidence decides.
                if (total := totals[context][features]) >= _MIN_LEMMA_COUNT:
                    if matches[context][features] >= _MIN_SYNCRETIC_FRACTION * total:
                        yield word._replace(features=features)
                    break


@cache
def _get_inherent_gender(tag: str, features: Features) -> str | None:
    return dict(features).get("gender") if tag in ("NOUN", "PROPN") else None
