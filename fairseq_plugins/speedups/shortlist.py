"""fairseq's beam search over only the tokens that can enter the beam.

Each step keeps the best 2 x beam continuations of a sentence, so no hypothesis needs more
candidates than that. Passing fairseq only those saves four passes over the whole vocabulary.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fairseq.search import BeamSearch
from torch import Tensor

from ..kernels.reference import select_candidate_ids
from ..kernels.selection import select_candidates
from ..models.decoder import LazyDecoder


def supports_generator(generator: Any) -> bool:
    """Other strategies and options look tokens up by their index in the vocabulary."""
    special_count = generator.tgt_dict.nspecial
    return (
        type(generator.search) is BeamSearch
        and generator.lm_model is None
        and generator.repeat_ngram_blocker is None
        and getattr(generator, "token_indices_to_suppress", None) is None
        and max(generator.pad, generator.unk, generator.eos) < special_count
        and generator.vocab_size >= special_count + 2 * generator.beam_size
    )


@contextmanager
def use_shortlist(generator: Any) -> Iterator[None]:
    search, vocabulary_size = generator.search, generator.vocab_size
    shortlist_search = _ShortlistSearch(generator)
    generator.search, generator.vocab_size = (
        shortlist_search,
        shortlist_search.special_count + shortlist_search.candidate_count,
    )
    generator.model.forward_decoder = shortlist_search.forward_decoder
    try:
        yield
    finally:
        generator.search, generator.vocab_size = search, vocabulary_size
        del generator.model.forward_decoder


class _ShortlistSearch(BeamSearch):
    """The special symbols keep their indices, since fairseq edits their scores by index."""

    def __init__(self, generator: Any):
        super().__init__(generator.tgt_dict)
        self.special_count = generator.tgt_dict.nspecial
        self.candidate_count = 2 * generator.beam_size
        self.decode = generator.model.forward_decoder
        self.decoders = [getattr(model, "decoder", None) for model in generator.model.models]

    def forward_decoder(
        self, tokens: Tensor, encoded: Any, states: Any, temperature: float = 1.0
    ) -> tuple[Tensor, Any]:
        decoder, *other_decoders = self.decoders
        counts = self.special_count, self.candidate_count
        if other_decoders or not isinstance(decoder, LazyDecoder):
            log_probs, attention = self.decode(tokens, encoded, states, temperature)
            self.token_ids = select_candidate_ids(log_probs, *counts)
            return log_probs.gather(1, self.token_ids), attention
        # This decoder's output is plain logits, of which only the shortlist needs normalizing.
        logits, attention = decoder.forward(tokens, encoded[0], states[0])
        log_probs, self.token_ids = select_candidates(logits[:, -1], *counts, temperature)
        return log_probs, None if attention is None else attention[:, -1]

    def step(self, step: int, log_probs: Tensor, *args: Any) -> tuple[Tensor, Tensor, Tensor]:
        scores, columns, beams = super().step(step, log_probs, *args)
        indices = beams * log_probs.size(2) + columns
        return scores, self.token_ids.view(len(log_probs), -1).gather(1, indices), beams
