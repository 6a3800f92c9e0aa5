import json
import shutil

import joblib
import numpy as np
import pytest
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

from morphdata.annotation.labels import TokenLabels
from morphdata.errors import InputError
from probing.api import probe
from probing.samples import DumpSamples, FeatureSamples
from probing.settings import Settings
from probing.splits import NEITHER, Split
from probing.statistics.systems import pool_seeds
from probing.study import run_study
from probing.tables import tabulate_controls
from tests.helpers.commands import (
    ROOT,
    SAMPLE_DIRECTORY,
    read_directory_files,
    read_file_lines,
    run_command,
    write_minimal_dump,
    write_text_file,
)
from tests.helpers.synthetic_dumps import (
    TYPE_COUNT,
    average_fits,
    create_synthetic_dump,
    probe_dump,
    read_csv_rows,
)

LEFFF = SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz"


@pytest.mark.slow
def test_probe_recovers_an_injected_signal_and_scores_chance_on_random_type_vectors(
    tmp_path, label_table_path
):
    train, test = (
        create_synthetic_dump(tmp_path / "train"),
        create_synthetic_dump(tmp_path / "test", seed=1),
    )
    options = "--features gender,tense --out"
    output = run_command(
        "morph-probe",
        "run",
        train,
        "--test",
        test,
        "--labels",
        label_table_path,
        options,
        tmp_path / "o",
    )
    assert "planted" in output.stdout
    rows = read_csv_rows(tmp_path / "o/results.csv")
    assert len(rows) == 2 * 2 * 3 * 5

    def average_column(column, *key):
        selected = [row for row in rows if (row["layer"], row["feature"], row["control"]) == key]
        return np.mean([float(row[column]) for row in selected])

    assert average_column("accuracy", "planted", "gender", "none") > 0.98
    assert average_column("accuracy", "planted", "tense", "none") > 0.98
    assert average_column("majority", "planted", "gender", "none") == pytest.approx(0.75, abs=0.03)
    assert average_column("balanced_accuracy", "memorable", "gender", "none") == pytest.approx(
        0.5, abs=0.04
    )
    assert average_column("balanced_accuracy", "memorable", "tense", "none") == pytest.approx(
        1 / 3, abs=0.04
    )
    assert average_column("balanced_accuracy", "memorable", "gender", "dummy") == pytest.approx(
        0.5, abs=0.04
    )


def test_fixed_c_matches_scikit_learn_on_the_stored_split(tmp_path, label_table_path):
    dump = create_synthetic_dump(tmp_path / "dump")
    (fit,) = probe_dump(dump, label_table_path, tmp_path / "o", layers=["memorable"], splits=1).fits
    side = {row["word"]: row["side"] for row in read_csv_rows(tmp_path / "o/splits.csv")}
    ids = np.load(dump / "memorable.index.npy")
    vectors, gold = np.load(dump / "memorable.npy")[ids].astype(float), ids % 4 > 0
    held_out = np.array([side[f"w{index}"] == "test" for index in ids])
    reference = LogisticRegression(alpha=1, tol=1e-8, max_iter=5000).fit(
        vectors[~held_out], gold[~held_out]
    )
    assert (fit.n_train, fit.n_test) == ((~held_out).sum(), held_out.sum())
    assert fit.accuracy == pytest.approx(
        reference.score(vectors[held_out], gold[held_out]), abs=0.003
    )
    assert fit.majority == gold[held_out].mean()


def test_split_sides_are_independent_of_the_dump(tmp_path, label_table_path):
    sides = []
    for seed in (0, 1):
        probe_dump(
            create_synthetic_dump(tmp_path / f"d{seed}", seed),
            label_table_path,
            tmp_path / f"o{seed}",
            layers=["planted"],
        )
        rows = read_csv_rows(tmp_path / f"o{seed}/splits.csv")
        sides.append({(row["split"], row["word"].lower()): row["side"] for row in rows})
        assert len(sides[-1]) == len(rows)
    assert all(sides[0][key] == sides[1][key] for key in sides[0].keys() & sides[1].keys())
    assert (
        len(
            {
                tuple(side for (split, _), side in sides[0].items() if split == index)
                for index in "01234"
            }
        )
        == 5
    )


