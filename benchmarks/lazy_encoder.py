"""The tables of "The Lazy Encoder" in docs/results.md, and their significance tests."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Annotated, NamedTuple

from typer import Argument

from benchmarks.markdown import print_markdown_table
from morphdata.console import create_app, run_app
from morphdata.errors import InputError
from morphdata.report.table import PValue, format_cell
from morphdata.statistics.bootstrap import GroupCounts, run_paired_test
from morphdata.statistics.significance import apply_holm_correction
from probing.results import Results
from probing.statistics.systems import System, pool_seeds

FEATURES = "gender", "number", "tense"
LANGUAGES = "IT", "DE", "EN"
TRAINED = *LANGUAGES, "IT*", "Multitarget"
# Each encoder's directories, as `examples/lazy_encoder.sh` names them.
DIRECTORY_PATTERNS = {
    **{name: f"{name.lower()}/seed-*/{name.lower()}" for name in LANGUAGES},
    "IT*": "it_star/seed-*/it_star",
    **{f"Multitarget {name}": f"multi/seed-*/{name.lower()}" for name in LANGUAGES},
    "Untrained": "*/seed-*/untrained",
}
# Names that stand for an average.
GROUPS = {"Multitarget": [f"Multitarget {name}" for name in LANGUAGES], "Single-target": LANGUAGES}


class EncoderLayer(NamedTuple):
    """An encoder's layer or, without a layer, the baseline."""

    encoder: str
    layer: str | None


class Probes:
    """One type of probe on every encoder. The paper's probe is scored by token accuracy."""

    def __init__(self, study: Path, directory_name: str, by_token: bool):
        self.by_token, names = by_token, {}
        for name, pattern in DIRECTORY_PATTERNS.items():
            if not (paths := sorted(study.glob(f"{pattern}/{directory_name}"))):
                raise InputError(f"has no {pattern}/{directory_name}; train every system", study)
            names |= dict.fromkeys(paths, name)
        results = {str(path): Results.read(path) for path in names}
        names_by_id = {id(results[str(path)]): name for path, name in names.items()}
        systems = pool_seeds(results)
        self.systems = {names_by_id[id(system.seeds[0])]: system for system in systems}
        if len(self.systems) != len(systems):
            raise InputError("has seeds of one system with different data or options", study)

    def get_systems(self, encoder: str) -> list[System]:
        return [self.systems[name] for name in GROUPS.get(encoder, [encoder])]

    def count_correct(self, feature: str, encoder_layer: EncoderLayer) -> GroupCounts:
        count = System.count_by_token if self.by_token else System.count_by_type
        return GroupCounts.average(
            [
                count(system, feature, encoder_layer.layer)
                for system in self.get_systems(encoder_layer.encoder)
            ]
        )


def _print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}")
    print_markdown_table(header, rows)


