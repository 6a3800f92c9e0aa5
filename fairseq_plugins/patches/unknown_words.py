"""Corrections to `--replace-unk`."""

from typing import Any

from fairseq import utils

from ..tasks.generators import WordAlignment
from .wrapping import Function, wrap_attribute


@wrap_attribute(utils, "load_align_dict")
def _load_glossary(original: Function, path: str | None) -> Any:
    """A bare `--replace-unk` gets the default of `--remove-bpe`, which fairseq opens as a path."""
    return original("" if path == "@@ " else path)


@wrap_attribute(utils, "replace_unk")
def _replace_unknown_words(
    original: Function, output: str, source: str, alignment: Any, glossary: Any, unknown: str
) -> str:
    """fairseq uses the alignment's pairs as indices, and copies `<unk>` from the source."""
    if not isinstance(alignment, WordAlignment):
        return original(output, source, alignment, glossary, unknown)
    words, source_words = output.split(" "), alignment.source_words or source.split()
    for index, source_index in alignment.source_indices.items():
        if words[index : index + 1] == [unknown] and source_index < len(source_words):
            words[index] = glossary.get(source_words[source_index], source_words[source_index])
    return " ".join(words)
