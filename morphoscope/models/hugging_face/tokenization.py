"""Convert between a user's sentences and the token ids of a Hugging Face model."""

from collections.abc import Collection, Sequence
from functools import cached_property
from hashlib import sha256

from morphdata.files.text import split_words
from morphdata.tokenization.offsets import Span
from morphoscope.models.hugging_face.encoding import PROBE_WORD, Encoding, TextEncoder
from morphoscope.models.hugging_face.prompts import Template
from morphoscope.models.inputs import (
    EncodedLine,
    Ids,
    OffsetEncoding,
    PairTokenizer,
    PromptIds,
    SubwordEncoder,
)


class TemplateTokenizer(SubwordEncoder):
    """Encodes each line between `before` and `after`, and puts `leading_ids` first."""

    reads_raw_text = True

    def __init__(
        self, encoder: TextEncoder, before: str = "", after: str = "", leading_ids: Ids = ()
    ):
        self._encoder, self._literals, self._leading_ids = encoder, (before, after), leading_ids

    @cached_property
    def digest(self) -> str:  # type: ignore[override]
        vocabulary = self._encoder.tokenizer.get_vocab()
        return sha256(repr(sorted(vocabulary.items())).encode()).hexdigest()

    @cached_property
    def _vocabulary_size(self) -> int:
        """Marian and FSMT can have a separate target vocabulary."""
        tokenizer = self._encoder.tokenizer
        return max(len(tokenizer), len(getattr(tokenizer, "target_encoder", ())))

    def encode_words(self, line: str) -> EncodedLine:
        ((ids, spans),) = self.encode_with_offsets([line := line.strip()])
        return EncodedLine.from_offsets(line, split_words(line), ids, spans)

    def encode_line(self, line: str) -> Ids:
        return self.encode_with_offsets([line.strip()])[0][0]

    def encode_with_offsets(self, lines: Sequence[str]) -> list[OffsetEncoding]:
        encodings = self._encoder.encode_rows(self._literals, [[line] for line in lines])
        return [_build_prompt(encoding, self._leading_ids, None) for encoding in encodings]

    def decode_text(self, ids: Ids) -> str:
        return " ".join(self.decode_ids(ids).split())

    def decode_ids(self, ids: Ids) -> str:
        # An output layer can have more rows than the vocabulary. An untrained model selects them.
        known_ids = [token_id for token_id in ids if token_id < self._vocabulary_size]
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return self._encoder.tokenizer.decode(known_ids, **options)


class ReplyTokenizer(TemplateTokenizer, PairTokenizer):
    """Encodes a language model's translation together with its prompt.

    The translation's ids end with its first end token.
    """

    def __init__(
        self,
        encoder: TextEncoder,
        template: Template,
        configured_end_ids: Sequence[int],
        bos_id: int,
    ):
        super().__init__(encoder)
        self._template = template
        # A chat template spells out all special tokens.
        self.leading_ids = [] if template.is_chat else encoder.added_ids[0]
        self._sentence_start_ids = encoder.added_ids[0] or [bos_id]
        (probe,) = encoder.encode_rows(("", template.after), [[PROBE_WORD]])
        trailing_ids = probe.ids[probe.find_sentence_tokens(0)[1] :]
        # Some generation configurations omit the token that ends an assistant's turn.
        turn_end_ids = [token_id for token_id in trailing_ids if token_id in encoder.special_ids]
        self.end_ids: Collection[int] = {*configured_end_ids, *turn_end_ids[:1]}
        self._default_ending = configured_end_ids[:1]

    def encode_with_offsets(self, lines: Sequence[str]) -> list[OffsetEncoding]:
        return [target for _, target in self.encode_pairs([(PROBE_WORD, line) for line in lines])]

    def encode_pairs(
        self, pairs: Sequence[tuple[str, str]]
    ) -> list[tuple[OffsetEncoding, OffsetEncoding]]:
        template, results = self._template, list[tuple[OffsetEncoding, OffsetEncoding]]()
        literals = template.before, template.between, template.after
        for encoding in self._encoder.encode_rows(literals, pairs):
            first, last = encoding.find_sentence_tokens(1)
            ids = encoding.ids
            ends = (index for index in range(last, len(ids)) if ids[index] in self.end_ids)
            if (end := next(ends, None)) is None:
                target_ids = (*ids[first:last], *self._default_ending)
            else:
                target_ids = tuple(ids[first : end + 1])
            target = target_ids, encoding.get_relative_spans(1)[first:last]
            results.append((_build_prompt(encoding, self.leading_ids, first), target))
        return results

    def encode_sentences(self, sentences: Sequence[str]) -> list[tuple[Ids, Ids]]:
        encodings = self._encoder.encode_rows(("", ""), [[sentence] for sentence in sentences])
        return [(tuple(self._sentence_start_ids), tuple(encoding.ids)) for encoding in encodings]

    def decode_text(self, ids: Ids) -> str:
        text = self.decode_ids([token_id for token_id in ids if token_id not in self.end_ids])
        return " ".join((text if self._template.is_chat else text.partition("\n")[0]).split())

    def is_line_end(self, token_id: int) -> bool:
        """Whether generation stops after this token. A chat model signals its own end."""
        return not self._template.is_chat and "\n" in self.decode_ids([token_id])


def _build_prompt(encoding: Encoding, leading_ids: Ids, length: int | None) -> OffsetEncoding:
    """Return `leading_ids` and the first `length` tokens, with spans in the first sentence."""
    ids, offset = [*leading_ids, *encoding.ids[:length]], len(leading_ids)
    first, last = encoding.find_sentence_tokens(0)
    spans: list[Span] = [(-2, -1)] * offset + encoding.get_relative_spans(0)[:length]
    return PromptIds(ids, (offset + first, min(offset + last, len(ids)))), spans
