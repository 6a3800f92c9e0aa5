"""SentencePiece, applied word by word so that word boundaries never move."""

import io
from collections.abc import Mapping
from pathlib import Path

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from morphdata.corpus.binarize import CONTROL_SYMBOL
from morphdata.errors import InputError


def get_model_path(data_bin: Path, language: str) -> Path:
    return data_bin / f"sentencepiece.{language}.model"


class SubwordSegmenter:
    def __init__(self, model: bytes):
        self.model, self._processor = model, SentencePieceProcessor(model_proto=model)

    @classmethod
    def train(cls, counts: Mapping[str, int], size: int) -> SubwordSegmenter:
        """Learn at most `size` subwords from word counts."""
        model = io.BytesIO()
        try:
            SentencePieceTrainer.train(
                sentence_iterator=(f"{word}\t{count}" for word, count in sorted(counts.items())),
                input_format="tsv",
                model_writer=model,
                model_type="bpe",
                vocab_size=size,
                hard_vocab_limit=False,
                character_coverage=1.0,
                normalization_rule_name="identity",
                minloglevel=2,
            )
        except (RuntimeError, ValueError) as error:
            raise InputError(f"SentencePiece cannot learn {size} subwords: {error}") from None
        return cls(model.getvalue())

    @classmethod
    def read(cls, path: Path) -> SubwordSegmenter:
        try:
            return cls(path.read_bytes())
        except RuntimeError, ValueError:
            raise InputError("is not a SentencePiece model", path) from None

    def __call__(self, word: str) -> list[str]:
        """Return the subwords of `word`: always at least one."""
        if CONTROL_SYMBOL.fullmatch(word):
            return [word]
        return self._processor.encode(word, out_type=str) or [word]
