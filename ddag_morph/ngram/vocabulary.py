"""Word ids. The first three are reserved for the unknown word and the sentence boundaries."""

from collections.abc import Sequence

import numpy as np

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.numeric.arrays import Array

UNKNOWN, START, END = 0, 1, 2
RESERVED = ("<unk>", "<s>", "</s>")


def add_reserved_types(text: TokenizedCorpus) -> TokenizedCorpus:
    """Return `text` with the types `RESERVED`, followed by each of its words once."""
    deduplicated = TokenizedCorpus.concatenate([text])
    used_ids, ids = np.unique(deduplicated.ids, return_inverse=True)
    types = [*RESERVED, *(deduplicated.types[word_id] for word_id in used_ids.tolist())]
    return TokenizedCorpus(types, (ids + len(RESERVED)).astype(np.int32), text.lengths)


def index_words(types: Sequence[str]) -> dict[str, int]:
    """Return the id of each word that is not reserved."""
    return {word: word_id for word_id, word in enumerate(types) if word_id >= len(RESERVED)}


def add_boundaries(ids: Array, lengths: Array) -> tuple[Array, Array]:
    """Enclose each line in START and END. Returns the ids, and each one's index in its line."""
    padded_lengths = lengths + 2
    line_starts = np.cumsum(padded_lengths) - padded_lengths
    offsets = np.arange(padded_lengths.sum()) - np.repeat(line_starts, padded_lengths)
    padded_ids = np.where(offsets == 0, START, END)
    padded_ids[(offsets > 0) & (offsets < np.repeat(padded_lengths - 1, padded_lengths))] = ids
    return padded_ids, offsets
