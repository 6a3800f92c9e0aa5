"""The gender accuracy of MT-GenEval and the matched formality accuracy of CoCoA-MT.

Both match surface words as the benchmarks' own scripts do, so that figures are comparable with
published ones: Currey and others (2022), and Nădejde and others (2022).
"""

import re
import string
from typing import Literal, NamedTuple

from morphdata.languages.codes import get_language_info

type Formality = Literal["formal", "informal"]

_ANNOTATION = re.compile(r"\[F\]((?:(?!\[F\]).)*?)\[/F\]")
_ASCII_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_UNSPACED_SCRIPTS = frozenset(["Hans", "Hant", "Jpan", "Khmr", "Laoo", "Mymr", "Thai", "Tibt"])


class GenderDecision(NamedTuple):
    is_correct: bool  # The hypothesis has no word that only the counterfactual reference has.
    is_covered: bool  # It has a word that only one of the two references has.


def score_gender(hypothesis: str, reference: str, counterfactual: str) -> GenderDecision:
    """Score one line by MT-GenEval's definition, which counts an uncovered line as correct."""
    words, reference_words, counterfactual_words = (
        set(_ASCII_PUNCTUATION.sub(" ", line.lower()).split())
        for line in (hypothesis, reference, counterfactual)
    )
    gendered_words = words & (reference_words ^ counterfactual_words)
    return GenderDecision(gendered_words <= reference_words, bool(gendered_words))


def classify_formality(
    hypothesis: str, formal: str, informal: str, *, has_spaces: bool = True
) -> Formality | None:
    """Return the only annotated reference of which `hypothesis` has a phrase, or else None.

    With `has_spaces`, a phrase matches if each of its space-separated words occurs anywhere in
    `hypothesis`, with equal letter case and attached punctuation. Otherwise it is a substring.
    """
    words = set(hypothesis.strip().split(" "))
    is_formal, is_informal = (
        any(
            words.issuperset(phrase.split(" ")) if has_spaces else phrase in hypothesis
            for phrase in _ANNOTATION.findall(reference)
        )
        for reference in (formal, informal)
    )
    return None if is_formal == is_informal else "formal" if is_formal else "informal"


def has_word_spaces(language: str) -> bool:
    language_info = get_language_info(language) if language else None
    return not language_info or language_info.script not in _UNSPACED_SCRIPTS


def has_annotations(line: str) -> bool:
    return bool(_ANNOTATION.search(line))


def remove_annotations(line: str) -> str:
    """Remove the tags of each `[F]phrase[/F]`."""
    return _ANNOTATION.sub(r"\1", line)
