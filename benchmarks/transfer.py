"""Train probes on each of four languages and test them on all, with the parallel PUD treebanks.

python -m benchmarks.transfer DATA OUT [--model hf:NAME] [--sentences N]
"""

import argparse
from functools import cache, partial
from pathlib import Path

import morphoscope as ms
from benchmarks.markdown import load_or_compute, print_markdown_table
from morphdata.files.text import read_lines

LANGUAGES = {"de": "German", "en": "English", "es": "Spanish", "fr": "French"}
LAYERS = ["embedding", "encoder.8", "encoder.12"]


def dump_treebanks(options) -> tuple[dict[str, Path], dict[str, Path]]:
    """Return the dumps and the CoNLL-U files of each treebank's first sentences."""
    load_model = cache(partial(ms.load, options.model))
    dumps = {code: options.out / f"dump-{code}" for code in LANGUAGES}
    treebanks = {code: options.out / f"{code}.conllu" for code in LANGUAGES}
    options.out.mkdir(parents=True, exist_ok=True)
    for code, name in LANGUAGES.items():
        if not dumps[code].exists():
            lines = read_lines(options.data / f"ud/{name}-PUD/{code}_pud-ud-test.conllu.gz")
            sentences = "\n".join(lines).split("\n\n")[: options.sentences]
            treebanks[code].write_text("\n\n".join([*sentences, ""]), encoding="utf-8")
            load_model().dump(treebanks[code], dumps[code], layers=LAYERS)
    return dumps, treebanks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="hf:FacebookAI/xlm-roberta-base")
    parser.add_argument("--sentences", type=int, default=300)
    options = parser.parse_args()
    dumps, treebanks = dump_treebanks(options)
    settings = {"conllu": treebanks, "features": "gender,number", "word_classes": "NOUN"}
    compute = partial(ms.probe_transfer, dumps, **settings)
    results = load_or_compute(ms.Transfer, options.out / "transfer", compute)
    cells = {
        (row.feature, row.train_language, row.test_language, row.layer): f"{row.score:.2f}"[1:]
        for row in results.scores
    }
    rows = [
        [
            f"{feature}, from {train}",
            *(
                " / ".join(filter(None, (cells.get((feature, train, test, x)) for x in LAYERS)))
                for test in LANGUAGES
            ),
        ]
        for feature, train in dict.fromkeys(key[:2] for key in cells)
    ]
    print_markdown_table(["Probe", *LANGUAGES], rows)
    print("", *results.notes(), sep="\n")
    print("Widest interval:", max(row.score_high - row.score_low for row in results.scores))


if __name__ == "__main__":
    main()
