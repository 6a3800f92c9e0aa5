"""The checks of language and alignment reject only invalid text, and honor `any_text`."""

import random
from functools import cache
from itertools import islice

import pytest

import morphoscope as ms
from morphdata.files.text import read_lines
from morphdata.languages.base import get_language
from morphdata.tokenization.spans import SpanTokenizer
from morphdata.validation.language import (
    LanguageProfile,
    detect_language_mismatch,
    resolve_language,
    validate_coverage,
)
from morphdata.validation.language_identification import (
    detect_other_language,
    identify_language,
)
from morphdata.validation.parallelism import validate_parallel
from morphoscope.contrast.grammar.edits import make_edits
from tests.helpers.commands import (
    ROOT,
    SAMPLE_DIRECTORY,
    read_file_lines,
    run_command,
    write_text_file,
)

MODEL = ROOT / "tests/stored/spanish/ddag"
HEADLINES = {
    "Stocks fall sharply": "Las acciones caen con fuerza",
    "Government announces new tax plan": "El Gobierno anuncia un nuevo plan fiscal",
    "Police arrest three men": "La policía detiene a tres hombres",
    "Heavy rain floods city streets": "Las fuertes lluvias inundan las calles de la ciudad",
    "Scientists discover ancient tomb": "Los científicos descubren una tumba antigua",
    "Local team wins national title": "El equipo local gana el título nacional",
    "Oil prices hit record high": "Los precios del petróleo alcanzan un máximo histórico",
}
MESSAGES = {
    "invalid option --%s": "opción --%s inválida",
    "memory exhausted": "memoria agotada",
    "unexpected token %s": "símbolo %s inesperado",
    "corrupt archive header": "cabecera dañada",
    "unknown relocation type %d": "reubicación %d desconocida",
}
PLACE_NAMES = {name: name for name in ("Møre og Romsdal", "Baden-Württemberg", "Sidi Bennour")}


@cache
def read_sample(language, start=9_700, line_count=425):
    lines = read_lines(SAMPLE_DIRECTORY / f"europarl.{language}.gz")
    return list(islice(lines, start, start + line_count))


@pytest.fixture(scope="module")
def inflector():
    return ms.Inflector.load(MODEL)


@pytest.mark.parametrize("repetition_count", [1, 40])
@pytest.mark.parametrize("pairs", [HEADLINES, MESSAGES, PLACE_NAMES])
def test_text_without_function_words_is_accepted(inflector, pairs, repetition_count):
    source, target = (list(side) * repetition_count for side in (pairs, pairs.values()))
    assert len(inflector.correct(source, target)) == len(source)
    assert len(inflector.restore(source, inflector.simplify(target))) == len(source)


@pytest.mark.parametrize(
    ("line_count", "start", "offset"), [(400, 200, 25), (400, 300, 1), (100, 75, 1), (100, 0, 60)]
)
def test_a_shifted_span_is_rejected_with_its_offset(inflector, line_count, start, offset):
    source, target = read_sample("en")[:line_count], read_sample("es")
    shifted = target[:start] + target[start + offset : line_count + offset]
    with pytest.raises(ms.InputError, match=f"come {offset} earlier; the files look shifted"):
        inflector.evaluate(source, shifted)


@pytest.mark.parametrize(("valid_count", "unrelated_count"), [(0, 99), (0, 30), (300, 99)])
def test_unrelated_lines_are_rejected(inflector, valid_count, unrelated_count):
    source = read_sample("en")[: valid_count + unrelated_count]
    target = read_sample("es")[:valid_count] + read_sample("es", 5_000, unrelated_count)
    with pytest.raises(ms.InputError, match="must be parallel"):
        inflector.evaluate(source, target)


def test_a_script_without_spaces_is_compared_by_characters():
    rng, tokenizer = random.Random(0), SpanTokenizer()
    word_counts = [rng.randint(1, 30) for _ in range(200)]
    source = tokenizer([" ".join(["file"] * count) for count in word_counts]).words
    target = ["文件" * count for count in word_counts]
    validate_parallel([source, tokenizer(target).words], "source", "target", 0)
    with pytest.raises(ms.InputError, match="come 1 earlier"):
        validate_parallel([source, tokenizer([*target[1:], "文"]).words], "source", "target", 0)


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (read_sample("es")[:40], read_sample("en")[:40], "look swapped"),
        (read_sample("fr")[:7], read_sample("es")[:7], "looks like French; the source must be"),
        (read_sample("en")[:7], read_sample("it")[:7], "looks like Italian; it must be Spanish"),
        (read_sample("en")[:40], read_sample("es")[1:41], "look shifted"),
        ([""] * 40, read_sample("es")[:40], "is blank"),
    ],
    ids=["swapped", "source", "target", "shifted", "blank"],
)
@pytest.mark.slow
def test_any_text_skips_each_check(inflector, source, target, message):
    with pytest.raises(ms.InputError, match=f"{message}.*--any-text"):
        inflector.correct(source, target)
    assert len(inflector.correct(source, target, any_text=True)) == len(target)
    assert inflector.evaluate(source, target, any_text=True)["lines"] == len(target)
    simplified = inflector.simplify(target, any_text=True)
    assert len(inflector.restore(source, simplified, any_text=True)) == len(target)


