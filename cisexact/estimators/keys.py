"""The values and summaries of a statistic are used as keys, and this module checks that they can be.

Two values must be one key exactly when they are equal, and a summary that histories share must not change.
"""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, MutableSequence, MutableSet
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import dataclass, is_dataclass
from enum import Enum
from fractions import Fraction
from functools import partial
from gc import get_referents
from math import inf
from numbers import Integral, Number, Rational, Real
from operator import is_
from types import CellType, FunctionType, MemberDescriptorType, MethodType, NoneType
from typing import Any, cast

from flint import fmpq

from cisexact.algebra.numbers.exact import Key, RationalFunction, to_exact, to_python
from cisexact.algebra.numbers.watching import compared_fields, is_users

_PLAIN = frozenset({int, bool, str, bytes, Fraction, NoneType})
_CONTAINERS = (Mapping, MutableSequence, MutableSet)


def exact_key(value: Key) -> Key:
    """The value of a statistic, checked, with every fraction a ``Fraction``, since the others hash differently."""
    key = _compared_parts(value, _as_value)
    hash(key)
    return cast(Key, key)


def summary_key(summary: Key) -> tuple[Key, Hashable]:
    """A running summary, checked and `typed`."""
    _compared_parts(summary, _as_summary)
    return typed(summary)


def typed(value: Key) -> tuple[Key, Hashable]:
    """With what ``==`` overlooks and a function may not: that False is not 0, and the class of a named tuple."""
    return value, _kinds(value)


def holds_formula(value: object) -> bool:
    return any(isinstance(one, RationalFunction) for one, _ in _within(value, partial(_parts, ours=True)))


@dataclass(frozen=True, eq=False)
class PureUpdate:
    """A user's update of a statistic, refused if it changes the summary that it is given."""

    function: Callable[[Any, Any], object]

    def __call__(self, summary: object, step: object) -> object:
        if _is_flat(summary):
            return self.function(summary, step)
        before = [(one, parts) for one, parts in _within(summary, _parts) if type(one) is not tuple]
        former, found = _former(summary, before), self.function(summary, step)
        for one, parts in before:
            # An object may gain an attribute, as by a cached property.
            if not _unchanged(parts, _parts(one) if isinstance(one, _CONTAINERS) else _parts(one)[: len(parts)]):
                if former is not None and former == summary:
                    break
                raise TypeError(
                    f"update changed its {type(one).__name__} in place, and other histories share that. "
                    "Return a new summary, such as a tuple"
                )
        return found


def _former(summary: object, within: list[tuple[object, list[object]]]) -> object:
    """A copy, if a user's class in it leaves something out of its equality. That may be a cache, which may change."""
    for one, parts in within:
        kind = type(one)
        if is_users(kind) and type(kind.__eq__) is FunctionType and len(compared_fields(one) or ()) < len(parts):
            with suppress(Exception):
                return deepcopy(summary, {id(x): x for x, held in within if not (held or isinstance(x, _CONTAINERS))})
            break
    return None


def _is_flat(value: object) -> bool:
    """Most summaries are a plain value or a tuple of them, and need no closer look."""
    return _PLAIN.issuperset(map(type, value)) if type(value) is tuple else type(value) in _PLAIN


def _compared_parts(value: object, change: Callable[[object], object]) -> object:
    """With ``change`` applied to each part by which it is compared, other than plain ones."""
    if _is_flat(value):
        return value
    if isinstance(value, tuple | frozenset):
        parts = [part if type(part) in _PLAIN else _compared_parts(part, change) for part in value]
        if all(map(is_, parts, value)):
            return value
        base: Any = tuple if isinstance(value, tuple) else frozenset
        rebuilt = base.__new__(type(value), parts)  # A subclass may take other arguments.
        getattr(rebuilt, "__dict__", {}).update(getattr(value, "__dict__", {}))
        return rebuilt
    if is_users(type(value)) and (compared := compared_fields(value)) is not None:
        for field in compared:
            old = getattr(value, field.name)
            if type(old) is float and old is field.default:  # A constant of the class was never rounded.
                continue
            if (part := _compared_parts(old, change)) is not old:
                object.__setattr__(value := copy(value), field.name, part)
        return value
    if isinstance(value, RationalFunction) or (isinstance(value, float) and abs(value) == inf):
        return value
    if (isinstance(value, Real) and not isinstance(value, Rational)) or getattr(type(value), "is_Float", False):
        raise TypeError(f"the statistic holds the float {value!r}, which is not exact; use int or fractions.Fraction")
    return change(value)


def _kinds(value: object) -> Hashable:
    if (kind := type(value)) in _PLAIN:
        return kind is bool
    if isinstance(value, tuple):
        return id(kind), *map(_kinds, value)
    if isinstance(value, frozenset):
        return frozenset(map(typed, value))
    if is_users(kind) and (compared := compared_fields(value)):
        return tuple(_kinds(getattr(value, one.name)) for one in compared)
    return False


def _as_value(part: object) -> object:
    if _is_step(part):
        raise TypeError("the statistic holds a step, which equals no other step; keep its fields, such as step.state")
    return to_python(to_exact(part)) if isinstance(part, fmpq | Rational) and not isinstance(part, Integral) else part


def _as_summary(part: object) -> object:
    # A step that is kept may be asked anything later, so it must count as read in full.
    for one, _ in _within(part, _kept):
        _is_step(one)
    return part


def _kept(value: object) -> list[object]:
    """Its parts or, for a function, what that has captured."""
    if isinstance(value, FunctionType):
        return [value.__closure__, value.__defaults__, value.__kwdefaults__]
    return get_referents(value) if isinstance(value, CellType | MethodType | partial) else _parts(value)


def _is_step(value: object) -> bool:
    """The engines note that this reads ``next_state``."""
    return not is_users(type(value)) and hasattr(value, "next_state")


def _within(value: object, parts_of: Callable[[object], list[object]]) -> Iterator[tuple[object, list[object]]]:
    """All that it holds but plain values, each with its own parts."""
    pending, seen = [value], dict[int, object]()
    while pending:
        if type(one := pending.pop()) not in _PLAIN and id(one) not in seen:
            seen[id(one)] = one
            yield one, (parts := parts_of(one))
            pending += parts


def _parts(value: object, *, ours: bool = False) -> list[object]:
    """The package's dataclasses are opened only if ``ours``."""
    kind = type(value)
    if issubclass(kind, (tuple, frozenset)):
        return list(cast(Collection[object], value))
    if issubclass(kind, (str, Number, Enum, type)) or hasattr(kind, "free_symbols"):
        return []
    if isinstance(value, Mapping):
        return [*value.keys(), *value.values()]
    if hasattr(kind, "tolist"):  # An array makes new elements whenever it is read.
        return [repr(cast(Any, value).tolist())]
    if isinstance(value, _CONTAINERS):
        return list(value)
    if not (is_users(kind) or (ours and is_dataclass(kind))):
        return []
    slots = (name for base in kind.__mro__ for name, one in vars(base).items() if type(one) is MemberDescriptorType)
    return [*(getattr(value, name, None) for name in slots), *getattr(value, "__dict__", {}).values()]


def _unchanged(before: list[object], after: list[object]) -> bool:
    return len(before) == len(after) and all(
        a is b or (type(a) in _PLAIN and type(b) in _PLAIN and a == b) for a, b in zip(before, after, strict=True)
    )
