"""The transformers baseline: every layer's state at each word's last subword.

python benchmarks/plain_transformers.py MODEL TOKENIZED_TEXT OUT [--sorted]
"""

import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

BATCH_SIZE = 32


@torch.no_grad()
def main(name: str, text_path: str, output_path: str, *flags: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = AutoModel.from_pretrained(name, dtype=torch.float32).eval()
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    lines = [line.split() for line in Path(text_path).read_text("utf-8").splitlines()]
    if "--sorted" in flags:
        lines.sort(key=len)
    rows = []
    for start in range(0, len(lines), BATCH_SIZE):
        batch = lines[start : start + BATCH_SIZE]
        inputs = tokenizer(batch, is_split_into_words=True, padding=True, return_tensors="pt")
        states = torch.stack(model(**inputs, output_hidden_states=True).hidden_states)
        for row in range(len(batch)):
            words = enumerate(inputs.word_ids(row))
            last_positions = {word: position for position, word in words if word is not None}
            rows.append(states[:, row, list(last_positions.values())].numpy())
    np.save(output_path, np.concatenate(rows, axis=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
