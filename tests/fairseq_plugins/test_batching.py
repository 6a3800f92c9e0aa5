"""Batches that are read with `__getitems__` equal fairseq's."""

import numpy as np
import pytest
import torch
from fairseq.data import ConcatDataset, Dictionary, LanguagePairDataset, PrependTokenDataset
from fairseq.data.data_utils import load_indexed_dataset
from torch.utils.data import DataLoader

from fairseq_plugins.speedups.batching import BatchedPairDataset, RenumberedDataset


def create_dataset(data_bin, has_target=True, **options):
    def load_side(language, side):
        return load_indexed_dataset(str(data_bin / f"train.fr-{language}.{side}"))

    sources = [PrependTokenDataset(load_side("it", "fr"), 7), load_side("en", "fr")]
    targets = [
        load_side("it", "it"),
        RenumberedDataset(load_side("en", "en"), torch.arange(99) * 2),
    ]
    source, target = (ConcatDataset(datasets, [2, 1]) for datasets in (sources, targets))
    target_arguments = (target, target.sizes, Dictionary()) if has_target else ()
    return LanguagePairDataset(source, source.sizes, Dictionary(), *target_arguments, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"has_target": False},
        {"left_pad_source": False, "left_pad_target": True, "pad_to_multiple": 4},
    ],
)
def test_batches_equal_the_stock_ones(data_bin, options):
    stock = create_dataset(data_bin, **options)
    dataset = BatchedPairDataset.wrap_if_supported(stock)
    assert isinstance(dataset, BatchedPairDataset)
    rng = np.random.default_rng(0)
    batches = [[], [0], *(rng.choice(len(stock), size) for size in (2, 9, 200))]
    actual, expected = (
        list(DataLoader(pairs, batch_sampler=batches, collate_fn=pairs.collater))
        for pairs in (dataset, stock)
    )
    torch.testing.assert_close(actual, expected, atol=0, rtol=0)


@pytest.mark.parametrize("options", [{"append_bos": True}, {"num_buckets": 2}, {"src_lang_id": 5}])
def test_other_datasets_keep_the_stock_path(data_bin, options):
    dataset = create_dataset(data_bin, **options)
    assert BatchedPairDataset.wrap_if_supported(dataset) is dataset
