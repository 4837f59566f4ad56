"""This module shows progress on standard error, for work that turns out to be long.

The work runs in a worker, so this process is free to draw. It draws one plain line, which needs no library that would
have to be imported first, and no terminal that understands escapes.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from cisexact.progress import Stage, has_listener, reporting_to

QUIET_SECONDS = 0.6

_BAR_WIDTH = 12

_drawn = 0
"""The characters on the screen."""


@contextmanager
def progress_on_terminal() -> Iterator[None]:
    """Draws the progress after a moment, unless another process listens and will draw it."""
    if has_listener() or not sys.stderr.isatty():
        yield
        return
    began = monotonic()

    def show(stages: tuple[Stage, ...]) -> None:
        if (seconds := monotonic() - began) >= QUIET_SECONDS:
            _draw(progress_line(stages, seconds, _columns() - 1))

    try:
        with reporting_to(show):
            yield
    finally:
        clear_progress()


def clear_progress() -> None:
    """Leaves the screen to a result or a message."""
    if _drawn:
        _draw("")


def progress_line(stages: tuple[Stage, ...], seconds: float, width: int) -> str:
    """The time so far and the running loops, the outermost first. The bar is for the innermost that has an end."""
    counts = [f"{name} {done:,}" + (f"/{total:,}" if total else "") for name, done, total in stages]
    filled = [min(_BAR_WIDTH * done // total, _BAR_WIDTH) for _, done, total in stages if total]
    start = f"Working for {seconds:.0f} s " + (f"[{'#' * filled[-1]:.<{_BAR_WIDTH}}] " if filled else "")
    while len(counts) > 1 and len(start + ": ".join(counts)) > width:
        del counts[0]
    # Descriptions quote users' names, and in ASCII those can neither steer the terminal nor be wider than they count.
    return (start + ascii(": ".join(counts) or "(Ctrl-C stops it)")[1:-1])[:width]


def _columns() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (OSError, ValueError):
        return 80


def _draw(line: str) -> None:
    global _drawn
    sys.stderr.write(f"\r{line:{_drawn}}\r")
    sys.stderr.flush()
    _drawn = len(line)
