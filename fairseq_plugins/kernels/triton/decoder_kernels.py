"""The kernels of the decoder's time loop. `DEPTH` is the number of layers.

| Tensor | Shape |
|---|---|
| `token_gates` | (steps, rows, 4 * SIZE) |
| `biases` | (DEPTH, 4 * SIZE), in float32 |
| `masks`, `grad_hidden` | (DEPTH, steps, rows, SIZE), or absent |
| `inputs` | (DEPTH, steps + 1, rows, 2 * STRIDE): a layer's input, then its previous state |
| `cells` | (DEPTH, steps + 1, rows, SIZE), in float32 |
| `activations`, `grad_gates` | (DEPTH, steps, rows, 4 * SIZE) |
| `keys`, `values` | (rows, source_length, SIZE) |
| `scores`, `attention`, `grad_attention` | (steps, rows, source_length), in float32 |
| `outputs` (before dropout), `features`, `grad_features`, `grad_contexts` | (steps, rows, SIZE) |

`input_buffer` (rows, DEPTH, 2 * STRIDE) holds the current step of `inputs`, or its gradient.
"""

import triton
import triton.language as tl

from .cell import (
    activate_gates,
    add_gates,
    backpropagate_cell,
    compute_tanh,
    load_float,
    load_gates,
    restrict_mask,
    store_gates,
    update_cell,
)
from .time_loop import is_present, load_pointer, load_sizes


@triton.jit
def load_dropout_mask(
    slot: tl.tensor, offsets: tl.tensor, mask: tl.tensor, dtype: tl.constexpr
) -> tl.tensor:
    pointer = load_pointer(slot, dtype) + offsets
    return tl.load(pointer, mask=restrict_mask(mask, is_present(slot)), other=1).to(tl.float32)


@triton.jit
def load_source_block(
    keys_slot: tl.tensor, values_slot: tl.tensor, row: tl.tensor, positions: tl.tensor,
    source_length: tl.tensor, columns: tl.tensor, dtype: tl.constexpr, SIZE: tl.constexpr,
) -> tl.tuple:  # fmt: skip
    """Return the keys and the values (positions, columns) of one sentence."""
    offsets = (row * source_length + positions[:, None]) * SIZE + columns[None, :]
    mask = (positions < source_length)[:, None] & (columns < SIZE)[None, :]
    keys = load_float(load_pointer(keys_slot, dtype) + offsets, mask)
    return keys, load_float(load_pointer(values_slot, dtype) + offsets, mask)


