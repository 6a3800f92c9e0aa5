"""Read raw text, tokenized text or CoNLL-U as lines of words with their token ids."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from hashlib import sha256
from itertools import batched, chain, islice

from morphdata.corpus.parallel import read_parallel
from morphdata.corpus.treebank import is_treebank
from morphdata.errors import InputError
from morphdata.files.text import Text, split_bounded_words, split_words
from morphdata.tokenization.offsets import Span
from morphoscope.dumping.stores import Store
from morphoscope.models.inputs import EncodedLine, Ids, ModelComponent, SubwordEncoder
from morphoscope.models.normalization import SAMPLE_LINE_COUNT, LineNormalizer
from morphoscope.models.protocol import ModelAdapter
from morphoscope.models.written_text import buffer_stream, read_written_sentences

MAX_WORDS_PER_LINE = 10_000
_COPY_FILE = "input.txt"
_ENCODING_BATCH_SIZE = 500


@dataclass(frozen=True)
class InputText:
    """A text's words, copied into its store so that they can be read several times."""

    text: Text
    side: ModelComponent
    store: Store
    encoder: SubwordEncoder

    @property
    def is_read_as_written(self) -> bool:
        """Whether the model reads the unmodified lines. The copy then has them after the words."""
        return self.encoder.reads_raw_text and not self.encoder.is_input_segmented

    def encode_lines(self, lines: range) -> Iterator[EncodedLine]:
        records = self.read_records(lines)
        if not self.is_read_as_written:
            yield from map(self.encoder.encode_words, records)
            return
        for batch in batched(records, _ENCODING_BATCH_SIZE, strict=False):
            encodings = self.encoder.encode_with_offsets(list(map(_get_written_line, batch)))
            for record, (ids, spans) in zip(batch, encodings, strict=True):
                if record.startswith("\t"):  # The line has no words.
                    ids, spans = (), []
                elif not ids:  # The tokenizer dropped every character.
                    ids, spans = (self.side.unknown_id,), [(0, len(_get_written_line(record)))]
                yield _build_line(record, ids, spans)

    def read_records(self, lines: range) -> Iterator[str]:
        return islice(self.store.read_lines(_COPY_FILE), lines.start, lines.stop)

    def read_words(self, lines: range) -> Iterator[list[str]]:
        return (split_words(record.partition("\t")[0]) for record in self.read_records(lines))

    def count_tokens(self, lines: range) -> Iterator[int]:
        if not self.is_read_as_written:
            return (sum(map(len, line.word_ids)) for line in self.encode_lines(lines))
        written_lines = map(_get_written_line, self.read_records(lines))
        return (
            len(ids)
            for batch in batched(written_lines, _ENCODING_BATCH_SIZE, strict=False)
            for ids, _ in self.encoder.encode_with_offsets(batch)
        )

    def remove_copy(self) -> None:
        self.store.remove_file(_COPY_FILE)


def _get_written_line(record: str) -> str:
    return record.partition("\t")[2]


def _build_line(record: str, ids: Ids, spans: Sequence[Span]) -> EncodedLine:
    words, _, written = record.partition("\t")
    return EncodedLine.from_offsets(written, split_words(words), ids, spans)


def read_rows(
    model: ModelAdapter, inputs: Sequence[InputText], lines: range
) -> Iterator[Sequence[EncodedLine]]:
    """Yield each line of the source, together with that of any target.

    For a decoder-only model, a target word's indices are positions in the whole sequence.
    """
    if model.pair_tokenizer is None or len(inputs) == 1:
        yield from zip(*(text.encode_lines(lines) for text in inputs), strict=True)
        return
    rows = zip(*(text.read_records(lines) for text in inputs), strict=True)
    for batch in batched(rows, _ENCODING_BATCH_SIZE, strict=False):
        pairs = [(_get_written_line(source), _get_written_line(target)) for source, target in batch]
        for records, encodings in zip(batch, model.pair_tokenizer.encode_pairs(pairs), strict=True):
            source, target = (_build_line(records[side], *encodings[side]) for side in range(2))
            # The state that predicts a token is at the position before it.
            starts = [len(source.get_ids()) - 1 + start for start in target.get_word_starts()]
            yield source, target._replace(word_starts=starts)


@dataclass(frozen=True)
class CopiedTexts:
    inputs: list[InputText]
    line_count: int
    digest: str


def copy_texts(
    model: ModelAdapter,
    sides: Sequence[ModelComponent],
    texts: Sequence[Text],
    stores: Sequence[Store],
    tokenize: bool | None,
) -> CopiedTexts:
    """Normalize, validate and copy all of `texts` into `stores`, before the model runs."""
    buffered_texts = list(map(buffer_stream, texts))
    rows = read_parallel(buffered_texts)
    first_rows = list(islice(rows, SAMPLE_LINE_COUNT))
    inputs, builders = [], []
    for index, (side, text, store) in enumerate(zip(sides, texts, stores, strict=True)):
        sample = [row[index] for row in first_rows]
        inputs.append(InputText(text, side, store, model.create_text_encoder(side, text, sample)))
        builders.append(_RecordBuilder(inputs[-1], buffered_texts[index], sample, tokenize))
    line_number, digest = 0, sha256()
    with ExitStack() as files:
        copies = [files.enter_context(store.create_file(_COPY_FILE)) for store in stores]
        for line_number, row in enumerate(chain(first_rows, rows), 1):
            for builder, line, copy in zip(builders, row, copies, strict=True):
                copy.write(record := f"{builder.build_record(line, line_number)}\n".encode())
                digest.update(record)
    for builder, text in zip(builders, texts, strict=True):
        if not builder.has_words:
            raise InputError("has no words", text)
    return CopiedTexts(inputs, line_number, digest.hexdigest())


class _RecordBuilder:
    def __init__(self, source: InputText, text: Text, sample: list[str], tokenize: bool | None):
        """`text` is `source.text`, buffered if that can be read only once."""
        self._text, self.has_words, is_conllu = source.text, False, is_treebank(text)
        self._normalizer = LineNormalizer(
            source.encoder, source.side, source.text, sample, tokenize, is_conllu=is_conllu
        )
        self._is_read_as_written = source.is_read_as_written
        is_restored = is_conllu and source.is_read_as_written
        self._written_sentences = read_written_sentences(text) if is_restored else iter(())

    def build_record(self, line: str, line_number: int) -> str:
        """Return the line's words and, if the model reads it as written, a tab and the line."""
        tokenized = self._normalizer.tokenize_line(line)
        record = " ".join(
            split_bounded_words(tokenized, MAX_WORDS_PER_LINE, self._text, line_number)
        )
        self.has_words |= bool(record)
        if self._is_read_as_written:
            record += f"\t{next(self._written_sentences, line)}"
        return self._normalizer.lowercase_line(record)
