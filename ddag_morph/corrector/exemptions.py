"""Changes that the corrector never makes, because its lexicon or its training cannot judge them."""

from collections.abc import Sequence

from ddag_morph.corrector.analyzer import Candidate, CorrectorAnalyzer
from ddag_morph.corrector.features import find_changed_features
from morphdata.lexicon.feature_bundles import get_feature_values, is_unifiable

_MIN_PARADIGM_PROBABILITY, _NOUN_DISTANCE = 0.05, 2
_ADJECTIVE_CLASSES = "adjectives", "participles"


def is_exempt(
    analyzer: CorrectorAnalyzer, words: Sequence[str], index: int, candidate: Candidate
) -> bool:
    """Whether `candidate` must not replace `words[index]`, whatever its score."""
    language, next_word = analyzer.language, "".join(words[index + 1 : index + 2])
    is_adjective = candidate.word_class in _ADJECTIVE_CLASSES
    is_modifier = is_adjective or candidate.word_class == "determiners"
    nearby_words = words[max(0, index - _NOUN_DISTANCE) : index + _NOUN_DISTANCE + 1]
    return (
        # A form without features, or of a rare homograph's paradigm, is usually another word.
        not any(candidate.new_bundles)
        or candidate.paradigm_probability <= _MIN_PARADIGM_PROBABILITY
        or not language.can_precede(candidate.text.lower(), next_word.lower())
        or _belongs_to_name(analyzer, words, index, candidate.word_class)
        or (is_adjective and words[index].lower() in language.invariable_words)
        or (is_adjective and _is_distributive(analyzer, words, index, candidate))
        or (
            is_modifier
            and any(_has_open_gender(analyzer, word, candidate) for word in nearby_words)
        )
    )


def _belongs_to_name(
    analyzer: CorrectorAnalyzer, words: Sequence[str], index: int, word_class: str
) -> bool:
    """Whether the word is a name's determiner, or a noun in a run of capitalized words."""
    next_word = "".join(words[index + 1 : index + 2])
    if word_class == "determiners" and next_word[:1].isupper():
        return not (analyzer.capitalizes_nouns and analyzer.weigh_analyses(next_word))
    follows_capital = index > 1 and words[index - 1][0].isupper()
    has_neighbor = follows_capital or next_word[:1].isupper()
    return word_class == "nouns" and words[index][0].isupper() and has_neighbor


def _has_open_gender(analyzer: CorrectorAnalyzer, word: str, candidate: Candidate) -> bool:
    """Whether the lexicon may be wrong about `word`, as in `la ministre` and `la cité-état`."""
    if word.lower() in analyzer.language.common_gender_nouns:
        names = find_changed_features(candidate.old_bundles, candidate.new_bundles)
        return names == ("gender",) and "Fem" in get_feature_values(candidate.old_bundles, "gender")
    # An unlisted compound has the analyses of its last component, which need not be its head.
    return (
        "-" in word[1:-1]
        and word[0].islower()
        and "NOUN" in analyzer.get_states(word.rpartition("-")[2])
        and not analyzer.lexicon.analyze(word.lower())
    )


def _is_distributive(
    analyzer: CorrectorAnalyzer, words: Sequence[str], index: int, candidate: Candidate
) -> bool:
    """Whether two singular adjectives may share a plural noun: `les ministres grec et italien`."""
    if "Plur" in get_feature_values(candidate.old_bundles, "number"):
        return False
    for step in (-1, 1):
        noun_index = index - 2 + step
        if noun_index < 0 or index + 2 * step >= len(words):
            continue
        nouns, adjectives = (
            [
                bundles
                for paradigm, bundles, _ in analyzer.weigh_analyses(words[word_index])
                if paradigm.inflection_class.tag == tag
            ]
            for word_index, tag in ((noun_index, "NOUN"), (index + 2 * step, "ADJ"))
        )
        if (
            "CCONJ" in analyzer.get_states(words[index + step])
            and any("Plur" in get_feature_values(bundles, "number") for bundles in nouns)
            and any(is_unifiable(bundles, candidate.old_bundles) for bundles in adjectives)
        ):
            return True
    return False
