"""Direct translation by morph-smt, the cascade and its oracle, for docs/results.md.

python -m benchmarks.cascade DATA OUT [LANGUAGE...] [--lines 20000]
"""

from argparse import ArgumentParser
from pathlib import Path

from sacrebleu.metrics import BLEU, CHRF

import morphoscope as ms
from benchmarks.corpora import Corpora, unzip_pairs, write_pairs
from benchmarks.restoration import prepare_model
from benchmarks.significance import format_paired_scores
from ddag_morph.pipeline.restore import restore_file
from ddag_morph.source import Source
from morphdata.console import print_table
from morphdata.files.text import read_lines, write_lines

WORD_CLASSES = {"es": "verbs", "de": "all"}
_TEST_LINE_COUNT = 2_000


def evaluate_language(language, arguments):
    """Yield table rows for raw Tatoeba text. Without --lines, the DDAG model is `restoration`'s."""
    corpora = Corpora(arguments.data, language)
    directory = arguments.out / f"cascade-{language}-{arguments.lines}"
    training_texts = unzip_pairs(corpora.read_tatoeba("train")[: arguments.lines])
    model = directory / "ddag"
    test_pairs = corpora.read_tatoeba("test")[:_TEST_LINE_COUNT]
    source, reference = write_pairs(test_pairs, directory / "test", language)
    if not arguments.lines:
        model = prepare_model(language, arguments.data, arguments.out, "test")
    elif not model.exists():
        options = {"language": language, "words": WORD_CLASSES[language]}
        ms.Inflector.train(*training_texts, lexicon=corpora.lexicon, **options).save(model)
    outputs = [ms.Translator.train(*training_texts).translate(source)]
    simplified = directory / "simple"
    write_lines(simplified, ms.Translator.train(*training_texts, simplify=model).translate(source))
    for name, oracle in (("restored", None), ("oracle", reference)):
        restore_file(
            model, Source(source), simplified, directory / name, oracle=oracle, overwrite=True
        )
        outputs.append(list(read_lines(directory / name)))
    for name, metric in (("BLEU", BLEU()), ("chrF", CHRF())):
        scores = format_paired_scores(metric, list(read_lines(reference)), outputs)
        yield [language, len(training_texts[0]), name, *scores]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("languages", nargs="*", choices=WORD_CLASSES)
    parser.add_argument("--lines", type=int, help="Default: all.")
    arguments = parser.parse_args()
    languages = arguments.languages or WORD_CLASSES
    rows = [row for language in languages for row in evaluate_language(language, arguments)]
    print_table("The cascade", ["", "pairs", "", "direct", "cascade", "oracle"], rows)
