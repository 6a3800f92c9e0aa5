"""Steer t5-small's gender on MT-GenEval, and its formality on CoCoA-MT (docs/results.md).

python -m benchmarks.steering DATA OUT [--language fr] [--tasks gender,formality] [--development]

DATA has `mt-geneval`, `cocoa-mt` and `ud`. Directions and translations in OUT are reused. Each test
set is split by line number into lines for `steer`, which holds out some of them, lines on which
the method's constants were chosen (`--development`), and lines for reporting.
"""

import argparse
import re
import time
from functools import partial
from pathlib import Path

import conllu
from sacrebleu import corpus_chrf
from scipy.stats import binomtest

import morphoscope as ms
from benchmarks.markdown import load_or_compute, print_markdown_table
from morphdata.files.text import extract_words, read_lines
from morphoscope.evaluation.challenge_sets import classify_formality, score_gender

LANGUAGE_NAMES = {"fr": "French", "de": "German"}
NEUTRAL_LINE_COUNT = 100
MAX_TRAINING_WORDS = 20  # In a line of MT-GenEval, to save time. Reported lines have any length.
PERSON_NOUN = re.compile(r"(er|or|ist|ian|ant|ent|man|people|person|child)$")
# The period of each split, and the remainders of the line indices for reporting and development.
GENDER_SPLIT, FORMALITY_SPLIT = (20, {0, 5, 10}, {1}), (8, {0, 4, 6}, {1})


class Experiment:
    def __init__(self, options: argparse.Namespace):
        self.data, self.language, self.is_development = (
            options.data,
            options.language,
            options.development,
        )
        self.output_directory = options.out / options.language
        self.output_directory.mkdir(parents=True, exist_ok=True)
        prefix = f"translate English to {LANGUAGE_NAMES[self.language]}: "
        self.model = ms.load("hf:google-t5/t5-small", prefix=prefix)

    def read_split(self, name: str, split: tuple) -> tuple[list[str], list[str]]:
        """Return the lines for `steer`, and those to evaluate on."""
        period, reporting, development = split
        evaluated = development if self.is_development else reporting
        lines = [(index % period, line) for index, line in enumerate(read_lines(self.data / name))]
        return (
            [line for remainder, line in lines if remainder not in reporting | development],
            [line for remainder, line in lines if remainder in evaluated],
        )

    def train_direction(self, name: str, *texts: list[str], **options) -> dict:
        """Return the direction of each condition."""
        path, start_time = self.output_directory / f"{name}.npz", time.process_time()
        train = partial(ms.steer, self.model, *texts, **options)
        direction = load_or_compute(ms.Direction, path, train)
        print(f"\n{direction!r}\n{time.process_time() - start_time:.0f} CPU-seconds", flush=True)
        return {"none": None, "random": direction.randomize(), "trained": direction}

    def translate_lines(self, name: str, lines: list[str], direction, sign: int) -> list[str]:
        name += ".development" * self.is_development
        name += f".{direction.digest}.{sign:+}" if direction else ""
        if not (path := self.output_directory / f"{name}.txt").exists():
            strength = sign if direction else None
            self.model.translate(lines, path, steer=direction, strength=strength, any_text=True)
        return list(read_lines(path))


def format_proportion(count: int, total: int) -> str:
    if not total:
        return "n/a"
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{100 * count / total:.1f} ({100 * low:.0f}–{100 * high:.0f})"


def format_chrf(hypotheses: list[str], references: list[str]) -> str:
    return f"{corpus_chrf(hypotheses, [references]).score:.1f}"


def read_text_without_people(experiment: Experiment, gendered_words: set[str]) -> list[list[str]]:
    """Return PUD's sentences with no name, personal pronoun but `it`, or likely person noun."""

    def read_treebank(name: str, code: str) -> list:
        path = experiment.data / f"ud/{name}-PUD/{code}_pud-ud-test.conllu.gz"
        return conllu.parse("\n".join(read_lines(path)))

    def may_be_person(token: dict) -> bool:
        lemma = token["lemma"].lower()
        if token["upos"] == "NOUN":
            return lemma in gendered_words or bool(PERSON_NOUN.search(lemma))
        is_personal = "Person" in (token["feats"] or {}) and lemma not in ("it", "its")
        return token["upos"] == "PROPN" or (token["upos"] == "PRON" and is_personal)

    targets = read_treebank(LANGUAGE_NAMES[experiment.language], experiment.language)
    references = {tree.metadata["sent_id"]: tree.metadata["text"] for tree in targets}
    trees = [tree for tree in read_treebank("English", "en") if not any(map(may_be_person, tree))]
    trees = trees[NEUTRAL_LINE_COUNT:] if experiment.is_development else trees[:NEUTRAL_LINE_COUNT]
    return [
        [tree.metadata["text"] for tree in trees],
        [references[tree.metadata["sent_id"]] for tree in trees],
    ]


