"""The values and summaries of a statistic are used as keys, and this module checks that they can be.

Two values must be one key exactly when they are equal, and no rounding may decide whether they are.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from math import inf
from numbers import Integral, Rational, Real
from operator import attrgetter, is_
from typing import Any, TypeAlias, cast

from flint import fmpq

from cisexact.algebra.numbers.exact import Key, Number, RationalFunction, to_exact, to_python
from cisexact.algebra.numbers.watching import compared_fields, is_users
from cisexact.estimators.contents import PLAIN, is_flat, kept_by, nested_objects, parts_of
from cisexact.model.parts.tables import Name

InternedConstants: TypeAlias = dict[tuple[type, str], object]
"""For each field of a user's dataclass, the one object that it has held in all keys so far.

Such a field neither splits nor merges classes, so it may hold a float. A float that is computed is a new object.
"""

_VARIES = object()
_PLACE = attrgetter("t", "state", "action", "next_state")
_NUMBERS = attrgetter("reward", "discount", "target_probability", "behavior_probability")


class ComparedStep:
    """A step that equals another if no function can tell them apart, whatever histories led to them."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ComparedStep) and _alike(self, other)

    def __hash__(self) -> int:
        return hash(_PLACE(self))


@dataclass(frozen=True, eq=False)
class KeptStep(ComparedStep):
    """A step in the value of a statistic. These fields tell it from the other steps of its model."""

    t: int
    state: Name
    action: Name | None
    next_state: Name
    reward: Number
    source: object = field(default=None, compare=False, repr=False)

    def __getattr__(self, name: str) -> object:
        return getattr(self.source, name)


def exact_key(value: Key, constants: InternedConstants | None) -> Key:
    """The value of a statistic, checked, with every fraction a ``Fraction``, since the others hash differently."""
    key = _compared_parts(value, _as_value, constants)
    hash(key)
    return cast(Key, key)


def summary_key(summary: Key, constants: InternedConstants) -> tuple[Key, Hashable]:
    """A running summary, checked and `typed`."""
    _compared_parts(summary, _as_summary, constants)
    return typed(summary)


def typed(value: Key) -> tuple[Key, Hashable]:
    """With what ``==`` overlooks and a function may not: that False is not 0, a tuple's class, a dict's order."""
    return value, _kinds(value)


def holds_formula(value: object) -> bool:
    return any(isinstance(one, RationalFunction) for one, _ in nested_objects(value, partial(parts_of, ours=True)))


def _alike(first: Any, second: Any) -> bool:
    """The steps may be of two models, if a user's function has a cache."""
    if _PLACE(first) != _PLACE(second) or _NUMBERS(first) != _NUMBERS(second):
        return False
    with suppress(ZeroDivisionError):  # Only the target takes this step.
        return bool(first.marginal_ratio == second.marginal_ratio)
    return True


def _compared_parts(
    value: object, change: Callable[[object], object], constants: InternedConstants | None, *, constant: bool = False
) -> object:
    """With ``change`` applied to each part by which it is compared, other than plain ones."""
    if is_flat(value):
        return value
    if isinstance(value, tuple | frozenset):
        parts = [x if type(x) in PLAIN else _compared_parts(x, change, constants, constant=constant) for x in value]
        if all(map(is_, parts, value)):
            return value
        base: Any = tuple if isinstance(value, tuple) else frozenset
        rebuilt = base.__new__(type(value), parts)  # A subclass may take other arguments.
        getattr(rebuilt, "__dict__", {}).update(getattr(value, "__dict__", {}))
        return rebuilt
    if is_users(type(value)) and (compared := compared_fields(value)) is not None:
        for one in compared:
            old, place = getattr(value, one.name), (type(value), one.name)
            first = _VARIES if constants is None else constants.setdefault(place, old)
            if constants and first is not old and first is not _VARIES:
                constants[place] = _VARIES
                _compared_parts(first, change, constants, constant=first is one.default)
            fixed = old is first or old is one.default  # A constant of the class was never rounded either.
            if (part := _compared_parts(old, change, constants, constant=fixed)) is not old:
                object.__setattr__(value := copy(value), one.name, part)
        return value
    if isinstance(value, RationalFunction) or (isinstance(value, float) and (constant or abs(value) == inf)):
        return value
    if (isinstance(value, Real) and not isinstance(value, Rational)) or getattr(type(value), "is_Float", False):
        raise TypeError(f"the statistic holds the float {value!r}, which is not exact; use int or fractions.Fraction")
    return change(value)


def _kinds(value: object) -> Hashable:
    if (kind := type(value)) in PLAIN:
        return kind is bool
    if isinstance(value, tuple):
        return id(kind), *map(_kinds, value)
    if isinstance(value, frozenset):
        return frozenset(map(typed, value))
    if isinstance(value, dict) and not isinstance(value, Hashable):
        # The order breaks ties in ``max``, and a Counter's equality leaves out counts of 0.
        return tuple((key, _kinds(part)) for key, part in value.items())
    if is_users(kind) and (compared := compared_fields(value)):
        return tuple(_kinds(getattr(value, one.name)) for one in compared)
    return False


def _as_value(part: Any) -> object:
    if isinstance(part, ComparedStep):
        return KeptStep(*_PLACE(part), cast(Any, part).reward, part)
    return to_python(to_exact(part)) if isinstance(part, fmpq | Rational) and not isinstance(part, Integral) else part


def _as_summary(part: object) -> object:
    # A step that is kept may be asked anything later, so it must count as read in full. The engines note this reading.
    for one, _ in nested_objects(part, kept_by):
        if isinstance(one, ComparedStep):
            _PLACE(one)
    return part
