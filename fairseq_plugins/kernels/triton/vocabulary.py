"""Kernels that reduce over the vocabulary, with one program for each row of logits."""

import triton
import triton.language as tl

from .cell import restrict_mask


@triton.jit
def load_logits(logits: tl.tensor, columns: tl.tensor, VOCABULARY_SIZE: tl.constexpr) -> tl.tensor:
    values = tl.load(logits + columns, mask=columns < VOCABULARY_SIZE, other=float("-inf"))
    return values.to(tl.float32)


@triton.jit
def cross_entropy_kernel(
    logits: tl.tensor, targets: tl.tensor, losses: tl.tensor, peak: tl.tensor, floor: tl.tensor,
    VOCABULARY_SIZE: tl.constexpr, ROW_STRIDE: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Write the loss and the NLL to `losses` (rows, 2), and overwrite `logits` with the gradient.

    The target distribution gives `floor` to every token, and `peak` more to the target.
    """
    row = tl.program_id(0).to(tl.int64)
    logits += row * ROW_STRIDE
    target = tl.load(targets + row)
    target_logit = tl.load(logits + target).to(tl.float32)
    maximum, total = tl.full((), -1e30, tl.float32), tl.zeros((), tl.float32)
    logit_sums = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, VOCABULARY_SIZE, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        block = load_logits(logits, columns, VOCABULARY_SIZE)
        new_maximum = tl.maximum(maximum, tl.max(block, 0))
        total = total * tl.exp(maximum - new_maximum) + tl.sum(tl.exp(block - new_maximum), 0)
        maximum = new_maximum
        logit_sums += tl.where(restrict_mask(columns < VOCABULARY_SIZE, floor > 0), block, 0.0)
    normalizer = maximum + tl.log(total)
    nll = normalizer - target_logit
    uniform_loss = VOCABULARY_SIZE * normalizer - tl.sum(logit_sums, 0)
    tl.store(losses + 2 * row, peak * nll + floor * uniform_loss)
    tl.store(losses + 2 * row + 1, nll)
    tl.debug_barrier()  # Every thread must have read `target_logit` before one overwrites it.
    for start in range(0, VOCABULARY_SIZE, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        probabilities = tl.exp(load_logits(logits, columns, VOCABULARY_SIZE) - normalizer)
        gradient = probabilities - floor - tl.where(columns == target, peak, 0.0)
        tl.store(logits + columns, gradient, mask=columns < VOCABULARY_SIZE)


@triton.jit(do_not_specialize=["special_count", "candidate_count"])
def select_candidates_kernel(
    logits: tl.tensor, log_probabilities: tl.tensor, token_ids: tl.tensor, special_count: tl.tensor,
    candidate_count: tl.tensor, inverse_temperature: tl.tensor, VOCABULARY_SIZE: tl.constexpr,
    ROW_STRIDE: tl.constexpr, GROUP_COUNT: tl.constexpr, GROUP_SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """Write one row of `Candidates`. Token `n` is in the group `n % GROUP_COUNT`.

    Each candidate is the maximum of a group, and only that group is read again to replace it.
    """
    row = tl.program_id(0).to(tl.int64)
    logits += row * ROW_STRIDE
    log_probabilities += row * (special_count + candidate_count)
    token_ids += row * (special_count + candidate_count)
    groups, members = tl.arange(0, GROUP_COUNT), tl.arange(0, GROUP_SIZE)

    group_maxima = tl.full((GROUP_COUNT,), float("-inf"), tl.float32)
    maxima = tl.full((GROUP_COUNT,), -1e30, tl.float32)
    totals = tl.zeros((GROUP_COUNT,), tl.float32)
    for start in range(0, VOCABULARY_SIZE, GROUP_COUNT):
        block = load_logits(logits, start + groups, VOCABULARY_SIZE) * inverse_temperature
        new_maxima = tl.maximum(maxima, block)
        totals = totals * tl.exp(maxima - new_maxima) + tl.exp(block - new_maxima)
        maxima = new_maxima
        ordinary = tl.where(start + groups < special_count, float("-inf"), block)
        group_maxima = tl.maximum(group_maxima, ordinary)
    maximum = tl.max(maxima, 0)
    normalizer = maximum + tl.log(tl.sum(totals * tl.exp(maxima - maximum), 0))

    index = tl.zeros((), tl.int32)
    while index < special_count:
        logit = tl.load(logits + index).to(tl.float32) * inverse_temperature
        tl.store(log_probabilities + index, logit - normalizer)
        tl.store(token_ids + index, index)
        index += 1

    # Equal logits are taken by group and then by member, so only the last token is needed to
    # skip those that were already taken.
    last_best = tl.full((), float("inf"), tl.float32)
    last_group, last_token = tl.zeros((), tl.int32), tl.zeros((), tl.int32)
    while index < special_count + candidate_count:
        best = tl.max(group_maxima, 0)
        group = tl.min(tl.where(group_maxima == best, groups, GROUP_COUNT - 1), 0)
        tokens = members * GROUP_COUNT + group
        values = load_logits(logits, tokens, VOCABULARY_SIZE) * inverse_temperature
        is_taken = restrict_mask(tokens <= last_token, (best == last_best) & (group == last_group))
        is_best = (values == best) & (tokens >= special_count) & ~is_taken
        token = tl.min(tl.where(is_best, tokens, VOCABULARY_SIZE - 1), 0)
        is_left = ((values < best) & (tokens >= special_count)) | (is_best & (tokens > token))
        next_best = tl.max(tl.where(is_left, values, float("-inf")), 0)
        group_maxima = tl.where(groups == group, next_best, group_maxima)
        tl.store(log_probabilities + index, best - normalizer)
        tl.store(token_ids + index, token)
        last_best, last_group, last_token = best, group, token
        index += 1
