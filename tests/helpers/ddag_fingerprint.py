"""The features that a DDAG model's weights depend on, reduced to digests and means.

The text is real, then the same with words swapped for those that the features name, then those
words at random. So rare rules fire too, and a change to any template changes its digest.
"""

import ast
import random
from dataclasses import replace
from hashlib import sha256
from itertools import islice
from unittest.mock import patch
from zlib import crc32

import numpy as np

from ddag_morph.english_spanish.verb_finder import VerbFinder
from ddag_morph.features.samples import UNSEEN
from ddag_morph.pipeline.simplify import label_block
from ddag_morph.schemes import create_templates
from morphdata.analysis.external_taggers import Parse
from morphdata.corpus.blocks import Block
from morphdata.corpus.sentences import CorpusBuilder
from morphdata.files.text import read_lines, split_words
from morphdata.tokenization.spans import SpanTokenizer
from tests.helpers.commands import ROOT, SAMPLE_DIRECTORY, read_file_lines

REAL_LINE_COUNT, RANDOM_LINE_COUNT, BLOCK_WORDS = 1200, 5000, 200_000
# Few, because another processor's rounding could move a posterior over a threshold.
POSTERIOR_VERB_COUNT = 1500
RELATIONS = (
    "nsubj nsubjpass csubj csubjpass aux auxpass cop xcomp conj acomp neg advmod relcl acl amod obj"
)
FEATURE_MODULES = """morphdata/languages/word_classes morphdata/languages/en/syntax
    morphdata/languages/es/function_words ddag_morph/english_spanish/word_lists
    ddag_morph/english_spanish/spanish_syntax ddag_morph/english_spanish/agreement
    ddag_morph/english_spanish/candidates ddag_morph/english_spanish/templates"""


def collect_feature_words():
    """Return every word in a string of the modules that define features."""
    words = set()
    for name in FEATURE_MODULES.split():
        tree = ast.parse((ROOT / f"{name}.py").read_text("utf-8"))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in set(ast.walk(tree)) - docstrings:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                words.update(node.value.split())
    return words


def _read_real_lines(language):
    lines = read_lines(SAMPLE_DIRECTORY / f"europarl.{language}.gz")
    return [split_words(line) for line in islice(lines, REAL_LINE_COUNT)]


def _build_test_lines(language, directory):
    rng, real = random.Random(language), _read_real_lines(language)
    named = read_file_lines(directory / f"named.{language}")
    running_words = [word for line in real for word in line]

    def choose_word(words):  # Only `random()` is promised to be the same in every Python.
        return words[int(rng.random() * len(words))]

    def draw_word():
        word = choose_word(named if rng.random() < 0.6 else running_words)
        return word.capitalize() if rng.random() < 0.05 else word

    swapped = [
        [choose_word(named) if rng.random() < 0.2 else word for word in line] for line in real
    ]
    random_lines = [
        [draw_word() for _ in range(4 + index % 17)] for index in range(RANDOM_LINE_COUNT)
    ]
    return real + swapped + random_lines


def _create_fake_parse(_model, lines, *, lemmas):
    """A fake spaCy parse. It depends on every word, as a parser's output would."""
    relations, rows = RELATIONS.split(), []
    for words in lines:
        start = len(rows)
        for index, word in enumerate(words):
            code = crc32(f"{word} {index % 2}".encode())
            head = min(max(index + code % 7 - 3, 0), len(words) - 1)
            rows.append((code % 11, code * lemmas, relations[code // 7 % 16], start + head))
    tag, lemma, relation, head = map(np.array, zip(*rows, strict=True))
    return Parse(tag.astype(np.uint64), lemma.astype(np.uint64), relation, head)


def _compute_digest(values):
    return sha256(np.ascontiguousarray(values, np.int64).tobytes()).hexdigest()[:12]


def _build_test_blocks(directory):
    """Yield blocks split at spaces only, with the boundaries of the stored digests."""
    english, spanish, size = CorpusBuilder(), CorpusBuilder(), 0
    rows = list(
        zip(_build_test_lines("en", directory), _build_test_lines("es", directory), strict=True)
    )
    for line_number, (source, target) in enumerate(rows, 1):
        size += english.add_sentence(source) + spanish.add_sentence(target) + 1
        if size > BLOCK_WORDS or line_number == len(rows):
            words = spanish.build()
            tokens = SpanTokenizer(spaces_only=True)(list(words))
            yield Block(tokens, words, english.build(), None, 0, False, tokens)
            english, spanish, size = CorpusBuilder(), CorpusBuilder(), 0


def compute_fingerprint(model, directory):
    """Return digests that must be equal, and means that must be close."""
    scheme, finder = model.scheme, VerbFinder(model.scheme.verbs)
    blocks = [label_block(scheme, block, None) for block in _build_test_blocks(directory)]
    verbs = [
        verb
        for line in _build_test_lines("es", directory)
        for verb in finder.find_verbs(line)
        if verb
    ]
    digests = {
        "placeholders": _compute_digest(
            [crc32(line.encode()) for item in blocks for line in item.block.target]
        ),
        "classes": _compute_digest([verb.classes for verb in verbs]),
    }
    means = {}
    for name, parsers in {"plain": (), "parsed": ("en", "es")}.items():
        templates = create_templates(scheme, replace(model.features.settings, parsers=parsers))
        templates.finders = model.features.templates.finders
        features = replace(model.features, templates=templates)
        with patch("ddag_morph.english_spanish.analysis.parse_lines", _create_fake_parse):
            samples = [
                features.extract_samples(item.block, item.placeholders, {}) for item in blocks
            ]
        pending = [item.sparse_features.learned_inputs for item in samples]
        arrays = {
            "template": np.concatenate([item.sparse_features.keys for item in samples]),
            "sentence": np.concatenate([item.slot_line_hashes for item in samples])[:, None],
            "candidate": np.concatenate([item.candidates.feature_buckets for item in pending]),
            "value": np.concatenate([item.candidates.values for item in pending])[:, None],
            "word": np.concatenate([item.candidates.words for item in pending])[:, None],
            "context": np.concatenate([np.transpose(item.contexts) for item in pending]),
            "neighbour": np.concatenate([np.transpose(item.neighbors) for item in pending]),
        }
        columns, _ = features.compute_columns(
            samples[0], np.full(len(blocks[0].block.target), UNSEEN)
        )
        columns = columns[np.arange(POSTERIOR_VERB_COUNT)]
        arrays["agreement"] = columns.keys[:, samples[0].sparse_features.keys.shape[1] :]
        for array_name, array in arrays.items():
            digests |= {
                f"{name} {array_name} {index}": _compute_digest(column)
                for index, column in enumerate(array.T)
            }
        means[f"{name} beliefs"] = columns.posteriors.mean(0, float).tolist()
        for task, classifier in model.classifiers.items() if not parsers else ():
            matrix, ddag = classifier.encoding.build_matrix(columns), classifier.ddag
            means[task] = (
                (matrix @ ddag.coef_.T.toarray() + ddag.intercept_).mean(0, float).tolist()
            )
    return digests, means
