import io
import itertools
import sys

import pytest

from cisexact.cli import progress
from cisexact.progress import track


@pytest.mark.parametrize(("terminal", "tick", "shown"), [(True, 1, True), (True, 0.05, False), (False, 1, False)])
def test_progress_needs_a_terminal_and_a_second(monkeypatch, terminal, tick, shown):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "monotonic", itertools.count(0, tick).__next__)
    with progress.progress_on_terminal():
        assert list(track(range(8), "[Adding]")) == list(range(8))
    assert "[Adding]" in screen.getvalue() if shown else screen.getvalue() == ""
