import io
import re
import sys
import time

import pytest

from morphdata import console
from morphdata.errors import InputError

TIMEOUT_SECONDS = 30


@pytest.fixture
def no_delay(monkeypatch):
    for name in ("_INITIAL_DELAY", "_LOG_INTERVAL", "_TERMINAL_INTERVAL"):
        monkeypatch.setattr(console, name, 0.01)


def capture_progress(monkeypatch, total, expected, is_terminal=False):
    """Return stderr of a two-item job whose second item lasts until `expected` is displayed."""
    stderr, stdout, deadline = io.StringIO(), sys.stdout, time.monotonic() + TIMEOUT_SECONDS
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    for index in console.track_progress(range(2), "Reading [b]", total):
        while index and expected not in stderr.getvalue():
            assert time.monotonic() < deadline, stderr.getvalue()
            time.sleep(0.01)
        assert sys.stdout is stdout
    return stderr.getvalue()


def test_log_file_gets_plain_lines_with_the_remaining_time(monkeypatch, no_delay):
    monkeypatch.setenv("FORCE_COLOR", "1")
    log = capture_progress(monkeypatch, lambda: 2, "1 of 2")
    assert re.search(r"(?m)^Reading \[b\]: 1 of 2 \(50%\), [\d:]+ elapsed, [\d:]+ left$", log)
    assert "\r" not in log and "\x1b" not in log


def test_terminal_gets_a_bar_that_is_erased_at_the_end(monkeypatch, no_delay):
    output = capture_progress(monkeypatch, 2, "1 of 2 (50%)", is_terminal=True)
    assert "Reading [b]" in output and "━" in output
    assert output.endswith("\x1b[2K")


def test_invalid_input_leaves_the_total_unknown(monkeypatch, no_delay):
    def count_lines():
        raise InputError("invalid UTF-8")

    assert "%" not in capture_progress(monkeypatch, count_lines, "1 done")


def test_short_job_prints_nothing_and_never_computes_its_total(capsys):
    calls = []
    assert list(console.track_progress("ab", "Reading", lambda: calls.append("total"))) == [
        "a",
        "b",
    ]
    assert (calls, capsys.readouterr().err) == ([], "")
