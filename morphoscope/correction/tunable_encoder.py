"""The lower layers of a Hugging Face model, with low-rank adapters, for the corrector."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ddag_morph.corrector.encoder import TextComparer
from ddag_morph.corrector.features import Line
from morphdata.errors import InputError
from morphdata.numeric.arrays import Array
from morphoscope.correction.masked_scoring import MaskedScorer, pad_inputs
from morphoscope.models.batching import batch_by_length
from morphoscope.models.fast_linear import accelerate_linear_layers
from morphoscope.models.hugging_face.encoding import TextEncoder
from morphoscope.models.hugging_face.loading import is_masked_language_model, load_pretrained
from morphoscope.models.inputs import move_to_device

# Syntax is most accessible at two thirds of the depth. Only the upper half of those is adapted.
_DEPTH_FRACTION, _RANK, _ADAPTER_SCALE = 2 / 3, 16, 2.0
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS, _MAX_TOKENS, _MAX_WORD_TOKENS = 1_200, 12_000, 500, 8


class _FrozenProduct(torch.autograd.Function):
    """A linear layer without a weight gradient, so that both passes can use oneDNN."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.weight = weight
        with accelerate_linear_layers(inputs.device):
            return functional.linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        with accelerate_linear_layers(gradient.device):
            return functional.linear(gradient, context.weight.T), None, None


class _AdaptedLinear(nn.Module):
    """A frozen linear layer and, if `rank` is positive, its LoRA update."""

    def __init__(self, layer: nn.Linear, rank: int, generator: torch.Generator):
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        down = torch.randn(layer.in_features, rank, generator=generator) / layer.in_features**0.5
        up = layer.weight.new_zeros(rank, layer.out_features)
        self.down, self.up = (nn.Parameter(matrix.to(up), rank > 0) for matrix in (down, up))

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = _FrozenProduct.apply(inputs, self.weight, self.bias)
        if not len(self.up):
            return outputs
        low_rank = inputs.flatten(0, -2) @ self.down
        return (
            outputs.flatten(0, -2).addmm(low_rank, self.up, alpha=_ADAPTER_SCALE).view_as(outputs)
        )


class TunableEncoder:
    """Implements `ddag_morph.corrector.encoder.TunableEncoder`."""

    def __init__(self, name: str, revision: str | None, device: str | None):
        loaded = load_pretrained(name, None, revision, with_masked_output=True)
        self.revision, self.weight_hash = loaded.revision, loaded.hash_weights()
        self._name, self._tokenizer, network = name, loaded.tokenizer, loaded.base_network
        positions = getattr(network.config, "max_position_embeddings", None) or _MAX_TOKENS + 2
        self._max_tokens = min(positions - 2, _MAX_TOKENS)
        if getattr(network.config, "is_encoder_decoder", False):
            network = network.get_encoder()
        can_score = is_masked_language_model(network.config) and self._tokenizer.mask_token
        pretrained = loaded.full_network if can_score else network
        move_to_device(pretrained.eval().requires_grad_(False), device)
        scorer = MaskedScorer(pretrained, self._tokenizer, self._max_tokens) if can_score else None
        self.compare_texts: TextComparer | None = scorer.compare_texts if scorer else None
        # The copy shares its weights with the scorer's network, which gets no adapters.
        self._network = deepcopy(network, {id(weight): weight for weight in network.parameters()})
        self._add_adapters()
        self.adapter: Mapping[str, Tensor] = {
            key: value for key, value in self._network.named_parameters() if value.requires_grad
        }
        self._start_ids, self._end_ids = TextEncoder(self._tokenizer).added_ids
        self._encode_word = lru_cache(2**18)(self._tokenize_word)

    def _add_adapters(self) -> None:
        stacks = (module for module in self._network.modules() if isinstance(module, nn.ModuleList))
        layers = max(stacks, key=len, default=nn.ModuleList())
        del layers[max(1, round(len(layers) * _DEPTH_FRACTION)) :]
        if not any(type(module) is nn.Linear for module in layers.modules()):
            message = "has no stack of linear layers; --encoder expects a model such as XLM-R"
            raise InputError(message, f"hf:{self._name}")
        generator = torch.Generator().manual_seed(0)
        for index, layer in enumerate(layers):
            rank = _RANK if index >= len(layers) // 2 else 0
            for key, module in list(layer.named_modules()):
                if type(module) is nn.Linear:
                    layer.set_submodule(key, _AdaptedLinear(module, rank, generator))

    def load_adapter(self, arrays: Mapping[str, Array]) -> None:
        expected = {key: tuple(value.shape) for key, value in self.adapter.items()}
        if {key: values.shape for key, values in arrays.items()} != expected:
            raise InputError("does not fit the corrector's stored adapter", f"hf:{self._name}")
        for key, values in arrays.items():
            self.adapter[key].detach().copy_(torch.from_numpy(values))

    def _tokenize_word(self, word: str) -> list[int]:
        output = self._tokenizer(f" {word}", add_special_tokens=False, split_special_tokens=True)
        return output["input_ids"][-_MAX_WORD_TOKENS:] or [self._tokenizer.unk_token_id or 0]

    def _split_windows(self, line: Line) -> Iterator[tuple[list[int], list[int]]]:
        """Yield token ids, and the position of each word's last token. The source follows."""
        words = list(map(self._encode_word, line.words))
        source_ids = list(chain.from_iterable(map(self._encode_word, line.source_words)))
        capacity = self._max_tokens - len(self._start_ids) - 3 * len(self._end_ids)
        while words:
            ends = [end for end in accumulate(map(len, words)) if end <= capacity]
            ids = [*self._start_ids, *chain(*words[: len(ends)]), *self._end_ids]
            if source_ids:
                ids += [*self._end_ids, *source_ids[: capacity - ends[-1]], *self._end_ids]
            yield ids, [len(self._start_ids) + end - 1 for end in ends]
            words = words[len(ends) :]

    def encode_lines(self, lines: Sequence[Line]) -> Tensor:
        windows = [window for line in lines for window in self._split_windows(line)]
        device, states = self._network.device, dict[int, Tensor]()
        max_tokens = _CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS
        for indices in batch_by_length([len(ids) for ids, _ in windows], max_tokens):
            rows = [windows[index][0] for index in indices]
            output = self._network(**pad_inputs(rows, self._tokenizer, device))
            for index, row_states in zip(indices, output.last_hidden_state, strict=True):
                states[index] = row_states[windows[index][1]]
        return torch.cat([states[index] for index in range(len(windows))])

    @torch.no_grad()
    def compute_states(self, lines: Sequence[Line]) -> Array:
        return self.encode_lines(lines).cpu().numpy()
