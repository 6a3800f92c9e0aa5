"""The test inputs of a model: contrastive pairs, and feature edits of a source sentence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # That module imports numba.
    from morphdata.analysis.feature_edits import Role

# Scoring conventions: each side's summed log-probability, or that sum over its token count.
SUMMED, PER_TOKEN = "summed", "per token"
# Pair types: scored given a source, or without one.
TRANSLATION, MONOLINGUAL = "translation", "monolingual"


@dataclass(frozen=True, kw_only=True)
class Pair:
    """A correct sentence, and the same sentence with an error. It is a line of `pairs.jsonl`.

    Attributes:
        source: The sentence that both sides translate. None makes the pair monolingual.
        reference: The correct sentence.
        contrastive: The incorrect sentence.
        category: The group that results report the pair in. Its last word names the feature.
        distance: The distance in words from `word` to `controller`.
        line: The line number in the corpus, from 1.
        word: The word of `reference` that was changed.
        changed: The form that replaces `word` in `contrastive`.
        controller: The word that `word` agrees with.
        frequency: The count of `word` in the rest of the corpus.
        changed_frequency: The count of `changed` in the rest of the corpus.
        subcategory: A finer group, such as a paradigm of BLiMP.
        language: The language of `reference`, as a group in a multilingual test set.
        item: An identifier that joins the pairs of one reference. The item is correct only if
            all of its pairs are.
        source_context: The sentences before `source`.
        target_context: The sentences before `reference`. The model reads them, and they are not
            scored.
        antecedent_distance: The distance in sentences from a pronoun to its antecedent.
        antecedent_location: `intrasegmental`, `external` or `unknown`.
    """

    source: str | None = None
    reference: str
    contrastive: str
    category: str
    distance: int | None = None
    line: int | None = None
    word: str | None = None
    changed: str | None = None
    controller: str | None = None
    frequency: int | None = None
    changed_frequency: int | None = None
    subcategory: str | None = None
    language: str | None = None
    item: int | None = None
    source_context: str | None = None
    target_context: str | None = None
    antecedent_distance: int | None = None
    antecedent_location: str | None = None


@dataclass(frozen=True, kw_only=True)
class SourceEdit:
    """A source sentence before and after a feature changes on a head and its agreeing words.

    `words`, `changed` and `roles` have one element for each whitespace-separated token.
    """

    line_number: int  # From 1.
    words: tuple[str, ...]
    edited_words: tuple[str, ...]
    roles: tuple[Role, ...]
    lemma: str  # The lemma of the head.
    value: str  # The value of the feature before the edit.
    changed_value: str
