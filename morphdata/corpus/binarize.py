"""fairseq's dictionary and memory-mapped dataset files, written without importing fairseq."""

import re
import struct
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.files.text import write_lines

_EOS_ID, _UNK_ID, _FIRST_WORD_ID = 2, 3, 4
CONTROL_SYMBOL = re.compile(r"<s>|<pad>|</s>|<unk>|<2\w+>")


def select_most_frequent(counts: Mapping[str, int], size: int | None) -> dict[str, int]:
    """Return the `size` most frequent words, in fairseq's order. Control symbols are omitted."""
    words = [word for word in counts if not CONTROL_SYMBOL.fullmatch(word)]
    words.sort(key=lambda word: (-counts[word], word))
    return {word: counts[word] for word in words[:size]}


def write_dictionary(path: Path, vocabulary: Mapping[str, int]) -> None:
    write_lines(path, (f"{word} {count}" for word, count in vocabulary.items()))


def write_dataset(prefix: Path, corpus: TokenizedCorpus, vocabulary: Mapping[str, int]) -> int:
    """Write `prefix.bin` and `prefix.idx`, and return the number of unknown tokens."""
    dtype, type_code = (
        (np.uint16, 8) if len(vocabulary) + _FIRST_WORD_ID < 65500 else (np.uint32, 9)
    )
    word_ids = {word: word_id for word_id, word in enumerate(vocabulary, _FIRST_WORD_ID)}
    table = np.array([word_ids.get(word, _UNK_ID) for word in corpus.types], dtype=dtype)
    tokens = np.insert(table[corpus.ids], np.cumsum(corpus.lengths), _EOS_ID)
    sizes = corpus.lengths + 1
    offsets = (np.cumsum(sizes) - sizes) * tokens.itemsize
    header = b"MMIDIDX\0\0" + struct.pack("<QBQ", 1, type_code, len(sizes))
    Path(f"{prefix}.bin").write_bytes(tokens.data)
    Path(f"{prefix}.idx").write_bytes(header + sizes.astype("<i4").tobytes() + offsets.tobytes())
    return int(np.count_nonzero(tokens == _UNK_ID))
