"""`correct` on translation files, with a stub corrector that replaces every word that it can."""

import json
import sys

import pytest

import morphoscope as ms
from ddag_morph.corrector.calibration import Calibration
from ddag_morph.corrector.model import Correction
from ddag_morph.model.bundle import ModelBundle
from morphdata.analysis.analyzer import Analyzer
from morphoscope.cli.ddag import main
from tests.helpers.commands import ROOT, read_file_lines, write_text_file

GERMAN = ROOT / "tests/stored/german"
REPLACEMENTS = {"eine": "ein", "Eine": "Ein", "spielt": "spielen", "Haus": "Häuser"}
PO = 'msgid "A child."\r\nmsgstr ""\r\n"Er sieht "\r\n"eine Kind."\r\n'


class StubCorrector:
    def __init__(self, analyzer: Analyzer):
        self.analyzer, self.calibration = analyzer, Calibration(threshold=0.7)

    def attach_encoder(self, *_):
        pass

    def find_corrections(self, text, _source, min_confidence):
        words = (word for line in text.iter_word_lists() for word in line)
        return {
            index: Correction(REPLACEMENTS[word], "", ("gender",), 0.8)
            for index, word in enumerate(words)
            if word in REPLACEMENTS and (min_confidence or 0) < 0.8
        }


@pytest.fixture(scope="module")
def stored():
    return ms.Inflector.load(GERMAN / "ddag")


@pytest.fixture(scope="module")
def inflector(stored):
    corrector = StubCorrector(stored.model.scheme.get_style_analyzer([]))
    return ms.Inflector(ModelBundle(None, corrector, "stub"))


