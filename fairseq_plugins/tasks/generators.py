"""Sequence generators: a faster beam search, word alignments and language model fusion."""

from collections.abc import Sequence
from typing import Any

import torch
from fairseq import utils
from fairseq.sequence_generator import SequenceGenerator, SequenceGeneratorWithAlignment
from torch import Tensor, nn

from ..speedups import shortlist, static_search

# In a sample, the device on which the caller prefers its hypotheses. Default: the sample's own.
OUTPUT_DEVICE_KEY = "output_device"


class Generator(SequenceGenerator):
    def _generate(
        self,
        sample: Any,
        prefix_tokens: Tensor | None = None,
        constraints: Tensor | None = None,
        bos_token: int | None = None,
    ) -> Any:
        if (
            prefix_tokens is not None
            or constraints is not None
            or not shortlist.supports_generator(self)
        ):
            return super()._generate(sample, prefix_tokens, constraints, bos_token)
        if static_search.supports_models(self.model.models):
            first_token = self.eos if bos_token is None else bos_token
            net_input = sample["net_input"]
            device = sample.get(OUTPUT_DEVICE_KEY, net_input["src_tokens"].device)
            return static_search.StaticBeamSearch(self).search(net_input, first_token, device)
        with shortlist.use_shortlist(self):
            return super()._generate(sample, bos_token=bos_token)


class WordAlignment(list):
    """The alignment that `--print-alignment` prints, with attributes for `--replace-unk`."""

    source_indices: dict[int, int]  # By the index of the target word.
    source_words: Sequence[str] | None = None  # The raw input, including unknown words.


class AligningGenerator(SequenceGeneratorWithAlignment, Generator):
    def __init__(self, *args: Any, tag_ids: Sequence[int], **options: Any):
        super().__init__(*args, **options)
        self._tag_ids, self._extract_alignment = tag_ids, self.extract_alignment  # type: ignore[has-type]
        self.extract_alignment = self._extract_word_alignment

    def _extract_word_alignment(
        self, attention: Tensor, source: Tensor, *args: Any
    ) -> WordAlignment:
        """Mask the language tag, which would shift every source index by one."""
        source = source.masked_fill(torch.isin(source, source.new_tensor(self._tag_ids)), self.pad)
        alignment = WordAlignment(self._extract_alignment(attention, source, *args))
        pairs = utils.extract_hard_alignment(attention, source, *args)
        alignment.source_indices = {
            target_index: source_index for source_index, target_index in pairs
        }
        return alignment


class RenumberedLanguageModel(nn.Module):
    """Adapts a language model of one target language to the ids of the joint dictionary."""

    def __init__(self, model: Any, joint_dictionary: Any):
        super().__init__()
        self.model, dictionary = model, model.decoder.dictionary
        ids = torch.tensor([dictionary.index(symbol) for symbol in joint_dictionary.symbols])
        self._ids = ids.to(next(model.parameters()).device)

    def forward(self, tokens: Tensor) -> Any:
        return self.model(self._ids[tokens])

    def get_normalized_probs(self, output: Any, **options: Any) -> Tensor:
        """Return only the last step's distribution, which is all that the search reads."""
        return self.model.get_normalized_probs(output, **options)[:, -1:, self._ids]
