"""Unfolding, IBM Model 1, word classes, BLEU and beam search, against naive implementations."""

import math
import random
from collections import defaultdict
from itertools import islice, permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

import morphoscope as ms
from ddag_morph.ngram.decoding.phrases import MAX_TUPLES_PER_PHRASE, MIN_JUMP_SCORE
from ddag_morph.ngram.distortion import WINDOW
from ddag_morph.ngram.estimation.ibm_model1 import ITERATIONS, compute_lexical_scores
from ddag_morph.ngram.estimation.unfolding import unfold_corpus
from ddag_morph.ngram.estimation.word_classes import induce_word_classes
from ddag_morph.ngram.tuning import count_bleu_statistics
from ddag_morph.ngram.vocabulary import add_reserved_types
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.files.text import read_lines
from tests.helpers.commands import SAMPLE_DIRECTORY


def build_text(*lines):
    builder = CorpusBuilder()
    for line in lines:
        builder.add_sentence(line.split())
    return add_reserved_types(builder.build())


def extract_tuples(source, target, links):
    """The pair is unfolded twice in one corpus, to check that no tuple crosses a line boundary."""
    texts, links = (build_text(source, source), build_text(target, target)), np.array(sorted(links))
    links = np.vstack([links, np.add(links, [len(source.split()), len(target.split())])])
    unfolded = unfold_corpus(*texts, *links.T)
    tuples = list(zip(unfolded.source, unfolded.target, strict=True))
    first_count, second_count = unfolded.tuple_counts
    assert first_count == second_count and tuples[:first_count] == tuples[first_count:]
    return tuples[:first_count]


def test_crossing_links_are_unfolded():
    links = [(0, 0), (1, 2), (2, 1), (4, 4), (5, 4)]
    assert extract_tuples("a red house is for sale now", "una casa roja se vende", links) == [
        ("a", "una"),
        ("house", "casa"),
        ("red", "roja"),
        ("is", ""),
        ("for sale", "se vende"),
        ("now", ""),
    ]


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=7))
def test_tuples_are_consistent_with_the_links_and_minimal(links):
    tuples = extract_tuples("0 1 2 3 4 5", "0 1 2 3 4 5", links)
    tuples = [[list(map(int, side.split())) for side in sides] for sides in tuples]
    assert sorted(i for source, _ in tuples for i in source) == list(range(6))
    assert [j for _, target in tuples for j in target] == list(range(6))
    for source, target in tuples:
        assert source and all((i in source) == (j in target) for i, j in links)
        for split in target[1:]:
            left = {i for i, j in links if j in target and j < split}
            right = {i for i, j in links if j in target and j >= split}
            assert left & right or not (left and right)


@pytest.mark.slow
def test_ibm_model1_matches_naive_expectation_maximization():
    pairs = [("das haus", "the house"), ("das buch", "the book"), ("ein buch ja", "a book")]
    texts = tuple(build_text(*side) for side in zip(*pairs, strict=True))
    scores = compute_lexical_scores(texts, texts)
    for direction, directed_pairs in enumerate([pairs, [pair[::-1] for pair in pairs]]):
        lines = [(["NULL", *source.split()], target.split()) for source, target in directed_pairs]
        table = defaultdict(lambda: 1.0)
        for _ in range(ITERATIONS):
            counts, totals = defaultdict(float), defaultdict(float)
            for sources, targets in lines:
                for source, target in product(sources, targets):
                    posterior = table[source, target] / sum(table[word, target] for word in sources)
                    counts[source, target] += posterior
                    totals[source] += posterior
            table = {pair: count / totals[pair[0]] for pair, count in counts.items()}
        for score, (sources, targets) in zip(scores[:, direction], lines, strict=True):
            means = [np.mean([table[source, target] for source in sources]) for target in targets]
            assert score == pytest.approx(np.log(means).sum(), abs=1e-4)


@pytest.mark.slow
def test_induced_classes_separate_parts_of_speech():
    rng, sizes = random.Random(0), {"d": 3, "n": 40, "v": 20}
    lines = [" ".join(f"{tag}{rng.randrange(sizes[tag])}" for tag in "dnvdn") for _ in range(500)]
    text = build_text(*lines)
    tags = (word[0] for word in text.types[3:])
    class_tag_pairs = set(zip(induce_word_classes(text)[3:], tags, strict=True))
    assert len(class_tag_pairs) == len(dict(class_tag_pairs)) < 20


