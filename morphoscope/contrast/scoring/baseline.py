"""The frequency baseline: prefer the sentence whose differing words are more frequent."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, zip_longest
from math import prod

import regex

from morphdata.files.text import Text, extract_words
from morphdata.validation.language import (
    create_text_error,
    detect_language_mismatch,
    validate_coverage,
)
from morphoscope.contrast.types import Pair

_MOSES_ESCAPE = regex.compile(r"&(?:amp|apos|quot|lt|gt|#\d+);")
_SAMPLE_LINES, _MIN_CORPUS_LINES, _MIN_COVERAGE = 5_000, 200, 0.1
_MAX_COLUMNS, _CACHE_SIZE = 8, 256


def _extract_corpus_words(line: str) -> tuple[str, ...]:
    """As `extract_words`, for text that may be split into subwords or Moses-escaped."""
    if line.startswith("▁"):
        line = line.replace(" ", "").replace("▁", " ")
    return tuple(extract_words(_MOSES_ESCAPE.sub(" ", line.replace("@@ ", ""))))


def _split_columns(line: str) -> list[str]:
    """Return the cells of a table's row. In a line without spaces, tabs separate words."""
    return line.split("\t") if " " in line else [line]


def validate_corpus(corpus_lines: Sequence[str], references: Sequence[str], corpus: Text) -> None:
    """Raise if `corpus_lines` are clearly in another language than `references`."""
    step = 1 + len(corpus_lines) // _SAMPLE_LINES
    sample = [" ".join(_extract_corpus_words(line)) for line in corpus_lines[::step]]
    hint = "--corpus must be target text"
    columns = list(zip_longest(*map(_split_columns, corpus_lines[::step]), fillvalue=""))
    for column_number, column in enumerate(columns[:_MAX_COLUMNS], 1):
        lines = [" ".join(_extract_corpus_words(cell)) for cell in column]
        if mismatch := detect_language_mismatch(lines, references):
            actual, expected = mismatch
            subject = f"column {column_number} is" if len(columns) > 1 else "is"
            message = f"{subject} in {actual}, but the references are in {expected}; {hint}"
            raise create_text_error(message, corpus)
    # This also covers languages that the identifier lacks.
    vocabulary = {word for line in sample for word in line.split()}
    word_counts = Counter(
        word for line in dict.fromkeys(references) for word in extract_words(line)
    )
    known_count = sum(word_counts[word] for word in vocabulary)
    if len(sample) >= _MIN_CORPUS_LINES:
        message = f"has only {{coverage}} of the references' words; {hint}"
        validate_coverage(known_count, word_counts.total(), _MIN_COVERAGE, message, corpus)


def compute_frequency_baseline(
    pairs: Sequence[Pair], corpus_lines: Iterable[str] | None
) -> Iterator[tuple[Pair, float]]:
    """Yield each pair with its counts, and 1 if the reference has the more frequent form.

    A tie gives 0.5. Without `corpus_lines`, a pair that has no counts gets them from the other
    pairs' references. A line with the same words as either side never counts for that pair.
    """
    # The keys are hashes, because the words of all pairs take ten times the memory of their text.
    extract_cached = lru_cache(_CACHE_SIZE)(_extract_corpus_words)
    texts = (text for pair in pairs for text in (pair.reference, pair.contrastive))
    copy_counts = {hash(extract_cached(text)): 0 for text in texts}
    if corpus_lines is None:
        lines: Iterable[str] = dict.fromkeys(pair.reference for pair in pairs)
    else:
        lines = chain.from_iterable(map(_split_columns, corpus_lines))
    word_counts = Counter[str]()
    for line in lines:
        word_counts.update(line_words := _extract_corpus_words(line))
        if (key := hash(line_words)) in copy_counts:
            copy_counts[key] += 1
    token_count = word_counts.total() + 1
    for pair in pairs:
        frequency, changed_frequency = pair.frequency, pair.changed_frequency
        if corpus_lines is None and frequency is not None and changed_frequency is not None:
            yield pair, _compare_scores(frequency, changed_frequency)
            continue
        sentences = extract_cached(pair.reference), extract_cached(pair.contrastive)
        reference, contrastive = map(Counter, sentences)
        held_out_counts = {word: word_counts[word] for word in reference + contrastive}
        for sentence in set(sentences):
            copy_count = copy_counts[hash(sentence)]
            for word in sentence:
                held_out_counts[word] -= copy_count
        side_counts = [
            [held_out_counts[word] for word in differing_words.elements()]
            for differing_words in (reference - contrastive, contrastive - reference)
        ]
        if corpus_lines is not None or frequency is None:
            frequency, changed_frequency = (min(counts, default=None) for counts in side_counts)
        # A unigram model with add-one smoothing.
        probabilities = [
            prod((count + 1) / token_count for count in counts) for counts in side_counts
        ]
        counted_pair = replace(pair, frequency=frequency, changed_frequency=changed_frequency)
        yield counted_pair, _compare_scores(*probabilities)


def _compare_scores(reference: float, contrastive: float) -> float:
    return 0.5 if reference == contrastive else float(reference > contrastive)
