"""Encode text with a fairseq dictionary, keeping track of each word's subwords."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import Any

from subword_nmt.apply_bpe import BPE

from fairseq_plugins.dictionaries import WordIndex
from morphdata.corpus import subwords
from morphdata.errors import InputError
from morphdata.files.text import Text, normalize_text, read_lines, split_words
from morphdata.tokenization.offsets import Span, locate_segments
from morphoscope.models.inputs import EncodedLine, Ids, SubwordEncoder, SubwordIds

_WORD_START, _CONTINUATION, _SPLIT_HYPHEN = "▁", "@@", "@-@"
# The Moses tokenizer escapes these by default, so the published WMT models expect them escaped.
_ESCAPES = {"&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;"}
_ESCAPES |= {"[": "&#91;", "]": "&#93;"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}
_ESCAPE_PATTERN = re.compile("|".join(_UNESCAPES))
# Punctuation sequences such as `).` that any word tokenizer would split.
_UNTOKENIZED_PUNCTUATION = re.compile(r'▁?[)\]"”»%][.,]')
# In tokenized text, `▁.` and the comma rank at least this high, by frequency and among BPE merges.
_MAX_PUNCTUATION_RANK = 200


class DictionaryEncoder(SubwordEncoder):
    """`lines` may contain words or, for a subword model, subwords with their boundary markers.

    With `is_raw_by_default`, a SentencePiece BPE vocabulary without counts implies raw text.
    """

    def __init__(
        self,
        dictionary: Any,
        index: WordIndex,
        language: str,
        lines: Iterable[str],
        is_raw_by_default: bool = False,
    ):
        self._index, self._language = index, language
        symbols = list(index.ids)
        counts = {symbol: dictionary.count[token_id] for symbol, token_id in index.ids.items()}
        self._symbols = dictionary.symbols
        self.digest = sha256("\n".join(dictionary.symbols).encode()).hexdigest()
        self._marker = _detect_subword_marker(symbols)
        self.is_input_segmented = bool(self._marker) and any(map(self._is_segmented, lines))
        self.reads_raw_text = _is_from_raw_text(counts, self._marker, is_raw_by_default)
        cased_count = sum(symbol != symbol.lower() for symbol in symbols)
        self.is_lowercased = cased_count < len(symbols) / 200
        self.subword_counts = {
            index.ids[symbol]: (symbol, count) for symbol, count in counts.items()
        }
        self._is_escaped = any(
            symbol.startswith(("&apos;", "&quot;")) or symbol.endswith("&apos;")
            for symbol in symbols
        )
        if not self._marker:
            self.vocabulary = {self._unescape(symbol): count for symbol, count in counts.items()}
        self._segment_word: Callable[[str], list[str]] = lambda word: [word]
        self._encode_word_cached = lru_cache(2**18)(self._encode_word)
        self._encode_chunk_cached = lru_cache(2**18)(self._encode_chunk)

    def configure_segmenter(
        self, model_path: Path | None, data_directory: Path, text: Text
    ) -> None:
        """Use the subword model at `model_path`, or else the one in `data_directory`."""
        if model_path and not self._marker:
            message = f"does not apply: the {self._language} dictionary holds words, not subwords"
            raise InputError(message, model_path)
        if self._marker and not self.is_input_segmented:
            # Loaded on first use, because decoding ids to text does not need it.
            get_segmenter = cache(
                lambda: self._load_segmenter(model_path or self._find_model(data_directory, text))
            )
            self._segment_word = lambda word: get_segmenter()(word)

    def encode_words(self, line: str) -> EncodedLine:
        tokens = split_words(line)
        if not self.is_input_segmented:
            words = list(map(self._unescape, tokens)) if self._is_escaped else tokens
            return EncodedLine(words, list(map(self._encode_word_cached, words)))
        groups = list(self._group_by_word(tokens))
        words = [self._unescape(_join_subwords(group)) for group in groups]
        return EncodedLine(
            words, [tuple(self._index[subword] for subword in group) for group in groups]
        )

    def encode_line(self, line: str) -> Ids:
        if self.reads_raw_text and not self.is_input_segmented:
            return self.encode_with_offsets([line])[0][0]
        return super().encode_line(line)

    def encode_with_offsets(self, lines: Sequence[str]) -> list[tuple[Ids, Sequence[Span]]]:
        results: list[tuple[Ids, Sequence[Span]]] = []
        for line in lines:
            ids, spans = list[int](), list[Span]()
            for match in re.finditer(r"[^ \t]+", line):
                chunk_ids, chunk_spans = self._encode_chunk_cached(match[0])
                offset = match.start()
                ids += chunk_ids
                spans += [(offset + start, offset + end) for start, end in chunk_spans]
            results.append((tuple(ids), spans))
        return results

    def _encode_chunk(self, chunk: str) -> tuple[SubwordIds, list[Span]]:
        """Encode raw text between two spaces, normalized only if that reduces unknown subwords."""

        def count_unknown(tokens: list[str]) -> int:
            return sum(self._index[token] == self._index.unknown_id for token in tokens)

        variants = dict.fromkeys([chunk, normalize_text(chunk) or chunk])
        tokens = min(map(self._segment_word, variants), key=count_unknown)
        surfaces = [token.replace(_WORD_START, "").removesuffix(_CONTINUATION) for token in tokens]
        return tuple(self._index[token] for token in tokens), locate_segments(chunk, surfaces)

    def decode_text(self, ids: Ids) -> str:
        groups = self._group_by_word([self._symbols[token_id] for token_id in ids])
        line = self._unescape(" ".join(map(_join_subwords, groups)))
        return line.replace(f" {_SPLIT_HYPHEN} ", "-")

    def _unescape(self, text: str) -> str:
        if not self._is_escaped:
            return text
        return _ESCAPE_PATTERN.sub(lambda match: _UNESCAPES[match[0]], text)

    def _encode_word(self, word: str) -> SubwordIds:
        tokens = [word]
        if _SPLIT_HYPHEN in self._index.ids:  # Moses' -a option splits `peut-être` into 3 tokens.
            tokens = re.sub(r"(?<=[^\W_])-(?=[^\W_])", f" {_SPLIT_HYPHEN} ", word).split(" ")
        if self._is_escaped:
            tokens = [token.translate(str.maketrans(_ESCAPES)) for token in tokens]
        return tuple(
            self._index[subword] for token in tokens for subword in self._segment_word(token)
        )

    def _is_segmented(self, line: str) -> bool:
        if self._marker == _WORD_START:
            return line.startswith(_WORD_START)
        return f"{_CONTINUATION} " in line

    def _group_by_word(self, tokens: list[str]) -> Iterator[list[str]]:
        start = 0
        for end, token in enumerate(tokens[1:], 1):
            is_continued = tokens[end - 1].endswith(_CONTINUATION)
            if token.startswith(_WORD_START) if self._marker == _WORD_START else not is_continued:
                yield tokens[start:end]
                start = end
        if tokens:
            yield tokens[start:]

    def _find_model(self, directory: Path, text: Text) -> Path:
        """Return the subword model with a default name, or else the only one in `directory`."""
        if self._marker == _WORD_START:
            paths = [subwords.get_model_path(directory, self._language)]
            paths.append(directory / "sentencepiece.bpe.model")
            other_paths = [
                path
                for path in directory.glob("*.model")
                if not path.match("sentencepiece.*.model")
            ]
        else:
            paths = [directory / "bpecodes", directory / "code"]
            other_paths = list(directory.glob("*.code*"))
        if len(other_paths) == 1:
            paths += other_paths
        if model_path := next(filter(Path.is_file, paths), None):
            return model_path
        message = f"holds whole words, but the dictionary holds subwords and {paths[0]} is missing"
        raise InputError(f"{message}; pass --subwords FILE, or give segmented text", text)

    def _load_segmenter(self, path: Path) -> Callable[[str], list[str]]:
        if self._marker == _WORD_START:
            return subwords.SubwordSegmenter.read(path)
        rows = [line.split(" ") for line in read_lines(path) if line]
        if not rows or any(len(row) not in (2, 3) for row in rows):
            raise InputError("is not a subword-nmt or fastBPE file: expected 2 or 3 columns", path)
        if len(rows[0]) == 3:  # fastBPE adds a count column and omits the version header.
            rows.insert(0, ["#version:", "0.2"])
        codes = BPE(io.StringIO("\n".join(" ".join(row[:2]) for row in rows)))
        return lambda word: codes.segment_tokens([word]) or [word]


def _join_subwords(tokens: list[str]) -> str:
    """Return the word, or its marker if normalization removed all of its characters."""
    surfaces = (token.removeprefix(_WORD_START).removesuffix(_CONTINUATION) for token in tokens)
    return "".join(surfaces) or tokens[0]


def _detect_subword_marker(symbols: list[str]) -> str:
    """Return the marker that over 2% of `symbols` carry, or "" for a dictionary of words."""
    counts = {
        _WORD_START: sum(symbol.startswith(_WORD_START) for symbol in symbols),
        _CONTINUATION: sum(symbol.endswith(_CONTINUATION) for symbol in symbols),
    }
    return next((marker for marker, count in counts.items() if count > len(symbols) / 50), "")


def _is_from_raw_text(counts: Mapping[str, int], marker: str, is_raw_by_default: bool) -> bool:
    """Whether the training text was untokenized. `counts` has the symbols in dictionary order."""
    attached_comma_count = sum(symbol[-1] == "," and symbol[-2:-1].isalpha() for symbol in counts)
    if attached_comma_count > max(5, len(counts) / 200):
        return True
    if marker != _WORD_START:
        return False
    # SentencePiece splits punctuation from letters, but marks it as a word only after a space.
    word_period = f"{_WORD_START}."
    # Corpus frequencies vary and have ties, unlike constants, ids or scores.
    if 2 < len(set(counts.values())) < len(counts):
        return counts.get(".", 0) > counts.get(word_period, 0)
    # This is SentencePiece's own vocabulary, as in NLLB. BPE lists all merges before the single
    # characters, so `▁.` precedes `.` however rare it was.
    if "." not in counts:
        return False
    ranks = {symbol: rank for rank, symbol in enumerate(counts)}
    merge_ranks = (rank for symbol, rank in ranks.items() if symbol[:-1].startswith(_WORD_START))
    comma_ranks = [ranks[symbol] for symbol in (",", f"{_WORD_START},") if symbol in ranks]
    return (
        (is_raw_by_default and ranks["."] > max(merge_ranks, default=0))
        or ranks.get(word_period, inf) > min(ranks["."], _MAX_PUNCTUATION_RANK)
        or min(comma_ranks, default=0) > _MAX_PUNCTUATION_RANK
        or any(map(_UNTOKENIZED_PUNCTUATION.fullmatch, ranks))
    )
