"""A language's dictionary, with its subword model if it has one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from morphdata.corpus import subwords
from morphdata.corpus.binarize import select_most_frequent, write_dictionary
from morphdata.corpus.sentences import CorpusBuilder, TokenizedCorpus
from morphdata.errors import InputError
from morphdata.files.text import read_lines
from morphdata.validation.language import validate_coverage

_MIN_COVERAGE = 0.5


@dataclass(frozen=True)
class Vocabulary:
    counts: dict[str, int]  # In the order of their ids.
    segmenter: subwords.SubwordSegmenter | None

    @classmethod
    def from_texts(
        cls, texts: Sequence[TokenizedCorpus], size: int, with_subwords: bool
    ) -> Vocabulary:
        word_counts = Counter[str]()
        for text in texts:
            word_counts.update(text.count_words())
        if not with_subwords:
            return cls(select_most_frequent(word_counts, size), None)
        segmenter = subwords.SubwordSegmenter.train(word_counts, size)
        subword_counts = Counter[str]()
        for word, count in word_counts.items():
            for subword in segmenter(word):
                subword_counts[subword] += count
        return cls(select_most_frequent(subword_counts, size), segmenter)

    @classmethod
    def read(cls, directory: Path, language: str) -> Vocabulary:
        path, counts = directory / f"dict.{language}.txt", {}
        for line_number, line in enumerate(read_lines(path), 1):
            symbol, _, count = line.rpartition(" ")
            if not count.isdecimal() or symbol in counts:
                raise InputError("expected a new word, a space and its count", path, line_number)
            counts[symbol] = int(count)
        model_path = subwords.get_model_path(directory, language)
        return cls(
            counts, subwords.SubwordSegmenter.read(model_path) if model_path.is_file() else None
        )

    def validate_text(self, text: TokenizedCorpus, path: Path) -> None:
        """Reject `text` if most of its tokens are unknown. `path` is the dictionary's."""
        counts = self.segment_text(text).count_words()
        known_count = sum(count for token, count in counts.items() if token in self.counts)
        message = (
            "knows only {coverage} of the text, which must be in its language and have its "
            "segmentation into words or subwords"
        )
        validate_coverage(known_count, sum(counts.values()), _MIN_COVERAGE, message, path)

    def write(self, directory: Path, language: str) -> None:
        write_dictionary(directory / f"dict.{language}.txt", self.counts)
        if self.segmenter:
            subwords.get_model_path(directory, language).write_bytes(self.segmenter.model)

    def segment_text(self, text: TokenizedCorpus) -> TokenizedCorpus:
        if self.segmenter is None:
            return text
        builder = CorpusBuilder(self.segmenter)
        for line in text:
            builder.add_sentence(line.split(" "))
        return builder.build()
