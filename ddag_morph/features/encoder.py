"""A pretrained encoder's hidden states at the placeholders, as features."""

import numpy as np

from ddag_morph.encoder_origin import EncoderOrigin
from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.scheme import PlaceholderScheme
from ddag_morph.source import Source
from morphdata.corpus.blocks import Block
from morphdata.numeric.arrays import Array


class EncoderFeatures:
    """Loads the encoder that `origin` names, and computes its states for blocks."""

    def __init__(self, origin: EncoderOrigin, scheme: PlaceholderScheme, source: Source):
        self._model, self._scheme = origin.load_model(source.load_encoder, source.device), scheme
        self.origin = origin.pin_weights(self._model)

    def compute_states(self, block: Block, placeholders: PlaceholderBatch) -> Array:
        """Return (placeholders, hidden_size) states.

        A noun is encoded as its lemma, since its neighbors agree with it. Others are masked.
        """
        is_masked_by_set = np.array(
            [candidates.tag != "NOUN" for candidates in placeholders.candidate_sets], bool
        )
        is_masked, is_requested = np.zeros((2, len(block.target.ids)), bool)
        is_masked[placeholders.token_indices] = is_masked_by_set[placeholders.set_indices]
        is_requested[placeholders.token_indices] = True
        target = self._scheme.lemmatize(block.target)
        return self._model.encode_tokens(block.source, target, is_masked, is_requested)
