import json
import re

import numpy as np
import pytest

from morphdata.report.latex import escape_latex
from probing.report import write_report
from probing.results import Results
from probing.statistics.findings import compute_findings
from probing.statistics.systems import pool_seeds
from probing.tables import tabulate_accuracy, tabulate_frequency_bins
from tests.helpers.commands import run_command, write_text_file
from tests.helpers.synthetic_dumps import (
    TYPE_COUNT,
    average_fits,
    create_synthetic_dump,
    probe_dump,
    read_csv_rows,
)

MARKUP_NAME = "=<script>$\\x$_&"


def probe_with_manifest(
    tmp_path, table, name, manifest, strength=5, seed=0, vocabulary_size=TYPE_COUNT
):
    dump = create_synthetic_dump(tmp_path / f"dump-{name}", strength=strength, noise_seed=seed)
    write_text_file(dump / "manifest.json", [json.dumps(manifest)])
    write_text_file(
        dump / "vocabulary.tsv",
        [f"{letter}{index}\t{index}" for letter in "wW" for index in range(vocabulary_size)],
    )
    return probe_dump(dump, table, tmp_path / name, layers=["planted"])


def test_findings_state_the_corrected_significance_tests(tmp_path, label_table_path):
    results = {
        "a": probe_with_manifest(tmp_path, label_table_path, "a", {"system": "good"}),
        "b": probe_with_manifest(
            tmp_path, label_table_path, "b", {"system": "poor"}, strength=2, seed=1
        ),
        "c": probe_with_manifest(
            tmp_path, label_table_path, "c", {"untrained_seed": 1}, strength=2, seed=2
        ),
    }
    systems = pool_seeds(results)
    good, poor, _, between = compute_findings(systems)
    assert [test.relation for test in good.comparisons] == ["above", "above"]
    assert [test.relation for test in poor.comparisons] == ["above", "undecided against"]
    difference = r"\(\+0\.1\d\d, \+0\.1\d\d to \+0\.2\d\d\)"
    assert re.fullmatch(
        rf"good, top layer, scores 0\.9\d\d: above poor {difference}\.", str(between)
    )
    # A finding is corrected for its own comparisons, whatever else the report holds.
    assert between.comparisons[0].corrected_p_value == between.comparisons[0].p_value
    assert min(test.corrected_p_value for test in good.comparisons) == 2 * min(
        test.p_value for test in good.comparisons
    )


def test_noise_is_undecided_against_chance(tmp_path, label_table_path):
    systems = pool_seeds(
        {"a": probe_with_manifest(tmp_path, label_table_path, "a", {}, strength=0)}
    )
    assert "undecided against chance" in str(compute_findings(systems)[0])


def test_dumps_without_model_metadata_are_not_pooled(tmp_path, label_table_path):
    results = {}
    for seed, name in enumerate("ab"):
        (tmp_path / name).mkdir()
        dump = create_synthetic_dump(tmp_path / name / "dump", strength=1, noise_seed=seed)
        results[name] = probe_dump(
            dump, label_table_path, tmp_path / name / "probe", layers=["planted"]
        )
    assert [system.name for system in pool_seeds(results)] == ["dump (a)", "dump (b)"]


@pytest.mark.slow
def test_each_system_has_its_own_baseline_where_they_differ(tmp_path, label_table_path):
    three = write_text_file(
        tmp_path / "three",
        ["word,gender", *(f"w{index},{index % 3}" for index in range(TYPE_COUNT))],
    )
    results = {
        name: probe_dump(
            create_synthetic_dump(tmp_path / f"d{name}", seed), labels, tmp_path / name, system=name
        )
        for seed, (name, labels) in enumerate({"a": label_table_path, "b": three}.items())
    }
    (panel,) = results["a"].plot(results["b"]).axes
    dotted = [line.get_ydata()[0] for line in panel.lines if line.get_linestyle() == ":"]
    assert dotted == pytest.approx([1 / 2, 1 / 3])


