"""A user's update may change its summary in place, and no other history may see that.

The update gets the summary itself, since it may know an object by its identity. A change is found afterwards, moved to
a copy, and undone. That is right for an object that is known by its contents. One that is known by its identity may be
meant to be shared, as a node of a growing tree is, so it may change only while a single episode holds it.
"""

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, MutableSequence, MutableSet
from contextlib import suppress
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from inspect import getattr_static, ismethoddescriptor
from itertools import accumulate
from types import FunctionType
from typing import Any, TypeAlias

from cisexact.algebra.numbers.watching import compared_fields, is_users
from cisexact.estimators.contents import CONTAINERS, PLAIN, is_flat, kept_by, parts_of, within
from cisexact.estimators.forms import Statistic, Step

Snapshot: TypeAlias = list[tuple[object, list[object]]]
"""Objects, each with the parts that it had."""

_CHANGED: ContextVar[Snapshot | None] = ContextVar("changed", default=None)
"""While a single episode is summarised, the objects that were changed and could not be copied."""


@dataclass(frozen=True, eq=False)
class PureUpdate:
    """A user's update of a statistic, made to leave the summary that it is given as it was."""

    function: Callable[[Any, Any], object]

    def __call__(self, summary: object, step: object) -> object:
        if is_flat(summary):
            return self.function(summary, step)
        before = [(one, parts) for one, parts in within(summary, parts_of) if type(one) is not tuple]
        former = _former(summary, before)
        try:
            found = self.function(summary, step)
        except Exception:  # With formulas there may be a second try.
            _undo(_changed(before))
            raise
        if not (changed := _changed(before)) or (former is not None and former == summary):
            return found
        # Beside a change that equality sees there may be one to a table that it leaves out, and that all must share.
        if (former is None or len(changed) == 1) and (copies := _copies(summary, found, changed)):
            _undo(changed)
            return copies[1]
        if (noted := _CHANGED.get()) is None:
            _undo(changed)
            raise _refusal(changed[0][0])
        noted += changed
        return found


def last_summary(statistic: Statistic, steps: Iterable[Step]) -> Hashable:
    """The summary of one episode. What its updates change is its own if a second run of the episode never meets it."""
    inputs: list[Any] = [statistic.start, *steps]
    noted: Snapshot = []
    token = _CHANGED.set(noted)
    try:
        last: Hashable = reduce(statistic.update, inputs)
        if changed := {id(one) for one, _ in noted}:
            for summary in accumulate(inputs, statistic.update):
                if shared := _held(summary, changed):
                    _undo(noted)
                    raise _refusal(shared[0])
    finally:
        _CHANGED.reset(token)
    return last


def _former(summary: object, before: Snapshot) -> object:
    """A copy, if a user's class in it leaves something out of its equality. That may be a cache, which may change."""
    for one, parts in before:
        kind = type(one)
        if is_users(kind) and type(kind.__eq__) is FunctionType and 2 * len(compared_fields(one) or ()) < len(parts):
            with suppress(Exception):
                return deepcopy(summary, {id(x): x for x, held in before if not (held or isinstance(x, CONTAINERS))})
            break
    return None


def _changed(before: Snapshot) -> Snapshot:
    return [(one, parts) for one, parts in before if not _still_has(one, parts)]


def _still_has(value: object, parts: list[object]) -> bool:
    """An object may have gained the values of its cached properties."""
    now = parts_of(value)
    if len(now) > len(parts) and not isinstance(value, CONTAINERS):
        gained = (getattr_static(type(value), str(name), None) for name in now[len(parts) :: 2])
        now = now[: len(parts)] if all(map(ismethoddescriptor, gained)) else now
    return len(parts) == len(now) and all(
        a is b or (type(a) in PLAIN and type(a) is type(b) and a == b) for a, b in zip(parts, now, strict=True)
    )


def _copies(summary: object, found: object, changed: Snapshot) -> tuple[object, object] | None:
    """Both, with a copy of each object that has changed or holds one that has. None unless they equal the originals."""
    if any(hasattr(one, "tolist") for one, _ in changed):
        return None
    both, ids = (summary, found), {id(one) for one, _ in changed}
    with suppress(Exception):
        copies = deepcopy(both, {id(one): one for one, _ in within(both, kept_by) if not _held(one, ids)})
        if copies == both and not _held(copies, ids):
            return copies
    return None


def _undo(changed: Snapshot) -> None:
    """Also before a refusal, since a later question that found the changes already made would not see them."""
    for one, parts in reversed(changed):
        if hasattr(one, "tolist") or not _restore(one, parts):  # Of an array only the text was kept.
            raise _refusal(one)


def _restore(value: Any, parts: list[Any]) -> bool:
    pairs = zip(parts[::2], parts[1::2], strict=True)
    with suppress(AttributeError):  # A view has no such methods, and fails the test below.
        if isinstance(value, CONTAINERS):
            value.clear()  # type: ignore[union-attr]
        if isinstance(value, Mapping):
            value.update(dict(pairs))  # type: ignore[attr-defined]
        elif isinstance(value, MutableSequence):
            value.extend(parts)
        elif isinstance(value, MutableSet):
            value |= set(parts)
            parts = list(value)  # The order may be another.
        else:
            getattr(value, "__dict__", {}).clear()
            for name, part in pairs:
                object.__setattr__(value, name, part)
    return len(parts_of(value)) == len(parts) and _still_has(value, parts)


def _held(value: object, ids: Container[int]) -> list[object]:
    return [one for one, _ in within(value, kept_by) if id(one) in ids]


def _refusal(changed: object) -> ValueError:
    return ValueError(
        f"update changed its {type(changed).__name__} in place, and other histories share that. "
        "Return a new summary, such as a tuple, and keep any cache outside the summary"
    )
