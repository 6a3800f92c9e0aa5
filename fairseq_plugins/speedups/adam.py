"""fairseq's Adam update, with the same saved state, in one pass over memory.

fairseq makes seven passes for the update, and two more to normalize and to clip the gradients.
"""

import math
from collections import defaultdict
from typing import Any

import torch
from fairseq.optim import OPTIMIZER_REGISTRY, adam
from torch import Tensor
from torch.optim.adamw import adamw


class Adam(adam.Adam):
    # The next step multiplies the gradients by this. Until then they hold unscaled values.
    gradient_factor = 1.0

    def is_fusable(self) -> bool:
        parameters = self.get_active_parameters()
        return (
            len({parameter.device for parameter in parameters}) == 1
            and parameters[0].device.type in ("cpu", "cuda")
            and not any(group.get("amsgrad") for group in self.param_groups)
            and all(map(_is_fusable_parameter, parameters))
        )

    def get_active_parameters(self) -> list[Any]:
        parameters = (parameter for group in self.param_groups for parameter in group["params"])
        return [parameter for parameter in parameters if parameter.grad is not None]

    def zero_grad(self, *args: Any, **options: Any) -> None:
        self.gradient_factor = 1.0
        super().zero_grad(*args, **options)

    def step(self, closure: Any = None) -> Any:
        factor, self.gradient_factor = self.gradient_factor, 1.0
        if closure is None and factor and self.is_fusable():
            for group in self.param_groups:
                self._update_group(group, factor)
            return None
        for parameter in self.get_active_parameters() if factor != 1 else ():
            parameter.grad.mul_(factor)
        return super().step(closure)

    def _update_group(self, group: dict[str, Any], gradient_factor: float) -> None:
        by_step_count = defaultdict(list)
        for parameter in group["params"]:
            if parameter.grad is not None:
                by_step_count[self._advance_state(parameter, group)].append(parameter)
        beta1, beta2 = group["betas"]
        for step_count, parameters in by_step_count.items():
            states, template = [self.state[parameter] for parameter in parameters], parameters[0]
            adamw(
                [parameter.data for parameter in parameters],
                [parameter.grad for parameter in parameters],
                [state["exp_avg"] for state in states],
                [state["exp_avg_sq"] for state in states],
                [],
                list(template.new_full((len(parameters),), step_count - 1).unbind(0)),
                fused=True,
                grad_scale=template.new_full((), 1 / gradient_factor),
                amsgrad=False,
                beta1=beta1,
                beta2=beta2,
                lr=group["lr"],
                weight_decay=group["weight_decay"],
                # fairseq adds epsilon before the bias correction, and torch after it.
                eps=group["eps"] / math.sqrt(1 - beta2**step_count),
                maximize=False,
            )

    def _advance_state(self, parameter: Tensor, group: dict[str, Any]) -> int:
        """Return the number of steps, this one included."""
        state = self.state[parameter]
        if not state:
            state.update({name: torch.zeros_like(parameter) for name in _MOMENT_KEYS}, step=0)
        # apex counts steps in the group, and may keep its moments in half precision.
        state["step"] = int(state.get("step", group.get("step", 0))) + 1
        state.update({name: state[name].to(parameter) for name in _MOMENT_KEYS})
        return state["step"]


_MOMENT_KEYS = "exp_avg", "exp_avg_sq"


def _is_fusable_parameter(parameter: Any) -> bool:
    return (
        parameter.dtype == torch.float32
        and not parameter.grad.is_sparse
        and parameter.is_contiguous()
        and parameter.grad.is_contiguous()
        and not hasattr(parameter, "expert")  # fairseq leaves these out of the gradient norm.
    )


class FairseqAdam(adam.FairseqAdam):
    """It keeps the stock name, which fairseq compares when it resumes."""

    def __init__(self, cfg: Any, params: Any):
        super().__init__(cfg, params := list(params))
        if type(self._optimizer) is adam.Adam:  # type: ignore[has-type]
            self._optimizer = Adam(params, **self.optimizer_config)

    def multiply_grads(self, factor: Any) -> None:
        if self._defers_scaling():
            self._optimizer.gradient_factor *= float(factor)
        else:
            super().multiply_grads(factor)

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: Any = None) -> Tensor:
        """Return the norm on the host, so that logging it does not wait for the update."""
        if not self._defers_scaling():
            return super().clip_grad_norm(max_norm, aggregate_norm_fn)
        optimizer = self._optimizer
        gradients = [parameter.grad for parameter in optimizer.get_active_parameters()]
        norm = torch.nn.utils.get_total_norm(gradients)
        norm = (aggregate_norm_fn(norm) if aggregate_norm_fn else norm).cpu()
        norm = norm * optimizer.gradient_factor
        if max_norm > 0:
            optimizer.gradient_factor *= min(1.0, max_norm / (norm.item() + 1e-6))
        return norm

    def _defers_scaling(self) -> bool:
        return type(self._optimizer) is Adam and self._optimizer.is_fusable()


OPTIMIZER_REGISTRY["adam"] = FairseqAdam
