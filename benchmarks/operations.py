"""The operations that a decoder issues for each step of training, forward and backward.

Views and bare allocations start no kernel, and are not counted.
"""

from argparse import Namespace
from types import SimpleNamespace
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.models.lstm import LSTMModel
from torch.utils._python_dispatch import TorchDispatchMode

from fairseq_plugins.models.config import apply_preset
from fairseq_plugins.models.lazy_lstm import LazyLSTM
from morphdata.console import create_app, print_table, run_app

_ALLOCATION_OPERATIONS = {
    "empty",
    "empty_like",
    "empty_strided",
    "new_empty",
    "_unsafe_view",
    "unsafe_split",
}
_ROW_COUNT, _SOURCE_LENGTH, _STEP_COUNT = 16, 10, 10


class _Counter(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operation: Any, _types: Any, args: Any = (), options: Any = None):
        self.count += not (
            operation.is_view or operation.overloadpacket.__name__ in _ALLOCATION_OPERATIONS
        )
        return operation(*args, **options or {})


def count_operations_per_step(model: Any) -> float:
    """Only the decoder's loop grows with the target, so this subtracts two lengths' counts."""
    counts = []
    source = torch.full((_ROW_COUNT, _SOURCE_LENGTH), model.encoder.dictionary.unk())
    lengths = torch.full((_ROW_COUNT,), _SOURCE_LENGTH)
    for steps in (
        _STEP_COUNT,
        _STEP_COUNT,
        2 * _STEP_COUNT,
    ):  # The first pass also verifies the backend.
        model.zero_grad()
        with _Counter() as counter:
            model(source, lengths, source[:, :1].repeat(1, steps))[0].sum().backward()
        counts.append(counter.count)
    return (counts[2] - counts[1]) / _STEP_COUNT


def _build_models(layers: int) -> list[torch.nn.Module]:
    dictionary = Dictionary()
    task = SimpleNamespace(source_dictionary=dictionary, target_dictionary=dictionary)
    args = Namespace(encoder_layers=layers, encoder_bidirectional=True, criterion="cross_entropy")
    args.precision = "fp32"
    apply_preset("lazy_lstm_small", args)
    return [model_class.build_model(args, task) for model_class in (LSTMModel, LazyLSTM)]


app = create_app()


@app.command()
def main() -> None:
    """Count the operations of fairseq's LSTM decoder and of lazy_lstm's, with dropout."""
    rows = [
        [str(layers), *(f"{count_operations_per_step(model):g}" for model in _build_models(layers))]
        for layers in (1, 2, 3)
    ]
    print_table("Operations a step on the CPU", ["layers", "stock", "lazy_lstm"], rows)


if __name__ == "__main__":
    run_app(app)
