"""Contrastive pairs: a reference sentence, and the same with one word in a wrong form."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, get_args

from morphdata.analysis.analyzer import Analyzer
from morphdata.analysis.sentence import AnalyzedSentence
from morphdata.corpus.blocks import Block, read_blocks
from morphdata.corpus.parallel import read_parallel
from morphdata.errors import InputError
from morphdata.files.text import Lines, TextLike, normalize_text, to_text
from morphdata.languages.base import get_language
from morphdata.languages.codes import get_language_name, normalize_language_code
from morphdata.languages.sources import detect_language
from morphdata.lexicon.loading import LexiconLike, load_lexicon
from morphdata.options import validate_option
from morphdata.validation.language import create_text_error
from morphoscope.contrast.grammar.analysis import (
    analyze_blocks,
    train_analyzer,
    validate_text,
)
from morphoscope.contrast.grammar.error_injection import (
    InjectedError,
    find_agreement_errors,
    find_tense_errors,
)
from morphoscope.contrast.types import Pair

type Category = Literal[
    "subject-verb number",
    "subject-verb person",
    "determiner-noun gender",
    "determiner-noun number",
    "determiner-noun case",
    "adjective-noun gender",
    "adjective-noun number",
    "adjective-noun case",
    "tense",
]
type BigramCounts = Counter[tuple[str, str]]

CATEGORIES: tuple[str, ...] = get_args(Category.__value__)
# A noun has both genders if the other gender precedes it this often, relative to its own.
_MIN_SECOND_GENDER_RATIO = 0.02


def make_pairs(
    source: TextLike | None,
    target: TextLike,
    lexicon: LexiconLike,
    language: str,
    *,
    categories: Iterable[str] | None = None,
    corpus: TextLike | None = None,
    any_text: bool = False,
) -> list[Pair]:
    """Return a pair for each token and category that has a wrong form, in reading order.

    Without a `source`, the pairs are monolingual. `lexicon` and `language` are those of `target`.
    `corpus` is more text in that language, for the frequencies and the tagger. `any_text` skips
    the checks of language and alignment.
    """
    requested = validate_option("categories", categories, Sequence[Category] | None) or ()
    if source is None and "tense" in requested:
        message = "categories cannot include 'tense' without a source"
        raise InputError(f"{message}, since a sentence in another tense is still grammatical")
    index = load_lexicon(lexicon)
    sources, targets = _read_texts(source, target)
    if not any_text and sources and sources.lines == targets.lines and any(targets.lines):
        raise create_text_error("equals its source; give a text and its translation", targets)
    code = detect_language(
        targets.lines, validate_option("language", language, str), any_text=any_text
    )
    if code != normalize_language_code(language):
        message = f"looks like {get_language_name(code)}, and not like --language {language}"
        raise create_text_error(f"{message}; check that, and the order of the files", targets)
    blocks = list(read_blocks(targets, sources, "Reading", language=code))
    corpus_text = to_text([] if corpus is None else corpus, "corpus")
    corpus_blocks = []
    if corpus is not None:
        corpus_blocks = list(read_blocks(corpus_text, None, "Reading", language=code))
    analyzer = train_analyzer(code, index, blocks + corpus_blocks, targets)
    if not any_text:
        validate_text(analyzer, blocks, targets, sources)
        validate_text(analyzer, corpus_blocks, corpus_text)
    bigrams = _count_bigrams(analyzer, blocks + corpus_blocks)
    all_pairs = _generate_pairs(analyzer, sources, blocks, bigrams)
    if not (pairs := [pair for pair in all_pairs if pair.category in (requested or CATEGORIES)]):
        message = "has no word whose other form is surely wrong"
        raise InputError(
            f"{message}; give more text, a larger lexicon or other categories", targets
        )
    return pairs


def _read_texts(source: TextLike | None, target: TextLike) -> tuple[Lines | None, Lines]:
    """Read both texts into memory, since a pipe can be read only once."""
    texts = [] if source is None else [to_text(source, "source")]
    texts.append(to_text(target, "target"))
    rows = list(read_parallel(texts))
    columns = [Lines([row[index] for row in rows], str(text)) for index, text in enumerate(texts)]
    return None if source is None else columns[0], columns[-1]


def _count_bigrams(analyzer: Analyzer, blocks: Sequence[Block]) -> BigramCounts:
    counts = Counter[tuple[str, str]]()
    for block in blocks:
        for words in block.target.map_words(analyzer.lowercase_word).iter_word_lists():
            counts.update(pairwise(words))
    return counts


def _generate_pairs(
    analyzer: Analyzer, sources: Lines | None, blocks: Sequence[Block], bigrams: BigramCounts
) -> Iterator[Pair]:
    source_language = get_language(detect_language(sources.lines)) if sources else None
    word_lists = (
        words for block in blocks for words in block.source.map_words(str.lower).iter_word_lists()
    )
    for sentence, source_words in zip(analyze_blocks(analyzer, blocks), word_lists, strict=True):
        if not source_words:
            continue
        errors = list(find_agreement_errors(analyzer, sentence))
        if source_language:
            source_times = source_language.detect_tenses(source_words)
            errors += find_tense_errors(analyzer, sentence, source_times)
        source = sources.lines[sentence.line_number - 1] if sources else None
        for error in sorted(errors, key=lambda error: (error.token.index, error.category)):
            pair = _create_pair(analyzer, source, sentence, error)
            if pair and not _has_both_genders(analyzer, error, bigrams):
                yield pair


def _has_both_genders(analyzer: Analyzer, error: InjectedError, bigrams: BigramCounts) -> bool:
    """The text may use a gender that the lexicon lacks, as with job titles that women hold."""
    if not error.category.endswith("gender") or error.controller is None:
        return False
    noun = error.controller.lower
    if noun in analyzer.language.common_gender_nouns:
        return True
    return bigrams[error.form, noun] > _MIN_SECOND_GENDER_RATIO * bigrams[error.token.lower, noun]


def _create_pair(
    analyzer: Analyzer, source: str | None, sentence: AnalyzedSentence, error: InjectedError
) -> Pair | None:
    """Return None if a neighboring token would have to change too."""
    token, controller, counts = error.token, error.controller, analyzer.word_counts
    replacements = analyzer.reinflect(sentence, {token.index: error.form})
    if replacements is None or list(replacements) != [token.index]:
        return None
    changed = replacements[token.index]
    return Pair(
        source=source,
        reference=sentence.text,
        contrastive=sentence.replace_tokens(replacements),
        category=error.category,
        distance=_compute_distance(sentence, token.index, controller.index) if controller else None,
        line=sentence.line_number,
        word=sentence.text[token.start : token.end],
        changed=changed,
        controller=sentence.text[controller.start : controller.end] if controller else None,
        # Counting this occurrence would bias the frequency baseline towards the reference.
        frequency=max(counts[token.lower] - 1, 0),
        changed_frequency=counts[analyzer.lowercase_word(normalize_text(changed))],
    )


def _compute_distance(sentence: AnalyzedSentence, index: int, other_index: int) -> int:
    """Adjacent tokens have distance 1. Punctuation is not counted."""
    between = sentence.tokens[min(index, other_index) + 1 : max(index, other_index)]
    return 1 + sum(token.tag != "PUNCT" for token in between)