def test_out_of_vocabulary_words_are_excluded(tmp_path, label_table_path):
    dump = create_synthetic_dump(tmp_path / "dump")
    write_text_file(dump / "vocabulary.tsv", [f"w{index}\t1" for index in range(TYPE_COUNT)])
    (fit,) = probe_dump(dump, label_table_path, tmp_path / "o", layers=["planted"], splits=1).fits
    assert fit.n_train + fit.n_test == (dump / "words.txt").read_text().count("w")


def truncate_layer(dump):
    (dump / "planted.npy").write_bytes((dump / "planted.npy").read_bytes()[:-4])


def fill_with_nan(dump):
    np.save(dump / "planted.npy", np.full((4000, 3), np.nan))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (truncate_layer, "planted.npy: is missing, truncated"),
        (fill_with_nan, "NaN"),
        (
            lambda dump: np.save(dump / "planted.npy", np.zeros((3999, 3))),
            "3999 rows, but words.txt has 4000",
        ),
        (lambda dump: np.save(dump / "planted.npy", np.full((4000, 1), {})), "not a NumPy array"),
        (lambda dump: np.save(dump / "memorable.index.npy", np.full(4000, -1)), "one row number"),
        (
            lambda dump: write_text_file(dump / "manifest.json", ['{"layers": ["gone"]}']),
            "gone.npy: is missing",
        ),
        (
            lambda dump: write_text_file(dump / "manifest.json", ['{"format_version": 2}']),
            "format version 2",
        ),
    ],
)
def test_a_corrupted_dump_is_rejected(tmp_path, label_table_path, corrupt, message):
    corrupt(dump := create_synthetic_dump(tmp_path / "dump"))
    with pytest.raises(InputError, match=message):
        probe_dump(dump, label_table_path, tmp_path / "o")
    assert sorted(tmp_path.iterdir()) == [dump, label_table_path]


def test_dumps_of_two_models_are_rejected(tmp_path, label_table_path):
    for name in "ab":
        write_text_file(
            create_synthetic_dump(tmp_path / name) / "manifest.json",
            [json.dumps({"checkpoint_hash": name})],
        )
    with pytest.raises(InputError, match="must come from one model"):
        probe_dump(tmp_path / "a", label_table_path, tmp_path / "o", test=tmp_path / "b")


@pytest.mark.slow
def test_single_class_and_absent_features_are_rejected(tmp_path, label_table_path):
    dump, lexicon = (
        create_synthetic_dump(tmp_path / "dump"),
        write_text_file(tmp_path / "lefff", ["x\tnc\tx\tms"]),
    )
    with pytest.raises(InputError, match=r"constant has only one class \(same\)"):
        probe_dump(dump, label_table_path, tmp_path / "o", features=["constant"])
    error = run_command(
        "morph-probe",
        "run",
        dump,
        "--lexicon",
        lexicon,
        "--out",
        tmp_path / "o",
        expect_success=False,
    )
    assert "lefff: has no feature gender" in error.stderr
    assert not (tmp_path / "o").exists()


def test_fits_are_independent_of_test_data(tmp_path, label_table_path):
    """Changing the test side's vectors and the test text leaves the fitted probes unchanged."""
    dump, options = (
        create_synthetic_dump(tmp_path / "d", strength=1),
        {"c": None, "layers": ["planted"], "splits": 1},
    )
    before = probe_dump(
        dump, label_table_path, tmp_path / "a", controls=["code"], top_units=[3], **options
    ).fits
    side = {row["word"]: row["side"] for row in read_csv_rows(tmp_path / "a/splits.csv")}
    vectors, words = np.load(dump / "planted.npy"), (dump / "words.txt").read_text().lower().split()
    vectors[[side[word] == "test" for word in words]] *= -1
    np.save(dump / "planted.npy", vectors)
    test = create_synthetic_dump(tmp_path / "t", seed=3)
    after = probe_dump(
        dump, label_table_path, tmp_path / "b", test, controls=["code"], top_units=[3], **options
    ).fits
    assert after[0].c == before[0].c and after[0].accuracy != before[0].accuracy
    assert after[0].objective == pytest.approx(before[0].objective, rel=1e-5)
    assert after[0].code_bits == pytest.approx(before[0].code_bits, rel=1e-3)
    first, second = (
        [row["unit"] for row in read_csv_rows(tmp_path / name / "units.csv")] for name in "ab"
    )
    assert first[:3] == second[:3]


