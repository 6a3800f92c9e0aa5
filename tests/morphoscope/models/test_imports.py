"""Loading a fairseq model defers work that only other tasks need, and those tasks still work."""

import gc
import subprocess
import sys

import pytest

from morphoscope.models.imports import pause_garbage_collection
from tests.helpers.commands import ROOT

SCRIPT = """
from morphoscope.models.plugin import convert_plugin_errors
with convert_plugin_errors():
    from tests.helpers.lstm_models import build_models
build_models()

from argparse import Namespace
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
config = convert_namespace_to_omegaconf(Namespace(task="translation", beam=3))
assert (config.generation.beam, config.generation.nbest) == (3, 1)
assert config.task.max_source_positions == 1024
"""


@pytest.mark.slow
def test_deferred_schemas_are_loaded_on_use():
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr


def test_a_failed_import_restores_garbage_collection():
    with pytest.raises(ModuleNotFoundError), pause_garbage_collection():
        __import__("morphoscope.missing_module")
    assert gc.isenabled()
