"""Small seeded problems on which a backend must agree with the reference.

Each check runs one operation and returns its outputs and, if autograd is on, its gradients.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from .interface import Backend, DecoderContext, DecoderParameters
from .recurrence import StepwiseDecoder

_ROW_COUNT, _FEATURE_COUNT, _SPECIAL_COUNT = 3, 16, 4
# Long enough to replay a graph of every length, and to need two blocks of source positions.
_GRAPH_STEP_COUNT, _GRAPH_SOURCE_LENGTH = 21, 35
_EAGER_LENGTH = 3


class RandomInputs:
    """Generates the same values for both backends, without touching the global generator.

    Values are rounded to `rounding_dtype`, and then converted to `dtype`.
    """

    def __init__(self, device: torch.device, dtype: torch.dtype, rounding_dtype: torch.dtype):
        self.device, self.dtype, self._rounding_dtype = device, dtype, rounding_dtype
        self._generator = torch.Generator(device).manual_seed(0)
        self._leaves: list[Tensor] = []
        self.step_count = _GRAPH_STEP_COUNT if device.type == "cuda" else _EAGER_LENGTH
        self.source_length = _GRAPH_SOURCE_LENGTH if device.type == "cuda" else _EAGER_LENGTH

    def sample(self, *shape: int, scale: float = 1.0) -> Tensor:
        values = torch.empty(shape, dtype=torch.float32, device=self.device)
        values.uniform_(-scale, scale, generator=self._generator)
        return values.to(self._rounding_dtype).to(self.dtype)

    def sample_leaf(self, *shape: int, scale: float = 1.0) -> Tensor:
        self._leaves.append(self.sample(*shape, scale=scale))
        return self._leaves[-1].requires_grad_(torch.is_grad_enabled())

    def sample_weight(self, output_count: int, input_count: int) -> Tensor:
        return self.sample_leaf(output_count, input_count, scale=2 * input_count**-0.5)

    def create_padding(self, length: int) -> Tensor:
        """The rows have no padding, left padding and right padding."""
        positions = torch.arange(length, device=self.device)
        return torch.stack([positions < 0, positions < length - 2, positions > length // 2])

    def append_gradients(self, outputs: Sequence[Tensor]) -> list[Tensor]:
        if not torch.is_grad_enabled():
            return list(outputs)
        total = sum((output.float() * self.sample(*output.shape)).sum() for output in outputs)
        return [*outputs, *torch.autograd.grad(total, self._leaves)]  # type: ignore[arg-type]


def check_encoder_layer(
    backend: Backend, inputs: RandomInputs, size: int, direction_count: int
) -> list[Tensor]:
    weights = []
    for _ in range(direction_count):
        weights += [inputs.sample_weight(4 * size, width) for width in (_FEATURE_COUNT, size)]
        weights += [inputs.sample_leaf(4 * size) for _ in range(2)]
    features = inputs.sample_leaf(_ROW_COUNT, inputs.step_count, _FEATURE_COUNT)
    padding = inputs.create_padding(inputs.step_count)
    return inputs.append_gradients(backend.run_encoder_layer(features, padding, weights))


def check_decoder(
    backend: Backend, inputs: RandomInputs, size: int, layer_count: int
) -> list[Tensor]:
    parameters, context = _sample_decoder(inputs, size, layer_count)
    step_sizes = [_ROW_COUNT] * inputs.step_count
    token_gates = inputs.sample_leaf(sum(step_sizes), 4 * size)
    masks = (inputs.sample(layer_count, sum(step_sizes), size) > -0.5).to(inputs.dtype) * 1.25
    output = backend.run_decoder(parameters, context, token_gates, step_sizes, masks, True)
    assert output.hidden is not None
    return inputs.append_gradients([output.features, output.attention, output.hidden])


def check_decoder_step(backend: Backend, inputs: RandomInputs, size: int) -> list[Tensor]:
    parameters, context = _sample_decoder(inputs, size, layer_count=1)
    token_gates = inputs.sample_leaf(_ROW_COUNT, 4 * size)
    prepare_linear = partial(backend.prepare_linear, dtype=inputs.dtype)
    decoder = StepwiseDecoder(backend, parameters, prepare_linear)
    features = torch.empty_like(context.hidden[:, 0])

    def run_step() -> None:
        state = decoder.create_state(context)
        decoder.run_step(state, token_gates, None)
        features.copy_(state.feed)

    run_step()
    if not torch.is_grad_enabled():
        features.zero_()
        backend.capture_graph(run_step, inputs.device)()
    return inputs.append_gradients([features])


def check_int8_linear(backend: Backend, inputs: RandomInputs) -> list[Tensor]:
    """Quantization is exact for these values."""
    weight = inputs.sample(_FEATURE_COUNT, _FEATURE_COUNT).sign()
    linear = backend.prepare_int8_linear(weight, inputs.sample(_FEATURE_COUNT))
    return [linear(inputs.sample(_ROW_COUNT, _FEATURE_COUNT).sign())]


def check_output_loss(backend: Backend, inputs: RandomInputs, vocabulary_size: int) -> list[Tensor]:
    features = inputs.sample_leaf(_ROW_COUNT, _FEATURE_COUNT)
    weight = inputs.sample_weight(vocabulary_size, _FEATURE_COUNT)
    bias = inputs.sample_leaf(vocabulary_size)
    target = torch.tensor([0, vocabulary_size // 2, vocabulary_size - 1], device=inputs.device)
    loss, nll = backend.compute_output_loss(features, weight, bias, target, smoothing=0.25)
    return [nll, *inputs.append_gradients([loss])]


def check_candidates(
    backend: Backend, inputs: RandomInputs, vocabulary_size: int, candidate_count: int
) -> list[Tensor]:
    """Tied token ids may differ, so this returns their logits and the number of repeats."""
    logits = inputs.sample(_ROW_COUNT, vocabulary_size, scale=8)
    # Without these peaks, the best logits of a large vocabulary would be nearly equal.
    peaks = logits[:, :: max(1, vocabulary_size // (4 * candidate_count))]
    peaks.mul_(4)
    special_count = min(_SPECIAL_COUNT, vocabulary_size - candidate_count)
    log_probabilities, token_ids = backend.select_candidates(
        logits.clone(), special_count, candidate_count, temperature=2.0
    )
    repeat_count = (token_ids.sort(1).values.diff(dim=1) == 0).sum()
    return [log_probabilities, logits.gather(1, token_ids), repeat_count]


def _sample_decoder(
    inputs: RandomInputs, size: int, layer_count: int
) -> tuple[DecoderParameters, DecoderContext]:
    parameters = DecoderParameters(
        [inputs.sample_weight(4 * size, 2 * size) for _ in range(layer_count)],
        [inputs.sample_leaf(4 * size) for _ in range(layer_count)],
        inputs.sample_weight(size, size),
    )
    context = DecoderContext(
        inputs.sample_leaf(_ROW_COUNT, inputs.source_length, size, scale=4 * size**-0.5),
        inputs.sample_leaf(_ROW_COUNT, inputs.source_length, size),
        inputs.create_padding(inputs.source_length),
        inputs.sample_leaf(_ROW_COUNT, layer_count, size),
        inputs.sample_leaf(_ROW_COUNT, layer_count, size),
    )
    return parameters, context
