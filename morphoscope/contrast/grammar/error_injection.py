"""Find the forms that would be wrong in a sentence, each in exactly one feature."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from morphdata.analysis.agreement import Agreement
from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.analysis.tenses import TIME_BY_TENSE, get_tense, inflect_for_time, is_auxiliary
from morphdata.analysis.unification import replace_value, select_forms, unify
from morphdata.languages.tokens import ADJECTIVAL_TAGS, FINITE, Token, get_token
from morphdata.lexicon.feature_bundles import get_feature_values, is_unifiable

# The tags under which a changed form may have a grammatical analysis.
_COMPETING_TAGS = {
    "determiner-noun": ("DET", "ADJ"),
    "adjective-noun": ("DET", "ADV", *ADJECTIVAL_TAGS),
    "subject-verb": (FINITE,),
}


@dataclass(frozen=True)
class InjectedError:
    category: str
    token: Token
    form: str  # In lowercase, before any elision.
    controller: Token | None = None


def find_agreement_errors(
    analyzer: Analyzer, sentence: AnalyzedSentence
) -> Iterator[InjectedError]:
    for agreement in sentence.agreements:
        next_word = get_token(sentence.tokens, agreement.dependent.index + 1).lower
        for feature in agreement.features:
            if form := _select_wrong_form(analyzer, agreement, feature, next_word):
                category = f"{agreement.relation} {feature}"
                yield InjectedError(category, agreement.dependent, form, agreement.controller)


def _select_wrong_form(
    analyzer: Analyzer, agreement: Agreement, feature: str, next_word: str
) -> str | None:
    """Return the most frequent wrong form, which a model is the most likely to produce."""
    token, candidates = agreement.dependent, []
    for value in {
        value for bundles in token.forms.values() for value in get_feature_values(bundles, feature)
    }:
        forms = select_forms(token.forms, replace_value(agreement.bundles, feature, value))
        for form in _select_most_similar(forms, token.lower):
            surface_form = analyzer.spell_form(form, token.tag, next_word)
            if surface_form != token.lower and not _may_agree(
                analyzer, agreement, form, surface_form
            ):
                candidates.append((-analyzer.word_counts[surface_form], form))
    return min(candidates)[1] if candidates else None


def _select_most_similar(forms: Sequence[str], word: str) -> list[str]:
    """Where a tense has two sets of endings, keep the set that `word` has."""
    similarities = {form: sum(map(str.__eq__, form, word, strict=False)) for form in forms}
    return [form for form in forms if similarities[form] == max(similarities.values())]


def _may_agree(analyzer: Analyzer, agreement: Agreement, form: str, surface_form: str) -> bool:
    token, tags = agreement.dependent, _COMPETING_TAGS[agreement.relation]
    analyses = [token.forms[form], token.forms.get(surface_form, frozenset())]
    # The lexicon may merge declensions that `Language.decline_adjective` has separated.
    if not (analyzer.has_case and token.tag in ADJECTIVAL_TAGS):
        candidates = analyzer.get_candidates(surface_form)
        analyses += [candidate.bundles for candidate in candidates if candidate.state in tags]
    return any(is_unifiable(bundles, agreement.allowed_bundles) for bundles in analyses)


def find_tense_errors(
    analyzer: Analyzer, sentence: AnalyzedSentence, source_times: set[str] | None
) -> Iterator[InjectedError]:
    """Yield verb forms whose tense cannot translate the source.

    `source_times` is the result of the source language's `detect_tenses`.
    """
    tokens, tenses = sentence.tokens, analyzer.indicative_tenses
    subject_bundles = {subject.verb: subject.bundles for subject in sentence.subjects}
    verbs = [token for token in tokens if token.tag == FINITE]
    for verb in verbs:
        is_reliable = verb in subject_bundles or verb.possible_tags == {FINITE}
        if not is_reliable or is_auxiliary(analyzer.language, tokens, verb):
            continue
        tense = get_tense(verb)
        if tense is None or source_times not in (None, {TIME_BY_TENSE[tense]}):
            continue
        time = TIME_BY_TENSE[tense]
        bundles = unify(verb.bundles, subject_bundles.get(verb, verb.bundles))
        # History may be narrated in the present or the future: `in 1804 he will become emperor`.
        if time == "past" and "3" in get_feature_values(bundles, "person"):
            is_narrative = tense == "Past" and "Imp" in tenses
            if is_narrative or any(token.text[0].isdigit() for token in tokens):
                continue
        if time == "future":
            wrong_time = "past"
        elif time == "past" and "Fut" in tenses:
            wrong_time = "future"
        elif source_times is not None and len(verbs) == 1:
            # A present may translate a past, so only the source's tense can exclude it.
            wrong_time = "present" if time == "past" else "past"
        else:
            continue
        if inflection := inflect_for_time(analyzer, verb, bundles, wrong_time):
            yield InjectedError("tense", verb, inflection[1])