def _format_fraction(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")


def _format_score_rows(probe_sets: Sequence[Probes], layers: Sequence[str]) -> Iterator[list[str]]:
    encoder_layers = [
        EncoderLayer(encoder, layer) for encoder in (*TRAINED, "Untrained") for layer in layers
    ]
    for encoder_layer in [EncoderLayer("IT", None), *encoder_layers]:
        group_counts = [
            probes.count_correct(feature, encoder_layer)
            for probes in probe_sets
            for feature in FEATURES
        ]
        cells = [_format_fraction(counts.mean_accuracy) for counts in group_counts]
        max_std = max(counts.seed_std or 0 for counts in group_counts)
        yield [
            *(encoder_layer if encoder_layer.layer else ("Baseline", "")),
            *cells,
            _format_fraction(max_std),
        ]


def _format_bleu_rows(default: Probes) -> Iterator[list[str]]:
    for name, system in default.systems.items():
        if system.bleu is not None:
            seeds = ", ".join(f"{seed.run.bleu:.1f}" for seed in system.seeds)
            gender = default.count_correct(
                "gender", EncoderLayer(name, system.top_layer)
            ).mean_accuracy
            yield [name, f"{system.bleu:.1f}", seeds, _format_fraction(gender)]


def _format_overlap_rows(probe_sets: Sequence[Probes]) -> Iterator[list[str]]:
    """Controls keep no predictions, so these are means on each system's own words, untested."""
    for encoder in (*TRAINED, "Untrained"):
        row = [encoder]
        for probes in probe_sets:
            column = "accuracy" if probes.by_token else "balanced_type_accuracy"
            for control in ("none", "overlap", "dummy", "dummy-overlap"):
                means = [
                    system.average_fits(column, "gender", "embedding", control)
                    for system in probes.get_systems(encoder)
                ]
                row.append("" if None in means else _format_fraction(mean(means)))
        yield row


type Contrast = tuple[str, EncoderLayer, EncoderLayer]


def _list_contrasts(layers: Sequence[str]) -> dict[str, list[Contrast]]:
    """Each question's differences: a feature, and the two encoder layers to compare."""
    embedding, first, top = layers[0], layers[1], layers[-1]

    def compare_layers(layer: str, other: str | None) -> list[Contrast]:
        return [
            (feature, EncoderLayer(name, layer), EncoderLayer(name, other))
            for feature in FEATURES
            for name in TRAINED
        ]

    def compare_encoders(features: Sequence[str], *pairs: tuple[str, str]) -> list[Contrast]:
        return [
            (feature, EncoderLayer(left, top), EncoderLayer(right, top))
            for feature in features
            for left, right in pairs
        ]

    return {
        "Claim 1: embeddings against the baseline": compare_layers(embedding, None),
        "Claim 2: the top layer against the baseline": compare_layers(top, None),
        "Claim 3: target languages": compare_encoders(
            FEATURES, ("IT", "DE"), ("DE", "EN"), ("IT", "EN")
        ),
        "Claim 4: Italian without gender": compare_encoders(
            ["gender"], ("IT", "IT*"), ("IT*", "EN")
        ),
        "Claim 5: multitarget training": compare_encoders(
            ["gender"], ("Multitarget", "Single-target")
        ),
        "Claim 7: the same target, with and without others": compare_encoders(
            ["gender"], *((f"Multitarget {name}", name) for name in LANGUAGES)
        ),
        "The untrained encoder": compare_encoders(
            FEATURES, *((name, "Untrained") for name in TRAINED)
        ),
        "Depth: the top layer against the first": compare_layers(top, first),
    }


def _format_tests(probes: Probes, contrasts: Sequence[Contrast]) -> list[str]:
    tests = [
        run_paired_test(
            *(probes.count_correct(feature, encoder_layer) for encoder_layer in encoder_layers)
        )
        for feature, *encoder_layers in contrasts
    ]
    return [
        f"{100 * difference.value:+.1f} "
        f"({100 * difference.low:+.1f} to {100 * difference.high:+.1f}), "
        f"p {format_cell(PValue(p_value))}"
        for (difference, _), p_value in zip(
            tests, apply_holm_correction([test[1] for test in tests]), strict=True
        )
    ]


def _format_test_rows(
    probe_sets: Sequence[Probes], contrasts: Sequence[Contrast]
) -> Iterator[list[str]]:
    for feature in FEATURES:
        family = [contrast for contrast in contrasts if contrast[0] == feature]
        columns = [_format_tests(probes, family) for probes in probe_sets]
        for (_, left, right), *cells in zip(family, *columns, strict=True):
            yield [feature, " − ".join(dict.fromkeys([left.encoder, right.encoder])), *cells]


app = create_app()


@app.command()
def main(study: Annotated[Path, Argument(help="The --out of examples/lazy_encoder.sh.")]) -> None:
    """Print Markdown, with differences in points. Holm's correction is per feature and column."""
    probe_sets = Probes(study, "probe", by_token=False), Probes(study, "paper-probe", by_token=True)
    names, layers = ["Default probe", "Paper's probe"], probe_sets[0].systems["IT"].layers
    columns = [f"{name}: {feature}" for name in names for feature in FEATURES]
    header = ["Encoder", "Layer", *columns, "Largest deviation over seeds"]
    _print_table("Scores", header, _format_score_rows(probe_sets, layers))
    _print_table("BLEU", ["System", "BLEU", "By seed", "Gender"], _format_bleu_rows(probe_sets[0]))
    for question, contrasts in _list_contrasts(layers).items():
        _print_table(
            question, ["Feature", "Encoder", *names], _format_test_rows(probe_sets, contrasts)
        )
    controls = "gender", "with overlap", "dummy", "with overlap"
    header = ["Encoder", *(f"{name}: {control}" for name in names for control in controls)]
    _print_table(
        "Claim 6: vocabulary overlap, on embeddings", header, _format_overlap_rows(probe_sets)
    )


if __name__ == "__main__":
    run_app(app)
