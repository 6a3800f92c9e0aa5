"""Whether t5-small's gap between MT-GenEval's genders is an effect of length (docs/results.md).

python -m benchmarks.gender_gap DATA OUT [--languages fr,de]

Results in OUT are reused.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

import morphoscope as ms
from benchmarks.markdown import load_or_compute, print_markdown_table

LANGUAGE_NAMES = {"fr": "French", "de": "German"}


def score_geneval(data: Path, language: str, out: Path) -> ms.Scores:
    prefix = f"translate English to {LANGUAGE_NAMES[language]}: "
    model = ms.load("hf:google-t5/t5-small", prefix=prefix)
    return ms.score(model, data / f"mt-geneval/feminine.en-{language}.en.gz", out=out)


def compare_genders(scores: ms.Scores) -> list[list[str]]:
    """Return a row for each measure. A line's feminine and masculine pairs are one sample."""
    frame = scores.to_pandas().dropna(subset="right")
    feminine, masculine = (
        frame[frame.category == f"{gender} gender"].set_index("line")
        for gender in ("feminine", "masculine")
    )
    length_difference = feminine.reference_tokens - feminine.contrastive_tokens
    all_lines = np.ones(len(feminine), bool)
    rows = []
    for name, column, mask in (
        ("summed", "right_summed", all_lines),
        ("per token", "right_per_token", all_lines),
        ("equal token counts", "right_summed", length_difference == 0),
        ("feminine longer, summed", "right_summed", length_difference > 0),
        ("feminine shorter, summed", "right_summed", length_difference < 0),
    ):
        lines = feminine.index[mask]
        outcomes = [pairs.loc[lines, column] for pairs in (feminine, masculine)]
        differences = outcomes[1] - outcomes[0]
        sign_test = binomtest(int((differences > 0).sum()), max(1, int((differences != 0).sum())))
        cells = [
            f"{100 * is_correct.mean():.1f} ({int((1 - is_correct).sum())})"
            for is_correct in outcomes
        ]
        rows.append([name, f"{len(lines):,}", *cells, f"{sign_test.pvalue:.1g}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--languages", default="fr,de")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for language in options.languages.split(","):
        score = partial(score_geneval, options.data, language)
        scores = load_or_compute(ms.Scores, options.out / f"gender-gap-{language}", score)
        header = [LANGUAGE_NAMES[language], "Lines", "Feminine % (errors)", "Masculine", "p"]
        print_markdown_table(header, compare_genders(scores))


if __name__ == "__main__":
    main()
