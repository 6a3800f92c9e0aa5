"""Identify the tense of a finite verb, and inflect the verb for another."""

from collections.abc import Sequence

from morphdata.analysis.unification import select_forms
from morphdata.analysis.word_analyzer import WordAnalyzer
from morphdata.languages.base import Language
from morphdata.languages.tokens import PARTICIPLE, Token, get_forms, get_token
from morphdata.lexicon.feature_bundles import FeatureBundleSet
from morphdata.lexicon.paradigms import Paradigm

# The tenses of each time reference. The imperfect is preferred: a simple past may be literary.
_TENSES_BY_TIME = {"past": ("Imp", "Past"), "present": ("Pres",), "future": ("Fut",)}
TIME_BY_TENSE = {tense: time for time, tenses in _TENSES_BY_TIME.items() for tense in tenses}


def _get_indicative_tense(paradigm: Paradigm) -> str | None:
    values = paradigm.inflection_class.category.split("_")
    if values[:2] != ["VERB", "Ind"]:
        return None
    return next((value for value in values if value in TIME_BY_TENSE), None)


def get_tense(verb: Token) -> str | None:
    """Return the tense if `verb` is an indicative of exactly one lemma and one tense."""
    paradigms = list(filter(_get_indicative_tense, verb.paradigms))
    if not paradigms or paradigms[0] is not verb.paradigms[0]:
        return None
    analyses = {(paradigm.lemma, _get_indicative_tense(paradigm)) for paradigm in paradigms}
    return analyses.pop()[1] if len(analyses) == 1 else None


def inflect_for_time(
    analyzer: WordAnalyzer, verb: Token, bundles: FeatureBundleSet, time: str
) -> tuple[str, str] | None:
    """Return the tense and the form of `verb` for `time`, if that form is unique and distinct."""
    for tense in _TENSES_BY_TIME[time]:
        forms = {
            form
            for paradigm in analyzer.lexicon.get_paradigms(verb.lemma)
            if _get_indicative_tense(paradigm) == tense
            for form in select_forms(get_forms(paradigm), bundles)
        }
        if len(forms) == 1 and forms.isdisjoint(verb.paradigms[0].forms):
            return tense, forms.pop()
    return None


def is_auxiliary(language: Language, tokens: Sequence[Token], verb: Token) -> bool:
    """Whether `verb` is a modal or part of a compound tense, so its tense is not the clause's."""
    index = verb.index + 1
    while (token := get_token(tokens, index)).tag in ("ADV", "PRON") or token.lower[:1] == "-":
        index += 1
    may_have_participle = token.tag == "X" or any(other.tag == PARTICIPLE for other in tokens)
    if verb.lemma in language.auxiliaries and may_have_participle:
        return True
    return PARTICIPLE in token.possible_tags or verb.lemma in language.modals
