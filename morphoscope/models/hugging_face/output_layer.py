"""Split a model's forward pass at its output layer, so that only scored positions get logits."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from morphoscope.models.hook_points import HookPoint
from morphoscope.models.trials import is_close, passes_trial

# Scales the trial's features, so that a soft cap on the logits has a visible effect.
_TRIAL_GAIN = 64.0


class OutputLayer:
    """Features are the output layer's input or, if a trial rules that out, the logits."""

    def __init__(self, network: Any, build_trial_inputs: Callable[[int], dict[str, Any]]):
        """`build_trial_inputs` returns the arguments of a forward pass over so many tokens."""
        self.network, self._single_token_inputs = network, build_trial_inputs(1)
        self._head: Any = _find_head(network)
        self._bias: Tensor | None = None
        self._is_linear, self._feature_hook = False, nn.Identity()
        if not passes_trial(lambda: self._is_separable(build_trial_inputs(3))):
            self._head = None
        else:
            self._is_linear = passes_trial(lambda: self._fit_bias(build_trial_inputs(3)))

    def compute_features(self, **inputs: Any) -> tuple[Tensor, Any]:
        """Run the network. Return (rows, tokens, feature_size), and the network's output."""
        features = []

        def intercept(_module: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
            features.append(arguments[0])
            return arguments[0][:, :0], *arguments[1:]

        with ExitStack() as hooks:
            if self._head is not None:
                hooks.enter_context(self._head.register_forward_pre_hook(intercept))
            output = self.network(**inputs)
        return output.logits if self._head is None else self._feature_hook(features[0]), output

    def get_hook_points(self, name: str) -> dict[str, HookPoint]:
        """Return the hook point of the features under `name`, unless they are the logits."""
        return {} if self._head is None else {name: HookPoint(self._feature_hook)}

    def compute_logits(self, features: Tensor) -> Tensor:
        """Map (states, feature_size) to float32 (states, vocabulary_size)."""
        if self._head is None:
            return features.float().clone()
        if not self._is_linear:
            return self._replay_features(features).float().to(features.device)
        logits = self._head(features).float().to(features.device)
        return logits if self._bias is None else logits.add_(self._bias)

    def _replay_features(self, features: Tensor) -> Tensor:
        """Substitute `features` in a forward pass, which applies its own scaling and capping."""
        with self._head.register_forward_pre_hook(lambda _, old: (features[None], *old[1:])):
            return self.network(**self._single_token_inputs).logits[0]

    def _is_separable(self, inputs: dict[str, Any]) -> bool:
        features = self.compute_features(**inputs)[0][0]
        return is_close(self._replay_features(features), self.network(**inputs).logits[0])

    def _fit_bias(self, inputs: dict[str, Any]) -> bool:
        """Return whether the logits are the head's output plus a constant, as in Marian."""
        features = self.compute_features(**inputs)[0][0]
        features = torch.cat([0 * features[:1], features, _TRIAL_GAIN * features])
        expected, actual = self._replay_features(features).float(), self._head(features).float()
        bias = expected[0] - actual[0]
        self._bias = bias.to(features.device) if bias.any() else None
        return torch.allclose(actual + bias, expected, rtol=1e-5, atol=1e-5)

    def get_banned_ids(self) -> list[int]:
        """Return the tokens that the generation configuration bans, such as Marian's padding."""
        config = self.network.generation_config
        bad_words = [ids[0] for ids in config.bad_words_ids or () if len(ids) == 1]
        return [*bad_words, *(config.suppress_tokens or ())]


def _find_head(network: Any) -> nn.Module | None:
    head = network.get_output_embeddings()
    if head is not None and not isinstance(head, nn.Embedding):
        return head
    # FSMT returns its target embedding instead.
    return next((m for m in reversed(list(network.modules())) if isinstance(m, nn.Linear)), None)
