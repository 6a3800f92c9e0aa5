"""The encoder loaders that `morphoscope` injects into `ddag_morph`."""

from typing import TYPE_CHECKING

from ddag_morph.source import PairEncoder

if TYPE_CHECKING:
    from ddag_morph.corrector.encoder import TunableEncoder


def load_pair_encoder(name: str, revision: str | None, device: str | None) -> PairEncoder:
    """Load a Hugging Face model. The import is deferred because it loads torch."""
    from morphoscope.models.hugging_face import pair_encoder

    return pair_encoder.PairEncoder(name, revision, device)


def load_tunable_encoder(name: str, revision: str | None, device: str | None) -> TunableEncoder:
    """Load a Hugging Face model for the corrector."""
    from morphoscope.correction import tunable_encoder

    return tunable_encoder.TunableEncoder(name, revision, device)
