"""Tokenize and lowercase input lines in the way that a model's training text was."""

from morphdata.files.text import Text
from morphdata.tokenization.moses import MosesTokenizer
from morphdata.tokenization.tokens import is_raw_text
from morphoscope.models.inputs import ModelComponent, SubwordEncoder
from morphoscope.models.language_check import resolve_text_language

SAMPLE_LINE_COUNT = 2_000


class LineNormalizer:
    """Selects the preprocessing of `text` from `sample`, its first `SAMPLE_LINE_COUNT` lines.

    If `tokenize` is None, text that looks raw is tokenized, unless `needs_words` is false.
    """

    def __init__(
        self,
        encoder: SubwordEncoder,
        side: ModelComponent,
        text: Text,
        sample: list[str],
        tokenize: bool | None,
        *,
        needs_words: bool = True,
        is_conllu: bool = False,
    ):
        # A capitalized word is unknown to a lowercased model. Only `--no-tokenize` keeps the case.
        self._is_lowercased = encoder.is_lowercased and (tokenize is not False or is_conllu)
        if tokenize is None:
            is_segmented = is_conllu or encoder.is_input_segmented
            tokenize = needs_words and not is_segmented and is_raw_text(sample)
        self._encoder, self._language = encoder, resolve_text_language(side, text, sample)
        version = encoder.tokenizer_version
        self._tokenizer = MosesTokenizer(self._language, version) if tokenize else None

    def tokenize_line(self, line: str) -> str:
        return self._tokenizer.tokenize_line(line) if self._tokenizer else line

    def lowercase_line(self, line: str) -> str:
        return self._encoder.lowercase_line(line, self._language) if self._is_lowercased else line
