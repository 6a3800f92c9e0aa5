"""The import cycle check of `make lint`."""

import runpy

import pytest

from tests.helpers.commands import ROOT

find_cycles = runpy.run_path(str(ROOT / ".ci" / "check_import_cycles.py"))["find_cycles"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("", []),
        ("from . import upper", [{"example.upper", "example.lower"}]),
        ("def f():\n    import example.upper", [{"example.upper", "example.lower"}]),
        ("if TYPE_CHECKING:\n    import example.upper", [{"example.upper", "example.lower"}]),
        ("from example import VALUE", [{"example", "example.upper", "example.lower"}]),
    ],
)
def test_every_form_of_upward_import_is_a_cycle(source, expected, tmp_path, monkeypatch):
    (package := tmp_path / "example").mkdir()
    (package / "__init__.py").write_text("from .upper import VALUE")
    (package / "upper.py").write_text("from . import lower\nVALUE = 1")
    (package / "lower.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert list(map(set, find_cycles(["example"]))) == expected