@triton.jit(do_not_specialize=["step_offset", "layer"])
def cell_forward_kernel(
    sizes: tl.tensor, token_gates_slot: tl.tensor, biases_slot: tl.tensor, masks_slot: tl.tensor,
    inputs_slot: tl.tensor, cells_slot: tl.tensor, activations_slot: tl.tensor,
    gate_buffer: tl.tensor, input_buffer: tl.tensor, step_offset: tl.tensor, layer: tl.tensor,
    SIZE: tl.constexpr, STRIDE: tl.constexpr, DEPTH: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Read the layer's product from `gate_buffer`, and write its state and the next input."""
    dtype: tl.constexpr = gate_buffer.dtype.element_ty
    step, row_count, step_count, _ = load_sizes(sizes, step_offset)
    row, columns = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask = restrict_mask(columns < SIZE, row < row_count)
    token = step * row_count + row
    layer_token = layer * step_count * row_count + token
    state_row = layer_token + layer * row_count

    biases = load_pointer(biases_slot, tl.float32) + layer * 4 * SIZE + columns
    token_gates = load_pointer(token_gates_slot, dtype) + token * 4 * SIZE + columns
    gates = load_gates(gate_buffer + row * 4 * STRIDE + columns, mask, SIZE)
    gates = add_gates(gates, load_gates(biases, mask, SIZE))
    gates = add_gates(gates, load_gates(token_gates, restrict_mask(mask, layer == 0), SIZE))
    cells = load_pointer(cells_slot, tl.float32) + state_row * SIZE + columns
    has_upper_layer = restrict_mask(mask, layer < DEPTH - 1)
    dropout = load_dropout_mask(masks_slot, layer_token * SIZE + columns, has_upper_layer, dtype)
    activations = activate_gates(gates)
    hidden, cell = update_cell(activations, load_float(cells, mask))

    input_buffer += (row * DEPTH + layer) * 2 * STRIDE + columns
    inputs = load_pointer(inputs_slot, dtype) + state_row * 2 * STRIDE + columns
    tl.store(input_buffer + SIZE, hidden, mask=mask)
    tl.store(input_buffer + 2 * STRIDE, hidden * dropout, mask=has_upper_layer)
    tl.store(inputs + row_count * 2 * STRIDE + SIZE, hidden, mask=mask)
    upper_inputs = inputs + (step_count + 1) * row_count * 2 * STRIDE
    tl.store(upper_inputs, hidden * dropout, mask=has_upper_layer)
    tl.store(cells + row_count * SIZE, cell, mask=mask)
    saved = load_pointer(activations_slot, dtype) + layer_token * 4 * SIZE + columns
    store_gates(saved, activations, restrict_mask(mask, is_present(activations_slot)), SIZE)


@triton.jit(do_not_specialize=["step_offset", "layer"])
def cell_backward_kernel(
    sizes: tl.tensor, masks_slot: tl.tensor, cells_slot: tl.tensor, activations_slot: tl.tensor,
    grad_hidden_slot: tl.tensor, grad_cell_slot: tl.tensor, grad_gates_slot: tl.tensor,
    gate_buffer: tl.tensor, input_buffer: tl.tensor, query_buffer: tl.tensor,
    step_offset: tl.tensor, layer: tl.tensor, SIZE: tl.constexpr, STRIDE: tl.constexpr,
    DEPTH: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Sum the gradients of the layer's state, and write that of its gates to `gate_buffer`."""
    dtype: tl.constexpr = gate_buffer.dtype.element_ty
    iteration, row_count, step_count, _ = load_sizes(sizes, step_offset)
    row, columns = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask = restrict_mask(columns < SIZE, row < row_count)
    layer_token = ((layer + 1) * step_count - 1 - iteration) * row_count + row
    offsets, gate_offsets = layer_token * SIZE + columns, layer_token * 4 * SIZE + columns

    input_buffer += (row * DEPTH + layer) * 2 * STRIDE + columns
    has_upper_layer = restrict_mask(mask, layer < DEPTH - 1)
    grad_hidden = load_float(input_buffer + 2 * STRIDE, has_upper_layer)
    grad_hidden *= load_dropout_mask(masks_slot, offsets, has_upper_layer, dtype)
    grad_hidden += load_float(
        query_buffer + row * STRIDE + columns, restrict_mask(mask, layer == DEPTH - 1)
    )
    grad_hidden += load_float(input_buffer + SIZE, restrict_mask(mask, iteration > 0))
    grad_returned = load_pointer(grad_hidden_slot, dtype) + offsets
    grad_hidden += load_float(grad_returned, restrict_mask(mask, is_present(grad_hidden_slot)))
    cells = load_pointer(cells_slot, tl.float32) + offsets + layer * row_count * SIZE
    grad_gates = backpropagate_cell(
        load_gates(load_pointer(activations_slot, dtype) + gate_offsets, mask, SIZE),
        load_float(cells, mask),
        load_float(cells + row_count * SIZE, mask),
        grad_hidden,
        load_pointer(grad_cell_slot, tl.float32) + (layer * row_count + row) * SIZE + columns,
        mask,
    )

    store_gates(gate_buffer + row * 4 * STRIDE + columns, grad_gates, mask, SIZE)
    store_gates(load_pointer(grad_gates_slot, dtype) + gate_offsets, grad_gates, mask, SIZE)


@triton.jit(do_not_specialize=["step_offset"])
def attention_forward_kernel(
    sizes: tl.tensor, keys_slot: tl.tensor, values_slot: tl.tensor, padding_slot: tl.tensor,
    masks_slot: tl.tensor, scores_slot: tl.tensor, outputs_slot: tl.tensor,
    features_slot: tl.tensor, inputs_slot: tl.tensor, input_buffer: tl.tensor,
    context_buffer: tl.tensor, step_offset: tl.tensor, SIZE: tl.constexpr, STRIDE: tl.constexpr,
    DEPTH: tl.constexpr, BLOCK: tl.constexpr, SOURCE_BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Compute `tanh(context + context_buffer)` for one sentence, with an online softmax."""
    dtype: tl.constexpr = input_buffer.dtype.element_ty
    step, row_count, step_count, source_length = load_sizes(sizes, step_offset)
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    if row >= row_count:
        return
    mask, token = columns < SIZE, step * row_count + row
    offsets = token * SIZE + columns
    input_buffer += row * DEPTH * 2 * STRIDE + columns
    query = load_float(input_buffer + (DEPTH - 1) * 2 * STRIDE + SIZE, mask)
    projected_query = load_float(context_buffer + row * STRIDE + columns, mask)
    top_offsets = (DEPTH - 1) * step_count * row_count * SIZE + offsets
    dropout = load_dropout_mask(masks_slot, top_offsets, mask, dtype)
    padding = load_pointer(padding_slot, tl.int8) + row * source_length
    all_scores = load_pointer(scores_slot, tl.float32) + token * source_length

    # A finite start keeps a block of padding from giving NaN.
    maximum, total = tl.full((), -1e30, tl.float32), tl.zeros((), tl.float32)
    context, start = tl.zeros((BLOCK,), tl.float32), tl.zeros((), tl.int32)
    while start < source_length:
        positions = start + tl.arange(0, SOURCE_BLOCK)
        keys, values = load_source_block(
            keys_slot, values_slot, row, positions, source_length, columns, dtype, SIZE
        )
        is_padding = tl.load(padding + positions, mask=positions < source_length, other=1) != 0
        scores = tl.where(is_padding, float("-inf"), tl.sum(keys * query[None, :], 1))
        tl.store(all_scores + positions, scores, mask=positions < source_length)
        new_maximum = tl.maximum(maximum, tl.max(scores, 0))
        weights, decay = tl.exp(scores - new_maximum), tl.exp(maximum - new_maximum)
        context = context * decay + tl.sum(weights[:, None] * values, 0)
        total, maximum = total * decay + tl.sum(weights, 0), new_maximum
        start += SOURCE_BLOCK

    output = compute_tanh(context / total + projected_query)
    next_inputs = load_pointer(inputs_slot, dtype) + (token + row_count) * 2 * STRIDE + columns
    tl.store(input_buffer, output * dropout, mask=mask)
    tl.store(next_inputs, output * dropout, mask=mask)
    tl.store(load_pointer(features_slot, dtype) + offsets, output * dropout, mask=mask)
    tl.store(load_pointer(outputs_slot, dtype) + offsets, output, mask=mask)


@triton.jit(do_not_specialize=["step_offset"])
def attention_backward_kernel(
    sizes: tl.tensor, keys_slot: tl.tensor, values_slot: tl.tensor, masks_slot: tl.tensor,
    attention_slot: tl.tensor, outputs_slot: tl.tensor, grad_features_slot: tl.tensor,
    grad_attention_slot: tl.tensor, grad_weights_slot: tl.tensor, grad_contexts_slot: tl.tensor,
    input_buffer: tl.tensor, context_buffer: tl.tensor, query_buffer: tl.tensor,
    step_offset: tl.tensor, SIZE: tl.constexpr, STRIDE: tl.constexpr, DEPTH: tl.constexpr,
    BLOCK: tl.constexpr, SOURCE_BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Write the gradients of one sentence's context, attention weights and query."""
    dtype: tl.constexpr = input_buffer.dtype.element_ty
    iteration, row_count, step_count, source_length = load_sizes(sizes, step_offset)
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    if row >= row_count:
        return
    mask, token = columns < SIZE, (step_count - 1 - iteration) * row_count + row
    offsets = token * SIZE + columns
    output = load_float(load_pointer(outputs_slot, dtype) + offsets, mask)
    grad_features = load_pointer(grad_features_slot, dtype) + offsets
    grad_context = load_float(grad_features, restrict_mask(mask, is_present(grad_features_slot)))
    grad_feed = input_buffer + row * DEPTH * 2 * STRIDE + columns
    grad_context += load_float(grad_feed, restrict_mask(mask, iteration > 0))
    top_offsets = (DEPTH - 1) * step_count * row_count * SIZE + offsets
    grad_context *= load_dropout_mask(masks_slot, top_offsets, mask, dtype) * (1 - output * output)

    # The query's gradient is the covariance of `grad_weights` and `keys` under `weights`.
    mean_gradient, start = tl.zeros((), tl.float32), tl.zeros((), tl.int32)
    mean_key, mean_product = tl.zeros((BLOCK,), tl.float32), tl.zeros((BLOCK,), tl.float32)
    while start < source_length:
        positions = start + tl.arange(0, SOURCE_BLOCK)
        keys, values = load_source_block(
            keys_slot, values_slot, row, positions, source_length, columns, dtype, SIZE
        )
        weight_offsets, is_inside = token * source_length + positions, positions < source_length
        weights = load_float(load_pointer(attention_slot, tl.float32) + weight_offsets, is_inside)
        grad_returned = load_pointer(grad_attention_slot, tl.float32) + weight_offsets
        grad_weights = load_float(
            grad_returned, restrict_mask(is_inside, is_present(grad_attention_slot))
        )
        grad_weights += tl.sum(values * grad_context[None, :], 1)
        all_grad_weights = load_pointer(grad_weights_slot, tl.float32)
        tl.store(all_grad_weights + weight_offsets, grad_weights, mask=is_inside)
        mean_gradient += tl.sum(weights * grad_weights, 0)
        mean_key += tl.sum(weights[:, None] * keys, 0)
        mean_product += tl.sum((weights * grad_weights)[:, None] * keys, 0)
        start += SOURCE_BLOCK

    grad_query = mean_product - mean_gradient * mean_key
    tl.store(query_buffer + row * STRIDE + columns, grad_query, mask=mask)
    tl.store(context_buffer + row * STRIDE + columns, grad_context, mask=mask)
    tl.store(load_pointer(grad_contexts_slot, dtype) + offsets, grad_context, mask=mask)
