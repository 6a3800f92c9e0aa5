"""`ms.evaluate`, `morph-eval` and `morph-probe compare`, from texts to stored results."""

import json
import random
import re
from dataclasses import replace

import pytest

import morphoscope as ms
from morphdata.annotation import Lexicon
from morphdata.files.text import read_lines
from morphoscope.evaluation import job
from morphoscope.evaluation.comparison import compare_translations
from morphoscope.evaluation.inputs import collect_systems, collect_texts
from tests.helpers.commands import ROOT, SAMPLE_DIRECTORY, run_command, write_text_file
from tests.helpers.synthetic_dumps import read_csv_rows
from tests.helpers.synthetic_language import generate_pairs, write_lexicon

GERMAN_LEXICON = ROOT / "tests/stored/german/model-written-german.tsv.gz"
GERMAN_REFERENCE = [
    "Die Kommission hat eine Lösung.",
    "Der Punkt ist wichtig.",
    "Das Problem ist <b>eine</b> Katastrophe.",
]
GERMAN_HYPOTHESIS = [
    "Das Kommission hat ein Lösung.",
    "Das Punkt ist wichtig.",
    "Das Problem ist <b>ein</b> Katastrophe.",
]


@pytest.fixture(scope="module")
def german_evaluation(tmp_path_factory):
    directory = tmp_path_factory.mktemp("evaluation") / "out"
    systems = {"reference": GERMAN_REFERENCE, "=<i>neuter": GERMAN_HYPOTHESIS}
    options = {"reference": GERMAN_REFERENCE, "language": "German", "lexicon": GERMAN_LEXICON}
    return ms.evaluate(systems, **options, out=directory), directory


def read_sample(language):
    return list(read_lines(SAMPLE_DIRECTORY / f"europarl.{language}.gz"))[:120]


def test_summary_has_each_system_and_feature(german_evaluation):
    evaluation, directory = german_evaluation
    frame = evaluation.to_pandas().set_index(["system", "feature"])
    assert set(frame.loc["reference"].accuracy) == {1}
    assert frame.loc["=<i>neuter", "gender"][["correct", "scored"]].tolist() == [1, 5]
    assert frame.loc["=<i>neuter", "number"].accuracy == 1
    rows = read_csv_rows(directory / "summary.csv")
    assert list(rows[0]) == list(evaluation.summary[0])
    assert rows[-1]["system"] == "'=<i>neuter"
    assert rows[0]["signature"].startswith("metric:accuracy|lang:de|lexicon:model-written-german")
    assert rows[0]["signature"] in (directory / "summary.tex").read_text()
    errors = read_csv_rows(directory / "errors.csv")
    assert [
        (row["line"], row["word"], row["other_word"], row["actual"], row["expected"])
        for row in errors
        if row["metric"] == "accuracy"
    ] == [
        ("1", "Das", "Die", "Neut", "Fem"),
        ("1", "ein", "eine", errors[1]["actual"], "Fem"),
        ("2", "Das", "Der", "Neut", "Masc"),
        ("3", "ein", "eine", errors[1]["actual"], "Fem"),
    ]


def test_the_report_highlights_errors_and_escapes_text(german_evaluation):
    page = (german_evaluation[1] / "report.html").read_text()
    assert '<mark class="error">Das</mark> <mark class="context">Punkt</mark> ist' in page
    assert '&lt;b&gt;<mark class="error">ein</mark>&lt;/b&gt;' in page
    assert "<i>" not in page and "<b>" not in page


def test_stored_results_are_read_back(german_evaluation, tmp_path):
    evaluation, directory = german_evaluation
    assert ms.Evaluation.read(directory) == evaluation
    stored = json.loads((directory / "metrics.json").read_text())
    for changes, message in [
        ({"format_version": 2}, "newer release"),
        ({"tests": [{}]}, "damaged"),
    ]:
        (tmp_path / "metrics.json").write_text(json.dumps(stored | changes))
        with pytest.raises(ms.InputError, match=message):
            ms.Evaluation.read(tmp_path)


