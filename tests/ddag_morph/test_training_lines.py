"""`evaluate` excludes a training line in any spelling, with new models and with stored ones."""

import html
import re
from itertools import islice

import pytest
from sacremoses import MosesDetokenizer, MosesTokenizer

import morphoscope as ms
from morphdata.files.text import read_lines
from tests.helpers.commands import ROOT, SAMPLE_DIRECTORY

pytestmark = pytest.mark.slow

STORED_MODEL = ROOT / "tests/stored/format-1/europarl-ddag/model"  # Of the first 500 pairs.
TOKENIZER = MosesTokenizer("en")


def detokenize_line(line):
    return MosesDetokenizer("en").detokenize(re.sub(r" ?' ?(s|t)\b", r"'\1", line).split())


def split_subwords(line):
    return re.sub(r"(\w{4})(?=\w)", r"\1@@ ", line)


REVERSIBLE_RESPELLINGS = {
    "Moses escapes": TOKENIZER.escape_xml,
    "Moses tokens": lambda line: TOKENIZER.tokenize(
        detokenize_line(line), aggressive_dash_splits=True, return_str=True
    ),
    "HTML escapes, twice": lambda line: html.escape(html.escape(line)),
    "raw": detokenize_line,
    "capitals": str.upper,
    "typographic": lambda line: line.replace("'", "’").replace('"', "”"),
    "Penn brackets": lambda line: line.replace("(", "-LRB-").replace(")", "-RRB-"),
    "language tag": lambda line: f"{('<2es>', '>>spa<<', '__es__')[len(line) % 3]} {line}",
    "BPE": split_subwords,
    "SentencePiece": lambda line: split_subwords(f"▁{line.replace(' ', ' ▁')}").replace("@@", ""),
}
LOSSY_RESPELLINGS = {
    "no punctuation": lambda line: re.sub(r"[^\w ]", "", line),
    "markup": lambda line: f"<p>{line}</p>",
}


def read_pairs(start, stop):
    sides = (read_lines(SAMPLE_DIRECTORY / f"europarl.{code}.gz") for code in ("en", "es"))
    return list(islice(zip(*sides, strict=True), start, stop))


TRAINING_PAIRS = [pair for pair in read_pairs(0, 500) if re.search(r"\w-\w|['\"(]", pair[0])]
UNSEEN_PAIRS = read_pairs(2_000, 2_030)


@pytest.fixture(scope="module")
def new_inflector(tmp_path_factory):
    directory = tmp_path_factory.mktemp("training_lines") / "model"
    texts = zip(*TRAINING_PAIRS, strict=True)
    ms.Inflector.train(*texts, lexicon=STORED_MODEL, networks=False).save(directory)
    return ms.Inflector.load(directory)


def count_evaluated_words(inflector, respell):
    """Evaluate on unseen lines followed by respelled training lines."""
    pairs = UNSEEN_PAIRS + [(respell(source), target) for source, target in TRAINING_PAIRS]
    actual = inflector.evaluate(*zip(*pairs, strict=True), any_text=True)
    expected = inflector.evaluate(*zip(*UNSEEN_PAIRS, strict=True))
    assert expected["words_in_training_sentences"] == 0
    return actual["all_words"]["words"], expected["all_words"]["words"]


@pytest.mark.parametrize("name", REVERSIBLE_RESPELLINGS | LOSSY_RESPELLINGS)
def test_a_respelled_training_line_is_excluded(new_inflector, name):
    respell = (REVERSIBLE_RESPELLINGS | LOSSY_RESPELLINGS)[name]
    actual, expected = count_evaluated_words(new_inflector, respell)
    assert actual == expected


@pytest.mark.parametrize("name", REVERSIBLE_RESPELLINGS)
def test_a_stored_model_excludes_respelled_training_lines(name):
    inflector = ms.Inflector.load(STORED_MODEL)
    actual, expected = count_evaluated_words(inflector, REVERSIBLE_RESPELLINGS[name])
    assert actual == expected
