"""The transformers baseline: score each distinct sentence once, in length-sorted batches.

python benchmarks/contrast_loop.py MODEL PREFIX SOURCES TARGETS
"""

import sys
from itertools import batched
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

BATCH_SIZE = 32


@torch.no_grad()
def main(name: str, prefix: str, *paths: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32).eval()
    sources, targets = (Path(path).read_text("utf-8").split("\n")[:-1] for path in paths)
    lengths = [len(ids) for ids in tokenizer(text_target=targets)["input_ids"]]
    for batch in batched(
        sorted(range(len(sources)), key=lengths.__getitem__), BATCH_SIZE, strict=False
    ):
        texts = [prefix + sources[index] for index in batch], [targets[index] for index in batch]
        inputs = tokenizer(texts[0], text_target=texts[1], padding=True, return_tensors="pt")
        labels = inputs.pop("labels")
        decoder_inputs = model.prepare_decoder_input_ids_from_labels(labels)
        logits = model(**inputs, decoder_input_ids=decoder_inputs, use_cache=False).logits
        token_logprobs = logits.log_softmax(2).gather(2, labels[..., None])[..., 0]
        logprobs = (token_logprobs * (labels != tokenizer.pad_token_id)).sum(1)
        for index, logprob in zip(batch, logprobs.tolist(), strict=True):
            print(f"P-{index}\t{logprob}")


if __name__ == "__main__":
    main(*sys.argv[1:])
