"""morph-smt against SIL's Thot, on the same tokenized, lowercased text.

python -m benchmarks.smt_speed DATA OUT PAIR... [--thot PYTHON] [--lines 20000]

PYTHON is an interpreter with sil-machine[thot]. Under `taskset`, both systems use the same cores.
"""

import json
from argparse import ArgumentParser
from pathlib import Path

from sacrebleu.metrics import BLEU

from benchmarks.measure import measure_command
from benchmarks.significance import format_paired_scores
from morphdata.console import print_table
from morphdata.files.text import read_lines, write_lines
from morphdata.tokenization.moses import MosesTokenizer

# The training corpora, in order. The test set is the first one's test split, or the last lines.
CORPORA = {
    "en-de": ["tatoeba-ende"],
    "en-es": ["tatoeba-enes"],
    "en-fr": ["tatoeba-enfr", "europarl-fren", "europarl5"],
}
_TEST_LINE_COUNT = 1_000


def write_texts(data_directory, pair, max_lines, directory):
    """Yield the paths of the training source and target, then those of the test set."""

    def read_pairs(corpus, split):
        paths = [data_directory / corpus / f"{split}.{language}.gz" for language in pair.split("-")]
        return list(zip(*map(read_lines, paths), strict=True)) if paths[0].exists() else []

    training = [row for corpus in CORPORA[pair] for row in read_pairs(corpus, "train")]
    test = read_pairs(CORPORA[pair][0], "test")[:_TEST_LINE_COUNT] or training[-_TEST_LINE_COUNT:]
    test_sources = {source.lower() for source, _ in test}
    training = [row for row in training if row[0].lower() not in test_sources][:max_lines]
    directory.mkdir(parents=True, exist_ok=True)
    for name, rows in (("train", training), ("test", test)):
        for language, lines in zip(pair.split("-"), zip(*rows, strict=True), strict=True):
            path = directory / f"{name}.{language}"
            tokenize_line = MosesTokenizer(language).tokenize_line
            write_lines(path, (tokenize_line(line).lower() for line in lines))
            yield path


def compare_systems(pair, arguments):
    directory = arguments.out / f"{pair}-{arguments.lines}"
    source, target, test, reference = write_texts(arguments.data, pair, arguments.lines, directory)
    measurements, outputs = [], []
    if arguments.thot:
        # Thot's times exclude its start-up. Those of morph-smt are for whole commands.
        script, outputs = Path(__file__).with_name("thot_baseline.py"), [directory / "thot"]
        if not (cache_path := directory / "thot.json").exists():
            result = measure_command([arguments.thot, script, source, target, test, *outputs])
            times = json.loads(result.output.splitlines()[-1])
            cache_path.write_text(json.dumps([*times.values(), result.gigabytes]))
        measurements.append(["Thot", *json.loads(cache_path.read_text())])
    system, outputs = directory / "system", [*outputs, directory / "morph-smt"]
    texts = ["--source", source, "--target", target]
    training = measure_command(["morph-smt", "train", *texts, "--out", system, "--overwrite"])
    decoding = measure_command(
        ["morph-smt", "translate", system, "--input", test, "--out", outputs[-1], "--overwrite"]
    )
    measurements.append(["morph-smt", training.seconds, decoding.seconds, training.gigabytes])
    references, *hypotheses = (list(read_lines(path)) for path in (reference, *outputs))
    training_words, test_words = (
        sum(len(line.split()) for line in read_lines(path)) for path in (source, test)
    )
    scores = format_paired_scores(BLEU(tokenize="none", force=True), references, hypotheses)
    for measurement, score in zip(measurements, scores, strict=True):
        name, training_time, decoding_time, gigabytes = measurement
        speed = round(test_words / decoding_time)
        yield [pair, training_words, name, f"{training_time:.1f}", f"{gigabytes:.2f}", speed, score]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("pairs", nargs="+", choices=CORPORA)
    parser.add_argument("--thot", type=Path)
    parser.add_argument("--lines", type=int, default=20_000)
    arguments = parser.parse_args()
    header = ["pair", "words", "system", "train, s", "GB", "words/s", "BLEU"]
    rows = [row for pair in arguments.pairs for row in compare_systems(pair, arguments)]
    print_table("Side by side", header, rows)
