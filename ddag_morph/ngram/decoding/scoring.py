"""The log-linear model: the contribution of a source phrase and its tuple to each feature."""

from typing import NamedTuple

from ddag_morph.ngram.distortion import WINDOW
from ddag_morph.ngram.language_model import LanguageModelArrays, get_start_state, score_word
from ddag_morph.ngram.tuple_table import TupleTableArrays
from ddag_morph.ngram.vocabulary import END
from morphdata.numeric.arrays import Array
from morphdata.numeric.jit import jit_inline

# By feature name. The names are stored keys, and columns of the n-best table.
DEFAULT_WEIGHTS = {
    "tuples": 1.0,
    "target_words": 0.6,
    "source_tags": 0.2,
    "target_tags": 0.4,
    "word_bonus": 2.5,
    "model_one": 0.4,
    "model_one_reverse": 0.4,
    "jumps": 0.8,
}
FEATURE_COUNT = len(DEFAULT_WEIGHTS)
TUPLES, WORDS, SOURCE_TAGS, TARGET_TAGS, BONUS, FORWARD, REVERSE, DISTORTION = range(FEATURE_COUNT)

# Of three language models: tuples, target words and target tags.
type TargetState = tuple[int, int, int]
type TargetScores = tuple[float, float, float]


class ModelArrays(NamedTuple):
    table: TupleTableArrays
    tuples: LanguageModelArrays
    words: LanguageModelArrays
    source_tags: LanguageModelArrays
    target_tags: LanguageModelArrays
    tag_by_target_word: Array


class EncodedSource(NamedTuple):
    """One source line, or several concatenated."""

    words: Array
    tags: Array
    distortion: Array  # Log-probabilities: a row for the line's start, then one for each word.


@jit_inline
def get_start_states(models: ModelArrays) -> tuple[int, TargetState]:
    """Return the start state of the source tag model, and those of the target side."""
    tuple_state, word_state = get_start_state(models.tuples), get_start_state(models.words)
    target_state = tuple_state, word_state, get_start_state(models.target_tags)
    return get_start_state(models.source_tags), target_state


@jit_inline
def score_jump(distortion: Array, last_index: int, next_index: int) -> float:
    """`last_index` is -1 at the line's start, and `next_index` is the line's length at its end."""
    return distortion[last_index + 1, WINDOW + next_index - last_index]


@jit_inline
def score_source(
    models: ModelArrays, source: EncodedSource, indices: Array, last_index: int, state: int
) -> tuple[float, float, int]:
    """Return the tag score, the distortion score and the next state for the words at `indices`."""
    tag_total = distortion_total = 0.0
    for index in indices:
        tag_score, state = score_word(models.source_tags, state, source.tags[index])
        tag_total += tag_score
        distortion_total += score_jump(source.distortion, last_index, index)
        last_index = index
    return tag_total, distortion_total, state


@jit_inline
def score_target(
    models: ModelArrays, tuple_id: int, state: TargetState
) -> tuple[TargetScores, TargetState]:
    """Return the three language models' scores for a tuple, and their next states."""
    table, (_, word_state, tag_state) = models.table, state
    tuple_score, tuple_state = score_word(models.tuples, state[0], tuple_id)
    word_total = tag_total = 0.0
    for index in range(table.word_offsets[tuple_id], table.word_offsets[tuple_id + 1]):
        word_score, word_state = score_word(models.words, word_state, table.target_ids[index])
        tag = models.tag_by_target_word[table.target_ids[index]]
        tag_score, tag_state = score_word(models.target_tags, tag_state, tag)
        word_total, tag_total = word_total + word_score, tag_total + tag_score
    return (tuple_score, word_total, tag_total), (tuple_state, word_state, tag_state)


@jit_inline
def combine_target_scores(
    models: ModelArrays, tuple_id: int, scores: TargetScores, weights: Array
) -> float:
    """Return the weighted sum of all features that depend on a tuple's target side."""
    table = models.table
    total = weights[TUPLES] * scores[0] + weights[WORDS] * scores[1]
    total += weights[TARGET_TAGS] * scores[2]
    total += weights[BONUS] * (table.word_offsets[tuple_id + 1] - table.word_offsets[tuple_id])
    forward, reverse = table.lexical_scores[tuple_id, 0], table.lexical_scores[tuple_id, 1]
    return total + weights[FORWARD] * forward + weights[REVERSE] * reverse


@jit_inline
def add_end_scores(
    models: ModelArrays,
    source: EncodedSource,
    last_index: int,
    source_state: int,
    state: TargetState,
    features: Array,
) -> None:
    """Add the scores of the end of the line to `features`, in place."""
    features[TUPLES] += score_word(models.tuples, state[0], END)[0]
    features[WORDS] += score_word(models.words, state[1], END)[0]
    features[TARGET_TAGS] += score_word(models.target_tags, state[2], END)[0]
    features[SOURCE_TAGS] += score_word(models.source_tags, source_state, END)[0]
    features[DISTORTION] += score_jump(source.distortion, last_index, len(source.words))