@pytest.mark.slow
def test_training_and_pair_generation_honor_any_text():
    source, target = read_sample("en")[:60], read_sample("es")[1:61]
    options = {"lexicon": SAMPLE_DIRECTORY / "apertium-excerpt.tsv.gz", "language": "es"}
    with pytest.raises(ms.InputError, match="look shifted"):
        ms.make_pairs(source, target, **options)
    assert ms.make_pairs(source, target, **options, any_text=True)
    with pytest.raises(ms.InputError, match="looks like Italian"):
        make_edits(read_sample("it")[:60], options["lexicon"], "number", language="es")
    options = {"lexicon": MODEL, "networks": False}
    with pytest.raises(ms.InputError, match="look shifted"):
        ms.Inflector.train(source, target, **options)
    assert "lines:60" in repr(ms.Inflector.train(source, target, **options, any_text=True))


@pytest.mark.slow
def test_the_command_takes_any_text(tmp_path):
    text = write_text_file(tmp_path / "text", read_sample("it")[:20])
    arguments = "simplify", MODEL, "--input", text, "--out", tmp_path / "out"
    assert "Italian" in run_command("morph-ddag", *arguments, expect_success=False).stderr
    run_command("morph-ddag", *arguments, "--any-text")
    assert len(read_file_lines(tmp_path / "out")) == 20


def test_a_learned_profile_accepts_headlines_and_rejects_another_language():
    tokenizer = SpanTokenizer()
    profile = LanguageProfile.from_text(tokenizer(read_sample("es", 0, 1_000)).words)
    assert profile.describe_mismatch(tokenizer(list(MESSAGES.values()) * 40).words) is None
    assert profile.describe_mismatch(tokenizer(read_sample("en")[:7]).words) == "looks like English"


def test_language_identification_abstains_without_evidence():
    french, italian = read_sample("fr"), read_sample("it")
    assert identify_language(french) == "fr"
    assert detect_other_language(french, "Italian") == "fr"
    assert detect_language_mismatch(french, italian) == ("French", "Italian")
    assert detect_language_mismatch(french[:200], french[200:]) is None
    assert identify_language(french + italian) is None
    assert detect_other_language(french, "xx") is None
    for lines in ([], ["Merci."], list(PLACE_NAMES) * 40, ["%s: --all 0x1f"] * 40):
        assert detect_other_language(lines, "en") is None


@pytest.mark.slow
def test_text_is_accepted_if_the_identifier_also_misidentifies_the_lexicon(tmp_path):
    nouns = ["kniha", "chata", "škoła", "rabota", "siabroŭka", "krynica", "vulica", "hadzina"]
    rows = [f"{noun}\t{noun}\tN;SG\n{noun}\t{noun[:-1]}y\tN;PL" for noun in nouns]
    target = [f"heta nie {noun}, ale jana ŭžo daŭno była tam i ciapier josć" for noun in nouns]
    source = [f"this is not a {noun}, but it was there long ago and is now" for noun in nouns]
    assert detect_other_language(target, "be")
    options = {"language": "be", "words": "nouns", "networks": False}
    lexicon = write_text_file(tmp_path / "bel.tsv", rows)
    inflector = ms.Inflector.train(source, target, lexicon=lexicon, **options)
    assert "NOUN[kniha]" in inflector.simplify(target)[0]


@pytest.mark.parametrize(
    ("text_language", "name", "any_text", "expected"),
    [
        ("fr", None, False, "fr"),
        ("it", None, False, ""),
        ("fr", "Spanish", False, "es"),
        ("fr", "tgt", False, "fr"),
        ("fr", "tgt", True, "tgt"),
        ("it", "ita", False, "it"),
    ],
)
def test_function_words_override_only_an_unsupported_name(text_language, name, any_text, expected):
    candidates = {code: get_language(code).function_words for code in ("es", "fr")}
    lines = read_sample(text_language)
    assert resolve_language(lines, name, candidates, any_text=any_text) == expected


def test_low_coverage_is_rejected_only_if_significant():
    validate_coverage(1, 5, 0.5, "knows only {coverage}", "lexicon")
    with pytest.raises(ms.InputError, match=r"lexicon: knows only 20%\. .*--any-text"):
        validate_coverage(100, 500, 0.5, "knows only {coverage}", "lexicon")
