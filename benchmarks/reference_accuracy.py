"""Validate the comparison with a reference: feature values, real errors and reported errors.

python benchmarks/reference_accuracy.py DATA values [--part tuning] [--spacy-model de_core_news_sm]
python benchmarks/reference_accuracy.py DATA recall [--part tuning]
python benchmarks/reference_accuracy.py DATA sample [--part tuning]

Lines with an even index are for choosing settings, and the others for reporting. `sample` prints
reported errors for labelling. No setting was chosen with WMT22's second reference, so all its lines
are reported.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

from markdown import print_markdown_table

from morphdata.analysis.predictions import iter_surface_words
from morphdata.analysis.training import train_analyzer
from morphdata.corpus.treebank import read_treebank
from morphdata.files.text import read_lines
from morphdata.lexicon.loading import load_lexicon
from morphoscope.evaluation.reference import compare_sentences

FEATURES = ("gender", "number", "case", "person", "tense", "mood")
LEXICONS = {
    "de": "lexicon-de/deu.tsv.gz",
    "fr": "lexicon-fr/lefff-3.4.mlex.gz",
    "es": "lexicon-es/es.tsv.gz",
}
TREEBANKS = {
    "de": "ud/German-GSD/de_gsd-ud-train.conllu.gz",
    "fr": "ud/French-Sequoia/fr_sequoia-ud-train.conllu.gz",
}
UNKNOWN_LANGUAGE = "mis"  # The ISO 639 code of languages that have no other.
SAMPLE_SIZE, HELD_OUT_SET = 100, "wmt-mqm, second reference"
# Model-labelled: the size of the default sample, and the items in it that are real errors.
LABELS = {
    "mlqe-pe-ende": (18, [1, 2, 3, 4, 5, 6, 9, 10, 13, 14, 15, 16, 18]),
    "wmt-mqm": (15, [3, 11, 14]),
    HELD_OUT_SET: (51, [2, 5, 9, 16, 19, 27, 28, 35, 36, 42]),
}


def select_part(items, options):
    return list(items)[options.part == "reporting" :: 2]


def iter_analyzers(language, lines, options):
    """Yield the name and the analyzer of each selected combination of resources."""
    lexicon, treebank = LEXICONS[language], TREEBANKS.get(language)
    resources = {"lexicon": [lexicon], "both": [lexicon, treebank], "treebank": [treebank]}
    for name in options.resources:
        if name == "spacy":
            yield name, train_analyzer(lines, language=language, spacy_model=options.spacy_model)
        elif None not in resources[name]:
            index = load_lexicon([options.data / path for path in resources[name]])
            code = UNKNOWN_LANGUAGE if name == "treebank" else language
            yield name, train_analyzer(lines, language=code, lexicon=index)


def score_values(options):
    """A gold value is covered if the word has one value of the feature."""
    rows = []
    for language in options.languages:
        path = next(options.data.glob(f"ud/*-PUD/{language}_pud*"))
        sentences = [[word for word, _ in iter_surface_words(item)] for item in read_treebank(path)]
        lines = [" ".join(word.form for word in words) for words in sentences]
        for name, analyzer in iter_analyzers(language, lines, options):
            counts, mistakes = Counter(), Counter()
            analyzed = analyzer.analyze(select_part(lines, options))
            for gold_words, sentence in zip(select_part(sentences, options), analyzed, strict=True):
                pairs = zip(sentence.tokens, sentence.words, strict=True)
                words, offset = {(token.start, token.end): word for token, word in pairs}, 0
                for form, _, analysis, _ in gold_words:
                    word = words.get((offset, offset + len(form)))
                    offset += len(form) + 1
                    for feature in analysis.features.keys() & set(FEATURES):
                        value = word and word.values.get(feature)
                        is_correct = value in analysis.features[feature].split(",")
                        for group in (feature, "all", "common" * (analysis.tag != "PROPN")):
                            counts[group, "gold"] += 1
                            counts[group, "covered"] += value is not None
                            counts[group, "correct"] += is_correct
                        mistakes[
                            analysis.tag, feature, value, word and word.word_class
                        ] += not is_correct
            cells = [
                f"{counts[group, 'correct'] / counts[group, 'covered']:.1%} "
                f"({counts[group, 'covered'] / counts[group, 'gold']:.1%})"
                if counts[group, "covered"]
                else ""
                for group in ("all", "common", *FEATURES)
            ]
            rows.append([language, name, *cells])
            if options.verbose:
                print(language, name, *mistakes.most_common(25))
    print_markdown_table(["language", "resources", "all", "without names", *FEATURES], rows)


def format_error(hypothesis, reference, errors):
    def mark_span(text, span):
        start, end = span
        return f"{text[max(start - 55, 0) : start]}[{text[start:end]}]{text[end : end + 40]}"

    features = " ".join(f"{item.feature}:{item.expected}>{item.actual}" for item in errors)
    return (
        f"{features} | {mark_span(hypothesis.text, errors[0].hypothesis_span)}"
        f" | {mark_span(reference.text, errors[0].reference_span)}"
    )


def score_recall(options):
    """An error is a token that differs from its correction. It is found if any feature is wrong."""
    rows = []
    for language in options.languages:
        erroneous, corrected = (
            list(read_lines(options.data / f"errors-{language}/dev.{side}.{language}.gz"))
            for side in ("erroneous", "corrected")
        )
        for name, analyzer in iter_analyzers(language, corrected, options):
            counts = Counter()
            sides = [
                analyzer.analyze(select_part(side, options)) for side in (erroneous, corrected)
            ]
            for hypothesis, reference in zip(*sides, strict=True):
                identical = compare_sentences(reference, [reference]).features
                counts["identical"] += sum(item.is_error for item in identical)
                if len(hypothesis.tokens) != len(reference.tokens):
                    continue
                features = compare_sentences(hypothesis, [reference]).features
                spans = {item.hypothesis_span for item in features if item.is_error}
                for actual, expected in zip(hypothesis.tokens, reference.tokens, strict=True):
                    is_reported = (actual.start, actual.end) in spans
                    if actual.lower == expected.lower:
                        counts["false"] += is_reported
                        continue
                    counts.update(errors=1, found=is_reported)
                    if options.verbose and not is_reported and counts["errors"] < 400:
                        following = hypothesis.text[actual.end : actual.end + 12]
                        print(f"{actual.text}>{expected.text}/{expected.tag}{following}", end=" | ")
            recall = f"{counts['found'] / counts['errors']:.1%}"
            cells = [counts["errors"], recall, counts["false"], counts["identical"]]
            rows.append([language, name, *map(str, cells)])
    header = ["errors", "found", "reports on other words", "reports on the reference"]
    print_markdown_table(["language", "resources", *header], rows)


def sample_errors(options):
    """Print a random sample of the words that are reported in real translations."""
    post_edits = [
        [
            line
            for split in ("dev", "test")
            for line in read_lines(options.data / f"mlqe-pe-ende/{split}.{side}.de.gz")
        ]
        for side in ("corrected", "erroneous")
    ]
    segments = list(map(json.loads, read_lines(options.data / "wmt-mqm/wmt22.en-de.jsonl.gz")))
    outputs = [
        [item["target"] for name, item in segment["systems"].items() if name[:3] != "ref"]
        for segment in segments
    ]
    test_sets = {
        "mlqe-pe-ende": [(line, [output]) for line, output in zip(*post_edits, strict=True)],
        **{
            test_set: [
                (segment["systems"][name]["target"], lines)
                for segment, lines in zip(segments, outputs, strict=True)
            ]
            for test_set, name in (("wmt-mqm", "refA"), (HELD_OUT_SET, "refB"))
        },
    }
    for test_set, items in test_sets.items():
        _, analyzer = next(iter_analyzers("de", [item[0] for item in items], options))
        errors, counts = [], Counter()
        for line, outputs in items if test_set == HELD_OUT_SET else select_part(items, options):
            reference, *hypotheses = analyzer.analyze([line, *outputs])
            for hypothesis in hypotheses:
                features = compare_sentences(hypothesis, [reference]).features
                counts.update(total=len(features), covered=sum(x.is_covered for x in features))
                wrong = [item for item in features if item.is_error]
                for span in dict.fromkeys(item.hypothesis_span for item in wrong):
                    word_errors = [item for item in wrong if item.hypothesis_span == span]
                    errors.append(format_error(hypothesis, reference, word_errors))
        print(
            f"{test_set}: {len(errors)} words; coverage {counts['covered'] / counts['total']:.1%}"
        )
        sample = random.Random(0).sample(errors, min(options.sample_size, len(errors)))
        for index, error in enumerate(sample, 1):
            print(index, error)
        sample_size, real_errors = LABELS[test_set]
        if options.part == "reporting" and len(sample) == sample_size:
            print(f"Labelled as real: {len(real_errors)} of {sample_size}, items {real_errors}")


if __name__ == "__main__":
    commands = {"values": score_values, "recall": score_recall, "sample": sample_errors}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("commands", nargs="+", choices=commands)
    parser.add_argument("--part", choices=["tuning", "reporting"], default="reporting")
    parser.add_argument("--languages", nargs="+", default=list(LEXICONS))
    parser.add_argument("--resources", nargs="+", default=["lexicon", "both", "treebank"])
    parser.add_argument("--spacy-model", help="The pipeline of `--resources spacy`.")
    parser.add_argument("--sample-size", type=int, default=SAMPLE_SIZE)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    for command in arguments.commands:
        commands[command](arguments)
