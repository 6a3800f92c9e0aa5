"""Tokenize a template and its sentences as one text, with the offsets of each sentence's tokens."""

import html
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from morphdata.errors import InputError
from morphdata.tokenization.offsets import Span, locate_segments

_SUBWORD_MARKER = re.compile(r"▁|^##(?=.)|(?<=.)(?:@@|</w>)$")
PROBE_WORD = "a"  # Every tokenizer can encode it.


class Encoding(NamedTuple):
    ids: list[int]
    spans: list[Span]  # Of each token, in the whole text.
    sentence_spans: list[Span]  # Of each sentence, in the whole text.
    text: str

    def find_sentence_tokens(self, sentence_index: int) -> Span:
        """Return the range of the tokens that overlap a sentence."""
        start, end = self.sentence_spans[sentence_index]
        count = len(self.spans)
        if start == 0:  # Some tokenizers give a leading word-start marker an empty span.
            first = 0
        else:
            first = next((index for index, span in enumerate(self.spans) if span[1] > start), count)
        if end == len(self.text):
            return first, count
        return first, next((i for i in range(first, count) if self.spans[i][0] >= end), count)

    def get_relative_spans(self, sentence_index: int) -> list[Span]:
        """Return each token's span in a sentence. Other tokens lie outside its bounds."""
        start, end = self.sentence_spans[sentence_index]
        first, last = self.find_sentence_tokens(sentence_index)
        # A token of white space gets an empty span, which attaches it to the next word.
        spans = [
            (max(left, right) - start if self.text[left:right].isspace() else left - start,
             right - start)
            for left, right in self.spans[first:last]
        ]  # fmt: skip
        outside = [(end - start + 1, end - start + 2)] * (len(self.spans) - last)
        return [(-2, -1)] * first + spans + outside


