"""Greedy decoding and forced decoding of many sources, in batches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor

from morphdata.console import track_progress
from morphdata.devices import stream_to_host
from morphdata.files.text import Lines
from morphoscope.models.batching import batch_by_length
from morphoscope.models.inputs import Ids
from morphoscope.models.protocol import ModelAdapter
from morphoscope.models.seq2seq import Seq2Seq
from morphoscope.translation.interventions import NO_INTERVENTIONS, RunInterventions


@torch.no_grad()
def search_translations(
    model: ModelAdapter,
    sources: Sequence[Ids],
    max_tokens: int,
    interventions: RunInterventions = NO_INTERVENTIONS,
    max_length: int | None = None,
) -> list[Ids]:
    seq2seq, translations = model.seq2seq, dict[int, Ids]()
    max_tokens = max_tokens if seq2seq.is_batch_invariant else 1
    batches = list(batch_by_length(list(map(len, sources)), max_tokens))
    for indices in track_progress(batches, "Translating", len(batches)):
        encoded = seq2seq.encode_sources(
            [sources[index] for index in indices], interventions.source, True
        )
        outputs = seq2seq.search_greedily(encoded, max_length, interventions.target)
        translations.update(zip(indices, outputs, strict=True))
    return [translations[index] for index in range(len(sources))]


def translate_ids(
    model: ModelAdapter,
    sources: Sequence[Ids],
    max_tokens: int,
    interventions: RunInterventions = NO_INTERVENTIONS,
    max_length: int | None = None,
) -> list[str]:
    encoder = model.create_text_encoder(model.seq2seq.target, Lines([], "the translation"), [])
    outputs = search_translations(model, sources, max_tokens, interventions, max_length)
    return list(map(encoder.decode_text, outputs))


def score_tokens(
    seq2seq: Seq2Seq,
    pairs: Iterable[tuple[Ids, Ids]],
    max_tokens: int,
    interventions: RunInterventions = NO_INTERVENTIONS,
) -> Iterator[tuple[tuple[Ids, Ids], Tensor]]:
    """Yield each distinct (source, target), with its tokens' log-probabilities padded with 0."""
    targets: dict[Ids, set[Ids]] = defaultdict(set)
    for source, target in pairs:
        targets[source].add(target)
    max_tokens = max_tokens if seq2seq.is_batch_invariant else 1
    for batch, logprobs in stream_to_host(
        _force_batches(seq2seq, targets, max_tokens, interventions)
    ):
        yield from zip(batch, logprobs.double(), strict=True)


@torch.no_grad()
def _force_batches(
    seq2seq: Seq2Seq, targets: dict[Ids, set[Ids]], max_tokens: int, interventions: RunInterventions
) -> Iterator[tuple[list[tuple[Ids, Ids]], Tensor]]:
    """A source is encoded once, however many targets it has."""
    for batches in seq2seq.plan_batches(targets, max_tokens) if targets else ():
        distinct_sources = dict.fromkeys(source for batch in batches for source, _ in batch)
        sources = sorted(distinct_sources, key=len, reverse=True)
        encoded = seq2seq.encode_sources(sources, interventions.source, True)
        rows = {source: row for row, source in enumerate(sources)}
        for batch in batches:
            source_indices, batch_targets = (
                [rows[source] for source, _ in batch],
                [ids for _, ids in batch],
            )
            output = seq2seq.force_targets(
                encoded, source_indices, batch_targets, interventions.target
            )
            yield batch, output.token_logprobs
