"""Source edits for activation patching: one feature of one word changed, with its agreement."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal

from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.feature_edits import FeatureEdit, Role, find_feature_edits
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.annotation.label_sources import get_specified_values
from morphdata.corpus.blocks import read_blocks
from morphdata.files.text import Lines, Text, TextLike, read_lines, to_text
from morphdata.languages.sources import detect_language
from morphdata.lexicon.loading import LexiconLike, load_lexicon
from morphdata.lexicon.tagsets import MorphAnalysis
from morphdata.options import validate_option
from morphoscope.contrast.grammar.analysis import (
    analyze_blocks,
    train_analyzer,
    validate_text,
)
from morphoscope.contrast.grammar.gold import analyze_treebank
from morphoscope.contrast.types import SourceEdit

type Feature = Literal["number", "gender", "tense"]

_SPACED_WORD = re.compile("[^ \t]+")


def make_edits(
    text: TextLike,
    lexicon: LexiconLike,
    feature: str,
    *,
    language: str | None = None,
    any_text: bool = False,
    treebank: Text | None = None,
) -> list[SourceEdit]:
    """Return every edit of `feature` that keeps its line grammatical and its word count equal.

    If `language` is None or has no directory, the function words of `text` may select one.
    `treebank` has the sentences of `text` in CoNLL-U, and its annotation replaces the tagger's.
    """
    feature = validate_option("feature", feature, Feature)
    index, language = load_lexicon(lexicon), validate_option("language", language, str | None)
    input_text = to_text(text, "text")
    lines = Lines(read_lines(input_text), str(input_text))  # A pipe can be read only once.
    code = detect_language(lines.lines, language, any_text=any_text)
    blocks = list(read_blocks(lines, None, "Reading", language=code))
    analyzer = train_analyzer(code, index, blocks, lines)
    if not any_text:
        validate_text(analyzer, blocks, lines)
    if treebank is None:
        sentences = analyze_blocks(analyzer, blocks)
    else:
        sentences = analyze_treebank(analyzer, blocks, treebank)
    return [edit for sentence in sentences for edit in _generate_edits(analyzer, sentence, feature)]


def _generate_edits(
    analyzer: Analyzer, sentence: AnalyzedSentence, feature: str
) -> Iterator[SourceEdit]:
    for edit in find_feature_edits(analyzer, sentence, feature):
        if replacements := analyzer.reinflect(sentence, edit.forms):
            yield SourceEdit(
                line_number=sentence.line_number,
                words=tuple(_SPACED_WORD.findall(sentence.text)),
                edited_words=tuple(_SPACED_WORD.findall(sentence.replace_tokens(replacements))),
                roles=_assign_roles(sentence, edit),
                lemma=edit.lemma,
                value=_get_probe_label(feature, edit.value),
                changed_value=_get_probe_label(feature, edit.changed_value),
            )


def _assign_roles(sentence: AnalyzedSentence, edit: FeatureEdit) -> tuple[Role, ...]:
    """Return a role for each space-separated word. In `l'école`, the head's role prevails."""
    starts = [match.start() for match in _SPACED_WORD.finditer(sentence.text)]
    roles: list[Role] = ["rest"] * len(starts)
    for current_role in ("determiner", "modifier", "head"):
        for index, role in edit.roles.items():
            if role == current_role:
                roles[bisect_right(starts, sentence.tokens[index].start) - 1] = role
    return tuple(roles)


def _get_probe_label(feature: str, value: str) -> str:
    return str(*get_specified_values(MorphAnalysis("X", {feature: value}), feature, frozenset()))