@pytest.mark.slow
def test_default_probe_is_invariant_to_scale_and_token_frequency(tmp_path, label_table_path):
    def get_scores(name, scale=1, repeats=0):
        dump = create_synthetic_dump(tmp_path / name, strength=1.5)
        states, lines = np.load(dump / "planted.npy"), read_file_lines(dump / "words.txt")
        word = lines[0].split()[0]
        copies = np.repeat(
            states[[token == word for token in " ".join(lines).split()]], repeats, axis=0
        )
        lines.append(" ".join([word] * len(copies)))
        rows = np.vstack([states, copies]) * scale
        dump = write_minimal_dump(tmp_path / f"{name}-dump", lines, planted=rows)
        fits = probe_dump(dump, label_table_path, tmp_path / f"{name}-probe", c=None).fits
        return [fit.balanced_type_accuracy for fit in fits]

    expected = get_scores("reference")
    assert 0.7 < np.mean(expected) < 0.85
    for name, scale in {"small": 0.01, "imbalanced": np.geomspace(1e-3, 1e3, 24)}.items():
        assert get_scores(name, scale) == pytest.approx(expected, abs=0.003)
    assert get_scores("frequent", repeats=2000) == pytest.approx(expected, abs=0.01)


def test_default_probe_matches_scikit_learn_on_standardized_weighted_states(
    tmp_path, label_table_path
):
    dump = create_synthetic_dump(tmp_path / "d", strength=1)
    (fit,) = probe_dump(
        dump, label_table_path, tmp_path / "o", layers=["planted"], splits=1, c=None
    ).fits
    side = {row["word"]: row["side"] for row in read_csv_rows(tmp_path / "o/splits.csv")}
    ids, states = np.load(dump / "memorable.index.npy"), np.load(dump / "planted.npy")
    train_mask, gold = np.array([side[f"w{index}"] == "train" for index in ids]), ids % 4 > 0
    type_weights = 1 / np.bincount(ids)[ids]
    states = (
        StandardScaler()
        .fit(states[train_mask], sample_weight=type_weights[train_mask])
        .transform(states)
    )
    classifier = LogisticRegression(alpha=1 / fit.c, class_weight="balanced", tol=1e-8)
    classifier.fit(states[train_mask], gold[train_mask], sample_weight=type_weights[train_mask])
    predicted = classifier.predict(states[~train_mask])
    expected = balanced_accuracy_score(
        gold[~train_mask], predicted, sample_weight=type_weights[~train_mask]
    )
    assert fit.balanced_type_accuracy == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("c", [1, None])
def test_selectivity_is_zero_on_noise(tmp_path, c):
    rows = [f"w{index},{'abbbbbbbbc'[index % 10]}" for index in range(TYPE_COUNT)]
    imbalanced = write_text_file(tmp_path / "imbalanced", ["word,gender", *rows])
    dump, options = (
        create_synthetic_dump(tmp_path / "d", strength=0),
        {"controls": ["shuffled"], "c": c},
    )
    results = probe_dump(dump, imbalanced, tmp_path / "o", layers=["planted"], **options)
    assert average_fits(results, "planted", "shuffled", "majority") == pytest.approx(0.8, abs=0.04)
    (row,) = tabulate_controls(pool_seeds({"": results}))
    assert row["selectivity"] == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(
    "spellings",
    [
        ("ilk{}", "İlk{}", "İLK{}"),
        ("ışık{}", "Işık{}", "IŞIK{}"),
        ("οδός{}", "ΟΔΟΣ{}"),
        ("été{}", "Eté{}"),
    ],
)
def test_a_word_is_on_one_side_in_every_letter_case(tmp_path, spellings):
    words = [[spelling.format(index) for spelling in spellings] for index in range(300)]
    lines, labels = (
        [" ".join(forms) for forms in words],
        np.random.default_rng(0).integers(2, size=300),
    )
    dump = write_minimal_dump(
        tmp_path / "d", lines, layer=np.eye(300).repeat(len(spellings), axis=0)
    )
    tokens = write_text_file(
        tmp_path / "labels", [f"{label} " * len(spellings) for label in labels]
    )
    results = run_study(dump, TokenLabels(tokens), tmp_path / "o", Settings(c=1, controls=[]))
    assert average_fits(results, "layer", column="balanced_accuracy", feature="label") == 0.5


