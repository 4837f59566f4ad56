"""Long loops report here. The library stays silent unless a caller, such as the command line, listens."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple, TypeAlias, TypeVar

Item = TypeVar("Item")


class Stage(NamedTuple):
    """A loop that is running, and how many of its items are done."""

    description: str
    done: int
    total: int | None


Listener: TypeAlias = Callable[[tuple[Stage, ...]], None]
"""It is told the running loops, the outermost first."""


@dataclass
class _Audience:
    listener: Listener
    seconds_apart: float
    stages: dict[object, Stage] = field(default_factory=dict)
    due: float = 0.0


_audience: ContextVar[_Audience | None] = ContextVar("audience", default=None)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """The same items, shown as progress if anyone listens."""
    if (audience := _audience.get()) is None:
        return items
    return _tracked(audience, items, description, len(items) if total is None and isinstance(items, Sized) else total)


def notify(inner: tuple[Stage, ...] = ()) -> None:
    """Tell the listener of this process's loops, and of the ``inner`` ones that a worker runs for it."""
    if (audience := _audience.get()) is not None:
        audience.due = monotonic() + audience.seconds_apart
        audience.listener((*audience.stages.values(), *inner))


def has_listener() -> bool:
    return _audience.get() is not None


@contextmanager
def reporting_to(listener: Listener | None, seconds_apart: float = 0.1) -> Iterator[None]:
    token = _audience.set(None if listener is None else _Audience(listener, seconds_apart))
    try:
        yield
    finally:
        _audience.reset(token)


def _tracked(audience: _Audience, items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    key = object()
    try:
        for done, item in enumerate(items):
            audience.stages[key] = Stage(description, done, total)
            if monotonic() >= audience.due:
                notify()
            yield item
    finally:
        audience.stages.pop(key, None)
