"""The baseline for morph-dump: length-sorted batches through the stock encoder, top layer only.

python benchmarks/stock_dump.py CHECKPOINT TEXT OUT.npy [--fp16]

With --fp16 it runs on a GPU, in half precision.
"""

import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import torch
from fairseq import checkpoint_utils
from fairseq.data import data_utils

checkpoint, text_path, output_path, *fp16 = sys.argv[1:]
device, dtype = ("cuda", torch.half) if fp16 else ("cpu", torch.float)
torch.serialization.add_safe_globals([Namespace])
(model,), _, task = checkpoint_utils.load_model_ensemble_and_task([checkpoint])
dictionary, encoder = task.source_dictionary, model.eval().encoder.to(device, dtype)
with Path(text_path).open(encoding="utf-8") as lines:
    tokens = [
        torch.tensor([*map(dictionary.index, line.split()), dictionary.eos()]) for line in lines
    ]
lengths = np.array([len(ids) for ids in tokens])
ends = np.cumsum(lengths - 1)
top_states = np.lib.format.open_memmap(
    output_path, "w+", np.float32, (int(ends[-1]), encoder.output_units)
)
with torch.inference_mode():
    for batch in data_utils.batch_by_size(
        np.argsort(-lengths), lengths.__getitem__, max_tokens=4000
    ):
        source = data_utils.collate_tokens(
            [tokens[index] for index in batch], dictionary.pad(), left_pad=True
        )
        states = encoder(source.to(device), torch.from_numpy(lengths[batch]).to(device))[0]
        states = states.float().cpu().numpy()
        for column, index in enumerate(batch):
            top_states[ends[index] - lengths[index] + 1 : ends[index]] = states[
                : lengths[index] - 1, column
            ]
