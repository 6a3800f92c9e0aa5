"""`ms.score` with a decoder-only model, against a length-sorted transformers loop and minicons.

python -m benchmarks.language_model_speed PAIRS NAME --source-name English --target-name French

All run in float32, in one process, after the model has been loaded. Each scores a distinct
sentence once. The five examples are the file's last five sources, whose pairs are left out.
The monolingual comparison needs `pip install minicons`.
"""

import argparse
import time
from functools import partial
from itertools import batched
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import morphoscope as ms
from morphoscope.contrast.pair_files import read_pairs

BATCH_SIZE, EXAMPLE_COUNT = 16, 5


@torch.no_grad()
def score_with_loop(network, tokenizer, texts):
    """`texts` has (prompt, continuation). Return each continuation's log-probability."""
    encodings = tokenizer(["".join(parts) for parts in texts], return_offsets_mapping=True)
    order = sorted(range(len(texts)), key=lambda index: len(encodings.input_ids[index]))
    scores = [0.0] * len(texts)
    for batch in batched(order, BATCH_SIZE, strict=False):
        rows = [torch.tensor(encodings.input_ids[index]) for index in batch]
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        starts = [
            sum(end <= len(texts[index][0]) for _, end in encodings.offset_mapping[index])
            for index in batch
        ]
        kept_count = tokens.size(1) - min(starts) + 1
        logits = network(tokens, use_cache=False, logits_to_keep=kept_count).logits
        for index, ids, start, row in zip(batch, rows, starts, logits, strict=True):
            logprobs = row[start - min(starts) :][: len(ids) - start].log_softmax(1)
            scores[index] = logprobs.gather(1, ids[start:, None]).sum().item()
    return scores


def score_with_minicons(scorer, sentences):
    order = sorted(range(len(sentences)), key=lambda index: len(sentences[index]))
    scores = {}
    for batch in batched(order, BATCH_SIZE, strict=False):
        texts = [sentences[index] for index in batch]
        sums = scorer.sequence_score(texts, reduction=lambda row: row.sum().item(), bos_token=True)
        scores.update(zip(batch, sums, strict=True))
    return [scores[index] for index in range(len(sentences))]


def measure_seconds(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("model")
    parser.add_argument("--source-name", default="English")
    parser.add_argument("--target-name", default="French")
    parser.add_argument("--count", type=int, default=200, help="The number of pairs.")
    parser.add_argument("--cases", default="chat,five-shot,monolingual")
    parser.add_argument("--any-text", action="store_true", help="Skip the language checks.")
    options = parser.parse_args()
    pairs = read_pairs(options.pairs)
    examples = dict(list({pair.source: pair.reference for pair in pairs}.items())[-EXAMPLE_COUNT:])
    pairs = [pair for pair in pairs if pair.source not in examples][: options.count]
    rows = [(pair.source, text) for pair in pairs for text in (pair.reference, pair.contrastive)]
    distinct_rows = list(dict.fromkeys(rows))
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    network = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32).eval()
    source_label, separator = f"{options.source_name}: ", f"\n{options.target_name}: "
    shots = "".join(
        f"{source_label}{source}{separator}{target}\n" for source, target in examples.items()
    )
    prompt = f"Translate into {options.target_name}: {{source}}"
    print(f"{len(pairs)} pairs of {len({pair.source for pair in pairs})} sources")

    def build_chat_prompt(source):
        messages = [{"role": "user", "content": prompt.format(source=source)}]
        return tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)

    for case in options.cases.split(","):
        if case == "monolingual":
            from minicons.scorer import IncrementalLMScorer

            sentences = [target for _, target in distinct_rows]
            run_baseline = partial(
                score_with_minicons,
                IncrementalLMScorer(options.model, dtype=torch.float32),
                sentences,
            )
            model_options = {}
        else:
            if case == "chat":
                build_prompt, model_options = build_chat_prompt, {"prompt": prompt}
            else:
                build_prompt = lambda source: shots + source_label + source + separator  # noqa: E731
                model_options = {"prefix": shots + source_label, "separator": separator}
            texts = [
                (build_prompt(source), target + tokenizer.eos_token)
                for source, target in distinct_rows
            ]
            run_baseline = partial(score_with_loop, network, tokenizer, texts)
        model = ms.load(f"hf:{options.model}", device="cpu", **model_options)
        score_options = {"monolingual": case == "monolingual", "any_text": options.any_text}
        scores, seconds = measure_seconds(partial(ms.score, model, pairs, **score_options))
        baseline_scores, baseline_seconds = measure_seconds(run_baseline)
        expected = dict(zip(distinct_rows, baseline_scores, strict=True))
        actual = [
            value
            for row in scores.pairs
            for value in (row.reference_logprob, row.contrastive_logprob)
        ]
        error = max(abs(expected[row] - value) for row, value in zip(rows, actual, strict=True))
        times = f"baseline {baseline_seconds:.1f} s, ours {seconds:.1f} s"
        ratio = f"ratio {baseline_seconds / seconds:.2f}"
        print(f"{case}: {times}, {ratio}, largest difference {error:.0e}", flush=True)


if __name__ == "__main__":
    main()
