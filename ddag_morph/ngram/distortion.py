"""The distortion model: the probability that one source word is translated right after another.

It is a logistic regression on the words and tags around both, trained on the unfolded source.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from ddag_morph.adagrad import TABLE_SIZE, apply_adagrad_step, create_weights, get_weight_rows
from ddag_morph.ngram.vocabulary import END, START, add_boundaries
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array, hash_templates
from morphdata.numeric.jit import jit_kernel

WINDOW = 10  # No word is translated before an untranslated one this far to its left.
_BATCH_TOKENS, _MAX_TRAINING_TOKENS, _MAX_EPOCHS = 20_000, 800_000, 2


class _Transitions:
    """Every transition within the window, between indices of `add_boundaries`' output."""

    def __init__(self, text: TokenizedCorpus, tag_by_word: Array):
        self._words, offsets = add_boundaries(text.ids, text.lengths)
        self._tags = tag_by_word[self._words]
        next_offsets = offsets[:, None] + np.arange(-WINDOW, WINDOW + 1)
        ends = np.repeat(text.lengths + 1, text.lengths + 2)[:, None]
        self.is_valid = (next_offsets > 0) & (next_offsets <= ends) & (offsets[:, None] < ends)
        self.is_valid[:, WINDOW] = False
        self.origins, columns = np.nonzero(self.is_valid)
        self.destinations = self.origins + columns - WINDOW

    def compute_weight_indices(self, selection: Array | slice) -> Array:
        """Return (transitions, templates) indices into the weight table."""
        templates = self._generate_templates(self.origins[selection], self.destinations[selection])
        return get_weight_rows(hash_templates(templates))

    def _generate_templates(self, origin: Array, destination: Array) -> Iterator[tuple[Array, ...]]:
        # The padding gives the first and the last line the same context as any other line.
        words, tags = self._words, np.append(self._tags, [START, END])
        distance = destination - origin
        direction = np.clip(distance, -1, 2)
        yield (distance,)
        yield (distance, tags[origin])
        yield (distance, tags[destination])
        yield (direction, words[origin])
        yield (direction, words[destination])
        yield (direction, tags[origin], tags[destination])
        yield (direction, words[origin], tags[destination])
        yield (direction, tags[origin], words[destination])
        yield (direction, words[origin], words[destination])
        yield (direction, tags[origin], tags[origin + 1])
        yield (direction, tags[origin - 1], tags[origin])
        yield (direction, tags[destination - 1], tags[destination])
        yield (direction, tags[destination], tags[destination + 1])
        yield (direction, tags[origin + 1], tags[destination - 1])
        yield (direction, tags[origin + 1], tags[destination])
        yield (direction, tags[origin - 1], tags[origin], tags[destination])
        yield (direction, tags[origin], tags[destination], tags[destination + 1])


@stored_keys("weights")
@dataclass(frozen=True)
class DistortionModel:
    weights: Array

    @classmethod
    def fit(
        cls, text: TokenizedCorpus, tag_by_word: Array, order: Array, seed: int
    ) -> DistortionModel:
        """`order` has the token indices of `text` in unfolded order."""
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order)) - np.repeat(text.starts, text.lengths) + 1
        ranks_by_line, rng = TokenizedCorpus([], ranks, text.lengths), np.random.default_rng(seed)
        lines = np.concatenate([rng.permutation(len(text)) for _ in range(_MAX_EPOCHS)])
        lines = lines[np.cumsum(text.lengths[lines]) <= _MAX_TRAINING_TOKENS]
        weights, squared_gradients = create_weights()
        for batch in np.array_split(lines, 1 + text.lengths[lines].sum() // _BATCH_TOKENS):
            transitions = _Transitions(text.select_lines(batch), tag_by_word)
            batch_ranks = ranks_by_line.select_lines(batch)
            padded_ranks, offsets = add_boundaries(batch_ranks.ids, batch_ranks.lengths)
            is_boundary = (offsets == 0) | np.roll(offsets == 0, -1)
            padded_ranks = np.where(is_boundary, offsets, padded_ranks)
            distances = padded_ranks[transitions.destinations] - padded_ranks[transitions.origins]
            # The search never returns to a translated word, so those transitions are excluded.
            indices = transitions.compute_weight_indices(distances > 0)
            _train_batch(indices, distances[distances > 0] == 1, weights, squared_gradients)
        return cls(weights.astype(np.float16))

    def validate(self) -> None:
        if self.weights.shape != (TABLE_SIZE,):
            raise ValueError(
                f"jumps.weights has shape {self.weights.shape}; expected ({TABLE_SIZE},)"
            )

    def compute_log_probabilities(self, text: TokenizedCorpus, tag_by_word: Array) -> Array:
        """Return (tokens and boundaries, 2 * WINDOW + 1). Column WINDOW + n is a jump by n."""
        transitions = _Transitions(text, tag_by_word)
        log_probabilities = np.full(transitions.is_valid.shape, -np.inf, np.float32)
        indices = transitions.compute_weight_indices(slice(None))
        logits = self.weights[indices].sum(1, dtype=np.float32)
        log_probabilities[transitions.is_valid] = log_expit(logits)
        return log_probabilities


@jit_kernel
def _train_batch(indices: Array, is_next: Array, weights: Array, squared_gradients: Array) -> None:
    for sample in range(len(indices)):
        logit = 0.0
        for index in indices[sample]:
            logit += weights[index]
        error = is_next[sample] - 1 / (1 + np.exp(-logit))
        for index in indices[sample]:
            apply_adagrad_step(weights, squared_gradients, index, error)
