"""The words that the top layer's probe misclassifies most often, each with a context."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.dump.layers import find_top_layer
from probing.records import Predictions

_MAX_WORD_TYPES, _CONTEXT_TOKENS = 10, 12


def find_misclassified_words(
    predictions: Predictions, text: TokenizedCorpus
) -> Iterator[dict[str, Any]]:
    """Yield the rows that `run.json` stores under `missed`."""
    predicted = predictions.get_layer(find_top_layer(predictions.layers.tolist()))
    is_error = predictions.is_tested & (predicted != predictions.gold_labels)
    sample_errors = is_error.sum(0)
    type_errors = np.bincount(predictions.type_ids, sample_errors)
    row_count = min(_MAX_WORD_TYPES, (type_errors > 0).sum())
    for type_id in np.argsort(-type_errors, kind="stable")[:row_count]:
        type_mask = predictions.type_ids == type_id
        sample = (sample_errors * type_mask).argmax()
        token_index = predictions.token_indices[sample]
        line = text.get_line_indices(token_index)
        start = max(text.starts[line], token_index - _CONTEXT_TOKENS)
        end = min(text.starts[line] + text.lengths[line], token_index + _CONTEXT_TOKENS + 1)
        words = [text.types[word_id] for word_id in text.ids[start:end]]
        words[token_index - start] = f"[{words[token_index - start]}]"
        yield {
            "word": text.types[text.ids[token_index]],
            "label": str(predictions.classes[predictions.gold_labels[sample]]),
            "taken for": str(predictions.classes[predicted[is_error[:, sample].argmax(), sample]]),
            "missed": int(type_errors[type_id]),
            "tested": int(predictions.is_tested[:, type_mask].sum()),
            "line": int(line) + 1,
            "sentence": " ".join(words),
        }