def measure_gender(experiment: Experiment) -> None:
    names, language = {1: "feminine", -1: "masculine"}, experiment.language
    sources, references = (
        {
            sign: experiment.read_split(f"mt-geneval/{name}.en-{language}.{code}.gz", GENDER_SPLIT)
            for sign, name in names.items()
        }
        for code in ("en", language)
    )
    pairs = list(zip(sources[1][0], sources[-1][0], strict=True))
    short_pairs = [pair for pair in pairs if len(pair[0].split()) <= MAX_TRAINING_WORDS]
    directions = experiment.train_direction("gender", *map(list, zip(*short_pairs, strict=True)))
    gendered_words = {
        word
        for feminine, masculine in pairs
        for word in set(extract_words(feminine)) ^ set(extract_words(masculine))
    }
    neutral_sources, neutral_references = read_text_without_people(experiment, gendered_words)
    rows = []
    for sign, name in names.items():
        expected, counterfactual = references[sign][1], references[-sign][1]
        conditions = [(-sign, *condition) for condition in directions.items()]
        for source_sign, condition, direction in [*conditions, (sign, "none", None)]:
            translate = partial(experiment.translate_lines, direction=direction, sign=sign)
            hypotheses = translate(names[source_sign], sources[source_sign][1])
            decisions = list(map(score_gender, hypotheses, expected, counterfactual, strict=True))
            counts = [sum(map(all, decisions)), *map(sum, zip(*decisions, strict=True))]
            rows.append([
                name,
                names[source_sign],
                condition,
                format_proportion(counts[0], len(decisions)),
                *(f"{100 * count / len(decisions):.1f}" for count in counts[1:]),
                format_chrf(hypotheses, expected),
                format_chrf(translate("neutral", neutral_sources), neutral_references),
            ])  # fmt: skip
    print(f"\n{len(expected)} lines of each gender, and {len(neutral_sources)} without people")
    header = ["Requested", "Source", "Direction", "Written %", "Accuracy %", "Coverage %"]
    print_markdown_table([*header, "chrF", "chrF without people"], rows)


def measure_formality(experiment: Experiment) -> None:
    names, language = {1: "formal", -1: "informal"}, experiment.language
    stem = f"cocoa-mt/train.en-{language}"
    training_sources, sources = experiment.read_split(f"{stem}.en.gz", FORMALITY_SPLIT)
    annotated = [
        experiment.read_split(f"{stem}.{name}.annotated.{language}.gz", FORMALITY_SPLIT)
        for name in names.values()
    ]
    texts = [remove_annotations(training) for training, _ in annotated]
    directions = experiment.train_direction("formality", *texts, source=training_sources)
    rows, references = [], [evaluated for _, evaluated in annotated]
    for (sign, name), expected in zip(names.items(), references, strict=True):
        for condition, direction in directions.items():
            hypotheses = experiment.translate_lines("cocoa", sources, direction, sign)
            labels = list(map(classify_formality, hypotheses, *references, strict=True))
            matched_count = len(labels) - labels.count(None)
            rows.append([
                name,
                condition,
                format_proportion(labels.count(name), matched_count),
                f"{100 * matched_count / len(labels):.1f}",
                format_chrf(hypotheses, remove_annotations(expected)),
            ])  # fmt: skip
    differing_count = sum(map(str.__ne__, *references, strict=True))
    print(f"\n{len(sources)} lines, of which {differing_count} have two different references")
    header = ["Requested", "Direction", "Matched accuracy %", "Coverage %", "chrF"]
    print_markdown_table(header, rows)


def remove_annotations(lines: list[str]) -> list[str]:
    return [re.sub(r"\[/?F\]", "", line) for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--language", choices=LANGUAGE_NAMES, default="fr")
    parser.add_argument("--tasks", default="gender,formality")
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    experiment = Experiment(options)
    for task in options.tasks.split(","):
        {"gender": measure_gender, "formality": measure_formality}[task](experiment)


if __name__ == "__main__":
    main()