def test_only_seeds_of_one_model_are_pooled_and_only_shared_words_count(tmp_path, label_table_path):
    cases = {"a": ("m", 1, TYPE_COUNT), "b": ("m", 2, TYPE_COUNT), "c": ("larger", 3, 200)}
    results = {
        name: probe_with_manifest(
            tmp_path,
            label_table_path,
            name,
            {"system": "s", "model": model, "training_seed": seed},
            1,
            seed,
            vocabulary_size,
        )
        for name, (model, seed, vocabulary_size) in cases.items()
    }
    (without_third,) = tabulate_accuracy(pool_seeds({name: results[name] for name in "ab"}))
    means = [average_fits(results[name], "planted") for name in "ab"]
    assert without_third["accuracy"] == pytest.approx(np.mean(means))
    assert without_third["spread of seeds"] == pytest.approx(np.std(means, ddof=1))
    pooled, other = tabulate_accuracy(pool_seeds(results))
    assert (pooled["system"], other["system"]) == ("s (a)", "s (c)")
    assert pooled["words"] == other["words"] < without_third["words"] / 2
    assert len(pool_seeds({"a": results["a"], "again": results["a"]})) == 2
    bins = {row["times seen"]: row["types"] for row in tabulate_frequency_bins(pool_seeds(results))}
    assert (
        bins.keys() == {"0–99", "100–499"} and bins["0–99"] <= 50
    )  # Each type is counted in both its spellings.


@pytest.mark.slow
def test_a_series_is_plotted_over_updates(tmp_path, label_table_path):
    (tmp_path / "series").mkdir()
    for update, strength, loss in ((0, 0, None), (20, 1, 7.5), (100, 5, 4.0)):
        dump = create_synthetic_dump(tmp_path / f"series/update-{update}", strength=strength)
        write_text_file(dump / "manifest.json", [json.dumps({"validation_loss": loss})])
    probe_dump(
        tmp_path / "series", label_table_path, tmp_path / "o", layers=["planted"], top_units=[2]
    )
    write_report([tmp_path / "o"], tmp_path / "r.html")
    rows = read_csv_rows(tmp_path / "r-files/training.csv")
    assert [(row["update"], row["validation loss"]) for row in rows] == [
        ("0", ""),
        ("20", "7.5"),
        ("100", "4.0"),
    ]
    curve = [float(row["accuracy"]) for row in rows]
    (last,) = read_csv_rows(tmp_path / "r-files/accuracy.csv")
    assert curve == sorted(curve) and curve[-1] == pytest.approx(float(last["accuracy"]))


@pytest.mark.slow
def test_report_is_self_contained_and_escapes_user_text(tmp_path, label_table_path):
    bleu = '[{"name": "chrF2", "score": 1}, {"name": "BLEU", "score": 32.6}]'
    for seed, name in enumerate([MARKUP_NAME, "_plain"]):
        options = [
            f"--features gender --splits 2 --c 1 --system {name} --labels",
            label_table_path,
            "--scores",
        ]
        options += [write_text_file(tmp_path / "bleu.json", [bleu]), "--out", tmp_path / f"o{seed}"]
        run_command(
            "morph-probe", "run", create_synthetic_dump(tmp_path / f"d{seed}", seed), *options
        )
    assert Results.read(tmp_path / "o0").fits[0].system == MARKUP_NAME
    run_command(
        "morph-probe", "report", tmp_path / "o0", tmp_path / "o1", "--out", tmp_path / "r.html"
    )
    page, files = (tmp_path / "r.html").read_text(encoding="utf-8"), tmp_path / "r-files"
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 5
    assert len(list(files.glob("*.pdf"))) == len(list(files.glob("*.png"))) == 5
    assert {path.stem for path in files.glob("*.csv")} == {
        path.stem for path in files.glob("*.tex")
    }
    assert "<script" not in page and "&lt;script&gt;" in page
    assert "<td>32.6</td>" in page and "not directly comparable" in page
    assert read_csv_rows(files / "systems.csv")[0]["system"] == f"'{MARKUP_NAME}"
    assert escape_latex(MARKUP_NAME) == r"=\textless{}script\textgreater{}\$\textbackslash{}x\$\_\&"
    assert escape_latex(MARKUP_NAME) in (files / "accuracy.tex").read_text()
