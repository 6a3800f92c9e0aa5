"""Find the attention heads of t5-small that carry the source's gender into French, and ablate them.

python -m benchmarks.gender_heads DATA OUT [--edits 60]

MT-GenEval's odd lines select the attention heads, and its even lines test their ablation. Results
in OUT are reused.
"""

import argparse
from functools import partial
from pathlib import Path

import morphoscope as ms
from benchmarks.corpora import LEXICONS
from benchmarks.markdown import load_or_compute
from morphdata.files.text import read_lines

MAX_WORD_COUNT, TOP_SITE_COUNT, ABLATED_COUNT = 14, 16, 6


def read_halves(data: Path) -> list[list[dict[str, str]]]:
    """Return the short pairs of each half. Half of the edits go in each direction."""
    genders, halves = ("masculine", "feminine"), [[], []]
    texts = [read_lines(data / f"mt-geneval/{gender}.en-fr.en.gz") for gender in genders]
    for index, sentences in enumerate(zip(*texts, strict=True)):
        if len(sentences[0].split()) <= MAX_WORD_COUNT and len({*sentences}) == 2:
            half = halves[index % 2]
            first, second = len(half) % 2, 1 - len(half) % 2
            half.append(
                {
                    "source": sentences[first],
                    "edited_source": sentences[second],
                    "lemma": str(index),
                }
                | {"value": genders[first], "changed_value": genders[second]}
            )
    return halves


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--edits", type=int, default=60)
    options = parser.parse_args()
    model = ms.load("hf:google-t5/t5-small", prefix="translate English to French: ")
    settings = {"feature": "gender", "edits": options.edits, "dimensions": 0}
    patch = partial(ms.patch, model, target_lexicon=options.data / LEXICONS["fr"], **settings)
    selection_pairs, test_pairs = read_halves(options.data)

    locate = partial(
        patch, source_pairs=selection_pairs, sites="residual,heads,mlp", top_sites=TOP_SITE_COUNT
    )
    located = load_or_compute(ms.Patches, options.out / "selection", locate)
    print(located, flush=True)
    for kind in ("positions", "heads"):
        located.plot(kind).savefig(options.out / f"{kind}.png", dpi=220)
    heads = [site for site in located.sites if site.shift and site.attention_head is not None]
    names = [site.site for site in sorted(heads, key=lambda site: -site.shift)[:ABLATED_COUNT]]
    ablate = partial(patch, source_pairs=test_pairs, sites="none", ablate=names)
    print(names, load_or_compute(ms.Patches, options.out / "ablation", ablate), sep="\n")


if __name__ == "__main__":
    main()
