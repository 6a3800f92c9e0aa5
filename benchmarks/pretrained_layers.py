"""Probe each layer of a pretrained model on gold labels, against a randomly initialized control.

python -m benchmarks.pretrained_layers DATA OUT [--model hf:NAME]
"""

import argparse
from functools import partial
from pathlib import Path

import morphoscope as ms
from benchmarks.markdown import load_or_compute, print_markdown_table
from probing.statistics.findings import compute_findings
from probing.statistics.systems import pool_seeds

TREEBANK = "ud/French-Sequoia/fr_sequoia-ud-{}.conllu.gz"
FEATURES = ["gender", "number", "tense"]


def probe_model(options, untrained: bool, out: Path) -> ms.Results:
    train, test = (options.data / TREEBANK.format(split) for split in ("train", "test"))
    model = ms.load(options.model, source_lang="fr", untrained=untrained)
    labels = {"conllu": train, "test_conllu": test, "features": FEATURES}
    return ms.probe(model.dump(train), test=model.dump(test), **labels, controls="none", out=out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="hf:FacebookAI/xlm-roberta-base")
    options = parser.parse_args()
    results = {
        name: load_or_compute(
            ms.Results, options.out / name, partial(probe_model, options, name == "untrained")
        )
        for name in ("trained", "untrained")
    }
    systems, rows = pool_seeds(results), []
    for layer in systems[0].layers:
        scores = [
            [system.count_by_type(name, layer).estimate().value for system in systems]
            for name in FEATURES
        ]
        rows.append([layer, *("{:.2f} ({:.2f})".format(*values) for values in scores)])
    print_markdown_table(["Layer", *FEATURES], rows)
    for finding in compute_findings(systems):
        print(f"{finding.feature}: {finding}")
    results["trained"].plot(results["untrained"]).savefig(options.out / "layers.png", dpi=150)


if __name__ == "__main__":
    main()
