"""Each installation method provides the packages, their data files and the start-up hook."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.helpers.commands import ROOT

pytestmark = pytest.mark.slow
PACKAGES = ["ddag_morph", "fairseq_plugins", "morphdata", "morphoscope", "probing"]
PIP = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"]
INSPECT_INSTALLATION = """
import json, sys, morphoscope
finders = [type(finder).__name__ for finder in sys.meta_path]
print(json.dumps([morphoscope.__file__, morphoscope.__version__, finders.count("FairseqFinder")]))
"""


def run_checked(*command, cwd):
    # On PYTHONPATH, the clone's metadata would hide the installed distribution from pip.
    environment = os.environ | {"PYTHONPATH": ""}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def list_package_files(root):
    paths = (path for package in PACKAGES for path in (root / package).rglob("*"))
    return {path.relative_to(root) for path in paths if path.is_file() and path.suffix != ".pyc"}


@pytest.fixture
def source(tmp_path):
    """A copy of the project, so that builds leave nothing in the repository."""
    directory, ignore = tmp_path / "source", shutil.ignore_patterns("__pycache__")
    for name in (*PACKAGES, "startup"):
        shutil.copytree(ROOT / name, directory / name, ignore=ignore)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, directory)
    return directory


def build_requirement(method, source):
    """Return the arguments of `pip install`."""
    if method == "editable":
        return ["-e", source]
    if method == "git":
        identity = "-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false"
        for arguments in ("init", "add .", f"{identity} commit -m test"):
            run_checked("git", *arguments.split(), cwd=source)
        return [f"git+{source.as_uri()}"]
    script = f"from setuptools import build_meta; build_meta.build_{method}('dist')"
    run_checked(sys.executable, "-c", script, cwd=source)
    return list((source / "dist").iterdir())


@pytest.mark.parametrize("method", ["wheel", "sdist", "git", "editable"])
def test_installation_is_complete_and_removable(method, source, tmp_path):
    environment, expected_files = tmp_path / "venv", list_package_files(source)
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    # The build uses this environment's setuptools, so that it needs no package index.
    build_path = site_packages / "build_tools.pth"
    build_path.write_text(sysconfig.get_path("purelib"))
    options = "--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--no-cache-dir"
    install = *PIP, "--python", python, "install", "--ignore-installed", *options
    run_checked(*install, *build_requirement(method, source), cwd=tmp_path)
    build_path.unlink()

    output = run_checked(python, "-I", "-c", INSPECT_INSTALLATION, cwd=tmp_path)
    module_path, version, hook_count = json.loads(output)
    root = source if method == "editable" else site_packages
    assert (Path(module_path), hook_count) == (root / "morphoscope/__init__.py", 1)
    assert list_package_files(root) == expected_files
    assert {".html", ".typed"} <= {path.suffix for path in expected_files}
    assert (site_packages / "morphoscope_startup.start").is_file()
    assert (site_packages / f"morphoscope-{version}.dist-info").is_dir()
    assert (environment / "bin" / "morph-probe").is_file()

    run_checked(*PIP, "--python", python, "uninstall", "-y", "morphoscope", cwd=tmp_path)
    assert {path.suffix for path in site_packages.rglob("*") if path.is_file()} <= {".pyc"}