@pytest.mark.slow
def test_present_default_features_are_probed_and_absent_ones_reported(tmp_path, label_table_path):
    options = ["--labels", label_table_path, "--layers planted --splits 1 --out", tmp_path / "o"]
    output = run_command(
        "morph-probe", "run", create_synthetic_dump(tmp_path / "d"), *options
    ).stdout
    assert {row["feature"] for row in read_csv_rows(tmp_path / "o/results.csv")} == {
        "gender",
        "tense",
    }
    seen = set(np.load(tmp_path / "d/memorable.index.npy"))
    feminine = sum(index % 4 == 0 for index in seen)
    assert "Not probed: number" in output and f"f {feminine}, m {len(seen) - feminine}" in output


def test_dumps_of_two_dictionaries_are_rejected(tmp_path, label_table_path):
    for name, order in (("a", 1), ("b", -1)):
        words = [f"w{index}\t1" for index in range(TYPE_COUNT)][::order]
        write_text_file(create_synthetic_dump(tmp_path / name) / "vocabulary.tsv", words)
    with pytest.raises(InputError, match="another dictionary"):
        probe_dump(tmp_path / "a", label_table_path, tmp_path / "o", test=tmp_path / "b")


def test_controls_distinguish_memorization_from_generalization(tmp_path, label_table_path):
    selected = ["dummy", "overlap", "code"]
    results = probe_dump(
        create_synthetic_dump(tmp_path / "d"),
        label_table_path,
        tmp_path / "o",
        controls=selected,
        c=0.1,
    )
    assert (
        average_fits(results, "memorable", "dummy-overlap")
        > 0.7
        > 0.55
        > average_fits(results, "memorable", "dummy")
    )
    assert average_fits(results, "planted", "dummy-overlap") < 0.55
    assert average_fits(results, "planted", column="compression") > 4
    assert (
        average_fits(results, "memorable", column="compression") < 1.25
    )  # The prior alone gives 1.23.


def test_the_signal_unit_ranks_first(tmp_path, label_table_path):
    dump = create_synthetic_dump(tmp_path / "d")
    np.save(dump / "planted.npy", np.load(dump / "planted.npy") * [30, *[1] * 23])
    results = probe_dump(
        dump, label_table_path, tmp_path / "o", top_units=[1], layers=["planted"], splits=3
    )
    assert {
        row["unit"] for row in read_csv_rows(tmp_path / "o/units.csv") if row["rank"] == "1"
    } == {"0"}
    assert (
        average_fits(results, "planted", "top-1")
        > 0.98
        > 0.85
        > average_fits(results, "planted", "random-1")
    )


@pytest.mark.slow
def test_mlp_recovers_a_nonlinear_signal(tmp_path, label_table_path):
    dump = create_synthetic_dump(tmp_path / "d", strength=8)
    signs = np.random.default_rng(1).choice([-1, 1], (4000, 1))
    np.save(dump / "planted.npy", np.load(dump / "planted.npy") * signs)
    options = {"layers": ["planted"], "splits": 1, "c": None}
    linear, mlp = (
        probe_dump(dump, label_table_path, tmp_path / name, probe=name, **options)
        for name in ("linear", "mlp")
    )
    assert average_fits(linear, "planted") < 0.8 and average_fits(mlp, "planted") > 0.95


