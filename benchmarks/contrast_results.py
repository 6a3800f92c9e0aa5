"""The tables of docs/results.md on activation patching and contrastive accuracy.

python -m benchmarks.contrast_results DATA OUT t5
python -m benchmarks.contrast_results DATA OUT used --study DIRECTORY

DIRECTORY is from `make demo`. Results in OUT are reused.
"""

import argparse
from functools import partial
from pathlib import Path

import morphoscope as ms
from benchmarks.corpora import LEXICONS, Corpora, remove_overlap, unzip_pairs
from benchmarks.markdown import load_or_compute, print_markdown_table
from morphdata.files.text import read_lines, write_lines
from morphdata.tokenization.moses import MosesTokenizer

MAX_TOKEN_COUNT, MAX_EDIT_COUNT = 35, 500
# English marks gender only on such words, so each row is given a lemma that its two sides share.
GENDERED_WORDS = """he/she him/her his/her himself/herself mr/mrs mr/madam mr/ms sir/madam man/woman
    men/women gentleman/lady gentlemen/ladies chairman/chairwoman spokesman/spokeswoman"""


def format_accuracy(scores, group: str) -> str:
    for row in scores.summary:
        if row["by"] in ("all", "category") and row["group"] == group:
            interval = f"{100 * row['95% from']:.1f}–{100 * row['to']:.1f}"
            return f"{100 * row['accuracy']:.1f} ({interval}); {100 * row['commoner form']:.0f}"
    return ""


def show_scores(columns) -> None:
    names = sorted({pair.category for scores in columns.values() for pair in scores.pairs})
    rows = [
        [name, *(format_accuracy(scores, name) for scores in columns.values())]
        for name in [*names, "all"]
    ]
    rows.append(["pairs", *(f"{scores.summary[0]['pairs']:,}" for scores in columns.values())])
    print_markdown_table(["Category", *columns], rows)


def report_t5_accuracy(data: Path, output_directory: Path) -> None:
    scores_by_language = {}
    for language, name in (("fr", "French"), ("de", "German")):
        corpora, corpus = Corpora(data, language), output_directory / f"counted.{language}"
        write_lines(
            corpus, unzip_pairs(corpora.read_tatoeba("train") + corpora.read_europarl("train"))[1]
        )
        model = ms.load("hf:google-t5/t5-small", prefix=f"translate English to {name}: ")
        score = partial(ms.score, model, corpus=corpus)
        if not (pairs := output_directory / f"pud-{language}.jsonl").exists():
            source, target = unzip_pairs(corpora.read_pud())
            ms.make_pairs(source, target, lexicon=corpora.lexicon, language=language, out=pairs)
        scores_by_language[name] = load_or_compute(
            ms.Scores, output_directory / f"t5-pud-{language}", partial(score, pairs)
        )
    show_scores(scores_by_language)
    for name, scores in scores_by_language.items():
        print(
            name,
            *(f"{row['by']} {row['group']}: {row['accuracy']:.3f}" for row in scores.summary),
            sep="\n  ",
        )


def read_held_out_french(data: Path, text: Path) -> list[str]:
    """Short lines of Europarl that the systems were neither trained nor tuned on."""
    seen = [(line, "") for name in ("train", "valid") for line in read_lines(text / f"{name}.fr")]
    lines = remove_overlap(
        [(line, "") for line in read_lines(data / "europarl-fren/train.fr.gz")], seen
    )
    tokenized = (
        line.lower() for line in map(MosesTokenizer("fr").tokenize_line, unzip_pairs(lines)[0])
    )
    return [line for line in tokenized if line.count(" ") < MAX_TOKEN_COUNT]


def format_effect(patches, **condition) -> str:
    for row in patches.summary:
        if condition.items() <= row.items() and "shift" in row:
            flips = f"{100 * row['flips']:.1f}" if "flips" in row else "n/a"
            return f"{flips}; {row['shift']:.1f}"
    return ""


def report_patching(data: Path, output_directory: Path, study: Path) -> None:
    text, italian = study / "data-bin/text", Path(__file__).parent.parent / "examples/data"
    english = output_directory / "english.tsv"
    rows = (zip(words.split("/"), ("MASC", "FEM"), strict=True) for words in GENDERED_WORDS.split())
    write_lines(
        english,
        (f"w{index}\t{form}\tN;{tag}" for index, row in enumerate(rows) for form, tag in row),
    )
    lexicons = {"it": italian / "apertium-italian.tsv.gz", "en": english}
    lines, columns, models = read_held_out_french(data, text), {}, {}
    for language in lexicons:
        models[language] = ms.load(study / f"fr-{language}/checkpoint_best.pt", data=text.parent)
    for feature in ("gender", "number"):
        for language, model in models.items():
            target_lexicon = None if (language, feature) == ("en", "number") else lexicons[language]
            options = {
                "lexicon": data / LEXICONS["fr"],
                "feature": feature,
                "edits": MAX_EDIT_COUNT,
                "layers": ["encoder.1"],
            }
            patch = partial(ms.patch, model, lines, target_lexicon=target_lexicon, **options)
            name = f"{feature}, {language.upper()}"
            columns[name] = load_or_compute(
                ms.Patches, output_directory / f"{feature}-{language}", patch
            )
    conditions = {"Edited source": {"method": "edited source"}}
    for position in ("all", "phrase", "head", "determiner", "modifier", "rest"):
        conditions[position] = {"method": "states", "layer": "encoder.1", "position": position}
    conditions["initial state"] = {"position": "initial state"}
    for method, size in (("trained subspace", 8), ("trained subspace", 1)):
        conditions[f"{method}, {size}"] = {"method": method, "dimensions": size}
    conditions |= {name: {"method": name} for name in ("probe's direction", "difference of means")}
    table = [
        [name, *(format_effect(patches, **condition) for patches in columns.values())]
        for name, condition in conditions.items()
    ]
    print_markdown_table(["Change", *columns], table)
    for name, patches in columns.items():
        lemmas = {edit.lemma for edit in patches.edits}
        print(f"\n{name}: {len(lemmas)} lemmas.", *patches.notes()[:2], patches.summary[0])
        for measure in ("random flips", "random shift"):
            print(f"Highest {measure}:", max(row.get(measure, 0) for row in patches.summary))

    source, target = text / "test.fr", text / "test.it"
    pairs = ms.make_pairs(source, target, lexicon=lexicons["it"], language="it")
    score = partial(ms.score, models["it"], pairs, corpus=text / "train.it")
    show_scores({"IT": load_or_compute(ms.Scores, output_directory / "score-it", score)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("table", choices=["t5", "used"])
    parser.add_argument("--study", type=Path)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    if options.table == "t5":
        report_t5_accuracy(options.data, options.out)
    else:
        report_patching(options.data, options.out, options.study)


if __name__ == "__main__":
    main()
