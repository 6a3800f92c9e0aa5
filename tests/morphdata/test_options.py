import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np
import pytest

from ddag_morph.pipeline.settings import InflectorConfig as DDAGSettings
from morphdata.corpus.prepare import CorpusConfig as CorpusSettings
from morphdata.errors import InputError
from morphdata.options import Count, Seed, validate_option
from morphoscope.dumping.options import DumpConfig
from probing.settings import Settings


@pytest.mark.parametrize(
    ("config_class", "options", "message"),
    [
        (Settings, {"probe": "MLP"}, "^probe cannot be 'MLP'; it must be 'linear' or 'mlp'$"),
        (Settings, {"split_by": "lemmas"}, "'form' or 'lemma'"),
        (Settings, {"controls": ["dumy"]}, "cannot be 'dumy'; it must be 'none', 'shuffled'"),
        (Settings, {"word_classes": "noun,adjective"}, "'ADJECTIVE'; it must be 'ADJ',"),
        (Settings, {"splits": 2.5}, "^splits cannot be 2.5; it must be a valid integer"),
        (Settings, {"splits": 101}, "cannot be 101; it must be less than or equal to 100$"),
        (Settings, {"c": float("nan")}, "a finite number"),
        (Settings, {"top_units": [0]}, "cannot be 0; it must be greater than or equal to 1$"),
        (DDAGSettings, {"preset": "Full"}, "'full' or 'paper'"),
        (DDAGSettings, {"sparse": "no"}, "an instance of bool"),
        (DumpConfig, {"dtype": "int8"}, "'float32' or 'float16'"),
        (DumpConfig, {"pooling": "max"}, "'last', 'first' or 'mean'"),
        (CorpusSettings, {"vocab_size": -1}, "greater than or equal to 1"),
    ],
)
def test_error_names_the_option_the_value_and_the_expected_value(config_class, options, message):
    with pytest.raises(InputError, match=message):
        config_class(**options)


def test_unknown_option_error_lists_the_valid_names():
    with pytest.raises(InputError, match=r"^unknown option spilts; expected one of: .*splits"):
        Settings.from_options({"spilts": 2})


@pytest.mark.parametrize(
    ("value", "annotation", "expected"),
    [
        ("3", Count, 3),
        (np.int64(2**60 + 1), int, 2**60 + 1),
        (np.float32(0.5), float, 0.5),
        (None, Seed | None, None),
        ("a/b", Path | None, Path("a/b")),
        (PurePath("a"), Path, Path("a")),
        ("2, 1,2", Sequence[Count], (2, 1)),
        (np.arange(2), Sequence[int], (0, 1)),
        (7, Sequence[Count], (7,)),
    ],
)
def test_values_are_converted_to_the_annotated_type(value, annotation, expected):
    actual = validate_option("option", value, annotation)
    assert actual == expected and type(actual) is type(expected)


def test_feature_names_are_lowercased_and_deduplicated():
    assert Settings(features="Gender, number,gender").features == ("gender", "number")


@pytest.mark.slow
def test_importing_the_commands_loads_neither_pydantic_nor_rich():
    names = "contrast", "corpus", "ddag", "dump", "probe", "smt"
    imports = ", ".join(f"morphoscope.cli.{name}" for name in names)
    script = f"import sys, {imports}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic", "rich"} & set(modules)
