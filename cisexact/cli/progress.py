"""Progress on standard error, for work that turns out to be long.

The work runs in a worker, so this process is free to draw: a line with the time so far, and a bar for each loop.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

from cisexact.progress import Stage, reporting_to
from cisexact.render.text import visible

if TYPE_CHECKING:
    from rich.live import Live

QUIET_SECONDS = 1.0

_drawn: "list[Live]" = []


@contextmanager
def progress_on_terminal(waited: float = 0) -> Iterator[None]:
    """Draws the progress once the user has waited long enough, counting the seconds ``waited`` already."""
    began = monotonic() - waited

    def show(stages: tuple[Stage, ...]) -> None:
        if (seconds := monotonic() - began) >= QUIET_SECONDS:
            _draw(stages, seconds)

    try:
        with reporting_to(show if sys.stderr.isatty() else None):
            yield
    finally:
        clear_progress()


def clear_progress() -> None:
    """Leaves the screen to a result or a message."""
    while _drawn:
        _drawn.pop().stop()


def _draw(stages: tuple[Stage, ...], seconds: float) -> None:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    bars = Table.grid(padding=(0, 1))
    for description, done, total in stages:
        count = f"{done:,}" if total is None else f"{done:,}/{total:,}"
        bars.add_row(Text(visible(description)), ProgressBar(total, done, width=30), count)
    if not _drawn:
        console = Console(stderr=True)
        _drawn.append(Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False))
        _drawn[0].start()
    _drawn[0].update(Group(f"Working for {seconds:.0f} s. Ctrl-C stops it.", bars), refresh=True)
