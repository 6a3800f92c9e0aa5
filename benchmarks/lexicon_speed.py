"""The time to load a lexicon and a text's paradigms, without and with the cache.

python -m benchmarks.lexicon_speed LANGUAGE TEXT LEXICON...

TEXT is plain text or CoNLL-U. Each run is a new process, and its imports are not timed.
"""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from morphdata.analysis.analyzer import Analyzer
from morphdata.console import print_table
from morphdata.corpus.treebank import read_sentences
from morphdata.files.cache import CACHE_VARIABLE
from morphdata.lexicon.loading import load_lexicon
from morphdata.tokenization.spans import SpanTokenizer


def measure_run(language: str, text_path: str, lexicons: list[str]) -> list[str]:
    analyzer = Analyzer(language)
    text = SpanTokenizer(analyzer.code)(list(read_sentences(Path(text_path)))).words
    times = [(time.perf_counter(), time.process_time())]
    index = load_lexicon(lexicons)
    times.append((time.perf_counter(), time.process_time()))
    with patch.object(analyzer, "fit_tagger"):
        analyzer.fit(index, [text])
    times.append((time.perf_counter(), time.process_time()))
    durations = [
        f"{times[end][0] - times[start][0]:.2f} ({times[end][1] - times[start][1]:.2f})"
        for start, end in ((0, 1), (1, 2), (0, 2))
    ]
    return [f"{index.entry_count:,}", f"{len(text.ids):,}", *durations]


def main(language: str, text_path: str, *lexicons: str) -> None:
    rows = []
    with TemporaryDirectory() as os.environ[CACHE_VARIABLE]:
        for name in ("first", "second"):
            with ProcessPoolExecutor(1, get_context("spawn")) as executor:
                run = executor.submit(measure_run, language, text_path, list(lexicons))
                rows.append([name, *run.result()])
    header = ["run", "entries", "text tokens", "index", "paradigms", "total"]
    print_table("Seconds: wall clock (CPU)", header, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
