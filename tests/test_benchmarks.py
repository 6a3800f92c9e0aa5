"""The benchmarks import only names that exist, and their shared helpers are correct."""

import ast

import pytest

from benchmarks.corpora import remove_overlap
from benchmarks.measure import compare_commands
from tests.helpers.commands import ROOT

SCRIPTS = sorted(ROOT.glob("benchmarks/*.py"))


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_imports_from_the_project_resolve(path):
    """Several scripts run as they are imported, so only their import statements are executed."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and (ROOT / node.module.partition(".")[0]).is_dir():
            exec(ast.unparse(node), {})


def test_overlap_removal_ignores_case_and_punctuation():
    pairs = [("Hello, world!", "a"), ("Hello there", "b")]
    assert remove_overlap(pairs, [("hello world .", "c")]) == [("Hello there", "b")]


def test_speed_ratios_are_relative_to_the_first_command():
    commands = {
        name: ["python", "-Sc", f"print({rate})"] for name, rate in {"a": 2, "b": 6}.items()
    }
    speeds = compare_commands(commands, lambda measurement: float(measurement.output), rounds=2)
    assert [(speed.per_second, speed.ratios) for speed in speeds.values()] == [
        (2, [1, 1]),
        (6, [3, 3]),
    ]
