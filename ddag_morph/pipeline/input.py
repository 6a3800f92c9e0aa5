"""Reading, validating and tagging the blocks of a translation."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from ddag_morph.pipeline.validation import SchemeTextValidator
from ddag_morph.placeholders.scheme import PlaceholderScheme
from ddag_morph.source import Source
from morphdata.corpus.blocks import Block, read_blocks
from morphdata.corpus.treebank import TreebankWord
from morphdata.files.text import Text
from morphdata.validation.text_validator import create_source_profile

if TYPE_CHECKING:  # `simplify` does not need scikit-learn.
    from ddag_morph.model.model import Model

type TaggedBlock = tuple[Block, Sequence[TreebankWord] | None]


def read_scheme_blocks(
    scheme: PlaceholderScheme, text: Text, source: Source | None, description: str
) -> Iterator[Block]:
    """Read `text` with the tokenization of `scheme`, without validating it."""
    return read_blocks(
        text,
        source.text if source else None,
        description,
        alignment=source.alignment if source else None,
        language=scheme.code,
        syntax=scheme.syntax,
        keep_pretokenized=scheme.version == 1,  # The weights of format 1 depend on it.
    )


def validate_blocks(
    model: Model,
    source: Source,
    text: Text,
    state: Literal["inflected", "simplified"],
    blocks: Iterable[Block],
) -> Iterator[Block]:
    """Yield the `blocks` of `text`, unless they do not match `model`, `source` or `state`."""
    source_language, aligner = model.features.settings.source_language, model.features.aligner
    profile = model.source_profile or create_source_profile(source_language, None)
    validator = SchemeTextValidator(
        model.scheme, text, state, any_text=source.any_text, is_trained=True, aligner=aligner
    )
    return validator.validate_blocks(blocks, source.text, profile)


def read_inflected_blocks(
    model: Model, source: Source, text: Text, description: str
) -> Iterator[Block]:
    blocks = read_scheme_blocks(model.scheme, text, source, description)
    return validate_blocks(model, source, text, "inflected", blocks)