class TextEncoder:
    """Special tokens count as such in a template, and are plain text in a sentence."""

    def __init__(self, tokenizer: Any, is_target: bool = False):
        self.tokenizer, self._is_target = tokenizer, is_target
        added_tokens = getattr(tokenizer, "added_tokens_decoder", {})
        self.special_ids = {index for index, token in added_tokens.items() if token.special}
        self.special_ids.update(tokenizer.all_special_ids)
        texts = {str(added_tokens[index]) for index in self.special_ids & added_tokens.keys()}
        longest_first = sorted(texts.union(tokenizer.all_special_tokens), key=len, reverse=True)
        self._special_pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
        self._has_offsets = getattr(tokenizer, "is_fast", False)

    @cached_property
    def unknown_id(self) -> int:
        """Without an unknown token, this is a special token, which no sentence contains."""
        tokenizer = self.tokenizer
        ids = tokenizer.unk_token_id, tokenizer.pad_token_id, tokenizer.eos_token_id, 0
        return next(token_id for token_id in ids if token_id is not None)

    @cached_property
    def added_ids(self) -> tuple[list[int], list[int]]:
        """The special tokens that the tokenizer adds before and after a text."""
        bare, whole = (
            self._call_tokenizer(PROBE_WORD, add_special_tokens=flag)["input_ids"]
            for flag in (False, True)
        )
        for start in range(len(whole)):
            if bare and whole[start : start + len(bare)] == bare:
                return whole[:start], whole[start + len(bare) :]
        raise InputError("the model's tokenizer has no vocabulary, or does not encode text")

    def encode_rows(self, literals: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Encoding]:
        """Encode `literals[0] + row[0] + literals[1] + ...` for each row of sentences."""
        texts, row_spans = [], []
        for row in rows:
            text, sentence_spans = literals[0], []
            for sentence, literal in zip(row, literals[1:], strict=True):
                sentence_spans.append((len(text), len(text) + len(sentence)))
                text += sentence + literal
            texts.append(text)
            row_spans.append(sentence_spans)
        encodings = []
        tokenized = self._tokenize_texts(texts, split_special_tokens=False)
        for row, text, sentence_spans, (ids, spans) in zip(
            rows, texts, row_spans, tokenized, strict=True
        ):
            encoding = Encoding(ids, spans, sentence_spans, text)
            if any(map(self._special_pattern.search, row)):
                encoding = self._encode_escaped(encoding)
            encodings.append(encoding)
        return encodings

    def _encode_escaped(self, encoding: Encoding) -> Encoding:
        """Tokenize again what lies between the template's special tokens, as plain text."""
        text, ids, spans = encoding.text, list[int](), list[Span]()
        template_tokens = [
            (token_id, (start, end))
            for token_id, (start, end) in zip(encoding.ids, encoding.spans, strict=True)
            if token_id in self.special_ids
            and self._special_pattern.search(text[start:end])
            and not any(start < right and left < end for left, right in encoding.sentence_spans)
        ]
        position = 0
        for token_id, (start, end) in [*template_tokens, (None, (len(text), len(text)))]:
            anchor = self._anchor if position else ""
            ((segment_ids, segment_spans),) = self._tokenize_texts(
                [anchor + text[position:start]], split_special_tokens=True
            )
            shift = position - len(anchor)
            for segment_id, (left, right) in zip(segment_ids, segment_spans, strict=True):
                if right > len(anchor) or not anchor:
                    # A unigram vocabulary also lists special tokens as ordinary subwords.
                    ids.append(self.unknown_id if segment_id in self.special_ids else segment_id)
                    spans.append((left + shift, right + shift))
            if token_id is not None:
                ids.append(token_id)
                spans.append((start, position := end))
        return encoding._replace(ids=ids, spans=spans)

    @cached_property
    def _anchor(self) -> str:
        """A line break, if the tokenizer adds a word-start marker only at the start of a text."""
        texts = [PROBE_WORD, self.tokenizer.all_special_tokens[0] + PROBE_WORD]
        (alone, _), (after_special, _) = self._tokenize_texts(texts, split_special_tokens=False)
        return "" if after_special[-len(alone) :] == alone else "\n"

    def _call_tokenizer(self, text: str | list[str], **options: Any) -> Any:
        inputs = {"text_target" if self._is_target else "text": text}
        return self.tokenizer(**inputs, return_attention_mask=False, verbose=False, **options)

    def _tokenize_texts(
        self, texts: list[str], split_special_tokens: bool
    ) -> list[tuple[list[int], list[Span]]]:
        if not texts:
            return []
        batch = self._call_tokenizer(
            texts,
            add_special_tokens=False,
            split_special_tokens=split_special_tokens,
            return_offsets_mapping=self._has_offsets,
        )
        if self._has_offsets:
            return list(zip(batch["input_ids"], batch["offset_mapping"], strict=True))
        return [
            (ids, self._locate_tokens(text, ids, split_special_tokens))
            for text, ids in zip(texts, batch["input_ids"], strict=True)
        ]

    def _locate_tokens(self, text: str, ids: list[int], split_special_tokens: bool) -> list[Span]:
        """Compute the offsets that a tokenizer written in Python, such as Marian's, lacks."""
        tokenizer = self.tokenizer
        has_modes = hasattr(tokenizer, "_switch_to_target_mode")  # ByT5's has none.
        if has_modes and self._is_target:
            tokenizer._switch_to_target_mode()
        try:  # Unlike `ids`, these keep the characters of an unknown subword.
            tokens = tokenizer.tokenize(text, split_special_tokens=split_special_tokens)
        finally:
            if has_modes:
                tokenizer._switch_to_input_mode()
        if len(tokens) != len(ids):
            tokens = tokenizer.convert_ids_to_tokens(ids)
        if tokens and all(len(token) == 1 for token in tokens):
            byte_spans = [
                (i, i + 1) for i, character in enumerate(text) for _ in character.encode()
            ]
            if len(byte_spans) == len(ids):  # ByT5 has one token for each byte.
                return byte_spans
        # FSMT's tokens have the escapes of Moses.
        subwords = [html.unescape(_SUBWORD_MARKER.sub("", token)) for token in tokens]
        return locate_segments(text, [subword.replace("@-@", "-") for subword in subwords])
