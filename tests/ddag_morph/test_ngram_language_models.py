"""The N-gram language models, against their definitions and an independent ARPA reader."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddag_morph.ngram.estimation.smoothing import fit_good_turing, fit_kneser_ney
from ddag_morph.ngram.vocabulary import RESERVED

VOCABULARY = [*RESERVED, *"abcdefgh"]
CORPORA = st.lists(
    st.lists(st.integers(3, len(VOCABULARY) - 2), max_size=8), min_size=1, max_size=40
)
HISTORY = ("4", "5", "4")


def fit_model(fit, lines, vocabulary=VOCABULARY):
    ids = np.array([word_id for line in lines for word_id in line], np.int32)
    return fit(ids, np.array([len(line) for line in lines]), len(vocabulary))


def parse_arpa(model, vocabulary=VOCABULARY):
    """Return P(word | history) by the ARPA format's back-off rule, and all stored histories."""
    rows = [(*line.split("\t"), "0")[:3] for line in model.format_arpa(vocabulary) if "\t" in line]
    table = {
        tuple(ngram.split(" ")): (10 ** float(log_probability), 10 ** float(log_backoff))
        for log_probability, ngram, log_backoff in rows
    }

    def get_probability(history, word):
        if (*history, word) in table:
            return table[*history, word][0]
        return table.get(history, (1, 1))[1] * get_probability(history[1:], word)

    return get_probability, [ngram for ngram in table if len(ngram) < 4]


@pytest.mark.slow
@pytest.mark.parametrize("fit", [fit_kneser_ney, fit_good_turing])
@given(CORPORA, st.lists(st.sampled_from([0, *range(3, len(VOCABULARY))]), max_size=8))
def test_probabilities_sum_to_one_and_match_the_arpa_file(fit, lines, unseen_line):
    model = fit_model(fit, lines)
    get_probability, histories = parse_arpa(model)
    for history in [(), ("h", "a"), *histories]:
        total = sum(get_probability(history, word) for word in VOCABULARY)
        assert total == pytest.approx(1, abs=1e-4)
    for line in (unseen_line, lines[0]):
        words = ["<s>", *(VOCABULARY[word_id] for word_id in line), "</s>"]
        expected = sum(
            math.log(get_probability(tuple(words[max(index - 3, 0) : index]), words[index]))
            for index in range(1, len(words))
        )
        assert model.score_line(line) == pytest.approx(expected, abs=1e-3)


@pytest.fixture(scope="module")
def zipf_corpus():
    """Lines with enough rare N-grams to estimate discounts, and their vocabulary.

    Also the 4-grams' counts of counts, and the counts of the words after `HISTORY`.
    """
    lines = (np.random.default_rng(0).zipf(1.6, (4000, 6)) % 500 + 3).tolist()
    padded_lines = [("<s>", *map(str, line), "</s>") for line in lines]
    counts = Counter(
        line[start : start + 4] for line in padded_lines for start in range(len(line) - 3)
    )
    next_counts = {ngram[3]: count for ngram, count in counts.items() if ngram[:3] == HISTORY}
    return lines, [*RESERVED, *map(str, range(3, 503))], Counter(counts.values()), next_counts


def test_kneser_ney_discounts_match_chen_and_goodman(zipf_corpus):
    lines, vocabulary, n, next_counts = zipf_corpus
    get_probability, _ = parse_arpa(fit_model(fit_kneser_ney, lines, vocabulary), vocabulary)
    discounts = {r: r - (r + 1) * n[1] / (n[1] + 2 * n[2]) * n[r + 1] / n[r] for r in (1, 2, 3)}
    discount_total = sum(discounts[min(count, 3)] for count in next_counts.values())
    for word, count in next_counts.items():
        mass = (
            count - discounts[min(count, 3)] + discount_total * get_probability(HISTORY[1:], word)
        )
        expected = mass / sum(next_counts.values())
        assert get_probability(HISTORY, word) == pytest.approx(expected, 1e-4)


def test_kneser_ney_unigrams_use_continuation_counts():
    lines = [[3, 4]] * 50 + [[6, 5], [7, 5], [8, 5]]
    get_probability, _ = parse_arpa(fit_model(fit_kneser_ney, lines))
    assert get_probability((), VOCABULARY[5]) > get_probability((), VOCABULARY[4])


def test_good_turing_discounts_match_katz(zipf_corpus):
    lines, vocabulary, n, next_counts = zipf_corpus
    get_probability, _ = parse_arpa(fit_model(fit_good_turing, lines, vocabulary), vocabulary)
    correction = 8 * n[8] / n[1]
    singleton_ratio = (2 * n[2] / n[1] - correction) / (1 - correction)
    for count, ratio in ((1, singleton_ratio), (max(next_counts.values()), 1)):
        word = next(word for word in next_counts if next_counts[word] == count)
        expected = ratio * count / sum(next_counts.values())
        assert get_probability(HISTORY, word) == pytest.approx(expected, 1e-4)
