"""The operations that have a faster implementation on a GPU."""

from collections.abc import Callable, Sequence

import torch
import triton
from torch import Tensor
from torch.nn import functional

from ..chunked_loss import ChunkedLossBackend
from ..interface import Candidates, DecoderContext, DecoderOutput, DecoderParameters, Linear
from . import graphs
from .cell import CELL_BLOCK, apply_cell_kernel
from .decoder import DecoderLoop
from .encoder import EncoderLoop
from .vocabulary import cross_entropy_kernel, select_candidates_kernel

_MAX_LOSS_BLOCK, _MAX_GROUP_COUNT = 4096, 1024


class TritonBackend(ChunkedLossBackend):
    name = "triton"
    supports_packing, supports_graphs, compiles_per_size = False, True, True
    loss_chunk_size = 4096
    vocabulary_multiple = 8  # cuBLAS is slow unless rows are aligned to 16 bytes.

    def prepare_linear(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Linear:
        output_count = len(weight)
        extra_count = -output_count % self.vocabulary_multiple
        if weight.dim() == 3 or not extra_count:
            return super().prepare_linear(weight, bias, dtype)
        weight = functional.pad(weight.to(dtype), (0, 0, 0, extra_count))
        bias = None if bias is None else functional.pad(bias, (0, extra_count))
        linear = super().prepare_linear(weight, bias, dtype)
        return lambda inputs: linear(inputs)[..., :output_count]

    def apply_lstm_cell(self, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        if torch.is_grad_enabled():  # Training uses `run_decoder`, which has its own backward pass.
            return super().apply_lstm_cell(gates, cell)
        row_count, size = cell.shape
        hidden, new_cell = (cell.new_empty(cell.shape, dtype=torch.float32) for _ in range(2))
        with graphs.acquire_device(cell.device):
            apply_cell_kernel[row_count, triton.cdiv(size, CELL_BLOCK)](
                gates.contiguous(),
                cell.float().contiguous(),
                hidden,
                new_cell,
                size,
                CELL_BLOCK,
                **graphs.LAUNCH_OPTIONS,
            )
        return hidden, new_cell

    def run_encoder_layer(
        self, inputs: Tensor, padding: Tensor | None, weights: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        input_weight = torch.cat([*weights[::4]])
        # Concatenating before adding would make both biases' gradients views of one tensor.
        bias = torch.cat(list(map(torch.add, weights[2::4], weights[3::4])))
        input_gates = self.prepare_linear(input_weight, bias, inputs.dtype)(inputs).to(inputs.dtype)
        return EncoderLoop.apply(input_gates, padding, torch.is_grad_enabled(), *weights[1::4])

    def run_decoder(
        self,
        parameters: DecoderParameters,
        context: DecoderContext,
        token_gates: Tensor,
        step_sizes: Sequence[int],
        dropout_masks: Tensor | None,
        return_hidden: bool,
    ) -> DecoderOutput:
        # The kernels read raw addresses, so nothing else would catch these mistakes.
        assert set(step_sizes) == {len(context.keys)}, "every step must have every sentence"
        tensors = token_gates, context.values, dropout_masks
        assert all(tensor is None or tensor.dtype == context.keys.dtype for tensor in tensors)
        return DecoderOutput(
            *DecoderLoop.apply(
                torch.is_grad_enabled(),
                return_hidden,
                dropout_masks,
                token_gates,
                *context,
                torch.stack([*parameters.cell_biases]).float(),
                parameters.attention_weight,
                *parameters.cell_weights,
            )
        )

    def apply_cross_entropy(self, logits: Tensor, target: Tensor, smoothing: float) -> Tensor:
        row_count, vocabulary_size = logits.shape
        losses = logits.new_empty(row_count, 2, dtype=torch.float32)
        floor = smoothing / (vocabulary_size - 1)
        with graphs.acquire_device(logits.device):
            cross_entropy_kernel[(row_count,)](
                logits,
                target.contiguous(),
                losses,
                peak=1.0 - smoothing - floor,
                floor=floor,
                VOCABULARY_SIZE=vocabulary_size,
                ROW_STRIDE=logits.stride(0),
                BLOCK=min(_MAX_LOSS_BLOCK, triton.next_power_of_2(vocabulary_size)),
                num_warps=8,
                **graphs.LAUNCH_OPTIONS,
            )
        return losses.sum(0)

    def select_candidates(
        self, logits: Tensor, special_count: int, candidate_count: int, temperature: float
    ) -> Candidates:
        logits = logits if logits.stride(1) == 1 else logits.contiguous()
        row_count, vocabulary_size = logits.shape
        shape = row_count, special_count + candidate_count
        candidates = Candidates(
            logits.new_empty(shape, dtype=torch.float32), logits.new_empty(shape, dtype=torch.int64)
        )
        group_count = min(_MAX_GROUP_COUNT, triton.next_power_of_2(vocabulary_size))
        with graphs.acquire_device(logits.device):
            select_candidates_kernel[(row_count,)](
                logits,
                *candidates,
                special_count,
                candidate_count,
                inverse_temperature=1.0 / temperature,
                VOCABULARY_SIZE=vocabulary_size,
                ROW_STRIDE=logits.stride(0),
                GROUP_COUNT=group_count,
                GROUP_SIZE=triton.next_power_of_2(triton.cdiv(vocabulary_size, group_count)),
                **graphs.LAUNCH_OPTIONS,
            )
        return candidates

    def capture_graph(
        self, function: Callable[[], None], device: torch.device
    ) -> Callable[[], None]:
        with graphs.acquire_device(device):
            replay = graphs.capture_graph(function, device)
        return graphs.acquire_device(device)(replay)
