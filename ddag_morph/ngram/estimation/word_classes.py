"""Unsupervised word classes, by the exchange algorithm (Uszkoreit and Brants, 2008).

Each word is moved to the class that its left and right neighbors predict best.
"""

import numpy as np
from scipy.sparse import csr_array

from ddag_morph.ngram.vocabulary import RESERVED, UNKNOWN, add_boundaries
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.numeric.arrays import Array
from morphdata.numeric.jit import jit_kernel
from morphdata.numeric.reductions import find_max_index

_MAX_CLASSES, _ITERATION_COUNT = 50, 6


def induce_word_classes(text: TokenizedCorpus) -> Array:
    """Return each type's class. Boundaries keep their ids; UNKNOWN joins the rare words' class."""
    ids, offsets = add_boundaries(text.ids, text.lengths)
    type_count, bigram_ends = len(text.types), np.flatnonzero(offsets > 0)
    left, right = ids[bigram_ends - 1], ids[bigram_ends]
    # A word's row counts its left neighbors, and then its right neighbors.
    rows, columns = np.concatenate([right, left]), np.concatenate([left, right + type_count])
    shape = type_count, 2 * type_count
    contexts = csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape)
    word_counts = np.bincount(text.ids, minlength=type_count)
    word_ids = np.argsort(-word_counts, kind="stable")[: type_count - len(RESERVED)]
    # The number of classes grows with the square root of the token count.
    class_count = int(np.clip(np.sqrt(len(text.ids)) / 4, 2, _MAX_CLASSES))
    classes = np.zeros(type_count, np.int64)
    classes[word_ids] = np.arange(len(word_ids)) % class_count
    indptr, indices = contexts.indptr.astype(np.int64), contexts.indices.astype(np.int64)
    counts = np.arange(len(rows) + 1)
    tables = np.zeros((2 * type_count, class_count), np.int32), np.zeros(class_count, np.int64)
    n_log_n, gains = counts * np.log(counts + 1e-30), np.empty(class_count)
    _exchange_words(indptr, indices, contexts.data, word_ids, classes, *tables, n_log_n, gains)
    classes += len(RESERVED)
    classes[: len(RESERVED)] = range(len(RESERVED))
    classes[UNKNOWN] = np.bincount(classes[word_ids[len(word_ids) // 2 :]]).argmax()
    return classes.astype(np.int32)


@jit_kernel
def _exchange_words(
    indptr: Array,
    contexts: Array,
    counts: Array,
    word_ids: Array,
    classes: Array,
    context_counts: Array,
    class_totals: Array,
    n_log_n: Array,
    gains: Array,
) -> None:
    """Update `classes` in place. The first three arguments are a CSR matrix of context counts.

    `context_counts` (contexts, classes) and `class_totals` start at zero. `gains` is a buffer.
    """
    for iteration in range(_ITERATION_COUNT + 1):
        for word in word_ids:
            entries, word_total = range(indptr[word], indptr[word + 1]), 0
            for entry in entries:
                word_total += counts[entry]
            if iteration:  # Iteration 0 only initializes the counts.
                # Remove the word from its class, and add it to the one with the best likelihood.
                class_totals[classes[word]] -= word_total
                for class_id in range(len(gains)):
                    total = class_totals[class_id]
                    gains[class_id] = n_log_n[total] - n_log_n[total + word_total]
                for entry in entries:
                    row, count = context_counts[contexts[entry]], counts[entry]
                    row[classes[word]] -= count
                    for class_id in range(len(gains)):
                        gains[class_id] += n_log_n[row[class_id] + count] - n_log_n[row[class_id]]
                classes[word] = find_max_index(gains)
            class_totals[classes[word]] += word_total
            for entry in entries:
                context_counts[contexts[entry], classes[word]] += counts[entry]
