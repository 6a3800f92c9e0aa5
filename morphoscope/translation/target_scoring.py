"""Compute the log-probability of each target, given its source or on its own."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

from morphdata.console import report_progress
from morphdata.errors import InputError
from morphdata.files.text import Lines
from morphdata.sequences import count_common_prefix
from morphoscope.models.inputs import Ids
from morphoscope.models.protocol import ModelAdapter
from morphoscope.translation.decoding import score_tokens, translate_ids
from morphoscope.translation.interventions import RunInterventions
from morphoscope.translation.options import RunOptions
from morphoscope.translation.output_language import validate_output_language
from morphoscope.translation.preprocessing import TextPreprocessor, encode_pairs

_CHUNK_SIZE = 4_000  # Inputs whose ids are in memory at once.
_SAMPLE_SIZE = 200  # Pairs from which the check of the output's language selects.
_EXAMPLE_CHARACTER_COUNT, _MAX_EXAMPLE_TOKENS = 30, 32


class ScoringInput(NamedTuple):
    source: str | None  # None for a monolingual sentence.
    target: str
    target_context: str = ""  # It precedes `target`, and its tokens are not scored.


class TargetScore(NamedTuple):
    logprob: float
    token_count: int
    unknown_count: int
    input_hash: int  # Equal for two items if the model reads the same ids.


class TargetScorer:
    def __init__(
        self,
        model: ModelAdapter,
        sources: Sequence[str | None],
        references: Sequence[str],
        name: str,
        options: RunOptions,
        interventions: RunInterventions,
    ):
        """Validate the pairs' languages. `name` is that of their file, for error messages."""
        self._model, self._max_tokens, seq2seq = model, options.max_tokens, model.seq2seq
        if None in sources and not model.pair_tokenizer:
            message = "has monolingual pairs, which only a decoder-only language model can score"
            raise InputError(f"{message}; {model.name} needs a source for each pair", name)
        if None in sources and interventions.source:
            option = "--steer" if interventions.direction_name else "--eraser"
            option = "--eraser" if interventions.target else option
            raise InputError(f"has monolingual pairs, but {option} changes a source's states", name)
        translations = {
            source: reference
            for source, reference in zip(sources, references, strict=True)
            if source is not None
        }
        self._source_reader = TextPreprocessor(
            model, seq2seq.source, Lines([], f"{name}, `source`"), list(translations), options
        )
        distinct_references = list(dict.fromkeys(references))
        self._target_reader = TextPreprocessor(
            model, seq2seq.target, Lines([], f"{name}, `reference`"), distinct_references, options
        )
        self._interventions = interventions
        self._example = min(
            translations,
            key=lambda source: abs(len(source) - _EXAMPLE_CHARACTER_COUNT),
            default=None,
        )
        if translations and not options.any_text:
            sample = list(translations)[:: 1 + len(translations) // _SAMPLE_SIZE]
            source_ids = list(map(self._source_reader.encode_line, sample))
            sampled_references = [translations[source] for source in sample]
            validate_output_language(model, source_ids, options.max_tokens, sampled_references)

    def translate_example(self) -> str | None:
        if self._example is None:
            return None
        sources = [self._source_reader.encode_line(self._example)]
        (translation,) = translate_ids(
            self._model, sources, self._max_tokens, self._interventions, _MAX_EXAMPLE_TOKENS
        )
        return f"{self._example} → {translation}"

    def score_targets(self, items: Iterable[ScoringInput], count: int) -> Iterator[TargetScore]:
        """Yield the scores in order. Neighboring items should share their source."""
        completed_count = 0
        with report_progress("Scoring", lambda: completed_count, count):
            for chunk in batched(items, _CHUNK_SIZE, strict=False):
                item_counts, scores = Counter(chunk), {}
                for item, score in self._score_chunk(list(item_counts)):
                    scores[item] = score
                    completed_count += item_counts[item]
                yield from map(scores.__getitem__, chunk)

    def _score_chunk(
        self, items: Sequence[ScoringInput]
    ) -> Iterator[tuple[ScoringInput, TargetScore]]:
        seq2seq, items_by_ids = self._model.seq2seq, defaultdict(list)
        texts = [(source, f"{context} {target}".strip()) for source, target, context in items]
        contexts = list({(source, context) for source, _, context in items if context})
        context_ids = dict(zip(contexts, self._encode_pairs(contexts), strict=True))
        for item, pair in zip(items, self._encode_pairs(texts), strict=True):
            items_by_ids[pair].append(item)
        tag_count = len(seq2seq.target.prefix) - 1  # Such as the target language's tag.
        for pair, logprobs in score_tokens(
            seq2seq, items_by_ids, self._max_tokens, self._interventions
        ):
            for item in items_by_ids[pair]:
                start, ids = 0, pair[1]
                if context := context_ids.get((item.source, item.target_context)):
                    start = tag_count + count_common_prefix(context[1], ids)
                token_count = tag_count + len(ids) + len(seq2seq.ending) - start
                unknown_count = ids.count(seq2seq.target.unknown_id)
                logprob = logprobs[start:].sum().item()
                yield item, TargetScore(logprob, token_count, unknown_count, hash(pair))

    def _encode_pairs(self, pairs: Sequence[tuple[str | None, str]]) -> list[tuple[Ids, Ids]]:
        return encode_pairs(self._model, self._source_reader, self._target_reader, pairs)
