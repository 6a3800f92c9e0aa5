"""Convert a user's lines to a model's token ids."""

from collections.abc import Sequence
from functools import cache

from morphdata.corpus.parallel import read_parallel
from morphdata.corpus.treebank import is_treebank
from morphdata.errors import InputError
from morphdata.files.text import Text
from morphoscope.models.inputs import Ids, ModelComponent, get_source_span
from morphoscope.models.language_check import apply_prompted_language, validate_text_language
from morphoscope.models.normalization import SAMPLE_LINE_COUNT, LineNormalizer
from morphoscope.models.protocol import ModelAdapter
from morphoscope.models.written_text import buffer_stream, read_written_sentences
from morphoscope.translation.options import RunOptions

MAX_SENTENCE_TOKENS = 2_000  # For any model. A prompt does not count.


class TextPreprocessor:
    """Preprocesses one side's text in the way that the model's training text was."""

    def __init__(
        self,
        model: ModelAdapter,
        side: ModelComponent,
        text: Text,
        lines: Sequence[str],
        options: RunOptions,
    ):
        sample, self._text = list(lines[:SAMPLE_LINE_COUNT]), text
        self.encoder = encoder = model.create_text_encoder(side, text, sample)
        self._normalizer = LineNormalizer(
            encoder, side, text, sample, options.tokenize, needs_words=not encoder.reads_raw_text
        )
        ending = model.seq2seq.ending if side.is_target else side.suffix
        self._max_length = side.max_tokens and side.max_tokens - len(side.prefix) - len(ending)
        if model.pair_tokenizer and self._max_length and not side.is_target:
            self._max_length -= 1  # A translation has at least one token.
        if not options.any_text:
            prepared_lines = map(encoder.encode_words, map(self.preprocess_line, sample))
            # The prompt's target language is checked on the model's own output.
            named_side = side if side.is_target else apply_prompted_language(model, side)
            validate_text_language(prepared_lines, named_side, encoder, text)

    def preprocess_line(self, line: str) -> str:
        line = line.replace("\r", " ").replace("\n", " ").strip()  # JSON can hold line breaks.
        return self._normalizer.lowercase_line(self._normalizer.tokenize_line(line))

    def encode_line(self, line: str) -> Ids:
        return self.validate_length(self.encoder.encode_line(self.preprocess_line(line)), line)

    def get_length_limit(self, ids: Ids) -> int:
        start, end = get_source_span(ids)
        limit = MAX_SENTENCE_TOKENS + len(ids) - (end - start)
        return min(limit, self._max_length or limit)

    def validate_length(self, ids: Ids, line: str) -> Ids:
        if len(ids) > (limit := self.get_length_limit(ids)):
            size = f"{len(ids):,} tokens{' with its prompt' * (get_source_span(ids)[0] > 0)}"
            message = f"{line[:40]!r}... has {size}, over the limit of {limit:,}"
            raise InputError(f"{message}; split it or leave it out", self._text)
        return ids


def read_nonempty_text(text: Text) -> list[str]:
    lines = [line for (line,) in read_parallel([text])]
    if not any(map(str.strip, lines)):
        raise InputError("has no words", text)
    return lines


def read_model_input(model: ModelAdapter, text: Text) -> list[str]:
    """Read the lines. A model of raw text gets CoNLL-U sentences with their original spacing."""
    lines = read_nonempty_text(text := buffer_stream(text))
    if (
        is_treebank(text)
        and model.create_text_encoder(model.seq2seq.source, text, []).reads_raw_text
    ):
        return list(read_written_sentences(text))
    return lines


def encode_pairs(
    model: ModelAdapter,
    source_reader: TextPreprocessor,
    target_reader: TextPreprocessor,
    pairs: Sequence[tuple[str | None, str]],
) -> list[tuple[Ids, Ids]]:
    """Return the ids of each (source, target). A monolingual sentence has the source None."""
    if (tokenizer := model.pair_tokenizer) is None:
        encode_source = cache(source_reader.encode_line)
        return [
            (encode_source(source), target_reader.encode_line(target)) for source, target in pairs
        ]
    translations, sentences = [], []
    for source, target in pairs:
        if source is None:
            sentences.append(target_reader.preprocess_line(target))
        else:
            translations.append(
                (source_reader.preprocess_line(source), target_reader.preprocess_line(target))
            )
    translation_ids = ((left[0], right[0]) for left, right in tokenizer.encode_pairs(translations))
    sentence_ids, results = iter(tokenizer.encode_sentences(sentences)), []
    for source, target in pairs:
        prompt_ids, target_ids = next(sentence_ids if source is None else translation_ids)
        source_reader.validate_length(prompt_ids, source or target)
        target_reader.validate_length(target_ids, target)
        limit = model.seq2seq.target.max_tokens
        if limit and (length := len(prompt_ids) + len(target_ids) - 1) > limit:
            message = f"{target[:40]!r}... has {length:,} tokens with its prompt"
            raise InputError(f"{message}, but the model has {limit:,} positions; shorten it")
        results.append((prompt_ids, target_ids))
    return results
