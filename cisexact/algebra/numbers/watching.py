"""A formula in the parameters reports when a user's code branches on it.

A formula such as ``2*p`` answers False to ``== 1``, which is wrong at p = 1/2. The package's own tests of this kind
only skip work, but a user's function may return something else there. So a formula tells the active `Watcher` of each
question that a user's code asks. As with `warnings`, the call stack says whose code that is, so no engine has to take
part. The watcher itself is in `cisexact.algebra.regions.branches`.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import Field, dataclass, fields, is_dataclass
from functools import partial
from threading import get_ident
from types import CodeType, FrameType, FunctionType
from typing import Any, Generic, Protocol, TypeVar

Given = TypeVar("Given")
Returned = TypeVar("Returned")

INSPECTED = "the estimator does not branch on how a formula is written, or on what it cannot do"
UNORDERED = "a comparison that was refused, and whose error the estimator caught, makes no difference"
KEPT = "a formula that the estimator keeps from one call to the next holds for all values of the parameters"
THREADED = "what was asked of a formula in another thread, while several estimators ran, makes no difference"

_LIBRARIES = {"flint", "networkx", "numpy", "sympy"}
_STANDARD_FILES = (os.path.dirname(os.__file__), "<")
_OPERATORS = ("eq", "ne", "lt", "le", "gt", "ge", "abs", "hash", "bool", "truediv", "rtruediv", "pow", "repr")
_RELAYS = {"python_operator", *(f"__{name}__" for name in _OPERATORS)}
"""Operators that only pass their caller's question on, if they are the package's own or a dataclass made them."""


class Watcher(Protocol):
    """Answers questions about a `RationalFunction`, and remembers what the answers assumed."""

    run: int
    """Hashes take this in, so that a user's cache cannot carry an answer from one run to the next."""

    def is_zero(self, formula: Any) -> bool: ...

    def sign(self, formula: Any) -> int: ...

    def hashed(self, formula: Any) -> None: ...

    def note(self, sentence: str) -> None: ...


WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_RUNNING: dict[int, Watcher | None] = {}
"""The watcher of each thread that is inside a user's function. A thread that the function starts inherits none."""
_AS_NUMBERS = ContextVar("as_numbers", default=True)


@dataclass(frozen=True)
class UsersCall(Generic[Given, Returned]):
    """Stands on the call stack for a callable with no frame of the user's, such as ``bool`` or ``statistics.mode``."""

    function: Callable[[Given], Returned]

    def __call__(self, value: Given) -> Returned:
        return self.function(value)


def watched(function: Callable[[Given], Returned]) -> Callable[[Given], Returned]:
    """The function of one value, in a form whose questions about formulas are seen to be a user's."""
    seen = isinstance(function, FunctionType) and not _is_library(function.__globals__, function.__code__)
    return function if seen or isinstance(function, UsersCall) else UsersCall(function)


def is_users(function: object) -> bool:
    """Whether the function is neither the package's own nor built into Python."""
    while isinstance(function, UsersCall | partial):
        function = function.func if isinstance(function, partial) else function.function
    return str(getattr(function, "__module__", None)).partition(".")[0] not in ("cisexact", "builtins")


def compared_fields(value: object) -> list[Field[object]] | None:
    """The fields by which a dataclass is compared. None for any other object, and if a user wrote its equality."""
    kind = type(value)
    source = getattr(getattr(kind.__eq__, "__code__", None), "co_filename", None)
    if is_dataclass(kind) and source and (source == "<string>" or not is_users(kind)):
        return [one for one in fields(kind) if one.compare]
    return None


@contextmanager
def running() -> Iterator[None]:
    """Lend this thread's watcher to the threads that a user's function hands formulas to."""
    thread = get_ident()
    nested, outer = thread in _RUNNING, _RUNNING.get(thread)
    _RUNNING[thread] = WATCHER.get()
    try:
        yield
    finally:
        if nested:
            _RUNNING[thread] = outer
        else:
            del _RUNNING[thread]


def called(function: Callable[..., Returned], *arguments: object) -> Returned:
    """Call a user's function. To its ``isinstance`` a formula is a number, unless that makes it fail."""
    with running():
        try:
            return function(*arguments)
        except (TypeError, AttributeError):
            if WATCHER.get() is None:
                raise
        token = _AS_NUMBERS.set(False)
        try:
            return function(*arguments)
        finally:
            _AS_NUMBERS.reset(token)


def passes_for_number() -> bool:
    """The answer to a user who asks for a formula's class. One who is told the truth may branch on it unseen."""
    if not _AS_NUMBERS.get() and (watcher := WATCHER.get()):
        watcher.note(INSPECTED)
    return _AS_NUMBERS.get()


@contextmanager
def unwatched() -> Iterator[None]:
    """Record nothing of what runs inside."""
    token = WATCHER.set(None)
    try:
        with running():
            yield
    finally:
        WATCHER.reset(token)


def run_number() -> int:
    """The number of the run that is being watched, or 0."""
    watcher = WATCHER.get()
    return 0 if watcher is None else watcher.run


def user_watcher() -> Watcher | None:
    """The active watcher, if the operator that calls this was applied by a user's code."""
    if (watcher := WATCHER.get()) is None and (not _RUNNING or get_ident() in _RUNNING):
        return None
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        code, ours = frame.f_code, _is_ours(frame)
        relays = code.co_name in _RELAYS and (ours or code.co_filename == "<string>")
        if not relays and not _is_library(frame.f_globals, code):
            return None if ours else watcher or _lent()
        frame = frame.f_back
    return watcher or _lent()  # Only a thread that works for a user's function has no frame of either kind.


def asked_by_user() -> bool:
    """Whether a watched user's own line, and no library under it, reads the attribute whose getter calls this."""
    if WATCHER.get() is None and (not _RUNNING or get_ident() in _RUNNING):
        return False
    frame: FrameType | None = sys._getframe(1).f_back
    while frame is not None and frame.f_globals.get("__name__") in ("abc", "functools"):  # isinstance, singledispatch
        frame = frame.f_back
    return frame is not None and not _is_ours(frame) and not _is_library(frame.f_globals, frame.f_code)


def _lent() -> Watcher | None:
    """The watcher for a thread that has none. If several threads could have started it, each is told so."""
    watchers = list(_RUNNING.values())
    if len(watchers) == 1:
        return watchers[0]
    for watcher in filter(None, watchers):
        watcher.note(THREADED)
    return None


def _is_ours(frame: FrameType) -> bool:
    return _package(frame.f_globals) == "cisexact" and frame.f_code is not UsersCall.__call__.__code__


def _package(namespace: dict[str, object]) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


def _is_library(namespace: dict[str, object], code: CodeType) -> bool:
    """The name alone does not tell, since a user's own module may be called ``trace`` or ``code``."""
    package = _package(namespace)
    return package in _LIBRARIES or (
        package in sys.stdlib_module_names and code.co_filename.startswith(_STANDARD_FILES)
    )
