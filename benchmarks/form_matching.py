"""Check form matching on MT-GenEval's references, whose two versions differ only in gender.

python -m benchmarks.form_matching DATA [--part development|test]
"""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks.markdown import print_markdown_table
from morphdata.annotation import Lexicon
from morphdata.files.text import extract_words, read_lines
from morphoscope.contrast.patching.forms import InflectionMatcher
from morphoscope.contrast.types import SourceEdit

LEXICONS = {"fr": "lefff-3.4.mlex.gz", "es": "es.tsv.gz", "de": "deu.tsv.gz"}
PARTS = {"development": slice(0, 200), "test": slice(600, 1_200)}
VALUES = {"gender": ("masculine", "feminine"), "number": ("singular", "plural")}


def count_decisions(pairs, lexicon: Lexicon, language: str, feature: str, verbose: bool) -> Counter:
    matcher = InflectionMatcher(lexicon, feature, [x for pair in pairs for x in pair], language)
    value, changed_value = VALUES[feature]
    words = {"line_number": 1, "words": (), "edited_words": (), "roles": (), "lemma": ""}
    edit, counts = SourceEdit(**words, value=value, changed_value=changed_value), Counter()
    for before, after in pairs:
        change = matcher.find_change(before, after, edit)
        status = "none" if change is None else "decided" if change.is_decided else "undecided"
        counts[status] += 1
        if verbose and (status == "decided") != (feature == "gender"):
            left, right = (Counter(extract_words(line)) for line in (before, after))
            print(language, feature, status, *(left - right), ">", *(right - left))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=PARTS, default="test")
    options, rows = parser.parse_args(), []
    for language, name in LEXICONS.items():
        paths = (
            options.data / f"mt-geneval/{gender}.en-{language}.{language}.gz"
            for gender in VALUES["gender"]
        )
        pairs = list(zip(*map(read_lines, paths), strict=True))[PARTS[options.part]]
        pairs = [pair for pair in pairs if extract_words(pair[0]) != extract_words(pair[1])]
        lexicon, cells = Lexicon(options.data / f"lexicon-{language}" / name), []
        for feature in VALUES:
            counts = count_decisions(pairs, lexicon, language, feature, options.part != "test")
            cells += [f"{counts[key] / len(pairs):.1%}" for key in ("decided", "undecided")]
        rows.append([language, str(len(pairs)), *cells])
    header = ["Language", "Pairs", "Gender changed", "Undecided", "Number changed", "Undecided"]
    print_markdown_table(header, rows)


if __name__ == "__main__":
    main()
