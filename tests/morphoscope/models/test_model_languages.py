"""The language checks of the commands that run a model: of its input, output and corpus."""

from functools import cache
from itertools import islice

import pytest

import morphoscope as ms
from morphdata.files.text import read_lines
from tests.helpers.commands import ROOT, SAMPLE_DIRECTORY
from tests.helpers.random_models import save_translator

T5 = "hf:google-t5/t5-small"
FRENCH_PREFIX, GERMAN_PREFIX = "translate English to French: ", "translate English to German: "
FRENCH_CHECKPOINT = ROOT / "tests/stored/format-1/study/checkpoint.pt"


@cache
def read_sample(language, line_count=300):
    return list(
        islice(read_lines(SAMPLE_DIRECTORY / f"europarl.{language}.gz"), 2000, 2000 + line_count)
    )


def build_pairs(source_language="en", target_language="fr", pair_count=8):
    rows = zip(read_sample(source_language), read_sample(target_language), strict=True)
    return [
        ms.Pair(source=source, reference=target, contrastive=f"{target} le", category="x")
        for source, target in rows
        if 8 < source.count(" ") < 16
    ][:pair_count]


@pytest.mark.parametrize("prefix", ["", GERMAN_PREFIX])
def test_score_rejects_a_model_that_writes_another_language(prefix, tmp_path):
    model = ms.load(T5, prefix=prefix)
    with pytest.raises(ms.InputError, match=r"writes (German|English).* references are in French"):
        ms.score(model, build_pairs(), out=tmp_path / "scores")
    assert not (tmp_path / "scores").exists()
    assert len(ms.score(model, build_pairs(), any_text=True).pairs) == 8


def test_score_checks_the_language_of_its_corpus():
    model, pairs = ms.load(T5, prefix=FRENCH_PREFIX), build_pairs()
    assert len(ms.score(model, pairs, corpus=read_sample("fr")).pairs) == 8
    for language, name in (("en", "English"), ("es", "Spanish")):
        with pytest.raises(ms.InputError, match=f"corpus: is in {name}, but the references"):
            ms.score(model, pairs, corpus=read_sample(language))
    assert len(ms.score(model, pairs, corpus=read_sample("en"), any_text=True).pairs) == 8


@pytest.mark.parametrize(
    "options",
    [{"prefix": GERMAN_PREFIX, "target_lang": "fr"}, {"prefix": "translate English to Spanish: "}],
)
def test_translate_checks_the_requested_language(options):
    model, sources = ms.load(T5, **options), [pair.source for pair in build_pairs()]
    with pytest.raises(
        ms.InputError, match=r"writes German.* requested target is (French|Spanish)"
    ):
        model.translate(sources)
    assert len(model.translate(sources[:2], any_text=True)) == 2


def test_random_weights_write_no_language_and_are_scored(tmp_path):
    save_translator("nllb", tmp_path / "nllb")
    model = ms.load(f"hf:{tmp_path / 'nllb'}", source_lang="fr", target_lang="it")
    assert len(ms.score(model, build_pairs("fr", "it")).pairs) == 8


def test_a_declared_source_language_is_checked():
    model = ms.load(T5, source_lang="fr")
    assert len(model.dump(read_sample("fr", 30), layers="embedding").sentences) == 30
    with pytest.raises(ms.InputError, match="is in Italian: it does not look like the model's fr"):
        model.dump(read_sample("it", 30), layers="embedding")


def test_a_lack_of_common_words_is_no_evidence():
    subjects = ["grève ferroviaire", "réforme fiscale", "tempête hivernale", "crise politique"]
    predicates = ["nouvelles perturbations attendues", "négociations reportées demain"]
    predicates += ["plusieurs régions touchées", "gouvernement sous pression", "bilan très lourd"]
    headlines = [f"{subject} : {predicate}" for subject in subjects for predicate in predicates]
    assert len(ms.load(FRENCH_CHECKPOINT).dump(headlines * 10).sentences) == 200


def test_score_rejects_the_prefix_of_a_classification_task():
    with pytest.raises(ms.InputError, match="does not translate"):
        ms.score(ms.load(T5, prefix="cola sentence: "), build_pairs(pair_count=12))


def test_the_languages_in_a_prefix_are_checked():
    model, english, french = (
        ms.load(T5, prefix=GERMAN_PREFIX),
        *(read_sample(code, 30) for code in ("en", "fr")),
    )
    with pytest.raises(ms.InputError, match=r"is in French.* model's en"):
        model.dump(french)
    with pytest.raises(ms.InputError, match=r"is in French.* model's de"):
        model.dump_pair(english, french)


def test_score_rejects_a_bilingual_corpus():
    table = list(map("\t".join, zip(read_sample("fr"), read_sample("en"), strict=True)))
    with pytest.raises(ms.InputError, match="column 2 is in English"):
        ms.score(ms.load(T5, prefix=FRENCH_PREFIX), build_pairs(), corpus=table)


def test_pairs_need_a_source_that_differs_from_the_target():
    with pytest.raises(ms.InputError, match="equals its source"):
        ms.make_pairs(
            *[read_sample("fr")] * 2,
            lexicon=SAMPLE_DIRECTORY / "lefff-excerpt.mlex.gz",
            language="fr",
        )
