"""The tagger's forward pass. It runs on NumPy, so that correcting does not have to import torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ddag_morph.corrector.features import Batch

LSTM_NAMES = "lower_lstm", "upper_lstm"


class Network:
    """Two BiLSTM layers with attention to the source between them, and bilinear output layers.

    The lower layer also predicts each form from its context alone. Every word then trains the
    network, and not only the few that have a synthetic error.

    Training overrides the primitive operations with torch's, and shares `score_candidates`. The
    keys of `weights` are stored.
    """

    def __init__(self, weights: Mapping[str, Any]):
        self.weights = weights

    def score_candidates(self, batch: Batch, encoder_states: Any = None) -> tuple[Any, Any]:
        """Return the final (slots, forms) logits, and those that ignore each slot's own word.

        `encoder_states` is (lines, words, encoder size).
        """
        weights, bags = self.weights, self.embed_bags(batch)
        inputs, residual = self.gather_rows(bags, batch.word_bags), 0
        forms, edits = (self.gather_rows(bags, column) for column in batch.candidate_bags.T)
        states = self.run_lstm(LSTM_NAMES[0], self.apply_dropout(inputs))
        context = self.shift_states(states) @ weights["context_hidden"]
        context_logits = self._compute_logits(batch, "context", context, forms)
        if encoder_states is not None:
            encoder_states = self.standardize_states(encoder_states)
            states = states + encoder_states @ weights["encoder_input"]
            residual = encoder_states @ weights["encoder_output"]
        if batch.source_bags.shape[1]:
            keys = self.gather_rows(bags, batch.source_bags)
            scores = states @ weights["source_query"] @ keys.mT + batch.source_biases
            states = states + self.apply_softmax(scores) @ keys @ weights["source_value"]
        states = states + self.run_lstm(LSTM_NAMES[1], self.apply_dropout(states))
        hidden = states @ weights["state_hidden"] + inputs @ weights["word_hidden"] + residual
        logits = self._compute_logits(batch, "edit", hidden, forms + edits)
        return logits + context_logits, context_logits

    def _compute_logits(self, batch: Batch, name: str, hidden: Any, candidates: Any) -> Any:
        """Score the (candidates, size) embeddings by the (lines, words, size) `hidden` states."""
        hidden = self.gather_rows(hidden.reshape(-1, hidden.shape[-1]), batch.slot_positions)
        queries = (hidden + self.weights[f"{name}_bias"]).clip(min=0)
        queries = self.gather_rows(queries @ self.weights[f"{name}_query"], batch.candidate_slots)
        return (queries * candidates).sum(1)[batch.candidate_grid] + batch.candidate_biases

    def shift_states(self, states: Any) -> Any:
        """Give each word the forward state before it, and the backward state after it."""
        shifted, size = 0 * states, states.shape[2] // 2
        shifted[:, 1:, :size], shifted[:, :-1, size:] = states[:, :-1, :size], states[:, 1:, size:]
        return shifted

    def standardize_states(self, encoder_states: Any) -> Any:
        return (encoder_states - self.weights["encoder_mean"]) * self.weights["encoder_scale"]

    def embed_bags(self, batch: Batch) -> Any:
        rows = self.weights["embeddings"][batch.feature_ids] * batch.feature_weights[:, None]
        return np.add.reduceat(rows, batch.bag_offsets)

    def gather_rows(self, matrix: Any, indices: Any) -> Any:
        return matrix[indices]

    def apply_dropout(self, values: Any) -> Any:
        return values

    def apply_softmax(self, scores: Any) -> Any:
        exponentials = np.exp(scores - scores.max(-1, keepdims=True))
        return exponentials / exponentials.sum(-1, keepdims=True)

    def run_lstm(self, name: str, inputs: Any) -> Any:
        """Compute what a bidirectional `torch.nn.LSTM` does, on (lines, words, size) `inputs`."""
        outputs = []
        for suffix, step in (("l0", 1), ("l0_reverse", -1)):
            input_weight, state_weight, input_bias, state_bias = (
                self.weights[f"{name}.{key}_{suffix}"]
                for key in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )
            projected = inputs.reshape(-1, inputs.shape[2]) @ input_weight.T
            projected = (projected + input_bias + state_bias).reshape(*inputs.shape[:2], -1)
            output = np.zeros((*inputs.shape[:2], state_weight.shape[1]), np.float32)
            state = cell = np.zeros_like(output[:, 0])
            for index in range(inputs.shape[1])[::step]:
                gates = (projected[:, index] + state @ state_weight.T).reshape(len(inputs), 4, -1)
                input_gate, forget_gate, _, output_gate = (np.tanh(gates / 2) / 2 + 0.5).swapaxes(
                    0, 1
                )
                cell = forget_gate * cell + input_gate * np.tanh(gates[:, 2])
                state = output[:, index] = output_gate * np.tanh(cell)
            outputs.append(output)
        return np.concatenate(outputs, 2)
