"""Every key that a new DDAG model or N-gram system stores. A change needs a new format version."""

import json

import numpy as np
import pytest

import morphoscope as ms
from ddag_morph.model.bundle import ModelBundle
from ddag_morph.pipeline.settings import InflectorConfig
from ddag_morph.pipeline.simplify import simplify_file
from ddag_morph.pipeline.train_bundle import train_and_save
from ddag_morph.source import Source
from tests.helpers import spanish, synthetic_language
from tests.helpers.commands import (
    read_directory_files,
    read_file_lines,
    write_minimal_dump,
    write_text_file,
)

pytestmark = pytest.mark.slow


def prefix_keys(prefixes, keys):
    """Return every `prefix.key`. Both arguments are space-separated strings or iterables."""
    prefixes, keys = (
        names.split() if isinstance(names, str) else names for names in (prefixes, keys)
    )
    return {f"{prefix}.{key}" for prefix in prefixes for key in keys}


PROFILE_KEYS = prefix_keys("source_profile", "name words least")
HEADER_KEYS = {
    "format_version",
    "has_ddag",
    "has_corrector",
    "trained_as_format",
    "signature",
    "language",
    "words",
} | prefix_keys("settings", "preset sparse parsers source_language network_margin")
CLASSIFIER_HEADER_KEYS = {"features"} | prefix_keys("svm", "kernel degree coef0 C gamma")
COMMON_ARRAYS = {"trained_on", "trained_on_letters"} | prefix_keys(
    "aligner", "source target pairs counts source_counts target_counts"
)
CLASSIFIER_ARRAYS = (
    {"counts", "classes_", "order_", "intercept_", "pairs_"}
    | prefix_keys("encoding", "keys bounds centre scale")
    | prefix_keys("coef_", "data indices indptr")
)
BASELINE_ARRAYS = {"one_vs_rest.weights"} | prefix_keys(
    "adaboost", "columns roots votes feature threshold children winner"
)
NETWORK_ARRAYS = {"network.keys"} | prefix_keys(
    "network0 network1",
    {"embeddings", "confidences"}
    | prefix_keys("narrow query hidden output answer", "weight bias")
    | prefix_keys(
        prefix_keys("source target", "ahead back"),
        "weight_ih_l0 weight_hh_l0 bias_ih_l0 bias_hh_l0",
    ),
)
TAGGER_KEYS = {"states", "transitions", "capitals", "totals", "counts", "shares"}
LEXICON_KEYS = {"shapes", "paradigms", "tagger", "casing_language"}


class StubEncoder:
    """Stands in for a pretrained model. Its states are the token's index modulo 2 and 3."""

    revision, weight_hash = "revision", "hash"

    def __init__(self, name, revision, device):
        pass

    def encode_tokens(self, source, target, is_masked, is_requested):
        return (np.flatnonzero(is_requested)[:, None] % [2, 3]).astype(np.float32)


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def flatten_keys(content):
    """Return the dotted paths of the leaves of nested dictionaries."""
    keys = set()
    for key, value in content.items():
        is_nested = isinstance(value, dict) and value
        keys |= prefix_keys([key], flatten_keys(value)) if is_nested else {key}
    return keys


def read_array_names(directory):
    with np.load(directory / "arrays.npz") as archive:
        return set(archive.files)


def assert_round_trip_is_identical(directory, tmp_path):
    (tmp_path / "copy").mkdir()
    ModelBundle.load(directory).save(tmp_path / "copy")
    for name in ("model.json", "lexicon.json"):
        assert read_json(tmp_path / "copy" / name) == read_json(directory / name)
    with np.load(directory / "arrays.npz") as left, np.load(tmp_path / "copy/arrays.npz") as right:
        np.testing.assert_equal(dict(left), dict(right))


