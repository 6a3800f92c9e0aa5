"""Layouts that flatten a batch of target sentences to one row for each token, in step order."""

import torch
from torch import Tensor

from ..kernels.onednn.matmul import round_up_row_count


class PaddedLayout:
    """Every step has every sentence, so the host needs no sentence lengths."""

    sentence_order: Tensor | None = None

    def __init__(self, tokens: Tensor):
        sentence_count, step_count = self._shape = tokens.shape
        self.step_sizes = [sentence_count] * step_count

    def flatten(self, tokens: Tensor) -> Tensor:
        """Map (sentences, steps) to (tokens,)."""
        return tokens.T.flatten()

    def unflatten(self, values: Tensor) -> Tensor:
        """Map (tokens, width) to (sentences, steps, width)."""
        return values.unflatten(0, self._shape[::-1]).transpose(0, 1).contiguous()


class PackedLayout:
    """The longest sentence comes first, and a step omits most sentences that have ended.

    A little padding stays, so that each step has one of a few row counts.
    """

    def __init__(self, tokens: Tensor, padding_index: int):
        is_token, sentence_count = tokens != padding_index, len(tokens)
        self._shape = tokens.shape
        self.sentence_order = is_token.sum(1).argsort(descending=True, stable=True)
        token_counts = filter(None, is_token.sum(0).tolist())
        self.step_sizes = [min(round_up_row_count(count), sentence_count) for count in token_counts]
        ranks = torch.arange(sentence_count, device=tokens.device)
        steps, ranks = (ranks < tokens.new_tensor(self.step_sizes)[:, None]).nonzero(as_tuple=True)
        self._indices = self.sentence_order[ranks], steps

    def flatten(self, tokens: Tensor) -> Tensor:
        return tokens[self._indices]

    def unflatten(self, values: Tensor) -> Tensor:
        return values.new_zeros(*self._shape, values.size(1)).index_put(self._indices, values)


Layout = PaddedLayout | PackedLayout
