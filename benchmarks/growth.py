"""The time of each command and Python call on one line, on a usual input and on ten times that.

python -m benchmarks.growth DEMO_DIRECTORY [--sizes 1,400,4000] [--only commands|calls]

DEMO_DIRECTORY is from `make demo`, and the text is the start of the bundled sample. A cell is `-`
if the input is rejected as too short, or if an earlier step has rejected it.
"""

import sys
import tempfile
import time
from argparse import ArgumentParser
from collections import defaultdict
from itertools import islice
from pathlib import Path

import morphoscope as ms
from benchmarks.markdown import print_markdown_table
from benchmarks.measure import measure_command
from morphdata.files.text import read_lines, write_lines

SAMPLE = Path(__file__).parents[1] / "examples/data"
LEXICONS = {
    "fr": SAMPLE / "lefff-excerpt.mlex.gz",
    "it": SAMPLE / "apertium-italian.tsv.gz",
    "es": SAMPLE / "apertium-excerpt.tsv.gz",
}
MODEL, INFLECTOR = (
    "{demo}/fr-it/checkpoint_best.pt --data {demo}/data-bin",
    "{demo}/morphology/model",
)
# `{0}/NAME` is the input, or the output of the earlier command NAME.
COMMANDS = {
    "morph-corpus intersect": "{0}/fr.fr {0}/it.it {0}/fr.fr {0}/en.en",
    "morph-corpus prepare": "{0}/fr.fr {0}/it.it --valid-size 20 --test-size 20",
    "morph-corpus tokenize": "{0}/fr.fr",
    "morph-corpus degender": "--input {0}/it.it --lexicon {it}",
    "morph-dump": f"{MODEL} --input {{0}}/fr.fr",
    "morph-probe run": "{0}/morph-dump --lexicon {fr} --features gender,number",
    "morph-probe report": "{0}/morph-probe-run",
    "morph-probe erase": "{0}/morph-dump --lexicon {fr} --feature gender",
    "morph-probe to-neurox": "{0}/morph-dump",
    "morph-probe from-neurox": "{0}/morph-probe-to-neurox",
    "morph-contrast pairs": "--source {0}/fr.fr --target {0}/it.it --lexicon {it} --language it",
    "morph-contrast score": f"{MODEL} --pairs {{0}}/morph-contrast-pairs",
    "morph-contrast translate": f"{MODEL} --input {{0}}/fr.fr",
    "morph-contrast patch": f"{MODEL} --input {{0}}/fr.fr --lexicon {{fr}} --feature number "
    "--dimensions 0",
    "morph-contrast steer": f"{MODEL} --source {{0}}/fr.fr --positive {{0}}/it.it "
    "--negative {0}/morph-corpus-degender --steps 30",
    "morph-contrast report": "{0}/morph-contrast-score",
    "morph-eval": "{0}/morph-corpus-degender --reference {0}/it.it --language it --lexicon {it}",
    "morph-ddag train": "--source {0}/en.en --target {0}/es.es --lexicon {es} --no-networks",
    "morph-ddag simplify": f"{INFLECTOR} --input {{0}}/es.es",
    "morph-ddag restore": f"{INFLECTOR} --source {{0}}/en.en --input {{0}}/morph-ddag-simplify",
    "morph-ddag correct": f"{INFLECTOR} --input {{0}}/es.es",
    "morph-smt train": "--source {0}/fr.fr --target {0}/it.it",
    "morph-smt translate": "{0}/morph-smt-train --input {0}/fr.fr",
}


def time_commands(demo, directory):
    """Yield each command's name and cell."""
    for name, template in COMMANDS.items():
        arguments = [item.format(directory, demo=demo, **LEXICONS) for item in template.split()]
        try:
            output_path = directory / name.replace(" ", "-")
            result = measure_command([*name.split(), *arguments, "--out", output_path])
            yield name, f"{result.seconds:.1f} s, {result.gigabytes:.2f} GB"
        except SystemExit as error:
            if "Traceback" in str(error):
                raise
            print(error, file=sys.stderr)
            yield name, "-"


def time_calls(demo, directory):
    """Yield each call's name and cell. A call reads the earlier calls' results by their names."""
    fr, it, en, es = (
        list(read_lines(directory / f"{code}.{code}")) for code in ("fr", "it", "en", "es")
    )
    results = {}
    calls = {
        "load": lambda: ms.load(demo / "fr-it/checkpoint_best.pt", data=demo / "data-bin"),
        "Model.dump": lambda: results["load"].dump(fr),
        "Model.translate": lambda: results["load"].translate(fr),
        "probe": lambda: ms.probe(
            results["Model.dump"], lexicon=LEXICONS["fr"], features=["gender", "number"]
        ),
        "make_pairs": lambda: ms.make_pairs(fr, it, lexicon=LEXICONS["it"], language="it"),
        "score": lambda: ms.score(results["load"], results["make_pairs"]),
        "write_report": lambda: ms.write_report(results["score"], directory / "report.html"),
        "evaluate": lambda: ms.evaluate(
            {"a": results["Model.translate"]}, reference=it, language="it", lexicon=LEXICONS["it"]
        ),
        "Inflector.load": lambda: ms.Inflector.load(demo / "morphology/model"),
        "Inflector.simplify": lambda: results["Inflector.load"].simplify(es),
        "Inflector.restore": lambda: results["Inflector.load"].restore(
            en, results["Inflector.simplify"]
        ),
        "Inflector.correct": lambda: results["Inflector.load"].correct(en, es),
    }
    for name, call in calls.items():
        start_time = time.perf_counter()
        try:
            results[name] = call()
            yield name, f"{time.perf_counter() - start_time:.1f} s"
        except (ms.InputError, KeyError) as error:
            print(name, repr(error), file=sys.stderr)
            yield name, "-"


def main():
    timers = {"commands": time_commands, "calls": time_calls}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("demo", type=Path)
    parser.add_argument("--sizes", default="1,400,4000")
    parser.add_argument("--only", choices=timers)
    arguments = parser.parse_args()
    sizes = list(map(int, arguments.sizes.split(",")))
    for title in [arguments.only] if arguments.only else timers:
        cells = defaultdict(list)
        for size in sizes:
            with tempfile.TemporaryDirectory() as directory:
                for code in ("fr", "it", "en", "es"):
                    lines = islice(read_lines(SAMPLE / f"europarl.{code}.gz"), size)
                    write_lines(Path(directory, f"{code}.{code}"), lines)
                for name, cell in timers[title](arguments.demo, Path(directory)):
                    cells[name].append(cell)
                    print(size, name, cell, file=sys.stderr, flush=True)
        rows = [[f"`{name}`", *row] for name, row in cells.items()]
        print_markdown_table([title.title(), *(f"Lines: {size:,}" for size in sizes)], rows)


if __name__ == "__main__":
    main()
