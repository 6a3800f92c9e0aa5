"""fairseq's own batches, read from memory-mapped files with a few NumPy calls for each batch.

fairseq makes about twenty tensor operations for each sentence, for which a GPU may have to wait.
"""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from fairseq.data import ConcatDataset, LanguagePairDataset, PrependTokenDataset
from fairseq.data.base_wrapper_dataset import BaseWrapperDataset
from fairseq.data.indexed_dataset import MMapIndexedDataset
from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[np.int64]


class RenumberedDataset(BaseWrapperDataset):
    """Sentences in which each token id `n` is replaced by `new_ids[n]`."""

    def __init__(self, dataset: Any, new_ids: Tensor):
        super().__init__(dataset)
        self.new_ids = new_ids

    def __getitem__(self, index: int) -> Tensor:
        return self.new_ids[self.dataset[index]]


class _Sentences(NamedTuple):
    tokens: Array  # All sentences' ids, concatenated.
    lengths: Array


class _CollatedBatch(dict):
    """What `__getitems__` passes to `collater`."""


class BatchedPairDataset(LanguagePairDataset):
    """A `DataLoader` calls `__getitems__` for a whole batch. Other callers see no difference."""

    @classmethod
    def wrap_if_supported(cls, dataset: Any) -> Any:
        if type(dataset) is not LanguagePairDataset or not dataset.input_feeding:
            return dataset
        edits = dataset.append_bos, dataset.append_eos_to_target, dataset.remove_eos_from_source
        extras = (
            dataset.align_dataset,
            dataset.constraints,
            dataset.src_lang_id,
            dataset.tgt_lang_id,
        )
        has_extras = any(extra is not None for extra in extras)
        sides = [side for side in (dataset.src, dataset.tgt) if side is not None]
        if any(edits) or has_extras or not all(map(_find_reader, sides)):
            return dataset
        batched = copy.copy(dataset)
        batched.__class__ = cls
        return batched

    def __getitems__(self, indices: Sequence[int]) -> Any:
        if not len(indices):
            return []
        ids, pad = np.asarray(indices, np.int64), self.src_dict.pad()
        source = self._pad_sentences(_read_sentences(self.src, ids), self.left_pad_source)
        source_lengths, order = (source != pad).sum(1).sort(descending=True)
        net_input = {"src_tokens": source.index_select(0, order), "src_lengths": source_lengths}
        ids, target, token_count = ids[order.numpy()], None, int(source_lengths.sum())
        if self.tgt is not None:
            tokens, lengths = sentences = _read_sentences(self.tgt, ids)
            target = self._pad_sentences(sentences, self.left_pad_target)
            shifted = np.roll(tokens, 1)
            shifted[(lengths.cumsum() - lengths)[lengths > 0]] = self.eos
            previous = self._pad_sentences(_Sentences(shifted, lengths), self.left_pad_target)
            net_input["prev_output_tokens"], token_count = previous, int((tokens != pad).sum())
        counts = {"nsentences": len(ids), "ntokens": token_count}
        return _CollatedBatch(
            id=torch.from_numpy(ids), **counts, net_input=net_input, target=target
        )

    def collater(self, samples: Any, *args: Any, **options: Any) -> Any:
        if isinstance(samples, _CollatedBatch):
            return dict(samples)
        return super().collater(samples, *args, **options)

    def _pad_sentences(self, sentences: _Sentences, pads_left: bool) -> Tensor:
        width = -(-sentences.lengths.max() // self.pad_to_multiple) * self.pad_to_multiple
        padded = np.full((len(sentences.lengths), width), self.src_dict.pad(), np.int64)
        columns = np.arange(width)[:: -1 if pads_left else 1]
        padded[columns < sentences.lengths[:, None]] = sentences.tokens
        return torch.from_numpy(padded)


def _read_sentences(dataset: Any, indices: Array) -> _Sentences:
    reader = _find_reader(dataset)
    assert reader is not None
    return reader(indices)


def _find_reader(dataset: Any) -> Callable[[Array], _Sentences] | None:
    """Return None unless `dataset`, and all that it wraps, has a known `__getitem__`."""
    reader = _READERS.get(getattr(type(dataset), "__getitem__", None))
    wrapped = vars(dataset).get("datasets", [vars(dataset).get("dataset")]) if reader else []
    if reader is None or not all(_find_reader(inner) for inner in wrapped if inner is not None):
        return None
    return partial(reader, dataset)


def _expand_ranges(starts: Array, lengths: Array) -> Array:
    """Return the concatenation of `range(start, start + length)` for each pair."""
    return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())


def _read_mapped(dataset: Any, indices: Array) -> _Sentences:
    tokens = np.frombuffer(dataset._bin_buffer, dataset._index.dtype)
    starts = dataset._index._pointers[indices] // tokens.itemsize
    lengths = dataset.sizes[indices].astype(np.int64)
    return _Sentences(tokens[_expand_ranges(starts, lengths)].astype(np.int64), lengths)


def _read_renumbered(dataset: RenumberedDataset, indices: Array) -> _Sentences:
    tokens, lengths = _read_sentences(dataset.dataset, indices)
    return _Sentences(dataset.new_ids.numpy()[tokens], lengths)


def _read_prepended(dataset: Any, indices: Array) -> _Sentences:
    tokens, lengths = sentences = _read_sentences(dataset.dataset, indices)
    if dataset.token is None:
        return sentences
    return _Sentences(np.insert(tokens, lengths.cumsum() - lengths, dataset.token), lengths + 1)


def _read_concatenated(dataset: Any, indices: Array) -> _Sentences:
    offsets = np.array([0, *dataset.cumulative_sizes])
    dataset_indices = offsets.searchsorted(indices, side="right") - 1
    groups = []
    for index in np.unique(dataset_indices):
        local_indices = indices[dataset_indices == index] - offsets[index]
        local_indices %= dataset.real_sizes[index]  # An upsampled dataset repeats.
        groups.append(_read_sentences(dataset.datasets[index], local_indices))
    if len(groups) == 1:
        return groups[0]
    tokens, lengths = map(np.concatenate, zip(*groups, strict=True))
    order = dataset_indices.argsort(kind="stable").argsort()
    starts = lengths.cumsum() - lengths
    return _Sentences(tokens[_expand_ranges(starts[order], lengths[order])], lengths[order])


_READERS: dict[Any, Callable[[Any, Array], _Sentences]] = {
    MMapIndexedDataset.__getitem__: _read_mapped,
    RenumberedDataset.__getitem__: _read_renumbered,
    PrependTokenDataset.__getitem__: _read_prepended,
    ConcatDataset.__getitem__: _read_concatenated,
}
