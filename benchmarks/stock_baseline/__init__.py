"""`--arch lstm_bf16`: the stock LSTM cast to bf16, which fairseq's options cannot reach."""

from argparse import Namespace
from typing import Any

from fairseq.models import register_model, register_model_architecture
from fairseq.models.lstm import LSTMModel, base_architecture


@register_model("lstm_bf16")
class CastLSTM(LSTMModel):
    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> Any:
        return super().build_model(args, task).bfloat16()


register_model_architecture("lstm_bf16", "lstm_bf16")(base_architecture)