@pytest.mark.slow
@given(*[st.lists(st.integers(0, 2), min_size=1, max_size=12)] * 2)
def test_bleu_statistics_match_sacrebleu(output, reference):
    lines = [" ".join(map(str, words)) for words in (output, reference)]
    score = BLEU(tokenize="none", effective_order=True).sentence_score(lines[0], lines[1:])
    arrays = map(np.array, (output, [len(output)], [0], reference, [0], [len(reference)]))
    expected = [*score.counts, *score.totals, score.sys_len, score.ref_len]
    assert count_bleu_statistics(*arrays).tolist() == [expected]


@pytest.fixture(scope="module")
def translator():
    sides = (
        islice(read_lines(SAMPLE_DIRECTORY / f"europarl.{code}.gz"), 4000) for code in ("en", "es")
    )
    pairs = [pair for pair in zip(*sides, strict=True) if len(pair[0].split()) < 16]
    return ms.Translator.train(*zip(*pairs, strict=True))


def generate_derivations(tuple_ids_by_source, words, order):
    """Yield each segmentation of the permutation `order`, as (tuple id, word indices) pairs."""
    if not order:
        yield []
    for size in range(1, len(order) + 1):
        phrase = tuple(words[index] for index in order[:size])
        for tuple_id in tuple_ids_by_source.get(phrase, [])[:MAX_TUPLES_PER_PHRASE]:
            for rest in generate_derivations(tuple_ids_by_source, words, order[size:]):
                yield [(tuple_id, order[:size]), *rest]


def search_exhaustively(system, line):
    """Return each translation with its best score over all permutations and segmentations."""
    components, words, tuple_ids_by_source = system.components, line.split(), defaultdict(list)
    vocabularies = components.source_vocabulary, components.target_vocabulary
    tuples = components.table.decode_tuples(*vocabularies)
    encoded = components.encode_source(build_text(line))
    for tuple_id, (source, _) in enumerate(tuples):
        tuple_ids_by_source[tuple(source)].append(tuple_id)
    target_ids = {word: word_id for word_id, word in enumerate(components.target_vocabulary)}
    best_scores = {}
    for order in permutations(range(len(words))):
        transitions = zip((-1, *order), (*order, len(words)), strict=True)
        jump_scores = [encoded.distortion[i + 1, WINDOW + j - i] for i, j in transitions]
        for derivation in generate_derivations(tuple_ids_by_source, words, order):
            starts = {indices[0] for _, indices in derivation}
            if not all(
                jump_scores[step] >= MIN_JUMP_SCORE
                or (index in starts and index == min(order[step:]))
                for step, index in enumerate(order)
            ):
                continue
            tuple_ids = [tuple_id for tuple_id, _ in derivation]
            output = [word for tuple_id in tuple_ids for word in tuples[tuple_id][1]]
            ids = [target_ids[word] for word in output]
            features = [
                components.tuples.score_line(tuple_ids),
                components.target_words.score_line(ids),
                components.source_tags.score_line(encoded.tags[list(order)].tolist()),
                components.target_tags.score_line(components.tag_by_target_word[ids].tolist()),
                len(ids),
                *components.table.lexical_scores[tuple_ids].sum(0),
                sum(jump_scores),
            ]
            text, score = system.detokenize(output), np.dot(features, [*system.weights.values()])
            best_scores[text] = max(best_scores.get(text, -math.inf), score)
    return sorted(best_scores.items(), key=lambda item: -item[1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["european policy", "very important report", "thank you president"]
)
def test_a_wide_beam_matches_exhaustive_search(translator, line):
    expected = dict(search_exhaustively(translator.system, line)[:5])
    # Candidates that differ only in their first letter's case are merged, so ask for more than 5.
    n_best = translator.n_best([line], 10, beam=5000)[0][:5]
    assert len(n_best) == 5 and [translation.text for translation in n_best] == list(expected)
    assert {text: score for text, score, _ in n_best} == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_every_source_word_has_a_one_word_tuple(translator):
    components = translator.system.components
    vocabulary = components.source_vocabulary
    tuples = components.table.decode_tuples(vocabulary, components.target_vocabulary)
    words = {source[0] for source, target in tuples if len(source) == 1 and target}
    assert words == set(vocabulary[3:])