def test_the_joined_report_adds_output_accuracy_by_system_name(german_evaluation, tmp_path):
    stored = ms.Scores.read(ROOT / "tests/stored/contrasts/score")
    pairs = [replace(pair, category="noun gender") for pair in stored.pairs]
    scores = ms.Scores(replace(stored.run, system="reference"), pairs)
    ms.write_report([scores, german_evaluation[1]], tmp_path / "report.html")
    rows = read_csv_rows(tmp_path / "report-files/answers.csv")
    assert [(row["system"], bool(row["right"]), row["right in output"][:6]) for row in rows] == [
        ("reference", True, "100.0%"),
        ("'=<i>neuter", False, "20.0% "),
    ]
    assert "Confusion matrices" in (tmp_path / "report.html").read_text()


def test_compare_finds_replaced_articles(tmp_path):
    reference = write_text_file(tmp_path / "reference", GERMAN_REFERENCE)
    output = write_text_file(tmp_path / "output", GERMAN_HYPOTHESIS)
    compare_translations(reference, [reference, output], tmp_path / "a", Lexicon(GERMAN_LEXICON))
    baseline, row = read_csv_rows(tmp_path / "a")
    assert ",".join(row) == (
        "output,BLEU,BLEU change,BLEU p,gender right,gender change,gender p,gender words,"
        "number right,number change,number p,number words"
    )
    assert (baseline["gender right"], baseline["gender change"]) == ("1.0", "")
    assert (row["gender right"], row["gender words"], row["number right"]) == ("0.2", "5", "1.0")


def test_compare_scores_all_outputs_on_the_same_words(tmp_path):
    entries = ["la la DA0FS0", "il il DA0MS0", "casa casa NCFS000", "muro muro NCMS000"]
    entries += ["nuova nuovo AQ0FS0", "nuovo nuovo AQ0MS0"]
    lexicon = Lexicon(write_text_file(tmp_path / "lexicon", entries))
    texts = {
        "reference": ["la casa nuova", "la casa nuova"],
        "correct": ["la casa nuova", "la casa nuova"],
        "incorrect": ["la casa nuovo", "il muro nuovo"],  # Another noun has its own gender.
    }
    reference, *outputs = (write_text_file(tmp_path / name, lines) for name, lines in texts.items())
    compare_translations(reference, outputs, tmp_path / "a.csv", lexicon)
    correct, incorrect = read_csv_rows(tmp_path / "a.csv")
    assert correct["gender words"] == incorrect["gender words"] != "0"
    assert float(incorrect["gender right"]) == 1 - 1 / int(incorrect["gender words"])
    assert correct["gender right"] == incorrect["number right"] == "1.0"


def test_results_depend_on_neither_blocks_nor_processes_nor_other_systems(tmp_path, monkeypatch):
    reference = generate_pairs(60, seed=0)[1]
    hypothesis = [re.sub(r"\bton\b", "tan", line) for line in reference]
    options = {"reference": reference, "language": "xa", "lexicon": write_lexicon(tmp_path)}
    expected = ms.evaluate({"a": hypothesis}, **options, jobs=1)
    gender = next(row for row in expected.summary if row["feature"] == "gender")
    assert gender["scored"] - gender["correct"] == " ".join(reference).split().count("ton") > 0
    monkeypatch.setattr(job, "_BLOCK_CHARACTERS", 2_000)
    assert ms.evaluate({"a": hypothesis}, **options, jobs=2) == expected
    measurements = ms.evaluate({"b": reference, "a": hypothesis}, **options).measurements
    assert [item for item in measurements if item.system == "a"] == expected.measurements
    assert [path.name for path in tmp_path.iterdir()] == ["lexicon.tsv"]


@pytest.mark.slow
def test_the_command_reads_standard_input_without_a_reference(tmp_path):
    reference = write_text_file(tmp_path / "reference.de", GERMAN_REFERENCE)
    options = ["--language de --lexicon", GERMAN_LEXICON, "--out", tmp_path / "out"]
    result = run_command("morph-eval", reference, "-", *options, stdin="\n".join(GERMAN_HYPOTHESIS))
    assert "Agreement errors per 1,000 words" in result.stdout
    rows = read_csv_rows(tmp_path / "out/agreement.csv")
    assert [
        (row["system"], row["errors"], row["checked"])
        for row in rows
        if row["relation"] == "determiner-noun"
    ] == [("reference.de", "0", "5"), ("stdin", "4", "5")]
    assert "accuracy" in read_csv_rows(tmp_path / "out/summary.csv")[0]


