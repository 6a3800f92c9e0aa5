"""The LSTM cell's arithmetic, in float32, which the encoder's and the decoder's kernels share."""

import triton
import triton.language as tl

CELL_BLOCK = 512


@triton.jit
def compute_tanh(values: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * values) - 1


@triton.jit
def restrict_mask(mask: tl.tensor, condition: tl.tensor) -> tl.tensor:
    """Return `mask & condition` for a scalar condition, for which `&` fails in the interpreter."""
    return tl.where(condition, mask, False)


@triton.jit
def load_float(pointer: tl.tensor, mask: tl.tensor) -> tl.tensor:
    return tl.load(pointer, mask=mask, other=0).to(tl.float32)


@triton.jit
def load_gates(pointer: tl.tensor, mask: tl.tensor, SIZE: tl.constexpr) -> tl.tuple:
    """Return the input gate, the forget gate, the candidate and the output gate."""
    return (
        load_float(pointer, mask),
        load_float(pointer + SIZE, mask),
        load_float(pointer + 2 * SIZE, mask),
        load_float(pointer + 3 * SIZE, mask),
    )


@triton.jit
def store_gates(pointer: tl.tensor, gates: tl.tuple, mask: tl.tensor, SIZE: tl.constexpr) -> None:
    for index in tl.static_range(4):
        tl.store(pointer + index * SIZE, gates[index], mask=mask)


@triton.jit
def add_gates(left: tl.tuple, right: tl.tuple) -> tl.tuple:
    return left[0] + right[0], left[1] + right[1], left[2] + right[2], left[3] + right[3]


@triton.jit
def activate_gates(gates: tl.tuple) -> tl.tuple:
    return tl.sigmoid(gates[0]), tl.sigmoid(gates[1]), compute_tanh(gates[2]), tl.sigmoid(gates[3])


@triton.jit
def update_cell(activations: tl.tuple, previous_cell: tl.tensor) -> tl.tuple:
    """Return the hidden and the cell state."""
    input_gate, forget_gate, candidate, output_gate = activations
    cell = forget_gate * previous_cell + input_gate * candidate
    return output_gate * compute_tanh(cell), cell


@triton.jit
def backpropagate_cell(
    activations: tl.tuple, previous_cell: tl.tensor, cell: tl.tensor, grad_hidden: tl.tensor,
    grad_cell_pointer: tl.tensor, mask: tl.tensor,
) -> tl.tuple:  # fmt: skip
    """Return the gradients of the four pre-activations, and step the cell's gradient back."""
    input_gate, forget_gate, candidate, output_gate = activations
    cell_tanh = compute_tanh(cell)
    grad_cell = load_float(grad_cell_pointer, mask)
    grad_cell += grad_hidden * output_gate * (1 - cell_tanh * cell_tanh)
    tl.store(grad_cell_pointer, grad_cell * forget_gate, mask=mask)
    return (
        grad_cell * candidate * input_gate * (1 - input_gate),
        grad_cell * previous_cell * forget_gate * (1 - forget_gate),
        grad_cell * input_gate * (1 - candidate * candidate),
        grad_hidden * cell_tanh * output_gate * (1 - output_gate),
    )


@triton.jit
def apply_cell_kernel(
    gates: tl.tensor, previous_cell: tl.tensor, hidden: tl.tensor, cell: tl.tensor,
    SIZE: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """One cell outside a time loop. `gates` is (rows, 4 * SIZE), and the others (rows, SIZE)."""
    row, columns = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask, offsets = columns < SIZE, row * SIZE + columns
    activations = activate_gates(load_gates(gates + row * 4 * SIZE + columns, mask, SIZE))
    new_hidden, new_cell = update_cell(activations, load_float(previous_cell + offsets, mask))
    tl.store(hidden + offsets, new_hidden, mask=mask)
    tl.store(cell + offsets, new_cell, mask=mask)
