"""Measure false and missed rejections of the checks of language and alignment.

    python -m benchmarks.refusals CORPORA LOCALE_DIRECTORY [--split dev|test] [--verbose]

The thresholds were tuned on `dev`. `test` has other gettext domains and other corpus parts.
"""

import argparse
import gettext
import json
import random
import re
import zlib
from collections import defaultdict
from pathlib import Path

from benchmarks.corpora import Corpora, unzip_pairs
from benchmarks.markdown import print_markdown_table
from ddag_morph.model.model import Model
from ddag_morph.pipeline.input import read_inflected_blocks
from ddag_morph.source import Source
from morphdata.corpus.blocks import read_blocks
from morphdata.errors import InputError
from morphdata.files.text import Lines, read_lines
from morphdata.validation.language_identification import detect_other_language
from morphdata.validation.parallelism import validate_parallel
from morphdata.validation.text_validator import create_source_profile, validate_not_blank

STORED = Path(__file__).parent.parent / "tests" / "stored"
MODELS = {"de": "german", "es": "spanish", "fr": "french"}
EXCERPT_SIZES, EXCERPT_COUNT, INVALID_INPUT_COUNT = (1, 3, 7, 20, 50, 100, 400), 10, 5
MAX_MESSAGE_WORDS = 300


def get_split(name):
    return "test" if zlib.crc32(name.encode()) % 2 else "dev"


def read_catalog(path):
    """Return (message, translation) pairs, one line each, in the catalog's order."""
    try:
        with path.open("rb") as file:
            catalog = gettext.GNUTranslations(file)._catalog
    except OSError, ValueError, LookupError:
        return []
    pairs = [
        (" ".join(message.rpartition("\x04")[2].split()), " ".join(translation.split()))
        for message, translation in catalog.items()
        if isinstance(message, str) and message
    ]
    return [pair for pair in pairs if max(line.count(" ") for line in pair) < MAX_MESSAGE_WORDS]


def read_catalogs(locale_directory, split):
    """Yield (locale, domain, pairs). A catalog that is installed under two names counts once."""
    for path in sorted(locale_directory.glob("*/LC_MESSAGES/*.mo")):
        if (
            not path.is_symlink()
            and get_split(path.stem) == split
            and (pairs := read_catalog(path))
        ):
            yield path.parts[-3], path.stem, pairs


