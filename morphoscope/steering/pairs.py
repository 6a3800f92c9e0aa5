"""Read minimal pairs, split them, and convert them to the examples that training forces."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from random import Random
from typing import NamedTuple

from morphdata.corpus.parallel import read_parallel
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.errors import InputError
from morphdata.files.text import Lines, Text, extract_words
from morphdata.validation.parallelism import validate_parallel
from morphoscope.models.inputs import Ids, get_source_span
from morphoscope.models.protocol import ModelAdapter
from morphoscope.steering.options import SteerOptions
from morphoscope.translation.decoding import search_translations
from morphoscope.translation.output_language import validate_output_language
from morphoscope.translation.preprocessing import TextPreprocessor, encode_pairs

MIN_PAIR_COUNT = 10
_MIN_PAIR_LIMIT, _PAIRS_PER_STEP = 1_000, 4  # No more pairs than these allow are encoded.
_HELD_OUT_FRACTION, _STEPS_PER_HELD_OUT_PAIR = 0.2, 3
_MAX_SENTENCE_TOKENS = 256
_MIN_TRIGRAM_OVERLAP = 0.3  # The Dice coefficient below which two lines are not a minimal pair.
_USED, _IDENTICAL, _UNRELATED, _TOO_LONG, _SHARED = (
    "usable",
    "left out: blank, repeated or identical to the model",
    "left out: not minimal",
    f"left out: over {_MAX_SENTENCE_TOKENS} tokens",
    "left out: shares a sentence with a held-out pair",
)


class EncodedPair(NamedTuple):
    """Each field has the positive side, then the negative one."""

    sources: tuple[Ids, Ids]
    targets: tuple[Ids, Ids] | None  # None until the model has translated a pair of sources.
    lines: tuple[str, ...]  # The positive line, the negative line, and any common source.


class Example(NamedTuple):
    """With steering of `sign`, the model should translate `source` as `target`."""

    sign: int
    source: Ids
    target: Ids
    contrastive_target: Ids  # The translation with the feature's other value.
    teacher_source: Ids | None  # A source of which `target` is the unsteered translation.


def find_differences(left: Ids, right: Ids) -> list[tuple[range, range]]:
    """Return the corresponding index ranges in which two sequences differ. One can be empty."""
    operations = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
    return [(range(a, b), range(c, d)) for name, a, b, c, d in operations if name != "equal"]


class PairSet:
    """The pairs for training and those that are held out, which have no sentence in common."""

    def __init__(self, model: ModelAdapter, texts: Sequence[Text], options: SteerOptions):
        """`texts` are the positive text, the negative text and any source that both translate."""
        self._model, self._texts, self._options = model, texts, options
        self.has_source_pairs, self.counts = len(texts) == 2, Counter[str]()
        rows = self._read_rows()
        Random(options.seed).shuffle(rows)
        limit = max(_MIN_PAIR_LIMIT, _PAIRS_PER_STEP * options.steps)
        self.counts["beyond the number that --steps needs"] = max(0, len(rows) - limit)
        pairs = self._encode_rows(rows[:limit])
        held_out_count = round(_HELD_OUT_FRACTION * len(pairs))
        held_out_count = min(held_out_count, options.steps // _STEPS_PER_HELD_OUT_PAIR)
        self.held_out = pairs[:held_out_count]
        held_out_lines = {line for pair in self.held_out for line in pair.lines}
        self.training = [pair for pair in pairs if held_out_lines.isdisjoint(pair.lines)]
        self.counts[_USED] = len(self.training) + len(self.held_out)
        self.counts[_SHARED] = len(pairs) - self.counts[_USED]
        self._validate_count(self.counts[_USED] if self.training else 0)
        if not options.any_text:
            references = [] if self.has_source_pairs else [pair.lines[0] for pair in pairs]
            sources = [pair.sources[0] for pair in pairs]
            validate_output_language(model, sources, options.max_tokens, references)

    def format_counts(self) -> str:
        counts = sorted(self.counts.items(), key=lambda item: item[0] != _USED)
        return "; ".join(f"{count:,} {status}" for status, count in counts if count)

    def create_examples(self, pairs: Sequence[EncodedPair]) -> list[Example]:
        """Return an example of each sign for each pair whose translations differ."""
        examples = []
        for sources, targets, _ in self._translate_pairs(pairs) if self.has_source_pairs else pairs:
            if targets and all(targets) and targets[0] != targets[1]:
                for sign, index in ((1, 0), (-1, 1)):
                    teacher = sources[index] if self.has_source_pairs else None
                    source = sources[1 - index if teacher else index]
                    examples.append(
                        Example(sign, source, targets[index], targets[1 - index], teacher)
                    )
        if not examples:
            raise InputError(
                f"the model translates both sources alike in all of {len(pairs):,} sampled pairs; "
                "pass two translations that differ in the feature, and their --source"
            )
        return examples

    def _validate_count(self, count: int) -> None:
        if count < MIN_PAIR_COUNT:
            raise InputError(
                f"{self._texts[0]} and {self._texts[1]} have {count} usable pairs "
                f"({self.format_counts() or 'no lines'}); expected at least {MIN_PAIR_COUNT}"
            )

    def _read_rows(self) -> list[tuple[str, ...]]:
        all_rows = [tuple(line.strip() for line in row) for row in read_parallel(self._texts)]
        rows = [row for row in dict.fromkeys(all_rows) if all(row) and row[0] != row[1]]
        self.counts[_IDENTICAL] = len(all_rows) - len(rows)
        if self._options.any_text:
            return rows
        minimal_rows = [row for row in rows if _measure_overlap(*row[:2]) >= _MIN_TRIGRAM_OVERLAP]
        self.counts[_UNRELATED] = len(rows) - len(minimal_rows)
        if 2 * len(minimal_rows) < len(rows):
            raise InputError(
                f"{self._texts[0]} and {self._texts[1]} have little text in common in "
                f"{self.counts[_UNRELATED]:,} of {len(rows):,} lines; expected line-aligned "
                "minimal pairs, or pass --any-text"
            )
        if rows and not self.has_source_pairs:
            source, target = CorpusBuilder(), CorpusBuilder()
            for row in all_rows:
                source.add_sentence(extract_words(row[2]))
                target.add_sentence(extract_words(row[0]))
            validate_parallel([source.build(), target.build()], self._texts[2], self._texts[0], 0)
        return minimal_rows

    def _encode_rows(self, rows: Sequence[tuple[str, ...]]) -> list[EncodedPair]:
        if len(rows) < MIN_PAIR_COUNT:
            self._validate_count(len(rows))
        model, seq2seq = self._model, self._model.seq2seq
        sides = [seq2seq.source] * 2
        if not self.has_source_pairs:
            sides = [seq2seq.target, seq2seq.target, seq2seq.source]
        readers = [
            TextPreprocessor(model, side, text, lines, self._options)
            for side, text, lines in zip(sides, self._texts, zip(*rows, strict=True), strict=True)
        ]
        self._source_reader = readers[-1]
        if self.has_source_pairs:
            pairs = [
                EncodedPair(
                    (readers[0].encode_line(row[0]), readers[1].encode_line(row[1])), None, row
                )
                for row in rows
            ]
        else:
            positive, negative = (
                encode_pairs(
                    model, readers[2], readers[index], [(row[2], row[index]) for row in rows]
                )
                for index in (0, 1)
            )
            pairs = list(map(_join_sides, positive, negative, rows, strict=True))
        statuses = list(map(_get_status, pairs))
        self.counts.update(statuses)
        return [pair for pair, status in zip(pairs, statuses, strict=True) if status == _USED]

    def _translate_pairs(self, pairs: Sequence[EncodedPair]) -> list[EncodedPair]:
        """Add the model's greedy translations, except those that the length limit cut off."""
        model, seq2seq = self._model, self._model.seq2seq
        sources = [source for pair in pairs for source in pair.sources]
        outputs = search_translations(model, sources, self._options.max_tokens)
        sides: list[tuple[Ids, Ids]] = [
            (source, tuple(ids) if len(ids) < seq2seq.get_length_limit(len(source)) else ())
            for source, ids in zip(sources, outputs, strict=True)
        ]
        if model.pair_tokenizer:  # A search omits the end token, which the prompt determines.
            reader = TextPreprocessor(
                model, seq2seq.target, Lines([], "the translation"), [], _UNCHECKED
            )
            lines = [line for pair in pairs for line in pair.lines]
            for index, (_, ids) in enumerate(sides):
                text = reader.encoder.decode_text(ids).strip()
                sides[index] = (sources[index], ())
                if text:
                    pair = lines[index], text
                    (sides[index],) = encode_pairs(model, self._source_reader, reader, [pair])
        rows = [pair.lines for pair in pairs]
        return list(map(_join_sides, sides[::2], sides[1::2], rows, strict=True))


_UNCHECKED = SteerOptions(tokenize=False, any_text=True)


def _join_sides(
    positive: tuple[Ids, Ids], negative: tuple[Ids, Ids], lines: tuple[str, ...]
) -> EncodedPair:
    return EncodedPair((positive[0], negative[0]), (positive[1], negative[1]), lines)


def _get_status(pair: EncodedPair) -> str:
    positive, negative = pair.targets or pair.sources
    if tuple(positive) == tuple(negative):
        return _IDENTICAL
    spans = map(get_source_span, [*pair.sources, *(pair.targets or ())])
    return _TOO_LONG if any(end - start > _MAX_SENTENCE_TOKENS for start, end in spans) else _USED


def _measure_overlap(*lines: str) -> float:
    """Return the Dice coefficient of two lines' character trigrams."""
    left, right = (
        {padded[index : index + 3] for index in range(len(padded) - 2)}
        for padded in (f" {line.casefold()} " for line in lines)
    )
    return 2 * len(left & right) / (len(left) + len(right))
