"""This module computes with sets of real numbers that are finite unions of intervals with algebraic ends."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from flint import fmpq

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.regions.ranges import Range


class Interval(NamedTuple):
    """A point or an interval of the real line, with exact ends. An end that is None is infinite."""

    lower: Algebraic | None
    upper: Algebraic | None
    lower_closed: bool = False
    upper_closed: bool = False

    @classmethod
    def of(cls, allowed: Range) -> Interval:
        lower, upper = (None if end is None else Algebraic.of(end) for end in (allowed.lower, allowed.upper))
        return cls(lower, upper, allowed.lower_closed, allowed.upper_closed)

    @classmethod
    def point(cls, value: Algebraic) -> Interval:
        return cls(value, value, True, True)

    @property
    def is_point(self) -> bool:
        return self.lower is not None and self.lower == self.upper

    @property
    def sample(self) -> Algebraic:
        """The point itself, or else the simplest fraction strictly inside."""
        if self.lower is not None and self.is_point:
            return self.lower
        return Algebraic.of(simplest_between(self.lower, self.upper))

    def includes(self, value: Algebraic) -> bool:
        above = self.lower is None or self.lower < value or (self.lower_closed and value == self.lower)
        return above and (self.upper is None or value < self.upper or (self.upper_closed and value == self.upper))

    def cut(self, points: Iterable[Algebraic]) -> list[Interval]:
        """The points and open intervals, in order, into which its ends and these points divide it."""
        if self.is_point:
            return [self]
        inner = sorted(x for x in set(points) if x not in (self.lower, self.upper) and self.includes(x))
        found = [Interval.point(self.lower)] if self.lower is not None and self.lower_closed else []
        for left, right in pairwise([self.lower, *inner, self.upper]):
            found.append(Interval(left, right))
            if right is not None and (right != self.upper or self.upper_closed):
                found.append(Interval.point(right))
        return found

    @property
    def ends(self) -> tuple[str, str]:
        return "-oo" if self.lower is None else self.lower.text(), "oo" if self.upper is None else self.upper.text()

    def to_dict(self) -> dict[str, object]:
        return self._asdict() | dict(zip(("lower", "upper"), self.ends, strict=True))

    def describe(self, labels: Mapping[Algebraic | None, str]) -> str:
        """With ``labels`` in place of the ends that have one."""
        lower, upper = (labels.get(end, text) for end, text in zip((self.lower, self.upper), self.ends, strict=True))
        if self.is_point:
            return f"{{{lower}}}"
        return f"{'[' if self.lower_closed else '('}{lower}, {upper}{']' if self.upper_closed else ')'}"

    def __str__(self) -> str:
        return self.describe({})


Intervals: TypeAlias = tuple[Interval, ...]
"""In order, and no two of them touch."""


def union(parts: Iterable[Interval]) -> Intervals:
    """The same points, in as few intervals as possible."""
    found: list[Interval] = []
    for part in sorted(parts, key=lambda one: (one.lower is not None, one.lower or 0, not one.lower_closed)):
        last = found[-1] if found else None
        if last is None or _apart(last, part):
            found.append(part)
        elif last.upper is not None and (part.upper is None or part.includes(last.upper) or last.upper < part.upper):
            found[-1] = last._replace(upper=part.upper, upper_closed=part.upper_closed)
    return tuple(found)


def difference(whole: Iterable[Interval], removed: Iterable[Interval]) -> Intervals:
    gone = list(removed)
    ends = [end for one in gone for end in (one.lower, one.upper) if end is not None]
    cells = (cell for part in whole for cell in part.cut(ends))
    return union(cell for cell in cells if not any(one.includes(cell.sample) for one in gone))


def _apart(first: Interval, second: Interval) -> bool:
    """Whether a point lies between the two, of which the second does not start first."""
    if first.upper is None or second.lower is None:
        return False
    if first.upper == second.lower:
        return not (first.upper_closed or second.lower_closed)
    return first.upper < second.lower


def simplest_between(left: Algebraic | None, right: Algebraic | None) -> fmpq:
    """A fraction strictly between them, with the least denominator unless they are very close."""
    bits = 64
    while True:
        low, high = _bound(left, bits, 1), _bound(right, bits, 0)
        if low is None or high is None or low < high:
            return _simplest(low, high)
        bits *= 2


def _bound(end: Algebraic | None, bits: int, side: int) -> fmpq | None:
    return None if end is None else end.bounds(bits)[side] if end.rational is None else end.rational


def _simplest(low: fmpq | None, high: fmpq | None) -> fmpq:
    """By continued fractions."""
    if (low is None or low < 0) and (high is None or high > 0):
        return fmpq(0)
    if low is None or low < 0:
        assert high is not None
        return -_simplest(-high, None if low is None else -low)
    quotients = []
    while high is not None and (whole := low.floor()) + 1 >= high:
        quotients.append(whole)
        low, high = 1 / (high - whole), None if low == whole else 1 / (low - whole)
    found = fmpq(low.floor() + 1)
    for whole in reversed(quotients):
        found = whole + 1 / found
    return found
