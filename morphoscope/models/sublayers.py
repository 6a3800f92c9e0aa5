"""Locate the attention heads and the MLP of each layer of an encoder or a decoder."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from morphoscope.models.hook_points import HookPoint
from morphoscope.models.hooks import read_batch_first

SELF_ATTENTION, CROSS_ATTENTION, MLP = "self_attention", "cross_attention", "mlp"
TRIAL_ROW_COUNT = 2  # Less than the number of tokens in a trial, so that it identifies the axis.
_OUTPUT_PROJECTIONS = "o", "o_proj", "out_proj", "out_projection", "c_proj", "dense"
_DOWN_PROJECTIONS = "wo", "down_proj", "c_proj", "dense_4h_to_h", "fc2", "fc_out", "w2"
_MLP_NAMES = "mlp", "mlp_block", "DenseReluDense", "feed_forward", "ffn", "block_sparse_moe", "fc2"
_HEAD_COUNT_NAMES = "n_heads", "num_heads", "num_attention_heads", "n_head"
_CROSS_ATTENTION_PATTERN = re.compile(r"encdec|encoder_attn|cross_?att|^attention\.\d")


class Sublayers(NamedTuple):
    hook_points: dict[str, HookPoint]  # Named like `decoder.2.cross_attention`, in order of use.
    unlocated: dict[str, str]  # By component, the path of a module that could not be hooked.


class _Candidate(NamedTuple):
    name: str
    path: str
    module: nn.Module | None
    block: nn.Module
    attention_head_count: int = 0


@torch.no_grad()
def find_sublayers(stack: nn.Module, role: str, run_trial: Callable[[], object]) -> Sublayers:
    """`run_trial` runs `stack` once, on `TRIAL_ROW_COUNT` rows. `role` starts each name.

    A module is found by its name. It is accepted if it runs once, on one vector for each token.
    """
    candidates = list(_list_candidates(stack, role))
    shapes: dict[_Candidate, list[torch.Size]] = defaultdict(list)

    def create_recorder(candidate: _Candidate) -> Callable[..., None]:
        def record_shape(_module: nn.Module, inputs: Any, output: Any) -> None:
            is_input = candidate.attention_head_count > 0
            states = read_batch_first(inputs, inputs if is_input else output)
            shapes[candidate].append(states.shape if isinstance(states, Tensor) else torch.Size())

        return record_shape

    with ExitStack() as hooks:
        for candidate in candidates:
            if candidate.module is not None:
                hook = candidate.module.register_forward_hook(create_recorder(candidate))
                hooks.enter_context(hook)
        run_trial()
    sublayers = Sublayers({}, {})
    for candidate in dict.fromkeys([*shapes, *candidates]):
        hook_point = _create_hook_point(candidate, shapes[candidate])
        if hook_point and candidate.name not in sublayers.hook_points:
            sublayers.hook_points[candidate.name] = hook_point
        else:
            sublayers.unlocated[candidate.name.rpartition(".")[2]] = candidate.path
    return sublayers


def _create_hook_point(candidate: _Candidate, shapes: list[torch.Size]) -> HookPoint | None:
    if candidate.module is None or len(shapes) != 1:
        return None
    (shape,), head_count = shapes, candidate.attention_head_count
    if len(shape) == 2 and not head_count:
        return HookPoint(candidate.module, unflattened_module=candidate.block)
    if len(shape) != 3 or TRIAL_ROW_COUNT not in shape[:2] or shape[2] % max(1, head_count):
        return None
    return HookPoint(candidate.module, shape[0] != TRIAL_ROW_COUNT, attention_head_count=head_count)


def _list_candidates(stack: nn.Module, role: str) -> Iterator[_Candidate]:
    mlp_paths: list[str] = []
    for path, module in stack.named_modules():
        if not (match := re.match(r"(.*?\.(\d+))(\.|$)", path)):
            continue
        layer, block = f"{role}.{int(match[2]) + 1}", stack.get_submodule(match[1])
        if _is_attention(module):
            is_cross_attention = _CROSS_ATTENTION_PATTERN.search(path.lower())
            name = f"{layer}.{CROSS_ATTENTION if is_cross_attention else SELF_ATTENTION}"
            head_count = _count_attention_heads(module)
            projection = _find_child(module, _OUTPUT_PROJECTIONS) if head_count else None
            yield _Candidate(name, path, projection, block, head_count)
        elif path.rpartition(".")[2] in _MLP_NAMES and not path.startswith(tuple(mlp_paths)):
            mlp_paths.append(f"{path}.")
            # The output of BLOOM's whole MLP module includes the residual stream.
            projection = _find_child(module, _DOWN_PROJECTIONS) or module
            yield _Candidate(f"{layer}.{MLP}", path, projection, block)


def _is_attention(module: nn.Module) -> bool:
    """A wrapper that holds an attention module and its normalization does not count."""
    names = [type(descendant).__name__ for descendant in module.modules()]
    has_inner_attention = any("Attention" in name for name in names[1:])
    has_projection = _find_child(module, _OUTPUT_PROJECTIONS) is not None
    return (
        "Attention" in names[0] and len(names) > 1 and (has_projection or not has_inner_attention)
    )


def _find_child(module: nn.Module, names: tuple[str, ...]) -> nn.Module | None:
    return next((child for name, child in module.named_children() if name in names), None)


def _count_attention_heads(module: nn.Module) -> int:
    """Return 0 if the number is unknown."""
    if type(module).__name__ == "AttentionLayer":  # Of fairseq's convolutional decoder.
        return 1
    owners = module, getattr(module, "config", None)
    counts = (getattr(owner, name, None) for owner in owners for name in _HEAD_COUNT_NAMES)
    return next((count for count in counts if isinstance(count, int)), 0)
