"""Weight tuning: alternately decode n-best lists, and maximize BLEU on them by Nelder-Mead."""

from functools import partial

import numpy as np
from sacrebleu.metrics import BLEU
from scipy.optimize import minimize

from ddag_morph.ngram.decoding.n_best import decode_batch
from ddag_morph.ngram.decoding.scoring import DEFAULT_WEIGHTS, FEATURE_COUNT, EncodedSource
from ddag_morph.ngram.detokenization import JOINER
from ddag_morph.ngram.system import Components
from morphdata.console import track_progress
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.languages import lowercase_text
from morphdata.numeric.arrays import Array
from morphdata.numeric.jit import jit_kernel
from morphdata.numeric.parallel import map_in_threads

_ITERATIONS, _BEAM, _N_BEST, _BATCH_LINES = 5, 15, 100, 50
_RESTARTS, _SIMPLEX_SCALE = 8, 0.3
# In BLEU points for a step of length 1. The n-best lists are valid only near the current weights.
_L2_PENALTY = 0.5
_STATISTIC_COUNT = 10  # The columns of `count_bleu_statistics`.


def tune_weights(
    components: Components, source: TokenizedCorpus, target: TokenizedCorpus, seed: int
) -> tuple[Array, list[float]]:
    """Return the best weights, and the case-insensitive BLEU of each iteration."""
    id_by_word: dict[str, int] = {}

    def encode_words(words: list[str]) -> Array:
        keys = (lowercase_text(word.strip(JOINER), components.target_casing) for word in words)
        return np.array([id_by_word.setdefault(key, len(id_by_word)) for key in keys], int)

    vocabularies = components.target_vocabulary, list(source.types), list(target.types)
    output_ids, copied_ids, reference_ids = map(encode_words, vocabularies)
    batches = [
        (lines, components.encode_source(source.select_lines(lines)))
        for lines in np.array_split(np.arange(len(source)), 1 + len(source) // _BATCH_LINES)
    ]

    def decode_rows(weights: Array, batch: tuple[Array, EncodedSource]) -> Array:
        """Return a row for each translation: its line, its features and its BLEU statistics."""
        lines, encoded = batch
        text, reference = source.select_lines(lines), target.select_lines(lines)
        n_best = decode_batch(components.arrays, encoded, text.lengths, weights, _BEAM, _N_BEST)
        words = np.append(output_ids, copied_ids[text.ids][::-1])[n_best.words]
        references = reference_ids[reference.ids], reference.starts, reference.lengths
        statistics = count_bleu_statistics(words, n_best.lengths, n_best.lines, *references)
        return np.column_stack([lines[n_best.lines], n_best.features, statistics]).astype(
            np.float32
        )

    weights, rng = np.array(list(DEFAULT_WEIGHTS.values())), np.random.default_rng(seed)
    pool = np.empty((0, 1 + FEATURE_COUNT + _STATISTIC_COUNT), np.float32)
    weight_history, scores = [], []
    for iteration in track_progress(range(_ITERATIONS), "Tuning", _ITERATIONS):
        if iteration:
            weights = _optimize_weights(pool, weights, rng)
        rows = np.concatenate(list(map_in_threads(partial(decode_rows, weights), batches)))
        best_rows = np.unique(rows[:, 0], return_index=True)[1]
        weight_history.append(weights)
        scores.append(compute_bleu(rows[best_rows, -_STATISTIC_COUNT:].sum(0)))
        pool = _deduplicate_rows(np.concatenate([pool, rows]))
    return weight_history[int(np.argmax(scores))], scores


def _deduplicate_rows(rows: Array) -> Array:
    """Return the unique rows, sorted by line."""
    keys = rows.astype(float) @ np.random.default_rng(0).random(rows.shape[1])
    rows = rows[np.unique(keys, return_index=True)[1]]
    return rows[np.argsort(rows[:, 0], kind="stable")]


def _optimize_weights(pool: Array, weights: Array, rng: np.random.Generator) -> Array:
    """Average several restarts, which has less variance than their best. `weights[0]` is fixed."""
    line_offsets = np.append(np.unique(pool[:, 0], return_index=True)[1], len(pool))
    features = np.ascontiguousarray(pool[:, 1:-_STATISTIC_COUNT].T)
    statistics = pool[:, -_STATISTIC_COUNT:].astype(np.int32)

    def compute_loss(delta: Array) -> float:
        new_weights = (weights + np.append(0, delta)).astype(np.float32)
        scores, totals = np.zeros(len(pool), np.float32), np.zeros(_STATISTIC_COUNT, np.int64)
        _sum_best_statistics(features, new_weights, line_offsets, statistics, scores, totals)
        return _L2_PENALTY * float(delta @ delta) - compute_bleu(totals)

    def minimize_loss(simplex: Array) -> Array:
        options = {"initial_simplex": simplex, "xatol": 0.02, "fatol": 0.02, "maxfev": 200}
        return minimize(compute_loss, simplex[0], method="Nelder-Mead", options=options).x

    simplices = rng.normal(0, _SIMPLEX_SCALE, (_RESTARTS, len(weights), len(weights) - 1))
    simplices[:, 0] = 0
    return weights + np.append(0, np.mean(list(map_in_threads(minimize_loss, simplices)), 0))


def compute_bleu(totals: Array) -> float:
    """`totals` are the column sums of `count_bleu_statistics`."""
    *counts, output_length, reference_length = totals.astype(int).tolist()
    lengths = output_length, reference_length
    return BLEU.compute_bleu(counts[:4], counts[4:], *lengths, "exp", None, True).score


@jit_kernel
def _sum_best_statistics(
    features: Array,
    weights: Array,
    line_offsets: Array,
    statistics: Array,
    scores: Array,
    totals: Array,
) -> None:
    """Add to `totals` the `statistics` of each line's best translation.

    `features` is (features, rows), and `scores` (rows,) is a buffer of zeros.
    """
    for feature in range(len(weights)):
        values, weight = features[feature], weights[feature]
        for row in range(len(scores)):
            scores[row] += weight * values[row]
    for line in range(len(line_offsets) - 1):
        best_row = line_offsets[line]
        for row in range(best_row, line_offsets[line + 1]):
            if scores[row] > scores[best_row]:
                best_row = row
        for column in range(len(totals)):
            totals[column] += statistics[best_row, column]


def count_bleu_statistics(
    words: Array,
    lengths: Array,
    lines: Array,
    reference_words: Array,
    reference_starts: Array,
    reference_lengths: Array,
) -> Array:
    """Return (translations, 10): 1- to 4-gram matches, 1- to 4-gram totals and both lengths."""
    statistics = np.zeros((len(lengths), _STATISTIC_COUNT), np.int32)
    statistics[:, 4:8] = np.maximum(lengths[:, None] - np.arange(4), 0)
    statistics[:, 8], statistics[:, 9] = lengths, reference_lengths[lines]
    used_orders = np.empty(reference_lengths.max(), np.int64)
    _count_matches(words, reference_words, reference_starts[lines], used_orders, statistics)
    return statistics


@jit_kernel
def _count_matches(
    words: Array,
    reference_words: Array,
    reference_starts: Array,
    used_orders: Array,
    statistics: Array,
) -> None:
    """Fill the first four columns of `statistics`, given its last two.

    The buffer `used_orders` has a bit for each matched N-gram that starts at a reference word.
    """
    start = 0
    for row in range(len(statistics)):
        length, reference_length = statistics[row, 8], statistics[row, 9]
        for j in range(reference_length):
            used_orders[j] = 0
        for i in range(length):
            matched_orders = 0  # Likewise, for the N-grams that start at output word `i`.
            for j in range(reference_length):
                for order in range(min(4, min(length - i, reference_length - j))):
                    if (
                        words[start + i + order]
                        != reference_words[reference_starts[row] + j + order]
                    ):
                        break
                    if not (used_orders[j] | matched_orders) >> order & 1:
                        used_orders[j] |= 1 << order
                        matched_orders |= 1 << order
                        statistics[row, order] += 1
        start += length
