"""The structure of the test suite, and its skipping of `network` tests."""

import ast
import os
import subprocess
import sys

import pytest

from tests.helpers.commands import ROOT


def find_imported_test_modules(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = getattr(node, "module", None) or ""
            names += [f"{prefix}.{alias.name}" for alias in node.names]
    components = {component for name in names for component in name.split(".")}
    return {name for name in components if name.startswith("test_") or name == "conftest"}


@pytest.mark.parametrize(
    "source", ["import tests.test_a", "from . import test_a", "def f():\n from a.test_a import b"]
)
def test_each_form_of_import_is_detected(source):
    assert find_imported_test_modules(source) == {"test_a"}


def test_no_module_imports_a_test_module():
    paths = [*ROOT.glob("tests/**/*.py"), *ROOT.glob("benchmarks/**/*.py")]
    imports = {path: find_imported_test_modules(path.read_text("utf-8")) for path in paths}
    assert {path: names for path, names in imports.items() if names} == {}


@pytest.mark.slow
def test_offline_network_tests_run_only_if_their_model_is_cached(tmp_path):
    repository, revision = tmp_path / "models--owner--cached", "0" * 40
    for name, content in {
        "refs/main": revision,
        f"snapshots/{revision}/config.json": "{}",
        f"snapshots/{revision}/model.safetensors": "",
    }.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(content)
    (tmp_path / "test_example.py").write_text(
        "import pytest\n"
        "@pytest.mark.network('owner/cached')\ndef test_cached(): pass\n"
        "@pytest.mark.network\ndef test_missing(): assert False\n"
    )
    environment = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.conftest", "test_example.py"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | environment, text=True)
    assert "1 passed, 1 skipped" in output