def test_equal_file_names_are_told_apart(tmp_path):
    paths = [tmp_path / name for name in ("a/x/out.de", "b/x/out.de", "c/out.de", "z.de", "z.de")]
    expected = ["a/x/out.de", "b/x/out.de", "c/out.de", "z.de (4)", "z.de (5)"]
    assert list(collect_systems(paths)) == expected
    assert collect_systems(paths[:2], ["a", "b"]) == {"a": paths[0], "b": paths[1]}


def test_a_list_of_strings_is_lines_unless_they_name_files(tmp_path):
    path = write_text_file(tmp_path / "a", ["a"])
    assert collect_texts([str(path)] * 2, "reference") == [path] * 2
    assert collect_texts([str(path), f"{path}.typo"], "reference")[1] == tmp_path / "a.typo"
    assert [text.lines for text in collect_texts(["a b", ""], "reference")] == [["a b", ""]]
    assert [text.lines for text in collect_texts([["a"], ["b"]], "reference")] == [["a"], ["b"]]


def compare_with_french(tmp_path, lines, **options):
    reference = write_text_file(tmp_path / "reference", read_sample("fr"))
    output = write_text_file(tmp_path / "output", lines)
    return compare_translations(reference, output, tmp_path / "a", overwrite=True, **options)


@pytest.mark.parametrize(
    ("edit_lines", "message"),
    [
        (lambda lines: lines[:-1], "output has only 119 lines"),
        (lambda lines: [*lines[:40], *lines[41:], ""], "the files look shifted"),
        (lambda lines: random.Random(0).sample(lines, len(lines)), "they must be parallel"),
        (lambda _: read_sample("es"), "looks like Spanish; expected French"),
    ],
)
def test_mismatched_files_are_rejected(tmp_path, edit_lines, message):
    lines = edit_lines(read_sample("fr"))
    with pytest.raises(ms.InputError, match=message):
        compare_with_french(tmp_path, lines)
    assert not (tmp_path / "a").exists()
    if len(lines) == 120:
        compare_with_french(tmp_path, lines, any_text=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "frn"}, r"looks like French \(fr\), but --language is 'frn'"),
        ({"corpus": read_sample("it")}, "corpus: looks like Italian"),
    ],
)
def test_a_wrong_language_or_corpus_is_rejected(options, message):
    lines, defaults = read_sample("fr"), {"language": "fr", "lexicon": GERMAN_LEXICON}
    with pytest.raises(ms.InputError, match=message):
        ms.evaluate(lines, reference=lines, **defaults | options)


def test_weak_systems_are_not_rejected(tmp_path):
    lines, rng = read_sample("fr"), random.Random(0)
    for output in [
        [""] * 120,
        [" ".join(rng.choices(["de", "la", "<unk>"], k=rng.randrange(1, 60))) for _ in lines],
        [" ".join(line.split()[:4]) for line in lines],
        [*lines[:50], *rng.sample(lines[80:], 25), *lines[75:]],
    ]:
        assert compare_with_french(tmp_path, output).rows[0][1] < 90


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lexicon": None}, "--lexicon is missing"),
        ({"features": "gendre"}, "no word that inflects for the feature 'gendre'"),
        ({"reference": ["", "", ""]}, "reference: has no words"),
        ({"formal": GERMAN_REFERENCE}, "--formal and --informal must be given together"),
        ({"system": ["a", "b"]}, "expected 1 distinct names"),
        ({"jobs": 0}, "jobs cannot be 0"),
    ],
)
def test_invalid_options_leave_no_output(tmp_path, options, message):
    defaults = {"reference": GERMAN_REFERENCE, "language": "de", "lexicon": GERMAN_LEXICON}
    with pytest.raises(ms.InputError, match=message):
        ms.evaluate(GERMAN_HYPOTHESIS, **defaults | options, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())