def read_genres(corpora, split):
    """Return the pairs of each genre. Headlines are short lines without final punctuation."""

    def select_half(pairs):
        return pairs[: len(pairs) // 2] if split == "dev" else pairs[len(pairs) // 2 :]

    rated_pairs = []
    for path in corpora.root.glob(f"wmt-mqm/*.en-{corpora.language}.jsonl.gz"):
        for segment in map(json.loads, read_lines(path)):
            translation = segment["reference"] or next(iter(segment["systems"].values()))["target"]
            rated_pairs.append((" ".join(segment["source"].split()), " ".join(translation.split())))
    headline_corpus = rated_pairs or corpora.read_corpus(f"europarl-{corpora.language}en")
    return {
        "dialogue": corpora.read_tatoeba("valid" if split == "dev" else "test"),
        "game dialogue": select_half(corpora.read_corpus("wesnoth5")),
        "headlines": [
            pair
            for pair in select_half(headline_corpus)
            if pair[0][-1:].isalnum() and 2 <= pair[0].count(" ") < 15
        ],
        "news": select_half(corpora.read_pud()),
        "parliament": corpora.read_europarl("valid" if split == "dev" else "test"),
    }


def is_mostly_untranslated(pairs):
    copied_size = sum(len(target) for source, target in pairs if source == target)
    return 2 * copied_size > sum(len(target) for _, target in pairs)


def sample_excerpt(pairs, size, rng):
    start = rng.randrange(max(len(pairs) - size, 1))
    return pairs[start : start + size]


def find_validation_error(model, source_lines, target_lines, language=None):
    """Run the checks of `morph-ddag evaluate`, or without a `model` those of `morph-smt`.

    Without a `model`, the target must also be in `language`, as in one that has no module.
    """
    source, target = Lines(source_lines, "source"), Lines(target_lines, "target")
    try:
        if model:
            list(read_inflected_blocks(model, Source(source), target, "Checking"))
            return None
        for block in read_blocks(target, source, "Checking"):
            validate_not_blank(block, source, target)
            create_source_profile("en", None).validate_text(block.source, source)
            validate_parallel([block.source, block.target], source, target, block.first_line)
    except InputError as error:
        return str(error)
    actual = detect_other_language(target_lines, language)
    return actual and f"target: looks like {actual}"


def generate_invalid_inputs(pairs, foreign_pairs, rng):
    """Yield (name, source lines, target lines). `foreign_pairs` have another target language."""
    for size in (7, 100):
        source, target = unzip_pairs(sample_excerpt(pairs, size, rng))
        yield f"{size} lines, swapped", target, source
        foreign_source, foreign_target = unzip_pairs(sample_excerpt(foreign_pairs, size, rng))
        yield f"{size} lines, target in another language", foreign_source, foreign_target
        yield f"{size} lines, source in another language", foreign_target[: len(target)], target
    for size in (100, 400):
        if len(pairs) < size + 25:
            continue
        source, target = unzip_pairs(sample_excerpt(pairs, size + 25, rng))
        for name, start, offset in (
            ("second half shifted by 25", size // 2, 25),
            ("last quarter shifted by 1", size * 3 // 4, 1),
        ):
            shifted = target[:start] + target[start + offset : size + offset]
            yield f"{size} lines, {name}", source[:size], shifted
    for size in (30, 99):
        source, target = unzip_pairs(sample_excerpt(pairs, size, rng))
        yield f"{size} unrelated lines", source, rng.sample(target, len(target))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("locale_directory", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--locales", help="Such as de,zh_CN. Default: all.")
    parser.add_argument("--verbose", action="store_true", help="Print each false rejection.")
    arguments = parser.parse_args()
    rng = random.Random(0)
    models = {code: Model.load(STORED / name / "ddag") for code, name in MODELS.items()}
    rejected, missed = defaultdict(list), defaultdict(lambda: defaultdict(list))

    untranslated_names = []

    def check_valid_input(category, name, model, pairs):
        message = find_validation_error(
            model, *unzip_pairs(pairs), language=re.split("[@/]", name)[0]
        )
        if message == "target: looks like en" and is_mostly_untranslated(pairs):
            untranslated_names.append(name)  # The rejection is correct.
            return
        rejected[category].append(bool(message))
        if message and arguments.verbose:
            print(category, name, len(pairs), pairs[0], message, sep=" | ")

    def check_invalid_inputs(genre, model, pairs, foreign_pairs):
        for name, source, target in generate_invalid_inputs(pairs, foreign_pairs, rng):
            if len(source) == len(target):
                missed[name][genre].append(not find_validation_error(model, source, target))

    genres = {
        code: read_genres(Corpora(arguments.corpora, code), arguments.split) for code in models
    }
    for (code, model), foreign_code in zip(models.items(), ("es", "fr", "de"), strict=True):
        for genre, pairs in genres[code].items():
            check_valid_input(genre, code, model, pairs)
            for size in EXCERPT_SIZES * EXCERPT_COUNT:
                check_valid_input(genre, code, model, sample_excerpt(pairs, size, rng))
            for _ in range(INVALID_INPUT_COUNT):
                check_invalid_inputs(genre, model, pairs, genres[foreign_code][genre])

    previous_pairs = {}
    for locale, domain, pairs in read_catalogs(arguments.locale_directory, arguments.split):
        if arguments.locales and locale not in arguments.locales.split(","):
            continue
        model, name = models.get(locale), f"{locale}/{domain}"
        group = "de, es, fr" if model else "Chinese" if locale.startswith("zh") else "other"
        check_valid_input(f"catalogs: {group}", name, model, pairs)
        excerpt = sample_excerpt(pairs, rng.choice(EXCERPT_SIZES), rng)
        check_valid_input("excerpts of catalogs", name, model, excerpt)
        if model and len(pairs) >= 100:
            if domain in previous_pairs:
                check_invalid_inputs("catalogs", model, pairs, previous_pairs[domain])
            previous_pairs[domain] = pairs

    rejected["all"] = [outcome for outcomes in rejected.values() for outcome in outcomes]
    rows = [[name, f"{sum(outcomes)} of {len(outcomes)}"] for name, outcomes in rejected.items()]
    print_markdown_table(["Valid input", "Rejected"], rows)
    print("\nRejected as English, and mostly untranslated:", *untranslated_names)
    columns = list(dict.fromkeys(genre for by_genre in missed.values() for genre in by_genre))
    rows = [
        [name, *(f"{sum(by_genre[genre])} of {len(by_genre[genre])}" for genre in columns)]
        for name, by_genre in missed.items()
    ]
    print_markdown_table(["Missed invalid inputs", *columns], rows)


if __name__ == "__main__":
    main()
