"""How well lexicons, alone or combined, describe the words of a gold treebank.

python -m benchmarks.lexicon_coverage GOLD.conllu LEXICON... [--part dev]

Even sentences are for choosing settings (`dev`), and odd ones for reporting (`test`). A word is
known if the lexicon lists it with its gold word class. A feature of a word is determined if all
those analyses give it one value, and correct if that is the gold value.
"""

import argparse
from collections import Counter
from itertools import islice
from pathlib import Path

from morphdata.console import print_table
from morphdata.corpus.treebank import read_treebank
from morphdata.lexicon.loading import load_lexicon

WORD_CLASSES = {"AUX": "VERB"} | {tag: tag for tag in ("ADJ", "DET", "NOUN", "PRON", "VERB")}
FEATURES = ("case", "gender", "number", "person")


def count_outcomes(gold_path: Path, lexicons: list[Path], part: str) -> Counter[str]:
    index, counts = load_lexicon(lexicons), Counter[str]()
    for sentence in islice(read_treebank(gold_path), int(part == "test"), None, 2):
        for form, _, gold, _ in sentence.syntactic:
            if gold.tag not in WORD_CLASSES:
                continue
            analyses = [
                analysis
                for entry in index.analyze(form)
                for analysis in entry.analyses
                if analysis.tag == WORD_CLASSES[gold.tag]
            ]
            counts.update(words=1, known=bool(analyses))
            for name in gold.features.keys() & FEATURES:
                values = {analysis.features.get(name, ",") for analysis in analyses}
                counts["features"] += 1
                if len(values) == 1 and "," not in (value := values.pop()):
                    counts.update(determined=1, correct=value in gold.features[name].split(","))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", type=Path)
    parser.add_argument("lexicons", type=Path, nargs="+")
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    combinations = [[path] for path in options.lexicons]
    rows = []
    for lexicons in combinations + [options.lexicons] * (len(combinations) > 1):
        counts = count_outcomes(options.gold, lexicons, options.part)
        ratios = ("known", "words"), ("determined", "features"), ("correct", "determined")
        percentages = [f"{counts[part] / max(counts[whole], 1):.1%}" for part, whole in ratios]
        rows.append(["+".join(path.name for path in lexicons), *percentages])
    print_table(options.gold.name, ["lexicon", "known", "determined", "correct"], rows)


if __name__ == "__main__":
    main()
