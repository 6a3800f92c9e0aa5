"""Train the direction and the gates of one candidate layer, with the model's weights frozen."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random

import torch
from torch import Tensor

from morphdata.console import track_progress
from morphoscope.models.hook_points import StateTransform
from morphoscope.steering.initialization import Candidate, Initialization
from morphoscope.steering.objective import TrainingBatch
from morphoscope.translation.direction import SIGNS, GatedShift
from morphoscope.translation.interventions import RunInterventions

# Adam moves each weight by about its learning rate, so a gate's is divided by the hidden size.
_VECTOR_LEARNING_RATE, _GATE_LEARNING_RATE, _BIAS_LEARNING_RATE = 0.15, 8.0, 0.02
_FINE_TUNING_FACTOR = 0.25  # Of the learning rates, for parameters that start from a fit.
_ADAM_BETAS = 0.8, 0.95
_LOSS_SMOOTHING, _MIN_SIGN_FRACTION = 0.7, 0.2


def create_interventions(candidate: Candidate, transform: StateTransform) -> RunInterventions:
    hooks = {candidate.layer: transform}
    return RunInterventions(hooks) if candidate.side == "source" else RunInterventions({}, hooks)


class Trainer:
    def __init__(
        self,
        candidate: Candidate,
        initialization: Initialization,
        batches: Mapping[int, Sequence[TrainingBatch]],
        step_count: int,
        seed: int,
        device: torch.device,
    ):
        """`batches` are by sign. The learning rates decay to 0 over `step_count` steps."""
        self.candidate, self._step_count, self._step = candidate, step_count, 0
        self._rng, self._losses = Random(seed), dict[int, float]()
        self._batches = {sign: _cycle_shuffled(batches[sign], Random(seed)) for sign in SIGNS}
        start = self._start = Initialization(*(tensor.to(device) for tensor in initialization))
        self._vector = start.vector.clone().requires_grad_()
        # Separate tensors, so that Adam skips the gate of the sign that a step does not train.
        self._weights, self._biases = (
            {sign: rows[index].clone().requires_grad_() for index, sign in enumerate(SIGNS)}
            for rows in (start.gate_weights, start.gate_biases)
        )
        factor = _FINE_TUNING_FACTOR if initialization.vector.any() else 1.0
        groups = [
            ([self._vector], _VECTOR_LEARNING_RATE),
            (list(self._weights.values()), _GATE_LEARNING_RATE / len(self._vector)),
            (list(self._biases.values()), _BIAS_LEARNING_RATE),
        ]
        self._optimizer = torch.optim.Adam(
            [{"params": parameters, "lr": factor * rate} for parameters, rate in groups],
            betas=_ADAM_BETAS,
        )
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min(1.0, 1.5 * (1 - step / step_count))
        )

    def create_shift(self, strength: float) -> GatedShift:
        """Return the current intervention, which reads and writes unstandardized states."""
        sign, start = 1 if strength > 0 else -1, self._start
        weight = self._weights[sign] / start.input_scale
        bias = self._biases[sign] - weight @ start.mean
        return GatedShift(weight, bias, strength * self._vector * start.output_scale)

    @torch.enable_grad()
    def train_until(self, last_step: int) -> None:
        steps, description = range(self._step, last_step), f"Training at {self.candidate.layer}"
        for _ in track_progress(steps, description, len(steps)):
            sign = self._select_sign()
            interventions = create_interventions(self.candidate, self.create_shift(sign))
            metrics = next(self._batches[sign]).compute_metrics(interventions)
            self._update_parameters(sign, metrics.loss / metrics.example_count)
        self._step = last_step

    def _update_parameters(self, sign: int, loss: Tensor) -> None:
        parameters = [self._vector, self._weights[sign], self._biases[sign]]
        self._optimizer.zero_grad()
        loss.backward(inputs=parameters)  # The weights of a model in memory get no gradient.
        # A half-precision model can overflow. Without gradients, Adam skips the step.
        if all(item.grad is not None and item.grad.isfinite().all() for item in parameters):
            value = loss.item()
            average = self._losses.get(sign, value)
            self._losses[sign] = _LOSS_SMOOTHING * average + (1 - _LOSS_SMOOTHING) * value
        else:
            self._optimizer.zero_grad()
        self._optimizer.step()
        self._schedule.step()

    def _select_sign(self) -> int:
        """Sample in proportion to the loss, since a model may already prefer one of the values."""
        if untrained_signs := [sign for sign in SIGNS if sign not in self._losses]:
            return untrained_signs[0]
        minimum = _MIN_SIGN_FRACTION * sum(self._losses.values())
        weights = [max(self._losses[sign], minimum, 1e-9) for sign in SIGNS]
        return self._rng.choices(SIGNS, weights)[0]


def _cycle_shuffled(batches: Sequence[TrainingBatch], rng: Random) -> Iterator[TrainingBatch]:
    while True:
        yield from rng.sample(batches, len(batches))
