"""Train an analyzer on the blocks of a text, validate the text, and analyze it."""

from collections.abc import Iterator, Sequence

from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.corpus.blocks import Block
from morphdata.errors import InputError
from morphdata.files.text import Lines, Text
from morphdata.languages.casing import detect_casing_language
from morphdata.lexicon.index import LexiconIndex
from morphdata.validation.text_validator import TextValidator

_MISMATCH_HINT = "the text, the lexicon and --language must match"


def train_analyzer(
    language: str, lexicon: LexiconIndex, blocks: Sequence[Block], text: Lines
) -> Analyzer:
    """Train on `blocks`, which are those of `text` and of any further corpus."""
    if not any(len(block.target.ids) for block in blocks):
        raise InputError("has no words", text)
    analyzer = Analyzer(language)
    analyzer.casing_language = language or detect_casing_language(text.lines)
    return analyzer.fit(lexicon, [block.target for block in blocks])


def validate_text(
    analyzer: Analyzer, blocks: Sequence[Block], text: Text, source: Text | None = None
) -> None:
    """Validate the language of `text` and, with a `source`, that the two are parallel."""
    for _ in TextValidator(analyzer, text, _MISMATCH_HINT).validate_blocks(blocks, source):
        pass


def analyze_blocks(analyzer: Analyzer, blocks: Sequence[Block]) -> Iterator[AnalyzedSentence]:
    for block in blocks:
        yield from analyzer.analyze_tokens(
            block.tokens, is_raw=block.is_raw, first_line=block.first_line
        )
