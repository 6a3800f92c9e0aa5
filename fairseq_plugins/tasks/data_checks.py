"""Checks that binarized data was encoded with the dictionary that will decode it."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from fairseq import utils
from fairseq.data import Dictionary
from fairseq.data.indexed_dataset import MMapIndexedDataset

from ..errors import UsageError

_HINT = "binarize the text again with the intended dictionary"
_MIN_TYPE_COUNT, _CHUNK_TOKEN_COUNT = 100, 2**24


def check_data(data: str, languages: Iterable[str], training: bool) -> None:
    """fairseq reads every directory of `binA:binB` with the first one's dictionaries."""
    directories = [Path(directory) for directory in utils.split_paths(data)]
    for language in languages:
        path = directories[0] / f"dict.{language}.txt"
        if not path.is_file():
            continue
        dictionary = Dictionary.load(str(path))
        words = dictionary.symbols[dictionary.nspecial :]
        for directory in directories if training else directories[:1]:
            shard_path = directory / path.name
            has_own_dictionary = shard_path != path and shard_path.is_file()
            if has_own_dictionary and Dictionary.load(str(shard_path)) != dictionary:
                message = f"differs from {path}, which is used for all directories"
                raise UsageError(f"{shard_path}: {message}; {_HINT}")
            if not _matches_recorded_hash(directory, language, words) or (
                training and _contradicts_token_counts(directory, language, dictionary)
            ):
                message = f"{path} is not the dictionary that its {language} data was made with"
                raise UsageError(f"{directory}: {message}; {_HINT}")


def _matches_recorded_hash(directory: Path, language: str, words: list[str]) -> bool:
    """`morph-corpus prepare` records a hash of its vocabulary, which may be a prefix of `words`."""
    report = directory / "prepare.json"
    languages = json.loads(report.read_bytes())["languages"] if report.is_file() else {}
    if "sha256" not in (recorded := languages.get(language, {})):
        return True
    text = "\n".join(words[: recorded["vocabulary"]])
    return hashlib.sha256(text.encode()).hexdigest() == recorded["sha256"]


def _contradicts_token_counts(directory: Path, language: str, dictionary: Dictionary) -> bool:
    """Whether the training ids exceed `dictionary`, or are sorted by other counts than its own.

    Ids in exact order of frequency imply a dictionary that was counted on this text.
    """
    index_path = next(directory.glob(f"train.*-*.{language}.idx"), None)
    if index_path is None or index_path.read_bytes()[:7] != b"MMIDIDX":
        return False
    dtype = MMapIndexedDataset.Index(str(index_path)).dtype
    ids = np.memmap(index_path.with_suffix(".bin"), dtype, "r")
    counts = np.zeros(len(dictionary), int)
    for start in range(0, len(ids), _CHUNK_TOKEN_COUNT):
        chunk_counts = np.bincount(ids[start : start + _CHUNK_TOKEN_COUNT], minlength=len(counts))
        if len(chunk_counts) > len(counts):
            return True
        counts += chunk_counts
    observed = counts[dictionary.nspecial :]
    recorded = np.array(dictionary.count[dictionary.nspecial :])
    used_ids = np.flatnonzero(observed)
    is_sorted = not (np.diff(observed) > 0).any()
    if len(used_ids) < _MIN_TYPE_COUNT or not is_sorted or not np.ptp(recorded[used_ids]):
        return False
    # A joined dictionary of identical sides, or of repeated text, has proportional counts.
    return bool(np.ptp(recorded[used_ids] / observed[used_ids]) > 1e-9)
