"""How a formula reports that someone has branched on it.

A formula such as ``2*p`` answers False to ``== 1``, which is wrong at p = 1/2. The package's own tests of this kind
only skip work, but a user's function may return something else there. So a formula tells the active `Watcher` of each
question that a user's code asks. As with `warnings`, the call stack says whose code that is, so no engine has to take
part. The watcher itself is in `cisexact.algebra.regions.branches`.
"""

import sys
import sysconfig
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from types import CodeType, FrameType, FunctionType
from typing import Any, Generic, Protocol, TypeVar

Given = TypeVar("Given")
Result = TypeVar("Result")

INSPECTED = "the estimator does not branch on the text, numerator or denominator of a formula"
UNORDERED = "a comparison that was refused, and whose error the estimator caught, makes no difference"

_LIBRARIES = {"flint", "networkx", "numpy", "sympy"}
_STANDARD_FILES = (sysconfig.get_path("stdlib"), "<")
_OPERATORS = ("eq", "ne", "lt", "le", "gt", "ge", "abs", "hash", "bool", "truediv", "rtruediv", "pow", "repr")
_RELAYS = {"python_operator", *(f"__{name}__" for name in _OPERATORS)}
"""Operators that only pass their caller's question on, if they are the package's own or a dataclass made them."""


class Watcher(Protocol):
    """Answers questions about a formula, and remembers what the answers assumed."""

    run: int
    """Hashes take this in, so that a user's cache cannot carry an answer from one run to the next."""

    def is_zero(self, formula: Any) -> bool: ...

    def sign(self, formula: Any) -> int: ...

    def hashed(self, formula: Any) -> None: ...

    def note(self, sentence: str) -> None: ...


WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@dataclass(frozen=True)
class UsersCall(Generic[Given, Result]):
    """Stands on the call stack for a callable with no frame of the user's, such as ``bool`` or ``statistics.mode``."""

    function: Callable[[Given], Result]

    def __call__(self, value: Given) -> Result:
        return self.function(value)


def watched(function: Callable[[Given], Result]) -> Callable[[Given], Result]:
    """The function of one value, in a form whose questions about formulas are seen to be a user's."""
    seen = isinstance(function, FunctionType) and not _is_library(_package(function.__globals__), function.__code__)
    return function if seen or isinstance(function, UsersCall) else UsersCall(function)


def run_number() -> int:
    """The number of the run that is being watched, or 0."""
    watcher = WATCHER.get()
    return 0 if watcher is None else watcher.run


def user_watcher() -> Watcher | None:
    """The active watcher, if the operator that calls this was applied by a user's code."""
    if (watcher := WATCHER.get()) is None:
        return None
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        code, package = frame.f_code, _package(frame.f_globals)
        ours = package == "cisexact" and code is not UsersCall.__call__.__code__
        relays = code.co_name in _RELAYS and (ours or code.co_filename == "<string>")
        if not relays and not _is_library(package, code):
            return None if ours else watcher
        frame = frame.f_back
    return None


def _package(namespace: Mapping[str, object]) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


def _is_library(package: str, code: CodeType) -> bool:
    """The name alone does not tell, since a user's own module may be called ``trace`` or ``code``."""
    standard = package in sys.stdlib_module_names and code.co_filename.startswith(_STANDARD_FILES)
    return standard or package in _LIBRARIES