def test_a_lemmas_forms_share_a_side(tmp_path, label_table_path):
    dump, split_lemma_counts = create_synthetic_dump(tmp_path / "d"), {}
    for unit in ("form", "lemma"):
        probe_dump(dump, label_table_path, tmp_path / unit, split_by=unit, layers=["planted"])
        rows = read_csv_rows(tmp_path / unit / "splits.csv")
        sides = {(row["split"], int(row["word"][1:]) // 2, row["side"]) for row in rows}
        split_lemma_counts[unit] = len(sides) - len({side[:2] for side in sides})
    assert split_lemma_counts["lemma"] == 0 < split_lemma_counts["form"]


@given(st.lists(st.sets(st.text("abcé", max_size=2), min_size=1), min_size=1), st.integers(0, 9))
def test_split_keys_have_one_side_that_is_independent_of_other_types(keys, seed):
    def assign_sides(keys):
        words = DumpSamples(*[np.arange(len(keys))] * 4, {})
        names = [str(index) for index in range(len(keys))]
        return Split.from_samples(
            FeatureSamples("x", names, names, list(map(sorted, keys)), words, words), seed, 0
        ).sides

    sides = assign_sides(keys)
    assignments = {
        (key, side)
        for type_keys, side in zip(keys, sides, strict=True)
        for key in type_keys
        if side != NEITHER
    }
    assert len(assignments) == len({key for key, _ in assignments})
    assert assign_sides(keys[-1:])[0] == sides[-1]


@pytest.mark.slow
def test_shards_and_a_dask_cluster_give_the_same_files(tmp_path, label_table_path):
    dump, options = (
        create_synthetic_dump(tmp_path / "d", strength=1),
        {"c": None, "splits": 2, "system": "s"},
    )
    lines, ids = read_file_lines(dump / "words.txt"), np.load(dump / "memorable.index.npy")
    (tmp_path / "shards").mkdir()
    for index, rows in enumerate([slice(1000), slice(1000, None)]):
        shard_directory = tmp_path / f"shards/shard-{index}-of-2"
        write_minimal_dump(
            shard_directory,
            [lines[:200], lines[200:]][index],
            planted=np.load(dump / "planted.npy")[rows],
        )
        shutil.copy(dump / "memorable.npy", shard_directory)
        np.save(shard_directory / "memorable.index.npy", ids[rows])
    whole = probe_dump(dump, label_table_path, tmp_path / "whole", **options)
    sharded = probe_dump(tmp_path / "shards", label_table_path, tmp_path / "sharded", **options)
    assert whole.select("gender", "planted") == sharded.select("gender", "planted")
    assert [fit.accuracy for fit in whole.fits] == [fit.accuracy for fit in sharded.fits]
    cluster = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": None}
    with Client(**cluster) as client, joblib.parallel_config("dask"):
        probe_dump(dump, label_table_path, tmp_path / "dask", **options)
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert read_directory_files(tmp_path / "dask") == read_directory_files(tmp_path / "whole")


@pytest.mark.parametrize("sources", [{"labels": "t"}, {"lexicon": LEFFF, "conllu": "c"}])
def test_a_tagger_requires_a_lexicon_and_excludes_conllu(sources):
    with pytest.raises(InputError, match="--tagger builtin requires --lexicon"):
        probe("dump", tagger="builtin", **sources)


@pytest.mark.slow
def test_a_tagger_labels_words_that_the_lexicon_alone_leaves_ambiguous():
    options = {"lexicon": LEFFF, "features": "gender", "c": 1, "splits": 1, "controls": "none"}
    untagged, tagged = (
        probe(ROOT / "tests/stored/format-1/study/dump", tagger=tagger, **options).run
        for tagger in (None, "builtin")
    )
    untagged_count, tagged_count = (
        metadata.word_counts["gender"]["train"]["used"] for metadata in (untagged, tagged)
    )
    assert tagged_count > untagged_count and tagged.signature != untagged.signature
