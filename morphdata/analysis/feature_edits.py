"""Change one feature of a noun or a verb, together with every token that agrees with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from morphdata.analysis.agreement_scope import find_external_dependents
from morphdata.analysis.noun_phrases import NAME_TAGS, NounPhrase
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.analysis.tenses import TIME_BY_TENSE, get_tense, inflect_for_time, is_auxiliary
from morphdata.analysis.unification import get_unique_value, replace_value, select_forms, unify
from morphdata.analysis.word_analyzer import WordAnalyzer
from morphdata.languages.tokens import FINITE, Token, get_forms, get_token
from morphdata.lexicon.feature_bundles import FeatureBundleSet

type Role = Literal["head", "determiner", "modifier", "rest"]

_OPPOSITE_VALUES = {
    "number": {"Sing": "Plur", "Plur": "Sing"},
    "gender": {"Masc": "Fem", "Fem": "Masc"},
    "tense": {"present": "past", "past": "present"},
}
# A new form that is rarer by this ratio indicates a name, a mass noun or a fixed expression.
_MAX_FREQUENCY_RATIO = 30
_UNSEEN_FORM_COUNT = 0.2


@dataclass(frozen=True)
class FeatureEdit:
    forms: dict[int, str]  # By token index, as `Analyzer.reinflect` takes them.
    roles: dict[int, Role]
    lemma: str
    value: str
    changed_value: str


def find_feature_edits(
    analyzer: WordAnalyzer, sentence: AnalyzedSentence, feature: str
) -> Iterator[FeatureEdit]:
    """Yield the edits of `number`, `gender` or `tense` that keep `sentence` grammatical."""
    if feature == "tense":
        edits = [_edit_tense(analyzer, sentence)]
    else:
        edits = [
            _edit_noun(analyzer, sentence, phrase, feature) for phrase in sentence.noun_phrases
        ]
    return filter(None, edits)


def _edit_tense(analyzer: WordAnalyzer, sentence: AnalyzedSentence) -> FeatureEdit | None:
    """Swap present and past. A second finite verb might have to change too, so none is allowed."""
    verbs = [token for token in sentence.tokens if token.tag == FINITE]
    if len(verbs) != 1 or not (verb := verbs[0]).is_confident:
        return None
    tense = get_tense(verb)
    if not tense or is_auxiliary(analyzer.language, sentence.tokens, verb) or not sentence.subjects:
        return None
    time = _OPPOSITE_VALUES["tense"].get(TIME_BY_TENSE[tense])
    bundles = unify(sentence.subjects[0].bundles, verb.bundles)
    if not time or not (inflection := inflect_for_time(analyzer, verb, bundles, time)):
        return None
    changed_tense, form = inflection
    return FeatureEdit({verb.index: form}, {verb.index: "head"}, verb.lemma, tense, changed_tense)


def _edit_noun(
    analyzer: WordAnalyzer, sentence: AnalyzedSentence, phrase: NounPhrase, feature: str
) -> FeatureEdit | None:
    value = get_unique_value(phrase.bundles, feature) or ""
    changed_value = _OPPOSITE_VALUES[feature].get(value)
    if not (changed_value and phrase.is_confident):
        return None
    if not _is_editable(analyzer, sentence.tokens, phrase, feature):
        return None
    subject_bundles = (subject.bundles for subject in sentence.subjects if subject.phrase is phrase)
    bundles = replace_value(next(subject_bundles, phrase.bundles), feature, changed_value)
    if (inflection := _inflect_noun(analyzer, phrase.head, feature, bundles)) is None:
        return None
    if (dependents := find_external_dependents(analyzer, sentence, phrase, feature)) is None:
        return None
    roles: dict[int, Role] = {token.index: "determiner" for token in phrase.determiners}
    roles |= {token.index: "modifier" for token in phrase.modifiers}
    roles |= {token.index: "rest" if token.tag == FINITE else "modifier" for token in dependents}
    forms = {}
    for index in roles:
        token = sentence.tokens[index]
        candidates = select_forms(token.forms, bundles)
        if len(candidates) != 1 or (token.tag == "DET" and not token.is_confident):
            return None
        forms[index] = candidates[0]
    lemma, forms[phrase.head.index] = inflection
    roles[phrase.head.index] = "head"
    return FeatureEdit(forms, roles, lemma, value, changed_value)


def _is_editable(
    analyzer: WordAnalyzer, tokens: Sequence[Token], phrase: NounPhrase, feature: str
) -> bool:
    """Whether no token in or next to `phrase` fixes the value of `feature`."""
    language, first_index, last_index = analyzer.language, phrase.first_index, phrase.last_index
    previous, following = get_token(tokens, first_index - 1), get_token(tokens, last_index + 1)
    if previous.lower in language.titles:
        return False  # `Mr` would have to become another lexeme, which is not agreement.
    if previous.tag in ("DET", "ADJ", "X") or following.tag == "NOUN":
        return False  # The phrase may be incomplete.
    if analyzer.has_articles and not phrase.determiners:  # The other number would need an article.
        return feature == "gender" and previous.tag == "ADP"
    if feature == "gender":  # Excludes `the rapporteur, Mr X`.
        return get_token(tokens, last_index + 2).lower not in language.titles
    return not (
        any(token.tag == "NUM" for token in tokens[first_index : last_index + 2])
        or following.tag in NAME_TAGS
        or language.has_fixed_number(tokens, first_index, phrase.head)
        or phrase.head.lemma in language.collectives
    )


def _inflect_noun(
    analyzer: WordAnalyzer, noun: Token, feature: str, bundles: FeatureBundleSet
) -> tuple[str, str] | None:
    """Return the lemma and the form of `noun` with `bundles`, if that is unique and plausible."""
    candidates = {
        (lemma, form)
        for lemma in {paradigm.lemma for paradigm in noun.paradigms}
        for paradigm in analyzer.lexicon.get_paradigms(lemma)
        if paradigm.inflection_class.tag == "NOUN"
        for form in select_forms(get_forms(paradigm), bundles)
    }
    if len({form for _, form in candidates}) != 1 or not noun.forms:
        return None
    (lemma, form), counts = min(candidates), analyzer.word_counts
    if feature == "gender":
        is_person = analyzer.language.is_person(lemma)
        if is_person is None:  # One form with two genders may be a pair of homonyms.
            is_person = form != noun.lower and form in counts
        return (lemma, form) if is_person else None
    is_rare = counts[noun.lower] > _MAX_FREQUENCY_RATIO * counts.get(form, _UNSEEN_FORM_COUNT)
    return None if is_rare or form == noun.lower else (lemma, form)
