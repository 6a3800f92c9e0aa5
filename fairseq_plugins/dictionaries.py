"""Word lookup in a fairseq dictionary, and the dictionary hashes that a checkpoint stores."""

import hashlib
import unicodedata
from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple

import regex
import torch

from .errors import UsageError

# The task's entry in a checkpoint. Increment the version only together with a migration.
STATE_KEY = "morphoscope"
FORMAT_VERSION = 1

# A copy of morphdata's `normalize`, which the plugin must not import. A test compares the two.
_CHARACTER_MAP = str.maketrans(
    "\u2018\u2019\u02bc\u2010\u2011", "'''--", "\u00ad\u200b\u2060\u200e\u200f\ufeff"
)
_TOO_MANY_MARKS = regex.compile(r"[\p{M}\p{Cf}]{101}")


def normalize_word(word: str) -> str:
    return unicodedata.normalize("NFC", word.translate(_CHARACTER_MAP)) or word


def format_language_tag(language: str) -> str:
    return f"<2{language}>"


class WordIndex:
    """Maps words to ids. A literal special symbol, or one of `tag_ids`, maps to the unknown id."""

    def __init__(self, dictionary: Any, tag_ids: Container[int]):
        self.unknown_id: int = dictionary.unk()
        self.ids: dict[str, int] = {}  # By normalized form.
        self._exact_ids: dict[str, int] = {}
        for token_id, symbol in enumerate(dictionary.symbols):
            if token_id >= dictionary.nspecial and token_id not in tag_ids:
                word, self._exact_ids[symbol] = normalize_word(symbol), token_id
                if word == symbol or word not in self.ids:
                    self.ids[word] = token_id

    def __getitem__(self, word: str) -> int:
        return self._exact_ids.get(word) or self.ids.get(normalize_word(word), self.unknown_id)


class EncodedLine(NamedTuple):
    tokens: list[str]
    ids: torch.Tensor  # Ends with the end-of-sentence id.


def encode_line(task: Any, line: str, segment: Callable[[str], str]) -> EncodedLine:
    """Encode raw input. A literal `<pad>` is unknown, and NFC and NFD forms get the same id."""
    if _TOO_MANY_MARKS.search(line):
        raise UsageError("a line has over 100 consecutive combining or format characters")
    if not hasattr(task, "word_index"):
        task.word_index = WordIndex(task.source_dictionary, getattr(task, "tag_ids", ()))
    index = task.word_index

    def split_tokens(text: str) -> list[str]:
        tokens = []
        for word in filter(None, segment(text).replace("\t", " ").split(" ")):
            # fairseq's own preprocessing splits at any white space, such as a no-break space.
            keeps_whitespace = index[word] != index.unknown_id or hasattr(task, "tag_ids")
            tokens += [word] if keeps_whitespace else word.split()
        return tokens

    def count_unknown(tokens: list[str]) -> int:
        return sum(index[token] == index.unknown_id for token in tokens)

    # A subword model may have been trained on raw or on normalized text.
    variants = dict.fromkeys([line, " ".join(map(normalize_word, line.split(" ")))])
    tokens = min(map(split_tokens, variants), key=count_unknown)
    token_ids = [*(index[token] for token in tokens), task.source_dictionary.eos()]
    return EncodedLine(tokens, torch.tensor(token_ids))


def compute_dictionary_state(task: Any) -> dict[str, Any]:
    dictionaries = {"source": task.source_dictionary, "target": task.target_dictionary}
    hashes = {
        side: hashlib.sha256("\n".join(dictionary.symbols).encode()).hexdigest()
        for side, dictionary in dictionaries.items()
    }
    return {"format_version": FORMAT_VERSION, **hashes}


def check_dictionaries(task: Any, task_state: Mapping[str, Any], data: object) -> None:
    """Raise `UsageError` if the hashes in `task_state` differ from those of `task`."""
    saved = task_state.get(STATE_KEY)
    if saved is None:
        return
    if saved["format_version"] > FORMAT_VERSION:
        raise UsageError(
            f"the checkpoint has format version {saved['format_version']}, from a later "
            f"morphoscope; expected at most {FORMAT_VERSION}, so upgrade to read it"
        )
    current = compute_dictionary_state(task)
    for side in ("source", "target"):
        if saved[side] != current[side]:
            raise UsageError(
                f"{data}: the {side} dictionary does not match the "
                "checkpoint; use the data directory and the languages that it was trained with"
            )
