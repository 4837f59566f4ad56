import io
import itertools
import sys

import pytest

from cisexact.cli import progress
from cisexact.progress import Stage, track


@pytest.mark.parametrize(("terminal", "tick", "shown"), [(True, 1, True), (True, 0.05, False), (False, 1, False)])
def test_progress_needs_a_terminal_and_a_moment(monkeypatch, terminal, tick, shown):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "monotonic", itertools.count(0, tick).__next__)
    with progress.progress_on_terminal():
        assert list(track(range(8), "[Adding]")) == list(range(8))
    assert "[Adding]" in screen.getvalue() if shown else screen.getvalue() == ""


@pytest.mark.parametrize(
    ("stages", "width", "line"),
    [
        ([], 79, "(Ctrl-C stops it)"),
        ([("Parts", 1, 4), ("Steps", 2000, None)], 79, "[###.........] Parts 1/4: Steps 2,000"),
        ([("Parts", 1, 4), ("Steps", 1, 2)], 45, "[######......] Steps 1/2"),
        ([("\x1b[2J\n", 0, None)], 79, r"\x1b[2J\n 0"),
    ],
)
def test_the_line_fits_and_is_plain_text(stages, width, line):
    assert progress.progress_line(tuple(Stage(*one) for one in stages), 3.2, width) == f"Working for 3 s {line}"
