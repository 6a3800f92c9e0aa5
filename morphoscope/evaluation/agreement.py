"""Count the agreement errors of a sentence, without a reference."""

from typing import NamedTuple

from morphdata.analysis.agreement_checks import RELATIONS
from morphdata.analysis.sentence import AnalyzedSentence

__all__ = ["RELATIONS", "AgreementCounts", "AgreementError", "count_agreement_errors"]


class AgreementError(NamedTuple):
    """A dependent that disagrees with its controller. Spans are character offsets in the line."""

    line_number: int
    relation: str
    feature: str  # Several features are joined by `+`.
    controller: str
    dependent: str
    controller_span: tuple[int, int]
    dependent_span: tuple[int, int]


class AgreementCounts(NamedTuple):
    word_count: int  # Tokens with a letter or a digit.
    checked_counts: tuple[int, ...]  # For each of `RELATIONS`.
    error_counts: tuple[int, ...]
    errors: list[AgreementError]


def count_agreement_errors(sentence: AnalyzedSentence) -> AgreementCounts:
    """Count the relations that were checked in a sentence, and those that are violated.

    Args:
        sentence: An analyzed line of a system's output.

    Returns:
        The counts and the errors. They hold no reference to `sentence` or its tokens.
    """
    errors = [
        AgreementError(
            sentence.line_number,
            check.relation,
            "+".join(check.violated_features),
            check.controller.text,
            check.dependent.text,
            (check.controller.start, check.controller.end),
            (check.dependent.start, check.dependent.end),
        )
        for check in sentence.violations
    ]
    checked_relations = [check.relation for check in sentence.agreement_checks]
    violated_relations = [error.relation for error in errors]
    return AgreementCounts(
        sum(token.tag != "PUNCT" for token in sentence.tokens),
        tuple(map(checked_relations.count, RELATIONS)),
        tuple(map(violated_relations.count, RELATIONS)),
        errors,
    )
