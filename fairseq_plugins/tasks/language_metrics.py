"""Validation loss and BLEU for each target language of a mixed batch."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fairseq.logging import metrics
from sacrebleu.metrics import BLEU

_ORDERS = range(4)
_BLEU_KEYS = [
    *(f"_bleu_{statistic}_{order}" for statistic in ("counts", "totals") for order in _ORDERS),
    "_bleu_sys_len",
    "_bleu_ref_len",
]


def select_language(sample: dict[str, Any], tag_id: int | None, pad: int) -> dict[str, Any] | None:
    """Return the sentences of `sample` that contain `tag_id`, or None if there are none."""
    if tag_id is None:
        return sample
    rows = (sample["net_input"]["src_tokens"] == tag_id).any(dim=1)
    if not rows.any():
        return None
    net_input = {name: tensor[rows] for name, tensor in sample["net_input"].items()}
    # The stock LSTM requires the source width to equal the longest sentence's length.
    net_input["src_tokens"] = net_input["src_tokens"][:, (net_input["src_tokens"] != pad).any(0)]
    target = sample["target"][rows]
    return {
        "id": sample["id"][rows],
        "nsentences": len(target),
        "ntokens": int((target != pad).sum()),
        "net_input": net_input,
        "target": target,
    }


def merge_results(
    results: Mapping[str, Any], languages: Sequence[str]
) -> tuple[Any, Any, dict[str, Any]]:
    """Sum the languages' (loss, sample size, log), and also keep each log as `KEY_LANGUAGE`."""
    losses, sizes, logs = zip(*results.values(), strict=True)
    merged = {key: sum(log[key] for log in logs) for key in logs[0]}
    # Absent languages get zeros, because workers can only sum logs that have the same keys.
    for language in languages:
        language_log = results[language][2] if language in results else {}
        merged.update({f"{key}_{language}": language_log.get(key, 0) for key in logs[0]})
    return sum(losses), sum(sizes), merged


def log_metrics(logs: Sequence[Mapping[str, Any]], language: str) -> None:
    """Log `loss_LANGUAGE` and, under --eval-bleu, `bleu_LANGUAGE`."""

    def sum_logs(key: str) -> float:
        return sum(float(log.get(f"{key}_{language}", 0)) for log in logs)

    if size := sum_logs("sample_size"):
        metrics.log_scalar(f"loss_{language}", sum_logs("loss") / size / math.log(2), size, round=3)
    if sum_logs("_bleu_ref_len"):
        for key in _BLEU_KEYS:
            metrics.log_scalar(f"{key}_{language}", sum_logs(key))
        metrics.log_derived(f"bleu_{language}", partial(_compute_bleu, language))


def _compute_bleu(language: str, meters: Any) -> float:
    *ngrams, hypothesis_length, reference_length = (
        int(meters[f"{key}_{language}"].sum) for key in _BLEU_KEYS
    )
    bleu = BLEU.compute_bleu(
        ngrams[:4], ngrams[4:], hypothesis_length, reference_length, smooth_method="exp"
    )
    return round(bleu.score, 2)
