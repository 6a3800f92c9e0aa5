"""How often a lexicon rejects text in its own language, and accepts text in another.

    python -m benchmarks.lexicon_language LANGUAGE LEXICON TEXT...

Each TEXT is named like `test.fr.gz`, and gives excerpts of several sizes. The gettext catalogs
under /usr/share/locale in the languages of the texts are added whole.
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.refusals import read_catalog
from morphdata.annotation import Lexicon
from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.errors import InputError
from morphdata.files.text import normalize_text, read_lines

EXCERPT_SIZES, EXCERPT_COUNT, MAX_CATALOG_LINES = (3, 10, 100), 20, 2_000


def read_samples(files: list[LanguageFile]) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each sample's language, category and lines."""
    rng = random.Random(1)
    for file in files:
        lines = list(read_lines(file.path))
        for size in EXCERPT_SIZES:
            for start in rng.sample(range(len(lines) - size), EXCERPT_COUNT):
                yield file.language, f"{size} lines", lines[start : start + size]
    for language in sorted({file.language for file in files}):
        for path in sorted(Path("/usr/share/locale", language).glob("LC_MESSAGES/*.mo")):
            if lines := [translation for _, translation in read_catalog(path)][:MAX_CATALOG_LINES]:
                yield language, "catalog", lines


def main(language: str, lexicon_path: str, *paths: str) -> None:
    lexicon, texts = Lexicon(lexicon_path), []
    for text_language, category, lines in read_samples(list(map(LanguageFile.parse, paths))):
        builder = CorpusBuilder()
        for line in lines:
            builder.add_sentence(re.findall(r"\w+'?|\S", normalize_text(line)))
        texts.append((("own" if text_language == language else "other", category), builder.build()))
    totals, rejections = Counter(key for key, _ in texts), Counter[tuple[str, str]]()
    for key, text in texts:
        try:
            lexicon.detect_conventions(text)
        except InputError:
            rejections[key] += 1
    for key, total in sorted(totals.items()):
        print(f"{key[0]} language, {key[1]}: {rejections[key]} of {total} rejected")


if __name__ == "__main__":
    main(*sys.argv[1:])
