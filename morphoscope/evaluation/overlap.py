"""BLEU and chrF from sacreBLEU's sentence statistics, with its paired bootstrap test.

sacreBLEU holds all sentences and resamples in memory, which takes 65 KB per sentence. This sums
its statistics one resample at a time with its seed, and so gives its scores and p-values.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from morphdata.files.text import split_words
from morphdata.numeric.arrays import Array
from morphdata.statistics.bootstrap import RESAMPLE_COUNT, generate_resamples

_SACREBLEU_SEED = 12345


class OverlapMetric:
    """One of sacreBLEU's metrics. With `is_tokenized`, the words are normalized and not split."""

    def __init__(self, name: str, language: str = "", *, is_tokenized: bool = False):
        self.name, self._is_tokenized = name, is_tokenized
        self._metric: Any = CHRF() if name == "chrF" else _create_bleu(language, is_tokenized)

    def get_signature(self, reference_count: int) -> str:
        self._metric.num_refs = reference_count
        self._metric.n_bootstrap, self._metric.seed = RESAMPLE_COUNT, _SACREBLEU_SEED
        return f"{self.name}|{self._metric.get_signature()}"

    def count_matches(
        self, systems: Sequence[Sequence[str]], references: Sequence[Sequence[str]]
    ) -> Array:
        """Return the statistics of one block, with shape (systems, lines, statistics)."""
        if self._is_tokenized:
            systems, references = (
                [[" ".join(split_words(line)) for line in lines] for lines in texts]
                for texts in (systems, references)
            )
        metric, rows = self._metric, []
        for index, hypotheses in enumerate(zip(*systems, strict=True)):
            (reference,) = metric._cache_references([[lines[index]] for lines in references])
            statistics = {
                line: metric._compute_segment_statistics(
                    metric._preprocess_segment(line), reference
                )
                for line in set(hypotheses)
            }
            rows.append([statistics[line] for line in hypotheses])
        self._clear_tokenizer_caches()
        return np.array(rows, np.int64).swapaxes(0, 1)

    def _clear_tokenizer_caches(self) -> None:
        """Each of sacreBLEU's tokenizers keeps its last 65,536 lines."""
        tokenizer = getattr(self._metric, "tokenizer", None)
        for item in filter(None, [tokenizer, getattr(tokenizer, "_post_tokenizer", None)]):
            if clear_cache := getattr(type(item).__call__, "cache_clear", None):
                clear_cache()

    def resample_scores(self, counts: Array) -> tuple[Array, Array]:
        """Return (systems,) scores and (systems, resamples) draws, from (systems, groups, _)."""
        counts = np.ascontiguousarray(counts.swapaxes(1, 2), float)
        resamples = generate_resamples(counts.shape[2], _SACREBLEU_SEED)
        draws = [self._compute_scores(counts @ weights.astype(float)) for weights in resamples]
        return np.array(self._compute_scores(counts.sum(2))), np.array(draws).T

    def _compute_scores(self, totals: Array) -> list[float]:
        rows = totals.astype(int).tolist()
        return [self._metric._compute_score_from_stats(row).score for row in rows]


def _create_bleu(language: str, is_tokenized: bool) -> BLEU:
    if is_tokenized:
        return BLEU(tokenize="none")
    try:
        return BLEU(trg_lang=language)
    except RuntimeError:  # The language's default tokenizer needs MeCab, which is not installed.
        return BLEU(tokenize="char")


def compute_bootstrap_p_value(difference: float, difference_draws: Array) -> float:
    """Ties count. sacreBLEU omits them, and so finds identical outputs significantly different."""
    magnitudes = np.abs(difference_draws)
    extreme_count = (magnitudes - magnitudes.mean() >= abs(difference)).sum()
    return float(extreme_count + 1) / (len(magnitudes) + 1)
