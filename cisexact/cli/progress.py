"""Progress bars on standard error, for work that turns out to be long."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

from cisexact.progress import Item, reporting_to
from cisexact.render.text import visible

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 1.0
REDRAW_SECONDS = 0.1


@contextmanager
def progress_on_terminal() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    bars = _Bars()
    try:
        with reporting_to(bars.track):
            yield
    finally:
        bars.close()


class _Bars:
    """One bar for each running loop. The loops do the drawing, because FLINT would starve a thread."""

    def __init__(self) -> None:
        self._quiet_until = monotonic() + QUIET_SECONDS
        self._display: Progress | None = None

    def track(self, items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
        if total is None and isinstance(items, Sized):
            total = len(items)
        display, task = None, None
        due = max(self._quiet_until, monotonic() + REDRAW_SECONDS)
        try:
            for done, item in enumerate(items):
                if (now := monotonic()) >= due:
                    due = now + REDRAW_SECONDS
                    if display is None or task is None:
                        display = self._open()
                        task = display.add_task(visible(description), total=total, completed=done)
                    display.update(task, completed=done, refresh=True)
                yield item
        finally:
            if display is not None and task is not None:
                display.remove_task(task)
                if not display.tasks:  # leave the screen to the result
                    self.close()

    def close(self) -> None:
        display, self._display = self._display, None
        if display is not None:
            display.stop()

    def _open(self) -> Progress:
        if self._display is None:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

            self._display = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                MofNCompleteColumn(),
                TimeRemainingColumn(),
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self._display.start()
        return self._display
