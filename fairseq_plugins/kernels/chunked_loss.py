"""The fused output layer and cross-entropy, which never materializes all logits."""

from abc import abstractmethod
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .interface import Losses
from .precision import promote_to_float32
from .reference import ReferenceBackend


class ChunkedLossBackend(ReferenceBackend):
    """Computes the loss and its gradients together, for `loss_chunk_size` tokens at a time."""

    loss_chunk_size: int
    vocabulary_multiple = 1  # The logits get zero columns up to a multiple of this.

    def compute_output_loss(
        self,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        target: Tensor,
        smoothing: float,
    ) -> Losses:
        arguments = features, weight, bias, target, smoothing, torch.is_grad_enabled()
        return Losses(*_ChunkedLoss.apply(self, *arguments))

    @abstractmethod
    def apply_cross_entropy(self, logits: Tensor, target: Tensor, smoothing: float) -> Tensor:
        """Return the summed loss and NLL (2,), and overwrite `logits` with the loss's gradient."""

    def pack_weight(self, weight: Tensor) -> Tensor:
        """Convert `weight` (outputs, inputs) to the layout that `multiply` is fastest with."""
        return weight

    def pad_rows(self, inputs: Tensor, packed_weight: Tensor) -> Tensor:
        """Append any zero rows that make `multiply` faster."""
        return inputs

    def multiply(
        self,
        inputs: Tensor,
        packed_weight: Tensor,
        bias: Tensor | None = None,
        output_buffer: Tensor | None = None,
    ) -> Tensor:
        """Return `inputs @ weight.T + bias`, possibly in the first rows of `output_buffer`."""
        if output_buffer is None:
            return functional.linear(inputs, packed_weight, bias)
        output = output_buffer[: len(inputs)]
        if bias is None:
            return torch.mm(inputs, packed_weight.t(), out=output)
        return torch.addmm(bias, inputs, packed_weight.t(), out=output)

    def sum_outer_products(self, left: Tensor, right: Tensor, total: Tensor | None) -> Tensor:
        """Return `left.T @ right`, added in place to `total` if that is given."""
        return left.t() @ right if total is None else total.addmm_(left.t(), right)


def is_graph_retained() -> bool:
    """Whether the running backward pass was given `retain_graph=True`."""
    return torch._C._autograd._get_current_graph_task_keep_graph()


class _ChunkedLoss(torch.autograd.Function):
    """`forward` computes the gradients while a chunk's logits exist. `backward` scales them."""

    @staticmethod
    def forward(
        ctx: Any,
        backend: ChunkedLossBackend,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        target: Tensor,
        smoothing: float,
        needs_gradient: bool,
    ) -> tuple[Tensor, Tensor]:
        vocabulary_size = len(weight)
        weight = weight.detach().to(features.dtype)
        bias = None if bias is None else bias.detach().to(features.dtype)
        if padding_count := -vocabulary_size % backend.vocabulary_multiple:
            weight = functional.pad(weight, (0, 0, 0, padding_count))
            bias = None if bias is None else functional.pad(bias, (0, padding_count))
        packed_weight = backend.pack_weight(weight)
        packed_transpose = backend.pack_weight(weight.t()) if needs_gradient else weight
        losses, grad_features, grad_biases = [], [], []
        logits: Any = None
        grad_weight: Any = None
        chunks = (tensor.split(backend.loss_chunk_size) for tensor in (features.detach(), target))
        for inputs, token_ids in zip(*chunks, strict=True):
            inputs, row_count = backend.pad_rows(inputs, packed_weight), len(token_ids)
            logits = backend.multiply(inputs, packed_weight, bias, logits)
            unpadded = logits[:row_count, :vocabulary_size]
            losses.append(backend.apply_cross_entropy(unpadded, token_ids, smoothing))
            if needs_gradient:
                if len(logits) > row_count:
                    logits[row_count:] = 0
                grad_features.append(backend.multiply(logits, packed_transpose)[:row_count])
                grad_weight = backend.sum_outer_products(logits, inputs, grad_weight)
                if bias is not None:
                    grad_biases.append(promote_to_float32(unpadded.sum(0)))
        if needs_gradient:
            grad_bias = None if bias is None else _sum_tensors(grad_biases)
            ctx.gradients = torch.cat(grad_features), grad_weight[:vocabulary_size], grad_bias
        loss, nll = (value.clone() for value in _sum_tensors(losses))  # fairseq edits it in place.
        ctx.mark_non_differentiable(nll)
        return loss, nll

    @staticmethod
    def backward(ctx: Any, scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        # Scaling in place saves a copy of the largest gradient, unless another pass needs it.
        multiply = Tensor.mul if is_graph_retained() else Tensor.mul_
        gradients = ctx.gradients if is_graph_retained() else vars(ctx).pop("gradients")
        scaled = [None if gradient is None else multiply(gradient, scale) for gradient in gradients]
        return None, *scaled, None, None, None


def _sum_tensors(tensors: list[Tensor]) -> Tensor:
    return sum(tensors[1:], tensors[0])
