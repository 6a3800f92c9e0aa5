"""The Python API of the N-gram system."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched, islice
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np

from ddag_morph.ngram.decoding.n_best import decode_batch
from ddag_morph.ngram.detokenization import JOINER, mark_joiners
from ddag_morph.ngram.serialization import FILE_NAMES, load_system, save_system
from ddag_morph.ngram.system import System
from ddag_morph.ngram.vocabulary import RESERVED
from morphdata.console import track_line_progress
from morphdata.corpus.blocks import validate_line_lengths
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.corpus.treebank import read_sentences
from morphdata.errors import InputError
from morphdata.files.output import create_directory_atomically
from morphdata.files.text import Text, TextLike, to_text, write_lines
from morphdata.numeric.parallel import map_in_threads
from morphdata.options import Range, ValidatedConfig
from morphdata.tokenization.spans import SpanTokenizer, add_markup_tokens
from morphdata.tokenization.tokens import Tokens
from morphdata.tokenization.units import find_continuations, join_tokens

_BATCH_LINES, _BATCHES_PER_LANGUAGE_CHECK, _DEFAULT_BEAM = 50, 20, 30
_ARPA_SPECIAL_CHARACTER = re.compile(r"[%_|~<]|[^\S\r]")


@dataclass(frozen=True, kw_only=True)
class DecodingConfig(ValidatedConfig):
    beam: Annotated[int, Range(1, 10_000)] = _DEFAULT_BEAM
    n_best: Annotated[int, Range(1, 10_000)] = 1
    any_text: bool = False  # Skip the check of the source's language.


class Translation(NamedTuple):
    text: str
    score: float  # The weighted sum of `features`.
    features: dict[str, float]


class Translator:
    """A statistical translation system: an N-gram model of bilingual tuples.

    Each text is a path or a list of lines, raw or tokenized, with one sentence on each line.
    """

    def __init__(self, system: System):
        self.system = system

    def __repr__(self) -> str:
        return f"<Translator {self.system.signature}>"

    @classmethod
    def train(
        cls,
        source: TextLike,
        target: TextLike,
        *,
        valid_source: TextLike | None = None,
        valid_target: TextLike | None = None,
        source_tags: str | Path | None = None,
        target_tags: str | Path | None = None,
        simplify: str | Path | None = None,
        seed: int = 1,
        encoding: str = "utf-8",
        any_text: bool = False,
    ) -> Translator:
        """Train a system on parallel text and tune its weights, as `morph-smt train` does.

        Args:
            source: The source text.
            target: Its line-aligned translation.
            valid_source: The source text to tune on. By default, up to a tenth of the pairs is
                held out for tuning.
            valid_target: The translation of `valid_source`.
            source_tags: A lexicon, a CoNLL-U file or `spacy:MODEL`. By default, word classes are
                induced from the text.
            target_tags: The same for the target side.
            simplify: The directory of a DDAG model. The system then generates its placeholders,
                for `Inflector.restore` to inflect.
            seed: The seed of the held-out split, the distortion model and tuning.
            encoding: The character encoding of the lexicons.
            any_text: Skip the checks of language and alignment.

        Returns:
            The trained system. Nothing is written until `save` is called.
        """
        from ddag_morph.ngram.training import NgramConfig, fit_system  # Decoding does not need it.

        valid_texts = None
        if valid_source is not None and valid_target is not None:
            valid_texts = (
                to_text(valid_source, "valid_source"),
                to_text(valid_target, "valid_target"),
            )
        elif valid_source is not valid_target:
            raise InputError("--valid-source and --valid-target must be passed together")
        options = {
            "source_tags": str(source_tags) if isinstance(source_tags, Path) else source_tags,
            "target_tags": str(target_tags) if isinstance(target_tags, Path) else target_tags,
            "simplify": simplify,
            "encoding": encoding,
            "seed": seed,
            "any_text": any_text,
        }
        texts = to_text(source, "source"), to_text(target, "target")
        return cls(fit_system(texts, valid_texts, NgramConfig.from_options(options)))

    @classmethod
    def load(cls, folder: str | Path) -> Translator:
        """Load a system.

        Args:
            folder: An output directory of `save` or `morph-smt train`.

        Returns:
            The stored system.
        """
        return cls(load_system(Path(folder)))

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the system in the format of `morph-smt train`.

        Args:
            folder: The directory to create.
            overwrite: Replace an existing system.
        """
        with create_directory_atomically(
            Path(folder), markers=FILE_NAMES, overwrite=overwrite
        ) as directory:
            save_system(self.system, directory)

    def translate(
        self, text: TextLike, *, beam: int = _DEFAULT_BEAM, any_text: bool = False
    ) -> list[str]:
        """Translate each line.

        Args:
            text: The source text.
            beam: The number of hypotheses to keep for each number of translated words.
            any_text: Skip the check of the text's language.

        Returns:
            The best translation of each line.
        """
        return [n_best[0].text for n_best in self.n_best(text, 1, beam=beam, any_text=any_text)]

    def n_best(
        self, text: TextLike, n: int, *, beam: int = _DEFAULT_BEAM, any_text: bool = False
    ) -> list[list[Translation]]:
        """Return several translations of each line.

        Args:
            text: The source text.
            n: The maximum number of translations for each line.
            beam: The number of hypotheses to keep for each number of translated words.
            any_text: Skip the check of the text's language.

        Returns:
            For each line, unique translations with their scores and feature values, best first.
        """
        config = DecodingConfig(beam=beam, n_best=n, any_text=any_text)
        return list(self.iterate_n_best(to_text(text, "text"), config))

    def iterate_n_best(self, text: Text, config: DecodingConfig) -> Iterator[list[Translation]]:
        """The streaming form of `n_best`."""
        _ = self.system.components.arrays  # Fill the cache before several threads read it.
        batches = self._read_batches(text, config.any_text)
        results = map_in_threads(lambda tokens: self._translate_batch(tokens, config), batches)
        return track_line_progress(
            text, (n_best for batch in results for n_best in batch), "Translating"
        )

    def _read_batches(self, text: Text, any_text: bool) -> Iterator[Tokens]:
        tokenizer, profile, first_line = SpanTokenizer(), self.system.source_profile, 0
        line_batches = batched(read_sentences(text), _BATCH_LINES, strict=False)
        batches = (add_markup_tokens(tokenizer(lines)) for lines in line_batches)
        while group := list(islice(batches, _BATCHES_PER_LANGUAGE_CHECK)):
            if profile and not any_text:
                profile.validate_text(
                    TokenizedCorpus.concatenate([tokens.words for tokens in group]), text
                )
            for tokens in group:
                if self.system.format_version > 1:
                    tokens = join_tokens(tokens, find_continuations(tokens))
                validate_line_lengths(tokens, text, first_line)
                yield tokens
                first_line += len(tokens.words)

    def _translate_batch(self, tokens: Tokens, config: DecodingConfig) -> list[list[Translation]]:
        system, components = self.system, self.system.components
        source, weights = mark_joiners(tokens, tokens.words), np.array([*system.weights.values()])
        encoded, lengths = components.encode_source(tokens.words), np.array(source.lengths)
        output = decode_batch(
            components.arrays, encoded, lengths, weights, config.beam, config.n_best
        )
        source_words = [source.types[word_id] for word_id in source.ids.tolist()]
        words = (
            components.target_vocabulary[word_id] if word_id >= 0 else source_words[-1 - word_id]
            for word_id in output.words.tolist()
        )
        translations: list[list[Translation]] = [[] for _ in range(len(source))]
        for line, length, values in zip(output.lines, output.lengths, output.features, strict=True):
            text = system.detokenize(islice(words, length))
            features = dict(zip(system.weights, values.tolist(), strict=True))
            if not any(text == other.text for other in translations[line]):
                translations[line].append(Translation(text, float(values @ weights), features))
        return translations

    def export(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the four language models as ARPA files.

        Args:
            folder: The directory to create.
            overwrite: Replace an existing export.
        """
        models = self.system.components.language_models
        file_names = [f"{name}.arpa" for name in models]
        with create_directory_atomically(
            Path(folder), markers=file_names, overwrite=overwrite
        ) as directory:
            for file_name, (name, model) in zip(file_names, models.items(), strict=True):
                write_lines(directory / file_name, model.format_arpa(self.get_arpa_names(name)))

    def get_arpa_names(self, model_name: str) -> list[str]:
        """Return the name of each word of a language model in its ARPA file."""
        components = self.system.components
        if model_name == "target_words":
            names = [_escape_words([word]) for word in components.target_vocabulary]
        elif model_name == "tuples":
            vocabularies = components.source_vocabulary, components.target_vocabulary
            tuples = components.table.decode_tuples(*vocabularies)
            names = ["|".join(map(_escape_words, sides)) for sides in tuples]
        else:
            tag_count = components.language_models[model_name].vocabulary_size
            names = [f"tag{tag_id}" for tag_id in range(tag_count)]
        return [*RESERVED, *names[len(RESERVED) :]]


def _escape_words(words: list[str]) -> str:
    """Join `words` with `_`, write joiners as `~`, and percent-encode special characters."""

    def encode_character(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode())

    escaped = (_ARPA_SPECIAL_CHARACTER.sub(encode_character, word) for word in words)
    return "_".join(escaped).replace(JOINER, "~")