@pytest.fixture
def run_correct(inflector, monkeypatch, capsys):
    """Return a function that runs the command in this process, and returns its status and text."""
    monkeypatch.setattr(ModelBundle, "load", lambda *_, **__: inflector.bundle)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run_main(*arguments):
        monkeypatch.setattr(sys, "argv", ["morph-ddag", "correct", "model", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code, "".join(capsys.readouterr())

    return run_main


@pytest.mark.parametrize(
    "line",
    [
        "Er sieht {eine} %(eine)s ${eine} {{ eine }} :eine $eine.",
        'Er sieht <a title="eine">es</a>, `eine Kind` und <code>eine Kind</code>.',
        "Er sieht https://example.org/?a=(eine), /tmp/eine, eine.txt, eine() und --eine.",
        "Er sieht &eine Kind, ei_ne Kind, eine_datei, eine(r) und <b>k</b>eine Kind.",
        "Er sieht eine %s.",
        "Er sieht eine KIND.",
        "{names} spielt.",
        "%s heute spielt.",
        "Er sieht eine {n, plural, one {Kind} other {Kinder}}.",
        "{gender, select, eine {Er} other {Sie}}",
    ],
)
def test_code_placeholders_and_their_dependents_never_change(inflector, line):
    assert inflector.correct(None, [line], any_text=True) == [line]


@pytest.mark.parametrize(
    "line",
    [
        "Er sieht eine <b>Kind</b> mit %1$s.",
        "Hallo {name}, er sieht **eine** _Kind.",
        "Fehler:\\nEr sieht [eine Kind](https://example.org).",
        "{n, plural, one {Er sieht eine Kind} other {Er sieht # Kinder}}",
    ],
)
def test_the_text_around_syntax_is_corrected(inflector, line):
    assert inflector.correct(None, [line], any_text=True) == [line.replace("eine", "ein")]


def test_names_terms_and_low_confidence_prevent_a_change(inflector):
    lines = ["Das Haus ist eine Kind."]
    assert inflector.correct(["The Haus is a child."], lines) == ["Das Haus ist ein Kind."]
    assert inflector.correct(None, lines, protected_terms=["Eine kind", "haus"]) == lines
    assert inflector.correct(None, lines, min_confidence=0.9) == lines
    for value in (80, -0.1, float("nan")):
        with pytest.raises(ms.InputError, match="min_confidence cannot be"):
            inflector.check(None, lines, min_confidence=value)


def test_check_lists_findings_and_sets_the_exit_status(run_correct, tmp_path):
    (path := tmp_path / "de.po").write_bytes(PO.encode())
    status, output = run_correct("--input", path, "--check", "--json")
    finding = {"segment": "A child.", "line": 4, "character": 2, "before": "eine", "after": "ein"}
    finding |= {"features": ["gender"], "controller": "Kind", "confidence": 0.8}
    assert (status, json.loads(output)["findings"]) == (1, [finding])
    status, output = run_correct("--input", path, "--check", "--out", tmp_path / "out.po")
    assert f"{path}:4:2: 'eine' -> 'ein' (gender, agrees with 'Kind', confidence 0.80," in output
    assert (status, list(tmp_path.iterdir())) == (1, [path])
    assert run_correct("--input", path, "--check", "--min-confidence", 0.9)[0] == 0
    assert run_correct("--input", tmp_path / "missing.po", "--check")[0] == 2
    assert "expected --out" in run_correct("--input", path)[0]
    assert "contains its source" in run_correct("--input", path, "--source", path, "--check")[1]


def test_a_catalog_is_written_in_its_own_format(inflector, tmp_path):
    long_entry = f'\r\nmsgid "Help"\r\nmsgstr "{"Wort " * 1001}"\r\n'
    (path := tmp_path / "de.po").write_bytes((PO + long_entry).encode())
    report = inflector.correct_file(None, path, out=tmp_path / "out.po")
    assert (tmp_path / "out.po").read_bytes() == (PO.replace("eine", "ein") + long_entry).encode()
    assert [(item.segment, item.line) for item in report.skipped] == [("Help", 7)]


def test_each_segment_has_its_own_style(run_correct, tmp_path):
    source, informal = "You have a child.", "Du hast eine Kind."
    rows = ["source\ttarget\taddress", f"{source}\t{informal}", f"{source}\t{informal}\tinformal"]
    path = write_text_file(tmp_path / "a.tsv", [*rows, "You have it.\t&Du hast es."])
    outputs = "--out", tmp_path / "out.tsv", "--changes", tmp_path / "changes.csv"
    status, output = run_correct("--input", path, "--address", "formal", *outputs)
    actual = [row.split("\t")[1] for row in read_file_lines(tmp_path / "out.tsv")[1:]]
    assert actual == ["Sie haben ein Kind.", "Du hast ein Kind.", "&Du hast es."]
    assert status == 0 and ":4: left unchanged, since 'Du' is protected" in output
    changes = ["2,19,Du,Sie,", "2,22,hast,haben,", "2,27,eine,ein,0.8", "3,27,eine,ein,0.8"]
    assert read_file_lines(tmp_path / "changes.csv")[1:] == changes
    write_text_file(path, [*rows, "a\tb\tpolite"])
    assert "line 4: address cannot be 'polite'" in run_correct("--input", path, "--check")[1]


def test_python_takes_a_style_for_each_line(inflector):
    lines = ["Du hast es."] * 2
    assert inflector.correct(None, lines, address=["formal", None]) == ["Sie haben es.", lines[1]]
    with pytest.raises(ms.InputError, match="address has 1 values; expected 2"):
        inflector.correct(None, lines, address=["formal"])


@pytest.mark.slow
def test_restore_reads_json_lines_with_styles(stored, tmp_path):
    sources, simplified = (read_file_lines(GERMAN / name) for name in ("text.en", "simplified.de"))
    records = (
        json.dumps({"source": source, "target": target, "address": "informal"})
        for source, target in zip(sources, simplified, strict=True)
    )
    lines = stored.restore(None, write_text_file(tmp_path / "a.jsonl", records))
    expected = stored.restore(sources, simplified, address="informal")
    assert [json.loads(line)["target"] for line in lines] == expected
