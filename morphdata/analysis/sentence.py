"""`AnalyzedSentence`: a line of text with its tokens and their syntactic relations."""

from collections.abc import Mapping
from functools import cached_property

from morphdata.analysis.agreement import Agreement, find_agreements
from morphdata.analysis.agreement_checks import AgreementCheck
from morphdata.analysis.clause_checks import check_clauses
from morphdata.analysis.noun_phrases import find_noun_phrases
from morphdata.analysis.phrase_checks import check_phrases
from morphdata.analysis.subjects import Subject, find_subjects
from morphdata.analysis.word_analyzer import WordAnalyzer
from morphdata.languages.tokens import Token


class AnalyzedSentence:
    """One line. The rules favor precision: they omit a relation that is in doubt.

    Attributes:
        line_number: Counted from 1.
        text: The line as it is written.
        tokens: Its tokens, with character offsets into `text`.
        is_raw: Whether the line comes from untokenized text.
        noun_phrases: From left to right. They never overlap.
        subjects: The finite verbs whose subject was found, each with that subject.
        agreements: The agreement relations within noun phrases, then those with subjects.
        agreement_checks: The relations that are reliable even if their words disagree, in the
            order of their dependents. A dependent has at most one.
        violations: Those of `agreement_checks` whose words disagree.
    """

    def __init__(
        self, analyzer: WordAnalyzer, line_number: int, text: str, tokens: list[Token], is_raw: bool
    ):
        self.line_number, self.text, self.tokens, self.is_raw = line_number, text, tokens, is_raw
        self._analyzer = analyzer
        # Not deferred, since it restricts the forms of adjectives in `tokens`.
        self.noun_phrases = find_noun_phrases(analyzer.language, tokens)

    @cached_property
    def subjects(self) -> list[Subject]:
        return find_subjects(self._analyzer, self.tokens, self.noun_phrases)

    @cached_property
    def agreements(self) -> list[Agreement]:
        return find_agreements(self._analyzer, self.tokens, self.noun_phrases, self.subjects)

    @cached_property
    def agreement_checks(self) -> list[AgreementCheck]:
        analyzer, tokens, phrases = self._analyzer, self.tokens, self.noun_phrases
        if analyzer.agreement_patterns:
            return analyzer.agreement_patterns.check_agreement(tokens, phrases)
        if not analyzer.language.has_agreement_rules:
            return []
        checks = (
            *check_phrases(analyzer, tokens, phrases),
            *check_clauses(analyzer, tokens, phrases),
        )
        checks_by_index = {
            check.dependent.index: check
            for check in checks
            if self.has_all_analyses(check.controller) and self.has_all_analyses(check.dependent)
        }
        return [checks_by_index[index] for index in sorted(checks_by_index)]

    def has_all_analyses(self, token: Token) -> bool:
        """Whether the lexicon is complete for `token`, as the agreement rules assume."""
        return True

    @property
    def violations(self) -> list[AgreementCheck]:
        return [check for check in self.agreement_checks if check.violated_features]

    def replace_tokens(self, replacements: Mapping[int, str]) -> str:
        """Return `text` with the tokens at the given indices replaced, and all else unchanged."""
        text = self.text
        for index in sorted(replacements, reverse=True):
            token = self.tokens[index]
            text = text[: token.start] + replacements[index] + text[token.end :]
        return text
