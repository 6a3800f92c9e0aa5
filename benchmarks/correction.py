"""The tables of "Correcting real errors" in docs/results.md.

python -m benchmarks.correction DATA OUT LANGUAGE [--encoder hf:NAME] [--languagetool CLASSPATH]

A model that is already in OUT is reused. The even lines of each test set, counted from 0, served to
choose the settings, and the odd ones are reported. The changes to correct news and to MT output are
written to OUT, for labelling.
"""

import json
import re
import subprocess
import time
from argparse import ArgumentParser
from pathlib import Path

import morphoscope as ms
from benchmarks.corpora import Corpora, unzip_pairs
from ddag_morph.pipeline.findings import CorrectorOptions, Finding, apply_findings, find_errors
from ddag_morph.pipeline.settings import InflectorConfig
from ddag_morph.source import Source
from morphdata.console import print_table
from morphdata.files.text import read_lines, to_text, write_lines
from morphoscope.correction.encoders import load_tunable_encoder

TATOEBA_STEPS = {"de": 3, "fr": 4, "es": 2}  # Its lines are short, so only some are used.
TRAINING_TREEBANKS = {"de": "German-GSD", "fr": "French-Sequoia"}
LANGUAGETOOL_CATEGORIES = ".*(GRAMM|AGREEMENT|CONCORDAN).*"


def read_errors(corpora):
    """Return the erroneous lines and their human corrections."""
    directory = corpora.root / f"errors-{corpora.language}"
    names = (f"dev.{side}.{corpora.language}.gz" for side in ("erroneous", "corrected"))
    return [list(read_lines(directory / name)) for name in names]


def read_training_pairs(corpora):
    """A treebank's lines have a blank source. Lines of the test sets are removed."""
    language = corpora.language
    pairs = corpora.read_europarl("train") + corpora.read_europarl("test")
    pairs += corpora.read_corpus("wesnoth5")
    pairs += corpora.read_geneval("feminine") + corpora.read_geneval("masculine")
    pairs += corpora.read_tatoeba("train")[:: TATOEBA_STEPS[language]]
    pairs += corpora.read_corpus("europarl-fren")[::2] if language == "fr" else []
    for path in sorted(corpora.root.glob(f"ud/{TRAINING_TREEBANKS.get(language)}/*.conllu.gz")):
        comments = (line.partition("# text = ") for line in read_lines(path))
        pairs += [("", text) for prefix, _, text in comments if text and not prefix]

    def get_letters(line):
        return "".join(filter(str.isalpha, line.lower()))

    erroneous, corrected = read_errors(corpora)
    excluded = set(map(get_letters, unzip_pairs(corpora.read_pud())[1] + erroneous + corrected))
    return [pair for pair in pairs if get_letters(pair[1]) not in excluded]


def read_mt_output(corpora, half, directory):
    """Return sources and their translations: MLQE-PE's German, or t5-small's French news."""
    if corpora.language == "de":
        split = "test" if half.start else "dev"
        names = f"{split}.source.en.gz", f"{split}.erroneous.de.gz"
        return [list(read_lines(corpora.root / "mlqe-pe-ende" / name)) for name in names]
    source, path = unzip_pairs(corpora.read_pud())[0][half], directory / f"t5-{half.start}.fr"
    if not path.exists():
        model = ms.load("hf:google-t5/t5-small", prefix="translate English to French: ")
        write_lines(path, model.translate(source))
    return source, list(read_lines(path))


def find_edits(before, after):
    """Return the (word index, new word) pairs, or None if the word counts differ."""
    old_words, new_words = (re.findall(r"\w+", line.lower()) for line in (before, after))
    if len(old_words) != len(new_words):
        return None
    return {(index, word) for index, word in enumerate(new_words) if word != old_words[index]}


def score_corrections(erroneous, corrected, output):
    """Return word-level precision, recall and F0.5.

    A line whose reference has another word count is skipped. Such an output is one false positive.
    """
    match_count = predicted_count = expected_count = 0
    for original, reference, hypothesis in zip(erroneous, corrected, output, strict=True):
        expected, predicted = find_edits(original, reference), find_edits(original, hypothesis)
        if expected is not None:
            expected_count += len(expected)
            predicted_count += 1 if predicted is None else len(predicted)
            match_count += len(expected & (predicted or set()))
    precision, recall = match_count / max(predicted_count, 1), match_count / expected_count
    return precision, recall, 1.25 * precision * recall / (0.25 * precision + recall or 1)


