"""The first pass over an evaluation's texts: their lengths, alignment, language and digests."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from morphdata.analysis.analyzer import Analyzer
from morphdata.console import report_progress
from morphdata.corpus.blocks import Block as TokenizedBlock
from morphdata.corpus.blocks import validate_line_lengths
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.corpus.treebank import read_sentences
from morphdata.errors import InputError
from morphdata.files.text import Text, count_lines
from morphdata.languages.codes import get_language_name
from morphdata.languages.sources import detect_language
from morphdata.tokenization.spans import SpanTokenizer
from morphdata.validation.language import create_text_error
from morphdata.validation.language_identification import detect_other_language, is_identifiable
from morphdata.validation.parallelism import INFERENCE_SPAN_LINES, validate_parallel
from morphdata.validation.text_validator import TextValidator, count_tokens, is_word
from morphoscope.evaluation.challenge_sets import has_annotations, remove_annotations
from morphoscope.evaluation.inputs import EvaluationTexts

_BLOCK_CHARACTERS_PER_TEXT, _MAX_SAMPLE_LINES = 200_000, 500
# Two texts are unrelated only if this fraction of a block's lines is, and if the smaller of their
# vocabularies has this fraction of the larger's size. An undertrained model repeats a few words.
_MIN_UNRELATED_FRACTION, _MIN_VOCABULARY_RATIO = 0.5, 0.6
# A text with this fraction of its words in the anchor text is in the anchor's language.
_MIN_SHARED_WORD_FRACTION = 0.6


@dataclass(frozen=True)
class TextSummary:
    """What the first pass keeps. Each list has an item for each of `EvaluationTexts.texts`."""

    line_count: int
    digests: list[str]
    samples: list[list[str]]  # Evenly spaced lines.


def scan_texts(texts: EvaluationTexts, language: str, any_text: bool) -> TextSummary:
    """Read all texts once, and reject those that are not line-aligned with the anchor text."""
    paths, anchor_index = texts.texts, _get_anchor_index(texts)
    tokenizer, line_count, stride = SpanTokenizer(language), 0, 1
    hashes, samples = [hashlib.sha256() for _ in paths], [list[str]() for _ in paths]
    has_text, is_annotated = [False] * len(paths), [False] * len(texts.formality)
    with report_progress("Reading", lambda: line_count, lambda: count_lines(paths[0])):
        for block in texts.read_blocks(_BLOCK_CHARACTERS_PER_TEXT * len(paths)):
            tokenized_texts = []
            for index, lines in enumerate(block.columns):
                hashes[index].update(("\n".join(lines) + "\n").encode())
                plain_lines = list(map(remove_annotations, lines))
                tokens = tokenizer(plain_lines)
                validate_line_lengths(tokens, paths[index], block.first_line)
                tokenized_texts.append(tokens.words)
                has_text[index] |= bool(len(tokens.words.ids))
                samples[index] += plain_lines[-block.first_line % stride :: stride]
            for index, lines in enumerate(block.formality):
                is_annotated[index] |= any(map(has_annotations, lines))
            line_count += block.line_count
            while len(samples[0]) > _MAX_SAMPLE_LINES:
                samples, stride = [lines[::2] for lines in samples], 2 * stride
            if not any_text:
                _validate_alignment(tokenized_texts, paths, anchor_index, block.first_line)
    for index in range(anchor_index, len(paths)):  # Against a reference, a system may be blank.
        if not has_text[index]:
            raise InputError("has no words", paths[index])
    for path, has_phrases in zip(texts.formality, is_annotated, strict=True):
        if not has_phrases:
            raise InputError("has no [F]phrase[/F]; expected an `annotated` file of CoCoA-MT", path)
    return TextSummary(line_count, [item.hexdigest()[:8] for item in hashes], samples)


def _get_anchor_index(texts: EvaluationTexts) -> int:
    """Every text is checked against the first reference of any type, or else the first system."""
    return len(texts.hypotheses) if len(texts.texts) > len(texts.hypotheses) else 0


def _validate_alignment(
    texts: Sequence[TokenizedCorpus], paths: Sequence[Text], anchor_index: int, first_line: int
) -> None:
    anchor = texts[anchor_index]
    for index, text in enumerate(texts):
        if index != anchor_index:
            min_size, max_size = sorted([len(text.types), len(anchor.types)])
            is_diverse = min_size >= _MIN_VOCABULARY_RATIO * max_size
            min_lines = int(_MIN_UNRELATED_FRACTION * len(text)) if is_diverse else len(text) + 1
            validate_parallel(
                [text, anchor],
                paths[index],
                paths[anchor_index],
                first_line,
                span_lines=INFERENCE_SPAN_LINES,
                # The last block may have only a few lines.
                min_unrelated_lines=max(min_lines, INFERENCE_SPAN_LINES if first_line else 0),
            )


def validate_languages(
    texts: EvaluationTexts, summary: TextSummary, language: str, corpus: Text | None
) -> None:
    """Reject a text whose sample is clearly not in `language`."""
    samples = list(_select_distinct_samples(texts, summary, language))
    # A mistyped code would silently disable the rules of the text's language.
    code = language if is_identifiable(language) else detect_language(samples[0][1], language)
    if code != language:
        message = f"looks like {get_language_name(code)} ({code}), but --language is {language!r}"
        raise create_text_error(message, samples[0][0])
    if corpus:
        samples.append((corpus, list(islice(read_sentences(corpus), _MAX_SAMPLE_LINES))))
    for path, lines in samples:
        if actual := detect_other_language(lines, language):
            names = get_language_name(actual), get_language_name(language)
            message = "looks like {}; expected {}, which --language sets".format(*names)
            raise create_text_error(message, path)


def validate_lexicon(texts: EvaluationTexts, summary: TextSummary, analyzer: Analyzer) -> None:
    """Reject a lexicon that is not of the anchor text's language."""
    index = _get_anchor_index(texts)
    tokens = SpanTokenizer(analyzer.code)(summary.samples[index])
    block = TokenizedBlock(tokens, tokens.words, tokens.words, None, 0, True, tokens)
    hint = f"expected {get_language_name(analyzer.code)}, which --language sets"
    list(TextValidator(analyzer, texts.texts[index], hint).validate_blocks([block]))


def _select_distinct_samples(
    texts: EvaluationTexts, summary: TextSummary, language: str
) -> Iterator[tuple[Text, list[str]]]:
    """Yield the anchor text, and each text that does not mostly consist of its words.

    The language identifier is unreliable on the repetitions of an undertrained model.
    """
    tokenizer, anchor_index = SpanTokenizer(language), _get_anchor_index(texts)
    yield texts.texts[anchor_index], summary.samples[anchor_index]
    anchor_words = set(tokenizer(summary.samples[anchor_index]).words.casefolded_types)
    for path, lines in zip(texts.texts, summary.samples, strict=True):
        text = tokenizer(lines).words
        text = TokenizedCorpus(text.casefolded_types, text.ids, text.lengths)
        shared_count = count_tokens(text, lambda word: word in anchor_words and is_word(word))
        if shared_count < _MIN_SHARED_WORD_FRACTION * count_tokens(text, is_word):
            yield path, lines
