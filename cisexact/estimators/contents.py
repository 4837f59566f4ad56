"""This module lists, object by object, what the running summary of a user's statistic holds."""

from collections.abc import Callable, Collection, Iterator, Mapping, MutableSequence, MutableSet
from dataclasses import dataclass, field, is_dataclass
from enum import Enum
from fractions import Fraction
from functools import partial
from gc import get_referents
from itertools import chain
from numbers import Number
from types import BuiltinMethodType, CellType, FunctionType, MemberDescriptorType, MethodType, NoneType
from typing import Any, cast

from cisexact.algebra.numbers.watching import is_users

PLAIN = frozenset({int, bool, str, bytes, Fraction, NoneType})
CONTAINERS = (Mapping, MutableSequence, MutableSet)


@dataclass(frozen=True)
class Elements:
    """Those of an array, which makes new ones whenever it is read. So they are compared by their text."""

    text: str
    listed: object = field(compare=False)


def is_flat(value: object) -> bool:
    """Most summaries are a plain value or a tuple of them, and need no closer look."""
    return PLAIN.issuperset(map(type, value)) if type(value) is tuple else type(value) in PLAIN


def nested_objects(value: object, opened: Callable[[object], list[object]]) -> Iterator[tuple[object, list[object]]]:
    """All that it holds but plain values, each with its own parts."""
    pending, seen = [value], dict[int, object]()
    while pending:
        if type(one := pending.pop()) not in PLAIN and id(one) not in seen:
            seen[id(one)] = one
            yield one, (parts := opened(one))
            pending += parts


def parts_of(value: object, *, ours: bool = False) -> list[object]:
    """Each key or attribute's name comes before its value. A container's attributes come last, as one dict.

    The package's dataclasses are opened only if ``ours``.
    """
    kind = type(value)
    if issubclass(kind, (tuple, frozenset)):
        return list(cast(Collection[object], value))
    if issubclass(kind, (str, Number, Enum, type)):
        return []
    if hasattr(kind, "tolist"):
        return [Elements(repr(listed := cast(Any, value).tolist()), listed)]
    if isinstance(value, CONTAINERS):
        items = chain(*value.items()) if isinstance(value, Mapping) else value
        return [*items, vars(value)] if hasattr(value, "__dict__") else [*items]
    if hasattr(kind, "free_symbols") or not (is_users(kind) or (ours and is_dataclass(kind))):
        return []
    names = (name for base in kind.__mro__ for name, one in vars(base).items() if type(one) is MemberDescriptorType)
    slots = ((name, getattr(value, name)) for name in names if name != "__dict__" and hasattr(value, name))
    return [*chain(*slots, *getattr(value, "__dict__", {}).items())]


def kept_by(value: object) -> list[object]:
    """Its parts or, for a function, what that has captured."""
    if isinstance(value, FunctionType):
        return [value.__closure__, value.__defaults__, value.__kwdefaults__]
    captures = isinstance(value, CellType | MethodType | BuiltinMethodType | partial)
    return get_referents(value) if captures else parts_of(value)
