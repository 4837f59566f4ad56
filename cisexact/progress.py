"""Long loops report here. The library stays silent unless a caller, such as the command line, listens."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Tracker(Protocol):
    def __call__(self, items: Iterable[Item], description: str, total: int | None) -> Iterable[Item]: ...


_tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """The same items, shown as progress if anyone listens."""
    tracker = _tracker.get()
    return items if tracker is None else tracker(items, description, total)


@contextmanager
def reporting_to(tracker: Tracker) -> Iterator[None]:
    token = _tracker.set(tracker)
    try:
        yield
    finally:
        _tracker.reset(token)
