"""Construct layers without the random initialization of weights that will be overwritten."""

from typing import Any

from torch import Tensor
from torch.nn import init
from torch.overrides import TorchFunctionMode

_INITIALIZERS = Tensor.uniform_, Tensor.normal_, init.uniform_, init.normal_, init.kaiming_uniform_


class SkipInitialization(TorchFunctionMode):
    """Initializing a large model takes seconds. On the meta device, it imports SymPy instead."""

    def __torch_function__(
        self, function: Any, _types: Any, args: Any = (), options: Any = None
    ) -> Any:
        if function in _INITIALIZERS:
            return args[0] if args else options["tensor"]
        return function(*args, **options or {})