def test_keys_of_an_all_words_model_with_networks(tmp_path):
    directory, lexicon = tmp_path / "model", synthetic_language.write_lexicon(tmp_path)
    texts = synthetic_language.generate_pairs(60, 0)
    ms.Inflector.train(*texts, lexicon=lexicon, language="xx", words="all").save(directory)
    tasks = "verbs nouns adjectives determiners"
    assert flatten_keys(read_json(directory / "model.json")) == (
        HEADER_KEYS
        | {"settings.dumps", "settings.encoder", "source_profile"}  # Each is empty or null.
        | prefix_keys(prefix_keys("classifiers", tasks), CLASSIFIER_HEADER_KEYS)
    )
    assert read_array_names(directory) == (
        COMMON_ARRAYS | NETWORK_ARRAYS | {"ties.weights"} | prefix_keys(tasks, CLASSIFIER_ARRAYS)
    )
    stored_lexicon = read_json(directory / "lexicon.json")
    assert stored_lexicon.keys() == LEXICON_KEYS
    assert stored_lexicon["tagger"].keys() == TAGGER_KEYS
    assert_round_trip_is_identical(directory, tmp_path)


def test_keys_of_a_spanish_verb_model_with_kernel_baselines_dump_and_encoder(tmp_path):
    directory, lexicon = (
        tmp_path / "model",
        write_text_file(tmp_path / "lexicon", spanish.generate_lexicon_rows()),
    )
    source_path, target_path = spanish.write_toy_corpus(tmp_path / "train", 60, 0)
    simplify_file(lexicon, target_path, tmp_path / "simplified")
    lines = read_file_lines(tmp_path / "simplified")
    states = [[len(word)] for line in lines for word in line.split()]
    dump = write_minimal_dump(tmp_path / "dump", lines, **{"decoder.1": states})
    source = Source(source_path, target_dump=dump, load_encoder=StubEncoder)
    config = InflectorConfig(kernel="rbf", c=[1], baselines=True, networks=False, encoder="hf:stub")
    train_and_save(source, target_path, lexicon, directory, config)
    tasks = "person_number number_gender"
    assert flatten_keys(read_json(directory / "model.json")) == (
        HEADER_KEYS
        | PROFILE_KEYS
        | prefix_keys("settings.dumps.target_dump", "layers widths checkpoint_hash")
        | prefix_keys("settings.encoder", "name revision checkpoint_hash")
        | prefix_keys(prefix_keys("classifiers", tasks), CLASSIFIER_HEADER_KEYS)
    )
    assert read_array_names(directory) == (
        COMMON_ARRAYS
        | prefix_keys("finder0 finder1 finder2", "embeddings output agreement")
        | prefix_keys(tasks, CLASSIFIER_ARRAYS | BASELINE_ARRAYS | {"data", "indices", "indptr"})
    )
    stored_lexicon = read_json(directory / "lexicon.json")
    assert stored_lexicon.keys() == LEXICON_KEYS | {"verbs", "patterns", "words"}
    assert_round_trip_is_identical(directory, tmp_path)


def test_keys_of_an_ngram_system(tmp_path):
    directory = tmp_path / "system"
    ms.Translator.train(["the dog is in the car"], ["el perro está en el coche"]).save(directory)
    language_models = "tuples target_words source_tags target_tags"
    assert flatten_keys(read_json(directory / "system.json")) == (
        {"format_version", "source_casing", "target_casing", "signature", "tuning", "has_capitals"}
        | prefix_keys("weights", f"{language_models} word_bonus model_one model_one_reverse jumps")
        | PROFILE_KEYS
    )
    assert read_json(directory / "words.json").keys() == {"source", "target"}
    assert read_array_names(directory) == (
        {"source_tag_of", "target_tag_of", "jumps.weights"}
        | prefix_keys("table", "keys nodes lengths words lexical")
        | prefix_keys(language_models, "keys shorter bounds log_chances log_backoffs")
    )
    ms.Translator.load(directory).save(tmp_path / "copy")
    assert read_directory_files(tmp_path / "copy") == read_directory_files(directory)
