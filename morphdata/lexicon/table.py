"""A compiled lexicon: entries as integer columns, with hash indices by form and by lemma."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import batched, chain, count, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from morphdata.files.text import casefold_word
from morphdata.lexicon.diacritics import get_lookup_key
from morphdata.lexicon.tagsets import MorphAnalysis

type Analyses = tuple[MorphAnalysis, ...]
type Columns = Sequence[Iterable[Any]]  # The forms, lemmas and analyses of a batch of entries.
type Array = NDArray[Any]

BATCH_SIZE = 20_000


class Entry(NamedTuple):
    """One row of a lexicon. Its tag may pack several analyses."""

    form: str
    lemma: str
    analyses: Analyses


def get_form_key(text: str) -> str:
    """Return the key that a form shares with its variants in letter case and diacritics."""
    return get_lookup_key(casefold_word(text))


def _hash_keys(keys: Iterable[str]) -> Array:
    """Return 64-bit hashes that, unlike those of `hash`, are equal in every process."""
    digests = (blake2b(key.encode(errors="replace"), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(digests), "<i8")


class HashIndex(NamedTuple):
    """The entries with `hashes[i]` are `entry_indices[offsets[i] : offsets[i + 1]]`."""

    hashes: Array  # Sorted and distinct.
    offsets: Array
    entry_indices: Array

    @classmethod
    def from_keys(cls, keys: Sequence[str], key_ids: Array) -> HashIndex:
        """Index entry `i` under `keys[key_ids[i]]`."""
        hashes, hash_ids = np.unique(_hash_keys(keys), return_inverse=True)
        entry_hash_ids = hash_ids[key_ids]
        offsets = np.r_[0, np.bincount(entry_hash_ids, minlength=len(hashes)).cumsum()]
        return cls(hashes, offsets, entry_hash_ids.argsort(kind="stable").astype(np.int32))

    def find_indices(self, keys: Iterable[str]) -> Array:
        """Return the sorted indices of the entries of the distinct `keys`."""
        return np.sort(self.find_groups(keys)[0])

    def find_groups(self, keys: Iterable[str]) -> tuple[Array, Array]:
        """Return each key's sorted entry indices, concatenated, and their counts."""
        hashes = _hash_keys(keys)
        starts = self.offsets[self.hashes.searchsorted(hashes, "left")]
        ends = self.offsets[self.hashes.searchsorted(hashes, "right")]
        counts = ends - starts
        shifts = (ends - counts.cumsum()).repeat(counts)
        return self.entry_indices[shifts + np.arange(len(shifts))], counts


@dataclass(frozen=True)
class EntryTable:
    """The entries of one lexicon, in file order."""

    format_name: str
    forms: list[str]
    lemmas: list[str]
    analyses: list[Analyses]
    ids: Array  # (3, entry_count): indices into `forms`, `lemmas` and `analyses`.
    form_index: HashIndex  # By `get_form_key`.
    lemma_index: HashIndex

    @classmethod
    def from_columns(cls, format_name: str, batches: Iterable[Columns]) -> EntryTable:
        vocabularies: list[dict[Any, int]] = [defaultdict(count().__next__) for _ in Entry._fields]
        parts = [np.empty((3, 0), np.int32)]
        for columns in batches:
            pairs = zip(vocabularies, columns, strict=True)
            rows = [np.fromiter(map(ids.__getitem__, column), np.int32) for ids, column in pairs]
            parts.append(np.stack(rows))
        ids = np.hstack(parts)
        forms, lemmas, analyses = map(list, vocabularies)
        form_index = HashIndex.from_keys(get_form_key("\n".join(forms)).split("\n"), ids[0])
        lemma_index = HashIndex.from_keys(lemmas, ids[1])
        return cls(format_name, forms, lemmas, analyses, ids, form_index, lemma_index)

    @classmethod
    def from_entries(cls, format_name: str, entries: Iterable[Entry]) -> EntryTable:
        batches = batched(entries, BATCH_SIZE, strict=False)
        return cls.from_columns(format_name, (list(zip(*rows, strict=True)) for rows in batches))

    def __len__(self) -> int:
        return self.ids.shape[1]

    def __iter__(self) -> Iterator[Entry]:
        starts = range(0, len(self), BATCH_SIZE)
        return chain.from_iterable(
            self.get_entries(slice(start, start + BATCH_SIZE)) for start in starts
        )

    def get_entries(self, indices: Array | slice) -> Iterator[Entry]:
        form_ids, lemma_ids, analysis_ids = self.ids[:, indices].tolist()
        rows = zip(
            map(self.forms.__getitem__, form_ids),
            map(self.lemmas.__getitem__, lemma_ids),
            map(self.analyses.__getitem__, analysis_ids),
            strict=True,
        )
        return map(tuple.__new__, repeat(Entry), rows, strict=False)  # Avoids a Python-level call.

    def get_tag_mask(self, tag: str) -> Array:
        """Return the (entry_count,) mask of the entries whose first analysis has `tag`."""
        return np.array([analyses[0].tag == tag for analyses in self.analyses], bool)[self.ids[2]]

    def to_arrays(self) -> dict[str, Array]:
        analyses = [
            [[item.tag, item.features, item.other_tags, item.extra_features] for item in items]
            for items in self.analyses
        ]
        texts = {
            "metadata": json.dumps([self.format_name, analyses]),
            "forms": "\n".join(self.forms),
            "lemmas": "\n".join(self.lemmas),
        }
        arrays = {name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()}
        for prefix, index in (("form", self.form_index), ("lemma", self.lemma_index)):
            arrays |= {f"{prefix}_{name}": array for name, array in index._asdict().items()}
        return {**arrays, "ids": self.ids}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> EntryTable:
        format_name, stored_analyses = json.loads(arrays["metadata"].tobytes())
        analyses = [
            tuple(
                MorphAnalysis(tag, features, tuple(other_tags), extra_features)
                for tag, features, other_tags, extra_features in items
            )
            for items in stored_analyses
        ]
        forms, lemmas = (
            str(arrays[name].data, "utf-8").split("\n") for name in ("forms", "lemmas")
        )
        form_index, lemma_index = (
            HashIndex(*(arrays[f"{prefix}_{name}"] for name in HashIndex._fields))
            for prefix in ("form", "lemma")
        )
        return cls(format_name, forms, lemmas, analyses, arrays["ids"], form_index, lemma_index)
