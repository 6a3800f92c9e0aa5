"""Commands that edit words preserve every other byte, and follow the language's casing."""

import re
import subprocess
import unicodedata
from functools import cache
from itertools import cycle

import pytest

import morphoscope as ms
from ddag_morph.pipeline.correct import correct_file
from ddag_morph.pipeline.restore import restore_file
from ddag_morph.pipeline.simplify import simplify_file
from ddag_morph.pipeline.verbatim import merge_edited_lines
from ddag_morph.source import Source
from morphdata.files.text import Lines
from tests.helpers.commands import ROOT, build_command_line, read_file_lines, write_text_file

GERMAN = ROOT / "tests/stored/german"
MODEL, SOURCE = GERMAN / "ddag", Source(GERMAN / "text.en")
LAYOUTS = {
    "CRLF": lambda lines: "".join(f"{line}\r\n" for line in lines),
    "mixed endings": lambda lines: "".join(
        map(str.__add__, lines, cycle(["\r\n", "\n", "\r\r\n"]))
    ),
    "BOM, no final newline": lambda lines: "\ufeff" + "\n".join(lines),
    "lone CRs": lambda lines: "\n".join(line.replace(" ", "\r", 3) for line in lines) + "\r",
    "trailing blank lines": lambda lines: "\n".join(lines) + "\n\r\n \n",
}
COMMANDS = {
    ("corrupted", "corrected"): lambda text, output_path: correct_file(
        MODEL, SOURCE, text, output_path
    ),
    ("simplified", "restored"): lambda text, output_path: restore_file(
        MODEL, SOURCE, text, output_path
    ),
    ("text", "simplified"): lambda text, output_path: simplify_file(MODEL, text, output_path),
}


@cache
def get_lines(stem):
    if stem == "corrected":
        return ms.Inflector.load(MODEL).correct(SOURCE.text, get_lines("corrupted"))
    return read_file_lines(GERMAN / f"{stem}.de")


def encode_stored_text(stem, layout):
    return LAYOUTS[layout](get_lines(stem)).encode()


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("stems", COMMANDS, ids=["correct", "restore", "simplify"])
def test_only_the_changed_words_differ(tmp_path, stems, layout):
    (tmp_path / "in").write_bytes(encode_stored_text(stems[0], layout))
    COMMANDS[stems](tmp_path / "in", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == encode_stored_text(stems[1], layout)


@pytest.mark.slow
@pytest.mark.parametrize("input_path", ["-", "/dev/stdin"])
def test_a_pipe_keeps_its_line_endings(input_path):
    options = "--source", SOURCE.text, f"--input {input_path} --out -"
    command = build_command_line("morph-ddag", "correct", MODEL, *options)
    result = subprocess.run(
        command, input=encode_stored_text("corrupted", "CRLF"), capture_output=True, check=True
    )
    assert result.stdout == encode_stored_text("corrected", "CRLF")


@pytest.mark.slow
def test_unchanged_words_keep_decomposed_accents_and_invisible_characters():
    def respell_line(line):
        return re.sub("(?<=Kom)(?=mission)", "\u00ad", unicodedata.normalize("NFD", line))

    corrupted, expected = (
        list(map(respell_line, get_lines(stem))) for stem in ("corrupted", "corrected")
    )
    assert ms.Inflector.load(MODEL).correct(SOURCE.text, corrupted) == expected != corrupted


@pytest.mark.parametrize(
    ("original", "edited", "expected"),
    [
        ("la la\rla", "le la la", "le la\rla"),
        ("voit\rles écoles\rici", "voit l'école ici", "voit\rl'école\rici"),
        ("Komm\rbitte\rher", "Kommen Sie bitte her", "Kommen Sie\rbitte\rher"),
    ],
)
def test_a_lone_carriage_return_stays_between_its_words(original, edited, expected):
    merged = merge_edited_lines(Lines(["", original], "text"), ["", edited], keep_framing=False)
    assert list(merged) == ["", expected]


@pytest.mark.slow
def test_letter_case_follows_the_language(tmp_path):
    nouns = {"il": "iller", "ışık": "ışıklar", "kedi": "kediler"}
    rows = [f"{noun}\t{noun}\tN;SG\n{noun}\t{plural}\tN;PL" for noun, plural in nouns.items()]
    lexicon = write_text_file(tmp_path / "tur.tsv", rows)
    target = [f"{noun} {ending}" for pair in nouns.items() for noun in pair for ending in "12345"]
    source = [f"{'many' if 'r ' in line else 'one'} {line[-1]}" for line in target]
    options = {"language": "tr", "words": "nouns", "networks": False}
    ms.Inflector.train(source, target, lexicon=lexicon, **options).save(tmp_path / "model")
    inflector, text = ms.Inflector.load(tmp_path / "model"), ["İller 1", "Işıklar 2", "KEDİLER 3"]
    simplified = inflector.simplify(text)
    assert simplified == ["NOUN[İl] 1", "NOUN[Işık] 2", "NOUN[KEDİ] 3"]
    assert inflector.restore(["many 1", "many 2", "many 3"], simplified) == text