def run_corrector(bundle, lines, source_lines=None, threshold=None):
    """Return each line's findings above `threshold`, which defaults to the model's."""
    source = Source(to_text(source_lines, "source")) if source_lines else None
    options = CorrectorOptions(any_text=True, load_encoder=load_tunable_encoder)
    text = to_text(lines, "text")
    results = find_errors(bundle, text, source, options, min_confidence=threshold)
    return [findings for _, findings in results]


def run_languagetool(classpath, language, lines):
    """Return each line's first suggestions in the grammar categories, with a confidence of 1."""
    program = Path(__file__).with_name("CheckLines.java")
    command = ["java", "-cp", classpath, program, {"de": "de-DE"}.get(language, language)]
    command.append(LANGUAGETOOL_CATEGORIES)
    output = subprocess.run(
        command, input="\n".join(lines), stdout=subprocess.PIPE, encoding="utf-8", check=True
    )
    findings = [[] for _ in lines]
    for row in output.stdout.splitlines():
        index, start, end, after = row.split("\t")
        line_findings = findings[int(index)]
        if not line_findings or int(start) >= line_findings[-1].end:
            line_findings.append(Finding(int(index) + 1, int(start), int(end), "", after, (), 1))
    return findings


def write_changes(path, lines, findings):
    rows = (
        json.dumps([round(item.confidence, 3), mark_finding(line, item)], ensure_ascii=False)
        for line, items in zip(lines, findings, strict=True)
        for item in items
    )
    write_lines(path, rows)


def mark_finding(line, finding):
    return apply_findings(line, [finding._replace(after=f"[{finding.before}>{finding.after}]")])


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("language", choices=TATOEBA_STEPS)
    parser.add_argument("--source", action="store_true", help="Train with the English source.")
    parser.add_argument("--encoder")
    parser.add_argument("--encoder-words", type=int, default=InflectorConfig.encoder_words)
    parser.add_argument("--corrector-words", type=int)
    parser.add_argument("--min-confidence", type=float)
    parser.add_argument("--split", choices=("settings", "report"), default="report")
    parser.add_argument("--step", type=int, default=1, help="Score every n-th erroneous line.")
    parser.add_argument("--mt", action="store_true", help="Also correct German or French MT.")
    parser.add_argument("--languagetool", help="Measure LanguageTool, from this Java class path.")
    arguments = parser.parse_args()
    if arguments.mt and (arguments.language == "es" or arguments.languagetool):
        parser.error("--mt expects the language de or fr, and no --languagetool")
    language, half = arguments.language, slice(arguments.split == "report", None, 2)
    corpora = Corpora(arguments.data, language)
    erroneous, corrected = (lines[half][:: arguments.step] for lines in read_errors(corpora))
    news = unzip_pairs(corpora.read_pud())[1][half]
    model = arguments.out / f"{language}-{'encoder' if arguments.encoder else 'small'}"
    if arguments.languagetool:
        start_time = time.perf_counter()
        findings = run_languagetool(arguments.languagetool, language, erroneous + news)
    else:
        if not model.exists():
            source, target = unzip_pairs(read_training_pairs(corpora))
            source = source if arguments.source else None
            names = "language", "encoder", "encoder_words", "corrector_words"
            options = {name: getattr(arguments, name) for name in names}
            ms.Inflector.train(source, target, lexicon=corpora.lexicon, **options).save(model)
        start_time, bundle = time.perf_counter(), ms.Inflector.load(model).bundle
        findings = run_corrector(bundle, erroneous + news, threshold=arguments.min_confidence)
        write_changes(model.with_suffix(".news"), news, findings[len(erroneous) :])
    seconds = time.perf_counter() - start_time
    output = list(map(apply_findings, erroneous + news, findings, strict=True))
    scores = score_corrections(erroneous, corrected, output[: len(erroneous)])
    rows = [[*(f"{score:.3f}" for score in scores), sum(map(bool, findings[len(erroneous) :]))]]
    title = f"{len(erroneous)} lines with errors and {len(news)} of news in {seconds:.0f} s"
    print_table(title, ["precision", "recall", "F0.5", "news lines changed"], rows)
    if arguments.mt:
        source, output = read_mt_output(corpora, half, arguments.out)
        findings = run_corrector(bundle, output, source, arguments.min_confidence)
        write_changes(model.with_suffix(".mt"), output, findings)
        print(f"{sum(map(len, findings))} changes to {len(output)} lines of MT output")


if __name__ == "__main__":
    main()
