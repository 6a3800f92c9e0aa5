"""From parallel text to the splits, vocabularies and binarized data of one study."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b, sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphdata.console import track_line_progress, track_progress
from morphdata.corpus.binarize import write_dataset
from morphdata.corpus.parallel import LanguageFile, read_parallel
from morphdata.corpus.sentences import CorpusBuilder, TokenizedCorpus
from morphdata.corpus.vocabulary import Vocabulary
from morphdata.errors import InputError
from morphdata.files.output import create_directory_atomically, write_json
from morphdata.files.records import stored_keys, to_stored
from morphdata.files.text import read_json, split_words, write_lines
from morphdata.languages.casing import lowercase_text
from morphdata.options import Count, Seed, ValidatedConfig
from morphdata.tokenization.moses import (
    PREPARE_REPORT,
    TOKENIZER_VERSION,
    MosesTokenizer,
    read_tokenizer_version,
)

type LineIndices = NDArray[np.int64]
_BINARIZED_SPLITS = "train", "valid", "test"


@stored_keys(
    *("tokenize", "lowercase", "max_length", "valid_size", "test_size", "probe_size", "vocab_size"),
    *("sentencepiece", "joined_dictionary", "dictionaries", "seed", "any_text"),
)
@dataclass(frozen=True, kw_only=True)
class CorpusConfig(ValidatedConfig):
    """The defaults are those of Bisazza and Tump (2018)."""

    tokenize: bool = True
    lowercase: bool = False
    max_length: Count = 50
    valid_size: Count = 2_500
    test_size: Count = 2_500
    probe_size: Count = 50_000
    vocab_size: Count = 30_000
    sentencepiece: bool = False
    joined_dictionary: bool = False
    dictionaries: Path | None = (
        None  # A directory whose dictionaries and subword models are reused.
    )
    seed: Seed = 1
    any_text: bool = False  # Skip the check that the text fits `dictionaries`.


@stored_keys("vocabulary", "train_tokens", "unknown_in_train", "sha256")
@dataclass(frozen=True)
class LanguageSummary:
    vocabulary_size: int
    train_token_count: int
    unknown_token_count: int  # In the training set.
    dictionary_digest: str  # SHA-256 of the dictionary's words, which training verifies.


@stored_keys("settings", "read", "dropped", "splits", "languages", "tokenizer_version")
@dataclass(frozen=True)
class CorpusSummary:
    """The content of `prepare.json`."""

    config: CorpusConfig
    line_count: int
    dropped_counts: dict[str, int]  # By reason.
    split_sizes: dict[str, int]
    languages: dict[str, LanguageSummary]
    tokenizer_version: int

    def to_json(self) -> dict[str, Any]:
        languages = {code: to_stored(summary) for code, summary in self.languages.items()}
        return to_stored(self) | {"settings": to_stored(self.config), "languages": languages}


def prepare_corpus(
    files: Sequence[LanguageFile],
    output_directory: Path,
    config: CorpusConfig,
    *,
    overwrite: bool = False,
) -> CorpusSummary:
    """Write fairseq's data to `output_directory`, and the tokenized splits to its `text/`.

    The first file's language is the source. Several files of one language are read in order.
    A line that is dropped in one language is dropped in all, so every system has the same source.
    """
    inputs, config = [file.path for file in files], _inherit_lowercase(config)
    inputs += filter(None, [config.dictionaries])
    markers = [PREPARE_REPORT, "dict.*.txt", "text"]
    with create_directory_atomically(
        output_directory, markers=markers, overwrite=overwrite, inputs=inputs
    ) as directory:
        version = TOKENIZER_VERSION
        if config.dictionaries:
            version = read_tokenizer_version(config.dictionaries)
        corpus = _read_corpus(files, config, version)
        source, *targets = corpus
        lengths = np.stack([side.lengths for side in corpus.values()])
        is_empty = (lengths == 0).any(axis=0)
        is_too_long = (lengths > config.max_length).any(axis=0) & ~is_empty
        usable_indices = np.flatnonzero(~is_empty & ~is_too_long)
        splits = _split_corpus(corpus[source], usable_indices, config, inputs[0])
        duplicate_count = len(usable_indices) - sum(len(splits[name]) for name in _BINARIZED_SPLITS)
        (directory / "text").mkdir()
        train_texts = {
            language: side.select_lines(splits["train"]) for language, side in corpus.items()
        }
        vocabularies, summaries = _build_vocabularies(train_texts, config), {}
        del train_texts
        # A model that is fine-tuned on fewer languages still needs the dictionaries of all.
        for path in config.dictionaries.glob("dict.*.txt") if config.dictionaries else ():
            shutil.copyfile(path, directory / path.name)
        for language, side in track_progress(corpus.items(), "Writing", len(corpus)):
            pairs = [f"{source}-{target}" for target in targets if language in (source, target)]
            texts = {name: side.select_lines(indices) for name, indices in splits.items()}
            summaries[language] = _write_language(
                directory, language, pairs, texts, vocabularies[language]
            )
        summary = CorpusSummary(
            config,
            line_count=len(is_empty),
            dropped_counts={
                "empty on some side": int(is_empty.sum()),
                f"over {config.max_length} tokens on some side": int(is_too_long.sum()),
                "repeat of a valid or test source": duplicate_count,
            },
            split_sizes={name: len(indices) for name, indices in splits.items()},
            languages=summaries,
            tokenizer_version=version,
        )
        write_json(directory / PREPARE_REPORT, summary.to_json())
    return summary


def _read_corpus(
    files: Sequence[LanguageFile], config: CorpusConfig, tokenizer_version: int
) -> dict[str, TokenizedCorpus]:
    paths: dict[str, list[Path]] = {}
    for file in files:
        paths.setdefault(file.language, []).append(file.path)
    counts = ", ".join(f"{len(group)} for {language}" for language, group in paths.items())
    if len(paths) < 2:
        raise InputError(f"expected files in at least two languages, but got {counts or 'none'}")
    if len({len(group) for group in paths.values()}) > 1:
        raise InputError(f"every language needs the same number of files, but got {counts}")
    readers = [_LanguageReader(language, config, tokenizer_version) for language in paths]
    for parallel_paths in zip(*paths.values(), strict=True):
        rows, first_path = read_parallel(parallel_paths), parallel_paths[0]
        for row in track_line_progress(first_path, rows, f"Reading {first_path.name}"):
            for reader, line in zip(readers, row, strict=True):
                reader.builder.add_sentence(reader.split_chunks(line))
    return {name: reader.builder.build() for name, reader in zip(paths, readers, strict=True)}


class _LanguageReader:
    def __init__(self, language: str, config: CorpusConfig, tokenizer_version: int):
        tokenizer = MosesTokenizer(language, tokenizer_version) if config.tokenize else None
        casing_language = None if tokenizer_version == 1 else language
        self.split_chunks = tokenizer.split_chunks if tokenizer else split_words

        def tokenize_chunk(chunk: str) -> list[str]:
            tokens = tokenizer.tokenize_chunk(chunk) if tokenizer else [chunk]
            if config.lowercase:
                return [lowercase_text(token, casing_language) for token in tokens]
            return tokens

        self.builder = CorpusBuilder(tokenize_chunk)


def _split_corpus(
    source: TokenizedCorpus, usable_indices: LineIndices, config: CorpusConfig, path: Path
) -> dict[str, LineIndices]:
    """Split the distinct casefolded source sentences by the rank of a seeded hash."""
    casefolded = TokenizedCorpus(source.casefolded_types, source.ids, source.lengths)
    digests = b"".join(
        blake2b(f"{config.seed} {line}".encode(), digest_size=8).digest() for line in casefolded
    )
    hashes = np.frombuffer(digests, dtype="<u8")[usable_indices]
    _, first_occurrences, ranks = np.unique(hashes, return_index=True, return_inverse=True)
    held_out_count = config.test_size + config.valid_size
    if len(first_occurrences) <= held_out_count:
        raise InputError(
            f"only {len(first_occurrences)} distinct usable sentences, which leaves none for "
            f"training after {held_out_count} are held out; lower --valid-size and --test-size",
            path,
        )
    train_indices = usable_indices[ranks >= held_out_count]
    shuffled_indices = np.random.RandomState(config.seed).permutation(train_indices)
    return {
        "train": train_indices,
        "valid": np.sort(usable_indices[first_occurrences[config.test_size : held_out_count]]),
        "test": np.sort(usable_indices[first_occurrences[: config.test_size]]),
        "probe": np.sort(shuffled_indices[: config.probe_size]),
    }


def _write_language(
    directory: Path,
    language: str,
    language_pairs: list[str],
    splits: dict[str, TokenizedCorpus],
    vocabulary: Vocabulary,
) -> LanguageSummary:
    for name, text in splits.items():
        write_lines(directory / "text" / f"{name}.{language}", text)
    vocabulary.write(directory, language)
    segmented = {name: vocabulary.segment_text(splits[name]) for name in _BINARIZED_SPLITS}
    unknown_counts = {
        name: write_dataset(directory / f"{name}.{pair}.{language}", text, vocabulary.counts)
        for name, text in segmented.items()
        for pair in language_pairs
    }
    digest = sha256("\n".join(vocabulary.counts).encode()).hexdigest()
    token_count = len(segmented["train"].ids)
    return LanguageSummary(len(vocabulary.counts), token_count, unknown_counts["train"], digest)


def _build_vocabularies(
    texts: dict[str, TokenizedCorpus], config: CorpusConfig
) -> dict[str, Vocabulary]:
    if directory := config.dictionaries:
        vocabularies = {language: Vocabulary.read(directory, language) for language in texts}
        for language, text in () if config.any_text else texts.items():
            vocabularies[language].validate_text(text, directory / f"dict.{language}.txt")
        return vocabularies
    options = config.vocab_size, config.sentencepiece
    if config.joined_dictionary:
        return dict.fromkeys(texts, Vocabulary.from_texts(list(texts.values()), *options))
    return {language: Vocabulary.from_texts([text], *options) for language, text in texts.items()}


def _inherit_lowercase(config: CorpusConfig) -> CorpusConfig:
    """Text for the dictionaries of another directory is lowercased if that directory's text was."""
    if config.dictionaries is None or not (config.dictionaries / PREPARE_REPORT).is_file():
        return config
    stored_config = read_json(config.dictionaries / PREPARE_REPORT)["settings"]
    return replace(config, lowercase=config.lowercase or stored_config["lowercase"])
