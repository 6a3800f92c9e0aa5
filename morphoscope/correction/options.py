"""The options that connect `ddag_morph` to the pretrained encoders."""

from ddag_morph.pipeline.findings import CorrectorOptions
from morphoscope.correction.encoders import load_pair_encoder, load_tunable_encoder


def create_corrector_options(device: str | None, any_text: bool) -> CorrectorOptions:
    return CorrectorOptions(
        device=device,
        any_text=any_text,
        load_encoder=load_tunable_encoder,
        load_pair_encoder=load_pair_encoder,
    )
