"""Analyze the sentences of a treebank with their gold tags, lemmas and features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.predictions import Prediction, convert_analysis, iter_surface_words
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.analysis.unification import select_features, unify
from morphdata.corpus.blocks import Block
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.corpus.treebank import TreebankSentence, read_treebank
from morphdata.files.text import Text
from morphdata.languages.tokens import FINITE, Token, get_forms
from morphdata.lexicon.feature_bundles import format_bundle, parse_bundle
from morphdata.tokenization.offsets import Span, locate_segments

_AGREEMENT_FEATURES = "gender", "number", "case", "person"


@dataclass(frozen=True)
class _GoldTagger:
    predictions: list[Prediction]

    def predict(self, text: TokenizedCorpus) -> list[Prediction]:
        return self.predictions


def analyze_treebank(
    analyzer: Analyzer, blocks: Sequence[Block], treebank: Text
) -> Iterator[AnalyzedSentence]:
    """Yield an analysis of each line of `blocks`, which are the sentences of `treebank`.

    The lines may be lowercased or tokenized differently. A token that is not a tagged word of the
    treebank keeps the analyzer's own analysis.
    """
    gold_sentences = read_treebank(treebank)  # type: ignore[arg-type]  # It reads any `Text`.
    for block in blocks:
        options: dict[str, Any] = {"is_raw": block.is_raw, "first_line": block.first_line}
        predictions = []
        for sentence in analyzer.analyze_tokens(block.tokens, **options):
            gold = _locate_words(sentence.text, next(gold_sentences))
            predictions += [
                gold.get((token.start, token.end), Prediction(token.tag, "", token.confidence))
                for token in sentence.tokens
            ]
        analyzer.supervised_tagger = _GoldTagger(predictions)
        sentences = list(analyzer.analyze_tokens(block.tokens, **options))
        analyzer.supervised_tagger = None
        for sentence in sentences:
            for token, prediction in zip(sentence.tokens, sentence.predictions or (), strict=True):
                _apply_annotation(analyzer, token, prediction)
            # The noun phrases are found again, from the narrowed tokens.
            yield AnalyzedSentence(
                analyzer, sentence.line_number, sentence.text, sentence.tokens, sentence.is_raw
            )


def _locate_words(line: str, sentence: TreebankSentence) -> dict[Span, Prediction]:
    words = [word for word, _ in iter_surface_words(sentence)]
    spans = locate_segments(_lowercase(line), [_lowercase(word.form) for word in words])
    return {
        span: convert_analysis(word.analysis)._replace(lemma=word.lemma)
        for span, word in zip(spans, words, strict=True)
        # Treebanks differ in a possessive's tag, and may give it the features of the possessor.
        if word.analysis.tag != "_" and "poss" not in word.analysis.features
    }


def _lowercase(text: str) -> str:
    """Keep the character offsets: `İ` would become two characters."""
    return text.replace("İ", "i").lower()


def _apply_annotation(analyzer: Analyzer, token: Token, gold: Prediction) -> None:
    """Narrow `token` to its gold analysis. One that contradicts the lexicon is never edited."""
    features = {
        name: value for name, value in parse_bundle(gold.bundle).items() if "," not in value
    }
    if token.tag == "DET":
        features.pop("person", None)  # That of a possessor.
    lemma = analyzer.lowercase_word(gold.lemma or "")
    paradigms = [
        item for item in token.paradigms if analyzer.lowercase_word(item.lemma) == lemma
    ] or token.paradigms
    if token.tag == FINITE:
        for name in ("mood", "tense"):
            paradigms = [
                item
                for item in paradigms
                if features.get(name) in item.inflection_class.category.split("_")
            ] or paradigms
    if paradigms and token.forms and paradigms[0] is not token.paradigms[0]:
        token.forms = get_forms(paradigms[0])
    token.paradigms = paradigms
    gold_bundles = select_features(frozenset([format_bundle(features)]), _AGREEMENT_FEATURES)
    if bundles := unify(token.bundles, gold_bundles):
        token.bundles = bundles
    else:
        token.confidence = 0.0
