"""False and missed rejections of the language check of morph-dump and morph-contrast.

python -m benchmarks.foreign_text DATA /usr/share/locale MODELS [--split dev] [--verbose]

MODELS is the output directory of `benchmarks.wrong_dictionaries`. The thresholds were chosen on
the `dev` split.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import morphoscope as ms
from benchmarks.corpora import Corpora, unzip_pairs
from benchmarks.markdown import print_markdown_table
from benchmarks.refusals import get_split, read_catalog, read_genres, sample_excerpt
from morphdata.files.text import Lines
from morphdata.tokenization.moses import MosesTokenizer
from morphoscope.models.language_check import validate_text_language

LANGUAGES = ("de", "en", "es", "fr")
EXCERPT_SIZES, EXCERPT_COUNT, CATALOG_LINE_COUNT = (3, 7, 30, 100), 10, 500


def load_checks(directory: Path):
    """Yield a language and a function that returns the error for tokenized lines, or None."""
    words, spanish = (
        ms.load(directory / name / "checkpoint_last.pt").adapter
        for name in ("lstm", "lstm-spanish")
    )
    reused = ms.load(directory / "reused-dictionary/checkpoint_last.pt").adapter
    pretrained = ms.load("hf:google-t5/t5-small", source_lang="de").adapter
    for model, component in (
        (words, words.source),
        (reused, reused.source),
        (spanish, spanish.source),
        (spanish, spanish.target),
        (pretrained, pretrained.source),
    ):
        encoder = model.create_text_encoder(component, text := Lines([], "text"), [])

        def find_validation_error(lines, component=component, encoder=encoder, text=text):
            try:
                validate_text_language(map(encoder.encode_words, lines), component, encoder, text)
            except ms.InputError as error:
                return str(error)
            return None

        yield component.language, find_validation_error


def generate_texts(data: Path, locale_directory: Path, split: str):
    """Yield a genre, a language, a name and lines."""
    rng = random.Random(0)
    for language in LANGUAGES:
        translation, column = ("fr", 0) if language == "en" else (language, 1)
        for path in sorted(locale_directory.glob(f"{translation}/LC_MESSAGES/*.mo")):
            if (
                get_split(path.stem) == split
                and not path.is_symlink()
                and (pairs := read_catalog(path))
            ):
                yield (
                    "catalogs",
                    language,
                    path.stem,
                    unzip_pairs(pairs[:CATALOG_LINE_COUNT])[column],
                )
                for size in EXCERPT_SIZES[1:3]:
                    lines = unzip_pairs(sample_excerpt(pairs, size, rng))[column]
                    yield "catalog excerpts", language, path.stem, lines
        for genre, pairs in read_genres(
            Corpora(data, "de" if language == "en" else language), split
        ).items():
            for size in EXCERPT_SIZES * EXCERPT_COUNT:
                yield genre, language, genre, unzip_pairs(sample_excerpt(pairs, size, rng))[column]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "locale_directory", "models"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--verbose", action="store_true", help="Print each false rejection.")
    options = parser.parse_args()
    checks, rng = list(load_checks(options.models)), random.Random(0)
    tokenizers = {language: MosesTokenizer(language) for language in LANGUAGES}
    errors = defaultdict(lambda: defaultdict(list))
    for genre, language, name, lines in generate_texts(
        options.data, options.locale_directory, options.split
    ):
        tokenized = list(map(tokenizers[language].tokenize_line, lines))
        for find_validation_error in (check for code, check in checks if code == language):
            message = find_validation_error(tokenized)
            for row in (genre, "all"):
                errors[row]["False rejections"].append(bool(message))
            if message and options.verbose:
                print(language, name, len(lines), lines[:2], message, sep=" | ")
        is_missed = not rng.choice([check for code, check in checks if code != language])(tokenized)
        for row in (genre, "all"):
            errors[row]["Missed, 30 lines or more" if len(lines) >= 30 else "Missed, fewer"].append(
                is_missed
            )
    columns = ["False rejections", "Missed, 30 lines or more", "Missed, fewer"]
    rows = [
        [genre, *(f"{sum(row[name])} of {len(row[name]):,}" for name in columns)]
        for genre, row in sorted(errors.items(), key=lambda item: item[0] == "all")
    ]
    print_markdown_table(["Text", *columns], rows)


if __name__ == "__main__":
    main()
