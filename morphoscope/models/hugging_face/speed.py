"""Replace slow modules of transformers by equivalent, faster functions."""

from functools import partial
from typing import Any

from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D


def optimize_modules(network: nn.Module) -> None:
    modules: list[Any] = list(network.modules())
    for module in modules:
        if type(module) is NewGELUActivation:  # It runs eight unfused operations.
            module.forward = partial(nn.functional.gelu, approximate="tanh")
        if type(module) is Conv1D:  # A linear layer that stores its weight transposed.
            module.weight.data = module.weight.data.T.contiguous().T
            module.forward = partial(_apply_linear, module)


def _apply_linear(module: Any, inputs: Tensor) -> Tensor:
    return nn.functional.linear(inputs, module.weight.T, module.bias)
