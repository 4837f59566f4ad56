"""A user's update may change its summary in place, and no other history may see that.

The update gets the summary itself, since it may know an object by its identity. A change is found afterwards, moved to
a copy, and undone. That is right for an object that is known by its contents. One that is known by its identity may be
meant to be shared, as a node of a growing tree is, so it may change only while a single episode holds it.
"""

from collections import Counter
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
from cisexact.estimators.contents import CONTAINERS, PLAIN, Elements, is_flat, kept_by, nested_objects, parts_of
from cisexact.estimators.forms import Statistic, Step

Snapshot: TypeAlias = list[tuple[object, list[object]]]
"""Objects, each with the parts that it had."""

_BY_VALUE = PLAIN | {Elements}
_CHANGED: ContextVar[Snapshot | None] = ContextVar("changed", default=None)
"""While a single episode is summarised, the objects that were changed and could not be copied."""


@dataclass(frozen=True, eq=False)
class PureUpdate:
    """A user's update of a statistic, made to leave the summary that it is given as it was."""

    function: Callable[[Any, Any], object]

    def __call__(self, summary: object, step: object) -> object:
        if is_flat(summary):
            return self.function(summary, step)
        before = [(one, parts) for one, parts in nested_objects(summary, parts_of) if type(one) is not tuple]
        former = _former(summary, before)
        try:
            found = self.function(summary, step)
        except Exception:  # With formulas there may be a second try.
            _undo(before)
            raise
        changed = [(one, parts) for one, parts in before if not _same(_uncached(one, len(parts)), parts)]
        if not changed or (former is not None and _is_cache(changed, former, summary)):
            return found
        # Beside a change that equality sees there may be one to a table that it leaves out, and that all must share.
        if (former is None or len(changed) == 1) and (copies := _copies(summary, found, changed)):
            after = [(one, parts_of(one)) for one, _ in changed]
            _undo(before)
            # The former summary is never equal if it holds an object that is compared by identity. This copy can be.
            if former is None or not _is_cache(changed, summary, copies[0]):
                return copies[1]
            _undo(after)
            return found
        if (noted := _CHANGED.get()) is None:
            _undo(before)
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
        if _has_equality(one) and type(one) is not Counter and 2 * len(compared_fields(one) or ()) < len(parts):
            with suppress(Exception):
                return deepcopy(summary, {id(x): x for x, held in before if not (held or isinstance(x, CONTAINERS))})
            break
    return None


def _has_equality(value: object) -> bool:
    return is_users(type(value)) and type(type(value).__eq__) is FunctionType


def _is_cache(changed: Snapshot, old: object, new: object) -> bool:
    """Whether equality overlooks the change. One to a Counter or to a summary's attributes alone is no cache."""
    (one, _), *others = changed
    own = isinstance(one, Counter) if isinstance(one, CONTAINERS) else _has_equality(one)
    return bool(others or not own) and bool(old == new)


def _uncached(value: object, count: int) -> list[object]:
    """Its parts, or the first ``count`` if the others are the values of cached properties."""
    parts = parts_of(value)
    gained = (getattr_static(type(value), str(name), None) for name in parts[count::2])
    return parts if isinstance(value, CONTAINERS) or not all(map(ismethoddescriptor, gained)) else parts[:count]


def _same(now: list[object], parts: list[object]) -> bool:
    return len(parts) == len(now) and all(
        a is b or (type(a) in _BY_VALUE and type(a) is type(b) and a == b) for a, b in zip(parts, now, strict=True)
    )


def _copies(summary: object, found: object, changed: Snapshot) -> tuple[object, object] | None:
    """Both, with a copy of each object that has changed or holds one that has. None unless they equal the originals."""
    both, ids, shared = (summary, found), {id(one) for one, _ in changed}, {}
    for one, _ in nested_objects(both, kept_by):
        if not _held(one, ids):
            shared[id(one)] = one
        elif hasattr(one, "tolist") or (isinstance(one, CONTAINERS) and getattr(one, "__dict__", None)):
            return None  # A copy of an array loses its views, and one of a container may lose its attributes.
    with suppress(Exception):
        copies = deepcopy(both, shared)
        if copies == both and not _held(copies, ids):
            return copies
    return None


def _undo(snapshot: Snapshot) -> None:
    """Also before a refusal, since a later question that found the changes already made would not see them."""
    if lost := [one for one, parts in reversed(snapshot) if not (_same(parts_of(one), parts) or _restore(one, parts))]:
        raise _refusal(lost[0])


def _restore(value: Any, parts: list[Any]) -> bool:
    items = parts[:-1] if isinstance(value, CONTAINERS) and hasattr(value, "__dict__") else parts
    pairs = zip(items[::2], items[1::2], strict=True)
    with suppress(Exception):  # A view has no such methods, and fails the test below.
        if hasattr(value, "tolist"):
            value[...] = parts[0].listed
        elif isinstance(value, Mapping):
            value.clear()  # type: ignore[attr-defined]
            value.update(dict(pairs))  # type: ignore[attr-defined]
        elif isinstance(value, MutableSequence):
            value.clear()
            value.extend(items)
        elif isinstance(value, MutableSet):
            value.clear()
            value |= set(items)
            return len(value) == len(items)  # The order may be another.
        else:
            getattr(value, "__dict__", {}).clear()
            for name, part in pairs:
                object.__setattr__(value, name, part)
    return _same(parts_of(value), parts)


def _held(value: object, ids: Container[int]) -> list[object]:
    return [one for one, _ in nested_objects(value, kept_by) if id(one) in ids]


def _refusal(changed: object) -> ValueError:
    return ValueError(
        f"update changed its {type(changed).__name__} in place, and other histories share that. "
        "Return a new summary, such as a tuple, and keep any cache outside the summary"
    )
