"""Measure the agreement errors that are found without a reference, and print a sample of them.

Usage: python benchmarks/agreement_errors.py DATA [--systems NAME...] [--sample] [--tuning]

Every text is split by line number. The odd lines, counted from 0, are reported; the even lines
were used to write the rules, and `--tuning` selects them. For MLQE-PE these are `test` and `dev`.
"""

import argparse
import json
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from markdown import print_markdown_table

from morphdata.analysis import Analyzer
from morphdata.analysis.training import train_analyzer
from morphdata.files.text import read_lines
from morphdata.lexicon.loading import load_lexicon
from morphoscope.evaluation.agreement import RELATIONS, AgreementError, count_agreement_errors

NAMES = {"de": "German", "fr": "French", "es": "Spanish"}
MORPHY, LEFFF = "lexicon-de/deu.tsv.gz", "lexicon-fr/lefff-3.4.mlex.gz"
GSD = "ud/German-GSD/de_gsd-ud-train.conllu.gz"
SEQUOIA = "ud/French-Sequoia/fr_sequoia-ud-train.conllu.gz"
UNKNOWN_CODE = "qaa"  # Reserved for private use, so it has no directory.
# The language of the text, the code that the analyzer is given, and the lexicons.
SYSTEMS = {
    "de": ("de", "de", [MORPHY]),
    "fr": ("fr", "fr", [LEFFF]),
    "es": ("es", "es", ["lexicon-es/es.tsv.gz"]),
    "de+treebank": ("de", "de", [MORPHY, GSD]),
    "fr+treebank": ("fr", "fr", [LEFFF, SEQUOIA]),
    "de-treebank-only": ("de", UNKNOWN_CODE, [GSD]),
    "fr-treebank-only": ("fr", UNKNOWN_CODE, [SEQUOIA]),
}
MQM_FILES = {"de": "wmt22.en-de.jsonl.gz", "es": "wmt24.en-es.jsonl.gz"}
SEED, SAMPLE_SIZE, CONTEXT_LENGTH = 1, 100, 45


def measure_clean_text(analyzer: Analyzer, lines: Sequence[str]) -> list[str]:
    """Return the checks and the alarms per 1,000 words, and the words per CPU second."""
    list(analyzer.analyze(lines[:1]))  # Loads the compiled tagger.
    start = time.process_time()
    counts = [count_agreement_errors(sentence) for sentence in analyzer.analyze(lines)]
    seconds, word_count = time.process_time() - start, sum(item.word_count for item in counts)
    checked_counts = [
        sum(item.checked_counts[index] for item in counts) for index in range(len(RELATIONS))
    ]
    return [
        " / ".join(f"{1000 * count / word_count:.0f}" for count in checked_counts),
        f"{1000 * sum(len(item.errors) for item in counts) / word_count:.2f}",
        f"{round(word_count / seconds, -3):,.0f}",
    ]


def measure_real_errors(
    analyzer: Analyzer, erroneous: Sequence[str], corrected: Sequence[str]
) -> list[str]:
    """Return precision and recall. A report matches a correction of either of its two words."""
    report_count = match_count = correction_count = found_count = 0
    pairs = zip(analyzer.analyze(erroneous), analyzer.analyze(corrected), strict=True)
    for sentence, correction in pairs:
        if len(sentence.tokens) != len(correction.tokens):
            continue
        token_pairs = zip(sentence.tokens, correction.tokens, strict=True)
        changed = {token for token, other in token_pairs if token.lower != other.lower}
        matches = [changed & {item.controller, item.dependent} for item in sentence.violations]
        report_count, match_count = (
            report_count + len(matches),
            match_count + sum(map(bool, matches)),
        )
        correction_count += len(changed)
        found_count += len(set().union(*matches))
    return [
        f"{match_count / max(report_count, 1):.0%} of {report_count:,}",
        f"{found_count / correction_count:.0%} of {correction_count:,}",
    ]


def iter_translation_errors(
    analyzer: Analyzer, lines: Sequence[str]
) -> Iterator[tuple[str, AgreementError]]:
    for sentence in analyzer.analyze(lines):
        yield from ((sentence.text, error) for error in count_agreement_errors(sentence).errors)


def format_error(text: str, error: AgreementError) -> str:
    """Return an excerpt with the controller in braces and the dependent in brackets."""
    spans = sorted([(*error.controller_span, "{}"), (*error.dependent_span, "[]")], reverse=True)
    for start, end, marks in spans:
        text = f"{text[:start]}{marks[0]}{text[start:end]}{marks[1]}{text[end:]}"
    excerpt = text[max(spans[1][0] - CONTEXT_LENGTH, 0) : spans[0][1] + CONTEXT_LENGTH]
    return f"{error.relation} {error.feature}: {excerpt}"


def read_translations(data: Path, language: str, part: slice) -> dict[str, list[str]]:
    """Return the distinct machine translations of each corpus."""
    texts = {}
    if language in MQM_FILES:
        segments = list(map(json.loads, read_lines(data / "wmt-mqm" / MQM_FILES[language])))
        outputs = (item for segment in segments[part] for item in segment["systems"].items())
        targets = (output["target"] for name, output in outputs if not name.startswith("ref"))
        texts["wmt-mqm"] = list(dict.fromkeys(targets))
    if language == "de":
        path = data / "mlqe-pe-ende" / f"{'test' if part.start else 'dev'}.erroneous.de.gz"
        texts["mlqe-pe-ende"] = list(read_lines(path))
    return texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--sample", action="store_true", help="print errors in MT output")
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    data, part = arguments.data, slice(0 if arguments.tuning else 1, None, 2)
    rows, reports = [], dict[str, list[str]]()
    for name in arguments.systems:
        language, code, paths = SYSTEMS[name]
        treebank = data / "ud" / f"{NAMES[language]}-PUD" / f"{language}_pud-ud-test.conllu.gz"
        comments = (line.partition("# text = ") for line in read_lines(treebank))
        clean = [text for _, prefix, text in comments if prefix][part]
        erroneous, corrected = (
            list(read_lines(data / f"errors-{language}" / f"dev.{side}.{language}.gz"))[part]
            for side in ("erroneous", "corrected")
        )
        lexicon = load_lexicon([data / path for path in paths])
        # The tagger sees no corrections.
        analyzer = train_analyzer([*clean, *erroneous], language=code, lexicon=lexicon)
        figures = measure_clean_text(analyzer, clean)
        rows.append([name, *figures, *measure_real_errors(analyzer, erroneous, corrected)])
        if arguments.sample and name in (language, "de-treebank-only"):
            for corpus, lines in read_translations(data, language, part).items():
                analyzer = train_analyzer(lines, language=code, lexicon=lexicon)
                errors = iter_translation_errors(analyzer, lines)
                key = corpus if name == language else f"{corpus}, {name}"
                reports.setdefault(key, []).extend(format_error(*item) for item in errors)
    header = ["System", "Checks per 1,000 words", "Alarms per 1,000 words", "Words per CPU second"]
    print_markdown_table([*header, "Precision", "Recall"], rows)
    for corpus, errors in reports.items():
        sample = random.Random(SEED).sample(errors, min(SAMPLE_SIZE, len(errors)))
        print(f"\n{corpus}: {len(sample)} of {len(errors)}", *sorted(sample), sep="\n")


if __name__ == "__main__":
    main()
