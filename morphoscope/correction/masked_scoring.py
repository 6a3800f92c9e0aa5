"""Compare two similar texts by the probabilities of a masked language model."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from morphdata.numeric.arrays import Array
from morphdata.sequences import count_common_prefix
from morphoscope.models.batching import batch_by_length
from morphoscope.models.fast_linear import accelerate_linear_layers
from morphoscope.models.hugging_face.encoding import TextEncoder

_BATCH_TOKENS, _MAX_CONTEXT_TOKENS, _MAX_SCORED_TOKENS = 1_500, 60, 6

type _Query = tuple[tuple[int, ...], int]  # Token ids with masks, and the index of the first mask.


def pad_inputs(rows: Sequence[Sequence[int]], tokenizer: Any, device: Any) -> dict[str, Tensor]:
    """Return a network's keyword arguments for `rows` of token ids."""
    lengths = torch.tensor(list(map(len, rows)))
    mask = torch.arange(int(lengths.max())) < lengths[:, None]
    ids = torch.full(mask.shape, tokenizer.pad_token_id or 0)
    ids[mask] = torch.tensor([token for row in rows for token in row])
    return {"input_ids": ids.to(device), "attention_mask": mask.long().to(device)}


class MaskedScorer:
    def __init__(self, network: Any, tokenizer: Any, max_tokens: int):
        self._network, self._tokenizer = network, tokenizer
        self._start_ids, self._end_ids = TextEncoder(tokenizer).added_ids
        free_count = max_tokens - _MAX_SCORED_TOKENS - len(self._start_ids) - len(self._end_ids)
        self._context_count = min(_MAX_CONTEXT_TOKENS, free_count // 2)

    def compare_texts(self, pairs: Sequence[tuple[str, str]]) -> Array:
        """Return the log-probability of each second text minus that of the first.

        Only the tokens that differ are scored. They are masked together, and revealed from left to
        right. Two texts that differ in one token therefore share one forward pass.
        """
        terms: dict[_Query, list[tuple[int, int, int]]] = defaultdict(list)
        for pair_index, pair in enumerate(pairs):
            options = {"add_special_tokens": False, "split_special_tokens": True}
            old_ids, new_ids = self._tokenizer(list(pair), **options)["input_ids"]
            max_common = max(0, min(len(old_ids), len(new_ids)) - 1)
            start = min(count_common_prefix(old_ids, new_ids), max_common)
            end_count = min(count_common_prefix(old_ids[::-1], new_ids[::-1]), max_common - start)
            left = *self._start_ids, *old_ids[max(0, start - self._context_count) : start]
            right = *old_ids[len(old_ids) - end_count :][: self._context_count], *self._end_ids
            for sign, ids in (-1, old_ids), (1, new_ids):
                span = ids[start : len(ids) - end_count][:_MAX_SCORED_TOKENS]
                for index, token in enumerate(span):
                    masks = [self._tokenizer.mask_token_id] * (len(span) - index)
                    query = (*left, *span[:index], *masks, *right), len(left) + index
                    terms[query].append((pair_index, token, sign))
        queries, log_ratios = list(terms), np.zeros(len(pairs))
        for indices in batch_by_length([len(ids) for ids, _ in queries], _BATCH_TOKENS):
            batch = [queries[index] for index in indices]
            table = [(row, *term) for row, query in enumerate(batch) for term in terms[query]]
            rows, pair_indices, tokens, signs = np.array(table).T
            logprobs = self._compute_logprobs(batch)[rows, tokens].cpu().numpy()
            np.add.at(log_ratios, pair_indices, signs * logprobs)
        return log_ratios

    @torch.no_grad()
    def _compute_logprobs(self, queries: Sequence[_Query]) -> Tensor:
        """Return (queries, vocabulary_size). The output layer runs on the first masks only."""
        rows, positions = map(list, zip(*queries, strict=True))

        def select_states(_module: Any, _inputs: Any, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state[range(len(rows)), positions, None]

        network = self._network
        with (
            network.base_model.register_forward_hook(select_states),
            accelerate_linear_layers(network.device),
        ):
            output = network(**pad_inputs(rows, self._tokenizer, network.device))
        return output.logits[:, 0].log_softmax(1)
