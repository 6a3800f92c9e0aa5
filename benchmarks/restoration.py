"""The tables of "Restoring a reference" in docs/results.md. Models are cached in OUT.

python -m benchmarks.restoration DATA OUT [CASE...] [--split valid]
"""

from argparse import ArgumentParser
from pathlib import Path

import morphoscope as ms
from benchmarks.corpora import Corpora, remove_overlap, unzip_pairs, write_pairs
from ddag_morph.pipeline.simplify import simplify_file
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.console import print_table

TAGGER = "es_core_news_md"
CASES = {
    "es": {},
    "es-paper": {"preset": "paper", "baselines": True},
    "es-fast": {"networks": False},
    "es-encoder": {"encoder": "hf:FacebookAI/xlm-roberta-base"},
    "fr": {"words": "all"},
    "de": {"words": "all"},
    "fr-mixed": {"words": "all"},
    "de-mixed": {"words": "all"},
}


def read_datasets(case, corpora, split):
    """Return the training pairs, and the test sets by name."""
    if case in ("fr", "de"):
        return corpora.read_tatoeba("train"), {"Tatoeba": corpora.read_tatoeba(split)}
    training, tests = corpora.read_europarl("train"), {"Europarl": corpora.read_europarl(split)}
    if case.endswith("-mixed"):
        training += corpora.read_tatoeba("train") + corpora.read_corpus("wesnoth5")
        training += corpora.read_corpus("europarl-fren" if case == "fr-mixed" else "bible5")
    elif case != "es-encoder":
        training += corpora.read_tatoeba("train") + corpora.read_tatoeba("valid")
        training += corpora.read_corpus("wesnoth5") + corpora.read_corpus("bible5")
        tests["Tatoeba"] = corpora.read_tatoeba(split)
    if split == "test":
        tests["PUD"] = corpora.read_pud()
    return remove_overlap(training, *tests.values()), tests


def prepare_model(case, data_directory, output_directory, split):
    """Return the directory of the model for `case`, and train it if it does not exist."""
    corpora, directory = Corpora(data_directory, case[:2]), output_directory / f"{case}-{split}"
    if not directory.exists():
        training, _ = read_datasets(case, corpora, split)
        options = {"lexicon": corpora.lexicon, "language": corpora.language, **CASES[case]}
        ms.Inflector.train(*unzip_pairs(training), **options).save(directory)
    return directory


def prepare_gold_labels(name, pairs, corpora, stem):
    """A treebank or a tagger specifies the Spanish verbs, so that a missed one is an error."""
    if name == "PUD":
        return corpora.get_treebank_path("es")
    if not (path := stem.with_suffix(".conllu")).exists():
        _, text = write_pairs(pairs, stem, "es")
        simplify_file(corpora.lexicon, text, path, TaggerConfig(tagger=TAGGER), as_labels=True)
    return path


def print_svm_accuracies(name, results):
    svms = [svm for task in results["tasks"] for svm in results[task]["pairs"] if svm["accuracy"]]
    rows = [[svm["positive"], svm["negative"], f"{svm['accuracy']:.1%}"] for svm in svms]
    print_table(f"Each SVM alone, on {name}", ["class", "against", "accuracy"], rows)


def evaluate_case(case, data_directory, output_directory, split):
    inflector = ms.Inflector.load(prepare_model(case, data_directory, output_directory, split))
    corpora = Corpora(data_directory, case[:2])
    for name, pairs in read_datasets(case, corpora, split)[1].items():
        gold = None
        if "words" not in CASES[case]:
            gold = prepare_gold_labels(name, pairs, corpora, output_directory / f"{name}-{split}")
        results = inflector.evaluate(*unzip_pairs(pairs), gold=gold)
        if case == "es-paper":
            print_svm_accuracies(name, results)
        for task in ("all_words", *results["tasks"]):
            metrics = results[task]
            values = [
                results["simplified_share_of_words"] if task == "all_words" else None,
                *map(metrics.get, ("coverage", "majority", "paper_accuracy", "restored_exactly")),
                *metrics["interval"],
            ]
            yield [
                name,
                task,
                metrics["words"],
                *(f"{value:.1%}" if value else "" for value in values),
            ]


def parse_arguments(description):
    parser = ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("cases", nargs="*", choices=CASES)
    parser.add_argument("--split", choices=["test", "valid"], default="test")
    return parser.parse_args()


if __name__ == "__main__":
    arguments = parse_arguments(__doc__)
    header = ["text", "task", "words", "simplified", "found", "majority", "paper's classes"]
    for case in arguments.cases or CASES:
        rows = list(evaluate_case(case, arguments.data, arguments.out, arguments.split))
        print_table(case, [*header, "exactly", "from", "to"], rows)
