"""Measure the precision, recall and class accuracy of the verb finder on a gold treebank.

python benchmarks/verb_finding.py LEXICON es_pud-ud-test.conllu [SPACY_MODEL]
"""

import sys
from collections import Counter
from pathlib import Path

from ddag_morph.english_spanish.conjugation import NUMBER_GENDER, PARTICIPLE, PERSON_NUMBER
from ddag_morph.english_spanish.lexicon import SpanishLexicon, get_class_mask
from ddag_morph.english_spanish.verb_finder import VerbFinder
from morphdata.analysis.external_taggers import tag_lines
from morphdata.console import print_table
from morphdata.corpus.treebank import read_treebank
from morphdata.lexicon.loading import load_lexicon


def compute_rows(finder, sentences, tags):
    counts = Counter()
    for sentence, tagged in zip(sentences, tags, strict=True):
        verbs = finder.find_verbs([word.form for word in sentence], tagged)
        for word, verb in zip(sentence, verbs, strict=True):
            gold = word.analysis.features.get("verbform")
            predicted = verb and ("Part" if verb.placeholder.tense == PARTICIPLE else "Fin")
            counts.update(
                [("gold", gold), ("predicted", predicted), ("correct", gold == predicted and gold)]
            )
            names = NUMBER_GENDER if gold == "Part" else PERSON_NUMBER
            if gold == predicted and "number" in word.analysis.features:
                has_gold_class = bool(verb and get_class_mask(word.analysis, names) & verb.classes)
                counts.update([("labeled", gold), ("class", has_gold_class and gold)])
    pairs = [("correct", "predicted"), ("correct", "gold"), ("class", "labeled")]
    for form in ("Fin", "Part"):
        ratios = (
            f"{counts[numerator, form] / counts[denominator, form]:.1%}"
            for numerator, denominator in pairs
        )
        yield [form, counts["gold", form], *ratios]


if __name__ == "__main__":
    finder = VerbFinder(SpanishLexicon.from_index(load_lexicon(sys.argv[1])))
    sentences = [sentence.surface for sentence in read_treebank(Path(sys.argv[2]))]
    header = ["form", "gold", "precision", "recall", "gold class among the predicted"]
    print_table("Lexicon alone", header, compute_rows(finder, sentences, [()] * len(sentences)))
    for model in sys.argv[3:]:
        tags = tag_lines(model, ([word.form for word in sentence] for sentence in sentences))
        print_table(model, header, compute_rows(finder, sentences, tags))
