"""The real line in one parameter, cut at the roots of some rational functions so that each cell has constant signs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from flint import fmpq, fmpq_poly, fmpz_mpoly

from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.exact import Exact, RationalFunction
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.sign_problem import COMPARISONS, Atom
from cisexact.progress import track


class Interval(NamedTuple):
    """An end that is None is infinite."""

    lower: Algebraic | None
    upper: Algebraic | None
    lower_closed: bool = False
    upper_closed: bool = False

    @property
    def ends(self) -> tuple[str, str]:
        return "-oo" if self.lower is None else self.lower.text(), "oo" if self.upper is None else self.upper.text()

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | dict(zip(("lower", "upper"), self.ends, strict=True))

    def describe(self, labels: Mapping[Any, str]) -> str:
        """With ``labels`` in place of the ends that have one."""
        lower, upper = (labels.get(end, text) for end, text in zip(self[:2], self.ends, strict=True))
        if self.lower is not None and self.lower == self.upper:
            return f"{{{lower}}}"
        return f"{'[' if self.lower_closed else '('}{lower}, {upper}{']' if self.upper_closed else ')'}"

    def __str__(self) -> str:
        return self.describe({})


class Cell(NamedTuple):
    """A point or an open interval. ``sample`` is the simplest fraction in it, or just below it if it has none."""

    interval: Interval
    sample: fmpq

    @property
    def irrational(self) -> Algebraic | None:
        point = self.interval.lower if self.interval.lower_closed else None
        return point if point is not None and point.rational is None else None

    def satisfies(self, atom: Atom, name: str) -> bool:
        """``atom`` is among those that the line was cut for."""
        if (point := self.irrational) is not None and isinstance(atom.value, RationalFunction):
            if vanishes(atom.value.denominator, point):
                return False
            if vanishes(atom.value.numerator, point):
                return bool(COMPARISONS[atom.relation](0, 0))
        return atom.holds_at({name: self.sample})


def univariate(polynomial: fmpz_mpoly) -> fmpq_poly:
    """A polynomial in which at most one variable occurs."""
    powers = {sum(exponents): number for exponents, number in polynomial.terms()}
    return fmpq_poly([powers.get(k, 0) for k in range(max(powers, default=0) + 1)])


def vanishes(polynomial: fmpz_mpoly, point: Algebraic) -> bool:
    return bool(univariate(polynomial) % fmpq_poly(list(point.minimal)) == 0)


def cells(allowed: Range, values: Iterable[Exact]) -> list[Cell]:
    """The cells that make up the range, in order."""
    functions = {value for value in values if isinstance(value, RationalFunction)}
    parts = [univariate(part) for value in functions for part in (value.numerator, value.denominator)]
    roots = {
        root for part in track(parts, "Isolating roots", len(parts)) if part.degree() > 0 for root in real_roots(part)
    }
    lower, upper = (None if end is None else Algebraic.of(end) for end in (allowed.lower, allowed.upper))
    if lower is not None and lower == upper:
        return [Cell(Interval(lower, lower, True, True), allowed.lower)]
    inner = sorted(root for root in roots if root in allowed and root not in (lower, upper))
    found = [Cell(Interval(lower, lower, True, True), allowed.lower)] if allowed.lower_closed else []
    for left, right in pairwise([lower, *inner, upper]):
        found.append(Cell(Interval(left, right), simplest_between(left, right)))
        if right is not None and (right != upper or allowed.upper_closed):
            sample = found[-1].sample if right.rational is None else right.rational
            found.append(Cell(Interval(right, right, True, True), sample))
    return found


def union(ordered: Sequence[Cell], chosen: Iterable[bool]) -> tuple[Interval, ...]:
    """The chosen cells, with neighbours joined."""
    runs = groupby(zip(ordered, chosen, strict=True), key=lambda pair: pair[1])
    spans = ([cell.interval for cell, _ in run] for kept, run in runs if kept)
    return tuple(Interval(s[0].lower, s[-1].upper, s[0].lower_closed, s[-1].upper_closed) for s in spans)


def irrational_edges(line: Iterable[Cell], domain: Sequence[Atom], name: str) -> list[str]:
    """The irrational points that the domain leaves out, and would hold if its inequalities were not strict."""
    closure = [Atom(atom.value, atom.relation[0] + "=") for atom in domain if atom.relation != "!="]
    return [
        cell.interval.ends[0]
        for cell in line
        if cell.irrational
        and all(cell.satisfies(atom, name) for atom in closure)
        and not all(cell.satisfies(atom, name) for atom in domain)
    ]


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
