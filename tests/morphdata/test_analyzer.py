"""The analyzer's interface, language discovery, and the example of docs/languages.md."""

import importlib
import re
import sys
from itertools import islice

import pytest

import morphdata.languages
from morphdata.analysis import Analyzer
from morphdata.errors import InputError
from morphdata.files.text import read_lines
from morphdata.languages.base import Language, get_language
from morphdata.languages.discovery import list_language_codes
from tests.helpers import synthetic_language
from tests.helpers.commands import ROOT, SAMPLE_DIRECTORY

MANUAL = (ROOT / "docs/languages.md").read_text("utf-8")
*EXAMPLE_MODULES, EXAMPLE_SCRIPT = re.findall(r"(?s)```python\n(.*?)```", MANUAL)
(EXAMPLE_OUTPUT,) = re.findall(r"(?s)```text\n(.*?)```", MANUAL)
FRENCH_LINES = ["Le rapport des commissions est  important.", "", "J’étais ici.", "je suis ici ."]


@pytest.fixture
def add_language_file(tmp_path, monkeypatch):
    """Return a function that writes a file into a second directory of the package's path."""
    directory = tmp_path / "languages"
    directory.mkdir()
    monkeypatch.setattr(
        morphdata.languages, "__path__", [*morphdata.languages.__path__, str(directory)]
    )

    def write_file(name, content):
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(content, "utf-8")
        importlib.invalidate_caches()

    yield write_file
    for name in [name for name in sys.modules if name.startswith("morphdata.languages.pt")]:
        del sys.modules[name]
    vars(morphdata.languages).pop("pt", None)


def test_documented_directory_changes_tokens_agreements_and_pairs(
    add_language_file, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLE_SCRIPT, {})
    baseline = capsys.readouterr().out.splitlines()
    assert baseline[-2:] == ["Ela vende-os .", "determiner-noun gender: O casa é branca."]

    for source in EXAMPLE_MODULES:
        add_language_file(re.match("# morphdata/languages/(.*)", source)[1], source)
    exec(EXAMPLE_SCRIPT, {})
    assert capsys.readouterr().out == EXAMPLE_OUTPUT
    assert get_language("Portuguese").contract("em", "as") == "nas"


def test_language_module_without_a_subclass_is_rejected(add_language_file):
    add_language_file("pt/__init__.py", "")
    add_language_file("pt/language.py", "from morphdata.languages.base import Language")
    with pytest.raises(TypeError, match="defines 0 subclasses of Language; expected 1"):
        get_language("pt")


def test_get_language_resolves_directories_aliases_and_unknown_codes():
    names = {code: get_language(code).name for code in list_language_codes()}
    expected = {"de": "German", "en": "English", "es": "Spanish", "fr": "French", "it": "Italian"}
    assert names.items() >= expected.items()
    assert {get_language(alias).name for alias in ("deu", "de-CH", "German")} == {"German"}
    for code in ("xx", "", "base"):
        assert (type(get_language(code)), get_language(code).code) == (Language, code)


@pytest.fixture(scope="module")
def french_analyzer():
    lines = [*FRENCH_LINES, *islice(read_lines(SAMPLE_DIRECTORY / "europarl.fr.gz"), 300)]
    return Analyzer.from_lines(
        lines, lexicon=SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz", language="fr"
    )


def test_analyze_returns_tags_phrases_subjects_and_agreements(french_analyzer):
    sentence, blank, *_ = french_analyzer.analyze(FRENCH_LINES)
    tokens = sentence.tokens
    assert [token.tag for token in tokens] == ["DET", "NOUN", "DET", "NOUN", "VERB", "ADJ", "PUNCT"]
    assert all(sentence.text[token.start : token.end] == token.text for token in tokens)
    assert [phrase.head.lemma for phrase in sentence.noun_phrases] == ["rapport", "commission"]
    assert [(item.head.text, item.verb.text) for item in sentence.subjects] == [("rapport", "est")]
    assert [
        (item.relation, item.controller.text, item.dependent.text, item.features)
        for item in sentence.agreements
    ] == [
        ("determiner-noun", "rapport", "Le", ("gender", "number")),
        ("determiner-noun", "commissions", "des", ("gender", "number")),
        ("subject-verb", "rapport", "est", ("number", "person")),
        ("adjective-noun", "rapport", "important", ("gender", "number")),
    ]
    assert (blank.line_number, blank.tokens, blank.agreements) == (2, [], [])
    assert list(french_analyzer.analyze([])) == []


def test_reinflect_updates_elision_unless_the_spacing_would_change(french_analyzer):
    (tokenized,) = french_analyzer.analyze(["Je suis ici ."])
    replacements = french_analyzer.reinflect(tokenized, {1: "étais"})
    assert tokenized.replace_tokens(replacements) == "J' étais ici ."
    (raw,) = french_analyzer.analyze(["J’étais ici."])
    assert french_analyzer.reinflect(raw, {1: "suis"}) is None


def test_language_without_a_directory_gets_case_agreement(tmp_path):
    _, lines = synthetic_language.generate_pairs(40, seed=0)
    analyzer = Analyzer.from_lines(
        lines, lexicon=synthetic_language.write_lexicon(tmp_path), language="xx"
    )
    (sentence,) = analyzer.analyze(["Tak albak selvek dornetk tukn templekn."])
    assert [(item.controller.text, item.dependent.text) for item in sentence.agreements] == [
        ("selvek", "Tak"),
        ("selvek", "albak"),
        ("templekn", "tukn"),
        ("selvek", "dornetk"),
    ]
    assert sentence.agreements[2].bundles == {"case=Acc|gender=Neut|number=Plur"}


def test_from_lines_rejects_text_without_words(tmp_path):
    with pytest.raises(InputError, match="lines has no words"):
        Analyzer.from_lines([""], lexicon=synthetic_language.write_lexicon(tmp_path), language="xx")
