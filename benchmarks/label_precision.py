"""The precision and coverage of a lexicon's labels against a gold treebank, with and without tags.

python benchmarks/label_precision.py lefff-3.4.mlex fr_sequoia-ud-*.conllu
"""

import sys
from pathlib import Path

from morphdata.annotation import Lexicon, TaggedLexicon
from morphdata.annotation.label_sources import DEFAULT_WORD_CLASSES, get_specified_values
from morphdata.annotation.labels import Labels
from morphdata.console import print_table
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.corpus.treebank import TreebankWord, read_treebank

FEATURES = ("gender", "number", "tense", "person", "mood")


def score_labels(labels: Labels, words: list[TreebankWord], feature: str) -> list[object]:
    gold_count = labelled_count = correct_count = 0
    for word, code in zip(words, labels.codes, strict=True):
        gold_values = get_specified_values(word.analysis, feature, DEFAULT_WORD_CLASSES[feature])
        gold_count += len(gold_values) == 1
        if code >= 0:
            labelled_count += 1
            correct_count += gold_values == {labels.classes[code]}
    precision, coverage = correct_count / labelled_count, correct_count / gold_count
    return [feature, labelled_count, f"{precision:.1%}", f"{coverage:.1%}"]


def main(lexicon_path: str, *treebank_paths: str) -> None:
    builder, words = CorpusBuilder(), []
    for path in treebank_paths:
        for sentence in read_treebank(Path(path)):
            builder.add_sentence([word.form for word in sentence.surface])
            words += sentence.surface
    text, lexicon = builder.build(), Lexicon(lexicon_path)
    for source in (lexicon, TaggedLexicon(lexicon)):
        rows = [
            score_labels(source.label_tokens(text, feature), words, feature) for feature in FEATURES
        ]
        print_table(source.name, ["feature", "labelled", "precision", "coverage"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
