import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from morphdata.annotation import Lexicon
from morphdata.errors import InputError
from morphdata.files.cache import CACHE_VARIABLE
from morphdata.lexicon import table_cache
from morphdata.lexicon.loading import load_lexicon
from tests.helpers.commands import SAMPLE_DIRECTORY
from tests.helpers.lexicons import describe_analyses

ROWS = ["Haus Haus N;NOM;SG", "Haus Häuser N;NOM;PL", "Maus Maus N;NOM;SG"]


@pytest.fixture
def lexicon_path(write_lexicon, monkeypatch):
    monkeypatch.setattr(table_cache, "_MIN_ENTRY_COUNT", 0)
    return write_lexicon("deu.tsv", *ROWS)


def forbid_compilation(monkeypatch):
    monkeypatch.setattr("morphdata.lexicon.compiler.read_lexicon_file", None)


@pytest.mark.parametrize("is_treebank_first", [False, True])
def test_treebank_supplies_genders_and_function_words(
    lexicon_path, write_treebank, is_treebank_first
):
    treebank = write_treebank(
        "das der DET Gender=Neut", "Haus Haus NOUN Case=Gen|Gender=Neut|Number=Sing"
    )
    index = load_lexicon([lexicon_path, str(treebank)][:: -1 if is_treebank_first else 1])
    assert [describe_analyses(index, form) for form in ("das", "Haus", "Häuser", "Maus")] == [
        ["der DET Neut"],
        ["Haus NOUN Nom Neut Sing"],
        ["Haus NOUN Nom Neut Plur"],
        ["Maus NOUN Nom Sing"],
    ]
    assert index.treebanks == [treebank]


def test_later_lexicon_takes_the_earlier_lemmas(write_lexicon):
    first = write_lexicon("first", "alto alto AQ0MS0", "alta alto AQ0FS0", "amate amare VMIP2P0")
    second = write_lexicon(
        "second", "alta alta ADJ;FEM;SG", "alta altas ADJ;FEM;PL", "amare amate V.PTCP;FEM;PL"
    )
    index = load_lexicon([first, second])
    assert index.inflect("alto", {}) == ["alto", "alta", "altas"]
    assert [len(index.analyze(form)) for form in ("alta", "amate")] == [1, 2]


def test_noun_of_both_genders_keeps_them(write_lexicon, write_treebank):
    lefff = write_lexicon("lefff", "élève nc élève s")
    index = load_lexicon([lefff, write_treebank("élève élève NOUN Gender=Masc|Number=Sing")])
    assert describe_analyses(index, "élève") == ["élève NOUN Sing"]


def test_name_and_digest_identify_all_inputs(lexicon_path, write_treebank):
    paths = [lexicon_path, write_treebank("das der DET _"), lexicon_path]
    source = Lexicon(paths)
    assert (source.name, source.input_paths) == ("deu.tsv+treebank.conllu", paths[:2])
    write_treebank("die der DET _")
    assert load_lexicon(paths).digest != source.index.digest


@pytest.mark.parametrize("lexicon", [[], "", None, 3, [["a"]], {"a": "b"}, b"a"])
def test_invalid_argument_is_rejected(lexicon):
    with pytest.raises(InputError, match=r"^target_lexicon (cannot|must) be"):
        load_lexicon(lexicon, parameter="target_lexicon")


def test_missing_file_and_unknown_encoding_are_rejected(lexicon_path):
    with pytest.raises(InputError, match="absent: cannot be read"):
        load_lexicon([lexicon_path, "absent"])
    with pytest.raises(InputError, match="encoding cannot be 'utf-9'"):
        load_lexicon(lexicon_path, "utf-9")


def test_cache_of_another_process_is_used(write_lexicon, monkeypatch):
    path = write_lexicon("large", *ROWS, *(f"a{index} a{index} N;SG" for index in range(5_000)))
    code = f"from morphdata.lexicon.loading import load_lexicon; load_lexicon({str(path)!r})"
    subprocess.run([sys.executable, "-c", code], check=True)
    forbid_compilation(monkeypatch)
    index = load_lexicon(path.rename(path.with_name("renamed")))
    assert describe_analyses(index, "Häuser") == ["Haus NOUN Nom Plur"]
    assert index.inflect("Haus", {"number": "Plur"}) == ["Häuser"]


def test_edit_with_equal_size_and_time_invalidates_the_cache(lexicon_path):
    load_lexicon(lexicon_path)
    status = lexicon_path.stat()
    lexicon_path.write_text(lexicon_path.read_text().replace("PL", "DU"))
    os.utime(lexicon_path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert describe_analyses(load_lexicon(lexicon_path), "Häuser") == ["Haus NOUN Nom Dual"]


@pytest.mark.parametrize(
    "corrupt",
    [lambda _: b"", lambda data: data[:-100], lambda data: data.replace(b"Maus", b"Laus")],
)
def test_corrupt_cache_is_rebuilt(lexicon_path, cache_directory, monkeypatch, corrupt):
    load_lexicon(lexicon_path)
    (path,) = cache_directory.glob("lexicons/*")
    path.write_bytes(corrupt(path.read_bytes()))
    assert load_lexicon(lexicon_path).inflect("Maus", {}) == ["Maus"]
    forbid_compilation(monkeypatch)
    assert load_lexicon(lexicon_path).inflect("Maus", {}) == ["Maus"]


def test_concurrent_loads_leave_one_file(lexicon_path, cache_directory):
    with ThreadPoolExecutor(4) as executor:
        counts = {index.entry_count for index in executor.map(load_lexicon, [lexicon_path] * 8)}
    assert (counts, len(list(cache_directory.glob("lexicons/*")))) == ({3}, 1)


def test_unwritable_cache_falls_back_to_the_temporary_directory(
    lexicon_path, tmp_path, monkeypatch
):
    monkeypatch.setenv(CACHE_VARIABLE, str(lexicon_path / "cache"))  # Below a regular file.
    monkeypatch.setattr("tempfile.tempdir", str(lexicon_path))
    assert load_lexicon(lexicon_path).entry_count == 3
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    load_lexicon(lexicon_path)
    forbid_compilation(monkeypatch)
    assert load_lexicon(lexicon_path).entry_count == 3


def test_cache_size_is_bounded(lexicon_path, write_lexicon, cache_directory, monkeypatch):
    monkeypatch.setattr("morphdata.files.array_cache._MAX_CACHE_BYTES", 1)
    load_lexicon(lexicon_path)
    load_lexicon(write_lexicon("other", *ROWS[:2]))
    assert len(list(cache_directory.glob("lexicons/*"))) == 1


def test_lexicons_of_different_languages_are_rejected():
    paths = [
        SAMPLE_DIRECTORY / name for name in ("lefff-excerpt.mlex.gz", "apertium-italian.tsv.gz")
    ]
    with pytest.raises(InputError, match=r"is in Italian, but .*lefff.* is in French"):
        load_lexicon(paths)
