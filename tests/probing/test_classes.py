"""Small classes, and the user's selection and merging of classes."""

import numpy as np
import pytest

import morphoscope as ms
from probing.classes import find_small_classes
from tests.helpers.commands import run_command, write_minimal_dump, write_text_file
from tests.helpers.synthetic_dumps import read_csv_rows

CLASS_SIZES = {"singular": 150, "plural": 100, "Ptan": 24}
LABELS = [name for name, size in CLASS_SIZES.items() for _ in range(size)]
WORDS = [f"w{index}" for index in range(len(LABELS))]
# Ptan has the plural's vectors, so no probe can separate the two.
VECTORS = np.random.default_rng(0).normal(size=(len(LABELS), 4))
VECTORS[:, 0] += 10 * (np.array(LABELS) == "singular")


def probe_number(**options):
    return ms.probe_arrays(VECTORS, {"number": LABELS}, WORDS, c=1, controls="none", **options)


def get_score(results):
    return results.to_pandas()["balanced_type_accuracy"].mean()


@pytest.mark.slow
def test_a_small_class_is_excluded_and_reported(tmp_path):
    results = probe_number(out=tmp_path / "probe")
    assert get_score(results) == 1
    assert results.run.small_classes == {"number": {"Ptan": 24}}
    assert results.run.word_counts["number"]["train"]["class left out"] == 24
    assert "Ptan (24)" in repr(results) and "Ptan (24)" in results._repr_html_()
    ms.write_report(tmp_path / "probe", tmp_path / "report.html")
    assert "too few word types: Ptan (24)" in (tmp_path / "report.html").read_text()
    assert "Ptan (24)" in (tmp_path / "report-files/findings.txt").read_text()
    assert read_csv_rows(tmp_path / "report-files/scores.csv")[0]["chance"] == "0.5"


def test_classes_can_be_merged_and_selected():
    merged = probe_number(merge_classes={"ptan": "Plur"})
    assert merged.run.class_sizes == {"number": {"plural": 124, "singular": 150}}
    assert not merged.run.small_classes and "merged:ptan=Plur" in merged.run.signature
    selected = probe_number(classes=["Sing", "number:Ptan"])
    assert selected.run.class_sizes == {"number": {"Ptan": 24, "singular": 150}}
    assert get_score(probe_number(classes=list(CLASS_SIZES))) < 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": "singular,plural,dual"}, "no class 'dual'.*number: Ptan, plural, singular"),
        ({"classes": "dual"}, "no class 'dual'"),
        ({"classes": "plural"}, "leave number with one class"),
        ({"merge_classes": "Dual=plural"}, "no class 'Dual'"),
        ({"merge_classes": "Ptan"}, "takes OLD=NEW"),
        ({"merge_classes": "Ptan=plural,plural=many"}, "and that again"),
    ],
)
def test_an_invalid_selection_is_rejected(options, message):
    with pytest.raises(ms.InputError, match=message):
        probe_number(**options)


def test_a_class_needs_enough_types_in_both_dumps():
    assert find_small_classes([{"a": 500, "b": 90}, {"a": 200, "b": 4}]) == {"b": 4}
    assert find_small_classes([{"a": 12, "b": 10, "c": 1}]) == {"c": 1}
    assert find_small_classes([{"a": 500, "b": 90, "c": 24}, {"a": 200, "b": 13, "c": 24}]) == {
        "c": 24
    }
    assert find_small_classes([{"a": 4, "b": 3}]) == {"a": 4, "b": 3}


def test_a_merged_class_may_name_its_feature_and_a_class_may_be_a_number():
    merged = probe_number(merge_classes={"number:Ptan": "number:many", "Plur": "many"})
    assert merged.run.class_sizes == {"number": {"many": 124, "singular": 150}}
    labels = {"size": [CLASS_SIZES[name] for name in LABELS]}
    selected = ms.probe_arrays(VECTORS, labels, WORDS, c=1, controls="none", classes=[24, 150])
    assert selected.run.class_sizes == {"size": {"150": 150, "24": 24}}
    with pytest.raises(ms.InputError, match=r"under two classes .* b \(3\)"):
        ms.probe_arrays(VECTORS, ["b"] * 3 + ["a"] * (len(WORDS) - 3), WORDS)


@pytest.mark.slow
def test_the_command_names_a_small_class(tmp_path):
    dump = write_minimal_dump(tmp_path / "dump", [" ".join(WORDS)], layer=VECTORS)
    table = write_text_file(
        tmp_path / "t", ["word,number", *map(",".join, zip(WORDS, LABELS, strict=True))]
    )
    options = "--features number --c 1 --splits 1 --any-text --labels", table
    output = run_command("morph-probe", "run", dump, *options, "--out", tmp_path / "probe").stdout
    assert "Left out of number, with too few word types: Ptan (24)." in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((VECTORS, LABELS, dict.fromkeys(WORDS)), "words must be a sequence of values, not dict"),
        ((VECTORS, LABELS, set(WORDS)), "words must be a sequence of values, not set"),
        ((VECTORS[:2], "ab", WORDS[:2]), "not a string"),
        ((VECTORS, {"number": dict(enumerate(LABELS))}, WORDS), "not dict"),
        (({}, LABELS, WORDS), "vectors is empty"),
        (([], [], []), "words is empty"),
    ],
)
def test_probe_arrays_rejects_a_container_that_does_not_yield_rows(arguments, message):
    with pytest.raises(ms.InputError, match=message):
        ms.probe_arrays(*arguments)


def test_probe_arrays_takes_generators():
    generators = iter(VECTORS), {"number": iter(LABELS)}, iter(WORDS)
    assert ms.probe_arrays(*generators, c=1, controls="none").fits == probe_number().fits
